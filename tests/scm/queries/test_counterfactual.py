import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scm import (
    SCM,
    Additive,
    Bernoulli,
    Between,
    Categorical,
    Constant,
    ImpossibleEvidence,
    InputError,
    Linear,
    Node,
    Normal,
    Table,
    Uniform,
)
from scm.opm import OPMModel
from scm.prediction_sets import prediction_set_model

both_methods = pytest.mark.parametrize(("method", "within"), [("exact", 1e-12), ("sampling", 0.006)])
TRIAL = SCM(T=Categorical([0.5, 0.5]), Y=Table({0: 0.3, 1: 0.6}, parents=["T"]))
CHAIN = SCM(x=Normal(), y=Linear({"x": 2}, Normal()), z=Additive(lambda y: 3 * y, Normal()))
PLAIN = SCM(x=Normal(), y=Node(lambda x, u: x + u, noise=Normal()))


@both_methods
def test_small_cases(method, within):
    def ask(model, target, state, do=None, **given):
        return model.counterfactual(target, do, given, method=method).probability(state)

    assert ask(TRIAL, "Y", 1, {"T": 1}, T=0, Y=0) == pytest.approx(3 / 7, abs=within)
    assert ask(TRIAL, "Y", 1, {"T": 0}, T=1, Y=0) == 0
    assert ask(TRIAL, "Y", True, Y=True) == 1
    assert ask(TRIAL, "T", 1, {"T": 1}, T=0) == 1
    assert ask(TRIAL, "T", 1, Y=True) == pytest.approx(2 / 3, abs=within)
    assert ask(SCM(a=Bernoulli(0.1)), "a", True, {"a": Bernoulli(0.5)}) == pytest.approx(0.5, abs=within)
    assert ask(SCM(a=Bernoulli(0.1)), "a", True, {"a": Bernoulli(0.5)}, a=False) == pytest.approx(4 / 9, abs=within)
    numbered = SCM(a=Categorical([0.2, 0.8], [1, 2]), b=lambda a: 10 * a)
    assert ask(numbered, "a", 1) == pytest.approx(0.2, abs=within)
    assert ask(numbered, "b", 10, {"a": 1}, a=2) == 1
    with pytest.raises(ImpossibleEvidence, match="A=False, B=True is impossible"):
        ask(SCM(A=Bernoulli(0.5), B=lambda A: A), "B", True, A=0, B=1)


@both_methods
@pytest.mark.parametrize("coupling", ["inverse_cdf", "gumbel_max", "fresh"])
def test_a_state_of_probability_1e_9_is_listed_and_can_be_evidence(method, within, coupling):
    rows = {True: {"usual": 1 - 3e-9, "rare": 3e-9}, False: {"usual": 1 - 1e-9, "rare": 1e-9}}
    model = SCM(a=Bernoulli(0.5), b=Table(rows, parents="a", coupling=coupling))
    assert "rare" in model.counterfactual("b", method=method).distribution()
    assert model.counterfactual("b").probability("rare") == pytest.approx(2e-9, rel=1e-9, abs=0)
    answer = model.counterfactual("b", {"a": False}, {"b": "rare"}, method=method).probability("rare")
    assert answer == pytest.approx(0.25 if coupling == "fresh" else 0.5, abs=max(within, 1e-6))


def test_threads_that_share_text_evidence_give_the_one_thread_answer():
    rows = {True: {"well": 0.4, "ill": 0.6}, False: {"well": 0.8, "ill": 0.2}}
    model = SCM(a=Bernoulli(0.5), b=Table(rows, parents="a"))

    def answer(threads):
        found = model.counterfactual("a", given={"b": "ill"}, method="sampling", n=200_000, threads=threads)
        return found.probability(True)

    alone = answer(1)
    assert alone == pytest.approx(0.75, abs=0.005)
    assert {answer(4) for _ in range(30)} == {alone}


def test_a_plain_model_is_sampled_and_never_exact():
    model = SCM(
        frail=Node(lambda u: u < 0.3, noise=Uniform()),
        treated=True,
        alive=Node(lambda frail, treated, u: u < 0.5 - 0.3 * frail + 0.2 * treated, noise=Uniform()),
    )
    answer = model.counterfactual("alive", do={"treated": False}, given={"alive": True, "frail": True})
    assert type(answer.probability(True)) is float
    assert answer.probability(True) == pytest.approx(0.5, abs=0.015)
    assert (answer.method, answer.exact) == ("sampling", False)
    assert answer.effective_sample_size == pytest.approx(12_000, rel=0.03)
    assert len(answer.to_frame()) == len(answer.plot().patches) == 2
    with pytest.raises(InputError, match="node 'frail'"):
        model.counterfactual("alive", method="exact")
    with pytest.raises(ImpossibleEvidence, match="impossible or too rare"):
        model.counterfactual("alive", given={"treated": False})
    for wrong in ("True", 2):
        with pytest.raises(InputError, match="has no state"):
            answer.probability(wrong)


