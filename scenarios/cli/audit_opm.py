"""`causal-harm audit opm` and `causal-harm audit logs`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import (
    Gate,
    Json,
    Name,
    ReadingFlags,
    ReportFile,
    Save,
    Seed,
    Title,
    Where,
    load_rows,
    load_tables,
    reads_tables,
    split_names,
    split_pairs,
)
from scenarios.cli.output import finish, save_certified

TREAT = "Treat those whose score is above the threshold, or those whose score is at or below it."
By = Annotated[str | None, typer.Option(metavar="COL", help="Also compare outcomes in each subgroup of this column.")]
Level = Annotated[float, typer.Option(metavar="C", help="The level of the intervals.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="COL", help="Rows that share this column, such as a hospital, are not independent."),
]


@reads_tables
def audit_opm_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A trial or records of care, with one row per person.")],
    *,
    treatment: Annotated[
        str,
        typer.Option(
            metavar="COL", help="Who was treated: 0/1, yes/no, true/false, or the labels --treated and --control."
        ),
    ],
    treated: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The treated arm. Other arms are left out.")
    ] = None,
    control: Annotated[str | None, typer.Option(metavar="LABEL", help="The untreated arm.")] = None,
    outcome: Annotated[str, typer.Option(metavar="COL", help="The outcome. Rows without one are reported.")],
    good_outcome: Annotated[
        int | None,
        typer.Option(
            metavar="0|1", help="The value of a binary outcome that people want. It is 0 for an event such as death."
        ),
    ] = None,
    higher_is: Annotated[
        str | None,
        typer.Option(metavar="better|worse", help="For an outcome that is a number, in place of --good-outcome."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="Follow-up times. --outcome then marks an event at that time, or else censoring."
        ),
    ] = None,
    horizon: Annotated[
        float | None, typer.Option(metavar="T", help="With --time, the outcome is the event by this time.")
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The event's code in --outcome, if it is not 1.")
    ] = None,
    competing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...", help="Events that rule this one out: their codes in --outcome, or binary columns."
        ),
    ] = None,
    competing_is: Annotated[
        str,
        typer.Option(metavar="bad|good", help="How competing events count in the verdict. Discharge is a good one."),
    ] = "bad",
    also: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=GOOD", help="A further outcome, where GOOD is 0, 1, higher or lower. It may be repeated."
        ),
    ] = None,
    also_time: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=TIME", help="The follow-up times of an event in --also. It shares --horizon."),
    ] = None,
    historic: Annotated[
        str | None,
        typer.Option(
            metavar="all|none|given|COL",
            help="Who is treated without the policy: all or everyone, none or nobody, given for what the records "
            "show, or a binary column. With no score it is none by default.",
        ),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="The column of the model's scores. With no score and no rule, everyone is treated."
        ),
    ] = None,
    no_score: Annotated[
        str | None,
        typer.Option(metavar="usual|treated|untreated", help="What the policy does with those whose score is blank."),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...", help="Instead of --score, cross-fit a regression of the outcome on these columns."
        ),
    ] = None,
    treat: Annotated[str | None, typer.Option(metavar="above|below", help=TREAT)] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="The score at which the new policy switches.")
    ] = None,
    share: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="Instead of --threshold, the share of people TREATED under the new policy. To withhold treatment "
            "from the 25% with the highest scores: --treat below --share 0.75. Ties are never split, and the share "
            "really treated is reported.",
        ),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="M", help="Certify the thresholds at which the mean outcome is at most M worse (0.02: two points)."
        ),
    ] = None,
    versus: Annotated[
        str | None, typer.Option(metavar="COL", help="A second score, to compare on the same people.")
    ] = None,
    covariates: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...", help="A trial's baseline columns. They narrow the interval and may explain dropout."
        ),
    ] = None,
    confounders: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...", help="Treatment was not randomised, and is taken to be so among people alike in these."
        ),
    ] = None,
    propensity: Annotated[
        str | None, typer.Option(metavar="COL", help="Each person's known chance of treatment, where it differs.")
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="COL", help="Sampling weights: each row is one person who stands for so many.")
    ] = None,
    target: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The people for whom the answer is wanted, with the score and the covariates or confounders. "
            "--where does not filter them.",
        ),
    ] = None,
    cluster: Cluster = None,
    by: By = None,
    where: Where = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Features, covariates and confounders whose numbers are only codes."),
    ] = None,
    sweep: Annotated[int, typer.Option(metavar="N", help="How many other thresholds the JSON and report show.")] = 21,
    repeats: Annotated[
        int | None,
        typer.Option(metavar="N", help="How often to repeat the cross-fitting. By default, until the verdict settles."),
    ] = None,
    level: Level = 0.95,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    name: Name = None,
    title: Title = None,
    save: Save = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Would treating by a model's score do harm? Ask a trial, or records of care."""
    from audits.answers.join import filtered
    from audits.opm import audit_opm

    tables = load_tables({"file": file, "target": target}, reading, report=report, save=save)
    audit = audit_opm(
        filtered([tables["file"]], split_pairs("--where", where))[0],
        also=split_pairs("--also", also, at_last=True),
        also_time=dict(split_pairs("--also-time", also_time)),
        no_score=no_score,
        weight=weight,
        target=tables.get("target"),
        treatment=treatment,
        treated=treated,
        control=control,
        outcome=outcome,
        good_outcome=good_outcome,
        higher_is=higher_is,
        time=time,
        horizon=horizon,
        event=event,
        competing=split_names(competing),
        competing_is=competing_is,
        historic=historic,
        score=score,
        features=split_names(features),
        treat=treat,
        threshold=threshold,
        share=share,
        margin=margin,
        versus=versus,
        covariates=split_names(covariates),
        confounders=split_names(confounders),
        propensity=propensity,
        cluster=cluster,
        by=by,
        categorical=split_names(categorical),
        sweep=sweep,
        repeats=repeats,
        level=level,
        seed=seed,
        name=split_pairs("--name", name),
        title=title,
    )
    saving = save_certified(audit, save)
    finish(audit, json=json, report=report, notes=audit.notes, saving=saving, gate=gate)


