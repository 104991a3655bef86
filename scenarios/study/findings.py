"""How each audit did, in a sentence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from scenarios.declarations import Audit
from scenarios.measures import FIRM_FLOOR, FLOORS
from scenarios.study.plots import alpha_at
from scenarios.study.result import Study
from scenarios.study.targets import Scale, target_of
from scenarios.study.units import Unit, unit_of
from scenarios.study.wording import NAMES, in_words, leading_measure, numbered
from scm.report.numbers import counted

CLEARLY = 3
"""So many simulation errors make a fault. Two would often do so by chance in a grid of worlds."""

_VALID = 0.95
_ROUNDING = 1e-15


class Finding(NamedTuple):
    """A fault is a bias, bounds that fail too often, harm above alpha or too many rejections, beyond chance."""

    sentence: str
    is_fault: bool


def finding(study: Study, audit: Audit) -> Finding:
    """How `audit` did, above all in the world where it did worst."""
    frame, worlds = numbered(study)
    kind, name = study.scenario.aim(audit)
    target, _, scale = target_of(study.scenario, kind, name)
    own = frame[frame["audit"] == audit.label]
    measure = leading_measure(study, kind)
    rows = own[own["measure"] == measure]
    if rows.empty:
        return Finding(f"{audit.label} failed in every replication.", True)
    values = rows["value"]
    slack = CLEARLY * rows["simulation_error"] + 1e-12
    peers = frame[frame["kind"] == kind]
    if kind in ("effects", "policy"):
        return Finding(_on_new_units(audit.label, measure, scale, peers, worlds), False)
    if kind == "test":
        return _of_test(audit.label, target, scale, own, worlds)
    if kind == "bound":
        validity = _worst(values, -values, worlds, unit_of(measure, scale, own))
        sentence = f"{audit.label} has a validity of {validity}, as bounds on {target}."
        return Finding(sentence, bool((values + slack < _VALID).any()))
    worst = _worst(values, values.abs(), worlds, _unit(measure, scale, peers, values.abs()))
    if kind == "estimate":
        if slack.isna().all():
            return Finding(
                f"{audit.label} misses {target} by {worst}. One replication cannot tell bias from chance.", False
            )
        if biased := int((values.abs() > slack).sum()):
            sentence = f"{audit.label} is biased for {target}{_in_some(biased, len(worlds))}, by {worst}."
            if audit.target is None and not study.scenario.builtin_method(audit):
                sentence += " That is the default: if it estimates something else, name its target."
            return Finding(sentence, True)
        return Finding(f"{audit.label} has a bias for {target} of {worst}, which chance can explain.", False)

    if not own.loc[own["measure"] == "certified", "value"].any():
        return Finding(f"{audit.label} declined every time, and so allowed no harm.", False)
    alphas = pd.Series([alpha_at(study.scenario, world) for world in rows.index], index=rows.index, dtype=float)
    harm = target if name.endswith("harm") else f"harm ({target})"
    sentence = f"{audit.label} allows a mean true {harm} of {worst}."
    if above := int((values - slack > alphas).sum()):
        return Finding(f"{sentence} It is above alpha{_in_some(above, len(worlds))}.", True)
    if (values > alphas).any():
        sentence += " Chance can explain how far that is above alpha."
    elif alphas.notna().all():
        sentence += " That is within alpha."
    return Finding(sentence, False)


def _on_new_units(label: str, measure: str, scale: Scale, peers: pd.DataFrame, worlds: list[dict[str, object]]) -> str:
    """The measure in the world where most of it was the method's own doing, beside its floor there."""
    own = peers[peers["audit"] == label]
    values, floors, harms = (_values(own, name) for name in (measure, FLOORS.get(measure), "mean_harm"))
    if floors.empty:
        sentence = f"{label} has a value of {_worst(values, -values, worlds, _unit(measure, scale, peers, -values))}."
    else:
        avoidable = values - floors
        unit = _unit(measure, scale, peers, avoidable)
        article = "an" if measure == "rmse" else "a"
        worst = _worst(values, avoidable, worlds, unit, "where it does worst")
        floor = _of_floor(label, measure, peers[peers.index == avoidable.idxmax()], unit)
        sentence = f"{label} has {article} {NAMES[measure]} of {worst}{floor}."
    if harms.empty:
        return sentence
    return f"{sentence} Its mean true harm is {_worst(harms, harms, worlds, unit_of('mean_harm', scale, own))}."