def test_a_continuous_plain_node_takes_an_interval_but_not_equality():
    with pytest.raises(InputError, match="'y' is continuous"):
        PLAIN.counterfactual("x", given={"y": 1.5})
    for positive in (Between(low=0), lambda y: y > 0):
        assert PLAIN.counterfactual("x", given={"y": positive}).mean() == pytest.approx(np.pi**-0.5, abs=0.015)
    floored = SCM(x=Normal(), y=lambda x: np.maximum(x, 0))
    assert floored.counterfactual("x", given={"y": 0}).mean() == pytest.approx(-((2 / np.pi) ** 0.5), abs=0.015)
    with pytest.warns(UserWarning, match="effective sample size"):
        assert "unreliable" in repr(PLAIN.counterfactual("x", given={"y": Between(low=0)}, n=100))


def test_unknown_states_are_refused_with_the_nearest():
    model = SCM(smoke=Categorical({"yes": 0.5, "no": 0.5}), ill=Bernoulli(lambda smoke: 0.1 + 0.2 * (smoke == "yes")))
    for ask in (
        lambda: model.do(smoke="Yes"),
        lambda: model.counterfactual("ill", {"smoke": "yess"}),
        lambda: model.counterfactual("ill", {"smoke": lambda: "yess"}),
        lambda: model.counterfactual("ill", given={"smoke": "yess"}),
        lambda: model.counterfactual("ill", given=pd.DataFrame({"smoke": ["no", None, "yess"]})),
        lambda: model.counterfactual("smoke", {"smoke": "no"}).probability("yess"),
    ):
        with pytest.raises(InputError, match="Did you mean 'yes'"):
            ask()
    with pytest.raises(InputError, match="no state '1'"):
        TRIAL.counterfactual("Y", given={"T": "1"})
    flipped = SCM(treated=True, spared=lambda treated: ~treated)
    assert flipped.counterfactual("spared", {"treated": 0}).probability(1) == 1


def test_additive_noise_is_inverted_and_missing_cells_are_sampled():
    table = CHAIN.run(CHAIN.draw(70_000)).to_frame()
    answers = CHAIN.counterfactual("z", {"x": 1}, table)
    assert answers.exact
    np.testing.assert_allclose(answers.mean(), table.z + 6 * (1 - table.x), atol=1e-12)
    gaps = CHAIN.counterfactual("z", {"x": 0}, pd.DataFrame({"x": [1, np.nan], "y": [2, 2.5], "z": [7, 8]}))
    assert gaps.to_frame().method.tolist() == ["inversion", "sampling"]
    assert gaps.mean().tolist() == pytest.approx([1, 8 - 6 * 1.0], abs=4 * gaps.standard_error()[1])
    assert "1 by sampling" in repr(gaps) and gaps.plot().patches


@pytest.mark.parametrize("method", ["inversion", "sampling"])
def test_a_replaced_noise_keeps_the_quantile(method):
    do = {"y": Linear({"x": 2}, Normal(1, 3))}
    assert CHAIN.counterfactual("y", do, {"x": 1, "y": 2.5}, method=method).mean() == pytest.approx(4.5)
    skewed = SCM(a=stats.gamma(2)).counterfactual("a", {"a": stats.gamma(5)}, {"a": 1.0}, method=method)
    assert skewed.mean() == pytest.approx(stats.gamma(5).ppf(stats.gamma(2).cdf(1)))


def test_a_far_tail_of_additive_noise_can_be_evidence():
    answer = CHAIN.counterfactual("y", {"x": 1}, {"x": 0, "y": Between(low=9)})
    assert answer.mean() == pytest.approx(2 + stats.truncnorm.mean(9, np.inf), abs=0.002)


def test_inversion_refuses_impossible_evidence():
    model = SCM(x=Normal(), t=Node(lambda x, u: (x > 0) & (u < 0.5), Uniform()), y=Linear({"t": 1}, Uniform()))
    assert model.counterfactual("y", {"t": False}, {"x": 1, "t": True, "y": 1.25}).mean() == 0.25
    for given, culprit in (({"x": 1, "t": True, "y": 0.5}, "'y'"), ({"x": -1, "t": True, "y": 1.5}, "'t'")):
        with pytest.raises(ImpossibleEvidence, match=culprit):
            model.counterfactual("y", {"t": False}, given)


