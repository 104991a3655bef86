"""Whether the audit of a deployed model is right in whole simulated studies, drawn at random with known truth.

`study_generator.rollouts` draws them, and shares no code with the audit. Without arguments this is the full run, and
it exits with 1 if a target is missed. To look into a seed, audit `draw_rollout(design, seed)`.
"""

import argparse
import sys
from collections import Counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measure import report
from scipy.stats import binomtest
from study_generator.rollouts import BROKEN, SOUND, draw_rollout

from audits.rollout import audit_rollout

FULL_RUN = 1_000
COVERAGE = {"at_least": 93, "at_most": 97}
ERRORS = ("missed", "needless")
OVERRULING = {"missed": "covered", "needless": "needless_covered"}
ENDS = {"alone": "the truth", "least": "the true lower bound", "most": "the true upper bound"}
# A kind of study is marked if an exact one-sided binomial test puts it outside the target at this level.
CLEARLY = 0.01


def holds(low, high, truth):
    return float(low - 1e-12 <= truth <= high + 1e-12)


def judge(study, audit):
    """What the audit said beside the truth. A mistake that this study gives no chance to make is NaN."""
    truth = study.truth
    name = "missed" if "missed" in truth else "outcome_change"
    found = getattr(audit, name)
    beneficial = float(audit.verdict == "beneficial")
    # With two errors, a model helps if neither rises and one falls.
    helps = study.worsening < 0
    row = {
        "verdict": audit.verdict,
        "truth": truth[name],
        "estimate": found.value,
        "low": found.low,
        "high": found.high,
        "covered": holds(found.low, found.high, truth[name]),
        "false_beneficial": np.nan if helps else beneficial,
        "true_beneficial": beneficial if helps else np.nan,
        "true_harmful": float(audit.verdict == "harmful") if study.worsening > 0 else np.nan,
        "detected": float(found.low > 0 if truth[name] > 0 else found.high < 0) if truth[name] else np.nan,
        "failed": "; ".join(check.name for check in audit.checks if check.state == "failed"),
        "withheld": float(bool(audit.withheld_by)),
        "safe": float(audit.safe_to_act),
        "false_safe": np.nan if helps else float(audit.safe_to_act),
    }
    if name == "missed":
        row["needless_covered"] = holds(audit.needless.low, audit.needless.high, truth["needless"])
        for error in ERRORS:
            interval = getattr(audit.advice_alone, error).interval
            for end in ENDS:
                row[f"{end}_{error}_covered"] = holds(*interval, truth[f"{end}_{error}"])
    return row


def run_study(design, seed, audit=audit_rollout):
    """One row of the results. Every table is valid, so whatever the audit raises is recorded as its fault."""
    study = draw_rollout(design, seed)
    row = {"design": design, "seed": seed, "flags": study.flags, "error": ""}
    try:
        found = audit(study.table, **study.arguments)
    except Exception as error:
        return row | {"error": f"{type(error).__name__}: {error}"}
    return row | judge(study, found)


def run_studies(design, seeds, jobs=1, audit=audit_rollout):
    return pd.DataFrame(Parallel(jobs)(delayed(run_study)(design, seed, audit) for seed in seeds))


def shares_of(design):
    """What to report: words, the column of the results, and the target in percent."""
    if design in BROKEN:
        return [
            ("coverage", "covered", {"at_most": 80}),
            ("a check withholds the advice", "withheld", {}),
            ("safe to act on, of models that do not help", "false_safe", {}),
        ]
    shares = [("coverage", "covered", COVERAGE)]
    if design == "overruling":
        shares = [(f"coverage of {name}", column, COVERAGE) for name, column in OVERRULING.items()]
        for error in ERRORS:
            shares += [
                (f"the model alone, {error}: the interval holds {what}", f"{end}_{error}_covered", {"at_least": 93})
                for end, what in ENDS.items()
            ]
    if design == "series":
        shares.append(("safe to act on", "safe", {"at_most": 0}))
    return [
        *shares,
        ("called beneficial, of models that do not help", "false_beneficial", {"at_most": 3.5}),
        ("called beneficial, of models that help", "true_beneficial", {}),
        ("called harmful, of models that harm", "true_harmful", {}),
        ("power: the interval shows the sign of an effect", "detected", {}),
        ("a check withholds the advice", "withheld", {"at_most": 10}),
    ]


def figures(design, results):
    """Each figure with its target, as the arguments of `report`."""
    answered = results[results["error"] == ""]
    rows = [(f"{design}: errors raised in {len(results):,} studies", len(results) - len(answered), {"at_most": 0})]
    if answered.empty:
        return rows
    for what, column, target in shares_of(design):
        values = answered[column]
        if values.count():
            words = f"{design}: {what}, % ({values.sum():,.0f} of {values.count():,})"
            rows.append((words, 100 * values.mean(), target))
    failures = Counter(name for names in answered["failed"] if names for name in names.split("; "))
    for name, count in failures.most_common():
        rows.append((f"{design}: the check of {name} fails, %", 100 * count / len(answered), {}))
    return rows


def is_met(figure, at_least=-np.inf, at_most=np.inf):
    return at_least <= figure <= at_most


def report_range(what, figure, **target):
    if len(target) < 2:
        report(what, figure, **target)
        return
    met = "met" if is_met(figure, **target) else "MISSED"
    print(f"| {what} | {figure:.3g} | {target['at_least']} to {target['at_most']} | {met} |", flush=True)


def coverage_in_words(covered):
    hits, studies = int(covered.sum()), len(covered)
    low = binomtest(hits, studies, COVERAGE["at_least"] / 100, "less").pvalue < CLEARLY
    high = binomtest(hits, studies, COVERAGE["at_most"] / 100, "greater").pvalue < CLEARLY
    return f"{100 * hits / studies:.1f} ({studies}){' LOW' * bool(low)}{' HIGH' * bool(high)}"


def print_kinds(results):
    """Coverage in percent, and the number of studies, for each kind of study in each sound design."""
    answered = results[(results["error"] == "") & results["design"].isin(list(SOUND))]
    if answered.empty:
        return
    kinds = answered.assign(kind=[[f"{flag}: {level}" for flag, level in each.items()] for each in answered["flags"]])
    table = kinds.explode("kind").groupby(["kind", "design"])["covered"].agg(coverage_in_words).unstack(fill_value="")
    print(f"\n| coverage, % (studies) | {' | '.join(table)} |\n|---|{'---|' * table.shape[1]}")
    for kind, *cells in table.itertuples():
        print(f"| {kind} | {' | '.join(cells)} |")


def print_errors(results):
    refused = results[results["error"] != ""]
    for (design, error), seeds in refused.groupby(["design", refused["error"].str[:120]])["seed"]:
        print(f"{design}, {len(seeds)} studies such as seed {seeds.iloc[0]}: {error}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=FULL_RUN, help="how many studies to draw of each design")
    parser.add_argument("--design", nargs="+", choices=[*SOUND, *BROKEN], help="only these designs")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first study")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--csv", help="a file for one row per study")
    options = parser.parse_args(arguments)

    every = []
    missed = False
    for design in options.design or [*SOUND, *BROKEN]:
        every.append(run_studies(design, range(options.first, options.first + options.studies), options.jobs))
        for what, figure, target in figures(design, every[-1]):
            report_range(what, figure, **target)
            missed |= not is_met(figure, **target)
    results = pd.concat(every, ignore_index=True)
    if options.csv:
        results.drop(columns="flags").join(pd.DataFrame(list(results["flags"]))).to_csv(options.csv, index=False)
    print_kinds(results)
    print_errors(results)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
