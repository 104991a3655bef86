"""The result of the prediction-set audit, as numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.scores import checked_scores
from audits.checks import Check, failures, no_promise
from audits.inference.certificates import Certificate, Range
from audits.prediction_sets.certify import ASSUMPTIONS, HarmTarget
from audits.prediction_sets.checks import MONOTONICITY, people_alike, pinned_accuracy
from audits.prediction_sets.curves import SetCurves
from audits.result import AuditResult
from audits.tables.frames import Frame
from audits.tables.matrices import class_matrix
from scm.errors import InputError, quoted
from scm.policy import SetPolicy
from scm.report.numbers import typed

BAND_LEVEL = 0.95

FROM_THE_SET = "People answer from within the set, the labels are true, and new cases are drawn like these."
CHOICE = (
    "For accuracy only: people choose among a set's labels in the proportions in which they choose them unaided. "
    "Accuracy with sets is predicted and bounded, not measured."
)


@dataclass(frozen=True, eq=False)
class Group:
    """A subgroup's `curves`, its own `certificate`, and the one that holds `jointly` with those of all others."""

    curves: SetCurves
    certificate: Certificate
    jointly: Certificate


@dataclass(frozen=True, repr=False, eq=False)
class SetAudit(AuditResult):
    """What `audit_sets` returns.

    Attributes:
        curves: Harm, coverage, set size and accuracy along the threshold, with the data and the predictor.
        target: The limit on harm, and the assumption and method by which it was certified.
        certificate: The thresholds that meet the target.
        best_threshold: The certified threshold with the highest predicted accuracy. None if nothing is certified.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import audit_sets
        >>> from scm.prediction_sets import observe, prediction_set_model
        >>> data = UnaidedData(**observe(prediction_set_model(), 500, people=3))  # Simulated.
        >>> audit = audit_sets(data, alpha=0.02)
        >>> audit.at([0.5, 0.9999])["certified"].tolist(), audit.sets(data.scores[:2]).shape
        ([False, True], (2, 10))
    """

    curves: SetCurves
    target: HarmTarget
    certificate: Certificate
    best_threshold: float | None
    _asked: tuple[float, ...]
    _groups: Mapping[str, Group]

    def __setstate__(self, state: dict[str, object]) -> None:
        """The curves in an older pickle lack the bounds on accuracy, so they are worked out again."""
        vars(self).update({name: value for name, value in state.items() if name not in ("best", "_traced")})

    @property
    def human_accuracy(self) -> float:
        """The share of unaided answers that are right, with each case counting once."""
        return float(self.curves.data.success.mean())

    @property
    def classifier_accuracy(self) -> float:
        """The share of cases on which the classifier's answer is right."""
        return float(self.curves.data.classifier_right.mean())

    @property
    def policy(self) -> SetPolicy | None:
        """The sets at the most accurate certified threshold; None if nothing is certified."""
        if self.best_threshold is None or self._is_withheld:
            return None
        return self._policy_at(self.best_threshold)

    @cached_property
    def best(self) -> Mapping[str, float] | None:
        """The row of `at` for the most accurate certified threshold, with its bounds."""
        if self.best_threshold is None:
            return None
        (row,) = self.at(self.best_threshold, bounds=True).to_dict("records")
        return {str(name): value for name, value in row.items()}

    def at(self, thresholds: ArrayLike | None = None, *, bounds: bool = False) -> pd.DataFrame:
        """The curves at some thresholds, with 95% bands.

        Args:
            thresholds: One or many. None means those that the audit was given as `at`.
            bounds: Whether to add `accuracy_lower` and `accuracy_upper`. The answers only bound accuracy, and its band
                holds both bounds.

        Returns:
            A row for each threshold, with the columns of `SetCurves.at` and whether it is `certified`. For a certified
            one, `tolerated_violation` is how large a violation of the assumption it would survive.
        """
        frame = self.curves.at(self._asked if thresholds is None else thresholds, level=BAND_LEVEL)
        values = frame["threshold"].to_numpy()
        certified = self.certificate.covers(values) & (not self._is_withheld)
        tolerated = np.full(len(frame), np.nan)
        tolerated[certified] = self.target.tolerated_violation(self.curves, values[certified])
        band = {name: frame.pop(name) for name in ("accuracy_low", "accuracy_high")}
        ends = {name: frame.pop(name) for name in ("accuracy_lower", "accuracy_upper")}
        frame = frame.assign(certified=certified, tolerated_violation=tolerated, **band)
        return frame.assign(**ends) if bounds else frame

    def to_frame(self) -> pd.DataFrame:
        """The curves at about 600 of the thresholds where they change."""
        return self._traced.copy()

    @property
    def group_certificates(self) -> dict[str, Certificate]:
        """Each subgroup's own certificate."""
        return {name: group.certificate for name, group in self._groups.items()}

    @property
    def all_groups(self) -> Certificate | None:
        """The thresholds that hold in every subgroup at once; None if the data have no groups."""
        if not self._groups:
            return None
        ranges = shared_ranges([group.jointly for group in self._groups.values()])
        empty = replace(self.certificate, low=None, high=None, instances_needed=None, others=ranges)
        for name, group in self._groups.items():
            if not group.jointly:
                return replace(empty, reason=f"Group {name!r} has none. {group.jointly.reason}")
        only_full = ranges == ((self.curves.span[1],) * 2,) and self.target.assume == "interventional"
        if only_full or not ranges:
            return replace(empty, reason="The groups' ranges do not overlap.")
        return empty.with_ranges(ranges, around=self.best_threshold)

    def groups(self, threshold: float | None = None) -> pd.DataFrame:
        """The subgroups side by side.

        Args:
            threshold: Where to read their curves. None means the best threshold, or else the first that was asked
                about, or else the lowest.

        Returns:
            A row for each subgroup, with its `n_instances`, the `low` and `high` of its own certified range, whether
            the threshold is `certified` for it, and its curves with 95% bands.
        """
        choices = (threshold, self.best_threshold, *self._asked, self.curves.span[0])
        shown = next(each for each in choices if each is not None)
        rows = []
        for name, group in self._groups.items():
            certificate = group.certificate
            own = {"group": name, "n_instances": len(group.curves.data), "low": certificate.low}
            own |= {"high": certificate.high, "certified": shown in certificate and not self._is_withheld}
            rows.append(own | group.curves.at(shown, level=BAND_LEVEL).iloc[0].to_dict())
        return pd.DataFrame(rows)

    def sets(self, scores: ArrayLike | Frame, *, threshold: float | None = None, seed: int | None = None) -> np.ndarray:
        """The sets for new cases.

        Args:
            scores: Probabilities, or nonconformity scores if those were audited. A data frame is read by class name.
            threshold: None means the best certified one. Any other need not be certified.
            seed: A randomised predictor draws from this and each row's scores. None means the audit's seed, which is
                that of the certified sets.

        Returns:
            Boolean masks with one row per case and one column per class.
        """
        threshold = self.best_threshold if threshold is None else threshold
        if threshold is None:
            raise InputError(f"{self.certificate!r} Pass `threshold` for sets without a guarantee.")
        data = self.curves.data
        matrix, _ = class_matrix(scores, data.classes, "The new scores")
        policy = self._policy_at(threshold)
        if seed is not None:
            policy = replace(policy, seed=seed)
        return policy.decide(checked_scores(matrix, data.scores_are))

    @property
    def assumptions(self) -> list[str]:
        """The kind of monotonicity, and what must be true of the cases, the people and their choices."""
        found = [ASSUMPTIONS[self.target.assume], FROM_THE_SET, self.curves.data.panel.promise]
        if self.target.column == "harm_upper_leave_one_out":
            found.append("The answers to one case are independent.")
        return [*found, CHOICE]

    @cached_property
    def checks(self) -> list[Check]:
        """The checks of the data, of predicted accuracy and of any subgroups. Monotonicity is listed as not run."""
        data = self.curves.data
        return [*data.checks, people_alike(data), self._accuracy_check(), *self._group_checks(), MONOTONICITY]

    @property
    def warnings(self) -> list[str]:
        """What the failed checks found."""
        return failures(self.checks)

    @property
    def guarantee(self) -> str:
        """What the certificate promises, which is nothing if a check that it rests on failed."""
        return no_promise(self.withheld_by) if self.withheld_by else self.certificate.guarantee

    @property
    def _is_withheld(self) -> bool:
        """Every decisive check is one of the data, so this needs no curves."""
        return any(check.withholds for check in self.curves.data.checks)

    def _accuracy_check(self) -> Check:
        """At the threshold with the widest bounds, of the best and those that were asked about."""
        bounds = []
        if self._asked:
            asked = self.at(bounds=True)
            bounds = list(zip(asked["accuracy_lower"], asked["accuracy_upper"], strict=True))
        places = [f"At the threshold {typed(each)}" for each in self._asked]
        if self.best is not None:
            bounds.insert(0, (self.best["accuracy_lower"], self.best["accuracy_upper"]))
            places.insert(0, "At the threshold that looks most accurate")
        if not bounds:
            return Check("accuracy bounds", "not run", "No threshold was certified or asked about.", decisive=False)
        widest = int(np.argmax([upper - lower for lower, upper in bounds]))
        return pinned_accuracy(self.curves.data, *bounds[widest], places[widest])

    def _group_checks(self) -> list[Check]:
        if not self._groups:
            return []
        checks = [self._groups_certified()]
        small = [name for name, group in self._groups.items() if group.curves.data.panel.too_few]
        if small and not self.curves.data.panel.too_few:
            detail = (
                f"Few people answered in {quoted(small)}, so there the estimates are for these people only. Collect "
                "more people's answers."
            )
            checks.append(Check("people in subgroups", "failed", detail, decisive=False))
        return checks

    def _groups_certified(self) -> Check:
        if self.best_threshold is None:
            return Check("subgroups", "not run", "No threshold is certified over everyone.", decisive=False)
        uncovered = [name for name, each in self.group_certificates.items() if self.best_threshold not in each]
        if not uncovered:
            return Check("subgroups", "passed", "The most accurate threshold is within each one's limit.", False)
        detail = (
            f"The most accurate threshold is certified over everyone, but not within: {quoted(uncovered)}. To protect "
            "them too, choose a threshold that holds in every subgroup."
        )
        return Check("subgroups", "failed", detail, decisive=False)

    def _objections(self) -> Iterator[str]:
        """The most accurate threshold and each one that was asked about must be certified, in every subgroup too."""
        if self.best_threshold is None:
            yield repr(self.certificate)
            return
        in_groups = self.all_groups
        for threshold in dict.fromkeys([self.best_threshold, *self._asked]):
            if threshold not in self.certificate:
                yield f"The threshold {threshold:g} is not certified."
            elif in_groups is not None and threshold not in in_groups:
                yield f"The threshold {threshold:g} is certified over everyone, but not in every subgroup at once."

    def _record(self) -> dict[str, object]:
        data = self.curves.data
        method = None
        if self.target.assume == "interventional":
            method = "summed" if self.target.is_summed else "split"
        record = {
            "n_instances": len(data),
            "n_predictions": len(data.answers),
            "n_calibration": self.certificate.n,
            "n_people": data.panel.n_people,
            "for_new_people": data.panel.for_new_people,
            "classes": data.classes,
            "human_accuracy": self.human_accuracy,
            "classifier_accuracy": self.classifier_accuracy,
            "predictor": repr(self.curves.predictor),
            **asdict(self.target),
            "method": method,
            "accuracy_estimator": self.curves.estimator,
            "severity": dict(zip(data.classes, self.curves.severity, strict=True)),
            **self.certificate.to_dict(),
            "best": self.best,
            "at": self.at(bounds=True),
            "assumes": " ".join(self.assumptions),
            "guarantee": self.guarantee,
            "warnings": [*self.warnings, *data.notes],
        }
        if self._groups:
            record["all_groups"] = self.all_groups
            record["groups"] = [self._group_record(name, group) for name, group in self._groups.items()]
        return record

    def _group_record(self, name: str, group: Group) -> dict[str, object]:
        at_best = None
        if self.best_threshold is not None:
            at_best = group.curves.at(self.best_threshold).iloc[0]
        return {
            "group": name,
            "n_instances": len(group.curves.data),
            **group.certificate.to_dict(),
            "at": group.curves.at(self._asked, level=BAND_LEVEL),
            "at_best": at_best,
        }

    def _policy_at(self, threshold: float) -> SetPolicy:
        curves = self.curves
        return SetPolicy(curves.predictor, threshold, curves.seed, curves.data.scores.dtype.name, curves.data.classes)

    @cached_property
    def _traced(self) -> pd.DataFrame:
        marked = [end for each in self.certificate.ranges[:50] for end in each]
        if self.best_threshold is not None:
            marked.append(self.best_threshold)
        return self.at(np.union1d(self.curves.breakpoints(600), marked))


def shared_ranges(certificates: Sequence[Certificate]) -> tuple[Range, ...]:
    """The thresholds that all of these certify."""
    shared = certificates[0].ranges
    for certificate in certificates[1:]:
        overlaps = [(max(a[0], b[0]), min(a[1], b[1])) for a in shared for b in certificate.ranges]
        shared = tuple((low, high) for low, high in overlaps if low <= high)
    return shared
