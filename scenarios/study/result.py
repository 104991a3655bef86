"""A finished scenario."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from scenarios.scenario import Scenario
from scenarios.study.measures import MEASURES
from scenarios.study.plots import plot_measure
from scm.errors import InputError, check_choice
from scm.estimate import Estimate
from scm.report import Plot, Report, Section, text_table
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HEADINGS = {
    "estimate": "Estimates (coverage: how often the interval holds the truth)",
    "bound": "Bounds (validity: how often they hold the truth)",
    "threshold": "Threshold rules (harm: the most true harm of any threshold that the rule returned; 0 if it declined)",
}
_ROWS_SHOWN = 40


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """How each audit of a `scenario` did against the truth. `errors` has the first failure of each that failed."""

    scenario: Scenario
    folder: Path | None
    versions: Mapping[str, str]
    errors: Mapping[str, str]
    _diagnosis: pd.DataFrame
    _results: Callable[[], pd.DataFrame]

    def to_frame(self) -> pd.DataFrame:
        """A row for each world, audit and measure, with its simulation error."""
        return self._diagnosis.copy()

    def results(self) -> pd.DataFrame:
        """A row for each cell and audit: what the method said, and the truth."""
        return self._results()

    def measure(self, audit: str, measure: str, /, **where: Any) -> Estimate:
        """One measure of one audit. `where` picks the world, if the scenario has several."""
        rows = self._select(audit, measure, where)
        if len(rows) != 1:
            failure = f" It failed with {self.errors[audit]}" if audit in self.errors else ""
            raise InputError(f"{len(rows)} worlds give {measure} for {audit!r} at {where}, not one.{failure}")
        return Estimate.normal(*rows.iloc[0][["value", "simulation_error", "replications"]])

    def conclusions(self) -> pd.DataFrame:
        """Whether each of the scenario's claims holds, with the lowest and highest value behind it."""
        rows = []
        for each in self.scenario.conclusions:
            selected = self._select(each.audit, each.measure, each.where)
            values, slack = selected["value"], each.within_errors * selected["simulation_error"].fillna(0)
            worlds = len(self._select(each.audit, "failed", each.where))
            low = -math.inf if each.at_least is None else each.at_least
            high = math.inf if each.at_most is None else each.at_most
            holds = len(values) == worlds and bool(values.between(low - slack, high + slack).all())
            rows.append((holds, each.claim, f"{each.audit}: {each.measure}", values.min(), values.max(), low, high))
        return pd.DataFrame(rows, columns=["holds", "claim", "measure", "lowest", "highest", "at_least", "at_most"])

    def _select(self, audit: str, measure: str, where: Mapping[str, Any]) -> pd.DataFrame:
        check_choice("audit", audit, (each.label for each in self.scenario.audits))
        check_choice("measure", measure, dict.fromkeys(name for names in MEASURES.values() for name in names))
        rows = self._diagnosis[(self._diagnosis["audit"] == audit) & (self._diagnosis["measure"] == measure)]
        for key, value in where.items():
            check_choice("grid key", key, self.scenario.point(0))
            rows = rows[rows[key] == (str(value) if isinstance(value, list | dict) else value)]
        return rows

    def _tables(self, most: int) -> Iterator[tuple[str, pd.DataFrame]]:
        keys = [*self.scenario.point(0), "audit"]
        for kind, rows in self._diagnosis.groupby("kind", sort=False):
            groups = rows.groupby(keys, sort=False, dropna=False)
            lines: dict[tuple[str, ...], dict[str, str]] = {}
            for row in rows[groups.ngroup() < most].to_dict("records"):
                if row["measure"] != "failed" or self.errors:
                    line = lines.setdefault(tuple(str(row[key]) for key in keys), {})
                    line[row["measure"]] = _with_error(row["value"], row["simulation_error"])
            shown = [name for name in MEASURES[kind] if any(name in line for line in lines.values())]
            cells = [(*key, *(line.get(name, "-") for name in shown)) for key, line in lines.items()]
            cut = f", the first {most} of {groups.ngroups:,} rows" if groups.ngroups > most else ""
            yield HEADINGS[kind] + cut, pd.DataFrame(cells, columns=[*keys, *shown])

    def _size(self) -> str:
        worlds = f"{self.scenario.n_points:,} simulated world{'s' * (self.scenario.n_points > 1)}"
        return (
            f"{worlds}, {self.scenario.replications:,} replications each, seed {self.scenario.seed}. "
            "In brackets: the simulation's standard error."
        )

    def _claims(self) -> list[str]:
        return [
            f"{'Holds' if row.holds else 'DOES NOT HOLD'}: {row.claim} ({row.measure} {_span(row.lowest, row.highest)})"
            for row in self.conclusions().itertuples()
        ]

    def _failures(self) -> list[str]:
        return [
            f"{name} failed in some replications, which its other measures leave out. First: {error}"
            for name, error in self.errors.items()
        ]

    def summary(self) -> str:
        tables = [f"{heading}:\n{text_table(table)}" for heading, table in self._tables(_ROWS_SHOWN)]
        story = f"{self.scenario.name}: {' '.join(self.scenario.story.split())}" if self.scenario.story else ""
        return "\n\n".join(filter(None, [story, "\n".join(self._claims()), *tables, *self._failures(), self._size()]))

    def to_dict(self) -> dict[str, Any]:
        """What `run --json` prints."""
        scenario = self.scenario
        about = {"scenario": scenario.name, "seed": scenario.seed, "cells": scenario.n_points * scenario.replications}
        outcome = {"conclusions": self.conclusions(), "diagnosis": self._diagnosis, "errors": self.errors}
        return about | {"out": self.folder, "versions": self.versions} | outcome

    def plot(self, ax: Axes | None = None) -> Axes:
        """The first kind of audit against the truth, in each world."""
        return plot_measure(self, self._diagnosis["kind"].iloc[0], ax)

    def report(self) -> Report:
        """The page."""
        held = self.conclusions()["holds"]
        sections = [Section("The story", [" ".join(self.scenario.story.split())])] if self.scenario.story else []
        for kind, (heading, table) in zip(self._diagnosis["kind"].unique(), self._tables(300), strict=True):
            plot = Plot(lambda ax, kind=kind: plot_measure(self, kind, ax), "Bars are two simulation errors.", (8, 3.8))  # type: ignore[misc]
            sections.append(Section(heading, [plot, table]))
        settings = [f"{key} = {value}" for key, value in self.scenario.parameters.items()]
        ran_with = ", ".join(f"{name} {number}" for name, number in self.versions.items())
        sections.append(Section("How it was run", [self._size(), settings, ran_with]))
        tone = "neutral" if held.empty else "good" if held.all() else "bad"
        return Report(self.scenario.name, "\n".join(self._claims()) or self._size(), sections, tone, self._failures())  # type: ignore[arg-type]


def _with_error(value: float, error: float) -> str:
    return f"{value:.4f}" if math.isnan(error) or error == 0 else f"{value:.4f} ({error:.4f})"


def _span(lowest: float, highest: float) -> str:
    if math.isnan(lowest):
        return "was not measured"
    return f"{lowest:.4f}" if lowest == highest else f"{lowest:.4f} to {highest:.4f}"
