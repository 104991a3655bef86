"""Studies of advice whose data do not earn a verdict, and valid ones that must keep theirs."""

import numpy as np
import pandas as pd
import pytest

from audits.advice import audit_advice
from scm.errors import InputError

PAIRED = {"label": "label", "before": "before", "after": "after"}
UNPAIRED = {"label": "label", "answer": "answer", "aided": "aided"}
LIMIT = {"advice": "advice", "confidence_column": "sure", "alpha": 0.2}


def study(rng, following=(0.5,), each=1500, skill=0.7):
    """The advice is right with its confidence, from 0.6 to 1. Each person follows it with their own chance."""
    person = np.repeat(np.arange(len(following)), each)
    n = len(person)
    label = rng.random(n) < 0.5
    sure = rng.uniform(0.6, 1, n)
    advice = label ^ (rng.random(n) > sure)
    before = label ^ (rng.random(n) > skill)
    after = np.where(rng.random(n) < np.asarray(following)[person], advice, before)
    aided = rng.random(n) < 0.5
    answers = {"label": label, "advice": advice, "before": before, "after": after}
    answers["answer"] = np.where(aided, after, before)
    rows = pd.DataFrame({name: np.where(each, "yes", "no") for name, each in answers.items()})
    return rows.assign(person=person, sure=sure, aided=aided)


@pytest.fixture
def rows():
    return study(np.random.default_rng(0))


def withholding(audit):
    return [check.name for check in audit.withheld_by]


@pytest.mark.parametrize(
    ("known", "columns", "cause"),
    [
        ("after == 'yes'", PAIRED, "100.0% of the rows where 'after' is 'no'"),
        ("before == 'yes'", PAIRED, "100.0% of the rows where 'before' is 'no'"),
        ("advice == 'yes'", PAIRED, "100.0% of the rows where 'advice' is 'no'"),
        ("before == 'yes' or after == 'yes'", PAIRED, "is 'no', but 0.0% of the others"),
        ("before != after", PAIRED, "'before' and 'after' agree"),
        ("answer == 'yes'", UNPAIRED, "'answer' is 'no'"),
    ],
)
def test_labels_known_only_for_one_answer_are_refused(rows, known, columns, cause):
    with pytest.raises(InputError, match=f"{cause}.*random sample"):
        audit_advice(rows.assign(label=rows.label.where(rows.eval(known))), **columns, advice="advice")


