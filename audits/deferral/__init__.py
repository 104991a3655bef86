"""How sure a classifier must be to answer in a person's place, for harm to stay under a bound."""

import audits.deferral.view  # noqa: F401  It registers the view.
from audits.deferral.audit import audit_deferral
from audits.deferral.result import DeferralAudit

__all__ = ["DeferralAudit", "audit_deferral"]
