"""Appendix F: success by set size, within strata of true label, difficulty and competence."""

from __future__ import annotations

import numpy as np
import pandas as pd

from audits.inference.rates import share_interval
from audits.prediction_sets.experiment.data import ExperimentData

DIFFICULTIES = ("high", "medium to high", "medium to low", "low")
_KEYS = ["label", "difficulty", "competence", "size"]


def strata(data: ExperimentData) -> pd.DataFrame:
    """Success with the covering sets of each size from 2, with the standard error of independent responses.

    `low` and `high` are the exact 95% interval, which keeps its width where all responses agree.

    Within each label, difficulty is the quartile of a case's accuracy, and competence the half of a worker's.
    Equally accurate workers stay in one half.
    """
    rows = pd.DataFrame(
        {"instance": data.instances, "label": data.labels[data.instances], "size": data.sizes, "right": data.correct}
    )
    by_instance = rows.groupby(["label", "instance"])["right"].mean()
    quartile = pd.Series(0, by_instance.index, name="difficulty")
    for share in (0.25, 0.5, 0.75):
        quartile += by_instance > by_instance.groupby("label").transform("quantile", share)
    rows = rows.join(quartile, on=["label", "instance"])
    shown = data.covers[data.instances, data.sizes - 1] & (data.sizes > 1)
    parts = [rows[shown].assign(competence="all")]
    if data.workers is not None:
        rows["worker"] = data.workers
        skill = rows.groupby(["label", "worker"])["right"].mean()
        rank = skill.groupby("label").rank(method="average", pct=True)
        half = pd.Series(np.where(rank > 0.5, "high", "low"), skill.index, name="competence")
        parts.append(rows.join(half, on=["label", "worker"])[shown])
    frame: pd.DataFrame = pd.concat(parts).groupby(_KEYS)["right"].agg(responses="size", success="mean").reset_index()
    low, high = share_interval(frame["success"], frame["responses"])
    return frame.assign(
        label=np.array(data.classes, object)[frame["label"]],
        difficulty=np.array(DIFFICULTIES, object)[frame["difficulty"]],
        standard_error=np.sqrt(frame["success"] * (1 - frame["success"]) / frame["responses"]),
        low=low,
        high=high,
    )
