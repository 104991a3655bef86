"""Records in which a score's threshold decided treatment are sent to the audit of a cut-off, and no others are."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from audits.opm import audit_opm

RNG = np.random.default_rng(0)
SCORE, LOT, FATE = RNG.random((3, 1500))
WARD = RNG.choice(list("abcd"), 1500)
RECORDS = {"confounders": ["ward"]}


def audit(treated, risk=SCORE, **flags):
    table = pd.DataFrame({"risk": risk, "new": LOT, "ward": WARD, "treated": 1 * treated, "died": 1 * (FATE < 0.3)})
    rule = {"score": "risk", "treat": "above", "threshold": 0.4, "historic": "given", "sweep": 0, "repeats": 1}
    return audit_opm(
        table.assign(chance=0.2 + 0.6 * (SCORE > 0.6)),
        treatment="treated",
        outcome="died",
        good_outcome=0,
        **rule | flags,
    )


@pytest.mark.parametrize(
    ("treated", "flags", "verdict", "side"),
    [
        (SCORE > 0.6, {}, "unidentified", "above"),
        (SCORE > 0.6, RECORDS, "unidentified", "above"),
        (SCORE > 0.6, {"threshold": 0.6}, "unchanged", "above"),
        (
            SCORE > 0.6,
            {"score": None, "features": ["risk"], "confounders": ["risk"], "threshold": 0.3},
            "unidentified",
            "above",
        ),
        (SCORE <= 0.6, {"historic": "none", "treat": "below"}, "unidentified", "below"),
        ((SCORE > 0.6) & (LOT < 0.7), RECORDS, "unidentified", "above"),
        (0.1 + 0.8 * (SCORE > 0.6) > LOT, {}, "inconclusive", "above"),
    ],
)
def test_a_threshold_in_use_is_pointed_out(treated, flags, verdict, side):
    found = audit(treated, **flags)
    rule = found.to_dict()["rule_in_use"]
    assert (found.verdict, rule["score"], rule["treat"]) == (verdict, "risk", side)
    assert rule["threshold"] == pytest.approx(0.6, abs=0.005)
    assert "a threshold on risk already decided care" in found.report().answer
    assert "causal-harm audit cutoff" in " ".join(found.report().for_analyst)


def test_whole_points_give_the_last_untreated_score():
    points = np.ceil(10 * SCORE)
    assert audit(points > 6, points, threshold=4).rule_in_use.threshold == 6


@pytest.mark.parametrize(
    ("treated", "flags"),
    [
        ((WARD != "a") & (LOT < 0.5), RECORDS),
        (expit(14 * (SCORE - 0.7)) > LOT, RECORDS | {"threshold": 0.05}),
    ],
)
def test_data_that_are_unidentified_for_another_reason_are_not(treated, flags):
    found = audit(treated, **flags)
    assert (found.verdict, found.rule_in_use) == ("unidentified", None)
    assert "audit cutoff" not in found.summary()


def test_a_lottery_with_known_chances_and_a_score_of_two_values_are_not():
    assert audit(0.2 + 0.6 * (SCORE > 0.6) > LOT, propensity="chance").rule_in_use is None
    assert audit(SCORE > 0.6, 1.0 * (SCORE > 0.6), treat="below").rule_in_use is None
