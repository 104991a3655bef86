"""Every part of a built-in world can be the user's own."""

import json
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from scenarios import Scenario, Simulation, load_scenario, load_study, run_scenario, save_scenario, validate
from scm import SCM, InputError, Node, Uniform
from scm.policy import SetPolicy
from scm.prediction_sets import Expert, Population, ScoreThreshold, SharedNoiseExpert, SimulatedTask, TopK

SCORES = np.array([[0.6, 0.3, 0.1], [0.6, 0.3, 0.1], [0.6, 0.3, 0.1], [0.1, 0.2, 0.7]])
TASK = Population(SCORES, [0, 1, 2, 2], human_accuracy=0.8)
QUICK = {"n": 100, "truth_units": 20_000}


@dataclass(frozen=True, kw_only=True)
class Knowing(Expert):
    """Always right alone. With a narrowed set, takes its first label."""

    def choose(self, appeal, prediction_set, label, u):
        return np.where(prediction_set.all(axis=1), label, prediction_set.argmax(axis=1))


def nothing(data):
    return 0.0


def near(estimate, truth):
    return abs(estimate.value - truth) <= 4 * estimate.standard_error


def test_an_own_expert_task_and_predictor_give_the_harm_worked_out_by_hand():
    """Top-2 sets miss the label of one case in four. Knowing is right with them on only the first."""
    parameters = QUICK | {"task": TASK, "predictor": TopK(), "threshold": 2}
    knowing = Knowing()
    study = validate(nothing, parameters=parameters, grid={"expert": ["shared", knowing]}, replications=40)
    assert near(study.measure("nothing", "truth", expert="shared"), 0.25 * 0.8)
    assert near(study.measure("identified", "bias", expert="shared"), 0)
    assert near(study.measure("nothing", "truth", expert=knowing), 0.75)
    assert near(study.measure("identified", "mean", expert="Knowing"), 0.25)
    assert json.loads(json.dumps(study.to_dict(), allow_nan=False))["errors"] == {}


def test_an_own_expert_takes_deferred_cases():
    parameters = QUICK | {"task": TASK, "expert": Knowing, "threshold": 0.5}
    study = validate(nothing, "deferral", parameters=parameters, replications=20)
    assert near(study.measure("nothing", "truth"), 0.5)
    assert near(study.measure("identified", "bias"), 0)


def test_objects_that_look_alike_get_different_labels_and_parameters_still_apply_to_them():
    tasks = [SimulatedTask(classes=3), SimulatedTask(classes=4), TASK, Population(SCORES, [0, 0, 0, 2])]
    scenario = Scenario(model="deferral", audits=["identified"], grid={"task": tasks})
    assert scenario.labels()["task"][1:] == ["SimulatedTask(classes=4)", "Population", "Population (2)"]
    study = validate(
        lambda data: data.classifier_right.mean(),
        parameters=QUICK | {"task": tasks[0], "accuracy": 0.6},
        replications=30,
    )
    assert near(study.measure("<lambda>", "mean"), 0.6)


def test_a_methods_own_predictor_stands_unless_the_scenario_sets_one():
    def is_its_own(data, predictor="mine"):
        return float(predictor == "mine")

    for parameters, expected in ((QUICK, 1), (QUICK | {"predictor": "aps"}, 0)):
        assert (
            validate(is_its_own, parameters=parameters, replications=2).measure("is_its_own", "mean").value == expected
        )


class Careless(SharedNoiseExpert):
    def choose(self, appeal, prediction_set, label, u):
        return super().choose(appeal, prediction_set, label, np.random.default_rng().gumbel(size=u.shape))


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"expert": TASK}, "expert must be an instance of Expert or Node, not a Population"),
        ({"task": "mine"}, "should be an instance of Task"),
        ({"task": TASK, "accuracy": 0.9}, "no effect on your own"),
        ({"expert": Careless()}, "two answers"),
        ({"expert": Node(lambda label: label + 0.5)}, "whole column number"),
        ({"expert": "absent.py:mine"}, "no file"),
        ({"threshold": 2}, "from 0 to 1"),
    ],
)
def test_a_part_that_cannot_give_a_true_answer_is_refused(parameters, words):
    with pytest.raises(InputError, match=words):
        validate(nothing, parameters=parameters)


PARTS = """
import numpy as np
from scm.prediction_sets import Expert, Population, TopK

class First(Expert):
    def choose(self, appeal, prediction_set, label, u):
        return np.where(prediction_set.all(axis=1), label, prediction_set.argmax(axis=1))

def cases():
    return Population([[0.6, 0.3, 0.1]] * 3, [0, 1, 2])

top = TopK()
"""
SCENARIO = """
format = 1
model = "prediction-sets"
replications = 3
audits = ["identified"]
parameters = { task = "parts.py:cases", predictor = "parts.py:top", threshold = 2, n = 50, truth_units = 5000 }
grid = { expert = ["shared", "parts.py:First"] }

[[conclusions]]
claim = "Two in three are harmed."
audit = "identified"
measure = "truth"
where = { expert = "parts.py:First" }
at_least = 0.64
at_most = 0.70
"""


