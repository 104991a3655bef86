"""The reproduction of the prediction-set paper."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from audits.tables import Table
from scenarios.papers.prediction_sets import data, figures, runs, stated
from scm.errors import check_count
from scm.report import Report, Section, text_table
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SPLITS = 1000
MAX_IMAGES = 20_000

_METHOD = (
    "Each point is one of 1,001 thresholds, averaged over the test images of all splits. Its colour is the share of "
    "splits that certify it, and the dashed line is alpha. Grey bands are 95% intervals of the mean over splits.",
    "Accuracy is predicted by the mixture of MNLs, fitted to all unaided answers. Harm assumes counterfactual "
    "monotonicity; Figures 13 to 15 assume interventional monotonicity only.",
    "As in the paper, Figures 8 to 11 tune the weight of SAPS for each threshold, and Figures 13 to 15 choose alpha' "
    "on the splits shown. Neither keeps the guarantee, so `audit sets` does neither.",
    f"'about' means within {stated.TOLERANCE}.",
    data.CREDIT,
)


@dataclass(frozen=True, repr=False, eq=False)
class SetsReproduction(Result):
    """The paper's stated numbers beside ours, and its `figures`, from `splits` random splits."""

    splits: int
    _runs: runs.Runs

    @cached_property
    def figures(self) -> dict[int, figures.Figure]:
        """By their numbers in the paper. `figures[2].image("png")` draws one."""
        return figures.figures(self._runs)

    def to_frame(self) -> pd.DataFrame:
        """A row a stated number: `ours`, and whether it `agrees`. Both are missing where the data are."""
        return stated.compare(self._runs)

    def summary(self) -> str:
        return "\n\n".join([self._answer(), text_table(self._table()), *self._warnings()])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The first panel of Figure 2."""
        name, splits = next(iter(self._runs.threshold[max(self._runs.threshold)].items()))
        return figures.draw_panel(figures.certified(data.CLASSIFIERS[name], splits, runs.ALPHAS[0]), ax)

    def to_dict(self) -> dict[str, Any]:
        content = {"splits": self.splits, "figures": list(self.figures), "numbers": self.to_frame()}
        return content | {"experiment": self._runs.check, "warnings": self._warnings()}

    def report(self) -> Report:
        sections = [
            Section("The paper's numbers beside ours", [self._table()]),
            Section("How to read the figures", [_METHOD]),
            *(Section(f"Figure {number}", [figure]) for number, figure in self.figures.items()),
        ]
        return Report("The prediction-set paper, reproduced", self._answer(), sections, warnings=self._warnings())

    def _answer(self) -> str:
        frame = self.to_frame().dropna()
        differing = frame[~frame["agrees"].astype(bool)]
        return (
            f"{len(frame) - len(differing)} of the {len(frame)} stated numbers that these tables can check agree with "
            f"ours, over {self.splits} splits."
            + (f" The others are in {', '.join(differing['where'].unique())}." if len(differing) else "")
        )

    def _table(self) -> pd.DataFrame:
        frame = self.to_frame()
        pairs = list(zip(frame["relation"], frame["paper"], frame["ours"], strict=True))
        return frame.drop(columns="relation").assign(
            paper=[f"{paper:,.0f}" if relation == "=" else f"{relation} {paper:g}" for relation, paper, _ in pairs],
            ours=["-" if pd.isna(ours) else f"{ours:,.{0 if relation == '=' else 4}f}" for relation, _, ours in pairs],
        )

    def _warnings(self) -> list[str]:
        tables, found = self._runs.tables, []
        pairs = ((name, noise) for noise in data.NOISE_LEVELS for name in data.CLASSIFIERS)
        if absent := [f"{name} at {noise}" for name, noise in pairs if (name, noise) not in tables.strata]:
            found.append(f"Not in the scores table, and left out: {', '.join(absent)}.")
        if self.splits != 50:
            found.append(
                "The paper's numbers are for 50 splits. With fewer, intervals are wider, and a mean harm exceeds its "
                "bound by chance more often."
            )
        if tables.experiment is None:
            found.append("Figures 3 and 12 need the ImageNet16H-PS file: pass it with --ps.")
        parts: list[Any] = [*tables.strata.values(), *([] if tables.experiment is None else [tables.experiment])]
        return [*found, *dict.fromkeys(note for part in parts for note in part.notes)]


def reproduce_sets(
    scores: Table | pd.DataFrame,
    humans: Table | pd.DataFrame,
    *,
    ps: Table | pd.DataFrame | None = None,
    splits: int = 50,
    seed: int = 0,
    progress: bool = False,
) -> SetsReproduction:
    """Run the paper's experiments on the two ImageNet-16H tables, and on the ImageNet16H-PS table `ps` if given."""
    check_count("splits", splits, 2, MAX_SPLITS)
    tables = data.load(scores, humans, ps)
    check_count("The number of images", max(map(len, tables.strata.values())), high=MAX_IMAGES)
    return SetsReproduction(splits, runs.run(tables, splits, seed, progress))
