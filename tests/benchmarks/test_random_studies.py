"""A slice of the benchmark of random simulated studies, and the truth that it rests on."""

import ast
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import random_studies
import study_generator
from random_studies import FEWEST_MEETINGS, FULL_RUN, fewest_meetings, figures, is_met, run_studies
from scipy.stats import binom
from study_generator import draw_flags, draw_study
from study_generator.flags import LEVELS
from study_generator.judging import judge, judge_worth

from audits.opm import audit_opm

# The studies that are quickest to fit.
SLICE = [seed for seed in range(130) if {("rows", "400 to 900"), ("numbers", "2")} <= draw_flags(seed).items()]
# A slice is too small to show that a target is met. It fails if an audit that met it would do so badly this rarely.
RARELY = 0.005
PLAIN = {flag: next(iter(levels)) for flag, levels in LEVELS.items()} | {"effect": "helpful", "historic": "none"}


def without_confounders(table, *, confounders, categorical, competing_is=None, **arguments):
    return audit_opm(table, **arguments)


def is_too_often(mistakes, allowed):
    mistakes = mistakes.dropna()
    return binom.sf(mistakes.sum() - 1, len(mistakes), allowed) < RARELY


@pytest.fixture(scope="module")
def results():
    return run_studies(SLICE, audit=partial(audit_opm, repeats=1))


def test_no_study_of_the_slice_is_refused(results):
    assert set(results["error"]) == {""}


def test_the_intervals_of_the_slice_cover_the_truth(results):
    assert not is_too_often(1 - results["covered"], 0.07)
    assert not is_too_often(1 - results["before_covered"], 0.07)
    for figure in ("lottery", "curve", "outcomes", "ratio"):
        assert results[f"{figure}_covered"].count()
        assert not is_too_often(1 - results[f"{figure}_covered"], 0.07)
    assert not ((results["estimate"] - results["truth"]).abs() > results["high"] - results["low"]).any()


def test_verdicts_of_the_slice_are_seldom_false_and_seldom_lost(results):
    assert not is_too_often(results["false_beneficial"], 0.035)
    assert not is_too_often(results["false_lottery"], 0.035)
    assert not is_too_often(results["kind_missed"], 0.05)
    assert not is_too_often(results["withheld_by"].dropna() != "", 0.1)


def test_leaving_the_confounders_out_fails_the_slice_and_the_targets():
    def is_confounded(flags):
        is_unfitted = flags["target"] == "none" and flags["also"] == "none"
        return is_unfitted and flags["adjustment"] == "confounders" and flags["historic"] in ("all", "none")

    seeds = [seed for seed in range(400) if is_confounded(draw_flags(seed))]
    found = run_studies(seeds, audit=without_confounders)
    missed = [what for what, figure, target in figures(found) if not is_met(figure, **target)]
    assert is_too_often(1 - found["covered"], 0.07)
    assert missed[0].startswith("coverage of the outcome change")
    assert "pairs of flags with coverage clearly below 90%" in missed


def test_a_missed_target_ends_the_benchmark_with_1(monkeypatch, capsys, tmp_path):
    def refuse(table, **arguments):
        raise ValueError("Not this one.")

    monkeypatch.setattr(random_studies, "run_studies", partial(run_studies, audit=refuse))
    assert random_studies.main(["--studies", "2", "--first", "5", "--csv", str(tmp_path / "rows.csv")]) == 1
    assert "| ValueError: Not this one. | 2 |" in capsys.readouterr().out
    assert [line[:2] for line in (tmp_path / "rows.csv").read_text().splitlines()[1:]] == ["5,", "6,"]


@pytest.mark.parametrize(("effect", "is_false"), [("harmful", True), ("helpful", False)])
def test_a_verdict_and_a_certificate_are_judged_by_the_truth(effect, is_false):
    study = draw_study(0, flags=PLAIN | {"effect": effect, "margin": "yes"})
    study.arguments["margin"] = 0.01
    interval = SimpleNamespace(value=0, low=-1, high=1)
    certificate = SimpleNamespace(ranges=[(0, 1)])
    said = {"outcome_change": interval, "outcome_before": interval, "certificate": certificate}
    row = judge(study, SimpleNamespace(verdict="beneficial", withheld_by=[], gained=None, lost=None, **said))
    assert (row["false_beneficial"] == 1) == is_false
    assert (row["false_certificate"] == 1) == is_false


