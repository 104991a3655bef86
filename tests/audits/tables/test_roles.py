"""A column means the same in every format, library and audit. The truth is the clean table that each was made from."""

import datetime
import gzip
import io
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

from audits import Reading, join_tables, read_table
from audits.abstention.data import labelled as labelled_rows
from audits.advice import audit_advice
from audits.graph import audit_graph
from audits.opm import audit_logs
from audits.opm.outcome import read_outcome
from audits.opm.study import read_arms
from audits.tables import as_table
from scm import SCM, InputError
from scm.columns.times import read_durations

NAN = np.nan
TRIAL = pd.DataFrame({"arm": [0] * 20 + [1] * 20, "well": [0] * 14 + [1] * 6 + [0] * 4 + [1] * 16})
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}
LIBRARIES = {
    "pandas": lambda frame: frame,
    "category": lambda frame: frame.astype("category"),
    "arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
    "dict": lambda frame: frame.to_dict("list"),
}


@pytest.fixture(params=[*WRITERS, *LIBRARIES])
def anyhow(request, tmp_path):
    """Turns a frame into a file's table, or into another library's frame."""

    def convert(frame):
        if request.param in LIBRARIES:
            return LIBRARIES[request.param](frame)
        path = tmp_path / f"t.{request.param}"
        WRITERS[request.param](frame, str(path))
        return read_table(path)

    return convert


def labelled(tmp_path, labels, ending="sav", **columns):
    path = tmp_path / f"t.{ending}"
    WRITERS[ending](pd.DataFrame(columns), str(path), variable_value_labels=labels)
    return read_table(path)


def effect(table, good_outcome=1, **options):
    options |= {"treatment": "arm", "outcome": "well", "good_outcome": good_outcome, "resamples": 0}
    found = audit_graph(table, graph="arm -> well", **options).effect
    return round(found.low, 6), round(found.high, 6)


def events(table, **options):
    options = {"event": None, "competing": []} | options
    outcome = read_outcome(as_table(table), "end", numeric=False, time="days", horizon=5, **options)
    return outcome.values.tolist(), outcome.follow_up.censored.tolist()


def fitted_gain(table, good, **options):
    model = SCM.fit("arm -> well", table, coupling="inverse_cdf", **options)
    return model.harm("well", {"arm": 0}, baseline={"arm": 1}, good=good).harmed.value


def fit_alone(name, table, **options):
    return SCM.fit(f"dag {{ {name} }}", table, **options)


def test_each_role_in_each_format_and_library(anyhow):
    columns = {
        "end": ["1", "NA", "2", "0"],
        "word": ["death", "NA", "moved", "alive"],
        "days": ["1", "2", "3", "4"],
        "done": ["Y", "Yes", "FALSE", "yes"],
        "land": ["NA", "NO", "NA", "DE"],
        "code": ["1.1", "1.10", "1.1", "1e3"],
        "id": ["9007199254740992", "9007199254740993", "007", "07"],
        "ward": ["1", "2", "NA", "2"],
    }
    table = as_table(anyhow(pd.DataFrame(columns)))
    np.testing.assert_equal(events(table, competing=["2"]), ([1, NAN, 0, 0], [False, False, False, True]))
    words = table.frame.assign(end=table.cells("word"))
    np.testing.assert_equal(events(words, event="death", competing=["moved"])[0], [1, NAN, 0, 0])
    assert table.binary("done").tolist() == [1, 1, 0, 1]
    assert table.matches("done", "Yes").tolist() == table.matches("done", 1).tolist() == [True, True, False, True]
    for name in ("land", "code", "id"):
        assert table.labels(name).tolist() == columns[name]
        codes, levels = table.levels(name)
        assert [levels[code] for code in codes] == columns[name]
    assert table.features(["code"])["code"].tolist() == columns["code"]
    assert table.matches("ward", "NA").tolist() == [False, False, True, False]
    with pytest.raises(InputError, match=r"'ward': 'NA' in row \d is missing"):
        table.codes("ward")


