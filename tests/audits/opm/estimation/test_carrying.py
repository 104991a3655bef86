import numpy as np
import pandas as pd
import pytest

from audits.opm.estimation.carrying import reach_of
from audits.opm.learning.encoding import Encoded
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy


def people(n, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"age": rng.uniform(30, 90, n), "bmi": rng.uniform(18, 40, n), "sex": rng.choice(["f", "m"], n)}
    )


def reach(rows, target, treated=None):
    both = pd.concat([rows, target], ignore_index=True).astype({"sex": "category"})
    in_target = both.index.to_numpy() >= len(rows)
    treatment = ~in_target & (both.index.to_numpy() % 2 == 0)
    if treated is not None:
        treatment &= both.eval(treated).to_numpy()
    outcome = Outcome(np.where(in_target, np.nan, 0))
    study = TreatmentStudy(treatment, treatment, outcome, observational=True, baseline=both, in_target=in_target)
    return both, in_target, reach_of(Encoded.of(both), study)


@pytest.mark.parametrize("size", [100, 1000])
@pytest.mark.parametrize(
    "lacking", ["age > 80", "age < 40", "50 < age < 60", "sex == 'f' and age < 55", "age > 65 and bmi > 30"]
)
def test_the_people_whom_a_study_lacks_are_found_and_few_others(lacking, size):
    both, in_target, found = reach(people(2000, 0).query(f"not ({lacking})"), people(size, 1))
    assert {kind.arm for kind in found.kinds} == {None}
    marked = np.sum([kind.rows for kind in found.kinds], axis=0)
    truly = both.eval(lacking).to_numpy()
    assert (marked.max(), marked[~in_target].sum()) == (1, 0)
    assert np.count_nonzero(marked != truly) <= 0.2 * truly.sum()


@pytest.mark.parametrize(("n", "size"), [(2000, 30), (2000, 2000), (150, 3000)])
def test_a_like_target_lacks_nothing(n, size):
    found = reach(people(n, 0), people(size, 1))[2]
    assert (found.kinds, found.unwanted.any()) == ([], False)


def test_the_rows_whose_like_the_target_lacks_are_unwanted():
    both, in_target, found = reach(people(2000, 0), people(1000, 1).query("age > 50"))
    assert found.kinds == []
    assert found.unwanted.tolist() == (~in_target & (both.age < both.age[in_target].min())).tolist()


def test_a_kind_that_lacks_one_arm_is_found_in_both_tables():
    both, in_target, found = reach(people(2000, 0), people(500, 1), treated="age < 75")
    assert [kind.arm for kind in found.kinds] == [True, True]
    for kind, rows in zip(found.kinds, (~in_target, in_target), strict=True):
        assert np.count_nonzero(kind.rows != (rows & (both.age >= 75))) <= 5
