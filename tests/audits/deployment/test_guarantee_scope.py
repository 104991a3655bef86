"""What a saved treatment policy says of people with no score, of other populations and of other outcomes."""

import pytest
from pytest import approx

from audits import apply_policy, load_policy, save_policy
from audits.opm import audit_opm
from scm import InputError

ARMS = {"treatment": "arm", "outcome": "alive", "good_outcome": 1, "historic": "all", "sweep": 0}
RULE = {"score": "risk", "treat": "above", "threshold": 0.5}


@pytest.fixture
def saved(tmp_path):
    def save(rows, **options):
        save_policy(audit_opm(rows, **ARMS | RULE | options), tmp_path / "policy.json")
        return load_policy(tmp_path / "policy.json")

    return save


def test_the_rule_for_blank_scores_is_saved_with_their_share(trial, saved):
    rows = trial.assign(risk=trial["risk"].mask(trial.index % 10 == 0))
    policy = saved(rows, no_score="usual")
    assert (policy.rule.no_score, policy.rule.no_score_share) == ("usual", approx(0.1))
    assert policy.rule.score_range == (0, 0.9)
    assert policy.guarantee.statement.endswith("includes the 10.0% with no score, who get usual care.")
    assert policy.decide(rows).tolist() == (~(rows["risk"] <= 0.5)).tolist()


def test_a_rule_that_the_audit_never_used_is_saved_without_a_promise(trial, saved):
    policy = saved(trial, no_score="untreated")
    assert (policy.rule.no_score, policy.rule.no_score_share) == ("untreated", 0)
    assert "are untreated, but the audit met none" in policy.guarantee.statement


def test_the_guarantee_names_a_weighted_population_and_the_main_outcome(trial, saved):
    policy = saved(
        trial.assign(w=1 + trial.index % 3, well=trial["alive"].shift(fill_value=True) | trial["alive"]),
        weight="w",
        also={"well": 1},
    )
    assert "holds for the population that the weights in 'w' describe" in policy.guarantee.statement
    assert "main outcome 'alive', and promises nothing for 'well'" in policy.guarantee.statement


def test_new_rows_must_be_like_the_target(trial, saved, tmp_path):
    trial[["risk"]][:500].to_csv(tmp_path / "ward.csv", index=False)
    policy = saved(trial, target=tmp_path / "ward.csv", covariates=["risk"], repeats=1)
    assert "ward.csv), and need not hold for people like the audited rows" in policy.guarantee.statement
    assert "New rows being like the people of the target" in " ".join(str(apply_policy(policy, trial)).split())


def test_a_plain_trial_has_no_rule_to_save(trial, tmp_path):
    with pytest.raises(InputError, match="no rule to save"):
        save_policy(audit_opm(trial, **ARMS | {"historic": "none"}), tmp_path / "policy.json")


def test_a_harmful_threshold_is_not_offered_and_is_saved_only_within_its_margin_and_with_a_caveat(trial, tmp_path):
    harmful = ARMS | RULE | {"treat": "below"}
    audit = audit_opm(trial, **harmful, margin=0.9)
    assert (audit.verdict, audit.threshold in audit.certificate) == ("harmful", False)
    guarantee = save_policy(audit, tmp_path / "policy.json").guarantee
    assert (guarantee.ranges, "The audit did find harm" in guarantee.statement) == (((0.5, 0.5),), True)
    with pytest.raises(InputError, match="certified"):
        save_policy(audit_opm(trial, **harmful, margin=0.001), tmp_path / "other.json")


def test_harm_to_a_further_outcome_saves_nothing(trial, tmp_path):
    bleeding = trial.assign(bleed=trial[ARMS["treatment"]] * (trial.index % 2))
    changed = ARMS | RULE | {"historic": "none"}
    with pytest.raises(InputError, match="makes 'bleed' worse"):
        save_policy(audit_opm(bleeding, **changed, also={"bleed": 0}, margin=0.9), tmp_path / "policy.json")
