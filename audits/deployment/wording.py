"""A saved policy in words, for the pages of `apply` and `monitor`."""

from __future__ import annotations

import math

import numpy as np

from audits.deployment.rules import DeferralRule, SetRule, TreatmentRule
from scm.report import Naming
from scm.report.numbers import significant, typed, typed_within

HARM_IS = {
    "sets": "A case that a person would have got right alone, and gets wrong when choosing from the set.",
    "deferral": "A case that a person would have got right, and that the classifier answers wrongly in their place.",
    "treatment": "A worse mean outcome, over everyone, once the score decides who is treated.",
}
POLICY_TERMS = {
    "calibration": "The cases on which the policy was audited and its threshold was chosen.",
    "deferred": "Handed to a person, so that the classifier does not answer it.",
    "usual care": "What people would get without the policy. The audit compared the policy with it.",
}
PICKED = "picked after the fact"
_A_SET = "a set (a list of labels)"
_PREDICTORS = {
    "top-k": "the rule of the top k labels",
    "aps": "the rule of adaptive sets (APS)",
    "randomised-aps": "the rule of randomised adaptive sets (APS)",
    "saps": "the rule of sorted adaptive sets (SAPS)",
    "nonconformity": "its nonconformity score",
}


def rule_text(rule: SetRule | DeferralRule | TreatmentRule, naming: Naming) -> str:
    """What the policy does, as the end of a sentence."""
    if isinstance(rule, TreatmentRule):
        others = "" if rule.no_score is None else f" Those with no score {rule.for_no_score}."
        return f"treat those whose {side_text(rule, naming, treated=True)}.{others}"
    if isinstance(rule, DeferralRule):
        return _deferral_text(rule, naming)
    if rule.predictor != "threshold":
        admitted = "every other one"
        if math.isfinite(rule.threshold):
            admitted = f"each that {_PREDICTORS[rule.predictor]} admits at {_number(rule.threshold, rule.precision)}"
        return f"give each case {_A_SET} that holds the top label, and {admitted}."
    if rule.threshold >= 1:
        return f"give each case {_A_SET} that holds every label."
    cut_off = round(1 - rule.threshold, 15)
    least = significant(cut_off)
    if not _is_short(cut_off, rule.precision):
        # It is rounded down, since the label that set the threshold has this very probability.
        least = f"about {typed_within(cut_off, -math.inf, cut_off, 6)}"
    return f"give each case {_A_SET} that holds the top label, and each with a probability of at least {least}."


def side_text(rule: TreatmentRule, naming: Naming, *, treated: bool) -> str:
    """The scores that the policy treats, or those that it does not, to follow the word "whose"."""
    side = "above" if (rule.treat == "above") == treated else "at most"
    return f"{naming(rule.score)} is {side} {_number(rule.threshold, rule.precision)}"


def usual_care_text(rule: TreatmentRule, naming: Naming) -> str:
    """Usual care, and what it is if the policy records that."""
    audited = rule.audited
    if audited is None:
        return "usual care"
    if audited.usual_column is not None:
        return f"usual care, as {naming(audited.usual_column)} records it"
    what = {"all": "treats everyone", "none": "gives nobody this treatment", "given": "is the care-giver's own choice"}
    return f"usual care, which {what[audited.usual_care]}"


def changed_text(rule: TreatmentRule, naming: Naming) -> str | None:
    """Whose treatment the policy changes and how, in the score's terms. None if the score alone does not say."""
    usual = None if rule.audited is None else rule.audited.usual_care
    if usual not in ("all", "none"):
        return None
    gains = usual == "none"
    unscored = " or missing" if rule.no_score == ("treated" if gains else "untreated") else ""
    return f"whose {side_text(rule, naming, treated=gains)}{unscored}, who {'get' if gains else 'lose'} the treatment"


def so_far(total: int, known: int, rows: str, truth: str, subgroup: str | None) -> str:
    """How many `rows` there have been, and of how many the `truth` is known."""
    some = "all" if known == total else f"{known:,} of them"
    numbered = "" if subgroup is None else " Rows are numbered among those kept."
    return f"The {rows} since deployment: {total:,}, {some} with {truth}.{numbered}"


def _deferral_text(rule: DeferralRule, naming: Naming) -> str:
    """A certified threshold can lie a hair above a confidence that many cases share. Those cases are deferred."""
    if rule.threshold == math.inf:
        return "defer every case to a person."
    if rule.threshold == -math.inf:
        return "defer no case."
    confidence = naming.words_for(rule.confidence_column) or "the classifier's confidence"
    kind = np.dtype(rule.precision).type
    before = float(np.nextafter(kind(rule.threshold), kind(-np.inf)))
    if _is_short(before, rule.precision):
        return f"defer a case when {confidence} is at most {_number(before, rule.precision)}."
    return f"defer a case when {confidence} is below {_number(rule.threshold, rule.precision)}."


def _number(value: float, precision: str) -> str:
    """With every digit that its precision has, so that the printed rule makes the same decisions."""
    return typed(str(np.dtype(precision).type(value)))


def _is_short(value: float, precision: str) -> bool:
    kind = np.dtype(precision).type
    return bool(kind(f"{value:.6g}") == kind(value)) and not 0 < abs(value) < 1e-30
