"""The audit of a treatment policy in plain words."""

from __future__ import annotations

import math
from collections.abc import Iterator

from audits.checks import named
from audits.opm.checks.diagnostics import Dropout
from audits.opm.learning.encoding import number_text
from audits.opm.margin import MarginCertificate
from audits.opm.result import OPMAudit
from audits.opm.view.lottery import advice_on_capacity, lottery_sentences
from audits.opm.view.outcomes import clinical_lines, loss_lines, other_sentences
from audits.opm.view.rule import about, capital, score_just_above, side
from audits.opm.view.unjudged import unjudged_sentences
from audits.opm.view.wording import accuracy_lines, scale_of, second_name
from audits.opm.words import Words
from scm.errors import listing
from scm.report.numbers import percent, points, ranged, share_text, threshold_range, typed


def answer(audit: OPMAudit) -> str:
    sentences = list(_verdict(audit))
    if audit.verdict != "unchanged":
        sentences += other_sentences(audit)
    # Where a harmful policy only rations the treatment, the advice has the comparison with a lottery.
    if audit.verdict != "harmful" or advice_on_capacity(audit) is None:
        sentences += lottery_sentences(audit)
    if audit.certificate is not None:
        sentences.append(_margin_sentence(audit, audit.certificate))
    if audit.rule_in_use is not None:
        sentences.append(
            f"In these records a threshold on {audit.naming(audit.rule_in_use.score)} already decided care."
        )
    return " ".join(sentences)


def _verdict(audit: OPMAudit) -> Iterator[str]:
    scale = scale_of(audit)
    words = Words.of(audit)
    everyone = "everyone" if audit.target is None else "everyone in the target"
    overall = f"over {everyone}, the policy changes {scale.measure} {scale.by(audit.outcome_change)}"
    if audit.is_plain:
        overall = f"{words.for_all(True)} changes {scale.measure} {scale.by(audit.outcome_change)}"
    if audit.second_change is not None:
        overall += f", and {second_name(audit)} by {points(audit.second_change)}"
    worse = listing(map(audit.naming, audit.harmed_outcomes))
    if audit.verdict == "unchanged":
        yield "Unchanged: the new policy gives everyone here the treatment that they had before."
    elif audit.verdict == "unidentified":
        yield from unjudged_sentences(audit)
    elif audit.verdict != audit.average_verdict:
        groups = " and those who ".join(map(words.change, audit.harmed_groups))
        yield f"Harmful to those who {groups}, whatever the average. {capital(overall)}."
    elif worse and audit.verdict == "inconclusive":
        yield f"Inconclusive, because a benefit is paid for in {worse}: {overall}."
    elif worse and audit.aim.direction(audit.outcome_change, audit.second_change) == 0:
        yield f"Harmful in {worse}, with no clear benefit to set against that: {overall}."
    elif audit.is_benefit_withheld:
        yield f"Inconclusive, because {named(audit.withheld_by)} failed. At face value, {overall}."
    elif audit.verdict == "inconclusive":
        yield f"Inconclusive: {overall}. {_why_inconclusive(audit)}"
    elif audit.verdict == "beneficial" and audit.harmed_subgroups:
        yield f"Beneficial on average, but harmful in a subgroup: {overall}."
    else:
        yield f"{audit.verdict.capitalize()}: {overall}."


def _why_inconclusive(audit: OPMAudit) -> str:
    """Where events add up, the first figure of the answer can be clear while the verdict is not."""
    if not audit.aim.add_up:
        return "Neither harm nor benefit can be excluded."
    if audit.aim.direction(audit.outcome_change) < 0:
        return "The sum of the events improves, but the first gets worse, so no benefit is claimed."
    return "The verdict counts both kinds of event, and for their sum neither harm nor benefit can be excluded."


