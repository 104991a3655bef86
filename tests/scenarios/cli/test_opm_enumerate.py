import json
import shlex

import pandas as pd
import pytest

from scenarios.cli.main import main
from scm.opm import enumerate_cases

QUICK = "opm enumerate --search-cases 20"


def run(capsys, line, code=0):
    with pytest.raises(SystemExit) as ended:
        main(shlex.split(line))
    assert ended.value.code == code
    return capsys.readouterr()


def test_it_runs_with_no_arguments_and_its_counterexample_runs_too(capsys):
    summary = run(capsys, "opm enumerate").out
    assert all(
        text in summary for text in ("Table 1: ", "Table 2: ", "applies to 14,112 cases, and is right in 14,112")
    )
    assert "says beneficial where the truth is harmful" in summary
    command = summary.partition("causal-harm ")[2].splitlines()[0]
    assert json.loads(run(capsys, f"{command} --json").out)["verdict"] == "harmful"


def test_the_flags_set_the_grid_of_the_json_the_csv_and_the_page(capsys, tmp_path):
    axes = (
        "--prevalence 0.1:0.3:0.1,0.5 --baseline-risk 0.8 --feature-odds-ratio 1/16,1 --treatment-odds-ratio 1 "
        "--interaction-odds-ratio 4 --historic 0,1 --historic-by-group 1,0 --good-outcome 1"
    )
    table, page = tmp_path / "grid.csv", tmp_path / "grid.html"
    files = f"--out {table.as_posix()} --report {page.as_posix()}"
    record = json.loads(run(capsys, f"{QUICK} {axes} --families paper --json {files}").out)
    assert (record["format"], len(record["table1"]["rows"]), len(record["table2"]["rows"])) == (1, 8, 6)
    assert record["grid"]["axes"]["prevalence"] == ["0.1", "0.2", "0.3", "0.5"]
    assert [family["family"] for family in record["search"]["families"]] == ["paper"]
    rows = pd.read_csv(table)
    assert len(rows) == record["grid"]["n_cases"] == 24
    appendix_a = rows.query("prevalence == 0.5 and feature_odds_ratio < 1 and historic_1 == 1").iloc[0]
    assert (appendix_a["auc_change"], appendix_a["kind"]) == (
        pytest.approx(0.8 - 121 / 182),
        "harmful, self-fulfilling",
    )
    # With a feature ratio of 1, the scores tie under the two policies that left group 1 untreated.
    assert rows.query("kind == 'tied scores'")["verdict"].isna().tolist() == [True] * 8
    assert "4 of the grid&#39;s 24 cases" in page.read_text()


def test_the_other_side_a_bound_on_auc_and_repeated_flags(cli):
    flags = "--treat below --auc-above 0.6 --prevalence 0.2 --prevalence 0.5 --families paper --families any_score"
    found = cli(*shlex.split(f"{QUICK} {flags} --json")).json
    options = {"prevalence": [0.2, 0.5], "families": ["paper", "any_score"], "search_cases": 20}
    whole = enumerate_cases(treat="below", auc_above=0.6, **options)
    assert found == json.loads(json.dumps(whole.to_dict()))
    assert 0 < found["grid"]["n_cases"] < found["grid"]["n_swept"]
    assert whole.to_frame()["auc_before"].min() > 0.6
    page = whole.report()
    assert page.answer.startswith("When its policy takes a helpful treatment")
    assert f"in {whole.grid.counts['harmful, self-fulfilling']:,} of" in page.answer


def test_the_seed_fixes_the_search(capsys):
    first, again, other = (
        json.loads(run(capsys, f"{QUICK} --json --seed {seed}").out)["search"]["families"] for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--prevalence 0.1:0.9", "START:STOP:STEP"),
        ("--prevalence 0.1:0.9:0", "START:STOP:STEP"),
        ("--prevalence 0.1:0.9:1e-12", "larger step"),
        ("--prevalence 0.01:0.99:0.01 --baseline-risk 0.01:0.99:0.01", "beyond the limit of 5,000,000"),
        ("--treatment-odds-ratio 0", "1 means no effect"),
        ("--historic-by-group 1", "two groups"),
        ("--auc-above 65", "--auc-above must be a probability"),
        ("--treat under", "--treat"),
        ("--families papr", "Did you mean 'paper'"),
        ("--out same --report same", "same file name"),
    ],
)
def test_bad_input_exits_with_one_message_and_no_file(capsys, monkeypatch, tmp_path, flags, message):
    monkeypatch.chdir(tmp_path)
    printed = run(capsys, f"{QUICK} {flags}", code=2)
    assert (printed.out, printed.err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert message in printed.err
