"""`apply` keeps every cell, and replaces only its own unchanged output."""

import csv
import datetime as dt
import json
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audits import apply_policy, load_policy
from audits.files import check_table
from audits.tables.stored import as_written
from scm import InputError

POLICY = Path(__file__).parent / "stored" / "treatment-format-1.json"
RISKS = [0.9, 0.1, 0.8]
BIG = 2**60 + 1
NOON = dt.datetime(2024, 7, 1, 10, 0, 0, 250_000, dt.UTC)
ARROW = {
    "id": (pa.array([BIG, None, -3]), [str(BIG), "", "-3"]),
    "unsigned": (pa.array([2**64 - 1, None, 0], pa.uint64()), [str(2**64 - 1), "", "0"]),
    "single": (pa.array([0.1, None, float("-inf")], pa.float32()), ["0.1", "", "-inf"]),
    "double": (pa.array([0.1 + 0.2, 75.0, float("nan")]), ["0.30000000000000004", "75.0", "NaN"]),
    "money": (pa.array([Decimal("1.10"), None, Decimal(0)], pa.decimal128(30, 8)), ["1.10000000", "", "0.00000000"]),
    "day": (pa.array([dt.date(1, 1, 2), None, dt.date(9999, 12, 31)]), ["0001-01-02", "", "9999-12-31"]),
    "clock": (pa.array([dt.time(1, 2, 3), None, dt.time(0)]), ["01:02:03", "", "00:00:00"]),
    "zoned": (
        pa.array([NOON, None, NOON.replace(month=1)], pa.timestamp("ms", "Europe/Paris")),
        ["2024-07-01 12:00:00.250+02:00", "", "2024-01-01 11:00:00.250+01:00"],
    ),
    "nanos": (pa.array([1, None, None], pa.timestamp("ns")), ["1970-01-01 00:00:00.000000001", "", ""]),
    "far": (pa.array([2**50, None, None], pa.timestamp("ms")), ["37648-05-06T22:07:22.624", "", ""]),
    "stay": (pa.array([129_600, None, -1], pa.duration("s")), ["1 days 12:00:00", "", "-1 days +23:59:59"]),
    "flag": (pa.array([True, None, False]), ["True", "", "False"]),
    "zip": (pa.array(["007", None, "=1+1"]).dictionary_encode(), ["007", "", "'=1+1"]),
    "codes": (pa.array([[BIG, None], None, []]), [f"[{BIG}, null]", "", "[]"]),
    "visit": (pa.array([{"on": dt.date(2024, 1, 2)}, None, None]), ['{"on": "2024-01-02"}', "", ""]),
    "raw": (pa.array([b"\xff\x00", None, b"a"]), ["ff00", "", "61"]),
    "nothing": (pa.nulls(3), ["", "", ""]),
    "risk": (pa.array(RISKS), ["0.9", "0.1", "0.8"]),
}
TYPED = pa.table({name: cells for name, (cells, _) in ARROW.items()})


def written(source, folder):
    """The columns of the CSV, as text, without the decisions."""
    apply_policy(POLICY, source, out=folder / "out.csv")
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        columns = {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}
    assert columns.pop("treat") == ["1", "0", "1"]
    return columns


def as_parquet(source, folder):
    apply_policy(POLICY, source, out=folder / "out.parquet")
    return pq.read_table(folder / "out.parquet")


@pytest.mark.parametrize("kind", ["parquet", "feather", "arrow", "polars"])
def test_each_type_of_arrow_is_written_in_full(tmp_path, kind):
    source = tmp_path / f"new.{kind}"
    if kind == "parquet":
        pq.write_table(TYPED, source)
    elif kind == "feather":
        pyarrow.feather.write_feather(TYPED, source)
    else:
        source = TYPED if kind == "arrow" else pl.from_arrow(TYPED).lazy()
    assert written(source, tmp_path) == {name: texts for name, (_, texts) in ARROW.items()}


