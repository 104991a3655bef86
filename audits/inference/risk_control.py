"""Which thresholds keep a loss within a limit, found exactly by sorting."""

from __future__ import annotations

import math

import numpy as np

from audits.inference.certificates import Certificate, Range
from audits.inference.panel import Panel, unseen_shift, with_unseen
from audits.inference.risk_bounds import RiskBound
from audits.inference.steps import Loss, Steps
from scm.errors import check_share
from scm.report.numbers import share_text


def control_risk(
    falling: Steps,
    rising: Steps | None = None,
    *,
    alpha: float,
    span: Range,
    confidence: float | None = None,
    split: float = 0.5,
    worst: float = 1.0,
    panel: Panel | None = None,
) -> Certificate:
    """Certify the thresholds in `span` for a loss of one step per case, of size at most `worst`.

    A case suffers `falling` below its step, and `rising` from its step on. With both, `falling` gets the share
    `split` of alpha (Corollary 2), which must not have been chosen on these cases. With a `panel`, the steps are
    those of its answers.
    """
    check_share("alpha", alpha, "(]")
    check_share("split", split, "()")
    if confidence is not None:
        check_share("confidence", confidence, "()")
    if panel is not None and panel.cases is None and panel.people is None:
        panel = None
    n = len(falling.at) if panel is None else panel.n
    levels = [alpha] if rising is None else [alpha * split, alpha * (1 - split)]
    bound = term_bound(confidence, worst, len(levels))
    if bound.budget(n, min(levels)) < 0:
        return too_few_cases(alpha, confidence, n, bound.instances_needed(min(levels)))
    low = max(_lowest(falling, bound, levels[0], panel), span[0])
    high = span[1]
    if rising is not None:
        high = min(_highest(rising, bound, levels[1], panel), high)
    if low <= high:
        return Certificate(low, high, alpha, confidence, n)
    reason = f"Harm falls within {share_text(levels[0])} only from the threshold {low:.6g} on."
    if rising is not None:
        where = f"from {high:.6g} on" if high >= span[0] else "at every threshold"
        reason = (
            f"Harm from leaving the label out is within its {share_text(levels[0])} only from the threshold "
            f"{low:.6g} on, and possible harm inside the set exceeds its {share_text(levels[1])} {where}. "
            "A larger `alpha` or another `split` may do."
        )
    return Certificate(None, None, alpha, confidence, n, reason)


def term_bound(confidence: float | None, worst: float, terms: int) -> RiskBound:
    """The bound for each of `terms` losses that must all hold, which share the chance of failing."""
    if confidence is None:
        return RiskBound(None, worst)
    return RiskBound(1 - (1 - confidence) / terms, worst)


def too_few_cases(alpha: float, confidence: float | None, n: int, needed: int) -> Certificate:
    """The certificate of a sample that could certify nothing, even with no loss at all."""
    reason = f"There are too few cases: {n:,}, where at least {needed:,} are needed."
    return Certificate(None, None, alpha, confidence, n, reason, needed)


def padded_total(
    loss: Loss, thresholds: np.ndarray, panel: Panel | None, cushion: float | np.ndarray, confidence: float | None
) -> np.ndarray:
    """The total loss. A panel's is raised, so that holding it to a budget for new cases also allows for new people.

    `cushion` is how far that budget lies under `n` times alpha. With a confidence, it and the people's margin add as
    their squares do. With or without one, a person whom the panel lacks is counted, with the loss's ceiling.

    People can also differ in ways that the ceiling does not foresee. So on average the loss is raised by at least twice
    its squared relative error, since a panel that by luck shows little costs more than the opposite luck saves.
    """
    if panel is None:
        return loss.total(thresholds)
    total = panel.weighed(loss).total(thresholds)
    if panel.people is None or np.isinf(cushion).any():
        return total
    room = np.maximum(panel.weighed(loss.ceiling).total(thresholds) - total, 0)
    variance = panel.variance_along(loss, thresholds)
    if confidence is None:
        luck = 2 * panel.n**2 * variance / np.maximum(total, 1e-6)
        return np.asarray(total + np.maximum(unseen_shift(room, panel.people_worth), luck))
    seen = panel.n * panel.margin(variance, 1 - confidence)
    margin = with_unseen(np.hypot(cushion, seen), room, panel.people_worth, 1 - confidence)
    return np.asarray(total + margin - abs(cushion))


def changing_places(loss: Loss, span: Range, panel: Panel | None) -> np.ndarray:
    """The start of the span, and each threshold in it at which `padded_total` changes."""
    if panel is None or panel.people is None:
        return loss.places(span)
    return np.union1d(loss.places(span), loss.ceiling.places(span))


def _lowest(falling: Steps, bound: RiskBound, level: float, panel: Panel | None) -> float:
    if panel is None:
        return falling.lowest_within(bound.budget(len(falling.at), level))
    places, over = _over_budget(Loss(falling), bound, level, panel)
    return float(places[over[-1] + 1]) if len(over) else -math.inf


def _highest(rising: Steps, bound: RiskBound, level: float, panel: Panel | None) -> float:
    if panel is None:
        return rising.highest_within(bound.budget(len(rising.at), level))
    places, over = _over_budget(Loss(rising=rising), bound, level, panel)
    return rising.just_below(places[over[0]]) if len(over) else math.inf


def _over_budget(loss: Loss, bound: RiskBound, level: float, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """Where the loss of a panel's answers changes, and at which of those places it is too high."""
    budget = bound.budget(panel.n, level)
    places = changing_places(loss, (-math.inf, math.inf), panel)
    total = padded_total(loss, places, panel, panel.n * level - budget, bound.confidence)
    return places, np.flatnonzero(total > budget)
