"""What to do about the audit of a treatment policy."""

from __future__ import annotations

from collections.abc import Iterator

from audits.opm.checks.caveats import doubts_of
from audits.opm.result import OPMAudit
from audits.opm.view.lottery import advice_on_capacity, advice_on_the_score
from audits.opm.view.rule import capital
from audits.opm.words import TREATMENT, Words

ADVICE_ON_UNJUDGED = (
    "Leave the care of those who cannot be judged as it is and audit again, or run a trial in them. More records like "
    "these will not help."
)


def is_in_doubt(audit: OPMAudit) -> bool:
    """Whether a warning could overturn the verdict."""
    is_lopsided = audit.dropout is not None and audit.dropout.differs
    return is_lopsided or any(doubts_of(audit)) or any(check.state == "failed" for check in audit.checks)


def next_step(audit: OPMAudit) -> str:
    everyone = Words.of(audit).for_all(True)
    if audit.verdict == "unchanged" and audit.is_plain:
        return f"Nothing would change, since the historic policy is {everyone} already."
    if audit.verdict == "unchanged":
        return "Nothing would change. If you expected a change, check the threshold and its side."
    if audit.verdict == "unidentified" and (audit.harmed_groups or audit.rest_verdict == "harmful"):
        return "Do not deploy this policy: it harms people who can be judged, whatever it does to the others."
    if audit.verdict == "unidentified":
        return f"Do not deploy it as it stands. {ADVICE_ON_UNJUDGED}"
    if audit.verdict == "harmful":
        return _advice_on_harm(audit)
    if audit.harmed_outcomes:
        return "Do not deploy on these data alone: decide first whether the benefit is worth the harm that it costs."
    if audit.harmed_subgroups or audit.doubtful_subgroups or (audit.gained and audit.lost and audit.doubtful_groups):
        return "Do not deploy it as it stands: leave the care of the group that fares worse as it is, and audit again."
    if audit.may_harm_unscored:
        return "Do not deploy it as it stands: choose another rule for the people with no score, and audit again."
    steps = [_advice_on_safety(audit) or _advice_on_doubt(audit), advice_on_the_score(audit)]
    if any(steps):
        return " ".join(filter(None, steps))
    if audit.is_plain and audit.verdict != "beneficial":
        return f"{capital(everyone)} keeps your margin, though no benefit is shown. If you do, watch the outcomes."
    if audit.is_plain:
        return f"These data support {everyone}. Afterwards, watch the outcomes."
    return "These data support deploying it. Afterwards, watch the outcomes themselves and not the score's accuracy."


def for_analyst(audit: OPMAudit) -> Iterator[str]:
    """Advice on the arguments, for whoever ran the audit."""
    words = Words.of(audit)
    labels = audit.labels
    if audit.verdict == "unchanged" and audit.is_plain:
        yield "To compare the arms, set `historic` to none."
    if audit.unsupported and audit.target is None:
        yield "To audit only the people who can be judged, leave the others out with `where`."
    if audit.verdict == "inconclusive" and audit.certificate is None and not audit.harmed_outcomes:
        yield "To test whether the policy is safe enough, pass the worsening that you could accept as `margin`."
    if audit.lottery_verdict == "harmful" and not audit.is_plain:
        yield "A lottery does better than this rule, so check that `treat` picks the side that you meant."
    rule = audit.rule_in_use
    if rule is not None:
        yield (
            "To see what the threshold that is already in use does to the people near it, run "
            f'`causal-harm audit cutoff` with the score {rule.score}, its exact threshold, and the side "{rule.treat}".'
        )
    horizon = next(filter(None, [audit.horizon, *(each.horizon for each in audit.also)]), None)
    if labels.time is not None and horizon is not None and words.duration(horizon) is None:
        yield f"The unit of time is not known. Give it with `name`, as in {labels.time}=days."
    if labels.competing_labels and audit.naming.words_for(audit.outcome) is None:
        yield f"The event is called by its label. To say what it is, give words for {audit.outcome} with `name`."


def _advice_on_safety(audit: OPMAudit) -> str | None:
    """For an inconclusive policy that no margin excuses."""
    if audit.verdict != "inconclusive" or (audit.certificate is not None and audit.threshold in audit.certificate):
        return None
    if audit.certificate is None:
        return "Do not take this as safe. Decide how much worse you could accept and test that, or get more data."
    if audit.is_plain:
        return "Do not give it to everyone on these data: they leave room for more harm than your margin."
    if audit.certificate.worsening[audit.certificate.covers(audit.certificate.thresholds)].any():
        return "Do not deploy at this threshold. Choose one of the certified ones below, or get more data."
    return "Do not deploy on these data: no threshold that changes anyone's treatment is certified. Get more data."


def _advice_on_harm(audit: OPMAudit) -> str:
    if audit.is_plain:
        treated = Words.of(audit).treated
        return f"Do not give {'this treatment' if treated == TREATMENT else treated} to everyone."
    capacity = advice_on_capacity(audit)
    if capacity is None:
        return "Do not deploy this policy, however accurate the score is."
    return f"Do not deploy this policy, however accurate the score is. {capacity}"


def _advice_on_doubt(audit: OPMAudit) -> str | None:
    if is_in_doubt(audit):
        return "Settle the warnings before you deploy, since they could overturn this."
    if audit.confounders:
        return "Judge whether a confounder as strong as the E-value could have been missed. If so, run a trial first."
    return None