def test_parquet_keeps_every_type_and_value(tmp_path):
    pq.write_table(TYPED.drop_columns("double"), tmp_path / "new.parquet")
    found = as_parquet(tmp_path / "new.parquet", tmp_path)
    assert found.drop_columns("treat").equals(pq.read_table(tmp_path / "new.parquet"))
    assert found["treat"].to_pylist() == [1, 0, 1]
    assert apply_policy(POLICY, tmp_path / "new.parquet").to_frame()["id"].iloc[0] == BIG


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index(["a", "b", "c"]), {"": ["a", "b", "c"]}),
        (pd.RangeIndex(7, 10, name="case"), {"case": ["7", "8", "9"]}),
        (pd.MultiIndex.from_arrays([[*"aab"], [1, 2, 1]], names=["x", "y"]), {"x": [*"aab"], "y": [*"121"]}),
    ],
)
def test_an_index_and_the_types_of_pandas_are_kept(tmp_path, index, expected, from_file):
    months = pd.period_range("2024-01", periods=3, freq="M")
    frame = pd.DataFrame({"risk": RISKS, "n": pd.array([BIG, None, 1], "Int64"), "month": months}, index=index)
    frame.to_parquet(tmp_path / "new.parquet")
    source = tmp_path / "new.parquet" if from_file else frame
    rest = {"risk": ["0.9", "0.1", "0.8"], "n": [str(BIG), "", "1"], "month": ["2024-01", "2024-02", "2024-03"]}
    assert list(written(source, tmp_path).items()) == list((expected | rest).items())
    pd.testing.assert_frame_equal(as_parquet(source, tmp_path).to_pandas().drop(columns="treat"), frame)


def test_a_frames_mixed_cells_are_kept_and_its_row_numbers_are_not(tmp_path):
    frame = pd.DataFrame({"risk": RISKS, 5: [True, 2.5, "x"], "huge": [10**30, None, 1]}, index=[4, 2, 9])
    found = written(frame, tmp_path)
    assert found == {"risk": ["0.9", "0.1", "0.8"], "5": ["True", "2.5", "x"], "huge": [str(10**30), "", "1"]}


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_a_statistics_file_keeps_whole_numbers_zeros_and_times(tmp_path, ending):
    frame = pd.DataFrame({"risk": RISKS, "id": [123456789012345.0, np.nan, 1.0], "zip": ["007", "", "1.10"]})
    frame["day"] = [dt.date(2024, 1, 2), None, dt.date(1950, 5, 6)]
    frame["seen"] = pd.to_datetime(["2024-01-02 03:04:05.123", None, None])
    path = tmp_path / f"new.{ending}"
    getattr(pyreadstat, f"write_{ending.replace('xpt', 'xport')}")(frame, str(path))
    assert written(path, tmp_path) == {
        "risk": ["0.9", "0.1", "0.8"],
        "id": ["123456789012345", "", "1"],
        "zip": ["007", "", "1.10"],
        "day": ["2024-01-02", "", "1950-05-06"],
        "seen": ["2024-01-02 03:04:05.123000", "", ""],
    }


def test_value_labels_and_declared_gaps_of_spss_are_kept(tmp_path):
    frame = pd.DataFrame({"risk": RISKS, "sex": [1.0, 2.0, 9.0], "age": [50.0, 99.0, np.nan]})
    labels = {"sex": {1: "man", 2: "woman", 9: "not asked"}, "age": {99: "refused"}}
    missing = {"sex": [9], "age": [99]}
    pyreadstat.write_sav(frame, str(tmp_path / "new.sav"), variable_value_labels=labels, missing_ranges=missing)
    found = written(tmp_path / "new.sav", tmp_path)
    assert (found["sex"], found["age"]) == (["man", "woman", "not asked"], ["50", "99", ""])
    kept = as_parquet(tmp_path / "new.sav", tmp_path)
    assert kept["age"].to_pylist() == [50, 99, None]
    assert json.loads(kept.field("age").metadata[b"value_labels"]) == {"99": "refused"}


