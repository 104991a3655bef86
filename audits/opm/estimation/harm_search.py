"""Which thresholds an audit would find harmful, without auditing each one.

The audit's own limits are worked out at a few thresholds. Between two of them, each row's part in the change shows how
the limits move. A stretch that this does not settle is split at a further threshold.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audits.inference.means import shared_level
from audits.opm.estimation.draw import SECOND, TESTS_OF_HARM, Draw
from audits.opm.estimation.repeats import DECIDING, Repeats
from audits.opm.estimation.sides import BeforeAndAfter
from scm.estimate import Estimate

NEAR = 0.04
"""A limit counts as harmful within this share of its interval's half-width, which is about 0.1 standard errors."""
GIVEN_UP = 0.1
"""A stretch that stays within this share is ruled out as a whole, which bounds the work."""
STRAYING = 0.5
"""Between two audited thresholds, a limit may miss its path by this share of that path's swing and of its noise."""
WIDENING = 0.25
"""It may also miss it by this share of the difference between their half-widths."""

Run = tuple[int, int]


@dataclass(frozen=True, eq=False)
class _Limit:
    """How much `room` one limit has before it shows harm, and its interval's `half_width`, both summed over people.

    It is that of a change in `size` people. `parts` has the benefit of the rows that change sides at each threshold,
    from the one numbered `first`, and `members` how many of these people they are.
    """

    room: float
    half_width: float
    size: float
    parts: np.ndarray
    members: np.ndarray
    first: int = 0

    def between(self, start: int, end: int) -> _Limit:
        """With only the parts that are needed from one threshold to another."""
        kept = slice(start + 1 - self.first, end + 1 - self.first)
        return replace(self, parts=self.parts[kept].copy(), members=self.members[kept].copy(), first=start + 1)


_Tests = dict[tuple[int, str, str], tuple[_Limit, ...]]
"""The tests of harm at one threshold, by draw, people and outcome. One is passed if any of its limits has room."""


@dataclass(frozen=True, eq=False)
class _Stretch:
    """The thresholds between `start` and `end`, with the tests at those two."""

    start: int
    end: int
    at_start: _Tests
    at_end: _Tests

    @classmethod
    def of(cls, start: int, end: int, *ends: _Tests) -> _Stretch:
        at_start, at_end = (
            {name: tuple(each.between(start, end) for each in limits) for name, limits in tests.items()}
            for tests in ends
        )
        return cls(start, end, at_start, at_end)

    def is_safe(self) -> bool | None:
        """True if every threshold within passes all tests, False if all fail one or nearly do, and otherwise None."""
        shared = [name for name in self.at_start if name in self.at_end]
        tests = [set(map(_has_room, self.at_start[name], self.at_end[name])) for name in shared]
        if {False} in tests:
            return False
        has_same_tests = self.at_start.keys() == self.at_end.keys()
        return True if has_same_tests and all(True in each for each in tests) else None

    def overlap(self, run: Run) -> range:
        """The thresholds within that belong to this `run`."""
        return range(max(self.start + 1, run[0]), min(self.end, run[1] + 1))


def shows_harm(repeats: Repeats) -> bool:
    """Whether the audited policy makes this outcome worse, over everyone or for those who gain or lose treatment."""
    figures = repeats.figures
    aim = repeats.typical.aim
    return any(aim.direction(figures[name], figures.get(SECOND + name)) < 0 for name in DECIDING if name in figures)


