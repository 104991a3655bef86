"""Whether the audit of a treatment policy is right in whole simulated studies, drawn at random with known truth.

Each seed draws a design, a world in which the audit's assumptions hold, and one study of it. `study_generator` does
that, and shares no code with the audit. `python benchmarks/random_studies.py --studies 2000 --jobs 2` is the full run,
and it exits with 1 if a target is missed. To look into a seed, audit `study_generator.draw_study(seed)`.
"""

import argparse
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measure import report
from scipy.stats import binom
from study_generator import compatible_pairs, draw_flags, draw_study, pairs_of
from study_generator.flags import NEW_KINDS
from study_generator.judging import judge, judge_worth

from audits.opm import audit_opm

FULL_RUN = 2_000
FEWEST_MEETINGS = 12
# A pair is clearly below 90% if an exact one-sided binomial test says so at this level, with no correction.
CLEARLY = 0.01
WORST_PAIRS = 15
# The table by feature has a row for each level of these flags, and a column for each of these results.
FEATURES = ("rule", "also", "blanks", "weights", "target", "by")
BY_FEATURE = {
    "change": "covered",
    "before": "before_covered",
    "lottery": "lottery_covered",
    "curve": "curve_covered",
    "all outcomes": "outcomes_covered",
    "risk ratio": "ratio_covered",
    "falsely beneficial": "false_beneficial",
    "falsely beats lottery": "false_lottery",
}


def run_study(seed, audit=audit_opm):
    """One row of the results. Every study is valid, so whatever the audit raises is recorded as its fault."""
    study = draw_study(seed)
    row = {"seed": seed, **study.flags, "n": len(study.table), "error": ""}
    start = time.perf_counter()
    try:
        found = audit(study.table, **study.arguments)
    except Exception as error:
        row["error"] = f"{type(error).__name__}: {error}"
    else:
        row |= judge(study, found) | judge_worth(study, found)
    return row | {"seconds": time.perf_counter() - start}


def run_studies(seeds, jobs=1, audit=audit_opm):
    return pd.DataFrame(Parallel(jobs)(delayed(run_study)(seed, audit) for seed in seeds))


def fewest_meetings(seeds):
    """In how many of these studies the rarest compatible pair of flags meets."""
    meetings = Counter(pair for seed in seeds for pair in pairs_of(draw_flags(seed)))
    return min(meetings[pair] for pair in compatible_pairs())


def coverage_of(answered, groups_of):
    """The coverage in each group of flags that `groups_of` finds, and the p-value of its being 90% or more."""
    studies = Counter()
    covered = Counter()
    for seed, hit in zip(answered["seed"], answered["covered"], strict=True):
        for group in groups_of(draw_flags(seed)):
            name = " and ".join(f"{flag}: {level}" for flag, level in group)
            studies[name] += 1
            covered[name] += int(hit)
    table = pd.DataFrame({"studies": studies, "covered": covered})
    return table.assign(p=binom.cdf(table["covered"], table["studies"], 0.9))


