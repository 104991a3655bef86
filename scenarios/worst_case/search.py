"""The search itself: a spread of worlds, and then steps around the worst so far."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import qmc

from scenarios.code.references import is_plain, label_of
from scenarios.declarations import Audit
from scenarios.measures import MEASURES, USUAL
from scenarios.scenario import Scenario
from scenarios.study.run import run_scenario
from scenarios.worst_case.result import WorstCase
from scm.errors import InputError, check_choice, check_count
from scm.estimate import Estimate
from scm.report.progress import progress_bar

BADNESS: dict[str, Callable[[float], float]] = {
    "bias": abs,
    **dict.fromkeys(("validity", "coverage", "certified", "aided_accuracy", "label_in_set", "value"), np.negative),
    **dict.fromkeys(("regret", "rejects"), np.positive),
    **dict.fromkeys(("rmse", "width", "mean_harm", "exceeds_alpha", "set_size", "failed"), np.positive),
}
_STEP = 0.25


class _Trial(NamedTuple):
    badness: float
    place: np.ndarray
    values: dict[str, object]
    found: Estimate


def find_worst_case(
    scenario: Scenario,
    over: Mapping[str, tuple[float, float] | Sequence[object]],
    *,
    audit: str | None = None,
    measure: str | None = None,
    trials: int = 20,
    jobs: int = 1,
) -> WorstCase:
    """Search for the world in which an audit does worst.

    Args:
        scenario: The model and the audits. Its own grid and variants are searched too.
        over: The parameters to search, each with a (low, high) range or a list of choices.
        audit: The audit's label. None means the first.
        measure: What to make worst. None means its bias, validity, mean harm, RMSE, regret or rejection rate, as its
            kind has it.
        trials: How many worlds to try. Half are spread over all the ranges, and the others lie near the worst so far.
        jobs: How many processes to use, or -1 for one on each core.

    Returns:
        The worst world that was found, and the measure there on fresh seeds.

    Example:
        >>> import numpy as np
        >>> from scenarios import Scenario, Simulation, find_worst_case
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> def halved(flips):
        ...     return flips.mean() / 2
        >>> worst = find_worst_case(Scenario(model=coin, audits=[halved], replications=5), {"p": [0.1, 0.8]}, trials=4)
        >>> worst.parameters
        {'p': 0.8}
    """
    check_count("trials", trials, 2, 10_000)
    audits = {each.label: each for each in scenario.audits}
    audit = audit or scenario.audits[0].label
    check_choice("audit", audit, audits)
    kind = scenario.aim(audits[audit])[0]
    measure = measure or USUAL[kind]
    check_choice("measure", measure, (name for name in MEASURES[kind] if name in BADNESS))
    space = {**scenario.axes, **over}
    if not space:
        raise InputError("Name at least one parameter to search in `over`.")

    def measured(world: Scenario) -> Estimate:
        return run_scenario(world, jobs=jobs, progress=False).measure(audit, measure)

    rng = np.random.default_rng(scenario.seed)
    spread = list(qmc.LatinHypercube(len(space), seed=rng).random((trials + 1) // 2))
    rows = []
    worst: _Trial | None = None
    with progress_bar("worlds", trials) as advance:
        for _ in range(trials):
            place = _next_place(spread, worst, len(space), rng)
            values = {key: _value(key, space[key], share) for key, share in zip(space, place, strict=True)}
            row = {key: value if is_plain(value) else label_of(value) for key, value in values.items()}
            try:
                found = measured(_world(scenario, audits[audit], values))
            except InputError as error:
                rows.append(row | {"value": np.nan, "simulation_error": np.nan, "error": str(error)})
            else:
                rows.append(row | {"value": found.value, "simulation_error": found.standard_error, "error": ""})
                badness = BADNESS[measure](found.value)
                if worst is None or badness > worst.badness:
                    worst = _Trial(badness, place, values, found)
            advance(1)
    if worst is None:
        raise InputError(f"No world gave a value. The first said: {rows[0]['error']}")
    again = _world(scenario, audits[audit], worst.values).replace(seed=scenario.seed ^ 0x5EED_F2E5)
    return WorstCase(audit, measure, worst.values, worst.found, measured(again), again, pd.DataFrame(rows))


def _next_place(spread: list[np.ndarray], worst: _Trial | None, size: int, rng: np.random.Generator) -> np.ndarray:
    """A point of the unit cube."""
    if spread:
        return spread.pop(0)
    if worst is None:
        return rng.random(size)
    return np.asarray(np.clip(worst.place + rng.normal(0, _STEP, size), 0, 1))


def _world(scenario: Scenario, audit: Audit, values: Mapping[str, object]) -> Scenario:
    chosen = dict(values)
    variant = scenario.variants.get(str(chosen.pop("variant", "")), {})
    parameters = scenario.parameters | variant | chosen
    return scenario.replace(parameters=parameters, grid={}, variants={}, audits=[audit], conclusions=[])


def _value(key: str, axis: Sequence[object], share: float) -> object:
    if isinstance(axis, list) and axis:
        return axis[min(int(share * len(axis)), len(axis) - 1)]
    match axis:
        case (int(low), int(high)) if (low, high) != (0, 1):
            return round(float(low + share * (high - low)))
        case (int() | float() as start, int() | float() as end):
            return float(start + share * (end - start))
    raise InputError(f"`over` must give {key!r} a (low, high) pair or a list of choices, not {axis!r}.")
