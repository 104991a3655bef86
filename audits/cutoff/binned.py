"""The raw data in bins of the score, and the two fitted lines, for the result to keep and its view to draw."""

from __future__ import annotations

import numpy as np
import pandas as pd

from audits.cutoff.estimator import Comparison
from audits.cutoff.study import CutoffStudy
from audits.cutoff.ties import run_starts

BINS = 20
MOST_POINTS = 40
"""Up to so many different scores on a side, each has a bin of its own."""
BANDWIDTHS_SHOWN = 3


def bins_of(study: CutoffStudy, main: Comparison) -> pd.DataFrame:
    """The people with an outcome within three bandwidths, or the pilot's reach. No bin spans the threshold."""
    shown = study.sample.within(max(BANDWIDTHS_SHOWN * main.window.bandwidth, main.window.pilot))
    columns = {"score": study.policy.threshold + study.sign * shown.position, "outcome": shown.raw[:, 0]}
    if study.treatment is not None:
        columns["share_treated"] = shown.raw[:, 1]
    frames = []
    for is_treated, side in enumerate(shown.sides):
        position = shown.position[side]
        starts = run_starts(position)
        if len(starts) > MOST_POINTS:
            starts = np.unique(np.searchsorted(position, np.linspace(position[0], position[-1], BINS + 1)[:-1]))
        people = np.diff(starts, append=len(position))
        means = {name: np.add.reduceat(values[side], starts) / people for name, values in columns.items()}
        frames.append(pd.DataFrame({"treated_side": bool(is_treated), "people": people, **means}))
    return pd.concat(frames, ignore_index=True)


def lines_of(study: CutoffStudy, main: Comparison) -> pd.DataFrame:
    """For each side, its line at the threshold and then at its farthest score within the bandwidth."""
    bandwidth = main.window.bandwidth
    near = main.near.within(bandwidth)
    rows = []
    for is_treated, (side, fit) in enumerate(zip(near.sides, near.fits(bandwidth, 1), strict=True)):
        height, slope = fit.weights.T @ near.values[side, 0]
        for place in (0.0, fit.place[-1 if is_treated else 0]):
            rows.append((bool(is_treated), study.score_at(place * bandwidth), height + slope * place))
    return pd.DataFrame(rows, columns=["treated_side", "score", "outcome"])
