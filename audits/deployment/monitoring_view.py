"""What `monitor` says of sets and deferral, and its pictures."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.checks import named
from audits.deployment.monitoring import Monitoring, Watch
from audits.deployment.over_time import drawn_places, evidence_plot, finished
from audits.deployment.wording import HARM_IS, PICKED, POLICY_TERMS, rule_text, so_far
from scm.report import Block, Brief, Plot, Report, Section, Tone, percent
from scm.report.numbers import counted
from scm.report.plotting import HARM, MAIN, MUTED, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = POLICY_TERMS | {
    "limit": "The highest true rate that is plausible given calibration. It is further above when that had few cases.",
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
    everyone = "" if result.subgroup is None else ", which are everyone's and not this subgroup's"
    brief = Brief(
        tested=f"The saved rule: {rule_text(result.policy.rule, result.naming)}",
        compared_with=f"The rates in the {result.policy.calibration.n:,} cases of calibration{everyone}.",
        who=_who(result),
        harm=HARM_IS[result.policy.kind],
        accuracy=_accuracy(result),
        data=so_far(result.n_rows, len(result.counted), "cases", "a true label"),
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


def _answer(result: Monitoring) -> str:
    watch = result._leading
    allowed = f"against {percent(watch.calibration)} in calibration, which allows up to {percent(watch.limit)}"
    overall = f"{_WATCHED[watch.name]} in {percent(watch.rate)} of the new cases, {allowed}."
    if result.alarm_at is None:
        if result.withheld_by:
            return f"Cannot tell: the alarm was not raised, but {named(result.withheld_by)} failed. {overall}"
        return f"No alarm: {len(result.counted):,} labelled rows do not show that it does. {overall}"
    opening = f"Yes. The alarm was raised after {result.alarm_at:,} of {result.n_rows:,} rows."
    inside = _part(watch)
    if inside is None:
        return f"{opening} {overall}"
    stretch = result._in_rows(watch, inside)
    others = np.delete(watch.happened, inside)
    size = len(watch.happened) - len(others)
    which = f"the last {size:,} cases" if inside.stop == len(watch.happened) else f"the cases in {stretch}"
    only = "only " if watch.rate <= watch.limit else ""
    return (
        f"{opening} {_WATCHED[watch.name]} in {percent(stretch.value)} of {which} (a stretch {PICKED}), "
        f"{allowed}. Over all new cases the rate is {only}{percent(watch.rate)}, because the other {len(others):,}, "
        f"at {percent(others.mean())}, dilute it."
    )


def _part(watch: Watch) -> slice | None:
    """The labelled rows that raised this watch's alarm, unless there is none or they are all of the rows."""
    return None if watch._stretch == slice(0, len(watch.happened)) else watch._stretch


def _shown_part(result: Monitoring, watch: Watch) -> slice | None:
    """A later alarm is shown on the rows of the first one, if its rate is above the limit there too."""
    if watch.first_alarm is None:
        return None
    first = _part(result._leading)
    return first if watch.happened[first or slice(None)].mean() > watch.limit else _part(watch)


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
    return f"{text}, {own.happened[inside].sum():,} of them in that stretch."


def _accuracy(result: Monitoring) -> str:
    """The rate that the answer does not give."""
    own, errors = result.watches
    other = own if result._leading is errors else errors
    inside = _part(result._leading)
    rate = f"{percent(other.rate)} of the new cases"
    if inside is not None:
        rate = f"{percent(other.happened[inside].mean())} of that stretch"
    text = f"{_WATCHED[other.name]} in {rate}, against {percent(other.calibration)} in calibration."
    return f"Its fall raised the alarm. {text}" if other is own else text


def _advice(result: Monitoring) -> tuple[Tone, str]:
    if result.alarm and result.subgroup is not None:
        return "bad", (
            "Do not rely on the guarantee in this subgroup. It may have changed, or may always have been harder: "
            "audit the policy on its cases alone."
        )
    if result.alarm:
        return "bad", (
            "Stop relying on the guarantee. Find what changed in the cases, the classifier or the labels, and audit "
            "the policy again on recent cases."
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
    """The stretch of the first alarm with the rows around it, and another watch's if that one does not show it."""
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
    """The rate that raised the alarm or, with no alarm, that of the policy's own failures."""
    return _plot_watch(result, result._leading, ax)


def _plot_watch(result: Monitoring, watch: Watch, ax: Axes | None) -> Axes:
    ax = axes(ax)
    rows = result.counted
    drawn = drawn_places(len(rows))
    drawn = drawn[drawn >= min(20, drawn[-1] // 2)]  # The first few rows say little, and would set the scale.
    running = watch.happened.cumsum()[drawn] / (drawn + 1)
    ax.plot(rows[drawn], running, color=MAIN, label=f"Rate so far, ending at {percent(watch.rate)}")
    inside = _shown_part(result, watch)
    batches = _batches(len(rows), inside or slice(0, len(rows)))
    middles = [rows[each].mean() for each in batches]
    rates = [watch.happened[each].mean() for each in batches]
    ax.plot(middles, rates, "o", color=MAIN, alpha=0.55, clip_on=False, label="Rate in each batch of rows")
    ax.axhline(watch.limit, color=MUTED, linestyle="--", linewidth=1, label=f"Limit, {percent(watch.limit)}")
    if inside is not None:
        stretch = result._in_rows(watch, inside)
        label = f"{str(stretch).capitalize()}, {percent(stretch.value)}"
        ax.hlines(stretch.value, stretch.first_row, stretch.last_row, color=HARM, linewidth=3, label=label)
    ax.set_ylim(0, 1.1 * max(*rates, running.max(), watch.limit))
    ax.set_ylabel(_WATCHED[watch.name])
    percent_axis(ax.yaxis)
    return finished(ax, result.n_rows, result.alarm_of(watch))


def _batches(n: int, inside: slice) -> list[slice]:
    """`n` rows in batches of about one size, none of which straddles an end of the stretch `inside`."""
    size = max(n / _BATCHES, _LEAST_BATCH)
    batches = []
    for start, stop in pairwise(sorted({0, inside.start, inside.stop, n})):
        edges = np.linspace(start, stop, max(round((stop - start) / size), 1) + 1).astype(int)
        batches += [slice(*ends) for ends in pairwise(edges)]
    return batches
