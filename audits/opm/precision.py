"""A target's numbers at the study's precision, since their last digits would otherwise tell the two tables apart.

Only the target's values move. Rounding the study's would leave confounding behind.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from audits.opm.study import TreatmentStudy

STEPS = (10, 5, 1, 0.1, 0.01, 0.001)
ROWS_PER_VALUE = 3
"""A study's column is in steps if its values recur this often on average."""
OFF_STEPS = 0.02
"""A study is more precise than a target if more than this share of its values lie between the target's steps."""


def at_one_precision(study: TreatmentStudy) -> tuple[TreatmentStudy, list[str]]:
    """The study with its target's baseline numbers made like its own, and a note for each column that changed.

    The policy still reads the scores as they were given.
    """
    columns = dict(study.baseline.items())
    notes = []
    for name, column in study.baseline.items():
        if column.dtype.kind != "f":
            continue
        values = column.to_numpy(copy=True)
        shown, wanted = (rows & ~np.isnan(values) for rows in (study.studied, study.people))
        if not (shown.any() and wanted.any()):
            continue
        given = values[wanted]
        step = _coarser_step(given, values[shown])
        if step is None:
            values[wanted] = _on_the_steps_of(given, values[shown])
            change = "the study has it less precisely, so the target's values are moved to the study's nearest"
        else:
            values[wanted] = _spread_like(given, values[shown], step)
            change = f"the target has it in steps of {step:g}, and is taken to lie within each step as the study does"
        columns[name] = pd.Series(values)
        if not np.allclose(values[wanted], given, rtol=1e-6, atol=0):
            notes.append(f"column {name!r}: {change}.")
    return replace(study, baseline=pd.DataFrame(columns)), notes


def _coarser_step(target: np.ndarray, own: np.ndarray) -> float | None:
    """The step that the target's values are rounded to, if the study's `own` are not."""

    def on(values: np.ndarray, step: float) -> np.ndarray:
        return np.asarray(np.isclose(values / step, np.round(values / step), rtol=1e-6, atol=0))

    has_several = len(np.unique(target)) > 2
    step = next((each for each in STEPS if (each <= 1 or has_several) and on(target, each).all()), None)
    return step if step is not None and np.mean(~on(own, step)) > OFF_STEPS else None


def _spread_like(target: np.ndarray, own: np.ndarray, step: float) -> np.ndarray:
    """Each value as one of the study's `own` that rounds to it, if any does. The draws are fixed."""
    own = np.sort(own)
    first, last = (np.searchsorted(np.round(own / step), np.round(target / step), side) for side in ("left", "right"))
    drawn = first + (np.random.default_rng(0).random(len(target)) * (last - first)).astype(int)
    return np.where(last > first, own[np.minimum(drawn, len(own) - 1)], target)


def _on_the_steps_of(target: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each value as the nearest of the study's `own`, if those are in steps and that is less than a step away."""
    levels = np.unique(own)
    if len(levels) * ROWS_PER_VALUE > len(own):
        return target
    nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, target)]
    # Two values are no steps, so beside them only the error of single precision is mended.
    reach = 0.999 * np.median(np.diff(levels)) if len(levels) > 2 else 1e-6 * np.abs(nearest)
    return np.where(np.abs(target - nearest) < reach, nearest, target)
