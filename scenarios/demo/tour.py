"""The stops of the tour, as text, JSON and a page."""

from dataclasses import dataclass
from typing import Any

from scenarios.demo.deferral import deferral_stop
from scenarios.demo.opm import opm_stop
from scenarios.demo.sets import sets_stop
from scenarios.demo.stop import Stop
from scm.report import Report, Section, text_table

QUESTION = "Would deploying this model hurt people who would have been fine without it?"
PREMISE = (
    "Everything here is simulated, so the truth is known and can stand beside what an audit of the data would say."
)


@dataclass(frozen=True, eq=False)
class Tour:
    """What `causal-harm demo` shows."""

    stops: tuple[Stop, ...]

    def summary(self) -> str:
        parts = (
            f"{stop.title.upper()}\n{stop.story}\n\n{text_table(stop.table)}\n\n{stop.finding}" for stop in self.stops
        )
        return "\n\n".join([f"{QUESTION}\n{PREMISE}", *parts])

    def to_dict(self) -> dict[str, Any]:
        return {stop.name: stop.table for stop in self.stops}

    def report(self) -> Report:
        sections = [Section(stop.title, [stop.story, stop.table, stop.finding, stop.plot]) for stop in self.stops]
        return Report(QUESTION, PREMISE, sections)


def tour(seed: int = 0) -> Tour:
    """Simulate every stop."""
    return Tour((sets_stop(seed), opm_stop(seed), deferral_stop(seed)))
