"""What the measures are called on a page, in a figure and in a table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product

import pandas as pd

from scenarios.measures import SHARES, USUAL
from scenarios.study.paired import PairedComparison
from scenarios.study.result import Study
from scm.report.numbers import ends, fixed

NAMES = {
    "truth": "truth",
    "mean": "mean estimate",
    "bias": "bias",
    "rmse": "RMSE",
    "rmse_floor": "RMSE floor",
    "value": "value",
    "regret": "regret",
    "regret_floor": "regret floor",
    "rejects": "rejection rate",
    "level": "level",
    "coverage": "coverage",
    "validity": "validity",
    "width": "width",
    "certified": "share certified",
    "mean_threshold": "mean threshold",
    "mean_harm": "mean true harm",
    "exceeds_alpha": "share above alpha",
    "aided_accuracy": "accuracy with sets",
    "set_size": "set size",
    "label_in_set": "label in set",
    "share_treated": "share treated",
    "failed": "share failed",
}
TERMS = {
    "replication": "One simulated study. Every method gets the same data from it.",
    "simulation error": "The standard error that comes from running only so many replications.",
    "bias": "The mean estimate less the truth.",
    "RMSE": "Root mean squared error: the typical distance between one estimate and the truth.",
    "coverage": "How often a method's interval holds the truth.",
    "validity": "How often a method's bounds hold the truth.",
    "true harm": "The share of cases that go well without the model and badly with it. Only a simulation sees it.",
}

_SIZES = ("truth", "rmse", "regret", "width")
"""The measures that show the scale of a world's outcomes."""


def digits_for(measure: str, rows: pd.DataFrame, digits: int = 4, column: str = "value") -> int:
    """The decimals of a measure among these `rows` of a world. Tiny outcomes get more, so as not to read as 0."""
    size = rows.loc[rows["measure"].isin(_SIZES), column].abs().max()
    if measure in SHARES or not 1e-14 < size < 1e-3:
        return digits
    return max(digits, 3 - math.floor(math.log10(size)))


def leading_measure(study: Study, kind: str) -> str:
    """The measure by which a kind is judged first. Where treatment spills over, a policy has a value but no regret."""
    frame = study.to_frame()
    counts = frame.loc[frame["kind"] == kind, "measure"].value_counts()
    return "value" if counts.get("value", 0) > counts.get("regret", 0) else USUAL[kind]


def in_words(world: Mapping[str, object]) -> str:
    """One world's place in the grid."""
    return ", ".join(f"{key} = {value}" if key != "variant" else str(value) for key, value in world.items())


def with_error(value: float, error: float, digits: int = 4) -> str:
    """A value with its simulation error in brackets, if it has one."""
    text = fixed(value, f".{digits}f")
    if math.isnan(error) or error == 0:
        return text
    return f"{text} ({error:.{digits}f})"


def numbered(study: Study) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    """The measures, indexed by the number of their world; and the labels of each world."""
    frame = study.to_frame()
    ends_a_world = (frame["audit"] == study.scenario.audits[-1].label) & (frame["measure"] == "failed")
    frame.index = pd.Index(ends_a_world.shift(fill_value=False).cumsum())
    labels = study.scenario.labels()
    return frame, [dict(zip(labels, values, strict=True)) for values in product(*labels.values())]


def wide_table(
    study: Study, kind: str, *, measures: Sequence[str] = tuple(NAMES), digits: int = 4, most_worlds: int | None = None
) -> pd.DataFrame:
    """One row per world and audit of this kind, and one column per measure, as text."""
    frame, worlds = numbered(study)
    frame = frame[(frame["kind"] == kind) & (frame.index < (most_worlds or len(worlds)))]
    lines: dict[tuple[int, str], dict[str, str]] = {}
    more = {world: digits_for("rmse", rows, digits) for world, rows in frame.groupby(level=0)}
    for world, row in zip(frame.index, frame.to_dict("records"), strict=True):
        line = lines.setdefault((world, row["audit"]), {})
        if row["measure"] != "failed" or study.errors:
            decimals = digits if row["measure"] in SHARES else more[world]
            line[row["measure"]] = with_error(row["value"], row["simulation_error"], decimals)
    shown = [name for name in measures if any(name in line for line in lines.values())]
    cells = [
        [*map(str, worlds[world].values()), audit, *(line.get(name, "-") for name in shown)]
        for (world, audit), line in lines.items()
    ]
    return pd.DataFrame(cells, columns=[*study.scenario.axes, "method", *(NAMES[name] for name in shown)])


def paired_table(
    comparison: PairedComparison, *, measures: Sequence[str] = tuple(NAMES), digits: int = 4
) -> pd.DataFrame:
    """One row per world and measure, as text. Failures are shown only if there were any."""
    frame = comparison.to_frame()
    unremarkable = (frame["measure"] == "failed") & (frame["first"] == 0) & (frame["second"] == 0)
    if not unremarkable.all():
        frame = frame[~unremarkable]
    decimals = {name: digits_for(name, frame, digits, "second") for name in frame["measure"].unique()}
    styles = {name: f".{each}f" for name, each in decimals.items()}
    keys = list(comparison.scenario.axes)
    cells = [
        [
            *(str(row[key]) for key in keys),
            NAMES[row["measure"]],
            fixed(row["first"], styles[row["measure"]]),
            fixed(row["second"], styles[row["measure"]]),
            with_error(row["difference"], row["simulation_error"], decimals[row["measure"]]),
            ends(row["low"], row["high"], styles[row["measure"]]),
        ]
        for row in frame[frame["measure"].isin(measures)].to_dict("records")
    ]
    columns = [*keys, "measure", comparison.first, comparison.second, "difference", "95% interval"]
    return pd.DataFrame(cells, columns=columns)
