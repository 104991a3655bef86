"""Two treatment policies, of which the one with the better AUC is the harmful one."""

import numpy as np
import pandas as pd

from audits.opm import audit_opm
from scenarios.demo.stop import Stop
from scm.opm import OPMModel, simulate_trial, true_effects
from scm.plotting import HARM, MAIN, MUTED, axes
from scm.report import Plot

PATIENTS = 4000


def opm_stop(seed: int) -> Stop:
    cases = {
        "radiotherapy": OPMModel(
            p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
        ),
        "prevention": OPMModel(
            p_x=[0.7, 0.3],
            untreated=[0.9, 0.5],
            treated=[0.92, 0.75],
            historic=0,
            threshold=0.7,
            treat="below",
            good_outcome=1,
        ),
    }
    rows = []
    for name, model in cases.items():
        truth, trial = true_effects(model), simulate_trial(model, PATIENTS, seed=seed)
        audit = audit_opm(
            trial,
            treatment="treatment",
            outcome="outcome",
            good_outcome=1,
            historic="usual",
            score="score",
            treat=model.treat,
            threshold=model.cutoff,
        )
        change = audit.outcome_change
        row = {"policy": name, "auc_before": truth.auc_before, "auc_after": truth.auc_after}
        row |= {
            "true_change": truth.outcome_change,
            "audited_change": change.value,
            "low": change.low,
            "high": change.high,
        }
        rows.append(row | {"verdict": audit.verdict})
    table = pd.DataFrame(rows)

    def draw(grid: np.ndarray) -> None:
        left, right, places = axes(grid[0, 0]), axes(grid[0, 1]), range(len(table))
        left.bar(table["policy"], table["auc_after"] - table["auc_before"], 0.5, color=MUTED)
        errors = [table["audited_change"] - table["low"], table["high"] - table["audited_change"]]
        right.errorbar(
            table["policy"], table["audited_change"], errors, fmt="o", color=MAIN, label="audit, 95% interval"
        )
        right.plot(places, table["true_change"], "_", color=HARM, markersize=40, markeredgewidth=2, label="truth")
        for ax, title in ((left, "change in AUC"), (right, "change in survival")):
            ax.axhline(0, color=MUTED, linewidth=0.8)
            ax.set(ylabel=title, xlim=(-0.6, 1.6))
        right.legend(fontsize=8, markerscale=0.5)

    return Stop(
        "opm",
        "Treatment by predicted outcome",
        "A model predicts survival, and comes to decide who is treated. Radiotherapy is withdrawn from those with a "
        "poor outlook, who are the ones it helped; a preventive drug is newly given to them. The audit sees a "
        f"simulated randomised trial of {PATIENTS:,} patients, and estimates the change in survival. "
        "Its 95% interval misses the truth in one trial of twenty.",
        table,
        "The harmful policy is the one whose AUC rises: a self-fulfilling prophecy. AUC alone cannot tell.",
        Plot(draw, "AUC and survival move in opposite directions.", (9, 3.2), (1, 2)),
    )
