"""Terms that many pages use. A page explains each one where it first uses it."""

import re
from collections.abc import Mapping

GLOSSARY = {
    "AUC": (
        "How well a score ranks people: the chance that someone with the outcome scores higher than someone without "
        "it. A coin toss gives 0.5, and a perfect ranking 1."
    ),
    "alpha": "The most harm that you chose to allow, as a share of all cases.",
    "certified": "Shown by these data to keep harm within the limit, with an allowance for chance.",
    "counterfactual monotonicity": (
        "The assumption that someone who is right alone stays right with any set that holds the true label. No data "
        "can confirm it."
    ),
    "coupling": "The rule that says how one person's luck carries over from the world without the model to the other.",
    "cross-fitted": "Fitted several times, so that no row is scored by a model that has seen that row.",
    "identified": "Fixed by the data and the stated assumptions, so that more data would give one number, not a range.",
    "interval": "The values that chance leaves open. A 95% interval misses the truth about one time in twenty.",
    "interventional monotonicity": (
        "The assumption that a smaller set that holds the true label never lowers the chance of a right answer. An "
        "experiment can test it."
    ),
    "prediction set": "A short list of labels that a classifier offers, and from which a person must choose.",
    "standard error": "The typical distance between an estimate and the truth that is due to chance.",
}


class Explainer:
    """Goes through a page from the top, and gives each term once."""

    def __init__(self, own_terms: Mapping[str, str]) -> None:
        terms = {**GLOSSARY, **own_terms}
        self._waiting = {term.casefold(): (term, meaning) for term, meaning in terms.items()}

    def first_used_in(self, text: str) -> list[tuple[str, str]]:
        """The terms that this text is the first to use, each with its meaning."""
        folded = text.casefold().replace("_", " ")
        used = [key for key in self._waiting if re.search(rf"(?<![\w-]){re.escape(key)}s?\b", folded)]
        return [self._waiting.pop(key) for key in used]
