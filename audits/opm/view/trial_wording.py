"""The audit of a treatment policy in plain words."""

from __future__ import annotations

import math
from collections.abc import Iterator

from audits.checks import named
from audits.inference import rates
from audits.opm.checks.diagnostics import Unsupported
from audits.opm.margin import MarginCertificate
from audits.opm.result import OPMAudit
from audits.opm.view.advice import next_step
from audits.opm.view.lottery import lottery_sentences
from audits.opm.view.outcomes import clinical_lines, loss_lines, other_sentences
from audits.opm.view.wording import GROUPS, accuracy_lines, scale_of, second_name
from scm.errors import listing
from scm.report import Brief
from scm.report.numbers import percent, points, ranged, share_text, threshold_range

MOST_LISTED = 3


def answer(audit: OPMAudit) -> str:
    scale = scale_of(audit)
    everyone = "everyone" if audit.target is None else "everyone in the target"
    policy = "treating them all" if audit.is_plain else "the policy"
    overall = f"over {everyone}, {policy} changes {scale.name} by {scale.change(audit.outcome_change)}"
    harmed = list(_harmed_groups(audit))
    if audit.second_change is not None:
        overall += f", and {second_name(audit)} by {points(audit.second_change)}"
    if audit.verdict == "unchanged":
        sentences = ["Unchanged: the new policy gives everyone here the treatment that they had before."]
    elif audit.verdict == "unidentified":
        sentences = [*_unidentified(audit), *harmed]
    elif audit.verdict != audit.average_verdict:
        sentences = ["Harmful to a group, whatever the average.", *harmed, f"Taken {overall}."]
    elif audit.harmed_outcomes and audit.verdict == "inconclusive":
        worse = listing(audit.harmed_outcomes)
        sentences = [f"Inconclusive, because a benefit is paid for in {worse}: {overall}.", *harmed]
    elif audit.harmed_outcomes and audit.aim.direction(audit.outcome_change, audit.second_change) == 0:
        worse = listing(audit.harmed_outcomes)
        sentences = [f"Harmful in {worse}, with no clear benefit to set against that: {overall}.", *harmed]
    elif audit.is_benefit_withheld:
        sentences = [f"Inconclusive, because {named(audit.withheld_by)} failed.", f"At face value, {overall}.", *harmed]
    elif audit.verdict == "inconclusive":
        sentences = [f"Inconclusive: {overall}. Neither harm nor benefit can be excluded.", *harmed]
    else:
        sentences = [f"{audit.verdict.capitalize()}: {overall}.", *harmed]
    if audit.competing_is is not None:
        sentences.append(f"Competing events count as {audit.competing_is}.")
    if audit.verdict != "unchanged":
        sentences += [*other_sentences(audit), *lottery_sentences(audit)]
    if audit.dropout is not None and audit.dropout.differs:
        sentences.append(
            f"Dropout differs by arm: {percent(audit.dropout.treated)} of the treated and "
            f"{percent(audit.dropout.untreated)} of the untreated are lost to follow-up."
        )
    if audit.e_value is not None and audit.e_value_limit is not None:
        limit = f", and {_strength(audit.e_value_limit)} for the interval" if audit.e_value_limit > 1 else ""
        sentences.append(f"Treatment was not randomised: the E-value is {_strength(audit.e_value)}{limit}.")
    if audit.certificate is not None:
        sentences.append(_margin_sentence(audit, audit.certificate))
    return " ".join([*sentences, *_pointer_to_cutoff(audit)])


def brief(audit: OPMAudit) -> Brief:
    rests_on = "Treatment was randomised, and those who are treated in future are like these people."
    if audit.target is not None:
        rests_on = "Treatment was randomised."
    if audit.confounders:
        rests_on = f"Nothing but {', '.join(audit.confounders)} affected both who was treated and how they fared."
    if audit.target is not None:
        rests_on += " People who are alike in the columns adjusted for fare alike, in the study and in the target."
    return Brief(
        harm="A worse average outcome, over everyone or among those who gain or who lose treatment.",
        compared_with=_historic_care(audit),
        rests_on=rests_on,
        next_step=next_step(audit),
    )


