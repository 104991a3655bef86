"""True harm, which only a simulation can see: the same person on the same instance, with the set and without."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError
from scm.estimate import Estimate
from scm.model import SCM
from scm.plotting import HARM, SAFE, axes
from scm.prediction_sets.model import panel
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class TrueHarm(Result):
    """At each of `thresholds`: `harm` (right alone, wrong with the set), `benefit` (the reverse) and `accuracy`."""

    thresholds: tuple[float, ...]
    harm: tuple[Estimate, ...]
    benefit: tuple[Estimate, ...]
    accuracy: tuple[Estimate, ...]
    unaided_accuracy: Estimate

    def summary(self) -> str:
        lines = [f"True harm among {self.unaided_accuracy.n:,} simulated units, with its simulation error:"]
        for threshold, harm, benefit in zip(self.thresholds, self.harm, self.benefit, strict=True):
            lines.append(f"  threshold {threshold:g}: harm {harm}, benefit {benefit}")
        return "\n".join([*lines, "It assumes only the model that was simulated."])

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        columns: dict[str, object] = {"threshold": self.thresholds}
        for name in ("harm", "benefit", "accuracy"):
            columns[name] = [each.value for each in getattr(self, name)]
            columns[f"{name}_standard_error"] = [each.standard_error for each in getattr(self, name)]
        return pd.DataFrame(columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        ax, frame = axes(ax), self.to_frame().sort_values("threshold")
        for name, colour in (("harm", HARM), ("benefit", SAFE)):
            error = 1.96 * frame[f"{name}_standard_error"]
            ax.errorbar(frame["threshold"], frame[name], error, color=colour, marker=".", label=f"true {name}")
        ax.set(xlabel="threshold", ylabel="share of cases")
        ax.legend()
        return ax


def true_harm(model: SCM, thresholds: ArrayLike, *, n: int = 100_000, seed: int = 0) -> TrueHarm:
    """Definition 1, averaged over `n` units that all thresholds share."""
    values = tuple(np.ravel(thresholds).astype(float).tolist())
    if np.isnan(values).any():
        raise InputError("A threshold is NaN.")
    world = model.run(model.draw(n, seed))
    alone, rows = world["correct"], []
    for threshold in values:
        aided = world.do(threshold=threshold)["correct"]
        rows.append([Estimate.of_mean(each) for each in (alone & ~aided, ~alone & aided, aided)])
    harm, benefit, accuracy = (tuple(row[column] for row in rows) for column in range(3))
    return TrueHarm(values, harm, benefit, accuracy, Estimate.of_mean(alone))


def case_harm(model: SCM, threshold: float, *, n: int = 1000, people: int = 200, seed: int = 0) -> pd.DataFrame:
    """The harm of each case under two definitions, whose means agree but which blame different cases.

    `harm` (Definition 1) has seen the unaided answer, and is the chance that the set would have spoilt it.
    `richens_harm` has seen the aided answer, and is the chance that a wrong one would have been right unaided.
    Each chance is a share among those of `people` simulated people who gave that same answer to that instance.
    """
    import pandas as pd

    world = model.run(model.draw(n, seed))
    alone, aided = (
        np.column_stack([each["answer"] for each in panel(start, people)])
        for start in (world, world.do(threshold=threshold))
    )
    label = world["label"][:, None]
    harmed = (alone == label) & (aided != label)
    columns = {"label": label[:, 0], "unaided_answer": alone[:, 0], "aided_answer": aided[:, 0], "harmed": harmed[:, 0]}
    for name, answers in (("harm", alone), ("richens_harm", aided)):
        alike = answers == answers[:, :1]
        columns[name] = (harmed & alike).sum(axis=1) / alike.sum(axis=1)
    return pd.DataFrame(columns).rename_axis("unit")
