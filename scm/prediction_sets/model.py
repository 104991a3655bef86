"""The prediction-set SCM (Eq. 3 of Straitouri et al., 2024), and the data that a study of it would collect."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NotRequired, TypedDict

import numpy as np

from scm.errors import InputError, ModelError, check_choice, check_count
from scm.model import SCM
from scm.moved import keep_former_names
from scm.node import Node
from scm.noise import Normal, Uniform
from scm.policy import DeferralPolicy, SetPolicy
from scm.prediction_sets.experts import EXPERTS, Expert
from scm.prediction_sets.predictors import ScoreThreshold, SetPredictor, check_predictor, sets_at
from scm.prediction_sets.tasks import Population, SimulatedTask
from scm.units import Units
from scm.worlds import World, simulate

PERSON = ("competence", "answer", "rethinks", "person_answer")
"""The nodes, here and in the deferral SCM, whose noise is the person's (U). All other noise is the case's (V)."""


def prediction_set_model(
    task: SimulatedTask | Population | None = None,
    expert: Expert | Node | str = "shared",
    predictor: SetPredictor | None = None,
) -> SCM:
    """People who answer unaided, which is with full sets. `model.do(threshold=0.9)` deploys the sets.

    Args:
        task: Where cases come from. None means `SimulatedTask()`.
        expert: An `Expert`, the name of one ("shared", "fresh", "misled" or "free"), or your own node `answer`.
        predictor: How scores become sets. None means `ScoreThreshold()`.

    Returns:
        An SCM with the task's nodes, and `threshold`, `entry`, `prediction_set`, `competence`, `answer` and `correct`.

    Example:
        >>> from scm.prediction_sets import prediction_set_model
        >>> model = prediction_set_model()
        >>> world = model.run(model.draw(3, seed=0))
        >>> world["prediction_set"].sum(axis=1).tolist(), world.do(threshold=0)["prediction_set"].sum(axis=1).tolist()
        ([10, 10, 10], [1, 1, 1])
    """
    task = task or SimulatedTask()
    predictor = predictor or ScoreThreshold()
    check_predictor(predictor)
    if isinstance(expert, str):
        check_choice("expert", expert, EXPERTS)
        expert = EXPERTS[expert]()
    if isinstance(expert, Expert):
        expert = expert.node(task.classes)
    return SCM(
        task.nodes(),
        threshold=predictor.span(task.classes)[1],
        entry=Node(predictor.entry, Uniform(), latent=True),
        prediction_set=lambda entry, threshold: sets_at(entry, threshold),
        competence=Node(noise=Normal(), latent=True),
        answer=expert,
        correct=lambda answer, label: answer == label,
    )


def answers_of(world: World) -> np.ndarray:
    """The node `answer`, refused unless each value is a column number: a user's own expert may return anything."""
    answers = world["answer"]
    classes = world["scores"].shape[1]
    if answers.ndim != 1 or answers.dtype.kind not in "iu":
        found = f"{answers.dtype} values of shape {answers.shape}"
    elif answers.min() < 0 or answers.max() >= classes:
        found = str(answers[(answers < 0) | (answers >= classes)][0])
    else:
        return answers
    raise ModelError(f"Node 'answer' must give each unit one whole column number from 0 to {classes - 1}, not {found}.")


def panel(world: World, people: int) -> Iterator[World]:
    """The same cases, seen by one independent person after another."""
    check_count("people", people, high=100_000)
    yield world
    for person in range(1, people):
        yield world.redraw(*(name for name in PERSON if name in world), draw=person)


def deploy(world: World, policy: SetPolicy | DeferralPolicy | float) -> World:
    """The same people and cases, with a system of prediction sets or of deferral in use.

    Args:
        world: A run of a `prediction_set_model` or of a `deferral_model`.
        policy: A policy of the model's kind, such as an audit's. A number is a threshold for the model's own rule.

    Returns:
        The world in which that policy decides, with the noise of `world`.

    Example:
        >>> from scm.policy import SetPolicy
        >>> from scm.prediction_sets import TopK, deploy, prediction_set_model
        >>> model = prediction_set_model()
        >>> alone = model.run(model.draw(3, seed=0))
        >>> deploy(alone, SetPolicy(TopK(), 2))["prediction_set"].sum(axis=1).tolist()
        [2, 2, 2]
    """
    if isinstance(policy, SetPolicy) and "prediction_set" in world:
        return world.do(threshold=policy.threshold, prediction_set=lambda scores: policy.decide(scores))
    if isinstance(policy, DeferralPolicy) and "accepted" in world:
        return world.do(threshold=policy.threshold, accepted=lambda confidence: ~policy.decide(confidence))
    if isinstance(policy, SetPolicy | DeferralPolicy):
        raise InputError(f"A {type(policy).__name__} does not fit this model, which simulates another deployment.")
    return world.do(threshold=policy)


def same_readers(world: World, people: int) -> Iterator[World]:
    """The same cases, seen by one reader after another. A reader has one `competence` for all of them."""
    check_count("people", people, high=100_000)
    units = world.units
    readers = simulate(world.model, Units(people, units.seed, start=units.start + units.n))
    for seen, competence in zip(panel(world, people), readers["competence"], strict=True):
        yield seen.do(competence=float(competence))


class Observed(TypedDict):
    """The arguments of `UnaidedData`."""

    scores: np.ndarray
    labels: np.ndarray
    answers: np.ndarray
    people: NotRequired[np.ndarray]


def observe(model: SCM, n: int, *, people: int = 1, seed: int = 0, readers: bool = False) -> Observed:
    """What a study of simulated cases records. `UnaidedData(**observe(model, 500))` hands it to an audit.

    Args:
        model: A `prediction_set_model` or a `deferral_model`.
        n: How many cases to draw.
        people: How many people answer each case.
        seed: The same seed gives the same study.
        readers: Whether the same few people answer every case, each with their own competence. Otherwise each answer
            comes from a new person.

    Returns:
        A dictionary of `scores`, `labels`, and `answers` with a column for each person. With `readers` it also has
        `people`, which says who gave each answer.

    Example:
        >>> from scm.prediction_sets import observe, prediction_set_model
        >>> study = observe(prediction_set_model(), 100, people=3)
        >>> study["scores"].shape, study["labels"].shape, study["answers"].shape
        ((100, 10), (100,), (100, 3))
    """
    world = model.run(model.draw(n, seed))
    seen = same_readers(world, people) if readers else panel(world, people)
    answers = np.column_stack([answers_of(each) for each in seen])
    study = Observed(scores=world["scores"], labels=world["label"], answers=answers)
    if readers:
        study["people"] = np.tile(np.arange(people), (n, 1))
    return study


keep_former_names(__name__)
