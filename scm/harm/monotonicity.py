"""Does more of a treatment ever leave a unit worse off?"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.comparison import sampled_world
from scm.harm.measure import Question
from scm.harm.utility import UTILITY, check_utility, harm_formulas, loss, scored
from scm.node import Node
from scm.queries.domains import domain, intervene
from scm.queries.inquiry import Inquiry, read_by
from scm.queries.phrases import describe_action
from scm.queries.twin import AFTER, BEFORE, Twin
from scm.report.jsonable import jsonable
from scm.result import Result, record_of
from scm.states import is_text
from scm.structure import Structure
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import pandas as pd

EXAMPLES = 5
"""The most violating units that are shown."""


@dataclass(frozen=True, repr=False, eq=False)
class Monotonicity(Result):
    """Whether more of a treatment ever leaves a unit worse off. `SCM.monotonicity` returns it.

    Attributes:
        question: The outcome, the treatment and what is better, in words.
        holds: False if anyone is worse off, True if the exact method shows that nobody is, and None if sampling only
            found nobody.
        steps: The share who are worse off at each level than at the one before, keyed by the step in words.
        violating: The share of simulated units who are worse off after at least one step. It is always sampled.
        examples: Up to five of those units, by their number under this seed. Each has the step, its outcome before and
            after, and the nodes that the treatment cannot change.
        assumptions: What the answer takes on trust, one clause each. They name the coupling of each node that matters.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(treated=False, alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated, coupling="fresh"))
        >>> answer = model.monotonicity("alive", "treated", n=1000)
        >>> answer.holds, answer.steps
        (False, {'treated=False to treated=True': 0.15 (exact)})
    """

    question: str
    holds: bool | None
    steps: dict[str, Estimate]
    violating: Estimate
    examples: pd.DataFrame
    assumptions: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each step, with the share who are worse off after it."""
        import pandas as pd

        return pd.DataFrame([{"step": step, **share.to_dict()} for step, share in self.steps.items()])

    def to_dict(self) -> dict[str, Any]:
        """The verdict, the share worse off at each step, the example units and the assumptions."""
        return record_of(self) | {"examples": jsonable(self.examples.reset_index())}


def monotonicity(model: Structure, treatment: str, levels: Iterable[object] | None, question: Question) -> Monotonicity:
    """See `SCM.monotonicity`."""
    import pandas as pd

    outcome = question.outcome
    listed = _levels(model, treatment, levels)
    if question.good is None and question.utility is None and not is_text(domain(model, outcome).seen):
        judged, _ = scored(model, outcome, None, Node(np.asarray, parents=[outcome]))
        meaning = "where larger is better"
    else:
        judged, meaning = scored(model, outcome, question.good, question.utility)
    models = [intervene(judged, {treatment: level}) for level in listed]
    names = [describe_action({treatment: level}) for level in listed]
    if len(set(names)) < len(names):
        names = [f"level {place}" for place in range(len(names))]
    world = sampled_world(models[0], question.options, first=models[0])
    violating = np.zeros(world.units.n, bool)
    harmed = harm_formulas(BEFORE, AFTER)["harmed"]
    assumed: list[str] = []
    steps = {}
    holds: bool | None = True
    examples: list[dict[str, object]] = []
    for (low, before), (high, after) in itertools.pairwise(zip(names, models, strict=True)):
        twin = Twin(before, after)
        higher = simulate(after, world.units, like=world, first=models[0])
        step = f"{low} to {high}"
        worse = loss(check_utility(world[UTILITY]), higher[UTILITY]) > 0
        inquiry = Inquiry(twin, read_by([harmed]), options=question.options)
        answer = inquiry.answer_unless_sampled() or inquiry.answer_from(world, higher)
        if not answer.outcomes.is_listed:
            holds = None
        assumed += answer.assumptions
        steps[step] = answer.mean(harmed)
        for unit in np.flatnonzero(worse & ~violating)[: EXAMPLES - len(examples)]:
            examples.append({"unit": unit, "step": step, **_about(int(unit), outcome, twin, world, higher)})
        violating |= worse
        world = higher
    if any(share.value for share in steps.values()):
        holds = False
    return Monotonicity(
        question=f"Is {outcome} monotone in {treatment}, {meaning}?",
        holds=holds,
        steps=steps,
        violating=Estimate.of_mean(violating),
        examples=pd.DataFrame(examples, columns=None if examples else ["unit", "step"]).set_index("unit"),
        assumptions=tuple(dict.fromkeys(assumed)),
    )


def _levels(model: Structure, treatment: str, levels: Iterable[object] | None) -> list[object]:
    states = domain(model, treatment).states
    if levels is None and states is not None and not is_text(states):
        levels = sorted(states.tolist())
    listed = list(levels) if np.iterable(levels) and not isinstance(levels, str | set | frozenset) else []
    if len(listed) < 2:
        raise InputError(f"Pass `levels`: two or more values or policies for {treatment!r}, from least to most.")
    return listed


def _about(unit: int, outcome: str, twin: Twin, before: World, after: World) -> dict[str, object]:
    fixed = {name: before[name][unit] for name in before if name not in twin.reached and before[name].ndim == 1}
    fixed = {name: value for name, value in fixed.items() if name not in (UTILITY, "unit", "step")}
    return {f"{outcome} before": before[outcome][unit], f"{outcome} after": after[outcome][unit], **fixed}
