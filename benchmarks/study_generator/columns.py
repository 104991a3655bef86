"""The baseline columns of a simulated world, and how each of them bears on treatment and on the outcome.

A column's *term* is a function of what the table shows, with a mean near 0 and a variance near 1. So whatever depends
on the terms is explained by the columns. `world` draws what all samples of a world share, such as the effect of each
label, and must be used alike whatever `n` is. `rng` draws the people.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

FIRST_DAY = pd.Timestamp("2016-01-01")
_NORMAL_GRID = ndtri((np.arange(400) + 0.5) / 400)


@dataclass(frozen=True)
class Column:
    """`spell` turns `values` into cells. Only a study's rows are spelt, since text is slow for a whole population."""

    values: np.ndarray
    term: np.ndarray
    spell: Callable = np.asarray
    missing: np.ndarray | None = None

    def cells(self):
        cells = pd.Series(self.spell(self.values))
        return cells if self.missing is None else cells.mask(self.missing)


def as_datetimes(days):
    return FIRST_DAY + pd.to_timedelta(days, "D")


def as_text_dates(days):
    return as_datetimes(days).strftime("%Y-%m-%d")


def as_labels(word):
    return lambda codes: [f"{word} {code}" for code in codes]


def numbers(shape, count, world, rng, n):
    """`count` correlated numbers, each in units of its own."""
    shared = world.uniform(0, 0.3)
    normals = np.sqrt(1 - shared) * rng.normal(size=(count, n)) + np.sqrt(shared) * rng.normal(size=n)
    columns = {}
    for index, normal in enumerate(normals):
        if shape == "products":
            partner = normals[(index + 1) % count]
            term = np.clip(normal * partner - shared, -3, 3)
        else:
            curve = _curve(shape, world)
            term = (curve(normal) - curve(_NORMAL_GRID).mean()) / curve(_NORMAL_GRID).std()
        unit = 10 ** world.uniform(-1, 2)
        shown = np.exp(world.uniform(0.7, 1.2) * normal) if shape == "skewed" else normal + world.uniform(0, 6)
        columns[f"x{index + 1}"] = Column(unit * shown, term)
    return columns


def _curve(shape, world):
    centre = world.uniform(-0.6, 0.6)
    pace = world.uniform(1.5, 2.5)
    curves = {
        "lines": lambda z: z,
        "skewed": lambda z: z,
        "U-shapes": lambda z: np.minimum((z - centre / 2) ** 2, 4),
        "steps": lambda z: 1.0 * (z > centre) + 0.5 * (z > centre + 1),
        "waves": lambda z: np.sin(pace * z + 3 * centre),
    }
    return curves[shape]


def typed_column(kind, rows, world, rng, n):
    """The name and the column of a kind other than a plain number. `rows` is the size of the study."""
    if kind == "few labels":
        return "ward", labels(world.integers(3, 9), as_labels("ward"), world, rng, n)
    if kind == "many labels":
        count = world.integers(100, min(rows // 8, 400) + 1)
        return "practice", labels(count, as_labels("practice"), world, rng, n)
    if kind == "codes":
        return "diagnosis", labels(world.integers(4, 25), lambda codes: 100 + 10 * codes, world, rng, n)
    if kind == "durations":
        days = np.ceil(rng.gamma(2, 30, n))
        return "waited", Column(days, (np.sqrt(days) - 7.3) / 2.6, lambda days: pd.to_timedelta(days, "D"))
    span = world.integers(700, 2_500)
    bend = world.uniform(0, 0.7)
    days = rng.integers(span, size=n)
    term = 3.2 * (days / span - 0.5) + bend * np.cos(2 * np.pi * days / span)
    return "admitted", Column(days, term, as_datetimes if kind == "datetimes" else as_text_dates)


def labels(count, spell, world, rng, n):
    """Labels of unequal frequency, each with an effect that stays the same in the population."""
    shares = world.dirichlet(np.full(count, 4.0))
    effects = world.normal(size=count)
    effects -= shares @ effects
    effects /= np.sqrt(shares @ effects**2)
    codes = rng.choice(count, n, p=shares)
    return Column(codes, effects[codes], spell)


def with_missing_cells(column, world, rng):
    """A value that nobody recorded bears on nothing, so no confounding hides in it. That it is missing does."""
    missing = rng.random(len(column.values)) < world.uniform(0.03, 0.2)
    term = np.where(missing, world.normal(0, 0.7), column.term)
    return Column(column.values, term, column.spell, missing)


def irrelevant_columns(kind, rng, n):
    """Cells that bear on nothing, and are named for adjustment all the same."""
    if kind == "numbers":
        return {f"noise{index + 1}": rng.normal(size=n) for index in range(3)}
    if kind == "labels":
        return {"clerk": as_labels("clerk")(rng.integers(min(60, n // 15), size=n))}
    return {}