@pytest.mark.filterwarnings("ignore:The table|.*read |.*rows lack")
def test_the_graph_audit_and_fit_read_spellings_and_marks_as_the_clean_table(anyhow):
    spelt = TRIAL.assign(well=np.where(TRIAL.well, "Yes", "No"), arm=TRIAL.arm.astype(str))
    spelt.loc[[0, 1, 14, 30, 31], "well"] = ["N", "false", "y", "1", "TRUE"]
    assert effect(anyhow(spelt), "Yes") == effect(anyhow(spelt), 1) == (0.5, 0.5)
    gaps = pd.concat([spelt, pd.DataFrame({"arm": ["1", "NA"], "well": ["NA", "No"]})], ignore_index=True)
    assert fitted_gain(anyhow(gaps), "Yes") == pytest.approx(0.5)


@given(
    st.lists(st.sampled_from(["Y", "yes", "T", "TRUE", "1", "1.0", "n", "No", "F", "false", "0", "0.0"]), min_size=1)
)
def test_a_coded_column_has_one_label_for_each_answer(cells):
    table = as_table({"a": cells})
    truth = [cell[0] in "YyT1" for cell in cells]
    codes, labels = table.codes("a", coded=True)
    assert table.binary("a").tolist() == truth
    assert len(labels) == len(set(truth)) == len(set(zip(codes, truth, strict=True)))


@pytest.mark.parametrize(
    "cells", [["T", "F", "N"], list("ABFNTY"), ["NA", "NO"], ["none", "1", "2"], ["0", "1", "2", "Y", "N"]]
)
def test_labels_that_only_resemble_answers_or_marks_stay_apart(cells):
    assert as_table({"a": cells}).labels("a").tolist() == cells


def test_spellings_are_one_beside_a_third_answer():
    assert as_table({"a": ["Yes", "Y", "Yes", "N", "Unsure"]}).labels("a").tolist() == ["Yes"] * 3 + ["N", "Unsure"]


@pytest.mark.parametrize("mark", ["NA", "N/A", "NaN", "<NA>", "NULL", "\\N", ".", ".a", "None", "-"])
def test_a_missing_mark_is_neither_censoring_nor_an_arm(mark):
    table = {"end": ["1", mark, "2"], "days": ["1", "2", "3"], "arm": ["1", mark, "1"]}
    np.testing.assert_equal(events(table, competing=["2"]), ([1, NAN, 0], [False] * 3))
    with pytest.raises(InputError, match="is missing"):
        read_arms(as_table(table), "arm", 1, None)


def test_a_frames_target_has_one_class_for_each_answer():
    frame = pd.DataFrame({"x": range(5), "y": ["Yes", "Y", "No", "Yes", "no"]})
    found = labelled_rows(frame, "y", categorical=(), ignore=(), drop_identifiers=False)
    assert found.labels.tolist() == ["Yes", "Yes", "No", "Yes", "No"]


def test_advice_and_logs_read_spellings_alike():
    truth = np.arange(60) % 2
    clean = pd.DataFrame({"y": truth, "a": truth ^ (np.arange(60) < 6), "b": truth ^ (np.arange(60) > 50)})
    spelt = pd.DataFrame({"y": np.where(clean.y, "Yes", "No"), "a": clean.a == 1, "b": clean.b})
    spelt.loc[:9, "y"] = spelt.y[:10].str[0]
    assert audit_advice(spelt, label="y", before="a", after="b").harm.value == pytest.approx(9 / 60)
    assert audit_logs(spelt, period="y", treatment="a", outcome="b", good_outcome=1).n_after == 30


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize(
    ("yes", "no", "words"),
    [
        (0, 1, {0: "Yes", 1: "No", 9: "Unknown"}),
        (1, 2, {1: "Yes", 2: "No"}),
        (2, 1, {1: "1. No", 2: "2. Yes, treated", 8: "Refused", 9: "Refused"}),
        (0, 1, {0: "Ja", 1: "Nein"}),
        (2, 1, {1: "0", 2: "1", 9: "Other"}),
        (1, 0, {1: "Yes"}),
        (1, 0, {0: "placebo", 1: "drug"}),
        (1, 0, {0: "placebo", 1: "drug", 9: "Unknown"}),
    ],
)
def test_value_labels_give_the_clean_arms_in_every_audit(tmp_path, ending, yes, no, words):
    arm = [*np.where(TRIAL.arm, yes, no), 9]
    table = labelled(tmp_path, {"arm": words}, ending, arm=arm, well=[*TRIAL.well, 0], keep=[1] * 40 + [0])
    with pytest.raises(InputError, match="row 41 is not binary"):
        table.binary("arm")
    kept = table.where("keep", 1)
    assert kept.binary("arm").tolist() == kept.numbers("arm").tolist() == TRIAL.arm.tolist()
    assert table.matches("arm", words[yes]).sum() == 20
    assert effect(kept) == (0.5, 0.5)


