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
    """What `find_worst_case` returns. Trust `confirmed`: the search itself favours unlucky draws.

    Attributes:
        audit: The label of the audit whose worst world was sought.
        measure: The measure by which it was judged.
        parameters: The searched parameters' values in the worst world that was found.
        searched: The measure there, as the search saw it.
        confirmed: The measure there on fresh seeds.
        scenario: That world and that audit, with the fresh seed, to run again.

    Example:
        >>> import numpy as np
        >>> from scenarios import Scenario, Simulation, find_worst_case
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> def halved(flips):
        ...     return flips.mean() / 2
        >>> worst = find_worst_case(Scenario(model=coin, audits=[halved], replications=5), {"p": [0.1, 0.8]}, trials=4)
        >>> worst.measure, round(worst.confirmed.value, 1)
        ('bias', -0.4)
    """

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
