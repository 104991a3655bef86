"""The figures and stated numbers of Straitouri et al. (2024), from the ImageNet-16H tables."""

import scenarios.papers.prediction_sets.view  # noqa: F401  It registers the view.
from scenarios.papers.prediction_sets.data import find_tables
from scenarios.papers.prediction_sets.result import SetsReproduction, reproduce_sets

__all__ = ["SetsReproduction", "find_tables", "reproduce_sets"]
