"""Long ids, decimals, times, encodings, partitions and quoted cells come back as they were stored."""

import datetime
import gzip
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audits import Reading, read_table
from audits.opm.outcome import read_outcome
from audits.tables import as_table
from scm import InputError
from scm.columns.times import read_durations
from tests.audits.tables.common import LIBRARIES, WRITERS, fit_alone

NAN = np.nan
LONG = [2**60 + 1, None, 2**60 + 2]
HOURS = pd.DataFrame({"t": pd.to_timedelta([12, 36, None, 480], "h"), "other": 1})
CELLS = st.sampled_from(["a", "b c", "x, y", 'say "hi"', 'x, "y"', "1.10", "007", ""])


@pytest.mark.filterwarnings("ignore:.*rows lack")
@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"id": LONG}),
        pa.table({"id": LONG}),
        pd.DataFrame({"id": pd.array(LONG, "Int64")}),
        pd.DataFrame({"id": pd.array(LONG, "int64[pyarrow]")}),
        pd.DataFrame({"id": pd.array(LONG, "Int64")}).astype("category"),
        pa.table({"id": pa.array(LONG).dictionary_encode()}),
        {"id": LONG},
        {"id": [2**60 + 1, NAN, 2**60 + 2]},
        {"id": pl.Series(LONG)},
        {"id": pa.array(LONG)},
        {"id": pd.Series(LONG, dtype="Int64")},
        {"id": np.ma.array([2**60 + 1, 0, 2**60 + 2], mask=[0, 1, 0])},
    ],
)
def test_long_ids_beside_a_gap_stay_exact(table):
    assert as_table(table).labels("id", allow_missing=True).tolist() == [str(2**60 + 1), "", str(2**60 + 2)]
    assert fit_alone("id", table).nodes["id"].states == (2**60 + 1, 2**60 + 2)
    with pytest.raises(InputError, match="no row has"):
        as_table(table).where("id", 2**60 + 3)


@pytest.mark.parametrize("library", [lambda table: table, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)])
def test_decimals_are_numbers_and_answers(library):
    cells = {"a": [Decimal(0), Decimal(1), None], "b": [Decimal("1.25"), Decimal("0.1"), None]}
    table = library(pa.table(cells, pa.schema({"a": pa.decimal128(38, 10), "b": pa.decimal128(6, 3)})))
    np.testing.assert_equal(as_table(table).binary("a", allow_missing=True), [0, 1, NAN])
    np.testing.assert_equal(as_table(table).numbers("b", allow_missing=True), [1.25, 0.1, NAN])
    assert as_table(table).levels("b", allow_missing=True)[1] == [0.1, 1.25]


@pytest.mark.parametrize("way", ["csv", "parquet", "pandas", "arrow types", "polars", "dict"])
def test_time_differences_count_days(tmp_path, way):
    if way in WRITERS:
        WRITERS[way](HOURS, tmp_path / f"t.{way}")
    table = as_table(tmp_path / f"t.{way}" if way in WRITERS else LIBRARIES[way](HOURS))
    np.testing.assert_equal(read_durations(table, "t"), [0.5, 1.5, NAN, 20])
    assert "durations, in days" in table.notes[0]


def test_other_lengths_of_time(tmp_path):
    seconds = pd.DataFrame({"t": [43_200.0, 129_600.0]})
    pyreadstat.write_sav(seconds, str(tmp_path / "t.sav"), variable_format={"t": "TIME8"})
    assert read_durations(read_table(tmp_path / "t.sav"), "t").tolist() == [0.5, 1.5]
    assert read_durations(as_table({"t": np.float32([0.1, 2])}), "t").tolist() == [0.1, 2]
    np.testing.assert_equal(read_durations(as_table({"t": ["2 days", "NA days", "1 day"]}), "t"), [2, NAN, 1])
    assert read_durations(as_table({"t": ["3 weeks", "1 week"]}), "t").tolist() == [3, 1]
    with pytest.raises(InputError, match="is a date, not a length of time"):
        read_durations(as_table({"t": ["2020-01-01", "2020-02-01"]}), "t")


