import json
import random
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from scm import InputError
from scm.opm import analyse_case, sweep_grid

APPENDIX_A = {
    "p_x": [0.5, 0.5],
    "untreated": [0.8, 0.2],
    "treated": [0.8, 0.5],
    "historic": [1, 1],
    "threshold": 0.6,
    "good_outcome": 1,
}


def case(**changes):
    return analyse_case(**APPENDIX_A | changes)


@pytest.mark.parametrize(
    ("untreated", "treated", "historic", "threshold", "aucs", "outcomes", "harmed", "on_average"),
    [
        ([0.8, 0.2], [0.8, 0.5], [1, 1], 0.6, "121/182 4/5", ".65 .5", (1,), "harmful"),
        ([0.3, 0.3, 0.9], [0.3, 0.8, 0.9], [1, 1, 1], 0.85, "4/5 23/30", "2/3 1/2", (1,), "harmful"),
        ([0.1, 0.6], [0.5, 0.8], [0.5, 0.5], 0.5, "7/10 169/198", ".5 .45", (0,), "harmful"),
        ([0.2, 0.5], [0.4, 0.9], [0.5, 0.5], 0.5, "7/10 169/198", ".5 .55", (0,), "beneficial"),
        ([0.1, 0.7], [0.4, 0.8], [1, 0], 0.5, "43/66 169/198", ".55 .45", (0,), "harmful"),
    ],
)
def test_reference_cases_exactly(untreated, treated, historic, threshold, aucs, outcomes, harmed, on_average):
    p_x = [1 / len(treated)] * len(treated)
    found = case(p_x=p_x, untreated=untreated, treated=treated, historic=historic, threshold=threshold)
    before, after = map(F, aucs.split())
    assert (found.auc_before, found.auc_after, found.self_fulfilling) == (before, after, after >= before)
    assert (found.outcome_before, found.outcome_after) == tuple(map(F, outcomes.split()))
    assert (found.harmed_groups, found.verdict, found.on_average) == (harmed, "harmful", on_average)


def test_auc_agrees_with_scikit_learn_on_tied_and_reversed_scores():
    rng = np.random.default_rng(0)
    aucs = []
    for _ in range(60):
        weights = rng.integers(1, 9, 5)
        untreated, treated, score = rng.integers(1, 10, (3, 5)) / 10
        found = case(p_x=weights / weights.sum(), untreated=untreated, treated=treated, score=score, historic=0)
        risk = np.where(score > 0.6, treated, untreated)
        mass = np.r_[weights * risk, weights * (1 - risk)]
        aucs.append(roc_auc_score([1] * 5 + [0] * 5, np.r_[score, score], sample_weight=mass))
        assert float(found.auc_after) == pytest.approx(aucs[-1], abs=1e-12)
    assert min(aucs) < 0.4


def test_a_score_equal_to_the_threshold_is_not_above_it():
    # In floats, 0.1 + 0.5 * (0.5 - 0.1) is above 0.3.
    tied = {"untreated": [0.1, 0.6], "treated": [0.5, 0.8], "historic": 0.5, "threshold": 0.3}
    assert case(**tied).recommended == (False, True)
    assert case(**tied, treat="below").recommended == (True, False)


def test_a_zero_effect_is_self_fulfilling_and_harms_no_group_but_may_harm_individuals():
    found = case(untreated=[0.8, 0.5])
    assert (found.self_fulfilling, found.harmed_groups, found.verdict) == (True, (), "unchanged")
    assert (found.individual_harm.lower, found.individual_harm.upper) == (0, F(1, 4))


def test_an_empty_group_is_never_harmed_and_changes_nothing():
    found = case(p_x=[0.5, 0.5, 0], untreated=[0.8, 0.2, 0], treated=[0.8, 0.5, 0.1], historic=1)
    assert (found.harmed_groups, found.auc_after, found.individual_harm) == ((1,), F(4, 5), case().individual_harm)
    assert case(p_x=[1, 0]).harmed_groups == ()


def test_a_constant_outcome_has_no_auc():
    found = case(untreated=[0, 0], treated=[0.5, 0], historic=0, score=[0.9, 0.1])
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (record["auc_before"], record["self_fulfilling"], record["exact"]["auc_after"]) == (None, None, "5/6")
    assert "no AUC before deployment" in found.summary()
    assert "none before" in found.plot().get_title()


def test_calibration_pools_the_groups_that_share_a_score():
    assert (case().calibration_error_before, case().calibration_error_after) == (0, F(3, 20))
    assert case(score=[0.65, 0.65]).calibration_error_before == 0


