"""The check of an experiment, as numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.prediction_sets.curves import SetCurves
from audits.prediction_sets.experiment import page, wording
from audits.prediction_sets.experiment.bounds import MeasuredCurves
from audits.prediction_sets.experiment.monotonicity import POWER, MonotonicityTest, within_instances
from audits.prediction_sets.experiment.strata import draw_stratum, strata
from audits.tables.experiment import ExperimentData
from audits.unaided import UnaidedData
from scm.errors import InputError, check_choice
from scm.prediction_sets.predictors import Nonconformity, ScoreThreshold
from scm.report import Report
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class ExperimentCheck(Result):
    """The `test` of Assumption 2 on `data`, and accuracy and harm as measured. The MNL is fitted to `unaided`."""

    data: ExperimentData
    test: MonotonicityTest
    unaided: UnaidedData | None
    _asked: tuple[float, ...]

    @property
    def verdict(self) -> str:
        return "violated" if self.test.violated else "no violation found"

    def at(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """Accuracy and harm with the sets of Eq. 1 at these thresholds, or at those that the check was given.

        `_lower` and `_upper` are bounds, which `missing` cells widen; `_low` and `_high` add 95% sampling error.
        """
        values = np.ravel(self._asked if thresholds is None else thresholds).astype(float)
        if np.isnan(values).any():
            raise InputError("A threshold is NaN.")
        sizes = np.array([(self._entry <= each).sum(axis=1) for each in values], int).reshape(-1, len(self.data))
        frame = self._measured.at(sizes)
        frame.insert(0, "threshold", values)
        return frame.assign(accuracy_mnl=np.nan if self._predicted is None else self._predicted.accuracy(values))

    def by_size(self) -> pd.DataFrame:
        """The same with top-k sets, for each size that was shown."""
        shown = np.unique(self.data.sizes)
        return self._measured.at(np.repeat(shown[:, None], len(self.data), axis=1)).assign(set_size=shown)

    def to_frame(self) -> pd.DataFrame:
        """`at()` on about 60 thresholds, from singletons to full sets."""
        return self._traced.copy()

    def strata(self) -> pd.DataFrame:
        """Appendix F's success by label, difficulty, competence and set size. It describes, and does not test."""
        return self._strata.copy()

    def plot_stratum(
        self, label: str, *, difficulty: str = "high", competence: str = "all", ax: Axes | None = None
    ) -> Axes:
        """One panel of Figure 12."""
        for name, value in (("label", str(label)), ("difficulty", difficulty), ("competence", competence)):
            check_choice(name, value, self._strata[name].unique())
        return draw_stratum(self._strata, str(label), difficulty, competence, ax)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Measured accuracy beside the MNL's."""
        return page.draw_accuracy(self._traced, ax)

    def summary(self) -> str:
        return wording.summary(self)

    def report(self) -> Report:
        """The page."""
        return page.report(self)

    def to_dict(self) -> dict[str, Any]:
        """What `check experiment --json` prints."""
        data, test = self.data, self.test
        return {
            "n_instances": len(data),
            "n_responses": len(data.sizes),
            "n_workers": None if data.workers is None else len(np.unique(data.workers)),
            "verdict": self.verdict,
            **{name: value for name, value in vars(test).items() if name != "violated"},
            "power": POWER,
            "counterfactual_monotonicity": wording.assumption_one(self),
            "at": self.at(),
            "by_size": self.by_size(),
            "strata": self._strata,
            "assumes": wording.ASSUMES,
            "warnings": [*wording.warnings(self), *data.notes],
        }

    @cached_property
    def _entry(self) -> np.ndarray:
        predictor = Nonconformity() if self.data.scores_are == "nonconformity" else ScoreThreshold()
        return predictor.entry(self.data.scores, np.zeros(len(self.data))).astype(float)

    @cached_property
    def _measured(self) -> MeasuredCurves:
        return MeasuredCurves(self.data)

    @cached_property
    def _predicted(self) -> SetCurves | None:
        return None if self.unaided is None else SetCurves(self.unaided)

    @cached_property
    def _strata(self) -> pd.DataFrame:
        return strata(self.data)

    @cached_property
    def _traced(self) -> pd.DataFrame:
        entries = self._entry[np.isfinite(self._entry)]
        shares = np.union1d(np.geomspace(1e-3, 1, 40), np.linspace(0, 1, 21))
        start = min(0, np.nextafter(entries.min(), -np.inf))
        return self.at(np.union1d(np.quantile(entries, shares, method="lower"), start))


def check_experiment(
    data: ExperimentData, *, unaided: UnaidedData | None = None, significance: float = 0.05, at: ArrayLike = ()
) -> ExperimentCheck:
    """Test interventional monotonicity, with a false alarm at most `significance` likely, and bound harm without it.

    The MNL is fitted to `unaided`, or else to the experiment's own predictions with full sets, if it recorded them.

    >>> from audits.prediction_sets import join_experiment
    >>> from scm.prediction_sets import prediction_set_model, simulate_experiment
    >>> tables = simulate_experiment(prediction_set_model(expert="misled"), 100)
    >>> check_experiment(join_experiment(*tables)).verdict
    'violated'
    """
    if not isinstance(data, ExperimentData):
        raise InputError(f"Expected what join_experiment(scores, responses) returns, not a {type(data).__name__}.")
    asked = tuple(np.ravel(at).astype(float).tolist())
    for threshold in asked:
        if not np.isfinite(threshold) or (data.scores_are != "nonconformity" and not 0 <= threshold <= 1):
            raise InputError(f"--at {threshold:g} is not a threshold. With probabilities, they run from 0 to 1.")
    if unaided is not None and (unaided.scores_are != data.scores_are or set(unaided.classes) != set(data.classes)):
        raise InputError("The unaided answers have other classes or scores than the experiment. Use one scores table.")
    return ExperimentCheck(data, within_instances(data, significance), unaided or _own_unaided(data), asked)


def _own_unaided(data: ExperimentData) -> UnaidedData | None:
    alone = data.sizes == len(data.classes)
    if data.answers is None or not alone.any():
        return None
    rows, instances = np.unique(data.instances[alone], return_inverse=True)
    names = np.array(data.classes, object)
    labels, answers = names[data.labels[rows]], names[data.answers[alone]]
    return UnaidedData(
        data.scores[rows], labels, answers, instances=instances, classes=data.classes, scores_are=data.scores_are
    )
