"""The audit of a treatment policy in plain words."""

from __future__ import annotations

import math
from collections.abc import Iterator

from audits.checks import named
from audits.inference import rates
from audits.opm.checks.caveats import doubts_of
from audits.opm.checks.diagnostics import Unsupported
from audits.opm.margin import MarginCertificate
from audits.opm.result import OPMAudit
from audits.opm.view.wording import accuracy_lines
from audits.outcomes.wording import Scale
from scm.report import Brief
from scm.report.numbers import decimals_for, percent, points, ranged, share_text, threshold_range

MOST_LISTED = 3
_GROUPS = {"gained": "gain treatment", "lost": "lose treatment"}


def scale_of(audit: OPMAudit) -> Scale:
    widths = [each.high - each.low for each in (audit.outcome_change, audit.outcome_before)]
    decimals = decimals_for(widths[0] or widths[1])
    return Scale(audit.outcome, audit.good_outcome, audit.higher_is is not None, audit.horizon, decimals)


def answer(audit: OPMAudit) -> str:
    scale = scale_of(audit)
    overall = f"over everyone, the policy changes {scale.name} by {scale.change(audit.outcome_change)}"
    harmed = list(_harmed_groups(audit))
    if audit.second_change is not None:
        overall += f", and {_second_name(audit)} by {points(audit.second_change)}"
    if audit.verdict == "unchanged":
        sentences = ["Unchanged: the new policy gives everyone here the treatment that they had before."]
    elif audit.verdict == "unidentified":
        sentences = [*_unidentified(audit), *harmed]
    elif audit.verdict != audit.average_verdict:
        sentences = ["Harmful to a group, whatever the average.", *harmed, f"Taken {overall}."]
    elif audit.is_benefit_withheld:
        sentences = [f"Inconclusive, because {named(audit.withheld_by)} failed.", f"At face value, {overall}.", *harmed]
    elif audit.verdict == "inconclusive":
        sentences = [f"Inconclusive: {overall}. Neither harm nor benefit can be excluded.", *harmed]
    else:
        sentences = [f"{audit.verdict.capitalize()}: {overall}.", *harmed]
    if audit.competing_is is not None:
        sentences.append(f"Competing events count as {audit.competing_is}.")
    if audit.dropout is not None and audit.dropout.differs:
        sentences.append(
            f"Dropout differs by arm: {percent(audit.dropout.treated)} of the treated and "
            f"{percent(audit.dropout.untreated)} of the untreated are lost to follow-up."
        )
    if audit.e_value is not None and audit.e_value_limit is not None:
        limit = f", and {_strength(audit.e_value_limit)} for the interval" if audit.e_value_limit > 1 else ""
        sentences.append(f"Treatment was not randomised: the E-value is {_strength(audit.e_value)}{limit}.")
    if audit.certificate is not None:
        verb = "is" if audit.threshold in audit.certificate else "is not"
        sentences.append(f"This threshold {verb} certified to be at most {scale.size(audit.certificate.margin)} worse.")
    return " ".join([*sentences, *_pointer_to_cutoff(audit)])


def brief(audit: OPMAudit) -> Brief:
    rests_on = "Treatment was randomised, and those who are treated in future are like these people."
    if audit.confounders:
        rests_on = f"Nothing but {', '.join(audit.confounders)} affected both who was treated and how they fared."
    return Brief(
        harm="A worse average outcome, over everyone or among those who gain or who lose treatment.",
        compared_with=_historic_care(audit),
        rests_on=rests_on,
        next_step=_next_step(audit),
    )


def findings(audit: OPMAudit) -> list[str]:
    scale = scale_of(audit)
    score = audit.score or f"the predicted {audit.outcome}"
    threshold = repr(audit.threshold) if audit.score else f"{audit.threshold:.4g}"
    side = "above" if audit.treat == "above" else "at most"
    lines = [
        f"The policy treats when {score} is {side} {threshold}, which is {percent(audit.share_treated)} of the "
        f"{audit.n:,} people. It changes the treatment of {audit.n_changed:,}.",
        f"Without the policy, {scale.name} is {scale.mean(audit.outcome_before)}. With it, it is "
        f"{scale.mean(audit.outcome_after)}.",
    ]
    for name, group in (("gained", audit.gained), ("lost", audit.lost)):
        if group is not None:
            lines.append(f"Among the {group.n:,} who {_GROUPS[name]}, it changes by {scale.change(group)}.")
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
    lines += accuracy_lines([audit.auc_before, audit.auc_after], [audit.calibration_before, audit.calibration_after])
    lines += _lost_people(audit)
    if audit.repeats > 1:
        lines.append(
            f"Models were cross-fitted {audit.repeats} times, and the intervals include the spread between them."
        )
    return lines


