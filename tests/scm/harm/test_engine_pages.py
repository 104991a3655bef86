"""The headline, the tables and the plots of each of the engine's pages agree with each other and with the result."""

from dataclasses import replace

import numpy as np
import pytest

from scm import SCM, Bernoulli, Categorical, Integers, Linear, Normal, Table
from scm.queries.wording import SHOWN

WARD = SCM(
    frail=Bernoulli(0.3),
    treated=Bernoulli(lambda frail: 0.3 + 0.4 * frail),
    alive=Bernoulli(lambda frail, treated: 0.5 - 0.3 * frail + 0.2 * treated),
)
FRESH = WARD.with_coupling("fresh")
CHAIN = SCM(dose=Normal(), level=Linear({"dose": 2}, Normal()))
CLINIC = SCM(
    drug=False,
    rests=Table({False: 0.4, True: 0.75}, parents="drug"),
    well=Bernoulli(lambda drug, rests: 0.2 + 0.2 * drug + 0.3 * rests),
).with_coupling("fresh")
ON, OFF = {"treated": True}, {"treated": False}
TRIAGE = {"treated": lambda frail: ~frail}


@pytest.fixture
def page_of(read_page):
    def read(result):
        page = read_page(result.report())
        assert page.faults() == []
        assert page.box["What was tested"] and page.box["Rests on"] and page.box["What to do"]
        return page

    return read


def test_harm_names_the_arms_and_the_group_that_is_harmed(page_of):
    page = page_of(WARD.harm("alive", TRIAGE, baseline=ON, good=True, by="frail"))
    assert page.says(page.report.answer, 6, 0, 6, 12) and page.report.tone == "bad"
    assert "a policy for treated" in page.box["What was tested"] and "treated=True" in page.box["Compared with"]
    assert page.box["Who is harmed"].startswith("Of the units with frail=True")
    assert page.says(page.box["Who is harmed"], 30, 20, 0)
    assert page.row("frail=True")["harmed"] == "20.0%" and page.row("frail=True")["share of units"] == "30.0%"
    assert page.beside("frail=True") == pytest.approx([0.2]) and page.beside("everyone") == pytest.approx([0.06])
    bar = page.drawn("data alone allow")[:, 0]
    assert (bar.min(), bar.max()) == pytest.approx((0.06, 0.12))
    assert "-6.0 points" in page.prose


def test_no_harm_is_good_news_only_where_data_allow_none(page_of):
    assumed = page_of(WARD.harm("alive", ON, baseline=OFF, good=True))
    assert assumed.report.tone == "caution" and assumed.says(assumed.report.answer, 0, 20, 0, 27)
    assert assumed.box["Who is harmed"] == "Nobody, if the model is right."
    sampled = page_of(WARD.harm("alive", ON, baseline=OFF, good=True, method="sampling", n=1000))
    assert "does not prove" in sampled.box["Who is harmed"] and sampled.report.tone == "caution"
    sure = page_of(WARD.harm("alive", ON, baseline=ON, good=True))
    assert sure.report.tone == "good" and not sure.panels


def test_evidence_is_stated_with_its_world_and_advice_on_arguments_is_set_apart(page_of):
    harm = FRESH.harm("alive", OFF, baseline=ON, good=True, given={"alive": True})
    page = page_of(harm)
    assert "the selected units" in page.report.answer and "alive=True in the baseline" in page.box["What was tested"]
    reader, analyst = harm.report().html().split('<section class="analyst">')
    assert "<code>" not in reader and "<code>actually</code>" in analyst
    real = FRESH.harm("alive", ON, baseline=OFF, good=True, actually={"treated": True}, by="frail").groups[True]
    tested = dict(real.report().first_box())["What was tested"]
    assert "treated=True in the model as it stands, and with frail=True in the model as it stands" in tested


def test_a_result_of_an_earlier_release_shows_its_whole_question(page_of):
    harm = replace(WARD.harm("alive", ON, baseline=ON, good=True), _asked=None)
    assert harm.question in page_of(harm).box["What was tested"]


def test_of_many_groups_the_most_harmed_are_shown(page_of):
    model = SCM(age=Integers(0, 20), treated=False, alive=Bernoulli(lambda age, treated: 0.9 - treated * age / 40))
    harm = model.harm("alive", ON, good=True, by="age", method="sampling", n=4000)
    page = page_of(harm)
    worst = max(harm.groups, key=lambda age: harm.groups[age].harmed.value)
    assert len(page.rows) == SHOWN and page.rows[0]["group"] == f"age={worst}"
    assert f"age={worst}," in page.box["Who is harmed"] and "12 of 20" in page.prose
    assert page.says(page.rows[0]["harmed"], *100 * page.beside(f"age={worst}")[[1, 0, 2]])


def test_a_graded_outcome_keeps_its_own_units_without_exponents(page_of):
    harm = CHAIN.harm("level", {"dose": 0}, utility=lambda level: level / 1e6, n=2000)
    page = page_of(harm)
    assert page.says(page.prose, harm.expected_harm.value, 95, harm.expected_harm.low, harm.expected_harm.high)
    assert "e-0" not in page.prose and "points" not in page.prose


def test_attribution_gives_each_group(page_of):
    cause = WARD.attribution("alive", "treated", by="frail")
    page = page_of(cause)
    assert page.says(page.report.answer, 20, 20, 47) and page.beside("both") == pytest.approx([0.2])
    assert page.says(page.prose, 100 * cause.necessity.value, *100 * np.array(cause.bounds.necessity))
    assert page.beside("necessity") == pytest.approx([cause.necessity.value])
    assert page.row("frail=True")["necessity"] == "50.0%"


