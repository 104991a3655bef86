"""Sampling weights, against Kish's formulas and weights that are known products."""

import numpy as np
import pytest
from pytest import approx

from audits.graph.weights import Survey, likely_kind


@pytest.mark.parametrize(
    ("weights", "cells", "kind"),
    [([3, 1], [0, 0], "counts"), ([0.5, 2], [0, 1], "shares"), ([0.5, 2], [1, 1], "sampling")],
)
def test_the_likely_kind_of_weights(weights, cells, kind):
    assert likely_kind(np.array(weights), np.array(cells)) == kind
    assert likely_kind(np.resize(weights, 400), np.resize(cells, 400) if kind != "shares" else np.arange(400)) == kind


def test_counts_are_scaled_to_kishs_size_and_halves_keep_whole_people():
    survey = Survey.of((2, 2), np.array([3, 0, 0, 1, 0, 2, 1]), np.array([4.0, 1, 2, 4, 2, 0, 4]) * 1e200)
    scale = 17 / 57
    assert survey.counts == approx(scale * np.array([[5, 8], [0, 4]]))
    assert survey.rows.tolist() == [1, 2, 2, 1]
    rng = np.random.default_rng(0)
    halves = np.array([survey.halves(rng) for _ in range(1000)])
    assert halves.sum(axis=1) == approx(np.broadcast_to(survey.counts, (1000, 2, 2)))
    assert halves[:, 0].var(axis=0) == approx(scale**2 * np.array([[9, 32], [0, 16]]) / 4, rel=0.12)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_an_empty_cell_takes_the_weight_that_factors_of_up_to_three_nodes_give_it(order):
    places = np.indices((2,) * 5).reshape(5, -1)
    weight = 2.0 ** places[4] * 3.0 ** places[:order].prod(axis=0)
    cells = np.repeat(np.arange(31), 12)
    survey = Survey.of((2,) * 5, cells, weight[cells])
    scale = weight[cells].sum() / (weight[cells] ** 2).sum()
    assert survey.dispersion.ravel() == approx(scale * weight, rel=0.02)


def test_a_cell_is_raised_by_three_typical_rows_and_never_lowered():
    """Each cell has the same geometric mean weight. The second lacks the heavy rows that the first has."""
    weights = np.r_[np.tile([0.25, 4], 10), np.ones(10)]
    survey = Survey.of((2,), 1 * (np.arange(30) >= 20), weights)
    typical = weights @ weights / weights.sum()
    known = np.array([(0.25**2 + 16) / 4.25, (10 + 3 * typical**2) / (10 + 3 * typical)])
    assert survey.dispersion == approx(known / typical)


def test_with_few_rows_a_factor_is_shrunk_as_by_one_more_row_with_no_effect():
    weights = np.exp([1.0, 1, 1, -1, -1, -1])
    survey = Survey.of((3,), np.array([0, 0, 0, 1, 1, 1]), weights)
    rest = np.exp([0.25, -0.25])
    scale = weights.sum() / (weights @ weights)
    typical = rest @ rest / rest.sum() * np.exp([-0.75, 0])
    raised = (np.exp(-2) + typical[0] ** 2) / (np.exp(-1) + typical[0])
    assert survey.dispersion == approx(scale * np.array([np.e, raised, typical[1]]))
