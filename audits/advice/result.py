"""The result of the advice audit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.advice.bounds import HarmBounds, MonotonicityTest
from audits.advice.columns import Columns
from audits.advice.effects import Effects
from audits.advice.showing import Showing
from audits.advice.study import ValueNames
from audits.checks import Check, failures, no_promise, stored_checks
from audits.inference.certificates import Certificate
from audits.result import AuditResult
from scm.errors import InputError
from scm.estimate import Estimate
from scm.policy import DeferralPolicy

CURVE_POINTS = 100


@dataclass(frozen=True, repr=False, eq=False)
class AdviceAudit(AuditResult):
    """What advice did in a study, as `audit_advice` returns it.

    Attributes:
        overall: What the advice did over all rows.
        by_advice: The same where the advice was "right", "wrong" or "not recorded". Empty if rows cannot be so split.
        by_group: The same for each value of the column `by`. Empty without one.
        by_confidence: The same for up to five bands of the model's confidence. Empty if it is not known in both arms.
        bounds: What could be said of harm without the pairing, by the name of each assumption.
        monotonicity: The tests of common assumptions that the columns allow, by name.
        certificate: The thresholds on the confidence that keep harm within `alpha`. None without an `alpha`.
        best_threshold: The most accurate certified threshold, or the lowest if accuracy is not known. It is infinite
            if that is to show no advice, and None if nothing is certified.
        n_people: How many people answered. None without the column `person`.
        n_items: How many items they saw. None without the column `id`.
        columns: Which column was read for each argument.
        notes: How the table was read, where the user should know.

    Example:
        >>> from audits.advice import audit_advice
        >>> rows = {"truth": list("aabb"), "first": list("aaab"), "final": list("abbb")}
        >>> audit = audit_advice(rows, label="truth", before="first", after="final")
        >>> audit.accuracy_before, audit.accuracy_after, audit.harm.value
        (0.75, 0.75, 0.25)
    """

    overall: Effects
    by_advice: dict[str, Effects]
    by_group: dict[str, Effects]
    by_confidence: dict[str, Effects]
    bounds: dict[str, HarmBounds]
    monotonicity: dict[str, MonotonicityTest]
    certificate: Certificate | None
    best_threshold: float | None
    n_people: int | None
    n_items: int | None
    columns: Columns
    notes: tuple[str, ...]
    _doubts: tuple[str, ...]
    _showing: Showing | None
    _checks: tuple[Check, ...] = ()
    _values: ValueNames = ValueNames()  # noqa: RUF009  It is frozen.

    @property
    def paired(self) -> bool:
        """Whether each row has an answer before the advice and one after it."""
        return self.overall.harm is not None

    @property
    def harm(self) -> Estimate | None:
        """The share of answers that went from right to wrong, or None if the study is unpaired."""
        return self.overall.harm

    @property
    def benefit(self) -> Estimate | None:
        """The share that went from wrong to right, or None if the study is unpaired."""
        return self.overall.benefit

    @property
    def accuracy_before(self) -> float:
        """Without advice."""
        return self.overall.accuracy_before

    @property
    def accuracy_after(self) -> float:
        """With advice."""
        return self.overall.accuracy_after

    @property
    def harm_bounds(self) -> HarmBounds:
        """The bounds that use neither the pairing nor any assumption. They are split by the advice, if known."""
        return self.bounds.get("none_by_advice", self.bounds["none"])

    @property
    def lowest_threshold(self) -> float:
        """The lowest confidence in the data from which advice may be shown, or infinity if none is certified."""
        if self._showing is None or self.certificate is None:
            return math.inf
        return float(self._showing.certified(self.certificate)[0])

    @property
    def policy(self) -> DeferralPolicy:
        """The most accurate certified rule. The cases that it defers are left to the person, without advice."""
        if self.certificate is None or self._showing is None:
            raise InputError("Nothing was certified. Give `confidence_column` and `alpha`.")
        if self.withheld_by:
            raise InputError(" ".join([no_promise(self.withheld_by), *failures(self.withheld_by)]))
        if self.best_threshold is None:
            raise InputError(repr(self.certificate))
        return DeferralPolicy(self.best_threshold, self._showing.confidence.dtype.name)

    def shows(self, model_confidence: ArrayLike) -> np.ndarray:
        """On which new cases the most accurate certified rule shows advice.

        Args:
            model_confidence: The model's confidence in its advice on each case, on the scale of the study.

        Returns:
            True for each case that gets advice. One whose confidence is NaN gets none.
        """
        return ~self.policy.decide(model_confidence)

    def at(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """What showing advice only from some confidence up would have done in this study.

        Args:
            thresholds: One confidence or several. By default, up to 100 of those in the data, from the lowest up.

        Returns:
            A row for each `threshold`, with the share of cases `shown` advice, the `accuracy`, the `harm` as a share
            of all cases, and whether it is `certified`. In an unpaired study, `harm` is an upper bound.
        """
        if self._showing is None:
            raise InputError("Thresholds need the model's confidence. Give `confidence_column`.")
        if thresholds is None:
            levels = self._showing.levels
            places = np.linspace(0, levels.size - 1, CURVE_POINTS).round().astype(int)
            thresholds = levels[np.unique(places)]
        frame = self._showing.at(thresholds)
        lowest = self.certificate.low if self.certificate and not self.withheld_by else None
        return frame.assign(certified=frame["threshold"] >= (math.nan if lowest is None else lowest))

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that the study cannot be trusted, and what it found."""
        return stored_checks(self, "_checks")

    @property
    def warnings(self) -> Sequence[str]:
        """The failed checks, and what the columns left unknown."""
        return (*failures(self.checks), *self._doubts)

    @property
    def assumptions(self) -> Sequence[str]:
        """What must be true of the study, which depends on its design and on the columns that were named."""
        assumptions = ["Advice was assigned at random, and seeing it on some cases does not change answers on others."]
        if self.paired:
            assumptions = [
                "The first answer is what the person would have said with no advice to come. Second thoughts that "
                "would have come anyway are counted as effects of the advice.",
                "Having answered first does not change the final answer, or the deployed tool also asks for a first "
                "answer. People who stick to what they said make harm look smaller than it would be.",
            ]
        assumptions.append("The labels are true, and new people and cases are drawn like these.")
        if self.n_people is None:
            assumptions.append(
                "Each row comes from a different person. If some people gave several answers, the intervals are too "
                "narrow for new people. Name their column with `person`."
            )
        if self.n_items is None:
            assumptions.append("Each row is a different item. If people saw the same items, name the column with `id`.")
        if self.certificate is not None:
            assumptions.append("Withholding advice on some cases changes no answer, on those cases or on the others.")
        return assumptions

    def to_frame(self) -> pd.DataFrame:
        """One row for all answers, and one for each part of each split."""
        splits = {"all": {"all": self.overall}, "advice": self.by_advice}
        splits |= {"group": self.by_group, "confidence": self.by_confidence}
        rows = []
        for split, parts in splits.items():
            rows += [{"split": split, "part": name, **_flat(effects)} for name, effects in parts.items()]
        return pd.DataFrame(rows)

    @property
    def _levels(self) -> np.ndarray:
        """The different confidences in the data, from the lowest up."""
        assert self._showing is not None
        return self._showing.levels

    def _objections(self) -> Iterator[str]:
        """Nearly all advice harms someone, so only a limit on harm makes it safe."""
        if self.certificate is None:
            yield "No limit on harm was certified. Give `confidence_column` and `alpha`."
            return
        if self.best_threshold is None:
            yield repr(self.certificate)
            return
        if self.best_threshold == math.inf:
            yield "No rule that shows advice is both certified and more accurate than people alone."
        yield from self._failing_groups().values()

    def _failing_groups(self) -> dict[str, str]:
        """What speaks against the certified rule in each subgroup in which something does."""
        if self.certificate is None or self.best_threshold is None:
            return {}
        is_always_shown = self.at(self.best_threshold)["shown"].iloc[0] == 1
        found = {}
        for name, effects in self.by_group.items():
            if effects.accuracy_change.high < 0:
                found[name] = f"The advice lowers accuracy in the subgroup {name!r}."
            elif is_always_shown and effects.harm is not None and effects.harm.low > self.certificate.alpha:
                found[name] = f"Harm is above the limit in the subgroup {name!r}."
        return found

    def _record(self) -> dict[str, object]:
        record: dict[str, object] = {
            "paired": self.paired,
            "n_people": self.n_people,
            "n_items": self.n_items,
            **self.overall.to_dict(),
            "harm_bounds": self.harm_bounds,
            "bounds": {name: self._with_miss(bounds) for name, bounds in self.bounds.items()},
            "by_advice": self.by_advice,
            "by_group": self.by_group,
            "by_confidence": self.by_confidence,
            "monotonicity": self.monotonicity,
            "thresholds": None,
            "best": None,
            "notes": self.notes,
        }
        if self.certificate is not None:
            record |= self.certificate.to_dict()
            record |= {"alpha": self.certificate.alpha, "confidence": self.certificate.confidence}
            record["lowest_threshold"] = self.lowest_threshold
            record["guarantee"] = no_promise(self.withheld_by) if self.withheld_by else self.certificate.guarantee
        if self.best_threshold is not None:
            record["best"] = self.at(self.best_threshold).to_dict("records")[0]
        return record

    def _with_miss(self, bounds: HarmBounds) -> dict[str, object]:
        miss = None if self.harm is None else bounds.miss(self.harm.value)
        return bounds.to_dict() | {"miss": miss}


def _flat(effects: Effects) -> dict[str, object]:
    row: dict[str, object] = {}
    for name, value in effects.to_dict().items():
        if isinstance(value, Estimate):
            row |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        elif value is not None:
            row[name] = value
    return row
