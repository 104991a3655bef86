"""Further outcomes: what each finds, what is traded for what, and their say in the verdicts of the main one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.inference import rates
from audits.opm.estimation.contrasts import unit_errors
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.ratios import Trade, ratio_of
from audits.opm.parts import Breakdown, with_harm_elsewhere
from scm.estimate import Estimate, normal_quantile

COMPETING = "competing events"


@dataclass(frozen=True, eq=False)
class Moved:
    """The `change` in the outcome of this `name`, and the `draw` that shows its errors."""

    name: str
    change: Estimate
    draw: Draw

    @property
    def benefit(self) -> Estimate:
        """With an interval at the audit's own level, since a trade is one figure and decides no verdict."""
        change = self.change
        narrowing = normal_quantile(self.draw.level) / normal_quantile(change.level)
        low, high = (change.value + narrowing * (end - change.value) for end in (change.low, change.high))
        change = replace(change, low=low, high=high, level=self.draw.level)
        return change if self.draw.aim.good_outcome else rates.negated(change)

    @property
    def errors(self) -> np.ndarray:
        study = self.draw.estimator.study
        errors = unit_errors(self.draw.change.total, study.people, study.design)
        return errors if self.draw.aim.good_outcome else -errors


def trades_of(main: Moved, others: Sequence[Moved]) -> Iterator[Trade]:
    """The main outcome against each other one whose estimate goes the opposite way."""
    for other in others:
        better, worse = sorted((main, other), key=lambda each: -each.benefit.value)
        if not math.isnan(main.change.value + other.change.value) and better.benefit.value > 0 > worse.benefit.value:
            ratio = ratio_of(better.benefit, rates.negated(worse.benefit), -float(better.errors @ worse.errors))
            yield Trade(better.name, worse.name, ratio)


def with_other_outcomes(found: Breakdown, others: dict[str, Breakdown]) -> Breakdown:
    """Harm to a further outcome withholds a benefit in a subgroup, at another threshold and against a second score."""
    if not others:
        return found
    subgroups = found.subgroups
    if subgroups is not None:
        tables = {name: each.subgroups for name, each in others.items() if each.subgroups is not None}
        doubts = [subgroups["may_be_harmed"], *(each["may_be_harmed"] for each in tables.values())]
        subgroups = _with_harms(subgroups, tables).assign(may_be_harmed=np.any(doubts, axis=0))
    sweep = _with_harms(found.sweep, {name: each.sweep for name, each in others.items()})
    versus = found.versus
    if versus is not None:
        verdicts = {versus.verdict, *(each.versus.verdict for each in others.values() if each.versus is not None)}
        if {"beneficial", "harmful"} <= verdicts:
            versus = replace(versus, verdict="inconclusive")
    return replace(found, subgroups=subgroups, sweep=sweep, versus=versus)


def _with_harms(table: pd.DataFrame, others: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """`also_harmed` names the further outcomes that clearly get worse in each row."""
    harmed = [
        ", ".join(name for name, each in others.items() if each["verdict"].iloc[place] == "harmful")
        for place in range(len(table))
    ]
    verdicts = [with_harm_elsewhere(own) if names else own for own, names in zip(table["verdict"], harmed, strict=True)]
    return table.assign(verdict=verdicts, also_harmed=harmed)
