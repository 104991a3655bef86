import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from audits.inference.certificates import Certificate
from audits.inference.panel import Panel
from audits.inference.risk_bounds import RiskBound
from audits.inference.risk_control import control_risk, padded_total, term_bound
from audits.inference.steps import Loss, Steps
from scm import InputError

HUNDREDTHS = Steps(np.arange(1, 100) / 100, np.ones(99))
"""At the threshold k / 100, k of these 99 cases have reached their step."""


PANEL = Panel(None, np.repeat(np.arange(4), 10), "answers")


def test_a_total_exactly_on_the_budget_is_certified():
    at = np.linspace(0.1, 0.9, 9)
    assert control_risk(Steps(at, np.full(9, 1 / 9)), alpha=0.2, span=(0, 1)).low == 0
    assert control_risk(Steps(at, np.full(9, 1 / 9 + 1e-6)), alpha=0.2, span=(0, 1)).low == 0.1


@pytest.mark.parametrize(("alpha", "confidence", "needed"), [(0.01, None, 99), (0.03, None, 33), (0.01, 0.9, 230)])
def test_too_few_instances_say_how_many_are_needed(alpha, confidence, needed):
    def certify(n):
        return control_risk(Steps(np.zeros(n), np.zeros(n)), alpha=alpha, confidence=confidence, span=(0, 1))

    assert certify(needed)
    assert not certify(needed - 1)
    reason = f"There are too few cases: {needed - 1}, where at least {needed} are needed."
    assert certify(needed - 1) == Certificate(None, None, alpha, confidence, needed - 1, reason, needed)


def test_the_range_is_what_brute_force_over_fractions_gives():
    rng, grid, found = np.random.default_rng(0), np.arange(21) / 20, 0
    for _ in range(80):
        n, alpha = int(rng.integers(3, 30)), Fraction(int(rng.integers(1, 21)), 20)
        (ends, starts), sixths = rng.integers(0, 11, (2, n)) / 10, rng.integers(0, 7, (2, n))
        steps = Steps(ends, sixths[0] / 6), Steps(starts, sixths[1] / 6)
        certificate = control_risk(*steps, alpha=float(alpha), span=(0, 1))
        for threshold in grid:
            totals = sixths[0][ends > threshold].sum(), sixths[1][starts <= threshold].sum()
            expected = all((Fraction(int(total), 6) + 1) / (n + 1) <= alpha / 2 for total in totals)
            assert (threshold in certificate) == expected
            found += expected
    assert found > 100


def test_with_ties_only_the_open_end_keeps_theorem_two():
    rng, entries, chances = np.random.default_rng(0), np.array([0, 0.5, 0.9]), np.array([0.1, 0.6, 0.3])
    steps = (Steps(rng.choice(entries, 100, p=chances), rng.random(100) < 0.5) for _ in range(1000))
    highs = np.array([each.highest_within(RiskBound().budget(100, 0.15)) for each in steps])

    def risk(thresholds):
        return ((entries <= thresholds[:, None]) @ chances / 2).mean()

    assert risk(highs) == pytest.approx(0.05, abs=0.002)
    assert risk(np.nextafter(highs, 2)) == pytest.approx(0.35, abs=0.002)


def test_printed_ends_are_certified():
    certificate = control_risk(Steps(np.full(99, 0.12345649), np.ones(99)), alpha=0.05, span=(0, 0.9999999))
    assert certificate.range_text() == "0.123457 to 0.999999"


def below(place):
    return math.nextafter(place, 0)


def test_alpha_is_split_between_the_loss_that_falls_and_that_which_rises():
    """A share of 0.2 allows 19 losses in 99 cases, and one of 0.6 allows 59."""
    falling = Steps(HUNDREDTHS.at / 2, HUNDREDTHS.sizes)
    found = control_risk(falling, HUNDREDTHS, alpha=0.8, split=0.25, span=(0, 1))
    assert found == Certificate(0.4, below(0.6), 0.8, None, 99)
    assert control_risk(falling, HUNDREDTHS, alpha=0.8, split=0.25, span=(0.45, 0.45)).ranges == ((0.45, 0.45),)


def test_two_terms_share_the_chance_of_failing():
    """Bentkus's inequality allows 38 of 99 at a mean of 0.5, if each term may fail one time in twenty."""
    assert np.e * stats.binom.cdf(38, 99, 0.5) <= 0.05 < np.e * stats.binom.cdf(39, 99, 0.5)
    falling = Steps(HUNDREDTHS.at / 2, HUNDREDTHS.sizes)
    found = control_risk(falling, HUNDREDTHS, alpha=1, confidence=0.9, span=(0, 1))
    assert found == Certificate(0.305, below(0.39), 1, 0.9, 99)
    assert control_risk(falling, alpha=0.5, confidence=0.95, span=(0, 1)).low == 0.305


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_losses_and_alpha_may_be_scaled_together(confidence):
    options = {"span": (0, 1), "confidence": confidence}
    tripled = control_risk(Steps(HUNDREDTHS.at, 3 * HUNDREDTHS.sizes), alpha=0.6, worst=3, **options)
    assert tripled.ranges == control_risk(HUNDREDTHS, alpha=0.2, **options).ranges


def test_the_smaller_share_of_alpha_decides_how_many_cases_are_needed():
    assert control_risk(HUNDREDTHS, HUNDREDTHS, alpha=0.05, split=0.9, span=(0, 1)).instances_needed == 199


