"""The check that the rows are not sorted by their outcome. Blocks of equal outcomes would hide any harm."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.deployment.hold_out.comparisons import BLOCK
from audits.deployment.hold_out.rows import People

_LONG_RUN = 30
_LONG_CLIMB = 15


def check_order(people: People) -> Check:
    """Drift and jumps leave neighbours as unlike as chance makes them, and sorting does not."""
    name = "order of rows"
    outcomes = people.outcome[people.changed & people.known]
    if len(outcomes) < BLOCK:
        return Check(name, "not run", "Too few people have been compared.")
    if not (_equals_together(outcomes) or _climbs(outcomes) or _neighbours_alike(outcomes)):
        return Check(name, "passed", "The rows do not seem to be sorted by their outcome.")
    detail = (
        "Neighbouring rows have far too similar outcomes, as if all or parts of the file were sorted by outcome. "
        "People are compared with their neighbours, so that hides harm. Give the rows in the order in which people "
        "were assigned, oldest first."
    )
    return Check(name, "failed", detail)


def _run_lengths(values: np.ndarray) -> np.ndarray:
    return np.diff(np.flatnonzero(values[1:] != values[:-1]), prepend=-1, append=len(values) - 1)


def _equals_together(outcomes: np.ndarray) -> bool:
    """Whether the value changes under a tenth as often as if shuffled, or one long run directly follows another."""
    runs = _run_lengths(outcomes)
    counts = np.unique(outcomes, return_counts=True)[1]
    shuffled = len(outcomes) - counts @ counts / len(outcomes)
    return bool(len(runs) - 1 < shuffled / 10 or (np.minimum(runs[1:], runs[:-1]) >= _LONG_RUN).any())


def _climbs(outcomes: np.ndarray) -> bool:
    """Whether many steps in a row go one way, which chance does less than once in 10**12 rows."""
    steps = np.sign(np.diff(outcomes))
    return bool(_run_lengths(steps[steps != 0]).max() >= _LONG_CLIMB)


def _neighbours_alike(outcomes: np.ndarray) -> bool:
    """Whether neighbours in a block differ under half as much as any two of it (von Neumann), as in sorted batches."""
    blocks = outcomes[: len(outcomes) // BLOCK * BLOCK].reshape(-1, BLOCK)
    blocks = blocks[np.ptp(blocks, axis=1) > 0]
    ratios = (np.diff(blocks) ** 2).sum(axis=1) / (2 * BLOCK * blocks.var(axis=1))
    shortfall = len(ratios) - ratios.sum()
    return bool(shortfall > max(len(ratios) / 2, 5 * np.sqrt(len(ratios) / BLOCK)))
