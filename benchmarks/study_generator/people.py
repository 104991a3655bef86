"""Simulated people before treatment: their columns, scores, risk, chance of treatment and response to it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from study_generator.clusters import Clusters, draw_clusters
from study_generator.columns import Column, numbers, typed_column, with_missing_cells

LEAST_CHANCE = 0.05


@dataclass(frozen=True)
class People:
    """One value for each person.

    `pull` is the part of their risk that the columns explain, and `entry` is when they entered, from 0 to 1. `risk`
    raises the outcome on the scale of its link. `benefit` is how far treatment moves it the good way on that scale.
    `usual` is the chance of treatment under the historic care. `shown` is the score in standard units, and 0 for
    those whose score is `blank`.
    """

    columns: dict[str, Column]
    clusters: Clusters
    region: np.ndarray
    entry: np.ndarray
    score: np.ndarray
    rival: np.ndarray
    pull: np.ndarray
    risk: np.ndarray
    benefit: np.ndarray
    chance: np.ndarray
    usual: np.ndarray
    shown: np.ndarray
    blank: np.ndarray

    def treated_if_blank(self, no_score):
        """The chance of treatment that this rule gives to a person with no score."""
        return self.usual if no_score == "usual" else float(no_score == "treated")


def draw_people(flags, rows, seed, rng, n, *, population=False, sites=None):
    """`n` people of the world that `seed` fixes, whose study has `rows` people. `sites` replaces their clusters."""
    world = np.random.default_rng([seed, 1])
    columns = _columns(flags, rows, world, rng, n)
    clusters = draw_clusters(flags, rows, world, rng, n, population=population)
    clusters = sites or clusters
    pull, push = _indices(columns, world)
    region = rng.integers(3, size=n)
    entry = rng.integers(2_000, size=n) / 2_000

    shown, outlook, blank = _outlook(flags, pull, world, rng)
    rival = 0.4 * outlook + 0.9 * rng.normal(size=n)
    # The audit can compare two scores that leave people to their carers only if they leave the same people.
    no_rival = blank & (flags["blanks"] == "usual") & (flags["historic"] == "given")
    rival[no_rival] = 0

    risk = world.uniform(0.6, 1) * pull + world.uniform(0.3, 0.7) * outlook
    risk += world.uniform(0.2, 0.6) * clusters.level
    if flags["versus"] != "none":
        risk += 0.5 * rival
    if flags.get("censoring") == "by entry":
        risk += 1.5 * (entry - 0.5)
    if clusters.period is not None:
        risk += world.choice([-5, 5]) * (clusters.chance - 0.5)

    size = world.uniform(0.2, 0.8)
    varied = 1 + 0.3 * np.tanh(pull) + 0.2 * (region - 1) + 0.4 * clusters.response
    effects = {"null": np.zeros(n), "helpful": varied, "harmful": -varied, "mixed": varied * np.tanh(2 * outlook)}
    benefit = size * effects[flags["effect"]]

    chance = _chance(flags, clusters, push, outlook, rival, world)
    by_habit = 1.0 * (rng.random(n) < expit(pull + 0.5 * outlook))
    usual = {"all": np.ones(n), "none": np.zeros(n), "given": chance, "column": by_habit}[flags["historic"]]
    scores = [np.where(gap, np.nan, spell_score(flags["score"], z)) for z, gap in ((shown, blank), (rival, no_rival))]
    return People(columns, clusters, region, entry, *scores, pull, risk, benefit, chance, usual, shown, blank)


def _outlook(flags, pull, world, rng):
    """What the score shows, the outlook that bears on treatment and outcome, and who has no score.

    Those with none are sicker, and all alike in outlook, so that no confounding hides in a score that nobody recorded.
    """
    is_useless = flags["rule"] == "useless score"
    shown = (0 if is_useless else 0.4) * pull + 0.9 * rng.normal(size=len(pull))
    if flags["score"] == "points":
        shown = np.clip(np.round(2 * shown), -4, 4) / 2
    outlook = 0.4 * pull if is_useless else shown
    blank = np.zeros(len(pull), bool)
    if flags["blanks"] != "none":
        blank = rng.random(len(pull)) < world.uniform(0.03, 0.2) * (1 + 0.7 * np.tanh(pull))
    return np.where(blank, 0, shown), np.where(blank, 1, outlook), blank


def spell_score(kind, outlook):
    """A score that rises with an `outlook` of about unit variance."""
    if kind == "probability":
        return expit(outlook - 0.5)
    if kind == "points":
        return 4 + 2 * outlook
    return 50 + 10 * outlook


def _columns(flags, rows, world, rng, n):
    columns = numbers(flags["shape"], int(flags["numbers"]), world, rng, n)
    if "column" in flags:
        name, column = typed_column(flags["column"], rows, world, rng, n)
        columns[name] = column
    if flags.get("cells") == "missing":
        # A product's term reads its neighbour's number, so there only the last, typed column has missing cells.
        names = list(columns)[-1:] if flags["shape"] == "products" else list(columns)[-3:]
        for name in names:
            columns[name] = with_missing_cells(columns[name], world, rng)
    return columns


def _indices(columns, world):
    """Two sums of the terms, for the outcome and for treatment. Their weights differ but agree in sign."""
    terms = np.array([column.term for column in columns.values()])
    is_number = np.array([name.startswith("x") for name in columns])
    shares = np.full(len(columns), world.uniform(0.4, 1.2))
    shares[is_number] = world.dirichlet(np.ones(is_number.sum()))
    for_outcome = np.sqrt(shares / shares.sum())
    for_treatment = for_outcome * world.uniform(0.5, 1.5, len(columns))
    return for_outcome @ terms, for_treatment @ terms


def _chance(flags, clusters, push, outlook, rival, world):
    """It depends only on what the audit is told of, and is never near 0 or 1.

    Treatment leans one way in all of it, towards those at risk or away from them, so that no two biases cancel.
    """
    if clusters.chance is not None:
        return clusters.chance
    share = world.choice([0.2, 0.25, 0.33, 0.67, 0.75, 0.8]) if flags["arms"] == "unequal" else 0.5
    lean = np.zeros(len(push))
    if flags["adjustment"] == "confounders" or flags["arms"] == "known chances":
        lean += world.uniform(0.6, 1) * push + world.uniform(0, 0.2) * outlook
    if flags["versus"] == "drives treatment":
        lean += 0.6 * rival
    if flags["clusters"] == "confounder":
        lean += 0.6 * clusters.level
    index = logit(share) + world.choice([-1, 1]) * lean
    return np.clip(expit(index), LEAST_CHANCE, 1 - LEAST_CHANCE)
