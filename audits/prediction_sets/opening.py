"""The first box of the prediction-set audit: its answer, its brief and its advice."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.answers.sentences import data_sizes, limit_text, refusal
from audits.answers.words import Words
from audits.prediction_sets.result import SetAudit
from audits.prediction_sets.rule import close_calls, cut_offs, has_cut_off, labels_shown, threshold_text
from scm.prediction_sets.predictors import TopK
from scm.report import Brief, Tone
from scm.report.numbers import banded, ends, percent, share_text

_CLEAR_GAIN = 0.03
"""Sets whose lower bound adds less than this to people's accuracy are called a help only if their interval shows it."""
_SPLIT_FINDS_MORE = (
    'The paper\'s `method="split"` certifies smaller sets here. For its guarantee, confirm them on new cases.'
)
_CLOSE_CALLS = (
    "Of labels that tie, the one in the first column ranks higher, and a sum of scores is rounded by the computer. "
    "To get just the audited sets, make them with the saved policy and not by hand."
)


def harm_means(words: Words, severity: Sequence[float] = ()) -> str:
    harm = f"The {words.person} picks the true label{words.aside('label')} unaided, and would miss it with the set."
    return f"{harm} Each such miss is weighted by its severity." if weighting(severity) else harm


def weighting(severity: Sequence[float]) -> str:
    """What follows a share of cases, if the classes have a `severity` that makes it no plain share."""
    return " (weighted by severity)" if any(weight != 1 for weight in severity) else ""


def unaided(words: Words) -> str:
    return f"The same {words.person} on the same {words.case}, choosing among all labels."


def lacking_the_label(words: Words, left_out: int, n: int) -> str:
    """Who is harmed under either assumption."""
    among = f"{left_out:,} of {words.count_cases(n)} whose set lacks the true label"
    return f"Those who would be right alone on the {among}."


def only_bounded(lower: float, upper: float) -> str:
    """What to add to a predicted accuracy, unless its bounds read the same."""
    if percent(lower) == percent(upper):
        return ""
    return f" Sampling error aside, the answers put it between {percent(lower)} and {percent(upper)}."


def violation_text(audit: SetAudit, violation: float) -> str:
    """A share of people under one assumption, and a fall in a chance under the other.

    It is rounded down, so that the figure shown is itself tolerated.
    """
    decimals = 3 if violation < 1e-4 else 2
    figure = f"{math.floor(round(violation * 10 ** (decimals + 2), 9)) / 10**decimals:.{decimals}f}"
    return f"{figure}%" if audit.target.assume == "counterfactual" else f"{figure} points"


