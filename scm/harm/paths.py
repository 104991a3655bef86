"""How much of an action's effect and harm goes through some nodes, and how much does not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError, listing
from scm.harm.expectation import Expectation, Kind
from scm.harm.limits import Limits, Measure
from scm.harm.measure import Question, Setup
from scm.harm.utility import UTILITY, check_utility, harm_formulas, loss
from scm.nesting import Elsewhere
from scm.node import listed_names
from scm.queries.inquiry import Answer, Formula, group_label, node_in
from scm.queries.phrases import Asked
from scm.queries.twin import AFTER, BEFORE, THIRD, Twin
from scm.report.jsonable import jsonable
from scm.result import Result
from scm.states import State
from scm.structure import Action, Structure

if TYPE_CHECKING:
    import pandas as pd

_DIRECT = THIRD + 1
"""The world under the action, with the mediators as they are in the baseline."""

_INDIRECT = THIRD + 2
"""The baseline world, with the mediators as they are under the action."""

EFFECTS = ("total_effect", "direct_effect", "indirect_effect", "interaction")
SHARES = ("harmed", "harmed_through", "harmed_otherwise")
LOSSES = ("expected_harm", "expected_harm_through", "expected_harm_otherwise")
MEANINGS = {
    "total_effect": "The mean change in all",
    "direct_effect": "The mean change if {} stayed as in the baseline",
    "indirect_effect": "The mean change if only {} changed",
    "interaction": "The part of the mean change that needs both",
    "harmed": "The share harmed",
    "harmed_through": "The share harmed, who would be spared if {} stayed as in the baseline",
    "harmed_otherwise": "The share harmed, who would be harmed even then",
    "expected_harm": "The mean loss",
    "expected_harm_through": "The part of the mean loss that would go if {} stayed as in the baseline",
    "expected_harm_otherwise": "The part of the mean loss that would remain",
}


@dataclass(frozen=True, repr=False, eq=False)
class Paths(Result):
    """An intervention's effect and harm, split by whether they go through some nodes. `SCM.paths` returns it.

    Each part is an `Expectation`, and so has its own `bounds`.

    Attributes:
        question: The intervention, the baseline, what is good and the evidence, in words.
        through: The mediators.
        total_effect: The mean change in utility. It is the sum of the next three.
        direct_effect: The mean change if the mediators stayed as in the baseline: Pearl's natural direct effect.
        indirect_effect: The mean change if only the mediators changed: his natural indirect effect.
        interaction: The part of the mean change that needs both.
        harmed: The share of units who are harmed. It is the sum of the next two.
        harmed_through: The share who are harmed, and would be spared if the mediators stayed as in the baseline.
        harmed_otherwise: The share who are harmed, and would be even then.
        expected_harm: The mean loss of utility. It is the sum of the next two.
        expected_harm_through: The part of that loss which would go if the mediators stayed as in the baseline.
        expected_harm_otherwise: The part which would remain.
        by: The nodes that make the groups.
        groups: A `Paths` for each value of those nodes.
        warnings: A sentence for each mediator that does not lie between the intervention and the outcome.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(
        ...     drug=False,
        ...     dizzy=Bernoulli(lambda drug: 0.1 + 0.3 * drug),
        ...     falls=Bernoulli(lambda dizzy: 0.1 + 0.5 * dizzy),
        ... )
        >>> split = model.paths("falls", {"drug": True}, through="dizzy", good=False)
        >>> split.direct_effect.value, round(split.indirect_effect, 2)
        (0.0, -0.15)
    """

    question: str
    through: tuple[str, ...]
    total_effect: Expectation
    direct_effect: Expectation
    indirect_effect: Expectation
    interaction: Expectation
    harmed: Expectation
    harmed_through: Expectation
    harmed_otherwise: Expectation
    expected_harm: Expectation
    expected_harm_through: Expectation
    expected_harm_otherwise: Expectation
    by: tuple[str, ...] = ()
    groups: dict[State, Paths] = field(default_factory=dict)
    _is_binary: bool = False
    warnings: tuple[str, ...] = ()
    _asked: Asked | None = None

    @property
    def method(self) -> str:
        """How the answer was reached: "exact", "inversion" or "sampling"."""
        return self.harmed.method

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the answer takes on trust, one clause each."""
        return self.harmed.assumptions

    def _parts(self) -> dict[str, Expectation]:
        return {name: getattr(self, name) for name in MEANINGS}

    def _labelled(self) -> dict[str, Paths]:
        return {"everyone": self} | {group_label(self.by, key): each for key, each in self.groups.items()}

    def to_frame(self) -> pd.DataFrame:
        """A row for each part, for everyone and then for each group."""
        import pandas as pd

        rows = []
        for label, group in self._labelled().items():
            rows += [{"group": label, "part": name, **each._row()} for name, each in group._parts().items()]
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        """Each part as an estimate with its bounds, then the method, the assumptions and the groups."""
        parts = {name: each._row() for name, each in self._parts().items()}
        names = ("question", "through", "method", "assumptions", "warnings", "by")
        about = {name: getattr(self, name) for name in names}
        groups = [{"group": key, "share": each.harmed.share, **each.to_dict()} for key, each in self.groups.items()]
        return dict(jsonable({**parts, **about, "bounds_basis": self.harmed.bounds_basis, "groups": groups}))


