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
    """The decision on the row with index `row`. `print` gives it in words.

    The row is `rejected` when `confidence`, of the kind `rank_by`, is below `threshold`; `rejected` is None if no
    threshold was feasible. `fidelity` is the closeness-weighted share of the neighbourhood on which the local tree
    agrees with the classifier. Every counterfactual was put to the classifier.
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
        answer = shown(self.prediction)
        if self.rejected is None:
            return f"The classifier answers {answer}."
        if self.rejected:
            return f"Rejected. The classifier would have answered {answer}."
        return f"Accepted: {answer}."

    @property
    def reason(self) -> str:
        """Why the row was accepted or rejected."""
        name = CONFIDENCES[self.rank_by]
        if self.threshold is None:
            return f"Its {name} is {self.confidence:.3g}, but no threshold met the limits on rejection and error."
        confidence, threshold = shown_apart(self.confidence, self.threshold, 3)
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
