"""Running a scenario: its cells, their store, and their diagnosis."""

import scenarios.study.view  # noqa: F401  It registers the views.
