"""A score whose threshold decides who is treated, in a world whose truth is known."""

from scm.cutoff.model import cutoff_model, effects_at_threshold, simulate_records

__all__ = ["cutoff_model", "effects_at_threshold", "simulate_records"]
