"""However a run is spread or stopped, its results are those of one plain run."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest

from scenarios import Scenario, load_scenario, load_study, run_scenario
from scenarios.study import record
from scenarios.study.record import open_store
from scm import InputError

SLOW = "[parameters]\npause = 0.02\n[grid]\np = [0.2, 0.5]"


def results(folder):
    return (folder / "results.csv").read_bytes(), (folder / "diagnosis.csv").read_bytes()


def calls(log):
    return log.read_text().split() if log.exists() else []


def wait_for_calls(log, count):
    deadline = time.monotonic() + 120
    while len(calls(log)) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_two_processes_give_the_serial_results(tmp_path):
    scenario = load_scenario("deferral").replace(replications=12)
    run_scenario(scenario, tmp_path / "one")
    run_scenario(scenario, tmp_path / "two", jobs=2)
    assert results(tmp_path / "one") == results(tmp_path / "two")


@pytest.mark.parametrize(("how", "code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes_with_nothing_lost_or_doubled(coin_file, tmp_path, monkeypatch, how, code):
    path, log = coin_file(40, SLOW), tmp_path / "calls"
    run_scenario(path, tmp_path / "plain")
    monkeypatch.setenv("CALL_LOG", str(log))
    command = [sys.executable, "-m", "scenarios.cli", "run", path, "--out", tmp_path / "stopped"]
    listen = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        wait_for_calls(log, 10)
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == code
    with pytest.raises(InputError, match="not finished"):
        load_study(tmp_path / "stopped")
    run_scenario(path, tmp_path / "stopped")
    assert results(tmp_path / "stopped") == results(tmp_path / "plain")
    assert 80 <= len(calls(log)) <= 81


def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_results(coin_file, tmp_path, monkeypatch):
    from distributed import LocalCluster

    path, log = coin_file(100, SLOW), tmp_path / "calls"
    run_scenario(path, tmp_path / "plain")
    monkeypatch.setenv("CALL_LOG", str(log))

    def kill_a_worker():
        wait_for_calls(log, 20)
        os.kill(int(calls(log)[-1]), signal.SIGKILL)

    killer = threading.Thread(target=kill_a_worker)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        before = {worker.pid for worker in cluster.workers.values()}
        killer.start()
        run_scenario(path, tmp_path / "dask", scheduler=cluster.scheduler_address)
        killer.join()
        assert {worker.pid for worker in cluster.workers.values()} != before
    assert str(os.getpid()) not in calls(log)
    assert results(tmp_path / "dask") == results(tmp_path / "plain")


def test_the_record_repeats_the_run_after_the_originals_are_gone(coin_file, tmp_path):
    study = run_scenario(coin_file(), tmp_path / "first")
    (tmp_path / "coin.py").unlink()
    run_scenario(tmp_path / "first" / "record.toml", tmp_path / "again")
    assert results(tmp_path / "again") == results(tmp_path / "first")
    assert load_study(tmp_path / "first").to_frame().equals(study.to_frame())
    assert len(study.results()) == 40


def test_other_results_are_never_mixed_in_or_replaced(coin_file, tmp_path, monkeypatch):
    path, out = coin_file(), tmp_path / "out"
    run_scenario(path, out)
    before, scenario = results(out), load_scenario(path)
    for other in (
        scenario.replace(seed=1),
        scenario.replace(grid={"p": [0.5, 0.2]}),
        scenario.replace(replications=21),
    ):
        with pytest.raises(InputError, match="different scenario"):
            run_scenario(other, out)
    run_scenario(scenario.replace(story="Only the story changed."), out)
    with open_store(out / "cells.sqlite"), pytest.raises(InputError, match="Another run"):
        run_scenario(path, out)
    (out / "cells.sqlite").unlink()
    monkeypatch.setattr(record, "version", lambda name: "99")
    with pytest.raises(InputError, match="never mixed"):
        run_scenario(path, out)
    (tmp_path / "coin.py").write_text((tmp_path / "coin.py").read_text().replace("mean()", "mean() + 1"))
    with pytest.raises(InputError, match="different scenario"):
        run_scenario(path, out)
    (out / "record.toml").unlink()
    with pytest.raises(InputError, match=r"already holds"):
        run_scenario(path, out)
    assert results(out) == before


def test_functions_that_differ_only_in_what_they_close_over_are_different_scenarios():
    def scenario(shift):
        return Scenario(model="deferral", audits=[lambda data: shift])

    assert record.fingerprint(scenario(1)) == record.fingerprint(scenario(1)) != record.fingerprint(scenario(2))


def test_a_run_stored_in_format_one_still_opens(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", tmp_path / "run")
    study = load_study(tmp_path / "run")
    assert study.results()["estimate"].dropna().mean() == pytest.approx(study.measure("identified", "mean").value)
    assert len(study.results()) == 6
    assert study.conclusions()["holds"].tolist() == [True]
    stored = record.read_record(tmp_path / "run" / "record.toml")
    assert record.fingerprint(study.scenario) == stored.fingerprint


@pytest.fixture(params=["format-1", "release-2"])
def earlier_run(request, tmp_path, monkeypatch):
    """A finished run of release 1, and one of release 2."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(Path(__file__).parents[1] / "stored" / request.param, tmp_path / "run")


def test_a_finished_run_of_an_earlier_release_keeps_its_results_and_its_version(earlier_run):
    before = results(earlier_run)
    opened = load_study(earlier_run)
    again = run_scenario(earlier_run / "record.toml", earlier_run)
    assert opened.versions["causal-harm"] == again.versions["causal-harm"] == "0.1.0"
    assert load_study(earlier_run).versions == opened.versions
    assert results(earlier_run) == before


def test_a_stopped_run_of_an_earlier_release_is_refused_there_and_runs_elsewhere(earlier_run, tmp_path):
    with closing(sqlite3.connect(earlier_run / "cells.sqlite")) as cells, cells:
        cells.execute("DELETE FROM cells WHERE cell = 1")
    changed = rf"causal-harm 0\.1\.0 \(now {version('causal-harm')}\)"
    with pytest.raises(InputError, match=f"{changed}.*never mixed"):
        run_scenario(earlier_run / "record.toml", earlier_run)
    with pytest.raises(InputError, match=f"different scenario.*{changed}"):
        run_scenario(load_scenario(earlier_run / "record.toml").replace(seed=1), earlier_run)
    anew = run_scenario(earlier_run / "record.toml", tmp_path / "anew")
    assert anew.errors == {}
    assert load_study(tmp_path / "anew").versions["causal-harm"] == version("causal-harm")