def test_parts_named_in_a_file_are_recorded_and_run_again_without_the_originals(tmp_path):
    (tmp_path / "parts.py").write_text(PARTS)
    (tmp_path / "s.toml").write_text(SCENARIO)
    scenario = load_scenario(tmp_path / "s.toml")
    assert load_scenario(save_scenario(scenario, tmp_path / "copy" / "s.toml")) == scenario
    study = run_scenario(scenario, tmp_path / "first")
    assert study.conclusions()["holds"].tolist() == [True]
    (tmp_path / "parts.py").write_text(PARTS.replace("[0, 1, 2]", "[0, 0, 0]"))
    with pytest.raises(InputError, match="different scenario"):
        run_scenario(scenario, tmp_path / "first")
    (tmp_path / "parts.py").unlink()
    again = run_scenario(tmp_path / "first" / "record.toml", tmp_path / "again", jobs=2)
    assert again.results().equals(study.results())
    assert load_study(tmp_path / "first").to_frame().equals(study.to_frame())


def test_a_script_with_its_own_objects_resumes_its_run_which_opens_without_it(tmp_path):
    run = """
from scenarios import Scenario, run_scenario
grid = {"expert": [First(), First(competence_spread=1.0)]}
parameters = {"task": cases(), "n": 20, "truth_units": 1000}
run_scenario(Scenario(model="prediction-sets", audits=[lambda data: 0], parameters=parameters, grid=grid, replications=2), "out")
"""  # noqa: E501
    (tmp_path / "script.py").write_text(PARTS + run)
    for _ in range(2):
        subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    study = load_study(tmp_path / "out")
    assert study.measure("<lambda>", "mean", expert="First(competence_spread=1.0)").value == 0
    with pytest.raises(InputError, match="Run its script again"):
        run_scenario(tmp_path / "out" / "record.toml")


def test_sets_that_do_not_nest_are_judged_by_their_true_harm():
    """Without the likeliest label, the sets miss two cases in four, on which people are right four times in five."""

    def all_but_the_top(data):
        return lambda scores: scores < scores.max(axis=1, keepdims=True)

    study = validate(all_but_the_top, kind="sets", parameters=QUICK | {"task": TASK}, replications=5)
    assert near(study.measure("all_but_the_top", "mean_harm"), 0.5 * 0.8)
    assert study.measure("all_but_the_top", "aided_accuracy").value == pytest.approx(0.5 * 0.8 / 0.9, abs=0.02)
    assert study.measure("all_but_the_top", "set_size").value == 2
    assert study.measure("all_but_the_top", "exceeds_alpha").value == 1
    assert study.measure("certified-sets", "exceeds_alpha").value == 0
    assert "label_in_set" in study.results()


def test_a_policy_an_empty_set_a_refusal_and_a_wrong_shape():
    methods = {
        "policy": lambda data: SetPolicy(ScoreThreshold(), 0.9),
        "empty": lambda data: lambda scores: scores > 1,
        "declines": lambda data: None,
        "own rows": lambda data: data.scores > 0.1,
        "floats": lambda data: lambda scores: scores,
    }
    audits = [{"method": method, "name": name, "kind": "sets"} for name, method in methods.items()]
    study = run_scenario(Scenario(model="prediction-sets", audits=[*audits, "identified"], replications=2))
    assert study.measure("policy", "mean_harm").value == study.measure("identified", "truth").value
    assert near(study.measure("empty", "mean_harm"), 0.75)
    assert study.measure("declines", "certified").value == 0
    assert "not a rule" in study.errors["own rows"]
    assert "not boolean masks" in study.errors["floats"]


def test_a_simulation_of_an_scm_takes_a_baseline_and_a_utility():
    model = SCM(
        dose=Node(lambda u: (u < 0.5).astype(int), Uniform()),
        state=Node(lambda dose, u: np.where(u < 0.1 + 0.2 * dose, "ill", "well"), Uniform()),
    )
    asked = {"do": {"dose": 1}, "outcome": "state"}
    against_none = Simulation.of_scm(model, **asked, baseline={"dose": 0}, utility={"ill": -5, "well": 0})
    assert near(against_none.truth["harm"], 0.2)
    assert near(against_none.truth["outcome_change"], -1)
    assert against_none.observe(0)["dose"].nunique() == 2
    assert near(Simulation.of_scm(model, **asked, good="well").truth["harm"], 0.1)
