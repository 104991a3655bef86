"""What a threshold that already decides who is treated does to the people near it."""

import audits.cutoff.view  # noqa: F401  Importing it registers the view.
from audits.cutoff.audit import audit_cutoff
from audits.cutoff.result import CutoffAudit

__all__ = ["CutoffAudit", "audit_cutoff"]
