import numpy as np
import pytest
from scipy import stats

from audits.rollout import audit_rollout
from scenarios.planning import design_power
from scenarios.planning.people import PlannedCutoff
from scenarios.planning.rollouts import PlannedRollout
from scenarios.planning.sizing import schedule_of
from scm import InputError
from scm.opm import OPMModel, cluster_power

CASE = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "historic": 1, "threshold": 0.6}
HARMFUL = OPMModel(**CASE, good_outcome=1)
FLAGS = "opm power --p-x .5,.5 --untreated .8,.2 --treated .8,.5 --historic 1 --threshold .6 --good-outcome 1".split()  # noqa: SIM905


def power(design, model=HARMFUL, **options):
    return design_power(model, design, **options).designs[0].power


def test_the_formula_agrees_with_textbooks():
    # Two rates of 65% and 50% need 167 people in each arm for 80% power, by Wald's test.
    assert power("people", people=[334]).value == pytest.approx(0.8, abs=0.005)
    error = np.sqrt((0.65 * 0.35 + 0.25) * (1 + 49 * 0.02) / (10 * 50))
    expected = stats.nct.sf(stats.t.ppf(0.975, 18), 18, 0.15 / error)
    assert power("clusters", clusters=[20], sizes=[50]).value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("design", "options"),
    [
        ("people", {"people": [200]}),
        ("clusters", {"clusters": [12], "sizes": [50], "size_variation": 0.7}),
        ("staggered", {"clusters": [8], "sizes": [300], "periods": [4], "autocorrelation": 0.9, "icc": 0.06}),
    ],
)
def test_the_formula_gives_the_share_of_studies_in_which_the_audit_finds_the_effect(design, options):
    stated, found = power(design, **options), power(design, trials=100, **options)
    assert (stated.n, found.n) == (0, 100)
    assert 0.3 < stated.value < 0.9
    assert stated.value == pytest.approx(found.value, abs=3 * found.standard_error)


@pytest.mark.parametrize(
    ("design", "clusters", "periods"),
    [("people", None, None), ("clusters", 7, None), ("staggered", 6, 4), ("series", None, 20)],
)
def test_a_simulated_study_gets_the_interval_that_the_audit_gives_its_people(design, clusters, periods):
    planned = PlannedRollout(
        design=design, schedule=schedule_of(clusters, periods), size=60, old=0.3, new=0.4, level=0.9
    )
    counts = planned.simulate(0)
    people = counts.loc[counts.index.repeat(counts["people"])].reset_index(drop=True)
    columns = planned.columns | {"weight": None}
    audited = audit_rollout(people, deployed="deployed", outcome="outcome", good_outcome=0, level=0.9, **columns)
    change = planned.change_in(counts)
    assert [change.low, change.high] == pytest.approx(
        [audited.outcome_change.low, audited.outcome_change.high], abs=1e-3
    )


def test_rare_events_and_a_series_are_simulated():
    rare = OPMModel(p_x=[1], untreated=[0.01], treated=[0.1], historic=0, threshold=0, good_outcome=0)
    assert power("people", rare, people=[200]).n == 100
    assert power("series", periods=[16], sizes=[100_000], icc=0, trials=5).value == 1


def test_a_cut_off_is_sized_for_the_effect_of_treatment_at_the_threshold():
    result = design_power(OPMModel(**CASE, good_outcome=1, adherence=0.5), "cutoff", people=[100, 12_000], trials=10)
    assert [result.outcome_without, result.outcome_with] == pytest.approx([0.35, 0.5])
    assert result.designs[0].power.value < 0.5 < result.designs[1].power.value
    planned = PlannedCutoff(0.2, 0.35, 0.5, 0.95)
    rows = planned.simulate(300_000, 0)
    assert (rows["score"] > planned.threshold).mean() == pytest.approx(0.2, abs=0.005)
    near = rows[abs(rows["score"] - planned.threshold) < 0.5]
    assert near.groupby(near["score"] > planned.threshold)["died"].mean().tolist() == pytest.approx(
        [0.35, 0.5], abs=0.035
    )


def test_a_hold_out_gives_the_rows_until_the_alarm_or_until_the_benefit_shows():
    small, large = (design_power(HARMFUL, "hold-out", hold_out=share, trials=20) for share in (0.05, 0.5))
    assert large.rows_to_alarm["median"] < large.rows_to_alarm["four_in_five"] < small.rows_to_alarm["median"]
    assert "raises the alarm within" in large.summary()
    waited = large.rows_to_alarm["four_in_five"]
    again = design_power(HARMFUL, "hold-out", hold_out=0.5, trials=20, people=[waited - 1, waited])
    assert again.designs[0].power.value < 0.8 <= again.designs[1].power.value
    helps = design_power(OPMModel(**CASE, good_outcome=0), "hold-out", trials=10)
    assert "shows the benefit within" in helps.summary()
    assert design_power(HARMFUL, "hold-out", people=[20], trials=10).rows_to_alarm["median"] is None


@pytest.mark.parametrize("design", ["people", "cutoff", "hold-out"])
def test_no_effect_has_no_power(design):
    result = design_power(OPMModel(**CASE | {"treated": [0.8, 0.2]}, good_outcome=1), design)
    assert result.to_dict()["smallest"] is None
    assert "no effect for a study to find" in result.report().html()


@pytest.mark.parametrize(
    ("design", "options", "message"),
    [
        ("wedge", {}, "design"),
        ("people", {"icc": 0.1}, "`icc` plays no part"),
        ("hold-out", {"hold_out": 1}, "hold_out"),
        ("series", {"periods": [10]}, "periods"),
        ("staggered", {"autocorrelation": 2}, "autocorrelation"),
        ("cutoff", {"people": [10_000_000]}, "beyond the limit"),
    ],
)
def test_bad_input_is_named(design, options, message):
    with pytest.raises(InputError, match=message):
        design_power(HARMFUL, design, **options)


def test_the_command_passes_on_only_the_flags_that_were_typed(cli, tmp_path):
    found = cli(*FLAGS, "--design", "staggered", "--clusters", "12", "--json", "--report", tmp_path / "page.html").json
    assert found == {"format": 1} | design_power(HARMFUL, "staggered", clusters=[12]).to_dict()
    assert 334 <= cli(*FLAGS, "--design", "people", "--json").json["smallest"]["people"] <= 350
    assert "--icc plays no part with --design people" in cli(*FLAGS, "--design", "people", "--icc", "0.02").err
    assert "--periods belongs to a --design" in cli(*FLAGS, "--periods", "4").err
    assert cli(*FLAGS, "--trials", "50", "--json").json == {"format": 1} | cluster_power(HARMFUL, trials=50).to_dict()
