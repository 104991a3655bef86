"""Sampling weights, against Kish's formulas and weights that are known products."""

import numpy as np
import pytest
from pytest import approx

from audits.graph.weights import Survey, likely_kind, read_weights
from audits.tables import as_table
from scm import InputError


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


@pytest.mark.parametrize(("rows", "is_whole"), [(39, False), (40, True), (41, True)])
def test_a_pair_has_a_factor_once_its_combinations_have_ten_rows_each(rows, is_whole):
    """Only the pair explains these weights. With its factor no weight is left unexplained, so no cell is raised."""
    cells = np.arange(rows) % 4
    survey = Survey.of((2, 2), cells, np.array([1.0, 5, 5, 1])[cells])
    found = survey.dispersion / survey.dispersion[0, 1]
    assert (found == approx(np.array([[0.2, 1], [1, 0.2]]))) == is_whole
    assert is_whole or found[0, 0] > 0.4


@pytest.mark.parametrize(("nodes", "kept", "is_learnt"), [(8, 3, True), (9, 3, False), (9, 2, True), (4, 4, False)])
def test_triples_have_factors_among_at_most_eight_nodes_and_no_larger_group_has(nodes, kept, is_learnt):
    cells = np.repeat(np.arange(2**kept), 20)
    weights = np.where(np.bitwise_count(cells) % 2, 5.0, 1.0)
    found = Survey.of((2,) * kept + (1,) * (nodes - kept), cells, weights).dispersion.ravel()
    assert (found[0] / found[1] == approx(0.2)) == is_learnt


@pytest.mark.parametrize(
    ("weights", "kind", "words"),
    [([1, -0.5], None, "negative"), ([1, 0.5], "counts", "whole"), ([0, 0], None, "nobody")],
)
def test_weights_that_cannot_be_are_refused(weights, kind, words):
    with pytest.raises(InputError, match=words):
        read_weights(as_table({"w": weights}), "w", kind, optional=True)


def test_weights_are_read_as_given_and_only_an_optional_column_may_be_absent():
    table = as_table({"w": [0, 3], "v": [0.5, 0]})
    assert read_weights(table, "w", "counts", optional=False).tolist() == [0, 3]
    for kind in (None, "sampling", "shares"):
        assert read_weights(table, "v", kind, optional=False).tolist() == [0.5, 0]
    assert read_weights(table, None, None, optional=False) is None
    assert read_weights(table, "n", None, optional=True) is None
    with pytest.raises(InputError, match="'n'"):
        read_weights(table, "n", None, optional=False)
