"""Appendix F: success by set size, within strata of true label, difficulty and competence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.tables.experiment import ExperimentData
from scm.plotting import MAIN, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIFFICULTIES = ("high", "medium to high", "medium to low", "low")
_KEYS = ["label", "difficulty", "competence", "size"]


def strata(data: ExperimentData) -> pd.DataFrame:
    """Success with the covering sets of each size from 2, with the standard error of independent responses.

    Within each label, difficulty is the quartile of an instance's accuracy, and competence the half of a worker's.
    """
    rows = pd.DataFrame(
        {"instance": data.instances, "label": data.labels[data.instances], "size": data.sizes, "right": data.correct}
    )
    by_instance = rows.groupby(["label", "instance"])["right"].mean()
    quartile = sum(by_instance > by_instance.groupby("label").transform("quantile", each) for each in (0.25, 0.5, 0.75))
    rows = rows.join(pd.Series(quartile, name="difficulty"), on=["label", "instance"])
    shown = data.covers[data.instances, data.sizes - 1] & (data.sizes > 1)
    parts = [rows[shown].assign(competence="all")]
    if data.workers is not None:
        rows["worker"] = data.workers
        skill = rows.groupby(["label", "worker"])["right"].mean().groupby("label").rank(method="first", pct=True)
        skill = pd.Series(np.where(skill > 0.5, "high", "low"), skill.index, name="competence")
        parts.append(rows.join(skill, on=["label", "worker"])[shown])
    frame = pd.concat(parts).groupby(_KEYS)["right"].agg(responses="size", success="mean").reset_index()
    return frame.assign(
        label=np.array(data.classes, object)[frame["label"]],
        difficulty=np.array(DIFFICULTIES, object)[frame["difficulty"]],
        standard_error=np.sqrt(frame["success"] * (1 - frame["success"]) / frame["responses"]),
    )


def draw_stratum(frame: pd.DataFrame, label: str, difficulty: str, competence: str, ax: Axes | None = None) -> Axes:
    """One panel of Figure 12."""
    ax = axes(ax)
    rows = frame[(frame["label"] == label) & (frame["difficulty"] == difficulty) & (frame["competence"] == competence)]
    ax.errorbar(rows["size"], rows["success"], rows["standard_error"], color=MAIN, marker="o", markersize=3)
    if rows.empty:
        ax.text(0.5, 0.5, "no responses", ha="center", transform=ax.transAxes)
    who = "all workers" if competence == "all" else f"{competence} competence"
    ax.set_title(f"{plain(label[:24])}, {who}\n{difficulty} difficulty", fontsize=9)
    ax.set(xlabel="set size", ylabel="success", ylim=(-0.03, 1.03), xlim=(1.5, frame["size"].max() + 0.5))
    ax.locator_params(axis="x", integer=True, nbins=8)
    return ax


def draw_strata(frame: pd.DataFrame, rows: Sequence[tuple[str, str]], grid: np.ndarray) -> None:
    """Figure 12: a row of panels for each (label, competence), and a column for each difficulty that fits."""
    for (label, competence), panels in zip(rows, grid, strict=True):
        for difficulty, ax in zip(DIFFICULTIES, panels, strict=False):
            draw_stratum(frame, label, difficulty, competence, ax).label_outer()
