"""How points around a row are chosen: at random or by breeding, as in LORE, and then pulled closer to the row."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from audits.abstention.search.neighbourhood import Neighbourhood, Search

LEAST_RADIUS = 0.05  # of random steps, in standard deviations
GREATEST_RADIUS = 3.0
FOCUSED_ROUNDS = 3
PARENTS = 8
GENERATIONS = 8
TOURNAMENT = 3
CROSSOVER_RATE = 0.5
MUTATION_RATE = 0.5
POLISHED = 3
NEWTON_STEPS = 7
RIDGE = 1e-3


def random_neighbours(around: Neighbourhood, size: int) -> Search:
    """Sample around the row, then again between the row and the nearest points with another answer."""
    each_round = size // (2 * FOCUSED_ROUNDS)
    far = size // 20
    near = size - FOCUSED_ROUNDS * each_round - far
    yield from around.ask(np.concatenate([_scatter(around, near), _towards_other_classes(around, far)]))
    for _ in range(FOCUSED_ROUNDS):
        parents = around.varied_others(PARENTS)
        if parents.size:
            yield from around.ask(_focus(around, parents, each_round))
        else:
            yield from around.ask(_towards_other_classes(around, each_round))


def genetic_neighbours(around: Neighbourhood, size: int) -> Search:
    """Evolve two populations towards the row: one rewarded for keeping its answer, one for changing it."""
    half = size // (2 * GENERATIONS)
    far = half // 2
    near = size - 2 * half * (GENERATIONS - 1) - far
    yield from around.ask(np.concatenate([_scatter(around, near), _towards_other_classes(around, far)]))
    for _ in range(GENERATIONS - 1):
        same = around.labels == around.label
        closeness = 1 / (1 + around.distances) - (around.distances == 0)
        keeping = _breed(around, same + closeness, half)
        changing = _breed(around, ~same + closeness, half)
        yield from around.ask(np.concatenate([keeping, changing]))


def mixed_neighbours(around: Neighbourhood, size: int) -> Search:
    """Half of each."""
    yield from genetic_neighbours(around, size // 2)
    yield from random_neighbours(around, size - size // 2)


GENERATORS: dict[str, Callable[[Neighbourhood, int], Search]] = {
    "random": random_neighbours,
    "genetic": genetic_neighbours,
    "both": mixed_neighbours,
}


def _scatter(around: Neighbourhood, count: int) -> np.ndarray:
    """Change a few features or many."""
    values = _new_values(around, count)
    rates = 0.6 * around.rng.random((count, 1)) ** 3
    return np.where(around.some_features(count, rates), values, around.row)


def _new_values(around: Neighbourhood, count: int) -> np.ndarray:
    """For every feature, a small step from the row, a large one, or an observed value."""
    rng = around.rng
    space = around.space
    row = around.row
    radii = LEAST_RADIUS * (GREATEST_RADIUS / LEAST_RADIUS) ** rng.random((count, 1))
    steps = rng.standard_normal((count, row.size)) * radii * space.scale
    steps = np.copysign(np.maximum(np.abs(steps), 1 / space.per_unit), steps)
    stepped = around.graded & (rng.random((count, 1)) < 0.75)
    return np.where(stepped, row + steps, around.reference.values(count, rng))


def _towards_other_classes(around: Neighbourhood, count: int) -> np.ndarray:
    """Take some or all values from real rows with another answer, or from anywhere if there is no such row."""
    rng = around.rng
    reference = around.reference
    donors = reference.values(count, rng)
    others = np.flatnonzero(reference.labels != around.label)
    if others.size:
        real = count - count // 4
        donors[:real] = reference.rows[rng.choice(others, real)]
    rates = rng.uniform(0.3, 1.3, (count, 1))
    return np.where(around.some_features(count, rates), donors, around.row)


def _focus(around: Neighbourhood, parents: np.ndarray, count: int) -> np.ndarray:
    """Undo some of each parent's changes, shake it, and pull it to about the best distance so far."""
    rng = around.rng
    space = around.space
    row = around.row
    best = around.distances[parents[0]]
    ranks = (parents.size * rng.random(count) ** 2).astype(int)  # nearer parents are drawn more often
    points = around.points[parents[ranks]]
    points = np.where(rng.random(points.shape) < 0.2, row, points)
    shaken = around.graded & around.moves.movable & ((points != row) | around.some_features(count, 0.05))
    points = points + shaken * rng.standard_normal(points.shape) * (0.3 * best * space.scale)
    lengths = np.maximum(space.distance(points, row), 1e-12)[:, None]
    return around.part_way(points, best * rng.uniform(0.6, 1.2, (count, 1)) / lengths)


def _breed(around: Neighbourhood, fitness: np.ndarray, count: int) -> np.ndarray:
    """Tournaments among the fittest points so far, then two-point crossover, then mutation."""
    rng = around.rng
    width = around.row.size
    population = np.argsort(-fitness, kind="stable")[:count]
    winners = rng.integers(population.size, size=(2, count, TOURNAMENT)).min(axis=2)
    mothers, fathers = around.points[population[winners]]
    start, stop = np.sort(rng.integers(width + 1, size=(2, count, 1)), axis=0)
    crossed = rng.random((count, 1)) < CROSSOVER_RATE
    inherited = (start <= np.arange(width)) & (np.arange(width) < stop)
    children = np.where(crossed & inherited, fathers, mothers)
    mutated = around.some_features(count, 0.05) & (~crossed | (rng.random((count, 1)) < MUTATION_RATE))
    undone = (children != around.row) & (rng.random(children.shape) < 0.3)
    mutations = np.where(undone, around.row, _new_values(around, count))
    return np.where(mutated, mutations, children)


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
