"""The prediction-set SCM (Eq. 3 of Straitouri et al., 2024), and the data that a study of it would collect."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from scm.errors import ModelError, check_choice, check_count
from scm.model import SCM
from scm.node import Node
from scm.noise import Normal, Uniform
from scm.prediction_sets.experts import EXPERTS, Expert
from scm.prediction_sets.predictors import ScoreThreshold, SetPredictor
from scm.prediction_sets.tasks import Population, SimulatedTask
from scm.worlds import World

PERSON = ("competence", "answer", "rethinks", "person_answer")
"""The nodes, here and in the deferral SCM, whose noise is the person's (U). All other noise is the instance's (V)."""


def prediction_set_model(
    task: SimulatedTask | Population | None = None,
    expert: Expert | Node | str = "shared",
    predictor: SetPredictor | None = None,
) -> SCM:
    """People unaided, which is with full sets. `model.do(threshold=0.9)` deploys the sets.

    Besides the task's nodes it has `threshold`, `entry`, `prediction_set`, `competence`, `answer` and `correct`.
    `expert` is an `Expert`, the name of one ("shared", "fresh", "misled", "free"), or your own node `answer`.
    """
    task, predictor = task or SimulatedTask(), predictor or ScoreThreshold()
    if isinstance(expert, str):
        check_choice("expert", expert, EXPERTS)
        expert = EXPERTS[expert]()
    return SCM(
        task.nodes(),
        threshold=predictor.span(task.classes)[1],
        entry=Node(predictor.entry, Uniform(), latent=True),
        prediction_set=lambda entry, threshold: entry <= threshold[:, None],
        competence=Node(noise=Normal(), latent=True),
        answer=expert.node(task.classes) if isinstance(expert, Expert) else expert,
        correct=lambda answer, label: answer == label,
    )


def answers_of(world: World) -> np.ndarray:
    """The node `answer`, refused unless each value is a column number: a user's own expert may return anything."""
    answers, classes = world["answer"], world["scores"].shape[1]
    if answers.ndim != 1 or answers.dtype.kind not in "iu":
        found = f"{answers.dtype} values of shape {answers.shape}"
    elif answers.min() < 0 or answers.max() >= classes:
        found = str(answers[(answers < 0) | (answers >= classes)][0])
    else:
        return answers
    raise ModelError(f"Node 'answer' must give each unit one whole column number from 0 to {classes - 1}, not {found}.")


def panel(world: World, people: int) -> Iterator[World]:
    """The same instances, seen by one independent person after another."""
    check_count("people", people, high=100_000)
    yield world
    for person in range(1, people):
        yield world.redraw(*(name for name in PERSON if name in world), draw=person)


def observe(model: SCM, n: int, *, people: int = 1, seed: int = 0) -> dict[str, Any]:
    """What a study of `n` instances records: `scores`, `labels`, and `answers` with a column a person.

    `UnaidedData(**observe(model, 500))` hands it to an audit.
    """
    world = model.run(model.draw(n, seed))
    answers = np.column_stack([answers_of(each) for each in panel(world, people)])
    return {"scores": world["scores"], "labels": world["label"], "answers": answers}
