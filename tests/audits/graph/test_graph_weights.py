"""Sampling weights: how they are read, the test of the graph, and the intervals."""

import numpy as np
import pandas as pd
import pytest

from audits.graph import audit_graph
from audits.graph.weights import Survey
from audits.inference.independence import independence_p_value
from scm import InputError

CHAIN = np.array([[[2, 8], [3, 7]], [[2, 8], [6, 14]]])
ARROW_LEFT_OUT = np.array([[[6, 4], [5, 5]], [[4, 6], [3, 7]]])
BY_OUTCOME = np.array([1, 20])
BY_BOTH = np.array([[10, 1], [1, 10]])


def drawn(shares, weights, n, seed):
    """Each sampled person's cell and weight, where the chance of being sampled is 1 over the weight."""
    weights = np.broadcast_to(weights, shares.shape).ravel()
    chances = shares.ravel() / weights
    cells = np.random.default_rng(seed).choice(shares.size, n, p=chances / chances.sum())
    return cells, 1.0 * weights[cells]


def survey(shares, weights, n, seed):
    cells, weights = drawn(shares, weights, n, seed)
    names = "xdy"[-shares.ndim :]
    return pd.DataFrame(dict(zip(names, np.unravel_index(cells, shares.shape), strict=True))).assign(w=weights)


def audit(table, graph, **options):
    options = {"weight": "w", "weights_are": "sampling", "resamples": 0} | options
    return audit_graph(table, graph=graph, treatment="d", outcome="y", good_outcome=1, **options)


def rejections(shares, weights, n, *, by_cell=True):
    """How often, at 5%, x and y seem dependent given d. Without `by_cell`, Kish's size alone allows for the weights."""
    count = 0
    for seed in range(100):
        sample = Survey.of(shares.shape, *drawn(shares, weights, n, seed))
        dispersion = sample.dispersion.swapaxes(0, 1) if by_cell else None
        count += independence_p_value(sample.counts.swapaxes(0, 1), np.random.default_rng(0), 0.05, dispersion) < 0.05
    return count


@pytest.mark.parametrize("weights", [BY_OUTCOME, BY_BOTH, np.array([30, 1])[:, None, None]])
def test_the_test_of_independence_keeps_its_level_and_its_power(weights):
    assert rejections(CHAIN, weights, 1000) <= 10
    assert rejections(ARROW_LEFT_OUT, weights, 3000) >= 85


def test_one_size_for_all_cells_does_not_keep_the_level():
    rare_and_heavy = CHAIN * np.array([1, 5])[:, None, None]
    weights = np.array([20, 1])[:, None, None]
    assert (
        rejections(rare_and_heavy, weights, 3000) <= 10 < 25 < rejections(rare_and_heavy, weights, 3000, by_cell=False)
    )


def test_nearly_empty_cells_of_heavy_rows_keep_the_level():
    assert rejections(np.array([CHAIN[0]] * 12), BY_BOTH, 150) <= 10


def test_an_inequality_is_tested_by_the_rows_and_not_by_the_weights():
    def falsified(shares, seeds, **options):
        tables = (survey(np.array(shares), BY_BOTH, 1500, seed) for seed in range(seeds))
        return sum(audit(table, "d -> y", monotone="d -> y", **options).falsified for table in tables)

    assert falsified([[1, 4], [1, 4]], 30) <= 1
    assert falsified([[1, 4], [1, 4]], 15, weights_are="counts") >= 2
    assert falsified([[1, 4], [2, 3]], 5) == 5


def test_the_interval_covers_where_counting_the_weights_does_not():
    """Risks of 10% and 30% put harm between 20% and 30%."""

    def covered(kind, seeds):
        tables = (survey(np.array([[1, 9], [3, 7]]), 10 * BY_OUTCOME, 500, seed) for seed in range(seeds))
        found = [audit(table, "d -> y", weights_are=kind, resamples=20).intervals["harm"] for table in tables]
        return np.mean([each.low <= 0.2 and each.high >= 0.3 for each in found]), np.mean(np.ptp(found, axis=1))

    share, width = covered("sampling", 20)
    assert share >= 0.9 and width < 0.45
    assert covered("counts", 8)[0] <= 0.5


