"""Why one row was answered or rejected."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

from audits.abstention.search.rules import Counterfactual, Rule, shown, shown_apart
from scm.report.jsonable import jsonable

CONFIDENCES = {"distance": "counterfactual distance", "top_score": "top score", "combined": "combined confidence"}


@dataclass(frozen=True, repr=False)
class Explanation:
    """The decision on one row, and its reasons. `print` gives it in words.

    Attributes:
        row: The row's index in the table that was explained.
        prediction: The classifier's answer, whether it is rejected or not.
        rejected: Whether `confidence` is below `threshold`. None if no threshold was feasible.
        rank_by: The kind of confidence that decided: "distance", "top_score" or "combined".
        threshold: The tuned threshold on that confidence. None if none was feasible.
        confidences: Each kind of confidence, by that name. A classifier with no scores has only "distance".
        rule: The conditions under which points near the row get the same answer.
        counterfactuals: Changes that give another answer, the nearest first. Each was put to the classifier.
        fidelity: The share of the points near the row on which the local tree agrees with the classifier, with nearer
            points weighing more.

    Example:
        >>> import pandas as pd
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from audits.abstention import L2LoRe
        >>> loans = pd.DataFrame({"income": range(100)})  # simulated
        >>> repaid = loans["income"] >= 50
        >>> tree = DecisionTreeClassifier().fit(loans, repaid)
        >>> model = L2LoRe(tree, prefit=True, neighbours=100, max_tuning_rows=2).fit(loans, repaid)
        >>> (explanation,) = model.explain(pd.DataFrame({"income": [47]}))
        >>> print(explanation.counterfactuals[0])
        True if income were 50 instead of 47 (distance 0.104)
    """

    row: Hashable
    prediction: Hashable
    rejected: bool | None
    rank_by: str
    threshold: float | None
    confidences: dict[str, float]
    rule: Rule
    counterfactuals: tuple[Counterfactual, ...]
    fidelity: float

    @property
    def confidence(self) -> float:
        """The one of `confidences` that decided."""
        return self.confidences[self.rank_by]

    @property
    def distance(self) -> float:
        """To the nearest counterfactual. With none it is infinite, or 0 if the row is an outlier."""
        return self.confidences["distance"]

    @property
    def decision(self) -> str:
        """The answer, and whether it was accepted or rejected, in a sentence."""
        answer = shown(self.prediction)
        if self.rejected is None:
            return f"The classifier answers {answer}."
        if self.rejected:
            return f"Rejected. The classifier would have answered {answer}."
        return f"Accepted: {answer}."

    @property
    def reason(self) -> str:
        """Why the row was accepted or rejected."""
        if self.threshold is None:
            name = CONFIDENCES[self.rank_by]
            return f"Its {name} is {self.confidence:.3g}, but no threshold met the limits on rejection and error."
        return self._reason_with(*shown_apart(self.confidence, self.threshold, 3))

    def _reason_with(self, confidence: str, threshold: str) -> str:
        name = CONFIDENCES[self.rank_by]
        side = "below" if self.rejected else "not below"
        compared = f"its {name}, {confidence}, is {side} the threshold {threshold}."
        if self.rank_by != "distance":
            return compared[0].upper() + compared[1:]
        if self.counterfactuals:
            found = "A small change was found" if self.rejected else "No small change was found"
            return f"{found} to alter the answer: {compared}"
        if self.distance == 0:
            return f"The row is unlike the training data, and no change was found to alter the answer: {compared}"
        return "No allowed change was found to alter the answer, so its counterfactual distance counts as infinite."

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, and the words as `text`."""
        fields = asdict(self)
        for counterfactual in fields["counterfactuals"]:
            changes = counterfactual["changes"].items()
            counterfactual["changes"] = [{"feature": name, "from": old, "to": new} for name, (old, new) in changes]
        return {name: jsonable(value) for name, value in fields.items()} | {"text": str(self)}

    def __repr__(self) -> str:
        lines = [f"Row {self.row}. {self.decision}", f"  Why: {self.reason}", f"  Rule: {self.rule}"]
        for counterfactual in self.counterfactuals:
            lines.append(f"  It would answer {counterfactual}")
            if counterfactual.rule is not None:
                lines.append(f"    Rule there: {counterfactual.rule}")
        return "\n".join(lines)
