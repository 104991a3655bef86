"""Checks that the audits of people's answers share."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.inference.chance import no_better_than_chance, surely_near_chance
from audits.inference.dependence import Factor, bands_of, links
from audits.inference.panel import FEWEST_PEOPLE, Panel
from scm.report import percent

_MISMATCH = "Check that the labels, the answers and the columns of scores were matched as you meant."
_ROWS_THAT_SHOW_A_FILTER = 10


def above_chance(name: str, who: str, answers: np.ndarray, labels: np.ndarray) -> Check:
    """`who` starts the sentence. A failure is decisive only if there are enough rows to rule out real skill."""
    right = f"{percent(np.mean(answers == labels))} of answers right"
    if not no_better_than_chance(answers, labels):
        return Check(name, "passed", f"{who} better than chance, with {right}.")
    detail = f"{who} no better than chance, with {right}. {_MISMATCH}"
    return Check(name, "failed", detail, decisive=surely_near_chance(answers, labels))


def varied_answers(columns: dict[str, np.ndarray], labels: np.ndarray) -> Check:
    """Rows without a label may have been taken out beforehand. The keys of `columns` are subjects of a sentence."""
    name = "varied answers"
    for subject, answers in columns.items():
        wrong = int(np.count_nonzero(answers != labels))
        if answers.min() == answers.max() and wrong >= _ROWS_THAT_SHOW_A_FILTER:
            detail = (
                f"{subject} is the same in every row, though it is wrong in {wrong:,} of them. That happens when the "
                "label is known only where one answer was given, and the other rows were taken out. Get the labels of "
                "a random sample of all cases, and audit that."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", "Nothing shows that the rows were chosen by their answer.")


def enough_people(panel: Panel, argument: str) -> Check:
    """`argument` is the one that says who answered."""
    name = "number of people"
    if panel.people is None:
        detail = f"Each answer is taken to come from a different person. Say who answered with `{argument}`."
        return Check(name, "not run", detail, decisive=False)
    if panel.too_few:
        return Check(name, "failed", panel.promise, decisive=False)
    detail = f"The answers are worth those of {panel.people_worth:,.0f} people with equal workloads, where "
    return Check(name, "passed", f"{detail}{FEWEST_PEOPLE} are needed.", decisive=False)


def _are_flags(scores: np.ndarray, scores_are: str) -> bool:
    best = scores.min(axis=1) if scores_are == "nonconformity" else scores.max(axis=1)
    return bool(best.min() == best.max() and np.isin(scores, (0, 1)).all())


def graded_scores(scores: np.ndarray, scores_are: str) -> Check:
    """Scores of 0 and 1 are a classifier's answer, and not its probabilities."""
    name = "graded scores"
    if not _are_flags(scores[:1], scores_are) or not _are_flags(scores, scores_are):  # One row mostly settles it.
        return Check(name, "passed", "The scores are more than flags of 0 and 1.", decisive=False)
    detail = (
        "Every score is 0 or 1. Such flags give the classifier's answer but not how sure it is, so a threshold cannot "
        "tell easy cases from hard ones. Give its probabilities instead."
    )
    return Check(name, "failed", detail, decisive=False)


def graded_confidence(confidence: np.ndarray) -> Check:
    """The same for one confidence per row, which is NaN where it is missing."""
    name = "graded confidence"
    known = confidence[~np.isnan(confidence)]
    if known.min() < known.max() and not np.isin(known, (0, 1)).all():
        return Check(name, "passed", "The confidence is more than a flag of 0 and 1.", decisive=False)
    found = "only ever 0 or 1" if known.min() < known.max() else "the same in every row"
    detail = (
        f"The model's confidence is {found}. It is then a flag and not a probability, and leaves a threshold little "
        "to choose. Give a column that says how sure the model is."
    )
    return Check(name, "failed", detail, decisive=False)


def answered_at_random(
    scores: np.ndarray,
    unanswered: np.ndarray | None,
    classes: tuple[str, ...],
    scores_are: str,
    labels: np.ndarray | None = None,
) -> Check:
    """Whether the cases that were left out for want of an answer look like the others to the classifier.

    `labels` are those of the answered cases and then of the others, if the others have them too.
    """
    name = "unanswered cases"
    if unanswered is None:
        detail = "Only the answered cases were given. If there are others, pass their scores as `unanswered`."
        return Check(name, "not run", detail)
    if not len(unanswered):
        return Check(name, "passed", "Every case has an answer.")
    sign = -1 if scores_are == "nonconformity" else 1
    both = sign * np.concatenate([scores, unanswered])
    choice = Factor(both.argmax(axis=1), [f"the classifier answers {each!r}" for each in classes])
    sureness = bands_of(both.max(axis=1), "the classifier's confidence")
    factors = [choice, sureness]
    if labels is not None:
        factors.append(Factor(1 * (choice.codes == labels), ["the classifier is wrong", "the classifier is right"]))
        factors.append(Factor(labels, [f"the label is {each!r}" for each in classes]))
    found = links(np.arange(len(both)) >= len(scores), factors)
    if not found:
        return Check(name, "passed", f"The {len(unanswered):,} cases without an answer have scores like the others.")
    detail = (
        f"Cases without an answer were left out, and they differ from the rest: they are {found[0]}. So the answered "
        "cases do not stand for new ones. Get answers and labels for a random sample of all cases, and audit that. If "
        "you chose a subgroup with `where`, put that column in the table of scores too."
    )
    return Check(name, "failed", detail)