def test_stata_keeps_its_types_and_its_lettered_gaps(tmp_path):
    frame = pd.DataFrame({"risk": np.float32(RISKS), "n": pd.array([1, None, 3], "Int16")})
    frame.to_stata(tmp_path / "new.dta", write_index=False)
    assert written(tmp_path / "new.dta", tmp_path) == {"risk": ["0.9", "0.1", "0.8"], "n": ["1", "", "3"]}
    assert as_parquet(tmp_path / "new.dta", tmp_path).schema.types[:2] == [pa.float32(), pa.int16()]
    frame = pd.DataFrame({"risk": RISKS, "n": [1, "a", 3], "sex": [1, "b", 2]})
    options = {"missing_user_values": {"n": ["a"], "sex": ["b"]}}
    options["variable_value_labels"] = {"sex": {1: "man", 2: "woman", "b": "refused"}}
    pyreadstat.write_dta(frame, str(tmp_path / "new.dta"), **options)
    found = written(tmp_path / "new.dta", tmp_path)
    assert (found["n"], found["sex"]) == (["1", ".a", "3"], ["man", "refused", "woman"])


def test_a_workbook_keeps_the_type_of_each_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([None, "risk", "dose", "zip", "day", "seen", "ok", "mixed"])
    book.active.append([0, 0.9, 1, "007", dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4), True, 1])
    book.active.append([1, 0.1, 2.5, None, None, dt.datetime(2024, 1, 3), None, True])
    book.active.append([2, 0.8, None, "NA", dt.date(2024, 1, 3), None, False, "x"])
    book.save(tmp_path / "new.xlsx")
    assert written(tmp_path / "new.xlsx", tmp_path) == {
        "": ["0", "1", "2"],
        "risk": ["0.9", "0.1", "0.8"],
        "dose": ["1", "2.5", ""],
        "zip": ["007", "", "NA"],
        "day": ["2024-01-02", "", "2024-01-03"],
        "seen": ["2024-01-02 03:04:00", "2024-01-03 00:00:00", ""],
        "ok": ["True", "", "False"],
        "mixed": ["1", "True", "x"],
    }
    kept = as_parquet(tmp_path / "new.xlsx", tmp_path)
    assert [kept.field(name).type for name in ("dose", "day", "ok")] == [pa.float64(), pa.date32(), pa.bool_()]


def test_text_stays_as_it_was_written_in_either_format(tmp_path):
    (tmp_path / "new.csv").write_text(';risk; zip \n1;0,90;007\n2;0,10;"a\n""b"""\n3;0,80;\n')
    expected = {"": ["1", "2", "3"], "risk": ["0,90", "0,10", "0,80"], " zip ": ["007", 'a\n"b"', ""]}
    assert written(tmp_path / "new.csv", tmp_path) == expected
    assert list(as_parquet(tmp_path / "new.csv", tmp_path).to_pydict().values())[:3] == list(expected.values())


@settings(max_examples=30)
@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1, max_size=5), st.sampled_from(["float32", "float64"]))
def test_a_float_is_read_back_exactly(values, kind):
    for metadata in (None, {"whole_numbers_are_bare": "1"}):
        texts = as_written(pa.array(values, kind), pa.field("x", kind, metadata=metadata))
        assert np.array(texts.to_pylist(), kind).tolist() == values


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out", "n" * 250 + ".csv"])
def test_its_own_output_is_replaced_until_somebody_changes_it(tmp_path, name):
    out = tmp_path / name
    apply_policy(POLICY, {"risk": RISKS}, out=out)
    scores = {"cat": [0.7], "dog": [0.1], "fox": [0.1], "owl": [0.1]}
    apply_policy(POLICY.with_name("sets-format-1.json"), scores, out=out)
    assert list((pd.read_parquet if out.suffix == ".parquet" else pd.read_csv)(out)) == [*scores, "set"]
    edited = out.read_bytes().replace(b"cat", b"Cat")
    out.write_bytes(edited)
    with pytest.raises(InputError, match="was changed after"):
        apply_policy(POLICY, {"risk": RISKS}, out=out)
    assert out.read_bytes() == edited
    assert len(list(tmp_path.iterdir())) == 2
    out.unlink()
    apply_policy(POLICY, {"risk": RISKS}, out=out)


