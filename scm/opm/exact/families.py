"""Families of random cases: the paper's own, and wider ones that each drop an assumption."""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from scm.errors import InputError, check_choice, check_count
from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.rational import MAX_GROUPS

MAX_STEPS = 1_000_000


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
        """One case whose new policy treats some groups and not others."""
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
