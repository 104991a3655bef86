"""A policy as it is stored: its numbers, and which columns of a table it reads."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, PlainSerializer, model_validator

from audits.answers.cases import first_choice
from audits.answers.class_columns import TOTALS, read_scores
from audits.answers.join import class_of
from audits.answers.scores import SCORE_KINDS, checked_scores, off_total
from audits.tables.matrices import columns_of
from audits.tables.table import Table
from scm.errors import InputError, check_choice, quoted
from scm.policy import DeferralPolicy, SetPolicy, TreatmentPolicy
from scm.prediction_sets.predictors import APS, SAPS, Nonconformity, ScoreThreshold, SetPredictor, TopK
from scm.report.numbers import significant

PREDICTORS: dict[str, SetPredictor] = {
    "threshold": ScoreThreshold(),
    "top-k": TopK(),
    "aps": APS(),
    "randomised-aps": APS(randomised=True),
    "nonconformity": Nonconformity(),
}
"""The predictors that a name alone describes. SAPS also has a weight."""

OUTSIDE = 0.1
"""The share of new scores that may lie outside the audited ones before the user hears of it."""


def _from_json(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        raise ValueError("NaN is no threshold")
    return float(str(value)) if value in ("inf", "-inf") else value


def _to_json(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


Threshold = Annotated[float, BeforeValidator(_from_json), PlainSerializer(_to_json)]
"""JSON has no infinity, so it is stored as the text "inf" or "-inf"."""


class Stored(BaseModel):
    """A frozen part of a saved policy. Keys that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True)


class _Rule(Stored):
    threshold: Threshold
    precision: Literal["float64", "float32"]


