"""Was the treatment the cause? Pearl's probabilities of necessity and sufficiency."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.bounds import Bounds, CausationBounds, tian_pearl_bounds
from scm.harm.measure import Question, group_members, prepare
from scm.harm.plots import plot_shares
from scm.harm.result import with_bounds
from scm.harm.utility import UTILITY, scored
from scm.model import SCM
from scm.queries.conditions import describe
from scm.queries.evidence import NotApplicable
from scm.queries.outcomes import Outcomes
from scm.queries.solve import Options, how, solve_one
from scm.queries.twin import AFTER, BEFORE, Twin, intervene
from scm.result import Result
from scm.states import same

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Attribution(Result):
    """The probabilities of causation under the model, beside Tian and Pearl's `bounds`.

    `necessity`: of the treated with the outcome, the share who would not have had it untreated. `sufficiency`: of the
    untreated without it, the share who would have had it treated. Either is None where there are no such units.
    `necessity_and_sufficiency`: of everyone, the share who have it if treated and not otherwise.
    """

    question: str
    necessity: Estimate | None
    sufficiency: Estimate | None
    necessity_and_sufficiency: Estimate
    bounds: CausationBounds
    method: str
    assumptions: tuple[str, ...]
    groups: dict[Any, Attribution]
    _how: str

    def _rows(self) -> dict[str, tuple[Estimate, Bounds | None]]:
        names = ("necessity", "sufficiency", "necessity_and_sufficiency")
        return {name: (getattr(self, name), getattr(self.bounds, name)) for name in names if getattr(self, name)}

    def summary(self) -> str:
        lines = [f"  {name.replace('_', ' ')}: {with_bounds(*pair)}" for name, pair in self._rows().items()]
        lines += [
            f"  {name}: no unit meets its condition" for name in ("necessity", "sufficiency") if not getattr(self, name)
        ]
        lines += [f"  {len(self.groups):,} groups in to_frame()"] if self.groups else []
        return "\n".join([f"{self.question}:", *lines, self._how, f"Assumes: {'; '.join(self.assumptions)}."])

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(
            {"group": key, "probability": name, **each.to_dict()}
            | dict(zip(("bound_low", "bound_high"), bounds or (None, None), strict=True))
            for key, result in [("everyone", self), *self.groups.items()]
            for name, (each, bounds) in result._rows().items()
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        shares = {name.replace("_and_", " and\n"): pair for name, pair in self._rows().items()}
        return plot_shares(shares, "Probability", self.question, ax)


def attribution(model: SCM, treatment: str, levels: Sequence[Any], question: Question) -> Attribution:
    """See `SCM.attribution`. `levels` are the untreated state and the treated one."""
    model = scored(model, question.outcome, question.good, None)[0]
    if any(callable(level) or np.ndim(level) or not np.isscalar(level) for level in levels) or levels[0] == levels[1]:
        raise InputError(
            f"treated and untreated must be two states of {treatment!r}, not {levels[1]!r}, {levels[0]!r}."
        )
    untreated, treated = (intervene(model, {treatment: level}) for level in levels)
    twins = [Twin(untreated, treated), Twin(model, untreated), Twin(model, treated)]
    evidence = prepare(model, question)
    for name in twins[0].reached.intersection(question.groups):
        raise InputError(f"Node {name!r} depends on {treatment!r}, so its groups are not the same in both worlds.")
    targets = [(BEFORE, UTILITY), (AFTER, UTILITY), (BEFORE, treatment), *question.targets[2:]]
    options, answers = question.options, None
    if options.method != "sampling":  # All exact or all from the same units, so that the three agree.
        with suppress(*[NotApplicable] if options.method == "auto" else []):
            answers = [solve_one(twin, targets, evidence, Options("exact")) for twin in twins]
    sampling = Options("sampling", options.n, options.seed, options.threads)
    answers = answers or [solve_one(twin, targets, evidence, sampling) for twin in twins]
    words = f"Whether {describe(treatment, levels[1])}, against {levels[0]!r}, causes "
    words += describe(question.outcome, question.good)
    assumptions = twins[0].assumptions(twins[0].plan(targets, ()))
    members = [group_members(question.groups, [each[0] for each in answer.values[3:]]) for answer in answers]
    groups = {}
    for key in members[0]:
        parts = [answer.where(rows[key]) for answer, rows in zip(answers, members, strict=True)]
        groups[key] = _measure(parts, levels, f"{words}, in the group {key!r}", assumptions, {})
    return _measure(answers, levels, words, assumptions, groups)


def _measure(
    answers: list[Outcomes], levels: Sequence[Any], words: str, assumptions: tuple[str, ...], groups: dict[Any, Any]
) -> Attribution:
    both, without, with_ = answers

    def among(outcomes: Outcomes, level: Any, had: bool) -> Estimate | None:
        actual, other, taken = (each[0] for each in outcomes.values[:3])
        kept = same(taken, np.array(level)) & (actual == had)
        return outcomes.where(kept).estimate(other[kept] != had) if kept.any() else None

    actual, taken, weights = without.values[0][0], without.values[2][0], without.weights[0]
    arms = [same(taken, np.array(level)) for level in levels]
    observed = [[weights[arm & (actual == had)].sum() for had in (False, True)] for arm in arms]
    if_untreated, if_treated = (each[0] for each in both.values[:2])
    experiment = (both.estimate(if_treated).value, both.estimate(if_untreated).value)
    return Attribution(
        question=words,
        necessity=among(without, levels[1], True),
        sufficiency=among(with_, levels[0], False),
        necessity_and_sufficiency=both.estimate(if_treated & ~if_untreated),
        bounds=tian_pearl_bounds(*experiment, observed if (arms[0] | arms[1]).all() else None),
        method=both.method,
        assumptions=assumptions,
        groups=groups,
        _how=how(both),
    )
