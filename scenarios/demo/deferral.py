"""Deferral to a person whom the handover leaves unchanged, and to one whom it rattles."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from audits import UnaidedData
from audits.deferral import audit_deferral
from scm.deferral import deferral_model
from scm.prediction_sets import observe, true_harm

ALPHA = 0.02
UNITS = 20_000
HANDOVER_EFFECTS = {"unchanged": 0.0, "rattled": -1.5}


class DeferralStop(NamedTuple):
    """One row per person at the certified threshold, and a `curve` of audited harm and each one's true harm."""

    table: pd.DataFrame
    curve: pd.DataFrame


def deferral_stop(seed: int) -> DeferralStop:
    data = UnaidedData(**observe(deferral_model(), UNITS, seed=seed))
    audit = audit_deferral(data, alpha=ALPHA)
    assert audit.certificate.low is not None
    others = np.quantile(data.scores.max(axis=1), np.linspace(0, 0.8, 17))
    audited = audit.at([audit.certificate.low, *others])
    curve = audited[["threshold", "rejection_rate", "harm"]].set_axis(["threshold", "deferred", "audited_harm"], axis=1)
    certified = curve.iloc[0].to_dict()
    rows = []
    for name, effect in HANDOVER_EFFECTS.items():
        truth = true_harm(deferral_model(handover_effect=effect), curve["threshold"], n=UNITS, seed=seed)
        curve[name] = truth.to_frame()["harm"]
        rows.append({"person": name, **certified, "true_harm": truth.harm[0].value})
    return DeferralStop(pd.DataFrame(rows), curve.iloc[1:])
