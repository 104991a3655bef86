"""How often the figures on a score's worth hold the truth of an `OPMModel`, and what the lottery's curve costs.

Run it with the number of simulated worlds for each design, and then any names of designs, or "random" or "speed". Each
world has risks, effects and a capacity of its own. Intervals should hold 93% to 97% of the time.
"""

import math
import sys
import time
from unittest import mock

import numpy as np
import pandas as pd
from measure import report, seconds
from scipy.special import expit

from audits.opm import audit_opm
from audits.opm.estimation.lottery import Lottery
from scm.opm import OPMModel, simulate_records, simulate_target, simulate_trial, true_effects

PEOPLE = 2_000
GRADES = np.linspace(-2.5, 2.5, 101)
COLUMNS = {"treatment": "treatment", "outcome": "outcome", "score": "score", "treat": "above", "sweep": 0}
DESIGNS = ("trial", "number", "censoring", "clusters", "confounders", "weights", "target", "target, care as given")
FITTED = ("confounders", "target", "target, care as given")
"""These fit models for each outcome, so they are audited on one. The random studies give them several."""


def shares(centre):
    density = np.exp(-((GRADES - centre) ** 2) / 2)
    counts = np.rint(1e6 * density / density.sum())
    counts[50] += 1e6 - counts.sum()
    return (counts / 1e6).tolist()


def by_subgroup(values, step):
    return np.column_stack([values, values + step])


def world(design, rng, *, useless=False):
    """A drug that helps the sick most, and makes some bleed. The sick are more often without a score."""
    index = by_subgroup(rng.uniform(-1.5, -0.5) + rng.uniform(0.5, 1) * GRADES, 0.3)
    gain = rng.uniform(0.3, 0.8) + rng.uniform(0, 0.4) * GRADES[:, None]
    score = expit(index[:, 0])
    if useless:
        index, gain = np.full_like(index, index[50, 0]), gain[50]
    parts = {"untreated": expit(index), "treated": expit(index - gain), "good_outcome": 0}
    if design == "number":
        parts = {"untreated": index, "treated": index - gain, "higher_is": "worse"}
    parts = {name: value.round(6).tolist() if isinstance(value, np.ndarray) else value for name, value in parts.items()}
    parts |= {"p_x": shares(0), "p_subgroup": [0.6, 0.4], "score": score.round(6).tolist(), "historic": 0}
    parts["threshold"] = round(float(score[rng.integers(35, 65)]), 6) + 1e-7
    if not useless:
        bleeding = {"untreated": 0.05, "treated": round(rng.uniform(0.12, 0.2), 3), "good_outcome": 0}
        parts |= {"also": {"bleed": bleeding}, "unscored": expit(0.5 * GRADES - 2).round(6).tolist()}
        parts["no_score"] = str(rng.choice(["usual", "treated", "untreated"]))
    if design == "censoring":
        parts |= {"horizon": 1, "dropout": 0.3}
    if design == "clusters":
        parts["icc"] = 0.02
    if design in ("confounders", "target, care as given"):
        parts["historic"] = expit(0.6 * GRADES - 1).round(6).tolist()
    if design.startswith("target"):
        parts["shifted_p_x"] = shares(rng.uniform(0.2, 0.7))
    return OPMModel(**parts)


def audited(design, model, seed, *, alone=False):
    options = {"historic": "none", "threshold": model.cutoff, "by": "subgroup", "no_score": model.no_score}
    options |= {"good_outcome": model.good_outcome, "higher_is": model.higher_is, "repeats": 1}
    options["also"] = None if alone or model.also is None else {"bleed": 0}
    study = {}
    if design == "censoring":
        options |= {"time": "time", "horizon": 1}
    if design == "clusters":
        study = {"clusters": 40, "randomise": "clusters"}
        options["cluster"] = "cluster"
    if design == "weights":
        study = {"sampling": expit(0.7 * GRADES).round(6).tolist()}
        options["weight"] = "weight"
    if design.startswith("target"):
        options |= {"target": simulate_target(model, PEOPLE, seed=seed), "covariates": ["x"]}
    if design in ("confounders", "target, care as given"):
        options |= {"historic": "given", "confounders": ["x"], "covariates": None}
        return audit_opm(simulate_records(model, PEOPLE, seed=seed), **COLUMNS, **options)
    return audit_opm(simulate_trial(model, PEOPLE, seed=seed, **study), **COLUMNS, **options)


def holding_together(audit, truth):
    """Of an audit with two outcomes. Their intervals share the error rate, so they must hold together."""
    pairs = [
        (audit.outcome_change, truth.outcome_change),
        (audit.other_outcomes["bleed"], truth.other_outcomes["bleed"]),
    ]
    held = {"both outcomes": all(found.low <= value <= found.high for found, value in pairs)}
    for trade in audit.trades:
        ratio = -truth.outcome_change / truth.other_outcomes["bleed"]
        if trade.better == "outcome":
            held["trade"] = trade.ratio.low <= ratio <= trade.ratio.high
    return held


