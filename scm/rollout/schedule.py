"""Who gets the model, and when."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.rollout.model import NEVER

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Schedule:
    """The plan of a rollout. Build one with `parallel`, `staggered` or `series`, or list the starts yourself.

    Attributes:
        starts: For each cluster, the first period in which it has the model, or infinity. Periods count from 0. The
            earliest start goes to the cluster with the highest priority.
        periods: How many periods are observed.
        people: How many people each cluster has in each period. They are new people every time.

    Example:
        >>> from scm.rollout import Schedule
        >>> Schedule.staggered(clusters=4, periods=4, people=10, never=1).starts
        (1, 2, 3, inf)
    """

    starts: tuple[float, ...]
    periods: int = 1
    people: int = 1

    def __post_init__(self) -> None:
        check_count("periods", self.periods)
        check_count("people", self.people)
        if self.rows > MAX_ROWS:
            raise InputError(f"Clusters times periods times people is {self.rows:,}, beyond the limit of {MAX_ROWS:,}.")
        starts = np.asarray(self.starts, float)
        if not (starts == np.floor(starts)).all() or (starts < 0).any():
            raise InputError("Each of `starts` must be a whole number of at least 0, or infinity for never.")
        if not self.judged().any():
            raise InputError("These `starts` leave nothing to judge: some must have the model while others do not.")

    @classmethod
    def parallel(cls, clusters: int, people: int = 1, *, share: float = 0.5) -> Schedule:
        """Two arms in one period. With one person in each cluster, people are randomised one by one.

        Args:
            clusters: How many clusters there are in both arms together.
            people: How many people each has.
            share: The share of the clusters that has the model, rounded to whole clusters.

        Returns:
            A schedule in which each cluster starts in period 0 or never.
        """
        check_count("clusters", clusters, 2, MAX_ROWS)
        check_share("share", share, "()")
        deployed = round(share * clusters)
        if not 0 < deployed < clusters:
            raise InputError(f"A `share` of {share:g} of {clusters:,} leaves one arm empty.")
        return cls((0,) * deployed + (NEVER,) * (clusters - deployed), 1, people)

    @classmethod
    def staggered(cls, clusters: int, periods: int, people: int = 1, *, before: int = 1, never: int = 0) -> Schedule:
        """A stepped wedge: clusters start at even steps, from the end of `before` to the last period.

        Args:
            clusters: How many clusters there are, with those that never start.
            periods: How many periods are observed.
            people: How many people each cluster has in each period.
            before: For how many periods nobody has the model.
            never: How many clusters go without it to the end.

        Returns:
            A schedule whose starts run from the earliest to the latest.
        """
        check_count("clusters", clusters, 2, MAX_ROWS)
        check_count("periods", periods, low=2)
        check_count("before", before, 1, periods - 1)
        check_count("never", never, 0, clusters - 1)
        starting = clusters - never
        starts = before + np.arange(starting) * (periods - before) // starting
        return cls((*starts.tolist(), *(NEVER,) * never), periods, people)

    @classmethod
    def series(cls, before: int, after: int, people: int = 1) -> Schedule:
        """One site that gets the model once, and keeps it.

        Args:
            before: How many periods are observed without the model.
            after: How many are observed with it.
            people: How many people there are in each period.

        Returns:
            A schedule with one cluster.
        """
        check_count("before", before)
        check_count("after", after)
        return cls((before,), before + after, people)

    @property
    def clusters(self) -> int:
        """How many clusters there are."""
        return len(self.starts)

    @property
    def rows(self) -> int:
        """How many people there are in all."""
        return self.clusters * self.periods * self.people

    def judged(self) -> np.ndarray:
        """By cluster, from the earliest to start, and by period: whether the model is in use and can be judged.

        With several clusters, that takes one without the model in the same period. One site needs an earlier period.
        """
        deployed = np.arange(self.periods) >= np.sort(self.starts)[:, None]
        everyone = deployed.all() if self.clusters == 1 else deployed.all(axis=0)
        return np.asarray(deployed & ~everyone)
