import json

import numpy as np
import pandas as pd
import pytest

from audits import read_table
from audits.files import to_json
from audits.opm import audit_logs, audit_opm
from audits.opm.estimation.nuisance import CrossFitter, Models
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm import InputError
from scm.opm import OPMModel, simulate_logs, simulate_trial

CASE = {
    "p_x": [0.5, 0.5],
    "untreated": [0.8, 0.2],
    "treated": [0.8, 0.5],
    "historic": 1,
    "threshold": 0.6,
    "good_outcome": 1,
}
COLUMNS = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score"}


def audit(frame, **changes):
    return audit_opm(frame, **COLUMNS | {"historic": "all", "treat": "above", "threshold": 0.6} | changes)


def counted(*cells):
    """Each cell is (score, treatment, outcome, how many)."""
    return pd.DataFrame([cell[:3] for cell in cells for _ in range(cell[3])], columns=["score", "treatment", "outcome"])


APPENDIX = counted(
    *[(0.8, arm, outcome, count) for arm in (0, 1) for outcome, count in ((1, 400), (0, 100))],
    *[(0.5, 1, 1, 250), (0.5, 1, 0, 250), (0.5, 0, 1, 100), (0.5, 0, 0, 400)],
)


def test_a_trial_with_appendix_as_frequencies_gives_its_exact_figures():
    found = audit(APPENDIX)
    assert (found.auc_before.value, found.auc_after.value) == pytest.approx((121 / 182, 4 / 5))
    assert (found.outcome_before.value, found.outcome_after.value) == pytest.approx((0.65, 0.5))
    assert (found.outcome_change.value, found.changed_group_change.value) == pytest.approx((-0.15, -0.3))
    assert (found.calibration_before.error.value, found.calibration_after.gap.value) == pytest.approx((0, -0.15))
    assert 0.11 < found.individuals_harmed.low < 0.15
    assert 0.25 < found.individuals_harmed.high < 0.29
    assert found.verdict == "harmful"
    assert found.warnings[0].startswith("AUC would have reassured")


def test_the_verdict_follows_the_meaning_of_the_outcome_and_the_historic_policy():
    assert audit(APPENDIX, good_outcome=0).verdict == "beneficial"
    assert audit(APPENDIX, historic="none").verdict == "inconclusive"
    assert audit(APPENDIX, historic="none", treat="below").outcome_change.value == pytest.approx(0.15)
    same = audit(APPENDIX, threshold=0.1)
    assert (same.verdict, same.outcome_change.high, same.auc_change.value) == ("unchanged", 0, 0)
    assert audit(APPENDIX, threshold=0.5).n_changed == 1000


def test_a_historic_policy_in_a_column():
    model = OPMModel(**CASE | {"untreated": [0.1, 0.6], "treated": [0.5, 0.8], "historic": 0.5, "threshold": 0.5})
    found = audit(simulate_trial(model, 60_000, propensity=0.3), historic="usual", threshold=0.5, sweep=0)
    figures = found.outcome_change.value, found.auc_before.value, found.auc_after.value
    assert figures == pytest.approx((-0.05, 0.7, 169 / 198), abs=0.01)


def test_tied_scores_report_the_share_really_treated():
    found = audit(APPENDIX, threshold=None, share=0.6)
    assert (found.share_treated, found.threshold) == (0.5, 0.5)
    assert "treats 50.0% of people" in found.warnings[-1]
    assert found.sweep["share_treated"].tolist() == [1, 0.5, 0]


def test_rows_with_no_outcome_are_counted_and_bounded():
    lost = counted((0.5, 1, np.nan, 500), (0.5, 0, np.nan, 300), (0.8, 0, np.nan, 200))
    found = audit(pd.concat([APPENDIX, lost]))
    assert (found.missing.treated, found.missing.untreated, found.n) == (500, 500, 3000)
    assert found.outcome_change.value == pytest.approx(0.6 * -0.3)
    assert (found.missing.lowest, found.missing.highest) == pytest.approx(
        (0.6 * (1 / 8 - 3 / 4), 0.6 * (1 / 2 - 1 / 4))
    )
    assert "could overturn" in found.summary()
    assert found.individuals_harmed.low == 0


