"""A world whose patients fall into the bands of a trial's score, with that trial's outcomes in each band and arm.

The rows have `score`, `usual`, `treatment`, `propensity` and `outcome`; with follow-up also `time` and `censored`.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from audits.inference.design import Design
from audits.inference.means import mean
from audits.inference.means import share as share_of
from audits.opm import OPMAudit, audit_opm
from audits.opm.arms import read_arms, read_chance, read_usual
from audits.opm.outcome import Outcome, read_outcome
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
    "`coupling`.",
    "People in one band of the score are alike, and each band's mean outcomes are the trial's, chance included. The "
    "true effect here is the trial's estimate, not the effect in real patients.",
)


def band_parameters(rows: pd.DataFrame, policy: TreatmentPolicy, *, numeric: bool) -> dict[str, object]:
    """The parameters of the model "opm" that have a value for each band."""
    bands = _bands(rows, policy)
    parameters: dict[str, object] = {
        "p_x": [len(band) / len(rows) for band in bands],
        "score": [_score(band, policy) for band in bands],
        "untreated": [mean_outcome(band, 0) for band in bands],
        "treated": [mean_outcome(band, 1) for band in bands],
        "historic": [float(band["usual"].iloc[0]) for band in bands],
        "propensity": [float(band["propensity"].mean()) for band in bands],
    }
    if numeric:
        parameters["spread"] = [_spread(band) for band in bands]
    return parameters


def mean_outcome(rows: pd.DataFrame, arm: int) -> float:
    """The mean outcome of these people, had all been in this arm. With follow-up it is Kaplan and Meier's risk."""
    members = rows[rows["treatment"] == arm]
    if "time" in members:
        return risk(members["time"], members["outcome"] == 1)
    chance = members["propensity"] if arm else 1 - members["propensity"]
    return float(np.average(members["outcome"], weights=1 / chance))


def risk(time: pd.Series[float], happened: pd.Series[bool]) -> float:
    """The chance that something has happened by the last time, where other rows were censored."""
    sample = stats.CensoredData.right_censored(time.to_numpy(), ~happened.to_numpy())
    return float(stats.ecdf(sample).cdf.probabilities[-1])


