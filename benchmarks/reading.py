"""Whole commands on large files, beside a process that only reads the same files with pandas.

Run `python benchmarks/reading.py [sets] [gzip]`. Each ratio is of the best of five runs, in wall and in CPU time.
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import report

COMMAND = [sys.executable, "-m", "scenarios.cli"]
SHAPES = [(400_000, 16), (6_000, 1_000)]
WRITE_STUDY = """
import sys, numpy as np, pandas as pd, pyarrow as pa, pyarrow.csv
n, width = map(int, sys.argv[1:])
rng = np.random.default_rng(0)
names = np.array([f"class{number}" for number in range(width)])
truth = rng.integers(width, size=n)
weights = np.exp(rng.normal(size=(n, width)))
weights[np.arange(n), truth] *= width
ids = [f"case{number}" for number in range(n)]
scores = {"id": ids, "truth": names[truth], **dict(zip(names, weights.T / weights.sum(axis=1)))}
pyarrow.csv.write_csv(pa.table(scores), "scores.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
answers = np.where(rng.random(n) < 0.75, truth, rng.integers(width, size=n))
pd.DataFrame({"id": ids, "answer": names[answers]}).sample(frac=1, random_state=0).to_csv("humans.csv", index=False)
"""
AUDIT = "audit sets --scores scores.csv --humans humans.csv --id id --label truth --prediction answer --alpha 0.05"


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int


def cost(words: list[str], folder: Path, code: int = 0) -> Cost:
    """What one process takes. This script imports little, since a child's peak memory starts from its parent's."""
    start = time.perf_counter()
    process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != code:
        raise SystemExit(f"{' '.join(words)} ended with {process.returncode}.")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def compare(what: str, ours: list[str], theirs: list[str], folder: Path, at_most: float) -> int:
    """Report the ratios of two processes that take turns, and return the peak memory of ours."""
    runs = [(cost(ours, folder), cost(theirs, folder)) for _ in range(5)]
    for clock in ("wall", "cpu"):
        ratio = min(getattr(own, clock) for own, _ in runs) / min(getattr(other, clock) for _, other in runs)
        report(f"{what}: {clock} time over pandas'", ratio, at_most=at_most)
    return max(own.peak_bytes for own, _ in runs)


def write_study(folder: Path, n: int, width: int) -> None:
    """Simulated scores at full precision, and one answer for each case."""
    cost([sys.executable, "-c", WRITE_STUDY, str(n), str(width)], folder)


def audit_sets(folder: Path) -> None:
    audit = [*COMMAND, *AUDIT.split()]
    write_study(folder, 100, 4)
    start_up = cost(audit, folder).peak_bytes
    pandas = [sys.executable, "-c", "import pandas; pandas.read_csv('scores.csv'); pandas.read_csv('humans.csv')"]
    for n, width in SHAPES:
        write_study(folder, n, width)
        what = f"audit sets, {n:,} rows of {width:,} classes"
        peak = compare(what, audit, pandas, folder, at_most=3)
        report(
            f"{what}: peak memory above start-up, over the scores' array",
            (peak - start_up) / (8 * n * width),
            at_most=4,
        )


def oversize_gzip(folder: Path) -> None:
    rows = gzip.compress(b"1,0,1,0\n" * 1_000_000)
    (folder / "huge.csv.gz").write_bytes(gzip.compress(b"a,b,c,d\n") + rows * 100)
    words = AUDIT.replace("scores.csv", "huge.csv.gz").split()
    refusal = cost([*COMMAND, *words], folder, code=2)
    report("refusing a gzip of 400 million cells: seconds", refusal.wall)
    report("refusing a gzip of 400 million cells: CPU seconds", refusal.cpu)
    report("refusing a gzip of 400 million cells: peak megabytes", refusal.peak_bytes / 1e6)


if __name__ == "__main__":
    parts = {"sets": audit_sets, "gzip": oversize_gzip}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
