"""`causal-harm audit graph`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import (
    Gate,
    Json,
    Name,
    ReadingFlags,
    ReportFile,
    Seed,
    Title,
    Where,
    load_tables,
    reads_tables,
    split_names,
    split_pairs,
)
from scenarios.cli.output import finish

_CARE = "everyone, nobody, given (as in the records), or a column with the treatment that each row would get."


@reads_tables
def audit_graph_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Discrete data, with one column per node.")],
    *,
    graph: Annotated[
        str,
        typer.Option(
            metavar="EDGES|FILE", help='"z -> d; d -> y; d <-> y" (<-> is a hidden cause), or a dagitty or DOT file.'
        ),
    ],
    treatment: Annotated[str, typer.Option(metavar="COL", help="The node that holds the treatment received.")],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The node that holds the outcome. It may have gaps.")],
    good_outcome: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="The outcome that is good. Repeatable.")
    ] = None,
    higher_is: Annotated[
        str | None,
        typer.Option(metavar="better|worse", help="For an outcome with ordered levels, in place of --good-outcome."),
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COL", help="How many people a row stands for.")] = None,
    weights_are: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="counts (of people), sampling (survey weights) or shares (of a population). Without it, whole "
            "numbers are counts.",
        ),
    ] = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(metavar="EDGE", help='"a -> b": raising a never lowers b. "a -| b": never raises it. Repeatable.'),
    ] = None,
    treated: Annotated[str | None, typer.Option(metavar="LABEL", help="The treatment, if it is not 1 or yes.")] = None,
    control: Annotated[str | None, typer.Option(metavar="LABEL", help="What it is compared with.")] = None,
    policy: Annotated[str, typer.Option(metavar="WHO", help=f"Who is treated under the policy: {_CARE}")] = "everyone",
    baseline: Annotated[
        str, typer.Option(metavar="WHO", help="Who is treated without it, in the same way.")
    ] = "nobody",
    subgroup: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=VALUE", help="Ask about these people only, using all the rows. Repeatable."),
    ] = None,
    trial: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A trial of the same population that randomised the treatment.")
    ] = None,
    order: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=A,B,...", help="A column's values, lowest first, for --higher-is or --monotone. Repeatable."
        ),
    ] = None,
    where: Where = None,
    level: Annotated[float, typer.Option(metavar="P", help="The confidence of the intervals.")] = 0.95,
    resamples: Annotated[
        int, typer.Option(metavar="N", help="The most resamples for the intervals; 0 for none.")
    ] = 200,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="For the whole audit. What is proven by then is kept.")
    ] = 30.0,
    name: Name = None,
    title: Title = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Bound harm from discrete data and a causal graph that may have hidden causes."""
    from audits.answers.join import filtered
    from audits.graph import audit_graph

    members: dict[str, list[str]] = {}
    for node, value in split_pairs("--subgroup", subgroup):
        members.setdefault(node, []).append(value)
    tables = load_tables({"file": file, "trial": trial}, reading, report=report)
    records, *trials = filtered(list(tables.values()), split_pairs("--where", where))
    audit = audit_graph(
        records,
        graph=graph,
        treatment=treatment,
        outcome=outcome,
        good_outcome=good_outcome or None,
        higher_is=higher_is,
        weight=weight,
        weights_are=weights_are,
        monotone=monotone or (),
        treated=treated,
        control=control,
        policy=policy,
        baseline=baseline,
        subgroup=members,
        trial=trials[0] if trials else None,
        order={node: split_names(values) for node, values in split_pairs("--order", order)},
        level=level,
        resamples=resamples,
        time_limit=time_limit,
        seed=seed,
        name=split_pairs("--name", name),
        title=title,
    )
    finish(audit, json=json, report=report, notes=audit.notes, gate=gate)
