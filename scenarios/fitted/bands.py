"""A trial's patients in bands of the score, and what happened in each band and arm.

The rows have `score`, `usual`, `treatment`, `propensity` and `outcome`; with follow-up also `time` and `censored`.
"""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy import stats

from scm.errors import InputError
from scm.policy import TreatmentPolicy, exceeds

MOST_BANDS = 40
FEWEST_IN_ARM = 15


def band_parameters(rows: pd.DataFrame, policy: TreatmentPolicy, *, numeric: bool) -> dict[str, object]:
    """The parameters of the model "opm" that have a value for each band."""
    bands = _bands(rows, policy)
    parameters: dict[str, object] = {
        "p_x": [len(band) / len(rows) for band in bands],
        "score": [_score(band, policy) for band in bands],
        "untreated": [mean_outcome(band, 0) for band in bands],
        "treated": [mean_outcome(band, 1) for band in bands],
        "historic": [float(band["usual"].iloc[0]) for band in bands],
        "propensity": [float(band["propensity"].mean()) for band in bands],
    }
    if numeric:
        parameters["spread"] = [_spread(band) for band in bands]
    return parameters


def mean_outcome(rows: pd.DataFrame, arm: int) -> float:
    """The mean outcome of these people, had all been in this arm. With follow-up it is Kaplan and Meier's risk."""
    members = rows[rows["treatment"] == arm]
    if "time" in members:
        return risk(members["time"], members["outcome"] == 1)
    chance = members["propensity"] if arm else 1 - members["propensity"]
    return float(np.average(members["outcome"], weights=1 / chance))


def risk(time: pd.Series[float], happened: pd.Series[bool]) -> float:
    """The chance that something has happened by the last time, where other rows were censored."""
    sample = stats.CensoredData.right_censored(time.to_numpy(), ~happened.to_numpy())
    return float(stats.ecdf(sample).cdf.probabilities[-1])


def _bands(rows: pd.DataFrame, policy: TreatmentPolicy) -> list[pd.DataFrame]:
    smaller_arm = int(rows["treatment"].value_counts().min())
    fewest = max(FEWEST_IN_ARM, smaller_arm // MOST_BANDS)
    if "time" in rows:
        # Enough that some of each band are followed to the horizon.
        fewest = math.ceil(fewest / max(1 - risk(rows["time"], rows["censored"]), 0.05))
    bands = []
    for _, alike in rows.groupby([policy.decide(rows["score"].to_numpy()), "usual"]):
        if alike["treatment"].nunique() < 2:
            raise InputError(
                f"Those with scores from {alike['score'].min():g} to {alike['score'].max():g} and the same usual care "
                f"({len(alike):,} in all) are all in one arm, so the trial cannot show their outcomes in the other."
            )
        bands += [band for _, band in alike.groupby(_band_numbers(alike, fewest))]
    return bands


def _band_numbers(rows: pd.DataFrame, fewest: int) -> pd.Series[int]:
    """A band ends as soon as it has `fewest` people in each arm. What is left over joins the last."""
    counts = pd.crosstab(rows["score"], rows["treatment"])
    so_far = counts.cumsum().to_numpy()
    ends = []
    before = np.zeros(2, int)
    while (so_far[-1] - before).min() >= 2 * fewest:
        end = max(int(np.searchsorted(so_far[:, arm], before[arm] + fewest)) for arm in (0, 1))
        if (so_far[-1] - so_far[end]).min() < fewest:
            break
        ends.append(counts.index[end])
        before = so_far[end]
    return pd.Series(np.searchsorted(ends, rows["score"]), index=rows.index)


def _score(band: pd.DataFrame, policy: TreatmentPolicy) -> float:
    """The band's mean score. Rounding, or scores of lower precision, must not take it across the threshold."""
    scores = band["score"].to_numpy()
    mean = float(scores.astype(float).mean())
    if exceeds(scores[0], policy.threshold):
        return max(mean, math.nextafter(policy.threshold, math.inf))
    return min(mean, policy.threshold)


def _spread(band: pd.DataFrame) -> float:
    """The standard deviation within arms."""
    deviations = band["outcome"] - band.groupby("treatment")["outcome"].transform("mean")
    return max(float(deviations.std(ddof=0)), 1e-9)
