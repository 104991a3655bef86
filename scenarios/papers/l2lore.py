"""The six data sets of the L2loRe paper, audited on held-out rows, beside the authors' own figures."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from audits.abstention import AbstentionAudit, audit_abstention
from audits.tables import read_table
from scm.errors import InputError, check_choice
from scm.plotting import MAIN, MUTED, SECOND, axes
from scm.report import Plot, Report, Section, text_table
from scm.result import Result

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
    """One audit a data set. `absent` names the data sets that were not found."""

    audits: dict[str, AbstentionAudit]
    absent: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """One row a data set: our figures, the authors', and the areas under the risk-coverage curve."""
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

    def summary(self) -> str:
        return "\n\n".join([self._answer(), *map(text_table, self._tables()), NOT_COMPARABLE, *self._warnings()])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The area under the risk-coverage curve of each data set, under three rules."""
        frame = self.to_frame().set_index("data")[["area_distance", "area_top_score", "area_random"]]
        frame.columns = ["counterfactual distance", "top score", "random rejection"]
        ax = frame.plot.bar(ax=axes(ax), color=[MAIN, SECOND, MUTED], rot=0, xlabel="")
        ax.set_ylabel("area under the risk-coverage curve (lower is better)")
        ax.legend(frameon=False)
        return ax

    def to_dict(self) -> dict[str, Any]:
        return {
            "data_sets": {
                name: audit.to_dict() | {"authors": dict(zip(FIGURES, DATA_SETS[name].authors, strict=True))}
                for name, audit in self.audits.items()
            },
            "absent": list(self.absent),
            "not_comparable": NOT_COMPARABLE,
        }

    def report(self) -> Report:
        beside, areas = self._tables()
        rows = (len(self.audits) + 1) // 2
        curves = Plot(self._draw_curves, "Accuracy against rejection rate.", (9.0, 3.2 * rows), (rows, 2))
        sections = [
            Section("Beside the authors' figures", [beside, NOT_COMPARABLE]),
            Section("Beside the top score and random rejection", [curves, areas]),
            Section("The data", [[f"{name}: {DATA_SETS[name].credit}" for name in self.audits]]),
        ]
        return Report("L2loRe on the paper's data sets", self._answer(), sections, warnings=self._warnings())

    def _answer(self) -> str:
        def count(rule: str, verdict: str) -> int:
            return sum(audit.comparison.verdict("distance", rule) == verdict for audit in self.audits.values())

        both = sum(audit.comparison.combined_beats_both for audit in self.audits.values())
        return (
            f"Rejecting by counterfactual distance clearly beats random rejection on {count('random', 'better')} of "
            f"{len(self.audits)} data sets. Beside the classifier's top score, it is clearly better on "
            f"{count('top_score', 'better')} and clearly worse on {count('top_score', 'worse')}. The combined "
            f"confidence clearly beats both on {both}. 'Clearly' means by a paired 95% interval, on one split."
        )

    def _tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = self.to_frame()
        beside = frame[["data", "n_test"]].rename(columns={"n_test": "test rows"})
        for heading, prefix in (("held-out accuracy (rejected)", ""), ("the authors' (rejected)", "authors_")):
            figures = frame[[prefix + figure for figure in FIGURES]].to_numpy()
            beside[heading] = [f"{base:.3f} to {kept:.3f} ({rate:.1%})" for base, kept, rate in figures]
        headings = {"data": "data", "counterfactual_rate": "counterfactual found", "area_distance": "area: distance"}
        headings |= {"area_top_score": "top score", "area_combined": "combined", "area_random": "random"}
        return beside, frame[list(headings)].rename(columns=headings)

    def _warnings(self) -> list[str]:
        return [f"Not found, and left out: {', '.join(self.absent)}."] if self.absent else []

    def _draw_curves(self, grid: Any) -> None:
        for index, (ax, (name, audit)) in enumerate(zip(grid.flat, self.audits.items(), strict=False)):
            audit.plot(ax).set_title(name)
            ax.legend(frameon=False, fontsize="small").set_visible(index == 0)
        for ax in grid.flat[len(self.audits) :]:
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
    """Audit each data set of `names` that `folder` holds, on up to `max_rows` tuning rows and as many test rows."""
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
