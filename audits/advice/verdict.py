"""The first box of an advice audit: its answer, its tone and what to do."""

from __future__ import annotations

import math

from audits.advice.result import AdviceAudit
from audits.checks import no_promise
from audits.inference.certificates import Certificate
from scm.report import Brief, Tone
from scm.report.numbers import ends, percent, points, share_text, with_level


def answer(audit: AdviceAudit) -> str:
    if audit.withheld_by:
        return _withheld(audit)
    sentences = [_harm(audit), _accuracy(audit)]
    if audit.certificate is not None:
        sentences.append(rule(audit, audit.certificate))
    return " ".join(sentences)


def tone(audit: AdviceAudit) -> Tone:
    """Green needs a limit on harm, since nearly all advice harms someone."""
    if audit.overall.accuracy_change.high < 0:
        return "bad"
    if not audit.certificate or audit.withheld_by:
        return "caution"
    if audit.lowest_threshold == math.inf:
        return "bad" if audit.paired else "caution"
    if _is_always_certified(audit) and audit.overall.accuracy_change.low > 0 and not audit.warnings:
        return "good"
    return "caution"


def brief(audit: AdviceAudit) -> Brief:
    if audit.paired:
        compared_with = "The same person's answer to the same case, just before the advice."
        rests_on = "The first answer being what they would have said alone, and not swaying their final answer."
    else:
        compared_with = "Other cases, answered without advice. No answer is seen both ways, so harm has bounds only."
        rests_on = "Advice having been assigned at random."
    return Brief(
        harm="An answer that would have been right without the advice, and is wrong with it.",
        compared_with=compared_with,
        rests_on=rests_on,
        next_step=_next_step(audit),
    )


def rule(audit: AdviceAudit, certificate: Certificate) -> str:
    """What the certificate allows."""
    if not certificate:
        return repr(certificate)
    limit = share_text(certificate.alpha)
    promise = "on average over studies like this one"
    if certificate.confidence is not None:
        promise = f"with probability {share_text(certificate.confidence)}"
    if _is_always_certified(audit):
        when = "always shown" if _shows_all(audit) else "shown whenever the model's confidence is known"
        return f"Harm stays within {limit}, {promise}, even if advice is {when}."
    lowest = audit.lowest_threshold
    if lowest == math.inf:
        return f"No confidence in these data is high enough to certify that harm stays within {limit}."
    shown = percent(audit.at(lowest)["shown"].iloc[0])
    return (
        f"Harm stays within {limit}, {promise}, if advice is shown only when the model's confidence in it is at least "
        f"{threshold_text(audit, lowest)}, which is on {shown} of cases."
    )


def threshold_text(audit: AdviceAudit, threshold: float) -> str:
    """The shortest spelling that is certified, and shows advice on the same rows."""
    for digits in range(3, 17):
        text = f"{threshold:.{digits}g}"
        if float(text) == threshold or _serve_alike(audit, float(text), threshold):
            return f"{float(text) + 0.0:.15g}"
    return repr(threshold)


def _serve_alike(audit: AdviceAudit, first: float, second: float) -> bool:
    both = audit.at([first, second])
    return bool(both["shown"].nunique() == 1 and both["certified"].all())


def _is_always_certified(audit: AdviceAudit) -> bool:
    return bool(audit.at()["certified"].iloc[0])


def _shows_all(audit: AdviceAudit) -> bool:
    """No threshold shows advice on a case that has no confidence."""
    return bool(audit.at()["shown"].iloc[0] == 1)


def _withheld(audit: AdviceAudit) -> str:
    """Only the signs of harm."""
    sentences = ["This study cannot tell.", no_promise(audit.withheld_by)]
    if audit.harm is not None and audit.harm.value > 0:
        sentences[0] = "Yes, but this study cannot tell how often."
        sentences.append(f"As the rows stand, {with_level(audit.harm)} of answers went from right to wrong.")
    elif audit.harm is None and audit.harm_bounds.interval[0] > 0:
        sentences.append(f"As the rows stand, the advice spoils at least {percent(audit.harm_bounds.low)} of answers.")
    if audit.overall.accuracy_change.high < 0:
        sentences.append(_accuracy(audit))
    return " ".join(sentences)


def _harm(audit: AdviceAudit) -> str:
    if audit.harm is None or audit.benefit is None:
        bounds = audit.harm_bounds
        verdict = "Yes." if bounds.interval[0] > 0 else "This study cannot tell."
        return (
            f"{verdict} The advice spoils between {percent(bounds.low)} and {percent(bounds.high)} of answers "
            f"(allowing for chance, {ends(*bounds.interval)})."
        )
    verdict = "Yes." if audit.harm.value > 0 else "Not in this study."
    return (
        f"{verdict} After the advice, {with_level(audit.harm)} of answers went from right to wrong, and "
        f"{with_level(audit.benefit)} from wrong to right."
    )


def _accuracy(audit: AdviceAudit) -> str:
    return (
        f"Accuracy is {percent(audit.accuracy_before)} without advice and {percent(audit.accuracy_after)} with it, a "
        f"change of {points(audit.overall.accuracy_change)}."
    )


def _next_step(audit: AdviceAudit) -> str:
    if audit.withheld_by:
        return "Do not deploy the advice on this result. The warnings say what to do."
    best = audit.best_threshold
    has_better_rule = best is not None and best < math.inf and bool(audit.by_confidence)
    if audit.overall.accuracy_change.high < 0 and not has_better_rule:
        return "Do not deploy the advice as it is: it spoils more answers than it mends."
    if best is not None and best < math.inf:
        rule = f"Show advice only when the model's confidence in it is at least {threshold_text(audit, best)}."
        if best <= audit.at()["threshold"].iloc[0]:
            rule = "Show the advice on every case" + ("." if _shows_all(audit) else " that has a confidence.")
        if not audit.by_confidence:
            return f"{rule} These data do not say whether that rule raises accuracy."
        return f"{rule} Of the certified rules, that was the most accurate here."
    if best is not None and audit.lowest_threshold < math.inf:
        return "Withhold the advice: no certified rule was more accurate here than people alone."
    if not audit.paired:
        return "If these bounds leave your decision open, run a study that records an answer before and after advice."
    if audit.certificate is not None:
        return "Withhold the advice, study more people and items, or allow more harm with `alpha`."
    return (
        "Decide how much harm you can accept. Then pass it as `alpha`, with the model's `confidence_column`, to learn "
        "when advice may be shown."
    )