@pytest.mark.parametrize("low", [[(0.1, 1, 1, 2), (0.1, 0, 0, 2)], [(0.1, 1, 0, 9), (0.1, 0, 0, 9)], [(0.1, 1, 1, 30)]])
def test_a_degenerate_changed_group_is_inconclusive(low):
    found = audit(pd.concat([APPENDIX, counted(*low)]), threshold=0.2)
    assert found.verdict == "inconclusive"
    assert found.outcome_change.low < 0 <= found.outcome_change.high
    assert json.loads(to_json(found.to_dict()))["verdict"] == "inconclusive"


def test_any_tiny_trial_gives_ordered_intervals_or_a_message():
    answered = 0
    for seed in range(50):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(2, 25))
        frame = pd.DataFrame({"score": rng.integers(0, rng.integers(1, 8), n) / 7, "treatment": rng.integers(0, 2, n)})
        frame = frame.assign(
            outcome=rng.choice([0, 1, np.nan], n), site=rng.integers(0, 3, n), p=rng.uniform(0.1, 0.9, n)
        )
        try:
            found = audit(frame, threshold=None, share=rng.random(), by="site", propensity=[None, "p"][seed % 2])
            logs = audit_logs(frame.assign(period=np.arange(n) % 2), **COLUMNS, period="period", by="site")
        except InputError:
            continue
        answered += 1
        for result in (found, logs):
            figures = result.to_frame().dropna()
            assert (
                (figures["low"] <= figures["estimate"] + 1e-9) & (figures["estimate"] <= figures["high"] + 1e-9)
            ).all()
            assert "nan" not in result.summary() + to_json(result.to_dict())
        assert 0 <= found.individuals_harmed.low <= found.individuals_harmed.high <= 1
    assert answered > 30


def test_a_harmed_subgroup_is_named_though_the_policy_helps_on_average():
    model = OPMModel(**CASE | {"untreated": [0.8, [0.6, 0.1]], "treated": [0.8, 0.4], "p_subgroup": [0.8, 0.2]})
    found = audit(simulate_trial(model, 20_000), by="subgroup")
    assert (found.verdict, found.subgroups["verdict"].tolist()) == ("beneficial", ["beneficial", "harmful"])
    assert found.subgroups["outcome_change"].tolist() == pytest.approx([0.1, -0.15], abs=0.025)
    assert "harmful where subgroup is 1" in found.summary()


def test_unequal_chances_are_noticed_and_a_propensity_column_mends_them():
    trial = simulate_trial(OPMModel(**CASE), 20_000, propensity=[0.9, 0.4])
    assert "`propensity`" in audit(trial).warnings[0]
    mended = audit(trial, propensity="propensity")
    assert mended.auc_before.value == pytest.approx(121 / 182, abs=0.015)
    assert "`propensity`" not in mended.summary()
    assert "does not fit" in audit(trial.assign(wrong=1 - trial["propensity"]), propensity="wrong").warnings[0]


def test_cross_fitting_sees_neither_the_rows_outcome_nor_the_other_arm():
    rng = np.random.default_rng(0)
    outcome, treated = rng.integers(0, 2, 150) * 1.0, rng.random(150) < 0.6
    features = pd.DataFrame({"id": pd.Categorical(range(150)), "age": rng.choice([1, 2, 3, np.nan], 150)})
    folds = np.arange(150) % 5

    def scores(values):
        study = TreatmentStudy(treated, np.ones(150, bool), Outcome(values), features=features)
        return CrossFitter(study, None, [], Models(), 0).scores(folds)

    for row, is_learnt_from in ((np.argmax(treated), True), (np.argmin(treated), False)):
        moved = scores(np.where(np.arange(150) == row, 1 - outcome, outcome)) != scores(outcome)
        assert not moved[folds == folds[row]].any()
        assert moved.any() == is_learnt_from


def test_yes_no_and_true_false_columns_work():
    words = APPENDIX.assign(treatment=APPENDIX["treatment"].map({0: "No", 1: "yes"}), outcome=APPENDIX["outcome"] == 1)
    assert audit(words).outcome_change == audit(APPENDIX).outcome_change


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"treatment": np.arange(2000) % 3}, {}, "'2' in row 2 .* is not binary"),
        ({"treatment": 1}, {}, "the untreated arm is empty"),
        ({"outcome": 0}, {}, "the outcome is constant"),
        ({"outcome": APPENDIX["outcome"].where(APPENDIX["treatment"] == 1)}, {}, "none of the untreated has"),
        ({"p": 1.0}, {"propensity": "p"}, "strictly between 0 and 1"),
        ({}, {"score": None, "features": ["outcome"]}, "both `outcome` and `features`"),
        ({}, {"features": ["score"]}, "exactly one of a ready score"),
        ({}, {"share": 0.5}, "exactly one of `threshold`"),
        ({}, {"threshold": None, "share": 75}, r"must be in \[0, 1\]"),
        ({}, {"threshold": np.nan}, "finite number"),
        ({}, {"historic": "most"}, "all, none, or a column"),
        ({}, {"historic": "treatment"}, "not randomised"),
        ({"id": np.arange(2000)}, {"by": "id"}, "beyond the limit"),
    ],
)
def test_bad_input_names_its_cause(columns, options, message):
    with pytest.raises(InputError, match=message):
        audit(APPENDIX.assign(**columns), **options)


