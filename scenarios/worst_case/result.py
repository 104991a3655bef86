"""The worst world that a search found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from scenarios.code.references import label_of
from scenarios.scenario import Scenario
from scm.estimate import Estimate
from scm.report.jsonable import jsonable
from scm.result import Result

ASSUMPTIONS = ("The search tried only some of the worlds, so a worse one may exist.",)


@dataclass(frozen=True, repr=False, eq=False)
class WorstCase(Result):
    """The worst `parameters` found. Trust `confirmed`, from fresh seeds: the search itself favours unlucky draws."""

    audit: str
    measure: str
    parameters: dict[str, object]
    searched: Estimate
    confirmed: Estimate
    scenario: Scenario
    _trials: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Each world that was tried."""
        return self._trials.copy()

    def to_dict(self) -> dict[str, Any]:
        """As plain values."""
        record = {
            "audit": self.audit,
            "measure": self.measure,
            "parameters": {key: label_of(value) for key, value in self.parameters.items()},
            "searched": self.searched,
            "confirmed": self.confirmed,
            "trials": self._trials,
            "assumptions": ASSUMPTIONS,
        }
        return {key: jsonable(value) for key, value in record.items()}
