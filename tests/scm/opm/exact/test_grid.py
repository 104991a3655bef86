import json
from fractions import Fraction as F
from itertools import product

import numpy as np
import pandas as pd
import pytest

from scm import InputError
from scm.opm import analyse_case, sweep_grid, table1_rule
from scm.opm.exact import grid_signs

TINY = F(1, 10**20)
TIES = {
    "prevalence": [F(1, 2)],
    "baseline_risk": [F(1, 4), F(1, 2)],
    "feature_odds_ratio": [F(1, 3), 1, 3, 9],
    "treatment_odds_ratio": [F(1, 3), 1, 3],
    "interaction_odds_ratio": [F(1, 9), F(1, 3), 1, 3],
    "historic": [(0, 0), (1, 1), (F(1, 2), F(1, 2)), (1, 0), (0, 1), (F(1, 4), 1)],
    "good_outcome": [0, 1],
}
# Exact ties that floats round apart: equal scores under unequal treatment, and changes that mirror each other.
ROUNDED_TIES = {
    "prevalence": [F(1, 2)],
    "baseline_risk": [F(1, 10), F(3, 10), F(7, 10)],
    "feature_odds_ratio": [F(7, 10), F(49, 9), F(7, 3)],
    "treatment_odds_ratio": [F(7, 10), F(7, 3), F(3, 7)],
    "interaction_odds_ratio": [F(9, 49), F(100, 49), 1],
    "historic": [(F(1, 2), F(1, 2)), (1, 0), (0, 1)],
    "good_outcome": [0],
}
NEAR_TIES = {
    "prevalence": [F(1, 10**9), F(1, 2) + TINY],
    "baseline_risk": [F(1, 4), 1 - F(1, 10**9)],
    "feature_odds_ratio": [1 - TINY, 3, 10**9],
    "treatment_odds_ratio": [1 + TINY, 3, F(1, 10**9)],
    "interaction_odds_ratio": [F(1, 3) - TINY, F(1, 3), 1],
    "historic": [(0, 0), (1, 1), (F(1, 2), F(1, 2)), (1, 0)],
    "good_outcome": [1],
}


def loop(axes, treat="above"):
    for share, risk, feature, treatment, interaction, historic, good in product(*axes.values()):
        odds = [risk / (1 - risk) * ratio for ratio in (1, feature, treatment, feature * treatment * interaction)]
        risks = [each / (1 + each) for each in odds]
        given = {"untreated": risks[:2], "treated": risks[2:], "historic": historic, "good_outcome": good}
        score = analyse_case(p_x=[1 - share, share], threshold=0, **given).score
        yield analyse_case(p_x=[1 - share, share], threshold=min(score), treat=treat, **given)


def disagreements(axes, treat="above"):
    wrong = 0
    for row, case in zip(sweep_grid(**axes, treat=treat).to_frame().itertuples(), loop(axes, treat), strict=True):
        assert (row.prevalence, row.historic_0, row.good_outcome) == (
            float(case.p_x[1]),
            case.historic[0],
            case.good_outcome,
        )
        if case.score[0] == case.score[1] or row.kind == "tied scores":
            missing = pd.isna([row.verdict, row.self_fulfilling, row.auc_after, row.table1]).all()
            wrong += not (case.score[0] == case.score[1] and row.kind == "tied scores" and missing)
            continue
        auc = "self-fulfilling" if case.self_fulfilling else "AUC falls"
        figures = ("auc_before", "auc_after", "outcome_before", "outcome_after")
        pairs = [
            (row.treated_group, case.recommended.index(True)),
            ((row.harms_group_0, row.harms_group_1), (0 in case.harmed_groups, 1 in case.harmed_groups)),
            ((row.verdict, row.on_average, row.self_fulfilling), (case.verdict, case.on_average, case.self_fulfilling)),
            (row.kind, case.verdict if case.verdict == "unchanged" else f"{case.verdict}, {auc}"),
            (None if pd.isna(row.table1) else row.table1, table1_rule(case).verdict),
            (np.sign(row.auc_change), np.sign(case.auc_change)),
            (np.sign(row.outcome_change), np.sign(case.outcome_after - case.outcome_before)),
            *((abs(getattr(row, name) - getattr(case, name)) < 1e-14, True) for name in figures),
        ]
        wrong += any(found != truth for found, truth in pairs)
    return wrong


@pytest.mark.parametrize("treat", ["above", "below"])
@pytest.mark.parametrize("axes", [TIES, ROUNDED_TIES, NEAR_TIES])
def test_the_grid_classifies_as_a_loop_over_fractions_does(axes, treat, monkeypatch):
    monkeypatch.setattr(grid_signs, "FRACTIONS_AT_ONCE", 50)
    assert disagreements(axes, treat) == 0