def findings(audit: OPMAudit) -> list[str]:
    scale = scale_of(audit)
    words = Words.of(audit)
    lines = [
        _rule(audit),
        *_event(audit),
        f"Without the policy, {scale.measure} is {scale.mean(audit.outcome_before)}. With it, it is "
        f"{scale.mean(audit.outcome_after)}.",
    ]
    for name, group in (("gained", audit.gained), ("lost", audit.lost)):
        if group is not None:
            lines.append(f"Among the {group.n:,} who {words.change(name)}, it changes {scale.by(group)}.")
    lines += clinical_lines(audit)
    harmed = audit.individuals_harmed
    if audit.n_changed:
        lines.append(
            f"Individuals harmed, who would have fared better without the policy: between {percent(harmed.low)} and "
            f"{percent(harmed.high)} of everyone. No study sees one person both ways, so it can only be a range."
        )
    lines += loss_lines(audit)
    calibrations = [audit.calibration_before, audit.calibration_after]
    lines += accuracy_lines([audit.auc_before, audit.auc_after], audit.auc_change, calibrations)
    lines += [*_lost_people(audit), *_rule_in_use(audit)]
    if audit.repeats > 1:
        lines.append(
            f"Models were cross-fitted {audit.repeats} times, and the intervals include the spread between them."
        )
    return lines


def certified(audit: OPMAudit, certificate: MarginCertificate) -> list[str]:
    margin = scale_of(audit).size(certificate.margin)
    everyone = Words.of(audit).for_all(True)
    refusal = f"{capital(everyone)} is not certified" if audit.is_plain else "No threshold is certified"
    sure = f"With probability {share_text(certificate.level)}"
    if audit.withheld_by:
        return [f"{refusal}, because {named(audit.withheld_by)} failed."]
    if certificate.worsening.min() > certificate.margin:
        least = scale_of(audit).size(float(f"{certificate.worsening.min():.2g}"))
        best = "It" if audit.is_plain else "The best"
        return [f"{refusal} to be at most {margin} worse. {best} could be about {least} worse."]
    harm = [certificate.reason] if certificate.reason else []
    if certificate.low is None or certificate.high is None:
        return [f"{refusal}.", *harm]
    if audit.is_plain:
        return [f"{sure}, {everyone} makes the outcome at most {margin} worse. A group can be harmed by more."]
    if not certificate.worsening[certificate.covers(certificate.thresholds)].any():
        return [f"No threshold that changes anyone's treatment is certified to be at most {margin} worse.", *harm]
    offered = _range_text(certificate, certificate.low, certificate.high)
    fewest, most = sorted(certificate.shares[certificate.thresholds.searchsorted([certificate.low, certificate.high])])
    lines = [f"Certified thresholds: {offered}. They treat {percent(fewest)} to {percent(most)} of people."]
    if certificate.low == certificate.high:
        lines = [f"Certified threshold: {offered}. It treats {percent(most)} of people."]
    if audit.threshold in certificate and not certificate.low <= audit.threshold <= certificate.high:
        audited = _range_text(certificate, audit.threshold, audit.threshold)
        lines.append(f"The audited threshold, {audited}, is certified too, but no usable range around it is.")
    promise = (
        f"{sure}, no certified threshold makes the outcome over everyone more than {margin} worse, so you may pick "
        "any. A group can still be harmed by more."
    )
    return [*lines, promise, *harm]


def against_rival(audit: OPMAudit) -> list[str]:
    rival = audit.versus
    assert rival is not None
    scale = scale_of(audit)
    score = audit.naming(rival.score)
    standing = {
        "unchanged": "The two policies treat the same people.",
        "unidentified": "The data cannot tell which policy does better.",
        "inconclusive": "Neither policy is clearly better.",
        "harmful": f"The policy on {score} does better.",
        "beneficial": "The audited policy does better.",
    }
    lines = [
        f"With {score} at the threshold {typed(rival.policy.threshold)}, the policy "
        f"{Words.of(audit).treats(percent(rival.share_treated))}, and the outcome changes "
        f"{scale.by(rival.outcome_change)}.",
        f"{standing[rival.verdict]} They differ for {rival.n_differing:,} people, and the outcome under the audited "
        f"policy minus that under the other is {scale.change(rival.difference)}.",
    ]
    if rival.auc is not None:
        lines.append(
            f"Before deployment {score} has an AUC of {ranged(rival.auc)}, from which the audited score's "
            f"differs by {ranged(rival.auc_difference, '+.3f')}."
        )
    return lines


