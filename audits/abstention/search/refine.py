"""Pull the nearest points with another answer closer to the row, using only the classifier's answers."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from audits.abstention.search.neighbourhood import Neighbourhood, Search

POLISHED = 3
NEWTON_STEPS = 7
RIDGE = 1e-3


def refine(around: Neighbourhood) -> Search:
    """Try the shortest way to a flat boundary; undo needless changes; shorten the others."""
    if not around.others.size:
        return
    yield from _cross_plane(around)
    yield from _shorten(around, np.array([0.0]))
    yield from _shorten(around, np.array([0.0, 0.3, 0.6, 0.85]))
    nearest = around.points[around.others[0]]
    yield from around.ask(around.part_way(nearest, np.linspace(0.8, 0.99, 10)[:, None]))


def _cross_plane(around: Neighbourhood) -> Search:
    """Fit a plane between the answers and walk along its normal, which no single feature's move can find."""
    space = around.space
    row = around.row
    free = around.graded & around.moves.movable
    nearest = around.others[0]
    origin = np.where(free, row, around.points[nearest])
    alike = np.flatnonzero(~space.changed(around.points, origin)[:, ~free].any(axis=1))
    steps = ((around.points[alike] - row) / space.scale)[:, free]
    reach = np.linalg.norm(((around.points[nearest] - row) / space.scale)[free])
    if free.sum() < 2 or reach == 0:
        return
    normal = _logistic_slope(steps / reach, around.labels[alike] != around.label)
    if normal.any():
        direction = np.zeros(row.size)
        direction[free] = normal / np.linalg.norm(normal) * space.scale[free]
        yield from around.ask(origin + direction * reach * np.linspace(0.4, 1, 16)[:, None])


def _logistic_slope(steps: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A few Newton steps of a ridge logistic regression; scikit-learn's checks would cost more than the fit."""
    design = np.column_stack([steps, np.ones(len(steps))])
    design /= np.linalg.norm(design, axis=1, keepdims=True)  # far points keep their side but lose their leverage
    weights = np.zeros(design.shape[1])
    penalty = RIDGE * np.eye(weights.size)
    for _ in range(NEWTON_STEPS):
        fitted = expit(design @ weights)
        curvature = (design.T * (fitted * (1 - fitted))) @ design + penalty
        weights += np.linalg.solve(curvature, design.T @ (other - fitted) - RIDGE * weights)
    return weights[:-1]


def _shorten(around: Neighbourhood, shares: np.ndarray) -> Search:
    """Cut each change of the nearest points to each of `shares`; then make together the cuts that kept the answer."""
    parents = around.points[around.varied_others(POLISHED)]
    changed = around.space.changed(parents, around.row)
    owner, feature, level = np.nonzero(changed[:, :, None] & (around.graded[:, None] | (shares == 0)))
    kept = np.ones((owner.size, around.row.size))
    kept[np.arange(owner.size), feature] = shares[level]
    tried = yield from around.ask(around.part_way(parents[owner], kept))
    worked = np.flatnonzero(around.labels[tried] != around.label)
    worked = worked[np.argsort(around.distances[tried[worked]], kind="stable")]
    together = []
    for index, parent in enumerate(parents):
        cuts = worked[owner[worked] == index]
        _, first_of_feature = np.unique(feature[cuts], return_index=True)
        deepest = cuts[np.sort(first_of_feature)]
        joined = np.minimum.accumulate(kept[deepest], axis=0)[1:]
        together.append(around.part_way(parent, joined))
    yield from around.ask(np.concatenate(together))
