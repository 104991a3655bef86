"""The checks of `audit_abstention`, and its intervals when no answer is wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from audits.abstention import audit_abstention
from audits.abstention.comparison import ConfidenceAreas, area_range, risk_coverage_area

QUICK = {"classifier": KNeighborsClassifier(3), "max_rows": 15, "neighbours": 100}


def visits(noise):
    """Five rows for each of 60 people, whose labels are coin flips that no feature predicts in a new person."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 3)).repeat(5, axis=0) + noise * rng.normal(size=(300, 3))
    table = pd.DataFrame(features, columns=list("abc"))
    return table.assign(patient_id=np.arange(300) // 5, y=rng.integers(2, size=60).repeat(5))


def test_the_same_people_on_both_sides_of_the_split_withhold_the_answer():
    audit = audit_abstention(visits(0.01), "y", ignore="patient_id", **QUICK)
    assert audit.figures["base_accuracy"].low > 0.5
    assert [check.name for check in audit.withheld_by] == ["one row per person"]
    assert "Do not deploy" in audit.summary() and "flatters" in audit.warnings[0]


def test_identical_rows_stay_together_unless_a_flag_says_otherwise_and_then_the_result_says_so():
    assert not audit_abstention(visits(0), "y", ignore="patient_id", **QUICK).withheld_by
    split = audit_abstention(visits(0).drop(columns="patient_id"), "y", group_identical=False, **QUICK)
    assert "Not run: unseen rows. Identical rows were not kept together, so 240 rows" in split.summary()


def test_the_range_of_the_area_is_reached_by_the_best_and_the_worst_order():
    correct = np.arange(20_000) >= 2000
    ends = [risk_coverage_area(sign * np.arange(20_000), correct) for sign in (1, -1)]
    assert area_range(0.1, 0.1) == pytest.approx(ends, abs=1e-3)


def test_no_wrong_answer_still_leaves_an_interval():
    rng = np.random.default_rng(0)
    score = rng.random(100)
    confidences = {"distance": rng.random(100), "top_score": score, "combined": 2 * score}
    found = ConfidenceAreas.of(confidences, np.ones(100, bool), np.arange(100), 0, resamples=50)
    assert found.areas["random"].high == pytest.approx(1 - 0.025 ** (1 / 100), rel=0.05)
    assert all(area.low == 0 and area.high > 0.03 for area in found.areas.values())
    assert found.differences["distance - top_score"].low < 0 < found.differences["distance - top_score"].high
    assert found.differences["combined - top_score"].high == 0
