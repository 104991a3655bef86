import json
import os
import shlex

import pandas as pd
import pytest

from audits import load_policy
from scenarios.cli.main import main
from scenarios.examples import write_examples

UNAIDED = "--scores scores.csv --humans answers.csv --id case --label label --prediction answer"
TRIAL = "audit opm trial.csv --treatment treated --outcome survived --good-outcome 1 --historic none --treat above"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    write_examples(tmp_path)
    monkeypatch.chdir(tmp_path)
    return lambda line: cli(*shlex.split(line))


@pytest.mark.parametrize(("audit", "column"), [("sets", "set"), ("deferral", "defer")])
def test_from_an_audit_to_decisions_and_an_alarm(run, audit, column):
    best = run(f"audit {audit} {UNAIDED} --alpha 0.05 --save p.json --json").json["best"]
    applied = run("apply p.json scores.csv --out out.csv --json").json
    if audit == "sets":
        assert applied["set_size"] == pytest.approx(best["set_size"])
    else:
        assert applied["share_deferred"] == pytest.approx(best["rejection_rate"])
    rows = pd.read_csv("scores.csv", dtype=str)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", dtype=str).drop(columns=column), rows)
    assert run("monitor p.json new_scores.csv --label label --json").json["alarm"] is False
    rows.assign(label=rows["label"].to_numpy()[::-1]).to_csv("shuffled.csv")
    assert run("monitor p.json shuffled.csv --label label --json").json["alarm_at"] < 100


def test_a_treatment_policy_is_applied_but_not_monitored_by_its_accuracy(run):
    run(f"{TRIAL} --score score --threshold 0.4 --margin 0.5 --save p.json")
    run("apply p.json trial.csv --out out.csv")
    decided = pd.read_csv("out.csv")
    assert decided["treat"].tolist() == (decided["score"] > 0.4).tolist()
    refused = run("monitor p.json trial.csv --label survived")
    assert (refused.code, refused.out) == (2, "")
    assert "audit logs" in refused.err


def test_with_nothing_certified_nothing_is_saved_and_an_old_policy_is_pointed_out(run, tmp_path):
    done = run(f"audit sets {UNAIDED} --alpha 0.0001 --save p.json")
    assert (done.code, (tmp_path / "p.json").exists()) == (0, False)
    assert "Nothing was saved" in done.err
    assert "too few" in done.err
    run(f"audit sets {UNAIDED} --alpha 0.05 --save p.json")
    assert "earlier audit" in run(f"audit sets {UNAIDED} --alpha 0.0001 --save p.json").err


def test_no_output_replaces_an_input_or_a_table(run, tmp_path):
    run(f"audit sets {UNAIDED} --alpha 0.05 --save p.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(f"audit sets {UNAIDED} --alpha 0.05 --save trial.csv").code == 2
    for outputs in ("p.json", "new_scores.csv", "trial.csv", "out.xlsx", "out.csv --report trial.csv"):
        assert run(f"apply p.json new_scores.csv --out {outputs}").code == 2
    assert run("apply new_scores.csv p.json --out out.csv").code == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_json_says_whether_a_policy_was_saved_and_names_an_older_one(run):
    def save(alpha):
        found = run(f"audit deferral {UNAIDED} --alpha {alpha} --save p.json --json").json
        return found["saved"], found["saved_to"], found["older_policy"], found["not_saved_because"]

    assert save(0.0001)[:3] == (False, None, None)
    assert save(0.05) == (True, "p.json", None, None)
    *state, reason = save(0.0001)
    assert state == [False, None, "p.json"]
    assert "too few" in reason
    assert "older policy in p.json" in reason


def test_a_failing_page_loses_neither_the_policy_nor_the_answer(run, tmp_path):
    failed = run(f"audit deferral {UNAIDED} --save first.json --report scores.csv/page.html --json --gate")
    assert (failed.code, json.loads(failed.out)["saved"]) == (2, True)
    assert "Cannot write scores.csv/page.html" in failed.err
    assert load_policy(tmp_path / "first.json").kind == "deferral"


@pytest.mark.parametrize(("flags", "code"), [("--json", 0), ("--at 0", 3)])
def test_a_closed_pipe_loses_neither_the_policy_nor_the_exit_code(run, tmp_path, monkeypatch, flags, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patched:
        patched.setattr("sys.stdout", pipe)
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(f"audit deferral {UNAIDED} --alpha 0.02 --save p.json --gate {flags}"))
    assert ended.value.code == code
    assert load_policy(tmp_path / "p.json").kind == "deferral"


def test_a_policy_that_cannot_be_written_does_not_lose_the_answer(run):
    done = run(f"audit deferral {UNAIDED} --save scores.csv/p.json --json")
    found = json.loads(done.out)
    assert (done.code, found["saved"]) == (2, False)
    assert "Cannot write" in found["not_saved_because"]


def test_a_table_for_a_paper_does_not_replace_the_paper(run, tmp_path):
    (tmp_path / "paper.md").write_text("# My paper\n")
    line = "run small-calibration --replications 2 --out study --table"
    assert run(f"{line} paper.md").code == 2
    assert (tmp_path / "paper.md").read_text() == "# My paper\n"
    for receipt in (tmp_path / "study").glob(".*.causal-harm-1"):
        receipt.unlink()
    with (tmp_path / "study" / "diagnosis.csv").open("a") as file:
        file.write("a row that an earlier release wrote\n")
    assert run(f"{line} table.md").code == 0
    (tmp_path / "study" / "results.csv").write_text("edited\n")
    assert "was changed after" in run(f"{line} table.md").err


def test_from_a_hold_out_to_an_alarm_over_outcomes(run):
    run(f"{TRIAL} --score score --threshold 0.4 --margin 0.5 --save p.json")
    run("apply p.json trial.csv --out out.csv --hold-out 0.3 --id patient")
    rows = pd.read_csv("out.csv")
    applied = run("apply p.json trial.csv --out out.csv --hold-out 0.3 --id patient --seed 5 --json").json
    assert applied["n_held_out"] == rows["held_out"].sum()
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), rows)
    rows.assign(worse=rows["survived"] * (1 - rows["treat"])).to_csv("later.csv")
    harmless = run("monitor p.json later.csv --outcome survived --held-out held_out --gate --json")
    assert not harmless.code
    assert harmless.json["alarm_at"] is None
    harmful = run("monitor p.json later.csv --outcome worse --held-out held_out --gate --json --report page.html")
    assert harmful.code == 3
    assert harmful.json["outcome_change"]["high"] < 0 < harmful.json["alarm_at"]
    assert "needs both --outcome and --held-out" in run("monitor p.json later.csv --outcome worse").err
    limited = "monitor p.json later.csv --outcome worse --held-out held_out --outcome-range"
    assert "--outcome-range is for an outcome that is a number" in run(f"{limited} 0:1").err
    assert "takes two numbers" in run(f"{limited} 5").err
    assert "--hold-out needs --id" in run("apply p.json trial.csv --out out.csv --hold-out 0.3").err