@pytest.mark.parametrize(
    ("rule", "effect", "is_false"), [("useless score", "helpful", True), ("score", "mixed", False)]
)
def test_a_win_over_the_lottery_is_judged_by_the_truth(rule, effect, is_false):
    study = draw_study(0, flags=PLAIN | {"rule": rule, "effect": effect})
    study = replace(study, truth=replace(study.truth, treat="above"))
    unsaid = ["against_lottery", "against_everyone", "against_nobody", "risk_ratio", "lottery_curve", "subgroups"]
    audit = SimpleNamespace(lottery_verdict="beneficial", heterogeneity=None, **dict.fromkeys(unsaid))
    assert (judge_worth(study, audit)["false_lottery"] == 1) == is_false


def test_every_compatible_pair_of_flags_meets_in_a_full_run_and_not_in_a_short_one():
    assert fewest_meetings(range(FULL_RUN)) >= FEWEST_MEETINGS
    assert fewest_meetings(range(100)) == 0


@pytest.mark.parametrize("outcome", LEVELS["outcome"])
def test_the_truth_is_what_plain_means_show_in_a_huge_trial(outcome):
    study = draw_study(1, flags=PLAIN | {"outcome": outcome, "censoring": "closing date"}, rows=150_000)
    table, arguments, truth = study.table, study.arguments, study.truth
    named = table["y"]
    loss = named * (-1 if arguments.get("good_outcome") or arguments.get("higher_is") == "better" else 1)
    if "time" in arguments:
        table = table[table["entered"] < table["entered"].quantile(0.6)]
        ended = table["y"].where(table["time"] <= arguments["horizon"], 0)
        named = 1.0 * (ended == 1)
        loss = 1.0 * (ended > 0) if outcome == "competing" else named * (-1 if arguments["good_outcome"] else 1)
    treats = (table["score"] > arguments["threshold"]) == (arguments["treat"] == "above")
    contrast = treats * np.where(table["arm"] == 1, 2, -2)
    before = named[table["arm"] == 0]
    for values, true in [(named * contrast, truth.change), (loss * contrast, truth.worsening), (before, truth.before)]:
        assert values.mean() == pytest.approx(true, abs=4 * values.sem())
    assert truth.worst_between(arguments["threshold"], arguments["threshold"]) == pytest.approx(truth.worsening)


@pytest.mark.parametrize(("weights", "blanks"), [("by outcome", "treated"), ("by arm", "usual")])
def test_the_truth_is_what_weighted_means_show_in_a_huge_survey(weights, blanks):
    flags = PLAIN | {"weights": weights, "blanks": blanks, "also": "number", "effect": "mixed", "historic": "all"}
    study = draw_study(1, flags=flags, rows=150_000)
    table, arguments, truth = study.table, study.arguments, study.truth
    weight = table["weight"] / table["weight"].mean()
    treats = ((table["score"] > arguments["threshold"]) == (arguments["treat"] == "above")) | table["score"].isna()
    contrast = np.where(table["arm"] == 1, 2, -2)
    lottery = (treats - np.mean(weight * treats)) * contrast * table["y"]
    for values, true in [
        ((treats - 1) * contrast * table["y"], truth.change),
        ((treats - 1) * contrast * table["y2"], truth.other_outcomes["y2"]),
        (2 * table["arm"] * table["y"], truth.change / (truth.risk_ratio - 1)),
        (lottery, truth.against["lottery"]),
        (lottery, truth.lottery_curve([arguments["threshold"]])[0]),
    ]:
        assert np.mean(weight * values) == pytest.approx(true, abs=4 * (weight * values).sem())


def test_a_target_is_a_sample_of_the_people_whose_truth_is_given_and_unlike_the_study():
    study = draw_study(1, flags=PLAIN | {"target": "shifted"}, rows=20_000)
    scores = study.arguments["target"]["score"]
    wanted = study.truth.mass @ study.truth.people.score
    assert scores.mean() == pytest.approx(wanted, abs=4 * scores.sem())
    assert study.table["score"].mean() != pytest.approx(wanted, abs=4 * scores.sem())


def test_the_generator_imports_nothing_of_the_product():
    imported = set()
    for path in Path(study_generator.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {each.name.split(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert "numpy" in imported
    assert not imported & {"scm", "audits", "scenarios", "sklearn"}
