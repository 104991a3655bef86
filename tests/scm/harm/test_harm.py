import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

from scm import SCM, Bernoulli, InputError, Node, Table, Uniform, frechet_bounds, tian_pearl_bounds

both_methods = pytest.mark.parametrize(("method", "within"), [("exact", 1e-12), ("sampling", 0.008)])
WARD = SCM(
    frail=Bernoulli(0.3),
    treated=Bernoulli(lambda frail: 0.3 + 0.4 * frail),
    alive=Bernoulli(lambda frail, treated: 0.5 - 0.3 * frail + 0.2 * treated),
)


@both_methods
def test_harm_overall_and_by_group(method, within):
    do, baseline = {"treated": lambda frail: ~frail}, {"treated": True}
    harm = WARD.harm("alive", do, baseline=baseline, good=True, by="frail", method=method)
    assert (harm.harmed.value, harm.benefited.value) == pytest.approx((0.06, 0), abs=within)
    assert harm.harmed_bounds == pytest.approx((0.3 * 0.2, 0.3 * 0.4), abs=within)  # Only the frail are affected.
    assert [harm.groups[key].harmed.value for key in (False, True)] == pytest.approx([0, 0.2], abs=within)
    assert harm.to_frame().share.tolist() == pytest.approx([1, 0.7, 0.3], abs=within)
    assert "frail=True" in repr(harm) and harm.plot().patches
    assert WARD.harm("alive", do, good=True, given={"alive": True}, method=method).harmed_bounds is None


@both_methods
def test_expected_harm_under_a_utility(method, within):
    asked = {"baseline": {"treated": False}, "method": method}
    harm = WARD.harm("alive", {"treated": True}, utility=lambda alive, treated: alive - 0.1 * treated, **asked)
    assert (harm.harmed.value, harm.expected_harm.value) == pytest.approx((0.8, 0.08), abs=within)
    assert harm.expected_benefit.value == pytest.approx(0.18, abs=within)
    assert harm.harmed_bounds == pytest.approx((1 - 0.7 * 0.5 - 0.3 * 0.4, 0.8), abs=within)
    by_state = WARD.harm("alive", {"treated": True}, utility={True: 0, False: 1}, **asked)
    assert by_state.expected_harm.value == pytest.approx(0.2, abs=within)
    with pytest.raises(InputError, match="Say what is better"):
        WARD.harm("alive", {"treated": True})


@both_methods
def test_necessity_and_sufficiency(method, within):
    result = WARD.attribution("alive", "treated", by="frail", method=method)
    assert result.necessity.value == pytest.approx(0.42 * 0.2 / (0.21 * 0.7 + 0.21 * 0.4), abs=within)
    assert result.sufficiency.value == pytest.approx(0.58 * 0.2 / (0.49 * 0.5 + 0.09 * 0.8), abs=within)
    assert result.necessity_and_sufficiency.value == pytest.approx(0.2, abs=within)
    assert result.bounds.necessity.low == pytest.approx(result.necessity.value)  # Monotone, so the bound is met.
    assert result.groups[True].necessity.value == pytest.approx(0.5, abs=2 * within)
    assert len(result.to_frame()) == 9 and "necessity" in repr(result) and result.plot().patches


@pytest.mark.parametrize("seed", range(10))
def test_tian_pearl_bounds_are_those_of_the_linear_programme(seed):
    treated, y0, y1 = np.array(list(itertools.product([0, 1], repeat=3))).T
    shares, outcome = np.random.default_rng(seed).dirichlet(np.full(8, 0.5)), np.where(treated, y1, y0)
    cells = [(treated == t) & (outcome == y) for t in (0, 1) for y in (0, 1)]
    known = np.array([*cells, y0, y1], float)
    bounds = tian_pearl_bounds(shares @ y1, shares @ y0, (known[:4] @ shares).reshape(2, 2))
    for found, among in (
        (bounds.necessity_and_sufficiency, y0 >= 0),
        (bounds.necessity, cells[3]),
        (bounds.sufficiency, cells[0]),
    ):
        goal = (among & (y1 > y0)) / (shares @ among)
        assert found == pytest.approx(
            [s * linprog(s * goal, A_eq=known, b_eq=known @ shares).fun for s in (1, -1)], abs=1e-6
        )


def test_bounds_refuse_figures_that_no_population_has():
    with pytest.raises(InputError, match="one population"):
        tian_pearl_bounds(0.1, 0.5, [[1, 1], [1, 7]])
    with pytest.raises(InputError, match="good_after"):
        frechet_bounds(0.5, 50)


def test_the_coupling_decides_the_harm():
    rows = {False: [0.2, 0.6, 0.2], True: [0, 0.75, 0.25]}
    model = SCM(narrowed=False, answer=Table(rows, ["wrong", "right", "other"], parents="narrowed"))
    compared = model.compare_couplings("answer", {"narrowed": True}, good="right")
    assert compared.to_frame().harmed.tolist() == pytest.approx([0.05, 0, 0.15, 0.05])
    assert compared.spread == pytest.approx(0.15) and "assumption" in repr(compared) and compared.plot().patches
    unranked = Node(lambda t, u: t + u[:, 0], stats.multivariate_normal([0, 0]))
    with pytest.raises(InputError, match="no coupling to vary"):
        SCM(t=0, y=unranked).compare_couplings("y", {"t": 1}, utility=lambda y: y)


def test_twenty_policies_cost_21_worlds():
    sizes = []

    def alive(dose, u):
        sizes.append(len(u))
        return u < dose

    policies = {step: {"dose": step / 20} for step in range(20)}
    compared = SCM(dose=1.0, alive=Node(alive, Uniform())).compare_policies("alive", policies, good=True, n=30_000)
    assert sizes.count(30_000) == 21 and sum(sizes) < 22 * 30_000
    assert compared[5].harmed.value == pytest.approx(0.75, abs=0.01)


def test_monotonicity_is_proved_refuted_or_left_open():
    assert WARD.monotonicity("alive", "treated", n=1000).holds is True
    assert WARD.monotonicity("alive", "treated", n=1000, method="sampling").holds is None
    fresh = WARD.with_coupling("fresh")
    result = fresh.monotonicity("alive", "treated", n=1000)
    assert result.holds is False and "Units for which it fails" in repr(result) and result.plot().lines
    assert result.to_frame().estimate[0] == pytest.approx(0.7 * 0.5 * 0.3 + 0.3 * 0.2 * 0.6)
    world, units = fresh.run(fresh.draw(1000)), result.examples.index
    assert len(units) == 5
    assert (world.do(treated=False)["alive"] & ~world.do(treated=True)["alive"])[units].all()