@dataclass(frozen=True, eq=False)
class Opening:
    """What an `audit` says first, in the reader's `words`."""

    audit: SetAudit
    words: Words

    @cached_property
    def best(self) -> Mapping[str, float] | None:
        """The figures at the threshold that the page is about. There is none if the answer is withheld."""
        return None if self.audit.withheld_by else self.audit.best

    @cached_property
    def threshold(self) -> str | None:
        """That threshold, as every part of the page prints it."""
        if self.best is None:
            return None
        return threshold_text(self.audit.curves, self.audit.certificate, self.best["threshold"])

    def answer(self) -> str:
        audit = self.audit
        cases = self.words.cases + weighting(audit.curves.severity.tolist())
        if audit.withheld_by:
            harm = percent(self._smallest["harm_lower"])
            smallest = f"As these data stand, the smallest sets harm at least {harm} of {cases}."
            return f"The sets may harm. {audit.guarantee} {smallest}"
        if self.best is None:
            return f"The sets may harm. {refusal(audit.certificate)[0]}"
        certified = audit.certificate.range_text(self.threshold)
        limit = limit_text(audit.certificate, cases)
        is_one = certified == self.threshold
        if self._is_full and is_one:
            return f"The sets may harm. Only full sets, which are the same as no help, are certified to harm {limit}."
        opening = f"Thresholds from {certified} harm {limit}."
        if is_one:
            opening = f"Only the threshold {certified} is certified to harm {limit}."
        if audit.certificate.confidence is None:
            opening += " A threshold's true harm may exceed that limit."
        if not self._helps:
            opening += " It does not clearly help." if is_one else " But none of them clearly helps."
        if self._is_full:
            return f"{opening}\nThe most accurate is {self.threshold}, whose full sets are the same as no help."
        column = audit.target.column
        harm = banded(self.best[column], self.best[f"{column}_low"], self.best[f"{column}_high"])
        if audit.target.assume == "interventional":
            harm = f"at most {harm}"
        chosen = "It" if is_one else f"The most accurate is {self.threshold}{self._as_cut_off()}. It"
        return (
            f"{opening}\n{chosen} harms {harm} of {cases}, and predicted accuracy is "
            f"{percent(self.best['accuracy'])}, against {percent(audit.human_accuracy)} alone."
        )

    def brief(self) -> Brief:
        return Brief(
            tested=self._tested(),
            compared_with=unaided(self.words),
            who=self._who() + self._worst_subgroup(),
            harm=harm_means(self.words, self.audit.curves.severity.tolist()),
            accuracy=self._accuracy(),
            data=data_sizes(self.audit.curves.data, self.words),
            rests_on=self._rests_on(),
            next_step=self.advice[1],
        )

    def for_analyst(self) -> list[str]:
        audit = self.audit
        advice = [] if audit.certificate or audit.withheld_by else refusal(audit.certificate)[1]
        if self.advice[0] == "bad" and self._split_finds_more():
            advice.append(_SPLIT_FINDS_MORE)
        if self._close_calls:
            advice.append(_CLOSE_CALLS)
        return advice + self.words.unused("id", "label", "prediction", "person", "by")

    @cached_property
    def advice(self) -> tuple[Tone, str]:
        audit = self.audit
        data = audit.curves.data
        threshold = self.threshold
        if audit.withheld_by:
            return "caution", "Mend the data as the warnings say."
        if needed := audit.certificate.instances_needed:
            collect = f"Collect at least {self.words.count_cases(needed)}."
            return "caution", f"{collect} Until then, show all labels, which harms nobody."
        if data.at_chance:
            return "caution", "Check the data before anything else, as the warning says."
        if not self._helps and self._may_help:
            return "caution", f"Measure accuracy at the threshold {threshold} in a pilot. These answers only bound it."
        if not self._helps:
            advice = "Show all labels, which harms nobody. To gain more, improve the classifier or allow more harm."
            return "bad", advice
        everyone = audit.all_groups
        if everyone is not None and audit.best_threshold is not None and audit.best_threshold not in everyone:
            if everyone:
                return "caution", self._for_every_subgroup(everyone.range_text())
            return "caution", f"The threshold {threshold} is certified overall, but none is for every subgroup."
        if data.panel.too_few:
            more = f"collect answers from more {self.words.people} to learn its accuracy"
            return "caution", f"Use the threshold {threshold}, and {more}."
        accepted = f"If you accept the chosen limit of {share_text(audit.certificate.alpha)}"
        return "good", f"{accepted} and the assumption above, use the threshold {threshold} in a pilot, and monitor it."

    def _for_every_subgroup(self, certified: str) -> str:
        advice = f"To protect every subgroup, choose a threshold from {certified}"
        if not has_cut_off(self.audit.curves):
            return f"{advice}."
        lowest = certified.split()[0]
        (cut_off,) = cut_offs(self.audit.curves, [lowest])
        return f"{advice}. At {lowest} the cut-off is {cut_off}."

    def _as_cut_off(self) -> str:
        if self.threshold is None or not has_cut_off(self.audit.curves):
            return ""
        return f", which is a cut-off of {cut_offs(self.audit.curves, [self.threshold])[0]}"

    def _tested(self) -> str:
        curves = self.audit.curves
        threshold = None if self._is_full else self.threshold
        rule = f"Each {self.words.person} must choose from a set: {labels_shown(curves, threshold)}."
        if self.best is not None and not self._is_full and not isinstance(curves.predictor, TopK):
            rule += f" That is {self.best['set_size']:.2f} of the {len(curves.data.classes):,} labels on average."
        if self._close_calls:
            rule += f" Ties or rounding decide the set of {self.words.count_cases(self._close_calls)}."
        return rule

    @cached_property
    def _close_calls(self) -> int:
        return 0 if self.threshold is None else close_calls(self.audit.curves, self.threshold)

    def _who(self) -> str:
        """Which sets lack the label is known. Which of those cases a new person would have got right is not."""
        words = self.words
        n = len(self.audit.curves.data)
        best = None if self._is_full else self.best
        row = best or self._smallest
        left_out = round((1 - row["coverage"]) * n)
        who = lacking_the_label(words, left_out, n)
        if not left_out:
            who = f"Every set here holds the true label, though one for a new {words.case} may not."
        if best is None:
            return f"Nobody with full sets. With the smallest, {who[0].lower()}{who[1:]}"
        if self.audit.target.assume == "counterfactual":
            return who
        (narrowed,) = self.audit.curves.narrowed(np.ones(n), [best["threshold"]])
        return f"{who} Some may be harmed on the {round(narrowed * n):,} with a narrowed set." if narrowed else who

    def _worst_subgroup(self) -> str:
        audit = self.audit
        if self.best is None or len(audit.group_certificates) < 2:
            return ""
        worst = audit.groups().nlargest(1, audit.target.column).iloc[0]
        if not worst[audit.target.column]:
            return ""
        figure = "Estimated harm" if audit.target.assume == "counterfactual" else "The upper bound on harm"
        where = f"{self.words.column('by') or 'the subgroup'} is {self.words.group(worst['group'])}"
        return f" {figure} is highest where {where}, at {percent(worst[audit.target.column])}."

    def _accuracy(self) -> str:
        audit = self.audit
        classifier = f"The classifier alone is right on {percent(audit.classifier_accuracy)}."
        if self.best is None or self._is_full:
            alone = f"{percent(audit.human_accuracy)} of {self.words.cases}"
            return f"Alone, {self.words.people} are right on {alone}. {classifier}"
        best = self.best
        bounded = only_bounded(best["accuracy_lower"], best["accuracy_upper"])
        interval = ends(best["accuracy_low"], best["accuracy_high"])
        return (
            f"It cannot show the harm, since it nets gains against losses. With the sets it is predicted, not "
            f"measured (95% interval: {interval}).{bounded}"
        )

    def _rests_on(self) -> str:
        if self.audit.target.assume == "counterfactual":
            basis = (
                "Counterfactual monotonicity: whoever is right alone stays right with any set that holds the true "
                "label. No data can confirm it."
            )
            failure = "over {} of those who are right alone and get a narrowed set go wrong with it"
        else:
            basis = (
                "Interventional monotonicity: a smaller set that holds the true label never lowers the chance of a "
                "right answer."
            )
            failure = "narrowed sets lower that chance by over {}"
        if self.best is None or self._is_full:
            return basis
        tolerated = self.best["tolerated_violation"]
        if tolerated >= 1:
            return f"{basis} At this threshold no violation could take harm over the limit."
        return f"{basis} The certificate may fall if {failure.format(violation_text(self.audit, tolerated))}."

    @cached_property
    def _smallest(self) -> Mapping[str, float]:
        curves = self.audit.curves
        return {str(name): value for name, value in curves.at(curves.span[0]).iloc[0].items()}

    @property
    def _is_full(self) -> bool:
        """Whether the most accurate threshold shows every label on any case, and not only on these."""
        curves = self.audit.curves
        classes = len(curves.data.classes)
        if self.best is None or self.best["set_size"] < classes:
            return False
        return self.best["threshold"] >= curves.predictor.span(classes)[1]

    @property
    def _helps(self) -> bool:
        if self.best is None:
            return False
        alone = self.audit.human_accuracy
        return self.best["accuracy_lower"] - alone >= _CLEAR_GAIN or self.best["accuracy_low"] > alone

    @property
    def _may_help(self) -> bool:
        """Whether a clear gain is predicted, which the bounds on accuracy leave open."""
        return self.best is not None and self.best["accuracy"] - self.audit.human_accuracy >= _CLEAR_GAIN

    def _split_finds_more(self) -> bool:
        """It can, in a narrow valley between unsafe thresholds."""
        audit = self.audit
        if not audit.target.is_summed:
            return False
        low = replace(audit.target, method="split").certify(audit.curves).low
        return low is not None and low not in audit.certificate