def paths(model: Structure, do: Action, through: str | Sequence[str], question: Question) -> Paths:
    """See `SCM.paths`."""
    names = tuple(listed_names(through or ()))
    if not names:
        raise InputError("`through` must name the node, or the nodes, that the path goes through.")
    for name in names:
        model.node(name)
    setup = Setup.of(model, question)
    pair = setup.twin(do)
    direct = pair.after._with_nodes({name: Elsewhere(pair.before, name) for name in names})
    indirect = pair.before._with_nodes({name: Elsewhere(pair.after, name) for name in names})
    formulas = _formulas()
    answer = setup.inquiry(Twin(*pair.worlds, direct, indirect), *formulas.values()).answer()
    utilities = [check_utility(answer.of(node_in(world, UTILITY))) for world in (BEFORE, AFTER)]
    is_binary = all(each.dtype == bool for each in utilities)
    limits = Limits(setup.model, answer)

    def split(part: Answer, words: str, asked: Asked, count: int) -> Paths:
        found = {name: part.mean(formula) for name, formula in formulas.items()}
        measures = {name: Measure(formulas[name], part.conditions, each) for name, each in found.items()}
        allowed = limits.of_graph(measures, count)
        parts: dict[str, Any] = {}
        for name, each in found.items():
            mean = Expectation.of(each, part, f"{MEANINGS[name].format(listing(names))}, for {words}", allowed, name)
            parts[name] = replace(mean, _kind=_kind(name, is_binary))
        warnings = _warnings(pair, names, question.outcome)
        return Paths(words, names, **parts, _is_binary=is_binary, warnings=warnings, _asked=asked)

    words = setup.in_words(do)
    asked = setup.asked(do)
    parts = answer.groups(setup.by, question.groups)
    groups = {
        key: split(part, setup.group_words(words, key), setup.in_group(asked, key), len(parts))
        for key, part in parts.items()
    }
    return replace(split(answer, words, asked, 1), by=tuple(question.groups), groups=groups)


def _kind(name: str, is_binary: bool) -> Kind:
    if name in EFFECTS:
        return "change" if is_binary else "mean"
    return "share" if is_binary or name in SHARES else "mean"


def _warnings(pair: Twin, names: Sequence[str], outcome: str) -> tuple[str, ...]:
    """For each node that does not lie between the intervention and the outcome."""
    found = []
    for name in names:
        if name not in pair.reached:
            found.append(f"The intervention cannot change {name}, so nothing goes through it.")
        elif name == outcome:
            found.append(f"{name} is the outcome itself, so all of its change goes through it.")
        elif pair.before.nodes[name] is not pair.after.nodes[name]:
            found.append(f"The intervention sets {name} itself, so all that follows from that goes through it.")
    return tuple(found)


def _formulas() -> dict[str, Formula]:
    def of(*worlds: int) -> tuple[tuple[int, str], ...]:
        return tuple((world, UTILITY) for world in worlds)

    def change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.asarray(after.astype(float) - before)

    def interaction(before: np.ndarray, after: np.ndarray, direct: np.ndarray, indirect: np.ndarray) -> np.ndarray:
        return np.asarray(change(direct, after) - change(before, indirect))

    def remaining(before: np.ndarray, after: np.ndarray, direct: np.ndarray) -> np.ndarray:
        return np.asarray(np.minimum(loss(before, after), loss(before, direct)))

    def going(before: np.ndarray, after: np.ndarray, direct: np.ndarray) -> np.ndarray:
        return loss(loss(before, after), remaining(before, after, direct))

    def spared(before: np.ndarray, after: np.ndarray, direct: np.ndarray) -> np.ndarray:
        return np.asarray((loss(before, after) > 0) & (loss(before, direct) == 0))

    whole = harm_formulas(BEFORE, AFTER)
    three = of(BEFORE, AFTER, _DIRECT)
    return {
        "total_effect": Formula(of(BEFORE, AFTER), change),
        "direct_effect": Formula(of(BEFORE, _DIRECT), change),
        "indirect_effect": Formula(of(BEFORE, _INDIRECT), change),
        "interaction": Formula(of(BEFORE, AFTER, _DIRECT, _INDIRECT), interaction),
        "harmed": whole["harmed"],
        "harmed_through": Formula(three, spared),
        "harmed_otherwise": Formula(three, remaining).then(lambda lost: lost > 0),
        "expected_harm": whole["expected_harm"],
        "expected_harm_through": Formula(three, going),
        "expected_harm_otherwise": Formula(three, remaining),
    }