FAULTS = {
    "missing labels": lambda rows, u: rows.assign(label=rows.label.mask(u < np.where(rows.after == "no", 0.4, 0.2))),
    "missing answers": lambda rows, u: rows.assign(after=rows.after.mask((u < 0.3) & (rows.advice != rows.label))),
    "varied answers": lambda rows, u: rows[rows.after == "yes"],
    "better than chance": lambda rows, u: rows.assign(before=rows.before.to_numpy()[::-1]),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_failed_check_withholds_the_promise_and_the_advice_but_not_the_harm(rows, name):
    assert audit_advice(rows, **PAIRED, **LIMIT).report().tone == "good"
    audit = audit_advice(FAULTS[name](rows, np.random.default_rng(1).random(len(rows))), **PAIRED, **LIMIT)
    assert name in withholding(audit)
    summary = " ".join(audit.summary().split())
    assert f"{audit.harm.value:.1%}".replace(".0%", "") in summary
    assert "Do not deploy" in summary
    assert "Harm stays within" not in summary
    assert "Nothing is promised" in audit.to_dict()["guarantee"]
    assert not audit.at()["certified"].any()
    with pytest.raises(InputError, match=name):
        audit.shows([0.9])


@pytest.mark.parametrize("shown", ["aided and sure > 0.7", "aided and advice == label", "aided and label == 'yes'"])
def test_advice_that_was_not_shown_at_random_withholds(rows, shown):
    audit = audit_advice(rows.assign(aided=rows.eval(shown)), **UNPAIRED, **LIMIT)
    assert withholding(audit) == ["balance of the arms"]


@pytest.mark.parametrize(("columns", "skill", "each"), [(PAIRED, 0.5, 600), (PAIRED, 0.65, 50), (UNPAIRED, 0.7, 300)])
def test_valid_studies_with_gaps_at_random_keep_their_verdict(columns, skill, each):
    rng = np.random.default_rng(0)
    withheld = 0
    for _ in range(30):
        rows = study(rng, each=each, skill=skill)
        for name in ("label", "after", "answer"):
            rows[name] = rows[name].mask(rng.random(each) < 0.1)
        withheld += bool(audit_advice(rows, **columns, **LIMIT).withheld_by)
    assert withheld <= 1


@pytest.mark.parametrize("advice", ["advice", None])
def test_a_panel_without_followers_speaks_for_a_population_that_has_some(advice):
    """Six people lack the one in five who follows 26% of the time. Harm from t on is 0.175 (1 - t) squared."""
    rows = study(np.random.default_rng(0), [0.0] * 6, 400)
    options = {**PAIRED, "advice": advice, "confidence_column": "sure", "alpha": 0.01, "confidence": 0.9}
    named, unnamed = (audit_advice(rows, **options, person=person) for person in ("person", None))
    assert 0.175 * (1 - named.lowest_threshold) ** 2 <= 0.01 < 0.175 * (1 - unnamed.lowest_threshold) ** 2
    assert named.harm.high > 0.2 * 0.7 * 0.2 > unnamed.harm.high > 0
    assert named.overall.accuracy_change.high > 0.2 * (0.8 - 0.7)


def test_the_interval_of_harm_covers_when_a_few_people_cause_most_of_it():
    rng = np.random.default_rng(0)
    truth = (0.1 + 0.9 * 0.05) * 0.7 * 0.2
    covers = []
    for _ in range(40):
        rows = study(rng, np.where(rng.random(8) < 0.1, 1, 0.05), 300)
        harms = [audit_advice(rows, **PAIRED, person=person).harm for person in ("person", None)]
        covers.append([harm.low <= truth <= harm.high for harm in harms])
    named, unnamed = np.mean(covers, axis=0)
    assert named >= 0.92
    assert unnamed < 0.6


def test_cases_without_a_confidence_are_not_promised_as_always_shown(rows):
    harmed = (rows.before == rows.label) & (rows.after != rows.label)
    audit = audit_advice(rows.assign(sure=rows.sure.mask(harmed)), **PAIRED, **LIMIT | {"alpha": 0.01})
    assert harmed.mean() > 0.01
    assert "always shown" not in audit.summary()
    assert f"missing for {harmed.sum()} of 1,500" in audit.warnings[0]


def test_a_flag_is_not_taken_for_a_confidence_and_absent_advice_is_named(rows):
    flag = rows.assign(sure=1 * (rows.advice == "yes"))
    assert "flag and not a probability" in audit_advice(flag, **PAIRED, **LIMIT, confidence_for="yes").warnings[0]
    absent = rows.index < 300
    spoiled = (absent & (rows.before == rows.label) & (rows.after != rows.label)).sum()
    audit = audit_advice(rows.assign(advice=rows.advice.mask(absent)), **PAIRED, advice="advice")
    assert f"none can have harmed, though {spoiled} of them" in audit.warnings[0]


def test_people_who_defy_right_advice_differ_too():
    """Somebody who always followed this advice would never be harmed, yet the people's spread must still count."""
    rows = study(np.random.default_rng(0), [0.0] * 10, 300)
    defies = (rows.person < 2) & (rows.index % 2 == 0)
    rows = rows.assign(advice=rows.label, after=rows.before.mask(defies, rows.label.map({"yes": "no", "no": "yes"})))
    for confidence in (0.9, None):
        options = {**PAIRED, **LIMIT, "alpha": 0.09, "confidence": confidence}
        named = audit_advice(rows, **options, person="person")
        unnamed = audit_advice(rows.drop(columns="person"), **options)
        assert named.lowest_threshold > 0.65 > unnamed.lowest_threshold
