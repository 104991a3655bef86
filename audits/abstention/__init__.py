"""A classifier that abstains and says why (L2loRe), and an audit of what its abstaining is worth."""

from audits.abstention.audit import audit_abstention
from audits.abstention.estimator import L2LoRe
from audits.abstention.explanation import Explanation
from audits.abstention.policy import RejectionPolicy
from audits.abstention.result import AbstentionAudit
from audits.abstention.rules import Condition, Counterfactual, Rule

__all__ = [
    "AbstentionAudit",
    "Condition",
    "Counterfactual",
    "Explanation",
    "L2LoRe",
    "RejectionPolicy",
    "Rule",
    "audit_abstention",
]
