import numpy as np
import pytest

from scm import Constant, InputError, Node, Uniform
from scm.prediction_sets import (
    SAPS,
    FreshNoiseExpert,
    MisledExpert,
    Population,
    SharedNoiseExpert,
    SimulatedTask,
    case_harm,
    check_assumptions,
    observe,
    prediction_set_model,
    true_harm,
)

ONE_INSTANCE = Population([[0.5, 0.4, 0.1]], [0], weights=[[0.6, 0.2, 0.2]])


def world(n=40_000, **options):
    model = prediction_set_model(**options)
    return model.run(model.draw(n))


@pytest.mark.parametrize(("classes", "accuracy", "human", "difficulty"), [(2, 0.7, 0.9, 0), (16, 0.85, 0.6, 0.8)])
def test_a_task_has_the_accuracies_asked_for_and_calibrated_scores(classes, accuracy, human, difficulty):
    seen = world(task=SimulatedTask(classes=classes, accuracy=accuracy, human_accuracy=human, difficulty=difficulty))
    assert (seen["scores"].argmax(axis=1) == seen["label"]).mean() == pytest.approx(accuracy, abs=0.008)
    assert seen["scores"].max(axis=1).mean() == pytest.approx(accuracy, abs=0.005)
    assert seen["correct"].mean() == pytest.approx(human, abs=0.008)


def test_overlap_makes_errors_coincide():
    def correlation(overlap):
        seen = world(task=SimulatedTask(overlap=overlap))
        return np.corrcoef(seen["correct"], seen["scores"].argmax(axis=1) == seen["label"])[0, 1]

    assert abs(correlation(0)) < 0.02
    assert correlation(0.9) > 0.4


@pytest.mark.parametrize("expert", ["shared", "fresh", "misled", "free"])
def test_the_same_set_gives_the_same_answer(expert):
    alone = world(5000, expert=expert)
    assert true_harm(alone.model, [1], n=5000).harm[0].value == 0
    first, second = alone.do(threshold=0.9), alone.do(threshold=0.95)
    same = (first["prediction_set"] == second["prediction_set"]).all(axis=1)
    assert 0 < same.mean() < 1
    np.testing.assert_array_equal(first["answer"][same], second["answer"][same])
    assert first["prediction_set"][np.arange(5000), first["answer"]].all() == (expert != "free")


@pytest.mark.parametrize(("expert", "harm"), [("shared", 0), ("fresh", 0.6 * 0.25)])
def test_removing_one_wrong_label_by_hand(expert, harm):
    truth = true_harm(prediction_set_model(ONE_INSTANCE, expert), [0.7])
    assert truth.harm[0].value == pytest.approx(harm, abs=0.004)
    assert truth.accuracy[0].value == pytest.approx(0.75, abs=0.005)
    assert truth.benefit[0].value - truth.harm[0].value == pytest.approx(0.15, abs=0.006)


def test_fresh_noise_is_independent_between_sets_of_one_size():
    alone = world(task=ONE_INSTANCE, expert="fresh")
    first, second = (alone.do(prediction_set=Constant([True, each, not each]))["correct"] for each in (True, False))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.02


def test_the_two_definitions_blame_different_cases_for_the_same_total():
    cases = case_harm(prediction_set_model(ONE_INSTANCE, "fresh"), 0.7, n=2000, people=100)
    assert cases.query("unaided_answer == 0")["harm"].mean() == pytest.approx(0.25, abs=0.01)
    assert cases.query("aided_answer != 0")["richens_harm"].mean() == pytest.approx(0.6, abs=0.02)
    assert not cases.query("unaided_answer != 0")["harm"].any()
    assert not cases.query("aided_answer == 0")["richens_harm"].any()


def test_people_of_varying_competence_differ_and_share_their_instances():
    seen = world(expert=SharedNoiseExpert(competence_spread=2))
    assert seen["correct"][seen["competence"] > 0].mean() > seen["correct"][seen["competence"] < 0].mean() + 0.2
    study = observe(seen.model, 100, people=3)
    np.testing.assert_array_equal(study["answers"][:, 0], seen["answer"][:100])
    assert (study["answers"][:, 1] != study["answers"][:, 2]).any()


@pytest.mark.parametrize(
    ("expert", "first", "second"),
    [
        (SharedNoiseExpert(competence_spread=1), False, False),
        (FreshNoiseExpert(), True, False),
        (MisledExpert(strength=2), True, True),
    ],
)
def test_each_expert_gets_the_right_verdicts(expert, first, second):
    model = prediction_set_model(SimulatedTask(classes=5), expert, SAPS(0.1))
    check = check_assumptions(model, n=200, people=100)
    assert (check.counterfactual.violated, check.interventional.violated) == (first, second)
    assert len(check.counterfactual.examples) == 5 * first
    assert check.outside_set == 0


def test_the_example_of_a_users_own_expert_really_violates():
    def fickle(label, prediction_set, u):
        return np.where((prediction_set.sum(axis=1) == 2) & (u < 0.5), 1 - label, label)

    model = prediction_set_model(ONE_INSTANCE, Node(fickle, Uniform()))
    check = check_assumptions(model, n=50, people=100)
    assert check.counterfactual.rate.value == pytest.approx(0.5, abs=0.03)
    assert check.interventional.examples.loc[0, ["smaller_size", "larger_size"]].tolist() == [2, 3]
    unit, person = check.counterfactual.examples.loc[0, ["unit", "person"]]
    seen = model.run(model.draw(50)).redraw("answer", draw=int(person))
    assert seen["correct"][unit] and not seen.do(threshold=0.7)["correct"][unit]


def test_false_alarms_are_rare_at_the_edge_of_assumption_two():
    flat = Population([[0.5, 0.4, 0.1]], [0], weights=[[0.5, 0.5, 0]])
    model = prediction_set_model(flat, "fresh")
    checks = [check_assumptions(model, n=100, people=8, significance=0.2, seed=seed) for seed in range(60)]
    assert np.mean([each.interventional.violated for each in checks]) <= 0.2


@pytest.mark.parametrize("options", [{"classes": 1}, {"accuracy": 0.05}, {"overlap": 2}, {"difficulty": -1}])
def test_an_impossible_task_is_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SimulatedTask(**options)
