"""The pages of a simulated deployment, of a trial's power and of retraining, read as their reader would."""

from dataclasses import replace

import pytest

from scm import Normal
from scm.opm import OPMModel, cluster_power, retrain, true_effects
from scm.opm.planning.power_view import power_text

CASE = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "threshold": 0.6, "good_outcome": 1}
HARMFUL = OPMModel(**CASE, historic=1)
HELPFUL = OPMModel(**CASE, historic=0, treat="below")
UNCHANGED = OPMModel(**CASE, historic=0)
HIDDEN = OPMModel(
    p_x=[1],
    p_subgroup=[0.8, 0.2],
    untreated=[[0.5, 0.6]],
    treated=[[0.7, 0.5]],
    historic=0,
    threshold=0.1,
    good_outcome=1,
)


@pytest.mark.parametrize(
    ("words", "chances"), [("everyone", 1), ("All", 1), ("no one", 0), ("none", 0), (["nobody", "everybody"], [0, 1])]
)
def test_historic_takes_each_spelling(words, chances):
    also = {"bleed": {"untreated": 0.1, "treated": 0.2, "good_outcome": 0}}
    spelt, plain = (true_effects(OPMModel(**CASE, historic=each, also=also)) for each in (words, chances))
    assert spelt.to_dict() == plain.to_dict()


def test_the_true_effects_name_the_rule_and_who_is_harmed(read_page):
    page = read_page(true_effects(HARMFUL).report())
    assert (
        page.box["What was tested"] == "Treating those whose score is above 0.6, so that 50% of people lose treatment."
    )
    assert "treating everyone" in page.box["Compared with"]
    assert page.says(page.box["Who is harmed"], 1, 50, 50, 20, 15)
    assert "0.665 before deployment and 0.800 after it, so it would not" in page.box["What accuracy shows"]
    assert list(page.row("1").values()) == ["1", "50.00%", "50.00%", "20.00%", "-30.00 points", "harmful"]
    assert [bar.get_height() for bar in page.panels[0].patches] == pytest.approx([0, -30])
    assert page.faults() == []


def test_without_harm_no_group_is_named_and_without_change_nothing_is_drawn(read_page):
    helpful, unchanged = (read_page(true_effects(each).report()) for each in (HELPFUL, UNCHANGED))
    assert "at most 0.6, so that 50% of people gain treatment" in helpful.box["What was tested"]
    assert helpful.box["Who is harmed"].startswith("No group's mean outcome gets worse.")
    assert "would not" not in helpful.box["What accuracy shows"]
    assert (helpful.faults(), unchanged.panels) == ([], [])


def test_a_numeric_outcome_keeps_its_units_and_bands_are_explained(read_page):
    model = OPMModel(
        features=Normal(),
        untreated=lambda x: 100 + x,
        treated=90,
        historic=1,
        share=0.6,
        score=lambda x: x,
        higher_is="worse",
    )
    page = read_page(true_effects(model, n=2000).report())
    assert "score is above about" in page.box["What was tested"]
    assert "Groups 0, 1 of the score, counted from 0 at the lowest" in page.box["Who is harmed"]
    assert page.row("0")["without the model"] == "90"


def test_a_harmed_subgroup_is_named_on_every_page(read_page):
    for result in (true_effects(HIDDEN), cluster_power(HIDDEN, clusters=[4], trials=20), retrain(HIDDEN, rounds=2)):
        page = read_page(result.report())
        assert "ubgroup 1 (20% of people)" in page.box["Who is harmed"]
        assert page.report.tone == "bad"


@pytest.mark.parametrize("model", [HARMFUL, HELPFUL])
def test_the_smallest_trial_is_the_same_in_words_table_and_plot(model, read_page):
    power = cluster_power(model, clusters=[4, 40], sizes=[50], trials=100)
    page = read_page(power.report())
    found = power.smallest.power.value
    assert page.says(page.report.answer, 40, 50, 2000, 100 * found)
    assert page.says(page.row("40")["power with 50 in each"], 100 * found)
    assert page.drawn("Clusters of 50")[-1] == pytest.approx([40, found])
    assert page.faults() == []


def test_too_small_a_trial_and_no_effect(read_page):
    small = read_page(cluster_power(HARMFUL, clusters=[4], sizes=[5], trials=50).report())
    assert "plan for more clusters" in small.box["What to do"] and "`clusters`" in small.report.for_analyst[0]
    none = read_page(cluster_power(UNCHANGED, clusters=[4, 6], trials=50).report())
    assert "power" not in none.row("4")
    assert small.faults() == none.faults() == small.panels == none.panels == []


def test_too_little_power_never_reads_as_enough():
    assert list(map(power_text, [0.794, 0.796, 0.7996, 0.8])) == ["79%", "79.6%", "79.96%", "80%"]


def test_retraining_agrees_with_itself(read_page):
    page = read_page(retrain(HARMFUL, rounds=2).report())
    assert page.says(page.report.answer, 65, 50)
    assert page.box["Who is harmed"].startswith("In round 2, group 1 (50% of people)")
    assert [page.row("2")[name] for name in ("good outcome", "AUC", "harmed groups")] == ["50%", "0.800", "1"]
    assert page.drawn("Share with")[:, 1] == pytest.approx([0.65, 0.5, 0.5])
    unsettled = read_page(retrain(HELPFUL, rounds=1).report())
    assert "no group's mean outcome gets worse" in unsettled.box["Who is harmed"]
    assert page.faults() == unsettled.faults() == []


def test_results_of_earlier_releases_claim_nothing_that_they_do_not_hold(read_page):
    power = replace(cluster_power(HARMFUL, clusters=[4], sizes=[5], trials=20), _effects=None)
    for result in (power, replace(retrain(HARMFUL, rounds=1), _effects=())):
        assert "does not measure" in read_page(result.report()).box["Who is harmed"]


def test_a_gain_on_average_does_not_make_a_plan_that_harms_a_group_sound_safe(read_page):
    model = OPMModel(**CASE | {"untreated": [0.8, 0.4], "treated": [0.5, 0.5]}, historic=1)
    page = read_page(cluster_power(model, clusters=[80], sizes=[50], trials=20).report())
    assert "beneficial on average" in page.report.answer
    assert "change the policy before any trial" in page.box["What to do"]