def test_the_scale_and_the_order_of_the_weights_change_nothing():
    table = survey(CHAIN, BY_BOTH, 400, 0)
    first, *others = (
        audit(table.assign(w=scale * table.w).sample(frac=1, random_state=seed), "x -> d -> y", resamples=20)
        for seed, scale in enumerate([1, 1e-9, 1234.5])
    )
    assert first.people == pytest.approx(table.w.sum() ** 2 / (table.w**2).sum())
    for other in others:
        assert (*other.intervals["harm"], other.p_value) == pytest.approx((*first.intervals["harm"], first.p_value))


def test_whole_numbers_stay_counts_but_rows_of_single_people_withhold_safety(cli, tmp_path):
    table = pd.DataFrame({"d": np.arange(60) % 2, "y": 1, "w": 500})
    guessed = audit(table, "d -> y", weights_are=None, resamples=20)
    assert (guessed.people, guessed.weights_are) == (30_000, "counts")
    assert [check.name for check in guessed.withheld_by] == ["weights"]
    assert guessed.summary().startswith("Cannot tell") and "`weights_are`" in guessed.warnings[0]
    assert audit(table, "d -> y", weights_are="counts", resamples=20).summary().startswith("Few, if any")
    table.to_csv(tmp_path / "survey.csv", index=False)
    flags = ("--graph", "d -> y", "--treatment", "d", "--outcome", "y", "--good-outcome", 1, "--resamples", 20)
    command = ("audit", "graph", tmp_path / "survey.csv", *flags, "--weight", "w", "--json")
    found = cli(*command, "--weights-are", "sampling").json
    assert found["people"] == pytest.approx(60) and found["intervals"]["harm"]["high"] > 0.09
    assert "--weights-are" in found["assumptions"][-1]


def test_a_graph_is_not_blamed_for_weights_that_were_read_as_counts():
    table = survey(CHAIN, 500 * BY_BOTH, 400, 0)
    assert not audit(table, "x -> d -> y").falsified
    assert "the check of weights failed too" in audit(table, "x -> d -> y", weights_are=None).summary()


def test_weighted_totals_are_not_taken_for_a_population_in_silence():
    totals = pd.DataFrame({"d": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [10.5, 89.5, 30.5, 69.5]})
    found = audit(totals, "d -> y", weights_are=None)
    assert "not to 1 or 100" in found.withheld_by[0].detail
    assert found.summary().startswith("There are signs of harm") and found.report().tone == "bad"
    assert audit(totals, "d -> y", weights_are="shares").summary().startswith("Yes")


def test_a_small_trial_beside_a_whole_population_still_has_an_interval():
    records = pd.DataFrame({"d": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": 0.25})
    trial = pd.DataFrame({"d": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [4, 6, 6, 4]})
    found = audit(records, "d -> y; d <-> y", trial=trial, weights_are=None, resamples=20)
    assert found.harm.low == pytest.approx(0.2) and found.intervals["harm"].low == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [({"weights_are": "survey"}, "sampling"), ({"weight": None}, "`weight`"), ({"weights_are": "counts"}, "whole")],
)
def test_a_kind_that_does_not_fit_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        audit(survey(CHAIN, 1.5, 50, 0), "d -> y", **options)


def test_whole_survey_weights_are_doubted_in_a_table_with_few_rows_per_cell():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"z": rng.integers(10, size=120), "d": rng.integers(2, size=120), "y": np.arange(120) % 2})
    roles = {"graph": "z -> d; z -> y; d -> y", "treatment": "d", "outcome": "y", "good_outcome": 1, "weight": "w"}
    audit = audit_graph(rows.assign(w=rng.integers(500, 2000, 120)), **roles, resamples=0)
    assert [check.name for check in audit.withheld_by] == ["weights"]
    by_sex = pd.concat([rows.drop_duplicates()] * 2)
    assert not audit_graph(by_sex.assign(w=rng.integers(500, 2000, len(by_sex))), **roles, resamples=0).withheld_by
