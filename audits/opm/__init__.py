"""Audits of an outcome prediction model that decides who is treated: on a study before deployment, on logs after."""

import audits.opm.view.logs
import audits.opm.view.trial  # noqa: F401  Importing a view registers it.
from audits.opm.audit import audit_opm
from audits.opm.logs.audit import audit_logs
from audits.opm.logs.result import LogsAudit
from audits.opm.margin import MarginCertificate
from audits.opm.result import OPMAudit

__all__ = ["LogsAudit", "MarginCertificate", "OPMAudit", "audit_logs", "audit_opm"]
