"""Logs from few or unequal clusters with a rare outcome that does not change: coverage, and false trends."""

import numpy as np
from measure import report

from audits.opm import audit_logs

STUDIES = 400

# The clusters before and after (None for the same ones), the risk, and the spread of the logarithm of a cluster's size.
DESIGNS = {
    "25 clusters before and 5 after, risk 3%": (25, 5, 0.03, 0.4),
    "5 clusters before and 25 after, risk 3%": (5, 25, 0.03, 0.4),
    "25 clusters before and 5 after, risk 0.5%": (25, 5, 0.005, 0.4),
    "15 very unequal clusters in each period, risk 3%": (15, 15, 0.03, 1.2),
    "The same 6 unequal clusters in both periods, risk 3%": (6, None, 0.03, 1.0),
}


def logs(before: int, after: int | None, risk: float, spread: float, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    count = before + (after or 0)
    ward = np.repeat(np.arange(count), 10 + np.rint(rng.lognormal(5, spread, count)).astype(int))
    later = rng.random(len(ward)) < 0.5 if after is None else ward >= before
    dead = rng.random(len(ward)) < risk * rng.gamma(0.5, 2, count)[ward]
    return {"ward": ward, "period": later, "treated": later, "dead": dead}


if __name__ == "__main__":
    columns = {"period": "period", "treatment": "treated", "outcome": "dead", "cluster": "ward"}
    for what, design in DESIGNS.items():
        tables = (logs(*design, seed) for seed in range(STUDIES))
        found = [audit_logs(table, **columns, good_outcome=0) for table in tables if table["dead"].any()]
        covered = np.mean([each.outcome_change.low <= 0 <= each.outcome_change.high for each in found])
        withheld = np.mean([bool(each.withheld_by) for each in found])
        report(f"{what}: coverage (a decisive check failed in {withheld:.3f})", covered, at_least=0.93)
        report(f"{what}: called better", np.mean([each.trend == "better" for each in found]), at_most=0.04)
