"""The checks of a study of advice, apart from those of missing rows."""

from __future__ import annotations

import numpy as np

from audits.advice.effects import Arms
from audits.advice.study import AdviceStudy
from audits.answers.checks import enough_people
from audits.checks import Check
from audits.inference.chance import no_better_than_chance, surely_near_chance
from audits.inference.dependence import Factor, bands_of, links
from audits.inference.design import Design
from scm.report.numbers import counted, percent


def above_chance(answers: dict[str, np.ndarray], advice: dict[str, np.ndarray], truth: np.ndarray) -> Check:
    """Whether each column fits the labels. Studies do give poor advice on purpose, so only answers can be decisive."""
    name = "better than chance"
    sentences = []
    for column, codes in (answers | advice).items():
        given = codes >= 0
        if given.any() and no_better_than_chance(codes[given], truth[given]):
            right = np.mean(codes[given] == truth[given])
            sentences.append(
                f"Column {column!r} may do no better than chance: it is right in {percent(right)} of the rows."
            )
    if not sentences:
        return Check(name, "passed", "Each column agrees with the labels more often than chance would.")
    detail = " ".join([*sentences, "Check that it is coded like the labels, and that its rows are in their order."])
    return Check(name, "failed", detail, decisive=_look_mismatched(list(answers.values()), truth))


def _look_mismatched(answers: list[np.ndarray], truth: np.ndarray) -> bool:
    """People may be guessing on a hard task, but then their first and final answers still resemble each other."""
    at_chance = [surely_near_chance(codes, truth) for codes in answers]
    return all(at_chance) or (any(at_chance) and surely_near_chance(answers[0], answers[1]))


def design_checks(study: AdviceStudy, design: Design) -> list[Check]:
    """Those of who answered what."""
    checks = [] if study.paired else [_several_in_each_arm(study, design), _balance(study, design)]
    return [*checks, _advice_on_every_row(study), enough_people(study.panel, "person"), _repeats(study, design)]


def _several_in_each_arm(study: AdviceStudy, design: Design) -> Check:
    name = "size of the arms"
    if not Arms(design, study.outcomes.aided).has_lone_cluster:
        return Check(name, "passed", "Neither arm is known to hold a single person or item.")
    detail = (
        "One arm holds a single person or item, so the effect of advice cannot be told from theirs. Assign several "
        "to each arm."
    )
    return Check(name, "failed", detail)


def _balance(study: AdviceStudy, design: Design) -> Check:
    """Nothing that was fixed before the advice was shown may differ between the arms."""
    name = "balance of the arms"
    aided = study.outcomes.arm
    factors = {} if study.labels is None else {"label": study.labels}
    if study.advice is not None:
        codes = np.where(study.advice.codes < 2, study.advice.codes, -1)
        factors["advice"] = Factor(codes, ["the advice is right", "the advice is wrong"])
    if study.confidence is not None:
        factors["confidence"] = bands_of(study.confidence, "the model's confidence")
    seen = {kind: each for kind, each in factors.items() if np.unique(aided[each.codes >= 0]).size == 2}
    found = links(aided, list(seen.values()), design.clusters)
    if found:
        detail = (
            f"Advice was shown in {found[0]}. Chance would rarely do that, so the arms may not have been assigned at "
            "random, and may not be comparable. Audit only rows that were. If rows share people or items, name them "
            "with `person` and `id`."
        )
        return Check(name, "failed", detail)
    detail = f"The arms are alike in their {' and '.join(seen)}."
    if "advice" not in seen:
        detail += " To compare their advice too, give `advice` for the rows of both."
    return Check(name, "passed", detail)


def _advice_on_every_row(study: AdviceStudy) -> Check:
    """Nobody is harmed by advice that was not given, and an empty cell may mean that."""
    name = "advice on every row"
    outcomes = study.outcomes
    if study.advice is None:
        return Check(name, "not run", "The advice is not known. Name its column with `advice`.", decisive=False)
    lacking = outcomes.arm & (study.advice.codes == 2)
    if not lacking.any():
        return Check(name, "passed", "Every aided answer has its advice.", decisive=False)
    detail = (
        f"The advice is missing for {counted(int(lacking.sum()), 'aided answer')}, taken to have seen some. If none "
        f"was shown there, none can have harmed, though {int(outcomes.loss[lacking].sum()):,} of them count towards "
        "harm. Fill in the advice, or leave those rows out."
    )
    return Check(name, "failed", detail, decisive=False)


def _repeats(study: AdviceStudy, design: Design) -> Check:
    name = "repeated rows"
    if study.people is None or study.items is None:
        detail = "It needs to know both who answered and which item. Name them with `person` and `id`."
        return Check(name, "not run", detail, decisive=False)
    repeats = Design(design.n, (study.people, study.items)).repeated_pairs
    if not repeats:
        return Check(name, "passed", "Nobody answered one item twice.", decisive=False)
    detail = (
        f"In {counted(repeats, 'row')}, the person and item repeat those of another row. All rows are counted, but a "
        "person may remember the advice from the first time. Remove any copies."
    )
    return Check(name, "failed", detail, decisive=False)
