"""What a graph and data say about harm."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from audits.checks import Check, failures, stored_checks
from audits.graph.columns import Value
from audits.graph.scale import AMOUNTS, QUANTITIES
from audits.result import AuditResult
from scm.bounds.graph import CausalGraph, Edge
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


class OneWay(NamedTuple):
    """A monotone arrow, with its `step` in the table of assumptions and a `clause` that says which way it acts."""

    edge: Edge
    step: str
    clause: str


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a page says of the question, beyond its JSON. The `terms` are in the reader's words.

    For the baseline and then the policy, `treats` says whether it treats everyone or nobody, if it does either, and
    `are_fixed` whether everyone gets the same arm. `contradicted` has its nodes in quotes.
    """

    terms: Terms
    treatment: str | None = None
    outcome: str | None = None
    treats: tuple[bool | None, ...] = (None, None)
    are_fixed: tuple[bool, ...] = (False, False)
    monotone: tuple[OneWay, ...] = ()
    latent: tuple[str, ...] = ()
    has_trial: bool = False
    contradicted: str | None = None


def monotone_step(edge: Edge, falls: bool) -> str:
    """What `steps` call the assumption that this arrow is monotone."""
    return f"monotone {edge[0]} {'-|' if falls else '->'} {edge[1]}"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GraphAudit(AuditResult):
    """What `audit_graph` returns: proven bounds, which are all None if the data contradict the assumptions.

    Attributes:
        harm: Bounds on the share whose outcome is worse under the policy than under the baseline.
        benefit: Bounds on the share whose outcome is better.
        effect: Bounds on the change in the share that `terms.counted` names. For an ordered outcome, it is the change
            in the mean, in `terms.unit`.
        sharp: Whether, for every quantity, some world comes within 0.000001 of each bound.
        falsified: Whether the data contradict the assumptions, at the 1% level.
        witnesses: Models that reproduce the data. Those under "low" and "high" have the least and the most harm that
            was found. An ordered outcome adds "expected_harm_low" and "expected_harm_high", for the mean loss.
        inner: For each quantity, the range that such models reach. It is None where none was found.
        sharp_quantities: The quantities for which that range meets the bounds.
        intervals: For each quantity, a confidence interval that holds the whole of its bounds. It is empty for a whole
            population's shares, and without resamples.
        level: The confidence of those intervals.
        steps: The bounds on harm with no graph, and then as each assumption is added.
        p_value: That of the test of the assumptions. It is 1 if they imply nothing that data could contradict.
        contradicted: The claim that fits worst, in words, if the assumptions are falsified.
        misfit: The share of people whom the witnesses put in other cells, where a sample breaks the graph by chance.
        method: How the bounds on harm were found, such as "linear programme". It is None if there are none.
        people: How many people were sampled, in the records and any trial. With sampling weights, it is the number of
            equally weighted people that they are worth. It is None if all the tables hold a population's shares.
        graph: The graph among the measured nodes. Latent nodes have become arrows and hidden causes.
        terms: The question in words: the care before and after, the good outcome, and any subgroup, levels and unit.
        seed: The seed of the resamples and the permutations.
        notes: How the tables were read.
        weights_are: How the records' rows were read: as "counts", "sampling" weights or "shares".
        is_weighted: Whether some table has sampling weights.
        share_changed: The largest share whose treatment can differ between the policy and the baseline.
        expected_harm: For an ordered outcome, bounds on the mean loss in `terms.unit`. The unharmed count as 0.
        expected_benefit: Likewise for the mean gain. Both are None for an outcome that is good or bad.

    Example:
        In these made-up records, a hidden cause may decide who takes the treatment, so the bounds are wide.

        >>> from audits.graph import audit_graph
        >>> counts = {"took": [0, 0, 1, 1], "well": [0, 1, 0, 1], "n": [10, 90, 30, 70]}
        >>> roles = {"treatment": "took", "outcome": "well", "good_outcome": 1, "weight": "n"}
        >>> audit = audit_graph(counts, graph="took -> well; took <-> well", **roles, resamples=0)
        >>> audit.harm, audit.benefit, audit.sharp
        (0 to 0.6, 0 to 0.4, True)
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
    _stored_setup: Setup | None = None

    @property
    def assumptions(self) -> Sequence[str]:
        """What must be true for the bounds to hold. The page also puts each claim of the graph into words."""
        return self._assumptions

    @property
    def warnings(self) -> Sequence[str]:
        """The failed checks, and what else a reader must know before trusting the bounds."""
        return (*failures(self.checks), *self._warnings)

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that the answer is wrong, and whether it passed, failed or was not run."""
        return stored_checks(self, "_checks")

    @property
    def _setup(self) -> Setup:
        """A result that an earlier release pickled has none, and its steps show what they can of one."""
        if self._stored_setup is not None:
            return self._stored_setup
        assumed = {step.assumed for step in self.steps}
        possible = [
            OneWay(edge, monotone_step(edge, falls), f"{edge[0]!r} moves {edge[1]!r} one way only")
            for edge in self.graph.edges
            for falls in (False, True)
        ]
        monotone = tuple(each for each in possible if each.step in assumed)
        return Setup(terms=self.terms, monotone=monotone, has_trial="the trial" in assumed)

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

    def _advice_when_withheld(self) -> str | None:
        """If the graph's own fit is all that failed, the view says which assumption to reconsider."""
        if self.falsified and len(self.withheld_by) == 1:
            return None
        return super()._advice_when_withheld()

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
