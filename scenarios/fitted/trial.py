"""A world whose patients fall into the bands of a trial's score, with that trial's outcomes in each band and arm."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
import pandas as pd

from audits.inference.design import Design
from audits.inference.means import share as share_of
from audits.opm import OPMAudit, audit_opm
from audits.opm.study import read_arms, read_chance, read_usual
from audits.tables import TableLike, as_table
from scenarios.fitted.result import FittedWorld
from scenarios.models import MODELS
from scm.errors import InputError
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy, exceeds

MOST_BANDS = 40
FEWEST_IN_ARM = 15

_CHECK_PEOPLE = 200_000
_ASSUMPTIONS = (
    "No trial shows one person's two outcomes. Here the same luck decides both, which harms fewest. Vary that with "
    "the parameter coupling.",
    "People in one band of the score are alike, and each band's outcome rates are the trial's, chance included. The "
    "true effect here is the trial's estimate, not the effect in real patients.",
)


def world_like_trial(
    table: TableLike,
    *,
    treatment: str,
    outcome: str,
    good_outcome: int,
    historic: str,
    treat: str,
    score: str,
    threshold: float | None = None,
    share: float | None = None,
    propensity: str | None = None,
    treated: object = None,
    control: object = None,
    seed: int = 0,
) -> FittedWorld:
    """Fit the model "opm" to a randomised trial with a binary outcome. The arguments are those of `audit_opm`.

    Patients are put in bands of the score, none of which crosses the threshold. The parameters are plain numbers, so a
    scenario in this world can be saved as a file.
    """
    table = as_table(table)
    audit = partial(audit_opm, good_outcome=good_outcome, treat=treat, sweep=0)
    real = audit(
        table,
        treatment=treatment,
        outcome=outcome,
        score=score,
        historic=historic,
        threshold=threshold,
        share=share,
        propensity=propensity,
        treated=treated,
        control=control,
    )
    policy = TreatmentPolicy(real.threshold, treat)
    table, is_treated = read_arms(table, treatment, treated, control)
    columns = {
        "treatment": is_treated.astype(int),
        "outcome": table.binary(outcome, allow_missing=True),
        "score": table.numbers(score),
        "usual": read_usual(table, historic, is_treated),
        "propensity": 0.5 if propensity is None else read_chance(table, propensity),
    }
    rows = pd.DataFrame(columns).dropna(subset="outcome")
    parameters = _bands(rows, policy)
    parameters |= {"threshold": policy.threshold, "treat": treat, "good_outcome": int(good_outcome), "n": len(rows)}
    if propensity is None:
        parameters["propensity"] = float(rows["treatment"].mean())

    large = MODELS["opm"].of(parameters | {"n": _CHECK_PEOPLE}).simulation(seed).observe(seed)
    assert isinstance(large, pd.DataFrame)
    simulated = audit(
        large,
        treatment="treatment",
        outcome="outcome",
        score="score",
        historic="usual",
        threshold=policy.threshold,
        propensity=None if propensity is None else "propensity",
    )
    warnings = []
    if missing := len(table) - len(rows):
        warnings.append(f"{missing:,} rows have no outcome. The world has no dropout, and leaves them out.")
    in_data = _figures(rows, real, policy)
    return FittedWorld("opm", parameters, in_data, _figures(large, simulated, policy), _ASSUMPTIONS, tuple(warnings))


def _bands(rows: pd.DataFrame, policy: TreatmentPolicy) -> dict[str, object]:
    """The parameters that have a value for each band."""
    fewest = max(FEWEST_IN_ARM, int(rows["treatment"].value_counts().min()) // MOST_BANDS)
    bands = []
    for _, alike in rows.groupby([policy.decide(rows["score"].to_numpy()), "usual"]):
        if alike["treatment"].nunique() < 2:
            raise InputError(
                f"Those with scores from {alike['score'].min():g} to {alike['score'].max():g} and the same usual care "
                f"({len(alike):,} in all) are all in one arm, so the trial cannot show their outcomes in the other."
            )
        bands += [band for _, band in alike.groupby(_band_numbers(alike, fewest))]
    return {
        "p_x": [len(band) / len(rows) for band in bands],
        "score": [_score(band, policy) for band in bands],
        "untreated": [_rate(band, 0) for band in bands],
        "treated": [_rate(band, 1) for band in bands],
        "historic": [float(band["usual"].iloc[0]) for band in bands],
        "propensity": [float(band["propensity"].mean()) for band in bands],
    }


def _band_numbers(rows: pd.DataFrame, fewest: int) -> pd.Series[int]:
    """A band ends as soon as it has `fewest` people in each arm. What is left over joins the last."""
    counts = pd.crosstab(rows["score"], rows["treatment"])
    so_far = counts.cumsum().to_numpy()
    ends = []
    before = np.zeros(2, int)
    while (so_far[-1] - before).min() >= 2 * fewest:
        end = max(int(np.searchsorted(so_far[:, arm], before[arm] + fewest)) for arm in (0, 1))
        if (so_far[-1] - so_far[end]).min() < fewest:
            break
        ends.append(counts.index[end])
        before = so_far[end]
    return pd.Series(np.searchsorted(ends, rows["score"]), index=rows.index)


def _score(band: pd.DataFrame, policy: TreatmentPolicy) -> float:
    """The band's mean score. Rounding, or scores of lower precision, must not take it across the threshold."""
    scores = band["score"].to_numpy()
    mean = float(scores.astype(float).mean())
    if exceeds(scores[0], policy.threshold):
        return max(mean, math.nextafter(policy.threshold, math.inf))
    return min(mean, policy.threshold)


def _rate(band: pd.DataFrame, arm: int) -> float:
    members = band[band["treatment"] == arm]
    chance = members["propensity"] if arm else 1 - members["propensity"]
    return float(np.average(members["outcome"], weights=1 / chance))


def _figures(rows: pd.DataFrame, audit: OPMAudit, policy: TreatmentPolicy) -> dict[str, Estimate]:
    treated = rows["treatment"] == 1
    shares = {
        "share in the treated arm": treated.to_numpy(),
        "share that the policy would treat": policy.decide(rows["score"].to_numpy()),
        "outcome rate in the treated arm": rows.loc[treated, "outcome"].to_numpy(),
        "outcome rate in the control arm": rows.loc[~treated, "outcome"].to_numpy(),
    }
    figures = {name: share_of(values.astype(float), Design(len(values))) for name, values in shares.items()}
    audited = {
        "change in the outcome rate": audit.outcome_change,
        "AUC before": audit.auc_before,
        "AUC after": audit.auc_after,
    }
    return figures | {name: found for name, found in audited.items() if found is not None}
