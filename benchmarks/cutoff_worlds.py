"""Simulated records under a threshold, drawn at random, with their true effects. It shares no code with the product."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

KINDS = {
    "rows": [500, 2_000, 8_000, 30_000],
    "scores": ["continuous", "continuous", "continuous", "100 points", "heaped", "20 points", "10 points", "leaves"],
    "density": ["uniform", "normal", "skewed"],
    "shape": ["line", "parabola", "wave", "bend", "exponential"],
    "outcome": ["normal", "skewed", "binary", "binary", "rare"],
    "compliance": ["sharp", "sharp", "sharp", "strong", "strong", "weak"],
    "clusters": [0, 0, 0, 8, 20, 100],
    "covariates": [False, True],
    "missing": [False, False, True],
    "effect": ["none", "helps", "harms"],
}
POINTS = {"100 points": 100, "heaped": 100, "20 points": 20, "10 points": 10}
LEAVES = 60
TRUTH_ROWS = 100_000


@dataclass(frozen=True)
class World:
    """The audit's `table` and `arguments`, the `kind` of world, and the true jump and effect among compliers."""

    table: pd.DataFrame
    arguments: dict
    kind: dict
    jump: float
    among_compliers: float


def draw_world(seed, *, sorting=0.0, odd_heaps=0.0, **fixed):
    """A world of a random kind, but for what is `fixed`. A higher outcome is better.

    With `sorting`, that share of the fitter half of those just short of the treated side cross over to it. With
    `odd_heaps`, those whose score was rounded or is a default do so much worse.
    Each of a tree's "leaves" lies a little off the curve.
    """
    rng = np.random.default_rng([22, seed])
    kind = {name: levels[rng.integers(len(levels))] for name, levels in KINDS.items()} | fixed
    n = kind["rows"]
    points = POINTS.get(kind["scores"], 0)
    score, is_heaped = _scores(rng, kind, points)
    leaf = np.unique(score, return_inverse=True)[1]
    threshold = float(np.quantile(score, rng.uniform(0.3, 0.7)))
    if points:
        threshold = float(np.clip(np.floor(threshold), 2, points - 5) + rng.choice([0, 0.5]))
    if kind["scores"] == "default":
        is_heaped = rng.random(n) < 0.05
        score[is_heaped] = threshold + rng.uniform(-0.3, 0.3) * score.std()
    sign = rng.choice([-1, 1])
    distance = sign * (score - threshold) / score.std()
    on_side = (score > threshold) == (sign > 0)

    curve = _curve(rng, kind["shape"])
    size = {"none": 0, "helps": 1, "harms": -1}[kind["effect"]] * rng.uniform(0.2, 0.8)
    tilt, turn = rng.normal(0, 0.2), rng.normal(0, 0.1)
    base = {"binary": rng.uniform(-1.2, 1.2), "rare": rng.uniform(-4.2, -3)}.get(kind["outcome"], 0)
    always, never = {"sharp": (0, 0), "strong": rng.uniform(0, 0.2, 2), "weak": rng.uniform(0.3, 0.45, 2)}[
        kind["compliance"]
    ]
    site_spread, effect_spread = (
        (rng.uniform(0.1, 0.5), rng.uniform(0, 0.3) * abs(size)) if kind["clusters"] else (0, 0)
    )

    def mean_outcome(distance, side, fitness, ward, site, site_effect, own):
        treated = (ndtr(fitness) < always) | (side & (ndtr(fitness) < 1 - never))
        effect = size * (1 + 0.3 * fitness) + effect_spread * site_effect + tilt * distance + turn * distance**2
        index = base + curve(distance) + 0.6 * fitness + 0.3 * (ward == 1) + site_spread * site + own
        index += treated * effect
        return treated, expit(index) if kind["outcome"] in ("binary", "rare") else index

    fitness = rng.normal(size=n)
    ward = rng.integers(4, size=n)
    sites = max(kind["clusters"], 1)
    shares = rng.uniform(0.4, 1.6, sites)
    site = rng.choice(sites, n, p=shares / shares.sum())
    if sorting:
        step = max(round(0.2 * score.std()), 1) if points else 0.2 * score.std()
        crosses = ~on_side & ((score + sign * step > threshold) == (sign > 0))
        crosses &= (fitness > 0) & (rng.random(n) < sorting)
        score, on_side = score + sign * step * crosses, on_side | crosses
    own, leaf_spread = -odd_heaps * is_heaped, 0.0
    if kind["scores"] == "leaves":
        leaf_spread = rng.uniform(0.05, 0.25)
        own = rng.normal(0, leaf_spread, LEAVES)[leaf]
    treated, mean = mean_outcome(distance, on_side, fitness, ward, *rng.normal(size=(2, sites))[:, site], own)
    outcome = _outcomes(rng, kind["outcome"], mean, distance)
    if kind["missing"]:
        outcome[rng.random(n) < expit(-2 + 0.3 * distance)] = np.nan

    people = (rng.normal(size=TRUTH_ROWS), rng.integers(4, size=TRUTH_ROWS), *rng.normal(size=(2, TRUTH_ROWS)))
    people += (leaf_spread * rng.normal(size=TRUTH_ROWS),)
    (took, with_rule), (took_anyway, without) = (mean_outcome(0.0, side, *people) for side in (True, False))
    jump = float(np.mean(with_rule - without))

    columns = {"score": score, "outcome": outcome, "treated": 1 * treated, "site": site}
    columns |= {"age": 60 - 8 * fitness + 3 * distance + rng.normal(0, 5, n), "ward": np.array(list("abcd"))[ward]}
    arguments = {"score": "score", "threshold": threshold, "treat": "above" if sign > 0 else "below"}
    arguments |= {"outcome": "outcome"}
    arguments |= {"good_outcome": 1} if kind["outcome"] in ("binary", "rare") else {"higher_is": "better"}
    arguments |= {"treatment": "treated"} if kind["compliance"] != "sharp" else {}
    arguments |= {"cluster": "site"} if kind["clusters"] else {}
    arguments |= {"covariates": ["age", "ward"]} if kind["covariates"] else {}
    return World(pd.DataFrame(columns), arguments, kind, jump, jump / float(np.mean(took & ~took_anyway)))


