"""The six data sets of the L2loRe paper, audited on held-out rows, beside the authors' own figures."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.abstention import AbstentionAudit, audit_abstention
from audits.abstention.view import AREA, TERMS
from audits.tables import read_table
from scm.errors import InputError, check_choice
from scm.report import Brief, Plot, Report, Section, percent
from scm.report.jsonable import jsonable
from scm.report.numbers import span
from scm.report.plotting import MAIN, MUTED, SECOND, axes
from scm.result import Result, plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class DataSet:
    """`authors` holds their base accuracy, non-rejected accuracy and rejection rate."""

    target: str
    authors: tuple[float, float, float]
    credit: str
    categorical: tuple[str, ...] = ()


_STUDENT_CODES = (
    *("marital_status", "application_mode", "course", "previous_qualification", "nationality"),
    *("mother_qualification", "father_qualification", "mother_occupation", "father_occupation"),
)
DATA_SETS = {
    "compas": DataSet("did_recid", (0.720, 0.827, 0.595), "Dressel and Farid 2018, doi:10.1126/sciadv.aao5580"),
    "adult": DataSet("income", (0.875, 0.879, 0.005), "Becker and Kohavi 1996, doi:10.24432/C5XW20"),
    "german_credit": DataSet("default", (0.735, 0.803, 0.34), "Hofmann 1994, doi:10.24432/C5NC77"),
    "wine": DataSet("quality", (0.715, 0.717, 0.01), "Cortez et al. 2009, doi:10.24432/C56S3T"),
    "abalone": DataSet("rings_range", (0.650, 0.854, 0.59), "Nash et al. 1995, doi:10.24432/C55C7W"),
    "student": DataSet("target", (0.775, 0.890, 0.455), "Realinho et al. 2021, doi:10.24432/C5MC89", _STUDENT_CODES),
}
FIGURES = ("base_accuracy", "nonrejected_accuracy", "rejection_rate")
NOT_COMPARABLE = (
    "The authors' figures, from their stored results, are not comparable with these. They used other classifiers and "
    "200 rows, and tuned the threshold on those same rows. Their random splits also leave a copy in training for 77% "
    "of the test rows of compas and 31% of those of wine. Here, neither fitting nor tuning saw a test row or its copy."
)


@dataclass(frozen=True, repr=False, eq=False)
class L2loReReproduction(Result):
    """One audit per data set. `absent` names the data sets that were not found."""

    audits: dict[str, AbstentionAudit]
    absent: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row per data set: our figures, the authors', and the areas under the risk-coverage curve."""
        return pd.DataFrame(
            {
                "data": name,
                "n_test": len(audit.decisions),
                **{figure: float(audit.figures.get(figure, "nan")) for figure in (*FIGURES, "counterfactual_rate")},
                **{f"authors_{figure}": value for figure, value in zip(FIGURES, DATA_SETS[name].authors, strict=True)},
                **{f"area_{rule}": area.value for rule, area in audit.comparison.areas.items()},
            }
            for name, audit in self.audits.items()
        )

    def to_dict(self) -> dict[str, object]:
        data_sets = {
            name: audit.to_dict() | {"authors": dict(zip(FIGURES, DATA_SETS[name].authors, strict=True))}
            for name, audit in self.audits.items()
        }
        return {"data_sets": data_sets, "absent": jsonable(self.absent), "not_comparable": NOT_COMPARABLE}


@plot_of.register(L2loReReproduction)
def _plot_areas(result: L2loReReproduction, ax: Axes | None = None) -> Axes:
    """The average error on each data set, under three rules."""
    names = {"area_distance": "counterfactual distance", "area_top_score": "top score", "area_random": "random"}
    areas = 100 * result.to_frame().set_index("data")[list(names)].rename(columns=names)
    ax = areas.plot.bar(ax=axes(ax), color=[MAIN, SECOND, MUTED], rot=0, xlabel="")
    ax.set_ylabel("average error (%, lower is better)")
    ax.legend(frameon=False)
    return ax


@view_of.register(L2loReReproduction)
def _view(result: L2loReReproduction) -> Report:
    rows = (len(result.audits) + 1) // 2
    curves = Plot(partial(_draw_curves, result), "Accuracy against rejection rate.", (9.0, 3.2 * rows), (rows, 2))
    credits = [f"{name}: {DATA_SETS[name].credit}" for name in result.audits]
    return Report(
        title="Does L2loRe's rejection rule work on the paper's data sets?",
        answer=_answer(result),
        brief=Brief(
            tested="A classifier that declines to answer for a row when a small change would alter its answer.",
            who=_who(result),
            harm="A row that gets a wrong answer. A rejected row gets no answer, and is left to someone else.",
            compared_with="Rejecting at random, and rejecting by the classifier's top score.",
            rests_on="One split of each data set. 'Clearly' means by a paired 95% interval.",
            next_step="Use the distance where a rejection needs a reason. Otherwise try the top score first.",
        ),
        sections=[
            Section("Beside the authors' figures", [_beside_authors(result), NOT_COMPARABLE]),
            Section("Beside the top score and random rejection", [AREA, _areas(result), curves]),
            Section("The data", [credits], page_only=True),
        ],
        warnings=[f"Not found, and left out: {', '.join(result.absent)}."] if result.absent else [],
        terms=TERMS,
    )


