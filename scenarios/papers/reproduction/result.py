"""The reproductions of several papers, and their files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import singledispatch
from pathlib import Path
from typing import Any

import pandas as pd

from audits.files import write_csv
from scm.report import Plot
from scm.report.files import write_file
from scm.report.jsonable import jsonable
from scm.report.progress import progress_bar
from scm.result import Result


@singledispatch
def figures_of(result: Result) -> dict[int, Plot]:
    """A paper's figures by number: those of its page in turn, unless its view registers the paper's own numbers."""
    blocks = [block for section in result.report().sections for block in section.contents()]
    return dict(enumerate((block for block in blocks if isinstance(block, Plot)), 1))


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction(Result):
    """The result of each of `papers`, under "sets" or "l2lore"."""

    papers: Mapping[str, Result]

    def to_frame(self) -> pd.DataFrame:
        """Each paper's own table, under the column `source`."""
        frames = [paper.to_frame().assign(source=name) for name, paper in self.papers.items()]
        return pd.concat(frames, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """What `reproduce --json` prints."""
        return {"papers": list(self.papers), **jsonable(self.papers)}

    def save(self, folder: str | Path, *, progress: bool = False) -> list[Path]:
        """Write the tables and the figures, and return their paths."""
        written = []
        plots = {}
        for name, paper in self.papers.items():
            written.append(write_csv(Path(folder, f"{name}-numbers.csv"), paper.to_frame(), writer="reproduce"))
            figures = getattr(paper, "figures", None) or figures_of(paper)
            for number, plot in figures.items():
                plots[f"{name}-figure-{number:02}.png"] = plot
        with progress_bar("Figures", len(plots), progress) as advance:
            for file, plot in plots.items():
                written.append(write_file(Path(folder, file), plot.image("png")))
                advance(1)
        return written
