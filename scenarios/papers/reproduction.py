"""Several papers' reproductions as one answer: one page, a CSV for each paper, and a PNG for each figure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from audits.files import write_csv
from scm.files import write_file
from scm.progress import progress_bar
from scm.report import Plot, Report
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"sets": "Prediction sets", "l2lore": "L2loRe"}


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction(Result):
    """The result of each of `papers`, by its key in `TITLES`."""

    papers: dict[str, Any]

    def summary(self) -> str:
        return "\n\n".join(f"{TITLES[name]}: {paper.summary()}" for name, paper in self.papers.items())

    def to_frame(self) -> pd.DataFrame:
        """Each paper's own table, under the column `source`."""
        frames = [paper.to_frame().assign(source=name) for name, paper in self.papers.items()]
        return pd.concat(frames, ignore_index=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The first paper's plot."""
        return next(iter(self.papers.values())).plot(ax)

    def to_dict(self) -> dict[str, Any]:
        return {"papers": list(self.papers), **self.papers}

    def report(self) -> Report:
        pages = {TITLES[name]: paper.report() for name, paper in self.papers.items()}
        if len(pages) == 1:
            return next(iter(pages.values()))
        return Report(
            "The papers, reproduced",
            "\n".join(f"{title}: {page.answer}" for title, page in pages.items()),
            [
                replace(each, heading=f"{title}: {each.heading}")
                for title, page in pages.items()
                for each in page.sections
            ],
            warnings=[warning for page in pages.values() for warning in page.warnings],
        )

    def save(self, folder: str | Path, *, progress: bool = False) -> list[Path]:
        """Write the tables and the figures, and return their paths."""
        written = []
        plots: dict[str, Plot] = {}
        for name, paper in self.papers.items():
            written.append(write_csv(Path(folder, f"{name}-numbers.csv"), paper.to_frame()))
            drawn = (each for section in paper.report().sections for each in section.blocks if isinstance(each, Plot))
            numbered = getattr(paper, "figures", None) or dict(enumerate(drawn, 1))
            plots |= {f"{name}-figure-{number:02}.png": plot for number, plot in numbered.items()}
        with progress_bar("Figures", len(plots), progress) as advance:
            for file, plot in plots.items():
                written.append(write_file(Path(folder, file), plot.image("png")))
                advance(1)
        return written
