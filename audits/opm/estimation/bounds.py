"""What a study can only bound: the share of individuals harmed, their loss, and the effect of missing outcomes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np

from audits.inference.means import share, shared_level
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.graded import DOUBTS, GradedHarm
from audits.opm.estimation.sides import BeforeAndAfter, good_before_or_bad_after
from audits.opm.learning.encoding import Encoded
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
class ExpectedHarm(Bounds):
    """Bounds on the mean over everyone of how much worse their own outcome gets, in which a gain counts as 0.

    With `assumes_range`, outcomes that the study does not show are taken to lie between the extremes in the data.
    `doubts` says whether the sample is "small", "skewed" or "heavily weighted". If so, `high` may not hold at `level`.
    """

    assumes_range: bool
    doubts: tuple[str, ...] = ()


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


def harm_bounds(draws: list[Draw], columns: Encoded | None, seed: int) -> tuple[HarmedShare, ExpectedHarm | None]:
    """The share harmed and, for a number, the mean loss. With a cross-fitted score they hold those of every repeat."""
    first = draws[0]
    loss = None
    if first.estimator.study.outcome.numeric:
        shares, losses = zip(*(_of_number(draw, columns, seed) for draw in draws), strict=True)
        least = min(each.low for each in losses)
        most = max(each.high for each in losses)
        doubts = tuple(name for name in DOUBTS if any(name in each.doubts for each in losses))
        loss = ExpectedHarm(least, most, first.level, any(each.assumes_range for each in losses), doubts)
    else:
        shares = tuple(_harmed_in(draw) for draw in draws)
    most = max(each.high_elsewhere for each in shares)
    low = min(each.low for each in shares)
    bounds = among_changed(low, most, first.change, first.level)
    return replace(bounds, high_elsewhere=most), loss


def _of_number(draw: Draw, columns: Encoded | None, seed: int) -> tuple[HarmedShare, ExpectedHarm]:
    estimator = draw.estimator if draw.aim.good_outcome else draw.estimator.reversed()
    harm = GradedHarm(estimator, draw.new, draw.level, columns, seed)
    harmed = among_changed(*_in_order(*harm.share_harmed()), draw.change, draw.level)
    return harmed, ExpectedHarm(*_in_order(*harm.mean_loss()), draw.level, harm.assumes_range, harm.doubts)


def _in_order(low: float, high: float) -> tuple[float, float]:
    return max(0.0, min(low, high)), max(0.0, low, high)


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
    """Confidence bounds on the share of all people whose binary outcome is worse with the policy than without.

    For any part A of those who change, the share is at least P(A, good before) - P(A, good after), and at most
    P(A, good before) + P(changed but not A, bad after). Taking the best estimate over parts would overshoot, so each
    candidate gets a confidence limit, and they share the error rate.
    """
    change = estimator.compare(new)
    if not change.size:
        return HarmedShare(0.0, 0.0, level, 0.0)
    if not good_outcome:
        estimator = estimator.reversed()
    return among_changed(*_in_order(*_of_binary(estimator, new, score, level)), change, level)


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
    return good_before_or_bad_after(estimator.compare(new, part).before, estimator.compare(new, ~part).after, level)
