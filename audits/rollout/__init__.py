"""The audit of a model that was switched on for some: in parallel arms, in a staggered rollout, or in one series."""

import audits.rollout.view  # noqa: F401  Importing a view registers it.
from audits.rollout.audit import audit_rollout
from audits.rollout.result import RolloutAudit

__all__ = ["RolloutAudit", "audit_rollout"]
