"""The advice audit."""

from __future__ import annotations

import numpy as np

from audits.advice.bounds import can_split, check_monotonicity, unpaired_bounds
from audits.advice.checks import design_checks
from audits.advice.columns import Columns, read_study
from audits.advice.confidence import bands
from audits.advice.effects import Effects, effects_by
from audits.advice.result import AdviceAudit
from audits.advice.showing import Showing
from audits.advice.study import AdviceStudy
from audits.checks import unless_withheld
from audits.tables import TableLike, as_table
from audits.tables.naming import Names, naming_of
from scm.errors import InputError, check_count, check_share


def audit_advice(
    table: TableLike,
    *,
    label: str,
    before: str | None = None,
    after: str | None = None,
    answer: str | None = None,
    aided: str | None = None,
    aided_label: object = None,
    advice: str | None = None,
    person: str | None = None,
    id: str | None = None,
    by: str | None = None,
    confidence_column: str | None = None,
    confidence_for: object = None,
    alpha: float | None = None,
    confidence: float | None = None,
    unknown_answers: str = "refuse",
    seed: int = 0,
    name: Names | None = None,
    title: str | None = None,
) -> AdviceAudit:
    """How often a model's advice turned a right answer into a wrong one, from one row per person and case.

    Args:
        table: A file, a frame of any library, or a dict of columns. Most other arguments name its columns.
        label: The true label of the row. One item may have different labels in different rows.
        before: In a paired study, the answer given before the advice.
        after: In a paired study, the answer given after it.
        answer: In an unpaired study, the one answer.
        aided: In an unpaired study, whether the advice was shown: 1/0, yes/no or true/false.
        aided_label: The value of `aided` that marks advice, if the arms have names.
        advice: The label that the model suggested, or would have suggested.
        person: Who answered. With it, intervals and certificates allow for how people differ.
        id: The item. With it, they allow for several people seeing the same one.
        by: Subgroups to report separately.
        confidence_column: The model's confidence in its advice, on any scale.
        confidence_for: With two labels, the one whose chance `confidence_column` holds instead.
        alpha: Certify the confidence from which advice can be shown with at most this much harm.
        confidence: The probability with which that is promised for this study. Without it, it holds on average.
        unknown_answers: What to do with answers that no row has as its label: "refuse", "wrong" or "skip".
        seed: Changes nothing, since this audit draws nothing at random.
        name: What the summary and the page call each column, as in `{"site": "hospital"}`.
        title: The heading of the summary and the page.

    Returns:
        Harm and benefit or, for an unpaired study, bounds on harm. With `alpha`, also when advice may be shown.

    Example:
        >>> from audits.advice import audit_advice
        >>> rows = {"truth": list("aabb"), "first": list("aaab"), "final": list("abbb")}
        >>> audit = audit_advice(rows, label="truth", before="first", after="final")
        >>> audit.harm.value
        0.25
    """
    _check_limits(alpha, confidence, confidence_column)
    check_count("seed", seed, 0)
    columns = Columns(
        label=label,
        before=before,
        after=after,
        answer=answer,
        aided=aided,
        advice=advice,
        person=person,
        id=id,
        by=by,
        confidence_column=confidence_column,
    )
    checked = as_table(table)
    naming = naming_of(checked, name=name, title=title)
    study = read_study(
        checked, columns, aided_label=aided_label, confidence_for=confidence_for, unknown_answers=unknown_answers
    )
    design = study.design()
    checks = (*study.checks, *design_checks(study, design))
    overall = Effects.of(study.outcomes, design)
    by_advice = effects_by(study.advice, study.outcomes, design) if can_split(study) else {}
    showing = None
    by_confidence = {}
    certificate = None
    best_threshold = None
    if study.confidence is not None:
        showing = Showing(study, study.confidence)
        if study.can_compare_by_confidence:
            by_confidence = effects_by(bands(study.confidence), study.outcomes, design)
        if alpha is not None:
            certificate = unless_withheld(showing.certify(alpha, confidence), checks)
            best_threshold = showing.best(certificate)
    return AdviceAudit(
        overall=overall,
        by_advice=by_advice,
        by_group=effects_by(study.groups, study.outcomes, design),
        by_confidence=by_confidence,
        bounds=unpaired_bounds(study, design),
        monotonicity=check_monotonicity(study, design, overall, by_advice),
        certificate=certificate,
        best_threshold=best_threshold,
        n_people=_how_many(study.people),
        n_items=_how_many(study.items),
        columns=columns,
        notes=tuple(checked.notes),
        _doubts=(*study.warnings, *_unpaired_remarks(study), *_lone_clusters(study)),
        _showing=showing,
        _checks=checks,
        _values=study.values,
    )._named(naming)


def _check_limits(alpha: float | None, confidence: float | None, confidence_column: str | None) -> None:
    if confidence is not None:
        check_share("confidence", confidence, "()")
        if alpha is None:
            raise InputError("`confidence` is the probability of a certificate's promise, so give `alpha` too.")
    if alpha is not None:
        check_share("alpha", alpha, "(]")
        if confidence_column is None:
            raise InputError("`alpha` certifies a threshold on the model's confidence. Give `confidence_column` too.")


def _how_many(codes: np.ndarray | None) -> int | None:
    return None if codes is None else int(codes.max()) + 1


def _lone_clusters(study: AdviceStudy) -> list[str]:
    kinds = {"person": study.people, "item": study.items}
    return [
        f"All rows are of one {kind}, so the intervals hold for this {kind} only."
        for kind, codes in kinds.items()
        if _how_many(codes) == 1
    ]


def _unpaired_remarks(study: AdviceStudy) -> list[str]:
    """Why the arms are not split by the confidence or by the advice."""
    if study.paired:
        return []
    remarks = []
    if study.confidence is not None and not study.can_compare_by_confidence:
        remarks.append(
            "Some unaided rows have no confidence, so the arms are not compared by confidence, and the accuracy at a "
            "threshold is unknown. Fill in the confidence that the model had on those cases."
        )
    if study.advice is not None and not can_split(study):
        remarks.append(
            "The rows are not split by whether the advice was right. That needs, in every row, the advice that the "
            "model gave or would have given, and right and wrong advice in both arms."
        )
    return remarks
