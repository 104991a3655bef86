import pytest

from scm import Estimate
from scm.opm import OPMModel, analyse_case, retrain
from scm.opm.metrics import auc_reassures

SLIGHT_FALL = Estimate.normal(-0.01, 0.02, 100)


@pytest.mark.parametrize(
    ("after", "change", "verdict", "expected"),
    [
        (0.8, 0.0, "harmful", True),
        (0.8, -0.01, "harmful", False),
        (0.8, SLIGHT_FALL, "harmful", True),
        (0.8, SLIGHT_FALL, "inconclusive", False),
        (0.8, 0.01, "unidentified", True),
        (0.8, 0.1, "beneficial", False),
        (0.3, 0.1, "harmful", False),
        (0.5, 0.0, "harmful", False),
        (None, None, "harmful", False),
    ],
)
def test_auc_reassures_only_above_chance_and_where_harm_is_open(after, change, verdict, expected):
    assert auc_reassures(after, change, verdict) is expected


def test_a_score_that_ranks_the_wrong_way_reassures_nobody():
    case = {"p_x": [0.5, 0.5], "untreated": [0.6, 0.2], "treated": [0.9, 0.2], "historic": 1, "good_outcome": 1}
    case |= {"score": [0.1, 0.9], "threshold": 0.5}
    exact = analyse_case(**case)
    assert exact.auc_before < exact.auc_after < 0.5
    assert "reassures nobody" in exact.summary()
    result = retrain(OPMModel(**case), rounds=1)
    assert result.rounds[-1]["harmed_groups"] == (0,)
    assert result.warnings == []
