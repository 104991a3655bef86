import json
import pickle

import numpy as np
import pytest
from across_worlds import compared
from scipy import stats

from scm import (
    SCM,
    Bernoulli,
    Categorical,
    Estimate,
    ImpossibleEvidence,
    InputError,
    Linear,
    Node,
    Normal,
    Table,
    Under,
)

both_methods = pytest.mark.parametrize(("method", "within"), [("exact", 1e-9), ("sampling", 0.012)])
ARMS = {"on": {"T": True}, "off": {"T": False}}
TRIAL = SCM(T=Bernoulli(0.5), Y=Table({True: 262 / 350, False: 175 / 350}, parents="T"))
OFFERED = SCM(
    T=Bernoulli(0.5),
    D=Bernoulli(lambda T: 0.2 + 0.5 * T),
    Y=Bernoulli(lambda D: 0.3 + 0.4 * D, coupling="fresh"),
)
LINE = SCM(T=Normal(), M=Linear({"T": 2}, Normal()), Y=Linear({"T": 1, "M": 3}, Normal()))


def payoff(on, off):
    return np.select([on["Y"] & ~off["Y"], on["Y"] & off["Y"], ~on["Y"] & ~off["Y"]], [100, -60, 0], -140)


def test_li_and_pearls_payoff_lies_between_their_bounds_which_two_couplings_reach():
    kept = TRIAL.expect(payoff, worlds=ARMS)
    assert isinstance(kept, Estimate) and kept.method == "exact" and kept.bounds_basis.sharp
    assert kept.bounds == pytest.approx((-5.143, -0.114), abs=5e-4)
    assert (kept.value, TRIAL.with_coupling("opposed").expect(payoff, ARMS).value) == pytest.approx(kept.bounds)
    tiny = TRIAL.expect(lambda on, off: 1e-15 * payoff(on, off), ARMS)
    assert np.multiply(tiny.bounds, 1e15) == pytest.approx(kept.bounds)


@pytest.mark.parametrize("first", range(0, 40, 10))
def test_random_questions_agree_with_brute_force_over_the_noise(first):
    for seed in range(first, first + 10):
        found = compared(seed, with_bounds=seed % 4 == 1)
        assert not any(map(found.get, ("exact is wrong", "sampled is far off", "bounds miss", "not refused"))), seed


@both_methods
def test_a_function_selects_a_principal_stratum_or_makes_groups(method, within):
    def effect(on, off):
        return on["Y"] - off["Y"]

    compliers = OFFERED.expect(effect, ARMS, given=lambda on, off: on["D"] > off["D"], method=method)
    assert compliers.value == pytest.approx(0.4, abs=within)
    strata = OFFERED.expect(effect, ARMS, by=[lambda off: off["D"], lambda on: on["D"]], method=method)
    assert {key: each.share for key, each in strata.groups.items()} == pytest.approx(
        {(False, False): 0.3, (False, True): 0.5, (True, True): 0.2}, abs=within
    )
    assert (strata.value, strata[False, True].value, strata[True, True].value) == pytest.approx(
        (0.2, 0.4, 0), abs=within
    )
    with pytest.raises(ImpossibleEvidence, match="coupling"):
        OFFERED.expect(effect, ARMS, given=lambda on, off: on["D"] < off["D"], method=method)


@both_methods
def test_she_took_the_drug_and_died(method, within):
    died = {"D": True, "Y": False}
    spared = OFFERED.expect(lambda without: without["Y"], {"without": {"D": False}}, given=died, method=method)
    harm = OFFERED.harm("Y", {"D": True}, baseline={"D": False}, good=True, actually=died, method=method)
    assert (spared.value, harm.harmed.value) == pytest.approx((0.3, 0.3), abs=within)
    # Of the 30% who die with the drug, all or none may be among the 30% who live without it.
    assert spared.bounds == pytest.approx((0, 1)) and harm.harmed_bounds == pytest.approx((0, 1))
    assert "in the model as it stands" in harm.question
    assert OFFERED.counterfactual("Y", {"D": False}, actually=died).probability(True) == pytest.approx(0.3)


