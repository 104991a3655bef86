"""The result of the prediction-set audit, as numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.inference.certificates import Certificate
from audits.prediction_sets import plots, wording
from audits.prediction_sets.certify import HarmTarget
from audits.prediction_sets.curves import SetCurves
from audits.scores import checked_scores
from audits.tables import as_table
from scm.errors import InputError
from scm.report import Report
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND_LEVEL = 0.95


@dataclass(frozen=True, repr=False, eq=False)
class SetAudit(Result):
    """The `certificate` for a `target`, the most accurate threshold in it, and the `curves` behind them."""

    curves: SetCurves
    target: HarmTarget
    certificate: Certificate
    best_threshold: float | None
    _asked: tuple[float, ...]
    _groups: Mapping[str, tuple[SetCurves, Certificate]]

    @property
    def human_accuracy(self) -> float:
        return float(self.curves.data.success.mean())

    @property
    def classifier_accuracy(self) -> float:
        return float(self.curves.data.classifier_right.mean())

    def at(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """The curves with 95% bands at these thresholds, or at those that the audit was given.

        `tolerated_violation` is how large a violation of the assumption a certified threshold would survive.
        """
        frame = self.curves.at(self._asked if thresholds is None else thresholds, level=BAND_LEVEL)
        certified = np.array([each in self.certificate for each in frame["threshold"]], bool)
        tolerated = np.full(len(frame), np.nan)
        tolerated[certified] = self.target.tolerated_violation(self.curves, frame["threshold"][certified])
        return frame.assign(certified=certified, tolerated_violation=tolerated)

    def to_frame(self) -> pd.DataFrame:
        """The curves at about 600 of the thresholds where they change."""
        return self._traced.copy()

    @cached_property
    def _traced(self) -> pd.DataFrame:
        marked = [
            each for each in (self.certificate.low, self.certificate.high, self.best_threshold) if each is not None
        ]
        return self.at(np.union1d(self.curves.breakpoints(600), marked))

    @property
    def group_certificates(self) -> dict[str, Certificate]:
        """Each subgroup's own certificate."""
        return {name: certificate for name, (_, certificate) in self._groups.items()}

    @property
    def all_groups(self) -> Certificate | None:
        """The thresholds that hold in every subgroup at once; None if the data have no groups."""
        if not self._groups:
            return None
        lows, highs, empty = [], [], replace(self.certificate, low=None, high=None, instances_needed=None)
        for name, each in self.group_certificates.items():
            if each.low is None or each.high is None:
                return replace(empty, reason=f"Group {name!r} has none. {each.reason}")
            lows.append(each.low)
            highs.append(each.high)
        if max(lows) > min(highs):
            return replace(empty, reason="The groups' ranges do not overlap.")
        return replace(empty, low=max(lows), high=min(highs), reason=None)

    def groups(self, threshold: float | None = None) -> pd.DataFrame:
        """Each subgroup's certified range, and its curves at `threshold`: by default the best, else the first asked."""
        shown = next(
            each for each in (threshold, self.best_threshold, *self._asked, self.curves.span[0]) if each is not None
        )
        rows = [
            {"group": name, "n_instances": len(curves.data), "low": certificate.low, "high": certificate.high}
            | {"certified": shown in certificate, **curves.at(shown, level=BAND_LEVEL).iloc[0]}
            for name, (curves, certificate) in self._groups.items()
        ]
        return pd.DataFrame(rows)

    def sets(self, scores: ArrayLike, *, threshold: float | None = None, seed: int | None = None) -> np.ndarray:
        """Boolean (n, classes) masks for new rows, at the best certified threshold unless another is given.

        Scores are probabilities, or nonconformity scores if those were audited. A DataFrame is read by class name.
        A randomised predictor draws from `seed`, by default the audit's: give each batch of new rows another.
        """
        threshold = self.best_threshold if threshold is None else threshold
        if threshold is None:
            raise InputError(f"{self.certificate!r} Pass threshold= for sets without a guarantee.")
        data = self.curves.data
        if isinstance(scores, pd.DataFrame):
            table = as_table(scores, "The new scores")
            scores = np.column_stack([table.numbers(name) for name in data.classes])
        matrix = checked_scores(scores, data.scores_are).astype(data.scores.dtype, copy=False)
        if matrix.shape[1] != len(data.classes):
            raise InputError(
                f"The new scores have {matrix.shape[1]} columns; the audit had {len(data.classes)} classes."
            )
        return self.curves.predictor.sets(matrix, threshold, seed=self.curves.seed if seed is None else seed)

    def to_dict(self) -> dict[str, Any]:
        """What `audit sets --json` prints."""
        data = self.curves.data
        content = {
            "n_instances": len(data),
            "n_predictions": len(data.answers),
            "n_calibration": self.certificate.n,
            "classes": data.classes,
            "human_accuracy": self.human_accuracy,
            "classifier_accuracy": self.classifier_accuracy,
            "predictor": repr(self.curves.predictor),
            **vars(self.target),
            "severity": dict(zip(data.classes, self.curves.severity, strict=True)),
            **self.certificate.to_dict(),
            "best": None if self.best_threshold is None else self.at(self.best_threshold).to_dict("records")[0],
            "at": self.at().to_dict("records"),
            "assumes": wording.assumes(self),
            "guarantee": self.certificate.guarantee,
            "warnings": [*wording.warnings(self), *data.notes],
        }
        if self._groups:
            content["all_groups"] = self.all_groups
            content["groups"] = [
                {"group": name, "n_instances": len(curves.data), **certificate.to_dict()}
                | {"at": curves.at(self._asked, level=BAND_LEVEL)}
                | {"at_best": None if self.best_threshold is None else curves.at(self.best_threshold).iloc[0]}
                for name, (curves, certificate) in self._groups.items()
            ]
        return content

    def summary(self) -> str:
        return wording.summary(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Accuracy against harm, with the certified range marked."""
        return plots.accuracy_against_harm(self, ax)

    def report(self) -> Report:
        """The page."""
        from audits.prediction_sets.report import report

        return report(self)
