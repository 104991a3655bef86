"""`causal-harm opm enumerate`."""

from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, split_names
from scenarios.cli.output import finish, say


def _axis(text: str) -> Any:
    return typer.Option(metavar="LIST", help=text)


def opm_enumerate_command(
    *,
    prevalence: Annotated[str | None, _axis("Shares of people in group 1.")] = None,
    baseline_risk: Annotated[str | None, _axis("P(Y = 1) in group 0 without treatment.")] = None,
    feature_odds_ratio: Annotated[str | None, _axis("Group 1 against group 0, without treatment.")] = None,
    treatment_odds_ratio: Annotated[str | None, _axis("Treated against untreated, in group 0.")] = None,
    interaction_odds_ratio: Annotated[str | None, _axis("The treatment's ratio in group 1 over group 0's.")] = None,
    historic: Annotated[str | None, _axis("Historic policies, each one share treated in both groups.")] = None,
    historic_by_group: Annotated[
        list[str] | None, typer.Option(metavar="P,P", help="A historic policy with a share for each group. Repeatable.")
    ] = None,
    good_outcome: Annotated[str | None, _axis("The values of Y that people want: 0, 1 or 0,1.")] = None,
    families: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="Where to seek counterexamples to Table 1; by default all.")
    ] = None,
    search_cases: Annotated[int, typer.Option(min=1, metavar="N", help="Random cases from each family.")] = 500,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write the grid, one row a case.")] = None,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Derive the paper's tables, classify a grid of cases, and seek counterexamples.

    A LIST holds decimals, fractions and START:STOP:STEP ranges, as in 0.05,1/3,0.5:0.9:0.1. An axis that is not given
    keeps a small default.
    """
    from audits.files import check_outputs, write_csv
    from scm.errors import InputError
    from scm.opm import derive_tables, find_counterexamples, sweep_grid

    check_outputs([out, report])
    given = {
        "prevalence": prevalence,
        "baseline_risk": baseline_risk,
        "feature_odds_ratio": feature_odds_ratio,
        "treatment_odds_ratio": treatment_odds_ratio,
        "interaction_odds_ratio": interaction_odds_ratio,
        "historic": historic,
        "good_outcome": good_outcome,
    }
    axes: dict[str, Any] = {name: _values(name, text) for name, text in given.items() if text is not None}
    for pair in historic_by_group or []:
        if pair.count(",") != 1:
            raise InputError(f"--historic-by-group takes the shares treated in two groups, such as 1,0, not {pair!r}.")
        axes.setdefault("historic", []).append(pair.split(","))
    grid = sweep_grid(**axes)
    names = None if families is None else split_names(families)
    search = find_counterexamples(families=names, n_cases=search_cases, seed=seed)
    tables = derive_tables()
    if out is not None:
        write_csv(out, grid.to_frame())
    parts = {"table1": tables[0], "table2": tables[1], "grid": grid, "search": search}

    def page() -> Any:
        from audits.opm_cases_report import enumeration_report

        return enumeration_report(tables, grid, search)

    whole = SimpleNamespace(
        summary=lambda: "\n\n".join(part.summary() for part in parts.values()), to_dict=lambda: parts, report=page
    )
    finish(whole, json=json, report=report)
    if out is not None:
        say(f"Wrote {out}", aside=True)


def _values(name: str, text: str) -> list[str | Fraction]:
    """The entries of a LIST, with each range written out exactly."""
    from scm.errors import InputError
    from scm.opm.exact.grid_axes import MAX_AXIS_VALUES
    from scm.opm.exact.rational import exact

    flag = "--" + name.replace("_", "-")
    values: list[str | Fraction] = []
    for entry in text.split(","):
        if ":" not in entry:
            values.append(entry)
            continue
        ends = [exact(flag, part) for part in entry.split(":")]
        if len(ends) != 3 or ends[2] <= 0 or ends[1] < ends[0]:
            raise InputError(f"A range in {flag} is START:STOP:STEP, rising, such as 0.1:0.9:0.1, not {entry!r}.")
        start, stop, step = ends
        count = (stop - start) // step + 1
        if len(values) + count > MAX_AXIS_VALUES:
            raise InputError(f"{flag} has more than the limit of {MAX_AXIS_VALUES:,} values. Take a larger step.")
        values += [start + index * step for index in range(count)]
    return values
