"""The check of a simulated expert, with the names of what was simulated."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from scm.prediction_sets import AssumptionCheck, SimulatedTask
from scm.prediction_sets.view import assumptions_view
from scm.report import Report, Section, percent
from scm.result import view_of


@dataclass(frozen=True, repr=False, eq=False)
class ExpertCheck(AssumptionCheck):
    """An `AssumptionCheck` that knows which `expert` and `task` were simulated."""

    expert: str
    task: SimulatedTask

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"task": asdict(self.task)}


@view_of.register(ExpertCheck)
def expert_view(check: ExpertCheck) -> Report:
    report = assumptions_view(check)
    setting = (
        f"The expert {check.expert!r} on a simulated task of {check.task.classes:,} classes, with a classifier that is "
        f"right on {percent(check.task.accuracy)} of cases. Only a simulation can check Assumption 1."
    )
    return replace(report, sections=[*report.sections, Section("What was simulated", [setting])])