class _ClassifierRule(_Rule):
    classes: tuple[str, ...] = Field(min_length=2)
    scores_are: str

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        check_choice("scores_are", self.scores_are, SCORE_KINDS)
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        return self

    def scores(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """The table's scores in the order of the classes, as the audit saw its own."""
        kind = scores_are or self.scores_are
        check_choice("scores_are", kind, SCORE_KINDS)
        if (kind == "nonconformity") != (self.scores_are == "nonconformity"):
            raise InputError(f"The policy was certified on {self.scores_are} scores, so it cannot use {kind} ones.")
        columns = self._columns(table, kind)
        used = set(columns)
        others = [name for name in table.columns if name not in used and table.is_numeric(name)]
        advice = f"The policy has the classes {quoted(self.classes)}, and holds for no others."
        matrix = read_scores(table, columns, kind, advice=advice if others else "")
        if kind not in TOTALS and others:
            table.note(f"which has numbers in {quoted(others)} too: those columns are not read as classes. {advice}")
        if scores_are is None and kind not in (*TOTALS, "nonconformity") and _are_probabilities(matrix):
            raise InputError(
                f"{table.source} seems to hold probabilities, and the policy was certified on {kind}. Say which these "
                "are with `scores_are`."
            )
        return checked_scores(matrix, kind)

    def answers(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """The column number of the class that the classifier answers."""
        return first_choice(self.scores(table, scores_are), self.scores_are)

    def confidence(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """How sure the classifier is of that answer."""
        scores = self.scores(table, scores_are)
        own = scores[np.arange(len(table)), self._answers_from(table, scores)]
        return np.asarray(-own if self.scores_are == "nonconformity" else own)

    def _answers_from(self, table: Table, scores: np.ndarray) -> np.ndarray:
        return first_choice(scores, self.scores_are)

    def _columns(self, table: Table, kind: str) -> list[str]:
        if not table.headerless:
            return columns_of(table, self.classes, TOTALS.get(kind))
        if len(table.columns) != len(self.classes):
            raise InputError(f"{table.source} has {len(table.columns)} columns for {len(self.classes)} classes.")
        return table.columns


class SetRule(_ClassifierRule):
    """Which labels each case's set holds."""

    predictor: Literal["threshold", "top-k", "aps", "randomised-aps", "saps", "nonconformity"]
    weight: FiniteFloat | None = None
    seed: int = Field(ge=0)

    @model_validator(mode="after")
    def _check_predictor(self) -> Self:
        if (self.predictor == "saps") != (self.weight is not None):
            raise ValueError("saps has a weight, and no other predictor has")
        self._predictor()
        return self

    def _predictor(self) -> SetPredictor:
        return PREDICTORS[self.predictor] if self.weight is None else SAPS(self.weight)

    @property
    def policy(self) -> SetPolicy:
        return SetPolicy(self._predictor(), self.threshold, self.seed, self.precision, self.classes)

    def decide(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """Boolean (n, classes) masks of the labels in each set."""
        return self.policy.decide(self.scores(table, scores_are))


class DeferralRule(_ClassifierRule):
    """Which cases go to the person. The answer and its confidence come from the scores, or from columns."""

    confidence_column: str | None = None
    classifier_answer: str | None = None

    @property
    def policy(self) -> DeferralPolicy:
        return DeferralPolicy(self.threshold, self.precision)

    def answers(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """The column number of the class that the classifier answers."""
        if self.classifier_answer is not None:
            return class_of(table, self.classifier_answer, self.classes)
        return super().answers(table, scores_are)

    def confidence(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """How sure the classifier is of that answer."""
        if self.confidence_column is not None:
            return table.numbers(self.confidence_column, allow_infinite=True)
        return super().confidence(table, scores_are)

    def _answers_from(self, table: Table, scores: np.ndarray) -> np.ndarray:
        return super()._answers_from(table, scores) if self.classifier_answer is None else self.answers(table)

    def decide(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """Whether each case is deferred."""
        return self.policy.decide(self.confidence(table, scores_are))


class Audited(Stored):
    """What a treatment policy was compared with, and on which outcome. `good_outcome` is 1 if higher is better.

    Usual care treats "all", "none", those marked in the "column" `usual_column`, or is as "given" by somebody's choice.
    `outcome_range` holds the lowest and the highest audited outcome, if that is a number. `population` says
    whom the answer was for, if sampling weights or a target made them others than the audited rows. `duration`
    is the `horizon` with its unit, if the audited table gave that.
    """

    usual_care: Literal["all", "none", "column", "given"]
    usual_column: str | None = None
    outcome: str
    good_outcome: Literal[0, 1]
    numeric: bool = False
    outcome_range: tuple[FiniteFloat, FiniteFloat] | None = None
    horizon: FiniteFloat | None = None
    competing_is: Literal["bad", "good"] | None = None
    population: str | None = None
    duration: str | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's audit was of its own rows, and recorded no unit of time."""
        super().__setstate__(state)
        vars(self).setdefault("population", None)
        vars(self).setdefault("duration", None)

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if (self.usual_care == "column") != (self.usual_column is not None):
            raise ValueError("usual care names a column if it is in one, and only then")
        if self.outcome_range is not None and self.outcome_range[0] >= self.outcome_range[1]:
            raise ValueError("the outcome's range must run from a lower number to a higher one")
        return self

    @property
    def coding(self) -> str:
        """How to turn event times into the outcome that `monitor` reads, or "" if the audit had none."""
        if self.horizon is None:
            return ""
        when = f"by time {self.horizon:g}" if self.duration is None else f"within {self.duration}"
        coding = (
            f"The policy was certified on event times, so the outcome must be 1 for the event {when}, 0 for none, "
            "and empty for everyone who came less than that long ago."
        )
        if self.competing_is is None:
            return coding
        if (self.competing_is == "good") == self.good_outcome:
            return f"{coding} Count a competing event as 1 too, or it would pass for the event's absence."
        return f"{coding} Count a competing event as 0."


class TreatmentRule(_Rule):
    """Who is treated, by the column `score`. `score_range` holds the lowest and the highest audited score.

    `audited` is None in a policy that was saved before hold-outs could be watched. `no_score` is what people with no
    score get, and `no_score_share` is their share in the audit. Without such a rule, everyone needs a score.
    """

    score: str
    treat: Literal["above", "below"]
    score_range: tuple[FiniteFloat, FiniteFloat]
    audited: Audited | None = None
    no_score: Literal["usual", "treated", "untreated"] | None = None
    no_score_share: float | None = Field(default=None, ge=0, le=1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle records nothing of the audit, or of people with no score."""
        super().__setstate__(state)
        for name in ("audited", "no_score", "no_score_share"):
            vars(self).setdefault(name, None)

    @model_validator(mode="after")
    def _check_no_score(self) -> Self:
        if self.no_score is not None and (self.no_score_share is None or self.audited is None):
            raise ValueError("a rule for people with no score needs their audited share, and what was audited")
        return self

    @property
    def policy(self) -> TreatmentPolicy:
        return TreatmentPolicy(self.threshold, self.treat)

    def scores(self, table: Table) -> np.ndarray:
        """The table's scores, as precise as the audit's. They are NaN where missing, if there is a rule for that."""
        scores = table.numbers(self.score, allow_missing=True)
        if self.no_score is None:
            problem = (
                "is missing, and the policy has no rule for people with no score. Fill it in, or audit again with "
                "`no_score` (--no-score) and save that policy."
            )
            table.refuse(self.score, np.isnan(scores), problem)
        return scores.astype(np.float32) if self.precision == "float32" else scores

    def decide(self, table: Table, scores_are: str | None = None) -> np.ndarray:
        """Whether each person is treated. It masks those who are left to a usual care that is not known."""
        if scores_are is not None:
            raise InputError("A treatment policy reads one score as it is. Leave `scores_are` out.")
        scores = self.scores(table)
        low, high = self.score_range
        outside = (scores < low) | (scores > high)
        unscored = np.isnan(scores)
        if outside.sum() > OUTSIDE * np.count_nonzero(~unscored):
            table.note(
                f"{table.point_at(self.score, outside)} is outside the audited scores, {significant(low)} to "
                f"{significant(high)}. Check that this is the same model's score, in the same unit."
            )
        if self.no_score == "usual" and unscored.any():
            self.require_usual(table, "Those with no score")
        return as_decisions(self.assigned(table))

    def assigned(self, table: Table) -> np.ndarray:
        """Each person's treatment under the policy: 1.0, 0.0, or NaN where that is a usual care that is not known."""
        scores = self.scores(table)
        treated = self.policy.decide(scores).astype(float)
        unscored = np.isnan(scores)
        if unscored.any():
            treated[unscored] = self.usual(table)[unscored] if self.no_score == "usual" else self.no_score == "treated"
        return treated

    def usual(self, table: Table) -> np.ndarray:
        """Each person's treatment under usual care: 1.0, 0.0, or NaN where neither the policy nor the table says."""
        audited = self.audited
        if audited is not None and audited.usual_care in ("all", "none"):
            return np.full(len(table), float(audited.usual_care == "all"))
        if audited is None or audited.usual_column is None or not table.has(audited.usual_column):
            return np.full(len(table), np.nan)
        return table.binary(audited.usual_column, allow_missing=True, arms=True)

    def require_usual(self, table: Table, who: str) -> None:
        """Refuse a table without the column of usual care, if there is one. `who` are the people who need it."""
        column = None if self.audited is None else self.audited.usual_column
        if column is not None and not table.has(column):
            raise InputError(
                f"{table.source} has no column {column!r}, from which the audit took each person's usual care. {who} "
                "need it."
            )

    @property
    def for_no_score(self) -> str:
        """What people with no score get, as the end of a sentence about them."""
        return "get usual care" if self.no_score == "usual" else f"are {self.no_score}"


def as_decisions(treatments: np.ndarray) -> np.ndarray:
    """Whether each of these is 1. It is a masked array if any is NaN."""
    unknown = np.isnan(treatments)
    return np.ma.masked_array(treatments == 1, unknown) if unknown.any() else np.asarray(treatments == 1)


def _are_probabilities(matrix: np.ndarray) -> bool:
    return bool(matrix.min() >= 0 and not off_total(matrix).any())
