"""The result of an abstention audit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.abstention.comparison import RULES, ConfidenceAreas, accuracy_curve
from audits.abstention.estimator import L2LoRe
from audits.abstention.explanation import CONFIDENCES, Explanation
from audits.abstention.policy import RejectionPolicy
from audits.checks import Check, failures, stored_checks
from audits.result import AuditResult
from scm.estimate import Estimate
from scm.report.numbers import percent, share_text

FIGURES = {
    "base_accuracy": "accuracy on all rows",
    "rejection_rate": "rows rejected",
    "nonrejected_accuracy": "accuracy on accepted rows",
    "error_rate": "rows accepted and wrong",
    "classification_quality": "classification quality",
    "rejection_quality": "rejection quality",
    "counterfactual_rate": "rows with a counterfactual",
}


@dataclass(frozen=True, repr=False, eq=False)
class AbstentionAudit(AuditResult):
    """An abstaining classifier on the test rows, as `audit_abstention` returns it.

    Attributes:
        target: The name of the column that is predicted.
        figures: Estimates by name, such as "base_accuracy" and "rejection_rate". Those that need a threshold are absent
            if none was feasible.
        comparison: The average error of each confidence and of random rejection, and their differences.
        decisions: For each test row, its label, answer, confidences, rule and nearest counterfactual.
        explanations: The whole explanation of each test row, in the same order.
        model: The fitted `L2LoRe`, ready for use.
        n_rows: How many rows the table has.
        n_fitting: How many of them fitted the classifier. It is 0 if that came fitted.
        n_held_out: How many were set aside for testing. The test rows are a sample of these.
        notes: What the user should know about the columns.
        row_checks: The checks of the table and the classifier. `checks` adds that of the limits.

    Example:
        >>> import pandas as pd
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from audits.abstention import audit_abstention
        >>> loans = pd.DataFrame({"income": [*range(40), *range(60, 100)]})  # simulated
        >>> loans["repaid"] = loans["income"] >= 50
        >>> tree = DecisionTreeClassifier()
        >>> audit = audit_abstention(loans, "repaid", classifier=tree, neighbours=100, max_rows=10)
        >>> audit.n_rows, len(audit.decisions), bool(audit.decisions["correct"].all())
        (80, 10, True)
    """

    target: str
    figures: dict[str, Estimate]
    comparison: ConfidenceAreas
    decisions: pd.DataFrame
    explanations: tuple[Explanation, ...]
    model: L2LoRe
    n_rows: int
    n_fitting: int
    n_held_out: int
    notes: tuple[str, ...]
    row_checks: tuple[Check, ...] = ()

    @property
    def policy(self) -> RejectionPolicy:
        """The tuned threshold, or the reason why there is none."""
        return self.model.policy_

    @property
    def broken_limits(self) -> dict[str, float]:
        """The limits that held on the tuning rows but not on the test rows, by the name of their figure."""
        limits = {"rejection_rate": self.policy.max_rejection, "error_rate": self.policy.max_error}
        return {name: limit for name, limit in limits.items() if float(self.figures.get(name, 0)) >= limit}

    @property
    def assumptions(self) -> Sequence[str]:
        """What must be true for the figures to hold on new rows."""
        assumptions = [
            "New rows are drawn like the test rows. The intervals are for this fitted classifier and this threshold.",
            "A counterfactual says what would change the classifier's answer, not what would change the outcome.",
        ]
        if not self.n_fitting:
            assumptions.append("The classifier has seen none of these rows.")
        return assumptions

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that the figures would not hold, and what it found."""
        return [*stored_checks(self, "row_checks"), self._check_limits()]

    @property
    def warnings(self) -> Sequence[str]:
        """The failed checks, and the notes that they do not repeat."""
        failed = failures(self.checks)
        return failed + [note for note in (*self.model.notes_, *self.notes) if not any(note in each for each in failed)]

    def _check_limits(self) -> Check:
        """The gain in accuracy does not rest on the limits, and the answer itself says if one is clearly broken."""
        if not self.policy.feasible:
            return Check("limits", "not run", "No threshold kept within them on the tuning rows.")
        broken = [
            f"The limit of {share_text(limit)} on {FIGURES[name]} held on the tuning rows, but the test rows show "
            f"{percent(self.figures[name].value)}."
            for name, limit in self.broken_limits.items()
        ]
        if not broken:
            return Check("limits", "passed", "Both hold on the test rows too.")
        return Check("limits", "failed", " ".join([*broken, "Set a tighter one to leave room."]), decisive=False)

    def curves(self, rejection_rates: ArrayLike | None = None) -> pd.DataFrame:
        """The accuracy of the accepted test rows, if each rule rejects its least confident rows first.

        Args:
            rejection_rates: Shares from 0 to 1, each taken to the nearest whole row. By default, every possible one.

        Returns:
            A row for each `rejection_rate`, with the accuracy under `distance`, `top_score`, `combined` and `random`.
        """
        correct = self.decisions["correct"].to_numpy()
        rows = correct.size
        curves = {name: accuracy_curve(self.decisions[name].to_numpy(), correct) for name in CONFIDENCES}
        frame = pd.DataFrame({"rejection_rate": np.arange(rows) / rows, **curves, "random": correct.mean()})
        if rejection_rates is None:
            return frame
        rejected = np.rint(np.ravel(rejection_rates) * rows).astype(int)
        return frame.take(np.clip(rejected, 0, rows - 1)).reset_index(drop=True)

    def examples(self, count: int = 3) -> list[Explanation]:
        """Some test rows' explanations, spread evenly over the confidence.

        Args:
            count: The most rejected rows to give, and the most accepted ones.

        Returns:
            The rejected ones and then the others, each from the least confident up.
        """
        ranked = sorted(self.explanations, key=lambda each: (each.confidence, *each.confidences.values()))
        shares = (np.arange(count) + 0.5) / count
        examples = []
        for rejected in (True, False):
            side = [each for each in ranked if bool(each.rejected) == rejected]
            if side:
                places = np.unique((shares * len(side)).astype(int))
                examples += [side[place] for place in places]
        return examples

    def to_frame(self) -> pd.DataFrame:
        """One row per figure, with its 95% interval."""
        figures = {name: self.figures[name] for name in FIGURES if name in self.figures}
        figures |= {f"risk_coverage_area_{name}": self.comparison.areas[name] for name in RULES}
        return pd.DataFrame([{"figure": name, **estimate.to_dict()} for name, estimate in figures.items()])

    def _objections(self) -> Iterator[str]:
        if not self.policy.feasible:
            yield "No threshold kept within the limits."
            return
        if self.policy.tuning_figures["rejection_rate"] == 0 or not self.figures["rejection_quality"].low > 1:
            yield "The test rows do not show that abstaining makes predictions more accurate."
        for name, limit in self.broken_limits.items():
            if self.figures[name].low >= limit:
                yield f"The test rows clearly break the limit on {FIGURES[name]}."

    def _record(self) -> dict[str, object]:
        return {
            **{name: float(self.figures.get(name, math.nan)) for name in FIGURES},
            "intervals": self.figures,
            "target": self.target,
            "n_rows": self.n_rows,
            "n_fitting": self.n_fitting,
            "n_tuning": self.policy.n,
            "n_held_out": self.n_held_out,
            "n_test": len(self.decisions),
            "policy": {"feasible": self.policy.feasible, "rank_by": self.model.rank_by, **asdict(self.policy)},
            "comparison": self.comparison,
            "curves": self.curves(np.arange(20) / 20),
            "examples": self.examples(),
            "one_hot": self.model.one_hot_,
        }
