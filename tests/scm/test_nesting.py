import pickle

import numpy as np
import pytest

from scm import SCM, Additive, Bernoulli, Between, InputError, Linear, ModelError, Node, Normal, Table, Under, Uniform
from scm.nesting import MAX_WORLDS

both_methods = pytest.mark.parametrize(("method", "within"), [("exact", 1e-12), ("sampling", 0.008)])
MEDIATED = SCM(
    T=Bernoulli(0.5),
    M=Table({False: 0.4, True: 0.75}, parents="T"),
    Y=Table({(False, False): 0.2, (False, True): 0.3, (True, False): 0.4, (True, True): 0.8}, parents=["T", "M"]),
)
HELD = {"T": True, "M": Under({"T": False})}
LINE = SCM(T=Normal(), M=Linear({"T": 2}, Normal()), Y=Linear({"T": 1, "M": 3}, Normal()))


@both_methods
def test_a_nested_counterfactual_is_the_mediation_formula(method, within):
    answer = MEDIATED.counterfactual("Y", HELD, method=method)
    assert answer.probability(True) == pytest.approx(0.6 * 0.4 + 0.4 * 0.8, abs=within)
    assert "M as under (T=False)" in answer.question


def test_run_takes_the_value_from_the_other_world_unit_by_unit():
    units = MEDIATED.draw(2000, seed=1)
    held = MEDIATED.do(HELD).run(units)
    untreated = MEDIATED.do(T=False).run(units)
    assert (held["M"] == untreated["M"]).all() and held["T"].all()
    assert (held["Y"] == (units["Y"] < np.where(untreated["M"], 0.8, 0.4))).all()
    assert (MEDIATED.run(units).do(HELD)["Y"] == held["Y"]).all()
    assert (pickle.loads(pickle.dumps(MEDIATED.do(M=Under(T=False)))).run(units)["M"] == untreated["M"]).all()
    assert (held.redraw("M")["M"] == untreated.redraw("M")["M"]).all()


def test_an_empty_under_keeps_the_real_value_whatever_is_done_later():
    units = MEDIATED.draw(500)
    real = MEDIATED.run(units)["M"]
    assert (MEDIATED.do(T=True, M=Under({})).run(units)["M"] == real).all()
    assert (MEDIATED.do(M=Under()).do(T=True).run(units)["M"] == real).all()
    assert (MEDIATED.do(M=Under()).do(M=lambda M: ~M).run(units)["M"] == ~real).all()


@pytest.mark.parametrize("method", ["inversion", "exact", "sampling"])
def test_every_method_follows_a_continuous_unit_through_a_nested_world(method):
    seen = {"T": 2.0, "M": 5.0, "Y": 16.0}  # The noise of M is 1, and that of Y is -1.
    answer = LINE.counterfactual("Y", {"T": 1.0, "M": Under({"T": 0.0})}, seen, method=method)
    assert answer.mean() == pytest.approx(1 + 3 * 1 - 1)
    shifted = LINE.counterfactual("Y", {"M": Under({"T": lambda T: T + 1})}, seen, method=method)
    assert shifted.mean() == pytest.approx(16 + 3 * 2)


def test_the_closed_form_shares_noise_among_nested_worlds():
    answer = LINE.counterfactual("Y", {"T": 1.0, "M": Under({"T": 0.0})}, method="exact")
    assert (answer.mean(), answer.standard_deviation()) == pytest.approx((1, 10**0.5))


@both_methods
def test_evidence_may_depend_on_an_under(method, within):
    # Y needs u < 0.4 where M is False, as it is for 60%, and u < 0.8 elsewhere.
    answer = MEDIATED.do(HELD).counterfactual("M", given={"Y": True}, method=method)
    assert answer.probability(True) == pytest.approx(0.32 / 0.56, abs=within)


def test_evidence_that_depends_on_an_under_cannot_be_a_continuous_value():
    nested = LINE.do(T=1.0, M=Under({"T": 0.0}))
    with pytest.raises(InputError, match="Between"):
        nested.counterfactual("M", given={"Y": 1.0})
    half = nested.counterfactual("M", given={"Y": Between(low=1.0)}).mean()
    assert half == pytest.approx(3 / 10**0.5 * (2 / np.pi) ** 0.5, abs=0.02)


def test_constants_inside_an_under_are_checked_as_outside():
    model = SCM(T=Node(lambda u: u < 0.5, Uniform()), M=lambda T: ~T)
    assert model.counterfactual("M", {"M": Under({"T": 1})}).probability(True) == 0
    with pytest.raises(ModelError, match="no node 'X'"):
        model.counterfactual("M", {"M": Under({"X": 1})})


def circular_actions():
    loop = {}
    loop["M"] = Under(loop)
    first = {}
    first["M"] = Under({"T": Under(first)})
    return [loop, first, {"M": Under({"M": True})}, {"M": Under({"M": Under({"T": False})})}]


@pytest.mark.parametrize("action", circular_actions())
def test_a_circular_under_is_refused_wherever_it_stands(action):
    for ask in (
        lambda: MEDIATED.do(action),
        lambda: MEDIATED.counterfactual("Y", action),
        lambda: MEDIATED.harm("Y", {}, baseline=action, good=True),
        lambda: MEDIATED.expect(lambda w: w["Y"], {"w": action}),
        lambda: MEDIATED.compare_couplings("Y", action, good=True),
    ):
        with pytest.raises(ModelError, match="circular"):
            ask()


def test_too_many_worlds_are_refused():
    action = {"T": False}
    for depth in range(5000):
        action = {"MY"[depth % 2]: Under(action)}
    with pytest.raises(ModelError, match=f"limit of {MAX_WORLDS}"):
        MEDIATED.do(action)
    worlds = {f"w{place}": {"T": float(place)} for place in range(MAX_WORLDS + 1)}
    with pytest.raises(ModelError, match=f"limit of {MAX_WORLDS}"):
        LINE.expect(lambda w0: w0["Y"], worlds)
    del worlds["w0"]
    total = LINE.expect(lambda *each: sum(world["Y"] for world in each), worlds)
    assert total.value == pytest.approx(7 * sum(range(MAX_WORLDS + 1)))


def test_an_under_belongs_in_an_intervention_and_one_graph_cannot_show_it():
    with pytest.raises(ModelError, match="belongs in an intervention"):
        SCM(T=True, M=Under({"T": False}))
    for ask in (MEDIATED.do(HELD).graph, MEDIATED.do(HELD).to_pgmpy, lambda: MEDIATED.do(HELD).with_coupling("fresh")):
        with pytest.raises(ModelError, match="another world"):
            ask()
    edges = set(MEDIATED.graph(do=HELD).edges)
    assert {("T**", "M**"), ("u(M)", "M**"), ("M**", "M*"), ("M*", "Y*"), ("T*", "Y*")} <= edges
    assert ("T*", "M*") not in edges


def test_worlds_work_out_what_they_have_in_common_once():
    sizes = []

    def costly(T):
        sizes.append(len(T) if isinstance(T, np.ndarray) else 0)
        return 2 * T

    model = SCM(T=Normal(), M=Additive(costly, Normal()), W=0.0, Y=lambda T, M, W: T + M + W)
    worlds = {"off": {"T": 0.0}, "also_off": {"T": 0.0, "W": 1.0}, "held": {"T": 1.0, "M": Under({"T": 0.0})}}
    model.expect(lambda *each: sum(world["Y"] for world in each), worlds, method="sampling", n=5001)
    assert sizes.count(5001) == 1
    model.do(T=0.0).run(model.draw(5002)).do(T=1.0, M=Under({}))
    assert sizes.count(5002) == 1
