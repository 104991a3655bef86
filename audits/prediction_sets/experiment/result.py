"""The check of an experiment, as numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.checks import above_chance
from audits.answers.source import source_of
from audits.answers.unaided import UnaidedData
from audits.checks import Check, failures
from audits.prediction_sets.curves import SetCurves
from audits.prediction_sets.experiment.bounds import MeasuredCurves
from audits.prediction_sets.experiment.checks import experiment_checks
from audits.prediction_sets.experiment.data import ExperimentData, strata
from audits.prediction_sets.experiment.monotonicity import POWER, MonotonicityTest, within_instances
from audits.result import AuditResult
from audits.tables.naming import Names
from scm.errors import InputError, check_choice
from scm.policy import threshold_values
from scm.prediction_sets.predictors import Nonconformity, ScoreThreshold, sets_at

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@singledispatch
def stratum_plot_of(strata: object, label: str, difficulty: str, competence: str, ax: Axes | None = None) -> Axes:
    """One panel of the strata. The view registers how it is drawn."""
    raise NotImplementedError(f"{type(strata).__name__} has no plot.")


@dataclass(frozen=True, repr=False, eq=False)
class ExperimentCheck(AuditResult):
    """What `check_experiment` returns: a test of interventional monotonicity, and accuracy and harm as measured.

    Attributes:
        data: The experiment.
        test: Whether the assumption is `violated`, with the `p_value`, the `findings` and the `detectable` falls.
        unaided: The answers from which accuracy is predicted, to stand beside the measured. None if there are none.

    Example:
        >>> from audits.prediction_sets import check_experiment, join_experiment
        >>> from scm.prediction_sets import prediction_set_model, simulate_experiment
        >>> tables = simulate_experiment(prediction_set_model(), 40, answers=2, sizes=[2, 10])
        >>> check = check_experiment(join_experiment(*tables))
        >>> check.verdict, check.by_size()["set_size"].tolist()
        ('no violation found', [2, 10])
    """

    data: ExperimentData
    test: MonotonicityTest
    unaided: UnaidedData | None
    _asked: tuple[float, ...]

    def __setstate__(self, state: dict[str, object]) -> None:
        """Tables in an older pickle lack columns, so they are worked out again."""
        vars(self).update({name: value for name, value in state.items() if name not in ("_strata", "_traced")})

    @property
    def verdict(self) -> str:
        """Either "violated" or "no violation found"."""
        return "violated" if self.test.violated else "no violation found"

    def at(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """Measured accuracy and bounds on harm, with the sets that some thresholds give.

        Args:
            thresholds: One or many, for the sets of `ScoreThreshold`, or of `Nonconformity` for such scores. None means
                those that the check was given as `at`.

        Returns:
            A row for each threshold. Columns that end in `_lower` and `_upper` are bounds, which widen with the share
            of cases that are `missing` a response. Those in `_low` and `_high` add 95% sampling error. `accuracy_mnl`
            is the paper's prediction.
        """
        values = threshold_values(self._asked if thresholds is None else thresholds)
        sizes = np.array([sets_at(self._entry, each).sum(axis=1) for each in values], int)
        frame = self._measured.at(sizes.reshape(-1, len(self.data)))
        frame.insert(0, "threshold", values)
        return frame.assign(accuracy_mnl=np.nan if self._mnl is None else self._mnl.accuracy(values))

    def by_size(self) -> pd.DataFrame:
        """The same with top-k sets, for each size that was shown."""
        shown = np.unique(self.data.sizes)
        return self._measured.at(np.repeat(shown[:, None], len(self.data), axis=1)).assign(set_size=shown)

    def to_frame(self) -> pd.DataFrame:
        """`at()` on about 60 thresholds, from singletons to full sets, with the audit's `accuracy_predicted`.

        The unaided answers only bound that, from `accuracy_predicted_lower` to `accuracy_predicted_upper`.
        """
        return self._traced.copy()

    def strata(self) -> pd.DataFrame:
        """Appendix F's success by label, difficulty, competence and set size. It describes, and does not test."""
        return self._strata.copy()

    def plot_stratum(
        self, label: str, *, difficulty: str = "high", competence: str = "all", ax: Axes | None = None
    ) -> Axes:
        """One panel of the paper's Figure 12: right answers against set size, in one stratum.

        Args:
            label: The true label of the stratum's cases.
            difficulty: "high", "medium to high", "medium to low" or "low".
            competence: "all" workers, or the half whose accuracy on this label is "high" or "low".
            ax: Where to draw. None means a new pyplot figure.

        Returns:
            The axes that were drawn on.
        """
        for name, value in (("label", str(label)), ("difficulty", difficulty), ("competence", competence)):
            check_choice(name, value, self._strata[name].unique())
        return stratum_plot_of(self._strata, str(label), difficulty, competence, ax)

    @property
    def n_workers(self) -> int | None:
        """How many people answered. None if the data do not say who did."""
        return None if self.data.workers is None else len(np.unique(self.data.workers))

    @property
    def counterfactual_monotonicity(self) -> str:
        """What the experiment says about counterfactual monotonicity."""
        never = "Data can never confirm counterfactual monotonicity: nobody is seen both with and without a set."
        if self.test.violated:
            return f"{never} It implies interventional monotonicity, so here it is violated too."
        return never

    @property
    def assumptions(self) -> list[str]:
        """What must be true of how sets were assigned, and of the responses."""
        return [
            "On each case, who saw which set was left to chance.",
            "Responses are independent, and the labels are true.",
        ]

    @cached_property
    def checks(self) -> list[Check]:
        """The checks of the classifier, the assignment of sets, the number of people, and unaided responses."""
        return experiment_checks(self.data, tied=self.test.workers_tied_to_sets)

    @property
    def warnings(self) -> list[str]:
        """What the failed checks found, and what these data left the check unable to do."""
        data = self.data
        found = failures(self.checks)
        if self.unaided is not None:
            # These answers feed only the predictions that stand beside the measurements.
            labels = self.unaided.labels[self.unaided.instances]
            found += failures([above_chance("people", "Unaided, the people do", self.unaided.answers, labels)])
        if data.workers is None:
            found.append(
                "The data do not say who answered, so there are no strata of competence, and no check that sets went "
                "at random. Name that column with `worker`."
            )
        if not self.test.all_pairs:
            found.append("There are so many set sizes that each is paired only with its neighbour and the largest.")
        if self.unaided is not None and len(self.unaided) != len(data):
            found.append(f"Predicted accuracy is over {len(self.unaided):,} cases, the measured over {len(data):,}.")
        return found

    def _objections(self) -> Iterator[str]:
        if self.test.violated:
            yield "Interventional monotonicity is violated."
        elif not any(self.test.detectable.values()):
            yield "There are too few responses to find any violation."

    def _record(self) -> dict[str, object]:
        test = {each.name: getattr(self.test, each.name) for each in fields(self.test) if each.name != "violated"}
        return {
            "n_instances": len(self.data),
            "n_responses": len(self.data.sizes),
            "n_workers": self.n_workers,
            "verdict": self.verdict,
            **test,
            "power": POWER,
            "counterfactual_monotonicity": self.counterfactual_monotonicity,
            "at": self.at(),
            "by_size": self.by_size(),
            "strata": self._strata,
            "assumes": " ".join(self.assumptions),
            "warnings": [*self.warnings, *self.data.notes],
        }

    @cached_property
    def _entry(self) -> np.ndarray:
        predictor = Nonconformity() if self.data.scores_are == "nonconformity" else ScoreThreshold()
        return predictor.entry_at_seed(self.data.scores, 0)

    @cached_property
    def _measured(self) -> MeasuredCurves:
        return MeasuredCurves(self.data)

    @cached_property
    def _mnl(self) -> SetCurves | None:
        return None if self.unaided is None else SetCurves(self.unaided, accuracy="mnl")

    @cached_property
    def _strata(self) -> pd.DataFrame:
        return strata(self.data)

    @cached_property
    def _traced(self) -> pd.DataFrame:
        entries = self._entry[np.isfinite(self._entry)]
        shares = np.union1d(np.geomspace(1e-3, 1, 40), np.linspace(0, 1, 21))
        start = min(0, np.nextafter(entries.min(), -np.inf))
        thresholds = np.union1d(np.quantile(entries, shares, method="lower"), start)
        frame = self.at(thresholds)
        predicted = None if self.unaided is None else SetCurves(self.unaided).at(thresholds)
        for end in ("", "_lower", "_upper"):
            frame[f"accuracy_predicted{end}"] = np.nan if predicted is None else predicted[f"accuracy{end}"]
        return frame


