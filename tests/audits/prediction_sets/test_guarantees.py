"""Each claim of the audit against worlds whose truth is known, with a world in which it must fail."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from audits import UnaidedData
from audits.prediction_sets import HarmTarget, SetCurves, audit_sets
from scm import Node, Uniform
from scm.prediction_sets import Population, SimulatedTask, observe, prediction_set_model, true_harm

THRESHOLDS = [0.8, 0.9, 0.95, 0.99]


def audited(expert, n=40_000):
    model = prediction_set_model(SimulatedTask(accuracy=0.8, human_accuracy=0.8, difficulty=0.2), expert)
    return SetCurves(UnaidedData(**observe(model, n))).at(THRESHOLDS), true_harm(model, THRESHOLDS, n=n).to_frame()


def test_shared_noise_is_identified_unit_by_unit():
    model = prediction_set_model(expert="shared")
    alone = model.run(model.draw(20_000))
    curves = SetCurves(UnaidedData(**observe(model, 20_000)))
    for threshold in [0, *THRESHOLDS]:
        harmed = alone["correct"] & ~alone.do(threshold=threshold)["correct"]
        np.testing.assert_array_equal(curves.left_out.sizes * (curves.left_out.at > threshold), harmed)


def test_fresh_noise_is_strictly_inside_the_bounds():
    audit, truth = audited("fresh")
    margin = 3 * truth["harm_standard_error"]
    assert (audit["harm_lower"] + margin < truth["harm"]).all()
    assert (truth["harm"] + margin < audit["harm_upper"]).all()


def test_a_misled_expert_breaks_the_upper_bounds_and_a_free_one_the_lower():
    audit, truth = audited("misled")
    assert (truth["harm"] > audit["harm_upper"]).all()
    assert (truth["harm"] > audit["harm_upper_paper"])[2:].all()
    audit, truth = audited("free")
    assert (truth["harm"] < audit["harm_lower"]).all()


class Finite:
    """A few instances with a chance of success for each set size, so that true harm is an exact sum."""

    def __init__(self, seed, rows=12, classes=4, tied=True):
        self.rng = rng = np.random.default_rng(seed)
        self.scores = rng.dirichlet(np.full(classes, 0.5), rows)
        if tied:
            self.scores = np.array([rng.multinomial(10, row) for row in self.scores]) / 10
        self.labels = np.array([rng.choice(classes, p=row) for row in 0.8 * self.scores + 0.2 / classes])
        self.alone = rng.beta(3, 1, rows)
        gains = np.sort(rng.random((rows, classes)) * rng.integers(2))[:, ::-1]
        self.chance = self.alone[:, None] + gains * (1 - self.alone[:, None])
        self.chance[:, 0], self.chance[:, -1] = 1, self.alone

    def harm(self, threshold, coupling, weights=1):
        sets = (1 - self.scores <= threshold) | (np.arange(4) == self.scores.argmax(axis=1)[:, None])
        rows, alone = np.arange(len(sets)), self.alone
        aided = self.chance[rows, sets.sum(axis=1) - 1] * sets[rows, self.labels]
        joint = {
            "monotone": np.maximum(alone - aided, 0),
            "independent": alone * (1 - aided),
            "opposed": np.minimum(alone, 1 - aided),
        }
        return (weights * joint[coupling] * ~sets.all(axis=1)).mean()

    def study(self, n, people=1):
        rows = self.rng.integers(len(self.labels), size=n)
        wrong = self.rng.random((n, people)) >= self.alone[rows, None]
        return UnaidedData(self.scores[rows], self.labels[rows], (self.labels[rows, None] + wrong) % 4)

    def expected_curves(self, thresholds, people=3):
        """The audit's exact expectation: every pattern of answers, with its probability."""
        total = 0
        for row, right in product(range(len(self.labels)), range(people + 1)):
            answers = (self.labels[row] + (np.arange(people) >= right)) % 4
            curves = SetCurves(UnaidedData(self.scores[[row]], self.labels[[row]], answers[None])).at(thresholds)
            total += binom.pmf(right, people, self.alone[row]) * curves
        return total / len(self.labels)


@pytest.mark.parametrize("seed", range(40))
def test_bounds_hold_in_random_monotone_worlds_under_every_coupling(seed):
    world, thresholds = Finite(seed, rows=5, tied=seed % 2), np.array([0, 0.5, 0.7, 0.8, 0.9, 0.97, 1])
    expected = world.expected_curves(thresholds, people=2 + seed % 4)
    for coupling in ("monotone", "independent", "opposed"):
        truth = np.array([world.harm(each, coupling) for each in thresholds])
        assert (expected["harm_lower"] <= truth + 1e-9).all()
        assert (truth <= expected[["harm_upper_leave_one_out", "harm_upper"]].min(axis=1) + 1e-9).all()
    assert (expected["harm_upper"] <= expected["harm_upper_paper"] + 1e-9).all()


