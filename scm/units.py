"""Units: the people of a simulation, who are nothing but their noise. Work on their blocks runs on all cores."""

from __future__ import annotations

import hashlib
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from scm.errors import InputError, ModelError, check_count
from scm.noise import Noise

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
BLOCK = 65_536
"""Units that share one random stream. Changing it would change what every seed gives."""
MAX_VALUES = 1_000_000_000
"""The most noise values held at once (8 GB)."""
_BLOCKS_A_TASK = 16


def in_order(job: Callable[[Task], Outcome], tasks: Sequence[Task], threads: int | None = None) -> Iterator[Outcome]:
    """`map(job, tasks)`. Threads run only a little ahead, so memory is bounded and an error or Ctrl-C ends it soon."""
    if threads is not None:
        check_count("threads", threads)
    workers = min(threads or os.cpu_count() or 1, len(tasks))
    if workers <= 1:
        yield from map(job, tasks)
        return
    pool = ThreadPoolExecutor(workers)
    waiting: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(job, task))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def side_stream(name: str, purpose: str) -> str:
    """The name of a further, independent stream that belongs to the node `name`."""
    return f"{name}\0{purpose}"


def _owner(stream: str) -> str:
    return stream.partition("\0")[0]


@dataclass(frozen=True, eq=False)
class Units:
    """The people or cases of a simulation, who are nothing but their noise. `SCM.draw` makes them.

    Each pair of a node's noise and a block of units has a random stream of its own. So a unit's noise does not depend
    on which other units or nodes are drawn, nor on threads. Noise that no model has asked for yet is drawn when one
    does. `units[name]` is the noise that was drawn for a node.

    Attributes:
        n: How many units there are.
        seed: Fixes the endless population that they come from.
        start: The number of the first unit in that population, counted from 0.
        redraws: For each node whose noise was drawn again by `redraw`, the number of that draw.

    Example:
        A chunk holds the very units of a larger draw.

        >>> from scm import SCM, Normal
        >>> model = SCM(frailty=Normal())
        >>> whole, chunk = model.draw(10, seed=1), model.draw(4, seed=1, start=6)
        >>> chunk["frailty"].tolist() == whole["frailty"][6:].tolist()
        True
    """

    n: int
    seed: int
    start: int = 0
    redraws: Mapping[str, int] = field(default_factory=dict, repr=False)
    _drawn: dict[str, list[tuple[Noise, np.ndarray]]] = field(default_factory=dict, repr=False)
    _crowd: int = field(default=0, repr=False)
    """If these are a chunk of a population, the number of units among which each mechanism is tried."""

    def __post_init__(self) -> None:
        check_count("The number of units", self.n)
        check_count("seed", self.seed, low=0)
        check_count("start", self.start, low=0)

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, name: str) -> np.ndarray:
        """The noise that was drawn for the node `name`."""
        return self._drawn[name][0][1]

    def redraw(self, *names: str, draw: int = 1) -> Units:
        """The same units with independent noise at some nodes, as when another person looks at the same case.

        Args:
            *names: The nodes whose noise is drawn again.
            draw: Which of the independent draws to take. 0 is the original.

        Returns:
            New units, which share all other noise with these.
        """
        check_count("draw", draw, low=0)
        kept = {name: list(drawn) for name, drawn in self._drawn.items() if _owner(name) not in names}
        return replace(self, redraws={**self.redraws, **dict.fromkeys(names, draw)}, _drawn=kept)

    def noise(self, name: str, noise: Noise) -> np.ndarray:
        """The noise of one node, which is drawn now if it was not before.

        Args:
            name: The node's name, which chooses the random stream.
            noise: The distribution of its noise.

        Returns:
            A read-only array with the unit axis first.
        """
        self.fill([(name, noise)])
        return next(values for known, values in self._drawn[name] if known == noise)

    def fill(self, noises: Iterable[tuple[str, Noise]], threads: int | None = None) -> None:
        """Draw whichever of `noises` is still missing."""
        missing = [
            (name, noise) for name, noise in noises if all(known != noise for known, _ in self._drawn.get(name, ()))
        ]
        size = self.n * sum(math.prod(noise.shape) for _, noise in missing)
        if size > MAX_VALUES:
            raise InputError(
                f"{self.n:,} units need {size:,} noise values, beyond the limit of {MAX_VALUES:,} held at once. "
                "Draw fewer at a time with `start`, or let stream() do so."
            )
        blocks = range(self.start // BLOCK, (self.start + self.n - 1) // BLOCK + 1)
        if len(blocks) == 1:
            drawn = [self._block(name, noise, blocks[0]) for name, noise in missing]
        else:
            drawn = self._draw(missing, blocks, threads)
        for (name, noise), values in zip(missing, drawn, strict=True):
            values.flags.writeable = False
            self._drawn.setdefault(name, []).append((noise, values))

    def _draw(self, noises: list[tuple[str, Noise]], blocks: range, threads: int | None) -> list[np.ndarray]:
        examples = [replace(self, n=1, start=0)._block(name, noise, 0) for name, noise in noises]
        drawn = [np.empty((self.n, *example.shape[1:]), example.dtype) for example in examples]

        def place(share: range) -> None:
            for (name, noise), values in zip(noises, drawn, strict=True):
                for block in share:
                    first = block * BLOCK - self.start
                    if first < 0:
                        values[: first + BLOCK] = self._block(name, noise, block)
                    else:
                        noise.sample_into(self._generator(name, noise, block), values[first : first + BLOCK])

        if noises:
            size = min(math.ceil(len(blocks) / (threads or os.cpu_count() or 1)), _BLOCKS_A_TASK)
            list(in_order(place, [blocks[at : at + size] for at in range(0, len(blocks), size)], threads))
        return drawn

    def _generator(self, name: str, noise: Noise, block: int) -> np.random.Generator:
        stream = f"{name}\0{noise.family}\0{tuple(map(int, noise.shape))}\0{self.redraws.get(_owner(name), 0)}"
        key = int.from_bytes(hashlib.blake2b(stream.encode(), digest_size=16).digest())
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(int(self.seed), spawn_key=(key, block))))

    def _block(self, name: str, noise: Noise, block: int) -> np.ndarray:
        rng = self._generator(name, noise, block)
        first = block * BLOCK
        wanted = min(BLOCK, self.start + self.n - first)
        skipped = max(self.start - first, 0)
        try:
            return noise.sample(rng, wanted)[skipped:]
        except (ValueError, TypeError) as error:
            raise ModelError(f"The noise of node {name!r} cannot be drawn: {error}") from error
