"""A run's cells as tables: a row per cell and audit, and a row per world, audit and measure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, product
from typing import NamedTuple

import pandas as pd

from scenarios.code.references import Label
from scenarios.measures import AIM_COLUMNS, KIND_COLUMNS, MEASURE_COLUMNS, NUMBER_COLUMNS, Row, Tally
from scenarios.scenario import Scenario
from scenarios.study.cells import Cell
from scm.errors import listing

_ROWS_AT_ONCE = 1000


def worlds(scenario: Scenario, cells: Iterable[Cell]) -> Iterator[tuple[tuple[Label, ...], Iterator[list[Row]]]]:
    """Each world's labels, and the rows of its replications in turn. The cells are all there, and in order."""
    by_world = groupby(cells, key=lambda cell: cell[0] // scenario.replications)
    for labels, (_, members) in zip(product(*scenario.labels().values()), by_world, strict=True):
        yield labels, (rows for _, rows in members)


class Diagnosis(NamedTuple):
    """The measures, each audit's first failure, what the measures mean, and tests whose p-values were all 0 or 1."""

    measures: pd.DataFrame
    errors: dict[str, str]
    definitions: tuple[str, ...]
    doubtful_tests: tuple[str, ...]


def diagnose(scenario: Scenario, cells: Iterable[Cell]) -> Diagnosis:
    """All that a study says of its cells."""
    lines = []
    errors: dict[str, str] = {}
    holds_in: dict[str, dict[tuple[Label, ...], None]] = {}
    only_ends: dict[str, bool] = {}
    for labels, replications in worlds(scenario, cells):
        tallies = [Tally(scenario.aim(audit)[0]) for audit in scenario.audits]
        for rows in replications:
            for audit, tally, row in zip(scenario.audits, tallies, rows, strict=True):
                tally.add(row)
                for sentence in row.definitions or ():
                    holds_in.setdefault(sentence, {})[labels] = None
                if row.p_value is not None:
                    only_ends[audit.label] = only_ends.get(audit.label, True) and row.p_value in (0, 1)
        for audit, tally in zip(scenario.audits, tallies, strict=True):
            lines += [(*labels, audit.label, *scenario.aim(audit), *each) for each in tally.measures()]
            if tally.first_error:
                errors.setdefault(audit.label, tally.first_error)
    return Diagnosis(
        pd.DataFrame(lines, columns=[*scenario.axes, *AIM_COLUMNS, *MEASURE_COLUMNS]),
        errors,
        tuple(_placed(sentence, list(places), scenario) for sentence, places in holds_in.items()),
        tuple(label for label, is_so in only_ends.items() if is_so),
    )


def _placed(sentence: str, places: list[tuple[Label, ...]], scenario: Scenario) -> str:
    """The sentence, with the worlds in which it holds unless those are all."""
    if len(places) == scenario.n_points:
        return sentence
    names = [
        " and ".join(f"{key} = {label}" for key, label in zip(scenario.axes, each, strict=True)) for each in places
    ]
    return f"Where {listing(names, 4)}: {sentence}"


def result_frames(scenario: Scenario, cells: Iterable[Cell]) -> Iterator[pd.DataFrame]:
    """What each method said beside the truth, in parts of a fixed size."""
    aims = [(audit.label, *scenario.aim(audit)) for audit in scenario.audits]
    numbers = list(NUMBER_COLUMNS)
    for kind in dict.fromkeys(kind for _, kind, _ in aims):
        numbers += KIND_COLUMNS.get(kind, ())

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