def _scores(rng, kind, points):
    """The scores, and whose was rounded."""
    n = kind["rows"]
    shape = {"uniform": (1, 1), "normal": (5, 5), "skewed": (2, 4)}[kind["density"]]
    score = rng.choice(rng.beta(*shape, LEAVES), n) if kind["scores"] == "leaves" else rng.beta(*shape, n)
    if points:
        score = np.floor(points * score)
    is_rounded = rng.random(n) < 0.25 * (kind["scores"] == "heaped")
    return np.where(is_rounded, 5 * np.round(score / 5), score), is_rounded


def _curve(rng, shape):
    """The untreated outcome, by the distance from the threshold in deviations of the score."""
    slope, size, phase = rng.normal(0, 0.5), rng.choice([-1, 1]) * rng.uniform(0.5, 1), rng.uniform(-1, 1)
    return {
        "line": lambda x: slope * x,
        "parabola": lambda x: slope * x + 0.3 * size * x**2,
        "wave": lambda x: slope * x + 0.5 * size * (np.sin(2 * x + 3 * phase) - np.sin(3 * phase)),
        "bend": lambda x: size * (np.tanh(1.5 * (x - phase)) + np.tanh(1.5 * phase)),
        "exponential": lambda x: 0.5 * size * np.expm1(0.8 * x),
    }[shape]


def _outcomes(rng, outcome, mean, distance):
    if outcome in ("binary", "rare"):
        return 1.0 * (rng.random(len(mean)) < mean)
    noise = rng.normal(size=len(mean)) if outcome == "normal" else rng.exponential(size=len(mean)) - 1
    return mean + rng.uniform(0.3, 1) * (1 + 0.3 * np.tanh(distance)) * noise
