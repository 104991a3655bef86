"""Sizing the designs that `audit rollout`, `audit cutoff` and `monitor` analyse."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from scenarios.planning.people import PlannedCutoff, PlannedHoldOut
from scenarios.planning.result import FEW_EVENTS, DesignPower, StudySize
from scenarios.planning.rollouts import PlannedRollout
from scm.errors import InputError, check_choice, check_count, check_share
from scm.estimate import Estimate, normal_quantile
from scm.opm import OPMModel, true_effects
from scm.opm.planning.power import ENOUGH_POWER, MAX_CLUSTER_SIZE, check_plannable, check_variation, choices
from scm.opm.world.model import MAX_PATIENTS
from scm.opm.world.people import People
from scm.report.progress import progress_bar
from scm.rollout import Schedule

_CLUSTERED = {"clusters": (6, 10, 20, 40, 80), "sizes": (20, 50, 200), "icc": 0.02, "size_variation": 0, "level": 0.95}
DESIGNS: dict[str, dict[str, Any]] = {
    "people": {"people": None, "level": 0.95},
    "clusters": _CLUSTERED,
    "staggered": _CLUSTERED | {"periods": (6,), "autocorrelation": 0.5},
    "series": {"periods": (24, 48), "sizes": (200,), "icc": 0.02, "autocorrelation": 0.5, "level": 0.95},
    "cutoff": {"people": None, "level": 0.95},
    "hold-out": {"people": None, "hold_out": 0.1},
}
"""The arguments that each design takes, with their defaults."""

MAX_CLUSTERS = 2_000
MAX_PERIODS = 500
MAX_STUDIES = 200
MAX_SIMULATED_PEOPLE = 200_000_000
USUAL_TRIALS = 200
FEWEST_TRIALS = 40
USUAL_PEOPLE = 5_000_000
"""Unless `trials` is given, studies are simulated until they hold about this many people, which takes some seconds."""
_OVERHEAD = 8_000
"""Any study takes as long as this many more people would."""

_Found = TypeVar("_Found")


def design_power(
    model: OPMModel,
    design: str,
    *,
    people: Sequence[int] | None = None,
    clusters: Sequence[int] | None = None,
    sizes: Sequence[int] | None = None,
    periods: Sequence[int] | None = None,
    hold_out: float | None = None,
    icc: float | None = None,
    autocorrelation: float | None = None,
    size_variation: float | None = None,
    level: float | None = None,
    trials: int | None = None,
    seed: int = 0,
) -> DesignPower:
    """The chance that the audit of a design finds what deploying `model` does, at several sizes.

    An argument that the design does not use is refused.

    Args:
        model: The people, their treatment and the policy. Its outcome is 0 or 1.
        design: For `audit_rollout`, parallel arms of "people" or of "clusters", "staggered" or "series". For
            `audit_cutoff`, "cutoff". For `monitor`, "hold-out".
        people: Numbers of people to try, in arms of people, at a cut-off or with a hold-out. By default they lie
            around a rough guess of what is needed.
        clusters: Numbers of clusters to try, by default 6, 10, 20, 40 and 80.
        sizes: Numbers of people in a cluster and period to try, by default 20, 50 and 200, or 200 for a series.
        periods: Numbers of periods to try, by default 6, or 24 and 48 for a series. Half of those have the model.
        hold_out: The share held out, by default 0.1.
        icc: The correlation between the outcomes of two people in one cluster and period, by default 0.02.
        autocorrelation: The correlation of a cluster's luck with its luck in the period before, by default 0.5.
        size_variation: The standard deviation of clusters' sizes over their mean. Sizes are gamma-distributed.
        level: The level of the audit's interval, by default 0.95.
        trials: How many studies of each size to simulate and audit. By default a formula serves parallel arms and
            staggered rollouts with enough events, and the others get 40 to 200 studies.
        seed: Fixes the simulated studies.

    Returns:
        The power at each size, and the `smallest` study that reaches 80%.

    Example:
        >>> from scenarios.planning import design_power
        >>> from scm.opm import OPMModel
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> power = design_power(model, "people", people=[100, 400])
        >>> [round(each.power.value, 1) for each in power.designs]
        [0.3, 0.9]
    """
    check_choice("design", design, tuple(DESIGNS))
    check_plannable(model)
    given = {"people": people, "clusters": clusters, "sizes": sizes, "periods": periods, "hold_out": hold_out}
    shares = {"icc": icc, "autocorrelation": autocorrelation, "size_variation": size_variation, "level": level}
    chosen = _checked(design, {name: value for name, value in (given | shares).items() if value is not None})
    if trials is not None:
        check_count("trials", trials, high=100_000)
    check_count("seed", seed, low=0)
    runs = _Runs(trials, seed)
    truth = true_effects(model, seed=seed)
    settings = {name: value for name, value in chosen.items() if name in (*shares, "hold_out")}
    assert model.good_outcome is not None
    old, new = (min(max(risk, 0.0), 1.0) for risk in (truth.outcome_without, truth.outcome_after))
    result = DesignPower(design, (), old, new, model.good_outcome, truth.harmed_groups, settings, _effects=truth)
    kinds = People(model, model._deployed_population, truth.n or 1, seed)
    if design == "cutoff":
        return _of_cutoff(result, PlannedCutoff.of(model, kinds, chosen["level"]), chosen["people"], runs)
    if truth.on_average == "unchanged":
        return result
    if design == "hold-out":
        planned = PlannedHoldOut(model, kinds, chosen["hold_out"])
        return _of_hold_out(result, planned, chosen["people"], runs, harmful=truth.on_average == "harmful")
    return replace(result, designs=tuple(_of_rollouts(result, chosen, runs)))


def _checked(design: str, given: dict[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in DESIGNS[design]:
            used = ", ".join(f"`{each}`" for each in DESIGNS[design])
            raise InputError(f'`{name}` plays no part with `design="{design}"`, which takes {used}.')
    chosen = DESIGNS[design] | given
    ranges = {"people": (20, MAX_PATIENTS), "clusters": (4, MAX_CLUSTERS), "sizes": (1, MAX_CLUSTER_SIZE)}
    ranges["periods"] = (16 if design == "series" else 3, MAX_PERIODS)
    lists = {name: choices(name, chosen[name], *ends) for name, ends in ranges.items() if chosen.get(name) is not None}
    check_count("The number of sizes to try", math.prod(map(len, lists.values())), high=MAX_STUDIES)
    for name, ends in {"hold_out": "()", "icc": "[)", "autocorrelation": "[]", "level": "()"}.items():
        if name in chosen:
            check_share(name, chosen[name], ends)
    check_variation(chosen.get("size_variation", 0))
    return chosen | lists


@dataclass(frozen=True)
class _Runs:
    """How many studies to simulate, if the user said, and from which seed."""

    trials: int | None
    seed: int

    def count(self, people: int, studies: int) -> int:
        """How many times to simulate so many `studies`, which have so many `people` together."""
        usual = USUAL_PEOPLE // (people + studies * _OVERHEAD)
        count = self.trials or min(max(usual, FEWEST_TRIALS), USUAL_TRIALS)
        if count * people > MAX_SIMULATED_PEOPLE:
            raise InputError(
                f"These studies would take {count * people:,} simulated people, beyond the limit of "
                f"{MAX_SIMULATED_PEOPLE:,}. Give fewer `people` or `trials`, or plan for a larger effect."
            )
        return count

    def of(self, study: Callable[[int], _Found], count: int, *key: int) -> list[_Found]:
        """What each of `count` studies found. They depend on their `key`, and not on what else is tried."""
        found = []
        with progress_bar("Simulating studies", count) as advance:
            for seed in np.random.SeedSequence([self.seed, *key]).generate_state(count).tolist():
                found.append(study(seed))
                advance(1)
        return found


def _around(variance: float, result: DesignPower, factors: Sequence[float]) -> list[int]:
    """Multiples of the people whom a plain test would need, if each added this `variance`, to two digits."""
    errors = normal_quantile(result.settings.get("level", 0.95)) + normal_quantile(2 * ENOUGH_POWER - 1)
    needed = max(errors**2 * variance / (result.outcome_with - result.outcome_without) ** 2, 40)
    if needed * max(factors) > MAX_PATIENTS:
        raise InputError(f"An effect this small needs about {MAX_PATIENTS:,} people or more. Give the `people` to try.")
    steps = [10 ** max(len(str(int(needed * factor))) - 2, 1) for factor in factors]
    return sorted({math.ceil(needed * factor / step) * step for factor, step in zip(factors, steps, strict=True)})


def _two_arms(result: DesignPower) -> float:
    return 2 * sum(risk * (1 - risk) for risk in (result.outcome_without, result.outcome_with))


def _of_cutoff(result: DesignPower, planned: PlannedCutoff, people: list[int] | None, runs: _Runs) -> DesignPower:
    result = replace(result, outcome_without=planned.old, outcome_with=planned.new)
    if abs(planned.new - planned.old) < 1e-12:
        return result
    thinning = math.exp(normal_quantile(max(abs(2 * planned.share - 1), 1e-9)) ** 2 / 2)
    people = people or _around(_two_arms(result) * thinning, result, (8, 16, 24))
    count = runs.count(sum(people), len(people))
    found = [np.array(runs.of(partial(planned.finds, n), count, n)) for n in people]
    return replace(result, designs=tuple(map(StudySize, people, map(Estimate.of_mean, found))))


def _of_hold_out(
    result: DesignPower, planned: PlannedHoldOut, people: list[int] | None, runs: _Runs, *, harmful: bool
) -> DesignPower:
    """One run of the longest size shows whether each shorter one would have been enough."""
    people = people or _around(planned.variance, result, (0.5, 1, 1.5, 2, 3, 4))
    study = partial(planned.rows_to_finding, people[-1], harmful=harmful)
    rows = np.array(runs.of(study, runs.count(people[-1], 1)))
    waits = np.quantile(rows, [0.5, ENOUGH_POWER], method="inverted_cdf")
    named = zip(("median", "four_in_five"), waits, strict=True)
    return replace(
        result,
        designs=tuple(StudySize(n, Estimate.of_mean(rows <= n)) for n in people),
        rows_to_alarm={name: int(wait) if wait < math.inf else None for name, wait in named},
    )


def _of_rollouts(result: DesignPower, chosen: dict[str, Any], runs: _Runs) -> Iterator[StudySize]:
    design = result.design
    sizes = chosen.get("sizes")
    if sizes is None:
        sizes = [
            n // 2 for n in chosen["people"] or _around(_two_arms(result), result, (0.25, 0.5, 0.75, 1.02, 1.5, 2))
        ]
    for clusters, periods, size in itertools.product(
        chosen.get("clusters", [None]), chosen.get("periods", [None]), sizes
    ):
        schedule = schedule_of(clusters, periods)
        planned = PlannedRollout(
            design=design,
            schedule=schedule,
            size=size,
            old=result.outcome_without,
            new=result.outcome_with,
            **result.settings,
        )
        key = (schedule.clusters, schedule.periods, size)
        if runs.trials is None and design != "series" and planned.fewest_events >= FEW_EVENTS:
            power = planned.by_formula(np.random.default_rng([runs.seed, *key]))
        else:
            power = Estimate.of_mean(runs.of(planned.finds, runs.trials or USUAL_TRIALS // 2, *key))
        yield StudySize(schedule.rows * size, power, clusters, periods, None if design == "people" else size)


def schedule_of(clusters: int | None, periods: int | None) -> Schedule:
    """With neither clusters nor periods, the two arms stand in for clusters."""
    if periods is None:
        count = clusters or 2
        return Schedule.parallel(count, share=count // 2 / count)
    if clusters is None:
        return Schedule.series(periods - periods // 2, periods // 2)
    return Schedule.staggered(clusters, periods)