def findings(audit: OPMAudit) -> list[str]:
    scale = scale_of(audit)
    lines = [
        _rule(audit),
        f"Without the policy, {scale.name} is {scale.mean(audit.outcome_before)}. With it, it is "
        f"{scale.mean(audit.outcome_after)}.",
    ]
    for name, group in (("gained", audit.gained), ("lost", audit.lost)):
        if group is not None:
            lines.append(f"Among the {group.n:,} who {GROUPS[name]}, it changes by {scale.change(group)}.")
    lines += clinical_lines(audit)
    if audit.supported_change is not None:
        lines.append(
            "If the people who cannot be judged kept their usual care, the change over everyone would be "
            f"{scale.change(audit.supported_change)}."
        )
    harmed = audit.individuals_harmed
    lines.append(
        f"Individuals harmed, who would have fared better without the policy: between {percent(harmed.low)} and "
        f"{percent(harmed.high)} of everyone."
    )
    lines += loss_lines(audit)
    lines += accuracy_lines([audit.auc_before, audit.auc_after], [audit.calibration_before, audit.calibration_after])
    lines += _lost_people(audit)
    if audit.repeats > 1:
        lines.append(
            f"Models were cross-fitted {audit.repeats} times, and the intervals include the spread between them."
        )
    return lines


def certified(audit: OPMAudit, certificate: MarginCertificate) -> list[str]:
    margin = scale_of(audit).size(certificate.margin)
    refusal = "Treating everyone is not certified" if audit.is_plain else "No threshold is certified"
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
        return [f"{sure}, treating everyone makes the outcome at most {margin} worse. A group can be harmed by more."]
    if not certificate.worsening[certificate.covers(certificate.thresholds)].any():
        return [f"No threshold that changes anyone's treatment is certified to be at most {margin} worse.", *harm]
    offered = threshold_range(certificate.low, certificate.high)
    fewest, most = sorted(certificate.shares[certificate.thresholds.searchsorted([certificate.low, certificate.high])])
    lines = [f"Certified thresholds: {offered}. They treat {percent(fewest)} to {percent(most)} of people."]
    if certificate.low == certificate.high:
        lines = [f"Certified threshold: {offered}. It treats {percent(most)} of people."]
    if audit.threshold in certificate and not certificate.low <= audit.threshold <= certificate.high:
        lines.append(f"The audited threshold, {audit.threshold:g}, is certified too, but no usable range around it is.")
    promise = (
        f"{sure}, no certified threshold makes the outcome over everyone more than {margin} worse, so you may pick "
        "any. A group can still be harmed by more."
    )
    return [*lines, promise, *harm]


def against_rival(audit: OPMAudit) -> list[str]:
    rival = audit.versus
    assert rival is not None
    scale = scale_of(audit)
    standing = {
        "unchanged": "The two policies treat the same people.",
        "unidentified": "The data cannot tell which policy does better.",
        "inconclusive": "Neither policy is clearly better.",
        "harmful": f"The policy on {rival.score} does better.",
        "beneficial": "The audited policy does better.",
    }
    lines = [
        f"With {rival.score} at the threshold {rival.policy.threshold:g}, {percent(rival.share_treated)} are treated, "
        f"and the outcome changes by {scale.change(rival.outcome_change)}.",
        f"{standing[rival.verdict]} They differ for {rival.n_differing:,} people, and the outcome under the audited "
        f"policy minus that under the other is {scale.change(rival.difference)}.",
    ]
    if rival.auc is not None:
        lines.append(
            f"Before deployment {rival.score} has an AUC of {ranged(rival.auc)}, from which the audited score's "
            f"differs by {ranged(rival.auc_difference, '+.3f')}."
        )
    return lines


def kind_text(kind: Unsupported) -> str:
    if kind.in_target:
        arm = {True: " who had the treatment", False: " who went without the treatment", None: ""}[kind.treated]
        return f"where {kind.where}, the target has {kind.n:,} people and the study next to nobody{arm}"
    how_many = f"only {kind.n_had:,}" if kind.n_had else "none"
    return f"where {kind.where}, {how_many} of {kind.n:,} {'had' if kind.treated else 'went without'} the treatment"


def _margin_sentence(audit: OPMAudit, certificate: MarginCertificate) -> str:
    subject = "Treating everyone" if audit.is_plain else "This threshold"
    margin = scale_of(audit).size(certificate.margin)
    if audit.threshold in certificate:
        return f"{subject} is certified to be at most {margin} worse."
    if certificate.is_kept_at(audit.threshold) and not audit.withheld_by:
        return f"{subject} keeps the margin of {margin}, but is not offered, since it does harm."
    return f"{subject} is not certified to be at most {margin} worse."


