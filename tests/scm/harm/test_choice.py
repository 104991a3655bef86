import numpy as np
import pytest

from scm import SCM, Bernoulli, InputError

WARD = SCM(
    frail=Bernoulli(0.3),
    T=False,
    Y=Bernoulli(lambda frail, T: 0.6 - 0.3 * frail + T * (0.05 + 0.25 * frail), coupling="fresh"),
)
POLICIES = {"all": {"T": True}, "frail": {"T": lambda frail: frail}, "robust": {"T": lambda frail: ~frail}}
# Treating the frail gains 0.3 * 0.3 and harms 0.3 * 0.3 * 0.4. For the others it is 0.7 * 0.05 and 0.7 * 0.6 * 0.35.
GAINS = {"frail": 0.09, "robust": 0.035, "all": 0.125}
HARMS = {"frail": 0.036, "robust": 0.147, "all": 0.183}


@pytest.mark.parametrize(("aversion", "best"), [(0, "all"), (0.2, "all"), (0.3, "frail"), (5, "frail")])
def test_an_aversion_to_harm_changes_the_best_policy(aversion, best):
    compared = WARD.compare_policies("Y", POLICIES, good=True, aversion=aversion)
    scores = {name: GAINS[name] - aversion * HARMS[name] for name in POLICIES}
    assert {name: each.value for name, each in compared.scores.items()} == pytest.approx(scores)
    assert (compared.best, compared.tied) == (best, [])
    assert ("the baseline is better" in compared.summary()) == (scores[best] < 0)
    assert compared.best_by_aversion == [(0, "all"), (pytest.approx(0.035 / 0.147), "frail")]


def test_the_switches_are_where_the_best_of_random_policies_changes():
    rng = np.random.default_rng(0)
    risks = rng.random((2, 6))
    model = SCM(kind=Bernoulli(0.5), T=0, Y=Bernoulli(lambda kind, T: risks[kind.astype(int), T], coupling="fresh"))
    policies = {level: {"T": level} for level in range(6)}
    steps = model.compare_policies("Y", policies, good=True).best_by_aversion
    for aversion in (0, 0.1, 0.5, 1, 3, 50):
        expected = [name for start, name in steps if start <= aversion][-1]
        assert model.compare_policies("Y", policies, good=True, aversion=aversion).best == expected


def test_ties_and_too_few_units_are_said():
    twice = WARD.compare_policies("Y", {**POLICIES, "again": {"T": True}}, good=True)
    assert twice.tied == ["again"] and "ties with 'again'" in twice.summary()
    close = WARD.compare_policies("Y", POLICIES, good=True, aversion=0.24, method="sampling", n=2000)
    assert {close.best, *close.tied} >= {"all", "frail"} and "raise `n`" in close.summary()


def test_a_huge_aversion_or_utility_makes_no_false_tie():
    harmless = WARD.with_coupling("monotone")
    for settings in ({"good": True, "aversion": 1e12}, {"utility": lambda Y: 1e6 + Y, "aversion": 1e6}):
        compared = harmless.compare_policies("Y", POLICIES, **settings)
        assert (compared.best, compared.tied) == ("all", [])


def test_the_plot_sets_benefit_against_harm():
    compared = WARD.compare_policies("Y", POLICIES, good=True, aversion=1)
    places = {text.get_text(): text.xy for text in compared.plot().texts}
    assert places == {name: pytest.approx((HARMS[name], HARMS[name] + GAINS[name])) for name in POLICIES}
    assert "may rest on the coupling" in compared.summary()


@pytest.mark.parametrize("aversion", [-1, float("nan"), float("inf"), "high", True])
def test_an_aversion_is_a_number_from_zero(aversion):
    with pytest.raises(InputError, match="aversion"):
        WARD.compare_policies("Y", POLICIES, good=True, aversion=aversion)
