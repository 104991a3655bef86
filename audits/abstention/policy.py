"""The rejection policy: reject a row when its confidence is below a threshold chosen on the tuning rows."""

from __future__ import annotations

import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from audits.inference.certificates import best_of
from scm.errors import InputError, check_choice, check_share
from scm.policy import DeferralPolicy
from scm.report.numbers import percent, share_text

METRICS = ("nonrejected_accuracy", "classification_quality", "rejection_quality")
SEARCHES = ("exact", "gamma")
GAMMA_CANDIDATES = 100


def rejection_figures(
    right_accepted: ArrayLike, wrong_accepted: ArrayLike, right_rejected: ArrayLike, wrong_rejected: ArrayLike
) -> dict[str, np.ndarray]:
    """The measures of Condessa et al. (2017) from the four counts, which may be arrays. 0 / 0 is NaN."""
    counts = np.array([right_accepted, wrong_accepted, right_rejected, wrong_rejected], dtype=float)
    kept, missed, lost, caught = counts
    rows = counts.sum(axis=0)
    rejected = lost + caught
    right = kept + lost
    wrong = missed + caught
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "base_accuracy": right / rows,
            "rejection_rate": rejected / rows,
            "error_rate": missed / rows,
            "nonrejected_accuracy": kept / (kept + missed),
            "classification_quality": (kept + caught) / rows,
            "rejection_quality": np.where(rejected == 0, 1.0, caught * right / (lost * wrong)),
        }


@dataclass(frozen=True)
class RejectionPolicy:
    """The rule that `L2LoRe` tuned: reject a row when its confidence is below the threshold.

    Attributes:
        threshold: The lowest confidence that is accepted. None if no threshold met both limits on the tuning rows.
        reason: Why there is no threshold. None if there is one.
        metric: The figure that the threshold maximises.
        search: How thresholds were tried: "exact" or "gamma".
        max_rejection: Less than this share of the tuning rows is rejected. That is not guaranteed on new rows.
        max_error: Less than this share of the tuning rows is accepted and wrong. Nor is that.
        n: How many tuning rows there were.
        tuning_figures: The rates on those rows, by name. They flatter the threshold, which was chosen on them.

    Example:
        >>> import numpy as np
        >>> from audits.abstention import RejectionPolicy
        >>> policy = RejectionPolicy(0.5, None, "nonrejected_accuracy", "exact", 0.6, 0.3, n=200, tuning_figures={})
        >>> policy.rejects(np.array([0.2, 0.5, 0.9])).tolist()
        [True, False, False]
    """

    threshold: float | None
    reason: str | None
    metric: str
    search: str
    max_rejection: float
    max_error: float
    n: int
    tuning_figures: dict[str, float]

    @property
    def feasible(self) -> bool:
        """Whether some threshold met both limits."""
        return self.threshold is not None

    @property
    def rule(self) -> DeferralPolicy:
        """The rule to deploy, which defers the rows that are rejected. Without a threshold, this raises the reason."""
        if self.threshold is None:
            raise InputError(self.reason)
        # Release 1 could tune an infinite threshold. It accepts infinite distances, where a rule's would defer all.
        return DeferralPolicy(min(self.threshold, sys.float_info.max))

    def rejects(self, confidence: np.ndarray) -> np.ndarray:
        """Decide some rows. Without a threshold, this raises the reason.

        Args:
            confidence: Each row's confidence, of the kind on which the threshold was tuned.

        Returns:
            True for each row that is rejected.
        """
        return self.rule.decide(confidence)


def check_policy(metric: str, search: str, max_rejection: float, max_error: float) -> None:
    check_choice("metric", metric, METRICS)
    check_choice("search", search, SEARCHES)
    check_share("max_rejection", max_rejection, "(]")
    check_share("max_error", max_error, "(]")


def tune_policy(
    confidence: np.ndarray,
    correct: np.ndarray,
    *,
    metric: str,
    search: str,
    max_rejection: float,
    max_error: float,
    seed: int,
) -> RejectionPolicy:
    """The best candidate that rejects less than `max_rejection` of all rows and wrongly answers less than `max_error`.

    Among equals, the one with the best classification quality, then the one that rejects least.
    """
    check_policy(metric, search, max_rejection, max_error)
    candidates = _candidates(confidence, search, seed)
    right = np.sort(confidence[correct])
    wrong = np.sort(confidence[~correct])
    right_rejected = np.searchsorted(right, candidates)
    wrong_rejected = np.searchsorted(wrong, candidates)
    figures = rejection_figures(
        right.size - right_rejected, wrong.size - wrong_rejected, right_rejected, wrong_rejected
    )
    allowed = figures["rejection_rate"] < max_rejection
    feasible = np.flatnonzero(allowed & (figures["error_rate"] < max_error))
    settings = (metric, search, max_rejection, max_error, correct.size)
    if not feasible.size:
        least = percent(figures["error_rate"][allowed].min())
        reason = (
            f"No threshold meets both limits on the {correct.size:,} tuning rows: with less than "
            f"{share_text(max_rejection)} rejected, at least {least} of all rows get a wrong answer, and the limit is "
            f"below {share_text(max_error)}. Allow more rejection or more error, or use a better classifier."
        )
        return RejectionPolicy(None, reason, *settings, {})
    merit = np.nan_to_num(figures[metric], nan=-np.inf, posinf=np.inf)
    best = best_of(feasible, merit.take, figures["classification_quality"].take)[0]
    chosen = {name: float(values[best]) for name, values in figures.items()}
    return RejectionPolicy(float(candidates[best]), None, *settings, chosen)


def _candidates(confidence: np.ndarray, search: str, seed: int) -> np.ndarray:
    """Thresholds in rising order, of which the first rejects nothing."""
    levels = np.unique(confidence)
    lowest = min(0.0, levels[0])
    if search == "gamma":
        return np.unique([lowest, *_gamma_candidates(confidence, seed)])
    if levels.size > 1 and levels[-1] == np.inf:
        # An infinite threshold would also reject the rows that have no counterfactual.
        levels[-1] = np.nextafter(levels[-2], np.inf)
    return np.unique([lowest, *levels[1:]])


def _gamma_candidates(confidence: np.ndarray, seed: int) -> np.ndarray:
    """Draws from the gamma distribution that fits the positive, finite confidences best."""
    found = confidence[(confidence > 0) & np.isfinite(confidence)]
    if found.size < 2 or found.std() < 1e-5 * found.mean():  # too alike for the likelihood to have a maximum
        return np.unique(found)
    shape, _, scale = stats.gamma.fit(found, floc=0)
    return np.random.default_rng(seed).gamma(shape, scale, GAMMA_CANDIDATES)
