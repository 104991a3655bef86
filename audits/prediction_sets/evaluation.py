"""Harm and accuracy of any sets, nested or not."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.source import source_of
from audits.answers.unaided import UnaidedData, check_unaided
from audits.checks import Check, failures
from audits.prediction_sets.accuracy import ESTIMATORS, chances
from audits.prediction_sets.accuracy_bounds import bounds_of_sets
from audits.prediction_sets.certify import ASSUMPTIONS
from audits.prediction_sets.checks import MONOTONICITY, people_alike, pinned_accuracy
from audits.prediction_sets.curves import Severity, possible_harm, severity_weights
from audits.prediction_sets.result import CHOICE, FROM_THE_SET
from audits.prediction_sets.similar import SimilarCases
from audits.result import AuditResult
from audits.tables.frames import Frame, aligned, as_table, is_frame
from audits.tables.matrices import class_matrix
from audits.tables.naming import Names
from scm.errors import InputError, check_choice, check_share
from scm.estimate import Estimate

_FIGURES = ("harm_lower", "harm_upper", "accuracy", "human_accuracy", "coverage")


@dataclass(frozen=True, repr=False, eq=False)
class SetEvaluation(AuditResult):
    """What `evaluate_sets` returns: estimates with intervals, and no certificate.

    Attributes:
        data: The cases on which the sets were judged.
        accuracy: People's predicted accuracy with the sets. Its interval holds both of `accuracy_bounds`.
        harm_lower: The share of cases harmed under counterfactual monotonicity, and a lower bound without it.
        harm_upper: The most that may be harmed under interventional monotonicity.
        coverage: The share of sets that hold the true label.
        human_accuracy: People's accuracy unaided.
        set_size: The mean number of labels in a set.
        borrowed: The share of cases whose predicted accuracy comes from similar ones.
        n_empty: How many sets hold no label.
        empty: How those were counted, "wrong" or "unaided".
        accuracy_bounds: The least and the most accuracy that fit the unaided answers.
        severity: The weight of harm for each class, in the order of `data.classes`.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import evaluate_sets
        >>> data = UnaidedData([[0.6, 0.3, 0.1], [0.5, 0.4, 0.1]], labels=[0, 1], answers=[0, 1])
        >>> found = evaluate_sets(data, data.scores >= 0.55)
        >>> found.n_empty, found.coverage.value, found.harm_lower.value
        (1, 0.5, 0.5)
    """

    data: UnaidedData
    accuracy: Estimate
    harm_lower: Estimate
    harm_upper: Estimate
    coverage: Estimate
    human_accuracy: Estimate
    set_size: float
    borrowed: float
    n_empty: int
    empty: str
    accuracy_bounds: tuple[float, float] = (0.0, 1.0)
    severity: tuple[float, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row per figure."""
        return pd.DataFrame({"figure": name, **getattr(self, name).to_dict()} for name in _FIGURES)

    @property
    def assumptions(self) -> list[str]:
        """What each end of harm assumes, and what must be true of the sets, the cases and the people."""
        return [
            f"For the lower end to be harm itself. {ASSUMPTIONS['counterfactual']}",
            f"For the upper end. {ASSUMPTIONS['interventional']}",
            "Nothing that made the sets was fitted or calibrated on these cases.",
            FROM_THE_SET,
            self.data.panel.promise,
            CHOICE,
        ]

    @property
    def checks(self) -> list[Check]:
        """The checks of the data and of predicted accuracy. Monotonicity is listed as not run."""
        accuracy = pinned_accuracy(self.data, *self.accuracy_bounds, "With these sets")
        return [*self.data.checks, people_alike(self.data), accuracy, MONOTONICITY]

    @property
    def warnings(self) -> list[str]:
        """What the failed checks found, and how many empty sets were counted as wrong answers."""
        found = failures(self.checks)
        if self.n_empty and self.empty == "wrong":
            found.append(
                f"{self.n_empty:,} of {len(self.data):,} sets are empty, and count as wrong answers. If people then "
                'choose among all labels, pass `empty="unaided"`.'
            )
        return found

    def _record(self) -> dict[str, object]:
        return {
            "n_instances": len(self.data),
            "n_predictions": len(self.data.answers),
            "n_people": self.data.panel.n_people,
            **{name: getattr(self, name) for name in _FIGURES},
            "accuracy_bounds": dict(zip(("low", "high"), self.accuracy_bounds, strict=True)),
            "set_size": self.set_size,
            "borrowed": self.borrowed,
            "n_empty": self.n_empty,
            "empty": self.empty,
            "warnings": [*self.warnings, *self.data.notes],
        }