@both_methods
def test_given_is_about_the_baseline_and_actually_about_the_model(method, within):
    model = SCM(T=Bernoulli(0.5), Y=Bernoulli(lambda T: 0.6 - 0.4 * T))
    question = {"baseline": {"T": False}, "good": True, "method": method}
    assert model.harm("Y", {"T": True}, given={"Y": True}, **question).harmed.value == pytest.approx(2 / 3, abs=within)
    assert model.harm("Y", {"T": True}, actually={"Y": True}, **question).harmed.value == pytest.approx(0.5, abs=within)
    both = model.harm("Y", {"T": True}, given={"Y": True}, actually={"Y": False}, **question)
    assert both.harmed.value == 1
    with pytest.raises(ImpossibleEvidence):
        model.harm("Y", {"T": True}, given={"Y": False}, actually={"Y": True}, **question)


def test_threads_change_no_digit():
    def ask(threads):
        found = OFFERED.with_coupling(0.5).expect(
            lambda on, off: on["Y"] - off["Y"],
            ARMS,
            actually={"D": True},
            method="sampling",
            n=530_000,
            threads=threads,
        )
        return found.value, found.standard_error

    assert ask(1) == ask(2)


def test_booleans_count_in_sums_and_differences():
    assert TRIAL.expect(lambda on, off: on["Y"] + off["Y"], ARMS).value == pytest.approx(437 / 350)
    assert TRIAL.expect(lambda on, off: (on["Y"] & True) - ~off["Y"], ARMS).value == pytest.approx(87 / 350)
    assert TRIAL.expect(lambda on, off: on["Y"] | off["Y"], ARMS).value == pytest.approx(262 / 350)


def test_comparisons_count_too_and_a_mistyped_state_is_refused():
    model = SCM(T=False, Y=Table({False: [0.5, 0.5], True: [0.2, 0.8]}, ["bad", "good"], parents="T"))
    assert model.expect(lambda on, off: (on["Y"] == "good") + (off["Y"] == "good"), ARMS).value == pytest.approx(1.3)
    difference = model.expect(lambda on, off: np.isin(on["Y"], ["good"]) - (off["Y"] != "bad"), ARMS)
    assert difference.value == pytest.approx(0.3)
    for slip in (lambda on: on["Y"] == "Good", lambda on: np.isin(on["Y"], ["bad", "Good"])):
        with pytest.raises(InputError, match="Did you mean 'good'"):
            model.expect(slip, ARMS)
    with pytest.raises(InputError, match="values are text"):
        model.expect(lambda on: on["Y"] == 1, ARMS)
    unsigned = SCM(T=False, Y=lambda T: T.astype(np.uint8))
    assert unsigned.expect(lambda on, off: off["Y"] - on["Y"], ARMS).value == -1


def test_rounding_decides_no_answer():
    idle = SCM(T=Bernoulli(0.5), Y=Linear({"T": 0}, Normal()))
    assert idle.expect(lambda on, off: on["Y"] < off["Y"], ARMS).value == 0
    shifted = SCM(T=Bernoulli(0.5), Y=Linear({"T": 1}, Normal()))
    assert shifted.expect(lambda on, off: on["Y"] - off["Y"] >= 1, ARMS).value == 1
    assert shifted.expect(lambda on, off: on["Y"] - off["Y"] >= 1 + 1e-9, ARMS).value == 0
    scales = SCM(A=Normal(0, 1e6), B=Normal(0, 1e-7))
    assert scales.expect(lambda w: (w["A"] > 0) & (w["B"] > 0), {"w": {}}).value == pytest.approx(0.25, abs=0.006)


