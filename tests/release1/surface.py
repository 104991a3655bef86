"""The commands that are pinned for release 1, which is commit 7f6f467, and their inputs. See `tests/pins.py`."""

import numpy as np
import pandas as pd

UNAIDED = "--scores scores.csv --humans answers.csv --id case --label truth --prediction answer"
TRIAL = "trial.csv --treatment arm --outcome alive --good-outcome 1"
CASE = "--p-x 0.5,0.5 --untreated 0.8,0.2 --treated 0.8,0.5 --historic 1,1 --threshold 0.6 --good-outcome 1"
IMAGENET = (
    "--scores data/imagenet16h/classifier_scores.csv.gz --humans data/imagenet16h/human_predictions.csv "
    "--id image_name --label category --prediction participant_classification "
    "--where noise_level=110 --where model_name=vgg19"
)
COMMANDS = {
    "sets": f"audit sets {UNAIDED} --alpha 0.05 --at 0.9 --by site",
    "sets-confidence": f"audit sets {UNAIDED} --alpha 0.1 --confidence 0.9 --predictor aps --severity cat=2",
    "sets-interventional": f"audit sets {UNAIDED} --alpha 0.4 --assume interventional",
    "sets-saps": f"audit sets {UNAIDED} --alpha 0.05 --predictor saps --seed 3",
    "sets-imagenet": f"audit sets {IMAGENET} --alpha 0.01 --at 0.95",
    "deferral": f"audit deferral {UNAIDED} --alpha 0.05 --at 0.6",
    "experiment": "check experiment --scores scores.csv --responses responses.csv --id case --label truth --at 0.9",
    "expert": "check expert fresh --classes 4 --instances 60 --people 40 --seed 3",
    "opm": f"audit opm {TRIAL} --historic all --score risk --treat above --threshold 0.5 --by site --sweep 4",
    "opm-mixed": f"audit opm {TRIAL} --historic usual --score risk --treat below --share 0.4 --sweep 4",
    "opm-features": f"audit opm {TRIAL} --historic none --features age,site --treat above --share 0.5 --sweep 4",
    "logs": f"audit logs {TRIAL} --period period --score risk --treat above --threshold 0.5 --by site",
    "abstention": "audit abstention trial.csv --target arm --ignore alive,period --max-rows 20 --neighbours 100",
    "case": f"opm case {CASE}",
    "enumerate": "opm enumerate --prevalence 0.2,0.5 --search-cases 30 --seed 3",
    "power": f"opm power {CASE} --clusters 6,20 --sizes 50 --trials 300 --seed 3",
    "retrain": f"opm retrain {CASE} --rounds 3 --patients 500 --seed 3",
    "run": "run harmed-minority --replications 3 --out run --seed 3",
    "demo": "demo --out demo",
    "reproduce": "reproduce sets --data data --out papers --splits 2",
}
PROGRAMS = {}
LEFT_OUT = []


def write_inputs(folder):
    """Simulated files that owe nothing to the product's own models."""
    rng = np.random.default_rng(7)
    n = 300
    names = np.array(["cat", "dog", "fox", "owl"])
    truth = rng.integers(4, size=n)
    weights = np.exp(rng.normal(size=(n, 4)) + 2 * np.eye(4)[truth])
    scores = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), columns=names).round(8)
    scores = scores.assign(case=range(n), truth=names[truth], site=rng.choice(["north", "south"], n))
    scores.to_csv(folder / "scores.csv", index=False)

    case = np.arange(n).repeat(4)
    answer = np.where(rng.random(case.size) < 0.7, truth[case], rng.integers(4, size=case.size))
    pd.DataFrame({"case": case, "answer": names[answer]}).to_csv(folder / "answers.csv", index=False)

    case = np.arange(n).repeat(8)
    size = np.tile([1, 2, 3, 4], 2 * n)
    rank = (weights > weights[np.arange(n), truth][:, None]).sum(axis=1) + 1
    reward = (rank[case] <= size) & (rng.random(case.size) < 1.1 - size / 10)
    responses = {"case": case, "set": size, "reward": reward, "worker_id": range(case.size)}
    pd.DataFrame(responses).to_csv(folder / "responses.csv", index=False)

    n = 1200
    risk = rng.uniform(0.1, 0.7, n).round(4)
    arm = rng.integers(2, size=n)
    alive = (rng.random(n) < risk + 0.15 * arm).astype(float)
    alive[rng.random(n) < 0.03] = np.nan
    trial = pd.DataFrame({"arm": arm, "alive": alive, "risk": risk, "age": (90 - 50 * risk).round()})
    trial = trial.assign(site=rng.choice(["north", "south"], n), usual=rng.integers(2, size=n))
    trial.assign(period=rng.choice(["before", "after"], n)).to_csv(folder / "trial.csv", index=False)
