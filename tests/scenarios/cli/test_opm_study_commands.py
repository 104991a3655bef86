import shlex

import pytest

from scm.opm import OPMModel, simulate_logs, simulate_trial

MODEL = OPMModel(p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1)
CASE = shlex.split("--p-x 1/2,1/2 --untreated 0.8,0.2 --treated 0.8,0.5 --historic 1 --threshold 0.6 --good-outcome 1")
COLUMNS = shlex.split("--treatment treatment --outcome outcome --good-outcome 1")
POLICY = shlex.split("--historic all --treat above")


@pytest.fixture
def trial(tmp_path):
    frame = simulate_trial(MODEL, 4000)
    frame.assign(site=["<b>$a$", "b"] * 2000).to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


def test_audit_opm_keeps_its_contract_and_writes_a_page(cli, trial, tmp_path):
    options = ["--score", "score", "--threshold", 0.6, "--by", "site", "--report", tmp_path / "page.html", "--json"]
    found = cli("audit", "opm", trial, *COLUMNS, *POLICY, *options).json
    assert (found["format"], found["verdict"], len(found["sweep"])) == (1, "harmful", 4)
    assert (found["auc_before"], found["auc_after"]) == pytest.approx((121 / 182, 0.8), abs=0.03)
    assert found["outcome_change"]["low"] < -0.15 < found["outcome_change"]["high"]
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;$a$" in page
    assert "<b>$a$" not in page


def test_features_a_share_and_a_filter_with_the_same_seed_give_the_same_answer(cli, trial):
    options = ["--features", "x", "--categorical", "x", "--share", 0.5, "--where", "site=b", "--json", "--seed"]
    first, again, other = (cli("audit", "opm", trial, *COLUMNS, *POLICY, *options, seed).json for seed in (1, 1, 2))
    assert first == again != other
    assert (first["n"], first["verdict"]) == (2000, "harmful")


def test_audit_logs(cli, tmp_path):
    simulate_logs(MODEL, 2000).to_csv(tmp_path / "logs.csv", index=False)
    command = ["audit", "logs", tmp_path / "logs.csv", "--period", "period", *COLUMNS]
    assert cli(*command).out.startswith("Outcomes got worse")
    found = cli(*command, "--score", "score", "--report", tmp_path / "page.html", "--json").json
    assert found["auc_after"] == pytest.approx(0.8, abs=0.03)
    assert "cannot show" in (tmp_path / "page.html").read_text()


def test_power_and_retrain_take_the_flags_of_opm_case(cli, tmp_path):
    page = ["--json", "--report", tmp_path / "page.html"]
    exact = cli("opm", "case", *CASE, "--adherence", "1/2", "--json").json
    power = cli(
        "opm", "power", *CASE, "--adherence", "1/2", "--clusters", "4,200", "--sizes", 50, "--trials", 300, *page
    )
    assert power.json["outcome_with"] == pytest.approx(exact["outcome_after"])
    assert power.json["smallest"]["clusters"] == 200
    rounds = cli("opm", "retrain", *CASE, "--adherence", "1/2", "--rounds", 2, *page).json["rounds"]
    assert rounds[1]["auc"] == pytest.approx(exact["auc_after"])


def test_bad_input_exits_2_with_one_message(cli, trial):
    audit = ["audit", "opm", trial, *COLUMNS, *POLICY, "--score", "score", "--threshold", 0.6]
    for command, message in [
        ([*audit, "--where", "treatment=1"], "arm is empty"),
        ([*audit, "--report", trial], "would be overwritten"),
        (["opm", "power", *CASE, "--sizes", "ten"], "whole numbers"),
        (["opm", "retrain", *CASE, "--p-x", "0.5,0.6"], "must sum to 1"),
    ]:
        ended = cli(*command)
        assert (ended.code, ended.out, ended.err.count("\n")) == (2, "", 1)
        assert message in ended.err


def test_the_flags_on_a_scores_worth_keep_their_contract(cli, tmp_path):
    rows = simulate_trial(MODEL, 1000).assign(w=[1, 2] * 500, site=["a", "a", "b", "b"] * 250)
    rows = rows.assign(bleed=rows.index % 7 == 0, score=rows.score.mask(rows.index % 10 == 0))
    rows.to_csv(tmp_path / "trial.csv", index=False)
    rows[["score", "site"]][:300].to_csv(tmp_path / "ward.csv", index=False)
    command = ["audit", "opm", tmp_path / "trial.csv", *COLUMNS, *POLICY, "--score", "score", "--threshold", 0.6]
    assert "--no-score" in cli(*command).err
    command += ["--no-score", "usual", "--also", "bleed=0", "--weight", "w", "--by", "site", "--repeats", 1]
    found = cli(*command, "--target", tmp_path / "ward.csv", "--json", "--report", tmp_path / "page.html").json
    for estimate in (found["against_lottery"], found["other_outcomes"]["bleed"], found["risk_ratio"]):
        assert estimate["low"] < estimate["estimate"] < estimate["high"]
    assert (found["population"]["n"], found["unscored"]["n"]) == (300, 30)
    assert all(0 < each["share_treated"] < 1 for each in found["subgroups"])
    assert "The study and the target" in (tmp_path / "page.html").read_text()
    assert "'bleed' is named twice" in cli(*command, "--also", "bleed=1").err
    assert cli("audit", "opm", tmp_path / "trial.csv", *COLUMNS, "--json").json["share_treated"] == 1