@pytest.mark.parametrize("bound", [F(1, 2), F(19, 30), F(3, 4), F(3, 4) - TINY, 1])
def test_only_cases_with_an_auc_strictly_above_the_bound_are_kept(bound):
    cases = list(loop(TIES, "below"))
    assert {F(1, 2), F(19, 30), F(3, 4)} <= {case.auc_before for case in cases}
    kept = [case for case in cases if case.auc_before > bound]
    grid = sweep_grid(**TIES, treat="below", auc_above=bound)
    assert grid.to_frame()["verdict"].tolist() == [case.verdict for case in kept]
    assert sum(grid.counts.values()) == grid.n_cases == len(kept)
    assert [grid.case(row).risk_after for row in range(len(kept))] == [case.risk_after for case in kept]
    assert f"{grid.n_swept:,}" in grid.summary()


@pytest.mark.parametrize("treat", ["above", "below"])
def test_every_harmful_prophecy_harms_the_group_with_the_worse_outlook(treat):
    counts = {"helpful_treatment_withdrawn": 0, "harmful_treatment_given": 0}
    for case in loop(TIES, treat):
        if case.score[0] != case.score[1] and case.self_fulfilling and case.verdict == "harmful":
            worse = case.score.index(min(case.score) if case.good_outcome else max(case.score))
            assert worse in case.harmed_groups
            counts["harmful_treatment_given" if case.recommended[worse] else "helpful_treatment_withdrawn"] += 1
    assert sweep_grid(**TIES, treat=treat).prophecy_counts == counts
    assert all(counts.values())


@pytest.mark.parametrize("axes", [ROUNDED_TIES, NEAR_TIES])
def test_floats_alone_would_misclassify_those_grids(axes, monkeypatch):
    monkeypatch.setattr(grid_signs, "NEAR_TIE", 0)
    assert disagreements(axes) > 0


def test_ratios_that_cancel_are_a_tie_however_they_are_written():
    for ratio, inverse in ((3, 1 / 3), (3, "1/3"), (0.1, 10), (49, 1 / 49), (1.1, 10 / 11)):
        grid = sweep_grid(feature_odds_ratio=ratio, interaction_odds_ratio=inverse, historic=1)
        assert grid.counts["tied scores"] == grid.n_cases
    assert sweep_grid(feature_odds_ratio=3, interaction_odds_ratio=0.333, historic=1).counts["tied scores"] == 0


def test_a_row_by_hand_is_appendix_a():
    ratios = {"feature_odds_ratio": "1/16", "treatment_odds_ratio": 1, "interaction_odds_ratio": 4}
    grid = sweep_grid(prevalence=0.5, baseline_risk=0.8, **ratios, historic=1, good_outcome=1)
    (row,) = grid.to_frame().itertuples()
    assert (row.auc_before, row.auc_after, row.outcome_change) == pytest.approx((121 / 182, 0.8, -0.15))
    assert (row.kind, grid.case(0).auc_before) == ("harmful, self-fulfilling", F(121, 182))


def test_any_row_opens_as_an_exact_case():
    grid = sweep_grid(**TIES)
    verdicts = grid.to_frame()["verdict"].fillna("unchanged")
    assert all(grid.case(row).verdict == verdicts[row] for row in range(0, grid.n_cases, 7))
    with pytest.raises(InputError, match="row is"):
        grid.case(grid.n_cases)


def test_counts_agree_with_the_table_and_survive_edits_to_it():
    grid = sweep_grid(**TIES)
    frame, record = grid.to_frame(), json.loads(json.dumps(grid.to_dict(), allow_nan=False))
    assert record["counts"] == frame["kind"].value_counts().to_dict()
    assert record["table1"] == dict.fromkeys(("applies", "right"), frame["table1"].notna().sum())
    frame.loc[:, "auc_before"] = 0.0
    assert grid.to_frame().equals(sweep_grid(**record["axes"]).to_frame())


def test_the_marked_region_holds_the_harmful_self_fulfilling_cases():
    grid = sweep_grid()
    region, points = grid.plot().collections
    corners = region.get_paths()[0].vertices
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    x, y = points.get_offsets().T
    assert ((left <= x) & (x < right) & (bottom < y) & (y < top)).sum() == grid.counts["harmful, self-fulfilling"] > 0


def test_a_grid_of_only_tied_scores_can_be_shown():
    grid = sweep_grid(feature_odds_ratio=1, historic=0)
    assert grid.plot().get_title().startswith("0 cases")
    assert "applies to 0 cases." in grid.summary()


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"prevalence": [0.5] * 9000, "baseline_risk": [0.5] * 9000}, "beyond the limit of 5,000,000"),
        ({"feature_odds_ratio": range(1, 10**12)}, "limit of 10,000 values"),
        ({"prevalence": []}, "`prevalence` is empty"),
        ({"prevalence": [0]}, "away from 0"),
        ({"baseline_risk": [20]}, "percentage"),
        ({"treatment_odds_ratio": [-0.7]}, "not its logarithm"),
        ({"feature_odds_ratio": [float("inf")]}, "finite number"),
        ({"historic": [(0, 1, 1)]}, "limit of 2 values"),
        ({"good_outcome": [0.5]}, "`good_outcome` must be 1"),
    ],
)
def test_bad_axes_name_their_cause(axes, message):
    with pytest.raises(InputError, match=message):
        sweep_grid(**axes)
