"""The scenario runner: two workers against one, its cost beside a bare loop, and its memory."""

import tempfile
import time
from pathlib import Path

import numpy as np
from measure import peak_bytes, report, seconds
from threadpoolctl import threadpool_limits

from scenarios import Scenario, run_scenario
from scenarios.models import MODELS

SWEEP = Scenario(
    model="prediction-sets", audits=["identified", "bounds", "certify"], parameters={"n": 1000, "people": 3}
)


def stored(scenario: Scenario, jobs: int = 1) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_scenario(scenario, Path(folder), jobs=jobs, progress=False)


def bare(scenario: Scenario) -> None:
    """The same simulations, audits and look-ups of the truth, with nothing stored, checked or summarised."""
    model = MODELS["prediction-sets"]
    identified, bounds, certify = (model.methods[audit.label].function for audit in scenario.audits)
    with threadpool_limits(1):
        world = model(**scenario.parameters).simulation(0)
        for seed in range(scenario.replications):
            data = world.observe(seed)
            identified(data, 0.9), bounds(data, 0.9)
            certificate = certify(data, 0.05, 0.9)
            world.worst_harm["harm"](certificate.low, certificate.high)


def main() -> None:
    short = SWEEP.replace(replications=1000)
    loop, runner = seconds(lambda: bare(short), lambda: stored(short), repeats=3)
    report(f"Runner against a bare loop ({1000 * loop / 1000:.1f} ms a cell)", runner / loop, at_most=1.1)

    minute = SWEEP.replace(replications=int(60 / runner * 1000 / 8), grid={"overlap": np.linspace(0, 0.7, 8)})
    times = []
    for jobs in (1, 2):
        start = time.perf_counter()
        stored(minute, jobs)
        times.append(time.perf_counter() - start)
    report(f"Two workers against one (a sweep of {times[0]:.0f} s)", times[0] / times[1], at_least=1.6)

    # A small simulated truth, so that its memory does not hide the runner's.
    light = SWEEP.replace(audits=["identified"], parameters={"n": 100, "truth_units": 1000})
    few, many = (peak_bytes(lambda cells=cells: stored(light.replace(replications=cells))) for cells in (1000, 10_000))
    report(f"Peak memory at 10,000 cells against 1,000 ({few / 1e6:.1f} MB)", many / few, at_most=1.5)


if __name__ == "__main__":
    main()
