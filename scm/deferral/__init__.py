"""A classifier that answers what it is sure of and hands the rest to a person, in a world whose truth is known."""

from scm.deferral.model import deferral_model

__all__ = ["deferral_model"]
