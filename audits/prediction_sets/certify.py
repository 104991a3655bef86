"""From curves to a certificate, the choices that must be made before it, and what would overturn it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from audits.answers.unaided import UnaidedData
from audits.inference.certificates import Certificate, Range
from audits.inference.panel import Panel
from audits.inference.risk_control import control_risk, padded_total, term_bound
from audits.inference.steps import Loss
from audits.prediction_sets.curves import BOUNDS, SetCurves
from audits.prediction_sets.summed import control_summed_risk, summed_slack
from scm.errors import InputError, check_choice, check_share
from scm.policy import threshold_values
from scm.prediction_sets.predictors import SAPS

ASSUMPTIONS = {
    "counterfactual": (
        "Counterfactual monotonicity: someone who is right alone stays right with any set that holds the true label. "
        "No data can confirm this."
    ),
    "interventional": (
        "Interventional monotonicity: on each case, a smaller set that holds the true label never lowers the chance "
        "of a right answer. An experiment can test this."
    ),
}

SAPS_WEIGHTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)
EVEN_SPLIT = 0.5


@dataclass(frozen=True, kw_only=True)
class HarmTarget:
    """A limit on harm, and how it is to be certified. `audit_sets` makes one from its arguments.

    Attributes:
        alpha: The largest share of cases that may be harmed, in (0, 1].
        assume: The kind of monotonicity, "counterfactual" or "interventional".
        confidence: The probability with which the limit holds for this sample. None means on average over samples.
        bound: Under "interventional", which upper bound is limited: "tight", "paper" or "leave-one-out".
        split: For the method "split", the share of `alpha` that goes to harm from leaving the label out. The rest goes
            to possible harm inside the set.
        method: "summed" certifies the upper bound directly, and "split" is the paper's. None means "summed", unless
            `split` is changed.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import HarmTarget, SetCurves
        >>> from scm.prediction_sets import observe, prediction_set_model
        >>> curves = SetCurves(UnaidedData(**observe(prediction_set_model(), 500)))  # Simulated.
        >>> on_average, surely = HarmTarget(alpha=0.05), HarmTarget(alpha=0.05, confidence=0.95)
        >>> surely.certify(curves).low > on_average.certify(curves).low
        True
    """

    alpha: float
    assume: str = "counterfactual"
    confidence: float | None = None
    bound: str = "tight"
    split: float = EVEN_SPLIT
    method: str | None = None

    def __post_init__(self) -> None:
        check_share("alpha", self.alpha, "(]")
        check_choice("assume", self.assume, ASSUMPTIONS)
        check_choice("bound", self.bound, BOUNDS)
        check_share("split", self.split, "()")
        check_choice("method", self.method or "summed", ("summed", "split"))
        if self.method == "summed" and self.split != EVEN_SPLIT:
            raise InputError('`method="summed"` does not divide alpha, so leave out `split`.')

    @property
    def column(self) -> str:
        """The curve that is kept under alpha."""
        return "harm_lower" if self.assume == "counterfactual" else BOUNDS[self.bound]

    @property
    def is_summed(self) -> bool:
        """Whether an upper bound is certified as one loss."""
        return self.assume == "interventional" and self.method != "split" and self.split == EVEN_SPLIT

    def certify(self, curves: SetCurves) -> Certificate:
        """The thresholds that meet the target. Unlike `audit_sets`, it runs no checks of the data.

        Args:
            curves: Those of the calibration cases, all of which count.

        Returns:
            The certified thresholds, or the reason why there are none.
        """
        loss, panel = self._loss(curves)
        assert loss.falling is not None
        if self.is_summed:
            certificate = control_summed_risk(
                loss, alpha=self.alpha, span=curves.span, confidence=self.confidence, worst=curves.worst, panel=panel
            )
        else:
            certificate = control_risk(
                loss.falling,
                loss.rising,
                alpha=self.alpha,
                span=curves.span,
                confidence=self.confidence,
                split=self.split,
                worst=curves.worst,
                panel=panel,
            )
        if certificate and curves.data.scores.dtype == np.float32:
            ranges = [_in_single_precision(each, curves.span) for each in certificate.ranges]
            certificate = certificate.with_ranges(ranges)
        return _with_full_sets(certificate, curves)

    def tolerated_violation(self, curves: SetCurves, thresholds: ArrayLike) -> np.ndarray:
        """The largest violation of the assumption that would leave the bound on harm within `alpha`.

        Under counterfactual monotonicity it is the share who go wrong with a narrowed set, among those who are right
        alone and are shown one. Under interventional monotonicity it is the fall in the chance of a right answer with
        such a set.

        Args:
            curves: Those of the calibration cases.
            thresholds: One certified threshold or many.

        Returns:
            A number from 0 to 1 for each threshold, where 1 means that any violation is tolerated.
        """
        values = threshold_values(thresholds)
        if not len(values):
            return values
        slack = np.maximum(self._slack(curves, values), 0)
        exposed = curves.weights if self.assume == "interventional" else curves.left_out.sizes
        exposure = curves.narrowed(exposed, values)
        return np.asarray(np.divide(slack, exposure, out=np.ones(len(values)), where=exposure > slack))

    def _loss(self, curves: SetCurves) -> tuple[Loss, Panel | None]:
        data = curves.data
        panel = None if data.people is None else data.panel
        bound = self.bound if self.assume == "interventional" else None
        return curves.loss(bound, of_answers=panel is not None), panel

    def _slack(self, curves: SetCurves, thresholds: np.ndarray) -> np.ndarray:
        """How far under alpha the certified bound lies."""
        loss, panel = self._loss(curves)
        if self.is_summed:
            places, slack = summed_slack(
                loss, alpha=self.alpha, span=curves.span, confidence=self.confidence, worst=curves.worst, panel=panel
            )
            return np.asarray(slack[np.maximum(np.searchsorted(places, thresholds, side="right") - 1, 0)])
        terms = [(Loss(loss.falling), self.alpha)]
        if loss.rising is not None:
            first = self.alpha * self.split
            terms = [(Loss(loss.falling), first), (Loss(rising=loss.rising), self.alpha - first)]
        n = len(curves.data)
        bound = term_bound(self.confidence, curves.worst, len(terms))
        slack = np.full(len(thresholds), self.alpha)
        for term, level in terms:
            totals = padded_total(term, thresholds, panel, n * level - bound.budget(n, level), bound.confidence)
            slack -= [bound.upper(total, n) for total in totals]
        return slack


def _in_single_precision(certified: Range, span: Range) -> Range:
    """A high end that does not reach the next step when it is rounded to float32."""
    low, high = certified
    single = np.float32(high)
    if high == span[1] or float(single) <= high:
        return certified
    return low, max(low, float(np.nextafter(single, np.float32(-np.inf))))


def _with_full_sets(certificate: Certificate, curves: SetCurves) -> Certificate:
    """Full sets are the same as no help, so they need no data to be safe."""
    _, full = curves.predictor.span(len(curves.data.classes))
    if full in certificate or not np.isfinite(full) or curves.entries.last.max() > full:
        return certificate
    return replace(certificate, others=(*certificate.others, (full, full)))


def tune_saps(data: UnaidedData, alpha: float, *, seed: int = 0) -> SAPS:
    """Choose the weight of SAPS whose sets are smallest where harm first falls to `alpha`.

    Args:
        data: Cases that will not calibrate, since tuning on those that do would break the guarantee.
        alpha: The largest share of cases that may be harmed.
        seed: It fixes the predictor's random draws.

    Returns:
        The predictor with the best of eight weights from 0.02 to 0.35.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import audit_sets, tune_saps
        >>> from scm.prediction_sets import observe, prediction_set_model
        >>> tuning, calibration = UnaidedData(**observe(prediction_set_model(), 400)).split(0.5)  # Simulated.
        >>> audit_sets(calibration, alpha=0.05, predictor=tune_saps(tuning, 0.05)).certificate.n
        200
    """

    def set_size(predictor: SAPS) -> float:
        curves = SetCurves(data, predictor, seed=seed)
        threshold = max(curves.left_out.lowest_within(alpha * len(data)), 0)
        return float(curves.entries.entered(np.array([threshold]))[0])

    return min(map(SAPS, SAPS_WEIGHTS), key=set_size)


def tune_split(curves: SetCurves, target: HarmTarget, n: int) -> HarmTarget:
    """The split of alpha that these cases expect to certify the widest range with `n` others, or to miss least."""
    bound = term_bound(target.confidence, curves.worst, 2)
    scale = len(curves.data) / n
    inside = curves.inside(target.bound)
    start, end = curves.span

    def width(split: float) -> float:
        first = bound.budget(n, target.alpha * split) * scale
        second = bound.budget(n, target.alpha * (1 - split)) * scale
        if min(first, second) < 0:
            return -np.inf
        return min(inside.highest_within(second), end) - max(curves.left_out.lowest_within(first), start)

    from_the_middle = sorted(range(1, 100), key=lambda step: abs(step - 50))
    return replace(target, method="split", split=max((step / 100 for step in from_the_middle), key=width))
