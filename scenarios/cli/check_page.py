"""The check of a simulated expert, with its examples and its page."""

from dataclasses import asdict, dataclass
from typing import Any

from scm.prediction_sets import AssumptionCheck, SimulatedTask
from scm.report import Plot, Report, Section, text_table


@dataclass(frozen=True, repr=False, eq=False)
class ExpertCheck(AssumptionCheck):
    """An `AssumptionCheck` that knows which `expert` and `task` were simulated."""

    expert: str
    task: SimulatedTask

    def summary(self) -> str:
        examples = (f"{heading}:\n{text_table(table)}" for heading, table in self._examples())
        return "\n\n".join([super().summary(), *examples, self._setting()])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"task": asdict(self.task)}

    def report(self) -> Report:
        sections = [
            Section("Rates of violation", [Plot(self.plot, "With 95% simulation error.", (8, 2.4)), self.to_frame()]),
            *(Section(heading, [table]) for heading, table in self._examples()),
            Section("What was simulated", [self._setting()]),
        ]
        tone: Any = "bad" if self.interventional.violated else "neutral"
        return Report("Is this simulated expert monotone?", super().summary(), sections, tone)

    def _examples(self) -> list[tuple[str, Any]]:
        tables = enumerate((self.counterfactual.examples, self.interventional.examples), 1)
        return [(f"Units that violate Assumption {number}", table) for number, table in tables if len(table)]

    def _setting(self) -> str:
        return (
            f"The expert {self.expert!r} on a simulated task of {self.task.classes:,} classes, with a classifier of "
            f"accuracy {self.task.accuracy:g}. Only a simulation can check Assumption 1; data can never confirm it."
        )
