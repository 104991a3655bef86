import pandas as pd
import pytest

from scm.prediction_sets import SimulatedTask, observe, prediction_set_model, simulate_experiment

VERDICTS = {"shared": (False, False), "fresh": (True, False), "misled": (True, True)}
SMALL = ("--classes", 4, "--instances", 100, "--people", 60)


@pytest.fixture
def run(cli, tmp_path):
    """Simulate an experiment, `change` its responses, save it and check it."""

    def check(*flags, expert="shared", change=lambda responses: responses):
        scores, responses = simulate_experiment(prediction_set_model(SimulatedTask(classes=4), expert), 100)
        scores.assign(noise=110).to_csv(tmp_path / "scores.csv", index=False)
        change(responses).to_csv(tmp_path / "responses.csv", index=False)
        files = ("--scores", tmp_path / "scores.csv", "--responses", tmp_path / "responses.csv")
        return cli("check", "experiment", *files, "--where", "noise=110", *flags)

    return check


@pytest.mark.parametrize("expert", VERDICTS)
def test_each_expert_gets_the_right_verdict_from_each_check(cli, run, expert):
    found = cli("check", "expert", expert, *SMALL, "--json").json
    assert (
        tuple(found[name]["verdict"] == "violated" for name in ("counterfactual", "interventional")) == VERDICTS[expert]
    )
    found = run("--json", expert=expert).json
    assert found["verdict"] == ("violated" if VERDICTS[expert][1] else "no violation found")
    assert "never confirm" in found["counterfactual_monotonicity"]
    assert 0 < found["detectable"]["all"] < found["detectable"]["label"]


def test_rewards_and_predictions_give_the_same_answer(run):
    forms = [
        run("--json", "--at", 0.9, expert="misled", change=lambda rows, name=name: rows.drop(columns=name)).json
        for name in ("prediction", "reward")
    ]
    assert forms[0]["at"][0].pop("accuracy_mnl") is None
    assert forms[1]["at"][0].pop("accuracy_mnl") > 0.8
    assert forms[0] == forms[1]


def test_summary_page_and_the_mnl_from_other_answers(run, tmp_path):
    answers = observe(prediction_set_model(SimulatedTask(classes=4)), 100, people=5)["answers"]
    humans = pd.DataFrame(answers).rename_axis("image_name").melt(value_name="said", ignore_index=False)
    humans.to_csv(tmp_path / "humans.csv")
    flags = ("--humans", tmp_path / "humans.csv", "--human-prediction", "said", "--report", tmp_path / "page.html")
    done = run(*flags, change=lambda rows: rows.drop(columns="prediction"))
    assert "With 80% power" in done.out and "accuracy by the simple model" in done.out
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<img") == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.assign(set=rows["set"] + 1), "is not a set size from 1 to 4"),
        (lambda rows: rows.assign(set=2.5), "is not a set size"),
        (lambda rows: rows.assign(reward=~rows["reward"]), "contradicts 'prediction'"),
        (lambda rows: rows.drop(columns="prediction").assign(reward=True), "--allow-outside"),
        (lambda rows: rows.drop(columns="prediction").assign(reward="maybe"), "is not binary"),
        (lambda rows: rows.drop(columns=["reward", "prediction"]), "--reward or --prediction"),
        (lambda rows: rows.assign(image_name=rows["image_name"] + 1), "with no scores"),
        (lambda rows: rows[rows["set"] == 4], "at least two set sizes"),
    ],
)
def test_bad_responses_are_refused(run, change, words):
    done = run(change=change)
    assert done.code == 2 and words in done.err


def test_answers_outside_the_set_need_the_flag_and_repeats_count_once(run):
    assert run(expert="free").code == 2
    assert "outside their set" in run("--allow-outside", expert="free").err
    assert run("--json", change=lambda rows: pd.concat([rows] * 3)).json["by_size"] == run("--json").json["by_size"]


def test_a_users_own_expert(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def steady(appeal, prediction_set, u): return np.where(prediction_set, appeal + u, -np.inf).argmax(axis=1)\n"
        "def fickle(label, prediction_set, u): return np.where(prediction_set.all(1) | (u < 0.5), label, 3 - label)\n"
        "def dice(label): return np.random.default_rng().integers(4, size=len(label))\n"
        "def negative(label): return label - 4\n"
        "def halves(label): return label / 2\n"
    )

    def own(name, *flags):
        return cli("check", "expert", f"{tmp_path / 'own.py'}:{name}", *SMALL, *flags)

    assert own("steady", "--json").json["counterfactual"]["verdict"] == "no violation found"
    done = own("fickle", "--noise", "uniform", "--report", tmp_path / "page.html")
    assert "on average: violated" in done.out
    assert "Cases that violate interventional monotonicity" in (tmp_path / "page.html").read_text(encoding="utf-8")
    for name, words in {"dice": "two answers", "negative": "from 0 to 3", "halves": "whole column"}.items():
        assert words in own(name).err
    assert "does not apply" in cli("check", "expert", "shared", "--strength", 2).err
    assert "'fresh'" in cli("check", "expert", "frehs").err