def test_codes_name_a_labelled_outcome(tmp_path):
    table = labelled(tmp_path, {"well": {0: "ill", 1: "cured"}}, **TRIAL)
    assert effect(table, 1) == effect(table, "cured") == (0.5, 0.5)
    assert effect(table, 0) == (0.5, 0.5)
    table = labelled(tmp_path, {"well": {3: "ill", 4: "cured"}}, arm=TRIAL.arm, well=TRIAL.well + 3)
    assert effect(table, 4) == (0.5, 0.5)
    assert fitted_gain(table, 4, states={"well": [3, 4]}) == pytest.approx(0.5)


def test_labels_that_leave_a_code_in_doubt_are_refused(tmp_path):
    labels = {"a": {0: "Yes"}, "b": {0: "Yes", 1: "No"}, "c": {0: "Unknown", 1: "Yes"}, "age": {99: "unknown"}}
    table = labelled(tmp_path, labels, a=[0, 1], b=[0, 1], c=[0, 1], age=[40, 99])
    for name in "ac":
        with pytest.raises(InputError, match="not binary"):
            table.binary(name)
    with pytest.raises(InputError, match="1 is the code of 'No', but could also stand for 'Yes'"):
        table.where("b", 1)
    with pytest.raises(InputError, match="the code 99 for 'unknown'"):
        table.numbers("age")
    with pytest.raises(InputError, match="not binary"):
        table.binary("c", allow_missing=True)
    with pytest.raises(InputError, match="'placebo' is stored as 1"):
        effect(labelled(tmp_path, {"arm": {0: "drug", 1: "placebo"}}, **TRIAL))


def test_labels_of_scales_doses_letters_and_text(tmp_path):
    labels = {
        "scale": {1: "No, not at all", 5: "Yes, fully"},
        "dose": {1: "10", 2: "20", 3: "40"},
        "sex": {0: "M", 1: "F"},
        "text": {"0": "Yes", "1": "No"},
    }
    table = labelled(tmp_path, labels, scale=[1, 3, 5], dose=[1, 2, 3], sex=[0, 1, 1], text=["0", "1", "1"])
    assert table.numbers("scale").tolist() == [1, 3, 5]
    assert table.numbers("dose").tolist() == [10, 20, 40]
    assert table.binary("sex").tolist() == [0, 1, 1]
    assert table.binary("text").tolist() == [1, 0, 0]


def test_a_value_that_spss_declares_missing_is_missing(tmp_path):
    labels = {"a": {1: "Yes", 2: "No", 9: "Unknown"}}
    path = str(tmp_path / "t.sav")
    pyreadstat.write_sav(pd.DataFrame({"a": [1, 2, 9]}), path, variable_value_labels=labels, missing_ranges={"a": [9]})
    np.testing.assert_equal(read_table(path).binary("a", allow_missing=True), [1, 0, NAN])


LONG = [2**60 + 1, None, 2**60 + 2]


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


HOURS = pd.DataFrame({"t": pd.to_timedelta([12, 36, None, 480], "h"), "other": 1})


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


