"""The axes of a grid of two-group cases, checked and held as fractions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from fractions import Fraction

from scm.errors import InputError
from scm.opm.exact.rational import Number, Numbers, exact, listed, outcome_value, probability, share_treated

MAX_GRID_CASES = 5_000_000
MAX_AXIS_VALUES = 10_000
# Keeps every product far from overflow and underflow, which the bound on the floats' error relies on.
EXTREME = 10**9

Policies = Number | Iterable[Numbers]


@dataclass(frozen=True)
class GridAxes:
    """The values on each axis. A historic policy is the share treated in group 0 and in group 1."""

    prevalence: tuple[Fraction, ...]
    baseline_risk: tuple[Fraction, ...]
    feature_odds_ratio: tuple[Fraction, ...]
    treatment_odds_ratio: tuple[Fraction, ...]
    interaction_odds_ratio: tuple[Fraction, ...]
    historic: tuple[tuple[Fraction, Fraction], ...]
    good_outcome: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(getattr(self, axis.name)) for axis in fields(self))


def read_axes(**given: object) -> GridAxes:
    """Check each axis, and the size of the grid that they span."""
    values = {name: listed(name, axis, MAX_AXIS_VALUES) for name, axis in given.items()}
    size = math.prod(map(len, values.values()))
    if size > MAX_GRID_CASES:
        sizes = " x ".join(f"{len(axis):,}" for axis in values.values())
        raise InputError(
            f"The grid has {sizes} = {size:,} cases, beyond the limit of {MAX_GRID_CASES:,}. "
            "Use fewer values, or sweep it in parts."
        )
    shares = {name: tuple(_share(name, value) for value in values[name]) for name in ("prevalence", "baseline_risk")}
    ratios = {name: tuple(_ratio(name, value) for value in values[name]) for name in values if name.endswith("ratio")}
    return GridAxes(
        **shares,
        **ratios,
        historic=tuple(map(_policy, values["historic"])),
        good_outcome=tuple(map(outcome_value, values["good_outcome"])),
    )


def _share(name: str, value: object) -> Fraction:
    share = probability(name, value)
    if min(share, 1 - share) < Fraction(1, EXTREME):
        raise InputError(
            f"`{name}` must be at least {1 / EXTREME:g} away from 0 and from 1, not {value}. "
            "Analyse an empty group or a certain outcome as a single case."
        )
    return share


def _ratio(name: str, value: object) -> Fraction:
    ratio = exact(name, value)
    if not Fraction(1, EXTREME) <= ratio <= EXTREME:
        hint = " Give the ratio itself, not its logarithm: 1 means no effect." if ratio <= 0 else ""
        raise InputError(f"`{name}` must be from {1 / EXTREME:g} to {EXTREME:g}, not {value}.{hint}")
    return ratio


def _policy(value: object) -> tuple[Fraction, Fraction]:
    shares = [share_treated("historic", share) for share in listed("historic", value, 2)]
    return shares[0], shares[-1]
