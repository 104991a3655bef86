from collections import Counter
from dataclasses import replace
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest

from scm.opm import CaseFamily, analyse_case, check_propositions, table1_rule
from scm.opm.exact.rules import table1_unchecked

APPENDIX_A = {
    "p_x": [0.5, 0.5],
    "untreated": [0.8, 0.2],
    "treated": [0.8, 0.5],
    "historic": 1,
    "threshold": 0.6,
    "good_outcome": 1,
}
THREE_GROUPS = {"p_x": ["1/3"] * 3, "untreated": [0.3, 0.3, 0.9], "treated": [0.3, 0.8, 0.9], "threshold": 0.85}


def case(**changes):
    return analyse_case(**APPENDIX_A | changes)


@pytest.mark.parametrize("family", [CaseFamily(steps=5), CaseFamily(steps=1000), CaseFamily(score="any", steps=4)])
def test_the_propositions_and_table_1_hold_over_random_cases(family):
    rng, seen = np.random.default_rng(0), Counter()
    for _ in range(300):
        drawn = family.draw(rng)
        assert table1_rule(drawn).verdict == drawn.verdict == drawn.on_average
        for name, check in check_propositions(drawn).items():
            assert check.holds is not False
            seen[name, check.says] += 1
    assert min(seen["Proposition 3.2", says] for says in ("self-fulfilling", "not self-fulfilling")) > 10
    assert min(seen["Proposition 3.5", f"{who} is harmed"] for who in ("group 0", "group 1", "no group")) > 10
    assert seen["Remark 3.6", "harmful on average"] > 10
    assert seen["Theorem 3.8", "no longer calibrated"] > 10


def test_they_hold_with_risks_of_0_and_1_whenever_both_aucs_exist():
    answered = 0
    for *risks, historic in product(*[(0, F(1, 2), 1)] * 4, (0, 1)):
        edge = case(p_x=[0.3, 0.7], untreated=risks[:2], treated=risks[2:], historic=historic, score=[0.9, 0.1])
        constant = any(set(world) in ({0}, {1}) for world in (edge.risk_before, edge.risk_after))
        assert table1_rule(edge).verdict == (None if constant else edge.verdict)
        assert all(check.holds is not False for check in check_propositions(edge).values())
        answered += not constant
    assert answered > 80


def test_theorem_3_8_holds_under_any_historic_policy():
    rng = np.random.default_rng(0)
    checks = [check_propositions(CaseFamily(historic="any", steps=4).draw(rng))["Theorem 3.8"] for _ in range(200)]
    assert all(check.holds for check in checks)
    assert len({check.says for check in checks}) == 2


def test_theorem_3_8_fails_for_hidden_subgroups_and_is_declined_there():
    hidden = case(**THREE_GROUPS | {"untreated": [0.1, 0.5, 0.9], "treated": [0.3, 0.3, 0.9]})
    assert (hidden.calibration_error_before, hidden.calibration_error_after, hidden.harmed_groups) == (0, 0, (0,))
    assert check_propositions(hidden)["Theorem 3.8"].holds is None


def test_every_case_like_appendix_a_is_a_harmful_self_fulfilling_prophecy():
    rng = np.random.default_rng(0)
    for _ in range(100):
        fast_untreated, fast_treated, slow = np.sort(rng.choice(99, 3, replace=False) + 1) / 100
        share = F(int(rng.integers(1, 100)), 100)
        arms = {"untreated": [slow, fast_untreated], "treated": [slow, fast_treated]}
        found = case(p_x=[1 - share, share], **arms, threshold=fast_treated)
        assert (found.harmed_groups, found.auc_change > 0, found.calibration_error_after > 0) == ((1,), True, True)


def test_each_check_notices_a_wrong_analysis():
    wrong = replace(case())
    vars(wrong).update(auc_after=F(1, 2), harmed_groups=(0,), outcome_after=F(1), calibration_error_after=F(0))
    assert [check.holds for check in check_propositions(wrong).values()] == [False] * 4


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (THREE_GROUPS, "two groups, not 3"),
        ({"historic": 0.5}, "historic policy is random"),
        ({"historic": [1, 0]}, "differs between groups"),
        ({"threshold": 0.9}, "same for everyone"),
        ({"treat": "below"}, "treats low scores"),
        ({"adherence": 0.5}, "not always followed"),
        ({"treated": [1, 1], "score": [0.9, 0.1]}, "no AUC"),
    ],
)
def test_table_1_declines_and_says_why(changes, reason):
    answer = table1_rule(case(**changes))
    assert answer.verdict is None
    assert len(answer.reasons) == 1
    assert reason in answer.reasons[0] in case(**changes).summary()


def test_table_1_would_be_wrong_where_it_declines():
    assert (table1_unchecked(case(**THREE_GROUPS)), case(**THREE_GROUPS).verdict) == ("beneficial", "harmful")


def test_an_empty_group_breaks_no_assumption():
    padded = case(p_x=[0.5, 0.5, 0], untreated=[0.8, 0.2, 0], treated=[0.8, 0.5, 1], historic=[1, 1, 0.5])
    assert table1_rule(padded).verdict == "harmful"