CELLS = st.sampled_from(["a", "b c", "x, y", 'say "hi"', 'x, "y"', "1.10", "007", ""])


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


@pytest.mark.filterwarnings("ignore:The table|.*rows lack")
def test_fit_reads_numbers_among_marks_and_durations_and_keeps_named_states():
    values = np.arange(40) / 4
    frame = pl.read_csv(io.StringIO("x\n" + "\n".join([*map(str, values), "NA"])))
    for table in (frame, {"x": pd.to_timedelta(values, "D")}):
        model = fit_alone("x", table)
        drawn = model.run(model.draw(4_000))["x"]
        assert np.mean(drawn) == pytest.approx(values.mean(), abs=0.2)
    marked = {"x": ["0", "1", "NA"]}
    assert fit_alone("x", marked, states=marked).nodes["x"].states == ("0", "1", "NA")
    assert fit_alone("x", marked, states={"x": ["1", "0"]}).nodes["x"].states == ("1", "0")
    assert set(fit_alone("x", {"x": ["NA", "DE"]}).nodes["x"].states) == {"NA", "DE"}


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


def test_other_spellings_of_one_in_an_outcome_are_one_or_are_refused():
    assert effect({"arm": [0, 1, 1], "well": ["No", "1.000", "Yes"]}, "Yes") == (1, 1)
    with pytest.raises(InputError, match="'0', '01', '1', which may be spellings"):
        effect({"arm": [0, 1, 1], "well": ["0", "01", "1"]})


def test_bytes_and_very_long_whole_numbers_are_labels(tmp_path):
    path = tmp_path / "t.parquet"
    pyarrow.parquet.write_table(pa.table({"town": ["Омск".encode("cp1251"), None]}), path)
    assert read_table(path, Reading(encoding="cp1251")).labels("town", allow_missing=True).tolist() == ["Омск", ""]
    with pytest.raises(InputError, match="`encoding`"):
        read_table(path).labels("town")
    assert as_table(pl.DataFrame({"id": pl.Series([2**70], dtype=pl.Int128)})).labels("id").tolist() == [str(2**70)]


def test_whole_numbers_written_in_several_ways_are_one_arm():
    for ways in (["{}", "{}.0", " {}"], ["{}", "{}.000", "{}.0"]):
        arm = [ways[row % 3].format(each) for row, each in enumerate(TRIAL.arm)]
        assert effect(TRIAL.assign(arm=arm)) == (0.5, 0.5)
        assert as_table({"arm": arm}).matches("arm", 1).tolist() == TRIAL.arm.tolist()
        assert (
            audit_logs(TRIAL.assign(day=arm), period="day", treatment="arm", outcome="well", good_outcome=1).n_after
            == 20
        )
    assert as_table({"dose": ["0", "1", "1.000"]}).labels("dose").tolist() == ["0", "1", "1.000"]


def test_named_arms_may_have_codes_that_differ_by_a_zero():
    third = pd.DataFrame({"arm": ["01"] * 10, "well": 0})
    assert effect(pd.concat([TRIAL.astype({"arm": str}), third]), treated="1", control="0") == (0.5, 0.5)


def test_the_order_of_categories_does_not_choose_the_treated_arm():
    words = pl.Series(np.where(TRIAL.arm, "Yes", "No").tolist(), dtype=pl.Enum(["Yes", "No"]))
    assert effect(pl.from_pandas(TRIAL).with_columns(arm=words)) == (0.5, 0.5)
    assert effect(TRIAL.assign(arm=pd.Categorical(TRIAL.arm, [1, 0], ordered=True))) == (0.5, 0.5)
    assert effect(TRIAL.assign(well=[[b"No", b"Yes"][each] for each in TRIAL.well])) == (0.5, 0.5)


