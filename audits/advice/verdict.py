"""The first box of an advice audit: its answer, its tone and what to do."""

from __future__ import annotations

import math

from audits.advice.result import AdviceAudit
from audits.advice.rule import (
    advised,
    confidence_name,
    is_always_certified,
    promise,
    shows_all,
    stored_thresholds,
    threshold_text,
)
from audits.advice.study import NOT_RECORDED, RIGHT, WRONG
from audits.checks import no_promise
from scm.errors import listing
from scm.report import Brief, Tone
from scm.report.nouns import noun_forms
from scm.report.numbers import counted, ends, exact, percent, points, with_level


def answer(audit: AdviceAudit) -> str:
    if audit.withheld_by:
        return _withheld(audit)
    if audit.certificate is None:
        return _harm(audit)
    return f"{_harm(audit)} {promise(audit, audit.certificate)}"


def tone(audit: AdviceAudit) -> Tone:
    """Green needs a limit on harm, since nearly all advice harms someone."""
    if audit.overall.accuracy_change.high < 0:
        return "bad"
    if not audit.certificate or audit.withheld_by:
        return "caution"
    if audit.lowest_threshold == math.inf:
        return "bad" if audit.paired else "caution"
    gains = audit.overall.accuracy_change.low > 0
    if is_always_certified(audit) and gains and audit.safe_to_act and not audit.warnings:
        return "good"
    return "caution"


def brief(audit: AdviceAudit) -> Brief:
    if audit.paired:
        compared_with = "The same person's answer to the same case, just before the advice."
        rests_on = "People would have given their first answer without advice, and giving it did not sway their last."
    else:
        compared_with = f"Other cases, answered without advice{_arm(audit, aided=False)}."
        rests_on = "Advice having been assigned at random."
    return Brief(
        tested=_tested(audit),
        compared_with=compared_with,
        who=_who_paired(audit) if audit.paired else _who_unpaired(audit),
        harm="An answer that would have been right without the advice, and is wrong with it.",
        accuracy=_accuracy(audit),
        data=_size(audit),
        rests_on=rests_on,
        next_step=_next_step(audit),
    )


def for_analyst(audit: AdviceAudit) -> list[str]:
    """The arguments with which to take the next step."""
    if audit.withheld_by:
        return []
    if audit.certificate is None:
        return [
            "To learn when advice may be shown, pass the most harm that you accept as `alpha`, with the model's "
            "`confidence_column`."
        ]
    if audit.lowest_threshold == math.inf:
        return ["A larger `alpha` allows more harm."]
    return stored_thresholds(audit)


def group_name(audit: AdviceAudit, group: str) -> str:
    """A subgroup by the file's label for it, if it has one."""
    return audit._values.groups.get(group, group)


def band_name(band: str) -> str:
    """A band of confidence, without exponents."""
    return band if band == NOT_RECORDED else " to ".join(exact(float(end)) for end in band.split(" to "))


def _withheld(audit: AdviceAudit) -> str:
    """Only the signs of harm."""
    sentences = ["This study cannot tell.", no_promise(audit.withheld_by)]
    if audit.harm is not None and audit.harm.value > 0:
        sentences[0] = "Yes, but this study cannot tell how often."
        sentences.append(f"As the rows stand, {with_level(audit.harm)} of answers went from right to wrong.")
    elif audit.harm is None and audit.harm_bounds.interval[0] > 0:
        sentences.append(f"As the rows stand, the advice spoils at least {percent(audit.harm_bounds.low)} of answers.")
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


def _tested(audit: AdviceAudit) -> str:
    advice = audit.naming.words_for(audit.columns.advice) or "a model's advice"
    subject = audit.naming.words_for(audit.columns.label)
    people = "people" if subject is None else f"people who judge {subject}"
    if audit.paired:
        return f"Showing {advice} to {people}, between their first answer and their last."
    return f"Showing {advice} to {people}, before they answer{_arm(audit, aided=True)}."


def _arm(audit: AdviceAudit, *, aided: bool) -> str:
    arms = audit._values.arms
    if arms is None or audit.columns.aided is None:
        return ""
    return f" (where {audit.naming(audit.columns.aided)} is {arms[aided]})"


