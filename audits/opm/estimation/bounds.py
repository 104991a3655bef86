"""What a study can only bound: the share of individuals harmed, and the effect of missing outcomes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np

from audits.inference import rates
from audits.inference.means import share, shared_level
from audits.inference.rates import at_least_as_wide
from audits.opm.estimation.contrasts import Total, mean_of
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.sides import BeforeAndAfter
from audits.opm.outcome import Outcome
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
class HarmedShare(Bounds):
    """Bounds on a share of people who are harmed. `high` never exceeds the share of these people who change.

    Among other people like them that share may by chance be larger, which `high_elsewhere` allows for.
    """

    high_elsewhere: float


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


def missing_outcomes(estimator: Estimator, new: np.ndarray, level: float) -> MissingOutcomes:
    study = estimator.study
    least, most = study.outcome.span
    lowest = estimator.filled(new, most, least).compare(new).change(level)
    highest = lowest
    if study.lost.any():
        highest = estimator.filled(new, least, most).compare(new).change(level)
    treated = int(np.count_nonzero(study.lost & study.treatment))
    untreated = int(np.count_nonzero(study.lost & ~study.treatment))
    return MissingOutcomes(treated, untreated, lowest.value, highest.value, Bounds(lowest.low, highest.high, level))


def harmed_share(draws: list[Draw]) -> HarmedShare:
    """With a cross-fitted score, the bounds that hold those of every repeat."""
    found = [_harmed_in(draw) for draw in draws]
    first = draws[0]
    most = max(each.high_elsewhere for each in found)
    low = min(each.low for each in found)
    bounds = among_changed(low, most, first.change, first.level)
    return replace(bounds, high_elsewhere=most)


def _harmed_in(draw: Draw) -> HarmedShare:
    """A person is harmed whose outcome is worse, or whose competing event is. Events that add up count as one."""
    outcomes = list(draw.outcomes.values())[draw.aim.add_up :]
    level = shared_level(draw.level, len(outcomes)) if len(outcomes) > 1 else draw.level
    found = [
        individuals_harmed(each.estimator, draw.new, draw.scores.values, each.aim.good_outcome, level)
        for each in outcomes
    ]
    low = max(each.low for each in found)
    high = sum(each.high_elsewhere for each in found)
    return among_changed(low, high, draw.change, draw.level)


def individuals_harmed(
    estimator: Estimator, new: np.ndarray, score: np.ndarray, good_outcome: int, level: float
) -> HarmedShare:
    """Confidence bounds on the share of all people whose outcome is worse with the policy than without.

    For any part A of those who change, the share is at least P(A, good before) - P(A, good after), and at most
    P(A, good before) + P(changed but not A, bad after). Taking the best estimate over parts would overshoot, so each
    candidate gets a confidence limit, and they share the error rate.
    """
    change = estimator.compare(new)
    if not change.size:
        return HarmedShare(0.0, 0.0, level, 0.0)
    if not good_outcome:
        estimator = estimator.reversed()
    if estimator.study.outcome.numeric:
        low, high = _of_numbers(estimator, new, level)
    else:
        low, high = _of_binary(estimator, new, score, level)
    low, high = sorted((max(0.0, low), max(0.0, high)))
    return among_changed(low, high, change, level)


def among_changed(low: float, high: float, change: BeforeAndAfter, level: float) -> HarmedShare:
    """The bounds, given that nobody is harmed whose treatment does not change."""
    study = change.before.study
    changed = share(change.before.members[study.people], study.people_design, level)
    most = change.share
    return HarmedShare(min(low, most), min(high, most), level, min(high, changed.high))


def _of_binary(estimator: Estimator, new: np.ndarray, score: np.ndarray, level: float) -> tuple[float, float]:
    """Half of the error rate goes to those who change as a whole, and half to the parts.

    The cross-fitted predictions choose the parts if there are any, and otherwise the score's quartiles do.
    """
    everyone = estimator.study.everyone
    half = shared_level(level, 2)
    if estimator.fit.predictions is None:
        least = estimator.filled(new, 0, 1)
        most = estimator.filled(new, 1, 0)
        lower_parts = upper_parts = _quartile_splits(score, new != estimator.study.usual)
        part_level = shared_level(level, len(lower_parts))
    else:
        least = most = estimator
        untreated, treated = estimator.fit.predictions
        lower_parts = [np.where(new, untreated > treated, treated > untreated)]
        upper_parts = [untreated + treated < 1]
        part_level = half
    # One side of a two-sided interval spends half of its error rate.
    lows = [_lower(least, new, everyone, level)]
    lows += [_lower(least, new, part, part_level) for part in lower_parts]
    highs = [_upper(most, new, everyone, half), _upper(most, new, ~everyone, half)]
    highs += [_upper(most, new, part, part_level) for part in upper_parts]
    return max(lows), min(highs)


def _of_numbers(estimator: Estimator, new: np.ndarray, level: float) -> tuple[float, float]:
    """Being above a cut counts as good. Whoever falls below one is harmed, and nobody is who rises to one."""
    study = estimator.study
    values = study.outcome.values
    cuts = list(np.unique(np.nanquantile(values, np.arange(1, BANDS) / BANDS)))
    if estimator.fit.predictions is not None:
        cuts.append(estimator.fit.predictions.mean(axis=0))
    each = shared_level(level, len(cuts))
    lows = []
    highs = []
    for cut in cuts:
        above = _as_binary(estimator, values > cut)
        reaching = _as_binary(estimator, values >= cut)
        least = above
        if not study.adjusted:
            least = above.filled(new, 0, 1)
            above = above.filled(new, 1, 0)
            reaching = reaching.filled(new, 1, 0)
        lows.append(_lower(least, new, study.everyone, each))
        before = above.compare(new).before
        after = reaching.compare(new).after
        most = before.total + Total(after.members * 1.0) - after.total
        highs.append(mean_of(most, study.people, study.design, each).high)
    return max(lows), min(highs)


def _as_binary(estimator: Estimator, good: np.ndarray) -> Estimator:
    outcome = Outcome(np.where(estimator.study.outcome.missing, np.nan, good))
    study = replace(estimator.study, outcome=outcome)
    return Estimator(study, replace(estimator.fit, predictions=None), estimator.kinds)


def _quartile_splits(score: np.ndarray, moved: np.ndarray) -> list[np.ndarray]:
    own = score[moved]
    bands = score_bands(own, BANDS)
    splits = []
    for band in range(bands.max()):
        below = score <= own[bands <= band].max()
        splits += [below, ~below]
    return splits


def _lower(estimator: Estimator, new: np.ndarray, part: np.ndarray, level: float) -> float:
    return -estimator.compare(new, part).change(level).high


def _upper(estimator: Estimator, new: np.ndarray, part: np.ndarray, level: float) -> float:
    study = estimator.study
    before = estimator.compare(new, part).before
    after = estimator.compare(new, ~part).after
    good_before = before.spread(before.counted(level), study.people)
    bad_after = after.spread(rates.negated(after.counted(level), 1), study.people)
    counted = rates.total(good_before, bad_after)
    if before.is_counted and after.is_counted:
        return counted.high
    estimate = mean_of(before.total + Total(after.members * 1.0) - after.total, study.people, study.design, level)
    if any(side.target.any() and side.is_thin() for side in (before, after)):
        estimate = at_least_as_wide(estimate, counted)
    return estimate.high
