import shlex

import pytest

from scenarios import write_examples
from scenarios.examples import COMMANDS, CONTENTS, DEPLOYMENT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_examples(folder)
    return folder


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[1])
def test_each_command_that_is_shown_runs_on_the_files(cli, folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    done = cli(*shlex.split(command))
    assert done.code == 0, done.err


def test_the_policies_are_saved_and_applied_and_only_the_harmful_one_raises_an_alarm(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    results = [cli(*shlex.split(command), "--json") for command in DEPLOYMENT]
    assert [each.code for each in results] == [0] * 6
    assert [each.json["alarm"] for each in results[2::3]] == [False, True]


def test_a_file_of_the_users_own_is_never_replaced(cli, tmp_path):
    (tmp_path / "trial.csv").write_text("patient,age,score,treated,survived\n1,50,0.5,1,1\n")
    assert cli("examples", tmp_path).code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["trial.csv"]
    (tmp_path / "trial.csv").unlink()
    assert cli("examples", tmp_path, "--json").json == cli("examples", tmp_path, "--json").json
    assert len(list(tmp_path.iterdir())) == len(CONTENTS)
