"""The checks that decide whether the audits of sets and of deferral promise anything."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from audits import UnaidedData, join_tables
from audits.deferral import audit_deferral
from audits.deployment.certified import save_policy
from audits.prediction_sets import audit_sets, check_experiment, evaluate_sets, join_experiment
from scm import InputError
from scm.prediction_sets import prediction_set_model, simulate_experiment

AUDITS = pytest.mark.parametrize("audit", [audit_sets, audit_deferral])


def study(rng, n=900, skill=0.7):
    labels = rng.integers(3, size=n)
    scores = softmax(rng.normal(size=(n, 3)) + 1.5 * np.eye(3)[labels], axis=1)
    return scores, labels, (labels + (rng.random(n) > skill) * rng.integers(1, 3, n)) % 3


def answered(scores, labels, answers, kept):
    return UnaidedData(scores[kept], labels[kept], answers[kept], unanswered=scores[~kept])


FAULTS = {
    "classifier above chance": lambda s, y, a: UnaidedData(s[::-1], y, a),
    "people above chance": lambda s, y, a: UnaidedData(s, y, a[::-1]),
    "varied answers": lambda s, y, a: UnaidedData(s[a == 1], y[a == 1], a[a == 1]),
    "unanswered cases": lambda s, y, a: answered(s, y, a, s.max(axis=1) < 0.7),
}


@AUDITS
@pytest.mark.parametrize("name", FAULTS)
def test_a_failed_check_withholds_the_promise_and_the_policy(audit, name, tmp_path):
    given = study(np.random.default_rng(0))
    save_policy(audit(UnaidedData(*given), alpha=0.1), tmp_path / "valid.json")
    data = FAULTS[name](*given)
    result = audit(data, alpha=0.1, at=[1])
    assert [check.name for check in result.withheld_by] == [name]
    report = result.report()
    assert "Nothing is promised" in report.answer
    assert "harm" in report.answer
    assert "Do not deploy" in report.brief.next_step
    assert "at most 10%" not in result.summary() + result.to_dict()["guarantee"]
    assert not result.at()["certified"].any()
    assert "Nothing is promised" in evaluate_sets(data, data.scores > 0.2).report().answer
    with pytest.raises(InputError, match=name):
        save_policy(result, tmp_path / "policy.json")


@pytest.mark.parametrize(("n", "skill"), [(40, 0.5), (200, 0.5), (1000, 0.7)])
def test_small_studies_of_weak_people_on_a_random_half_are_not_withheld(n, skill):
    rng = np.random.default_rng(0)
    drawn = [answered(*study(rng, 2 * n, skill), rng.random(2 * n) < 0.5) for _ in range(150)]
    assert np.mean([any(check.withholds for check in data.checks) for data in drawn]) <= 0.02


def test_joined_tables_show_that_only_flagged_cases_were_answered_and_labelled():
    scores, labels, answers = study(np.random.default_rng(0))
    cases = pd.DataFrame(scores, columns=list("abc")).assign(id=range(900))
    names = np.array(list("abc"))
    humans = pd.DataFrame({"id": range(900), "y": names[labels], "said": names[answers]})
    states = []
    for kept in (np.ones(900, bool), np.arange(900) % 2 == 0, scores.argmax(axis=1) > 0):
        data = join_tables(cases, humans[kept], id="id", label="y", prediction="said")
        states += [check.state for check in data.checks if check.name == "unanswered cases"]
    assert states == ["passed", "passed", "failed"]


def test_a_classifier_that_seldom_answers_a_rare_class_is_not_withheld():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(size=3000) - 3.5)
    labels = 1 * (rng.random(3000) < risk)
    data = UnaidedData(np.c_[1 - risk, risk], labels, np.where(rng.random(3000) < 0.9, labels, 1 - labels))
    assert data.at_chance
    assert not audit_sets(data, alpha=0.05).withheld_by


@AUDITS
def test_scores_of_0_and_1_are_named_as_flags(audit):
    scores, labels, answers = study(np.random.default_rng(0))
    result = audit(UnaidedData(np.eye(3)[scores.argmax(axis=1)], labels, answers), alpha=0.3)
    assert "Every score is 0 or 1" in result.warnings[0]


@AUDITS
@pytest.mark.parametrize("people", [3, 10])
@pytest.mark.parametrize("confidence", [0.9, None])
def test_a_panel_of_novices_speaks_for_a_population_with_a_few_experts(audit, people, confidence):
    """With one expert among this many others, new people are harmed more than the panel shows."""
    rng = np.random.default_rng(0)
    scores, labels, answers = study(rng, 20_000, skill=0.4)
    skill = (0.4 * people + 1) / (people + 1)
    harms = []
    for who in (np.arange(20_000) % people, None):
        result = audit(UnaidedData(scores, labels, answers, people=who), alpha=0.05, confidence=confidence)
        low = result.certificate.low
        lost = scores.max(axis=1) >= low if audit is audit_deferral else 1 - scores[np.arange(20_000), labels] > low
        harms.append(skill * np.mean(lost & (scores.argmax(axis=1) != labels)))
    assert harms[0] <= 0.052 < harms[1]


def test_no_harm_in_the_data_leaves_an_interval():
    labels = np.arange(300) % 3
    data = UnaidedData(0.1 + 0.7 * np.eye(3)[labels], labels, labels, people=np.arange(300) % 10)
    found = evaluate_sets(data, data.scores > 0.5)
    exact = 1 - 0.025 ** (1 / 300)
    highs = [found.harm_lower.high, found.harm_upper.high, audit_deferral(data).at(0)["harm_high"][0]]
    assert [*highs, 1 - found.accuracy.low] == pytest.approx([exact] * 4)


def test_an_experiment_lists_what_it_could_not_check_and_does_not_reassure_when_sets_follow_workers():
    scores, responses = simulate_experiment(prediction_set_model(), 60, answers=2, workers=200)

    def checked(rows):
        check = check_experiment(join_experiment(scores, rows))
        return {each.name: each.state for each in check.checks}["sets at random"], check.report().answer

    assert checked(responses)[0] == "passed"
    assert checked(responses.drop(columns="worker_id"))[0] == "not run"
    state, answer = checked(responses.assign(worker_id=responses["set"] * 10 + responses.index % 10))
    assert state == "failed"
    assert answer.startswith("This experiment cannot tell")


def test_a_stratum_whose_responses_all_agree_keeps_an_interval():
    strata = check_experiment(join_experiment(*simulate_experiment(prediction_set_model(), 40, answers=2))).strata()
    agreed = strata.query("success == 1")
    assert len(agreed) > 10
    np.testing.assert_allclose(agreed["low"], 0.025 ** (1 / agreed["responses"]))


@AUDITS
def test_a_failed_check_leaves_a_script_nothing_to_deploy(audit):
    scores, labels, answers = study(np.random.default_rng(0))
    result = audit(UnaidedData(scores, labels, answers[::-1], groups=np.arange(900) % 2), alpha=0.1)
    record = result.to_dict()
    assert (result.policy, result.best_threshold, record["best"]) == (None, None, None)
    assert not result.certificate
    for part in [record, *record.get("groups", []), record.get("all_groups", record)]:
        assert (part["thresholds"], part["ranges"]) == (None, [])
        assert "people above chance" in part["reason"]
    with pytest.raises(InputError, match="people above chance"):
        result.sets(scores) if audit is audit_sets else result.defers([0.9])
    assert "Nothing is promised" in result.report().html()


@pytest.mark.parametrize("blank", [None, "", "NA"])
def test_a_missing_label_warns_against_choosing_cases_by_their_answer(blank):
    cases = pd.DataFrame({"id": [1, 2, 3], "a": [0.9, 0.2, 0.4], "b": [0.1, 0.8, 0.6], "y": ["a", "b", blank]})
    humans = pd.DataFrame({"id": [1, 2, 3], "said": ["a", "b", "a"]})
    with pytest.raises(InputError, match=r"is missing.*only if chance alone"):
        join_tables(cases, humans, id="id", label="y", prediction="said")
    with pytest.raises(InputError, match=r"missing for 1 of 3 cases.*only if chance alone"):
        UnaidedData(cases[["a", "b"]], ["a", "b", None], humans["said"])


def test_a_random_part_of_unfairly_chosen_cases_is_withheld_too():
    data = FAULTS["unanswered cases"](*study(np.random.default_rng(0)))
    for part in data.split(0.5):
        assert [check.name for check in audit_sets(part, alpha=0.1).withheld_by] == ["unanswered cases"]


def test_the_labels_of_unanswered_cases_show_that_the_classifiers_errors_were_skipped():
    rng = np.random.default_rng(0)
    labels, sure = rng.integers(2, size=3000), rng.uniform(0.7, 0.8, 3000)
    right = rng.random(3000) < 0.75
    second = np.where(labels == right, sure, 1 - sure)
    cases = pd.DataFrame({"id": range(3000), "a": 1 - second, "b": second, "y": np.where(labels, "b", "a")})
    humans = pd.DataFrame({"id": range(3000), "said": np.where(labels == (rng.random(3000) < 0.8), "b", "a")})
    for chance, withheld in ((0.6, []), (np.where(right, 0.6, 0.35), ["unanswered cases"])):
        data = join_tables(cases, humans[rng.random(3000) < chance], id="id", label="y", prediction="said")
        assert [check.name for check in audit_deferral(data).withheld_by] == withheld
