"""pgmpy's graphs, writing dagitty text that says which nodes are latent. Importing this imports pgmpy."""

from __future__ import annotations

from collections.abc import Iterable

from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork


class _MarksLatents:
    nodes: Iterable[str]
    edges: Iterable[tuple[str, str]]
    latents: set[str]

    def to_dagitty(self) -> str:
        """The graph in dagitty's syntax, with `[latent]` on each latent node."""
        edges = sorted(self.edges)
        joined = {name for edge in edges for name in edge}
        lines = [f"{_quoted(name)} [latent]" for name in sorted(self.latents)]
        lines += [f"{_quoted(parent)} -> {_quoted(child)}" for parent, child in edges]
        lines += [_quoted(name) for name in sorted(set(self.nodes) - joined - self.latents)]
        return "\n".join(["dag {", *lines, "}"])


def _quoted(name: str) -> str:
    if name.isidentifier():
        return name
    return '"' + name.replace('"', '\\"') + '"'


class Graph(_MarksLatents, DAG):  # type: ignore[misc]  # pgmpy has no types.
    """A bare graph."""


class DiscreteNetwork(_MarksLatents, DiscreteBayesianNetwork):  # type: ignore[misc]
    """A network of tables."""


class GaussianNetwork(_MarksLatents, LinearGaussianBayesianNetwork):  # type: ignore[misc]
    """A network of linear nodes with normal noise."""
