"""The threshold and the explanations as a page writes them: with the reader's words, and with no exponents."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np

from audits.abstention.explanation import Explanation
from audits.abstention.result import AbstentionAudit
from audits.abstention.search.rules import Counterfactual, Rule, shown
from scm.report import Block, Naming
from scm.report.numbers import exact


def target_name(audit: AbstentionAudit) -> str:
    """The words for what is predicted. A bare column, such as 'repaid', reads as a noun only in quotes."""
    bare = audit.target if audit.target == "the target" else repr(audit.target)
    return audit.naming.words_for(audit.target) or bare


def threshold_text(audit: AbstentionAudit) -> str:
    """The shortest spelling of the threshold that rejects the same test rows."""
    return exact(_short_threshold(audit))


def stored_threshold(audit: AbstentionAudit) -> list[str]:
    """Why the threshold in the JSON is not spelt as on the page."""
    threshold = audit.policy.threshold
    if threshold is None or _short_threshold(audit) == threshold:
        return []
    return [
        f"In the JSON and the model, the threshold has all of its digits, {threshold!r}. It rejects the same test "
        f"rows as {threshold_text(audit)}."
    ]


def explained(audit: AbstentionAudit, examples: list[Explanation]) -> list[Block]:
    """For each example, its decision and a list of the reasons."""
    words = _Words(audit.naming)
    target = audit.naming.words_for(audit.target)
    blocks: list[Block] = []
    for example in examples:
        decision = replace(example, prediction=words.value(example.prediction)).decision
        decision = re.sub("^Accepted", "Answered", re.sub("^Rejected", "Unanswered", decision))
        if target is not None:
            decision = f"{decision.removesuffix('.')} for {target}."
        entries = [f"Why: {_reason(audit, example)}", f"Rule: {words.rule(example.rule)}"]
        entries += [f"It would answer {words.counterfactual(each)}" for each in example.counterfactuals]
        blocks += [f"Row {example.row}. {decision}", entries]
    return blocks


def _short_threshold(audit: AbstentionAudit) -> float:
    threshold = audit.policy.threshold
    assert threshold is not None
    confidence = audit.decisions[audit.model.rank_by].to_numpy()
    rejected = confidence < threshold
    return next(each for each in _roundings(threshold) if np.array_equal(confidence < each, rejected))


def _reason(audit: AbstentionAudit, example: Explanation) -> str:
    """With the page's threshold, and a confidence that is rounded no further than leaves it on its own side."""
    if example.threshold is None:
        return example.reason
    threshold = _short_threshold(audit)
    on_its_side = (each for each in _roundings(example.confidence) if (each < threshold) == example.rejected)
    confidence = next(on_its_side, example.confidence)
    return example._reason_with(exact(confidence) if math.isfinite(confidence) else "infinite", exact(threshold))


def _roundings(value: float) -> Iterator[float]:
    """From three digits up to all of them. At each length the nearest comes first."""
    for digits in range(3, 17):
        for direction in (ROUND_HALF_EVEN, ROUND_CEILING, ROUND_FLOOR):
            yield float(Context(digits, direction).create_decimal(repr(float(value))))
    yield value


@dataclass(frozen=True)
class _Written:
    """A value that a rule prints just so."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class _Words:
    """Makes copies of rules and counterfactuals that are only for printing."""

    naming: Naming

    def feature(self, column: Hashable) -> str:
        """Words that two columns share would not say which of them is meant."""
        words = self.naming(str(column))
        shared = list({**self.naming.labels, **self.naming.given}.values()).count(words) > 1
        return f"{words} ({column})" if shared else words

    def value(self, value: Hashable) -> Hashable:
        """A category that is spelt like a column gets double quotes, or the page would put the column's words there."""
        if isinstance(value, str) and self.naming.words_for(value):
            return _Written(f'"{value}"')
        if isinstance(value, float) and "e" in shown(value, 6) and 1e-12 < abs(value) < 1e15:
            return _Written(exact(float(shown(value))))
        return value

    def rule(self, rule: Rule) -> Rule:
        conditions = []
        for each in rule.conditions:
            ends = {end: self.value(getattr(each, end)) for end in ("low", "high")}
            categories = each.categories and tuple(map(self.value, each.categories))
            conditions.append(replace(each, feature=self.feature(each.feature), categories=categories, **ends))  # type: ignore[arg-type]
        return replace(rule, conditions=tuple(conditions), label=self.value(rule.label))

    def counterfactual(self, counterfactual: Counterfactual) -> Counterfactual:
        changes: dict[Hashable, tuple[object, object]] = {
            self.feature(column): (self.value(before), self.value(after))
            for column, (before, after) in counterfactual.changes.items()
        }
        return replace(counterfactual, changes=changes, label=self.value(counterfactual.label))
