"""Assumptions that a cause moves its effect only one way, in every single unit."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from audits.graph.contrast import Contrast
from audits.graph.design import Data, node_named
from audits.graph.result import monotone_step
from scm.bounds.layout import Monotone
from scm.bounds.parsing import as_graph
from scm.errors import InputError, listing


@dataclass(frozen=True)
class Assumption:
    """A rule for the solver, which `falls` or rises, as a `label` for its step and as a `sentence`."""

    rule: Monotone
    falls: bool
    sentence: str

    @property
    def label(self) -> str:
        return monotone_step((self.rule.cause, self.rule.effect), self.falls)


def read_monotone(texts: str | Sequence[str], data: Data, contrast: Contrast) -> list[Assumption]:
    """In "a -> b", raising a never lowers b. In "a -| b", it never raises b."""
    found = []
    for text in [texts] if isinstance(texts, str) else texts:
        for part in filter(str.strip, str(text).split(";")):
            falls = "-|" in part
            if "<->" in part or not (falls or "->" in part or "<-" in part) or (falls and "->" in part):
                raise InputError(f'`monotone` takes "a -> b" (never lowers) or "a -| b" (never raises), not {part!r}.')
            for edge in as_graph(part.replace("-|", "->")).edges:
                cause, effect = (node_named(name, data.graph, "monotone") for name in edge)
                found.append(_assumption(cause, effect, falls, data, contrast))
    return list(dict.fromkeys(found))


def _assumption(cause: str, effect: str, falls: bool, data: Data, contrast: Contrast) -> Assumption:
    if (cause, effect) not in data.graph.edges:
        raise InputError(f"`monotone` names {cause} -> {effect}, which is not an arrow of the graph. Name one that is.")
    causes = data.variables[cause]
    effects = data.variables[effect]
    path = list(range(len(causes.values)))
    if not causes.ordered:
        path = _arms(cause, data, contrast)
    ranks = list(range(len(effects.values)))
    scale = f"{effect!r} (from lowest: {listing(effects.values, 12)})"
    if effects.ordered and not isinstance(effects.values[0], str):
        scale = repr(effect)
    elif not effects.ordered and effect == data.outcome:
        ranks = [int(each) for each in contrast.scale.ranks]
        scale = f"{effect!r} (a good outcome is the higher)"
    elif not effects.ordered:
        ranks = _ranks_of_arms(effect, data, contrast)
        scale = f"{effect!r} (treated is the higher)"
    if falls:
        ranks = [-rank for rank in ranks]
    steps = " to ".join(str(causes.values[place]) for place in path) if len(path) <= 6 else "any value to a higher one"
    return Assumption(
        rule=Monotone(cause, effect, tuple(itertools.pairwise(path)), tuple(ranks)),
        falls=falls,
        sentence=f"For nobody does changing {cause!r} from {steps} {'raise' if falls else 'lower'} {scale}.",
    )


def _arms(name: str, data: Data, contrast: Contrast) -> list[int]:
    if name != data.treatment:
        raise _unordered(name, data)
    return [contrast.control, contrast.treated]


def _ranks_of_arms(name: str, data: Data, contrast: Contrast) -> list[int]:
    if name != data.treatment or data.sizes[name] > 2:
        raise _unordered(name, data)
    return [int(place == contrast.treated) for place in range(2)]


def _unordered(name: str, data: Data) -> InputError:
    return InputError(
        f"`monotone` needs the order of the values of {name!r} ({listing(data.variables[name].values, 12)}). List "
        "them, lowest first, with `order`."
    )
