"""The terms and the units that the pages of all the engine's answers share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from scm.bounds.ranges import Bounds
from scm.estimate import Estimate
from scm.report import Block
from scm.report.numbers import decimals_for, ends, exact, fixed, percent, share_text, significant, span

SHOWN = 12
"""The most states or groups that a summary lists."""

TERMS = {
    "additive noise": "Noise that is added to what a node's parents give. A unit keeps the same amount in each world.",
    "aversion": "The extra weight that harm gets. At 0 a loss counts as much as a gain, and at 1 twice as much.",
    "baseline": "The world that the intervention is compared with.",
    "coupling": "The rule that says how one unit's luck carries over from one world to another.",
    "data alone": "Unlimited records and experiments, with the model's graph but without its coupling.",
    "effective sample size": "How many plain, equally weighted draws the weighted ones are worth.",
    "expected benefit": "The mean gain in utility, where a unit that gains nothing counts as 0.",
    "expected harm": "The mean loss of utility, where a unit that loses nothing counts as 0.",
    "fitted model allows": "The range over all couplings, if the fitted probabilities are the true ones.",
    "fresh": "The coupling under which a unit's luck is drawn anew wherever its causes change.",
    "gumbel max": "The coupling under which a unit moves only to a state whose chance gained on that of its own.",
    "inverse cdf": "The coupling under which a unit keeps its rank: whoever is lucky in one world is so in the other.",
    "inversion": "Working back from what was observed to the noise that produced it.",
    "model as it stands": "The model with no intervention, which shows what really happens.",
    "monotone": "Never worse for any unit at a higher level of the treatment.",
    "node": "One variable of the model.",
    "noise": "All that is left to chance in the model. A simulated unit keeps its noise from one world to the other.",
    "opposed": "The coupling that reverses a unit's rank: the luckiest in one world is the unluckiest in the other.",
    "unit": "One simulated person or case.",
    "utility": "A number that says how well a unit fares. Larger is better.",
    "variable elimination": "A way to add up the chances of all that can happen, without simulating.",
}

RESTS_ON_COUPLING = "The model, including its coupling, which no experiment can check."

_RARE = 0.001
_RAREST = 1e-12


def sentences(clauses: Iterable[str]) -> list[str]:
    return [f"{clause[0].upper()}{clause[1:]}." for clause in clauses]


def chance_text(chance: float) -> str:
    """A probability as a percentage, with the digits that tell a rare or a nearly sure event from none and all.

    >>> chance_text(0.25), chance_text(1.5e-9), chance_text(0.99998)
    ('25.0%', '0.00000015%', '99.998%')
    """
    if 0 < chance < _RAREST:
        return f"under {amount(100 * _RAREST)}%"
    if 0 < chance < _RARE:
        return f"{amount(100 * chance, 2)}%"
    if _RAREST <= 1 - chance < _RARE:
        return percent(chance, math.ceil(-math.log10(100 * (1 - chance))))
    return percent(chance)


def amount(value: float, digits: int = 4) -> str:
    """A number in its own units, to so many digits or to the nearest whole one.

    >>> amount(0.000012345), amount(-2.5), amount(123456.7)
    ('0.00001234', '-2.5', '123,457')
    """
    if not _RAREST <= abs(value) < 1e15:
        return fixed(value, f".{digits}g")
    if abs(value) >= 10**digits:
        return exact(round(value))
    return significant(value, digits)


def _signed_points(change: float) -> str:
    size = percent(abs(change)).removesuffix("%")
    return f"-{size}" if change < 0 and float(size) else f"+{size}"


@dataclass(frozen=True)
class Scale:
    """How one kind of figure is written: `write` gives a number, and `unit` follows it in a sentence."""

    write: Callable[[float], str]
    unit: str = ""

    def words(self, estimate: Estimate) -> str:
        """For a sentence: the value, with its interval if it was sampled."""
        if estimate.level == 1:
            return self.write(estimate.value) + self.unit
        write = self._writer(estimate)
        interval = ends(estimate.low, estimate.high, write)
        return f"{write(estimate.value)}{self.unit} ({share_text(estimate.level)} interval: {interval})"

    def cell(self, estimate: Estimate | None) -> str:
        """For a table, whose heading has the unit."""
        if estimate is None:
            return "-"
        write = self._writer(estimate)
        if estimate.level == 1:
            return write(estimate.value)
        return f"{write(estimate.value)} ({ends(estimate.low, estimate.high, write)})"

    def span(self, bounds: Bounds) -> str:
        """A range, or the one value that it holds."""
        # A solver's rounding is no rare event, so the ends of a share get no further digits.
        words = span(bounds.low, bounds.high, percent if self is SHARE else self.write)
        return (words if " to " in words else f"only {words}") + self.unit

    def _writer(self, estimate: Estimate) -> Callable[[float], str]:
        width = estimate.high - estimate.low
        if self is OWN_UNITS and 0 < width < math.inf:
            return partial(fixed, style=f",.{decimals_for(width)}f")
        return self.write


SHARE = Scale(chance_text)
POINTS = Scale(_signed_points, " points")
OWN_UNITS = Scale(amount)


def table(rows: Sequence[Mapping[str, str]], *, exact: bool, count: int = 0) -> list[Block]:
    """The `rows` as a table, then what its brackets mean, and how many of the `count` it leaves out."""
    import pandas as pd

    if not rows:
        return []
    blocks: list[Block] = [pd.DataFrame(rows)]
    if not exact:
        blocks.append("In brackets is the 95% interval for the error of sampling.")
    if count > len(rows):
        blocks.append(f"These are {len(rows):,} of {count:,}. `to_frame()` has them all.")
    return blocks
