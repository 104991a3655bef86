"""A column of dates or durations as numbers."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from scm.columns.cells import MISSING, as_text, mask
from scm.columns.numeric import NumericColumns

_DAY = pd.Timedelta(days=1)
_EPOCH = np.datetime64("1970-01-01", "s")
_DURATION = r"-?\d+ days?,? \+?\d+:\d\d:\d\d(\.\d+)?|-?\d+ days?|\d+:\d\d(:\d\d(\.\d+)?)?|P(\d+D)?(T[\d.HMS]+)?"
_YEAR_FIRST = r"\d{4}-\d\d-\d|(18|19|20)\d\d(-\d\d|-?Q\d)"
_SHORT = r"\d\d?([/.-]?)(\d\d?|[A-Za-z]{3})\1(\d\d|\d{4})([ :]\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?)?"
MOSTLY = 0.9
"""A column in which less than this share of the different cells are times holds labels."""
_GUESSES = 20


@dataclass(frozen=True, eq=False)
class Times:
    """A column in `days`, NaN where missing. Those that `are_dates` count from the start of 1970."""

    days: np.ndarray
    are_dates: bool


def read_times(table: NumericColumns, name: str) -> Times | None:
    """The column as times, or None if it holds none. A few odd cells among times are refused.

    Dates that could have the day or the month first are left as labels, with a note.
    """
    cells = table.cells(name)
    if cells.dtype.kind in "fiub":
        return None
    if cells.dtype.kind == "m":
        return Times((pd.to_timedelta(cells) / _DAY).to_numpy(float, na_value=np.nan), are_dates=False)
    codes, distinct = pd.factorize(as_text(cells))
    text = pd.Series(distinct)
    text = text.mask(text.str.lower().str.removesuffix(" days").isin(MISSING), "")
    filled = mask(text != "")
    if not filled.any() or mask(text[filled].str.fullmatch(r"[+-]?[\d,]*\.?\d*")).all():
        return None
    is_duration = mask(text.str.fullmatch(_DURATION))
    are_dates = 2 * is_duration.sum() <= filled.sum()
    if are_dates:
        readings = _date_readings(text[filled])
    else:
        spelt = text[filled].where(is_duration[filled]).str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        readings = [(pd.to_timedelta(spelt.astype(object), errors="coerce") / _DAY).to_numpy(float)]
    counts = [np.count_nonzero(~np.isnan(each)) for each in readings]
    if max(counts, default=0) < min(MOSTLY * filled.sum(), max(filled.sum() - 1, 2)):
        if 2 * max(counts, default=0) > filled.sum():
            table.note(f"column {name!r}: only some of its cells are dates or durations, so all are read as labels.")
        return None
    best, *others = (each for each, count in zip(readings, counts, strict=True) if count == max(counts))
    if any(not np.array_equal(best, each, equal_nan=True) for each in others):
        table.note(
            f"column {name!r}: its dates could have the day or the month first, so they are read as labels. To have "
            "them read as time, write them as 2020-12-31."
        )
        return None
    days = np.full(len(text), np.nan)
    days[filled] = best
    kind = "date" if are_dates else "duration"
    problem = f"is not a {kind} like the others. Mend such cells, or see `categorical`."
    table.refuse(name, (filled & np.isnan(days))[codes], problem)
    return Times(days[codes], bool(are_dates))


def read_durations(table: NumericColumns, name: str) -> np.ndarray:
    """Lengths of time, NaN where missing. Numbers keep their own unit, and time differences count days."""
    times = None if table.cells(name).dtype.kind != "m" and table.is_numeric(name) else read_times(table, name)
    if times is None:
        values = table.numbers(name, allow_missing=True)
        # Widened as it is, a float32 of 0.1 would end after 0.1.
        return values.astype(str).astype(float) if values.dtype == np.float32 else values
    if times.are_dates:
        table.refuse(name, ~np.isnan(times.days), "is a date, not a length of time. Subtract each row's start from it.")
    table.note(f"column {name!r}: read as durations, in days.")
    return times.days


def _date_readings(text: pd.Series[str]) -> list[np.ndarray]:
    """The days under each format that the first cells suggest, NaN for the cells that do not fit it."""
    formats = set()
    for cell in text.head(_GUESSES):
        formats |= _formats_of(cell)
    readings = []
    for each in sorted(formats):
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(text.astype(object), format=each, errors="coerce", utc=True)
        readings.append((dates.dt.tz_localize(None).to_numpy("datetime64[s]") - _EPOCH) / np.timedelta64(1, "D"))
    return readings


def _formats_of(cell: str) -> set[str]:
    """Only a cell that names its year and its month or quarter is a date."""
    if re.match(_YEAR_FIRST, cell):
        return {"mixed" if "Q" in cell else "ISO8601"}
    short = re.fullmatch(_SHORT, cell)
    if short and (short[1] or short[2].isalpha()):
        mark, month, year, time, seconds, half = short.groups()
        clock = ""
        if time:
            clock = f"{time[0]}{'%I' if half else '%H'}:%M{':%S' if seconds else ''}{half[:-2] + '%p' if half else ''}"
        orders = [("%d", "%m"), ("%m", "%d")] if month.isdigit() else [("%d", "%b")]
        return {mark.join([*order, "%y" if len(year) == 2 else "%Y"]) + clock for order in orders}
    with warnings.catch_warnings(action="ignore"):
        found = {guess_datetime_format(cell, dayfirst=first) for first in (False, True)}
    dated = {each for each in found if each and "%Y" in each and re.search("%[mbB]", each)}
    return {each for each in dated if not re.match("%Y.%d|%Y-%m$", each)}
