"""Was the treatment the cause? Pearl's probabilities of necessity and sufficiency."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scm.bounds.ranges import Bounds
from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis
from scm.harm.bounds import CausationBounds, tian_pearl_bounds
from scm.harm.decisions import Decisions
from scm.harm.later import Later, later_fields
from scm.harm.limits import CausationLimits
from scm.harm.measure import Question, group_members, group_values, prepare
from scm.harm.utility import UTILITY, scored
from scm.node import Constant, as_node
from scm.queries.conditions import describe
from scm.queries.domains import intervene
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.outcomes import Outcomes
from scm.queries.phrases import assumptions
from scm.queries.solve import Options, how, solve_one
from scm.queries.twin import AFTER, BEFORE, Target, Twin
from scm.result import Result
from scm.states import State, same
from scm.structure import Structure

if TYPE_CHECKING:
    import pandas as pd


@later_fields("bounds")
@dataclass(frozen=True, repr=False, eq=False)
class Attribution(Result):
    """The probabilities of causation under the model, beside the `bounds` that data alone allow.

    `necessity`: of the treated with the outcome, the share who would not have had it untreated. `sufficiency`: of the
    untreated without it, the share who would have had it treated. Either is None where there are no such units.
    `necessity_and_sufficiency`: of everyone, the share who have it if treated and not otherwise. `bounds_basis` says
    what the bounds used, and whether they are sharp.
    """

    question: str
    necessity: Estimate | None
    sufficiency: Estimate | None
    necessity_and_sufficiency: Estimate
    bounds: CausationBounds
    method: str
    assumptions: tuple[str, ...]
    groups: dict[State, Attribution]
    _how: str
    _allowed: Later[Allowed] | None = None

    @property
    def bounds_basis(self) -> Basis | None:
        """What the bounds used, and whether they are sharp."""
        return None if self._allowed is None else self._allowed.value.basis

    def _rows(self) -> dict[str, tuple[Estimate, Bounds | None]]:
        pairs = {
            "necessity": (self.necessity, self.bounds.necessity),
            "sufficiency": (self.sufficiency, self.bounds.sufficiency),
            "necessity_and_sufficiency": (self.necessity_and_sufficiency, self.bounds.necessity_and_sufficiency),
        }
        return {name: (share, bounds) for name, (share, bounds) in pairs.items() if share is not None}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        rows = []
        for key, result in [("everyone", self), *self.groups.items()]:
            for name, (share, bounds) in result._rows().items():
                low, high = bounds or (None, None)
                rows.append(
                    {"group": key, "probability": name, **share.to_dict(), "bound_low": low, "bound_high": high}
                )
        return pd.DataFrame(rows)


def attribution(model: Structure, treatment: str, levels: Sequence[State], question: Question) -> Attribution:
    """See `SCM.attribution`. `levels` are the untreated state and the treated one."""
    model = scored(model, question.outcome, question.good, None)[0]
    if (
        any(
            callable(level) or not isinstance(as_node(treatment, level), Constant) or np.ndim(level) for level in levels
        )
        or levels[0] == levels[1]
    ):
        raise InputError(
            f"`treated` and `untreated` must be two states of {treatment!r}, not {levels[1]!r}, {levels[0]!r}."
        )
    untreated, treated = (intervene(model, {treatment: level}) for level in levels)
    twins = [Twin(untreated, treated, model), Twin(model, untreated), Twin(model, treated)]
    evidence = prepare(model, model, question)
    for name in twins[0].reached.intersection(question.groups):
        raise InputError(f"Node {name!r} depends on {treatment!r}, so its groups are not the same in both worlds.")
    targets = [(BEFORE, UTILITY), (AFTER, UTILITY), (BEFORE, treatment), *question.targets(evidence)[2:]]
    answers = _solve_alike(twins, targets, evidence, question.options)
    words = f"Whether {describe(treatment, levels[1])}, against {levels[0]!r}, causes "
    words += describe(question.outcome, question.good)
    readers = [each for answer in answers for each in answer.readers]
    assumed = assumptions(twins[0], targets, readers=readers)
    members = [group_members(question.groups, [each[0] for each in answer.values[3:]]) for answer in answers]
    options = replace(question.options, method=answers[0].method)
    limits = CausationLimits(model, twins[0], treatment, levels, question.groups, options, readers)
    # Where a unit feels the others' treatment, its recorded outcome is not the one that it has when all are treated.
    recorded = not Decisions.of(model, twins[0]).spill_over(readers)
    groups = {}
    for key in members[0]:
        parts = [answer.where(rows[key]) for answer, rows in zip(answers, members, strict=True)]
        allowed = partial(limits.later, group_values(question.groups, key), len(members[0]))
        groups[key] = _measure(parts, levels, f"{words}, in the group {key!r}", assumed, allowed, {}, recorded)
    return _measure(answers, levels, words, assumed, partial(limits.later, {}, 1), groups, recorded)


def _solve_alike(twins: list[Twin], targets: list[Target], evidence: Evidence, options: Options) -> list[Outcomes]:
    """All exact or all from the same units, so that the answers agree."""
    if options.method != "sampling":
        try:
            return [solve_one(twin, targets, evidence, Options("exact")) for twin in twins]
        except NotApplicable:
            if options.method != "auto":
                raise
    return [solve_one(twin, targets, evidence, replace(options, method="sampling")) for twin in twins]


def _measure(
    answers: list[Outcomes],
    levels: Sequence[State],
    words: str,
    assumed: tuple[str, ...],
    narrowed: Callable[[CausationBounds, Mapping[str, Estimate | None]], Later[Allowed]],
    groups: dict[State, Attribution],
    recorded: bool,
) -> Attribution:
    both, without, with_ = answers

    def among(outcomes: Outcomes, level: State, had: bool) -> Estimate | None:
        actual, other, taken = (each[0] for each in outcomes.values[:3])
        kept = same(taken, np.array(level)) & (actual == had)
        if not kept.any():
            return None
        return outcomes.where(kept).estimate(other[kept] != had)

    actual = without.values[0][0]
    taken = without.values[2][0]
    weights = without.weights[0]
    arms = [same(taken, np.array(level)) for level in levels]
    observed = [[weights[arm & (actual == had)].sum() for had in (False, True)] for arm in arms]
    if_untreated, if_treated = (each[0] for each in both.values[:2])
    experiment = (both.estimate(if_treated).value, both.estimate(if_untreated).value)
    necessity = among(without, levels[1], True)
    sufficiency = among(with_, levels[0], False)
    deciding = both.estimate(if_treated & ~if_untreated)
    plain = tian_pearl_bounds(*experiment, observed if recorded and (arms[0] | arms[1]).all() else None)
    allowed = narrowed(
        plain, {"necessity_and_sufficiency": deciding, "necessity": necessity, "sufficiency": sufficiency}
    )
    return Attribution(
        question=words,
        necessity=necessity,
        sufficiency=sufficiency,
        necessity_and_sufficiency=deciding,
        bounds=allowed.field(_causation_bounds),
        method=both.method,
        assumptions=assumed,
        groups=groups,
        _how=how(both),
        _allowed=allowed,
    )


def _causation_bounds(allowed: Allowed) -> CausationBounds:
    bounds = allowed.bounds
    return CausationBounds(bounds["necessity_and_sufficiency"], bounds.get("necessity"), bounds.get("sufficiency"))
