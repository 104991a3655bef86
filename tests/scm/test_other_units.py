"""Mechanisms that read other units are answered in one whole population, or refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

from scm import SCM, Additive, Bernoulli, Between, Categorical, InputError, Node, Normal, Uniform
from scm.opm import OPMModel, true_effects

GRADED = SCM(
    grade=Categorical([0.6, 0.25, 0.1, 0.05]),
    drug=True,
    well=Bernoulli(lambda grade, drug: 0.6 - 0.1 * grade + 0.3 * drug),
)
RISKY = SCM(risk=Uniform(), drug=True, well=Bernoulli(lambda risk, drug: 0.4 + 0.5 * risk * drug))
TOP_FIFTH = {"drug": lambda risk: risk > np.quantile(risk, 0.8)}


@pytest.mark.parametrize(
    ("policy", "untreated"),
    [
        (lambda grade: grade > grade.mean(), 0.6),
        (lambda grade: grade >= np.quantile(grade, 0.9), 0.85),
        (lambda grade: stats.zscore(grade) > 0, 0.6),
        (lambda grade: stats.rankdata(grade, "ordinal") > 0.8 * len(grade), 0.8),
        (lambda grade: np.roll(grade, 1) > 0, 0.6),
        (lambda grade: np.arange(len(grade)) % 4 == 0, 0.75),
        (lambda grade: np.cumsum(grade >= 0) <= 5000, 0.75),
        (lambda drug, grade: drug & (grade > grade.mean()), 0.6),
        (Bernoulli(lambda grade: np.minimum(0.1 * grade / grade.mean(), 1)), 0.9),
    ],
)
def test_a_policy_for_a_finite_model(policy, untreated):
    harm = GRADED.harm("well", {"drug": policy}, good=True, n=20_000)
    assert harm.harmed.value == pytest.approx(0.3 * untreated, abs=0.012)
    assert "node 'drug' reads other units" in " ".join(harm.assumptions)
    with pytest.raises(InputError, match=r"node 'drug' reads other units.*sampling"):
        GRADED.harm("well", {"drug": policy}, good=True, method="exact", n=20_000)


def test_places_are_counted_over_all_blocks():
    n = 140_000
    places = {"drug": Bernoulli(lambda risk: 1.0 * (np.cumsum(risk >= 0) <= n / 2))}
    assert RISKY.do(places).run(RISKY.draw(n))["drug"].sum() == n / 2
    assert RISKY.counterfactual("drug", places, n=n, threads=2).probability(True) == 0.5
    with pytest.warns(UserWarning, match="'drug' reads other units"):
        assert RISKY.stream(lambda world: world.do(places)["drug"], n, progress=False).value == 0.5
    with pytest.raises(InputError, match=r"'drug' reads other units.*at most"):
        RISKY.do(TOP_FIFTH).stream(lambda world: world["well"], 10**9, progress=False)
    with pytest.raises(InputError, match=r"'drug' reads other units.*`start`"):
        RISKY.do(TOP_FIFTH).run(RISKY.draw(1000, start=1000))


def test_evidence_selects_units_and_leaves_the_population_alone():
    asked = {"good": True, "n": 30_000}
    assert RISKY.harm("well", TOP_FIFTH, given={"risk": Between(0.85)}, **asked).harmed.value == 0
    low = RISKY.harm("well", TOP_FIFTH, given={"risk": Between(high=0.5)}, **asked)
    assert low.harmed.value == pytest.approx(0.5 * 0.25, abs=0.01)
    rows = pd.DataFrame({"grade": [1, 3, 0, 1]})
    answers = GRADED.counterfactual("drug", {"drug": lambda grade: grade > grade.mean()}, rows, n=5000)
    assert answers.probability(True).tolist() == pytest.approx([1, 1, 0, 1])
    with pytest.raises(InputError, match=r"'risk'.*node 'drug' reads other units.*Between"):
        RISKY.counterfactual("drug", TOP_FIFTH, pd.DataFrame({"risk": [0.1, 0.2, 0.3]}))


def test_evidence_after_a_standardised_node_still_has_a_likelihood():
    model = SCM(x=Normal(5, 2), z=lambda x: (x - x.mean()) / x.std(), y=Additive(lambda z: z, Normal()))
    assert model.counterfactual("z", given={"y": 1.0}, n=20_000).mean() == pytest.approx(0.5, abs=0.03)


def test_rows_that_show_what_was_read_are_answered_exactly():
    model = SCM(
        x=Normal(5, 2),
        z=lambda x: stats.zscore(x),
        drug=lambda z: z > np.quantile(z, 0.8),
        y=Additive(lambda z, drug: z * drug, Normal()),
    )
    rows = model.run(model.draw(500)).to_frame().head(40)
    answers = model.counterfactual("y", {"drug": False}, rows)
    assert answers.exact
    np.testing.assert_allclose(answers.mean(), rows.y - rows.z * rows.drug)
    with pytest.raises(InputError, match="reads other units"):
        model.counterfactual("y", {"x": lambda x: x + 1}, rows)


def test_conditions_and_utilities_may_read_other_units():
    high = GRADED.counterfactual("grade", given={"grade": lambda grade: grade > grade.mean()}, n=20_000)
    assert high.probability(1) == pytest.approx(0.25 / 0.4, abs=0.02)
    harm = GRADED.harm("grade", {"grade": 0}, good=lambda grade: grade > grade.mean(), n=20_000)
    assert harm.harmed.value == pytest.approx(0.4, abs=0.015)


def test_a_state_too_rare_for_the_trial_run_is_tried():
    model = SCM(ill=Bernoulli(1e-6), caught=Bernoulli(lambda ill: 0 * ill + ill.mean()))
    assert model.counterfactual("caught", given={"ill": {True, False}}, n=5000).method == "sampling"


def test_the_interval_allows_for_a_cut_off_that_chance_moves():
    model = SCM(grade=Categorical([0.25, 0.5, 0.25]), chosen=lambda grade: grade > grade.mean())
    with pytest.warns(UserWarning, match="effective sample size"):
        share = model.counterfactual("chosen", n=10_000).estimate(True)
    assert share.low < 0.5 < share.high  # In half of all populations it is 0.25, and in the others 0.75.


def test_each_sibling_question_sees_one_population():
    compared = RISKY.compare_policies("well", {"top": TOP_FIFTH}, good=True, n=20_000)["top"]
    assert compared.harmed.value == pytest.approx(0.5 * 0.8 * 0.4, abs=0.01)
    assert "one population" in compared.summary()
    herd = SCM(jab=Bernoulli(0.5), well=Bernoulli(lambda jab: 0.3 + 0.1 * jab + 0.4 * jab.mean()))
    assert herd.attribution("well", "jab", n=20_000).necessity.value == pytest.approx(0.3 / 0.6, abs=0.02)
    assert herd.monotonicity("well", "jab", [False, lambda jab: jab], n=2000).holds is None
    # Those whose own jab does not change lose the others' protection.
    harm = herd.harm("well", {"jab": False}, good=True, n=20_000)
    assert harm.harmed_bounds.low == pytest.approx(0.25, abs=0.012)
    assert harm.harmed_bounds.high == pytest.approx(0.5 * 0.5 + 0.5 * 0.6, abs=0.015)


WEIGHTS = np.random.default_rng(0).normal(size=(37, 5))


@pytest.mark.parametrize(
    "mechanism",
    [
        lambda x: x @ WEIGHTS,
        lambda x: (x.astype(np.float32) @ WEIGHTS.astype(np.float32)).astype(float)[:, 0],
        lambda x: x[:, 0] - x.mean(axis=1),
        lambda x: np.argsort(x, axis=1).cumsum(axis=1),
        lambda x: np.where(x[:, 0] > 0, "high", "low").astype(object),
        lambda x: np.where(x[:, 0] > 0, np.nan, np.inf),
        lambda x: np.full(len(x), 0.3),
        lambda x: np.array([max(row) for row in x.tolist()]),
        lambda x: pd.DataFrame(x).std(axis=1),
    ],
)
def test_ordinary_mechanisms_raise_no_alarm(mechanism):
    x = np.random.default_rng(1).normal(size=(501, 37))
    assert not Node(mechanism).reads_others("y", {"x": x}, crowd=3001)


def test_what_cannot_see_the_shares_of_states_refuses():
    with pytest.raises(InputError, match="'drug' reads other units"):
        GRADED.do(drug=lambda grade: grade > grade.mean()).to_pgmpy()
    with pytest.raises(InputError, match="condition on 'grade' reads other units"):
        GRADED.counterfactual("grade").probability(lambda grade: grade > grade.mean())
    with pytest.raises(InputError, match=r"'drug'.*reads other units.*ranks"):
        RISKY.harm("well", {"drug": lambda risk: risk >= np.sort(risk)[-5000]}, good=True)
    assert RISKY.counterfactual("risk", n=1000).probability(lambda risk: risk > np.median(risk)) == pytest.approx(0.5)
    world = {"p_x": [0.8, 0.1, 0.1], "untreated": 0.2, "treated": 0.4, "threshold": 0.3, "good_outcome": 1}
    with pytest.raises(InputError, match="`historic` reads other people"):
        OPMModel(historic=lambda x: x > x.mean(), **world)
    assert true_effects(OPMModel(historic=lambda x: x / x.max(), **world)).treated_before == pytest.approx(0.15)


def test_a_loose_solver_is_refused_with_the_way_out():
    def level(rtol):
        def solved(x):
            return solve_ivp(lambda _, y: -np.exp(x) * y, (0, 2), np.ones(len(x)), rtol=rtol, atol=rtol / 100).y[:, -1]

        return SCM(x=Normal(), level=solved).counterfactual("level", given={"x": 0.0}, n=1000).mean()

    with pytest.raises(InputError, match="tighten the solver's tolerance"):
        level(1e-2)
    assert level(1e-8) == pytest.approx(np.exp(-2))
