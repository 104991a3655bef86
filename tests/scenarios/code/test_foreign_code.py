"""A scenario file is data, and a user's code cannot spoil the run that calls it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from scenarios import Scenario, load_study, run_scenario
from scenarios.study.record import read_store
from scm import InputError

SMALL = "replications = 2\nparameters = { n = 50, truth_units = 1000 }\n"
RUN = [sys.executable, "-m", "scenarios.cli", "run"]


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed package of the user's own, away from the scenario's folder."""
    folder = tmp_path / "elsewhere" / "own_worlds"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(
        "from functools import partial\nfrom os import makedirs\nfrom numpy import savetxt\n"
        "from own_worlds.coin import coin\nfair = partial(coin, p=0.5)\nwrapped = partial(makedirs)\n"
    )
    (folder / "coin.py").write_text(
        "def coin(p=0.3):\n    from scenarios import Simulation\n"
        "    return Simulation(observe=lambda seed: [p], truth={'harm': p})\n"
    )
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.chdir(tmp_path)
    yield
    for name in [name for name in sys.modules if name.startswith("own_worlds")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        ("os:makedirs", 'name = "made"'),
        ("posix:mkdir", 'path = "made"'),
        (f"{os.__file__}:makedirs", 'name = "made"'),
        ("own_worlds:makedirs", 'name = "made"'),
        ("own_worlds:wrapped", 'name = "made"'),
        ("own_worlds:savetxt", 'fname = "made", X = [1]'),
        ("numpy:savetxt", 'fname = "made", X = [1]'),
        ("scm.report.files:write_file", 'path = "made", content = ""'),
        ("helpers.py:makedirs", 'name = "made"'),
    ],
)
def test_a_scenario_cannot_call_a_library_with_arguments_of_its_choice(cli, tmp_path, package, model, parameters):
    (tmp_path / "helpers.py").write_text("from os import makedirs\n")
    text = f'format = 1\nmodel = "{model}"\naudits = ["numpy:mean"]\nparameters = {{ {parameters} }}'
    (tmp_path / "s.toml").write_text(text)
    done = cli("run", "s.toml", "--out", "out")
    assert (done.code, "library" in done.err) == (2, True)
    assert not (tmp_path / "made").exists()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"audits": ["this:s"]},
        {"audits": ["scenarios.files:Path"]},
        {"audits": ["scenarios.cli.__main__:main"]},
        {"parameters": {"expert": "os:getcwd"}},
        {"parameters": {"expert": "numpy:show_config"}},
        {"model": "opm", "audits": ["outcome-change"], "parameters": {"features": "numpy:show_config"}},
    ],
)
def test_nor_as_a_method_or_a_part(fields, capsys):
    with pytest.raises(InputError, match=r"standard library|start a program|not one of yours"):
        run_scenario(Scenario(**{"model": "prediction-sets", "audits": ["identified"]} | fields))
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("model", "truth"), [("own_worlds:coin", 0.3), ("own_worlds:fair", 0.5)])
def test_a_users_installed_model_and_a_librarys_estimator_still_run(package, model, truth):
    study = run_scenario(Scenario(model=model, audits=["numpy:mean"], replications=2))
    assert study.measure("mean", "mean").value == truth


NOISY = """
import atexit, ctypes, os, subprocess, sys
print("importing")
atexit.register(print, "leaving")

def loud(data):
    print("python")
    print("original", file=sys.__stdout__)
    os.write(1, b"descriptor")
    ctypes.CDLL(None).printf(b"compiled")
    subprocess.run(["echo", "child"])
    return 0.1

def leaves(data):
    sys.exit(0)

def vanishes(data):
    os._exit(0)
"""


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_methods_that_print_or_exit_spoil_neither_the_run_nor_the_json(tmp_path, jobs):
    (tmp_path / "m.py").write_text(NOISY)
    audits = 'audits = ["m.py:loud", "m.py:leaves", "m.py:vanishes", "identified"]\n'
    (tmp_path / "s.toml").write_text(f'format = 1\nmodel = "prediction-sets"\n{audits}{SMALL}')
    done = subprocess.run([*RUN, "s.toml", "--json", "--jobs", jobs], cwd=tmp_path, capture_output=True, text=True)
    assert json.loads(done.stdout)["errors"] == {"leaves": "SystemExit: 0", "vanishes": "SystemExit: 0"}
    assert [word for word in ("importing", "python", "descriptor", "child") if word not in done.stderr] == []


def test_a_file_or_a_model_that_exits_is_an_error(tmp_path):
    (tmp_path / "m.py").write_text("raise SystemExit(0)")
    for model in (f"{tmp_path}/m.py:world", lambda: sys.exit(0)):
        with pytest.raises(InputError, match="SystemExit"):
            run_scenario(Scenario(model=model, audits=[len]))
    assert os._exit.__module__ == "posix"


def test_workers_end_when_their_parent_is_killed(coin_file, tmp_path):
    log = tmp_path / "calls"
    command = [*RUN, coin_file(5000, "[parameters]\npause = 0.05"), "--out", tmp_path / "out", "--jobs", "2"]
    with subprocess.Popen(command, env=os.environ | {"CALL_LOG": str(log)}, stderr=subprocess.DEVNULL) as parent:
        while not log.exists() and parent.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(signal.SIGKILL)
    assert len(children) >= 2
    deadline = time.monotonic() + 60
    while (left := list(filter(is_alive, children))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for child in left:
        child.kill()
    assert left == []


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_read_only_run_opens_and_is_left_as_it_was(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", tmp_path / "a run? 100%")

    def state():
        return {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]}

    before = state()
    for path in before:
        path.chmod(0o555)
    assert len(load_study(folder).results()) == 6
    assert state() == before
    folder.chmod(0o755)


def test_a_dask_worker_that_differs_is_reported_and_its_cells_are_not_stored(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    (tmp_path / "only_here").mkdir()
    (tmp_path / "only_here" / "rare_package.py").write_text("GUESS = 0.1\n")
    (tmp_path / "m.py").write_text("def late(data):\n    import rare_package\n    return rare_package.GUESS\n")
    (tmp_path / "n.py").write_text("import rare_package\ndef early(data):\n    return rare_package.GUESS\n")

    def stored(method, problem):
        audit = f"{tmp_path}/{method}" if ":" in method else method
        scenario = Scenario(model="deferral", audits=[audit], replications=4, parameters={"truth_units": 1000})
        out = tmp_path / method[-4:]
        with pytest.raises(InputError, match=problem):
            run_scenario(scenario, out, scheduler=cluster.scheduler_address)
        with read_store(out / "cells.sqlite") as store:
            cells = list(store)
        assert run_scenario(scenario, out).errors == {}
        return cells

    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        monkeypatch.syspath_prepend(tmp_path / "only_here")
        assert stored("m.py:late", "lacks a package.*rare_package") == []
        assert stored("n.py:early", "lacks a package.*rare_package") == []
        with Client(cluster) as client:
            client.run(lambda: setattr(sys.modules["pandas"], "__version__", "0.1"))
        assert stored("identified", r"has pandas running as 0\.1") == []
