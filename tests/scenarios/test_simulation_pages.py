"""The pages of studies, fitted worlds, plans and papers, read as their reader would."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from audits import UnaidedData
from scenarios import Audit, Scenario, Simulation, find_worst_case, paper_table, run_scenario, world_like_study
from scenarios.papers import reproduce_sets
from scenarios.planning import design_power
from scenarios.study.targets import target_of
from scm import SCM, Bernoulli, Estimate
from scm.opm import OPMModel

CASE = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "threshold": 0.6, "good_outcome": 1}
FIRST_SCREEN = {"What was tested", "Compared with", "Who is harmed", "What harm means here", "Rests on", "What to do"}


def run(model, audits, **fields):
    return run_scenario(Scenario(model=model, audits=audits, **{"replications": 3} | fields), progress=False)


def says(value, name, **aim):
    return Audit(method=lambda data: value, name=name, **aim)


@pytest.fixture
def read(read_page):
    def read(result):
        page = read_page(result.report())
        assert set(page.box) >= FIRST_SCREEN
        assert page.faults() == []
        return page

    return read


@pytest.fixture(scope="module")
def rules():
    audits = [says(0.0, "reckless", kind="threshold"), "certify"]
    claim = {"claim": "It harms many.", "audit": "reckless", "measure": "mean_harm", "at_least": 0.03}
    parameters = {"alpha": 0.02, "truth_units": 2000}
    return run("deferral", audits, parameters=parameters, grid={"n": [100, 200]}, conclusions=[claim])


def test_harm_is_one_percentage_in_the_box_the_claim_the_table_and_the_plot(rules, read):
    page = read(rules)
    harm = rules.measure("reckless", "mean_harm", n=100).value
    assert page.report.answer.endswith("1 claim.\nIt harms many.")
    assert f'{harm:.2%} of all cases under the method "reckless"' in page.box["Who is harmed"]
    assert "alpha, is 2%" in page.box["What harm means here"]
    assert f"mean true harm {harm:.2%}; the claim needs at least 3.00%" in page.prose
    assert page.row("100")["mean true harm"].startswith(f"{harm:.2%} (")
    assert harm in page.drawn("reckless")[:, 1].round(12)
    assert page.panels[0].yaxis.get_major_formatter()(harm).endswith("%")
    assert f"{harm:.4f} (" in paper_table(rules)


def test_a_claim_that_fails_or_needs_its_allowance_is_in_the_answer(rules, read):
    harm = rules.measure("reckless", "mean_harm", n=100).value
    (claim,) = rules.scenario.conclusions
    near = [dict(claim) | {"at_least": harm + 0.001, "within_errors": errors} for errors in (0, 3)]
    answer = read(replace(rules, scenario=rules.scenario.replace(conclusions=near))).report.answer
    assert "1 of the scenario's 2 claims, 1 of them only with an allowance" in answer
    assert "DOES NOT HOLD: It harms many." in answer


def costs(outcome="cost", treatment="drug", alpha=0.5):
    worst = {"harm": lambda low, high: 12.5}
    return Simulation(observe=lambda seed: None, truth={"harm": 12.0}, worst_harm=worst, settings={"alpha": alpha})


@pytest.mark.parametrize(("kind", "who"), [("estimate", "true harm is 12.0000."), ("threshold", "harm is 12.5000 ")])
def test_a_harm_that_is_no_share_is_not_made_a_percentage(read, kind, who):
    parameters = {"outcome": "cost", "treatment": "drug", "alpha": 0.5}
    page = read(run(costs, [says(0.5, "half", kind=kind)], parameters=parameters))
    assert who in page.box["Who is harmed"]
    assert "%" not in page.headline


def test_a_paired_difference_is_in_points(rules, read):
    paired = rules.compare("reckless", "certify", "mean_harm")
    page = read(paired)
    differences = paired.to_frame()["difference"]
    assert page.says(page.report.answer, 100 * differences.min()) and page.report.answer.endswith(" points.")
    assert page.says(page.row("100")["difference"], 100 * differences[0])
    assert page.panels[0].lines[0].get_ydata() == pytest.approx(differences)


def test_points_and_auc_share_no_table_and_one_mark_is_not_drawn(read):
    audits = [says(-0.1, "change", target="outcome_change"), says(0.1, "auc", target="auc_change")]
    page = read(run("opm", audits, parameters={"n": 10, "historic": "everyone"}))
    assert "change is biased for the outcome change, by +5.00 points" in page.report.answer
    assert "fare worse. In truth, the outcome change is -15.00 points. A rise is good." in page.box["Who is harmed"]
    assert (page.row("change")["truth, in points"], page.row("auc")["truth"]) == ("-15.00", "+0.135")
    assert page.panels == []


def test_of_many_methods_the_answer_gives_the_faults_first(read):
    audits = [says(0.3, f"right {number}") for number in range(4)] + [says(0.5, "wrong")]
    page = read(run(lambda: Simulation(observe=lambda seed: 0, truth={"harm": 0.3}), audits))
    assert page.report.answer.startswith("wrong is biased for harm, by 0.2000.")
    assert page.report.answer.endswith("The other 2 methods are below.") and "right 3 has" in page.prose


@pytest.mark.parametrize(
    ("model", "settings", "scale"),
    [
        ("opm", {}, "change"),
        ("opm", {"variants": {"rate": {}, "number": {"higher_is": "better"}}}, "own"),
        ("rollout", {"parameters": {"spread": 2.0}}, "own"),
        (SCM(T=Bernoulli(0.5), Y=lambda T: T), {"parameters": {"treatment": "T", "outcome": "Y"}}, "own"),
        (SCM(T=Bernoulli(0.5), Y=lambda T: T), {"parameters": {"treatment": "T", "outcome": "Y", "good": 0}}, "change"),
    ],
)
def test_an_outcome_is_in_points_only_where_it_is_surely_a_rate(model, settings, scale):
    scenario = Scenario(model=model, audits=[len], **settings)
    assert target_of(scenario, "estimate", "outcome_change").scale == scale


def test_methods_and_targets_take_each_spelling():
    audits = ["treat-everyone", "treat-no-one", "against-all", Audit(method=len, kind="policy", target="against_none")]
    scenario = Scenario(model="opm", audits=audits)
    usual = [scenario.methods[name] for name in ("treat-all", "treat-nobody", "against-everyone")]
    assert list(map(scenario.builtin_method, scenario.audits)) == [*usual, None]
    assert scenario.aim(scenario.audits[-1]) == ("policy", "against_nobody")
    assert scenario.audits[0].label == "treat-everyone"


def test_the_worst_case(read):
    scenario = Scenario(
        model="deferral", audits=["certify"], replications=2, parameters={"truth_units": 1000, "n": 100}
    )
    worst = find_worst_case(scenario, {"rethink": (0.1, 0.9)}, trials=2)
    page = read(worst)
    assert page.says(page.report.answer, 100 * worst.confirmed.value)
    assert page.says(page.box["Who is harmed"], 100 * worst.confirmed.value)
    assert page.says(page.row("1")["mean true harm"], 100 * worst.to_frame()["value"][0])
    assert page.drawn("fresh seeds")[0, 1] == pytest.approx(worst.confirmed.value)


def test_a_fitted_world_that_agrees_and_one_that_does_not(read):
    data = UnaidedData([[0.95, 0.05], [0.3, 0.7]] * 20, labels=[0] * 40, answers=[0, 0, 0, 1] * 10)
    world = world_like_study(data, threshold=0.2)
    page = read(world)
    assert "identified harm at 0.2 is 25.00% in your data" in page.box["Who is harmed"]
    assert page.row("identified harm at 0.2")["data (95% interval)"].startswith("25.00% (")
    page = read(replace(world, in_world={**world.in_world, "accuracy of the classifier": Estimate.exact(0.9)}))
    assert "accuracy of the classifier" in page.report.answer
    assert list(page.row("accuracy of the classifier").values())[2:] == ["90.00%", "no"]
    assert page.beside("accuracy of the classifier")[-1] == pytest.approx(0.4)


def test_a_design_that_is_large_enough_too_small_or_has_nothing_to_find(read):
    model = OPMModel(**CASE, historic="all")
    power = design_power(model, "people", people=[100, 400])
    page = read(power)
    found = power.smallest.power.value
    assert page.says(page.report.answer, 400, 100 * found) and page.says(page.row("400")["power"], 100 * found)
    assert page.panels[0].lines[0].get_xydata()[-1] == pytest.approx([400, found])
    assert "group 1 (50% of people)" in page.box["Who is harmed"]
    assert "audit rollout" in page.report.for_analyst[0]
    assert "plan for more people" in read(design_power(model, "people", people=[100])).box["What to do"]
    assert not read(design_power(replace(model, historic="nobody"), "people")).blocks
    waits = replace(power, design="hold-out", rows_to_alarm={"median": 471, "four_in_five": 1_201})
    assert "about 480 rows in half of all runs, and within 1,300" in waits.report().answer


def test_the_papers_numbers_are_percentages(read_page):
    images = pd.DataFrame({"image_name": range(20), "noise_level": 80, "category": ["cat", "dog"] * 10})
    cat = np.linspace(0.1, 0.9, 20)
    humans = images.assign(participant_classification=images["category"])
    result = reproduce_sets(images.assign(model_name="vgg19", cat=cat, dog=1 - cat), humans, splits=2)
    page = read_page(result.report())
    row = next(row for row in page.rows if row["quantity"] == "accuracy of people, noise 80")
    assert (row["paper"], row["ours"], row["agrees"]) == ("about 90%", "100.00%", "no")
    assert page.says(
        page.report.answer, *(sum(row["agrees"] in each for row in page.rows) for each in (["yes"], ["yes", "no"]))
    )
    assert set(page.box) >= FIRST_SCREEN and page.faults() == []
    assert page.panels[0].get_xticklabels()[0].get_text().endswith("%")
