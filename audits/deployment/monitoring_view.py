"""What `monitor` says of sets and deferral, and its pictures."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.checks import named
from audits.deployment.monitoring import Monitoring, Watch
from audits.deployment.over_time import drawn_places, evidence_plot, finished
from audits.deployment.stretches import Stretch
from audits.deployment.wording import HARM_IS, PICKED, POLICY_TERMS, rule_text, so_far
from scm.report import Block, Brief, Plot, Report, Section, Tone, percent
from scm.report.numbers import counted
from scm.report.plotting import HARM, MAIN, MUTED, SECOND, THIRD, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = POLICY_TERMS | {
    "limit": "The highest true rate that is plausible given calibration. The fewer its cases, the higher the limit.",
    PICKED: (
        "Chosen by looking at where the rows are worst, so the figure tends to be too high. The alarm allows for that."
    ),
}
_WATCHED = {
    "miss": "The set lacks the true label",
    "undeferred_error": "A wrong answer is not deferred",
    "classifier_error": "The classifier is wrong",
}
_AT_RISK = {"miss": "whose set lacks the true label", "undeferred_error": "with a wrong answer that is not deferred"}
_BATCHES = 20
_LEAST_BATCH = 25


@view_of.register(Monitoring)
def monitoring_view(result: Monitoring) -> Report:
    tone, next_step = _advice(result)
    brief = Brief(
        tested=f"The saved rule: {rule_text(result.policy.rule, result.naming)}",
        compared_with=_compared_with(result),
        who=_who(result),
        harm=HARM_IS[result.policy.kind],
        accuracy=_accuracy(result),
        data=so_far(result.n_rows, len(result.counted), "cases", "a true label", result.subgroup),
        rests_on="Independent cases with true labels. If nothing has changed, the chance of ever seeing an alarm is "
        "under 5%, however often you look.",
        next_step=next_step,
    )
    evidence = evidence_plot(
        result.counted,
        {_WATCHED[watch.name]: watch.evidence for watch in result.watches},
        result.n_rows,
        result.alarm_at,
        "Evidence grows while a rate is above its limit, and fades while it is below.",
    )
    return Report(
        "Does the policy fail more often than it did in its audit?",
        _answer(result),
        [Section("Rates", [_rates(result), *_pictures(result)]), Section("Evidence", evidence, page_only=True)],
        tone,
        result.warnings,
        brief=brief,
        assumptions=result.assumptions,
        notes=result.notes,
        terms=TERMS,
    )


def _compared_with(result: Monitoring) -> str:
    watch = result._leading
    everyone = "" if result.subgroup is None else ", which are everyone's and not this subgroup's"
    return (
        f"The audit's {result.policy.calibration.n:,} cases (calibration){everyone}. They are only a sample, so their "
        f"{percent(watch.calibration)} may truly be up to {percent(watch.limit)}. An alarm needs a higher rate."
    )


def _answer(result: Monitoring) -> str:
    watch = result._leading
    audited = f"against {percent(watch.calibration)} in the audit"
    overall = f"{_WATCHED[watch.name]} in {percent(watch.rate)} of the new {_cases(result)}, {audited}."
    if result.alarm_at is None:
        if result.withheld_by:
            return f"Cannot tell: the alarm was not raised, but {named(result.withheld_by)} failed. {overall}"
        return f"No alarm: {len(result.counted):,} labelled rows do not show that it does. {overall}"
    verdict = "Yes." if result.alarm_of(result.watches[0]) else "Its classifier does."
    opening = f"{verdict} The alarm was raised after {result.alarm_at:,} of {result.n_rows:,} rows."
    lately = _lately(result)
    inside = _part(watch)
    if inside is None:
        return f"{opening} {overall}{lately}"
    stretch = result._in_rows(watch, inside)
    which = _last(result, inside) if inside.stop == len(watch.happened) else f"the {_cases(result)} in {stretch}"
    only = "only " if watch.rate <= watch.limit else ""
    reason = ", because the other cases dilute it" if only and not lately else ""
    return (
        f"{opening} {_WATCHED[watch.name]} in {percent(stretch.value)} of {which} (a stretch {PICKED}), "
        f"{audited}. Over all new {_cases(result)} the rate is {only}{percent(watch.rate)}{reason}.{lately}"
    )


def _cases(result: Monitoring) -> str:
    return "cases" if len(result.counted) == result.n_rows else "labelled cases"


def _last(result: Monitoring, end: slice) -> str:
    return f"the last {end.stop - end.start:,} {_cases(result)}"


def _latest(result: Monitoring) -> tuple[Watch, slice] | None:
    """The first watch whose last rows are clearly worse than the figure that is shown for them, and those rows."""
    ends = ((watch, result._worse_end(watch)) for watch in result.watches)
    return next(((watch, end) for watch, end in ends if end is not None), None)


def _lately(result: Monitoring) -> str:
    """A sentence on those rows, after a space."""
    latest = _latest(result)
    if latest is None:
        return ""
    watch, end = latest
    rate = percent(watch.happened[end].mean())
    return f" Lately, {_WATCHED[watch.name].lower()} in {rate} of {_last(result, end)} ({PICKED})."


def _part(watch: Watch) -> slice | None:
    """The labelled rows that raised this watch's alarm, unless there is none or they are all of the rows."""
    return None if watch._stretch == slice(0, len(watch.happened)) else watch._stretch


