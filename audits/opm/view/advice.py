"""What to do about the audit of a treatment policy."""

from __future__ import annotations

from audits.opm.checks.caveats import doubts_of
from audits.opm.result import OPMAudit
from audits.opm.view.lottery import advice_on_capacity, advice_on_the_score


def is_in_doubt(audit: OPMAudit) -> bool:
    """Whether a warning could overturn the verdict."""
    is_lopsided = audit.dropout is not None and audit.dropout.differs
    return is_lopsided or any(doubts_of(audit)) or any(check.state == "failed" for check in audit.checks)


def next_step(audit: OPMAudit) -> str:
    if audit.verdict == "unchanged" and audit.is_plain:
        return "Nothing would change, since `historic` treats everyone already. To compare the arms, set it to none."
    if audit.verdict == "unchanged":
        return "Nothing would change. If you expected a change, check the threshold and its side."
    if audit.verdict == "unidentified":
        return "Leave the care of those people as it is, or run a trial in them. More records like these will not help."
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
        return "Treating everyone keeps your margin, though no benefit is shown. If you do, watch the outcomes."
    if audit.is_plain:
        return "These data support treating everyone. Afterwards, watch the outcomes."
    return "These data support deploying it. Afterwards, watch the outcomes themselves and not the score's accuracy."


def _advice_on_safety(audit: OPMAudit) -> str | None:
    """For an inconclusive policy that no margin excuses."""
    if audit.verdict != "inconclusive" or (audit.certificate is not None and audit.threshold in audit.certificate):
        return None
    if audit.certificate is None:
        return "Do not take this as safe. Pass the worsening that you could accept as `margin`, or get more data."
    if audit.is_plain:
        return "Do not treat everyone on these data: they leave room for more harm than your margin."
    return "Do not deploy at this threshold. Choose a certified one if there is any, or get more data."


def _advice_on_harm(audit: OPMAudit) -> str:
    if audit.is_plain:
        return "Do not give this treatment to everyone."
    capacity = advice_on_capacity(audit)
    if capacity is None:
        return "Do not deploy this policy, however accurate the score is."
    return f"Do not deploy this policy in place of the historic care, however accurate the score is. {capacity}"


def _advice_on_doubt(audit: OPMAudit) -> str | None:
    if is_in_doubt(audit):
        return "Settle the warnings before you deploy, since they could overturn this."
    if audit.confounders:
        return "Judge whether a confounder as strong as the E-value could have been missed. If so, run a trial first."
    return None
