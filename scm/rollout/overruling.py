"""A person who decides whether to step in, and may overrule a model's advice. Stepping in hides the outcome."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Node
from scm.noise import Normal, Uniform
from scm.result import Record
from scm.rollout.model import check_between
from scm.rollout.schedule import MAX_ROWS

if TYPE_CHECKING:
    import pandas as pd


def overruling_model(
    *,
    risk: float = 0.3,
    recorded: float = 0.5,
    private: float = 0.4,
    skill: float = 0.7,
    steps_in: float = 0.25,
    advises: float = 0.35,
    reliance: float = 0.5,
    reassurance: float = 0.5,
) -> SCM:
    """A person deciding alone. Under `model.do(shown=True)` they see the advice first.

    The model decides alone under `model.do(decision=lambda advice: advice)`. Each unit is a case, which `would_fail`
    if its standard normal liability is high. It is `missed` if it would fail and is left alone, and `needless` if it
    would not and someone steps in. All noise is shared between worlds, and advice acts only through the decision.

    A person is `alarmed` if they see and adopt advice to step in, and `reassured` if it is to leave the case alone.
    A decision is `correct` if it makes neither error. So
    `model.paths("correct", {"shown": True}, through="reassured", good=True)` splits the harm between these two paths.

    Args:
        risk: The share of cases that would fare badly if all were left alone.
        recorded: The correlation of the liability with what is on record, which both the model and the person see.
        private: Its correlation with what only the person sees.
        skill: The correlation of the person's judgement with the best that they could make of both.
        steps_in: The share of cases in which the person steps in, when alone.
        advises: The share of cases in which the model advises stepping in.
        reliance: The chance of adopting advice to step in.
        reassurance: The chance of adopting advice to leave a case alone.

    Returns:
        The model of one case, in which the advice is not shown.

    Example:
        A person who adopts all advice decides as the model does.

        >>> from scm.rollout import overruling_model
        >>> model = overruling_model(reliance=1, reassurance=1)
        >>> aided = model.run(model.draw(1000)).do(shown=True)
        >>> bool((aided["decision"] == aided["advice"]).all())
        True
    """
    for name, share in {"risk": risk, "steps_in": steps_in, "advises": advises}.items():
        check_share(name, share, "()")
    for name, share in {"recorded": recorded, "private": private, "reliance": reliance}.items():
        check_share(name, share)
    check_share("reassurance", reassurance)
    check_between("skill", skill, -1, 1)
    known = math.hypot(recorded, private)
    if not 0 < known <= 1:
        raise InputError(f"The squares of `recorded` and `private` must add up to (0, 1], not {known**2:g}.")

    def would_fail(evidence: np.ndarray, u: np.ndarray) -> np.ndarray:
        return _in_top(risk, known * evidence + math.sqrt(1 - known**2) * u)

    def own_decision(evidence: np.ndarray, u: np.ndarray) -> np.ndarray:
        return _in_top(steps_in, skill * evidence + math.sqrt(1 - skill**2) * u)

    return SCM(
        record=Node(noise=Normal()),
        impression=Node(noise=Normal(), latent=True),
        evidence=Node(lambda record, impression: (recorded * record + private * impression) / known, latent=True),
        would_fail=Node(would_fail, Normal(), latent=True),
        advice=lambda record: _in_top(advises, record),
        shown=False,
        own_decision=Node(own_decision, Normal(), latent=True),
        adopts=Node(lambda advice, u: u < np.where(advice, reliance, reassurance), Uniform(), latent=True),
        alarmed=Node(lambda shown, adopts, advice: np.where(shown & adopts, advice, False), latent=True),
        reassured=Node(lambda shown, adopts, advice: np.where(shown & adopts, ~advice, False), latent=True),
        decision=lambda alarmed, reassured, own_decision: np.where(reassured, False, own_decision | alarmed),
        outcome=lambda would_fail, decision: np.where(decision, np.nan, would_fail),
        missed=lambda would_fail, decision: would_fail & ~decision,
        needless=Node(lambda would_fail, decision: ~would_fail & decision, latent=True),
        correct=Node(lambda would_fail, decision: decision == would_fail, latent=True),
    )


def _in_top(share: float, standard_normal: np.ndarray) -> np.ndarray:
    return standard_normal > NormalDist().inv_cdf(1 - share)


@dataclass(frozen=True)
class OverrulingTruth(Record):
    """Changes in shares of all cases, from those under the person alone.

    Attributes:
        missed: The change in missed cases when the person is shown the advice.
        needless: The change in needless interventions.
        errors: The sum of those two.
        individuals_harmed: The share of cases that the person decides rightly alone, and wrongly when shown the advice.
        alone_missed: The change in missed cases when the model decides alone.
        alone_needless: The change in needless interventions when it does.

    Example:
        >>> from scm.rollout import overruling_model, overruling_truth
        >>> truth = overruling_truth(overruling_model(), n=20_000)
        >>> print(f"{truth.individuals_harmed.value:.0%} of cases are decided wrongly because of the advice")
        7% of cases are decided wrongly because of the advice
    """

    missed: Estimate
    needless: Estimate
    errors: Estimate
    individuals_harmed: Estimate
    alone_missed: Estimate
    alone_needless: Estimate


def overruling_truth(model: SCM, *, n: int = 200_000, seed: int = 0) -> OverrulingTruth:
    """The same cases before the person alone, the person with the advice, and the model alone.

    Args:
        model: An `overruling_model`.
        n: How many cases to simulate.
        seed: Fixes those cases.

    Returns:
        The true changes in both errors, and the share of cases that the advice spoils, each with its simulation error.

    Example:
        A person who only ever adopts advice to step in misses fewer cases, and steps in needlessly more often.

        >>> from scm.rollout import overruling_model, overruling_truth
        >>> truth = overruling_truth(overruling_model(reassurance=0), n=20_000)
        >>> bool(truth.missed.high < 0 < truth.needless.low)
        True
    """
    check_count("n", n, 100, MAX_ROWS)
    person = model.run(model.draw(n, seed))
    aided = person.do(shown=True)
    alone = person.do(decision=lambda advice: advice)
    missed, needless = (aided[name].astype(int) - person[name] for name in ("missed", "needless"))
    return OverrulingTruth(
        missed=Estimate.of_mean(missed),
        needless=Estimate.of_mean(needless),
        errors=Estimate.of_mean(missed + needless),
        individuals_harmed=Estimate.of_mean(missed + needless > 0),
        alone_missed=Estimate.of_mean(alone["missed"].astype(int) - person["missed"]),
        alone_needless=Estimate.of_mean(alone["needless"].astype(int) - person["needless"]),
    )


def simulate_decisions(model: SCM, n: int, *, share: float = 0.5, seed: int = 0) -> pd.DataFrame:
    """One row for each case: `shown`, `advice`, `decision`, and an `outcome` that is NaN where someone stepped in.

    The advice is recorded for every case, shown or not.

    Args:
        model: An `overruling_model`.
        n: How many cases there are.
        share: The chance that the advice is shown.
        seed: Fixes the study.

    Returns:
        A data frame that `audit_rollout` can read. An `outcome` of 1 means that the case fared badly.

    Example:
        >>> from scm.rollout import overruling_model, simulate_decisions
        >>> cases = simulate_decisions(overruling_model(), 1000)
        >>> list(cases.columns)
        ['shown', 'advice', 'decision', 'outcome']
        >>> bool(cases["outcome"][cases["decision"] == 1].isna().all())
        True
    """
    check_count("n", n, 1, MAX_ROWS)
    check_share("share", share, "()")
    trial = model.do(shown=Node(lambda u: u < share, Uniform()))
    world = trial.run(trial.draw(n, seed))
    return world.to_frame(["shown", "advice", "decision"]).astype(int).assign(outcome=world["outcome"])