def _shown_part(result: Monitoring, watch: Watch) -> slice | None:
    """A later alarm is shown on the rows of the first one, if its rate is above the limit there too.

    It needs no stretch of its own if that would be the latest rows over again.
    """
    if watch.first_alarm is None:
        return None
    first = _part(result._leading)
    if watch.happened[first or slice(None)].mean() > watch.limit:
        return first
    end = result._worse_end(watch)
    return None if end is not None and end.start <= watch.first_alarm else _part(watch)


def _who(result: Monitoring) -> str:
    own = result.watches[0]
    count = int(own.happened.sum())
    unseen = "Not measured, since people's answers are not seen."
    if not count:
        return f"{unseen} There is no new case {_AT_RISK[own.name]}."
    text = f"{unseen} At risk: the {counted(count, 'case')} {_AT_RISK[own.name]}"
    inside = _part(result._leading)
    if inside is None:
        return f"{text}."
    return f"{text}, {own.happened[inside].sum():,} of them in the alarm's stretch."


def _accuracy(result: Monitoring) -> str:
    """The rate that the answer does not give."""
    own, errors = result.watches
    other = own if result._leading is errors else errors
    inside = _part(result._leading)
    rate = f"{percent(other.rate)} of the new {_cases(result)}"
    if inside is not None:
        rate = f"{percent(other.happened[inside].mean())} of the alarm's stretch"
    text = f"{_WATCHED[other.name]} in {rate}, against {percent(other.calibration)} in the audit."
    if result.alarm_of(other):
        text += f" That raised an alarm too, after {result.alarm_of(other):,} rows."
    return f"Its fall raised the alarm. {text}" if other is own else text


def _advice(result: Monitoring) -> tuple[Tone, str]:
    if result.alarm and result.subgroup is not None:
        return "bad", (
            "Let people decide alone in this subgroup until the policy is audited on its cases only. The subgroup may "
            "have changed, or may always have been harder."
        )
    if result.alarm:
        return "bad", (
            "Stop relying on the policy, and let people decide alone until it is audited again on recent cases. Its "
            "limit on harm may no longer hold: look for a change in the cases, the classifier or the labels."
        )
    next_step = "Keep adding labelled rows to this file and look again. No alarm is not proof that nothing changed."
    return ("caution" if result.warnings else "good"), next_step


def _rates(result: Monitoring) -> pd.DataFrame:
    """A column for each watch, and a row for each part of the new cases."""
    watches = result.watches
    rows = [
        ["Calibration", f"{result.policy.calibration.n:,}", *(percent(each.calibration) for each in watches)],
        ["Limit", "-", *(percent(each.limit) for each in watches)],
    ]
    for name, part in _periods(result).items():
        rates = [percent(each.happened[part].mean()) for each in watches]
        rows.append([name, f"{part.stop - part.start:,}", *rates])
    alarms = map(result.alarm_of, watches)
    rows.append(["Alarm", "-", *(f"after {at:,} rows" if at else "none" for at in alarms)])
    return pd.DataFrame(rows, columns=["rows", "labelled cases", *(_WATCHED[each.name].lower() for each in watches)])


