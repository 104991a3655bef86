"""Scores that people share: those that only rounding error parts, those that hold nearly everyone, and heaps."""

from __future__ import annotations

import numpy as np

ERRORS = (1e-12, 1e-6)
"""The rounding errors of double and single precision, as shares of how far the scores reach from the threshold."""
APART = 1_000
"""Scores are one only if the next ones are so many times farther from them than they are from each other."""
SHARED = 5
"""A score is shared if so many people have it."""
RARE = 0.05
"""A score is rare if it has less than this share of the people that the median person's score has."""
FEW_STRAYS = 0.2
HEAP = 1.3
"""A heap has so many times the people of either score beside it, and `CLEAR_HEAP` standard errors more."""
CLEAR_HEAP = 3.0
END_HEAP = 3
"""Many scores are commonest at one end, so a heap there must be so many times higher still."""


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_new)


def tally(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different values, and how many people have each."""
    starts = run_starts(ordered)
    return ordered[starts], np.diff(starts, append=len(ordered))


def merged(position: np.ndarray) -> np.ndarray:
    """Sorted distances from the threshold, with those made equal that only rounding error parts, or parts from 0."""
    extent = min(-position[0], position[-1])
    for error in ERRORS:
        place = int(np.searchsorted(position, 0))
        values = np.insert(position, place, 0)
        gaps = np.diff(values, prepend=-np.inf, append=np.inf)
        edges = np.flatnonzero(gaps > max(error * extent, 0))
        sizes = np.diff(edges)
        crowds = np.flatnonzero(sizes >= SHARED)
        # Fine scores fall close together by chance, but never many at once and far from the rest.
        if not _is_blurred(values, gaps, edges[crowds], edges[crowds + 1]).any():
            continue
        starts, stops = edges[:-1], edges[1:]
        common = np.where((starts <= place) & (place < stops), 0, values[(starts + stops) // 2])
        is_blurred = np.repeat(_is_blurred(values, gaps, starts, stops), sizes)
        position = np.delete(np.where(is_blurred, np.repeat(common, sizes), values), place)
    return position


def _is_blurred(values: np.ndarray, gaps: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    spans = values[stops - 1] - values[starts]
    return np.asarray((spans > 0) & (APART * spans < np.minimum(gaps[starts], gaps[stops])))


def is_crowded(people: np.ndarray) -> np.ndarray:
    """Which scores are not rare. All count as crowded unless two or more hold nearly everyone."""
    if people.max(initial=0) * RARE > 1:
        crowded = people >= RARE * np.median(np.repeat(people, people))
        if crowded.sum() > 1 and people[~crowded].sum() <= FEW_STRAYS * people.sum():
            return np.asarray(crowded)
    return np.ones(len(people), bool)


def main_scores(position: np.ndarray) -> np.ndarray:
    """The different scores, without rare ones that lie less than a step from a crowded one, as prorated points do."""
    scores, people = tally(position)
    crowded = is_crowded(people)
    if crowded.all():
        return scores
    padded = np.concatenate([[-np.inf], scores[crowded], [np.inf]])
    after = np.searchsorted(padded, scores)
    distance = np.minimum(padded[after] - scores, scores - padded[after - 1])
    return np.asarray(scores[crowded | (distance > 0.99 * np.median(np.diff(scores[crowded])))])


def is_heap(people: np.ndarray) -> np.ndarray:
    """Which scores have clearly more people than both scores beside them."""
    padded = np.concatenate([[END_HEAP * people[1]], people, [END_HEAP * people[-2]]])
    beside = np.maximum(padded[:-2], padded[2:])
    return np.asarray((people > HEAP * beside) & (people - beside > CLEAR_HEAP * np.sqrt(people + beside)))
