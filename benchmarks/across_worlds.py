"""Questions across worlds: their answers against brute force, and their time against hand-written NumPy."""

import itertools
import sys
from collections import Counter

import numpy as np
from brute_force import Undefined, random_question
from measure import report, seconds

from scm import SCM, Bernoulli, ImpossibleEvidence, Linear, ModelError, Node, Normal, Under
from scm.harm.limits import OUTSIDE

MODELS = 500
UNITS = 1_000_000
SAMPLED = 20_000


def compared(seed, with_bounds=True):
    """What happened to one random question, by name."""
    ask, brute_force = random_question(seed)
    try:
        truth = brute_force()
    except Undefined:
        return _refused(ask, ModelError, "pairs two worlds", "opposed in three settings")
    if truth is None:
        return _refused(ask, (ImpossibleEvidence, ModelError), "", "impossible evidence")
    exact, bounds = ask(method="exact")
    sampled, _ = ask(method="sampling", n=SAMPLED, seed=seed)
    found = {"answered": 1, "exact is wrong": abs(exact.value - truth) > 1e-9}
    found["varies"] = sampled.standard_error > 1e-9
    found["covered"] = found["varies"] and sampled.low <= truth <= sampled.high
    found["sampled is far off"] = abs(sampled.value - truth) > 4.5 * sampled.standard_error + 1e-9
    allowed, summary = bounds() if with_bounds else (None, "")
    found["bounded"] = allowed is not None
    is_outside = allowed is not None and not allowed.low - 1e-6 <= truth <= allowed.high + 1e-6
    found["bounds miss"] = is_outside or OUTSIDE in summary
    return found


def _refused(ask, kind, words, name):
    for method in ("exact", "sampling"):
        try:
            ask(method=method, n=SAMPLED)
        except kind as error:
            if words in str(error):
                continue
        return {"not refused": 1}
    return {name: 1}


def agreement():
    counts = Counter()
    seeds = itertools.count()
    while counts["answered"] < MODELS:
        counts.update(compared(next(seeds)))
    for name in ("answered", "bounded", "impossible evidence", "opposed in three settings"):
        report(f"random questions: {name}", counts[name])
    for name in ("exact is wrong", "sampled is far off", "bounds miss", "not refused"):
        report(f"random questions: {name}", counts[name], at_most=0)
    report("random questions: coverage of the 95% interval", counts["covered"] / counts["varies"], at_least=0.93)


BINARY = SCM(
    frail=Bernoulli(0.3),
    treated=Bernoulli(lambda frail: 0.3 + 0.4 * frail),
    rests=Bernoulli(lambda frail, treated: 0.3 + 0.2 * frail + 0.35 * treated),
    alive=Bernoulli(lambda frail, treated, rests: 0.5 - 0.3 * frail + 0.1 * treated + 0.2 * rests),
)
CURVED = SCM(
    frail=Normal(),
    treated=False,
    rests=Linear({"frail": 0.5, "treated": 1}, Normal()),
    alive=Node(lambda frail, treated, rests, u: np.tanh(rests) * (1 + treated) - frail + u, Normal()),
)
WORLDS = {"held": {"treated": True, "rests": Under({"treated": False})}, "off": {"treated": False}}


def both_worlds_by_hand():
    rng = np.random.default_rng(0)
    frail = rng.random(UNITS) < 0.3
    rests = rng.random(UNITS) < 0.3 + 0.2 * frail
    luck = rng.random(UNITS)
    chance = 0.5 - 0.3 * frail + 0.2 * rests
    return luck < chance + 0.1, luck < chance


def difference_by_hand():
    held, off = both_worlds_by_hand()
    change = held.astype(np.int64) - off
    return change.mean(), change.std() / np.sqrt(UNITS)


def binary_by_hand():
    held, off = both_worlds_by_hand()
    saved = held & ~off
    share = np.count_nonzero(saved) / UNITS
    return share, np.sqrt(share * (1 - share) / UNITS)


def curved_by_hand():
    rng = np.random.default_rng(0)
    frail = rng.standard_normal(UNITS)
    rests = 0.5 * frail + rng.standard_normal(UNITS)
    luck = rng.standard_normal(UNITS)
    held, off = (np.tanh(rests) * (1 + treated) - frail + luck for treated in (1, 0))
    lost = np.maximum(off - held, 0)
    return lost.mean(), lost.std() / np.sqrt(UNITS)


def speed():
    jobs = {
        "binary": (BINARY, lambda held, off: held["alive"] & ~off["alive"], binary_by_hand),
        "difference": (BINARY, lambda held, off: held["alive"] - off["alive"], difference_by_hand),
        "continuous": (CURVED, lambda held, off: np.maximum(off["alive"] - held["alive"], 0), curved_by_hand),
    }
    for name, (model, function, by_hand) in jobs.items():

        def ours(threads, model=model, function=function):
            return model.expect(function, WORLDS, method="sampling", n=UNITS, threads=threads)

        assert abs(ours(1).value - by_hand()[0]) < 6 * by_hand()[1]  # A race counts only if the answers are the same.
        one, two, numpy = seconds(lambda ours=ours: ours(1), lambda ours=ours: ours(2), by_hand, repeats=60)
        report(f"nested, {name}: milliseconds, two threads", 1000 * two)
        report(f"nested, {name}: time / NumPy's, one thread", one / numpy, at_most=1.1)
        report(f"nested, {name}: time / NumPy's, two threads", two / numpy, at_most=1.1)


def sharing():
    """Eight worlds that differ only after a long chain, which the treatment starts."""
    chain = {f"x{step + 1}": Linear({f"x{step}": 0.8}, Normal()) for step in range(20)}
    model = SCM({"x0": Normal()} | chain, dose=0.0, y=lambda x20, dose: x20 * dose)

    def ask(count):
        worlds = {f"w{dose}": {"x0": 1.0, "dose": float(dose)} for dose in range(count)}
        return model.expect(lambda *each: sum(w["y"] for w in each), worlds, method="sampling", n=UNITS, threads=1)

    one, eight = seconds(lambda: ask(1), lambda: ask(8), repeats=5)
    report("eight worlds with 20 nodes in common: time / one world's", eight / one, at_most=1.5)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (speed, sharing, agreement)}
    print("| what | figure | target | |\n|---|---|---|---|")
    for part in sys.argv[1:] or parts:
        parts[part]()
