"""Axes that show shares as percentages, as the words beside them do."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axis import Axis


def percent_axis(*each: Axis) -> None:
    """Label shares from 0 to 1 as percentages."""
    from matplotlib.ticker import PercentFormatter

    for axis in each:
        axis.set_major_formatter(PercentFormatter(1))
