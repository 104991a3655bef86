"""The stops of the tour. Each has a table of truth beside audit, and the numbers behind its picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from audits import UnaidedData
from audits.deferral import audit_deferral
from audits.opm import OPMAudit, audit_opm
from audits.prediction_sets import SetCurves
from scm.deferral import deferral_model
from scm.estimate import Estimate
from scm.opm import OPMModel, simulate_trial, true_effects
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model, true_harm
from scm.report.jsonable import jsonable
from scm.result import Result

EXPERTS = {"shared": "shared noise", "fresh": "fresh noise", "misled": "misled"}
SHOWN = 0.95
SETS_UNITS = 40_000
BOUNDS = ["harm_lower", "harm_upper", "harm_upper_paper"]
PATIENTS = 4000
REPEATS = 200
RADIOTHERAPY = OPMModel(
    p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
)
PREVENTION = OPMModel(
    p_x=[0.7, 0.3], untreated=[0.9, 0.5], treated=[0.92, 0.75], historic=0, threshold=0.7, treat="below", good_outcome=1
)
ALPHA = 0.02
DEFERRAL_UNITS = 20_000
HANDOVER_EFFECTS = {"unchanged": 0.0, "rattled": -1.5}
ASSUMPTIONS = ("Every case, person and patient here is simulated. None of these figures is about real people.",)


class SetsStop(NamedTuple):
    """One row per expert at the threshold shown, and each expert's `curves` over all thresholds."""

    table: pd.DataFrame
    curves: dict[str, pd.DataFrame]


def sets_stop(seed: int) -> SetsStop:
    """Three experts whom no unaided data can tell apart, and whom the same sets harm very differently."""
    thresholds = np.union1d(np.arange(0.4, 0.95, 0.05).round(2), [SHOWN, 0.97, 0.98, 0.99, 0.995, 0.999, 1])
    task = SimulatedTask(accuracy=0.8, human_accuracy=0.8, difficulty=0.2)
    curves = {}
    rows = []
    for name, title in EXPERTS.items():
        model = prediction_set_model(task, name)
        truth = true_harm(model, thresholds, n=SETS_UNITS, seed=seed).to_frame()
        audited = SetCurves(UnaidedData(**observe(model, SETS_UNITS, seed=seed))).at(thresholds)
        curve = pd.DataFrame({"true_harm": truth["harm"], "error": truth["harm_standard_error"]}).join(audited[BOUNDS])
        curves[title] = curve.set_index(thresholds)
        row = curve[thresholds == SHOWN].iloc[0]
        rows.append({"expert": title, **row.to_dict(), "truth_is": _place(row)})
    return SetsStop(pd.DataFrame(rows), curves)


def _place(row: pd.Series[float]) -> str:
    truth = row["true_harm"]
    if abs(truth - row["harm_lower"]) < 1e-9:
        return "identified"
    if truth > row["harm_upper_paper"]:
        return "above the bounds"
    if truth > row["harm_upper"]:
        return "above the tight bound"
    return "inside the bounds" if truth > row["harm_lower"] else "below the bounds"


class OPMStop(NamedTuple):
    """One row per policy. Where an interval missed the truth, `repeats` has those of that trial run again and again."""

    table: pd.DataFrame
    repeats: dict[str, pd.DataFrame]

    def miss_rate(self, policy: str) -> Estimate:
        """How often the repeated trials' intervals missed the truth."""
        return Estimate.of_mean(self.repeats[policy]["misses"].to_numpy())


def opm_stop(seed: int) -> OPMStop:
    """Two treatment policies, of which the one with the better AUC is the harmful one."""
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


class DeferralStop(NamedTuple):
    """One row per person at the certified threshold, and a `curve` of audited harm and each one's true harm."""

    table: pd.DataFrame
    curve: pd.DataFrame


def deferral_stop(seed: int) -> DeferralStop:
    """Deferral to a person whom the handover leaves unchanged, and to one whom it rattles."""
    data = UnaidedData(**observe(deferral_model(), DEFERRAL_UNITS, seed=seed))
    audit = audit_deferral(data, alpha=ALPHA)
    assert audit.certificate.low is not None
    others = np.quantile(data.scores.max(axis=1), np.linspace(0, 0.8, 17))
    audited = audit.at([audit.certificate.low, *others])
    curve = audited[["threshold", "rejection_rate", "harm"]].set_axis(["threshold", "deferred", "audited_harm"], axis=1)
    certified = curve.iloc[0].to_dict()
    rows = []
    for name, effect in HANDOVER_EFFECTS.items():
        truth = true_harm(deferral_model(handover_effect=effect), curve["threshold"], n=DEFERRAL_UNITS, seed=seed)
        curve[name] = truth.to_frame()["harm"]
        rows.append({"person": name, **certified, "true_harm": truth.harm[0].value})
    return DeferralStop(pd.DataFrame(rows), curve.iloc[1:])


@dataclass(frozen=True, repr=False, eq=False)
class Tour(Result):
    """What `causal-harm demo` shows."""

    sets: SetsStop
    opm: OPMStop
    deferral: DeferralStop

    def to_frame(self) -> pd.DataFrame:
        """The three tables, one under another."""
        tables = [table.assign(stop=name) for name, table in self._tables().items()]
        return pd.concat(tables, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """What `demo --json` prints."""
        missed = {name: self.opm.miss_rate(name) for name in self.opm.repeats}
        record = {**self._tables(), "opm_miss_rates": missed, "assumptions": ASSUMPTIONS}
        return {key: jsonable(value) for key, value in record.items()}

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"prediction_sets": self.sets.table, "opm": self.opm.table, "deferral": self.deferral.table}


def tour(seed: int = 0) -> Tour:
    """Simulate every stop."""
    return Tour(sets_stop(seed), opm_stop(seed), deferral_stop(seed))
