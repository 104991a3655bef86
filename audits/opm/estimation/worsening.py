"""A limit on how much worse the mean outcome could get, which holds at all thresholds at once."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from audits.inference.means import shared_level
from audits.opm.estimation.contrasts import Total
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.estimator import WEAK_OVERLAP
from audits.opm.estimation.running_bound import jump_of, upper_limits
from audits.opm.estimation.weighted import rows_worth
from scm.opm.metrics import CALIBRATION_BANDS, score_bands

ROWS_PER_BAND = 100


def worsening_at(draw: Draw, thresholds: np.ndarray) -> np.ndarray:
    """Events that add up may not just trade places: unless their sum improves, competing ones keep the margin too."""
    if draw.second is None:
        return _worsening(draw, thresholds, draw.level)
    level = shared_level(draw.level, 2 + draw.aim.add_up)
    limits = [_worsening(each, thresholds, level) for each in (draw, draw.second)]
    if draw.aim.add_up:
        competing = replace(draw.second, estimator=draw.estimator.of_competing(with_event=False))
        limits.append(np.where(limits[1] < 0, -np.inf, _worsening(competing, thresholds, level)))
    return np.asarray(np.max(limits, axis=0))


def cuts_of(ordered: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many of the sorted scores do not exceed each threshold, which is taken in the scores' own precision."""
    return np.searchsorted(ordered, thresholds.astype(ordered.dtype), side="right")


def _worsening(draw: Draw, thresholds: np.ndarray, level: float) -> np.ndarray:
    """Where overlap is weak, the limit is the most that those who change could lose."""
    estimator = draw.estimator
    scores = draw.scores.values
    study = estimator.study
    order = np.argsort(scores, kind="stable")
    cuts = cuts_of(scores[order], thresholds)
    bands = _bands(draw)
    # Each row's treatment when the threshold is above its score, and when below. With no score, the two are the same.
    arms = [study.decide(replace(draw.policy, threshold=end), scores) for end in (np.inf, -np.inf)]
    totals = []
    for arm in arms:
        total = Total(np.zeros(len(study)))
        for band in range(bands.max() + 1):
            total += estimator.compare(arm, bands == band).total
        totals.append(-total if draw.aim.good_outcome else total)
    people = study.design.weighed(study.people * 1.0)

    def shares(below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """Nothing is subtracted, so that nobody gives exactly 0."""
        first = np.append(0, np.cumsum((people * below)[order]))
        rest = np.append(np.cumsum((people * above)[order[::-1]])[::-1], 0)
        return np.asarray((first + rest)[cuts] / people.sum())

    changing = [estimator.usually_given(~arm, ~study.keeps_given_care) for arm in arms]
    changed = shares(*changing)
    weak = shares(*(each * estimator.weakly_supported(arm) for each, arm in zip(changing, arms, strict=True)))
    limits_at = partial(upper_limits, design=study.design, level=level, jump=jump_of(estimator), among=study.people)
    # The band weighs the peaks between two cuts against the error at the later one, which must not be the one of 0.
    if changed[0] <= changed[-1]:
        limits = limits_at(totals[0], totals[1], order, cuts)
    else:
        limits = limits_at(totals[1], totals[0], order[::-1], len(study) - cuts[::-1])[::-1]
    worst = changed * (study.outcome.span[1] - study.outcome.span[0])
    return np.asarray(np.where((changed > 0) & (weak <= WEAK_OVERLAP * changed), limits + draw.aim.doubt, worst))


def _bands(draw: Draw) -> np.ndarray:
    """Bands of the score within which the study has enough rows to compare the arms, and one for those with none."""
    study = draw.estimator.study
    scores = draw.scores.values
    rows = study.studied & ~study.unscored
    weights = study.design.weighed(rows * draw.estimator.carried)
    arms = [weights * arm for arm in (study.treatment, ~study.treatment)]
    smaller_arm = min(rows_worth(each) if each.any() else 0 for each in arms)
    count = min(int(smaller_arm) // ROWS_PER_BAND, CALIBRATION_BANDS)
    if count < 2 or study.clusters is not None:
        return study.unscored.astype(np.intp)
    own = score_bands(scores[rows], count)
    tops = np.full(own.max() + 1, -np.inf)
    np.maximum.at(tops, own, scores[rows])
    return np.where(study.unscored, len(tops), np.searchsorted(np.maximum.accumulate(tops)[:-1], scores))