def check_experiment(
    data: ExperimentData,
    *,
    unaided: UnaidedData | None = None,
    significance: float = 0.05,
    at: ArrayLike = (),
    name: Names | None = None,
    title: str | None = None,
) -> ExperimentCheck:
    """Test interventional monotonicity on answers that were given with sets, and bound harm without it.

    Args:
        data: What `join_experiment` returns.
        unaided: Unaided answers to the same task, from which accuracy is predicted beside the measured. None means the
            experiment's own answers with full sets, if it recorded them.
        significance: The highest chance of a false alarm.
        at: Thresholds to describe.
        name: Words for columns of the tables, in the summary and the page. Those for the id column are what a case is
            called, and those for the worker column what a person is called.
        title: The heading of the summary and the page.

    Returns:
        The verdict, where the assumption fails or what fall could have been found, and the measured accuracy and bounds
        on harm.

    Example:
        >>> from audits.prediction_sets import check_experiment, join_experiment
        >>> from scm.prediction_sets import prediction_set_model, simulate_experiment
        >>> tables = simulate_experiment(prediction_set_model(expert="misled"), 60, answers=3, sizes=[2, 10])
        >>> check_experiment(join_experiment(*tables)).verdict
        'violated'
    """
    if not isinstance(data, ExperimentData):
        raise InputError(f"Expected what join_experiment(scores, responses) returns, not a {type(data).__name__}.")
    asked = tuple(threshold_values(at).tolist())
    for threshold in asked:
        if not np.isfinite(threshold) or (data.scores_are != "nonconformity" and not 0 <= threshold <= 1):
            raise InputError(f"`at` {threshold:g} is not a threshold. With probabilities, they run from 0 to 1.")
    if unaided is not None and (unaided.scores_are != data.scores_are or set(unaided.classes) != set(data.classes)):
        raise InputError("The unaided answers have other classes or scores than the experiment. Use one scores table.")
    source = source_of(data.source, data.classes)
    if unaided is not None:
        source = source.with_tables_of(unaided.source, "unaided answers")
    naming = source.naming(name, title)
    test = within_instances(data, significance)
    return ExperimentCheck(data, test, unaided or _own_unaided(data), asked)._named(naming)


def _own_unaided(data: ExperimentData) -> UnaidedData | None:
    alone = data.sizes == len(data.classes)
    if data.answers is None or not alone.any():
        return None
    rows, instances = np.unique(data.instances[alone], return_inverse=True)
    return UnaidedData(
        data.scores[rows],
        data.labels[rows],
        data.answers[alone],
        instances=instances,
        classes=data.classes,
        scores_are=data.scores_are,
        numbered=True,
    )
