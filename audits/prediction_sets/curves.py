"""Harm, its bounds, coverage, set size and accuracy, at any threshold and with no grid."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.inference.certificates import Steps
from audits.inference.shares import share_interval
from audits.prediction_sets.choice import accuracy_steps, choice_weights
from audits.tables.cells import positions
from audits.unaided import UnaidedData
from scm.errors import InputError, check_choice, check_share, did_you_mean
from scm.prediction_sets.predictors import Nonconformity, ScoreThreshold, SetPredictor, tie_breakers

BOUNDS = {"tight": "harm_upper", "paper": "harm_upper_paper", "leave-one-out": "harm_upper_leave_one_out"}
"""Each upper bound under interventional monotonicity, and its column."""

_CELLS_AT_ONCE = 2**17


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SetCurves:
    """The curves of one data set under one set predictor. Each instance counts once, however many answers it has.

    `severity` weighs the harm of an instance by its true label; labels that it leaves out weigh 1.
    """

    data: UnaidedData
    predictor: SetPredictor
    severity: np.ndarray
    seed: int

    def __init__(
        self,
        data: UnaidedData,
        predictor: SetPredictor | None = None,
        *,
        severity: Mapping[Any, float] | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(data, UnaidedData):
            raise InputError(f"Expected UnaidedData(scores, labels, answers), not a {type(data).__name__}.")
        own_scores = data.scores_are == "nonconformity"
        predictor = predictor or (Nonconformity() if own_scores else ScoreThreshold())
        if own_scores != isinstance(predictor, Nonconformity):
            raise InputError(
                f"{predictor!r} cannot make sets from scores that are {data.scores_are}. See --scores-are."
            )
        vars(self).update(data=data, predictor=predictor, severity=_severity(severity or {}, data.classes), seed=seed)

    def at(self, thresholds: ArrayLike, *, level: float | None = None) -> pd.DataFrame:
        """A row a threshold. With a `level`, coverage and each harm get pointwise bands, in `_low` and `_high`."""
        values, n = np.ravel(thresholds).astype(float), len(self.data)
        if np.isnan(values).any():
            raise InputError("A threshold is NaN.")
        lower = self.left_out.pending(values) / n
        columns = {
            "threshold": values,
            "coverage": self._covered.reached(values) / n,
            "set_size": np.searchsorted(self._all_entries, values, side="right") / n,
            "accuracy": self.accuracy(values),
            "harm_lower": lower,
            "harm_upper_paper": lower + self.inside("paper").reached(values) / n,
            "harm_upper": lower + self.narrowed(self.inside("tight").sizes, values),
            "harm_upper_leave_one_out": lower + self.narrowed(self.inside("leave-one-out").sizes, values),
        }
        if level is not None:
            check_share("level", level, "()")
            for name in ("coverage", "harm_lower", *BOUNDS.values()):
                scale = 1 if name == "coverage" else self.worst
                low, high = share_interval(columns[name] / scale, n, level)
                columns |= {f"{name}_low": low * scale, f"{name}_high": high * scale}
        return pd.DataFrame(columns)

    def accuracy(self, thresholds: ArrayLike) -> np.ndarray:
        """People's accuracy with the sets, as the mixture of MNLs predicts it."""
        return np.clip(self._accuracy.reached(thresholds) / len(self.data), 0, 1)

    def breakpoints(self, most: int | None = None) -> np.ndarray:
        """The thresholds at which some set changes, and both ends; or about `most` of them that trace the curves."""
        entries = self._all_entries
        if most is not None:
            spread = [np.sort(each) for each in (self.label_entry, self._second_entry)] + [entries]
            entries = np.concatenate([each[np.linspace(0, len(each) - 1, most // 3).astype(int)] for each in spread])
        return np.unique(np.clip(np.append(entries, self.span), *self.span))

    @cached_property
    def span(self) -> tuple[float, float]:
        """The lowest and highest threshold: the predictor's own, or for nonconformity scores those of the data."""
        low, high = self.predictor.span(len(self.data.classes))
        return (
            (low, high)
            if np.isfinite([low, high]).all()
            else (float(self.data.scores.min()), float(self.data.scores.max()))
        )

    @property
    def worst(self) -> float:
        """The most harm that one instance can suffer."""
        return float(self.severity.max())

    @cached_property
    def weights(self) -> np.ndarray:
        """The severity of each instance."""
        return self.severity[self.data.labels]

    @cached_property
    def label_entry(self) -> np.ndarray:
        """The threshold at which each instance's true label enters its set."""
        return self._from_entries(lambda entry, rows: entry[np.arange(len(entry)), self.data.labels[rows]])

    @cached_property
    def left_out(self) -> Steps:
        """Proposition 1's loss, which falls: right alone, and the label is not in the set."""
        return Steps(self.label_entry, self.weights * self.data.success)

    def inside(self, bound: str) -> Steps:
        """The loss that bounds harm inside a covering set, which rises with the threshold."""
        check_choice("bound", bound, BOUNDS)
        data = self.data
        if bound == "paper":
            return Steps(self.label_entry, self.weights * (1 - data.success))
        sizes = 1 - data.success
        if bound == "leave-one-out":
            # Each answer scores "right" where the other answers were mostly wrong, and "wrong" otherwise.
            others, wrong = data.counts - 1, data.counts - data.right
            sizes = (data.right * (2 * (data.right - 1) < others) + wrong * (2 * data.right >= others)) / data.counts
        return Steps(self._choice_entry, self.weights * sizes)

    def narrowed(self, sizes: np.ndarray, thresholds: ArrayLike) -> np.ndarray:
        """The mean of `sizes` counted where the set holds the label, some other label, and not every label."""
        opened, full = (Steps(at, sizes).reached(thresholds) for at in (self._choice_entry, self._last_entry))
        return np.maximum((opened - full) / len(self.data), 0).round(13)

    @cached_property
    def _second_entry(self) -> np.ndarray:
        return self._from_entries(lambda entry, _: np.partition(entry, 1, axis=1)[:, 1])

    @cached_property
    def _choice_entry(self) -> np.ndarray:
        return np.maximum(self.label_entry, self._second_entry)

    @cached_property
    def _last_entry(self) -> np.ndarray:
        return self._entry.max(axis=1)

    @cached_property
    def _covered(self) -> Steps:
        return Steps(self.label_entry, np.ones(len(self.data)))

    @cached_property
    def _entry(self) -> np.ndarray:
        return self._from_entries(lambda entry, _: entry)

    @cached_property
    def _all_entries(self) -> np.ndarray:
        return np.sort(self._entry, axis=None).astype(float, copy=False)

    @cached_property
    def _accuracy(self) -> Steps:
        return accuracy_steps(self._entry, self.data.labels, choice_weights(self.data))

    def _from_entries(self, pick: Callable[[np.ndarray, slice], np.ndarray]) -> np.ndarray:
        """Something of each row of the entry matrix, which is never held whole unless that is what is picked."""
        scores, u = self.data.scores, tie_breakers(len(self.data), self.seed)
        step = max(_CELLS_AT_ONCE // scores.shape[1], 1)
        chunks = (slice(start, start + step) for start in range(0, len(scores), step))
        return np.concatenate([np.array(pick(self.predictor.entry(scores[rows], u[rows]), rows)) for rows in chunks])


def _severity(given: Mapping[Any, float], classes: tuple[str, ...]) -> np.ndarray:
    weights = np.ones(len(classes))
    for (name, weight), place in zip(given.items(), positions(given, classes), strict=True):
        if place < 0:
            raise InputError(f"Severity is given for {name!r}, which is not a class. {did_you_mean(name, classes)}")
        if not 0 <= weight < np.inf:
            raise InputError(f"The severity of {name!r} must be a finite number of at least 0, not {weight!r}.")
        weights[place] = weight
    if not weights.any():
        raise InputError("Every class has severity 0, so nothing could count as harm.")
    return weights
