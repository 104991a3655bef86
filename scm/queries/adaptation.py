"""A mixture that is fitted to weighted draws, so that the next draws fall where the weight was."""

from __future__ import annotations

import math

import numpy as np

from scm.estimate import effective_size
from scm.queries.proposals import Component, Guide, scouts

_CLUSTERS = 4
_WIDE = 20
_HEAVY_DRAWS = 3
_DRAWS_PER_SCORE = 8
"""A cluster gets a component of its own if it has this many effective draws for each score."""


def normalised(logs: np.ndarray) -> np.ndarray:
    weights: np.ndarray = np.exp(logs - logs.max())
    weights /= weights.sum()
    return weights


def tempered(logs: np.ndarray, size: float) -> np.ndarray:
    """The weights, raised to the largest power up to 1 that leaves them worth `size` plain draws."""
    possible = logs > -np.inf
    gaps = logs[possible] - logs.max()
    size = min(size, len(gaps) / 2)
    power = 1.0
    while power > 1e-12 and effective_size(np.exp(power * gaps)) < size:
        power *= 0.7
    weights = np.zeros(len(logs))
    weights[possible] = normalised(power * gaps)
    return weights


def refit(guide: Guide, logs: np.ndarray, rng: np.random.Generator) -> list[Component]:
    """One component for all the weight, which comes first; one for each cluster of it; and the scouts.

    The weights are tempered, so that a few heavy draws do not narrow the mixture too soon. Such a draw may be the only
    sign of another explanation, so it gets a component of its own.
    """
    weights = tempered(logs, len(logs) / 10)
    overall = _component(guide, weights, 0.3, guide.mixture[0].factor)
    mixture = [overall]
    enough = _DRAWS_PER_SCORE * (guide.space.width + 1)
    for part in _clusters(guide, weights, rng):
        if effective_size(part) >= enough:
            mixture.append(_component(guide, part, 0.6 * part.sum(), None))
    untempered = normalised(logs)
    for heavy in np.argsort(untempered)[-_HEAVY_DRAWS:]:
        if untempered[heavy] > 0.01:
            alone = np.arange(len(logs)) == heavy
            mixture.append(_component(guide, alone.astype(float), 0.05, overall.factor))
    return mixture + scouts(guide.space, 0.1 * sum(each.share for each in mixture))


def _component(guide: Guide, weights: np.ndarray, share: float, previous: np.ndarray | None) -> Component:
    """With few effective draws, the covariance stays near that of the `previous` factor."""
    weights = weights / weights.sum()
    width = guide.space.width
    mean = weights @ guide.scores
    deviations = (guide.scores - mean) * np.sqrt(weights)[:, None]
    covariance = deviations.T @ deviations
    if width >= _WIDE:
        covariance = _denoised(covariance, width / effective_size(weights))
    if previous is not None:
        kept = (width + 2) / (width + 2 + effective_size(weights))
        covariance = (1 - kept) * covariance + kept * previous @ previous.T
    covariance += np.diag(1e-9 * covariance.diagonal() + 1e-24)
    factor = np.linalg.cholesky(covariance) * (1 + 0.25 / math.sqrt(width + 1))
    tilts = {name: _tilt(guide, name, weights) for name in guide.codes}
    return Component(share, mean, factor, tilts, leaps=0.1, level=0.1 / max(len(tilts), 1))


def _denoised(covariance: np.ndarray, scores_per_draw: float) -> np.ndarray:
    """Evidence leaves most directions of a wide space alone. Variances that chance could have moved from 1 go back."""
    variances, directions = np.linalg.eigh(covariance)
    by_chance = min(1.3 * math.sqrt(scores_per_draw), 0.6)  # A little beyond Marchenko and Pastur's edges.
    variances[np.abs(np.sqrt(np.abs(variances)) - 1) < by_chance] = 1
    return np.asarray((directions * np.abs(variances)) @ directions.T)


def _tilt(guide: Guide, name: str, weights: np.ndarray) -> np.ndarray:
    """How much more often each state occurs among the weighted draws than the model would have it."""
    expected = weights @ guide.chances[name]
    found = np.bincount(guide.codes[name], weights, len(expected))
    doubt = 1 / effective_size(weights)
    return np.asarray(found / np.maximum(expected, 1e-200) + doubt)


def _clusters(guide: Guide, weights: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The weights, split by a few steps of weighted k-means."""
    marks = [2.0 * (codes[:, None] == np.unique(codes)[:16]) for codes in guide.codes.values()]
    points = np.hstack([guide.scores, *marks])
    centres = [points[rng.choice(len(points), p=weights)]]
    for _ in range(_CLUSTERS - 1):
        pull = weights * _distances(points, centres).min(axis=0)
        if pull.any():
            centres.append(points[rng.choice(len(points), p=pull / pull.sum())])
    parts: list[np.ndarray] = []
    for _ in range(3):
        nearest = _distances(points, centres).argmin(axis=0)
        parts = [weights * (nearest == each) for each in range(len(centres))]
        parts = [part for part in parts if part.sum() > 1e-9]
        centres = [part @ points / part.sum() for part in parts]
    return parts


def _distances(points: np.ndarray, centres: list[np.ndarray]) -> np.ndarray:
    return np.array([np.square(points - centre).sum(axis=1) for centre in centres])
