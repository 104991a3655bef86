"""What the measures are called on a page, in a figure and in a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import pandas as pd

from scenarios.measures import USUAL
from scenarios.scenario import Scenario
from scenarios.study.paired import PairedComparison
from scenarios.study.result import Study
from scenarios.study.targets import Scale, target_of
from scenarios.study.units import Unit, digits_for, unit_of
from scm.report.numbers import ends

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
    "simulated world": "One setting of the model's parameters, in which the truth is known.",
    "replication": "One simulated study. Every method gets the same data from it.",
    "simulation error": "The standard error that comes from running only so many replications.",
    "bias": "The mean estimate less the truth.",
    "RMSE": "Root mean squared error: the typical distance between one estimate and the truth.",
    "coverage": "How often a method's interval holds the truth.",
    "validity": "How often a method's bounds hold the truth.",
    "true harm": "The share of cases that go well without the model and badly with it. Only a simulation sees it.",
}
_MEANINGS = {
    "width": "The mean distance between the two ends of a method's interval or bounds.",
    "value": "The mean outcome when the policy decides, counted so that more is better.",
    "regret": "How far the policy's value falls short of giving each unit whatever turns out better for it.",
    "regret_floor": "The part of regret that comes from what no row shows, and so is beyond any policy.",
    "rmse_floor": "The part of RMSE that comes from what no row shows, and so is beyond any method.",
    "rejects": "How often the test says that there is an effect.",
    "level": "The p-value at or below which a test rejects.",
    "certified": "How often the rule gave an answer, and did not decline.",
    "mean_threshold": "The lowest threshold that the rule allowed, averaged over the replications that gave one.",
    "exceeds_alpha": "How often one replication's true harm was above alpha.",
    "set_size": "The mean number of labels in a set.",
    "label_in_set": "How often the set holds the true label.",
}
BRACKETS = "Each simulation error stands in brackets. That of a percentage is in points."


def terms_for(measures: Iterable[str]) -> dict[str, str]:
    """The terms of a page that shows these measures. Words such as "value" are explained only where they are one."""
    return TERMS | {NAMES[name]: _MEANINGS[name] for name in set(measures) if name in _MEANINGS}


def scale_of(scenario: Scenario, label: str) -> Scale:
    """The scale of the target of the audit with this label."""
    audit = next(each for each in scenario.audits if each.label == label)
    return target_of(scenario, *scenario.aim(audit)).scale


def leading_measure(study: Study, kind: str) -> str:
    """The measure by which a kind is judged first. Where treatment spills over, a policy has a value but no regret."""
    frame = study.to_frame()
    counts = frame.loc[frame["kind"] == kind, "measure"].value_counts()
    return "value" if counts.get("value", 0) > counts.get("regret", 0) else USUAL[kind]


def in_words(world: Mapping[str, object]) -> str:
    """One world's place in the grid."""
    return ", ".join(f"{key} = {value}" if key != "variant" else str(value) for key, value in world.items())


def numbered(study: Study) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    """The measures, indexed by the number of their world; and the labels of each world."""
    frame = study.to_frame()
    ends_a_world = (frame["audit"] == study.scenario.audits[-1].label) & (frame["measure"] == "failed")
    frame.index = pd.Index(ends_a_world.shift(fill_value=False).cumsum())
    labels = study.scenario.labels()
    return frame, [dict(zip(labels, values, strict=True)) for values in product(*labels.values())]


def wide_table(
    study: Study,
    kind: str,
    *,
    measures: Sequence[str] = tuple(NAMES),
    digits: int = 4,
    most_worlds: int | None = None,
    in_units_of: Sequence[str] = (),
) -> pd.DataFrame:
    """One row per world and audit of this kind, and one column per measure, as text.

    For a page, `in_units_of` picks audits whose targets share a scale. Otherwise the numbers are plain.
    """
    frame, worlds = numbered(study)
    frame = frame[(frame["kind"] == kind) & (frame.index < (most_worlds or len(worlds)))]
    if in_units_of:
        frame = frame[frame["audit"].isin(in_units_of)]

    def unit(measure: str, rows: pd.DataFrame) -> Unit:
        if in_units_of:
            return unit_of(measure, scale_of(study.scenario, in_units_of[0]), rows)
        return Unit("own", digits_for(measure, rows, digits))

    lines: dict[tuple[int, str], dict[str, str]] = {}
    for _, rows in frame.groupby(level=0):
        units = {name: unit(name, rows) for name in rows["measure"].unique()}
        for world, row in zip(rows.index, rows.to_dict("records"), strict=True):
            line = lines.setdefault((world, row["audit"]), {})
            if row["measure"] != "failed" or study.errors:
                line[row["measure"]] = units[row["measure"]].with_error(row["value"], row["simulation_error"])
    shown = [name for name in measures if any(name in line for line in lines.values())]
    cells = [
        [*map(str, worlds[world].values()), audit, *(line.get(name, "-") for name in shown)]
        for (world, audit), line in lines.items()
    ]
    headings = [unit(name, frame).heading(NAMES[name]) for name in shown]
    return pd.DataFrame(cells, columns=[*study.scenario.axes, "method", *headings])


def paired_table(
    comparison: PairedComparison, *, measures: Sequence[str] = tuple(NAMES), digits: int = 4, in_units: bool = False
) -> pd.DataFrame:
    """One row per world and measure, as text, `in_units` for a page. Failures are shown only if there were any."""
    frame = comparison.to_frame()
    unremarkable = (frame["measure"] == "failed") & (frame["first"] == 0) & (frame["second"] == 0)
    if not unremarkable.all():
        frame = frame[~unremarkable]
    units = {name: Unit("own", digits_for(name, frame, digits, "second")) for name in frame["measure"].unique()}
    if in_units:
        scale = scale_of(comparison.scenario, comparison.first)
        units = {name: unit_of(name, scale, frame, "second") for name in units}
    keys = list(comparison.scenario.axes)
    cells = []
    for row in frame[frame["measure"].isin(measures)].to_dict("records"):
        unit = units[row["measure"]]
        apart = unit.of_difference()
        both = [unit.text(row["first"]), unit.text(row["second"])]
        difference = apart.with_error(row["difference"], row["simulation_error"]) + apart.suffix
        interval = ends(row["low"], row["high"], apart.number)
        cells.append([*(str(row[key]) for key in keys), NAMES[row["measure"]], *both, difference, interval])
    columns = [*keys, "measure", comparison.first, comparison.second, "difference", "95% interval"]
    return pd.DataFrame(cells, columns=columns)
