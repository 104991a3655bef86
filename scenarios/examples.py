"""Small simulated files on which to try each audit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from audits.files import to_csv
from scm import SCM, Node, Normal, Uniform
from scm.cutoff import cutoff_model, simulate_records
from scm.errors import InputError
from scm.opm import OPMModel, simulate_logs, simulate_trial
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model, simulate_experiment
from scm.report.files import write_file
from scm.rollout import Schedule, overruling_model, rollout_model, simulate_decisions, simulate_rollout

CLASSES = np.array(["bird", "cat", "dog", "fox", "frog"])
CASES = 600

CONTENTS = {
    "scores.csv": "a classifier's scores and the true label, with one row per case",
    "answers.csv": "three people's unaided answers to each of those cases",
    "new_scores.csv": "later cases, for a saved policy",
    "responses.csv": "answers to the cases of scores.csv, chosen from sets of each size",
    "trial.csv": "a randomised trial, with each patient's predicted chance of survival",
    "logs.csv": "records from before and after that prediction came to decide who is treated",
    "rollout.csv": "patients of wards that got a model one after another, in random order",
    "series.csv": "one hospital's monthly falls, before and after it got a model",
    "hearings.csv": "hearings at which a model's advice was shown at random, with no outcome for those detained",
    "cutoff.csv": "records from a hospital that treats most patients whose risk score is above 60",
    "watched.csv": "later patients under a saved policy, with one in five held out on usual care",
    "instrument.csv": "a trial in which some did not take what they were assigned",
    "advice.csv": "people's answers before and after a model's advice",
    "loans.csv": "features and a target, for a classifier that may abstain",
}
_UNAIDED = "--scores scores.csv --humans answers.csv --id case --label label --prediction answer --alpha 0.05"
_POLICY = "--treatment treated --outcome survived --good-outcome 1 --score score --treat above --threshold 0.4"
COMMANDS = (
    f"audit sets {_UNAIDED}",
    f"audit deferral {_UNAIDED}",
    "check experiment --scores scores.csv --responses responses.csv --id case --label label",
    f"audit opm trial.csv {_POLICY} --historic all",
    f"audit logs logs.csv {_POLICY} --period period",
    "audit rollout rollout.csv --deployed deployed --outcome died --good-outcome 0 --cluster ward --period month "
    "--randomised",
    "audit rollout series.csv --deployed deployed --outcome falls --higher-is worse --period month --season 12",
    "audit rollout hearings.csv --deployed shown --outcome reoffended --good-outcome 0 --randomised "
    "--decision detained --advice advice",
    "audit cutoff cutoff.csv --score score --threshold 60 --treat above --outcome died --good-outcome 0 "
    "--treatment treated --covariates age",
    "audit graph instrument.csv --graph 'assigned -> took; took -> survived; took <-> survived' --treatment took "
    "--outcome survived --good-outcome 1",
    "audit advice advice.csv --label label --before before --after after --advice advice --person person --id case",
    "audit abstention loans.csv --target repaid --max-rows 50",
)
DEPLOYMENT = (
    f"audit sets {_UNAIDED} --save policy.json",
    "apply policy.json new_scores.csv --out decided.csv",
    "monitor policy.json new_scores.csv --label label",
    "audit opm trial.csv --treatment treated --outcome survived --good-outcome 1 --score score --treat above "
    "--threshold 0.3 --historic all --margin 0.05 --save treatment.json",
    "apply treatment.json trial.csv --out care.csv --hold-out 0.2 --id patient",
    "monitor treatment.json watched.csv --outcome survived --held-out held_out",
)
"""These go in turn: each audit saves the policy that the next two commands read."""


@dataclass(frozen=True)
class Examples:
    """What `write_examples` returns.

    Attributes:
        files: The path of each example file, with a sentence on what it holds.
        commands: Command lines that audit those files, to run in their folder.

    Example:
        >>> from pathlib import Path
        >>> from scenarios import Examples
        >>> examples = Examples({Path("trial.csv"): "A simulated trial."}, commands=())
        >>> [path.name for path in examples.files]
        ['trial.csv']
    """

    files: Mapping[Path, str]
    commands: tuple[str, ...]


def write_examples(folder: str | Path, *, seed: int = 0) -> Examples:
    """Write a small simulated file for each audit. If any of their names is taken by other content, write none.

    Args:
        folder: Where the files go. It is made if need be.
        seed: Fixes the simulated data.

    Returns:
        The files, and commands to try on them.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from scenarios import write_examples
        >>> with TemporaryDirectory() as folder:
        ...     examples = write_examples(folder)
        >>> "trial.csv" in [path.name for path in examples.files], examples.commands[0].split()[:3]
        (True, ['causal-harm', 'audit', 'sets'])
    """
    tables = _study(seed) | _patients(seed)
    tables |= {"instrument.csv": _instrument(seed), "advice.csv": _advice(seed), "loans.csv": _loans(seed)}
    tables |= {"rollout.csv": _rollout(seed), "series.csv": _series(seed), "hearings.csv": _hearings(seed)}
    tables |= {"cutoff.csv": _cutoff(seed), "watched.csv": _watched(seed)}
    contents = {Path(folder, name): to_csv(tables[name]).encode() for name in CONTENTS}
    for path, content in contents.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path} exists, and is not this example. Name another folder.")
    for path, content in contents.items():
        if not path.exists():
            write_file(path, content)
    commands = tuple(f"causal-harm {each}" for each in (*COMMANDS, *DEPLOYMENT))
    return Examples({path: CONTENTS[path.name] for path in contents}, commands)


def _study(seed: int) -> dict[str, pd.DataFrame]:
    model = prediction_set_model(SimulatedTask(classes=len(CLASSES), accuracy=0.82, human_accuracy=0.75))
    study = observe(model, 2 * CASES, people=3, seed=seed)
    scores = pd.DataFrame(study["scores"], columns=CLASSES).map(lambda score: float(f"{score:.6g}"))
    scores.insert(0, "label", CLASSES[study["labels"]])
    scores.insert(0, "case", scores.index + 1)
    answers = {"case": np.arange(1, CASES + 1).repeat(3), "answer": CLASSES[study["answers"][:CASES].ravel()]}
    _, experiment = simulate_experiment(model, CASES, answers=2, workers=100, seed=seed)
    responses = {
        "case": experiment["image_name"] + 1,
        "worker_id": experiment["worker_id"] + 1,
        "set": experiment["set"],
        "prediction": CLASSES[experiment["prediction"].to_numpy()],
    }
    return {
        "scores.csv": scores[:CASES],
        "new_scores.csv": scores[CASES:],
        "answers.csv": pd.DataFrame(answers),
        "responses.csv": pd.DataFrame(responses),
    }


def _patients(seed: int) -> dict[str, pd.DataFrame]:
    """Everyone used to be treated. Treatment helps the frail most, and the policy withdraws it from them."""

    def untreated(x: np.ndarray) -> np.ndarray:
        return np.asarray(1 / (1 + np.exp(0.5 + 1.6 * x)))

    def treated(x: np.ndarray) -> np.ndarray:
        return np.asarray(untreated(x) + 0.25 * (1 - untreated(x)))

    def as_recorded(frame: pd.DataFrame) -> pd.DataFrame:
        columns = {
            "patient": np.arange(1, len(frame) + 1),
            "age": (65 + 9 * frame["x"].to_numpy()).round().astype(int),
            "score": frame["score"].to_numpy().round(6),
            "treated": frame["treatment"].to_numpy(),
            "survived": frame["outcome"].to_numpy(),
        }
        return pd.DataFrame(columns)

    model = OPMModel(features=Normal(), untreated=untreated, treated=treated, historic=1, threshold=0.4, good_outcome=1)
    logs = simulate_logs(model, 2000, seed=seed)
    return {
        "trial.csv": as_recorded(simulate_trial(model, 2000, seed=seed)),
        "logs.csv": as_recorded(logs).assign(period=logs["period"].to_numpy()),
    }


def _instrument(seed: int) -> pd.DataFrame:
    model = SCM(
        frail=Node(lambda u: u < 0.3, Uniform(), latent=True),
        assigned=Node(lambda u: u < 0.5, Uniform()),
        took=Node(lambda assigned, frail, u: assigned & (u < 0.9 - 0.3 * frail), Uniform()),
        survived=Node(lambda took, frail, u: u < 0.75 + 0.15 * took - 0.3 * frail, Uniform()),
    )
    return model.run(model.draw(2000, seed)).observed()[["assigned", "took", "survived"]].astype(int)


def _advice(seed: int) -> pd.DataFrame:
    """Each of 40 people sees each of 30 cases, and takes the advice about half the time."""
    rng = np.random.default_rng(seed)
    person, case = np.indices((40, 30)).reshape(2, -1)
    label = (rng.random(30) < 0.5)[case]
    advice = label ^ (rng.random(30) < 0.2)[case]
    before = label ^ (rng.random(len(case)) < rng.uniform(0.15, 0.45, 40)[person])
    follows = rng.random(len(case)) < rng.uniform(0.2, 0.8, 40)[person]
    answers = {"label": label, "before": before, "advice": advice, "after": np.where(follows, advice, before)}
    named = {name: np.where(values, "fraud", "honest") for name, values in answers.items()}
    return pd.DataFrame({"person": person + 1, "case": case + 1, **named})


def _loans(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    income = rng.lognormal(3.7, 0.4, CASES).round()
    debt = rng.gamma(2, 8, CASES).round()
    housing = rng.choice(["owns", "rents"], CASES)
    standing = 0.08 * income - 0.12 * debt + (housing == "owns") - 1.5
    repaid = np.where(standing + rng.logistic(size=CASES) > 0, "yes", "no")
    columns = {"income": income.astype(int), "debt": debt.astype(int), "age": rng.integers(20, 70, CASES)}
    return pd.DataFrame({**columns, "housing": housing, "repaid": repaid})


def _months(periods: pd.Series[int], first: str) -> np.ndarray:
    return (np.datetime64(first, "M") + periods.to_numpy()).astype("datetime64[D]").astype(str)


def _rollout(seed: int) -> pd.DataFrame:
    """Of 24 wards, 18 get the model in turn. It saves more lives the longer a ward has had it."""
    model = rollout_model(mean=0.25, effect=-0.04, growth=-0.01, cluster_spread=0.03, trend=0.003, wobble=0.01)
    rows = simulate_rollout(model, Schedule.staggered(24, 12, 40, before=3, never=6), seed=seed)
    columns = {"ward": rows["cluster"] + 1, "month": _months(rows["period"], "2024-01")}
    return pd.DataFrame({**columns, "deployed": rows["deployed"], "died": rows["outcome"]})


def _series(seed: int) -> pd.DataFrame:
    """Falls were already becoming rarer. The model prevents twelve more a month."""
    model = rollout_model(mean=90, spread=2, effect=-12, trend=-0.2, season_size=8, wobble=4, autocorrelation=0.4)
    rows = simulate_rollout(model, Schedule.series(72, 12), seed=seed)
    falls = rows["outcome"].round().astype(int)
    return pd.DataFrame({"month": _months(rows["period"], "2018-01"), "deployed": rows["deployed"], "falls": falls})


def _hearings(seed: int) -> pd.DataFrame:
    """Judges follow advice to detain more readily than advice to release."""
    rows = simulate_decisions(overruling_model(advises=0.45, reliance=0.6, reassurance=0.2), 3000, seed=seed)
    return rows.astype("Int64").rename(columns={"decision": "detained", "outcome": "reoffended"})


def _cutoff(seed: int) -> pd.DataFrame:
    model = cutoff_model(effect=-1.5, always_treated=0.05, never_treated=0.15, point=1)
    return simulate_records(model, 12_000, seed=seed).astype(int)


def _watched(seed: int) -> pd.DataFrame:
    """Later patients, one in five held out. Going without treatment now costs far more than it did in the trial."""
    rng = np.random.default_rng(seed)
    score = rng.uniform(0.26, 0.6, 4000).round(6)
    held_out = rng.random(len(score)) < 0.2
    treat = held_out | (score > 0.3)
    survived = rng.random(len(score)) < score + 0.2 - 0.35 * ~treat
    columns = {"treat": treat, "held_out": held_out, "survived": survived}
    return pd.DataFrame({"patient": np.arange(2001, 6001), "score": score} | {k: 1 * v for k, v in columns.items()})
