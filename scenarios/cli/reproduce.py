"""`causal-harm reproduce`."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenarios.cli.invocation import running
from scenarios.cli.options import Json, ReadingFlags, ReportFile, Seed, load_tables, reads_tables
from scenarios.cli.output import finish, say

if TYPE_CHECKING:
    from scm.result import Result

_WANTED = {
    "sets": "ImageNet-16H (imagenet16h/ with classifier_scores.csv.gz and human_predictions.csv, or the original "
    "files from osf.io/2ntrf; or name them with --scores and --humans)",
    "l2lore": "the tabular data sets (tabular/ with compas.csv, adult.csv and the others)",
}


@reads_tables
def reproduce_command(
    paper: Annotated[
        str | None, typer.Argument(help="sets, l2lore or all. By default, every paper whose data are found.")
    ] = None,
    *,
    data: Annotated[
        Path, typer.Option(metavar="DIR", envvar="CAUSAL_HARM_DATA", help="The folder of the public data.")
    ] = Path("data"),
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files go.")] = Path("causal-harm-papers"),
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For sets: the classifiers' scores, if not in --data.")
    ] = None,
    humans: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For sets: the unaided answers, if not in --data.")
    ] = None,
    ps: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For sets: ImageNet16H-PS rewards or predictions, for Figures 3 and 12."),
    ] = None,
    splits: Annotated[int, typer.Option(metavar="N", help="For sets: how many random splits.")] = 50,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Redraw the papers' figures from their public data, with their numbers beside ours."""
    from audits.files import check_outputs
    from scenarios.papers.l2lore import find_data_sets, reproduce_l2lore
    from scenarios.papers.prediction_sets import find_tables, reproduce_sets
    from scenarios.papers.reproduction import Reproduction
    from scm.errors import InputError

    named = {kind: path for kind, path in {"scores": scores, "humans": humans, "ps": ps}.items() if path is not None}
    files = find_tables(data) | named
    tabular = data / "tabular" if find_data_sets(data / "tabular") else data
    data_sets = find_data_sets(tabular)
    found = {"sets": {"scores", "humans"} <= set(files), "l2lore": bool(data_sets)}
    wanted = _wanted(paper, found, named)
    if absent := [_WANTED[name] for name in wanted if not found[name]]:
        raise InputError(
            f"{data} does not hold {', nor '.join(absent)}. docs/data.md says where to get the data; name their "
            "folder with --data or CAUSAL_HARM_DATA."
        )
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    page = report or out / "reproduce.html"
    outputs = [page, *(out / f"{name}-numbers.csv" for name in wanted), *out.glob("*-figure-??.png")]
    check_outputs(outputs, [*files.values(), *data_sets.values()])

    papers: dict[str, Result] = {}
    if "sets" in wanted:
        running().more_inputs.extend(files.values())
        tables = load_tables(files, reading)
        papers["sets"] = reproduce_sets(**tables, splits=splits, seed=seed, progress=True)
    if "l2lore" in wanted:
        running().more_inputs.extend(data_sets.values())
        papers["l2lore"] = reproduce_l2lore(tabular, seed=seed, progress=True)
    result = Reproduction(papers)
    written = result.save(out, progress=True)
    finish(result, json=json, report=page)
    say(f"Wrote {len(written)} tables and figures to {out}", aside=True)


def _wanted(paper: str | None, found: dict[str, bool], named: Collection[str]) -> list[str]:
    """The papers that were asked for; or else those whose data are there."""
    from scm.errors import InputError, check_choice

    if paper is None:
        present = [name for name in _WANTED if found[name] or (name == "sets" and named)]
        return present or list(_WANTED)
    check_choice("paper", paper, [*_WANTED, "all"])
    if named and paper == "l2lore":
        raise InputError(f"--{next(iter(named))} is for the paper `sets`, not `l2lore`. Leave it out.")
    return [name for name in _WANTED if paper in (name, "all")]