def _rule(audit: OPMAudit) -> str:
    people = f"the {audit.n:,} people"
    if audit.population is not None:
        people = f"the {audit.population.n:,} people in the target"
    changed = f"It changes the treatment of {'about ' if audit.as_given and audit.target else ''}{audit.n_changed:,}."
    if audit.weight is not None:
        changed += f" Shares and outcomes are weighted by {audit.weight}, and counts of people are not."
    if audit.is_plain:
        return f"There is no score, so the policy is to treat all of {people}. {changed}"
    score = audit.score or f"the predicted {audit.outcome}"
    threshold = repr(audit.threshold) if audit.score else f"{audit.threshold:.4g}"
    side = "above" if audit.treat == "above" else "at most"
    blank = ""
    if audit.unscored is not None:
        blank = {"treated": " or blank", "usual": ", and as usual when it is blank"}.get(audit.unscored.rule, "")
    share = percent(audit.share_treated)
    return f"The policy treats when {score} is {side} {threshold}{blank}, which is {share} of {people}. {changed}"


def _strength(e_value: float) -> str:
    return f"{e_value:.2f}" if e_value < 100 else "over 100"


def _unidentified(audit: OPMAudit) -> Iterator[str]:
    change = audit.outcome_change
    scale = scale_of(audit)
    affected = sum(kind.n_affected for kind in audit.unsupported)
    kinds = "; ".join(map(kind_text, audit.unsupported[:MOST_LISTED]))
    people = f"{audit.n:,} people" if audit.population is None else f"{audit.population.n:,} people in the target"
    yield f"Unidentified: these data cannot show what the policy does to {affected:,} of the {people}."
    yield f"They have nobody to be compared with: {kinds}."
    yield f"The change in {scale.name} can only be placed {scale.between(change.low, change.high)}."
    direction = audit.aim.direction(change, audit.second_change)
    if direction == rates.direction(change, audit.good_outcome) and (
        direction < 0 or (direction and not audit.withheld_by)
    ):
        yield f"Even so, all of that range is {'a benefit' if direction > 0 else 'harm'}."


def _harmed_groups(audit: OPMAudit) -> Iterator[str]:
    if audit.gained is None or audit.lost is None:
        return
    scale = scale_of(audit)
    for name, group in (("gained", audit.gained), ("lost", audit.lost)):
        if name in audit.doubtful_groups:
            verb = "are harmed" if name in audit.harmed_groups else "may be harmed"
            change = f"their outcome changes by {scale.change(group)}"
            if audit.second_groups:
                change += f", and {second_name(audit)} by {points(audit.second_groups[name])}"
            yield f"The {group.n:,} who {GROUPS[name]} {verb}: {change}."


def _lost_people(audit: OPMAudit) -> Iterator[str]:
    missing = audit.missing
    if missing.treated or missing.untreated:
        worst = scale_of(audit).between(missing.worst_case.low, missing.worst_case.high)
        yield (
            f"There is no outcome for {missing.treated:,} treated and {missing.untreated:,} untreated people. Whatever "
            f"became of them, the change lies {worst}."
        )
    if audit.n_censored:
        yield f"{audit.n_censored:,} people were censored before the horizon. Every figure allows for that."
    if audit.competing_change is not None and not math.isnan(audit.competing_change.value):
        yield f"The rate of competing events changes by {points(audit.competing_change)}."


def _historic_care(audit: OPMAudit) -> str:
    if audit.as_given and audit.target is not None:
        return "The care that people like the target's got in the records."
    if audit.as_given:
        return f"The care that the records show, in which {percent(audit.n_treated / audit.n)} were treated."
    known = {"all": "Treating everyone.", "none": "Treating nobody."}
    return known.get(audit.historic, f"The historic policy, as column {audit.historic} records it.")


def _pointer_to_cutoff(audit: OPMAudit) -> Iterator[str]:
    rule = audit.rule_in_use
    if rule is not None:
        yield (
            f"In these records a threshold on {rule.score} already decided treatment: the share treated is "
            f"{percent(rule.treated_below, 0)} just below about {rule.threshold:.12g}, and "
            f"{percent(rule.treated_above, 0)} just above. To see what that does to the people near it, run "
            f'"causal-harm audit cutoff" with that score, its exact threshold, and the side "{rule.treat}".'
        )
