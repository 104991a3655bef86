"""L2loRe on the paper's six data sets: held-out figures, as means over five splits. It takes about six minutes.

python benchmarks/abstention.py [--max-rows N] [DATA_SET ...]

The tables are read from the folder `tabular` of $CAUSAL_HARM_DATA; see docs/data.md.
"""

import argparse

import pandas as pd
from measure import DATA, report

from audits.abstention import AbstentionAudit
from scenarios.papers.l2lore import find_data_sets, reproduce_l2lore

FOLDER = DATA / "tabular"
SEEDS = range(5)


def figures(audit: AbstentionAudit) -> dict[str, float]:
    at_40 = audit.curves(0.4).iloc[0]
    return {
        "found": audit.figures["counterfactual_rate"].value,
        "accuracy": audit.figures["base_accuracy"].value,
        "at 40%: distance": at_40["distance"],
        "at 40%: top score": at_40["top_score"],
        **{f"area: {rule}": audit.comparison.areas[rule].value for rule in ("distance", "top_score", "combined")},
        "beats both": audit.comparison.combined_beats_both,
    }


def main(names: list[str], max_rows: int) -> None:
    if not names:
        print(f"Skipped: {FOLDER} holds none of the data sets.")
        return
    means = {}
    for name in names:
        audits = (reproduce_l2lore(FOLDER, seed=seed, max_rows=max_rows, names=[name]).audits[name] for seed in SEEDS)
        splits = pd.DataFrame(map(figures, audits))
        means[name] = mean = splits.mean()
        mean["standard error of the gap"] = (splits["area: distance"] - splits["area: top_score"]).sem()
        found, gap = (0.85, 0.035) if name == "adult" else (0.95, 0.02)
        gain, top = 100 * (mean["at 40%: distance"] - mean["accuracy"]), mean["area: top_score"]
        report(f"{name}: share of rows with a verified counterfactual", mean["found"], at_least=found)
        report(f"{name}: points of accuracy gained at 40% rejection", gain, at_least=3)
        report(f"{name}: risk-coverage area, distance less top score", mean["area: distance"] - top, at_most=gap)
        report(f"{name}: risk-coverage area, combined less top score", mean["area: combined"] - top, at_most=0)
    table = pd.DataFrame(means).T
    combined = (table["area: combined"] - table["area: top_score"]).mean()
    report("all data sets: risk-coverage area, combined less top score", combined, at_most=0)
    print("\n| data | " + " | ".join(table.columns) + " |\n" + "|---" * (table.shape[1] + 1) + "|")
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join(f"{value:.4f}" for value in row) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(find_data_sets(FOLDER)))
    parser.add_argument("--max-rows", type=int, default=500, help="tuning rows, and test rows, of each split")
    main(**vars(parser.parse_args()))
