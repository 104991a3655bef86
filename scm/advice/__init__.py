"""A person who is shown a model's suggestion, in a world whose truth is known."""

from scm.advice.model import ALWAYS, advice_model, simulate_study

__all__ = ["ALWAYS", "advice_model", "simulate_study"]
