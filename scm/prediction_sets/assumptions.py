"""Whether a simulated expert meets Assumptions 1 and 2."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import ModelError, check_count, check_share
from scm.estimate import Estimate
from scm.model import SCM
from scm.prediction_sets.model import answers_of, panel
from scm.prediction_sets.predictors import sets_at
from scm.prediction_sets.tasks import SimulatedTask
from scm.report.jsonable import jsonable
from scm.result import Gated, Result
from scm.worlds import World

if TYPE_CHECKING:
    import pandas as pd

MAX_SIZES = 20
"""With more classes than this, set sizes are taken from a geometric ladder."""

_MANY_CLASSES = 200
"""Beyond this, each set is costly, so the ladder has half as many steps."""

ASSUMPTIONS = ("Only the model that was simulated. It says nothing about real people.",)

_EXAMPLES = 5


@dataclass(frozen=True, eq=False)
class Violations:
    """Whether one assumption is `violated`, at what `rate`, and `examples`: units of `model.draw(n, seed)`."""

    violated: bool
    rate: Estimate
    examples: pd.DataFrame

    @property
    def verdict(self) -> str:
        return "violated" if self.violated else "no violation found"

    def to_dict(self) -> dict[str, object]:
        return {"verdict": self.verdict, "rate": self.rate, "examples": self.examples}


@dataclass(frozen=True, repr=False, eq=False)
class AssumptionCheck(Gated, Result):
    """What `check_assumptions` returns.

    Attributes:
        counterfactual: For Assumption 1, whether it is `violated`, its `verdict` in words, and some `examples`. Its
            `rate` is the share of pairs of a case and a person that violate it.
        interventional: The same for Assumption 2. Its `rate` is the share of cases on which a violation is shown.
        p_value: That of the test of Assumption 2, adjusted for the number of cases.
        outside_set: The share of answers that lie outside the set that was shown.
        people: How many people saw each case with every set.

    Example:
        >>> from scm.prediction_sets import check_assumptions, prediction_set_model
        >>> check = check_assumptions(prediction_set_model(expert="fresh"), n=30, people=4)
        >>> check.unsafe_because, check.outside_set
        (['Counterfactual monotonicity is violated.'], 0.0)
    """

    counterfactual: Violations
    interventional: Violations
    p_value: float
    outside_set: float
    people: int

    @property
    def unsafe_because(self) -> list[str]:
        """Each assumption that is violated."""
        checks = {"Counterfactual": self.counterfactual, "Interventional": self.interventional}
        return [f"{name} monotonicity is violated." for name, each in checks.items() if each.violated]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        checks = {"counterfactual": self.counterfactual, "interventional": self.interventional}
        return pd.DataFrame(
            {
                "assumption": name,
                "verdict": each.verdict,
                "rate": each.rate.value,
                "low": each.rate.low,
                "high": each.rate.high,
            }
            for name, each in checks.items()
        )

    def to_dict(self) -> dict[str, Any]:
        """What `check expert --json` prints."""
        record = {each.name: getattr(self, each.name) for each in fields(self)}
        record["assumptions"] = ASSUMPTIONS
        record |= self._gate_record()
        return {name: jsonable(value) for name, value in record.items()}


@dataclass(frozen=True, repr=False, eq=False)
class ExpertCheck(AssumptionCheck):
    """An `AssumptionCheck` that knows which `expert` and `task` were simulated."""

    expert: str
    task: SimulatedTask

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"task": asdict(self.task)}


def check_assumptions(
    model: SCM, *, n: int = 400, people: int = 200, significance: float = 0.01, seed: int = 0
) -> AssumptionCheck:
    """Check both kinds of monotonicity, by showing the same people every set that a threshold can give.

    One person on one case can violate Assumption 1. Assumption 2 is about chances, so it needs a test. Half the people
    pick each case's most suspect pair of sets, and the other half test that pair by exact sign tests.

    Args:
        model: A `prediction_set_model`.
        n: How many cases to simulate.
        people: How many people see each case with every set.
        significance: The highest chance of a false alarm on Assumption 2.
        seed: The same seed gives the same cases and people.

    Returns:
        A verdict, a rate and examples for each assumption.

    Example:
        >>> from scm.prediction_sets import check_assumptions, prediction_set_model
        >>> check_assumptions(prediction_set_model(expert="misled"), n=60, people=8).interventional.verdict
        'violated'
    """
    check_count("n", n)
    check_count("people", people, low=2)
    check_share("significance", significance, "()")
    check_count("n times people", n * people, high=20_000_000)
    world = model.run(model.draw(n, seed))
    if not np.array_equal(answers_of(world), model.run(world.units)["answer"]):
        raise ModelError(
            "Node 'answer' gave two answers for one person and one set. Take all chance from its argument `u`, "
            "never from a random generator, or no two worlds hold the same person."
        )
    ladder = _growing_sets(world["entry"])
    correct = np.empty((n, people, len(ladder)), bool)
    units = np.arange(n)
    outside = 0
    # A person's noise is the costly part, so it is drawn once for all the sets.
    for person, alone in enumerate(panel(world, people)):
        for step, (thresholds, sets) in enumerate(ladder):
            answers = answers_of(_shown(alone, thresholds, sets))
            correct[:, person, step] = answers == world["label"]
            outside += int(np.count_nonzero(~sets[units, answers]))
    covered = np.column_stack([sets[units, world["label"]] for _, sets in ladder])
    sizes = np.column_stack([sets.sum(axis=1) for _, sets in ladder])
    counterfactual = _counterfactual(correct, covered, sizes)
    interventional, p_value = _interventional(correct, covered, sizes, significance)
    return AssumptionCheck(counterfactual, interventional, p_value, outside / correct.size, people)


def _growing_sets(entry: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each set size, from small to large: the threshold that gives each case that size, and the sets."""
    classes = entry.shape[1]
    sizes = np.arange(1, classes + 1)
    if classes > MAX_SIZES:
        steps = MAX_SIZES // 2 if classes > _MANY_CLASSES else MAX_SIZES
        sizes = np.unique(np.geomspace(1, classes, steps).round()).astype(int)
    ranked = np.sort(entry, axis=1)
    singleton = np.minimum(0, np.nextafter(ranked[:, 1], -np.inf))
    thresholds = [np.maximum(ranked[:, size - 1], singleton) for size in sizes]
    return [(each, sets_at(entry, each)) for each in thresholds]


