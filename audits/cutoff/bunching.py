"""Whether the number of people jumps at the threshold, as it does when scores are nudged across it.

People are counted in bins, and the counts get a smooth Poisson curve (after McCrary). Two things are tested: a step in
the curve, and a gap between the two bins beside the threshold. Counts that are ragged elsewhere raise the bar.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from audits.cutoff.ties import is_crowded, tally

BINS = 12
FEWEST_BINS = 3
BINS_FOR_CUBIC = 6
"""With fewer bins on a side the curve is a parabola, and a step cannot be told from its misfit."""
MOST_POINTS = 60
"""Up to so many points on a side, each has a bin of its own."""
INNER = 0.6
"""Bins go at most this share of the way to the nearer end of the scores, where counts can outrun a cubic."""
FEWEST_PEOPLE = 40
HEAPS = (5, 10)
"""People round scores to multiples of so many points."""
RAGGED = 0.1
"""Counts are ragged if a Poisson curve would fit as badly with less than this chance."""


@dataclass(frozen=True, eq=False)
class Bunching:
    """`counts` of people in bins around these `centres`. The treated side has `ratio` times as many as it should."""

    centres: np.ndarray
    counts: np.ndarray
    ratio: float
    p_value: float


def find_bunching(position: np.ndarray, split: int, reach: float, origin: float) -> Bunching | None:
    """Test the sorted positions within `reach`, of which `origin` is that of the score 0. None if they are too few."""
    scores, step = _points(position, position[split])
    # The last score may gather all that lie beyond it, so the bins stop short of it unless they cannot do without it.
    if step is None:
        width = min(reach, -INNER * scores[1], INNER * scores[-2]) / BINS
        bins = BINS if width > 0 and np.count_nonzero(np.abs(scores) < width * BINS) >= 2 * BINS else 0
        middle = 0.0
    else:
        middle = scores[np.searchsorted(scores, position[split])] - step / 2
        room = round(min(middle - scores[0], scores[-1] - middle) / step + 0.5)
        points = min(max(round(reach / step), BINS), room - 1 if room > FEWEST_BINS + 1 else room)
        points = min(points, max(round(INNER * room), BINS_FOR_CUBIC))
        per_bin = 1 if points <= MOST_POINTS else HEAPS[-1] * math.ceil(points / (BINS * HEAPS[-1]))
        width, bins = step * per_bin, points // per_bin
    if bins < FEWEST_BINS:
        return None
    edges = middle + width * np.arange(-bins, bins + 1)
    places = np.searchsorted(position, edges)
    if step is None:
        places[bins] = split
    counts = np.diff(places)
    if counts.sum() < FEWEST_PEOPLE:
        return None
    centres = edges[:-1] + width / 2
    heaps = []
    if step is not None and width == step:
        heaps = [np.round((centres - origin) / step) % size == 0 for size in HEAPS if bins >= size]
    return Bunching(centres, counts, *_test(counts, heaps))


def _points(position: np.ndarray, first_treated: float) -> tuple[np.ndarray, float | None]:
    """The different scores, and the size of a point if they are points. Rare scores between common points give way."""
    scores, people = tally(position)
    step = _lattice_step(scores)
    common = scores[is_crowded(people)]
    if len(common) < len(scores) and common[0] < first_treated <= common[-1]:
        larger = _lattice_step(common)
        if larger is not None and larger > 1.5 * (step or 0):
            return common, larger
    return scores, step


def _lattice_step(scores: np.ndarray) -> float | None:
    """The size of a point, if all scores are a whole number of points apart."""
    gaps = np.diff(scores)
    step = float(gaps.min())
    points = gaps / step
    return step if np.median(points) < 1.5 and np.abs(points - points.round()).max() < 0.01 else None


def _test(counts: np.ndarray, heaps: list[np.ndarray]) -> tuple[float, float]:
    """The ratio that the more surprising of the two tests finds, and a p-value that allows for both."""
    bins = len(counts) // 2
    place = (np.arange(2 * bins) - bins + 0.5) / bins
    smooth = [place**power for power in range(4 if bins >= BINS_FOR_CUBIC else 3)] + [1.0 * each for each in heaps]
    step = 1.0 * (place > 0)
    beside = 1.0 * (np.abs(place) < 1 / bins)
    gap = beside * (step - 0.5)

    # Raggedness is judged away from the threshold, so that bunching cannot excuse itself.
    free = np.column_stack([*smooth, beside, gap, *([step] if bins >= BINS_FOR_CUBIC else [])])
    fitted = _poisson(free, counts)[0]
    freedom = len(counts) - int(np.linalg.matrix_rank(free))
    misfit = float(np.sum((counts - fitted) ** 2 / fitted))
    spread = max(misfit / freedom, 1.0)
    is_ragged = special.chdtrc(freedom, misfit) < RAGGED

    found = []
    for others, term in ((smooth, step), ([*smooth, beside], gap)):
        without = _poisson(np.column_stack(others), counts)[0]
        fitted, slopes = _poisson(np.column_stack([*others, term]), counts)
        gain = 2 * float(np.sum(counts * np.log(fitted / without) - fitted + without))
        size = math.sqrt(max(gain, 0) / spread)
        chance = special.stdtr(freedom, -size) if is_ragged else special.ndtr(-size)
        found.append((min(4 * float(chance), 1.0), -size, math.exp(min(slopes[-1], 20))))
    p_value, _, ratio = min(found)
    return ratio, p_value


def _poisson(terms: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fitted counts and the slopes of a Poisson regression, by reweighted least squares."""
    fitted = (counts + counts.mean()) / 2
    for _ in range(30):
        root = np.sqrt(fitted)
        target = np.log(fitted) + counts / fitted - 1
        slopes = np.linalg.lstsq(root[:, None] * terms, root * target, rcond=1e-10)[0]
        earlier, fitted = fitted, np.exp(np.clip(terms @ slopes, -12, 30))
        if np.abs(fitted - earlier).max() < 1e-7:
            break
    return fitted, slopes