@pytest.mark.parametrize(
    "words", [("Yes he did", "No he did not"), ("Yes/true", "No/false"), ("Yes", "No drug"), ("Да", "Нет")]
)
def test_longer_labels_of_yes_and_no_overrule_their_codes(tmp_path, words):
    assert labelled(tmp_path, {"a": dict(enumerate(words))}, a=[0, 1]).binary("a").tolist() == [1, 0]


def test_a_label_that_only_starts_with_no_is_no_answer(tmp_path):
    labels = {"a": {0: "Relapse", 1: "No relapse"}, "b": {1: "Yes", 2: "No", 3: "No opinion"}}
    table = labelled(tmp_path, labels, a=[0, 1, 1], b=[1, 2, 3])
    assert table.binary("a").tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="'No opinion' in row 3 is not binary"):
        table.binary("b")


@pytest.mark.parametrize("words", [("Drug", "Control group"), ("Surgery", "No surgery"), ("Case", "1. Control")])
def test_a_control_stored_as_one_is_refused_unless_the_arms_are_named(tmp_path, words):
    table = labelled(tmp_path, {"a": dict(enumerate(words))}, a=[0, 1])
    with pytest.raises(InputError, match="is stored as 1"):
        read_arms(table, "a", None, None)
    with pytest.raises(InputError, match="no row has 'yes'"):
        table.where("a", "yes")
    assert read_arms(table, "a", 0, 1)[1].tolist() == [True, False]


@pytest.mark.parametrize(("yes", "no"), [(2, 1), (0, 1), (1, 2)])
def test_arms_and_filters_may_be_named_by_the_codes_of_yes_and_no(tmp_path, yes, no):
    labels = {"arm": {yes: "Yes", no: "No", 3: "Unsure"}}
    table = labelled(tmp_path, labels, arm=np.where(TRIAL.arm, yes, no), well=TRIAL.well)
    for named in ({"treated": yes, "control": no}, {"treated": None, "control": no}):
        assert read_arms(table, "arm", **named)[1].tolist() == TRIAL.arm.tolist()
        assert effect(table, **named) == (0.5, 0.5)
    assert set(table.where("arm", no).labels("arm")) == {"No"}
    assert set(table.where("arm", yes).labels("arm")) == {"Yes"}


@pytest.mark.filterwarnings("ignore:.*read as missing|.*rows lack|.*is read as it is|.*value labels")
def test_a_code_for_unknown_is_missing_where_values_may_be(tmp_path):
    labels = {"well": {1: "Yes", 2: "No", 9: "Unknown"}, "age": {99: "unknown"}, "dose": {0: "Not applicable"}}
    columns = {"well": [*(2 - TRIAL.well), 9], "age": [40, 50] * 20 + [99], "dose": [5, 10] * 20 + [0]}
    table = labelled(tmp_path, labels, arm=[*TRIAL.arm, 1], **columns)
    np.testing.assert_equal(table.binary("well", allow_missing=True), [*TRIAL.well, NAN])
    np.testing.assert_equal(table.features(["age", "dose"]).iloc[-1].tolist(), [NAN, 0])
    assert any("code 99 for 'unknown', so it is read as missing" in note for note in table.notes)
    assert effect(table) == effect({"arm": [*TRIAL.arm, 1], "well": [*TRIAL.well, NAN]})
    assert fitted_gain(table, "Yes") == pytest.approx(0.5)
    assert fit_alone("age", table).nodes["age"].states == (40, 50)


def test_answers_and_classes_with_value_labels_on_one_side_only(tmp_path):
    truth = np.arange(60) % 2
    columns = {"y": truth, "a": truth ^ (np.arange(60) < 6), "b": truth ^ (np.arange(60) > 50)}
    roles = {"label": "y", "before": "a", "after": "b"}
    table = labelled(tmp_path, {"y": {0: "cat", 1: "dog"}}, **columns)
    assert audit_advice(table, **roles).harm.value == pytest.approx(9 / 60)
    table = labelled(tmp_path, {"y": {0: "Yes", 1: "No"}}, **columns)
    with pytest.raises(InputError, match="only one of the columns 'y' and 'a' has value labels"):
        audit_advice(table, **roles)
    assert (table.find("y", ["0", "1"]) == -1).all()


