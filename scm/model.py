"""Structural causal models, with a method for each question.

No module that answers a question imports this one. Each is imported when first asked, so that `import scm` is quick.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from scm.errors import ModelError
from scm.node import listed_names
from scm.states import State
from scm.structure import Action, Structure, causal_graph
from scm.units import Units
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes
    from narwhals.typing import IntoFrame

    from scm.bounds.parsing import GraphLike
    from scm.harm.attribution import Attribution
    from scm.harm.comparison import Comparison
    from scm.harm.expectation import Expectation, Function
    from scm.harm.monotonicity import Monotonicity
    from scm.harm.paths import Paths
    from scm.harm.result import Harm
    from scm.interop import Network
    from scm.queries.results import Counterfactual
    from scm.queries.table_results import Counterfactuals


class _Options(TypedDict, total=False):
    actually: Mapping[str, object] | None
    method: str
    n: int | None
    seed: int
    threads: int | None


class SCM(Structure):
    """An immutable structural causal model. Each node is a `Node`, a function, a distribution or a constant.

    >>> from scm import Node, Uniform
    >>> model = SCM(treated=True, alive=Node(lambda treated, u: u < 0.5 + 0.2 * treated, noise=Uniform()))
    >>> units = model.draw(100_000, seed=0)
    >>> before, after = model.run(units), model.do(treated=False).run(units)
    >>> print(f"{(before['alive'] & ~after['alive']).mean():.1f}")
    0.2
    """

    def run(self, units: Units) -> World:
        """What happens to these units under this model."""
        if not isinstance(units, Units):
            raise ModelError(
                f"run() takes the units that draw() returns, not {units!r}: run(model.draw(1000, seed=0))."
            )
        return simulate(self, units)

    def stream(
        self,
        statistic: Callable[[World], object],
        n: int,
        *,
        seed: int = 0,
        threads: int | None = None,
        progress: bool = True,
    ) -> Any:
        """The `Estimate` of a mean over `n` units, a block at a time on all cores, the same for any `threads`.

        `statistic` takes a world and returns a value for each unit, or for those it keeps. If it returns a dict of
        such arrays, the answer is a dict of estimates. It must treat each unit on its own. If a mechanism does not, all
        the units are run at once, with a warning.
        """
        from scm.streaming import stream

        return stream(self, statistic, n, seed=seed, threads=threads, progress=progress)

    @overload
    def counterfactual(
        self,
        target: str,
        do: Action | None = ...,
        given: Mapping[str, object] | None = ...,
        **options: Unpack[_Options],
    ) -> Counterfactual: ...

    @overload
    def counterfactual(
        self, target: str, do: Action | None = ..., given: IntoFrame = ..., **options: Unpack[_Options]
    ) -> Counterfactuals: ...

    def counterfactual(
        self,
        target: str,
        do: Action | None = None,
        given: object = None,
        *,
        actually: Mapping[str, object] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Counterfactual | Counterfactuals:
        """What `target` would have been under `do`, for units that really showed `given`.

        `given` has, for any nodes, a value, a set of values, `Between(low, high)` or a predicate; or it is a data frame
        of observations, which may have missing cells. `method` is "exact", "inversion", "sampling" (of `n` units), or
        "auto": the first of these that applies. `actually` is another name for `given`, as `harm` calls such evidence.
        """
        from scm.queries.counterfactual import counterfactual
        from scm.queries.solve import Options

        if given is not None and actually is not None:
            raise ModelError("Here `given` and `actually` both say what really happened: put it all in one of them.")
        evidence = actually if given is None else given
        return counterfactual(self, target, do, evidence, Options(method, n, seed, threads))

    def expect(
        self,
        function: Function,
        worlds: Mapping[str, Action],
        *,
        given: Mapping[str, object] | Function | None = None,
        actually: Mapping[str, object] | None = None,
        by: str | Function | Sequence[str | Function] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Expectation:
        """The `Estimate` of the mean of any function of several worlds, beside the `bounds` that data alone allow.

        Args:
            function: Gives a number or a boolean for each unit. Its arguments are named after `worlds`, and
                `on["Y"]` is the node Y in the world "on". In sums and differences, booleans count as 1 and 0.
            worlds: An intervention for each name, at most 32. The empty one is the model as it stands.
            given: Evidence about the model as it stands, as in `counterfactual`. Or a function of the worlds that
                selects units, such as those who take a drug only if it is offered.
            actually: Evidence about the model as it stands, which may go with a function in `given`.
            by: What makes groups: a node of the model as it stands, a function of the worlds, or a list of those.
            method: "exact", "inversion", "sampling", or "auto" for the first that applies.
            n: The units to sample.
            seed: Fixes those units.
            threads: The most threads to use. It changes no result.

        >>> from scm import Bernoulli
        >>> model = SCM(T=Bernoulli(0.5), Y=Bernoulli(lambda T: 0.5 + 0.2 * T, coupling="fresh"))
        >>> model.expect(lambda on, off: off["Y"] & ~on["Y"], {"on": {"T": True}, "off": {"T": False}})
        0.15 (exact); data alone allow 0 to 0.3
        """
        from scm.harm.expectation import Selection, expect
        from scm.queries.solve import Options

        return expect(self, function, worlds, Selection(given, actually, by), Options(method, n, seed, threads))

    def harm(
        self,
        outcome: str,
        do: Action,
        *,
        good: object = None,
        utility: object = None,
        baseline: Action | None = None,
        given: Mapping[str, object] | None = None,
        actually: Mapping[str, object] | None = None,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Harm:
        """Who is worse off under `do` than under `baseline`.

        Args:
            outcome: The node that matters.
            do: The intervention.
            good: A condition on the outcome that says what is better: a state, a set, `Between` or a predicate.
            utility: In place of `good`, a dict by state or a function of nodes, larger where things are better.
            baseline: The intervention to compare with. By default it is the model as it stands.
            given: Evidence about the baseline world. If it names a node that `baseline` sets, it is read as
                `actually` is.
            actually: Evidence about the model as it stands, such as {"treated": True, "alive": False}.
            by: The nodes that make groups, read where `given` is. With `actually` alone, or if `baseline` sets one
                of them to one value, they are read in the model as it stands.
            method: "exact", "inversion", "sampling", or "auto" for the first that applies.
            n: The units to sample.
            seed: Fixes those units.
            threads: The most threads to use. It changes no result.
        """
        from scm.harm.measure import Question, harm
        from scm.queries.solve import Options

        options = Options(method, n, seed, threads)
        return harm(self, do, Question(outcome, good, utility, baseline, given, by, options, actually))

    def paths(
        self,
        outcome: str,
        do: Action,
        *,
        through: str | Sequence[str],
        good: object = None,
        utility: object = None,
        baseline: Action | None = None,
        given: Mapping[str, object] | None = None,
        actually: Mapping[str, object] | None = None,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Paths:
        """How much of the mean effect and of the harm goes `through` a node, or any of several, and how much not.

        `outcome`, `do`, `good`, `utility`, `baseline`, `given`, `actually`, `by`, `method`, `n`, `seed` and `threads`
        are as in `harm`. The question has four worlds, so it is usually refused under the opposed coupling.
        """
        from scm.harm.measure import Question
        from scm.harm.paths import paths
        from scm.queries.solve import Options

        options = Options(method, n, seed, threads)
        return paths(self, do, through, Question(outcome, good, utility, baseline, given, by, options, actually))

    def compare_policies(
        self,
        outcome: str,
        policies: Mapping[State, Action],
        *,
        good: object = None,
        utility: object = None,
        baseline: Action | None = None,
        aversion: float = 0.0,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Comparison:
        """`harm` for each of some named `policies`, and the best of them. Sampling runs the baseline world only once.

        A policy scores its mean change in utility, less `aversion` times its expected harm: at 1, a loss counts twice
        as much as a gain. `outcome`, `good`, `utility`, `baseline`, `by`, `method`, `n`, `seed` and `threads` are as in
        `harm`.
        """
        from scm.harm.comparison import compare_policies
        from scm.harm.measure import Question
        from scm.queries.solve import Options

        question = Question(outcome, good, utility, baseline, None, by, Options(method, n, seed, threads))
        return compare_policies(self, policies, question, aversion)

    def compare_couplings(
        self,
        outcome: str,
        do: Action,
        *,
        good: object = None,
        utility: object = None,
        baseline: Action | None = None,
        given: Mapping[str, object] | None = None,
        actually: Mapping[str, object] | None = None,
        by: str | Sequence[str] | None = None,
        method: str = "auto",
        n: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Comparison:
        """`harm`, with the same arguments, under each named coupling: how much of the answer is assumption."""
        from scm.harm.couplings import compare_couplings
        from scm.harm.measure import Question
        from scm.queries.solve import Options

        options = Options(method, n, seed, threads)
        return compare_couplings(self, do, Question(outcome, good, utility, baseline, given, by, options, actually))

    def attribution(
        self,
        outcome: str,
        treatment: str,
        *,
        event: object = True,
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
        good: object = None,
        utility: object = None,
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

    @staticmethod
    def fit(
        graph: GraphLike,
        table: object,
        *,
        coupling: str | float | None = None,
        states: Mapping[str, Iterable[object]] | None = None,
        continuous: str | Sequence[str] = (),
        models: Mapping[str, object] | None = None,
        weight: str | None = None,
        seed: int = 0,
    ) -> SCM:
        """A model with this graph, such as "age -> dose; age -> well; dose -> well", fitted to a data frame.

        Discrete nodes with discrete parents get tables of counts. The others get a scikit-learn model, chosen by
        cross-validation unless `models` gives one. `states` lists a node's states in order, `continuous` names nodes
        that are not discrete however few their values, and the column `weight` counts the people in a row.
        Columns are read as in the audits, and `table` may be what `audits.read_table` returns.

        The coupling is a choice: data cannot say who would have had which outcome. Without a `coupling`, a warning
        says so and "inverse_cdf" is used. "opposed" and a correlation are for all nodes, and the other names for the
        discrete ones.
        """
        from scm.fitting.nodes import fit_nodes

        nodes = fit_nodes(
            graph,
            table,
            coupling=coupling,
            states=states or {},
            continuous=listed_names(continuous),
            models=models or {},
            weight=weight,
            seed=seed,
        )
        return SCM(nodes)._correlated(coupling)

    @staticmethod
    def from_pgmpy(
        network: Network, *, coupling: str | float = "inverse_cdf", states: Mapping[str, Iterable[object]] | None = None
    ) -> SCM:
        """From a discrete or a linear Gaussian Bayesian network, or the path of a BIF file.

        Its tables do not say how worlds are coupled. Under "inverse_cdf" the order of a node's states matters, and
        pgmpy often sorts them by name: give the true order as `states={node: [lowest, ..., highest]}`.
        """
        from scm.interop import nodes_from_pgmpy

        return SCM(nodes_from_pgmpy(network, coupling, states or {}))._correlated(coupling)

    def _correlated(self, coupling: str | float | None) -> SCM:
        """Continuous nodes too get a coupling that is "opposed" or a number. Other names are for the finite nodes."""
        is_for_all = coupling == "opposed" or not (coupling is None or isinstance(coupling, str))
        return self.with_coupling(coupling) if coupling is not None and is_for_all else self

    def to_pgmpy(self, *, graph_only: bool = False) -> Network:
        """As a discrete or a linear Gaussian Bayesian network, without the couplings; or any model's bare DAG."""
        from scm.interop import to_pgmpy

        return to_pgmpy(self, graph_only)

    def graph(self, *, do: Action | None = None) -> nx.DiGraph[str]:
        """The causal graph. Each node has the attributes `latent` and `noise`.

        With `do` it is the twin network: a copy `x*` of each node that can change, and the noise `u(x)` that they
        share. The attribute `world` is then "factual", "counterfactual", "both" or "noise".
        """
        from scm.queries.twin_graph import twin_graph

        if do is None:
            return causal_graph(self)
        return twin_graph(self, do)

    def plot(self, ax: Axes | None = None, *, do: Action | None = None) -> Axes:
        """Draw `graph(do=do)` from left to right: latent nodes dashed, nodes with noise of their own shaded."""
        from scm.report.drawing import draw_graph

        return draw_graph(self.graph(do=do), ax)
