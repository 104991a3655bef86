"""Two treatment policies, of which the one with the better AUC is the harmful one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from audits.opm import OPMAudit, audit_opm
from scm.estimate import Estimate
from scm.opm import OPMModel, simulate_trial, true_effects

PATIENTS = 4000
REPEATS = 200

RADIOTHERAPY = OPMModel(
    p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
)
PREVENTION = OPMModel(
    p_x=[0.7, 0.3], untreated=[0.9, 0.5], treated=[0.92, 0.75], historic=0, threshold=0.7, treat="below", good_outcome=1
)


class OPMStop(NamedTuple):
    """One row per policy. Where an interval missed the truth, `repeats` has those of that trial run again and again."""

    table: pd.DataFrame
    repeats: dict[str, pd.DataFrame]

    def miss_rate(self, policy: str) -> Estimate:
        """How often the repeated trials' intervals missed the truth."""
        return Estimate.of_mean(self.repeats[policy]["misses"].to_numpy())


def opm_stop(seed: int) -> OPMStop:
    rows = []
    repeats = {}
    for name, model in {"radiotherapy": RADIOTHERAPY, "prevention": PREVENTION}.items():
        truth = true_effects(model)
        audit = _audit(model, seed)
        interval = _interval(audit.outcome_change, truth.outcome_change)
        row = {"policy": name, "auc_before": truth.auc_before, "auc_after": truth.auc_after}
        rows.append({**row, **interval, "verdict": audit.verdict})
        if interval["misses"]:
            seeds = np.random.SeedSequence(seed).generate_state(REPEATS).tolist()
            changes = [_audit(model, each).outcome_change for each in seeds]
            repeats[name] = pd.DataFrame([_interval(each, truth.outcome_change) for each in changes])
    return OPMStop(pd.DataFrame(rows), repeats)


def _audit(model: OPMModel, seed: int) -> OPMAudit:
    return audit_opm(
        simulate_trial(model, PATIENTS, seed=seed),
        treatment="treatment",
        outcome="outcome",
        good_outcome=1,
        historic="usual",
        score="score",
        treat=model.treat,
        threshold=model.cutoff,
        sweep=0,
    )


def _interval(change: Estimate, truth: float) -> dict[str, float]:
    return {
        "true_change": truth,
        "audited_change": change.value,
        "low": change.low,
        "high": change.high,
        "misses": not change.low <= truth <= change.high,
    }
