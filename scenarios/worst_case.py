"""A search for the world in which a method does worst."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from scenarios.scenario import Scenario
from scenarios.study.measures import MEASURES
from scenarios.study.run import run_scenario
from scm.errors import InputError, check_choice, check_count
from scm.estimate import Estimate
from scm.plotting import HARM, MAIN, axes
from scm.progress import progress_bar
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BADNESS: dict[str, Callable[[float], float]] = {
    "bias": abs,
    **dict.fromkeys(("validity", "coverage", "certified"), np.negative),
    **dict.fromkeys(("rmse", "width", "mean_harm", "exceeds_alpha", "failed"), np.positive),
}
_USUAL = {"estimate": "bias", "bound": "validity", "threshold": "mean_harm"}


@dataclass(frozen=True, repr=False, eq=False)
class WorstCase(Result):
    """The worst `parameters` found. Trust `confirmed`, from fresh seeds: the search itself favours unlucky draws."""

    audit: str
    measure: str
    parameters: dict[str, Any]
    searched: Estimate
    confirmed: Estimate
    scenario: Scenario
    _trials: pd.DataFrame

    def summary(self) -> str:
        world = ", ".join(
            f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}"
            for key, value in self.parameters.items()
        )
        skipped = int(self._trials["value"].isna().sum())
        return (
            f"Of {len(self._trials)} simulated worlds, {self.audit} has its worst {self.measure} at {world}.\n"
            f"On fresh seeds it is {self.confirmed}; the search saw {self.searched.value:.4g}. A worse world may exist."
            + (f"\n{skipped} worlds gave no value: see to_frame()." if skipped else "")
        )

    def to_frame(self) -> pd.DataFrame:
        """Each world that was tried."""
        return self._trials.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        ax, trials = axes(ax), self._trials
        ax.errorbar(
            trials.index + 1, trials["value"], 2 * trials["simulation_error"], fmt="o", color=MAIN, label="search"
        )
        ax.axhspan(self.confirmed.low, self.confirmed.high, color=HARM, alpha=0.3, label="worst world, on fresh seeds")
        ax.set(xlabel="world tried", ylabel=self.measure)
        ax.legend()
        return ax


def find_worst_case(
    scenario: Scenario,
    over: Mapping[str, tuple[float, float] | list[Any]],
    *,
    audit: str | None = None,
    measure: str | None = None,
    trials: int = 20,
    jobs: int = 1,
) -> WorstCase:
    """Search the parameters in `over`, each a (low, high) range or a list of choices, for an audit's worst `measure`.

    By default that is the first audit, and its bias, validity or mean harm. Half the `trials` are spread over all the
    ranges, and the others close in on the worst so far. The scenario's own grid and variants are searched too.
    """
    check_count("trials", trials, 2, 10_000)
    audits = {each.label: each for each in scenario.audits}
    audit = audit or scenario.audits[0].label
    check_choice("audit", audit, audits)
    kind = scenario.aim(audits[audit])[0]
    measure = measure or _USUAL[kind]
    check_choice("measure", measure, (name for name in MEASURES[kind] if name in BADNESS))
    space = ({"variant": list(scenario.variants)} if scenario.variants else {}) | scenario.grid | dict(over)
    if not space:
        raise InputError("Name at least one parameter to search over.")
    rng, fresh = np.random.default_rng(scenario.seed), scenario.seed ^ 0x5EED_F2E5

    def world(values: dict[str, Any], seed: int) -> Scenario:
        parameters = scenario.parameters | scenario.variants.get(values.get("variant", ""), {})
        parameters |= {key: value for key, value in values.items() if key != "variant"}
        return scenario.replace(
            parameters=parameters, grid={}, variants={}, audits=[audits[audit]], conclusions=[], seed=seed
        )

    def measured(one: Scenario) -> Estimate:
        return run_scenario(one, jobs=jobs, progress=False).measure(audit, measure)

    spread, rows = qmc.LatinHypercube(len(space), seed=rng).random((trials + 1) // 2), []
    worst: tuple[np.ndarray, dict[str, Any], Estimate] | None = None
    with progress_bar("worlds", trials) as advance:
        for trial in range(trials):
            if trial < len(spread) or worst is None:
                place = spread[trial] if trial < len(spread) else rng.random(len(space))
            else:
                place = np.clip(worst[0] + rng.normal(0, 0.25, len(space)), 0, 1)
            values = {key: _value(key, axis, share) for (key, axis), share in zip(space.items(), place, strict=True)}
            try:
                found = measured(world(values, scenario.seed))
            except InputError as error:
                rows.append(values | {"value": np.nan, "simulation_error": np.nan, "error": str(error)})
            else:
                rows.append(values | {"value": found.value, "simulation_error": found.standard_error, "error": ""})
                if worst is None or BADNESS[measure](found.value) > BADNESS[measure](worst[2].value):
                    worst = place, values, found
            advance(1)
    if worst is None:
        raise InputError(f"No world gave a value. The first said: {rows[0]['error']}")
    confirmation = world(worst[1], fresh)
    return WorstCase(audit, measure, worst[1], worst[2], measured(confirmation), confirmation, pd.DataFrame(rows))


def _value(key: str, axis: Any, share: float) -> Any:
    if isinstance(axis, list) and axis:
        return axis[min(int(share * len(axis)), len(axis) - 1)]
    if not (isinstance(axis, tuple) and len(axis) == 2 and all(isinstance(end, int | float) for end in axis)):
        raise InputError(f"over[{key!r}] must be a (low, high) pair or a list of choices, not {axis!r}.")
    value = float(axis[0] + share * (axis[1] - axis[0]))
    return round(value) if all(isinstance(end, int) for end in axis) and axis != (0, 1) else value
