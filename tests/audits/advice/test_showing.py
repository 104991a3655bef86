"""Showing advice from a threshold on, against counting at each threshold."""

import numpy as np
import pytest
from pytest import approx

from audits.advice.showing import Showing
from audits.advice.study import AdviceStudy, Outcomes


def showing(outcomes, confidence):
    return Showing(AdviceStudy(outcomes, None, None, None, None, confidence, None, []), confidence)


@pytest.mark.parametrize("seed", range(6))
def test_curves_certificate_and_best_threshold_by_counting(seed):
    rng = np.random.default_rng(seed)
    confidence = rng.choice([np.nan, -1, 0.2, 0.5, 0.7, 0.9], 99)
    before = rng.random(99) < 0.6
    after = rng.random(99) < np.nan_to_num(confidence)
    found = showing(Outcomes(after, before), confidence)
    thresholds = np.array([-1, 0.2, 0.5, 0.7, 0.9, np.inf])
    shown = confidence >= thresholds[:, None]
    harmed = (shown & before & ~after).sum(axis=1)
    accuracy = np.where(shown, after, before).mean(axis=1)
    known = np.column_stack([thresholds, shown.mean(axis=1), accuracy, harmed / 99])
    assert found.at(thresholds)[["threshold", "shown", "accuracy", "harm"]].to_numpy() == approx(known)
    for alpha in (0.035, 0.155, 0.9):
        certificate = found.certify(alpha, None)
        allowed = (harmed + 1) / 100 <= alpha
        assert found.certified(certificate).tolist() == thresholds[allowed].tolist()
        assert found.best(certificate) == max(zip(accuracy[allowed], thresholds[allowed], strict=True))[1]


def test_unpaired_rows_bound_harm_and_give_accuracy_only_if_both_arms_have_confidences():
    aided = np.arange(80) < 40
    confidence = np.tile([0.3, 0.8], 40)
    right = np.where(aided, confidence > 0.5, np.arange(80) % 4 < 2)
    found = showing(Outcomes(right, aided=aided), confidence)
    assert found.at([0.3, 0.8, 0.9]).to_numpy()[:, 1:] == approx(np.array([[1, 0.5, 0.5], [0.5, 0.75, 0], [0, 0.5, 0]]))
    assert found.best(found.certify(0.9, None)) == 0.8
    hidden = showing(Outcomes(right, aided=aided), np.where(aided, confidence, np.nan))
    assert hidden.at([0.5])["accuracy"].isna().all()
    assert [hidden.best(hidden.certify(alpha, None)) for alpha in (0.9, 0.1)] == [0.3, 0.8]
