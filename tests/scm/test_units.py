from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from scm import SCM, Distribution, Exponential, Gumbel, Integers, Logistic, ModelError, Normal, Uniform
from scm.units import BLOCK

NOISES = [
    (Uniform(2, 5), stats.uniform(2, 3)),
    (Normal(1, 2), stats.norm(1, 2)),
    (Gumbel(1, 2), stats.gumbel_r(1, 2)),
    (Logistic(1, 2), stats.logistic(1, 2)),
    (Exponential(3), stats.expon(scale=3)),
    (stats.weibull_min(2), stats.weibull_min(2)),
]


def values(noise, n, **options):
    return SCM(x=noise).draw(n, **options)["x"]


@pytest.mark.parametrize(("noise", "truth"), NOISES)
def test_noise_has_its_distribution(noise, truth):
    assert stats.kstest(values(noise, 20_000), truth.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    "noise",
    [
        *(noise for noise, _ in NOISES),
        Integers(3, 9),
        Normal(shape=(2, 2)),
        stats.dirichlet([1, 2, 3]),
        stats.multivariate_t([0, 1], df=3),
        Distribution(stats.bernoulli(0.3), shape=2),
    ],
)
def test_chunks_and_threads_change_nothing(noise):
    n = 2 * BLOCK + 17
    whole = values(noise, n, seed=4, threads=1)
    cuts = [0, 1, 1000, BLOCK + 5, n]
    chunks = [values(noise, b - a, seed=4, start=a) for a, b in pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(chunks), whole)
    np.testing.assert_array_equal(values(noise, n, seed=4, threads=3), whole)
    assert (whole[:100] != whole[BLOCK : BLOCK + 100]).any()
    assert (values(noise, 100, seed=5) != whole[:100]).any()


def test_unrelated_nodes_change_nothing_and_are_independent():
    units = SCM(a=Normal(), x=Normal(), z=Uniform()).draw(20_000, seed=1)
    np.testing.assert_array_equal(units["x"], values(Normal(), 20_000, seed=1))
    assert abs(np.corrcoef(units["a"], units["x"])[0, 1]) < 0.03


def test_a_small_change_of_a_scipy_parameter_moves_few_units():
    model = SCM(x=stats.binom(1, 0.49))
    world = model.run(model.draw(20_000))
    after = world.do(x=stats.binom(1, 0.51))
    assert (after["x"] >= world["x"]).all()
    assert (after["x"] > world["x"]).mean() == pytest.approx(0.02, abs=0.004)


def test_a_replacement_keeps_the_quantile_within_a_family_only():
    world = SCM(x=Normal()).run(SCM(x=Normal()).draw(20_000))
    np.testing.assert_allclose(world.do(x=Normal(1, 2))["x"], 1 + 2 * world["x"])
    assert abs(np.corrcoef(world.do(x=Exponential())["x"], world["x"])[0, 1]) < 0.03


def test_integers_are_even():
    assert stats.chisquare(np.bincount(values(Integers(0, 7), 14_000), minlength=7)).pvalue > 1e-4


def test_bad_parameters_are_refused():
    with pytest.raises(ModelError, match="not a distribution"):
        Normal(0, -1)
    for n in (5, 2 * BLOCK):
        with pytest.raises(ModelError, match="'x'"):
            values(stats.norm(0, -1), n)