@reads_tables
def audit_logs_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Records from both periods, with one row per person.")],
    *,
    period: Annotated[
        str, typer.Option(metavar="COL", help="The period: before/after, pre/post, 0/1, or see --after.")
    ],
    treatment: Annotated[str, typer.Option(metavar="COL", help="Who was treated: 0/1, yes/no or true/false.")],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The binary outcome. Rows without one are reported.")],
    good_outcome: Annotated[int, typer.Option(metavar="0|1", help="The value of the outcome that people want.")],
    after: Annotated[str | None, typer.Option(metavar="VALUE", help="The period that follows deployment.")] = None,
    score: Annotated[str | None, typer.Option(metavar="COL", help="The model's scores, in both periods.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="T", help="The threshold of the deployed policy.")] = None,
    treat: Annotated[str | None, typer.Option(metavar="above|below", help=TREAT)] = None,
    by: By = None,
    cluster: Cluster = None,
    where: Where = None,
    level: Level = 0.95,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    name: Name = None,
    title: Title = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Compare records from before and after a model was deployed.

    It shows what changed, not what caused it. Nothing is random, so --seed has no effect.
    """
    from audits.opm import audit_logs

    audit = audit_logs(
        load_rows(file, reading, where, report),
        period=period,
        treatment=treatment,
        outcome=outcome,
        good_outcome=good_outcome,
        after=after,
        score=score,
        threshold=threshold,
        treat=treat,
        by=by,
        cluster=cluster,
        level=level,
        name=split_pairs("--name", name),
        title=title,
    )
    finish(audit, json=json, report=report, notes=audit.notes, gate=gate)
