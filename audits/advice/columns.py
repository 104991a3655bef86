"""A table's columns as the checked rows of a study."""

from __future__ import annotations

from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from audits.advice.answers import Answers
from audits.advice.checks import above_chance
from audits.advice.confidence import confidence_checks, read_confidence
from audits.advice.missing import Gaps
from audits.advice.study import FEWEST_IN_ARM, NOT_RECORDED, RIGHT, WRONG, AdviceStudy, Outcomes, Split, ValueNames
from audits.answers.checks import varied_answers
from audits.checks import Check
from audits.inference.dependence import SIGNIFICANCE, Factor, bands_of
from audits.inference.tails import pearson_p_value
from audits.repeated import check_one_row_each, read_ids
from audits.tables import Table
from scm.errors import InputError
from scm.report.numbers import counted, span

MAX_GROUPS = 200
_DESIGN_EFFECT = 2
"""Clusters that multiply the variance by this much leave a 95% interval that covers 83% of the time."""
_FILL_IN = "Fill them in if you can."
_ONE_COLUMN_EACH = ("label", "before", "after", "answer", "aided", "advice")


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column holds what, under the names of the arguments of `audit_advice`."""

    label: str
    before: str | None
    after: str | None
    answer: str | None
    aided: str | None
    advice: str | None
    person: str | None
    id: str | None
    by: str | None
    confidence_column: str | None

    def answers(self) -> list[str]:
        """The two columns of a paired study, or the one of an unpaired study."""
        if self.before is not None and self.after is not None and self.answer is None and self.aided is None:
            return [self.before, self.after]
        if self.answer is not None and self.aided is not None and self.before is None and self.after is None:
            return [self.answer]
        raise InputError(
            "Give `before` and `after` if people answered twice. Give `answer` and `aided` instead if each case was "
            "seen one way only."
        )

    def check(self, table: Table) -> None:
        roles: dict[str, str] = {}
        for field in fields(self):
            name = getattr(self, field.name)
            if name is None:
                continue
            column = table.column(name)
            if field.name in _ONE_COLUMN_EACH and roles.setdefault(column, field.name) != field.name:
                raise InputError(f"`{roles[column]}` and `{field.name}` both name the column {column!r}. Give two.")


def read_study(
    table: Table, columns: Columns, *, aided_label: object, confidence_for: object, unknown_answers: str
) -> AdviceStudy:
    names = columns.answers()
    columns.check(table)
    reader = Answers(table, columns.label, names, unknown_answers)
    given = {name: reader.read(name) for name in [*names, columns.advice] if name is not None}
    keep = np.all([codes >= 0 for codes in (reader.truth, *(given[name] for name in names))], axis=0)
    if not keep.any():
        raise InputError(f"{table.source} has no row with a label and {' and '.join(map(repr, names))} filled in.")
    checks = [reader.check(), *_gap_checks(table, columns, reader, given, keep)]

    kept = table if keep.all() else table.rows(keep)
    truth = reader.truth[keep]
    answers = {name: given[name][keep] for name in names}
    advised = {name: codes[keep] for name, codes in given.items() if name not in answers}
    advice = next(iter(advised.values()), None)
    people = _codes(kept, columns.person)
    outcomes = _outcomes(kept, columns, aided_label, truth, list(answers.values()))
    outcomes = replace(outcomes, advice_right=None if advice is None else advice == truth, people=people)
    confidence = read_confidence(kept, columns.confidence_column, confidence_for, advice, reader.labels)
    moved_elsewhere = None
    if advice is not None and len(answers) == 2:
        before, after = answers.values()
        moved_elsewhere = (before != after) & (after != advice) & (advice >= 0)

    checks.append(above_chance(answers, advised, truth))
    checks.append(varied_answers({f"The answer in {name!r}": codes for name, codes in answers.items()}, truth))
    checks.append(_unnamed_ids(kept, columns, outcomes))
    if columns.confidence_column is not None and confidence is not None:
        checks += confidence_checks(columns.confidence_column, confidence, outcomes.arm, advice, reader.labels)
    return AdviceStudy(
        outcomes=outcomes,
        people=people,
        items=_codes(kept, columns.id),
        advice=_advice_split(advice, truth),
        groups=_groups(kept, columns.by),
        confidence=confidence,
        moved_elsewhere=moved_elsewhere,
        warnings=reader.warnings,
        labels=Factor(truth, [f"the label is {each!r}" for each in reader.labels]),
        checks=tuple(checks),
        values=_value_names(kept, columns, outcomes, confidence_for),
    )


def _value_names(table: Table, columns: Columns, outcomes: Outcomes, confidence_for: object) -> ValueNames:
    arms = None
    if columns.aided is not None:
        codes, values = table.codes(columns.aided)
        labels = _hidden_labels(table, columns.aided)
        unaided, aided = (str(values[codes[rows.argmax()]]) for rows in (~outcomes.arm, outcomes.arm))
        arms = (labels.get(unaided, unaided), labels.get(aided, aided))
    groups = {} if columns.by is None else _hidden_labels(table, columns.by)
    return ValueNames(arms, groups, confidence_is_derived=confidence_for is not None)


def _hidden_labels(table: Table, name: str) -> dict[str, str]:
    """The file's label for each code, unless the cells hold the labels already."""
    labels = table.labels_of(name)
    return {} if labels.shown else dict(labels.defined)


