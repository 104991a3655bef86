"""The deferral SCM."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from scm.errors import InputError, check_share
from scm.model import SCM
from scm.node import Node
from scm.noise import Gumbel, Normal, Uniform
from scm.policy import defers
from scm.prediction_sets.tasks import Population, SimulatedTask, raised


def deferral_model(
    task: SimulatedTask | Population | None = None,
    *,
    confidence: Callable[..., np.ndarray] | Node | None = None,
    handover_effect: float = 0.0,
    rethink: float = 0.0,
    competence_spread: float = 0.0,
) -> SCM:
    """A person deciding alone. Under `model.do(threshold=0.9)` the classifier answers where `confidence >= 0.9`.

    Being handed a case leaves the person's answer as it was, unless `handover_effect` or `rethink` breaks that
    assumption. `observe` and `true_harm` of `scm.prediction_sets` work on this model too.

    Args:
        task: Where cases come from. None means `SimulatedTask()`.
        confidence: How sure the classifier is, as a node or a function of other nodes. None means the top score.
        handover_effect: What a handover adds to the person's log-odds for the true label. It is negative for someone
            who is rattled.
        rethink: The probability that a person who is handed a case decides afresh, with new noise.
        competence_spread: The standard deviation between people of their log-odds for the true label.

    Returns:
        An SCM with the task's nodes, and among others `threshold`, `confidence`, `accepted`, `person_answer`, `answer`
        and `correct`.

    Example:
        >>> from scm.deferral import deferral_model
        >>> from scm.prediction_sets import true_harm
        >>> calm, rattled = deferral_model(), deferral_model(handover_effect=-2)
        >>> [true_harm(model, 1.1, n=500).harm[0].value > 0 for model in (calm, rattled)]  # Every case is handed over.
        [False, True]
    """
    task = task or SimulatedTask()
    check_share("rethink", rethink)
    if not math.isfinite(handover_effect):
        raise InputError(f"`handover_effect` must be a finite number, not {handover_effect!r}.")
    if not 0 <= competence_spread < math.inf:
        raise InputError(f"`competence_spread` must be a finite number of at least 0, not {competence_spread!r}.")

    def person_answer(
        appeal: np.ndarray,
        label: np.ndarray,
        competence: np.ndarray,
        handed_over: np.ndarray,
        rethinks: np.ndarray,
        u: np.ndarray,
    ) -> np.ndarray:
        afresh = handed_over & rethinks
        noise = np.where(afresh[:, None], u[:, 1], u[:, 0])
        lead = competence_spread * competence + handover_effect * handed_over
        return np.asarray(raised(appeal + noise, label, lead).argmax(axis=1))

    return SCM(
        task.nodes(),
        threshold=math.inf,
        confidence=confidence or (lambda scores: scores.max(axis=1)),
        accepted=lambda confidence, threshold: ~defers(confidence, threshold),
        handed_over=lambda accepted, threshold: ~accepted & (threshold < math.inf),
        rethinks=Node(lambda u: u < rethink, Uniform(), latent=True),
        person_answer=Node(person_answer, Gumbel(shape=(2, task.classes))),
        answer=lambda accepted, scores, person_answer: np.where(accepted, scores.argmax(axis=1), person_answer),
        correct=lambda answer, label: answer == label,
        competence=Node(noise=Normal(), latent=True),
    )
