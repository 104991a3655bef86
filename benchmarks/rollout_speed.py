"""`audit rollout` as a whole command on a million rows of a staggered rollout, against `pandas.read_csv`.

Both are run as processes of their own, so each pays for starting Python and for its imports.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import COMMAND, cost, starting
from measure import report, seconds

from scm.rollout import Schedule, rollout_model, simulate_rollout

ROWS = 1_000_000
PERIODS = 20
AUDIT = (
    "audit rollout rows.csv --deployed deployed --outcome outcome --good-outcome 0 --cluster cluster --period period"
)
READ = (sys.executable, "-c", "import pandas; pandas.read_csv('rows.csv')")
SHAPES = {"250 clusters": lambda rows: 250, "one row for each cluster and period": lambda rows: rows // PERIODS}


def write_file(rows, clusters, *, dates):
    model = rollout_model(effect=-0.02, growth=-0.002, cluster_spread=0.04, trend=0.002)
    schedule = Schedule.staggered(clusters, PERIODS, rows // (clusters * PERIODS), before=4, never=clusters // 5)
    table = simulate_rollout(model, schedule).drop(columns="score")
    if dates:
        months = (np.datetime64("2023-01") + np.arange(PERIODS)).astype("datetime64[D]").astype(str)
        table["period"] = months[table["period"]]
    table.to_csv("rows.csv", index=False)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for shape, clusters in SHAPES.items():
            for dates in (False, True):
                name = f"{shape}, periods as {'dates' if dates else 'numbers'}"
                write_file(ROWS, clusters(ROWS), dates=dates)
                audit, read = seconds(starting(*COMMAND, *AUDIT.split()), starting(*READ))
                report(f"{name}: seconds for a million rows", audit)
                report(f"{name}: against `pandas.read_csv`", audit / read, at_most=3)
                small = np.min([cost(AUDIT) for _ in range(2)], axis=0)
                write_file(10 * ROWS, clusters(10 * ROWS), dates=dates)
                large = np.min([cost(AUDIT) for _ in range(2)], axis=0)
                report(f"{name}: time for ten million rows against one", large[0] / small[0], at_most=12)
                report(f"{name}: memory for ten million rows against one", large[1] / small[1], at_most=12)
        os.chdir(Path(folder).parent)


if __name__ == "__main__":
    main()
