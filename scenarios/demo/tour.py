"""The stops of the tour. Each has a table of truth beside audit, and the numbers behind its picture."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from scenarios.demo.deferral import DeferralStop, deferral_stop
from scenarios.demo.opm import OPMStop, opm_stop
from scenarios.demo.sets import SetsStop, sets_stop
from scm.report.jsonable import jsonable
from scm.result import Result

ASSUMPTIONS = ("Every case, person and patient here is simulated. None of these figures is about real people.",)


@dataclass(frozen=True, repr=False, eq=False)
class Tour(Result):
    """What `causal-harm demo` shows."""

    sets: SetsStop
    opm: OPMStop
    deferral: DeferralStop

    def to_frame(self) -> pd.DataFrame:
        """The three tables, one under another."""
        tables = [table.assign(stop=name) for name, table in self._tables().items()]
        return pd.concat(tables, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """What `demo --json` prints."""
        missed = {name: self.opm.miss_rate(name) for name in self.opm.repeats}
        record = {**self._tables(), "opm_miss_rates": missed, "assumptions": ASSUMPTIONS}
        return {key: jsonable(value) for key, value in record.items()}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"prediction_sets": self.sets.table, "opm": self.opm.table, "deferral": self.deferral.table}


def tour(seed: int = 0) -> Tour:
    """Simulate every stop."""
    return Tour(sets_stop(seed), opm_stop(seed), deferral_stop(seed))