def test_an_empty_certificate_says_where_each_term_fails():
    alone = control_risk(HUNDREDTHS, alpha=0.1, span=(0, 0.5))
    assert alone == Certificate(None, None, 0.1, None, 99, "Harm falls within 10% only from the threshold 0.9 on.")
    for start, where in ((0, "from 0.3 on"), (below(0.3), "from 0.3 on"), (0.5, "at every threshold")):
        reason = control_risk(HUNDREDTHS, HUNDREDTHS, alpha=0.4, split=0.25, span=(start, 1)).reason
        assert "within its 10% only from the threshold 0.9 on" in reason
        assert f"exceeds its 30% {where}." in reason


@pytest.mark.parametrize("bad", [{"alpha": 0}, {"alpha": 1.1}, {"split": 0}, {"split": 1}, {"confidence": 1}])
def test_shares_out_of_range_are_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        control_risk(HUNDREDTHS, **{"alpha": 0.1, "span": (0, 1)} | bad)


def test_repeated_answers_to_a_case_count_as_one_case():
    thrice = Steps(np.repeat(HUNDREDTHS.at / 2, 3), np.ones(297)), Steps(np.repeat(HUNDREDTHS.at, 3), np.ones(297))
    options = {"alpha": 0.8, "split": 0.25, "span": (0, 1)}
    found = control_risk(*thrice, panel=Panel(np.repeat(np.arange(99), 3), None), **options)
    assert found == Certificate(0.4, below(0.6), 0.8, None, 99)
    assert control_risk(*thrice, panel=Panel(None, None), **options) == control_risk(*thrice, **options)


def test_a_panel_without_any_loss_certifies_the_whole_span():
    nothing = Steps(HUNDREDTHS.at, np.zeros(99))
    assert control_risk(nothing, nothing, alpha=0.1, span=(-5, 5), panel=Panel(np.arange(99), None)).ranges == (
        (-5, 5),
    )


def of_people(*counts, most=None):
    """Each of four people gives ten answers, and is harmed in so many of them below the threshold 1."""
    harmed = np.concatenate([np.arange(10) < count for count in counts])
    return Loss(Steps(np.ones(40), 1.0 * harmed, most))


def test_on_average_a_panel_gains_one_person_who_is_always_harmed():
    """Four people with 2 harms in 10 and a fifth with 10 have a mean of 0.36, which is 14.4 of 40."""
    assert padded_total(of_people(2, 2, 2, 2), np.array([0, 1]), PANEL, 1.0, None) == pytest.approx([14.4, 0])
    assert padded_total(of_people(2, 2, 2, 2), np.array([0, 1]), None, 1.0, None).tolist() == [8, 0]
    assert padded_total(of_people(2, 2, 2, 2), np.array([0, 1]), PANEL, -math.inf, None) == pytest.approx([8, 0])


def test_on_average_people_who_differ_add_twice_the_squared_relative_error():
    sizes = of_people(10, 0, 0, 0).falling.sizes
    loss = of_people(10, 0, 0, 0, most=sizes)
    relative = PANEL.variance(sizes) / 0.25**2
    assert relative > 0.5
    assert padded_total(loss, np.array([0]), PANEL, 1.0, None) == pytest.approx([10 * (1 + 2 * relative)])


def test_with_a_confidence_the_margins_for_cases_and_people_add_in_square():
    sizes = of_people(10, 0, 0, 0).falling.sizes
    people = 40 * stats.t.ppf(0.9, 3) * math.sqrt(PANEL.variance(sizes))
    found = padded_total(of_people(10, 0, 0, 0, most=sizes), np.array([0]), PANEL, 3.0, 0.9)
    assert found == pytest.approx([10 + math.hypot(3, people) - 3])


def test_people_who_were_never_harmed_leave_the_exact_binomial_limit():
    exact = stats.binomtest(0, 4, alternative="less").proportion_ci(0.9).high
    assert padded_total(of_people(0, 0, 0, 0), np.array([0]), PANEL, 0.0, 0.9) == pytest.approx([40 * exact])


@pytest.mark.parametrize("confidence", [None, 0.8])
def test_a_panels_range_is_where_each_padded_total_is_within_its_budget(confidence):
    rng = np.random.default_rng(0)
    panel = Panel(np.repeat(np.arange(100), 3), rng.integers(12, size=300))
    ends = np.repeat(rng.integers(1, 50, 100), 3) / 100
    falling = Steps(ends, 1.0 * (rng.random(300) < 0.6))
    rising = Steps(ends + 0.5, 1.0 * (rng.random(300) < 0.6))
    found = control_risk(falling, rising, alpha=0.6, confidence=confidence, span=(0, 1), panel=panel)
    each = None if confidence is None else 0.9
    budget = RiskBound(each).budget(100, 0.3)
    grid = np.arange(200) / 200 + 0.001
    totals = [padded_total(loss, grid, panel, 30 - budget, each) for loss in (Loss(falling), Loss(rising=rising))]
    passes = np.max(totals, axis=0) <= budget
    assert 20 < passes.sum() < 180
    assert found.covers(grid).tolist() == passes.tolist()
    assert found.high + 1e-12 not in found


@pytest.mark.parametrize(("confidence", "terms", "each"), [(0.9, 2, 0.95), (0.4, 2, 0.7), (0.25, 3, 0.75)])
def test_terms_share_the_chance_of_failing(confidence, terms, each):
    assert term_bound(confidence, 1.0, terms).confidence == pytest.approx(each)
