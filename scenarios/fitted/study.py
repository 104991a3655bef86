"""A world whose cases are those of a study, and whose people find the same cases hard."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from audits.answers.unaided import UnaidedData
from audits.inference.design import Design
from audits.inference.means import mean, share
from scenarios.fitted.result import FittedWorld
from scenarios.models import MODELS
from scenarios.models.classification import MAX_CELLS
from scm.errors import InputError, check_choice
from scm.estimate import Estimate
from scm.policy import DeferralPolicy
from scm.prediction_sets import Nonconformity, Population, ScoreThreshold, SetPredictor, observe, prediction_set_model

NEIGHBOURS = 20
"""How many cases with a like score for the true label make one band."""

_CHECK_UNITS = 200_000
_MOST_PEOPLE = 100


def world_like_study(
    data: UnaidedData,
    *,
    threshold: float | None = None,
    predictor: SetPredictor | None = None,
    model: str = "prediction-sets",
    seed: int = 0,
) -> FittedWorld:
    """Fit a simulated world to a study of unaided answers.

    The world draws its cases from yours, with their scores and labels. Each has its own chance of a right answer:
    its share of right answers, drawn towards that of cases with a like score until two simulated people agree as
    often as two of yours. A simulated study has as many cases as yours, and as many answers to each.

    Args:
        data: The classifier's scores, the true labels, and the answers that people gave without help.
        threshold: The threshold that would be deployed. None means 0.9, which only the usual predictor allows.
        predictor: How scores become sets. None means a threshold on the scores as they are. Deferral takes none.
        model: The built-in model to fit, "prediction-sets" or "deferral".
        seed: Fixes the large simulated study that is set beside your data.

    Returns:
        The world, with its observable figures beside the data's.

    Example:
        >>> from audits import UnaidedData
        >>> from scenarios import world_like_study
        >>> scores = [[0.95, 0.05], [0.3, 0.7]] * 20
        >>> world = world_like_study(UnaidedData(scores, labels=[0, 0] * 20, answers=[0, 0, 0, 1] * 10), threshold=0.5)
        >>> [round(each["accuracy of people"].value, 2) for each in (world.in_data, world.in_world)]
        [0.75, 0.75]
    """
    if not isinstance(data, UnaidedData):
        raise InputError(f"`data` must be UnaidedData(scores, labels, answers), not a {type(data).__name__}.")
    check_choice("model", model, ("prediction-sets", "deferral"))
    own_scores = data.scores_are == "nonconformity"
    if model == "deferral" and (own_scores or predictor is not None or data.classifier_confidence is not None):
        raise InputError("A world for deferral decides by the top probability: it takes no other score or `predictor`.")
    if predictor is None:
        predictor = Nonconformity() if own_scores else ScoreThreshold()
    if threshold is None and not isinstance(predictor, ScoreThreshold):
        raise InputError(f"Give the `threshold` at which {predictor!r} would be deployed.")
    threshold = 0.9 if threshold is None else float(threshold)

    chances = _chances(data, _bands(data, predictor, threshold, model))
    task = Population(data.scores, data.labels, weights=_weights(data, chances))
    most_units = max(1000, MAX_CELLS // len(data.classes))
    parameters: dict[str, object] = {
        "task": task,
        "n": len(data),
        "people": min(round(float(data.counts.mean())), _MOST_PEOPLE),
        "threshold": threshold,
        "truth_units": min(_CHECK_UNITS, most_units),
    }
    if model == "prediction-sets":
        parameters["predictor"] = predictor
    MODELS[model].of(parameters)
    large = observe(prediction_set_model(task), min(_CHECK_UNITS, most_units // 2), people=2, seed=seed)
    simulated = UnaidedData(**large, scores_are=data.scores_are)
    in_data, in_world = (_figures(each, predictor, threshold, model) for each in (data, simulated))
    return FittedWorld(
        model,
        parameters,
        in_data,
        in_world,
        _assumptions(model),
        tuple(_warnings(data)),
    )


def _loses(data: UnaidedData, predictor: SetPredictor, threshold: float, model: str) -> np.ndarray:
    """The cases on which the deployment leaves nobody a way to be right."""
    if model == "deferral":
        deferred = DeferralPolicy(threshold).decide(data.scores.max(axis=1))
        return np.asarray(~deferred & ~data.classifier_right)
    return np.asarray(~predictor.sets(data.scores, threshold)[np.arange(len(data)), data.labels])


def _bands(data: UnaidedData, predictor: SetPredictor, threshold: float, model: str) -> np.ndarray:
    """A number for each case, shared by cases that the deployment treats alike. Ties are never split.

    Each band keeps its accuracy, so harm at any threshold is the data's, but for part of one band.
    """
    rows = np.arange(len(data))
    if model == "deferral":
        order = data.scores.max(axis=1)
    else:
        order = predictor.entry(data.scores, np.full(len(data), 0.5))[rows, data.labels]
    stratum = 2 * data.classifier_right + _loses(data, predictor, threshold, model)
    keys = np.column_stack([stratum, order, data.scores[rows, data.labels]])
    _, kind, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    rank = (np.cumsum(counts) - counts)[kind.ravel()]
    return np.unique(4 * (rank // NEIGHBOURS) + stratum, return_inverse=True)[1]


def _both_right(data: UnaidedData) -> np.ndarray:
    """For each case with several answers, the share of pairs of them that are both right."""
    several = data.counts > 1
    right = data.right[several]
    counts = data.counts[several]
    return np.asarray(right * (right - 1) / (counts * (counts - 1)))


def _chances(data: UnaidedData, bands: np.ndarray) -> np.ndarray:
    """Each case's chance of a right answer. Shares of few answers vary more than that, so they are shrunk."""
    usual = (np.bincount(bands, data.success) / np.bincount(bands))[bands]
    deviation = data.success - usual
    several = data.counts > 1
    if not deviation[several].any():
        return np.asarray(usual)
    # The variance of one answer to a case. Where a case has one answer only, the others' stands in for it.
    variances = data.success[several] - _both_right(data)
    of_one_answer = np.full(len(data), variances.mean())
    of_one_answer[several] = variances
    from_chance = np.mean(of_one_answer / data.counts)
    kept = np.sqrt(np.clip(1 - from_chance / np.mean(deviation**2), 0, 1))
    return np.asarray(usual + kept * deviation)


