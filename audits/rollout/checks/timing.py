"""Signs in the course of a staggered rollout or of a series."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from audits.checks import Check
from audits.rollout.checks import FALSE_ALARMS
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect, Tracked, quoted_name
from scm.errors import listing

UNRANDOMISED_ALARMS = 0.05
"""How often a sound study shows a difference before the start, where only that test supports the comparison."""
BEFORE = "no difference before"


def check_before(effects: Sequence[Effect], design: str, *, randomised: bool) -> Check:
    """Whether those who were to get the model already moved away from their comparison, suddenly or steadily."""
    chance = (FALSE_ALARMS if randomised else UNRANDOMISED_ALARMS) / 2 / len(effects)
    found = []
    for effect in effects:
        timeline = effect.timeline
        if timeline.drift is not None and timeline.drift.differs(chance):
            how = "changed its trend" if design == "series" else "drifted apart between early and late clusters"
            found.append(f"{quoted_name(effect.name)} {how}")
        spans = [span.name for span in timeline.before if span.change.differs(chance / len(timeline.before))]
        if spans:
            when = f"at time {listing(spans)} since deployment"
            found.append(f"{quoted_name(effect.name)} was off its expected course {when}")
    if found:
        detail = (
            f"Before the model was on, {', and '.join(found)}. Whatever did that may explain the change after it too. "
            "Find the cause, and adjust for it or choose a comparison that shares it."
        )
        return Check(BEFORE, "failed", detail)
    if all(effect.timeline.drift is None and not effect.timeline.before for effect in effects):
        return Check(BEFORE, "not run", "Too few periods before the start have a comparison. It needs two.")
    return Check(BEFORE, "passed", "Outcomes kept to their expected course before the start, as far as the data show.")


def check_drift(effects: Sequence[Effect], *, randomised: bool) -> Check:
    """A test that finds no drift may just be weak. This asks whether it rules out the drift that would matter."""
    name = "room for drift"
    if randomised:
        return Check(name, "not run", "In a randomised rollout any drift is chance, which the interval covers.")
    known = [(each, each.timeline.drift, each.overturning_drift) for each in effects if each.direction]
    tested = [(each, seen, least) for each, seen, least in known if seen is not None and least is not None]
    if not tested:
        return Check(name, "not run", "It needs a clear change, and periods before the start that can show a drift.")
    for effect, seen, least in tested:
        drift = seen.at(effect.change.level)
        if (drift.high >= least) if least > 0 else (drift.low <= least):
            detail = (
                f"The periods before the start do not rule out a drift as large as the one that would overturn the "
                f"change in {quoted_name(effect.name)}. Add earlier periods, or judge from other knowledge whether "
                "it is plausible."
            )
            return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", "Any drift before the start was smaller than the one that would overturn the change.")


def check_seasons(comparison: Comparison, outcomes: Sequence[Tracked]) -> Check:
    """Whether a series has a cycle that is usual for its periods, and that `season` does not cover."""
    name = "seasons"
    study = comparison.study
    assert study.periods is not None
    before = int(np.count_nonzero(comparison.fit.weights))
    open_cycles = [each for each in study.periods.likely_cycles if (study.season or 1) % each]
    if not open_cycles:
        return Check(name, "not run", "No usual cycle is left to look for, in periods of this length.")
    cycles = [each for each in open_cycles if each <= before]
    if not cycles:
        detail = f"The periods before the start do not span a cycle of {open_cycles[0]}, so one could hide there."
        return Check(name, "not run", detail)
    for cycle in cycles:
        angles = 2 * np.pi * study.periods.steps[None] / cycle
        waves = [wave for each in outcomes for wave in comparison.slopes(each.values, [np.sin(angles), np.cos(angles)])]
        if any(wave is not None and wave.differs(FALSE_ALARMS / len(waves) / len(cycles)) for wave in waves):
            detail = (
                f"The series repeats every {cycle} periods, which the comparison does not allow for. Pass {cycle} as "
                "`season`, if there are two such cycles before the start."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", f"No cycle of {listing(cycles)} periods shows before the start.")


def check_possible(comparison: Comparison, tracked: Tracked) -> Check:
    """Whether the comparison expects less than nothing, or a rate above 1, as a straight trend will in the end."""
    name = "possible outcomes"
    since = comparison.study.since
    assert since is not None
    if tracked.values.min() < 0 and not tracked.is_rate:
        return Check(name, "not run", "The outcome can be negative, so it has no known limit.")
    later = comparison.fit.judged
    if comparison.study.design == "series":
        later = later & (2 * since >= since[later].max())
    expected = np.average(comparison.expected(tracked.values), weights=comparison.cells.weights * later)
    if expected >= -1e-9 and (expected <= 1 + 1e-9 or not tracked.is_rate):
        return Check(name, "passed", "What is expected without the model is within the outcome's range.")
    limit = ("100%" if expected > 0 else "0%") if tracked.is_rate else "0"
    detail = (
        f"Without the model, {quoted_name(tracked.name)} is expected to pass {limit}, which it never does, so the "
        "comparison cannot be right. Judge a shorter time after the start, or use the logarithm of the outcome."
    )
    return Check(name, "failed", detail)
