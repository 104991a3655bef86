"""Three experts whom no unaided data can tell apart, and whom the same sets harm very differently."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from audits import UnaidedData
from audits.prediction_sets import SetCurves
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model, true_harm

EXPERTS = {"shared": "shared noise", "fresh": "fresh noise", "misled": "misled"}
SHOWN = 0.95
UNITS = 40_000
BOUNDS = ["harm_lower", "harm_upper", "harm_upper_paper"]


class SetsStop(NamedTuple):
    """One row per expert at the threshold shown, and each expert's `curves` over all thresholds."""

    table: pd.DataFrame
    curves: dict[str, pd.DataFrame]


def sets_stop(seed: int) -> SetsStop:
    thresholds = np.union1d(np.arange(0.4, 0.95, 0.05).round(2), [SHOWN, 0.97, 0.98, 0.99, 0.995, 0.999, 1])
    task = SimulatedTask(accuracy=0.8, human_accuracy=0.8, difficulty=0.2)
    curves = {}
    rows = []
    for name, title in EXPERTS.items():
        model = prediction_set_model(task, name)
        truth = true_harm(model, thresholds, n=UNITS, seed=seed).to_frame()
        audited = SetCurves(UnaidedData(**observe(model, UNITS, seed=seed))).at(thresholds)
        curve = pd.DataFrame({"true_harm": truth["harm"], "error": truth["harm_standard_error"]}).join(audited[BOUNDS])
        curves[title] = curve.set_index(thresholds)
        row = curve[thresholds == SHOWN].iloc[0]
        rows.append({"expert": title, **row.to_dict(), "truth_is": _place(row)})
    return SetsStop(pd.DataFrame(rows), curves)


def _place(row: pd.Series[float]) -> str:
    truth = row["true_harm"]
    if abs(truth - row["harm_lower"]) < 1e-9:
        return "identified"
    if truth > row["harm_upper_paper"]:
        return "above the bounds"
    if truth > row["harm_upper"]:
        return "above the tight bound"
    return "inside the bounds" if truth > row["harm_lower"] else "below the bounds"
