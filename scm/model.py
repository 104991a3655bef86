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
    """A structural causal model: named nodes, each a function of its parents and of its own noise.

    A model never changes. `do` and `with_coupling` return new ones, and the same units can be run through any of them.

    Args:
        nodes: The nodes by name, in any order. Each is a `Node`, a function whose arguments name its parents, a
            distribution, or a constant.
        **named: More nodes, as keywords.

    Raises:
        ModelError: If a parent is unknown, or the nodes form a cycle.

    Example:
        A fifth of these simulated units live only because they are treated.

        >>> from scm import SCM, Node, Uniform
        >>> model = SCM(treated=True, alive=Node(lambda treated, u: u < 0.5 + 0.2 * treated, noise=Uniform()))
        >>> units = model.draw(100_000, seed=0)
        >>> treated, untreated = model.run(units), model.do(treated=False).run(units)
        >>> print(f"{(treated['alive'] & ~untreated['alive']).mean():.1f}")
        0.2
    """

    def run(self, units: Units) -> World:
        """What happens to these units under this model.

        Args:
            units: The noise of some units, from `draw` of this model or of another.

        Returns:
            A world, which has an array for each node.
        """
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
        """A mean over more units than memory holds, taken a block at a time on all cores.

        If a mechanism reads other units, all the units are run at once instead, with a warning.

        Args:
            statistic: Takes a `World`, and returns a value for each unit, or for those that it keeps. It may return a
                dict of such arrays. It must treat each unit on its own.
            n: How many units to simulate.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.
            progress: Whether a long run may show a progress bar.

        Returns:
            The `Estimate` of the mean, or a dict of estimates if `statistic` returns a dict.

        Example:
            >>> from scm import SCM, Bernoulli
            >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
            >>> print(f"{model.stream(lambda world: world['alive'], 200_000):.1f}")
            0.6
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

        Args:
            target: The node to ask about.
            do: The intervention, as `do` takes it. With None, the question is about the model as it stands.
            given: What really happened. For any nodes it has a value, a set of values, a `Between` or a predicate. Or
                it is a data frame with a row for each observation, in which cells may be missing.
            actually: Another name for `given`, since `harm` calls such evidence so. Pass only one of the two.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000, or fewer for each row of a
                large table.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            A `Counterfactual`, or for a data frame a `Counterfactuals` with an answer for each row.

        Raises:
            ImpossibleEvidence: If the model cannot produce the evidence, or sampling meets too few units that fit it.

        Example:
            Of those who were treated and lived, five in seven would have lived anyway.

            >>> from scm import SCM, Bernoulli
            >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
            >>> answer = model.counterfactual("alive", do={"treated": False}, given={"treated": True, "alive": True})
            >>> round(answer.probability(True), 3)
            0.714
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
        """The mean of any function of several worlds, beside the `bounds` that data alone allow.

        Args:
            function: Gives a number or a boolean for each unit. Its arguments are named after `worlds`, and `on["Y"]`
                is the node Y in the world "on". In sums and differences, booleans count as 1 and 0.
            worlds: An intervention for each name, at most 32. The empty one is the model as it stands.
            given: Evidence about the model as it stands, as in `counterfactual`. Or a function of the worlds that
                selects units, such as those who take a drug only if it is offered.
            actually: Evidence about the model as it stands, which may go with a function in `given`.
            by: What makes groups: a node of the model as it stands, a function of the worlds, or a list of those.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            The mean, as an `Estimate` that also has its bounds and its groups.

        Example:
            >>> from scm import SCM, Bernoulli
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
        """Who is worse off under `do` than under `baseline`. Give exactly one of `good` and `utility`.

        Args:
            outcome: The node whose value says how well a unit fares.
            do: The intervention, as `do` takes it.
            good: Which values of the outcome are good: a state, a set of states, a `Between` or a predicate.
            utility: In place of `good`, a dict by state or a function of nodes, larger where things are better.
            baseline: The intervention to compare with. None means the model as it stands.
            given: Evidence that selects units by what happens in the baseline world. If it names a node that `baseline`
                sets, it is read as `actually` is.
            actually: Evidence about the model as it stands, such as `{"treated": True, "alive": False}`.
            by: The nodes that make groups, read where `given` is. With `actually` alone, or if `baseline` sets one of
                them to one value, they are read in the model as it stands.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            The shares who are harmed and who benefit, and the mean loss and gain, beside what data alone allow.

        Example:
            Treatment raises survival from 50% to 70%. If each world draws its luck anew, it still harms 15%.

            >>> from scm import SCM, Bernoulli
            >>> model = SCM(treated=False, alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated, coupling="fresh"))
            >>> harm = model.harm("alive", {"treated": True}, good=True)
            >>> print(f"{harm.harmed:.0%} are harmed, and {harm.benefited:.0%} benefit")
            15% are harmed, and 35% benefit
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
        """How much of the mean effect and of the harm goes through some nodes, and how much does not.

        The question has four worlds, so it is usually refused under the opposed coupling.

        Args:
            outcome: The node whose value says how well a unit fares.
            do: The intervention, as `do` takes it.
            through: The mediator, or a list of them. A path counts if it goes through any of them.
            good: Which values of the outcome are good: a state, a set of states, a `Between` or a predicate.
            utility: In place of `good`, a dict by state or a function of nodes, larger where things are better.
            baseline: The intervention to compare with. None means the model as it stands.
            given: Evidence that selects units, read as in `harm`: usually in the baseline world.
            actually: Evidence that selects units by what happens in the model as it stands.
            by: The node or nodes whose values make groups, read as in `harm`.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            The natural direct and indirect effects, and the harm split in the same way.

        Example:
            All the falls that this drug causes come from dizziness.

            >>> from scm import SCM, Bernoulli
            >>> model = SCM(
            ...     drug=False,
            ...     dizzy=Bernoulli(lambda drug: 0.1 + 0.3 * drug),
            ...     falls=Bernoulli(lambda dizzy: 0.1 + 0.5 * dizzy),
            ... )
            >>> split = model.paths("falls", {"drug": True}, through="dizzy", good=False)
            >>> print(f"{split.harmed_through:.0%} and {split.harmed_otherwise:.0%}")
            15% and 0%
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
        """The harm of each of some policies, and the best of them. Sampling runs the baseline world only once.

        Args:
            outcome: The node whose value says how well a unit fares.
            policies: An intervention for each name.
            good: Which values of the outcome are good: a state, a set of states, a `Between` or a predicate.
            utility: In place of `good`, a dict by state or a function of nodes, larger where things are better.
            baseline: The intervention to compare with. None means the model as it stands.
            aversion: The extra weight on harm, from 0 upwards. A policy scores its mean change in utility, less
                `aversion` times its expected harm. At 1, a loss counts twice as much as a gain.
            by: The node or nodes whose values make groups, read as in `harm`.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            Each policy's `Harm` and score, and the `best` policy.

        Example:
            >>> from scm import SCM, Bernoulli
            >>> model = SCM(
            ...     frail=Bernoulli(0.3),
            ...     treated=False,
            ...     alive=Bernoulli(lambda frail, treated: 0.6 + treated * (0.1 - 0.3 * frail)),
            ... )
            >>> policies = {"everyone": {"treated": True}, "the fit": {"treated": lambda frail: ~frail}}
            >>> model.compare_policies("alive", policies, good=True).best
            'the fit'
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
        """The harm under each named coupling, which shows how much of the answer is assumption.

        The named couplings are examples and not extremes. The bounds of each `Harm` say what else is possible.

        Args:
            outcome: The node whose value says how well a unit fares.
            do: The intervention, as `do` takes it.
            good: Which values of the outcome are good: a state, a set of states, a `Between` or a predicate.
            utility: In place of `good`, a dict by state or a function of nodes, larger where things are better.
            baseline: The intervention to compare with. None means the model as it stands.
            given: Evidence that selects units, read as in `harm`: usually in the baseline world.
            actually: Evidence that selects units by what happens in the model as it stands.
            by: The node or nodes whose values make groups, read as in `harm`.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            A `Harm` for each coupling that the nodes offer, by the coupling's name.

        Example:
            >>> from scm import SCM, Bernoulli
            >>> model = SCM(treated=False, alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated, coupling="fresh"))
            >>> compared = model.compare_couplings("alive", {"treated": True}, good=True)
            >>> [f"{compared[name].harmed:.0%}" for name in ("monotone", "fresh", "opposed")]
            ['0%', '15%', '30%']
        """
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
        """The probabilities that a treatment is a necessary cause of an event, a sufficient one, and both.

        Args:
            outcome: The node in which the event happens.
            treatment: The node that may be its cause.
            event: The values of `outcome` that count as the event: a state, a set, a `Between` or a predicate.
            treated: The state of `treatment` that may be the cause.
            untreated: The state to compare it with.
            by: The node or nodes whose values make groups. They must not depend on the treatment.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate if the question is sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            The three probabilities of causation, beside what data alone allow.

        Example:
            Two in seven of the treated who lived owe it to the treatment.

            >>> from scm import SCM, Bernoulli
            >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
            >>> print(f"{model.attribution('alive', 'treated').necessity:.1%}")
            28.6%
        """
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
        """Whether any unit is worse off at one level of a treatment than at the level before.

        Without `good` or `utility`, a larger outcome is better.

        Args:
            outcome: The node whose value says how well a unit fares.
            treatment: The node that is set to each level in turn.
            levels: Two or more values or policies, from least to most. None means the treatment's states in ascending
                order, which needs states that are numbers or booleans.
            good: Which values of the outcome are good: a state, a set of states, a `Between` or a predicate.
            utility: In place of `good`, a dict by state or a function of nodes, larger where things are better.
            method: "exact", "inversion", "sampling", or "auto" for the first of these that applies.
            n: How many units to simulate for the examples, and for the shares if they are sampled. None means 100,000.
            seed: Fixes the simulated units.
            threads: The most threads to use, or None for all cores. It changes no result.

        Returns:
            The verdict, the share worse off after each step, and some units that are.

        Example:
            >>> from scm import SCM, Bernoulli
            >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
            >>> model.monotonicity("alive", "treated").holds
            True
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
        """A model with this graph, fitted to a table.

        A discrete node with discrete parents gets a table of counts. Other nodes with parents get a scikit-learn model,
        which cross-validation chooses. Later answers take the fit as exact, and do not allow for chance in the table.

        Args:
            graph: The edges, such as "age -> dose; age -> well; dose -> well", or a graph from another tool. It may
                have no hidden common cause.
            table: A data frame, a dict of columns, or what `audits.read_table` returns. It needs a column for each
                node, which is read as in the audits.
            coupling: How a unit's noise carries over between worlds, which data cannot say. With None, a warning says
                so and "inverse_cdf" is used. "opposed" and a correlation reach all nodes, and the other names only the
                discrete ones.
            states: For any discrete nodes, their states in order.
            continuous: The nodes that are not discrete, however few their values.
            models: For any nodes, your own estimator. A copy of it is fitted on a data frame of the parents.
            weight: The column that counts the people in each row. None means one person a row.
            seed: Fixes the folds, and each estimator that has no seed of its own.

        Returns:
            The fitted model.

        Example:
            >>> from scm import SCM
            >>> counts = {"drug": [0, 0, 1, 1], "well": [0, 1, 0, 1], "people": [50, 50, 30, 70]}
            >>> model = SCM.fit("drug -> well", counts, weight="people", coupling="fresh")
            >>> print(f"{model.harm('well', {'drug': 1}, baseline={'drug': 0}, good=1).harmed:.0%}")
            15%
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
        """A model from a Bayesian network of pgmpy.

        Args:
            network: A discrete or a linear Gaussian Bayesian network, or the path of a BIF file.
            coupling: How a unit's noise carries over between worlds, which a network does not say. "opposed" and a
                correlation reach all nodes, and the other names only the discrete ones.
            states: For any nodes, their states from lowest to highest. The order matters under "inverse_cdf", and pgmpy
                often sorts states by name.

        Returns:
            A model with the network's distribution.
        """
        from scm.interop import nodes_from_pgmpy

        return SCM(nodes_from_pgmpy(network, coupling, states or {}))._correlated(coupling)

    def _correlated(self, coupling: str | float | None) -> SCM:
        """Continuous nodes too get a coupling that is "opposed" or a number. Other names are for the finite nodes."""
        is_for_all = coupling == "opposed" or not (coupling is None or isinstance(coupling, str))
        return self.with_coupling(coupling) if coupling is not None and is_for_all else self

    def to_pgmpy(self, *, graph_only: bool = False) -> Network:
        """The model as a Bayesian network of pgmpy, which has no place for the couplings.

        Args:
            graph_only: Whether to give only the graph, which is possible for any model.

        Returns:
            A discrete or a linear Gaussian Bayesian network, or with `graph_only` a DAG.
        """
        from scm.interop import to_pgmpy

        return to_pgmpy(self, graph_only)

    def graph(self, *, do: Action | None = None) -> nx.DiGraph[str]:
        """The causal graph, or the twin network of an intervention.

        Args:
            do: An intervention. The graph then also has a copy `x*` of each node that can change, and the noise `u(x)`
                that the two share.

        Returns:
            A networkx graph whose nodes have the attributes `latent` and `noise`. With `do` they also have `world`,
            which is "factual", "counterfactual", "both" or "noise".
        """
        from scm.queries.twin_graph import twin_graph

        if do is None:
            return causal_graph(self)
        return twin_graph(self, do)

    def plot(self, ax: Axes | None = None, *, do: Action | None = None) -> Axes:
        """Draw the graph from left to right. Latent nodes are dashed, and nodes with noise of their own are shaded.

        Args:
            ax: The matplotlib axes to draw on. None makes a new pyplot figure.
            do: An intervention, whose twin network is then drawn.

        Returns:
            The axes.
        """
        from scm.report.drawing import draw_graph

        return draw_graph(self.graph(do=do), ax)
