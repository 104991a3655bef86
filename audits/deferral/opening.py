"""The first box of the deferral audit: its answer, its brief and its advice."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.answers.sentences import data_sizes, in_score_units, limit_text, refusal, score_noun
from audits.answers.words import Words
from audits.deferral.curves import DeferralCurves
from audits.deferral.result import DeferralAudit
from scm.report import Brief, Tone
from scm.report.numbers import banded, percent, rounded_up, share_text, typed

_ROUNDING = float(np.finfo(np.float32).eps)
"""More than the relative error of a percentage that was read as a share."""


def threshold_text(audit: DeferralAudit, threshold: float) -> str:
    """A certified threshold in as few digits as defer the same cases."""
    threshold = float(threshold)
    points = audit.breakpoints()
    low = audit.certificate.low
    if threshold == points[0] and low is not None and math.isfinite(threshold):
        # It defers nobody, and nor does any lower one.
        shorter = -float(rounded_up(-threshold, math.inf))
        if shorter >= low:
            return typed(shorter)
    following = float(np.append(points[points > threshold], np.inf)[0])
    if audit.data.scores_were == "percentages" and audit.data.classifier_confidence is None:
        # 95.1 / 100 is just under 0.951, which defers that score although the rule "at least 95.1%" would not.
        threshold = min(threshold * (1 + _ROUNDING), (threshold + following) / 2)
    return rounded_up(threshold, following)


@dataclass(frozen=True, eq=False)
class Opening:
    """What an `audit` says first, in the reader's words."""

    audit: DeferralAudit

    @cached_property
    def words(self) -> Words:
        data = self.audit.data
        return Words.of(self.audit.naming, data.source, data.classes)

    @cached_property
    def best(self) -> Mapping[str, float] | None:
        """The figures at the threshold that the page is about. There is none if the answer is withheld."""
        audit = self.audit
        if audit.best_threshold is None or audit.withheld_by:
            return None
        return self._at(audit.best_threshold)

    @cached_property
    def threshold(self) -> str | None:
        """That threshold, as every part of the page prints it."""
        return None if self.best is None else threshold_text(self.audit, self.best["threshold"])

    def answer(self) -> str:
        audit = self.audit
        cases = self.words.cases
        if audit.withheld_by:
            harm = percent(self._at(-np.inf)["harm"])
            return f"Deferral may harm. {audit.guarantee} As these data stand, never deferring harms {harm} of {cases}."
        best = self.best
        if best is None or audit.certificate.low is None:
            return f"Deferral may harm. {refusal(audit.certificate)[0]}"
        lowest = threshold_text(audit, audit.certificate.low)
        opening = f"Thresholds of {lowest} and above harm {limit_text(audit.certificate, cases)}."
        if audit.certificate.confidence is None:
            opening += " A threshold's true harm may exceed that limit."
        return (
            f"{opening}\nThe most accurate of them is {self.threshold}. It defers {percent(best['rejection_rate'])} of "
            f"{cases} and harms {banded(best['harm'], best['harm_low'], best['harm_high'])}. Accuracy is "
            f"{percent(best['accuracy'])}, against {percent(audit.data.success.mean())} for {self.words.people} alone."
        )

    def brief(self) -> Brief:
        words = self.words
        return Brief(
            tested=f"The classifier answers when {self._condition()}. It defers the other {words.cases}.",
            compared_with=f"The {words.person} answers every {words.case} alone.",
            who=self._who(),
            harm=(
                f"The {words.person} would have picked the true label{words.aside('label')}, and the classifier's "
                f"answer{words.aside('classifier_answer')} is wrong."
            ),
            accuracy=self._accuracy(),
            data=data_sizes(self.audit.data, words),
            rests_on=f"The {words.person} answers a deferred {words.case} just as they would have done anyway.",
            next_step=self.advice[1],
        )

    def for_analyst(self) -> list[str]:
        audit = self.audit
        advice = [] if audit.certificate or audit.withheld_by else refusal(audit.certificate)[1]
        roles = ("id", "label", "prediction", "person", "confidence_column", "classifier_answer")
        return advice + self.words.unused(*roles)

    @cached_property
    def advice(self) -> tuple[Tone, str]:
        audit = self.audit
        words = self.words
        by_hand = f"{words.people} answer every {words.case}"
        if audit.withheld_by:
            return "caution", "Mend the data as the warnings say."
        if self.best is None:
            needed = audit.certificate.instances_needed or len(audit.data) + 1
            return "caution", f"Collect at least {words.count_cases(needed)}. Until then, let {by_hand}."
        if audit.data.at_chance:
            return "caution", "Check the data before anything else, as the warning says."
        if self.best["rejection_rate"] == 1:
            return "bad", f"Let {by_hand}: within this limit, the classifier adds nothing to their accuracy."
        if audit.data.panel.too_few:
            more = f"collect answers from more {words.people} to learn its accuracy"
            return "caution", f"Use the threshold {self.threshold}, and {more}."
        limit = share_text(audit.certificate.alpha)
        return "good", f"If you accept the chosen limit of {limit}, use the threshold {self.threshold}, and monitor it."

    def _condition(self) -> str:
        data = self.audit.data
        threshold = self.threshold
        if data.classifier_confidence is not None:
            column = self.words.column("confidence_column")
            confidence = "its confidence" if column is None else f"its confidence ({column})"
            return f"{confidence} is at least {threshold or 'the threshold'}"
        score = f"its answer's {score_noun(data.scores_were)}"
        if data.scores_are == "nonconformity":
            limit = "" if threshold is None else f"{typed(-float(threshold))}, which is "
            return f"{score} is at most {limit}minus the threshold"
        if threshold is None:
            return f"{score} is at least the threshold"
        return f"{score} is at least {in_score_units(threshold, data.scores_were)}"

    def _who(self) -> str:
        """Which cases the classifier gets wrong is known. Which of them a new person would have got right is not."""
        audit = self.audit
        words = self.words
        wrong = ~audit.data.classifier_right
        if self.best is None:
            errors = f"the {wrong.sum():,} of {words.count_cases(len(wrong))} that the classifier gets wrong"
            if not wrong.any():
                return f"The classifier gets no {words.case} here wrong, though it may a new one."
            return f"Only {errors} can be, and only if they are not deferred."
        answered = ~audit.defers(DeferralCurves(audit.data).confidence)
        if not answered.any():
            return f"No {words.case} here, since all of them are deferred."
        if not (wrong & answered).any():
            right = f"the classifier gets all {answered.sum():,} that it answers right"
            return f"No {words.case} here, since {right}. A new one may be."
        return (
            f"The classifier answers {words.count_cases(int(answered.sum()))} and gets {(wrong & answered).sum():,} "
            f"wrong. Each such error harms if the {words.person} would have been right."
        )

    def _accuracy(self) -> str:
        data = self.audit.data
        classifier = f"The classifier alone is right on {percent(data.classifier_right.mean())}."
        if self.best is None or self.best["rejection_rate"] == 1:
            alone = f"{percent(data.success.mean())} of {self.words.cases}"
            return f"Alone, {self.words.people} are right on {alone}. {classifier}"
        benefit = f"{percent(self.best['benefit'])} of {self.words.cases} that benefit"
        return f"It cannot show the harm, which it nets against the {benefit}. {classifier}"

    def _at(self, threshold: float) -> Mapping[str, float]:
        return {str(name): value for name, value in self.audit.at(threshold).iloc[0].items()}
