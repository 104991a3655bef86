"""The ImageNet-16H tables: where they are, and one data set for each classifier and noise level."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from audits import UnaidedData, join_tables
from audits.prediction_sets import ExperimentData, join_experiment
from audits.tables import Table, as_table
from scm.errors import InputError

CLASSIFIERS = {
    "vgg19": "VGG19",
    "densenet161": "DenseNet161",
    "googlenet": "GoogleNet",
    "resnet152": "ResNet152",
    "alexnet": "AlexNet",
}
NOISE_LEVELS = (80, 95, 110)
MAIN = ("vgg19", 110)
"""The classifier and noise level of ImageNet16H-PS."""

CREDIT = (
    "ImageNet-16H: Steyvers, Tejeda, Kerrigan and Smyth (2022), osf.io/2ntrf, CC BY 4.0; the answers are those of "
    "their participants. ImageNet16H-PS: Straitouri and Gomez Rodriguez (2024), CC BY 4.0."
)

_NAMES = {
    "scores": ("classifier_scores", "hai_epoch10_model_preds_max_normalized"),
    "humans": ("human_predictions", "human_only_classification_6per_img_export"),
    "ps": ("rewards_strict", "predictions_strict"),
}


def find_tables(folder: str | Path) -> dict[str, Path]:
    """Whichever of the "scores", "humans" and "ps" files `folder` or its imagenet16h/ holds, under either name."""
    found: dict[str, Path] = {}
    for place in (Path(folder, "imagenet16h"), Path(folder)):
        for kind, names in _NAMES.items():
            for path in (place / f"{name}{ending}" for name in names for ending in (".csv", ".csv.gz")):
                if path.is_file():
                    found.setdefault(kind, path)
    return found


@dataclass(frozen=True, eq=False)
class Tables:
    """The `strata` by (classifier, noise level), the `experiment` if given, and counts of the whole tables."""

    strata: dict[tuple[str, int], UnaidedData]
    experiment: ExperimentData | None
    answers: int
    participants: int | None
    noise_levels: int
    ps_answers: int


def load(scores: Table | pd.DataFrame, humans: Table | pd.DataFrame, ps: Table | pd.DataFrame | None = None) -> Tables:
    """Other columns, classifiers and noise levels than the paper's are left out."""
    scores = as_table(scores, "The scores table")
    humans = as_table(humans, "The humans table")
    labels = {label.casefold() for label in set(scores.labels("category"))}
    classes = [name for name in scores.columns if name.casefold() in labels]
    present = set(zip(map(str.casefold, scores.labels("model_name")), scores.labels("noise_level"), strict=True))
    strata = {}
    experiment = None
    for noise in NOISE_LEVELS:
        if not (names := [name for name in CLASSIFIERS if (name, str(noise)) in present]):
            continue
        images = scores.where("noise_level", noise)
        answers = humans.where("noise_level", noise)
        for name in names:
            own = images.where("model_name", name)
            strata[name, noise] = join_tables(
                own,
                answers,
                id="image_name",
                label="category",
                prediction="participant_classification",
                classes=classes,
            )
            if ps is not None and (name, noise) == MAIN:
                try:
                    experiment = join_experiment(own, ps, classes=classes)
                except InputError:  # Answers outside their set become a warning; any other fault is raised again.
                    experiment = join_experiment(own, ps, classes=classes, allow_outside=True)
    if not strata or (ps is not None and experiment is None):
        wanted = "vgg19 at noise_level 110, whose sets the PS file used" if strata else "the paper's classifiers"
        raise InputError(f"{scores.source} has no rows of {wanted}. docs/data.md says where to get ImageNet-16H.")
    participants = len(set(humans.labels("participant_id"))) if humans.has("participant_id") else None
    return Tables(
        strata,
        experiment,
        len(humans),
        participants,
        len(set(humans.labels("noise_level"))),
        0 if ps is None else len(ps),
    )