def without_harm(
    draws: Sequence[Draw],
    thresholds: np.ndarray,
    allowed: np.ndarray,
    cleared: np.ndarray,
    choose: Callable[[np.ndarray], list[Run]],
) -> np.ndarray:
    """The `allowed` thresholds, less enough harmful ones that none is left in the runs that `choose` picks from them.

    A threshold must be free of harm in each of the `draws`. Those that are `cleared` are known to be.
    """
    open_places = np.flatnonzero(allowed & ~cleared)
    if not len(open_places):
        return allowed
    allowed = allowed.copy()
    blocks = {id(draw.scores): blocks_of(draw, thresholds) for draw in draws}

    def audit(place: int) -> _Tests:
        tests: _Tests = {}
        for number, draw in enumerate(draws):
            moved = replace(draw, policy=replace(draw.policy, threshold=float(thresholds[place])))
            found = _tests_of(draw, moved.new, blocks[id(draw.scores)], len(thresholds))
            tests |= {(number, people, outcome): limits for people, outcome, limits in found}
        if not all(any(each.room >= NEAR * each.half_width for each in limits) for limits in tests.values()):
            allowed[place] &= cleared[place]
        return tests

    first, last = int(open_places[0]), int(open_places[-1])
    ends = {place: audit(place) for place in {first, last}}
    fresh = [_Stretch.of(first, last, ends[first], ends[last])]
    unsettled: list[_Stretch] = []
    while True:
        for stretch in fresh:
            within = slice(stretch.start + 1, stretch.end)
            is_safe = stretch.is_safe() if allowed[within].any() else True
            if is_safe is None:
                unsettled.append(stretch)
            elif not is_safe:
                allowed[within] &= cleared[within]
        wanted = [(each.overlap(run), each) for run in choose(allowed) for each in unsettled if each.overlap(run)]
        if not wanted:
            return allowed
        places, stretch = max(wanted, key=lambda each: len(each[0]))
        unsettled.remove(stretch)
        middle = min(max((stretch.start + stretch.end) // 2, places[0]), places[-1])
        tests = audit(middle)
        fresh = [
            _Stretch.of(stretch.start, middle, stretch.at_start, tests),
            _Stretch.of(middle, stretch.end, tests, stretch.at_end),
        ]


def blocks_of(draw: Draw, thresholds: np.ndarray) -> np.ndarray:
    """For each row, the first threshold that its score does not exceed. It is past the last if the row has no score."""
    values = draw.scores.values
    order = np.argsort(values)
    blocks = np.empty(len(values), np.intp)
    blocks[order] = np.searchsorted(thresholds.astype(values.dtype), values[order])
    blocks[draw.estimator.study.unscored] = len(thresholds)
    return blocks


def _tests_of(
    draw: Draw, new: np.ndarray, blocks: np.ndarray, count: int
) -> Iterator[tuple[str, str, tuple[_Limit, ...]]]:
    """The tests by which the verdict finds harm, if the policy treats the rows `new`."""
    design = draw.estimator.study.design
    found: dict[str, list[tuple[_Limit, _Limit]]] = {}
    for outcome in draw.outcomes.values():
        for people, compared, change, among in _changes_of(outcome, new):
            scale = float(design.weighed(among).sum())
            low, high = (change.low, change.high) if outcome.aim.good_outcome else (-change.high, -change.low)
            parts = np.bincount(blocks, compared.total.by_row(design)[0], count)
            benefits = parts if outcome.aim.good_outcome else -parts
            members = np.bincount(blocks, design.weighed(compared.before.members), count)
            best = _Limit(scale * high, scale * (high - low) / 2, float(members.sum()), benefits, members)
            worst = replace(best, room=scale * (low - outcome.aim.doubt))
            found.setdefault(people, []).append((best, worst))
    for people, ((own, _), *seconds) in found.items():
        # Where events add up, a clear fall in their sum excuses a rise in the named one.
        excuses = [worst for _, worst in seconds if draw.aim.add_up]
        yield people, "", (own, *excuses)
        for best, _ in seconds:
            yield people, SECOND, (best,)


def _changes_of(draw: Draw, new: np.ndarray) -> Iterator[tuple[str, BeforeAndAfter, Estimate, np.ndarray]]:
    """Over everyone and in each group of two: who changes, the mean change, and among whom it is a mean."""
    estimator = draw.estimator
    change = estimator.compare(new)
    yield "everyone", change, change.change(draw.change_level), estimator.study.people
    moved = change.before.target
    if (moved & new).any() and (moved & ~new).any():
        for name, rows in (("gained", new), ("lost", ~new)):
            group = estimator.compare(new, rows)
            own = group.own_change(shared_level(draw.change_level, TESTS_OF_HARM))
            if own is not None:
                yield name, group, own, group.before.members


def _has_room(start: _Limit, end: _Limit) -> bool | None:
    """Whether a limit has room at every threshold between two, or next to none at any. None if neither is clear."""
    moves = end.parts - start.parts
    swings = _swings(moves)
    path = np.linspace(start.room, end.room, len(swings)) + swings
    narrow, wide = sorted((start.half_width, end.half_width))
    error = STRAYING * (np.abs(swings).max() + np.linalg.norm(moves)) + WIDENING * (wide - narrow)
    # A half-width that is summed over people grows with their number, which need not grow evenly.
    error += wide * np.abs(_swings(end.members - start.members)).max() / max(start.size, end.size, 1e-300)
    if path.min() - error >= NEAR * wide:
        return True
    return False if path.max() + error < GIVEN_UP * narrow else None


def _swings(moves: np.ndarray) -> np.ndarray:
    """How far their running sum is from the straight line between its ends."""
    running = np.append(0, np.cumsum(moves))
    return np.asarray(running - np.linspace(0, running[-1], len(running)))