def test_individual_harm_is_the_range_over_every_joint_table_of_a_hundred_people():
    rng = random.Random(0)
    for good, historic, adherence in product((0, 1), (0, F(1, 4), 1), (1, F(1, 2))):
        y0, y1, new = rng.randrange(101), rng.randrange(101), rng.randrange(2)
        arms = {"p_x": 1, "untreated": y0 / 100, "treated": y1 / 100, "historic": historic}
        harm = case(**arms, threshold=-1 if new else 2, good_outcome=good, adherence=adherence).individual_harm

        def harmed(both, good=good, y0=y0, y1=y1, new=new, historic=historic, adherence=adherence):
            only = [y0 - both, y1 - both]
            return F(only[1 - new if good else new]) / 100 * adherence * (1 - historic if new else historic)

        shares = [harmed(both) for both in range(101) if min(y0 - both, y1 - both, 100 - y0 - y1 + both) >= 0]
        assert (harm.lower, harm.upper, harm.independent) == (min(shares), max(shares), harmed(F(y0 * y1, 100)))


@pytest.mark.parametrize(("words", "share"), [("everyone everybody ALL", 1), ("nobody no-one noone none", 0)])
def test_each_spelling_of_everyone_and_nobody(words, share):
    for word in words.split():
        assert case(historic=word).to_dict() == case(historic=share).to_dict()
        assert sweep_grid(prevalence=0.5, feature_odds_ratio=2, historic=word).axes.historic == ((share, share),)


def test_partial_adherence_moves_part_of_the_way():
    assert case(adherence="1/3").risk_after == (F(4, 5), F(2, 5))
    assert case(adherence=0).verdict == "unchanged"


@pytest.mark.parametrize(
    "third", [1 / 3, "1/3", " 1 / 3 ", "0.3333333333333333", "0.33333333", F(1, 3), np.float32(1 / 3)]
)
def test_three_thirds(third):
    assert case(p_x=[third] * 3, untreated=[0] * 3, treated=[1] * 3, historic=1).p_x == (F(1, 3),) * 3


def test_numbers_mean_what_was_written():
    assert case(p_x=[0.333, 0.667]).p_x == (F(333, 1000), F(667, 1000))
    assert case(untreated=np.array([0.1, 0.7], np.float32)).untreated == (F(1, 10), F(7, 10))
    assert case(threshold="0.50000000000000000001").threshold > F(1, 2)
    assert case(historic=np.array([True, False]), good_outcome=True).historic == (1, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"p_x": [0.5, 0.4]}, "`p_x` must sum to 1, but sums to 0.9"),
        ({"p_x": [0.333, 0.666]}, "such as 1/3"),
        ({"p_x": [1.5, -0.5]}, "`p_x` must be a probability"),
        ({"p_x": []}, "`p_x` is empty"),
        ({"p_x": [1 / 1001] * 1001}, "limit of 1,000"),
        ({"treated": [80, 50]}, "percentage"),
        ({"treated": [0.8]}, "each of the 2 groups, but has 1"),
        ({"treated": {0: 0.8, 1: 0.5}}, "not a dict"),
        ({"untreated": [0.8, float("nan")]}, "`untreated` must be a finite number"),
        ({"untreated": [0.8, None]}, "`untreated` must be a finite number"),
        ({"historic": [1, 2]}, "`historic` must be a probability"),
        ({"score": [-1, 0.5]}, "`score` must be a probability"),
        ({"threshold": "1/0"}, "`threshold` must be a finite number"),
        ({"threshold": "1e999999999"}, "limit of 400 digits"),
        ({"threshold": "1e350/3"}, "in size"),
        ({"good_outcome": 2}, "`good_outcome` must be 1"),
        ({"treat": "over"}, "Unknown treat"),
        ({"adherence": 1.1}, "`adherence` must be a probability"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        case(**changes)


def test_the_recorded_inputs_rebuild_the_case():
    record = case(p_x=["1/3", "2/3"], score=[0.9, "1/7"], treat="below", adherence=0.25).to_dict()
    assert analyse_case(**record["inputs"]).to_dict() == record


def test_fractions_of_thousands_of_digits_can_be_written():
    risks = [F(1, 10**9 + group) for group in range(400)]
    found = case(p_x=[F(1, 400)] * 400, untreated=risks, treated=risks, historic=1)
    assert len(found.to_dict()["exact"]["auc_before"]) > 2 * 4300


def test_summary_frame_and_plot():
    found = case()
    assert repr(found).startswith("Harmful self-fulfilling prophecy: deployment harms group 1")
    assert "between 15% and 25%" in found.summary()
    assert found.to_frame()["verdict"].tolist() == ["unchanged", "harmful"]
    assert "after: harmed" in found.plot().get_legend_handles_labels()[1]
