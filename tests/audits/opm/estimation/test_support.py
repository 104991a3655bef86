"""Kinds of person who never had a treatment, in tables where the rule that made them is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from audits.opm.estimation.support import find_kinds
from audits.opm.learning.encoding import Encoded


@pytest.fixture(params=[True, False], ids=["never treated", "always treated"])
def kinds(request, trial):
    """The size of each kind that never `had` an arm, by its condition. Both arms are tried."""
    arm = request.param

    def find(had, columns, *, observational=True, chance=None, **options):
        frame = pd.DataFrame(
            {name: pd.Categorical(each) if each.dtype.kind == "U" else each * 1.0 for name, each in columns.items()}
        )
        chance = chance if arm or chance is None else 1 - chance
        study = trial(had == arm, had, observational=observational, chance=chance, **options).study
        found = [kind for kind in find_kinds(Encoded.of(frame), study) if kind.arm == arm]
        assert all(had[kind.rows].mean() <= 0.005 for kind in found)
        return {kind.condition: int(kind.rows.sum()) for kind in found}

    return find


@pytest.mark.parametrize(
    ("count", "every", "observational", "is_found"),
    [
        (19, 1, True, False),
        (20, 1, True, True),
        (20, 2, True, True),
        (40, 4, True, False),
        (44, 4, True, True),
        (49, 2, False, False),
        (50, 2, False, True),
    ],
)
def test_an_edge_needs_twenty_people_or_fifty_in_a_trial_and_a_chance_below_e_to_the_minus_12(
    kinds, count, every, observational, is_found
):
    """Beside people of whom a quarter had it, 40 lack it with the chance exp(-11.5), and 44 with exp(-12.7)."""
    age = np.arange(600)
    had = (age >= count) & ((age - count) % every == 0)
    for sign, words in ((1, f"at most {count - 1}"), (-1, f"at least {1 - count}")):
        found = kinds(had, {"age": sign * age}, observational=observational)
        assert found == ({f"age is {words}": count} if is_found else {})


@pytest.mark.parametrize(
    ("count", "n", "is_found"), [(149, 2000, False), (150, 2000, True), (199, 10_000, False), (200, 10_000, True)]
)
def test_with_no_sharp_edge_a_kind_needs_150_people_and_two_percent_of_everyone(kinds, count, n, is_found):
    age = np.arange(n)
    had = (age == count) | ((age > 500) & (age % 2 == 0))
    assert kinds(had, {"age": age}) == ({f"age is at most {count - 1}": count} if is_found else {})


@pytest.mark.parametrize(
    ("levels", "each", "every", "is_found"),
    [(20, 20, 2, True), (21, 20, 2, False), (5, 19, 2, False), (5, 40, 4, False), (5, 44, 4, True)],
)
def test_among_few_values_one_in_the_middle_can_be_a_kind(kinds, levels, each, every, is_found):
    stage, place = np.indices((levels, each)).reshape(2, -1)
    found = kinds((stage != 2) & (place % every == 0), {"stage": stage})
    assert found == ({"stage is 2": each} if is_found else {})


def test_no_row_is_in_two_kinds_and_the_largest_comes_first(kinds):
    row = np.arange(600)
    columns = {"flag": (row < 10) | (row >= 570), "ward": np.where(row < 100, "b", "a"), "frail": row < 40}
    found = kinds((row >= 100) & (row < 570) & (row % 2 == 0), columns)
    assert found == {"ward is not 'a'": 100, "flag is 1": 30}


@pytest.mark.parametrize(("chance", "is_found"), [(0.17, False), (0.19, True)])
def test_in_a_trial_the_lottery_says_how_surprising_a_kind_is(kinds, chance, is_found):
    """Sixty people all miss a chance of 18.1% with the chance exp(-12)."""
    row = np.arange(600)
    chances = np.where(row < 60, chance, 0.5)
    assert bool(kinds((row >= 60) & (row % 2 == 0), {"age": row}, observational=False, chance=chances)) == is_found


@pytest.mark.parametrize("observational", [False, True])
@pytest.mark.parametrize(("empty", "is_found"), [(20, False), (24, True)])
def test_a_cluster_with_one_arm_counts_once(kinds, observational, empty, is_found):
    """Of 200 clusters 90 or 88 have the arm, so 20 lack it with the chance exp(-11.96), and 24 with exp(-13.9)."""
    clusters = np.arange(1000) // 5
    had = (clusters >= empty) & (clusters % 2 == 0)
    assert bool(kinds(had, {"size": clusters}, observational=observational, clusters=clusters)) == is_found


def test_labels_that_never_had_it_are_named(kinds):
    doctor, place = np.indices((30, 40)).reshape(2, -1)
    names = np.array([f"d{each:02}" for each in doctor])
    for empty, words in ((1, "'d00'"), (3, "'d00' or 'd01' or 'd02'"), (4, "'d00' or 'd01' or 'd02' or one of 1 more")):
        assert kinds((doctor >= empty) & (place % 2 == 0), {"doctor": names}) == {f"doctor is {words}": 40 * empty}


@pytest.mark.parametrize("seed", range(6))
def test_labels_count_only_if_the_beta_binomial_of_the_others_cannot_explain_them(kinds, seed):
    rng = np.random.default_rng(seed)
    counts = np.maximum(rng.binomial(30, rng.beta(2 + seed, 3 + seed, 40)), 1)
    rate, both = counts.mean() / 30, np.mean(counts * (counts - 1)) / (30 * 29)
    strength = (rate - both) / (both - rate**2)
    chance = stats.betabinom.pmf(0, 30, rate * strength, (1 - rate) * strength)
    empties = np.arange(1, 30)
    needed = empties[stats.poisson.sf(empties - 1, chance * (40 + empties)) < np.exp(-12)][0]
    for empty in (needed - 1, needed):
        doctor, place = np.indices((40 + empty, 30)).reshape(2, -1)
        found = kinds(place < np.append(counts, np.zeros(empty))[doctor], {"doctor": doctor.astype(str)})
        assert sum(found.values()) == 30 * empty * (empty == needed)


@pytest.mark.parametrize(("size", "is_found"), [(12, False), (30, True)])
def test_one_label_needs_enough_rows_to_stand_out_among_all_labels(kinds, size, is_found):
    doctor = np.repeat(np.arange(40), [size] + [2, 30, 1] * 13)
    had = (doctor > 0) & (np.arange(len(doctor)) % 3 > 0)
    assert bool(kinds(had, {"doctor": doctor.astype(str)})) == is_found


@pytest.mark.parametrize(("exceptions", "is_found"), [(0, True), (2, True), (3, False)])
def test_a_combination_of_columns_may_hold_one_exception_in_200(kinds, exceptions, is_found):
    age, ward, place = np.indices((4, 2, 200)).reshape(3, -1)
    inside = (age >= 2) & (ward == 0)
    had = np.where(inside, np.isin(np.cumsum(inside), [7, 207, 9][:exceptions]), place % 2 == 0)
    columns = {"age": age, "ward": np.array(["a", "b"])[ward]}
    found = kinds(had, columns)
    if is_found:
        [(condition, size)] = found.items()
        assert (set(condition.split(" and ")), size) == ({"age is at least 2", "ward is 'a'"}, 400)
    else:
        assert sum(found.values()) < 400
    assert not kinds(had, columns, observational=False)


def test_a_rule_on_a_weighted_sum_is_found_and_its_two_leading_columns_are_named(kinds):
    rng = np.random.default_rng(0)
    columns = dict(zip("abcdef", rng.normal(size=(6, 1500)), strict=True))
    index = np.array([1, -1.6, 1, 1.3, -1, 1]) @ np.array(list(columns.values()))
    had = index > 0
    found = kinds(had, columns)
    assert "b is high and d is low, taken together" in found
    assert sum(found.values()) > 0.95 * np.sum(~had)
    assert not kinds(rng.random(1500) < 1 / (1 + np.exp(-index / 4)), columns)


@pytest.mark.parametrize(("every", "is_found"), [(5, True), (20, False)])
def test_exceptions_must_also_be_twenty_times_rarer_than_over_everyone(kinds, every, is_found):
    """One of 400 is an exception, where 14% or 3.6% of everyone had the treatment."""
    age, ward, place = np.indices((2, 2, 400)).reshape(3, -1)
    had = np.where(age * ward == 1, place == 0, place % every == 0)
    assert sum(kinds(had, {"age": age, "ward": ward}).values()) == 400 * is_found


@pytest.mark.parametrize(
    ("every", "size", "is_found"), [(20, None, True), (2, 5, True), (2, 10, False)], ids=["people", "80", "40"]
)
def test_a_combination_must_be_twice_as_surprising_where_whole_clusters_have_one_arm(kinds, every, size, is_found):
    """Four hundred people lack it with the chance exp(-15). As 80 clusters that is exp(-38), and as 40, exp(-19)."""
    age, ward, place = np.indices((2, 2, 400)).reshape(3, -1)
    had = (age * ward == 0) & (place // (size or 1) % every == 0)
    clusters = None if size is None else np.arange(1600) // size
    assert sum(kinds(had, {"age": age, "ward": ward}, clusters=clusters).values()) == 400 * is_found
