import numpy as np
import pytest
from crepes import ConformalClassifier
from crepes.extras import hinge

from scm.prediction_sets import APS, SAPS, Nonconformity, ScoreThreshold, TopK

SCORES = np.array([[0.2, 0.5, 0.3], [0.4, 0.4, 0.2]])
TOP = -np.inf


@pytest.mark.parametrize(
    ("predictor", "expected"),
    [
        (ScoreThreshold(), [[0.8, TOP, 0.7], [TOP, 0.6, 0.8]]),
        (TopK(), [[3, TOP, 2], [TOP, 2, 3]]),
        (APS(), [[1, TOP, 0.8], [TOP, 0.8, 1]]),
        (APS(randomised=True), [[0.9, TOP, 0.65], [TOP, 0.7, 0.95]]),
        (SAPS(0.1), [[0.65, TOP, 0.55], [TOP, 0.425, 0.525]]),
        (Nonconformity(), [[TOP, 0.5, 0.3], [0.4, 0.4, TOP]]),
    ],
)
def test_entries_match_a_hand_calculation(predictor, expected):
    np.testing.assert_allclose(predictor.entry(SCORES, np.array([0.5, 0.25])), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("predictor", [ScoreThreshold(), TopK(), APS(), APS(True), SAPS(0.35), Nonconformity()])
def test_sets_nest_from_one_label_to_all(predictor, dtype):
    scores = np.random.default_rng(0).dirichlet(np.full(7, 0.05), 500).astype(dtype)
    low, high = predictor.span(7)
    sets = [predictor.sets(scores, each) for each in (low, *np.linspace(max(low, 0), min(high, 7), 30), high)]
    assert (sets[0].sum(axis=1) == 1).all()
    assert sets[-1].all()
    assert (np.diff(np.array(sets, int), axis=0) >= 0).all()


def test_sets_match_crepes_apart_from_the_forced_top_label():
    rng = np.random.default_rng(0)
    calibration, new = rng.dirichlet(np.full(6, 0.6), (2, 499))
    own = 1 - calibration[np.arange(499), [rng.choice(6, p=row) for row in calibration]]
    forced = np.arange(6) == new.argmax(axis=1)[:, None]
    for confidence in (0.301, 0.901):
        theirs = ConformalClassifier().fit(own).predict_set(hinge(new), confidence=confidence, smoothing=False)
        theirs = theirs.astype(bool)
        ours = ScoreThreshold().sets(new, np.sort(own)[int(np.ceil(confidence * 500)) - 1])
        np.testing.assert_array_equal(ours, theirs | forced)
        assert (ours != theirs).any() == (confidence < 0.5)
