"""The result of an abstention audit."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from audits.abstention import page, plots, wording
from audits.abstention.comparison import RULES, Comparison
from audits.abstention.curves import accuracy_curve
from audits.abstention.estimator import L2LoRe
from audits.abstention.explanation import CONFIDENCES, Explanation
from audits.abstention.policy import RejectionPolicy
from scm.estimate import Estimate
from scm.report import Report
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class AbstentionAudit(Result):
    """An abstaining classifier on the test rows.

    `figures` holds estimates by name; those that need a threshold are absent if none was feasible. `decisions` and
    `explanations` have one entry a test row; the test rows are a sample of the `n_held_out`. `model` is ready for use.
    """

    target: str
    figures: dict[str, Estimate]
    comparison: Comparison
    decisions: pd.DataFrame
    explanations: tuple[Explanation, ...]
    model: L2LoRe
    n_rows: int
    n_fitting: int
    n_held_out: int
    notes: tuple[str, ...]

    @property
    def policy(self) -> RejectionPolicy:
        return self.model.policy_

    def curves(self, rejection_rates: Any = None) -> pd.DataFrame:
        """The accuracy of the accepted test rows under each rule, at these rates or at every possible one."""
        correct, rows = self.decisions["correct"].to_numpy(), len(self.decisions)
        curves = {name: accuracy_curve(self.decisions[name].to_numpy(), correct) for name in CONFIDENCES}
        frame = pd.DataFrame({"rejection_rate": np.arange(rows) / rows, **curves, "random": correct.mean()})
        if rejection_rates is None:
            return frame
        rejected = np.clip(np.rint(np.atleast_1d(rejection_rates) * rows), 0, rows - 1).astype(int)
        return frame.iloc[rejected].reset_index(drop=True)

    def examples(self, count: int = 3) -> list[Explanation]:
        """Up to `count` rejected rows and as many accepted ones, spread evenly over the confidence."""
        ranked = sorted(self.explanations, key=lambda each: each.confidence)
        sides = ([each for each in ranked if bool(each.rejected) == rejected] for rejected in (True, False))
        places = (np.arange(count) + 0.5) / count
        return [side[place] for side in sides if side for place in np.unique((places * len(side)).astype(int))]

    def summary(self) -> str:
        return wording.summary(self)

    def to_frame(self) -> pd.DataFrame:
        """One row a figure, with its 95% interval."""
        figures = {name: self.figures[name] for name in wording.FIGURES if name in self.figures}
        figures |= {f"risk_coverage_area_{name}": self.comparison.areas[name] for name in RULES}
        return pd.DataFrame({"figure": name, **estimate.to_dict()} for name, estimate in figures.items())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Accuracy against rejection rate, under each confidence and under random rejection."""
        return plots.accuracy_against_rejection(self, ax)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. An infinite, undefined or absent figure is None."""
        values = {name: float(self.figures.get(name, math.nan)) for name in wording.FIGURES}
        return {
            **{name: value if math.isfinite(value) else None for name, value in values.items()},
            "intervals": {name: estimate.to_dict() for name, estimate in self.figures.items()},
            "target": self.target,
            "n_rows": self.n_rows,
            "n_fitting": self.n_fitting,
            "n_tuning": self.policy.n,
            "n_held_out": self.n_held_out,
            "n_test": len(self.decisions),
            "policy": {"feasible": self.policy.feasible, "rank_by": self.model.rank_by, **asdict(self.policy)},
            "comparison": self.comparison.to_dict(),
            "curves": self.curves(np.arange(20) / 20).to_dict("records"),
            "examples": [each.to_dict() for each in self.examples()],
            "warnings": wording.warnings(self),
        }

    def report(self) -> Report:
        """The page, with the curves and some explanations."""
        return page.report(self)
