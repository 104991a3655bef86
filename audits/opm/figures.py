"""The figures that the results of trials and of logs have in common."""

from collections.abc import Mapping

import pandas as pd

from audits.opm.estimation.accuracy import Calibration
from scm.estimate import Estimate


def figure_table(figures: Mapping[str, Estimate | None]) -> pd.DataFrame:
    rows = [(name, each.value, each.low, each.high) for name, each in figures.items() if each is not None]
    return pd.DataFrame(rows, columns=["figure", "estimate", "low", "high"])


def calibration_figures(before: Calibration | None, after: Calibration | None) -> dict[str, Estimate | None]:
    periods = {when: each for when, each in (("before", before), ("after", after)) if each is not None}
    gaps = {f"calibration_gap_{when}": each.gap for when, each in periods.items()}
    return gaps | {f"calibration_error_{when}": each.error for when, each in periods.items()}


def auc_record(before: Estimate | None, after: Estimate | None) -> dict[str, object]:
    """In JSON each AUC is a plain number, and its interval stands apart."""
    aucs = {"before": before, "after": after}
    values = {f"auc_{when}": None if auc is None else auc.value for when, auc in aucs.items()}
    return {**values, "auc_intervals": aucs}
