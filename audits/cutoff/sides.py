"""Whether the people whose score lies beside the threshold were on the side where the rule puts them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audits.checks import Check
from audits.cutoff.study import CutoffStudy, score_text
from scm.errors import InputError
from scm.report.numbers import counted, percent, typed_within

BESIDE = 30
"""Those who share the score beside the threshold are compared with at least so many people on either hand."""
CLEAR = 3.3
"""By so many standard errors treatment must change where the rule says that it does not."""
SLIGHT_MIX = 0.1
"""It must also make up this share of the whole change across the score."""

# Contrasts of the shares treated in five groups of scores, from the score's own side to the other side.
_INSIDE = np.array([0, -1, 1, 0, 0])
_ACROSS = np.array([0, 0, -1, 1, 0])
_TREND_INSIDE = np.array([-1, 1, 0, 0, 0])
_TREND_ACROSS = np.array([0, 0, 0, -1, 1])


@dataclass(frozen=True, eq=False)
class _Border:
    """A `score` beside the threshold, the `neighbour` on its own side, and five groups of scores around it."""

    is_treated_side: bool
    score: float
    neighbour: float
    people: np.ndarray
    treated: np.ndarray

    @property
    def gap(self) -> float:
        return abs(self.score - self.neighbour)

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.treated / np.maximum(self.people, 1))

    def change(self, contrast: np.ndarray) -> float:
        """It is positive towards the other side's treatment."""
        return float(contrast @ self.shares) * (-1 if self.is_treated_side else 1)

    def is_clear(self, contrast: np.ndarray) -> bool:
        shares = (self.treated + 1) / (self.people + 2)
        variances = shares * (1 - shares) / np.maximum(self.people, 1)
        return bool(self.change(contrast) > CLEAR * np.sqrt(contrast**2 @ variances))

    def steps(self, step: np.ndarray, trend: np.ndarray) -> bool:
        """Whether treatment changes there by more than chance and the trend beside it explain."""
        is_large = self.change(step) > SLIGHT_MIX * abs(self.change(_INSIDE + _ACROSS))
        return is_large and self.is_clear(step) and self.is_clear(step - trend)

    @property
    def is_mixed(self) -> bool:
        return self.steps(_INSIDE, _TREND_INSIDE) and self.steps(_ACROSS, _TREND_ACROSS)

    @property
    def is_misplaced(self) -> bool:
        is_larger = self.change(_INSIDE) > 2 * abs(self.change(_ACROSS))
        return is_larger and self.is_clear(_INSIDE - _ACROSS) and not self.is_mixed


def refuse_misplaced_threshold(study: CutoffStudy) -> None:
    """Refuse a threshold if those with the score beside it were treated as the other side was."""
    for border in _borders(study):
        if border.is_misplaced:
            raise InputError(
                f"The rule puts a score of {_near(border.score, border.gap)} on the "
                f"{'treated' if border.is_treated_side else 'untreated'} side, but {percent(border.shares[2], 0)} of "
                f"the {border.people[2]:,} people with that score were treated, much as on the other side. Treatment "
                f"changes between that score and {_near(border.neighbour, border.gap)}, so pass "
                f"{_near((border.score + border.neighbour) / 2, border.gap)} as `threshold`."
            )


def check_sides(study: CutoffStudy) -> Check:
    name = "side of the threshold"
    borders = list(_borders(study))
    for border in borders:
        if border.is_mixed:
            low, high = sorted(border.shares[[1, 3]])
            score = _near(border.score, border.gap)
            detail = (
                f"Treatment is mixed at a score of {score}: {percent(border.shares[2], 0)} of "
                f"its {border.people[2]:,} people were treated, against {percent(low, 0)} and {percent(high, 0)} at "
                "the scores on either hand. That happens when the rule saw the score before it was rounded, so that "
                "these people belong to both sides. Use the score as the rule saw it. Failing that, leave out their "
                "rows for an estimate, though the check of bunching will then see a hole."
            )
            return Check(name, "failed", detail)
    lower = [border for border in borders if border.score == study.policy.threshold]
    if study.n_unsure and not any(border.is_clear(_ACROSS - _INSIDE) for border in lower):
        scores = np.sort(study.sign * study.position)
        gaps = (scores[scores < 0][-1], scores[scores > 0][0])
        below, above = (_near(study.policy.threshold + gap / 2, abs(gap)) for gap in gaps)
        detail = (
            f"The side is ambiguous for {counted(study.n_unsure, 'person', 'people')}, whose score exceeds "
            f"{score_text(study.policy.threshold)} only by rounding error. They were counted with the lower scores. "
            f"{'Their treatment does not settle their side' if borders else 'A `treatment` column can settle that'}. "
            f"Pass {above} as `threshold` if the rule counted them so too, or {below} if it put that score "
            "with the higher ones."
        )
        return Check(name, "failed", detail)
    if not borders:
        return Check(
            name, "not run", "Who was in fact treated is not known, so nothing shows where the rule drew its line."
        )
    return Check(name, "passed", "Nothing shows that a score beside the threshold was treated as the other side was.")


def _near(score: float, gap: float) -> str:
    """In seven digits, or as many more as scores that lie this far apart need."""
    return typed_within(score, score - gap / 10, score + gap / 10, 7)


def _borders(study: CutoffStudy) -> Iterator[_Border]:
    if study.treatment is None:
        return
    known = ~np.isnan(study.treatment)
    position, treatment = study.position[known], study.treatment[known]
    split = int(known[: study.split].sum())
    for is_treated_side, score in ((False, position[split - 1]), (True, position[split])):
        edges = [np.searchsorted(position, score), np.searchsorted(position, score, "right")]
        neighbour = position[edges[1]] if is_treated_side else position[edges[0] - 1]
        for _ in range(2):
            first, last = position[max(edges[0] - BESIDE, 0)], position[min(edges[-1] + BESIDE, len(position)) - 1]
            edges = [np.searchsorted(position, first), *edges, np.searchsorted(position, last, "right")]
        groups = [treatment[start:stop] for start, stop in pairwise(edges)][:: -1 if is_treated_side else 1]
        people, treated = np.array([len(each) for each in groups]), np.array([each.sum() for each in groups])
        yield _Border(is_treated_side, study.score_at(score), study.score_at(neighbour), people, treated)
