"""What a graph and data say about harm."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from audits.checks import Check, failures, stored_checks
from audits.graph.columns import Value
from audits.graph.scale import AMOUNTS, QUANTITIES
from audits.result import AuditResult
from scm.bounds.graph import CausalGraph
from scm.bounds.ranges import Bounds
from scm.model import SCM
from scm.report.numbers import percent, share_text

LITTLE_HARM = 0.01
"""Harm that cannot be ruled out counts as little up to this share of people."""


@dataclass(frozen=True)
class Step:
    """The bounds on `harm` once this is `assumed` too. They are None if the data contradict it."""

    assumed: str
    harm: Bounds | None
    sharp: bool


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The question in words: the `good` outcome, the care `before` and `after`, and what the effect has `counted`.

    An ordered outcome has `levels`, from the lowest, and `higher_is` better or worse. Its means are in the `unit`.
    """

    good: str
    before: str
    after: str
    counted: str
    subgroup: str | None
    higher_is: str | None = None
    levels: tuple[Value, ...] | None = None
    unit: str | None = None


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GraphAudit(AuditResult):
    """Proven bounds on `harm`, `benefit` and `effect`. If the data leave the assumptions `falsified`, all are None.

    `witnesses["low"]` and `["high"]` are models that reproduce the data, with the least and the most harm that was
    found. `inner` has, for each quantity, the range that such models reach, and `sharp` says that these meet the
    bounds. `intervals` hold the whole of the bounds with confidence `level`. `steps` show what each assumption bought.
    `misfit` is the share of the data that the witnesses put in other cells, where a sample breaks the graph by chance.

    For an ordered outcome, `harm` and `benefit` are the shares who end worse and better off. `expected_harm` and
    `expected_benefit` are the mean loss and gain over everyone, and `effect` is the change in the mean, all in
    `terms.unit`. `witnesses["expected_harm_low"]` and `["expected_harm_high"]` have the least and the most mean loss.

    `share_changed` is the largest share whose treatment can change. `weights_are` says how the records' weights were
    read. If some table `is_weighted` by sampling weights, `people` counts the equally weighted ones that it is worth.
    """

    harm: Bounds | None
    benefit: Bounds | None
    effect: Bounds | None
    sharp: bool
    falsified: bool
    witnesses: Mapping[str, SCM]
    inner: Mapping[str, Bounds | None]
    sharp_quantities: tuple[str, ...]
    intervals: Mapping[str, Bounds]
    level: float
    steps: tuple[Step, ...]
    p_value: float
    contradicted: str | None
    misfit: float
    method: str | None
    people: float | None
    graph: CausalGraph
    terms: Terms
    seed: int
    notes: tuple[str, ...]
    _assumptions: tuple[str, ...]
    _warnings: tuple[str, ...]
    weights_are: str | None = None
    is_weighted: bool = False
    share_changed: float | None = None
    _checks: tuple[Check, ...] = ()
    expected_harm: Bounds | None = None
    expected_benefit: Bounds | None = None

    @property
    def assumptions(self) -> Sequence[str]:
        return self._assumptions

    @property
    def warnings(self) -> Sequence[str]:
        return (*failures(self.checks), *self._warnings)

    @property
    def checks(self) -> Sequence[Check]:
        return stored_checks(self, "_checks")

    @property
    def bounds(self) -> dict[str, Bounds]:
        """Each quantity's bounds by name, or nothing if the assumptions are falsified."""
        every = (self.harm, self.benefit, self.effect, self.expected_harm, self.expected_benefit)
        found = zip(QUANTITIES + AMOUNTS, every, strict=True)
        return {name: bounds for name, bounds in found if bounds is not None}

    def to_frame(self) -> pd.DataFrame:
        """One row per quantity: its bounds, the range that models reach, and the confidence interval."""
        nothing = (float("nan"), float("nan"))
        rows = []
        for name, bounds in self.bounds.items():
            inner = self.inner[name] or nothing
            interval = self.intervals.get(name, nothing)
            rows.append((name, *bounds, name in self.sharp_quantities, *inner, *interval))
        columns = ["quantity", "low", "high", "sharp", "inner_low", "inner_high", "interval_low", "interval_high"]
        return pd.DataFrame(rows, columns=columns)

    def _objections(self) -> Iterator[str]:
        if self.harm is None:
            yield "The data contradict the assumptions."
            return
        if self.share_changed == 0:
            return
        most = self.intervals.get("harm", self.harm).high
        if most > LITTLE_HARM:
            yield f"Up to {percent(most)} of people could be harmed, and safe means at most {share_text(LITTLE_HARM)}."
        elif "harm" not in self.intervals and self.people is not None:
            yield "Chance was not allowed for. Audit again with `resamples` above 0, and time for them."
        elif self.intervals.get("harm", self.harm).low > 0:
            yield "Some people are harmed."

    def _record(self) -> Mapping[str, object]:
        names = QUANTITIES + AMOUNTS if self.terms.higher_is else QUANTITIES
        return {
            "harm": self.harm,
            "benefit": self.benefit,
            "effect": self.effect,
            "expected_harm": self.expected_harm,
            "expected_benefit": self.expected_benefit,
            "sharp": self.sharp,
            "falsified": self.falsified,
            "inner": {name: self.inner.get(name) for name in names},
            "sharp_quantities": self.sharp_quantities,
            "intervals": {name: self.intervals.get(name) for name in names},
            "level": self.level,
            "steps": [{"assumed": step.assumed, "harm": step.harm, "sharp": step.sharp} for step in self.steps],
            "p_value": self.p_value,
            "contradicted": self.contradicted,
            "misfit": self.misfit,
            "method": self.method,
            "people": self.people,
            "weights_are": self.weights_are,
            "share_changed": self.share_changed,
            "graph": str(self.graph),
            "baseline": self.terms.before,
            "policy": self.terms.after,
            "subgroup": self.terms.subgroup,
            "effect_on": self.terms.counted,
            "higher_is": self.terms.higher_is,
            "levels": self.terms.levels,
            "unit": self.terms.unit,
            "notes": self.notes,
        }
