"""One simulated site, before and after it got a model."""

import numpy as np
import pandas as pd

from study_generator.rollout_rows import (
    BINARY,
    OUTCOMES,
    Rollout,
    as_rows,
    autoregression,
    direction,
    draw_outcome,
    effect_size,
    pick,
    shuffled,
    usual_mean,
    written,
)

CALENDARS = {"none": ("numbers", "months", "weeks"), "4": ("numbers",), "7": ("days",), "12": ("numbers", "months")}


def draw_series(rng, *, broken=None):
    """`broken` is "shock", for another event at the start, or "bend", for a trend that is not a line."""
    before = round(np.exp(rng.uniform(np.log(24), np.log(200))))
    after = int(rng.integers(3, 25))
    correlation = pick(rng, 0, rng.uniform(0, 0.5), rng.uniform(0.5, 0.8), 0.8)
    flags = _flags(before, correlation, rng)
    period = np.arange(before + after)
    time = period / len(period)
    deployed = period >= before

    wobble = rng.uniform(0.02, 0.06)
    relative = 1 + wobble * autoregression(correlation, period.shape, rng)
    relative += 0.5 * (1 - 2 * time) ** 2 if broken == "bend" else rng.uniform(-0.3, 0.3) * (time - 0.5)
    if broken == "shock":
        relative += 0.25 * deployed
    arguments = {"deployed": "deployed", "outcome": "outcome", "period": "when"}
    if flags["season"] != "none":
        arguments["season"] = int(flags["season"])
        relative += rng.uniform(-0.12, 0.12, arguments["season"])[period % arguments["season"]]
    effect = deployed * effect_size(flags["effect"], rng)
    if flags["effect"] == "growing":
        effect *= 1.5 * (period - before + 1) / after

    kind = flags["outcome"]
    usual = usual_mean(kind, rng) / (1.5 if broken else 1)
    each = period.repeat(_sizes(flags, len(period), rng))
    mean = usual * (relative + effect)[each]
    if flags["rows"] == "one a period" and kind == "numeric":
        outcome = mean + (flags["white noise"] == "yes") * usual * wobble * rng.normal(size=len(mean))
    else:
        outcome = draw_outcome(kind, mean, usual, rng)
    change = usual * effect[each][deployed[each]].mean()

    people = pd.DataFrame({"when": each, "deployed": deployed[each].astype(int), "outcome": outcome})
    rows, weight = as_rows(people, "people" if flags["rows"] == "one a period" else flags["rows"])
    rows["when"] = written(rows["when"].to_numpy(), flags["periods"])
    good, worse = direction(kind, rng)
    return Rollout(flags, shuffled(rows, rng), arguments | weight | good, {"outcome_change": change}, worse * change)


def _flags(before, correlation, rng):
    outcome = pick(rng, *OUTCOMES, "numeric", "numeric")
    rows = pick(rng, "people", "means", "tallies" if outcome in BINARY else "means")
    if outcome == "count" or (outcome == "numeric" and rng.random() < 0.8):
        rows = "one a period"
    season = pick(rng, "none", "none", "4", "7", "12", "12")
    pure = outcome == "numeric" and rows == "one a period" and rng.random() < 0.7
    return {
        "outcome": outcome,
        "rows": rows,
        "effect": pick(rng, "nil", "constant", "growing"),
        "periods before": "24 to 47" if before < 48 else "48 to 99" if before < 100 else "100 to 200",
        "autocorrelation": "0" if correlation == 0 else "under 0.5" if correlation < 0.5 else "0.5 to 0.8",
        "white noise": "no" if pure else "yes",
        "season": season,
        "periods": pick(rng, *CALENDARS[season]),
    }


def _sizes(flags, periods, rng):
    if flags["rows"] == "one a period":
        return np.ones(periods, int)
    typical = rng.integers(30, 200) * (5 if flags["outcome"] == "rare" else 1)
    return np.ceil(typical * rng.lognormal(0, 0.3, periods)).astype(int)
