"""Each command's time and memory at its usual size and at ten times that, on simulated files; and start-up."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measure import report, seconds

from scm.opm import OPMModel, simulate_logs, simulate_trial
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model

COMMAND = [sys.executable, "-m", "scenarios.cli"]
CASE = "--p-x 0.5,0.5 --untreated 0.8,0.2 --treated 0.8,0.5 --historic 1,1 --threshold 0.6 --good-outcome 1"
UNAIDED = "--scores scores.csv --humans humans.csv --id image_name --label category --prediction answer --alpha 0.05"
GRAPH = "--graph z->d;d->y;d<->y --treatment d --outcome y --good-outcome 1"
ADVICE = "--label label --before before --after after --advice advice --person person --id item"
RECORDS = "records.csv --outcome died --good-outcome 0"
POLICY = "--treatment treatment --outcome outcome --good-outcome 1 --treat above --threshold 0.6"


def write_files(scale: int) -> None:
    n = 1200 * scale
    rng = np.random.default_rng(0)
    study = observe(prediction_set_model(SimulatedTask(classes=16)), n, people=6)
    ids = np.arange(n)
    scores = study["scores"]
    labels = study["labels"]
    pd.DataFrame(scores).assign(image_name=ids, category=labels).to_csv("scores.csv", index=False)
    pd.DataFrame({"image_name": ids.repeat(6), "answer": study["answers"].ravel()}).to_csv("humans.csv", index=False)
    rows = ids.repeat(160)
    sizes = np.tile(np.arange(1, 17).repeat(10), n)
    covered = (scores > scores[ids, labels][:, None]).sum(axis=1)[rows] < sizes
    responses = {"image_name": rows, "set": sizes, "reward": covered & (rng.random(len(rows)) < sizes**-0.1)}
    pd.DataFrame(responses).assign(worker_id=rng.integers(2 * n, size=len(rows))).to_csv("responses.csv", index=False)
    model = OPMModel(
        p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
    )
    trial = simulate_trial(model, 20_000 * scale)
    trial.assign(age=rng.normal(60, 10, len(trial)).round()).to_csv("trial.csv", index=False)
    simulate_logs(model, 10_000 * scale).to_csv("logs.csv", index=False)
    table = pd.DataFrame(rng.normal(size=(1000 * scale, 10)).round(3)).add_prefix("x")
    table.assign(y=table["x0"] + table["x1"] + rng.normal(size=len(table)) > 0).to_csv("table.csv", index=False)
    write_later_files(scale, rng)


def write_later_files(scale: int, rng: np.random.Generator) -> None:
    """For `apply`, `monitor`, `audit graph`, `audit advice`, `audit rollout` and `audit cutoff`."""
    later = observe(prediction_set_model(SimulatedTask(classes=16)), 10_000 * scale, seed=1)
    pd.DataFrame(later["scores"]).assign(category=later["labels"]).to_csv("later.csv", index=False)
    n = 20_000 * scale
    assigned = rng.random(n) < 0.5
    frail = rng.random(n) < 0.3
    took = assigned & (rng.random(n) < 0.9 - 0.3 * frail)
    survived = rng.random(n) < 0.75 + 0.15 * took - 0.3 * frail
    pd.DataFrame({"z": assigned, "d": took, "y": survived}).astype(int).to_csv("instrument.csv", index=False)
    label = rng.random(n) < 0.5
    before = label ^ (rng.random(n) < 0.3)
    advice = label ^ (rng.random(n) < 0.2)
    after = np.where(rng.random(n) < 0.5, advice, before)
    answers = pd.DataFrame({"label": label, "before": before, "advice": advice, "after": after}).astype(int)
    answers.assign(person=np.arange(n) // 40, item=np.arange(n) % 40).to_csv("advice.csv", index=False)
    ward, month = rng.integers(20, size=n), rng.integers(12, size=n)
    score = rng.normal(60, 10, n).round(2)
    records = {"ward": ward, "month": month, "deployed": month > 1 + ward // 2, "died": rng.random(n) < score / 300}
    pd.DataFrame(records).astype(int).assign(score=score).to_csv("records.csv", index=False)


def jobs(scale: int) -> Iterator[tuple[str, str, str]]:
    """Each command, its usual size, and its arguments at `scale` times that."""
    groups = 20 * scale
    risks = ",".join(f"{each:.3f}" for each in np.linspace(0.1, 0.9, groups))
    wide = f"--p-x {','.join([f'1/{groups}'] * groups)} --untreated {risks} --treated {risks} --historic 1"
    yield "audit sets", "1,200 cases, 16 classes, 6 answers each", f"{UNAIDED} --save policy.json"
    yield "apply", "10,000 cases, 16 classes", "policy.json later.csv --out decided.csv"
    yield "monitor", "the same", "policy.json later.csv --label category"
    yield "audit deferral", "as for `audit sets`", UNAIDED
    yield "check experiment", "192,000 answers", "--scores scores.csv --responses responses.csv"
    yield "check expert", "400 cases", f"fresh --instances {400 * scale}"
    yield "audit opm", "20,000 patients, cross-fitted", f"trial.csv {POLICY} --historic all --features x,age"
    yield "audit logs", "20,000 patients", f"logs.csv {POLICY} --period period --score score"
    yield "audit rollout", "20,000 patients, 20 wards", f"{RECORDS} --deployed deployed --cluster ward --period month"
    yield "audit cutoff", "20,000 patients", f"{RECORDS} --score score --threshold 60 --treat above"
    yield "audit graph", "20,000 patients, one instrument", f"instrument.csv {GRAPH}"
    yield "audit advice", "20,000 answers, 500 people", f"advice.csv {ADVICE}"
    yield "audit abstention", "1,000 rows, 400 explained", f"table.csv --target y --max-rows {200 * scale}"
    yield "opm case", "20 groups", f"{wide} --threshold 0.5 --good-outcome 1"
    prevalences = ",".join(map(str, np.linspace(0.1, 0.9, 3 * scale).round(3)))
    yield "opm enumerate", "default grid", f"--prevalence {prevalences}"
    yield "opm power", "4,000 trials per design", f"{CASE} --trials {4000 * scale}"
    yield "opm retrain", "8 rounds", f"{CASE} --rounds {8 * scale}"
    yield "run", "600 cells", f"identification-holds --replications {200 * scale}"


def cost(arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    # Through a small parent, since a child's peak starts from that of the process which made it.
    watch = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", watch, *COMMAND, *arguments.split()], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments[:80]} failed: {done.stderr}")
    return time.perf_counter() - start, int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e3)


def starting(*command: str) -> Callable[[], object]:
    return lambda: subprocess.run(command, check=True, capture_output=True)


def main() -> None:
    """With arguments, only the commands whose names hold one of them."""
    wanted = sys.argv[1:] or [""]
    imports = (starting(sys.executable, "-c", f"import {name}") for name in ("numpy", "scm"))
    numpy, scm, usage = seconds(*imports, starting(*COMMAND, "--help"), repeats=9)
    report("`import scm` against `import numpy`", scm / numpy, at_most=3)
    report("`--help` against `import numpy`", usage / numpy, at_most=3)
    costs: dict[tuple[str, str], list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for scale in (1, 10):
            write_files(scale)
            for name, size, arguments in jobs(scale):
                if any(each in name for each in wanted):
                    costs.setdefault((name, size), []).append(cost(f"{name} {arguments} --report page.html"))
        fixed = {name: cost(name) for name in ("demo", "examples", "lessons", "scenarios") if wanted == [""]}
        os.chdir(Path(folder).parent)
    print("\n| command | usual size | seconds | MB | ten times: seconds | MB |\n|---|---|---|---|---|---|")
    for (name, size), pairs in costs.items():
        print(f"| `{name}` | {size} | " + " | ".join(f"{taken:.1f} | {peak:.0f}" for taken, peak in pairs) + " |")
    for name, (taken, peak) in fixed.items():
        print(f"| `{name}` | has no size | {taken:.1f} | {peak:.0f} | | |")


if __name__ == "__main__":
    main()
