import shlex

import pandas as pd
import pytest

from scenarios.examples import write_examples

UNAIDED = "--scores scores.csv --humans answers.csv --id case --label label --prediction answer"
TRIAL = "audit opm trial.csv --treatment treated --outcome survived --good-outcome 1 --historic all --treat above"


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


def test_a_treatment_policy_is_applied_but_not_monitored(run):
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
