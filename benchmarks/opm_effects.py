"""How often the audit's other figures hold the truth of an `OPMModel` in which treatment does something.

Run it with the number of simulated studies for each world. Intervals should hold 95% of the time, and bounds and
certificates at least that often.
"""

import sys

import pandas as pd
from measure import report
from scipy.special import expit

from audits.opm import audit_opm
from scm import Normal
from scm.opm import OPMModel, simulate_records, simulate_trial, true_effects

PEOPLE = 1_000
SMOOTH = {"features": Normal(), "untreated": expit, "treated": lambda x: expit(1.3 * x - 0.6), "score": expit}
SMOOTH |= {"good_outcome": 0, "threshold": 0.5}
COLUMNS = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 0, "score": "score", "sweep": 0}
COLUMNS |= {"treat": "above", "threshold": 0.5}
EVENTS = {"time": "time", "horizon": 1}


def holding(name, model, simulate, studies, **options):
    """The margin is just under the true worsening, so to certify the audited threshold is an error."""
    truth = true_effects(model, n=2_000_000)
    wanted = {key: getattr(truth, key) for key in ("outcome_change", "gained", "lost", "auc_before", "auc_after")}
    wanted["individuals_harmed"] = truth.individuals_harmed
    margin = 0.999 * truth.outcome_change if truth.outcome_change > 0 else None
    held = []
    for seed in range(studies):
        audit = audit_opm(simulate(seed), **COLUMNS, **options, margin=margin)
        found = {key: getattr(audit, key) for key, value in wanted.items() if value is not None}
        held.append({key: each.low <= wanted[key] <= each.high for key, each in found.items() if each is not None})
        if margin is not None:
            held[-1]["margin"] = audit.threshold not in audit.certificate
    for key, share in pd.DataFrame(held).astype(float).mean().items():
        report(f"{name}: {key} holds, %", 100 * share)


def main(studies):
    censored = OPMModel(**SMOOTH, historic=1, horizon=1, dropout=0.4)
    holding(
        "Censoring",
        censored,
        lambda seed: simulate_trial(censored, PEOPLE, seed=seed),
        studies,
        historic="all",
        **EVENTS,
    )
    wards = OPMModel(**SMOOTH, historic=1, icc=0.03)
    design = {"clusters": 10, "randomise": "clusters"}
    options = {"historic": "all", "cluster": "cluster"}
    holding("10 clusters", wards, lambda seed: simulate_trial(wards, PEOPLE, **design, seed=seed), studies, **options)
    care = OPMModel(**SMOOTH, historic=lambda x: expit(-0.8 * x))
    options = {"historic": "given", "confounders": ["x"]}
    holding("Care as given", care, lambda seed: simulate_records(care, PEOPLE, seed=seed), studies, **options)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
