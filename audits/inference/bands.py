"""Intervals that hold for many estimates at once."""


def shared_level(level: float, comparisons: int) -> float:
    """The level at which that many intervals all hold together (Bonferroni)."""
    return 1 - (1 - level) / max(comparisons, 1)
