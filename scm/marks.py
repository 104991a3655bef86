"""Whether two nodes with noise have one mechanism, though they were written or built twice."""

from __future__ import annotations

import types
from typing import NamedTuple

import numpy as np

from scm.densities import law_of
from scm.mechanisms.additive import Linear
from scm.mechanisms.categorical import Categorical
from scm.node import Node

_PROBES = np.array([0.01, 0.2, 0.5, 0.9, 0.999])


class Mark(NamedTuple):
    """The `figures` in a mechanism, which are the same in any process, and the `rest` of what it is."""

    figures: str
    rest: tuple[object, ...]


def mark_of(node: Node) -> Mark:
    """Equal marks prove one mechanism. Finite nodes all have one, since their probabilities tell them apart."""
    if isinstance(node, Categorical) or node.noise is None:
        return Mark("", ())
    law = law_of(node.noise)
    figures: list[object] = [law.quantile(_PROBES.reshape(-1, *[1] * len(law.shape))).tolist()]
    rest: list[object] = [type(node), node.states]
    if isinstance(node, Linear):
        figures += [sorted(node.coefficients.items()), node.intercept]
    else:
        rest += [node._by_position, node._by_keyword, id(getattr(node, "spread", None))]
        _add(node.mechanism, figures, rest)
    return Mark(repr(figures), tuple(rest))


def _add(function: object, figures: list[object], rest: list[object]) -> None:
    """A function is its code and what that refers to. Any other object is only itself."""
    if not isinstance(function, types.FunctionType):
        rest.append(id(function))
        return
    code = function.__code__
    rest += [code.co_code, code.co_names, code.co_varnames, id(function.__globals__)]
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for each in (*code.co_consts, *defaults, *held):
        is_figure = each is None or isinstance(each, int | float | str | np.number)
        figures.append(each if is_figure else "")
        rest.append(None if is_figure else id(each))
