"""Whole simulated studies of a deployed model, each drawn from one seed, with its exact truth."""

import zlib
from functools import partial

import numpy as np

from study_generator.rollout_decisions import draw_decisions
from study_generator.rollout_panels import draw_panel
from study_generator.rollout_series import draw_series

SOUND = {
    "person": partial(draw_panel, design="person"),
    "cluster": partial(draw_panel, design="cluster"),
    "cluster-8": partial(draw_panel, design="cluster", clusters=8),
    "staggered-randomised": partial(draw_panel, design="randomised"),
    "staggered-randomised-8": partial(draw_panel, design="randomised", clusters=8),
    "staggered": partial(draw_panel, design="chosen"),
    "staggered-8": partial(draw_panel, design="chosen", clusters=8),
    "series": draw_series,
    "overruling": draw_decisions,
}
"""Designs whose assumptions hold."""

BROKEN = {
    "person-chosen": partial(draw_panel, design="person", broken=True),
    "cluster-chosen": partial(draw_panel, design="cluster", broken=True),
    "staggered-randomised-anticipated": partial(draw_panel, design="randomised", broken=True),
    "staggered-drifting": partial(draw_panel, design="chosen", broken=True),
    "series-shocked": partial(draw_series, broken="shock"),
    "series-bent": partial(draw_series, broken="bend"),
    "overruling-chosen": partial(draw_decisions, broken=True),
}
"""The same designs, each with an assumption that fails."""


def draw_rollout(design, seed):
    """The study of this design and seed. No two designs share their random numbers."""
    return (SOUND | BROKEN)[design](np.random.default_rng([seed, zlib.crc32(design.encode())]))
