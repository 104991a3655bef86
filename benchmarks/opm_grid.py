"""A million OPM cases: the grid sweep against a scalar loop over fractions, in speed and in every classification."""

import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import numpy as np
from measure import peak_bytes, report, seconds

from scm.opm import sweep_grid

RATIOS = [Fraction(text) for text in ("1/5", "1/3", "1/2", "2/3", "1", "3/2", "2", "3", "4", "5")]
# Full of ties: ratios that cancel, absent effects, and a random historic policy whose gains and losses balance.
GRID: dict[str, list] = {
    "prevalence": [Fraction(step, 20) for step in (1, 2, 4, 6, 8, 10, 12, 14, 16, 18)],
    "baseline_risk": [Fraction(step, 20) for step in (1, 2, 4, 5, 8, 10, 12, 15, 16, 18)],
    "feature_odds_ratio": RATIOS,
    "treatment_odds_ratio": RATIOS,
    "interaction_odds_ratio": RATIOS,
    "historic": [(0, 0), (1, 1), (Fraction(1, 2), Fraction(1, 2)), (1, 0), (0, 1)],
    "good_outcome": [0, 1],
}


def scalar_loop() -> Iterator[tuple[int, ...]]:
    """Each case's treated group, harmed groups and signs of change, with no checks and no objects but fractions."""
    for share, risk, feature, treatment, interaction, historic, good in product(*GRID.values()):
        odds = risk / (1 - risk)
        risks = [each / (1 + each) for each in (odds, odds * feature, odds * treatment)]
        both = odds * feature * treatment * interaction
        untreated, treated = risks[:2], (risks[2], both / (1 + both))
        before = [untreated[x] + historic[x] * (treated[x] - untreated[x]) for x in (0, 1)]
        if before[0] == before[1]:
            yield -1, 0, 0, 0, 0
            continue
        high = int(before[1] > before[0])
        after = [treated[x] if x == high else untreated[x] for x in (0, 1)]
        shares, means, aucs = (1 - share, share), [], []
        for world in (before, after):
            ones = shares[high] * world[high]
            means.append(ones + shares[1 - high] * world[1 - high])
            aucs.append(ones / means[-1] - (shares[high] - ones) / (1 - means[-1]))  # 2 AUC - 1
        harmed = [after[x] < before[x] if good else after[x] > before[x] for x in (0, 1)]
        yield high, *harmed, *((new > old) - (new < old) for old, new in (aucs, means))


def main() -> None:
    def sweep() -> object:
        return sweep_grid(**GRID).to_frame()

    frame = sweep_grid(**GRID).to_frame()
    (early,) = seconds(sweep, repeats=3)
    start = time.perf_counter()
    truth: np.ndarray = np.fromiter(scalar_loop(), np.dtype((np.int8, 5)), len(frame))
    loop = time.perf_counter() - start
    (late,) = seconds(sweep, repeats=3)
    fast = min(early, late)

    found = np.column_stack(
        [frame["treated_group"].fillna(-1).to_numpy(int)]
        + [frame[f"harms_group_{group}"].fillna(False).to_numpy(int) for group in (0, 1)]
        + [np.sign(frame[name].fillna(0)) for name in ("auc_change", "outcome_change")]
    )
    differs = (found != truth).any(axis=1)
    differs |= frame["self_fulfilling"].fillna(True).to_numpy(bool) != (truth[:, 3] >= 0)
    report(f"OPM grid, {len(frame):,} cases to a DataFrame: times faster than fractions", loop / fast, at_least=100)
    report("OPM grid: cases classified differently", int(differs.sum()), at_most=0)
    report("OPM grid: cases with an exact tie", int((truth[:, 3:] == 0).any(axis=1).sum()))
    report("OPM grid: seconds", fast)
    report("OPM grid: peak megabytes", peak_bytes(sweep) / 1e6)


if __name__ == "__main__":
    main()
