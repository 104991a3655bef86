"""A classifier that abstains and says why (L2loRe), and an audit of what its abstaining is worth."""

import audits.abstention.view  # noqa: F401  It registers how the result is shown.
from audits.abstention.audit import audit_abstention
from audits.abstention.classifier import Classifier
from audits.abstention.estimator import ClassifierWarning, L2LoRe
from audits.abstention.explanation import Explanation
from audits.abstention.policy import RejectionPolicy
from audits.abstention.result import AbstentionAudit
from audits.abstention.search.rules import Condition, Counterfactual, Rule

__all__ = [
    "AbstentionAudit",
    "Classifier",
    "ClassifierWarning",
    "Condition",
    "Counterfactual",
    "Explanation",
    "L2LoRe",
    "RejectionPolicy",
    "Rule",
    "audit_abstention",
]
