"""The mean of any function of several worlds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from scm.bounds.ranges import Bounds
from scm.errors import InputError, listing, quoted
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis, what_allows
from scm.harm.later import Later
from scm.harm.limits import Limits, Measure
from scm.harm.measure import check_groups
from scm.nesting import check_worlds
from scm.queries.domains import intervene
from scm.queries.evidence import ImpossibleEvidence, NotApplicable, observation
from scm.queries.formulas import OfWorlds
from scm.queries.inquiry import Answer, Formula, Inquiry, group_label, node_in, read_by
from scm.queries.normal_means import normal_mean
from scm.queries.phrases import describe_action
from scm.queries.planning import check_enough
from scm.queries.solve import Options, how
from scm.queries.twin import BEFORE, Twin
from scm.report.jsonable import jsonable
from scm.result import Result
from scm.states import State, is_text
from scm.structure import Action, Structure

if TYPE_CHECKING:
    import pandas as pd

Function: TypeAlias = Callable[..., object]
Kind: TypeAlias = Literal["share", "change", "mean"]
"""What a page shows a mean as: a share, a change in a share, or a number in its own units."""

SELECTED = ", among the units that `given` selects"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Expectation(Estimate, Result):
    """The `Estimate` of a mean over units that are each seen in several worlds. `SCM.expect` returns it.

    Attributes:
        value: The mean. For a function that returns booleans, it is a share from 0 to 1.
        standard_error: The error of sampling. It is 0 for an exact answer.
        low: The lower end of the interval for that error. What data alone allow is in `bounds`.
        high: The upper end of that interval.
        n: How many independent units it rests on. It is 0 for an exact answer.
        level: The level of the interval. It is 1 for an exact answer.
        question: The worlds and the evidence, in words.
        method: How the answer was reached: "exact", "inversion" or "sampling".
        effective_sample_size: How many equally weighted draws the sampled units are worth. It is infinite for an exact
            answer.
        assumptions: What the answer takes on trust, one clause each. They name the coupling of each node that matters.
        by: The names of what makes the groups.
        groups: An `Expectation` for each value of `by`, also as `expectation[value]`.
        share: A group's part of all the units that were asked about. It is 1 for the whole.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(
        ...     frail=Bernoulli(0.3),
        ...     treated=False,
        ...     alive=Bernoulli(lambda frail, treated: 0.6 + treated * (0.1 - 0.3 * frail)),
        ... )
        >>> arms = {"on": {"treated": True}, "off": {"treated": False}}
        >>> effect = model.expect(lambda on, off: on["alive"] - off["alive"], arms, by="frail")
        >>> print(f"{effect:+.2f} in all, and {effect[True]:+.2f} among the frail")
        +0.01 in all, and -0.20 among the frail
    """

    question: str
    method: str
    effective_sample_size: float
    assumptions: tuple[str, ...]
    by: tuple[str, ...] = ()
    groups: dict[State, Expectation] = field(default_factory=dict)
    share: float = 1.0
    _how: str
    _name: str
    _allowed: Later[Allowed]
    _kind: Kind = "mean"

    __iter__ = None

    @classmethod
    def of(cls, estimate: Estimate, answer: Answer, question: str, allowed: Later[Allowed], name: str) -> Expectation:
        """Put an estimate together with how it was reached. `SCM.expect` and `SCM.paths` do this for you.

        Args:
            estimate: The mean.
            answer: The solved question that gave it, which knows the method and the assumptions.
            question: What the mean is of, in words.
            allowed: The bounds of this and related means, which are worked out when first read.
            name: The key of this mean among those bounds.

        Returns:
            The expectation, without groups.
        """
        return cls(
            **vars(estimate),
            question=question,
            method=answer.outcomes.method,
            effective_sample_size=float(answer.outcomes.effective_sizes()[0]),
            assumptions=answer.assumptions,
            share=answer.share,
            _how=how(answer.outcomes),
            _name=name,
            _allowed=allowed,
        )

    @property
    def bounds(self) -> Bounds | None:
        """What unlimited records and experiments would allow, given only the graph. None if its solver cannot say."""
        return self._allowed.value.bounds.get(self._name)

    @property
    def bounds_basis(self) -> Basis | None:
        """What the bounds used, and whether they are sharp."""
        return self._allowed.value.basis

    def __getitem__(self, key: State) -> Expectation:
        if key not in self.groups:
            raise KeyError(f"There is no group {key!r}. Groups: {quoted(self.groups) or 'none, without `by`'}.")
        return self.groups[key]

    def _labelled(self) -> dict[str, Expectation]:
        return {"everyone": self} | {group_label(self.by, key): each for key, each in self.groups.items()}

    def _row(self) -> dict[str, object]:
        low, high = self.bounds or (None, None)
        return {**Estimate.to_dict(self), "bound_low": low, "bound_high": high}

    def to_frame(self) -> pd.DataFrame:
        """A row for everyone, then one for each group."""
        import pandas as pd

        rows = [{"group": label, "share": each.share, **each._row()} for label, each in self._labelled().items()]
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        """The keys of an estimate, then the bounds, the method, the assumptions and the groups."""
        about = {name: getattr(self, name) for name in ("question", "bounds", "bounds_basis", "method", "assumptions")}
        groups = [{"group": key, "share": each.share, **each.to_dict()} for key, each in self.groups.items()]
        return dict(jsonable({**Estimate.to_dict(self), **about, "by": self.by, "groups": groups}))

    def _with_bounds(self) -> str:
        if self.bounds is None:
            return Estimate.__repr__(self)
        low, high = (f"{end:.4g}" for end in self.bounds)
        allowed = f"only {low}" if low == high else f"{low} to {high}"
        return f"{Estimate.__repr__(self)}; {what_allows(self.assumptions)} {allowed}"

    def __repr__(self) -> str:
        words = self._with_bounds()
        if self.groups:
            shown = (f"{group_label(self.by, key)}: {Estimate.__repr__(each)}" for key, each in self.groups.items())
            words += f". By group, {listing(shown)}"
        return words


@dataclass(frozen=True)
class Selection:
    """Which units a question is about, and in which groups. See `SCM.expect`."""

    given: object = None
    actually: object = None
    by: str | Function | Sequence[str | Function] | None = None


def expect(
    model: Structure, function: Function, worlds: Mapping[str, Action], selection: Selection, options: Options
) -> Expectation:
    """See `SCM.expect`."""
    twin, places = _named_worlds(model, worlds)
    asked = OfWorlds("The function", function, twin, places)
    formula = asked.formula().then(_as_numbers)
    conditions = []
    said = [observation(model, selection.actually, "`actually`")]
    if callable(selection.given):
        conditions.append(OfWorlds("`given`", selection.given, twin, places).formula().then(_as_condition))
    else:
        said.append(observation(model, selection.given))
    evidence = replace(said[0], further=tuple(part for part in said[1:] if part.names))
    by = _groups(selection.by, twin, places)
    alone = not (conditions or by)
    targets = read_by([formula, *conditions, *by.values()])
    inquiry = Inquiry(twin, targets, evidence, replace(options, joint=alone, fold=formula.function if alone else None))
    words = f"The mean over the worlds {listing(f'{name} ({describe_action(do)})' for name, do in worlds.items())}"
    if evidence.describe():
        words += f", given {evidence.describe()}"
    answer = inquiry.answer()
    if answer.outcomes.spread:
        mean = normal_mean(answer, asked, formula) if alone else None
        if mean is not None:
            return _expectation(answer, words, Limits(model, answer), formula, 1, mean)
        answer = _sampled(inquiry)
    if conditions:
        answer = _selected(answer, conditions[0])
        words += SELECTED
    limits = Limits(model, answer)
    parts = answer.groups(list(by.values()), list(by))
    groups = {
        key: _expectation(part, f"{words}, in the group {key!r}", limits, formula, len(parts))
        for key, part in parts.items()
    }
    return replace(_expectation(answer, words, limits, formula, 1), by=tuple(by), groups=groups)


def _expectation(
    answer: Answer, words: str, limits: Limits, formula: Formula, count: int, known: float | None = None
) -> Expectation:
    values = answer.of(formula)
    estimate = answer.outcomes.estimate(values) if known is None else Estimate.exact(known)
    allowed = limits.of_graph({"mean": Measure(formula, answer.conditions, estimate)}, count)
    mean = Expectation.of(estimate, answer, words, allowed, "mean")
    return replace(mean, _kind="share") if values.dtype == bool else mean


def _named_worlds(model: Structure, worlds: Mapping[str, Action]) -> tuple[Twin, dict[str, int]]:
    """The model as it stands and then the worlds, and where each of those stands."""
    named = isinstance(worlds, Mapping) and all(isinstance(name, str) for name in worlds)
    if not (named and worlds) or not all(do is None or hasattr(do, "items") for do in worlds.values()):
        raise InputError(
            "`worlds` must be a dict of interventions by name, such as "
            f"{{'on': {{'treated': True}}, 'off': {{'treated': False}}}}, not {worlds!r}."
        )
    check_worlds(len(worlds))
    twin = Twin(model, *(intervene(model, do) for do in worlds.values()))
    return twin, {name: place for place, name in enumerate(worlds, BEFORE + 1)}


def _groups(
    by: str | Function | Sequence[str | Function] | None, twin: Twin, places: Mapping[str, int]
) -> dict[str, Formula]:
    listed: list[str | Function] = []
    if by is not None:
        listed = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    groups = {}
    for place, each in enumerate(listed):
        if callable(each):
            label = f"by[{place}]" if len(listed) > 1 else "by"
            groups[label] = OfWorlds("`by`", each, twin, places).formula()
        else:
            check_groups(twin.before, [each])
            groups[each] = node_in(BEFORE, each)
    return groups


def _sampled(inquiry: Inquiry) -> Answer:
    """In place of a normal distribution that gives no exact answer."""
    if inquiry.options.method != "auto":
        raise NotApplicable(
            "For normal nodes, the exact method needs a function that is linear in them, or an event that turns on "
            'one of them, and no further selection. Use `method="sampling"`.'
        )
    return inquiry.by("sampling").answer()


def _selected(answer: Answer, condition: Formula) -> Answer:
    selected = answer.given(condition)
    if selected is None:
        among = "No unit" if answer.outcomes.is_listed else f"None of {answer.outcomes.n:,} simulated units"
        raise ImpossibleEvidence(f"{among} meets `given`. Check it, and the coupling, which may rule such units out.")
    check_enough(selected.outcomes, "What `given` selects")
    return selected


def _as_condition(values: np.ndarray) -> np.ndarray:
    if values.dtype != bool:
        raise InputError(f"`given` must return one boolean for each unit, not {values.dtype}.")
    return values


def _as_numbers(values: np.ndarray) -> np.ndarray:
    if is_text(values) or values.dtype.kind not in "biuf":
        raise InputError("The function must return numbers or booleans. To count a state, write on['y'] == 'state'.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("The function is NaN or infinite for some units. Mend it, or leave them out with `given`.")
    return values
