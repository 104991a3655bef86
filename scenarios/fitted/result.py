"""A fitted world, with its observable figures beside the data's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from scenarios.models import MODELS
from scenarios.scenario import Scenario
from scenarios.simulation import Simulation
from scm.estimate import Estimate
from scm.report.jsonable import jsonable
from scm.result import Result


@dataclass(frozen=True, repr=False, eq=False)
class FittedWorld(Result):
    """The built-in `model` at these `parameters`. Pass it to `validate` in place of a model.

    `in_data` and `in_world` hold the same observable figures: of your data, and of a large study of the world.
    `assumptions` say what the data could not fix, and so was chosen.
    """

    model: str
    parameters: Mapping[str, object]
    in_data: Mapping[str, Estimate]
    in_world: Mapping[str, Estimate]
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]

    def scenario(self, audits: list[object], **fields: object) -> Scenario:
        """A scenario in this world. `fields` are its others, such as `grid`. Its variants can change any parameter."""
        return Scenario.of({"model": self.model, "parameters": dict(self.parameters), "audits": audits} | fields)

    def simulation(self, seed: int = 0) -> Simulation:
        """The world itself: its `truth`, and `observe(seed)` for a study like yours."""
        return MODELS[self.model].of(self.parameters).simulation(seed)

    def to_frame(self) -> pd.DataFrame:
        """One row per figure. `low` and `high` are the data's 95% interval.

        The world `agrees` where its figure is inside that, give or take three of its own simulation errors.
        """
        rows = []
        for name, found in self.in_data.items():
            if world := self.in_world.get(name):
                slack = 3 * world.standard_error + 1e-9
                agrees = found.low - slack <= world.value <= found.high + slack
                rows.append((name, found.value, found.low, found.high, world.value, agrees))
        return pd.DataFrame(rows, columns=["figure", "data", "low", "high", "world", "agrees"])

    def to_dict(self) -> dict[str, Any]:
        """The figures, as plain values."""
        record = {
            "model": self.model,
            "figures": self.to_frame(),
            "assumptions": self.assumptions,
            "warnings": self.warnings,
        }
        return {key: jsonable(value) for key, value in record.items()}
