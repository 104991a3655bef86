"""Search for counterexamples to a rule, in the paper's family of cases and in wider ones that drop an assumption."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from scm.errors import InputError, check_choice, check_count
from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.figures import VERDICTS
from scm.opm.exact.rational import MAX_GROUPS
from scm.opm.exact.records import case_inputs
from scm.opm.exact.rules import RuleAnswer, table1_unchecked
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd


MAX_STEPS = 1_000_000
MAX_SEARCH_GROUPS = 2_000_000  # cases times groups, over all families
EXAMPLES_KEPT = 5
CAVEAT = "A counterexample is exact and disproves the rule. Finding none among random cases does not prove it."
Rule = Callable[[CaseAnalysis], str | RuleAnswer | None]


@dataclass(frozen=True, kw_only=True)
class CaseFamily:
    """A way to draw cases. The defaults are the paper's assumptions.

    Args:
        groups: The number of groups.
        historic: "constant" treats all or none; "by_group" treats all or none of each group, not all alike; "random"
            treats one share of everyone; "any" treats any share of each group.
        score: "risk" is the true historic risk; "any" is unrelated to it; "pooled" is the historic risk of a model
            that cannot tell the first two groups apart.
        treat: The side of the threshold that is treated.
        partial_adherence: Whether only some decisions follow the model.
        steps: Risks are multiples of 1 / steps. Few steps give readable cases and many ties.

    Example:
        >>> from scm.opm import CaseFamily, find_counterexamples
        >>> search = find_counterexamples(families={"five": CaseFamily(groups=5)}, n_cases=50)
        >>> search.families["five"].n_wrong > 0
        True
    """

    groups: int = 2
    historic: Literal["constant", "by_group", "random", "any"] = "constant"
    score: Literal["risk", "any", "pooled"] = "risk"
    treat: Literal["above", "below"] = "above"
    partial_adherence: bool = False
    steps: int = 10

    def __post_init__(self) -> None:
        check_choice("historic", self.historic, ("constant", "by_group", "random", "any"))
        check_choice("score", self.score, ("risk", "any", "pooled"))
        check_choice("treat", self.treat, ("above", "below"))
        check_count("groups", self.groups, 2, MAX_GROUPS)
        check_count("steps", self.steps, 3, MAX_STEPS)
        if self.score == "pooled" and self.groups == 2:
            raise InputError("A pooled score of two groups is constant. Ask for at least 3 groups.")

    def draw(self, rng: np.random.Generator) -> CaseAnalysis:
        """One case whose new policy treats some groups and not others.

        Args:
            rng: The NumPy generator from which the case is drawn.

        Returns:
            The case, with its threshold midway between two of its scores.
        """
        while True:
            case = self._draw_undeployed(rng)
            gaps = list(pairwise(sorted(set(case.score))))
            if gaps:
                low, high = gaps[rng.integers(len(gaps))]
                return replace(case, threshold=(low + high) / 2)

    def _draw_undeployed(self, rng: np.random.Generator) -> CaseAnalysis:
        def shares(count: int, margin: int = 1) -> list[Fraction]:
            return [Fraction(int(step), self.steps) for step in rng.integers(margin, self.steps + 1 - margin, count)]

        if self.historic == "constant":
            historic = [Fraction(int(rng.integers(2)))]
        elif self.historic == "by_group":
            treated = rng.permutation(self.groups) < rng.integers(1, self.groups)
            historic = [Fraction(int(each)) for each in treated]
        elif self.historic == "random":
            historic = shares(1)
        else:
            historic = shares(self.groups, margin=0)
        parts = max(self.steps, 2 * self.groups)
        cuts = np.sort(1 + rng.choice(parts - 1, self.groups - 1, replace=False)).tolist()
        case = analyse_case(
            p_x=[Fraction(end - start, parts) for start, end in pairwise([0, *cuts, parts])],
            untreated=shares(self.groups),
            treated=shares(self.groups),
            historic=historic,
            threshold=0,
            good_outcome=int(rng.integers(2)),
            score=shares(self.groups) if self.score == "any" else None,
            treat=self.treat,
            adherence=shares(1)[0] if self.partial_adherence else 1,
        )
        if self.score != "pooled":
            return case
        pooled = (case.p_x[0] * case.score[0] + case.p_x[1] * case.score[1]) / (case.p_x[0] + case.p_x[1])
        return replace(case, score=(pooled, pooled, *case.score[2:]))


FAMILIES = {
    "paper": CaseFamily(),
    "any_score": CaseFamily(score="any"),
    "partial_adherence": CaseFamily(partial_adherence=True),
    "three_groups": CaseFamily(groups=3),
    "hidden_subgroups": CaseFamily(groups=3, score="pooled"),
    "historic_by_group": CaseFamily(historic="by_group"),
    "historic_random": CaseFamily(historic="random"),
    "treat_below": CaseFamily(treat="below"),
}


@dataclass(frozen=True)
class Counterexample:
    """A case, what the rule said about it, and the true verdict."""

    case: CaseAnalysis
    said: str
    truth: str


@dataclass(frozen=True)
class FamilySearch:
    """How a rule fared in one family. `examples` start with missed harm, the largest loss first."""

    n_cases: int
    n_answered: int
    n_wrong: int
    n_missed_harm: int
    examples: tuple[Counterexample, ...]


@dataclass(frozen=True, repr=False, eq=False)
class RuleSearch(Result):
    """What `find_counterexamples` returns.

    Attributes:
        rule: What the summary calls the rule.
        against: "groups" if the true verdict is on harm to any group, and "average" if it is on the mean outcome.
        families: By name, each family's `n_cases`, `n_answered`, `n_wrong` and `n_missed_harm`, and up to five
            `examples` of wrong verdicts.
        seed: The seed from which the cases were drawn.

    Example:
        >>> from scm.opm import find_counterexamples
        >>> search = find_counterexamples(families="treat_below", n_cases=20)
        >>> search.worst.said, search.worst.truth
        ('beneficial', 'harmful')
    """

    rule: str
    against: str
    families: Mapping[str, FamilySearch]
    seed: int

    @property
    def worst(self) -> Counterexample | None:
        """The first example of the first family that has one, preferring a missed harm. None if the rule held."""
        firsts = [family.examples[0] for family in self.families.values() if family.examples]
        return min(firsts, key=lambda example: example.truth != "harmful", default=None)

    def _counts(self) -> list[dict[str, Any]]:
        names = ("n_cases", "n_answered", "n_wrong", "n_missed_harm")
        return [{"family": key} | {name: getattr(each, name) for name in names} for key, each in self.families.items()]

    def to_dict(self) -> dict[str, Any]:
        """The counts, and each example as arguments for `analyse_case`."""
        families = self._counts()
        for record, family in zip(families, self.families.values(), strict=True):
            record["examples"] = [
                {"said": each.said, "truth": each.truth, "case": case_inputs(each.case)} for each in family.examples
            ]
        about = {"format": 1, "rule": self.rule, "against": self.against, "seed": self.seed}
        return about | {"families": families, "assumptions": [CAVEAT]}

    def to_frame(self) -> pd.DataFrame:
        """One row per family."""
        import pandas as pd

        return pd.DataFrame(self._counts())


def find_counterexamples(
    rule: Rule | None = None,
    *,
    families: str | Iterable[str] | Mapping[str, CaseFamily] | None = None,
    against: Literal["groups", "average"] = "groups",
    n_cases: int = 500,
    seed: int = 0,
) -> RuleSearch:
    """Set a rule's verdicts against the exact ones on random cases.

    Args:
        rule: Takes a `CaseAnalysis` and returns "harmful", "beneficial" or "unchanged", or None to decline. By
            default, Table 1 with its assumptions ignored.
        families: Names of built-in families (by default all), or your own `CaseFamily` objects by name.
        against: "groups" calls a case harmful when any group is harmed, "average" when the mean outcome gets worse.
        n_cases: The number of cases drawn from each family.
        seed: Fixes the cases. A family's cases do not depend on which others are searched.

    Returns:
        How often the rule was wrong in each family, with examples.

    Example:
        >>> from scm.opm import find_counterexamples
        >>> search = find_counterexamples(families=["paper", "three_groups"], n_cases=100)
        >>> [family.n_wrong > 0 for family in search.families.values()]
        [False, True]
    """
    if rule is not None and not callable(rule):
        raise InputError(f"`rule` must be a function that takes a case and returns a verdict, not {rule!r}.")
    check_choice("against", against, ("groups", "average"))
    check_count("seed", seed, 0)
    chosen = _families(families)
    check_count("n_cases", n_cases, 1, MAX_SEARCH_GROUPS // sum(family.groups for family in chosen.values()))
    found = {
        name: _search(rule or table1_unchecked, family, against, int(n_cases), np.random.default_rng(seed))
        for name, family in chosen.items()
    }
    name = "Table 1 with its assumptions ignored" if rule is None else f"The rule {getattr(rule, '__name__', 'given')}"
    return RuleSearch(name, against, found, int(seed))


def _families(families: str | Iterable[str] | Mapping[str, CaseFamily] | None) -> dict[str, CaseFamily]:
    if families is None:
        return FAMILIES
    if isinstance(families, Mapping) and all(isinstance(each, CaseFamily) for each in families.values()):
        chosen = {str(name): family for name, family in families.items()}
    elif isinstance(families, Iterable) and not isinstance(families, Mapping):
        names = [families] if isinstance(families, str) else list(families)
        for name in names:
            check_choice("family", name, FAMILIES)
        chosen = {name: FAMILIES[name] for name in names}
    else:
        raise InputError("`families` must be built-in names, or a dictionary such as {'mine': CaseFamily(groups=4)}.")
    if not chosen:
        raise InputError(f"`families` is empty. Choose from {', '.join(FAMILIES)}.")
    return chosen


def _search(rule: Rule, family: CaseFamily, against: str, n_cases: int, rng: np.random.Generator) -> FamilySearch:
    answered = wrong = missed = 0
    kept: list[Counterexample] = []
    for _ in range(n_cases):
        case = family.draw(rng)
        answer = rule(case)
        said = answer.verdict if isinstance(answer, RuleAnswer) else answer
        if said is None:
            continue
        if not isinstance(said, str) or said not in VERDICTS.values():
            raise InputError(f"A rule must return 'harmful', 'beneficial', 'unchanged' or None, not {said!r}.")
        answered += 1
        truth = case.verdict if against == "groups" else case.on_average
        if said != truth:
            wrong += 1
            missed += truth == "harmful"
            kept.append(Counterexample(case, said, truth))
            kept.sort(key=lambda each: (each.truth != "harmful", each.case.benefit))
            del kept[EXAMPLES_KEPT:]
    return FamilySearch(n_cases, answered, wrong, missed, tuple(kept))