def test_monotonicity_names_its_worst_step_and_draws_nothing_where_none_fails(page_of):
    model = SCM(dose=0, well=Bernoulli(lambda dose: np.array([0.5, 0.7, 0.6, 0.3])[dose]))
    page = page_of(model.monotonicity("well", "dose", range(4), n=500))
    assert "30.0% of units are worse off after the step from dose=2 to dose=3" in page.report.answer
    assert "2 of the 3" in page.report.answer and page.row("dose=1 to dose=2")["worse off"] == "10.0%"
    assert page.beside("dose=2") == pytest.approx([0.3])
    proven = page_of(model.monotonicity("well", "dose", [0, 1], n=500))
    unproven = page_of(model.monotonicity("well", "dose", [0, 1], n=500, method="sampling"))
    assert proven.report.tone == "good" and "not proof" in unproven.report.answer
    assert not proven.panels and not unproven.panels


def test_the_mean_of_an_event_is_a_share_and_any_other_keeps_its_units(page_of):
    arms = {"on": ON, "off": OFF}
    share = FRESH.expect(lambda on, off: off["alive"] & ~on["alive"], arms, given=lambda off: off["frail"])
    page = page_of(share)
    assert "the share is 12.0%" in page.report.answer and page.beside("everyone") == pytest.approx([0.12])
    page = page_of(FRESH.expect(lambda on, off: 50 * on["alive"] - 10 * off["alive"], arms, by="frail"))
    assert "the mean is 26.4." in page.report.answer and page.row("frail=True")["mean"] == "18"
    assert page.beside("frail=True") == pytest.approx([18])


def test_paths_give_shares_in_percent_and_effects_in_points(page_of):
    split = CLINIC.paths("well", {"drug": True}, through="rests", good=True)
    page = page_of(split)
    shares = np.array([split.harmed.value, split.harmed_through.value, split.harmed_otherwise.value])
    assert page.says(page.report.answer, *100 * shares, *100 * np.array(split.harmed_through.bounds))
    assert [page.beside(label)[0] for label in ("In all", "Through", "By other")] == pytest.approx(shares)
    assert "in all: +30.5 points" in page.prose and "+30.5 points" in page_of(split.total_effect).report.answer


def test_each_policy_s_score_follows_from_its_row(page_of):
    compared = FRESH.compare_policies("alive", {"all": ON, "the fit": TRIAGE}, baseline=OFF, good=True, aversion=1)
    page = page_of(compared)
    assert list(page.row("all").values()) == ["all", "+20.0", "14.1%", "+5.9"]
    assert "the best of these policies is 'all'" in page.report.answer and "14.1%" in page.box["Who is harmed"]
    assert page.drawn("The best").tolist() == [pytest.approx([0.141, 0.341])]
    assert "'the fit' might score higher" in page.box["Rests on"]


def test_the_advice_follows_the_choice(page_of):
    futile = page_of(WARD.compare_policies("alive", {"as now": ON}, baseline=ON, good=True))
    assert futile.box["What to do"].startswith("Keep the baseline") and not futile.panels
    policies = {"all": ON, "the fit": TRIAGE}
    close = page_of(FRESH.compare_policies("alive", policies, baseline=OFF, good=True, method="sampling", n=200))
    assert "more units" in close.box["What to do"] and "raise `n`" in close.report.for_analyst[0]


def test_couplings_run_from_the_least_row_to_the_greatest(page_of):
    page = page_of(WARD.compare_couplings("alive", ON, baseline=OFF, good=True))
    assert page.says(page.report.answer, 0, 27, 0, 27)
    assert page.row("fresh")["harmed"] == "14.1%" and page.beside("fresh") == pytest.approx([0.141])


def test_a_counterfactual_gives_percentages_and_keeps_a_rare_event_from_zero(page_of):
    page = page_of(WARD.counterfactual("alive", OFF, {"frail": False, "treated": True, "alive": True}))
    assert "True with a probability of 71.4%" in page.report.answer and "frail=False" in page.box["What was tested"]
    assert [bar.get_height() for bar in page.panels[0].patches] == pytest.approx([5 / 7, 2 / 7])
    assert page.panels[0].yaxis.get_major_formatter()(0.5).endswith("%")
    assert "0.0000002%" in SCM(ill=Bernoulli(2e-9)).counterfactual("ill").report().answer
    page = page_of(SCM(stage=Categorical({"a": 0.1, "b": 0.4, "c": 0.2, "d": 0.3})).counterfactual("stage"))
    assert page.says(page.report.answer, 40, 30, 20) and page.row("'a'")["probability"] == "10.0%"


def test_a_known_value_has_no_plot_and_a_normal_one_has_its_spread(page_of):
    page = page_of(CHAIN.counterfactual("level", {"dose": 0}, {"dose": 1, "level": 2.3}))
    assert "would have been 0.3 for certain" in page.report.answer and not page.panels
    page = page_of(CHAIN.counterfactual("level", {"dose": 2}))
    assert page.says(page.report.answer, 4, 1) and page.panels


def test_a_table_s_answer_is_the_average_of_its_rows(page_of):
    records = WARD.run(WARD.draw(50)).observed()
    answers = WARD.counterfactual("alive", OFF, records)
    page = page_of(answers)
    chances = 100 * answers.probability(True)
    assert page.says(page.report.answer, 50, chances.mean())
    assert page.says(" ".join(page.rows[0].values()), chances.min(), chances.mean(), chances.max())
    assert sum(bar.get_height() for bar in page.panels[0].patches) == 50
    assert not page_of(WARD.counterfactual("alive", OFF, records.iloc[[0, 0]])).panels