def _shown(world: World, thresholds: np.ndarray, sets: np.ndarray) -> World:
    return world.do(threshold=lambda label: thresholds, prediction_set=lambda label: sets)


def _counterfactual(correct: np.ndarray, covered: np.ndarray, sizes: np.ndarray) -> Violations:
    """`correct` is (case, person, set), with sets from small to large."""
    import pandas as pd

    missed = ~correct & covered[:, None]
    reversal = correct & np.logical_or.accumulate(missed, axis=2)
    broken = reversal.any(axis=2)
    units = np.flatnonzero(broken.any(axis=1))[:_EXAMPLES]
    persons = broken[units].argmax(axis=1)
    examples = {
        "unit": units,
        "person": persons,
        "wrong_with_size": sizes[units, missed[units, persons].argmax(axis=1)],
        "right_with_size": sizes[units, reversal[units, persons].argmax(axis=1)],
    }
    rate = Estimate.of_share(0, len(broken))
    if broken.any():
        rate = Estimate.of_mean(broken.mean(axis=1))
    return Violations(bool(broken.any()), rate, pd.DataFrame(examples))


def _interventional(
    correct: np.ndarray, covered: np.ndarray, sizes: np.ndarray, significance: float
) -> tuple[Violations, float]:
    import pandas as pd
    from scipy.stats import binom

    choosing, testing = np.array_split(correct, 2, axis=1)
    small, large = np.triu_indices(correct.shape[2], 1)
    success = choosing.mean(axis=1)
    units = np.arange(len(correct))
    gaps = np.where(covered[:, small], success[:, large] - success[:, small], -np.inf)
    worst = gaps.argmax(axis=1)
    suspect = gaps.max(axis=1) > 0
    with_small = testing[units, :, small[worst]]
    with_large = testing[units, :, large[worst]]
    worse = (with_large & ~with_small).sum(axis=1) * suspect
    changed = (with_large != with_small).sum(axis=1) * suspect
    # Half the significance goes to the cases one by one, and half to a faint violation spread over them all.
    each = 2 * max(suspect.sum(), 1) * binom.sf(worse - 1, changed, 0.5)
    p_value = float(min(1, each.min(), 2 * binom.sf(worse.sum() - 1, changed.sum(), 0.5)))
    shown = np.argsort(each, kind="stable")[: min(_EXAMPLES, np.count_nonzero(each <= significance))]
    examples = {
        "unit": shown,
        "smaller_size": sizes[shown, small[worst[shown]]],
        "larger_size": sizes[shown, large[worst[shown]]],
        "success_with_smaller": with_small[shown].mean(axis=1),
        "success_with_larger": with_large[shown].mean(axis=1),
    }
    return Violations(p_value <= significance, Estimate.of_mean(each <= significance), pd.DataFrame(examples)), p_value
