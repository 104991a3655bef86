"""Does more of a treatment ever leave a unit worse off?"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.comparison import paired, try_exact
from scm.harm.measure import Question, prepare
from scm.harm.plots import plot_shares
from scm.harm.utility import UTILITY, check_utility, loss, scored
from scm.model import SCM
from scm.node import Node
from scm.queries.solve import DEFAULT_UNITS
from scm.queries.twin import Twin, describe_action, domain, intervene
from scm.result import Result
from scm.states import is_text
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

EXAMPLES = 5
"""The most violating units that are shown."""


@dataclass(frozen=True, repr=False, eq=False)
class Monotonicity(Result):
    """`steps` has the share who are worse off at each level than at the one before, keyed by the step in words.

    `holds` is False if anyone is, True if the exact method shows that nobody is, and None if sampling only found
    nobody. `violating` is the share of simulated units who are at some step. `examples` has a few of them, by their
    number under this seed, with the nodes that the treatment cannot change.
    """

    question: str
    holds: bool | None
    steps: dict[str, Estimate]
    violating: Estimate
    examples: pd.DataFrame
    assumptions: tuple[str, ...]

    def summary(self) -> str:
        verdict = {
            True: "Yes, for every unit (exact).",
            False: "No. The share who are worse off:",
            None: f"No violation among {self.violating.n:,} simulated units, which is not proof: "
            f"up to {self.violating.high:.2g} of units may still violate it.",
        }[self.holds]
        lines = [f"  {step}: {share!r}" for step, share in self.steps.items() if share.value][:12]
        lines += ["Units for which it fails:", self.examples.to_string(max_cols=12)] if len(self.examples) else []
        return "\n".join([f"{self.question} {verdict}", *lines, f"Assumes: {'; '.join(self.assumptions)}."])

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([{"step": step, **share.to_dict()} for step, share in self.steps.items()])

    def plot(self, ax: Axes | None = None) -> Axes:
        shares = {step: (share, None) for step, share in self.steps.items()}
        return plot_shares(shares, "Share worse off after the step", self.question, ax)


def monotonicity(model: SCM, treatment: str, levels: Iterable[Any] | None, question: Question) -> Monotonicity:
    """See `SCM.monotonicity`."""
    import pandas as pd

    outcome, options, listed = question.outcome, question.options, _levels(model, treatment, levels)
    if question.good is None and question.utility is None and not is_text(domain(model, outcome).seen):
        judged, meaning = scored(model, outcome, None, Node(np.asarray, parents=[outcome]))[0], "where larger is better"
    else:
        judged, meaning = scored(model, outcome, question.good, question.utility)
    models = [intervene(judged, {treatment: level}) for level in listed]
    names = [describe_action({treatment: level}) for level in listed]
    names = names if len(set(names)) == len(names) else [f"level {place}" for place in range(len(names))]
    world = models[0].run(models[0].draw(options.n or DEFAULT_UNITS, options.seed, threads=options.threads))
    violating, steps, proved = np.zeros(world.units.n, bool), {}, True
    examples: list[dict[str, Any]] = []
    for (low, before), (high, after) in itertools.pairwise(zip(names, models, strict=True)):
        twin, higher, step = Twin(before, after), simulate(after, world.units, like=world), f"{low} to {high}"
        worse = loss(check_utility(world[UTILITY]), higher[UTILITY]) > 0
        exact = None if options.method == "sampling" else try_exact(twin, question, prepare(before, question))
        outcomes, proved = exact or paired(world, higher, []), proved and exact is not None
        steps[step] = outcomes.estimate(loss(outcomes.values[0][0], outcomes.values[1][0]) > 0)
        for unit in np.flatnonzero(worse & ~violating)[: EXAMPLES - len(examples)]:
            examples.append({"unit": unit, "step": step, **_about(unit, outcome, twin, world, higher)})
        violating |= worse
        world = higher
    return Monotonicity(
        question=f"Is {outcome} monotone in {treatment}, {meaning}?",
        holds=False if any(share.value for share in steps.values()) else True if proved else None,
        steps=steps,
        violating=Estimate.of_mean(violating),
        examples=pd.DataFrame(examples, columns=None if examples else ["unit", "step"]).set_index("unit"),
        assumptions=twin.assumptions(twin.plan(question.targets, ())),
    )


def _levels(model: SCM, treatment: str, levels: Iterable[Any] | None) -> list[Any]:
    states = domain(model, treatment).states
    if levels is None and states is not None and not is_text(states):
        levels = sorted(states.tolist())
    listed = list(levels) if np.iterable(levels) and not isinstance(levels, str | set | frozenset) else []
    if len(listed) < 2:
        raise InputError(f"Pass levels=[...]: two or more values or policies for {treatment!r}, from least to most.")
    return listed


def _about(unit: int, outcome: str, twin: Twin, before: World, after: World) -> dict[str, Any]:
    fixed = {name: before[name][unit] for name in before if name not in twin.reached and before[name].ndim == 1}
    fixed = {name: value for name, value in fixed.items() if name not in (UTILITY, "unit", "step")}
    return {f"{outcome} before": before[outcome][unit], f"{outcome} after": after[outcome][unit], **fixed}
