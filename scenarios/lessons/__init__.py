"""Notebooks and one interactive page, for teaching."""

from scenarios.lessons.writing import write_lessons

__all__ = ["write_lessons"]
