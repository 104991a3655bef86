"""Whether a simulated expert meets Assumptions 1 and 2."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import ModelError, check_count, check_share
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Node
from scm.plotting import HARM, axes
from scm.prediction_sets.model import answers_of, panel
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_SIZES = 20
"""With more classes than this, set sizes are taken from a geometric ladder."""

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

    def to_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "rate": self.rate, "examples": self.examples}


@dataclass(frozen=True, repr=False, eq=False)
class AssumptionCheck(Result):
    """Assumption 1 (`counterfactual`), Assumption 2 (`interventional`), and how often answers leave the set."""

    counterfactual: Violations
    interventional: Violations
    p_value: float
    outside_set: float
    people: int

    def summary(self) -> str:
        first, second = self.counterfactual, self.interventional
        p_value = "p < 1e-06" if self.p_value < 1e-6 else f"p = {self.p_value:.2g}"
        lines = [
            f"Counterfactual monotonicity (Assumption 1): {first.verdict}. Share of cases that are right with some set "
            f"and wrong with a smaller one that still holds the label: {first.rate}.",
            f"Interventional monotonicity (Assumption 2): {second.verdict} ({p_value}). Share of "
            f"instances on which a smaller covering set is shown to lower the chance of success: {second.rate}.",
        ]
        if self.outside_set:
            lines.append(f"{self.outside_set:.1%} of answers lie outside the set, which the audit assumes none do.")
        return "\n".join([*lines, f"From {second.rate.n:,} simulated instances, each seen by {self.people:,} people."])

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
        return dict(vars(self))

    def plot(self, ax: Axes | None = None) -> Axes:
        ax, frame = axes(ax), self.to_frame()
        errors = [frame["rate"] - frame["low"], frame["high"] - frame["rate"]]
        ax.barh(frame["assumption"] + ":\n" + frame["verdict"], frame["rate"], xerr=errors, color=HARM)
        ax.set(xlabel="rate of violation", xlim=(0, None))
        return ax


def check_assumptions(
    model: SCM, *, n: int = 400, people: int = 200, significance: float = 0.01, seed: int = 0
) -> AssumptionCheck:
    """Show each of `people` every set that a threshold can give, on each of `n` instances.

    One case settles Assumption 1. Assumption 2 is about chances: half the people pick each instance's most suspect pair
    of sets, and the other half test it by exact sign tests, so a false alarm has at most the chance `significance`.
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
    classes = world["entry"].shape[1]
    ladder = np.geomspace(1, classes, MAX_SIZES).round() if classes > MAX_SIZES else np.arange(1, classes + 1)
    correct, covered, sizes, outside = [], [], [], []
    for size in np.unique(ladder).astype(int):
        shown = world.do(threshold=_entry_of_rank(size))
        answers = np.column_stack([answers_of(each) for each in panel(shown, people)])
        correct.append(answers == world["label"][:, None])
        covered.append(shown["prediction_set"][np.arange(n), world["label"]])
        sizes.append(shown["prediction_set"].sum(axis=1))
        outside.append(1 - np.take_along_axis(shown["prediction_set"], answers, axis=1).mean())
    arrays = np.stack(correct, axis=2), np.column_stack(covered), np.column_stack(sizes)
    interventional, p_value = _interventional(*arrays, significance)
    return AssumptionCheck(_counterfactual(*arrays), interventional, p_value, float(np.mean(outside)), people)


def _entry_of_rank(size: int) -> Node:
    def threshold(entry: np.ndarray) -> np.ndarray:
        ranked = np.sort(entry, axis=1)
        return np.maximum(ranked[:, size - 1], np.minimum(0, np.nextafter(ranked[:, 1], -np.inf)))

    return Node(threshold)


def _counterfactual(correct: np.ndarray, covered: np.ndarray, sizes: np.ndarray) -> Violations:
    """`correct` is (instance, person, set), with sets from small to large."""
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
    rate = Estimate.of_mean(broken.mean(axis=1)) if broken.any() else Estimate.of_share(0, len(broken))
    return Violations(bool(broken.any()), rate, pd.DataFrame(examples))


def _interventional(
    correct: np.ndarray, covered: np.ndarray, sizes: np.ndarray, significance: float
) -> tuple[Violations, float]:
    import pandas as pd
    from scipy.stats import binom

    choosing, testing = np.array_split(correct, 2, axis=1)
    small, large = np.triu_indices(correct.shape[2], 1)
    success, units = choosing.mean(axis=1), np.arange(len(correct))
    gaps = np.where(covered[:, small], success[:, large] - success[:, small], -np.inf)
    worst, suspect = gaps.argmax(axis=1), gaps.max(axis=1) > 0
    with_small, with_large = testing[units, :, small[worst]], testing[units, :, large[worst]]
    worse = (with_large & ~with_small).sum(axis=1) * suspect
    changed = (with_large != with_small).sum(axis=1) * suspect
    # Half the significance goes to the instances one by one, and half to a faint violation spread over them all.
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
