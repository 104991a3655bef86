"""The pages of `opm case` and `opm enumerate`: their numbers agree, and each reason is true."""

from fractions import Fraction as F
from itertools import combinations

import numpy as np
import pytest

from scm.opm import CaseFamily, analyse_case, enumerate_cases, sweep_grid
from scm.opm.exact.auc_reasons import auc_moves, auc_reason, outcome_gap

RADIOTHERAPY = {"untreated": [0.8, 0.2], "treated": [0.8, 0.5], "historic": 1, "threshold": 0.6, "good_outcome": 1}
CURE = {"untreated": [0.3, 0.2], "treated": [0.05, 0.2], "historic": 0, "threshold": 0.25, "good_outcome": 0}


def case(world, **changes):
    return analyse_case(p_x=[0.5, 0.5], **world | changes)


@pytest.mark.parametrize(
    ("world", "who", "reason"),
    [
        (RADIOTHERAPY, "Group 1 (score 0.5; 50% of people), where people lose", "harming group 1 widens"),
        (CURE, "No group. Up to 2.5% of people", "helping group 0 reverses"),
        (CURE | {"treated": [0.6, 0.2]}, "Group 0 (score 0.3; 50% of people), where people get", "group 0 widens"),
        (RADIOTHERAPY | {"untreated": [0.8, 0.5]}, "No group. Up to 25% of people", "no group's outcome changes"),
        (RADIOTHERAPY | {"threshold": 0}, "Nobody, because nobody's treatment changes", "no group's outcome changes"),
    ],
)
def test_the_page_of_a_case_agrees_with_itself(read_page, world, who, reason):
    found = case(world)
    page = read_page(found.report())
    assert page.faults() == []
    assert page.box["Who is harmed"].startswith(who)
    assert reason in page.box["What accuracy shows"]
    assert page.says(page.box["What accuracy shows"], *dict.fromkeys([found.auc_before, found.auc_after]))
    assert page.says(page.report.answer, *dict.fromkeys([100 * found.outcome_before, 100 * found.outcome_after]))
    assert bool(page.panels) == (found.verdict != "unchanged")
    for group in (*found.harmed_groups, *found.helped_groups):
        before, after = found.risk_before[group], found.risk_after[group]
        assert page.says(page.report.answer, 100 * before, 100 * after)
        assert page.says(" ".join(page.rows[2 + group].values()), 100 * before, 100 * after)
        assert page.drawn("before")[group] == pytest.approx([group, before])
        assert page.drawn("after: harmed" if found.harmed_groups else "after: helped")[0, 1] == pytest.approx(after)


def test_the_gap_fixes_auc_and_the_reason_names_what_moved_it():
    rng = np.random.default_rng(0)
    met = set()
    for _ in range(150):
        found = CaseFamily(groups=3, historic="any", score="any").draw(rng)
        pairs = sum(
            found.p_x[i] * found.p_x[j] for i, j in combinations(range(3), 2) if found.score[i] != found.score[j]
        )
        before, after = outcome_gap(found, found.risk_before), outcome_gap(found, found.risk_after)
        share = found.outcome_after
        assert found.auc_after == F(1, 2) + pairs * after / (2 * share * (1 - share))
        if found.auc_change:
            share = found.outcome_before
            follows_gap = pairs * (after - before) / (2 * share * (1 - share)) / found.auc_change >= F(1, 2)
            assert ("from 50%;" in auc_reason(found)) != follows_gap
            met.add(follows_gap)
    assert met == {True, False}


def test_a_gap_that_hardly_moves_is_not_given_as_the_reason_for_a_large_fall():
    found = case(CURE, untreated=[0.2, 0], treated=[0.59, 0.4], threshold=-1)
    assert (round(float(found.auc_before), 3), round(float(found.auc_after), 3)) == (0.778, 0.595)
    assert auc_reason(found).startswith("the share with the bad outcome rises from 10% to 49.5%")


@pytest.mark.parametrize("score", [None, [0.3, 0.2]])
def test_a_treatment_that_reverses_the_ranking_is_no_fault_of_the_score(score):
    found = case(CURE, score=score)
    assert found.auc_after < 0.5 < found.auc_before
    assert not found.report().warnings
    assert "not through a fault in the score" in found.summary()


def test_nor_is_a_historic_treatment_that_did():
    (warning,) = case(CURE, historic=[1, 0], score=[0.3, 0.2]).report().warnings
    assert "If nobody were treated, its AUC would be 0.567" in warning
    assert "`score`" not in warning


def test_a_score_that_is_backward_whoever_is_treated_is_to_be_checked(read_page):
    report = case(RADIOTHERAPY, score=[0.2, 0.5]).report()
    assert "Check that `score` predicts Y = 1" in report.warnings[0]
    assert read_page(report).faults() == []


def test_a_small_change_in_auc_gets_the_digits_that_show_it():
    assert auc_moves(F("0.70001"), F("0.70003")) == "rises from 0.70001 to 0.70003"


def test_the_page_of_an_enumeration_agrees_with_itself(read_page):
    whole = enumerate_cases(prevalence=0.5, baseline_risk=0.3, families="treat_below", search_cases=20)
    page = read_page(whole.report())
    counts = whole.grid.counts
    assert page.faults() == []
    assert page.says(page.report.answer, counts["harmful, self-fulfilling"], whole.grid.n_cases)
    assert page.says(page.box["Who is harmed"], *whole.grid.prophecy_counts.values(), counts["harmful, AUC falls"])
    assert {kind: page.row(kind)["cases"] for kind in counts} == {kind: f"{n:,}" for kind, n in counts.items()}
    legend = [text.get_text() for text in page.panels[0].get_legend().get_texts()]
    assert legend == [f"{kind}: {n:,}" for kind, n in counts.items() if kind != "tied scores"]
    assert page.drawn("missed harm")[:, 0].max() == pytest.approx(int(page.row("treat below")["missed harm"]) / 20)


@pytest.mark.parametrize("axes", [{"auc_above": 1}, {"treatment_odds_ratio": 1, "interaction_odds_ratio": 1}])
def test_a_grid_in_which_nothing_happens_has_no_plot(read_page, axes):
    page = read_page(sweep_grid(prevalence=0.5, **axes).report())
    assert (page.faults(), page.panels) == ([], [])
    assert page.box["Who is harmed"].startswith("No group")