def write_far_date(path):
    columns = {"left": [21_000, 99_999_999], "dose": ["1.250", "2.500"]}
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in (list(columns), *zip(*columns.values(), strict=True)):
            book.active.append(row)
        book.active["A3"].number_format = "yyyy-mm-dd"
        book.save(path)
    elif path.suffix == ".parquet":
        days = pa.array(columns["left"], pa.int32()).cast(pa.date32())
        stamps = pa.array([0, 2**60], pa.timestamp("us", "Europe/Paris"))
        odd = {"left": days, "stamp": stamps, "bytes": [b"\xff", b""], "list": [[1], []]}
        pyarrow.parquet.write_table(pa.table(columns | odd), path)
    else:
        style, unit = {".dta": ("%td", 1), ".sav": ("DATE11", 86_400), ".xpt": ("DATE9", 1)}[path.suffix]
        frame = pd.DataFrame(columns | {"left": np.array(columns["left"], float) * unit, "came": 21_000.0 * unit})
        WRITERS[path.suffix[1:]](frame, str(path), variable_format={"left": style, "came": style})


@pytest.mark.parametrize("ending", ["dta", "sav", "xpt", "parquet", "xlsx"])
def test_a_far_date_does_not_stop_the_other_columns(tmp_path, ending):
    write_far_date(tmp_path / f"t.{ending}")
    table = read_table(tmp_path / f"t.{ending}")
    assert table.numbers("dose").tolist() == [1.25, 2.5]
    assert len(table.where("dose", 2.5).checksum()) == 64
    assert not table.has("came") or isinstance(table.cells("came").iloc[0], datetime.date)
    with pytest.raises(InputError, match="no column 'does'"):
        table.column("does")


@pytest.mark.parametrize("ending", ["dta", "sav", "xpt", "csv"])
def test_the_named_encoding_reaches_each_format_and_leaves_utf_8_alone(tmp_path, ending):
    path = tmp_path / f"t.{ending}"
    options = {"variable_value_labels": {"n": {1: "QQQQ"}}} if ending in ("dta", "sav") else {}
    WRITERS[ending](pd.DataFrame({"town": ["QQQQ"], "n": [1]}), str(path), **options)
    clean = path.read_bytes()
    for word, encoding in (("Омск", "cp1251"), ("Уж", "utf-8")):
        path.write_bytes(clean.replace(b"QQQQ", word.encode(encoding)))
        table = read_table(path, Reading(encoding="windows-1251"))
        assert table.labels("town").tolist() == [word]
        assert table.labels("n").tolist() == [word if options else "1"]


@pytest.mark.parametrize("keys", [["007", "07", "7"], ["1.1", "1.10", "NA"], ["a b", "a/b", "c=d"], [1, 2, 10]])
def test_partition_keys_keep_their_text(tmp_path, keys):
    frame = pd.DataFrame({"the site": keys, "row": [0, 1, 2]})
    frame.convert_dtypes().to_parquet(tmp_path / "pandas", partition_cols=["the site"])
    pl.from_pandas(frame).write_parquet(tmp_path / "polars", partition_by="the site")
    for folder in ("pandas", "polars"):
        table = read_table(tmp_path / folder)
        assert table.as_written("the site")[1].iloc[np.argsort(table.numbers("row"))].tolist() == list(map(str, keys))


def test_parts_may_differ_in_their_types(tmp_path):
    pyarrow.feather.write_feather(pa.table({"a": [1], "b": [None]}), tmp_path / "1.feather")
    pyarrow.feather.write_feather(pa.table({"a": [0.5], "b": ["x"]}), tmp_path / "2.feather")
    assert read_table(tmp_path).numbers("a").tolist() == [1, 0.5]
    assert read_table(tmp_path).labels("b", allow_missing=True).tolist() == ["", "x"]


