"""The trial audit: the coverage of its intervals, and how far the seed moves it on a real trial."""

import numpy as np
import pandas as pd
from measure import DATA, report
from scipy import stats
from scipy.special import expit

from audits import read_table
from audits.opm import audit_opm
from scm import Normal
from scm.opm import OPMModel, simulate_trial
from scm.opm.metrics import weighted_auc

FEATURES = "age,female,consciousness,systolic_bp,atrial_fibrillation,infarct_visible,stroke_type,n_deficits"
TRIALS, PATIENTS = 1_000, 1_000


def stroke_trial() -> None:
    if not (DATA / "trials" / "ist.csv").exists():
        print("The IST data is absent, so its rows are left out; see docs/data.md.")
        return
    table, names = read_table(DATA / "trials" / "ist.csv"), FEATURES.split(",")
    columns = {"treatment": "aspirin", "outcome": "dead_or_dependent_6m", "features": names}

    def audit(seed: int = 0):
        return audit_opm(table, **columns, good_outcome=0, historic="all", treat="below", share=0.75, seed=seed)

    changes = [100 * audit(seed).outcome_change.value for seed in range(10)]
    for name, figure in (("least", min(changes)), ("mean", np.mean(changes)), ("most", max(changes))):
        report(f"IST outcome change in points over 10 seeds, {name}", figure)


def untreated(x: np.ndarray) -> np.ndarray:
    return expit(x - 0.8)


def coverage(name: str, *, chance=0.5, **options) -> None:
    """The truth is by quadrature. Under a share it is that of the population's own quantile."""
    model = OPMModel(features=Normal(), untreated=untreated, treated=expit, historic=1, good_outcome=1, threshold=0.4)
    x = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    kept = x > stats.norm.ppf(1 - options["share"]) if "share" in options else expit(x) > options["threshold"]
    before, after, weights = expit(x), np.where(kept, expit(x), untreated(x)), np.ones(len(x))
    truth = {"outcome_change": (after - before).mean()}
    truth |= {"auc_before": weighted_auc(x, before, weights), "auc_after": weighted_auc(x, after, weights)}
    truth["auc_change"] = truth["auc_after"] - truth["auc_before"]
    fixed = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "historic": "all", "treat": "above"}
    options.setdefault("score", "score")
    people, covered = simulate_trial(model, TRIALS * PATIENTS, propensity=chance), []
    for start in range(0, len(people), PATIENTS):
        audit = audit_opm(people.iloc[start : start + PATIENTS], **fixed, **options, sweep=0)
        covered.append({key: getattr(audit, key).low <= truth[key] <= getattr(audit, key).high for key in truth})
    for key, share in pd.DataFrame(covered).mean().items():
        report(
            f"Coverage of {key}, {name}: points away from 95% ({share:.1%})", abs(round(100 * share - 95, 6)), at_most=2
        )


if __name__ == "__main__":
    stroke_trial()
    coverage("threshold", threshold=0.4)
    coverage("share", share=0.75)
    coverage("arms of 4 to 1", chance=0.8, threshold=0.4)
    coverage("propensity column", chance=lambda x: 0.15 + 0.7 * expit(2 * x), threshold=0.4, propensity="propensity")
