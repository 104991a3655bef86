"""Running a scenario: its cells, their store, and their diagnosis."""

from scenarios.study import paired_view, view  # noqa: F401  They register the views.
