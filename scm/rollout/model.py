"""The SCM of a person in a cluster and a period, where a model may have been switched on."""

from __future__ import annotations

import math
from numbers import Real

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.model import SCM
from scm.node import Node
from scm.noise import Normal, Uniform

NEVER = math.inf
"""The start of a cluster that never gets the model."""


def rollout_model(
    *,
    mean: float = 0.3,
    spread: float | None = None,
    effect: float = 0.0,
    growth: float = 0.0,
    effect_spread: float = 0.0,
    score_gap: float = 0.0,
    flagged: float = 1.0,
    cluster_spread: float = 0.0,
    selection: float = 0.0,
    drift: float = 0.0,
    trend: float = 0.0,
    period_spread: float = 0.0,
    season: int = 12,
    season_size: float = 0.0,
    wobble: float = 0.0,
    autocorrelation: float = 0.0,
    shock: float = 0.0,
    shock_at: int = 0,
) -> SCM:
    """A person without the model. Under `model.do(period=5, start=3)` their cluster has had it for two periods.

    A higher `outcome` is worse. It is 0 or 1, unless `spread` makes it a number. Everything below adds to the person's
    `expected` outcome, in the outcome's own units; a risk is then cut off at 0 and 1. One draw of luck serves both
    worlds (the monotone coupling), so only a person whose risk rises can be harmed.

    Each unit has a cluster and a period to itself. `simulate_rollout` makes people share them.

    Args:
        mean: The mean outcome in period 0, without the model.
        spread: The standard deviation of a person's own luck, if the outcome is a number.
        effect: What the model does to the mean outcome, in the first period in which a cluster has it.
        growth: What each further period with the model adds to that.
        effect_spread: The standard deviation of the effect between clusters.
        score_gap: The difference in expected outcome between the highest `score`, which is 1, and the lowest, 0.
        flagged: The share of people, those with the highest scores, on whom the whole effect falls.
        cluster_spread: The standard deviation of the clusters' levels.
        selection: The correlation of a cluster's level with its `priority` for the model. At 0 the order is random,
            and at 1 the worst clusters go first.
        drift: What each period adds in a cluster whose level is one standard deviation high. Together with
            `selection`, it breaks parallel trends.
        trend: What each period adds everywhere.
        period_spread: The standard deviation of the luck that all clusters share in a period.
        season: The number of periods in a cycle.
        season_size: The height of that cycle, which is a sine wave.
        wobble: The standard deviation of the luck that the people of one cluster share in one period.
        autocorrelation: The correlation of that luck with the luck of the period before.
        shock: What some other event adds everywhere, from the period `shock_at` on.
        shock_at: The first period of the shock.

    Returns:
        The model of one person, in period 0 and in a cluster that never gets the model.

    Example:
        A model that adds 5 points to a risk of 30%:

        >>> from scm.rollout import rollout_model
        >>> model = rollout_model(mean=0.3, effect=0.05)
        >>> without = model.run(model.draw(1000))
        >>> deployed = without.do(start=0)
        >>> round(float((deployed["expected"] - without["expected"]).mean()), 3)
        0.05
    """
    signed = {"mean": mean, "effect": effect, "growth": growth, "score_gap": score_gap, "drift": drift, "trend": trend}
    for name, value in (signed | {"season_size": season_size, "shock": shock}).items():
        check_between(name, value)
    spreads = {"effect_spread": effect_spread, "cluster_spread": cluster_spread, "period_spread": period_spread}
    for name, value in (spreads | {"wobble": wobble, "spread": 0 if spread is None else spread}).items():
        check_between(name, value, low=0)
    check_between("selection", selection, -1, 1)
    check_between("autocorrelation", autocorrelation, -1, 1)
    check_share("flagged", flagged, "(]")
    check_count("season", season, low=2)
    check_count("shock_at", shock_at, low=0)
    if spread is None and not 0 <= mean <= 1:
        raise InputError(f"`mean` is a risk, so it must be from 0 to 1, not {mean!r}. For a number, give `spread`.")

    def level(priority: np.ndarray, u: np.ndarray) -> np.ndarray:
        return np.asarray(selection * priority + math.sqrt(1 - selection**2) * u)

    def calendar(period: np.ndarray, period_luck: np.ndarray) -> np.ndarray:
        cycle = season_size * np.sin(2 * np.pi * period / season)
        return np.asarray(trend * period + cycle + period_spread * period_luck + shock * (period >= shock_at))

    def usual(
        score: np.ndarray, level: np.ndarray, period: np.ndarray, calendar: np.ndarray, local_luck: np.ndarray
    ) -> np.ndarray:
        of_cluster = (cluster_spread + drift * period) * level + wobble * local_luck
        return np.asarray(mean + score_gap * (score - 0.5) + of_cluster + calendar)

    def expected(
        usual: np.ndarray, deployed: np.ndarray, since: np.ndarray, response: np.ndarray, score: np.ndarray
    ) -> np.ndarray:
        in_cluster = effect + growth * since + effect_spread * response
        total = usual + deployed * (score >= 1 - flagged) * in_cluster / flagged
        return np.asarray(total.clip(0, 1) if spread is None else total)

    if spread is None:
        outcome = Node(lambda expected, u: u < expected, Uniform())
    else:
        outcome = Node(lambda expected, u: expected + spread * u, Normal())

    return SCM(
        period=0,
        start=NEVER,
        deployed=lambda period, start: period >= start,
        since=Node(lambda period, start: np.maximum(period - start, 0), latent=True),
        priority=Node(noise=Normal(), latent=True),
        level=Node(level, Normal(), latent=True),
        response=Node(noise=Normal(), latent=True),
        period_luck=Node(noise=Normal(), latent=True),
        calendar=Node(calendar, latent=True),
        persistence=Node(lambda: autocorrelation, latent=True),
        earlier_luck=Node(noise=Normal(), latent=True),
        local_luck=Node(_carried_on, Normal(), latent=True),
        score=Node(noise=Uniform()),
        usual=Node(usual, latent=True),
        expected=Node(expected, latent=True),
        outcome=outcome,
    )


def _carried_on(persistence: np.ndarray, earlier_luck: np.ndarray, u: np.ndarray) -> np.ndarray:
    return np.asarray(persistence * earlier_luck + np.sqrt(1 - persistence**2) * u)


def check_between(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    if isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high:
        return
    limits = ""
    if high < math.inf:
        limits = f" from {low:g} to {high:g}"
    elif low > -math.inf:
        limits = f" of at least {low:g}"
    raise InputError(f"`{name}` must be a finite number{limits}, not {value!r}.")
