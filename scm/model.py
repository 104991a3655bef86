"""Structural causal models."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, overload

from scm.errors import ModelError, check_count, did_you_mean
from scm.node import NOISE_ARGUMENT, Node, as_node, replacement
from scm.units import Units
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes

    from scm.harm import Attribution, Comparison, Harm, Monotonicity
    from scm.queries import Counterfactual, Counterfactuals

Action = Mapping[str, object]


class SCM:
    """An immutable structural causal model. Each node is a `Node`, a function, a distribution or a constant.

    >>> from scm import Uniform
    >>> model = SCM(treated=True, alive=Node(lambda treated, u: u < 0.5 + 0.2 * treated, noise=Uniform()))
    >>> units = model.draw(100_000, seed=0)
    >>> before, after = model.run(units), model.do(treated=False).run(units)
    >>> print(f"{(before['alive'] & ~after['alive']).mean():.1f}")
    0.2
    """

    _nodes: dict[str, Node]
    _order: tuple[str, ...]

    def __init__(self, nodes: Mapping[str, object] | None = None, /, **named: object) -> None:
        given = {name: as_node(name, value) for name, value in {**(nodes or {}), **named}.items()}
        vars(self).update(_nodes=given, _order=_causal_order(given))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An SCM cannot be changed: do() returns a new one.")

    def __repr__(self) -> str:
        parts = (f"{name} <- {', '.join(node.parents)}" if node.parents else name for name, node in self._nodes.items())
        return f"SCM({'; '.join(parts)})"

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The nodes by name, in the order they were given."""
        return MappingProxyType(self._nodes)

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes' names, parents before children."""
        return self._order

    def node(self, name: str) -> Node:
        """The node of that name."""
        if name not in self._nodes:
            raise ModelError(f"The model has no node {name!r}. {did_you_mean(name, self._nodes)}")
        return self._nodes[name]

    def do(self, interventions: Mapping[str, object] | None = None, /, **named: object) -> SCM:
        """A new model with nodes replaced by constants, by policies that read other nodes, or by new nodes.

        A new node keeps each unit's noise if that is of the old family and shape; other noise is independent.
        """
        changes = {**(interventions or {}), **named}
        return SCM(self._nodes | {name: replacement(name, self.node(name), new) for name, new in changes.items()})

    def draw(self, n: int, seed: int = 0, *, start: int = 0, threads: int | None = None) -> Units:
        """The exogenous noise of `n` units, on all cores unless `threads` says otherwise.

        `start` skips that many units, so that chunks add up to exactly the one large draw.
        """
        if threads is not None:
            check_count("threads", threads)
        units = Units(n, seed, start)
        units.fill([(name, node.noise) for name, node in self._nodes.items() if node.noise is not None], threads)
        return units

    def run(self, units: Units) -> World:
        """What happens to these units under this model."""
        if not isinstance(units, Units):
            raise ModelError(
                f"run() takes the units that draw() returns, not {units!r}: run(model.draw(1000, seed=0))."
            )
        return simulate(self, units)

    def stream(
        self,
        statistic: Callable[[World], Any],
        n: int,
        *,
        seed: int = 0,
        threads: int | None = None,
        progress: bool = True,
    ) -> Any:
        """The `Estimate` of a mean over `n` units, a block at a time on all cores, the same for any `threads`.

        `statistic` takes a world and returns a value for each unit, or for those it keeps. If it returns a dict of
        such arrays, the answer is a dict of estimates.
        """
        from scm.streaming import stream

        return stream(self, statistic, n, seed=seed, threads=threads, progress=progress)

    @overload
    def counterfactual(
        self, target: str, do: Action | None = ..., given: Mapping[str, Any] | None = ..., **options: Any
    ) -> Counterfactual: ...

    @overload
    def counterfactual(
        self, target: str, do: Action | None = ..., given: pd.DataFrame = ..., **options: Any
    ) -> Counterfactuals: ...

    def counterfactual(  # type: ignore[misc]
        self,
        target: str,
        do: Action | None = None,
        given: Any = None,
        *,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Counterfactual | Counterfactuals:
        """What `target` would have been under `do`, for units that really showed `given`.

        `given` has, for any nodes, a value, a set of values, `Between(low, high)` or a predicate; or it is a DataFrame
        of observations, which may have missing cells. `method` is "exact", "inversion", "sampling" (of `n` units), or
        "auto": the first of these that applies.
        """
        from scm.queries.counterfactual import counterfactual
        from scm.queries.solve import Options

        return counterfactual(self, target, do, given, Options(method, n, seed, threads))

    def harm(
        self,
        outcome: str,
        do: Action,
        *,
        good: Any = None,
        utility: Any = None,
        baseline: Action | None = None,
        given: Mapping[str, Any] | None = None,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Harm:
        """Who is worse off under `do` than under `baseline`, which by default is the model as it stands.

        Say what is better with `good`, a condition on the outcome, or with `utility`: a dict by state, or a function
        of nodes. `given` and the nodes `by`, which make groups, are read in the baseline world.
        """
        from scm.harm.measure import Question, harm
        from scm.queries.solve import Options

        return harm(self, do, Question(outcome, good, utility, baseline, given, by, Options(method, n, seed, threads)))

    def compare_policies(
        self,
        outcome: str,
        policies: Mapping[Any, Action],
        *,
        good: Any = None,
        utility: Any = None,
        baseline: Action | None = None,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Comparison:
        """`harm` for each of some named interventions. Sampling runs the baseline world only once."""
        from scm.harm.comparison import compare_policies
        from scm.harm.measure import Question
        from scm.queries.solve import Options

        question = Question(outcome, good, utility, baseline, None, by, Options(method, n, seed, threads))
        return compare_policies(self, policies, question)

    def compare_couplings(
        self,
        outcome: str,
        do: Action,
        *,
        good: Any = None,
        utility: Any = None,
        baseline: Action | None = None,
        given: Mapping[str, Any] | None = None,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Comparison:
        """`harm` under each coupling: how much of the answer is assumption."""
        from scm.harm.comparison import compare_couplings
        from scm.harm.measure import Question
        from scm.queries.solve import Options

        question = Question(outcome, good, utility, baseline, given, by, Options(method, n, seed, threads))
        return compare_couplings(self, do, question)

    def attribution(
        self,
        outcome: str,
        treatment: str,
        *,
        event: Any = True,
        treated: object = True,
        untreated: object = False,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Attribution:
        """The probabilities that being `treated` is necessary, sufficient, and both, for `outcome` to be `event`."""
        from scm.harm.attribution import attribution
        from scm.harm.measure import Question
        from scm.queries.solve import Options

        question = Question(outcome, event, by=by, options=Options(method, n, seed, threads))
        return attribution(self, treatment, (untreated, treated), question)

    def monotonicity(
        self,
        outcome: str,
        treatment: str,
        levels: Iterable[object] | None = None,
        *,
        good: Any = None,
        utility: Any = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Monotonicity:
        """Whether any unit is worse off at one of `levels` (values or policies) than at the one before.

        By default the levels are the treatment's states, ascending, and a larger outcome is better.
        """
        from scm.harm.measure import Question
        from scm.harm.monotonicity import monotonicity
        from scm.queries.solve import Options

        question = Question(outcome, good, utility, options=Options(method, n, seed, threads))
        return monotonicity(self, treatment, levels, question)

    def with_coupling(self, coupling: str) -> SCM:
        """The model with every Bernoulli, Categorical and Table node under this coupling."""
        from scm.mechanisms import Categorical

        finite = {name: node for name, node in self._nodes.items() if isinstance(node, Categorical)}
        if not finite:
            raise ModelError("There is no coupling to change: the model has no Bernoulli, Categorical or Table node.")
        return SCM(self._nodes | {name: node.with_coupling(coupling) for name, node in finite.items()})

    @staticmethod
    def from_pgmpy(network: Any, *, coupling: str = "inverse_cdf") -> SCM:
        """From a discrete or a linear Gaussian Bayesian network. Its tables do not say how worlds are coupled."""
        from scm.interop import from_pgmpy

        return from_pgmpy(network, coupling)

    def to_pgmpy(self, *, graph_only: bool = False) -> Any:
        """As a discrete or a linear Gaussian Bayesian network, without the couplings; or any model's bare DAG."""
        from scm.interop import to_pgmpy

        return to_pgmpy(self, graph_only)

    def graph(self, *, do: Action | None = None) -> nx.DiGraph:
        """The causal graph. Each node has the attributes `latent` and `noise`.

        With `do` it is the twin network: a copy `x*` of each node that can change, and the noise `u(x)` that they
        share. The attribute `world` is then "factual", "counterfactual", "both" or "noise".
        """
        import networkx as nx

        if do is not None:
            from scm.queries.twin_graph import twin_graph

            return twin_graph(self, do)
        graph = nx.DiGraph()
        graph.add_nodes_from((name, {"latent": node.latent, "noise": node.noise}) for name, node in self._nodes.items())
        graph.add_edges_from((parent, name) for name, node in self._nodes.items() for parent in node.parents)
        return graph

    def plot(self, ax: Axes | None = None, *, do: Action | None = None) -> Axes:
        """Draw `graph(do=do)` from left to right: latent nodes dashed, nodes with noise of their own shaded."""
        from scm.drawing import draw_graph

        return draw_graph(self.graph(do=do), ax)


def _causal_order(nodes: dict[str, Node]) -> tuple[str, ...]:
    if not nodes:
        raise ModelError("A model needs at least one node.")
    for name, node in nodes.items():
        if name == NOISE_ARGUMENT or not isinstance(name, str):
            raise ModelError(f"A node cannot be named {name!r}: names are text, and `u` stands for a node's noise.")
        for parent in node.parents:
            if parent not in nodes:
                raise ModelError(f"Node {name!r} has the unknown parent {parent!r}. {did_you_mean(parent, nodes)}")
    try:
        return tuple(graphlib.TopologicalSorter({name: node.parents for name, node in nodes.items()}).static_order())
    except graphlib.CycleError as error:
        raise ModelError(f"The model has a cycle: {' -> '.join(map(repr, error.args[1]))}.") from None