def _gap_checks(
    table: Table, columns: Columns, reader: Answers, given: dict[str, np.ndarray], keep: np.ndarray
) -> list[Check]:
    """The checks of the rows that are not kept. Labels that are missing just for one answer are refused."""
    names = columns.answers()
    if keep.all():
        gaps = Gaps(reader.truth, given, reader.names, [], None, _codes_with_blanks(table, columns.id))
    else:
        people, items = (_codes_with_blanks(table, name) for name in (columns.person, columns.id))
        gaps = Gaps(reader.truth, given, reader.names, _other_factors(table, columns), people, items)
        gaps.refuse_selected_labels(columns.label)
    left_out = _left_out(table, columns, keep, reader.truth, [given[name] for name in names])
    return [gaps.labels_check(), gaps.filled_labels_check(names), gaps.answers_check(names), left_out]


def _unnamed_ids(table: Table, columns: Columns, outcomes: Outcomes) -> Check:
    """Whether harm gathers by a column that is named like an id, though neither `person` nor `id` allows for that."""
    name = "unnamed ids"
    if columns.person is not None and columns.id is not None:
        return Check(name, "passed", "Both the people and the items are named.")
    ids = read_ids(table, [each for each in astuple(columns) if each is not None])
    if not ids:
        return Check(name, "not run", "No unused column is named like an id.")
    aided = outcomes.arm
    ids = {column: codes for column, codes in ids.items() if _gathers(outcomes.loss[aided], codes[aided])}
    if not ids:
        return Check(name, "passed", "Harm differs little between the ids of the unused columns.")
    advice = (
        "Harm differs between them, yet the rows count as independent, so the intervals are too narrow and a "
        "certificate may not hold. Name that column "
        "with `person` if it says who answered, or with `id` if it says which item."
    )
    return replace(check_one_row_each(ids, advice, _codes(table, columns.person or columns.id)), name=name)


