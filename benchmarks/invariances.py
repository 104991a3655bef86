"""Whether another way to write the same simulated study moves any audit's answer, over many seeds.

The cases and the changes are in `invariance_suite`, and the tests run them on one seed. Words pick some cases:
`python benchmarks/invariances.py --seeds 50 opm logs`. It exits with 1 if a target is missed.
"""

import argparse
import sys
from collections import Counter
from functools import partial

from invariance_suite import CASES, changes_for, faults_of_change, faults_of_checks
from invariance_suite.compare import BEYOND_CHANCE
from joblib import Parallel, delayed
from measure import report

# Where an estimate may move by chance, chance alone can pass the tolerance in this percentage of seeds.
MOST_BY_CHANCE = 5


def faults_at(name, seed):
    """The faults of each comparison of one case. A variant that is refused is a fault too."""
    case = CASES[name]
    comparisons = {change: partial(faults_of_change, case, change) for change in changes_for(case)}
    comparisons["checks"] = partial(faults_of_checks, case)
    found = {}
    for what, compare in comparisons.items():
        try:
            found[what] = compare(seed)
        except Exception as error:
            found[what] = [f"{type(error).__name__}: {error}"]
    return found


def failures(runs):
    """How many comparisons have a fault that chance cannot explain, and the worst percentage of the other kind."""
    strict = 0
    loose = Counter()
    for run in runs:
        for what, faults in run.items():
            strict += any(BEYOND_CHANCE not in fault for fault in faults)
            loose[what] += any(BEYOND_CHANCE in fault for fault in faults)
    return strict, 100 * max(loose.values()) / len(runs)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases with one of these in their name")
    parser.add_argument("--seeds", type=int, default=20, help="how many tables to draw for each case")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    options = parser.parse_args(arguments)

    seeds = range(options.first, options.first + options.seeds)
    lines = []
    missed = False
    for name in CASES:
        if options.words and not any(word in name for word in options.words):
            continue
        runs = Parallel(options.jobs)(delayed(faults_at)(name, seed) for seed in seeds)
        strict, loose = failures(runs)
        report(f"{name}: comparisons that failed outright", strict, at_most=0)
        report(f"{name}: seeds beyond chance under its worst change, %", loose, at_most=MOST_BY_CHANCE)
        missed |= strict > 0 or loose > MOST_BY_CHANCE
        for seed, run in zip(seeds, runs, strict=True):
            lines += [f"{name}, {what}, seed {seed}: {faults[0]}" for what, faults in run.items() if faults]
    print("", *lines, sep="\n")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