def certified(audit: OPMAudit, certificate: MarginCertificate) -> list[str]:
    margin = scale_of(audit).size(certificate.margin)
    if audit.withheld_by:
        return [f"No threshold is certified, because {named(audit.withheld_by)} failed."]
    if not certificate:
        least = scale_of(audit).size(float(f"{certificate.worsening.min():.2g}"))
        return [f"No threshold is certified to be at most {margin} worse. The best could be about {least} worse."]
    passes = certificate.worsening <= certificate.margin
    if not certificate.worsening[passes].any():
        return [f"No threshold that changes anyone's treatment is certified to be at most {margin} worse."]
    chosen = (certificate.low, certificate.high)
    ranges = sorted(certificate.ranges, key=lambda each: each != chosen)
    listed = "; ".join(threshold_range(*each) for each in ranges[:MOST_LISTED])
    if len(ranges) > MOST_LISTED:
        listed += f"; and {len(ranges) - MOST_LISTED:,} more ranges"
    shares = certificate.shares[passes]
    return [
        f"Certified thresholds: {listed}. They treat {percent(shares.min())} to {percent(shares.max())} of people.",
        f"With probability {share_text(certificate.level)}, none of them makes the outcome over everyone more than "
        f"{margin} worse, so you may pick among them. A group can still be harmed by more.",
    ]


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


def is_in_doubt(audit: OPMAudit) -> bool:
    """Whether a warning could overturn the verdict."""
    is_lopsided = audit.dropout is not None and audit.dropout.differs
    return is_lopsided or any(doubts_of(audit)) or any(check.state == "failed" for check in audit.checks)


def kind_text(kind: Unsupported) -> str:
    how_many = f"only {kind.n_had:,}" if kind.n_had else "none"
    return f"where {kind.where}, {how_many} of {kind.n:,} {'had' if kind.treated else 'went without'} the treatment"


def _strength(e_value: float) -> str:
    return f"{e_value:.2f}" if e_value < 100 else "over 100"


def _unidentified(audit: OPMAudit) -> Iterator[str]:
    change = audit.outcome_change
    scale = scale_of(audit)
    affected = sum(kind.n_affected for kind in audit.unsupported)
    kinds = "; ".join(map(kind_text, audit.unsupported[:MOST_LISTED]))
    yield f"Unidentified: these data cannot show what the policy does to {affected:,} of the {audit.n:,} people."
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
                change += f", and {_second_name(audit)} by {points(audit.second_groups[name])}"
            yield f"The {group.n:,} who {_GROUPS[name]} {verb}: {change}."


def _second_name(audit: OPMAudit) -> str:
    return f"the rate of {audit.outcome} or a competing event" if audit.aim.add_up else "the rate of competing events"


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


def _next_step(audit: OPMAudit) -> str:
    if audit.verdict == "unchanged":
        return "Nothing would change. If you expected a change, check the threshold and its side."
    if audit.verdict == "unidentified":
        return "Leave the care of those people as it is, or run a trial in them. More records like these will not help."
    if audit.verdict == "harmful":
        return "Do not deploy this policy, however accurate the score is."
    if audit.harmed_subgroups or any(_harmed_groups(audit)):
        return "Do not deploy it as it stands: leave the care of the group that fares worse as it is, and audit again."
    if audit.verdict == "inconclusive" and audit.certificate is None:
        return "Do not take this as safe. Pass the worsening that you could accept as `margin`, or get more data."
    if audit.verdict == "inconclusive" and audit.certificate is not None and audit.threshold not in audit.certificate:
        return "Do not deploy at this threshold. Choose a certified one if there is any, or get more data."
    if is_in_doubt(audit):
        return "Settle the warnings before you deploy, since they could overturn this."
    if audit.confounders:
        return "Judge whether a confounder as strong as the E-value could have been missed. If so, run a trial first."
    return "These data support deploying it. Afterwards, watch the outcomes themselves and not the score's accuracy."