def evaluate_sets(
    data: UnaidedData,
    sets: ArrayLike | Frame,
    *,
    level: float = 0.95,
    empty: str = "wrong",
    bound: str = "tight",
    severity: Severity | None = None,
    accuracy: str = "cases",
    name: Names | None = None,
    title: str | None = None,
) -> SetEvaluation:
    """Estimate the harm and accuracy of any sets, such as those of MAPIE, crepes or TorchCP. They need not nest.

    Args:
        data: Scores, true labels and unaided answers, of cases on which the sets were not calibrated.
        sets: Boolean masks with one row per case and one column per class. A data frame is read by class name.
        level: The level of the intervals.
        empty: Whether an empty set counts as a "wrong" answer, or as leaving the person "unaided".
        bound: The upper bound on harm, "tight" or "leave-one-out".
        severity: The weight of harm by true label. Labels that it leaves out weigh 1.
        accuracy: How accuracy with the sets is predicted: from each case's answers ("cases"), or as in the paper
            ("mnl").
        name: Words for columns in the summary and the page, as for `audit_sets`.
        title: The heading of the summary and the page.

    Returns:
        Both bounds on harm, predicted accuracy and coverage, each with its interval.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import evaluate_sets
        >>> data = UnaidedData([[0.6, 0.3, 0.1], [0.5, 0.4, 0.1]], labels=[0, 1], answers=[[0, 1], [1, 1]])
        >>> found = evaluate_sets(data, [[True, False, True], [True, False, False]])
        >>> found.accuracy.value, found.harm_lower.value, found.harm_upper.value
        (0.5, 0.5, 0.75)
    """
    check_unaided(data)
    naming = source_of(data.source, data.classes).naming(name, title)
    check_share("level", level, "()")
    check_choice("empty", empty, ("wrong", "unaided"))
    check_choice("bound", bound, ("tight", "leave-one-out"))
    check_choice("accuracy", accuracy, ESTIMATORS)
    masks = _masks(sets, data)
    is_empty = np.asarray(~masks.any(axis=1))
    set_size = float(masks.sum(axis=1).mean())
    covered = masks[np.arange(len(data)), data.labels]
    coverage = data.panel.estimate(covered[data.instances], level, reach=(float(covered.mean()),) * 2)
    if empty == "unaided":
        masks = masks | is_empty[:, None]
        covered = covered | is_empty
    sizes = masks.sum(axis=1)
    narrowed = covered & (sizes > 1) & (sizes < len(data.classes))

    class_weights = severity_weights(severity, data.classes)
    weights = class_weights[data.labels][data.instances]
    worst = float(class_weights.max())
    left_out = weights * ~covered[data.instances]
    inside = weights * narrowed[data.instances]
    lower = left_out * data.correct
    upper = lower + inside * possible_harm(data, bound)
    most_lower = float(data.panel.shares @ left_out)
    most_upper = most_lower + float(data.panel.shares @ inside)

    predicted = chances(SimilarCases(data), masks, accuracy)
    guess = data.panel.estimate(predicted.of_cases[data.instances], level)
    bounds = bounds_of_sets(data, masks)
    low, high = bounds.interval(guess.value, level)
    return SetEvaluation(
        data=data,
        accuracy=replace(guess, low=float(low), high=float(high)),
        accuracy_bounds=(float(bounds.lower), float(bounds.upper)),
        harm_lower=data.panel.estimate(lower, level, worst=worst, reach=(0.0, most_lower)),
        harm_upper=data.panel.estimate(upper, level, worst=worst, reach=(0.0, most_upper)),
        coverage=coverage,
        human_accuracy=data.panel.estimate(data.correct, level),
        set_size=set_size,
        borrowed=predicted.borrowed,
        n_empty=int(is_empty.sum()),
        empty=empty,
        severity=tuple(class_weights.tolist()),
    )._named(naming)


def _masks(sets: ArrayLike | Frame, data: UnaidedData) -> np.ndarray:
    if is_frame(sets):
        cells = aligned(None, {"sets": sets}, ids=data.ids)["sets"]
        sets = pd.DataFrame(cells * 1.0, columns=as_table(sets).columns)
    masks, _ = class_matrix(sets, data.classes, "`sets`")
    if masks.ndim == 3 and masks.shape[2] == 1:
        masks = masks[:, :, 0]
    if masks.shape != data.scores.shape:
        advice = " Pass one confidence level at a time, as sets[:, :, 0]." if masks.ndim == 3 else ""
        raise InputError(f"`sets` must be masks of the scores' shape {data.scores.shape}, not {masks.shape}.{advice}")
    if masks.dtype != bool and not np.isin(masks, (0, 1)).all():
        raise InputError("`sets` must hold True or False, or 1 or 0, for each case and class.")
    return masks.astype(bool, copy=False)