def _gathers(loss: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the loss differs between these clusters beyond chance, and enough to matter."""
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if len(sizes) < 2 or not loss.var():
        return False
    spread = sizes @ (np.bincount(codes, loss) / sizes - loss.mean()) ** 2 / loss.var() / (len(sizes) - 1)
    return bool(spread > _DESIGN_EFFECT and pearson_p_value(codes, loss.astype(np.intp)) < SIGNIFICANCE)


def _other_factors(table: Table, columns: Columns) -> list[Factor]:
    factors = []
    if columns.aided is not None:
        codes, arms = table.codes(columns.aided, allow_missing=True)
        factors.append(Factor(codes, [f"{columns.aided!r} is {str(each)!r}" for each in arms]))
    if columns.confidence_column is not None:
        values = table.numbers(columns.confidence_column, allow_missing=True)
        factors.append(bands_of(values, repr(columns.confidence_column)))
    return factors


def _codes_with_blanks(table: Table, name: str | None) -> np.ndarray | None:
    """Rows that are left out may lack these too, and then share the code 0."""
    if name is None:
        return None
    return np.asarray(table.codes(name, allow_missing=True)[0] + 1)


def _outcomes(
    table: Table, columns: Columns, aided_label: object, truth: np.ndarray, answers: list[np.ndarray]
) -> Outcomes:
    if columns.aided is None:
        if aided_label is not None:
            raise InputError("`aided_label` is a value of the column `aided`, which a paired study does not have.")
        return Outcomes(answers[1] == truth, right_before=answers[0] == truth)
    outcomes = Outcomes(answers[0] == truth, aided=_aided(table, columns.aided, aided_label))
    if outcomes.smaller_arm < FEWEST_IN_ARM:
        raise InputError(
            f"Column {columns.aided!r} marks {outcomes.arm.sum():,} of {len(truth):,} rows as aided. At least "
            f"{FEWEST_IN_ARM} rows with advice and {FEWEST_IN_ARM} without are needed."
        )
    return outcomes


def _aided(table: Table, name: str, aided_label: object) -> np.ndarray:
    _, arms = table.codes(name, coded=True)
    if len(arms) > 2 and aided_label is not None:
        raise InputError(f"Column {name!r} has {len(arms):,} different values. Keep the rows of two arms.")
    if aided_label is not None:
        return table.matches(name, aided_label)
    return np.asarray(table.binary(name, arms=True, advice="Or name the arm that saw advice with `aided_label`.") == 1)


def _codes(table: Table, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    codes, _ = table.codes(name)
    return codes


def _advice_split(advice: np.ndarray | None, truth: np.ndarray) -> Split | None:
    if advice is None:
        return None
    codes = (advice != truth).astype(np.intp)
    codes[advice < 0] = 2
    return Split(codes, [RIGHT, WRONG, NOT_RECORDED])


def _groups(table: Table, name: str | None) -> Split | None:
    if name is None:
        return None
    codes, labels = table.codes(name, allow_missing=True)
    if len(labels) > MAX_GROUPS:
        raise InputError(f"`by` names {name!r}, which has {len(labels):,} groups. The limit is {MAX_GROUPS}.")
    return Split(np.where(codes < 0, len(labels), codes), [*labels.tolist(), "(missing)"])


def _left_out(table: Table, columns: Columns, keep: np.ndarray, truth: np.ndarray, answers: list[np.ndarray]) -> Check:
    """How many rows lack something, and for paired answers how far they could move the harm."""
    name = "complete rows"
    if keep.all():
        return Check(name, "passed", "No row was left out.", decisive=False)
    text = f"Left out {counted(int((~keep).sum()), 'row')} of {keep.size:,} with a missing answer or label"
    if columns.person is not None:
        people, _ = table.codes(columns.person, allow_missing=True)
        count = np.unique(people[~keep & (people >= 0)]).size
        text += f", from {counted(count, 'person', 'people')}"
    if len(answers) == 1:
        detail = f"{text}. If advice changes who skips a case, the two arms are no longer alike. {_FILL_IN}"
        return Check(name, "failed", detail, decisive=False)
    before, after = answers
    harmed = keep & (before == truth) & (after != truth)
    maybe_right_before = (before == truth) | (before < 0) | (truth < 0)
    maybe_wrong_after = (after != truth) | (after < 0)
    possible = harmed | (~keep & maybe_right_before & maybe_wrong_after)
    detail = f"{text}. Whatever they hold, {span(harmed.mean(), possible.mean(), '.2%')} of all rows were harmed."
    return Check(name, "failed", f"{detail} {_FILL_IN}", decisive=False)
