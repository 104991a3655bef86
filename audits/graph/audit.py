"""`audit_graph`: from a table and a graph to bounds, witnesses and a test of the graph."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping, Sequence
from numbers import Real

from audits.graph.checks import assumptions_of, check_fit, check_people, check_weights, checks_of_bounds, remarks_of
from audits.graph.contrast import Policy, Reader
from audits.graph.design import node_named, read_data
from audits.graph.monotone import read_monotone
from audits.graph.partial import LEAST_RESAMPLES
from audits.graph.result import GraphAudit
from audits.graph.scale import check_direction, read_scale
from audits.graph.scale_checks import assumptions_of_levels, checks_of_levels, remarks_of_levels
from audits.graph.schedule import find
from audits.graph.terms import setup_of, terms_of, with_graph_labels
from audits.graph.weights import KINDS
from audits.tables import Names, Table, TableLike, as_table, naming_of
from scm.bounds.clock import time_limited
from scm.bounds.layout import check_nodes
from scm.bounds.parsing import GraphLike, as_graph
from scm.errors import InputError, check_choice, check_count, check_share
from scm.report import Naming


def audit_graph(
    table: TableLike,
    *,
    graph: GraphLike,
    treatment: str,
    outcome: str,
    good_outcome: object = None,
    higher_is: str | None = None,
    weight: str | None = None,
    weights_are: str | None = None,
    monotone: str | Sequence[str] = (),
    treated: object = None,
    control: object = None,
    policy: Policy = "everyone",
    baseline: Policy = "nobody",
    subgroup: Mapping[str, object] | None = None,
    trial: TableLike | None = None,
    order: Mapping[str, Sequence[object]] | None = None,
    level: float = 0.95,
    resamples: int = 200,
    time_limit: float = 30.0,
    seed: int = 0,
    name: Names | None = None,
    title: str | None = None,
) -> GraphAudit:
    """Bound the share whose outcome would be worse under `policy` than under `baseline`.

    Args:
        table: The records, with a discrete column for each node. An outcome may be missing.
        graph: Edges such as "z -> d; d -> y; d <-> y", text or a file of dagitty or DOT, or a graph of networkx or
            pgmpy.
        treatment: The node that holds the treatment received.
        outcome: The node that holds the outcome.
        good_outcome: The value of the outcome that is good, or several.
        higher_is: "better" or "worse", in place of `good_outcome`, for an outcome with up to 30 ordered levels. The
            mean loss and gain are then bounded too: in the outcome's units, or in steps if its levels are words.
        weight: The column that says how many people a row stands for.
        weights_are: "counts" of people, "sampling" weights of one person each, or a population's exact "shares". By
            default whole numbers are counts. Others are shares if each row is another cell, and else sampling weights.
        monotone: "a -> b" says that raising a lowers b for nobody, and "a -| b" that it raises b for nobody.
        treated: The treatment's value, if it is not 1 or yes.
        control: The value that it is compared with.
        policy: "everyone", "nobody", "given" (the care in the records), a column with the treatment that each row
            would get, or a function whose arguments name nodes. Other spellings, such as "all" and "none", work too,
            unless a column has that name.
        baseline: What the policy is compared with, in the same way.
        subgroup: Values of nodes, as the records show them, of the people to ask about.
        trial: A second table, in which the treatment itself was randomised.
        order: A text column's values, from the lowest. For an ordered outcome, it may add levels that nobody has.
        level: The confidence of the intervals.
        resamples: The most resamples for the intervals. With 0 there is no interval.
        time_limit: The seconds for the whole audit. What is proven by then is kept, and the checks name the rest.
        seed: It fixes the resamples and the permutations.
        name: What to call each node's column in the summary and the page, as in {"took": "taking the pill"}.
        title: The heading of the summary and the page.

    Returns:
        The bounds on harm, benefit and the effect, with their intervals, their witnesses and the test of the graph.

    Example:
        In this made-up trial, 90% do well without the treatment and 70% with it.

        >>> from audits.graph import audit_graph
        >>> counts = {"took": [0, 0, 1, 1], "well": [0, 1, 0, 1], "n": [10, 90, 30, 70]}
        >>> roles = {"treatment": "took", "outcome": "well", "good_outcome": 1, "weight": "n"}
        >>> audit_graph(counts, graph="took -> well", **roles, resamples=20).harm
        0.2 to 0.3
    """
    _check_settings(level, resamples, time_limit, seed)
    deadline = time.monotonic() + time_limit
    check_direction(good_outcome, higher_is)
    _check_kind(weight, weights_are)
    causal = as_graph(graph)
    check_nodes(len(causal.nodes) - len(causal.latent))
    tables = [as_table(table)] if trial is None else [as_table(table), as_table(trial, "The trial")]
    naming = naming_of(*tables, name=name, title=title)
    given = causal.named_after(tables[0].has)
    naming = with_graph_labels(naming, given, tables[0].columns)
    measured = given.measured()
    treatment = node_named(treatment, measured, "treatment")
    outcome = node_named(outcome, measured, "outcome")
    if treatment == outcome:
        raise InputError(f"`treatment` and `outcome` both name {outcome!r}. Name two different nodes.")
    typed = not any(isinstance(each, Table | str | os.PathLike) for each in (table, trial))
    data = read_data(
        tables,
        measured,
        treatment,
        outcome,
        weight=weight,
        weights_are=weights_are,
        order=order or {},
        typed=typed,
        is_ordered=higher_is is not None,
    )
    scale = read_scale(data.variables[outcome], good_outcome, higher_is)
    contrast = Reader(data, tables[0], treated, control).contrast(scale, policy, baseline, subgroup or {})
    assumed = read_monotone(monotone or (), data, contrast)

    with time_limited(deadline - time.monotonic()):
        findings = find(data, contrast, assumed, level, resamples, seed)
    estimator = findings.estimator
    test = findings.test
    ranges = findings.ranges
    bounds = {name: scale.in_units(name, found.outer) for name, found in ranges.items()}
    checks = [check_weights(data, weight, weights_are), check_people(tables, data), check_fit(findings, assumed)]
    checks += [*checks_of_levels(data, scale), *checks_of_bounds(findings, resamples)]
    audit = GraphAudit(
        harm=bounds.get("harm"),
        benefit=bounds.get("benefit"),
        effect=bounds.get("effect"),
        expected_harm=bounds.get("expected_harm"),
        expected_benefit=bounds.get("expected_benefit"),
        sharp=bool(ranges) and all(found.sharp for found in ranges.values()),
        falsified=test.falsified,
        witnesses=findings.witnesses,
        inner={name: found.inner and scale.in_units(name, found.inner) for name, found in ranges.items()},
        sharp_quantities=tuple(name for name, found in ranges.items() if found.sharp),
        intervals={name: scale.in_units(name, ends) for name, ends in findings.intervals.items()},
        level=level,
        steps=tuple(findings.steps),
        p_value=test.p_value,
        contradicted=test.claim if test.falsified else None,
        misfit=round(estimator.misfit, 12),
        method=ranges["harm"].method if ranges else None,
        people=sum(sample.people or 0 for sample in data.samples) if data.is_sampled else None,
        graph=measured,
        terms=terms_of(data, contrast, Naming()),
        seed=seed,
        notes=tuple(note for each in tables for note in each.notes),
        _assumptions=(*assumptions_of(data, assumed), *assumptions_of_levels(data, scale)),
        _warnings=(*causal.unused_labels(tables[0].has), *remarks_of(findings), *remarks_of_levels(data, scale)),
        weights_are=data.samples[0].weights_are,
        is_weighted=estimator.is_survey,
        share_changed=findings.changed,
        _checks=tuple(checks),
        _stored_setup=setup_of(data, contrast, assumed, test, given, naming),
    )
    return audit._named(naming)


def _check_settings(level: float, resamples: int, time_limit: float, seed: int) -> None:
    check_share("level", level, "()")
    check_count("seed", seed, low=0)
    if resamples != 0:
        check_count("resamples", resamples, low=LEAST_RESAMPLES)
    if not isinstance(time_limit, Real) or math.isnan(time_limit) or time_limit < 0:
        raise InputError(f"`time_limit` must be a number of seconds, not {time_limit!r}.")


def _check_kind(weight: str | None, weights_are: str | None) -> None:
    if weights_are is None:
        return
    check_choice("weights_are", weights_are, KINDS)
    if weight is None:
        raise InputError("`weights_are` describes a column of weights. Name it with `weight`.")