def _weights(data: UnaidedData, chances: np.ndarray) -> np.ndarray:
    """Wrong answers go where they went on this case, plus one answer's worth of where they go for its label."""
    rows = np.arange(len(data))
    classes = len(data.classes)
    wrong = np.zeros((len(data), classes))
    np.add.at(wrong, (data.instances, data.answers), 1)
    wrong[rows, data.labels] = 0
    confusion = (1 - np.eye(classes)) / (classes - 1)
    np.add.at(confusion, data.labels, wrong)
    wrong += (confusion / confusion.sum(axis=1, keepdims=True))[data.labels]
    # Never quite 0 or 1: someone whose choice is not in the set must still have a second choice.
    chances = np.clip(chances, 1e-6, 1 - 1e-6)
    weights = wrong * ((1 - chances) / wrong.sum(axis=1))[:, None]
    weights[rows, data.labels] = chances
    return np.asarray(weights)


def _figures(data: UnaidedData, predictor: SetPredictor, threshold: float, model: str) -> dict[str, Estimate]:
    shares = {
        "accuracy of the classifier": data.classifier_right,
        "accuracy of people": data.success,
        "accuracy of people where the classifier is right": data.success[data.classifier_right],
        "accuracy of people where it is wrong": data.success[~data.classifier_right],
        "two people are both right": _both_right(data),
    }
    for each in _thresholds(predictor, threshold):
        shares[f"identified harm at {each:g}"] = data.success * _loses(data, predictor, each, model)
    figures = {name: share(values.astype(float), Design(len(values))) for name, values in shares.items() if len(values)}
    if model == "prediction-sets":
        sizes = predictor.sets(data.scores, threshold).mean(axis=1)
        figures[f"share of labels in a set at {threshold:g}"] = mean(sizes, Design(len(sizes)))
    return figures


def _thresholds(predictor: SetPredictor, threshold: float) -> Sequence[float]:
    others = [0.5, 0.99] if isinstance(predictor, ScoreThreshold) else []
    return sorted({threshold, *others})


def _assumptions(model: str) -> tuple[str, ...]:
    unseen = "Here they rank the labels once and take the best on offer. Vary that with `expert`."
    if model == "deferral":
        unseen = "Here, being handed a case changes nothing. Vary that with `handover_effect` and `rethink`."
    return (
        f"Unaided answers cannot show what people do with help. {unseen}",
        "New cases are drawn from those in the data, and every answer comes from a new person.",
    )


def _warnings(data: UnaidedData) -> list[str]:
    found = list(data.notes)
    if data.counts.max() == 1:
        found.append(
            "With one answer per case, the data cannot show which cases are hard for everyone. Here a case is as hard "
            "as others with a like score."
        )
    if data.groups is not None:
        found.append("The world has no subgroups. To study one, fit a world to its data alone, which `by_group` gives.")
    return found
