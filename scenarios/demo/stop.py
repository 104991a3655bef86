"""One stop of the tour."""

from dataclasses import dataclass

import pandas as pd

from scm.report import Plot


@dataclass(frozen=True, eq=False)
class Stop:
    """A deployment's `story`, a `table` of truth beside audit, what that shows, and a picture."""

    name: str
    title: str
    story: str
    table: pd.DataFrame
    finding: str
    plot: Plot