@pytest.mark.parametrize(
    "mechanism",
    [
        lambda T, u: np.round(7 + u, 1) + 0.3 * T,
        lambda T, u: (0.3 * T + u).astype(np.float32),
        lambda T, u: 1e6 + 0.3 * T + u,
    ],
)
def test_a_change_that_is_exact_but_for_rounding_compares_as_equal(mechanism):
    model = SCM(T=False, Y=Node(mechanism, Normal()))
    assert model.expect(lambda on, off: 10 * (on["Y"] - off["Y"]) == 3, ARMS, n=2000).value == 1
    assert model.expect(lambda on, off: (on["Y"] - off["Y"]) / 3 > 0.1, ARMS, n=2000).value == 0


def test_states_that_differ_by_rounding_are_one_in_the_bounds():
    model = SCM(T=Bernoulli(0.5), G=Categorical([0.25] * 4, [0.1, 0.2, 0.3, 0.4]), Y=lambda T, G: G + 0.1 * T)
    for function, truth in ((lambda on, off: on["Y"] > off["Y"], 1), (lambda on: on["Y"] == 0.3, 0.25)):
        found = model.expect(function, ARMS)
        assert (found.value, *found.bounds) == pytest.approx([truth] * 3)


def test_bounds_allow_for_a_side_effect_that_the_records_never_show():
    model = SCM(drug=False, rash=Bernoulli(lambda drug: 0.4 * drug), well=Bernoulli(lambda rash: 0.8 - 0.6 * rash))
    harm = model.with_coupling("opposed").harm(
        "well", {"drug": True}, baseline={"drug": True, "rash": False}, good=True
    )
    assert harm.harmed.value == pytest.approx(0.32) and harm.harmed_bounds.high >= 0.32 - 1e-9
    assert "the graph, with" in harm.bounds_basis.used


def test_ordinary_numpy_works_on_the_columns():
    def safe(on, off):
        return np.divide(1.0, on["D"], out=np.zeros(len(on["D"])), where=on["D"] > 0) * ("D" in off) * ("d" not in off)

    def in_place(on, off):
        count = on["D"] > 0
        count += off["D"] > 0
        return count

    assert OFFERED.expect(safe, ARMS).value == pytest.approx(0.7)
    assert OFFERED.expect(in_place, ARMS).value == pytest.approx(0.9)
    assert OFFERED.expect(lambda on: np.isin(on["D"], {True}), ARMS).value == pytest.approx(0.7)
    with pytest.raises(InputError, match="is a count"):
        OFFERED.expect(lambda on, off: ~(on["D"] + off["D"]), ARMS)


@pytest.mark.parametrize("read", ["R", "count"])
def test_a_mean_over_units_is_refused_however_rare_the_node(read):
    model = SCM(R=Bernoulli(1e-6), count=lambda R: 3 * R)
    with pytest.raises(InputError, match="reads other units"):
        model.expect(lambda w: (w[read] - w[read].mean()) ** 2, {"w": {}})


def test_a_world_that_is_not_read_changes_no_bounds_and_evidence_may_be_repeated():
    model = SCM(
        H=Bernoulli(0.5, latent=True), T=Bernoulli(lambda H: 0.2 + 0.5 * H), M=lambda T: T, Y=lambda H, M: H | M
    )
    effect = model.expect(lambda on, off: on["Y"] - off["Y"], {**ARMS, "spare": {"M": True}})
    assert effect.bounds == pytest.approx((0.5, 0.5))
    twice = LINE.expect(lambda real: real["M"], {"real": {}}, given={"T": 1.5}, actually={"T": 1.5})
    assert twice.value == pytest.approx(3)


def test_groups_are_read_where_the_evidence_is():
    question = {"baseline": {"T": False}, "good": True, "by": "D"}
    for evidence in ("given", "actually"):
        harm = OFFERED.harm("Y", {"T": True}, **question, **{evidence: {"T": True}})
        assert harm.groups[True].share == pytest.approx(0.7)