def _range_text(certificate: MarginCertificate, low: float, high: float) -> str:
    """The threshold that stands for "below every score" is called that, since its digits mean nothing."""
    lowest = score_just_above(low, certificate.thresholds[:3].tolist())
    ends = threshold_range(lowest if lowest is not None and lowest < high else low, high).split(" to ")
    if lowest is not None:
        ends[0] = f"just below {number_text(lowest)} (the lowest score)"
    return " to ".join(ends)


def _margin_sentence(audit: OPMAudit, certificate: MarginCertificate) -> str:
    subject = capital(Words.of(audit).for_all(True)) if audit.is_plain else "This threshold"
    margin = scale_of(audit).size(certificate.margin)
    if audit.threshold in certificate:
        return f"{subject} is certified to be at most {margin} worse."
    if certificate.is_kept_at(audit.threshold) and not audit.withheld_by:
        return (
            f"{subject} keeps the overall loss within your margin of {margin}, but is not advised, since it does harm."
        )
    return f"{subject} is not certified to be at most {margin} worse."


def _rule(audit: OPMAudit) -> str:
    words = Words.of(audit)
    people = f"the {audit.n:,} people"
    if audit.population is not None:
        people = f"the {audit.population.n:,} people in the target"
    changed = f"It changes the treatment of {about(audit)}{audit.n_changed:,}."
    if audit.weight is not None:
        changed += f" Shares and outcomes are weighted by {audit.naming(audit.weight)}, and counts of people are not."
    if audit.is_plain:
        return f"There is no score, so the policy {words.treats(f'all of {people}')}. {changed}"
    treats = "treats" if words.are_plain else f"gives {words.treated}"
    blank = ", and as usual when it is blank" if audit.unscored and audit.unscored.rule == "usual" else ""
    condition = side(audit, treated=True, rounded=False)
    return (
        f"The policy {treats} when {condition}{blank}, which is {percent(audit.share_treated)} of {people}. {changed}"
    )


def _event(audit: OPMAudit) -> Iterator[str]:
    if audit.labels.event is not None:
        yield f"The event is what the column {audit.outcome} records as {audit.labels.event}."
    if audit.competing_is is not None:
        yield f"Competing events{Words.of(audit).competing} count as {audit.competing_is}."


def _lost_people(audit: OPMAudit) -> Iterator[str]:
    words = Words.of(audit)
    missing = audit.missing
    if missing.treated or missing.untreated:
        worst = scale_of(audit).between(missing.worst_case.low, missing.worst_case.high)
        yield (
            f"There is no outcome for {missing.treated:,} of {words.people(True)} and {missing.untreated:,} of "
            f"{words.people(False)}. Whatever became of them, the change lies {worst}."
        )
    if audit.n_censored:
        yield f"{audit.n_censored:,} people were censored before the horizon. Every figure allows for that."
    if audit.dropout is not None and audit.dropout.differs:
        yield _dropout(audit, audit.dropout)
    if audit.competing_change is not None and not math.isnan(audit.competing_change.value):
        yield f"The rate of competing events{words.competing} changes by {points(audit.competing_change)}."


def _dropout(audit: OPMAudit, dropout: Dropout) -> str:
    words = Words.of(audit)
    treated, untreated = percent(dropout.treated), percent(dropout.untreated)
    if audit.horizon is None:
        return (
            f"The outcome is missing for {treated} of {words.people(True)}, and {untreated} of {words.people(False)}."
        )
    return (
        f"The chance of being lost to follow-up by the horizon is {treated} for {words.people(True)}, and {untreated} "
        f"for {words.people(False)}. These are Kaplan-Meier chances, and not shares of people: they are for someone "
        "who has no event first."
    )


def _rule_in_use(audit: OPMAudit) -> Iterator[str]:
    rule = audit.rule_in_use
    if rule is not None:
        yield (
            f"A threshold on {audit.naming(rule.score)} already decided treatment: the share treated is "
            f"{percent(rule.treated_below, 0)} just below about {typed(float(f'{rule.threshold:.12g}'))}, and "
            f"{percent(rule.treated_above, 0)} just above. An audit of that cut-off can judge it for those near it."
        )