def figures(results):
    """Each figure with its target, as the arguments of `report`. A target with a new kind has figures of its own."""
    answered = results[results["error"] == ""]
    rows = [("studies", len(results), {}), ("errors raised", len(results) - len(answered), {"at_most": 0})]
    if answered.empty:
        return rows
    missed = answered["kind_missed"]
    answered = answered[missed.isna()]
    kept = answered["withheld_by"] == ""
    shares = [
        ("coverage of the outcome change", answered["covered"], {"at_least": 93}),
        ("the same, where no verdict was lost", answered["covered"][kept], {"at_least": 93}),
        ("coverage of the outcome before", answered["before_covered"], {"at_least": 93}),
        ("coverage among those who gain treatment", answered["gained_covered"], {}),
        ("coverage among those who lose it", answered["lost_covered"], {}),
        ("coverage of the change in all bad events", answered["combined_covered"], {}),
        ("coverage of the gain over a lottery", answered["lottery_covered"], {"at_least": 93}),
        ("coverage of its whole curve", answered["curve_covered"], {"at_least": 93}),
        ("coverage of the gain over treating everyone", answered["everyone_covered"], {"at_least": 93}),
        ("coverage of the gain over treating nobody", answered["nobody_covered"], {"at_least": 93}),
        ("coverage of several outcomes at once", answered["outcomes_covered"], {"at_least": 93}),
        ("coverage of the risk ratio", answered["ratio_covered"], {"at_least": 93}),
        ("coverage in one subgroup", answered["subgroup_covered"], {"at_least": 93}),
        ("coverage among those with no score", answered["unscored_covered"], {"at_least": 93}),
        ("said to beat the lottery, of scores that do not", answered["false_lottery"], {"at_most": 3.5}),
        ("said to beat the lottery, of scores that do", answered["true_lottery"], {}),
        ("subgroups said to differ, where treatment does nothing", answered["false_difference"], {"at_most": 7}),
        ("called beneficial, of policies that do nothing or harm", answered["false_beneficial"], {"at_most": 3.5}),
        ("called beneficial, of policies that help", answered["true_beneficial"], {}),
        ("false certificates, where a threshold is beyond the margin", answered["false_certificate"], {"at_most": 7}),
        ("verdicts lost to a check or unidentified", ~kept, {"at_most": 10}),
        ("targets with a kind that the study lacks: not unidentified", missed, {"at_most": 5}),
        ("the same: the bounds hold the truth", results["covered"][results["kind_missed"].notna()], {"at_least": 93}),
    ]
    for what, values, target in shares:
        if values.count():
            rows.append((f"{what}, % ({values.sum():,.0f} of {values.count():,})", 100 * values.mean(), target))
    below = coverage_of(answered, pairs_of)["p"] < CLEARLY
    return [
        *rows,
        ("pairs of flags with coverage clearly below 90%", below.sum(), {"at_most": 0}),
        ("the truth's standard error over half the interval, at most", answered["truth_error"].max(), {"at_most": 0.1}),
        ("seconds for an audit, mean", results["seconds"].mean(), {}),
        ("seconds for an audit, at most", results["seconds"].max(), {}),
    ]


def is_met(figure, at_least=-np.inf, at_most=np.inf):
    return at_least <= figure <= at_most


def print_coverage(title, table):
    print(f"\n| {title} | covered | % | p of 90% or more |\n|---|---|---|---|")
    for name, studies, covered, p in table.itertuples():
        print(f"| {name} | {covered} of {studies} | {100 * covered / studies:.1f} | {p:.2g} |")


def print_counts(title, names):
    if len(names):
        print(f"\n| {title} | studies |\n|---|---|")
    for name, count in Counter(names).most_common():
        print(f"| {name} | {count} |")


def print_features(answered):
    """Bounds cover nearly always, so a target with a new kind counts only in its own row."""
    print("\n| feature | " + " | ".join(BY_FEATURE) + " |\n" + "|---" * (len(BY_FEATURE) + 1) + "|")
    for flag in FEATURES:
        studies = answered if flag == "target" else answered[~answered["target"].isin(NEW_KINDS)]
        for level, rows in studies.groupby(flag):
            cells = [f"{rows[column].sum():.0f} of {rows[column].count()}" for column in BY_FEATURE.values()]
            print(f"| {flag}: {level} | " + " | ".join(cells) + " |")


def print_details(results):
    answered = results[results["error"] == ""]
    print_counts("error", [error[:100] for error in results["error"] if error])
    if answered.empty:
        return
    reasons = [name for names in answered["withheld_by"].dropna() if names for name in names.split("; ")]
    print_counts("verdict lost to", reasons)
    print_features(answered)
    print_coverage("flag", coverage_of(answered, lambda flags: [[each] for each in flags.items()]).sort_index())
    print_coverage("worst pairs of flags", coverage_of(answered, pairs_of).nsmallest(WORST_PAIRS, "p"))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=FULL_RUN, help="how many studies to draw")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first study")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--csv", help="a file for one row per study")
    options = parser.parse_args(arguments)

    start = time.perf_counter()
    results = run_studies(range(options.first, options.first + options.studies), options.jobs)
    elapsed = time.perf_counter() - start
    if options.csv:
        results.to_csv(options.csv, index=False)
    planned = max(options.studies, FULL_RUN)
    meetings = fewest_meetings(range(options.first, options.first + planned))
    rows = figures(results)
    rows.append(("seconds in all", elapsed, {}))
    rows.append((f"meetings of the rarest pair in {planned:,} studies", meetings, {"at_least": FEWEST_MEETINGS}))
    for what, figure, target in rows:
        report(what, figure, **target)
    print_details(results)
    return int(not all(is_met(figure, **target) for _, figure, target in rows))


if __name__ == "__main__":
    sys.exit(main())