def _bands(rows: pd.DataFrame, policy: TreatmentPolicy) -> list[pd.DataFrame]:
    smaller_arm = int(rows["treatment"].value_counts().min())
    fewest = max(FEWEST_IN_ARM, smaller_arm // MOST_BANDS)
    if "time" in rows:
        # Enough that some of each band are followed to the horizon.
        fewest = math.ceil(fewest / max(1 - risk(rows["time"], rows["censored"]), 0.05))
    bands = []
    for _, alike in rows.groupby([policy.decide(rows["score"].to_numpy()), "usual"]):
        if alike["treatment"].nunique() < 2:
            raise InputError(
                f"Those with scores from {alike['score'].min():g} to {alike['score'].max():g} and the same usual care "
                f"({len(alike):,} in all) are all in one arm, so the trial cannot show their outcomes in the other."
            )
        bands += [band for _, band in alike.groupby(_band_numbers(alike, fewest))]
    return bands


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


def _spread(band: pd.DataFrame) -> float:
    """The standard deviation within arms."""
    deviations = band["outcome"] - band.groupby("treatment")["outcome"].transform("mean")
    return max(float(deviations.std(ddof=0)), 1e-9)


def world_like_trial(
    table: TableLike,
    *,
    treatment: str,
    outcome: str,
    historic: str,
    treat: str,
    score: str,
    good_outcome: int | None = None,
    higher_is: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    threshold: float | None = None,
    share: float | None = None,
    propensity: str | None = None,
    treated: object = None,
    control: object = None,
    seed: int = 0,
) -> FittedWorld:
    """Fit the model "opm" to a randomised trial. The arguments are those of `audit_opm`.

    Patients are put in bands of the score, none of which crosses the threshold. The parameters are plain numbers, so a
    scenario in this world can be saved as a file.

    Args:
        table: The trial, with one row for each person.
        treatment: The column of the arm that each person was randomised to.
        outcome: The column of the outcome. With `time`, it says whether the event happened.
        historic: Who is treated without the policy: "everyone", "nobody", or a column of what each would have got.
        treat: The side of the threshold that the policy treats, "above" or "below".
        score: The column of the model's score.
        good_outcome: The value of a binary outcome that people want, 1 or 0.
        higher_is: "better" or "worse", in place of `good_outcome`, for an outcome that is a number.
        time: The column of each person's follow-up time, if the outcome is an event.
        horizon: The time by which events count, in the units of `time`.
        threshold: The score at which the policy switches.
        share: In place of `threshold`, the share of people to treat.
        propensity: The column of each person's chance of treatment. None means that it was the same for everyone.
        treated: The treated arm's value in `treatment`, if that column is not binary.
        control: The control arm's value, likewise.
        seed: Fixes the large simulated trial that is set beside your data.

    Returns:
        The world, with its observable figures beside the trial's.

    Example:
        >>> from scenarios import world_like_trial
        >>> trial = {"drug": [0, 1] * 40, "risk": [0.2] * 40 + [0.8] * 40, "pain": [3, 2, 5, 4] * 20}
        >>> columns = {"treatment": "drug", "outcome": "pain", "higher_is": "worse", "score": "risk"}
        >>> world = world_like_trial(trial, **columns, historic="nobody", treat="above", threshold=0.5)
        >>> world.parameters["untreated"], world.parameters["treated"]
        ([4.0, 4.0], [3.0, 3.0])
    """
    table = as_table(table)
    numeric = higher_is is not None
    audit = partial(audit_opm, good_outcome=good_outcome, higher_is=higher_is, horizon=horizon, treat=treat, sweep=0)
    real = audit(
        table,
        treatment=treatment,
        outcome=outcome,
        time=time,
        score=score,
        historic=historic,
        threshold=threshold,
        share=share,
        propensity=propensity,
        treated=treated,
        control=control,
    )
    if time is not None and propensity is not None:
        raise InputError("A world cannot be fitted to event times with `propensity`. Fit one to each stratum.")
    policy = TreatmentPolicy(real.threshold, treat)
    read = partial(read_outcome, numeric=numeric, horizon=horizon, event=None, competing=())
    table, is_treated = read_arms(table, treatment, treated, control)
    rows = _rows(is_treated, read(table, outcome, time=time), table.numbers(score))
    rows["usual"] = read_usual(table, historic, is_treated)
    rows["propensity"] = 0.5 if propensity is None else read_chance(table, propensity)
    rows = rows.dropna(subset="outcome")

    parameters = band_parameters(rows, policy, numeric=numeric) | _follow_up(rows, horizon)
    parameters |= {"threshold": policy.threshold, "treat": treat, "n": len(rows)}
    if good_outcome is None:
        parameters["higher_is"] = higher_is
    else:
        parameters["good_outcome"] = int(good_outcome)
    if propensity is None:
        parameters["propensity"] = float(rows["treatment"].mean())

    large = MODELS["opm"].of(parameters | {"n": _CHECK_PEOPLE}).simulation(seed).observe(seed)
    assert isinstance(large, pd.DataFrame)
    simulated_time = None if time is None else "time"
    simulated = audit(
        large,
        treatment="treatment",
        outcome="outcome",
        time=simulated_time,
        score="score",
        historic="usual",
        threshold=policy.threshold,
        propensity=None if propensity is None else "propensity",
    )
    results = read(as_table(large), "outcome", time=simulated_time)
    simulated_rows = _rows(large["treatment"].to_numpy(), results, large["score"].to_numpy())
    warnings = []
    if missing := len(table) - len(rows):
        warnings.append(f"{missing:,} rows have no outcome, and the world leaves such people out.")
    return FittedWorld(
        "opm",
        parameters,
        _figures(rows, real, policy, numeric=numeric),
        _figures(simulated_rows, simulated, policy, numeric=numeric),
        _assumptions(numeric=numeric, followed=time is not None),
        tuple(warnings),
    )


def _follow_up(rows: pd.DataFrame, horizon: float | None) -> dict[str, object]:
    """Each arm's chance of being censored before the horizon."""
    if horizon is None:
        return {}
    untreated, treated = (risk(arm["time"], arm["censored"]) for _, arm in rows.groupby("treatment"))
    return {"horizon": float(horizon), "dropout": untreated, "dropout_treated": treated}


def _assumptions(*, numeric: bool, followed: bool) -> tuple[str, ...]:
    if numeric:
        return *_ASSUMPTIONS, "Outcomes in a band are normal, with the same spread in both arms."
    if followed:
        return *_ASSUMPTIONS, "Events and censoring come at steady rates, and censoring depends only on the arm."
    return _ASSUMPTIONS


def _rows(is_treated: np.ndarray, results: Outcome, score: np.ndarray) -> pd.DataFrame:
    rows = pd.DataFrame({"treatment": is_treated.astype(int), "outcome": results.values, "score": score})
    if results.follow_up is not None:
        rows = rows.assign(time=results.follow_up.time, censored=results.follow_up.censored)
    return rows


def _figures(rows: pd.DataFrame, audit: OPMAudit, policy: TreatmentPolicy, *, numeric: bool) -> dict[str, Estimate]:
    def measured(values: ArrayLike, *, is_share: bool = True) -> Estimate:
        array = np.asarray(values, float)
        return (share_of if is_share else mean)(array, Design(len(array)))

    figures = {
        "share in the treated arm": measured(rows["treatment"]),
        "share that the policy would treat": measured(policy.decide(rows["score"].to_numpy())),
    }
    for arm, name in ((1, "treated"), (0, "control")):
        members = rows[rows["treatment"] == arm]
        if "time" in rows:
            figures[f"events seen in the {name} arm"] = measured(members["outcome"])
            figures[f"share censored in the {name} arm"] = measured(members["censored"])
        else:
            figures[f"mean outcome in the {name} arm"] = measured(members["outcome"], is_share=not numeric)
    audited = {
        "change in the mean outcome": audit.outcome_change,
        "AUC before": audit.auc_before,
        "AUC after": audit.auc_after,
    }
    return figures | {name: found for name, found in audited.items() if found is not None}
