"""Other ways to write the same study. Each change yields its variants of a case, and none where it has no meaning."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

OTHER_UNIT = 365.25
CHANGES_IN_OUTCOME = ("outcome_change", "against_lottery", "effect")
SIZES_OF_OUTCOME = ("outcome_before", "expected_harm", "expected_benefit")
OTHER_WAY = {0: 1, 1: 0, "lower": "higher", "higher": "lower"}
SPELLINGS_OF_BINARY = [("no", "yes"), (False, True)]


@dataclass(frozen=True)
class Variant:
    """A table and arguments that ask the same question.

    `keeps` is "everything" if no number in the result may move, and "chance" if the answer's estimates may move by
    chance. It is "answer" if they may only where models are fitted. `undo` has a slope and an intercept for each
    figure that is now on another scale, which bring it back. The answer is compared with that of `original`, which is
    the case's own arguments unless it is given. The variant may then list more checks.
    """

    table: pd.DataFrame
    arguments: Mapping[str, object]
    keeps: Literal["everything", "answer", "chance"]
    undo: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    original: Mapping[str, object] | None = None


def _irrelevant(table, rng):
    return {
        "moon": rng.normal(size=len(table)),
        "clerk": [f"clerk{each}" for each in rng.integers(60, size=len(table))],
    }


def _respelt(value, spell):
    """An argument, with `spell` applied to each text in it."""
    if isinstance(value, dict):
        return {spell(key): _respelt(each, spell) for key, each in value.items()}
    if isinstance(value, list):
        return [_respelt(each, spell) for each in value]
    return spell(value) if isinstance(value, str) else value


def _in_reverse_order(names, word):
    """New names that sort the other way round."""
    return {name: f"{word}{index:05}x" for index, name in enumerate(sorted(names, reverse=True))}


def _has_binary_outcome(case):
    return "good_outcome" in case.arguments and case.arguments["outcome"] in case.binary


def unnamed_column(case, table, rng):
    extra = _irrelevant(table, rng)
    ignored = {"ignore": list(extra)} if case.reads_all else {}
    yield Variant(pd.DataFrame(extra).join(table), case.arguments | ignored, "everything")


def adjusting_for_noise(case, table, rng):
    extra = _irrelevant(table, rng)
    if case.reads_all:
        yield Variant(table.assign(moon=extra["moon"]), case.arguments, "chance")
    if case.adjusts:
        named = [*case.arguments[case.adjusts], *extra]
        yield Variant(table.assign(**extra), case.arguments | {case.adjusts: named}, "chance")


def row_order(case, table, rng):
    if not case.ordered:
        shuffled = table.sample(frac=1, random_state=rng).reset_index(drop=True)
        yield Variant(shuffled, case.arguments, "everything")


def column_names(case, table, rng):
    """The columns of class scores are named by labels, so they change with those.

    An audit that reads every column may sort them by name before it splits the rows, so its split can change.
    """
    names = _in_reverse_order(set(table) - set(case.arguments.get("classes", ())), "column")

    def spell(text):
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

    arguments = {key: value if key == "no_score" else _respelt(value, spell) for key, value in case.arguments.items()}
    yield Variant(table.rename(columns=names), arguments, "answer" if case.reads_all else "everything")


def label_names(case, table, rng):
    if not case.labels:
        return
    names = _in_reverse_order(set(np.ravel(table[list(case.labels)])), "label")
    renamed = table.assign(**{column: table[column].map(names) for column in case.labels})
    arguments = {key: _respelt(value, lambda text: names.get(text, text)) for key, value in case.arguments.items()}
    yield Variant(renamed.rename(columns=names), arguments, "everything")


def binary_as_words(case, table, rng):
    if not case.binary:
        return
    for words in SPELLINGS_OF_BINARY:
        columns = {column: np.array(words)[table[column]] for column in case.binary}
        yield Variant(table.assign(**columns), case.arguments, "answer")


def date_spellings(case, table, rng):
    for column in case.dates:
        days = (table[column] - table[column].min()).dt.days
        for cells in (table[column].dt.strftime("%Y-%m-%d"), days):
            yield Variant(table.assign(**{column: cells}), case.arguments, "answer")


def other_units(case, table, rng):
    if case.units:
        columns = {column: OTHER_UNIT * table[column] for column in case.units}
        along = [key for keys in case.units.values() for key in keys if case.arguments.get(key) is not None]
        arguments = case.arguments | {key: OTHER_UNIT * case.arguments[key] for key in along}
        yield Variant(table.assign(**columns), arguments, "answer")
    if "higher_is" in case.arguments and case.arguments["outcome"] not in case.labels:
        outcome = case.arguments["outcome"]
        undo = dict.fromkeys([*CHANGES_IN_OUTCOME, *SIZES_OF_OUTCOME], (1 / OTHER_UNIT, 0))
        yield Variant(table.assign(**{outcome: OTHER_UNIT * table[outcome]}), case.arguments, "answer", undo)


def codes_as_text(case, table, rng):
    if case.codes:
        columns = {column: "code" + table[column].astype(str) for column in case.codes}
        yield Variant(table.assign(**columns), case.arguments | {"categorical": []}, "answer")


def outcome_as_number(case, table, rng):
    if "decision" in case.arguments:
        return
    if _has_binary_outcome(case) and "higher_is" in inspect.signature(case.audit).parameters:
        direction = "better" if case.arguments["good_outcome"] else "worse"
        arguments = case.arguments | {"good_outcome": None, "higher_is": direction}
        yield Variant(table, arguments, "chance" if case.chance else "answer")


def outcome_flipped(case, table, rng):
    if _has_binary_outcome(case):
        other_way = {"good_outcome": 1 - case.arguments["good_outcome"]}
    elif "higher_is" in case.arguments:
        other_way = {"higher_is": "better" if case.arguments["higher_is"] == "worse" else "worse"}
    else:
        return
    outcome = case.arguments["outcome"]
    undo = dict.fromkeys(CHANGES_IN_OUTCOME, (-1, 0)) | {"outcome_before": (-1, 1)}
    if outcome in case.labels:
        other_way["order"] = {outcome: case.arguments["order"][outcome][::-1]}
    else:
        table = table.assign(**{outcome: 1 - table[outcome]})
    yield Variant(table, case.arguments | other_way, "answer", undo)


def weights_rescaled(case, table, rng):
    if case.weights and "weight" in case.arguments:
        yield Variant(table.assign(**{case.weights: 1e4 * table[case.weights]}), case.arguments, "answer")


def equal_weights(case, table, rng):
    if case.weights:
        weighted, unweighted = (case.arguments | {"weight": name} for name in (case.weights, None))
        yield Variant(table.assign(**{case.weights: 7.5}), weighted, "everything", original=unweighted)


def further_outcomes_flipped(case, table, rng):
    """An event with a time has no other coding."""
    also = case.arguments.get("also", {})
    names = [name for name in also if name not in case.arguments.get("also_time", {})]
    if names:
        arguments = case.arguments | {"also": also | {name: OTHER_WAY[also[name]] for name in names}}
        undo = {f"also.{list(also).index(name)}.change": (-1, 0) for name in names}
        yield Variant(table.assign(**{name: 1 - table[name] for name in names}), arguments, "answer", undo)


def order_of_outcomes(case, table, rng):
    """The middle one keeps its place, by which the case's figures name it."""
    also = case.arguments.get("also", {})
    if len(also) > 1:
        yield Variant(table, case.arguments | {"also": dict(reversed(also.items()))}, "everything")


def score_transformed(case, table, rng):
    """Where nothing is fitted, a policy reads only the order of the scores. A second one may share the threshold."""
    arguments = case.arguments
    if "historic" in arguments and "score" in arguments and not (case.fits or "versus" in arguments):
        threshold = arguments["threshold"]
        moved = {} if threshold is None else {"threshold": float(np.exp(5 * threshold))}
        score = arguments["score"]
        yield Variant(table.assign(**{score: np.exp(5 * table[score])}), arguments | moved, "answer")


CHANGES = {
    change.__name__: change
    for change in (
        *(unnamed_column, adjusting_for_noise, row_order, column_names, label_names, binary_as_words),
        *(date_spellings, other_units, codes_as_text, outcome_as_number, outcome_flipped),
        *(weights_rescaled, equal_weights, further_outcomes_flipped, order_of_outcomes, score_transformed),
    )
}


def changes_for(case):
    """The names of the changes that have a meaning for this case."""
    rng = np.random.default_rng(0)
    table = case.draw(rng)
    return [name for name, change in CHANGES.items() if list(change(case, table, rng))]
