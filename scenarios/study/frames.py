"""A run's cells as tables: a row per cell and audit, and a row per world, audit and measure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, product

import pandas as pd

from scenarios.code.references import Label
from scenarios.measures import AIM_COLUMNS, MEASURE_COLUMNS, NUMBER_COLUMNS, SET_COLUMNS, Row, Tally
from scenarios.scenario import Scenario
from scenarios.study.cells import Cell

_ROWS_AT_ONCE = 1000


def worlds(scenario: Scenario, cells: Iterable[Cell]) -> Iterator[tuple[tuple[Label, ...], Iterator[list[Row]]]]:
    """Each world's labels, and the rows of its replications in turn. The cells are all there, and in order."""
    by_world = groupby(cells, key=lambda cell: cell[0] // scenario.replications)
    for labels, (_, members) in zip(product(*scenario.labels().values()), by_world, strict=True):
        yield labels, (rows for _, rows in members)


def diagnose(scenario: Scenario, cells: Iterable[Cell]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The measures, and the first failure of each audit that failed."""
    lines = []
    errors: dict[str, str] = {}
    for labels, replications in worlds(scenario, cells):
        tallies = [Tally(scenario.aim(audit)[0]) for audit in scenario.audits]
        for rows in replications:
            for tally, row in zip(tallies, rows, strict=True):
                tally.add(row)
        for audit, tally in zip(scenario.audits, tallies, strict=True):
            lines += [(*labels, audit.label, *scenario.aim(audit), *each) for each in tally.measures()]
            if tally.first_error:
                errors.setdefault(audit.label, tally.first_error)
    return pd.DataFrame(lines, columns=[*scenario.axes, *AIM_COLUMNS, *MEASURE_COLUMNS]), errors


def result_frames(scenario: Scenario, cells: Iterable[Cell]) -> Iterator[pd.DataFrame]:
    """What each method said beside the truth, in parts of a fixed size."""
    aims = [(audit.label, *scenario.aim(audit)) for audit in scenario.audits]
    numbers = list(NUMBER_COLUMNS)
    if any(kind == "sets" for _, kind, _ in aims):
        numbers += SET_COLUMNS

    def each_line() -> Iterator[tuple[object, ...]]:
        for labels, replications in worlds(scenario, cells):
            for replication, rows in enumerate(replications):
                for aim, row in zip(aims, rows, strict=True):
                    values = [getattr(row, name) for name in numbers]
                    yield *labels, replication, *aim, *values, row.error or ""

    lines = each_line()
    columns = [*scenario.axes, "replication", *AIM_COLUMNS, *numbers, "error"]
    while chunk := list(islice(lines, _ROWS_AT_ONCE)):
        yield pd.DataFrame(chunk, columns=columns).astype(dict.fromkeys(numbers, float))
