"""Two methods on the same replications. The luck that they share cancels, so small differences show."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from audits.inference.design import Design
from audits.inference.means import from_influence, mean
from scenarios.measures import FLOORS, MEASURES, RATES, Row, Tally, scores
from scenarios.scenario import Scenario
from scenarios.study.cells import Cell
from scenarios.study.frames import worlds
from scm.errors import InputError, check_choice
from scm.estimate import Estimate
from scm.report.jsonable import jsonable
from scm.result import Result

PAIRED_COLUMNS = ["measure", "first", "second", "difference", "simulation_error", "low", "high", "replications"]
PAIRED_ASSUMPTIONS = (
    "Each difference uses the replications in which both methods gave that measure.",
    "The intervals treat the simulated truth as exact, and each holds for its own row, not for all rows at once.",
)


@dataclass(frozen=True, repr=False, eq=False)
class PairedComparison(Result):
    """What `Study.compare` returns: one audit's measures less another's, in each world.

    Attributes:
        scenario: The scenario that was run.
        first: The label of the audit whose measures come first.
        second: The label of the audit whose measures are taken from them.

    Example:
        >>> import numpy as np
        >>> from scenarios import Simulation, validate
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> def halved(flips):
        ...     return flips.mean() / 2
        >>> paired = validate([halved, np.mean], coin, replications=20).compare("halved", "mean")
        >>> bool(paired.difference("rmse").low > 0)
        True
    """

    scenario: Scenario
    first: str
    second: str
    _rows: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """One row per world and measure: both values, their `difference`, and its 95% interval."""
        return self._rows.copy()

    def difference(self, measure: str, /, **where: object) -> Estimate:
        """The difference in one measure in one world.

        Args:
            measure: Its name in `to_frame()`, such as "rmse".
            **where: The values of the grid's keys, or of "variant", that pick one world if there are several.

        Returns:
            The first audit's value less the second's, with its 95% interval.
        """
        check_choice("measure", measure, self._rows["measure"].unique())
        rows = self._rows[self._rows["measure"] == measure]
        for key, value in where.items():
            label = self.scenario.label(key, value)
            rows = rows[rows[key] == label]
        if len(rows) != 1:
            raise InputError(f"{len(rows)} worlds give a difference in {measure} at {where}, not one.")
        row = rows.iloc[0]
        return Estimate(row["difference"], row["simulation_error"], row["low"], row["high"], row["replications"])

    def to_dict(self) -> dict[str, Any]:
        """As plain values."""
        record = {
            "first": self.first,
            "second": self.second,
            "differences": self._rows,
            "assumptions": PAIRED_ASSUMPTIONS,
        }
        return {key: jsonable(value) for key, value in record.items()}


def check_pair(scenario: Scenario, first: str, second: str) -> str:
    """The kind of two audits that can be compared."""
    aims = {audit.label: scenario.aim(audit) for audit in scenario.audits}
    check_choice("audit", first, aims)
    check_choice("audit", second, aims)
    if first == second:
        raise InputError(f"Name two different audits to compare, not {first!r} twice.")
    if aims[first] != aims[second]:
        raise InputError(
            f"{first!r} and {second!r} cannot be compared, since their aims are {aims[first]} and {aims[second]}."
        )
    if clashes := sorted(scenario.axes.keys() & PAIRED_COLUMNS):
        raise InputError(f"grid.{clashes[0]}: a comparison has a column of that name. Rename the parameter.")
    return aims[first][0]


def compare_in_pairs(
    scenario: Scenario, cells: Iterable[Cell], first: str, second: str, measure: str | None
) -> PairedComparison:
    """See `Study.compare`."""
    kind = check_pair(scenario, first, second)
    wanted = [name for name in MEASURES[kind] if name not in ("truth", "level", *FLOORS.values())]
    if measure is not None:
        check_choice("measure", measure, wanted)
        wanted = [measure]
    names = [audit.label for audit in scenario.audits]
    lines = []
    for labels, replications in worlds(scenario, cells):
        pairs = defaultdict(list)
        both = [(rows[names.index(first)], rows[names.index(second)]) for rows in replications]
        scored = [_scored(kind, own) for own in zip(*both, strict=True)]
        for ours, theirs in zip(*scored, strict=True):
            for name in ours.keys() & theirs.keys():
                pairs[name].append((ours[name], theirs[name]))
        lines += [(*labels, name, *_line(name, np.array(pairs[name], float))) for name in wanted if name in pairs]
    if not lines:
        raise InputError(f"No replication gave {measure} for both {first!r} and {second!r}.")
    return PairedComparison(scenario, first, second, pd.DataFrame(lines, columns=[*scenario.axes, *PAIRED_COLUMNS]))


def _scored(kind: str, rows: Sequence[Row]) -> Iterator[dict[str, float]]:
    """One method's scores in each replication of a world, judged as the study's own measures are."""
    tally = Tally(kind)
    for row in rows:
        tally.add(row)
    forgiven = tally.forgiven
    return (dict(scores(kind, row, forgiven)) for row in rows)


def _line(measure: str, pairs: np.ndarray) -> tuple[float, ...]:
    """`pairs` has one row per replication, and one column per method."""
    values = pairs.mean(axis=0)
    if measure == "rmse":
        values = np.sqrt(values)
        found = _of_roots(pairs, values)
    elif measure in RATES:
        found = _of_rates(pairs)
    else:
        found = mean(pairs[:, 0] - pairs[:, 1], Design(len(pairs)))
    return *values, values[0] - values[1], found.standard_error, found.low, found.high, len(pairs)


def _of_roots(squares: np.ndarray, roots: np.ndarray) -> Estimate:
    """By the delta method. A method that never errs adds no error."""
    slopes = np.array([1 / (2 * root) if root else 0.0 for root in roots])
    parts = (squares - roots**2) * slopes / len(squares)
    return from_influence(roots[0] - roots[1], parts[:, 0] - parts[:, 1], Design(len(squares)))


def _of_rates(pairs: np.ndarray) -> Estimate:
    """Bonett and Price's interval: as if one more pair had gone each way, so that agreement claims no certainty."""
    differences = np.append(pairs[:, 0] - pairs[:, 1], [1, -1])
    error = differences.std() / math.sqrt(len(differences))
    found = Estimate.normal(differences.mean(), error, len(pairs))
    return replace(found, low=max(found.low, -1.0), high=min(found.high, 1.0))
