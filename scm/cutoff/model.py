"""The SCM of a threshold on a risk score, its records, and the true effects at the threshold."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Node
from scm.noise import Normal, Uniform
from scm.policy import exceeds

if TYPE_CHECKING:
    import pandas as pd

MIDDLE = 50.0
SPREAD = 15.0
"""The mean and the standard deviation of the score."""
NUDGE = 5.0
"""How far below the threshold a score can be and still be nudged across it."""
USUAL_AGE = 65


def cutoff_model(
    *,
    threshold: float = 60.0,
    effect: float = -0.8,
    effect_slope: float = 0.0,
    risk_slope: float = 1.0,
    always_treated: float = 0.0,
    never_treated: float = 0.0,
    point: float = 0.0,
    sorting: float = 0.0,
) -> SCM:
    """Patients with a risk score that nobody acts on. Under `model.do(deployed=True)`, high scores are treated.

    The outcome is `died`. One uniform noise decides it in every world, so treatment moves a patient only in the
    direction of its effect: the coupling is monotone. `frailty` raises the risk, and is not recorded.

    Args:
        threshold: Scores above it are flagged for treatment. Scores are normal, with mean 50 and deviation 15.
        effect: What treatment adds to the log-odds of death at the threshold.
        effect_slope: How much that grows with each deviation of the score.
        risk_slope: How much the log-odds of death grow with each deviation of the score.
        always_treated: The share, the frailest, who are treated whatever their score.
        never_treated: The share, the least frail, who never are.
        point: Scores are rounded to multiples of this. With 0 they are not rounded.
        sorting: Once the rule is deployed, the chance that a patient of less than average frailty, up to 5 below the
            threshold, is recorded as above it. This breaks the audit's assumption.

    Returns:
        The model of one patient, before the rule is deployed.

    Example:
        >>> from scm.cutoff import cutoff_model
        >>> model = cutoff_model(threshold=60)
        >>> patients = model.run(model.draw(1000)).do(deployed=True)
        >>> bool((patients["treated"] == (patients["score"] > 60)).all())
        True
    """
    numbers = {"threshold": threshold, "effect": effect, "effect_slope": effect_slope, "risk_slope": risk_slope}
    for name, value in numbers.items():
        if not math.isfinite(value):
            raise InputError(f"`{name}` must be a finite number, not {value!r}.")
    for name, value in {"always_treated": always_treated, "never_treated": never_treated, "sorting": sorting}.items():
        check_share(name, value)
    if always_treated + never_treated >= 1:
        raise InputError(
            "`always_treated` and `never_treated` must add up to less than 1, or the rule decides nothing."
        )
    if not 0 <= point < math.inf:
        raise InputError(f"`point` must be a finite number of at least 0, not {point!r}.")

    def risk(u: np.ndarray) -> np.ndarray:
        exact = MIDDLE + SPREAD * u
        return np.asarray(point * np.round(exact / point) if point else exact)

    def score(risk: np.ndarray, frailty: np.ndarray, deployed: np.ndarray, u: np.ndarray) -> np.ndarray:
        is_close = (risk > threshold - NUDGE) & ~exceeds(risk, threshold)
        is_nudged = deployed & is_close & (frailty < 0.5) & (u < sorting)
        return np.asarray(risk + is_nudged * (point * math.ceil(NUDGE / point) if point else NUDGE))

    def treated(flagged: np.ndarray, frailty: np.ndarray) -> np.ndarray:
        return np.asarray((frailty >= 1 - always_treated) | (flagged & (frailty >= never_treated)))

    def died(risk: np.ndarray, frailty: np.ndarray, treated: np.ndarray, u: np.ndarray) -> np.ndarray:
        distance = (risk - threshold) / SPREAD
        log_odds = -0.7 + risk_slope * distance + 4 * (frailty - 0.5) + treated * (effect + effect_slope * distance)
        return np.asarray(u < (1 + np.tanh(log_odds / 2)) / 2)

    return SCM(
        deployed=False,
        frailty=Node(noise=Uniform(), latent=True),
        age=Node(lambda frailty, u: np.round(USUAL_AGE + 25 * (frailty - 0.5) + 6 * u), Normal()),
        risk=Node(risk, Normal(), latent=True),
        score=Node(score, Uniform()),
        flagged=lambda score, deployed: deployed & exceeds(score, threshold),
        treated=treated,
        died=Node(died, Uniform()),
    )


def simulate_records(model: SCM, n: int, *, seed: int = 0) -> pd.DataFrame:
    """What a hospital records once the rule is deployed: `score`, `age`, `treated` and `died`.

    Args:
        model: One that `cutoff_model` made.
        n: How many patients.
        seed: Fixes who they are.

    Returns:
        A data frame with a row for each patient, which `audit_cutoff` can read.

    Example:
        >>> from scm.cutoff import cutoff_model, simulate_records
        >>> records = simulate_records(cutoff_model(point=1), 1000)
        >>> float(records["score"][records["treated"] == 1].min())
        61.0
    """
    check_count("n", n)
    records = model.run(model.draw(n, seed)).do(deployed=True).observed()
    return records[["score", "age", "treated", "died"]].astype({"age": int, "treated": int, "died": int})


def effects_at_threshold(model: SCM, threshold: float, *, n: int = 200_000, seed: int = 0) -> dict[str, Estimate]:
    """The true `outcome_change` and `among_compliers`, from the same patients with and without a flag.

    Args:
        model: One that `cutoff_model` made.
        threshold: The risk that every patient is given.
        n: How many patients.
        seed: Fixes who they are.

    Returns:
        The two changes in the share who die, by those names, each with its simulation error.

    Example:
        Half of the patients are never treated, so the effect on compliers is twice that of the flag.

        >>> from scm.cutoff import cutoff_model, effects_at_threshold
        >>> truth = effects_at_threshold(cutoff_model(never_treated=0.5), 60, n=20_000)
        >>> round(truth["among_compliers"].value / truth["outcome_change"].value, 1)
        2.0
    """
    check_count("n", n, low=2)
    patients = model.run(model.draw(n, seed))
    flagged, unflagged = (patients.do(risk=float(threshold), flagged=flag) for flag in (True, False))
    change = 1.0 * flagged["died"] - unflagged["died"]
    complies = flagged["treated"] & ~unflagged["treated"]
    return {"outcome_change": Estimate.of_mean(change), "among_compliers": Estimate.of_mean(change[complies])}