@pytest.mark.parametrize("old", ["patient,treat\n1,1\n", "risk,treat\n0.9,1\n0.2,0\n", "Remember this.", "risk,tr"])
def test_a_file_that_it_did_not_write_stays(tmp_path, old):
    (tmp_path / "out.csv").write_text(old)
    with pytest.raises(InputError, match="no record"):
        apply_policy(POLICY, {"risk": RISKS}, out=tmp_path / "out.csv")
    assert [each.read_text() for each in tmp_path.iterdir()] == [old]


def test_an_output_without_its_receipt_is_replaced_if_nothing_is_lost(tmp_path):
    apply_policy(POLICY, {"risk": RISKS[:2]}, out=tmp_path / "first.csv")
    shutil.copy(tmp_path / "first.csv", tmp_path / "out.csv")
    check_table(tmp_path / "out.csv", "apply", ["risk"])
    assert written({"risk": RISKS}, tmp_path) == {"risk": ["0.9", "0.1", "0.8"]}


def test_commands_do_not_replace_each_others_tables(cli, tmp_path):
    grid = ("opm", "enumerate", "--search-cases", 1, "--out")
    assert cli(*grid, tmp_path / "grid.parquet").code == 0
    assert len(pd.read_parquet(tmp_path / "grid.parquet"))
    with pytest.raises(InputError, match="no record that `apply` wrote it"):
        apply_policy(POLICY, {"risk": RISKS}, out=tmp_path / "grid.parquet")
    assert "wrong ending" in cli(*grid, tmp_path / "grid.xlsx").err


@pytest.mark.parametrize("ending", [".xlsx", ".dta", ".tsv", ".csv.bz2", ".jsonl", ".orc", ".7z"])
def test_an_ending_that_it_cannot_write_is_refused(tmp_path, ending):
    with pytest.raises(InputError, match="wrong ending"):
        apply_policy(POLICY, {"risk": RISKS}, out=tmp_path / f"out{ending}")
    assert not list(tmp_path.iterdir())


def test_an_output_is_not_put_among_the_parts_of_its_input(tmp_path):
    pd.DataFrame({"risk": RISKS, "site": ["007", "07", "7"]}).to_parquet(tmp_path / "parts", partition_cols=["site"])
    with pytest.raises(InputError, match="read as one table"):
        apply_policy(POLICY, tmp_path / "parts", out=tmp_path / "parts" / "out.parquet")
    found = as_parquet(tmp_path / "parts", tmp_path).to_pandas()
    assert dict(zip(found["site"], found["treat"], strict=True)) == {"007": 1, "07": 0, "7": 1}


@pytest.mark.parametrize("name", ["out.csv.new", "out.v2", "out.2024-03-01T10"])
def test_csv_goes_under_an_ending_that_promises_no_format(tmp_path, name):
    apply_policy(POLICY, {"risk": RISKS}, out=tmp_path / name)
    assert (tmp_path / name).read_text() == "risk,treat\n0.9,1\n0.1,0\n0.8,1\n"


@pytest.mark.parametrize(("ending", "scan"), [("csv", pl.scan_csv), ("parquet", pl.scan_parquet)])
def test_a_folder_of_outputs_reads_as_one_table(tmp_path, ending, scan):
    for day in ("monday", "tuesday"):
        apply_policy(POLICY, {"risk": RISKS}, out=tmp_path / f"{day}.{ending}")
    assert scan(tmp_path).collect()["treat"].to_list() == [1, 0, 1] * 2


