"""A threshold as the reader needs it: short enough to type, and as a rule on the classifier's own scores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from audits.answers.sentences import in_score_units, score_noun
from audits.inference.certificates import Certificate
from audits.prediction_sets.curves import SetCurves
from scm.precision import restored
from scm.prediction_sets.predictors import APS, SAPS, Nonconformity, ScoreThreshold, TopK, sets_at
from scm.report.numbers import rounded_up

_DECIMALS = range(6, 18)
_SUM_DECIMALS = 13
"""Beyond these, a sum of scores in double precision holds only the error of rounding."""


def threshold_text(curves: SetCurves, certificate: Certificate, threshold: float) -> str:
    """A certified threshold in as few digits as give the same sets, and stay certified."""
    high = next((high for low, high in certificate.ranges if low <= threshold <= high), threshold)
    uncertified = float(np.nextafter(high, np.inf))
    return rounded_up(threshold, min(curves.entries.next_after(threshold), uncertified))


def has_cut_off(curves: SetCurves) -> bool:
    """Whether a threshold stands for a cut-off on each score that is another number than itself."""
    return type(curves.predictor) is ScoreThreshold


def cut_offs(curves: SetCurves, thresholds: Sequence[str]) -> list[str]:
    """For each threshold of `ScoreThreshold`, the least score that puts a label into its set, in the scores' units.

    It is 1 less the threshold. Where rounding in the computer puts a score of just that size on the other side, it
    moves by as little as gives the audited sets.
    """
    lowest_in = np.full(len(thresholds), np.inf)
    highest_out = np.full(len(thresholds), -np.inf)
    for rows, entry in curves.entries.chunks():
        scores = curves.data.scores[rows[0] : rows[-1] + 1]
        is_not_top = np.isfinite(entry)
        for place, threshold in enumerate(thresholds):
            inside = sets_at(entry, float(threshold))
            lowest_in[place] = min(lowest_in[place], scores.min(initial=np.inf, where=inside & is_not_top))
            highest_out[place] = max(highest_out[place], scores.max(initial=-np.inf, where=~inside))
    return [
        in_score_units(str(_between(curves, 1 - Decimal(threshold), outside, inside)), curves.data.scores_were)
        for threshold, outside, inside in zip(thresholds, highest_out, lowest_in, strict=True)
    ]


def _between(curves: SetCurves, usual: Decimal, outside: float, inside: float) -> Decimal:
    """A short number near the `usual` one that is above the score left `outside`, and not above the one `inside`."""

    def as_read(cut_off: Decimal) -> float:
        value = float(100 * cut_off) / 100 if curves.data.scores_were == "percentages" else float(cut_off)
        return float(curves.data.scores.dtype.type(value))

    if outside < as_read(usual) <= inside:
        return usual
    rounding, direction = (ROUND_CEILING, -1) if as_read(usual) > inside else (ROUND_FLOOR, 1)
    for decimals in _DECIMALS:
        step = Decimal(1).scaleb(-decimals)
        moved = usual.quantize(step, rounding) + direction * step
        if outside < as_read(moved) <= inside:
            return moved
    return min(usual, Decimal(repr(float(inside))))  # A label too many can only lower the harm of leaving one out.


def close_calls(curves: SetCurves, threshold: str) -> int:
    """On how many cases the printed rule does not settle the set, since labels tie or a sum is rounded to its edge."""
    predictor = curves.predictor
    if type(predictor) not in (TopK, APS, SAPS):
        return 0
    count = 0
    for rows, entry in curves.entries.chunks():
        scores = curves.data.scores[rows[0] : rows[-1] + 1]
        inside = sets_at(entry, float(threshold))
        lowest_in = scores.min(axis=1, initial=np.inf, where=inside)
        is_close = lowest_in == scores.max(axis=1, initial=-np.inf, where=~inside)
        if predictor == APS():
            doubles = restored(scores)[0] if scores.dtype == np.float32 else scores
            by_hand = predictor.entry_at_seed(doubles, 0).round(_SUM_DECIMALS)
            is_close |= (sets_at(by_hand, float(threshold)) != inside).any(axis=1)
        count += int(is_close.sum())
    return count


def labels_shown(curves: SetCurves, threshold: str | None) -> str:
    """Which labels a set holds, to follow "choose from". Without a `threshold`, it is the rule for any."""
    predictor = curves.predictor
    if type(predictor) is TopK:
        return _top_labels(threshold, len(curves.data.classes))
    return f"the classifier's top label and each label {_condition(curves, threshold)}"


def _top_labels(threshold: str | None, classes: int) -> str:
    if threshold is None:
        return "the labels that the classifier ranks highest, as many as the threshold says"
    size = min(math.floor(float(threshold)), classes)
    return "the classifier's top label alone" if size == 1 else f"the {size} labels that the classifier ranks highest"


def _condition(curves: SetCurves, threshold: str | None) -> str:
    predictor = curves.predictor
    scores_were = curves.data.scores_were
    score = score_noun(scores_were)
    if has_cut_off(curves):
        whole = in_score_units(1, scores_were)
        if threshold is None:
            return f"whose {score} is at least {whole} minus the threshold"
        (cut_off,) = cut_offs(curves, [threshold])
        return f"whose {score} is at least {cut_off}"
    limit = "the threshold" if threshold is None else threshold
    if type(predictor) is Nonconformity:
        return f"whose {score} is at most {limit}"
    if type(predictor) not in (APS, SAPS):
        return f"whose nonconformity under {type(predictor).__name__} is at most {limit}"
    if threshold is not None:
        limit = in_score_units(threshold, scores_were)
    if isinstance(predictor, SAPS):
        weight = in_score_units(predictor.weight, scores_were)
        steps = "(its rank \N{MINUS SIGN} 2 + a random number from 0 to 1)"
        return f"for which the top {score} plus {weight} times {steps} is at most {limit}"
    if predictor == APS(randomised=True):
        return f"for which a random part of its {score}, added to those ranked above it, comes to at most {limit}"
    return f"whose {score}, added to those ranked above it, comes to at most {limit}"
