"""A model that is switched on for some, and people who may overrule one, in worlds whose truth is known."""

from scm.rollout.model import rollout_model
from scm.rollout.overruling import OverrulingTruth, overruling_model, overruling_truth, simulate_decisions
from scm.rollout.schedule import Schedule
from scm.rollout.studies import RolloutTruth, rollout_truth, simulate_rollout

__all__ = [
    "OverrulingTruth",
    "RolloutTruth",
    "Schedule",
    "overruling_model",
    "overruling_truth",
    "rollout_model",
    "rollout_truth",
    "simulate_decisions",
    "simulate_rollout",
]
