"""Running a scenario: its cells, their store, and their diagnosis."""
