"""A policy's rule for people with no score, as `decide`, `apply` and `monitor` follow it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from audits import apply_policy, load_policy, monitor
from audits.deployment.rules import TreatmentRule
from scm import InputError

OLD = Path(__file__).parent / "stored" / "treatment-format-1.json"
ROWS = pd.DataFrame({"risk": [0.2, 0.8, None, None, None], "usual": [1, 0, 1, 0, None]})


def policy_of(no_score, care, share=0.3, n=3000):
    """It treats those whose risk is above the stored threshold, which lies between 0.2 and 0.8."""
    old = load_policy(OLD)
    audited = {"usual_care": care, "outcome": "alive", "good_outcome": 1}
    audited["usual_column"] = "usual" if care == "column" else None
    fields = {"score": "risk", "treat": "above", "score_range": (0, 1), "audited": audited}
    fields |= {"no_score": no_score, "no_score_share": share if no_score else None}
    rule = TreatmentRule.model_validate(old.rule.model_dump() | fields)
    return old.model_copy(update={"rule": rule, "calibration": old.calibration.model_copy(update={"n": n})})


def check_of(result, name):
    return next(check for check in result.checks if check.name == name)


@pytest.mark.parametrize(
    ("no_score", "care", "expected", "words"),
    [
        ("treated", "none", [1, 1, 1], "who are treated."),
        ("untreated", "given", [0, 0, 0], "who are untreated."),
        ("usual", "all", [1, 1, 1], "among the treated"),
        ("usual", "none", [0, 0, 0], "among the untreated"),
        ("usual", "column", [1, 0, None], "For 1 it says nothing"),
        ("usual", "given", [None, None, None], "does not mean no treatment"),
    ],
)
def test_people_with_no_score_get_what_the_saved_rule_says(tmp_path, no_score, care, expected, words):
    path = policy_of(no_score, care).save(tmp_path / "policy.json")
    assert load_policy(path).decide(ROWS).tolist() == [0, 1, *expected]
    applied = apply_policy(path, ROWS, out=tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")["treat"].to_numpy()
    assert written == approx(np.array([0, 1, *expected], float), nan_ok=True)
    record = applied.to_dict()
    assert (record["n_no_score"], record["n_undecided"]) == (3, expected.count(None))
    text = " ".join(str(applied).split())
    assert "There is no score for 3 (60.0%)" in text
    assert words in text


def test_the_picture_does_not_count_an_empty_decision_as_no_treatment():
    ax = apply_policy(policy_of("usual", "given"), ROWS).plot()
    assert [bar.get_height() for bar in ax.patches] == [1, 1, 3]


def test_without_a_rule_a_blank_score_is_refused_and_nothing_new_is_written():
    policy = policy_of(None, "all")
    with pytest.raises(InputError, match=r"is missing, .* audit again with `no_score`"):
        policy.decide(ROWS)
    assert not {"no_score", "population"} & set(json.dumps(policy.to_dict()).split('"'))
    assert not {"n_no_score", "n_undecided"} & set(apply_policy(policy, ROWS[:2]).to_dict())


def test_the_column_of_usual_care_is_needed_only_if_somebody_lacks_a_score():
    policy = policy_of("usual", "column")
    assert policy.decide(ROWS[["risk"]][:2]).tolist() == [False, True]
    with pytest.raises(InputError, match=r"no column 'usual'.*Those with no score need it"):
        policy.decide(ROWS[["risk"]])


@pytest.mark.parametrize(("edit", "reason"), [({"no_score": "untreated"}, "edited"), ({"audited": None}, "sense")])
def test_the_rule_is_under_the_seal(tmp_path, edit, reason):
    content = policy_of("treated", "all").to_dict()
    content["rule"] |= edit
    (tmp_path / "policy.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=reason):
        load_policy(tmp_path / "policy.json")


@pytest.mark.parametrize(
    ("audited", "audited_rows", "blank", "n", "state"),
    [
        (0.1, 3000, 170, 1000, "passed"),  # The odds have not doubled.
        (0.1, 3000, 190, 1000, "failed"),
        (0.1, 20, 190, 1000, "passed"),  # So small an audit did not show the share.
        (0.1, 3000, 1, 1, "passed"),
        (0.0, 3000, 19, 1000, "passed"),
        (0.0, 3000, 21, 1000, "failed"),
        (0.6, 3000, 100, 100, "failed"),
        (0.6, 3000, 0, 100, "passed"),
    ],
)
def test_far_more_blank_scores_than_in_the_audit_close_the_gate(audited, audited_rows, blank, n, state):
    rows = {"risk": np.where(np.arange(n) < blank, np.nan, np.linspace(0, 1, n))}
    applied = apply_policy(policy_of("treated", "all", audited, audited_rows), rows)
    assert check_of(applied, "people with no score").state == state
    assert applied.to_dict()["safe_to_act"] == (state == "passed")


def test_blank_scores_do_not_hide_that_the_others_are_out_of_range():
    rows = {"risk": [np.nan] * 950 + [50.0] * 50}
    applied = apply_policy(policy_of("treated", "all", 0.95), rows)
    assert "50 of 50 rows lie outside" in check_of(applied, "score range").detail
    assert "outside the audited scores" in applied.notes[0]


def deployed(policy):
    """Of 4,000 people, the 30% with no score are harmed by going untreated. It matters to nobody else."""
    rng = np.random.default_rng(0)
    blank = rng.random(4000) < 0.3
    people = {"who": np.arange(4000), "risk": np.where(blank, np.nan, rng.random(4000))}
    rows = apply_policy(policy, people, hold_out=0.4, id="who").to_frame()
    rows["alive"] = rng.random(4000) < 0.8 - 0.6 * blank * (rows["treat"].fillna(1).to_numpy(int) == 0)
    return rows


@pytest.mark.parametrize(("no_score", "care"), [("untreated", "all"), ("untreated", "given"), ("usual", "all")])
def test_the_monitor_sees_harm_to_people_with_no_score(no_score, care):
    policy = policy_of(no_score, care)
    rows = deployed(policy)
    blank = rows["risk"].isna()
    held = rows["held_out"] == 1
    assert (rows["treat"][blank & ~held] == (no_score == "usual")).all()
    assert rows["treat"][blank & held].tolist() == [1 if care == "all" else pd.NA] * (blank & held).sum()
    result = monitor(policy, rows, outcome="alive", held_out="held_out")
    assert result.alarm == (no_score == "untreated")
    assert result.outcome_change.value == approx(-0.3 * 0.6 * result.alarm, abs=0.04)
    assert result.people.changed[blank].tolist() == [no_score == "untreated"] * blank.sum()
    assert not result.withheld_by
    assert check_of(result, "care as assigned").detail.endswith("in every row.")
    assert any(f"stay in the comparison: {blank.sum():,} in all" in note for note in result.notes)


def test_the_monitor_warns_of_many_blank_scores_and_cannot_tell_if_one_group_has_them():
    policy = policy_of("usual", "all", 0.05)
    rows = deployed(policy)
    result = monitor(policy, rows, outcome="alive", held_out="held_out")
    assert (check_of(result, "people with no score").state, result.withheld_by) == ("failed", [])
    rows.loc[(rows["held_out"] == 1) & (rows["who"] % 2 == 0), "risk"] = np.nan
    assert check_of(monitor(policy, rows, outcome="alive", held_out="held_out"), "missing scores").withholds


def test_the_printed_rule_has_the_whole_threshold():
    policy = policy_of("usual", "none")
    policy = policy.model_copy(update={"rule": policy.rule.model_copy(update={"threshold": 1 / 3})})
    assert "is above 0.3333333333333333." in apply_policy(policy, ROWS).report().brief.tested
