"""The reproduction of the prediction-set paper."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from audits.tables import Table
from scenarios.papers.prediction_sets.data import CLASSIFIERS, NOISE_LEVELS, load
from scenarios.papers.prediction_sets.runs import Runs, run
from scenarios.papers.prediction_sets.stated import compare
from scenarios.papers.reproduction import figures_of
from scm.errors import check_count
from scm.report import Plot
from scm.report.jsonable import jsonable
from scm.result import Result

MAX_SPLITS = 1000
MAX_IMAGES = 20_000
ASSUMPTIONS = (
    "Accuracy with a set is predicted by the paper's mixture of multinomial logits (MNL), fitted to all unaided "
    "answers.",
    "Harm assumes counterfactual monotonicity. Figures 13 to 15 assume interventional monotonicity only.",
)


@dataclass(frozen=True, repr=False, eq=False)
class SetsReproduction(Result):
    """The paper's stated numbers beside ours, and its `figures`, from `splits` random splits."""

    splits: int
    runs: Runs

    @cached_property
    def figures(self) -> dict[int, Plot]:
        """By their numbers in the paper. `figures[2].image("png")` draws one."""
        return figures_of(self)

    @property
    def warnings(self) -> list[str]:
        """What is missing, or differs from the paper's experiment."""
        tables = self.runs.tables
        found = []
        pairs = ((name, noise) for noise in NOISE_LEVELS for name in CLASSIFIERS)
        if absent := [f"{name} at {noise}" for name, noise in pairs if (name, noise) not in tables.strata]:
            found.append(f"Not in the scores table, and left out: {', '.join(absent)}.")
        if self.splits != 50:
            found.append(
                "The paper's numbers are for 50 splits. With fewer, intervals are wider, and a mean harm exceeds its "
                "bound by chance more often."
            )
        notes = [note for data in tables.strata.values() for note in data.notes]
        if tables.experiment is None:
            found.append(
                "Figures 3 and 12 are left out, since they need the ImageNet16H-PS file. `ps` takes that file."
            )
        else:
            notes += tables.experiment.notes
        return [*found, *dict.fromkeys(notes)]

    def to_frame(self) -> pd.DataFrame:
        """One row per stated number: `ours`, and whether it `agrees`. Both are missing where the data are."""
        return compare(self.runs)

    def to_dict(self) -> dict[str, Any]:
        """What `reproduce --json` prints for this paper."""
        record = {
            "splits": self.splits,
            "figures": list(self.figures),
            "numbers": self.to_frame(),
            "experiment": self.runs.check,
            "warnings": self.warnings,
            "assumptions": ASSUMPTIONS,
        }
        return {key: jsonable(value) for key, value in record.items()}


def reproduce_sets(
    scores: Table | pd.DataFrame,
    humans: Table | pd.DataFrame,
    *,
    ps: Table | pd.DataFrame | None = None,
    splits: int = 50,
    seed: int = 0,
    progress: bool = False,
) -> SetsReproduction:
    """Run the experiments of the paper on prediction sets, on the ImageNet-16H tables.

    Args:
        scores: The classifiers' scores, with `image_name`, `noise_level`, `category`, `model_name` and a column for
            each class.
        humans: The unaided answers, with `image_name`, `noise_level` and `participant_classification`.
        ps: The ImageNet16H-PS table of answers given with sets. Without it, Figures 3 and 12 are left out.
        splits: How many times the images are split at random into those that calibrate and those that test.
        seed: Fixes those splits.
        progress: Whether a terminal shows a progress bar.

    Returns:
        The paper's stated numbers beside ours in `to_frame()`, and its `figures` by their numbers in the paper.

    Example:
        Twenty made-up images stand in here for the public tables.

        >>> import pandas as pd
        >>> from scenarios.papers import reproduce_sets
        >>> images = pd.DataFrame({"image_name": range(20), "noise_level": 80, "category": ["cat", "dog"] * 10})
        >>> scores = images.assign(model_name="vgg19", cat=[0.8, 0.3] * 10, dog=[0.2, 0.7] * 10)
        >>> humans = images.assign(participant_classification=images["category"])
        >>> list(reproduce_sets(scores, humans, splits=2).figures)
        [4, 8, 13]
    """
    check_count("splits", splits, 2, MAX_SPLITS)
    tables = load(scores, humans, ps)
    check_count("The number of images", max(map(len, tables.strata.values())), high=MAX_IMAGES)
    return SetsReproduction(splits, run(tables, splits, seed, progress))