def holding_alone(audit, truth):
    """Whether each interval of an audit with one outcome holds its truth."""
    found = {name: getattr(audit, name) for name in ("outcome_change", "against_lottery", "against_everyone")}
    found["risk_ratio"] = audit.risk_ratio
    wanted = {name: getattr(truth, name) for name in found}
    found["outcome of the unscored"] = audit.unscored.outcome_before
    wanted["outcome of the unscored"] = truth.unscored["outcome_without"]
    if audit.unscored.n_changed:
        found["change in the unscored"] = audit.unscored.outcome_change
        wanted["change in the unscored"] = truth.unscored["outcome_change"]
    held = {name: each.low <= wanted[name] <= each.high for name, each in found.items() if each is not None}
    curve = audit.lottery_curve.assign(truth=[each["against_lottery"] for each in truth.lottery_curve])
    curve = curve[curve["low"] < curve["high"]]
    held["the whole curve"] = bool(curve["truth"].between(curve["low"], curve["high"]).all())
    first = audit.subgroups.iloc[0]
    if not math.isnan(first["calibration_gap"]):
        gap = truth.subgroups[0]["calibration_gap"]
        held["a subgroup's calibration"] = first["calibration_low"] <= gap <= first["calibration_high"]
    needed = audit.number_needed
    if needed is not None and truth.number_needed is not None:
        is_same_way = (needed.to == "treat") == (truth.outcome_change < 0)
        limits = (needed.low, needed.high) if is_same_way else (needed.opposite, math.inf)
        held["number_needed"] = limits[0] <= truth.number_needed <= limits[1]
    return held


def coverage(design, worlds):
    held = []
    for seed in range(worlds):
        model = world(design, np.random.default_rng(seed))
        alone = audited(design, model, seed, alone=True)
        truth = true_effects(model, thresholds=alone.lottery_curve["threshold"])
        held.append(holding_alone(alone, truth))
        if design not in FITTED:
            held[-1] |= holding_together(audited(design, model, seed), truth)
    for name, share in pd.DataFrame(held).astype(float).mean().items():
        report(f"{design}: {name} holds, %", 100 * share, at_least=93, at_most=97)


def random_scores(design, worlds):
    """Everyone has one risk and one effect, so the score is a column of random numbers, and the subgroups are alike."""
    audits = [audited(design, world(design, np.random.default_rng(seed), useless=True), seed) for seed in range(worlds)]
    report(f"{design}: a useless score is beneficial, %", 100 * np.mean([a.verdict == "beneficial" for a in audits]))
    beats = np.mean([each.lottery_verdict == "beneficial" for each in audits])
    report(f"{design}: it beats the lottery, %", 100 * beats, at_most=5)
    anywhere = np.mean([(each.lottery_curve["high"] < 0).any() for each in audits])
    report(f"{design}: it does so at some capacity, %", 100 * anywhere, at_most=5)
    differs = np.mean([each.heterogeneity.treatment_p_value < 0.05 for each in audits])
    report(f"{design}: the effect is said to differ between like subgroups, %", 100 * differs)


def speed():
    """Against the same audit without the curve, and without the three comparisons at the audited threshold too."""
    rng = np.random.default_rng(0)
    for n, options in ((2_000, {}), (30_000, {}), (1_000_000, {}), (30_000, {"covariates": ["x"]})):
        x = rng.normal(size=n)
        treated = rng.random(n) < 0.5
        rows = {"x": x, "score": expit(x - 2), "treatment": treated, "outcome": rng.random(n) < expit(x - 2 - treated)}
        options = COLUMNS | options | {"sweep": 21, "good_outcome": 0, "historic": "none", "share": 0.4}

        def whole(rows=rows, options=options):
            audit_opm(rows, **options)

        def without_curve():
            with mock.patch.object(Lottery, "curve", lambda *_: None):
                whole()

        def without_either():
            with mock.patch.object(Lottery, "figures", lambda *_: {}):
                without_curve()

        turns = 7 if n > 10**5 or "covariates" in options else 30
        times = seconds(whole, without_curve, without_either, repeats=turns, clock=time.process_time)
        name = f"{n:,} rows{' with covariates' if 'covariates' in options else ''}"
        report(f"{name}: time that the curve adds, %", 100 * (times[0] / times[1] - 1), at_most=20)
        report(f"{name}: the same with the three comparisons, %", 100 * (times[0] / times[2] - 1))


def main(worlds, parts):
    for design in DESIGNS:
        if design in parts:
            coverage(design, worlds)
    for design in ("trial", "censoring", "clusters", "weights", "confounders", "target") if "random" in parts else ():
        random_scores(design, worlds)
    if "speed" in parts:
        speed()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000, sys.argv[2:] or [*DESIGNS, "random", "speed"])
