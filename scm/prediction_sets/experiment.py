"""A simulated experiment in which people answer from top-k sets of every size, saved as ImageNet16H-PS is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, check_count
from scm.model import SCM
from scm.node import Node
from scm.noise import Integers
from scm.prediction_sets.model import answers_of
from scm.units import Units

if TYPE_CHECKING:
    import pandas as pd

MAX_RESPONSES = 20_000_000


def simulate_experiment(
    model: SCM, n: int, *, answers: int = 5, workers: int = 500, sizes: Sequence[int] | None = None, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An experiment in which people answer from the classifier's top labels, in sets of several sizes.

    Args:
        model: A `prediction_set_model`.
        n: How many cases to draw.
        answers: How often each case is shown with each size, each time to a worker chosen at random.
        workers: How many people there are. Each keeps one competence, which matters if the expert has a
            `competence_spread`.
        sizes: The set sizes to show. None means all of them. The full set is the same as no help.
        seed: The same seed gives the same experiment.

    Returns:
        The table of scores and the table of responses, as `audits.prediction_sets.join_experiment` takes them.

    Example:
        >>> from scm.prediction_sets import prediction_set_model, simulate_experiment
        >>> scores, responses = simulate_experiment(prediction_set_model(), 20, answers=2, sizes=[2, 10])
        >>> len(responses), list(responses)
        (80, ['image_name', 'set', 'reward', 'prediction', 'worker_id'])
    """
    import pandas as pd

    check_count("n", n)
    check_count("answers", answers, high=100_000)
    check_count("workers", workers, high=1_000_000)
    classes = model.run(model.draw(1, seed))["scores"].shape[1]
    shown_sizes = list(range(1, classes + 1) if sizes is None else sizes)
    if not shown_sizes:
        raise InputError("`sizes` is empty. Name the set sizes to show, or leave it out to show all.")
    for size in shown_sizes:
        check_count("A set size", size, high=classes)
    check_count("The number of responses", n * answers * len(shown_sizes), high=MAX_RESPONSES)

    competence = model.run(Units(workers, seed, start=n))["competence"]
    staffed = SCM(
        model.nodes,
        worker=Node(noise=Integers(0, workers)),
        competence=Node(lambda worker: competence[worker], latent=True),
        rank=lambda entry, scores: np.lexsort((-scores, entry)).argsort(axis=1) + 1,
        set_size=classes,
        prediction_set=lambda rank, set_size: rank <= set_size[:, None],
    )
    world = staffed.run(staffed.draw(n, seed))
    given = []
    asked = []
    for place, size in enumerate(shown_sizes):
        shown = world.do(set_size=size)
        for turn in range(place * answers, (place + 1) * answers):
            seen = shown.redraw("worker", "answer", draw=turn + 1)
            given.append(answers_of(seen))
            asked.append(seen["worker"])
    rows = np.tile(np.arange(n), len(given))
    prediction = np.concatenate(given)
    scores = pd.DataFrame(world["scores"]).rename(columns=str)
    scores.insert(0, "category", world["label"])
    scores.insert(0, "image_name", np.arange(n))
    responses = {
        "image_name": rows,
        "set": np.repeat(shown_sizes, n * answers),
        "reward": prediction == world["label"][rows],
        "prediction": prediction,
        "worker_id": np.concatenate(asked),
    }
    return scores, pd.DataFrame(responses)
