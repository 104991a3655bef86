"""Audits of an outcome prediction model that decides who is treated: on a trial before deployment, on logs after."""

from audits.opm.audit import audit_opm
from audits.opm.logs import audit_logs
from audits.opm.logs_result import LogsAudit
from audits.opm.result import OPMAudit

__all__ = ["LogsAudit", "OPMAudit", "audit_logs", "audit_opm"]
