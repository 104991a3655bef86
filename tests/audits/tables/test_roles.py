"""A column means the same in every format, library and audit. The truth is the clean table that each was made from."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audits import join_tables, read_table
from audits.abstention.data import labelled as labelled_rows
from audits.advice import audit_advice
from audits.opm import audit_logs
from audits.opm.arms import read_arms
from audits.opm.outcome import read_outcome
from audits.tables import as_table
from scm import SCM, InputError
from tests.audits.tables.common import LIBRARIES, TRIAL, WRITERS, effect, fit_alone, fitted_gain

NAN = np.nan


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


def events(table, **options):
    options = {"event": None, "competing": []} | options
    outcome = read_outcome(as_table(table), "end", numeric=False, time="days", horizon=5, **options)
    return outcome.values.tolist(), outcome.follow_up.censored.tolist()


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
    table = {"end": ["1", mark, "2"], "days": ["1", "2", "3"], "arm": ["1", mark, "0"]}
    np.testing.assert_equal(events(table, competing=["2"]), ([1, NAN, 0], [False] * 3))
    kept, is_treated = read_arms(as_table(table), "arm", 1, None)
    assert (is_treated.tolist(), kept.notes[-1].endswith("left out 1 row with no arm.")) == ([True, False], True)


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


def test_other_spellings_of_one_in_an_outcome_are_one_or_are_refused():
    assert effect({"arm": [0, 1, 1], "well": ["No", "1.000", "Yes"]}, "Yes") == (1, 1)
    with pytest.raises(InputError, match="'0', '01', '1', which may be spellings"):
        effect({"arm": [0, 1, 1], "well": ["0", "01", "1"]})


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


def test_fit_takes_a_weight_that_is_named_by_a_number():
    model = SCM.fit("dag { x }", pd.DataFrame({0: [3, 1], "x": ["a", "b"]}), weight=0)
    assert np.mean(model.run(model.draw(4_000))["x"] == "a") == pytest.approx(0.75, abs=0.03)


def test_cases_with_no_subgroup_form_their_own(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,ward,truth,cat,dog,answer\n1,1,cat,0.7,0.3,cat\n2,NA,dog,0.4,0.6,cat\n3,2,dog,0.2,0.8,dog\n")
    data = join_tables(path, path, id="id", label="truth", prediction="answer", by="ward")
    assert data.groups.tolist() == ["1", "(missing)", "2"]


def test_a_negative_zero_is_a_no():
    table = as_table({"typed": [1.0, -0.0, 0.0], "text": ["1.0", "-0.0", "0.0"]})
    assert table.binary("typed").tolist() == table.binary("text").tolist() == [1, 0, 0]
    assert table.labels("typed").tolist() == ["1", "0", "0"]


@pytest.mark.filterwarnings("ignore:.*read as missing|.*rows lack")
def test_fit_keeps_the_order_of_categories_that_it_reads_as_numbers():
    cells = pd.Categorical(["1", "2", "NA", "3"], ["3", "NA", "1", "2"], ordered=True)
    assert fit_alone("x", {"x": cells}).nodes["x"].states == (3, 1, 2)


def test_a_frames_feature_that_a_mark_made_text_is_named():
    frame = pd.DataFrame({"age": [*map(str, range(20)), "NA"] * 4, "land": ["NA", "DE"] * 42, "y": [0, 1] * 42})
    (note,) = labelled_rows(frame, "y", categorical=(), ignore=(), drop_identifiers=False).notes
    assert note.startswith("'age' is text")