@pytest.mark.parametrize("is_renamed", [False, True])
def test_an_interrupted_write_leaves_a_table_that_it_knows(tmp_path, monkeypatch, is_renamed):
    out = tmp_path / "out.csv"
    apply_policy(POLICY, {"risk": [0.2]}, out=out)

    def interrupted(partial, target):
        if is_renamed:
            partial.rename(target)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", interrupted)
        with pytest.raises(KeyboardInterrupt):
            apply_policy(POLICY, {"risk": [0.7]}, out=out)
    assert out.read_text() == f"risk,treat\n{'0.7,1' if is_renamed else '0.2,0'}\n"
    assert written({"risk": RISKS}, tmp_path) == {"risk": ["0.9", "0.1", "0.8"]}
    assert len(list(tmp_path.iterdir())) == 2


def test_its_own_output_is_known_in_a_moved_folder_and_through_a_link(tmp_path):
    apply_policy(POLICY, {"risk": [0.2]}, out=tmp_path / "old" / "[a].csv")
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "link.csv").symlink_to(tmp_path / "new" / "[a].csv")
    apply_policy(POLICY, {"risk": [0.7]}, out=tmp_path / "link.csv")
    assert (tmp_path / "new" / "[a].csv").read_text() == "risk,treat\n0.7,1\n"


@pytest.mark.parametrize(
    ("index", "leading"),
    [
        (pd.Index([7, 9, 8], name="risk"), {"risk (index)": ["7", "9", "8"]}),
        (pd.RangeIndex(7, 10, name="treat"), {"treat (index)": ["7", "8", "9"]}),
        (pd.MultiIndex.from_arrays([list("aab"), list("xyz")]), {"level_0": list("aab"), "level_1": list("xyz")}),
    ],
)
def test_an_index_gets_a_name_of_its_own(tmp_path, index, leading):
    found = written(pd.DataFrame({"risk": RISKS}, index=index), tmp_path)
    assert found == {**leading, "risk": ["0.9", "0.1", "0.8"]}


@pytest.mark.parametrize("first", [pd.RangeIndex(101, 103), pd.Index([102, 7])])
def test_each_part_of_a_folder_keeps_its_own_ids(tmp_path, first):
    (tmp_path / "parts").mkdir()
    pd.DataFrame({"risk": RISKS[:2]}, index=first.rename("id")).to_parquet(tmp_path / "parts" / "2.parquet")
    pd.DataFrame({"risk": RISKS[2:]}, pd.RangeIndex(5, 6, name="id")).to_parquet(tmp_path / "parts" / "10.parquet")
    assert written(tmp_path / "parts", tmp_path)["id"] == [*map(str, first), "5"]
    assert as_parquet(tmp_path / "parts", tmp_path)["id"].to_pylist() == [*first, 5]


def test_ids_that_a_folder_did_not_store_are_not_dealt_to_other_rows(tmp_path):
    frame = pd.DataFrame({"risk": RISKS, "site": list("bab")}, pd.RangeIndex(101, 104, name="id"))
    frame.to_parquet(tmp_path / "parts", partition_cols=["site"])
    applied = apply_policy(POLICY, tmp_path / "parts", out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "risk,site,treat\n0.1,a,0\n0.9,b,1\n0.8,b,1\n"
    assert "which row had which 'id'" in applied.notes[0]


def test_an_infinite_number_in_a_text_file_stays_a_number(tmp_path):
    (tmp_path / "in.csv").write_text("risk,log\n0.9,-inf\n0.1,-Inf\n0.8,-info\n")
    assert written(tmp_path / "in.csv", tmp_path)["log"] == ["-inf", "-Inf", "'-info"]


@pytest.mark.parametrize(("name", "reason"), [("in.csv", "is an input"), ("mine.csv", "no record")])
def test_a_path_through_an_absent_folder_replaces_nothing(tmp_path, name, reason):
    for each in ("in.csv", "mine.csv"):
        (tmp_path / each).write_text("risk\n0.9\n")
    with pytest.raises(InputError, match=reason):
        apply_policy(POLICY, tmp_path / "in.csv", out=tmp_path / "absent" / ".." / name)
    with pytest.raises(InputError, match="would be replaced by a saved policy"):
        load_policy(POLICY).save(tmp_path / "absent" / ".." / name)
    assert (tmp_path / name).read_text() == "risk\n0.9\n"
