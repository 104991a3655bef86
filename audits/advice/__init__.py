"""Whether a model's suggestion turns right answers into wrong ones, from a study of people who were shown it."""

import audits.advice.view  # noqa: F401  It registers how the result is shown.
from audits.advice.audit import audit_advice
from audits.advice.bounds import HarmBounds, MonotonicityTest
from audits.advice.effects import Effects
from audits.advice.result import AdviceAudit

__all__ = ["AdviceAudit", "Effects", "HarmBounds", "MonotonicityTest", "audit_advice"]
