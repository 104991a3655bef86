"""Certificates for a loss that falls and rises, against worlds whose risk is a known curve."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from audits.inference.certificates import Certificate
from audits.inference.panel import Panel
from audits.inference.risk_bounds import RiskBound
from audits.inference.risk_control import padded_total
from audits.inference.steps import Loss, Steps
from audits.prediction_sets.summed import _brackets, control_summed_risk, summed_slack, tail_chance
from scm import InputError

GRID = np.linspace(0, 1, 401)


def windows(rng, n, risk):
    """Each case is lost in one short window of thresholds, so that the risk is the same at all of them."""
    window = rng.integers(round(1 / risk), size=n)
    start = window * risk
    lost = np.ones(n)
    return Loss(Steps(start, 0 * lost), Steps(start, lost), Steps((window + 1) * risk, lost))


def valley(rng, n):
    """Risk is 0.3 (1 - t / 0.4) up to 0.4, none to 0.6, then rises to 0.3 and ends at 0.95."""
    kind = rng.random(n)
    rising = (kind > 0.7) * 1.0
    falling = Steps(0.4 * rng.random(n), (kind < 0.3) * 1.0)
    return Loss(falling, Steps(0.6 + 0.3 * rng.random(n), rising), Steps(np.full(n, 0.95), rising))


def valley_risk(thresholds):
    return np.interp(thresholds, [0, 0.4, 0.6, 0.9], [0.3, 0, 0, 0.3]) * (thresholds < 0.95)


def test_a_valley_and_the_top_are_both_found_and_listed():
    certificate = control_summed_risk(valley(np.random.default_rng(0), 5000), alpha=0.1, span=(0, 1), confidence=0.9)
    (low, high), top = certificate.ranges
    assert 0.4 / 1.5 < low < 0.33
    assert 0.66 < high < 0.7
    assert top == (0.95, 1)
    assert [each in certificate for each in (0, 0.5, 0.8, 1)] == [False, True, False, True]
    assert certificate.to_dict()["ranges"] == [{"low": low, "high": high}, {"low": 0.95, "high": 1}]


def test_no_unsafe_threshold_is_certified_where_testing_each_alone_fails():
    rng = np.random.default_rng(0)
    ours = []
    alone = []
    for _ in range(300):
        loss = windows(rng, 2000, 0.02)
        ours.append(bool(control_summed_risk(loss, alpha=0.0199, span=(0, 0.99), confidence=0.9)))
        alone.append(stats.binom.cdf(loss.total(GRID[:396]).min(), 2000, 0.0199) <= 0.1)
    assert np.mean(ours) <= 0.1
    assert np.mean(alone) > 0.9


@pytest.mark.parametrize("n", [100, 2000])
def test_on_average_the_worst_certified_risk_is_within_alpha(n):
    rng = np.random.default_rng(0)
    ours = []
    naive = []
    for _ in range(300):
        loss = valley(rng, n)
        certified = control_summed_risk(loss, alpha=0.2, span=(0, 1)).covers(GRID)
        ours.append(valley_risk(GRID[certified]).max())
        naive.append(valley_risk(GRID[(loss.total(GRID) + 1) / (n + 1) <= 0.2]).max())
    assert np.mean(ours) <= 0.2 < np.mean(naive)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_too_few_cases_say_how_many_are_needed(confidence):
    def certify(n):
        return control_summed_risk(
            Loss(Steps(np.zeros(n), np.zeros(n))), alpha=0.05, span=(0, 1), confidence=confidence
        )

    needed = certify(3).instances_needed
    assert certify(needed).ranges == ((0, 1),)
    assert not certify(needed - 1)
    assert (certify(3).n, certify(3).alpha, certify(3).confidence) == (3, 0.05, confidence)
    if confidence is not None:
        assert needed == math.ceil(math.log(0.1 / 3) / math.log(0.95))


def budgets(n, level, chance):
    """Each of three tests has a third of the chance. The last divides it among brackets a quarter of an error wide."""
    width = min(math.sqrt(level * (1 - level) / n), level) / 4
    brackets = int(3 / width) + 1
    walk = RiskBound(1 - chance / 3).budget(n, level)
    return walk, RiskBound(1 - chance / 3 / brackets).budget(n, level - width), width, brackets


def with_totals(totals, n, worst=1):
    """A loss of `n` cases whose total is `totals[k]` from the threshold k until the next."""
    starts = np.repeat(np.arange(len(totals)), totals).astype(float)
    sizes = worst * (np.arange(n) < len(starts))
    starts = np.resize(starts, n)
    return Loss(rising=Steps(starts, sizes), ending=Steps(starts + 1, sizes))


@pytest.mark.parametrize("worst", [1, 4])
def test_walks_from_the_ends_allow_more_than_the_test_between_them(worst):
    walk, anywhere = map(int, budgets(5000, 0.05, 0.1)[:2])
    assert anywhere + 10 < walk
    totals = [walk, walk + 1, anywhere + 1, anywhere, walk + 1, walk, anywhere + 1]
    options = {"alpha": 0.05 * worst, "span": (0, 6.5), "confidence": 0.9, "worst": worst, "panel": None}
    loss = with_totals(totals, 5000, worst)
    others = ((0, math.nextafter(1, 0)), (3, math.nextafter(4, 0)))
    assert control_summed_risk(loss, **options) == Certificate(5, 6.5, 0.05 * worst, 0.9, 5000, others=others)
    places, slack = summed_slack(loss, **options)
    allowed = np.array([walk, anywhere, anywhere, anywhere, anywhere, walk, walk])
    assert places.tolist() == list(range(7))
    assert slack == pytest.approx((allowed - totals) * worst / 5000, abs=1e-9)


def allowed_totals(n, **options):
    """What a walk allows and what is allowed anywhere, read off the slack of a loss that is none but at two peaks."""
    peaks = np.resize([1.0, 3.0], n)
    loss = Loss(rising=Steps(peaks, np.full(n, 2.0)), ending=Steps(peaks + 1, np.full(n, 2.0)))
    _, slack = summed_slack(loss, **{"span": (0, 5), "worst": 1, "panel": None} | options)
    return n * slack[[0, 2]]


@pytest.mark.parametrize(("n", "alpha"), [(400, 0.1), (3000, 0.02), (60, 0.6), (20, 0.04)])
def test_the_confident_budgets_are_those_of_the_three_tests(n, alpha):
    assert allowed_totals(n, alpha=alpha, confidence=0.8) == pytest.approx(budgets(n, alpha, 0.2)[:2])


@pytest.mark.parametrize(("n", "alpha"), [(400, 0.1), (20_000, 0.3)])
def test_on_average_the_level_is_lowered_until_the_integral_of_the_tail_is_alpha(n, alpha):
    def mean_worst_risk(level):
        walk, anywhere, width, brackets = budgets(n, level, 0.9)
        risks = np.linspace(level, level + 8 / math.sqrt(n), 800)
        tail = 2 * tail_chance(walk, n, risks) + brackets * tail_chance(anywhere, n, risks - width)
        return level + integrate.trapezoid(np.minimum(tail, 1), risks)

    level = optimize.brentq(lambda level: mean_worst_risk(level) - alpha, alpha / 2, alpha, xtol=1e-6)
    expected = budgets(n, level, 0.9)[:2]
    assert allowed_totals(n, alpha=alpha, confidence=None) == pytest.approx(expected, rel=0.002, abs=0.3)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_an_alpha_of_the_worst_loss_certifies_everything(confidence):
    loss = with_totals([5], 5)
    assert control_summed_risk(loss, alpha=1, span=(0, 0.5), confidence=confidence).ranges == ((0, 0.5),)
    nothing = control_summed_risk(loss, alpha=0.9, span=(0, 0.5), confidence=confidence)
    assert "room for harm above 90%" in nothing.reason
    assert nothing == Certificate(None, None, 0.9, confidence, 5, nothing.reason)


@pytest.mark.parametrize(("confidence", "sureness"), [(0.7, 0.9), (0.4, 5 / 6)])
def test_each_test_allows_for_the_people_of_a_panel(confidence, sureness):
    rng = np.random.default_rng(0)
    panel = Panel(np.repeat(np.arange(300), 2), rng.integers(20, size=600))
    loss = Loss(Steps(np.ones(600), 2.0 * (rng.random(600) < 0.01 * panel.people)))
    options = {"alpha": 0.6, "span": (0, 1), "confidence": confidence, "worst": 2, "panel": panel}
    walk = 2 * budgets(300, 0.3, 1 - confidence)[0]
    padded = padded_total(loss, np.array([0, 1]), panel, 0.6 * 300 - walk, sureness)
    assert summed_slack(loss, **options)[1] == pytest.approx((walk - padded) / 300)
    assert control_summed_risk(loss, **options) == Certificate(0, 1, 0.6, confidence, 300)
    assert control_summed_risk(loss, **options | {"alpha": 0.28}).low == 1
    assert control_summed_risk(loss, **options | {"alpha": 0.28, "panel": None}).low == 0


@pytest.mark.parametrize("bad", [{"alpha": 0}, {"alpha": 1.1}, {"confidence": 0}, {"confidence": 1}])
def test_shares_out_of_range_are_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        control_summed_risk(with_totals([1], 9), **{"alpha": 0.1, "span": (0, 1)} | bad)


@pytest.mark.parametrize(("n", "level"), [(10, 0.01), (300, 0.1), (5000, 0.3), (10**6, 0.05)])
def test_the_brackets_span_a_fall_a_rise_and_an_end_with_none_to_spare(n, level):
    width, count = _brackets(n, level)
    assert (count - 1) * width <= 3 < count * width
