"""The pages of trials and logs, on simulated rows: they say what they are about, and agree with themselves."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from audits import save_policy
from audits.opm import audit_logs, audit_opm
from audits.opm.view.rule import rounded_down, shortened
from audits.tables import as_table

POLICY = {"treatment": "rx", "outcome": "status", "good_outcome": 0, "score": "age", "treat": "below", "threshold": 60}
ARMS = {"treated": "tPA", "control": "SK", "sweep": 3}


def trial(effect=-0.25, n=900):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"age": rng.integers(40, 81, n), "rx": np.resize(["tPA", "SK", "both"], n)})
    died = rng.random(n) < 0.1 + rows.age / 150 + effect * (rows.rx == "tPA")
    time = np.where(died, rng.integers(1, 1800, n), 2000)
    return rows.assign(status=died * 1, time=time, sex=rng.integers(2, size=n), kind=2)


def audit(rows, **options):
    return audit_opm(rows, **POLICY | ARMS | {"historic": "all"} | options)


def binary(rows):
    rows = rows[rows.rx != "both"]
    return rows.assign(rx=(rows.rx == "tPA") * 1)


def in_points(estimate):
    return [100 * each for each in (estimate.value, estimate.low, estimate.high)]


def test_the_first_box_says_what_was_compared_and_who_is_harmed(read_page):
    rows = pd.concat([trial(), trial(n=30).assign(kind=1)]).set_axis([0] * 930)
    found = audit(as_table(rows).where("kind", 2), time="time", horizon=1826, name={"status": "death", "time": "days"})
    page = read_page(found.report())
    older = len(trial().query("age > 60 and rx != 'both'"))
    assert "the rate of death within 1,826 days (5 years)" in page.report.answer
    assert re.fullmatch(
        r"Giving tPA to those whose age is at most 60 \(.*\), and SK to the rest.", page.box["What was tested"]
    )
    assert page.box["Compared with"] == "Giving everyone tPA."
    assert f"the {older} whose age is above 60 and who would get SK in place of tPA" in page.box["Who is harmed"]
    assert page.says(page.box["Who is harmed"], *in_points(found.lost)[:1], 95, *in_points(found.lost)[1:])
    assert page.box["What accuracy shows"].startswith("AUC would have reassured")
    assert found.warnings[0].startswith("AUC would have reassured")
    assert found.summary().count("reassured") == 1
    assert page.says(page.box["What accuracy shows"], found.auc_before.value, found.auc_after.value)
    assert page.says(page.box["Data"], 930, 900, 2, 600, 300, 300, 300)
    assert "another arm (both)" in page.box["Data"]
    assert not re.search("status|treating nobody|untreated", f"{page.headline} {page.prose} {page.rows}", re.IGNORECASE)


@pytest.mark.parametrize(
    ("effect", "options", "verdict", "who"),
    [
        (-0.25, {"margin": 0.05}, "harmful", "On average, the"),
        (-0.25, {"historic": "none", "by": "sex"}, "beneficial", "No group is shown to be."),
        (-0.1, {"margin": 0.001}, "inconclusive", "Not known."),
        (0, {"threshold": 90, "sweep": 0}, "unchanged", "Nobody here"),
        (-0.25, {"historic": "none", "propensity": "chance"}, "inconclusive", "Not known."),
    ],
)
def test_the_headline_the_tables_and_the_plots_agree(effect, options, verdict, who, read_page):
    found = audit(trial(effect).assign(chance=0.65), **options)
    page = read_page(found.report())
    value, low, high = in_points(found.outcome_change)
    assert (found.verdict, page.faults()) == (verdict, [])
    assert bool(found.withheld_by) == ("propensity" in options)
    assert page.box["Who is harmed"].startswith(who)
    assert page.says(" ".join(page.row("outcome change (points)").values()), value, low, high)
    if verdict == "unchanged":
        assert not any(ax.get_ylabel().startswith("Change in") for ax in page.panels)
        return
    assert page.says(page.report.answer, value, 95, low, high)
    assert page.says(" ".join(page.row("60").values()), 60, 100 * found.share_treated, value, low, high)
    [sweep] = [ax for ax in page.panels if ax.get_ylabel().startswith("Change in")]
    [dot] = [line for line in sweep.lines if line.get_label() == "This policy"]
    assert dot.get_xydata()[0] == approx([100 * found.share_treated, value])


def test_a_threshold_below_every_score_is_called_that(read_page):
    rows = trial().assign(age=lambda rows: rows.age - 40)
    page = read_page(audit(rows, treat="above", threshold=None, share=1, margin=0.05).report())
    assert "age is at least 0 (100.0%" in page.box["What was tested"]
    assert "just below 0 (the lowest score)" in page.prose
    assert page.row("below 0")["share with tPA"] == "100.00%"
    assert "e-0" not in f"{page.headline} {page.prose} {page.rows}"


def test_names_change_the_words_and_nothing_that_is_stored(tmp_path):
    options = {"treated": None, "control": None, "historic": "none", "by": "sex", "cluster": "ward"}
    rows = binary(trial()).assign(ward=lambda rows: rows.index % 40)
    names = {"rx": "aspirin", "status": "death", "sex": "being male", "ward": "hospital ward"}
    plain, named = audit(rows, **options), audit(rows, **options, name=names, title="Aspirin for the young")
    assert plain.report().brief.compared_with == "Treating nobody."
    assert named.report().brief.compared_with == "Giving nobody aspirin."
    assert named.summary().startswith("Aspirin for the young\n")
    assert all(words in named.summary() for words in ("gain aspirin", "By being male", "clusters of hospital ward"))
    assert named.to_dict() == plain.to_dict()
    saved = [save_policy(each, tmp_path / f"{place}.json") for place, each in enumerate((plain, named))]
    assert (saved[0].assumptions, saved[0].warnings) == (saved[1].assumptions, saved[1].warnings)


def test_words_with_an_article_fit_every_sentence():
    names = {"age": "the risk score", "status": "a stroke", "sex": "The sex", "rx": "the new drug"}
    rows = binary(trial())
    text = audit(rows.assign(status=rows.status.mask(rows.index < 9)), treated=None, control=None, by="sex", name=names)
    text = text.summary()
    assert "Giving the new drug to those whose risk score is at most 60" in text
    assert all(words in text for words in ("the rate of stroke", "By sex", "those with no new drug"))


def test_an_auc_that_the_usual_treatment_turns_round_is_not_blamed_on_the_score():
    rows = trial(0).assign(status=lambda rows: (rows.index % 4 == 0) * 1)
    rows["status"] = rows.status.mask(rows.age > 60, (rows.rx != "tPA") * 1)
    [warning] = [each for each in audit(rows).warnings if "worse than chance" in each]
    assert "or the treatment that people get without the policy" in warning


def test_the_headline_of_a_benefit_owns_up_to_a_harmed_subgroup():
    rows = trial(0)
    rows["status"] = rows.status.mask(rows.rx == "tPA", (rows.index % 20 == 0) * 1)
    rows["status"] = rows.status.mask(rows.index < 150, (rows.rx == "tPA") * 1)
    rows = pd.concat([rows, rows[150:]]).assign(ward=lambda rows: np.where(rows.index < 150, "east", "west"))
    found = audit(rows, historic="none", by="ward")
    assert (found.verdict, found.harmed_subgroups) == ("beneficial", ["east"])
    assert found.report().answer.startswith("Beneficial on average, but harmful in a subgroup")


def test_the_advice_says_whether_any_threshold_is_certified():
    assert "no threshold that changes anyone's" in audit(trial(-0.1), margin=0.001).report().brief.next_step
    assert "one of the certified ones" in audit(trial(-0.1), margin=0.04).report().brief.next_step


def test_a_files_own_labels_name_the_arms_the_event_and_the_groups(tmp_path):
    values = {"rx": {0: "Placebo", 1: "Aspirin"}, "status": {0: "Alive", 1: "Dead"}, "sex": {0: "Women", 1: "Men"}}
    path = tmp_path / "trial.dta"
    binary(trial()).to_stata(path, write_index=False, value_labels=values, variable_labels={"age": "Age at entry"})
    text = audit(path, treated=None, control=None, by="sex").summary()
    assert "Giving Aspirin to those whose Age at entry is at most 60" in text
    assert all(words in text for words in ("Placebo to the rest", "the rate of Dead", "Women"))


def test_events_go_by_their_labels_and_a_horizon_with_no_unit_says_so():
    rows = trial().assign(status=lambda rows: np.where(rows.status, np.where(rows.sex, "stroke", "bleed"), "alive"))
    options = {"time": "time", "horizon": 1826, "event": "stroke", "competing": ["bleed"]}
    found = audit(rows, **options)
    assert "the rate of stroke within 1,826 time units" in found.report().answer
    assert "stroke or a competing event (bleed)" in found.report().answer
    assert "of status" not in found.summary()
    assert any("time=days" in each for each in found.report().for_analyst)
    assert "the rate of death (stroke) within" in audit(rows, **options, name={"status": "death"}).report().answer
    timed = audit(rows.assign(time=pd.to_timedelta(rows.time, unit="D")), **options)
    assert "within 1,826 days (5 years)" in timed.report().answer


def test_dropout_under_censoring_is_worded_as_a_chance():
    rows = trial()
    early = (rows.rx == "tPA") & (rows.status == 0) & (rows.index % 2 == 0)
    found = audit(rows.assign(time=rows.time.mask(early, 1700)), time="time", horizon=1826)
    assert found.dropout.treated > early.sum() / 300 + 0.05
    assert f"chance of being lost to follow-up by the horizon is {found.dropout.treated:.1%}" in found.summary()
    missing = audit(rows.assign(status=rows.status.mask(early)))
    assert f"{early.sum() / 300:.1%} of those with tPA" in missing.summary()


@pytest.mark.parametrize(("word", "stored"), [("everyone", "all"), ("Everybody", "all"), ("no one", "none")])
def test_historic_takes_each_spelling_unless_a_column_has_that_name(word, stored):
    rows = trial(n=90)
    assert audit(rows, historic=word, sweep=0).historic == stored
    assert audit(rows.assign(**{word: rows.sex}), historic=word, sweep=0).historic == word


@pytest.mark.parametrize(("effect", "trend"), [(-0.3, "worse"), (0.3, "better"), (0, "unclear")])
def test_the_page_of_logs(effect, trend, read_page):
    rng = np.random.default_rng(2)
    rows = pd.DataFrame({"age": rng.integers(40, 81, 1200), "period": np.repeat([0, 1], 600)})
    rows["rx"] = (rows.period == 0) | (rows.age <= 60)
    rows["status"] = rng.random(1200) < rows.age / 150 - effect * ~rows.rx
    found = audit_logs(rows, **POLICY, period="period", name={"status": "death", "rx": "aspirin"})
    page = read_page(found.report())
    value, low, high = in_points(found.outcome_change)
    assert (found.trend, page.faults()) == (trend, [])
    assert page.says(page.report.answer, value, 95, low, high)
    assert page.beside("Everyone") == approx([low, value, high])
    assert page.says(" ".join(page.row("outcome change (points)").values()), value, low, high)
    assert "gives aspirin to those whose age is at most 60" in page.box["What was tested"]
    assert ("worse for those whose age is above 60" in page.box["Who is harmed"]) == (trend == "worse")
    assert "status" not in f"{page.headline} {page.prose}"


@pytest.mark.parametrize("levels", [np.arange(4) / 3, 1 - np.array([7, 5, 3, 1]) / 3e7, 1e7 + np.arange(4) / 3])
def test_a_printed_threshold_treats_the_same_people_when_typed_back(levels):
    rows = binary(trial())
    rows = rows.assign(age=np.resize(np.repeat(levels, 2), len(rows)))
    found = audit(rows, treated=None, control=None, threshold=None, share=0.5)
    printed = re.search(r"at most about ([\d.]*\d)", found.report().brief.tested)[1]
    assert levels[1] <= float(printed) < levels[2]


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize(("start", "scale"), [(0, 1e-9), (1, -1e-4), (-50, 1)])
def test_each_threshold_of_the_sweep_treats_its_share_when_typed_back(start, scale, kind):
    rows = binary(trial())
    scores = (start + scale * np.random.default_rng(0).random(len(rows))).astype(kind)
    found = audit(rows.assign(age=scores), treated=None, control=None, threshold=None, share=0.3, sweep=20)
    for threshold, share in found.sweep[["threshold", "share_treated"]].to_numpy()[1:]:
        assert (scores <= kind(shortened(found, threshold, 6))).mean() == approx(share)
    assert float(rounded_down(found.lowest_score)) <= scores.min().item()
