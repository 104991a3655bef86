"""`causal-harm opm enumerate`."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, split_names
from scenarios.cli.output import finish


def _axis(text: str) -> Any:
    return typer.Option(metavar="LIST", help=text)


def opm_enumerate_command(
    *,
    prevalence: Annotated[list[str] | None, _axis("Shares of people in group 1.")] = None,
    baseline_risk: Annotated[list[str] | None, _axis("P(Y = 1) in group 0 without treatment.")] = None,
    feature_odds_ratio: Annotated[list[str] | None, _axis("Group 1 against group 0, without treatment.")] = None,
    treatment_odds_ratio: Annotated[list[str] | None, _axis("Treated against untreated, in group 0.")] = None,
    interaction_odds_ratio: Annotated[
        list[str] | None, _axis("The treatment's ratio in group 1 over group 0's.")
    ] = None,
    historic: Annotated[list[str] | None, _axis("Historic policies, each everyone, nobody or a share treated.")] = None,
    historic_by_group: Annotated[
        list[str] | None, typer.Option(metavar="P,P", help="A historic policy with a share for each group. Repeatable.")
    ] = None,
    good_outcome: Annotated[list[str] | None, _axis("The values of Y that people want: 0, 1 or 0,1.")] = None,
    treat: Annotated[
        str, typer.Option(metavar="SIDE", help="above treats the group with the higher score; below treats the other.")
    ] = "above",
    auc_above: Annotated[
        str | None, typer.Option(metavar="AUC", help="Keep only the cases whose AUC before deployment is above this.")
    ] = None,
    families: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Where to seek counterexamples to Table 1; by default all."),
    ] = None,
    search_cases: Annotated[int, typer.Option(min=1, metavar="N", help="Random cases from each family.")] = 500,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write the grid, one row per case, as .csv or .parquet.")
    ] = None,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Derive the paper's tables, classify a grid of cases, and seek counterexamples.

    A LIST holds decimals, fractions and START:STOP:STEP ranges, as in 0.05,1/3,0.5:0.9:0.1. An axis that is not given
    keeps a small default.
    """
    from audits.files import check_outputs, check_table, write_table
    from scm.opm import enumerate_cases

    check_outputs([report], table=out)
    if out is not None:
        check_table(out, "opm enumerate", ["prevalence"])
    whole = enumerate_cases(
        prevalence=_values("prevalence", prevalence),
        baseline_risk=_values("baseline_risk", baseline_risk),
        feature_odds_ratio=_values("feature_odds_ratio", feature_odds_ratio),
        treatment_odds_ratio=_values("treatment_odds_ratio", treatment_odds_ratio),
        interaction_odds_ratio=_values("interaction_odds_ratio", interaction_odds_ratio),
        historic=_values("historic", historic),
        historic_by_group=[pair.split(",") for pair in historic_by_group or []],
        good_outcome=_values("good_outcome", good_outcome),
        treat=treat,
        auc_above=auc_above,
        families=split_names(",".join(families)) if families else None,
        search_cases=search_cases,
        seed=seed,
    )
    if out is not None:
        write_table(out, whole.to_frame(), "opm enumerate")
    finish(whole, json=json, report=report, wrote=out)


def _values(name: str, flags: list[str] | None) -> list[str | Fraction] | None:
    """The entries of a LIST, with each range written out exactly."""
    from scm.errors import InputError
    from scm.opm.exact.grid_axes import MAX_AXIS_VALUES
    from scm.opm.exact.rational import exact

    if not flags:
        return None
    values: list[str | Fraction] = []
    for entry in ",".join(flags).split(","):
        if ":" not in entry:
            values.append(entry)
            continue
        ends = [exact(name, part) for part in entry.split(":")]
        if len(ends) != 3 or ends[2] <= 0 or ends[1] < ends[0]:
            raise InputError(f"A range in `{name}` is START:STOP:STEP, rising, such as 0.1:0.9:0.1, not {entry!r}.")
        start, stop, step = ends
        count = (stop - start) // step + 1
        if len(values) + count > MAX_AXIS_VALUES:
            raise InputError(f"`{name}` has more than the limit of {MAX_AXIS_VALUES:,} values. Take a larger step.")
        values += [start + index * step for index in range(count)]
    return values
