"""The one rule that an advice page gives, in words, and why the other thresholds on the page are not it."""

from __future__ import annotations

import math

from audits.advice.result import AdviceAudit
from audits.inference.certificates import Certificate
from scm.report.numbers import counted, exact, percent, share_text

_TELLING_STEP = 0.01
"""A threshold that is not certified is worth a row if it shows advice on this many more of the cases."""


def advised(audit: AdviceAudit) -> float | None:
    """The threshold to deploy, which is that of `audit.policy`. None if the page advises against showing advice."""
    best = audit.best_threshold
    if best is None or best == math.inf:
        return None
    is_blind = not audit.by_confidence and audit.overall.accuracy_change.high < 0
    return None if is_blind else best


def promise(audit: AdviceAudit, certificate: Certificate) -> str:
    """What the certificate allows. The only threshold that it names is that of `audit.policy`."""
    best = audit.best_threshold
    if best is None:
        return repr(certificate)
    limit = share_text(certificate.alpha)
    if audit.lowest_threshold == math.inf:
        return f"No confidence in these data is high enough to certify that harm stays within {limit}."
    within = f"{limit} (the limit chosen for this audit), on average over studies like this one"
    if certificate.confidence is not None:
        within = f"{limit} with probability {share_text(certificate.confidence)} (both chosen for this audit)"
    if is_always_certified(audit):
        when = "always shown" if shows_all(audit) else "shown whenever the model's confidence is known"
        return f"Harm stays within {within}, even if advice is {when}."
    if best == math.inf:
        return f"Advice can be shown seldom enough to keep harm within {limit}, but it then gains no accuracy here."
    shown = percent(audit.at(best)["shown"].iloc[0])
    return (
        f"Harm stays within {within}, if advice is shown only when {confidence_name(audit)} is at least "
        f"{threshold_text(audit, best)}, which is on {shown} of cases."
    )


def reasons(audit: AdviceAudit, certificate: Certificate) -> str:
    """Where certification starts, and why the advised threshold is another."""
    lowest = audit.lowest_threshold
    limit = share_text(certificate.alpha)
    sentences = [f"A threshold is certified if its harm is within {limit} after an allowance for chance."]
    if lowest == math.inf:
        return f"{sentences[0]} None that shows advice on any of these cases is."
    start = threshold_text(audit, lowest)
    sentences.append(f"All are, down to {start}." if is_always_certified(audit) else f"All from {start} up are.")
    refused = highest_refused(audit)
    if refused is not None:
        below = threshold_text(audit, refused)
        harm = percent(audit.at(refused)["harm"].iloc[0])
        sentences.append(
            f"The next lower confidence in the data is {below}. Showing advice there too raises "
            f"{'harm' if audit.paired else 'the most possible harm'} to {harm}, which is not certified."
        )
    best = advised(audit)
    if best is not None and best > lowest:
        at_lowest, at_best = audit.at([lowest, best])["accuracy"]
        gained = round((at_best - at_lowest) * audit.overall.n)
        why = f"it is as accurate here as {start}, and shows less advice"
        if gained:
            about = "" if audit.paired else "about "
            why = f"it gets {about}{counted(gained, 'more answer')} of {audit.overall.n:,} right than {start} does"
        sentences.append(f"The advised one is {threshold_text(audit, best)}, because {why}.")
    return " ".join(sentences)


def stored_thresholds(audit: AdviceAudit) -> list[str]:
    """Why the thresholds in the JSON are not spelt as on the page."""
    certificate = audit.certificate
    if certificate is None or certificate.low is None or audit.lowest_threshold == math.inf:
        return []
    notes = []
    best = advised(audit)
    if best is not None and threshold_text(audit, best) != exact(best):
        notes.append(
            f"In the JSON, the best threshold has all of its digits, {best!r}. It shows advice on the same rows as "
            f"{threshold_text(audit, best)}."
        )
    if not is_always_certified(audit):
        notes.append(
            f"In the JSON, the certified range starts at {certificate.low!r}, just above a confidence that is not "
            f"certified, so never round that down. It shows advice on the same rows as "
            f"{threshold_text(audit, audit.lowest_threshold)}."
        )
    return notes


def highest_refused(audit: AdviceAudit) -> float | None:
    """The confidence just under the certified ones, if so many rows share it that it is a step of its own."""
    lowest = audit.lowest_threshold
    levels = audit._levels
    below = levels[levels < lowest]
    if lowest == math.inf or not below.size:
        return None
    refused, certified = audit.at([below[-1], lowest])["shown"]
    return float(below[-1]) if refused - certified >= _TELLING_STEP else None


def confidence_name(audit: AdviceAudit) -> str:
    """The words for a column that holds the chance of one label do not fit the confidence in the advice."""
    words = audit.naming.words_for(audit.columns.confidence_column)
    return "the model's confidence" if words is None or audit._values.confidence_is_derived else words


def threshold_text(audit: AdviceAudit, threshold: float) -> str:
    """The shortest spelling that shows advice on the same rows, and is certified just if the threshold is."""
    for digits in range(3, 17):
        short = float(f"{threshold:.{digits}g}")
        both = audit.at([short, threshold])
        if both["shown"].nunique() == both["certified"].nunique() == 1:
            return exact(short)
    return exact(threshold)


def is_always_certified(audit: AdviceAudit) -> bool:
    return bool(audit.lowest_threshold == audit._levels[0] < math.inf)


def shows_all(audit: AdviceAudit) -> bool:
    """No threshold shows advice on a case that has no confidence."""
    return bool(audit.at(audit._levels[0])["shown"].iloc[0] == 1)