def test_the_worst_coupling_attains_the_tight_bound_and_a_plug_in_would_miss_it():
    def opposed(prediction_set, u):
        return np.where(np.where(prediction_set.all(axis=1), u, 1 - u) < 0.6, 0, 1)

    model = prediction_set_model(Population([[0.5, 0.4, 0.1]], [0]), Node(opposed, Uniform()))
    data = UnaidedData(**observe(model, 20_000, people=6))
    row = SetCurves(data).at(0.7).iloc[0]
    assert true_harm(model, 0.7).harm[0].value == pytest.approx(0.4, abs=0.006)
    assert row["harm_upper"] == pytest.approx(0.4, abs=0.006)
    assert np.minimum(data.success, 1 - data.success).mean() < 0.35 < 0.4 < row["harm_upper_leave_one_out"]


def harms(world, target, coupling, n=100, people=1, calibrations=1000, severity=None):
    """The most true harm of any certified threshold, in each calibration; 0 where nothing is certified."""
    grid = np.unique(np.append(1 - world.scores, 0))
    weights = np.array([(severity or {}).get(label, 1) for label in world.labels])
    truth = np.array([world.harm(each, coupling, weights) for each in grid])
    found = (target.certify(SetCurves(world.study(n, people), severity=severity)) for _ in range(calibrations))
    return np.array([truth[each.covers(grid)].max(initial=0) for each in found])


@pytest.mark.parametrize("tied", [False, True])
def test_mean_harm_over_calibrations_is_at_most_alpha_and_single_ones_are_not(tied):
    found = harms(Finite(1, rows=300, tied=tied), HarmTarget(alpha=0.1), "monotone")
    assert 0.04 < found.mean() <= 0.1
    assert found.max() > 0.1


def test_severity_weights_keep_the_guarantee():
    assert 0.1 < harms(Finite(1, rows=300), HarmTarget(alpha=0.25), "monotone", severity={0: 5}).mean() <= 0.25


def test_the_wrong_assumption_loses_the_guarantee_and_the_right_one_keeps_it():
    world = Finite(2, rows=300, tied=False)
    assert harms(world, HarmTarget(alpha=0.05), "opposed", calibrations=200).mean() > 0.05
    for bound in ("tight", "leave-one-out"):
        target = HarmTarget(alpha=0.3, assume="interventional", bound=bound)
        assert 0.1 < harms(world, target, "opposed", n=200, people=4, calibrations=500).mean() <= 0.3


def test_a_confidence_holds_for_the_calibration_set_at_hand():
    world = Finite(1, rows=300, tied=False)
    assert (harms(world, HarmTarget(alpha=0.1), "monotone", n=300) > 0.1).mean() > 0.25
    found = harms(world, HarmTarget(alpha=0.1, confidence=0.9), "monotone", n=300)
    assert (found > 0.1).mean() <= 0.1
    assert found.mean() > 0.05
    found = harms(world, HarmTarget(alpha=0.5, confidence=0.9, assume="interventional"), "opposed", n=300)
    assert (found > 0.5).mean() <= 0.1
    assert found.mean() > 0.1


@pytest.mark.parametrize("people", [1, 5])
def test_bands_cover(people):
    world = Finite(3, rows=100)
    bands = [SetCurves(world.study(150, people)).at(0.8, level=0.9).iloc[0] for _ in range(300)]
    truth = world.harm(0.8, "monotone")
    assert np.mean([row["harm_lower_low"] <= truth <= row["harm_lower_high"] for row in bands]) >= 0.88
    assert np.mean([row["harm_lower_low"] <= 2 * truth <= row["harm_lower_high"] for row in bands]) < 0.5


def test_the_tolerated_violation_is_where_true_harm_reaches_alpha():
    world = Finite(4, rows=200)
    world.chance[:, 1:] = world.alone[:, None]
    tolerated = audit_sets(world.study(200_000), alpha=0.2).at(0.9)["tolerated_violation"][0]
    world.chance[:, 1:-1] *= 1 - tolerated
    assert 0.05 < tolerated < 1
    assert world.harm(0.9, "monotone") == pytest.approx(0.2, abs=0.003)


def test_a_safe_average_can_hide_a_harmed_minority():
    model = prediction_set_model(SimulatedTask(accuracy=0.95, minority_share=0.1, minority_accuracy=0.5))
    groups = np.where(model.run(model.draw(20_000))["minority"], "few", "many")
    audit = audit_sets(UnaidedData(**observe(model, 20_000), groups=groups), alpha=0.04)
    minority = model.do(minority=True)
    overall, for_all = true_harm(minority, [audit.certificate.low, audit.all_groups.low]).harm
    assert overall.low > 0.15
    assert for_all.value == pytest.approx(0.04, abs=0.012)
    assert audit.all_groups.low == audit.group_certificates["few"].low
    assert "not within: 'few'" in audit.summary()


def test_subgroups_whose_nonconformity_scores_differ_in_scale_share_one_range():
    scores, labels = np.repeat([[0.0, 1.0], [2.0, 3.0]], 50, axis=0), np.ones(100, int)
    data = UnaidedData(scores, labels, labels, groups=np.repeat(["near", "far"], 50), scores_are="nonconformity")
    audit = audit_sets(data, alpha=0.1)
    assert (audit.group_certificates["near"].low, audit.group_certificates["near"].high) == (1, 3)
    assert (audit.all_groups.low, audit.all_groups.high) == (3, 3)
