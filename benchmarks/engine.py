"""The engine beside hand-written NumPy, pgmpy and DoWhy gcm (where it is installed), at a million units."""

import importlib.util
import itertools
import subprocess
import sys
from functools import partial

import numpy as np
from engine_rivals import CHAIN, SLOPE, dowhy_jobs, numpy_jobs, pgmpy_jobs
from measure import peak_bytes, report, seconds

from scm import SCM, Bernoulli, Linear, Node, Normal, Uniform

UNITS = 1_000_000

WARD = SCM(
    frail=Bernoulli(0.3),
    treated=Bernoulli(lambda frail: 0.3 + 0.4 * frail),
    alive=Bernoulli(lambda frail, treated: 0.5 - 0.3 * frail + 0.2 * treated),
)
PLAIN_WARD = SCM(
    frail=Node(lambda u: u < 0.3, Uniform()),
    treated=Node(lambda frail, u: u < 0.3 + 0.4 * frail, Uniform()),
    alive=Node(lambda frail, treated, u: u < 0.5 - 0.3 * frail + 0.2 * treated, Uniform()),
)
LINE = SCM({"x0": Normal()} | {child: Linear({parent: SLOPE}, Normal()) for parent, child in itertools.pairwise(CHAIN)})


def world(model, n, threads=None):
    return model.run(model.draw(n, threads=threads))


def our_jobs(n, ward_table, chain_table, threads):
    untreated = {"treated": False}
    return {
        ("binary", "sample"): lambda: world(WARD, n, threads),
        ("binary", "intervene"): lambda: world(WARD.do(treated=lambda frail: ~frail), n, threads),
        ("binary", "counterfactual by sampling"): lambda: PLAIN_WARD.counterfactual(
            "alive", untreated, {"alive": True}, n=n, threads=threads
        ).probability(True),
        ("binary", "counterfactual of each row"): lambda: WARD.counterfactual(
            "alive", untreated, ward_table, threads=threads
        ).probability(True),
        ("chain", "sample"): lambda: world(LINE, n, threads),
        ("chain", "intervene"): lambda: world(LINE.do(x0=1.0), n, threads),
        ("chain", "counterfactual of each row"): lambda: LINE.counterfactual(
            "x9", {"x0": 1.0}, chain_table, threads=threads
        ).mean(),
    }


def tables(n):
    return world(WARD, n).to_frame(), world(LINE, n).to_frame()


def side_by_side():
    data = tables(UNITS)
    one, two, by_hand = our_jobs(UNITS, *data, 1), our_jobs(UNITS, *data, 2), numpy_jobs(UNITS, *data)
    rivals = {"pgmpy": pgmpy_jobs(UNITS, WARD, LINE)}
    if importlib.util.find_spec("dowhy"):
        rivals["DoWhy"] = dowhy_jobs(UNITS, *data)
    else:
        print("| DoWhy is not installed: its rows are skipped | | | |")
    for key in one:
        name = ", ".join(key)
        if "counterfactual" in name:  # A race counts only if the answers are the same.
            np.testing.assert_allclose(one[key](), by_hand[key](), atol=0.004 if "sampling" in name else 1e-9)
        single, double, numpy = seconds(one[key], two[key], by_hand[key], repeats=7)
        report(f"{name}: milliseconds, two threads", 1000 * double)
        report(f"{name}: time / NumPy's, one thread", single / numpy, at_most=1.25)
        report(f"{name}: time / NumPy's, two threads", double / numpy, at_most=1.25)
        for rival, jobs in rivals.items():
            if key in jobs:
                ours, theirs = seconds(two[key], jobs[key], repeats=2)
                report(f"{name}: {rival}'s time / ours", theirs / ours, at_least=1)


def ten_times():
    small, large = (our_jobs(n, *tables(n), None) for n in (UNITS, 10 * UNITS))
    for key in small:
        few, many = seconds(small[key], large[key], repeats=3)
        report(f"{', '.join(key)}: time at 10 million / at 1 million", many / few, at_most=11)


def streaming():
    def harmed(before):
        return before["alive"] & ~before.do(treated=False)["alive"]

    stream, answers = partial(WARD.stream, harmed, 100 * UNITS, progress=False), []
    one, two = seconds(*(lambda each=each: answers.append(stream(threads=each)) for each in (1, 2)), repeats=1)
    assert answers[0] == answers[1]
    report("stream 100 million units: seconds, two threads", two)
    report("stream 100 million units: one thread's time / two threads'", one / two)
    report("stream 100 million units: peak MB", peak_bytes(stream) / 1e6)


def starting():
    jobs = (partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True) for name in ("scm", "numpy"))
    ours, numpy = seconds(*jobs)
    report("import scm / import numpy", ours / numpy, at_most=3)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (side_by_side, ten_times, streaming, starting)}
    print("| what | figure | target | |\n|---|---|---|---|")
    for part in sys.argv[1:] or parts:
        parts[part]()