def _periods(result: Monitoring) -> dict[str, slice]:
    """The stretch of the first alarm with the rows around it, and any later rows whose failures those hide."""
    n = len(result.counted)
    inside = _part(result._leading)
    periods = {}
    if inside is not None:
        periods["Before the stretch"] = slice(0, inside.start)
        periods[f"The stretch: {result.alarm_stretch}"] = inside
        periods["Since the stretch"] = slice(inside.stop, n)
    for watch in result.watches:
        own = _shown_part(result, watch)
        if own is not None and own != inside:
            periods[f"The stretch of the later alarm: {result._in_rows(watch, own)}"] = own
    if latest := _latest(result):
        periods[f"Lately: {result._in_rows(*latest)}"] = latest[1]
    periods["All new cases"] = slice(0, n)
    return {name: part for name, part in periods.items() if part.stop > part.start}


def _pictures(result: Monitoring) -> list[Block]:
    """One for each kind of failure that has happened at all, with that of the answer first."""
    watches = sorted(result.watches, key=lambda watch: watch is not result._leading)
    pictures: list[Block] = []
    for watch in watches:
        if watch.happened.any() and len(watch.happened) > 1:
            caption = f"{_WATCHED[watch.name]}. Dots show a change at once, and the rate so far follows slowly."
            pictures.append(Plot(partial(_plot_watch, result, watch), caption, (8, 4.0)))
    return pictures


@plot_of.register(Monitoring)
def plot_rates(result: Monitoring, ax: Axes | None = None) -> Axes:
    """Both rates so far with their limits, in percent, and the stretch that raised the alarm."""
    ax = axes(ax)
    for watch, colour in zip(result.watches, (MAIN, SECOND), strict=True):
        rows, running = _so_far(result, watch)
        ax.plot(rows, 100 * running, color=colour, label=_WATCHED[watch.name])
        ax.axhline(100 * watch.limit, color=colour, linestyle="--", linewidth=1, label=f"Limit, {percent(watch.limit)}")
    inside = _part(result._leading)
    if inside is not None:
        _draw_stretch(ax, result._in_rows(result._leading, inside), HARM, 100)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Cases so far (%)")
    return finished(ax, result.n_rows, result.alarm_at)


def _so_far(result: Monitoring, watch: Watch) -> tuple[np.ndarray, np.ndarray]:
    """Some rows, and the rate up to each. The first few rows say little, and would set the scale."""
    drawn = drawn_places(len(result.counted))
    drawn = drawn[drawn >= min(20, drawn[-1] // 2)]
    return result.counted[drawn], watch.happened.cumsum()[drawn] / (drawn + 1)


def _draw_stretch(ax: Axes, stretch: Stretch, colour: str, factor: int = 1) -> None:
    label = f"{str(stretch).capitalize()}, {percent(stretch.value)}"
    ends = (stretch.first_row, stretch.last_row)
    ax.hlines(factor * stretch.value, *ends, color=colour, linewidth=3, capstyle="projecting", zorder=3, label=label)


def _plot_watch(result: Monitoring, watch: Watch, ax: Axes | None) -> Axes:
    ax = axes(ax)
    rows = result.counted
    places, running = _so_far(result, watch)
    ax.plot(places, running, color=MAIN, label=f"Rate so far, ending at {percent(watch.rate)}")
    latest = _latest(result)
    parts = {HARM: _shown_part(result, watch), THIRD: latest[1] if latest and result._worse_end(watch) else None}
    batches = _batches(len(rows), filter(None, parts.values()))
    middles = [rows[each].mean() for each in batches]
    rates = [watch.happened[each].mean() for each in batches]
    ax.plot(middles, rates, "o", color=MAIN, alpha=0.55, clip_on=False, label="Rate in each batch of rows")
    ax.axhline(watch.limit, color=MUTED, linestyle="--", linewidth=1, label=f"Limit, {percent(watch.limit)}")
    for colour, part in parts.items():
        if part is not None:
            _draw_stretch(ax, result._in_rows(watch, part), colour)
    ax.set_ylim(0, 1.1 * max(*rates, running.max(), watch.limit))
    ax.set_ylabel(_WATCHED[watch.name])
    percent_axis(ax.yaxis)
    return finished(ax, result.n_rows, result.alarm_of(watch))


def _batches(n: int, stretches: Iterable[slice]) -> list[slice]:
    """`n` rows in batches of about one size, none of which straddles an end of one of the `stretches`."""
    size = max(n / _BATCHES, _LEAST_BATCH)
    batches = []
    cuts = {0, n}.union(*((each.start, each.stop) for each in stretches))
    for start, stop in pairwise(sorted(cuts)):
        edges = np.linspace(start, stop, max(round((stop - start) / size), 1) + 1).astype(int)
        batches += [slice(*ends) for ends in pairwise(edges)]
    return batches
