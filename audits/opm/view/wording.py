"""The units, the lines on accuracy and the table of figures that the views of trials and of logs share."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pandas as pd

from audits.opm.estimation.accuracy import Calibration
from audits.opm.findings import Findings
from audits.outcomes.wording import Scale
from scm.estimate import Estimate
from scm.report.numbers import decimals_for, fixed, in_points, percent, points, ranged

CHANGES = ["outcome_change", "low", "high"]
GROUPS = {"gained": "gain treatment", "lost": "lose treatment"}


def scale_of(audit: Findings) -> Scale:
    widths = [each.high - each.low for each in (audit.outcome_change, audit.outcome_before)]
    decimals = decimals_for(widths[0] or widths[1])
    return Scale(audit.outcome, audit.good_outcome, audit.higher_is is not None, audit.horizon, decimals)


def second_name(audit: Findings) -> str:
    return f"the rate of {audit.outcome} or a competing event" if audit.aim.add_up else "the rate of competing events"


def accuracy_lines(aucs: Sequence[Estimate | None], calibrations: Sequence[Calibration | None]) -> list[str]:
    """AUC and calibration, each given before and after."""
    known = [each for each in calibrations if each is not None]
    if not known:
        return []
    lines = [f"AUC: {ranged(aucs[0])} before, {ranged(aucs[1])} after."]
    if known[0].gap is None:
        return [*lines, "Calibration does not apply, because the score is not a probability."]
    before, after = ("unknown" if each is None or each.gap is None else points(each.gap) for each in calibrations)
    return [*lines, f"Calibration, as observed minus predicted: {before} before, {after} after."]


def figures_shown(figures: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """A result's `to_frame()`, with each row in the unit of the page."""
    rows = []
    for name, *values in figures.itertuples(index=False):
        label = name.replace("_", " ").replace("auc", "AUC")
        is_change = name.endswith("change") or name.startswith(("gained", "lost", "calibration", "against"))
        if name.startswith("auc"):
            cells = [fixed(value) for value in values]
        elif scale.numeric:
            cells = [fixed(value, f".{scale.decimals}f") for value in values]
        elif is_change:
            label += " (points)"
            cells = [in_points(value) for value in values]
        else:
            cells = [percent(value, 2) for value in values]
        rows.append([label, *("-" if math.isnan(value) else cell for value, cell in zip(values, cells, strict=True))])
    return pd.DataFrame(rows, columns=figures.columns)
