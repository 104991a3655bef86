"""How each audit did, in a sentence."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from scenarios.declarations import Audit
from scenarios.measures import USUAL
from scenarios.study.plots import alpha_at
from scenarios.study.result import Study
from scenarios.study.wording import in_words, numbered
from scm.report.numbers import counted, fixed

CLEARLY = 3
"""So many simulation errors make a fault. Two would often do so by chance in a grid of worlds."""

_VALID = 0.95


class Finding(NamedTuple):
    """A fault is a bias, bounds that fail too often, or harm above alpha, beyond what chance explains."""

    sentence: str
    is_fault: bool


def finding(study: Study, audit: Audit) -> Finding:
    """How `audit` did, above all in the world where it did worst."""
    frame, worlds = numbered(study)
    kind, target = study.scenario.aim(audit)
    own = frame[frame["audit"] == audit.label]
    rows = own[own["measure"] == USUAL[kind]]
    if rows.empty:
        return Finding(f"{audit.label} failed in every replication.", True)
    values = rows["value"]
    slack = CLEARLY * rows["simulation_error"] + 1e-12
    if kind == "bound":
        sentence = f"{audit.label} has a validity of {_worst(values, -values, worlds)}, as bounds on {target}."
        return Finding(sentence, bool((values + slack < _VALID).any()))
    worst = _worst(values, values.abs(), worlds)
    if kind == "estimate":
        if slack.isna().all():
            return Finding(
                f"{audit.label} misses {target} by {worst}. One replication cannot tell bias from chance.", False
            )
        if biased := int((values.abs() > slack).sum()):
            sentence = f"{audit.label} is biased for {target}{_in_some(biased, len(worlds))}, by {worst}."
            if audit.target is None and not study.scenario.builtin_method(audit):
                sentence += " That is the default: if it estimates something else, name its `target`."
            return Finding(sentence, True)
        return Finding(f"{audit.label} has a bias for {target} of {worst}, which chance can explain.", False)

    if not own.loc[own["measure"] == "certified", "value"].any():
        return Finding(f"{audit.label} declined every time, and so allowed no harm.", False)
    alphas = pd.Series([alpha_at(study.scenario, world) for world in rows.index], index=rows.index, dtype=float)
    harm = target if target.endswith("harm") else f"harm ({target})"
    sentence = f"{audit.label} allows a mean true {harm} of {worst}."
    if above := int((values - slack > alphas).sum()):
        return Finding(f"{sentence} It is above alpha{_in_some(above, len(worlds))}.", True)
    if (values > alphas).any():
        sentence += " Chance can explain how far that is above alpha."
    elif alphas.notna().all():
        sentence += " That is within alpha."
    return Finding(sentence, False)


def _in_some(count: int, worlds: int) -> str:
    return "" if worlds == 1 else f" in {count:,} of {counted(worlds, 'simulated world')}"


def _worst(values: pd.Series[float], badness: pd.Series[float], worlds: list[dict[str, object]]) -> str:
    place = int(badness.argmax())
    text = fixed(values.iloc[place], ".4f")
    if values.nunique() == 1:
        return text
    return f"{text} at worst ({in_words(worlds[values.index[place]])})"
