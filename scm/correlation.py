"""Noise that is only correlated from one world to another.

A node's *setting* is its mechanism and its parents' values. In a unit's first setting the node gets the unit's noise as
drawn. In any other it gets noise of the same distribution, whose normal score has the node's `correlation` with the
first. A unit that meets a setting again gets the same noise again.

From 0 upwards, every two settings have that correlation, however many there are. Three scores cannot all be opposed to
each other, so a negative correlation is refused as soon as a unit meets a third setting.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scm.densities import from_scores, is_discrete, to_scores
from scm.errors import ModelError
from scm.mechanisms.hashing import Bits, parent_key, scramble
from scm.node import Node, Values
from scm.noise import Noise, Normal, Uniform
from scm.units import side_stream

Draw = Callable[[str, Noise], np.ndarray]
"""The units' noise in the stream of that name."""


class ThirdSetting(ModelError):
    """A negative correlation, in a question that needs more than two settings of the node."""

    def __init__(self, name: str, advice: str = "") -> None:
        super().__init__(
            f"Node {name!r} has the opposed coupling or a negative correlation, which pairs two worlds only. Here "
            "some units meet it with three different sets of parents or mechanisms. "
            f'Use "fresh" or a correlation from 0 to 1, which serve any number of worlds.{advice}'
        )

    def __reduce__(self) -> tuple[type[ModelError], tuple[str]]:
        return ModelError, (str(self),)


class Setting(NamedTuple):
    """A node with noise, its parents' values, and the noise `u` that it would get if units kept their ranks."""

    node: Node
    parents: Values
    u: np.ndarray


class Settings:
    """The settings in which some units have met one stream of noise. Without a `first`, each is another one."""

    def __init__(self, name: str, stream: str, first: Setting | None) -> None:
        self.name = name
        self.stream = stream
        self.first = first
        self._numbers: dict[str, str] = {}
        self._first_key = None if first is None else self._key(first)
        self._second_key: np.ndarray | None = None
        self._has_second: np.ndarray | None = None
        self.met_third: np.ndarray | None = None
        """For which units the last setting was one more than a negative correlation can pair."""

    def noise(self, setting: Setting, correlation: float, draw: Draw) -> tuple[np.ndarray, np.ndarray]:
        """The noise in this setting, and for which units it is not their first."""
        assert setting.node.noise is not None
        key = self._key(setting)
        changed = np.ones(len(key), bool) if self._first_key is None else np.asarray(key != self._first_key)
        if correlation < 0:
            self._count(key, changed)
        if not changed.any():
            return setting.u, changed
        scores = self._scores(self.first or setting, key, correlation, draw)
        u = np.where(by_unit(changed, setting.u), from_scores(setting.node.noise, scores), setting.u)
        u.flags.writeable = False
        return u, changed

    def _key(self, setting: Setting) -> np.ndarray:
        node, parents, u = setting
        mark = node._mark
        if self.first is not None:  # A number in its place gives the same draws under any version of Python.
            mark = self._numbers.setdefault(mark, str(len(self._numbers)))
        own = parent_key(node._setting(self.name, parents, len(u)), len(u))
        return np.asarray(own + parent_key({"\0mark": np.full(1, mark)}, 1))

    def _count(self, key: np.ndarray, changed: np.ndarray) -> None:
        if self._second_key is None or self._has_second is None:
            self._second_key = key
            self._has_second = changed
        self.met_third = changed & self._has_second & (key != self._second_key)
        self._second_key = np.where(self._has_second, self._second_key, key)
        self._has_second = self._has_second | changed

    def _scores(self, first: Setting, key: np.ndarray, correlation: float, draw: Draw) -> np.ndarray:
        """The first score's part, a part that all other settings share, and a part that is this setting's own."""
        from scipy.special import ndtri

        def side(purpose: str, noise: Noise) -> np.ndarray:
            return draw(side_stream(self.stream, f"correlation, {purpose}"), noise)

        noise = first.node.noise
        assert noise is not None
        shape = first.u.shape[1:]
        within = side("rank", Uniform(shape=shape)) if is_discrete(noise) else None
        own = 1 - correlation if correlation >= 0 else 0.0
        shared = max(1 - correlation**2 - own, 0.0)
        scores: np.ndarray = correlation * to_scores(noise, first.u, within)
        if shared:
            scores += math.sqrt(shared) * side("shared", Normal(shape=shape))
        if own:
            bits = scramble(side("own", Bits(shape=shape)) + by_unit(key, first.u))
            scores += math.sqrt(own) * ndtri(((bits >> np.uint64(12)) + 0.5) * 2.0**-52)
        return scores


def by_unit(each: np.ndarray, like: np.ndarray) -> np.ndarray:
    """One value for each unit, with as many axes as `like`."""
    return each.reshape(-1, *[1] * (like.ndim - 1))
