"""The design of a study of a treatment: its arms, what would be given without the policy, and its clusters."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from audits.inference.design import Design
from audits.inference.splits import rank_categories
from audits.opm.learning.encoding import FEW_LABELS
from audits.opm.outcome import Outcome
from scm.moved import keep_former_names
from scm.policy import TreatmentPolicy

ARMS = {False: "untreated", True: "treated"}
MARKED_OUT = 0.05
"""Clusters are split between folds when more than this share of rows has a label that only their cluster has."""


@dataclass(frozen=True, eq=False)
class TreatmentStudy:
    """One row per person. `usual` is the treatment without the policy, which is `treatment` itself `as_given`.

    `chance` is the known chance of treatment. `baseline` holds the columns that are adjusted for, if any, and
    `observational` says that treatment depends on them. `features` are those of a score that is still to be fitted.
    A score is NaN where there is none, and `no_score` says what the policy then does. `weights` are sampling weights,
    with a mean of 1. `also` holds further outcomes by name. `dates` are the baseline columns that count days from 1970.

    The people of a target population are further rows, which `in_target` marks. They have no outcome, and their
    `treatment` is a filler that nothing may read.
    """

    treatment: np.ndarray
    usual: np.ndarray
    outcome: Outcome
    as_given: bool = False
    observational: bool = False
    chance: np.ndarray | None = None
    clusters: np.ndarray | None = None
    score: np.ndarray | None = None
    versus: np.ndarray | None = None
    baseline: pd.DataFrame = field(default_factory=pd.DataFrame)
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    subgroups: dict[str, np.ndarray] = field(default_factory=dict)
    weights: np.ndarray | None = None
    in_target: np.ndarray | None = None
    no_score: str | None = None
    also: dict[str, Outcome] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.treatment)

    @cached_property
    def everyone(self) -> np.ndarray:
        return np.ones(len(self), bool)

    @cached_property
    def studied(self) -> np.ndarray:
        """The rows that were in the study, and so have an arm."""
        return self.everyone if self.in_target is None else ~self.in_target

    @property
    def people(self) -> np.ndarray:
        """The rows for whom the answer is wanted."""
        return self.everyone if self.in_target is None else self.in_target

    @cached_property
    def lost(self) -> np.ndarray:
        """The rows of the study that have no outcome."""
        return np.asarray(self.outcome.missing & self.studied)

    @cached_property
    def design(self) -> Design:
        return Design(len(self), () if self.clusters is None else (self.clusters,), self.weights)

    @cached_property
    def people_design(self) -> Design:
        return self.design if self.in_target is None else self.design.rows(self.in_target)

    @cached_property
    def unscored(self) -> np.ndarray:
        return ~self.everyone if self.score is None else np.isnan(self.score)

    @cached_property
    def keeps_given_care(self) -> np.ndarray:
        """The rows that the policy leaves to whoever chose their care. They can stand for nobody who changes."""
        return np.asarray(self.unscored & (self.as_given and self.no_score == "usual"))

    @property
    def predicts_care(self) -> bool:
        """Whether usual care is known for the study's rows alone, so that the target's has to be predicted."""
        return self.as_given and self.in_target is not None

    def share(self, amounts: np.ndarray, among: np.ndarray | None = None) -> float:
        """The weighted mean of `amounts` over the `people`, or `among` some rows. It is NaN if there are none."""
        weights = self.design.weighed(self.people if among is None else among)
        total = weights.sum()
        return float(np.sum(weights * amounts) / total) if total else math.nan

    def decide(self, policy: TreatmentPolicy, scores: np.ndarray) -> np.ndarray:
        """Whom the policy treats. The `scores` of those who have none are not read."""
        new = policy.decide(scores)
        if not self.unscored.any():
            return new
        return np.where(self.unscored, self.usual if self.no_score == "usual" else self.no_score == "treated", new)

    def policy_for_share(self, scores: np.ndarray, share: float, treat: str) -> TreatmentPolicy:
        """The policy that comes nearest to treating this share of the people, those with no score among them."""
        scored = self.people & ~self.unscored
        if self.unscored[self.people].any():
            treated = float(self.no_score == "treated")
            if self.no_score == "usual":
                treated = self.share(self.usual, self.unscored & (self.studied if self.as_given else self.people))
            blank = self.share(self.unscored)
            share = (share - blank * np.nan_to_num(treated)) / (1 - blank)
        weights = None if self.weights is None else self.weights[scored]
        return TreatmentPolicy.for_share(scores[scored], share, treat, weights)

    @property
    def adjusted(self) -> bool:
        return not self.baseline.empty

    @property
    def is_counted(self) -> bool:
        """Whether it is a plain trial with a binary outcome, for which counts of people give the intervals."""
        plain_outcome = not self.outcome.numeric and self.outcome.follow_up is None
        plain_rows = self.clusters is None and self.weights is None
        return plain_outcome and plain_rows and not (self.adjusted or self.as_given)

    @cached_property
    def shares_treated(self) -> np.ndarray:
        """The share treated in each cluster."""
        return self.design.means(self.treatment)

    @cached_property
    def has_one_arm(self) -> np.ndarray:
        """For each cluster, whether all of its rows had the same treatment."""
        return np.isin(self.shares_treated, (0, 1))

    @cached_property
    def finest_labels(self) -> np.ndarray | None:
        """The codes of the baseline column with the most labels, if they are many."""
        finest = max(self.label_codes.values(), key=np.max, default=None)
        return finest if finest is not None and finest.max() >= FEW_LABELS else None

    @cached_property
    def holds_clusters_out(self) -> bool:
        """Whether a cluster stays in one fold. One with both arms and a label to itself must teach its own model."""
        if self.clusters is None:
            return False
        if self.in_target is not None:
            return self.without_target.holds_clusters_out
        has_both_arms = ~self.has_one_arm[self.clusters]
        for codes in self.label_codes.values():
            spans = pd.Series(self.clusters).groupby(codes).transform("nunique").to_numpy()
            if np.mean((spans == 1) & (np.bincount(codes)[codes] > 1) & has_both_arms) > MARKED_OUT:
                return False
        return True

    @cached_property
    def label_codes(self) -> dict[str, np.ndarray]:
        """Codes from 0 for each baseline column of labels, in which missing is a label too."""
        labelled = {str(name): column for name, column in self.baseline.items() if column.dtype.kind != "f"}
        return {name: pd.factorize(column, use_na_sentinel=False)[0] for name, column in labelled.items()}

    def in_content_order(self, good_outcome: int = 1) -> TreatmentStudy:
        """The same study with its rows, clusters and categories in an order that only their content decides.

        A number runs from worst to best, so that its negative with the other `good_outcome` gives the same order.
        """
        sign = -1 if self.outcome.numeric and not good_outcome else 1
        numbers = [sign * self.outcome.values, self.treatment, self.usual, self.chance, self.score]
        numbers += [self.weights, self.in_target]
        if self.outcome.follow_up is not None:
            numbers += [self.outcome.follow_up.time, self.outcome.follow_up.competing]
        columns = dict(self.features.items()) | dict(self.baseline.items())
        numbers += [column.to_numpy() for column in columns.values() if column.dtype.kind == "f"]
        points = np.column_stack([each for each in numbers if each is not None]).astype(float)
        texts = {name: pd.factorize(column) for name, column in columns.items() if column.dtype.kind != "f"}
        codes = [each for each, _ in texts.values()]
        if self.clusters is not None:
            codes.append(self.clusters)
        ranks = rank_categories(points, codes) if codes else []
        recoded = [np.append(rank, -1)[old] for rank, old in zip(ranks, codes, strict=True)]
        for (name, (_, labels)), rank, new in zip(texts.items(), ranks, recoded, strict=False):
            columns[name] = pd.Series(pd.Categorical.from_codes(new, pd.Index(labels[np.argsort(rank)])))
        # What is only reported on settles ties, so that asking for it moves no other figure.
        extras = sorted(self.subgroups.values(), key=lambda rows: (rows.sum(), np.nansum(points[rows])))
        if self.versus is not None:
            extras.append(self.versus)
        extras += [each.values for each in self.also.values()]
        order = content_order(np.column_stack([points, *recoded, *extras]))
        return replace(
            self,
            clusters=None if self.clusters is None else recoded[-1],
            baseline=pd.DataFrame({name: columns[name] for name in self.baseline}),
            features=pd.DataFrame({name: columns[name] for name in self.features}),
        ).rows(order)

    def rows(self, keep: np.ndarray) -> TreatmentStudy:
        """These rows alone, given as a mask or as row numbers."""
        taken: dict[str, Any] = {name: each[keep] for name, each in vars(self).items() if _is_column(name, each)}
        return replace(
            self,
            **taken,
            outcome=self.outcome.rows(keep),
            baseline=pd.DataFrame({name: column.array[keep] for name, column in self.baseline.items()}),
            features=pd.DataFrame({name: column.array[keep] for name, column in self.features.items()}),
            subgroups={name: rows[keep] for name, rows in self.subgroups.items()},
            also={name: each.rows(keep) for name, each in self.also.items()},
        )

    @cached_property
    def without_target(self) -> TreatmentStudy:
        """The study's own rows."""
        if self.in_target is None:
            return self
        own = replace(self.rows(self.studied), in_target=None)
        return own if own.clusters is None else replace(own, clusters=own.design.rows(own.everyone).codes)


def _is_column(name: str, value: object) -> bool:
    return isinstance(value, np.ndarray) and name in TreatmentStudy.__dataclass_fields__


def content_order(points: np.ndarray) -> np.ndarray:
    """The positions of the rows of `points`, sorted by their values. Missing values come last."""
    return np.lexsort(points.T[::-1])


keep_former_names(__name__)
