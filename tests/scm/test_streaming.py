import tracemalloc

import numpy as np
import pytest

from scm import SCM, Estimate, InputError, Normal

MODEL = SCM(x=Normal(1e6, 1))


def statistics(world):
    return {"mean": world["x"], "high": world["x"] > 1e6 + 1, "tail": world["x"][world["x"] > 1e6]}


def test_a_stream_is_the_one_large_draw_for_any_number_of_threads():
    streams = [MODEL.stream(statistics, 400_001, seed=3, threads=threads) for threads in (1, 2, 5)]
    assert streams[0] == streams[1] == streams[2]
    for name, values in statistics(MODEL.run(MODEL.draw(400_001, 3))).items():
        assert streams[0][name].to_dict() == pytest.approx(Estimate.of_mean(values).to_dict(), rel=1e-9)


def test_memory_does_not_grow_with_the_units():
    tracemalloc.start()
    MODEL.stream(lambda world: world["x"], 5_000_000, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000


@pytest.mark.parametrize(
    ("statistic", "message"),
    [(lambda w: w["x"].mean(), "one number"), (lambda w: w["x"] * np.nan, "NaN"), (lambda w: w["x"][:0], "no unit")],
)
def test_a_statistic_without_a_mean_is_refused(statistic, message):
    with pytest.raises(InputError, match=message):
        MODEL.stream(statistic, 200_000)
