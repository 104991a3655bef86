"""What a trial can only bound: the share of individuals harmed, and the effect of missing outcomes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np

from audits.inference import rates
from audits.inference.bands import shared_level
from audits.opm.trial import Trial
from scm.opm.metrics import score_bands

BANDS = 4


@dataclass(frozen=True)
class Bounds:
    """Limits on a number that the data cannot pin down. They include sampling error, and each holds at `level`."""

    low: float
    high: float
    level: float

    def to_dict(self) -> dict[str, float]:
        return asdict(self)


@dataclass(frozen=True)
class MissingOutcomes:
    """Rows with no outcome, by arm.

    The estimate of the outcome change is `lowest` or `highest` when they are all filled in one way or the other;
    `worst_case` adds sampling error to both.
    """

    treated: int
    untreated: int
    lowest: float
    highest: float
    worst_case: Bounds

    def to_dict(self) -> dict[str, object]:
        return asdict(self)


def missing_outcomes(trial: Trial, changed: np.ndarray) -> MissingOutcomes:
    lowest, highest = trial.filled(1, 0).change(changed), trial.filled(0, 1).change(changed)
    treated, untreated = (int(np.sum(trial.missing & arm)) for arm in (trial.treatment, ~trial.treatment))
    return MissingOutcomes(
        treated, untreated, lowest.value, highest.value, Bounds(lowest.low, highest.high, trial.level)
    )


def individuals_harmed(trial: Trial, changed: np.ndarray, good_outcome: int) -> Bounds:
    """Confidence bounds on the share of all people who had the good outcome before and have the bad one after.

    For any part A of the changed, the share is at least P(A, good before) - P(A, good after), and at most
    P(A, good before) + P(changed but not A, bad after). Taking the best estimate over parts would overshoot, so each
    part gets a confidence limit: half of the error rate goes to the changed as a whole, and the other half is shared
    among their splits at the quartiles of the score. Missing outcomes are filled in against each bound.
    """
    if not changed.any():
        return Bounds(0.0, 0.0, trial.level)
    n, good = len(changed), trial.rows(changed)
    good = good if good_outcome else replace(good, outcome=1 - good.outcome)
    bands = score_bands(good.scores.values, BANDS)
    splits = [side for cut in range(bands.max()) for side in (bands <= cut, bands > cut)]
    whole, least, most = np.ones(len(bands), bool), good.filled(0, 1), good.filled(1, 0)

    def lower(part: np.ndarray, level: float) -> float:
        before, after = replace(least, level=level).arms(part)
        return rates.times_share(rates.difference(before, after), int(part.sum()), n).low

    def upper(part: np.ndarray, level: float) -> float:
        filled = replace(most, level=level)
        good_before = rates.times_share(filled.arms(part)[0], int(part.sum()), n)
        bad_after = rates.times_share(rates.negated(filled.arms(~part)[1], 1), int((~part).sum()), n)
        return rates.total(good_before, bad_after).high

    # One side of a two-sided interval spends half of its error rate.
    each = shared_level(trial.level, len(splits))
    half = shared_level(trial.level, 2)
    low = max(0.0, lower(whole, trial.level), *(lower(part, each) for part in splits))
    high = min(1.0, upper(whole, half), upper(~whole, half), *(upper(part, each) for part in splits))
    return Bounds(min(low, high), max(low, high), trial.level)
