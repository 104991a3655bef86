"""One question about harm under several alternatives, and the choice among policies."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.coupling_names import canonical
from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.measure import Question, Setup, summarise
from scm.harm.result import Harm, row
from scm.harm.utility import UTILITY, loss
from scm.queries.inquiry import Formula
from scm.queries.solve import DEFAULT_UNITS, Options
from scm.queries.twin import AFTER, BEFORE
from scm.report.jsonable import jsonable
from scm.result import Result
from scm.states import State
from scm.structure import Action, Structure
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """One question about harm under several policies or couplings.

    `SCM.compare_policies` and `SCM.compare_couplings` return it.

    Attributes:
        varied: What differs between the alternatives: "policy" or "coupling".
        harms: The `Harm` of each alternative by its name, also as `comparison[name]`.
        note: What a reader should know about the comparison, such as a coupling that was left out.
        aversion: The extra weight on harm. A policy's score is its mean change in utility, less `aversion` times its
            expected harm. So a loss counts 1 + `aversion` times as much as a gain, and the baseline scores 0.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(
        ...     frail=Bernoulli(0.3),
        ...     treated=False,
        ...     alive=Bernoulli(lambda frail, treated: 0.6 + treated * (0.1 - 0.3 * frail)),
        ... )
        >>> policies = {"everyone": {"treated": True}, "the fit": {"treated": lambda frail: ~frail}}
        >>> compared = model.compare_policies("alive", policies, good=True, aversion=1)
        >>> compared.scores
        {'everyone': -0.05 (exact), 'the fit': 0.07 (exact)}
    """

    varied: str
    harms: dict[State, Harm]
    note: str
    aversion: float = 0.0
    _scores: dict[State, Estimate] | None = field(default=None, kw_only=True)

    def __getitem__(self, name: State) -> Harm:
        return self.harms[canonical(name) if self.varied == "coupling" else name]

    @property
    def spread(self) -> float:
        """The largest share harmed less the smallest."""
        return float(np.ptp([each.harmed.value for each in self.harms.values()]))

    @property
    def scores(self) -> dict[State, Estimate]:
        """Each policy's score. Couplings have none."""
        if self.varied != "policy":
            return {}
        return self._scores or {name: each.change for name, each in self.harms.items()}

    @property
    def best(self) -> State:
        """The policy with the highest score, and of equal ones the least harmful. It is None for couplings.

        It may score below the baseline.
        """
        scores = self.scores
        if not scores:
            return None
        top = max(scores, key=lambda name: scores[name].value)
        equal = [name for name in scores if scores[top].value - scores[name].value <= self._rounding(top, name)]
        return min(equal, key=lambda name: self.harms[name].expected_harm.value)

    @property
    def tied(self) -> list[State]:
        """The other policies that score as well as the best, or whose interval overlaps with its own."""
        scores = self.scores
        best = self.best
        others = [name for name in scores if name != best]
        return [name for name in others if scores[best].low - scores[name].high <= self._rounding(best, name)]

    @property
    def best_by_aversion(self) -> list[tuple[float, State]]:
        """Each policy that is the best at some aversion, after the aversion from which it is."""
        lines = {name: (self.harms[name].change.value, self.harms[name].expected_harm.value) for name in self.scores}
        steps: list[tuple[float, State]] = []
        starts = dict.fromkeys(lines, 0.0)
        while starts:
            start = min(starts.values())
            first = [name for name in starts if starts[name] - start <= 1e-9 * start]
            scores = {name: lines[name][0] - start * lines[name][1] for name in first}
            least = max(scores.values()) - self._rounding(*first, aversion=start)
            level = [name for name in first if scores[name] >= least]
            name = min(level, key=lambda name: lines[name][1])
            steps.append((start, name))
            change, harm = lines[name]
            gentler = {other: line for other, line in lines.items() if line[1] < harm * (1 - 1e-9)}
            starts = {other: (change - line[0]) / (harm - line[1]) for other, line in gentler.items()}
        return steps

    def _rounding(self, *names: State, aversion: float | None = None) -> float:
        """How far rounding may move these policies' scores."""
        weight = 1 + (self.aversion if aversion is None else aversion)
        harms = [self.harms[name] for name in names]
        sizes = (
            abs(each.before.value) / 100 + each.expected_benefit.value + weight * each.expected_harm.value
            for each in harms
        )
        return _ROUNDING * max(sizes)

    def to_frame(self) -> pd.DataFrame:
        """A row for each alternative. Policies also have their `score`."""
        import pandas as pd

        frame = pd.DataFrame([{self.varied: name, **row(each)} for name, each in self.harms.items()])
        return frame.assign(score=[each.value for each in self.scores.values()]) if self.scores else frame

    def to_dict(self) -> dict[str, Any]:
        """The harm of each alternative, and for policies their scores and the best."""
        harms = [{self.varied: name, **each.to_dict()} for name, each in self.harms.items()]
        record: dict[str, object] = {"varied": self.varied, "note": self.note, "spread": self.spread, "harms": harms}
        if self.scores:
            record["harms"] = [each | {"score": score} for each, score in zip(harms, self.scores.values(), strict=True)]
            record |= {"aversion": self.aversion, "best": self.best, "tied": self.tied}
            record["best_by_aversion"] = [{"from": start, "policy": name} for start, name in self.best_by_aversion]
        return dict(jsonable(record))


def compare_policies(
    model: Structure, policies: Mapping[State, Action], question: Question, aversion: float
) -> Comparison:
    """See `SCM.compare_policies`."""
    if not isinstance(policies, Mapping) or not policies:
        raise InputError("`policies` must be a dict of interventions by name, such as {'nobody': {'treated': False}}.")
    if isinstance(aversion, bool) or not isinstance(aversion, Real) or not 0 <= float(aversion) < math.inf:
        raise InputError(f"`aversion` must be a number from 0 upwards, not {aversion!r}. At 1, a loss counts double.")
    setup = Setup.of(model, question)
    score = Formula(
        ((BEFORE, UTILITY), (AFTER, UTILITY)),
        lambda before, after: after.astype(float) - before - float(aversion) * loss(before, after),
    )
    world = None
    harms = {}
    scores = {}
    for name, do in policies.items():
        inquiry = setup.inquiry(setup.twin(do))
        answer = inquiry.answer_unless_sampled()
        if answer is None and inquiry.twin.has_opposed:  # Each policy is then paired with the baseline by itself.
            answer = inquiry.by("sampling").answer()
        if answer is None:
            world = world or sampled_world(setup.before, question.options)
            answer = inquiry.answer_from(world, simulate(inquiry.twin.after, world.units, like=world))
        harms[name] = summarise(setup, do, answer)
        scores[name] = answer.mean(score)
    return Comparison("policy", harms, "All policies meet the same units.", float(aversion), _scores=scores)


def sampled_world(model: Structure, options: Options, first: Structure | None = None) -> World:
    """The units that a question would sample, in this world. `first` is as in `simulate`."""
    return simulate(model, model.draw(options.n or DEFAULT_UNITS, options.seed, threads=options.threads), first=first)
