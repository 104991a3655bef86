"""Whole simulated studies for the audit of a treatment policy, each drawn from one seed, with its truth.

Nothing here imports `scm`, `audits` or `scenarios`, so a mistake in them cannot reach the truth.
"""

from study_generator.flags import compatible_pairs, draw_flags, pairs_of
from study_generator.study import Study, draw_study

__all__ = ["Study", "compatible_pairs", "draw_flags", "draw_study", "pairs_of"]
