"""The monitor's false alarms and delay, by simulation, and `apply` on a million rows beside pandas.

Run `python benchmarks/deployment.py [alarms] [apply] [REPLICATIONS]`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import report
from reading import AUDIT, COMMAND, compare, cost, write_study

from audits import UnaidedData, monitor, save_policy
from audits.deferral import audit_deferral
from audits.prediction_sets import audit_sets

CLASSES = 6
STREAM = 10_000
POPULATION = 100_000
COPY = "import pandas; pandas.read_csv('{}').to_csv('copy.csv', index=False)"
WRITE_TRIAL = """
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
n = 1_000_000
trial = pd.DataFrame({"id": range(n), "risk": rng.random(n), "age": rng.integers(40, 90, n)})
trial["arm"] = rng.integers(2, size=n)
trial["alive"] = (rng.random(n) < 0.3 + 0.3 * trial["arm"]).astype(int)
trial.to_csv("people.csv", index=False)
trial[:2000].to_csv("trial.csv", index=False)
"""
TRIAL = "audit opm trial.csv --treatment arm --outcome alive --good-outcome 1 --historic none --score risk"


def cases(n: int, rng: np.random.Generator) -> UnaidedData:
    """A classifier that is right about 70% of the time, and one answer per case from people who are as good."""
    truth = rng.integers(CLASSES, size=n)
    weights = np.exp(1.8 * (rng.normal(size=(n, CLASSES)) + 1.8 * np.eye(CLASSES)[truth]))
    answers = np.where(rng.random(n) < 0.65, truth, rng.integers(CLASSES, size=n))
    return UnaidedData(weights / weights.sum(axis=1, keepdims=True), truth, answers)


def columns(data: UnaidedData, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {**dict(zip(data.classes, data.scores[rows].T, strict=True)), "truth": data.labels[rows]}


def alarms(folder: Path, replications: int) -> None:
    """Each replication audits, saves and monitors. A doubled rate draws the failing cases twice as often."""
    rng = np.random.default_rng(0)
    population = cases(POPULATION, rng)
    everyone = columns(population, np.arange(POPULATION))
    for audit, n in ((audit_sets, 300), (audit_sets, 1000), (audit_sets, 5000), (audit_deferral, 1000)):
        rates = []
        false_alarms = []
        limits_too_low = []
        delays = {0: [], 2000: []}
        for _ in range(replications):
            policy = save_policy(audit(cases(n, rng), alpha=0.05), folder / "policy.json")
            decisions = policy.decide(everyone)
            if policy.kind == "sets":
                failed = ~decisions[np.arange(POPULATION), population.labels]
            else:
                failed = ~decisions & ~population.classifier_right
            rate = failed.mean()
            rates.append(rate)
            usual = rng.integers(POPULATION, size=STREAM)
            quiet = monitor(policy, columns(population, usual), label="truth")
            false_alarms.append(quiet.alarm)
            true_rates = (rate, 1 - population.classifier_right.mean())
            limits_too_low.append(any(np.less([watch.limit for watch in quiet.watches], true_rates)))
            chances = np.where(failed, 2, (1 - 2 * rate) / (1 - rate)) / POPULATION
            doubled = rng.choice(POPULATION, STREAM, p=chances)
            for start, found in delays.items():
                rows = np.concatenate([usual[:start], doubled])
                at = monitor(policy, columns(population, rows), label="truth").alarm_at
                found.append(np.inf if at is None else at - start)
        what = f"{audit.__name__}, {n:,} cases, failure rate {np.mean(rates):.1%}"
        report(f"{what}: false alarms in {STREAM:,} rows", np.mean(false_alarms), at_most=0.05)
        report(f"{what}: a limit below the true rate", np.mean(limits_too_low), at_most=0.035)
        for start, found in delays.items():
            report(f"{what}, doubled after {start:,} rows: share noticed", np.isfinite(found).mean())
            report(f"{what}, doubled after {start:,} rows: median delay", np.quantile(found, 0.5, method="higher"))


def apply(folder: Path, _: int) -> None:
    write_study(folder, 2000, 4)
    cost([*COMMAND, *AUDIT.split(), "--save", "sets.json"], folder)
    write_study(folder, 1_000_000, 4)
    cost([sys.executable, "-c", WRITE_TRIAL], folder)
    cost([*COMMAND, *TRIAL.split(), "--treat", "above", "--threshold", "0.5", "--save", "treat.json"], folder)
    for policy, file in (("sets", "scores.csv"), ("treat", "people.csv")):
        ours = [*COMMAND, "apply", f"{policy}.json", file, "--out", f"{policy}.csv"]
        compare(
            f"apply, {policy}, a million rows", ours, [sys.executable, "-c", COPY.format(file)], folder, at_most=1.5
        )


if __name__ == "__main__":
    parts = {"alarms": alarms, "apply": apply}
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 200)
    with tempfile.TemporaryDirectory() as scratch:
        for name in [word for word in sys.argv[1:] if word in parts] or parts:
            parts[name](Path(scratch), count)