def _who_paired(audit: AdviceAudit) -> str:
    assert audit.harm is not None
    spoiled = round(audit.harm.value * audit.overall.n)
    if not spoiled:
        return "No answer was spoiled in these rows, which does not show that none would be."
    text = f"The {counted(spoiled, 'case')} whose answer was spoiled"
    harms = {name: each.harm.value for name, each in audit.by_advice.items() if each.harm is not None}
    if {RIGHT, WRONG} <= set(harms):
        text += f": {percent(harms[WRONG])} of those given wrong advice, and {percent(harms[RIGHT])} given right advice"
    bands = {name: each.harm for name, each in audit.by_confidence.items() if each.harm is not None}
    bands.pop(NOT_RECORDED, None)
    worst = max(bands, key=lambda name: bands[name].value, default=None)
    if worst is None or bands[worst].low <= audit.harm.value:
        return f"{text}."
    where = f"{confidence_name(audit)} is {band_name(worst)}"
    return f"{text}. By confidence, harm is most common, at {percent(bands[worst].value)}, where {where}."


def _who_unpaired(audit: AdviceAudit) -> str:
    text = "Not known: no answer is seen both ways, so harm has bounds only."
    wrong = audit.by_advice.get(WRONG)
    if wrong is None or not wrong.accuracy_change.high < 0:
        return text
    return (
        f"{text} Where the advice is wrong, accuracy falls from {percent(wrong.accuracy_before)} to "
        f"{percent(wrong.accuracy_after)}."
    )


def _accuracy(audit: AdviceAudit) -> str:
    """If the answer is withheld, only a fall is reported."""
    change = audit.overall.accuracy_change
    if audit.withheld_by and not change.high < 0:
        return ""
    text = (
        f"Accuracy is {percent(audit.accuracy_before)} without advice and {percent(audit.accuracy_after)} with it, a "
        f"change of {points(change)}."
    )
    has_harm = audit.harm_bounds.interval[0] > 0 if audit.harm is None else audit.harm.value > 0
    if has_harm and change.value >= 0:
        return f"{text} That hides the harm, since mended answers offset spoiled ones."
    return text


def _size(audit: AdviceAudit) -> str:
    kinds = (("people", audit.columns.person, audit.n_people), ("items", audit.columns.id, audit.n_items))
    known = [(_plural(audit, column, usual), n) for usual, column, n in kinds if n is not None and n > 1]
    text = f"{audit.overall.n:,} {'pairs of answers' if audit.paired else 'answers'}"
    if not known:
        return f"{text}."
    sizes = " and ".join(f"{count:,} {kind}" for kind, count in known)
    return f"{text}, from {sizes}. The intervals allow for how {' and '.join(kind for kind, _ in known)} differ."


def _plural(audit: AdviceAudit, column: str | None, usual: str) -> str:
    noun = noun_forms(audit.naming.given_for(column))
    return usual if noun is None else noun.many


def _next_step(audit: AdviceAudit) -> str:
    if audit.withheld_by:
        return "Do not deploy the advice on this result. The warnings say what to do."
    threshold = advised(audit)
    if threshold is not None:
        return f"{_deploy(audit, threshold)}{_subgroups(audit)}"
    if audit.overall.accuracy_change.high < 0:
        return "Do not deploy the advice as it is: it spoils more answers than it mends."
    if audit.lowest_threshold < math.inf:
        return "Withhold the advice: no certified rule was more accurate here than people alone."
    if not audit.paired:
        return "If these bounds leave your decision open, run a study that records an answer before and after advice."
    if audit.certificate is not None:
        return "Withhold the advice, study more people and items, or accept more harm."
    return "Decide how much harm you can accept. Then audit again with that limit, to learn when advice may be shown."


def _deploy(audit: AdviceAudit, threshold: float) -> str:
    text = f"Show advice only when {confidence_name(audit)} is at least {threshold_text(audit, threshold)}."
    if threshold <= audit._levels[0]:
        text = "Show the advice on every case" + ("." if shows_all(audit) else " that has a confidence.")
    if not audit.by_confidence:
        return f"{text} These data do not say whether that rule raises accuracy."
    there = audit.at(threshold).iloc[0]
    harm = f"{'' if audit.paired else 'at most '}{percent(there['harm'])}"
    text += (
        f" Of the certified rules, that was the most accurate here: {percent(there['accuracy'])} of answers right "
        f"({percent(audit.accuracy_before)} without advice), and {harm} spoiled."
    )
    if audit.overall.accuracy_change.high < 0:
        return f"{text} Test it on new cases first: overall the advice lowers accuracy, so any gain may be luck."
    return text


def _subgroups(audit: AdviceAudit) -> str:
    """The subgroups for which the gate stays closed."""
    groups = [group_name(audit, name) for name in audit._failing_groups()]
    if not groups or audit.columns.by is None:
        return ""
    return (
        f" But first look at where {audit.naming(audit.columns.by)} is {listing(groups)}: the advice does badly there."
    )