def test_the_indomethacin_trial(public_data):
    columns = {"treatment": "indomethacin", "outcome": "pancreatitis", "score": "risk_score", "good_outcome": 0}
    found = audit(read_table(public_data("trials/indo_rct.csv")), **columns, treat="below", threshold=2.5)
    change = found.outcome_change
    assert (change.value, change.low, change.high) == pytest.approx((0.025, -0.010, 0.060), abs=0.001)
    assert (found.auc_before.value, found.auc_after.value) == pytest.approx((0.63, 0.70), abs=0.005)
    assert (found.verdict, found.auc_reassures) == ("inconclusive", True)


def test_the_international_stroke_trial(public_data):
    table = read_table(public_data("trials/ist.csv"))
    columns = {"treatment": "aspirin", "outcome": "dead_or_dependent_6m", "features": table.columns[2:10]}
    found = audit_opm(table, **columns, good_outcome=0, historic="all", treat="below", share=0.75, sweep=0)
    change = found.outcome_change
    # Other folds move the estimate by up to a tenth of a point.
    assert (change.value, change.low, change.high) == pytest.approx((0.0025, -0.0013, 0.0063), abs=0.001)
    assert (found.auc_before.value, found.auc_after.value) == pytest.approx((0.789, 0.793), abs=0.002)
    assert (found.verdict, found.auc_reassures) == ("inconclusive", True)
    assert (found.missing.treated, found.missing.untreated) == (81, 69)


def logs_of(frame, **changes):
    return audit_logs(frame, **COLUMNS | {"period": "period", "threshold": 0.6, "treat": "above"} | changes)


def test_logs_show_the_self_fulfilling_prophecy():
    before, after = APPENDIX.query("treatment == 1"), APPENDIX.query("treatment == (score > 0.6)")
    found = logs_of(pd.concat([before.assign(period="Pre"), after.assign(period="Post")]))
    figures = found.outcome_change, found.treated_change, found.auc_before, found.auc_after, found.adherence
    assert [each.value for each in figures] == pytest.approx([-0.15, -0.5, 121 / 182, 0.8, 1])
    assert (found.trend, found.groups["trend"].tolist()) == ("worse", ["worse", "unclear"])
    assert "AUC would have reassured" in found.summary()
    assert "not two randomised arms" in found.summary()


def test_logs_of_a_group_that_nothing_happened_to_seldom_show_a_trend():
    model = OPMModel(**CASE)
    found = [logs_of(simulate_logs(model, 500, seed=seed)).groups["trend"][1] for seed in range(100)]
    assert found.count("unclear") >= 93


def test_a_shift_makes_harmful_logs_look_better_and_adjustment_undoes_it():
    found = logs_of(simulate_logs(OPMModel(**CASE, shifted_p_x=[0.9, 0.1]), 20_000))
    assert (found.trend, found.mix_shifted) == ("better", True)
    assert found.adjusted_change.value == pytest.approx(-0.03, abs=0.012)


def test_a_trend_shows_in_the_group_whose_treatment_stayed():
    logs = simulate_logs(OPMModel(**CASE), 3_000)
    logs.loc[(logs["period"] == "after") & (logs.index % 5 == 0), "outcome"] = 0
    assert "Something else changed" in logs_of(logs).summary()


def test_periods_are_never_guessed():
    logs = simulate_logs(OPMModel(**CASE), 500)
    years = logs.assign(period=logs["period"].map({"before": 2019, "after": 2021}))
    assert logs_of(years, after=2021).outcome_change == logs_of(logs).outcome_change
    with pytest.raises(InputError, match="say with `after`"):
        logs_of(years)
    with pytest.raises(InputError, match="two periods are needed"):
        logs_of(logs.head(500))
