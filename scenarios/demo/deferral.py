"""Deferral to a person whom the handover leaves unchanged, and to one whom it rattles."""

from typing import Any

import numpy as np
import pandas as pd

from audits import UnaidedData
from audits.deferral import audit_deferral
from scenarios.demo.stop import Stop
from scm.deferral import deferral_model
from scm.plotting import HARM, MAIN, SAFE, axes
from scm.prediction_sets import observe, true_harm
from scm.report import Plot

ALPHA, UNITS = 0.02, 20_000


def deferral_stop(seed: int) -> Stop:
    models = {"unchanged": deferral_model(), "rattled": deferral_model(handover_effect=-1.5)}
    data = UnaidedData(**observe(deferral_model(), UNITS, seed=seed))
    audit = audit_deferral(data, alpha=ALPHA)
    assert audit.certificate.low is not None
    curve = audit.at([audit.certificate.low, *np.quantile(data.scores.max(axis=1), np.linspace(0, 0.8, 17))])
    truths = {
        name: true_harm(model, curve["threshold"], n=UNITS, seed=seed).to_frame() for name, model in models.items()
    }
    chosen = {
        "threshold": curve["threshold"][0],
        "deferred": curve["rejection_rate"][0],
        "audited_harm": curve["harm"][0],
    }
    rows = [{"person": name, **chosen, "true_harm": truth["harm"][0]} for name, truth in truths.items()]

    def draw(ax: Any) -> None:
        axes(ax).plot(curve["rejection_rate"][1:], curve["harm"][1:], color=MAIN, label="audited harm")
        for (name, truth), colour in zip(truths.items(), (SAFE, HARM), strict=True):
            ax.plot(curve["rejection_rate"][1:], truth["harm"][1:], "o", color=colour, label=f"true harm, {name}")
        ax.set(xlabel="share of cases deferred to the person", ylabel="share of cases harmed")
        ax.legend(fontsize=8)

    return Stop(
        "deferral",
        "An abstaining classifier",
        "A classifier answers what it is sure of, and a person gets the rest. Harm is a case that the person alone "
        f"would have got right and the system gets wrong. The audit finds the lowest threshold that keeps it "
        f"within {ALPHA}.",
        pd.DataFrame(rows),
        "That is exact if being handed a case changes nothing. A person whom the handover rattles is harmed unseen.",
        Plot(draw, "The same audit, for two people who answer alike when alone.", (8, 3.4)),
    )
