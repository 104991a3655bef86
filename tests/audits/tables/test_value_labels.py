"""The value labels of Stata and SPSS. The truth is the clean table that each file was made from."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from audits import read_table
from audits.advice import audit_advice
from audits.opm.arms import read_arms
from scm import InputError
from tests.audits.tables.common import TRIAL, WRITERS, effect, fit_alone, fitted_gain

NAN = np.nan


def labelled(tmp_path, labels, ending="sav", **columns):
    path = tmp_path / f"t.{ending}"
    WRITERS[ending](pd.DataFrame(columns), str(path), variable_value_labels=labels)
    return read_table(path)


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
