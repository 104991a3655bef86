"""--gate, on tables whose right answer follows from how they are made."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from audits import monitor
from audits.abstention import audit_abstention
from audits.advice import audit_advice
from audits.graph import audit_graph
from audits.opm import audit_logs, audit_opm
from scenarios.examples import write_examples

UNAIDED = "--scores scores.csv --humans answers.csv --id case --label label --prediction answer"
POLICY = "--treatment treated --outcome survived --good-outcome 1 --score score --treat above --threshold 0.4"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    write_examples(folder)
    scores = pd.read_csv(folder / "scores.csv")
    sites = {"half": np.where(scores["case"] % 2, "odd", "even"), "ward": np.where(scores["case"] > 8, "big", "tiny")}
    scores.assign(**sites).to_csv(folder / "scores.csv", index=False)
    return folder


@pytest.fixture
def run(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line: cli(*shlex.split(line))


def rows(columns, counts):
    """A table with so many copies of each row."""
    return pd.DataFrame([row for row, count in counts.items() for _ in range(count)], columns=columns.split())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"audit sets {UNAIDED} --alpha 0.05", None),
        (f"audit sets {UNAIDED} --alpha 0.0001", "too few cases"),
        (f"audit sets {UNAIDED} --alpha 0.05 --at 1", None),
        (f"audit sets {UNAIDED} --alpha 0.05 --at 1 --at 0", "threshold 0 is not certified"),
        (f"audit sets {UNAIDED} --alpha 0.3 --by half", None),
        (f"audit sets {UNAIDED} --alpha 0.05 --by ward", "every subgroup"),
        (f"audit deferral {UNAIDED} --alpha 0.02 --at 1", None),
        (f"audit deferral {UNAIDED} --alpha 0.02 --at 0", "threshold 0 is not certified"),
        (f"audit deferral {UNAIDED} --alpha 0.0001", "too few cases"),
        (f"audit opm trial.csv {POLICY} --historic all --sweep 0", "harmful"),
        (f"audit opm trial.csv {POLICY} --historic none --sweep 0", None),
        (f"audit logs logs.csv {POLICY} --period period", "worse"),
        ("audit advice advice.csv --label label --before before --after after", "--alpha"),
        (
            "audit graph instrument.csv --graph 'took -> survived; took <-> survived' --treatment took "
            "--outcome survived --good-outcome 1 --resamples 0",
            "could be harmed",
        ),
        ("audit abstention loans.csv --target repaid --max-rows 10 --neighbours 100 --max-error 0.001", ""),
        ("check expert shared --instances 30 --people 20 --classes 4", None),
        ("check expert fresh --instances 30 --people 20 --classes 4", "Counterfactual monotonicity"),
    ],
)
def test_the_gate_closes_unless_the_answer_is_safe(run, line, reason):
    done = run(f"{line} --gate --json")
    assert done.code == (0 if reason is None else 3)
    assert done.json["safe_to_act"] is (reason is None)
    assert ("The gate is closed" in done.err) is (reason is not None)
    assert (reason or "") in " ".join(done.json["unsafe_because"])
    assert all(each in done.err for each in done.json["unsafe_because"])


def test_a_closed_gate_changes_only_the_exit_code(run):
    line = f"audit deferral {UNAIDED} --alpha 0.02 --at 0"
    free = run(line)
    gated = run(f"{line} --gate --save gated.json --report gated.html")
    assert (free.code, gated.code, gated.out) == (0, 3, free.out)
    assert Path("gated.json").exists()
    assert Path("gated.html").exists()


def test_a_monitor_that_cannot_tell_is_not_safe(run):
    run(f"audit sets {UNAIDED} --alpha 0.05 --save watched.json")
    assert run("monitor watched.json new_scores.csv --label label --gate").code == 0
    same_rows = run("monitor watched.json scores.csv --label label --gate --json")
    assert (same_rows.code, same_rows.json["alarm"]) == (3, False)
    assert "new cases" in same_rows.json["unsafe_because"][0]
    later = pd.read_csv("new_scores.csv")
    alarmed = monitor("watched.json", later.assign(label=later["label"].to_numpy()[::-1]), label="label")
    assert "alarm" in alarmed.unsafe_because[-1]


def trial(changes, **options):
    """At each site, half survive untreated, and treatment changes that by so many of 400. The policy treats all."""
    counts = {}
    for site, change in changes.items():
        counts |= {(site, 0, 1): 200, (site, 0, 0): 200, (site, 1, 1): 200 + change, (site, 1, 0): 200 - change}
    table = rows("site arm alive", counts)
    table["score"] = np.random.default_rng(0).uniform(1, 2, len(table))
    roles = {"treatment": "arm", "outcome": "alive", "good_outcome": 1, "historic": "none", "score": "score"}
    return audit_opm(table, **roles, **{"treat": "above", "threshold": 0.5, "sweep": 0} | options)


@pytest.mark.parametrize(
    ("changes", "options", "verdict", "is_safe"),
    [
        ({"a": 0}, {}, "inconclusive", False),
        ({"a": 0}, {"threshold": 3}, "unchanged", True),
        ({"a": 0}, {"margin": 0.2}, "inconclusive", True),
        ({"a": 0}, {"margin": 0.01}, "inconclusive", False),
        ({"a": -60}, {"margin": 0.5}, "harmful", False),
        ({"a": 180, "b": 60}, {"by": "site"}, "beneficial", True),
        ({"a": 180, "b": -80}, {"by": "site"}, "beneficial", False),
    ],
)
def test_a_margin_excuses_doubt_but_not_harm(changes, options, verdict, is_safe):
    audit = trial(changes, **options)
    assert (audit.verdict, audit.safe_to_act) == (verdict, is_safe)


@pytest.mark.parametrize(("first", "second", "is_safe"), [(100, 100, True), (0, 0, False), (180, -80, False)])
def test_logs_are_safe_if_outcomes_got_better_and_no_group_got_worse(first, second, is_safe):
    counts = {}
    for site, change in (("a", first), ("b", second)):
        counts |= {(site, 0, 1): 200, (site, 0, 0): 200, (site, 1, 1): 200 + change, (site, 1, 0): 200 - change}
    table = rows("site period alive", counts).assign(arm=lambda table: table["period"])
    audit = audit_logs(table, period="period", treatment="arm", outcome="alive", good_outcome=1, by="site")
    assert audit.safe_to_act is is_safe


@pytest.mark.parametrize(("spoilt", "alpha", "is_safe"), [(2, 0.05, True), (2, 0.0001, False), (30, 0.05, False)])
def test_advice_is_safe_within_a_limit_that_no_subgroup_breaks(spoilt, alpha, is_safe):
    counts = {("a", 1, 1): 700, ("a", 0, 1): 200, ("a", 0, 0): 100, ("b", 1, 1): 100, ("b", 1, 0): spoilt}
    table = rows("site before after", counts)
    label = np.arange(len(table)) % 2
    answers = {name: np.where(table[name], label, 1 - label) for name in ("before", "after")}
    table = table.assign(label=label, sure=0.6 + np.arange(len(table)) % 3 / 10, **answers)
    roles = {"label": "label", "before": "before", "after": "after", "confidence_column": "sure", "by": "site"}
    assert audit_advice(table, **roles, alpha=alpha).safe_to_act is is_safe


@pytest.mark.parametrize(("died", "resamples", "is_safe"), [(10, 50, True), (10, 0, False), (500, 50, False)])
def test_a_graph_is_safe_if_it_leaves_room_for_little_harm(died, resamples, is_safe):
    """Only those who die under treatment can have been harmed by it."""
    counts = {"arm": [0, 0, 1, 1], "alive": [0, 1, 0, 1], "n": [5000, 5000, died, 10_000 - died]}
    roles = {"treatment": "arm", "outcome": "alive", "good_outcome": 1, "weight": "n"}
    assert audit_graph(counts, graph="arm -> alive", resamples=resamples, **roles).safe_to_act is is_safe


def test_abstaining_is_safe_where_errors_lie_at_the_boundary():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 600)
    table = pd.DataFrame({"x": x, "y": np.where(abs(x) < 0.3, rng.random(600) < 0.5, x > 0)})
    audit = audit_abstention(table, "y", classifier=LogisticRegression(), max_rows=100, neighbours=100)
    assert audit.unsafe_because == []


def test_the_gate_closes_if_the_policy_that_was_asked_for_is_not_saved(run):
    """Else a pipeline would deploy whatever an earlier audit left at that path."""
    line = f"audit opm trial.csv {POLICY.replace('--score', '--features')} --historic none --sweep 0 --repeats 1"
    done = run(f"{line} --save none.json --gate --json")
    assert (done.json["verdict"], done.json["safe_to_act"], done.json["saved"]) == ("beneficial", True, False)
    assert done.code == 3
