"""Several papers' reproductions as one answer: one page, a CSV for each paper, and a PNG for each figure."""

import scenarios.papers.reproduction.view  # noqa: F401  It registers the view.
from scenarios.papers.reproduction.result import Reproduction, figures_of

__all__ = ["Reproduction", "figures_of"]
