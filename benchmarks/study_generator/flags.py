"""The design flags of a simulated study, and which of them can meet."""

from functools import cache
from itertools import combinations

import numpy as np

# Flags are drawn in this order. Each level has a weight, chosen so that no compatible pair is rare.
LEVELS = {
    "outcome": {"binary": 1, "rare": 1, "number": 1, "count": 1, "event": 1.2, "competing": 1.2, "good competing": 1},
    "censoring": {"unrelated": 1, "by columns": 1, "by entry": 1, "closing date": 1},
    "clusters": {"none": 2, "randomised": 1, "few against many": 1, "both arms": 1, "confounder": 1, "wedge": 1},
    "cluster sizes": {"equal": 1, "unequal": 1},
    "arms": {"equal": 1, "unequal": 0.8, "known chances": 1.8},
    "versus": {"none": 1.2, "rival": 0.8, "drives treatment": 1.5},
    "dropout": {"none": 1.5, "by arm": 1, "by columns": 1},
    "adjustment": {"none": 1, "covariates": 0.7, "confounders": 1.5},
    "column": {"few labels": 1, "many labels": 1, "codes": 1, "datetimes": 1, "text dates": 1, "durations": 1},
    "cells": {"complete": 1, "missing": 1},
    "irrelevant": {"none": 1, "numbers": 1, "labels": 1},
    "shape": {"lines": 1, "U-shapes": 1, "steps": 1, "waves": 1, "products": 1, "skewed": 1},
    "numbers": {"2": 1, "5": 1, "12": 1},
    "rows": {"400 to 900": 1, "900 to 2,000": 1, "2,000 to 4,000": 1},
    "arm labels": {"0 and 1": 1, "named": 1, "third arm": 1},
    "historic": {"all": 1, "none": 1, "given": 1, "column": 1},
    "score": {"probability": 1, "number": 1, "points": 1},
    "policy": {"threshold": 1, "share": 1},
    "by": {"no": 2, "yes": 1},
    "margin": {"no": 2, "yes": 1},
    "effect": {"null": 1.5, "helpful": 1, "harmful": 1, "mixed": 1},
    "rule": {"score": 1, "useless score": 0.4, "plain trial": 1},
    "also": {"none": 3, "binary": 1, "number": 1, "event": 1, "two": 1},
    "blanks": {"none": 2.4, "usual": 1, "treated": 1, "untreated": 1},
    "weights": {"none": 3, "by columns": 1, "by arm": 1, "by outcome": 1},
    "target": {"none": 3, "shifted": 1.8, "new label": 0.8, "new range": 0.8},
}
NEW_KINDS = ("new label", "new range")
EVENTS = ("event", "competing", "good competing")

_ANY = frozenset(LEVELS["adjustment"])
_TRIAL = _ANY - {"confounders"}
_ADJUSTED = _ANY - {"none"}
_RECORDS = _ANY - _TRIAL
# The adjustments under which a level has a meaning and the audit's assumptions hold.
_ADJUSTMENTS = {
    **{("adjustment", level): {level} for level in _ANY},
    **{(flag, level): _ADJUSTED for flag in ("column", "cells", "irrelevant") for level in LEVELS[flag]},
    ("censoring", "by columns"): _ADJUSTED,
    ("censoring", "by entry"): _ADJUSTED,
    ("dropout", "by columns"): _ADJUSTED,
    ("clusters", "randomised"): _TRIAL,
    ("clusters", "few against many"): _TRIAL,
    ("clusters", "confounder"): _RECORDS,
    ("clusters", "wedge"): _RECORDS,
    ("arms", "known chances"): _TRIAL,
    ("versus", "drives treatment"): _RECORDS,
    **{("target", level): _ADJUSTED for level in NEW_KINDS},
}
_CLASHES = {
    *((("outcome", a), ("censoring", b)) for a in LEVELS["outcome"] if a not in EVENTS for b in LEVELS["censoring"]),
    *((("clusters", "none"), ("cluster sizes", level)) for level in LEVELS["cluster sizes"]),
    *((("clusters", a), ("arms", b)) for a in ("few against many", "wedge") for b in LEVELS["arms"]),
    (("clusters", "randomised"), ("arms", "known chances")),
    (("clusters", "wedge"), ("versus", "drives treatment")),
    (("column", "many labels"), ("rows", "400 to 900")),
    *((("versus", level), ("rule", "plain trial")) for level in ("rival", "drives treatment")),
    (("historic", "all"), ("rule", "plain trial")),
    (("margin", "yes"), ("rule", "plain trial")),
    *((("rule", "plain trial"), ("blanks", level)) for level in LEVELS["blanks"] if level != "none"),
}


@cache
def can_meet(first, second):
    """Whether one study can have both. Each is a flag with its level, and `first` is the one that is drawn earlier."""
    if (first, second) in _CLASHES:
        return False
    return bool(_ADJUSTMENTS.get(first, _ANY) & _ADJUSTMENTS.get(second, _ANY))


def draw_flags(seed):
    """The level of each flag. A flag with no meaning in this study, such as censoring of a number, is left out."""
    rng = np.random.default_rng([seed, 0])
    flags = {}
    for flag, weights in LEVELS.items():
        levels = [level for level in weights if all(can_meet(drawn, (flag, level)) for drawn in flags.items())]
        if levels:
            chances = np.array([weights[level] for level in levels])
            flags[flag] = levels[rng.choice(len(levels), p=chances / chances.sum())]
    return flags


def pairs_of(flags):
    """The pairs that meet in one study."""
    return list(combinations(flags.items(), 2))


def compatible_pairs():
    """Every pair that could meet."""
    levels = [(flag, level) for flag in LEVELS for level in LEVELS[flag]]
    return [(a, b) for a, b in combinations(levels, 2) if a[0] != b[0] and can_meet(a, b)]
