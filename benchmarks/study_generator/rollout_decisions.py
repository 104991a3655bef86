"""Simulated trials of showing advice to people who decide whether to step in.

A case has one of a few records, which the model sees, and one of a few impressions, which only the person gets. The
truth is a sum over those kinds of case, so it is exact.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from study_generator.rollout_rows import Rollout, as_rows, pick, shuffled

RECORDS = 7
IMPRESSIONS = 3


def draw_decisions(rng, *, broken=False):
    """Where randomisation is `broken`, the advice tends to be shown for cases with a bad record."""
    flags = {
        "outcome": pick(rng, "binary", "binary", "rare"),
        "effect": pick(rng, "nil", "follows both ways", "follows alarms", "follows all-clears"),
        "judges": "none" if broken else pick(rng, "none", "none", "see both arms", "randomised"),
        "rows": pick(rng, "people", "people", "tallies"),
        "covariates": pick(rng, "none", "none", "record"),
        "hidden outcomes": pick(rng, "blank", "recorded as good"),
    }
    record, impression = np.indices((RECORDS, IMPRESSIONS)).reshape(2, -1)
    on_record = rng.uniform(0.15, 0.6) * (record - RECORDS // 2)
    in_private = rng.uniform(0, 1.2) * (impression - IMPRESSIONS // 2)
    risk = expit((-3.8 if flags["outcome"] == "rare" else rng.uniform(-1.5, 0)) + on_record + in_private)
    advice = record >= rng.integers(3, RECORDS)
    alone = expit(rng.uniform(-2, 0) + rng.uniform(0, 1.5) * on_record + rng.uniform(0, 2) * in_private)
    follows = {"nil": 0, "follows both ways": 1, "follows alarms": advice, "follows all-clears": ~advice}
    adopts = rng.uniform(0.2, 0.9) * follows[flags["effect"]]
    truth = _truth(risk, advice, alone, alone + adopts * (advice - alone))

    n = int(rng.integers(500, 5000))
    judges = int(rng.integers(8, 61))
    kind = rng.integers(len(risk), size=n)
    judge = rng.choice(judges, n, p=rng.dirichlet(np.full(judges, 4)))
    # Judges differ in harshness. It enters in a straight line, so it averages out of the truth.
    harshness = rng.uniform(-0.6, 0.6, judges)[judge] * (flags["judges"] != "none")
    own = alone[kind] + harshness * np.minimum(alone, 1 - alone)[kind]
    shown = rng.random(n) < (expit(0.5 * (record[kind] - RECORDS // 2)) if broken else pick(rng, 0.5, 0.5, 0.3))
    if flags["judges"] == "randomised":
        shown = (rng.permutation(judges) < judges // 2)[judge]
    decision = rng.random(n) < own + shown * (adopts * np.ones(len(risk)))[kind] * (advice[kind] - own)
    failed = (rng.random(n) < risk[kind]) & ~decision

    rows = pd.DataFrame({"shown": shown, "advice": advice[kind], "decision": decision, "outcome": failed}).astype(int)
    arguments = {"deployed": "shown", "outcome": "outcome", "decision": "decision", "advice": "advice"}
    if flags["judges"] != "none":
        rows["judge"] = judge
        arguments["cluster"] = "judge"
    if flags["covariates"] != "none" and not broken:
        rows["record"] = record[kind]
        arguments["covariates"] = ["record"]
    rows, weight = as_rows(rows, flags["rows"])
    good = pick(rng, 0, 1)
    if good:
        rows["outcome"] = 1 - rows["outcome"]
    if flags["hidden outcomes"] == "blank":
        rows["outcome"] = rows["outcome"].mask(rows["decision"] == 1)
    arguments |= weight | {"good_outcome": good, "randomised": True}
    return Rollout(flags, shuffled(rows, rng), arguments, truth, max(truth["missed"], truth["needless"]))


def _truth(risk, advice, alone, aided):
    """Changes from the person alone. For the model alone, also the ends of what endless data could show."""

    def missed(steps_in):
        return np.mean(risk * (1 - steps_in))

    def needless(steps_in):
        return np.mean((1 - risk) * steps_in)

    truth = {}
    # Of the cases that the model would leave alone, some were seen in neither arm. They may all be fine, or none.
    seen = max(((1 - steps_in) * ~advice for steps_in in (alone, aided)), key=np.sum)
    unseen = ~advice - seen
    for error in (missed, needless):
        name = error.__name__
        truth[name] = error(aided) - error(alone)
        truth[f"alone_{name}"] = error(advice) - error(alone)
        truth[f"least_{name}"] = truth[f"alone_{name}"] - np.mean(unseen * risk)
        truth[f"most_{name}"] = truth[f"alone_{name}"] + np.mean(unseen * (1 - risk))
    return truth
