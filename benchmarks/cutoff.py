"""How often the intervals, verdicts and checks of `audit cutoff` are right, in simulated worlds drawn at random."""

import argparse

import numpy as np
import pandas as pd
from cutoff_worlds import KINDS, draw_world
from measure import report

from audits.cutoff import audit_cutoff
from scm import InputError

TESTS = ("side of the threshold", "bunching", "heaped scores", "covariates", "missing outcomes", "stability")
SORTED_WORLDS = 600
HEAPED_WORLDS = 200


def judge(seed, **fixed):
    """One world's kind, and how the audit did in it. What does not apply is NaN."""
    world = draw_world(seed, **fixed)
    try:
        audit = audit_cutoff(world.table, **world.arguments)
    except InputError as error:
        return world.kind | {"refused": str(error)}
    change, compliers = audit.outcome_change, audit.among_compliers
    found = {
        "refused": "",
        "method": audit.method,
        "covered": float(change.low <= world.jump <= change.high),
        "compliers covered": np.nan,
        "compliers told": float(compliers is not None) if audit.treatment else np.nan,
        "false beneficial": float(audit.verdict == "beneficial") if world.kind["effect"] == "none" else np.nan,
        "harm called beneficial": float(audit.verdict == "beneficial") if world.kind["effect"] == "harms" else np.nan,
        "withheld": float(bool(audit.withheld_by)),
    }
    if compliers is not None:
        found["compliers covered"] = float(compliers.low <= world.among_compliers <= compliers.high)
    states = {check.name: {"passed": 0.0, "failed": 1.0}.get(check.state, np.nan) for check in audit.checks}
    if not audit.n_missing:
        states["missing outcomes"] = np.nan
    return world.kind | found | {f"{name} failed": states[name] for name in TESTS}


def run_worlds(seeds, **fixed):
    return pd.DataFrame([judge(seed, **fixed) for seed in seeds])


def covers_a_sharp_bend(seed):
    """A hard case: 2,000 rows with little noise, on curves of the fifth degree that bend sharply at the threshold."""
    rng = np.random.default_rng(seed)
    score = 2 * rng.beta(2, 4, 2_000) - 1
    below = np.polyval([7.33, 21.54, 20.21, 7.18, 1.27, 0], score)
    above = np.polyval([3.56, -9.01, 7.99, -3, 0.84, 0], score)
    table = {"score": score, "outcome": np.where(score > 0, above, below) + rng.normal(0, 0.13, len(score))}
    audit = audit_cutoff(table, score="score", threshold=0, treat="above", outcome="outcome", higher_is="better")
    return audit.outcome_change.low <= 0 <= audit.outcome_change.high


def by_kind(results, columns, kinds):
    """Percentages for each level of each kind, as Markdown."""
    lines = [f"| kind | worlds | {' | '.join(columns)} |", "|---" * (len(columns) + 2) + "|"]
    for kind in kinds:
        for level, rows in results.groupby(kind):
            cells = ["" if rows[name].isna().all() else f"{100 * rows[name].mean():.1f}" for name in columns]
            lines.append(f"| {kind}: {level} | {len(rows):,} | {' | '.join(cells)} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=1_000, help="how many worlds to draw")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.worlds)

    results = run_worlds(seeds)
    report("Worlds refused", (results["refused"] != "").sum())
    for name in ("covered", "compliers covered"):
        report(f"Intervals, {name}, %", 100 * results[name].mean(), at_least=93)
        report(f"Intervals, {name}, %", 100 * results[name].mean(), at_most=97)
    report("No effect, called beneficial, %", 100 * results["false beneficial"].mean(), at_most=3.5)
    report("Harm, called beneficial, %", 100 * results["harm called beneficial"].mean(), at_most=2.5)
    for name in TESTS:
        report(f"False alarms of the check of {name}, %", 100 * results[f"{name} failed"].mean(), at_most=2)
    report("Worlds in which any check withholds a benefit, %", 100 * results["withheld"].mean())
    report("Intervals that cover under a sharp bend, %", 100 * np.mean([covers_a_sharp_bend(each) for each in seeds]))
    columns = ["covered", "compliers covered", "compliers told", "false beneficial", "bunching failed"]
    print("", by_kind(results, columns, [*KINDS, "method"]), sep="\n")

    broken = run_worlds(seeds[:SORTED_WORLDS], sorting=0.6, effect="none", covariates=False, compliance="sharp")
    print("\nNo effect, and 60% of the fitter people just short of the threshold cross it:\n")
    print(by_kind(broken, ["covered", "bunching failed", "withheld", "false beneficial"], ["rows", "scores"]))

    plain = {"effect": "none", "covariates": False, "compliance": "sharp"}
    odd = [run_worlds(seeds[:HEAPED_WORLDS], odd_heaps=0.7, scores=each, **plain) for each in ("heaped", "default")]
    print("\nNo effect, and those with a rounded or default score do worse:\n")
    print(by_kind(pd.concat(odd), ["covered", "heaped scores failed", "false beneficial"], ["rows", "scores"]))


if __name__ == "__main__":
    main()
