"""Deploy what an audit certified: load a saved policy, apply it to new rows, and watch it.

`audits.save_policy` writes the file.
"""

import audits.deployment.hold_out.view
import audits.deployment.monitoring_view
import audits.deployment.view  # noqa: F401  It registers the views.
from audits.deployment.applying import Decisions, apply_policy
from audits.deployment.hold_out.result import OutcomeMonitoring
from audits.deployment.monitoring import Monitoring, Watch, monitor
from audits.deployment.saved import SavedPolicy, load_policy

__all__ = [
    "Decisions",
    "Monitoring",
    "OutcomeMonitoring",
    "SavedPolicy",
    "Watch",
    "apply_policy",
    "load_policy",
    "monitor",
]
