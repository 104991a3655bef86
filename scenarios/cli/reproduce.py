"""`causal-harm reproduce`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, reads_tables
from scenarios.cli.output import finish, say

_WANTED = {
    "sets": "ImageNet-16H (imagenet16h/ with classifier_scores.csv.gz and human_predictions.csv, or the original "
    "files from osf.io/2ntrf; or name them with --scores and --humans)",
    "l2lore": "the tabular data sets (tabular/ with compas.csv, adult.csv and the others)",
}


def _file(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


@reads_tables
def reproduce_command(
    paper: Annotated[
        str | None, typer.Argument(help="sets, l2lore or all. By default, every paper whose data are found.")
    ] = None,
    *,
    data: Annotated[
        Path, typer.Option(metavar="DIR", envvar="CAUSAL_HARM_DATA", help="Holds imagenet16h/ and tabular/, or is one.")
    ] = Path("data"),
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files go.")] = Path("causal-harm-papers"),
    scores: Annotated[Path | None, _file("sets: the classifiers' scores, if not in --data.")] = None,
    humans: Annotated[Path | None, _file("sets: the unaided answers, if not in --data.")] = None,
    ps: Annotated[Path | None, _file("sets: ImageNet16H-PS rewards or predictions, for Figures 3 and 12.")] = None,
    splits: Annotated[int, typer.Option(metavar="N", help="sets: how many random splits.")] = 50,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
) -> None:
    """Redraw the papers' figures from their public data, with their numbers beside ours."""
    from audits import read_table
    from audits.files import check_outputs
    from scenarios.papers.l2lore import find_data_sets, reproduce_l2lore
    from scenarios.papers.prediction_sets import find_tables, reproduce_sets
    from scenarios.papers.reproduction import Reproduction
    from scm.errors import InputError, check_choice

    check_choice("paper", paper or "all", [*_WANTED, "all"])
    named = {kind: path for kind, path in {"scores": scores, "humans": humans, "ps": ps}.items() if path is not None}
    if named and paper == "l2lore":
        raise InputError(f"--{next(iter(named))} is for the paper `sets`, not `l2lore`. Leave it out.")
    files = find_tables(data) | named
    tabular = next((place for place in (data / "tabular", data) if find_data_sets(place)), None)
    found = {"sets": {"scores", "humans"} <= set(files), "l2lore": tabular is not None}
    wanted = [name for name in _WANTED if paper in (name, "all")]
    wanted = wanted or [name for name in _WANTED if found[name] or (name == "sets" and named)] or list(_WANTED)
    if absent := [_WANTED[name] for name in wanted if not found[name]]:
        raise InputError(
            f"{data} does not hold {', nor '.join(absent)}. docs/data.md says where to get the data; name their "
            "folder with --data or CAUSAL_HARM_DATA."
        )
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    page = report or out / "reproduce.html"
    outputs = [page, *(out / f"{name}-numbers.csv" for name in wanted), *out.glob("*-figure-??.png")]
    check_outputs(outputs, [*files.values(), *(find_data_sets(tabular).values() if tabular else ())])

    papers: dict[str, Any] = {}
    if "sets" in wanted:
        tables = {kind: read_table(path, reading) for kind, path in files.items()}
        papers["sets"] = reproduce_sets(**tables, splits=splits, seed=seed, progress=True)
    if "l2lore" in wanted and tabular is not None:
        papers["l2lore"] = reproduce_l2lore(tabular, seed=seed, progress=True)
    result = Reproduction(papers)
    written = result.save(out, progress=True)
    finish(result, json=json, report=page)
    say(f"Wrote {len(written)} tables and figures to {out}", aside=True)