@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=6),
    st.sampled_from([",", ", ", ",\t", ";  ", "\t", " | ", " ", "   "]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_quoted_cells_come_back_whatever_the_spaces_and_short_rows(tmp_path_factory, rows, gap, end, encoding):
    rows = [["id", "p", "q", "r"], *([str(number), *row] for number, row in enumerate(rows))]
    text = "".join(gap.join('"' + cell.replace('"', '""') + '"' for cell in row) + end for row in rows)
    path = tmp_path_factory.mktemp("cells") / "t.csv.gz"
    path.write_bytes(gzip.compress(text.encode(encoding)))
    table = read_table(path, Reading(encoding=encoding, delimiter=gap.strip(" ")[:1] or " "))
    found = [[name, *table.labels(name, allow_missing=True)] for name in table.columns]
    assert list(map(list, zip(*found, strict=True))) == [row + [""] * (4 - len(row)) for row in rows]


@pytest.mark.parametrize("rows", [3, 3_000])
def test_odd_rows_are_read_alike_near_the_top_and_far_down(tmp_path, monkeypatch, rows):
    monkeypatch.setattr("audits.tables.files.text._BLOCK_BYTES", 1_000)
    path = tmp_path / "t.csv"
    head = "a,b,c\n" + "1,2,3\n" * rows
    path.write_text(head + '4\n\n5, "x, y",7,,\n8,9,10')
    assert read_table(path).labels("b", allow_missing=True)[-4:].tolist() == ["2", "", "x, y", "9"]
    path.write_text(head + "4,5,6,7\n")
    with pytest.raises(InputError, match=f"row {rows + 2} has '7'"):
        read_table(path)
    path.write_text(head + '4,"5,6\n7,8,9\n')
    with pytest.raises(InputError, match=f"quotation mark in row {rows + 2}"):
        read_table(path)
    for last in ("4,é,6\n", "é\n"):
        path.write_text(head + last, "cp1252")
        with pytest.raises(InputError, match="`encoding`"):
            read_table(path)


def test_a_command_keeps_fractions_that_it_uses_as_labels(cli, tmp_path):
    rows = "".join(
        f"0.{row:04},{'1.10' if row % 2 else '1.1'},cat,0.75,0.25,{'dog' if row < 9 else 'cat'}\n" for row in range(60)
    )
    path = tmp_path / "t.csv"
    path.write_text("id,version,truth,cat,dog,answer\n" + rows)
    words = ["audit", "sets", "--scores", path, "--humans", path, "--json"]
    words += ["--id", "id", "--label", "truth", "--prediction", "answer", "--alpha", 0.3]
    assert len(cli(*words, "--by", "version").json["groups"]) == 2
    assert cli(*words, "--where", "version=1.10").json["n_instances"] == 30


def test_bytes_and_very_long_whole_numbers_are_labels(tmp_path):
    path = tmp_path / "t.parquet"
    pyarrow.parquet.write_table(pa.table({"town": ["Омск".encode("cp1251"), None]}), path)
    assert read_table(path, Reading(encoding="cp1251")).labels("town", allow_missing=True).tolist() == ["Омск", ""]
    with pytest.raises(InputError, match="`encoding`"):
        read_table(path).labels("town")
    assert as_table(pl.DataFrame({"id": pl.Series([2**70], dtype=pl.Int128)})).labels("id").tolist() == [str(2**70)]


def test_a_numeric_outcome_may_be_a_time_difference():
    options = {"numeric": True, "time": None, "horizon": None, "event": None, "competing": []}
    np.testing.assert_equal(read_outcome(as_table(HOURS), "t", **options).values, [0.5, 1.5, NAN, 20])


def test_a_persons_id_stays_text_where_other_fractions_become_floats(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("patient_id,score\n7.1,0.5\n7.10,0.25\n")
    table = read_table(path, label_columns=[])
    assert table.labels("patient_id").tolist() == ["7.1", "7.10"]
    assert table.cells("score").dtype == float


def test_the_named_encoding_leaves_statas_long_strings_alone(tmp_path):
    frame = pd.DataFrame({"town": ["Омск", "x"], "story": ["Я" * 3_000, "é"]})
    frame.to_stata(tmp_path / "t.dta", version=118, write_index=False)
    table = read_table(tmp_path / "t.dta", Reading(encoding="cp1251"))
    assert {name: table.labels(name).tolist() for name in frame} == frame.to_dict("list")