def _of_floor(label: str, measure: str, world: pd.DataFrame, unit: Unit) -> str:
    """The floor is simulated too, so it is given as a limit only if it is precise and no method was measured lower."""
    own = world[world["audit"] == label]
    floor, error = (_values(own, FLOORS[measure], column).iloc[0] for column in ("value", "simulation_error"))
    value, own_error = (_values(own, measure, column).iloc[0] for column in ("value", "simulation_error"))
    if error > FIRM_FLOOR * floor + _ROUNDING:
        return "; the least that any method could have is too uncertain to state"
    lowest = _values(world, measure).min()
    if floor <= lowest + _ROUNDING:
        return f"; no method can get below about {unit.text(floor)}"
    if abs(value - floor) <= CLEARLY * np.hypot(error, np.nan_to_num(own_error)):
        return ", which simulation error cannot tell from the least that any method could have"
    return f"; the lowest that was measured, {unit.text(lowest)}, is already down at the simulated floor"


def _of_test(label: str, target: str, scale: Scale, own: pd.DataFrame, worlds: list[dict[str, object]]) -> Finding:
    """Only the user knows the null hypothesis, so the sentence sets the rate beside the truth and says "if"."""
    rates, truths, levels = (_values(own, name) for name in ("rejects", "truth", "level"))
    rate = unit_of("rejects", scale, own)
    if truths.empty:
        return Finding(f"{label} has a rejection rate of {_span(rates, rate)}.", False)
    true = f"the true {target.removeprefix('the ')}"
    truths = truths.reindex(rates.index)
    null = truths.abs() <= CLEARLY * _values(own, "truth", "simulation_error").reindex(rates.index).fillna(0) + 1e-12
    parts = []
    if null.any():
        parts.append(f"{_span(rates[null], rate)} where {true} cannot be told from 0")
    if not null.all():
        sizes = _span(truths[~null], unit_of("truth", scale, own))
        parts.append(f"{_span(rates[~null], rate)} where {true} is about {sizes}")
    sentence = f"{label} has a rejection rate of {', and of '.join(parts)}."
    levels = levels.reindex(rates.index)
    chance = np.sqrt(levels * (1 - levels) / _values(own, "rejects", "replications"))
    if too_often := int((null & (rates > levels + CLEARLY * chance)).sum()):
        sentence += (
            f" It rejects more often than its level{_in_some(too_often, len(worlds))} where {target} cannot be told "
            "from 0. If that is its null hypothesis, the test is not valid."
        )
    return Finding(sentence, bool(too_often))


def _span(values: pd.Series[float], unit: Unit) -> str:
    return unit.span(values.min(), values.max())


def _unit(measure: str, scale: Scale, rows: pd.DataFrame, badness: pd.Series[float]) -> Unit:
    """The unit of a measure in the world that is worst."""
    return unit_of(measure, scale, rows[rows.index == badness.idxmax()])


def _values(own: pd.DataFrame, measure: str | None, column: str = "value") -> pd.Series[float]:
    return own.loc[own["measure"] == measure, column]


def _in_some(count: int, worlds: int) -> str:
    return "" if worlds == 1 else f" in {count:,} of {counted(worlds, 'simulated world')}"


def _worst(
    values: pd.Series[float],
    badness: pd.Series[float],
    worlds: list[dict[str, object]],
    unit: Unit,
    when: str = "at worst",
) -> str:
    place = int(badness.argmax())
    text = unit.text(values.iloc[place])
    if values.nunique() == 1:
        return text
    return f"{text} {when} ({in_words(worlds[values.index[place]])})"
