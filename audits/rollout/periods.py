"""A column of periods, which may be numbers, dates or numbered labels, as places in time."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial

import numpy as np

from audits.tables import Table
from scm.columns.times import read_times
from scm.errors import InputError, quoted

SLACK = 0.05
"""By this share of a step, a period may be off its place, as years with two decimals and daylight saving put it."""
_WEEK = re.compile(r"(\d{4})-?W(\d\d?)", re.IGNORECASE)
_QUARTER = re.compile(r"Q([1-4])[ /-]?(\d{4})|(\d{4})[ /-]?Q([1-4])", re.IGNORECASE)
_NUMBERED = re.compile(r"([^\W\d]+[ _-]?)(\d+)")
_MONTHS = ("%b %Y", "%B %Y", "%b-%Y", "%Y-%b", "%Y %b", "%m/%Y", "%m.%Y", "%Y/%m", "%Ym%m")
_ORDER = {"before": 0, "pre": 0, "after": 1, "post": 1}
_FISCAL = re.compile(r"(\d{4})[/-](\d\d|\d{4})")
_YEAR_LAST = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4})")
_ANY_CYCLES = (4, 7, 12)


@dataclass(frozen=True, eq=False)
class Periods:
    """`codes` is each row's period from 0, in order of time. For each period there is a label, and a place in `steps`.

    `unit` is the calendar's name for one step, if it has one. Such series often repeat after `likely_cycles` steps.
    `uneven` says where the spacing first breaks, if it does. If it `steps_by_one`, a step is one of the column's units.
    """

    codes: np.ndarray
    labels: np.ndarray
    steps: np.ndarray
    unit: str
    likely_cycles: tuple[int, ...]
    uneven: str | None
    steps_by_one: bool = False


def read_periods(table: Table, name: str) -> Periods:
    """Periods that are missing from an even run keep their room. Without such a run, the periods are just counted."""
    codes, labels = table.codes(name, coded=True)
    firsts = np.zeros(len(labels), int)
    firsts[codes] = np.arange(len(codes))
    chosen = np.zeros(len(codes), bool)
    chosen[firsts] = True
    order = np.argsort(firsts)
    times = np.zeros(len(labels))
    times[order], are_dates = _times(table.rows(chosen), name, labels[order])
    times, representatives, places = np.unique(times, return_index=True, return_inverse=True)
    labels = labels[representatives]
    if len(times) < 2:
        raise InputError(
            f"{table.source}, column {name!r}: all rows are in one period, {labels[0]!r}. To compare those with the "
            "model and those without it at one time, leave out `period`."
        )
    times, unit, cycles = _on_the_calendar(times) if are_dates else (times, "", _ANY_CYCLES)
    gaps = np.diff(times)
    multiples = gaps / np.quantile(gaps, 0.5, method="lower")
    odd = np.flatnonzero(np.abs(multiples - 1) > 3 * SLACK)
    uneven = None
    if len(odd):
        uneven = f"{labels[odd[0]]!r} is followed by {labels[odd[0] + 1]!r}"
    whole = np.rint(multiples)
    if (np.abs(multiples - whole) > 3 * SLACK).any() or whole.min() < 1 or whole.sum() > 2 * len(times):
        whole, unit = np.ones(len(gaps)), ""
    steps = np.append(0, np.cumsum(whole)).astype(int)
    return Periods(places[codes], labels, steps, unit, cycles, uneven, not are_dates and np.allclose(gaps, whole))


def _times(table: Table, name: str, labels: np.ndarray) -> tuple[np.ndarray, bool]:
    """The time of each row of a table that has one for each label, and whether these are days since 1970."""
    days = _spelt_dates(labels)
    if days is not None:
        return days, True
    if table.is_numeric(name):
        return table.numbers(name).astype(float), False
    if (days := _firsts_of_months(labels)) is not None:
        table.note(f"column {name!r}: its dates are read as the first days of months.")
        return days, True
    times = read_times(table, name)
    if times is not None:
        return times.days, times.are_dates
    if all(label.casefold() in _ORDER for label in labels):
        return np.array([_ORDER[label.casefold()] for label in labels], float), False
    numbered = [match for label in labels if (match := _NUMBERED.fullmatch(label))]
    if len(numbered) == len(labels) and len({match[1].casefold() for match in numbered}) == 1:
        return np.array([float(match[2]) for match in numbered]), False
    why = ", since the day or the month could come first" if _YEAR_LAST.fullmatch(labels[0]) else ""
    raise InputError(
        f"{table.source}, column {name!r}: the order in time of {quoted(labels, 4)} is not clear{why}. Give the "
        "periods as numbers, or as dates with the year first, such as 2020-12-31 or 2020-12."
    )


def _spelt_dates(labels: np.ndarray) -> np.ndarray | None:
    """The days of labels such as 2020-W07, Q3 2020, 202003, 20200331 and Mar 2020, if all are of one such kind."""
    readers: list[Callable[[str], date]] = [_week, _quarter, _fiscal_year, _digits]
    readers += [partial(_month, layout=each) for each in _MONTHS]
    for read in readers:
        with suppress(ValueError):
            return np.array([read(label) for label in labels], "datetime64[D]").astype(float)
    with suppress(ValueError):
        # A spreadsheet's Mar-20 could also be a day in March, unless the labels then follow month by month.
        months = np.array([_month(label, "%b-%y") for label in labels], "datetime64[M]")
        if np.ptp(months.astype(int)) + 1 == len(months):
            return months.astype("datetime64[D]").astype(float)
    return None


def _firsts_of_months(labels: np.ndarray) -> np.ndarray | None:
    """A spreadsheet writes months as 01/03/2020 or 3/1/2020. Their order is the same whichever part is the day."""
    with suppress(ValueError):
        first, second, years = np.array([_parts(_YEAR_LAST, label) for label in labels]).T
        if ((first == 1).all() or (second == 1).all()) and (first * second).max() <= 12:
            dates = [date(year, month, 1) for year, month in zip(years, first * second, strict=True)]
            return np.array(dates, "datetime64[D]").astype(float)
    return None


def _month(label: str, layout: str) -> date:
    return datetime.strptime(label, layout).date()


def _week(label: str) -> date:
    year, week = _parts(_WEEK, label)
    return date.fromisocalendar(year, week, 1)


def _quarter(label: str) -> date:
    quarter, year = sorted(_parts(_QUARTER, label))
    return date(year, 3 * quarter - 2, 1)


def _fiscal_year(label: str) -> date:
    first, second = _parts(_FISCAL, label)
    if (second - first) % 100 != 1:
        raise ValueError(label)
    return date(first, 1, 1)


def _digits(label: str) -> date:
    year, month, *day = _parts(re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)?"), label)
    return date(year, month, *(day or [1]))


def _parts(pattern: re.Pattern[str], label: str) -> list[int]:
    match = pattern.fullmatch(label)
    if match is None:
        raise ValueError(label)
    return [int(part) for part in match.groups() if part]


def _on_the_calendar(days: np.ndarray) -> tuple[np.ndarray, str, tuple[int, ...]]:
    """The times in even steps, a step's name, and the likely cycles. Months and working days are their own steps."""
    dates = np.rint(days).astype("datetime64[D]")
    months = dates.astype("datetime64[M]").astype(float)
    usual = np.quantile(np.diff(days), 0.5, method="lower")
    if usual > 28.5 and np.diff(months).min() >= 1:
        step = int(np.quantile(np.diff(months), 0.5, method="lower"))
        unit = {1: "month", 3: "quarter", 12: "year"}.get(step, "")
        return months, unit, (12 // step,) if step <= 6 else ()
    if abs(usual - 7) <= SLACK:
        return days, "week", (52,)
    if abs(usual - 1) > SLACK:
        return days, "", _ANY_CYCLES
    is_open = np.isin(range(7), (dates.astype(int) + 3) % 7)  # The first day of 1970 was a Thursday.
    if days[-1] - days[0] > 7 and not is_open.all():
        return np.busday_count(dates[0], dates, weekmask=is_open).astype(float), "working day", (int(is_open.sum()),)
    return days, "day", (7, 365)
