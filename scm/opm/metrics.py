"""AUC and calibration of weighted people, and when AUC would reassure: for simulated truth and for audits alike."""

import numpy as np

from scm.estimate import Estimate

CALIBRATION_BANDS = 10
CHANCE = 0.5
ROUNDING = 1e-12


def placements(ranks: np.ndarray, ones: np.ndarray, zeros: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """AUC, then for each rank the share of Y = 0 that it beats and the share of Y = 1 that beats it. Ties count half.

    `ranks` numbers the distinct scores from 0; `ones` and `zeros` are each row's weight of Y = 1 and of Y = 0.
    """
    positive = np.bincount(ranks, ones)
    negative = np.bincount(ranks, zeros)
    positive = positive / positive.sum()
    negative = negative / negative.sum()
    beats = np.cumsum(negative) - negative / 2
    beaten = 1 - np.cumsum(positive) + positive / 2
    return min(float(positive @ beats), 1.0), beats, beaten


def weighted_auc(score: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> float | None:
    """The AUC of `score` for Y = 1, which each row has with the chance `risk`. None for a constant outcome."""
    ones = weights * risk
    zeros = weights * (1 - risk)
    if not (ones.any() and zeros.any()):
        return None
    return placements(np.unique(score, return_inverse=True)[1], ones, zeros)[0]


def score_bands(score: np.ndarray, most: int = CALIBRATION_BANDS) -> np.ndarray:
    """Each row's band, from 0: one for each distinct score if they are few, or else by quantile. Ties stay together."""
    levels, ranks = np.unique(score, return_inverse=True)
    if len(levels) <= most:
        return ranks
    cuts = np.unique(np.quantile(ranks, np.arange(1, most) / most, method="lower"))
    cuts = np.unique(np.minimum(cuts, len(levels) - 2))
    return np.searchsorted(cuts, ranks)


def calibration_error(score: np.ndarray, risk: np.ndarray, weights: np.ndarray, bands: np.ndarray) -> float | None:
    """The mean of |observed - predicted| over bands. None when the score is not a probability."""
    if score.min() < 0 or score.max() > 1:
        return None
    return float(np.abs(np.bincount(bands, weights * (risk - score))).sum() / weights.sum())


def auc_reassures(after: Estimate | float | None, change: Estimate | float | None, verdict: str) -> bool:
    """Whether AUC looks fine after deployment, while harm is shown or cannot be excluded.

    AUC looks fine when it is better than chance and has not fallen. Where the `verdict` is "harmful", a fall that
    chance could explain still looks fine. Where it is "inconclusive" or "unidentified", any estimated fall counts.

    >>> auc_reassures(0.8, 0.1, "harmful"), auc_reassures(0.3, 0.1, "harmful"), auc_reassures(0.8, 0.1, "beneficial")
    (True, False, False)
    """
    if after is None or change is None:
        return False
    if verdict not in ("harmful", "inconclusive", "unidentified"):
        return False
    if float(after) <= CHANCE:
        return False
    if verdict == "harmful" and isinstance(change, Estimate):
        return change.high >= -ROUNDING
    return float(change) >= -ROUNDING
