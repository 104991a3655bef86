"""A search for the world in which a method does worst."""

import scenarios.worst_case.view  # noqa: F401  It registers the view.
from scenarios.worst_case.result import WorstCase
from scenarios.worst_case.search import find_worst_case

__all__ = ["WorstCase", "find_worst_case"]
