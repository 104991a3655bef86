"""Dates and durations, as people save them."""

import numpy as np
import pandas as pd
import pytest

from audits import read_table
from audits.tables import as_table
from scm import InputError
from scm.columns.times import read_times

DAYS = np.array([18_262, 18_290, 18_400, 19_000, 19_723])
DATES = pd.Series(pd.to_datetime(DAYS, unit="D"))
STYLES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"]


def days(cells):
    found = read_times(as_table(pd.DataFrame({"when": cells})), "when")
    return None if found is None else found.days


@pytest.mark.parametrize("style", [*STYLES, "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%d%b%Y", "%m/%d/%y %I:%M %p"])
def test_every_spelling_of_a_date_gives_its_day(style):
    assert days(DATES.dt.strftime(style)) == pytest.approx(DAYS)


@pytest.mark.parametrize("cells", [DATES, DATES.dt.date, DATES.dt.tz_localize("UTC"), DATES.dt.to_period("D")])
def test_typed_dates_give_their_days(cells):
    assert days(cells) == pytest.approx(DAYS)


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_dates_in_a_file_give_their_days_and_keep_their_gaps(tmp_path, ending):
    frame = pd.DataFrame({"when": DATES.mask(DAYS == 18_400), "other": 1})
    path = tmp_path / f"dates.{ending}"
    {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[ending](path, index=False)
    found = read_times(read_table(path), "when").days
    assert found == pytest.approx(np.where(DAYS == 18_400, np.nan, DAYS), nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.to_timedelta([12, 36, 48], "h"), [0.5, 1.5, 2]),
        (["0 days 12:00:00", "1 day, 12:00:00", "2 days"], [0.5, 1.5, 2]),
        (["12:00", "36:00:00", "6:00"], [0.5, 1.5, 0.25]),
        (["1970-01", "1970-02", "1971-01"], [0, 31, 365]),
        (["1970Q1", "1970Q2", "1971Q1"], [0, 90, 365]),
    ],
)
def test_durations_months_and_quarters(cells, expected):
    assert days(cells) == pytest.approx(expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["a", "b"],
        ["20200101", "20200215"],
        ["May", "June"],
        ["1-2", "3-4"],
        ["1.2.3", "1.2.4"],
        ["PT", "P"],
        ["1001-01", "1002-03"],
    ],
)
def test_labels_and_numbers_are_not_times(cells):
    assert days(cells) is None


def test_dates_that_could_be_read_two_ways_stay_labels_with_a_note():
    table = as_table({"when": ["01/02/2020", "03/04/2020"]})
    assert read_times(table, "when") is None
    assert "the day or the month first" in table.notes[0]


def test_a_date_that_stands_for_never_is_still_a_date():
    assert days(["1970-01-02", "9999-12-31"]) == pytest.approx([1, 2_932_896])


def test_an_odd_cell_among_dates_is_refused():
    with pytest.raises(InputError, match="'2020-02-31' in row 2 is not a date"):
        days(["2020-01-01", "2020-01-02", "2020-02-31", "2020-03-01"])