@pytest.mark.filterwarnings("ignore:.*read as missing|.*rows lack")
def test_a_mark_beside_words_is_missing_in_a_fit_and_is_noted_elsewhere():
    words = {"arm": [*TRIAL.arm, 1, 1], "well": [*np.where(TRIAL.well, "alive", "dead"), "NA", "NA"]}
    assert fitted_gain(words, "alive") == pytest.approx(0.5)
    table = as_table(words)
    assert table.labels("well")[-1] == "NA"
    assert "'NA' in row 40 (and 1 more) is read as a label" in table.notes[0]


@pytest.mark.parametrize(
    "codes", [["1,1", "1,10"], ["-1.1", "-1.10"], [2**60, 2**60 + 1], [str(2**53), str(2**53 + 1)]]
)
def test_a_covariate_keeps_codes_that_numbers_would_merge(codes):
    assert as_table({"site": codes * 5}).features(["site"])["site"].tolist() == [str(code) for code in codes * 5]


def test_a_numeric_outcome_may_be_a_time_difference():
    options = {"numeric": True, "time": None, "horizon": None, "event": None, "competing": []}
    np.testing.assert_equal(read_outcome(as_table(HOURS), "t", **options).values, [0.5, 1.5, NAN, 20])


def test_fit_takes_a_weight_that_is_named_by_a_number():
    model = SCM.fit("dag { x }", pd.DataFrame({0: [3, 1], "x": ["a", "b"]}), weight=0)
    assert np.mean(model.run(model.draw(4_000))["x"] == "a") == pytest.approx(0.75, abs=0.03)


def test_cases_with_no_subgroup_form_their_own(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,ward,truth,cat,dog,answer\n1,1,cat,0.7,0.3,cat\n2,NA,dog,0.4,0.6,cat\n3,2,dog,0.2,0.8,dog\n")
    data = join_tables(path, path, id="id", label="truth", prediction="answer", by="ward")
    assert data.groups.tolist() == ["1", "(missing)", "2"]


def test_a_persons_id_stays_text_where_other_fractions_become_floats(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("patient_id,score\n7.1,0.5\n7.10,0.25\n")
    table = read_table(path, label_columns=[])
    assert table.labels("patient_id").tolist() == ["7.1", "7.10"]
    assert table.cells("score").dtype == float


def test_a_negative_zero_is_a_no():
    table = as_table({"typed": [1.0, -0.0, 0.0], "text": ["1.0", "-0.0", "0.0"]})
    assert table.binary("typed").tolist() == table.binary("text").tolist() == [1, 0, 0]
    assert table.labels("typed").tolist() == ["1", "0", "0"]


def test_the_named_encoding_leaves_statas_long_strings_alone(tmp_path):
    frame = pd.DataFrame({"town": ["Омск", "x"], "story": ["Я" * 3_000, "é"]})
    frame.to_stata(tmp_path / "t.dta", version=118, write_index=False)
    table = read_table(tmp_path / "t.dta", Reading(encoding="cp1251"))
    assert {name: table.labels(name).tolist() for name in frame} == frame.to_dict("list")


@pytest.mark.filterwarnings("ignore:.*read as missing|.*rows lack")
def test_fit_keeps_the_order_of_categories_that_it_reads_as_numbers():
    cells = pd.Categorical(["1", "2", "NA", "3"], ["3", "NA", "1", "2"], ordered=True)
    assert fit_alone("x", {"x": cells}).nodes["x"].states == (3, 1, 2)


def test_a_frames_feature_that_a_mark_made_text_is_named():
    frame = pd.DataFrame({"age": [*map(str, range(20)), "NA"] * 4, "land": ["NA", "DE"] * 42, "y": [0, 1] * 42})
    (note,) = labelled_rows(frame, "y", categorical=(), ignore=(), drop_identifiers=False).notes
    assert note.startswith("'age' is text")
