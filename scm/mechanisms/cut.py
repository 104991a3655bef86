"""Nodes that share one uniform draw. Each only compares it with a level, so questions about them are still finite."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from scm.node import Node
from scm.noise import Uniform


class Cut(Node):
    """Whether the node `draw` is below a `level`, which is a function of `parents`; with `above`, whether it is not."""

    draw: str
    level: Node
    above: bool

    def __init__(
        self,
        draw: str,
        level: Callable[..., np.ndarray],
        parents: Sequence[str],
        *,
        above: bool = False,
        latent: bool = False,
    ) -> None:
        compare = np.greater_equal if above else np.less

        def side(*values: np.ndarray) -> np.ndarray:
            return np.asarray(compare(values[-1], level(*values[:-1])))

        super().__init__(side, parents=[*parents, draw], latent=latent)
        self.draw = draw
        self.level = Node(level, parents=parents)
        self.above = above


def is_only_cut(name: str, node: Node, others: Iterable[Node]) -> bool:
    """Whether the node is uniform from 0 to 1, and those of the `others` that read it are all cuts of it."""
    if node.mechanism is not None or node.noise != Uniform():
        return False
    readers = [each for each in others if name in each.parents]
    return bool(readers) and all(isinstance(each, Cut) and name not in each.level.parents for each in readers)