def test_observed_continuous_nodes_leave_a_finite_question_exact():
    model = SCM(age=Uniform(), t=Bernoulli(0.5), y=Bernoulli(lambda age, t: age * (1 + t) / 2))
    table = pd.DataFrame({"age": [0.2, 0.8], "t": False, "y": False})
    answers = model.counterfactual("y", {"t": True}, table, method="exact")
    assert answers.probability(True).tolist() == pytest.approx([0.1 / 0.9, 0.4 / 0.6])


def test_many_parent_states_are_fine_and_too_many_are_refused():
    wide = SCM(a=Categorical(np.full(200, 0.005)), y=Bernoulli(lambda a: a / 200))
    answer = wide.counterfactual("y", {"a": lambda: 199}, {"y": False}, method="exact")
    assert answer.probability(False) == pytest.approx(0.005 / (1 - 99.5 / 200))
    coins = {f"c{i}": Bernoulli(0.5) for i in range(40)}
    pairs = {
        f"{a}{b}": Bernoulli(lambda x, y: 0.4 + 0.2 * (x ^ y), parents=[a, b]) for a in coins for b in coins if a < b
    }
    with pytest.raises(InputError, match="beyond its limit"):
        SCM(coins | pairs).counterfactual("c0", given=dict.fromkeys(pairs, True), method="exact")
    summed = SCM(coins, y=Bernoulli(lambda *each: np.mean(each, axis=0), parents=list(coins)))
    with pytest.raises(InputError, match="node 'y', beyond its limit"):
        summed.counterfactual("y", method="exact")
    assert summed.counterfactual("y", n=1000).method == "sampling"


def test_the_prediction_set_model_answers_queries():
    model, do = prediction_set_model(), {"threshold": 0.9}
    world = model.run(model.draw(20_000))
    after = world.do(do)["correct"]
    answer = model.counterfactual("correct", do, {"correct": True}, n=20_000)
    assert answer.probability(True) == pytest.approx(after[world["correct"]].mean())
    assert model.harm("correct", do, good=True, n=20_000).harmed.value == pytest.approx(
        (world["correct"] & ~after).mean()
    )
    assert model.counterfactual("prediction_set", do, {"label": 3}, n=2000).mean().argmax() == 3


def test_the_outcome_prediction_model_answers_queries():
    model = OPMModel(
        p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
    )
    do = {"treatment": lambda recommended: recommended}
    harm = model.before.harm("good", do, good=True, by="x")
    assert [each.harmed.value for each in (harm, *harm.groups.values())] == pytest.approx([0.15, 0, 0.3], abs=0.008)
    assert model.before.counterfactual("good", do, {"x": 1, "good": True}).probability(True) == pytest.approx(
        0.4, abs=0.012
    )
    assert model.before.monotonicity("outcome", "treatment").holds is True


def test_text_from_a_plain_node_is_checked_as_far_as_it_is_known():
    model = SCM(a=Bernoulli(0.5), level=lambda a: np.where(a, "high", "low"))
    answer = model.counterfactual("level", {"a": True})
    assert answer.distribution() == {"high": 1, "low": 0}
    for ask in (lambda: answer.probability("High"), lambda: model.counterfactual("level", {"level": "hihg"})):
        with pytest.raises(InputError, match="Did you mean 'high'"):
            ask()
    noisy = SCM(level=Node(lambda u: np.where(u < 0.5, "high", "low"), Uniform()))
    with pytest.warns(UserWarning, match="Did you mean 'high'"):
        assert noisy.counterfactual("level").probability("hihg") == 0


@pytest.mark.parametrize("method", ["auto", "sampling"])
def test_counts_and_vectors_are_inverted_too(method):
    counts = SCM(a=Bernoulli(0.5), k=Additive(lambda a: 2 * a, stats.poisson(3)))
    answer = counts.counterfactual("k", {"a": False}, {"k": 2}, method=method)
    assert answer.distribution() == pytest.approx({0: 1 / 5.5, 2: 4.5 / 5.5}, abs=0.005)
    pairs = SCM(a=Normal(shape=2), b=Additive(lambda a: 2 * a, Normal(shape=2)))
    table = pairs.run(pairs.draw(3)).to_frame()
    found = pairs.counterfactual("b", {"a": Constant([0, 0])}, table, method=method, n=200).mean()
    np.testing.assert_allclose(found, table.to_numpy()[:, 2:] - 2 * table.to_numpy()[:, :2])
