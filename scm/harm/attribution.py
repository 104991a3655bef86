"""Was the treatment the cause? Pearl's probabilities of necessity and sufficiency."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.bounds.ranges import Bounds
from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis
from scm.harm.bounds import CausationBounds, tian_pearl_bounds
from scm.harm.decisions import Decisions
from scm.harm.later import Later, later_fields
from scm.harm.limits import CausationLimits, Measure
from scm.harm.measure import Question, check_groups
from scm.harm.utility import UTILITY, scored
from scm.nesting import Under
from scm.node import Constant, as_node
from scm.queries.conditions import describe
from scm.queries.domains import intervene
from scm.queries.inquiry import Answer, Formula, Inquiry, group_values, node_in, read_by
from scm.queries.solve import how
from scm.queries.twin import AFTER, BEFORE, THIRD, Twin
from scm.result import Result, record_of
from scm.states import State
from scm.structure import Structure, refuse_nested

if TYPE_CHECKING:
    import pandas as pd

_IF_UNTREATED = node_in(BEFORE, UTILITY)
_IF_TREATED = node_in(AFTER, UTILITY)
_RECORDED = node_in(THIRD, UTILITY)


@later_fields("bounds")
@dataclass(frozen=True, repr=False, eq=False)
class Attribution(Result):
    """The probabilities of causation under the model, beside what data alone allow. `SCM.attribution` returns it.

    Attributes:
        question: The treatment, its two states and the event, in words.
        necessity: Of the treated who had the event, the share who would not have had it untreated. It is None where
            there are no such units.
        sufficiency: Of the untreated who did not have the event, the share who would have had it treated. It is None
            where there are no such units.
        necessity_and_sufficiency: Of everyone, the share who have the event if treated and not otherwise.
        bounds: What data alone allow for each of the three. They are worked out when first read.
        method: How the answer was reached: "exact", "inversion" or "sampling".
        assumptions: What the answer takes on trust, one clause each. They name the coupling of each node that matters.
        groups: An `Attribution` for each value of `by`. It is empty without `by`.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
        >>> cause = model.attribution("alive", "treated")
        >>> print(f"{cause.sufficiency:.0%}, where data alone allow {cause.bounds.sufficiency:.0%}")
        40%, where data alone allow 40% to 100%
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
    _by: tuple[str, ...] = ()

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
        """A row for each probability, for everyone and then for each group."""
        import pandas as pd

        rows = []
        for key, result in [("everyone", self), *self.groups.items()]:
            for name, (share, bounds) in result._rows().items():
                low, high = bounds or (None, None)
                rows.append(
                    {"group": key, "probability": name, **share.to_dict(), "bound_low": low, "bound_high": high}
                )
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        """The probabilities, their bounds, the method, the assumptions and the groups."""
        return record_of(self, "bounds_basis")


def attribution(model: Structure, treatment: str, levels: Sequence[State], question: Question) -> Attribution:
    """See `SCM.attribution`. `levels` are the untreated state and the treated one."""
    refuse_nested(model, "Ask the model before that intervention, or use expect().")
    model = scored(model, question.outcome, question.good, None)[0]
    if not all(_is_state(treatment, level) for level in levels) or levels[0] == levels[1]:
        raise InputError(
            f"`treated` and `untreated` must be two states of {treatment!r}, not {levels[1]!r}, {levels[0]!r}."
        )
    twin = Twin(*(intervene(model, {treatment: level}) for level in levels), model)
    check_groups(model, question.groups)
    for name in twin.reached.intersection(question.groups):
        raise InputError(f"Node {name!r} depends on {treatment!r}, so its groups are not the same in both worlds.")
    by = [node_in(BEFORE, name) for name in question.groups]
    taken = node_in(THIRD, treatment)
    targets = read_by([_IF_UNTREATED, _IF_TREATED, taken, *by])
    with_records = Inquiry(twin, targets + read_by([_RECORDED]), options=question.options)
    # Where a unit feels the others' treatment, its recorded outcome is not the one that it has when all are treated.
    spills_over = Decisions.of(model, twin).spill_over(with_records.readers())
    answer = (with_records if spills_over else replace(with_records, targets=targets)).answer()
    arms = [taken.being(level) for level in levels]
    limits = CausationLimits(model, answer, by, levels)
    words = f"Whether {describe(treatment, levels[1])}, against {levels[0]!r}, causes "
    words += describe(question.outcome, question.good)
    parts = answer.groups(by, question.groups)
    groups = {}
    for key, part in parts.items():
        later = partial(limits.later, group=group_values(question.groups, key), count=len(parts))
        groups[key] = _measure(part, arms, spills_over, f"{words}, in the group {key!r}", later, {})
    return _measure(answer, arms, spills_over, words, partial(limits.later, group={}, count=1), groups, question.groups)


def _is_state(treatment: str, level: object) -> bool:
    if callable(level) or isinstance(level, Under):
        return False
    return isinstance(as_node(treatment, level), Constant) and not np.ndim(np.asarray(level, object))


def _measure(
    answer: Answer,
    arms: Sequence[Formula],
    spills_over: bool,
    words: str,
    later: Callable[[Mapping[str, Measure], CausationBounds], Later[Allowed]],
    groups: dict[State, Attribution],
    by: Sequence[str] = (),
) -> Attribution:
    had = (_RECORDED, _RECORDED) if spills_over else (_IF_UNTREATED, _IF_TREATED)
    deciding = Formula(_IF_UNTREATED.targets + _IF_TREATED.targets, lambda untreated, treated: treated & ~untreated)
    asked = {
        "necessity_and_sufficiency": (deciding, answer),
        "necessity": (_IF_UNTREATED.being(False), answer.given(arms[1], had[1])),
        "sufficiency": (_IF_TREATED, answer.given(arms[0], had[0].being(False))),
    }
    shares = {}
    measures = {}
    for name, (formula, among) in asked.items():
        if among is not None:
            shares[name] = among.mean(formula)
            measures[name] = Measure(formula, among.conditions, shares[name])
    allowed = later(measures, _plain_bounds(answer, arms, spills_over))
    return Attribution(
        question=words,
        necessity=shares.get("necessity"),
        sufficiency=shares.get("sufficiency"),
        necessity_and_sufficiency=shares["necessity_and_sufficiency"],
        bounds=allowed.field(_causation_bounds),
        method=answer.outcomes.method,
        assumptions=answer.assumptions,
        groups=groups,
        _how=how(answer.outcomes),
        _allowed=allowed,
        _by=tuple(by),
    )


def _plain_bounds(answer: Answer, arms: Sequence[Formula], spills_over: bool) -> CausationBounds:
    """Tian and Pearl's, with the records if everyone is in one of the two arms."""
    members = [answer.of(arm) for arm in arms]
    weights = answer.outcomes.weights[0]
    observed = []
    for arm, outcome in zip(members, (_IF_UNTREATED, _IF_TREATED), strict=True):
        observed.append([weights[arm & (answer.of(outcome) == had)].sum() for had in (False, True)])
    recorded = not spills_over and (members[0] | members[1]).all()
    experiment = (answer.mean(_IF_TREATED).value, answer.mean(_IF_UNTREATED).value)
    return tian_pearl_bounds(*experiment, observed if recorded else None)


def _causation_bounds(allowed: Allowed) -> CausationBounds:
    bounds = allowed.bounds
    return CausationBounds(bounds["necessity_and_sufficiency"], bounds.get("necessity"), bounds.get("sufficiency"))
