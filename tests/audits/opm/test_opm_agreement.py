"""Where labels are small, a user's own models claim nothing that the built-in ones do not show too."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge

from audits import save_policy
from audits.checks import Check
from audits.deployment.certified import NothingCertified
from audits.opm import audit_opm
from audits.opm.checks.agreement import Opinion, agreement
from audits.opm.checks.claims import after_checks, shown_by_both
from audits.opm.estimation.breakdown import Versus
from audits.opm.parts import Breakdown, ColumnRoles, OutcomeFigures, PolicyCounts
from scm.estimate import Estimate
from scm.report.numbers import with_level

NAME = "agreement of models"
LINES = {"outcome_model": Ridge(), "propensity_model": LogisticRegression()}


def records(seed=0, *, sites=100, rows=30, sway=2.2, benefit=0.0):
    """Half of the sites treat few and do well, and the others treat most and do badly. The true change is `benefit`."""
    rng = np.random.default_rng(seed)
    n = sites * rows
    site = rng.integers(sites, size=n)
    kind = 1 - 2 * (site % 2)
    age = rng.normal(size=n)
    treated = rng.random(n) < expit(sway * kind + 0.3 * age)
    y = -2 * kind + age + benefit * treated + rng.normal(size=n)
    columns = {"site": site, "age": age, "score": rng.random(n), "arm": treated, "y": y}
    return pd.DataFrame(columns).assign(sex=rng.choice(["f", "m"], n))


def audit(table, models=LINES, **options):
    columns = {"treatment": "arm", "outcome": "y", "higher_is": "better", "score": "score", "categorical": ["site"]}
    policy = {"historic": "none", "treat": "above", "threshold": 0, "sweep": 0, "repeats": 1}
    return audit_opm(table, **(columns | policy | {"confounders": ["site", "age"]} | models | options))


def check_of(found):
    return next((check for check in found.checks if check.name == NAME), None)


@cache
def useless():
    return [audit(records(seed)) for seed in range(8)]


def test_a_useless_treatment_is_called_beneficial_no_more_often_than_by_the_built_in_models():
    misled = [seed for seed, found in enumerate(useless()) if found.outcome_change.low > 0]
    assert len(misled) >= 3, "the regressions must go wrong here, or nothing is tested"
    for seed in misled:
        found = useless()[seed]
        assert found.verdict == audit(records(seed), {}).verdict
        assert found.verdict == "beneficial" or [check.name for check in found.withheld_by] == [NAME]


def test_a_withheld_benefit_is_named_and_is_neither_safe_nor_saved(tmp_path):
    found = next(each for each in useless() if each.is_benefit_withheld)
    assert "Inconclusive, because the check of agreement of models failed." in " ".join(str(found).split())
    assert "each label or value: 'site'" in found.warnings[0]
    assert not found.safe_to_act
    assert "beneficial" not in set(found.sweep["verdict"])
    assert check_of(pickle.loads(pickle.dumps(found))) == check_of(found)
    with pytest.raises(NothingCertified, match=NAME):
        save_policy(found, tmp_path / "policy.json")


def test_a_false_harm_is_still_reported_but_with_the_warning():
    seed = next(seed for seed, each in enumerate(useless()) if each.is_benefit_withheld)
    found = audit(records(seed), higher_is="worse")
    assert found.verdict == "harmful"
    assert "harmful with yours, and inconclusive with the built-in ones" in found.warnings[0]


def test_a_clear_benefit_stands_and_its_size_is_doubted():
    seed = next(seed for seed, each in enumerate(useless()) if "The change over everyone" in check_of(each).detail)
    table = records(seed, benefit=1)
    found = audit(table)
    assert (found.verdict, found.safe_to_act, check_of(found).state) == ("beneficial", True, "failed")
    assert with_level(audit(table, {}).outcome_change, "+.3f") in check_of(found).detail


def test_sound_models_pass():
    found = [audit(records(seed, sites=30, rows=60, sway=0.5, benefit=0.5)) for seed in range(8)]
    assert {(each.verdict, check_of(each).state) for each in found} == {("beneficial", "passed")}


def test_other_claims_are_those_that_both_sets_of_models_make(monkeypatch):
    """A real benefit is clear to both over everyone, and the regressions overstate it in smaller groups."""
    table = records(benefit=0.25)
    options = {"by": "sex", "sweep": 21, "margin": 0, "confounders": ["site", "age", "sex"]}
    found = audit(table, **options)
    built_in = audit(table, {}, **options)
    monkeypatch.setattr("audits.opm.estimation.nuisance.CrossFitter.small_labels", lambda self: [])
    alone = audit(table, **options)
    assert found.verdict == "beneficial"
    assert found.outcome_change == alone.outcome_change
    for name in ("sweep", "subgroups"):
        both, ours, theirs = (getattr(each, name)["verdict"] == "beneficial" for each in (found, alone, built_in))
        assert both.tolist() == (ours & theirs).tolist()
    assert (found.sweep["verdict"] != alone.sweep["verdict"]).any()
    thresholds = alone.certificate.thresholds
    both, ours, theirs = (each.certificate.covers(thresholds) for each in (found, alone, built_in))
    assert both.tolist() == (ours & theirs).tolist() != ours.tolist()
    lost = np.count_nonzero(ours & ~theirs)
    assert f"is kept without harm at {lost:,} of the {len(thresholds):,} thresholds tried." in found.warnings[-1]
    moved = shown_by_both(alone, built_in, found.certificate, thresholds[ours & ~theirs][0])
    assert moved.unconfirmed[0].endswith("the audited one among them.")


def test_the_check_says_when_it_was_not_run():
    assert check_of(audit(records(sites=4, rows=100, sway=0.5))).state == "not run"


def test_small_labels_count_even_where_they_are_given_as_numbers():
    assert "the separate values of 'site'" in check_of(audit(records(), categorical=())).detail


def test_it_is_listed_only_where_a_users_model_could_bias_the_estimate():
    table = records(sites=20, rows=20, sway=0)
    trial = {"confounders": None, "covariates": ["site", "age"]}
    assert check_of(audit(table, {})) is None
    assert check_of(audit(table, {"dropout_model": DummyClassifier()})) is None
    assert check_of(audit(table, {"outcome_model": Ridge()}, **trial)) is None
    table.loc[::10, "y"] = np.nan
    assert check_of(audit(table, {"outcome_model": Ridge()}, **trial)).state != "not run"


def estimate(value, error=1.0):
    return Estimate(value, error, value - 2 * error, value + 2 * error, 100, 0.95)


def opinion(change, *, error=1.0, subgroup="inconclusive", fails=(), **figures):
    roles = ColumnRoles("none", "y", 1, "score", (), "sex", None, higher_is="better")
    counts = PolicyCounts(0, "above", None, 1, 100, 50, 100)
    figures = OutcomeFigures(estimate(change, error), estimate(0), None, None, None, **figures)
    breakdown = Breakdown(pd.DataFrame({"subgroup": ["f"], "verdict": [subgroup]}), pd.DataFrame())
    return Opinion(roles, counts, figures, breakdown, [Check(name, "failed", "") for name in fails])


@pytest.mark.parametrize(
    ("own", "built_in", "outcome", "words"),
    [
        (opinion(5), opinion(5.9), "passed", "put the change at +5.90"),
        (opinion(np.nan), opinion(np.nan), "passed", "is inconclusive with the built-in models."),
        (opinion(5), opinion(6.1), "warns", "over everyone is +5.00"),
        (opinion(9), opinion(10.5, error=2), "passed", "+10.50"),
        (opinion(2.1), opinion(1.9), "decides", "beneficial with yours, and inconclusive"),
        (opinion(1.9), opinion(2.1), "passed", "+2.10"),
        (opinion(-1.9), opinion(-2.1), "decides", "inconclusive with yours, and harmful"),
        (opinion(5), opinion(5, harmed_groups=("lost",)), "decides", "and harmful with the built-in ones"),
        (opinion(5), opinion(0), "decides", "Either set may be wrong"),
        (opinion(5), opinion(5, lost=estimate(-2.1)), "decides", "built-in models see harm among those who lose"),
        (opinion(5, gained=estimate(7)), opinion(5, gained=estimate(9)), "warns", "who gain treatment is +7.00"),
        (opinion(5), opinion(5, subgroup="harmful"), "decides", "Only the built-in models see harm where 'sex' is f"),
        (opinion(-5, subgroup="harmful"), opinion(-5), "warns", "Only your models see harm where 'sex' is f"),
        (opinion(5, subgroup="harmful"), opinion(5), "warns", "Only your models see harm where 'sex' is f"),
        (opinion(5, subgroup="harmful"), opinion(5, subgroup="harmful"), "passed", "+5.00"),
        (opinion(5), opinion(5, fails=["overlap"]), "decides", "fail the check of overlap"),
        (opinion(5, fails=["overlap"]), opinion(5, fails=["overlap"]), "passed", "+5.00"),
        (opinion(5), opinion(5, fails=["balance", "size of the model"]), "passed", "+5.00"),
        (opinion(5), opinion(0, fails=["balance"]), "decides", "The built-in ones fail the check of balance"),
    ],
)
def test_what_each_disagreement_does(own, built_in, outcome, words):
    check = agreement(own, built_in, ["site"])
    assert {(False, False): "passed", (True, False): "warns", (True, True): "decides"}[
        check.state == "failed", check.withholds
    ] == outcome
    assert words in check.detail


def breakdown(shares, verdicts, versus):
    table = pd.DataFrame({"subgroup": list("abcd")[: len(shares)], "share_treated": shares, "verdict": verdicts})
    rival = Versus("other", None, 0.5, 10, estimate(0), estimate(0), versus, None, None)
    return Breakdown(table, table, versus=rival)


OWN = breakdown([0.1, 0.5, 0.9], ["harmful", "beneficial", "beneficial"], "beneficial")


def test_thresholds_are_matched_by_the_share_that_they_treat():
    other = breakdown([0.1, 0.3, 0.51, 0.89], ["beneficial", "beneficial", "inconclusive", "beneficial"], "harmful")
    found = shown_by_both(OWN, replace(other, subgroups=OWN.subgroups.assign(verdict="inconclusive")), None, 0)
    assert found.sweep["verdict"].tolist() == ["harmful", "inconclusive", "beneficial"]
    assert found.subgroups["verdict"].tolist() == ["harmful", "inconclusive", "inconclusive"]
    assert (found.versus.verdict, shown_by_both(OWN, OWN, None, 0).versus.verdict) == ("inconclusive", "beneficial")
    assert found.unconfirmed == (
        "Your models show more than the built-in ones do, so this is not claimed: a benefit in some subgroups (b, c); "
        "a benefit at 1 of the sweep's thresholds; which of the two scores does better.",
        "At 1 of the sweep's thresholds, your models see harm that the built-in ones do not.",
    )
    assert shown_by_both(OWN, OWN, None, 0).unconfirmed == ()


@pytest.mark.parametrize(("decisive", "verdict"), [(True, "inconclusive"), (False, "beneficial")])
def test_a_deciding_failure_withholds_every_benefit_and_no_harm(decisive, verdict):
    found = after_checks(replace(OWN, unconfirmed=("More.",)), [Check("balance", "failed", "", decisive)])
    assert found.unconfirmed == ("More.",)
    assert found.sweep["verdict"].tolist() == found.subgroups["verdict"].tolist() == ["harmful", verdict, verdict]
    assert found.versus.verdict == verdict