def _answer(result: L2loReReproduction) -> str:
    comparisons = [audit.comparison for audit in result.audits.values()]
    against_random = [each.verdict("distance", "random") for each in comparisons]
    against_score = [each.verdict("distance", "top_score") for each in comparisons]
    both = sum(each.combined_beats_both for each in comparisons)
    return (
        f"Rejecting by counterfactual distance clearly beats random rejection on {against_random.count('better')} of "
        f"{len(comparisons)} data sets. Beside the classifier's top score, it is clearly better on "
        f"{against_score.count('better')} and clearly worse on {against_score.count('worse')}. The combined "
        f"confidence clearly beats both on {both}."
    )


def _who(result: L2loReReproduction) -> str:
    errors = 1 - result.to_frame()["nonrejected_accuracy"].dropna()
    unknown = "This page does not measure who would have fared better without the classifier."
    if errors.empty:
        return unknown
    by_data = ", depending on the data set" if len(errors) > 1 else ""
    return f"{span(errors.min(), errors.max())} of accepted rows get a wrong answer{by_data}. {unknown}"


def _beside_authors(result: L2loReReproduction) -> pd.DataFrame:
    frame = result.to_frame()
    table = frame[["data", "n_test"]].rename(columns={"n_test": "test rows"})
    for heading, prefix in (("accuracy, all to accepted (rejected)", ""), ("the authors' (rejected)", "authors_")):
        figures = frame[[prefix + figure for figure in FIGURES]].to_numpy()
        table[heading] = [f"{percent(base)} to {percent(kept)} ({percent(rate)})" for base, kept, rate in figures]
    return table


def _areas(result: L2loReReproduction) -> pd.DataFrame:
    frame = result.to_frame()
    headings = {"counterfactual_rate": "counterfactual found", "area_distance": "average error: distance"}
    headings |= {"area_top_score": "top score", "area_combined": "combined", "area_random": "random"}
    return pd.DataFrame({"data": frame["data"]} | {words: frame[name].map(percent) for name, words in headings.items()})


def _draw_curves(result: L2loReReproduction, grid: np.ndarray) -> None:
    """Each panel has its own legend, since rules whose curves coincide there share an entry."""
    for ax, (name, audit) in zip(grid.flat, result.audits.items(), strict=False):
        audit.plot(ax).set_title(name)
        ax.legend(frameon=False, fontsize="small")
    for ax in grid.flat[len(result.audits) :]:
        ax.set_visible(False)


def find_data_sets(folder: str | Path) -> dict[str, Path]:
    """The file of each data set that `folder` holds, as NAME.csv or NAME.csv.gz."""
    paths = ((name, Path(folder) / f"{name}{ending}") for name in DATA_SETS for ending in (".csv.gz", ".csv"))
    return {name: path for name, path in paths if path.is_file()}


def reproduce_l2lore(
    folder: str | Path,
    *,
    seed: int = 0,
    max_rows: int = 500,
    names: Iterable[str] = tuple(DATA_SETS),
    progress: bool = False,
) -> L2loReReproduction:
    """Audit L2loRe's rejection rule on the paper's data sets.

    Args:
        folder: Holds some of the public data sets, each as NAME.csv or NAME.csv.gz.
        seed: Fixes the splits, the classifiers and the search for counterfactuals.
        max_rows: The most tuning rows, and the most test rows, to use from each data set.
        names: The data sets to audit. Those that the folder lacks are left out, with a warning.
        progress: Whether a terminal shows a progress bar.

    Returns:
        The `audits` by data set. Its `to_frame()` and its page set our figures beside the authors'.

    Example:
        A small simulated table stands in here for the public one.

        >>> from tempfile import TemporaryDirectory
        >>> import pandas as pd
        >>> from scenarios.papers import reproduce_l2lore
        >>> table = pd.DataFrame({"length": range(100), "rings_range": ["1-8"] * 50 + ["11+"] * 50})
        >>> with TemporaryDirectory() as folder:
        ...     table.to_csv(f"{folder}/abalone.csv", index=False)
        ...     result = reproduce_l2lore(folder, names=["abalone"], max_rows=10)
        >>> result.to_frame()[["data", "n_test", "authors_base_accuracy"]].values.tolist()
        [['abalone', 10, 0.65]]
    """
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        check_choice("data set", name, DATA_SETS)
    files = {name: path for name, path in find_data_sets(folder).items() if name in wanted}
    if not files:
        expected = ", ".join(f"{name}.csv" for name in wanted)
        raise InputError(f"{folder} holds none of {expected}. docs/data.md says where to get them.")
    audits = {
        name: audit_abstention(
            read_table(path),
            DATA_SETS[name].target,
            categorical=DATA_SETS[name].categorical,
            max_rows=max_rows,
            seed=seed,
            progress=progress,
        )
        for name, path in files.items()
    }
    return L2loReReproduction(audits, tuple(name for name in wanted if name not in files))
