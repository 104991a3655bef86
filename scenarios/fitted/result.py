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
    """A built-in model that was fitted to your data. Pass it to `validate` in place of a model.

    Attributes:
        model: The built-in model's name.
        parameters: Its fitted parameters.
        in_data: Observable figures of your data by name, each with its 95% interval.
        in_world: The same figures in a large simulated study of the world.
        assumptions: What the data could not fix, and so was chosen.
        warnings: What the world leaves out of your data.

    Example:
        >>> from audits import UnaidedData
        >>> from scenarios import world_like_study
        >>> scores = [[0.95, 0.05], [0.3, 0.7]] * 20
        >>> world = world_like_study(UnaidedData(scores, labels=[0, 0] * 20, answers=[0, 0, 0, 1] * 10), threshold=0.5)
        >>> world.scenario(["identified"], grid={"expert": ["shared", "fresh"]}).n_points
        2
    """

    model: str
    parameters: Mapping[str, object]
    in_data: Mapping[str, Estimate]
    in_world: Mapping[str, Estimate]
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]

    def scenario(self, audits: list[object], **fields: object) -> Scenario:
        """A scenario in this world.

        Args:
            audits: The methods to try, as `Scenario` takes them.
            **fields: Its other fields, such as `grid`. Its variants can change any parameter.

        Returns:
            The scenario, ready to run.
        """
        return Scenario.of({"model": self.model, "parameters": dict(self.parameters), "audits": audits} | fields)

    def simulation(self, seed: int = 0) -> Simulation:
        """The world itself.

        Args:
            seed: Fixes the units from which its truth is simulated.

        Returns:
            Its `truth`, and `observe(seed)` for a study like yours.
        """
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
