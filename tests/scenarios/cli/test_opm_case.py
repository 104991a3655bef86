import json
import shlex

import pytest

from scenarios.cli.main import main

APPENDIX_A = (
    "opm case --p-x 0.5,0.5 --untreated 0.8,0.2 --treated 0.8,0.5 --historic 1,1 --threshold 0.6 --good-outcome 1"
)


def run(capsys, flags="", code=0):
    with pytest.raises(SystemExit) as ended:
        main(shlex.split(f"{APPENDIX_A} {flags}"))
    assert ended.value.code == code
    return capsys.readouterr()


def test_the_json_of_appendix_a(capsys):
    record = json.loads(run(capsys, "--json").out)
    keys = ("format", "auc_before", "auc_after", "outcome_before", "outcome_after", "harmed_groups", "self_fulfilling")
    assert [record[key] for key in keys] == [1, 121 / 182, 0.8, 0.65, 0.5, [1], True]
    assert (record["exact"]["auc_before"], record["table1"]["verdict"]) == ("121/182", "harmful")


@pytest.mark.parametrize("third", ["1/3", "0.3333333333333333"])
def test_three_groups_in_thirds(capsys, third):
    flags = f"--p-x {third},{third},{third} --untreated .3,.3,.9 --treated .3,.8,.9 --historic 1,1,1 --threshold .85"
    record = json.loads(run(capsys, f"{flags} --json").out)
    assert (record["exact"]["auc_after"], record["harmed_groups"], record["table1"]["verdict"]) == ("23/30", [1], None)


def test_a_constant_outcome_gives_null(capsys):
    record = json.loads(run(capsys, "--untreated 1,1 --treated 1,1 --json").out)
    assert (record["auc_before"], record["auc_after"], record["self_fulfilling"]) == (None, None, None)


def test_score_side_and_adherence(capsys):
    record = json.loads(run(capsys, "--score 0.1,0.9 --treat below --adherence 1/3 --json").out)
    assert (record["outcome_after"], record["exact"]["auc_before"]) == (0.6, "61/182")


@pytest.mark.parametrize("command", ["case", "retrain --rounds 2", "power --clusters 6 --sizes 20 --trials 100"])
def test_historic_takes_words_in_each_command(cli, command):
    line = shlex.split(APPENDIX_A.replace("case", command))
    in_words = cli(*line, "--historic", "Everyone,no one", "--json").json
    assert in_words == cli(*line, "--historic", "1,0", "--json").json


def test_summary_and_report(capsys, tmp_path):
    page = tmp_path / "case.html"
    assert run(capsys, f"--report {page.as_posix()}").out.startswith("Harmful self-fulfilling prophecy")
    assert all(text in page.read_text() for text in ("121/182", "Theorem 3.8", f"causal-harm {APPENDIX_A}"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--p-x 0.5,0.4", "sums to 0.9"),
        ("--treated 0.8,1.5", "treated must be a probability"),
        ("--treated 0.8,,0.5", "finite number"),
        ("--untreated 0,8,0,2", "probability"),
        ("--historic 1,1,1", "2 groups, but has 3"),
        ("--historic usual", "or everyone or nobody"),
        ("--threshold nan", "threshold must be a finite number"),
        ("--good-outcome 2", "--good-outcome must be 1"),
        ("--treat abve", "Did you mean 'above'"),
    ],
)
def test_bad_input_exits_with_one_message(capsys, flags, message):
    printed = run(capsys, f"{flags} --json", code=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