def test_normal_nodes_are_exact_where_the_function_is_linear_or_turns_on_one_score():
    worlds = {"held": {"T": 1.0, "M": Under({"T": 0.0})}, "off": {"T": 0.0}, "real": {}}
    direct = LINE.expect(lambda held, off: (held["Y"] - off["Y"]) / 2, worlds, method="exact")
    assert direct.value == pytest.approx(0.5) and direct.bounds is None and "continuous" in direct.summary()
    high = LINE.expect(lambda held: held["Y"] > 2, worlds, method="exact")
    assert high.value == pytest.approx(stats.norm.sf(2, 1, 10**0.5))
    square = LINE.expect(lambda held, off: held["Y"] * off["Y"], worlds)
    assert square.method == "sampling" and square.value == pytest.approx(10, abs=0.2)
    with pytest.raises(InputError, match="linear"):
        LINE.expect(lambda off: abs(off["Y"]), worlds, method="exact")


def test_a_policy_that_reads_other_units_is_run_on_one_population():
    top = {"top": {"T": lambda T: 1.0 * (np.quantile(T, 0.8) < T)}, "off": {"T": 0.0}}
    found = LINE.expect(lambda top, off: top["Y"] - off["Y"], top, n=10_000)
    assert found.value == pytest.approx(0.2 * 7) and "one population" in found.summary()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda on, of: on["Y"], "reads the world 'of', which `worlds` does not name. Did you mean 'off'"),
        (lambda **worlds: worlds["third"]["Y"], "'third'.*gets the worlds 'on', 'off'"),
        (lambda on: on["y"], "no node 'y'"),
        (lambda on: on["Y"].mean(), "one value for each unit"),
        (lambda on: on["Y"] > on["Y"].mean(), "reads other units"),
        (lambda on, off: on["Y"] and off["Y"], "write & and |"),
        (lambda on: np.where(on["Y"], "a", "b"), "numbers or booleans"),
        (lambda on: np.where(on["Y"], 1, np.nan), "NaN"),
        ("Y", "must be a function"),
    ],
)
def test_a_function_that_cannot_be_averaged_gets_one_clear_message(function, message):
    with pytest.raises(InputError, match=message):
        TRIAL.expect(function, ARMS)


@pytest.mark.parametrize("worlds", [{}, {"T": True}, [{"T": True}], {1: {}}])
def test_worlds_must_be_named_interventions(worlds):
    with pytest.raises(InputError, match="dict of interventions by name"):
        TRIAL.expect(lambda on: on["Y"], worlds)


def test_every_answer_of_the_engine_is_strict_json_and_numbers_behave():
    mean = TRIAL.expect(payoff, ARMS, by="T")
    assert (float(mean), f"{mean:.2f}", f"{mean.bounds:.1f}") == (mean.value, "-5.14", "-5.1 to -0.1")
    assert f"{Estimate.exact(0.5)}" == "0.5 (exact)"
    harm = OFFERED.harm("Y", {"D": False}, good=True, by="T")
    results = [
        mean,
        harm,
        OFFERED.paths("Y", {"T": True}, through="D", good=True, by="T"),
        OFFERED.compare_couplings("Y", {"D": False}, good=True),
        OFFERED.compare_policies("Y", ARMS, good=True),
        OFFERED.attribution("Y", "D", by="T"),
        OFFERED.monotonicity("Y", "D", n=100),
        OFFERED.counterfactual("Y", {"D": False}),
        OFFERED.counterfactual("Y", {"D": False}, OFFERED.run(OFFERED.draw(3)).to_frame()),
    ]
    for result in results:
        record = result.to_dict()
        assert json.loads(json.dumps(record, allow_nan=False)) == record == pickle.loads(pickle.dumps(result)).to_dict()
        assert result.summary() and len(result.to_frame()) and result.plot()
    assert harm.to_dict()["groups"][1]["harmed"]["estimate"] == pytest.approx(0.7 * 0.7 * 0.7)
    assert mean.to_dict()["bounds"] == mean.bounds.to_dict()
