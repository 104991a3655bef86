"""What the notebooks call to answer a student. The answers are here so that a notebook need not show them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from scm.errors import check_choice
from scm.report.numbers import percent


@dataclass(frozen=True)
class Exercise:
    """Numbers are right if they lie `within` this distance of the `answer`. A function computes it when asked."""

    answer: bool | str | float | tuple[float, float] | Callable[[], float]
    hint: str
    within: float = 0.005


def _least_interventional_alpha() -> float:
    from audits import UnaidedData
    from audits.prediction_sets import audit_sets
    from scm.prediction_sets import observe, prediction_set_model

    data = UnaidedData(**observe(prediction_set_model(), 1000, people=5))
    alphas = (percent / 100 for percent in range(1, 100))
    return next(alpha for alpha in alphas if 0.95 in audit_sets(data, alpha=alpha, assume="interventional").certificate)


EXERCISES = {
    "1.1": Exercise(0.2, "For which values of u does the treatment decide whether a person lives, frail or not?"),
    "1.2": Exercise(0.61 * 0.45, "These are different people, so being alive before and dead after are independent."),
    "1.3": Exercise(0.5, "She lived, so her u is below 0.4. How much of that range lies above 0.2?", 0.015),
    "2.1": Exercise(0.36, "In that world, failing without the drug and recovering with it are independent events."),
    "2.2": Exercise((0.0, 0.05), "Only someone who does not recover with the drug can have been harmed by it."),
    "2.3": Exercise((0.3, 0.3), "If everyone recovers without the drug, who are those that do not recover with it?"),
    "3.1": Exercise(True, "With one label to choose from, what is left to assume about how people choose?"),
    "3.2": Exercise("interventional", "Read the two verdicts that check_assumptions prints."),
    "3.3": Exercise(_least_interventional_alpha, "Raise alpha by 0.01 until the threshold is certified.", 0.011),
    "4.1": Exercise(0.5, "The policy treats scores above the threshold. What is the score of group 1?", 0.011),
    "4.2": Exercise("falls", "Without treatment the groups survive 80% and 70% of the time. Are they easier to rank?"),
    "4.3": Exercise(0.1, "Group 0 loses a treatment that does nothing on average. It could save some and kill others."),
    "5.1": Exercise(True, "Compare the accuracy above and below the median of classifier.confidence(new_loans)."),
    "5.2": Exercise("more", "Look at the column `harm` of audit.at(threshold) for a few thresholds."),
    "5.3": Exercise(False, "Compare true_harm(...) at the lowest certified threshold with alpha."),
    "6.1": Exercise((0.0, 0.3), "Leave `frail` out of the graph, or use the bounds of lesson 2 on 52% and 70%."),
    "6.2": Exercise(True, "Compare the two arms among those who are not frail, or read `.falsified`."),
    "6.3": Exercise(True, "Compare the recovery rate of each witness under do(drug=1) and do(drug=0)."),
    "7.1": Exercise(150 / 216 * 48 / 216, "Free without aid and arrested with it are then independent events."),
    "7.2": Exercise("inconclusive", 'Run the audit with treat="above" and threshold=2, and read `.verdict`.'),
    "7.3": Exercise(False, "The upper bound is the share arrested with aid. Does that shrink with more people?"),
    "8.1": Exercise(0.75 * 0.3 + 0.25 * 0.2, "Take the pressures of those on the drug, and the risks of those off it."),
    "8.2": Exercise(False, "The trial randomises the drug. Does anything randomise the pressure?"),
    "8.3": Exercise(0.5 * 0.4 * 0.7 * 0.5, "They guess, keep the guess, would have been right alone, and guess wrong."),
    "9.1": Exercise((0.09, 0.12), "Find both rates for choosers and for refusers, and bound each as in lesson 2."),
    "9.2": Exercise(1.0, "How many of the women who choose the drug would survive without it?"),
    "9.3": Exercise(False, "At least how many of these men would survive if all of them took the drug?"),
}


def check(exercise: str, answer: object) -> bool:
    """Say whether `answer` is right, with a hint if it is not. `...` stands for an answer still to be given.

    >>> check("1.1", 0.2)
    Right.
    True
    """
    check_choice("exercise", exercise, EXERCISES)
    if answer is ...:
        print(f"Exercise {exercise} is not answered yet: put your answer in place of the three dots.")
        return False
    asked = EXERCISES[exercise]
    truth = asked.answer() if callable(asked.answer) else asked.answer
    form = _wrong_form(answer, truth)
    if form is not None:
        print(f"Give {form}.")
        return False
    if isinstance(truth, str):
        right = str(answer).strip().casefold() == truth
    else:
        right = np.allclose(np.asarray(answer, float), truth, rtol=0, atol=asked.within)
    print("Right." if right else f"Not yet. {asked.hint}")
    return right


def _wrong_form(answer: object, truth: object) -> str | None:
    """What the answer should look like, if it does not."""
    if isinstance(truth, bool):
        return None if isinstance(answer, bool | np.bool_) else "True or False"
    if isinstance(truth, str):
        return None if isinstance(answer, str) else "one word, in quotes"
    if isinstance(truth, tuple):
        is_pair = isinstance(answer, tuple | list) and len(answer) == 2 and all(map(_is_share, answer))
        return None if is_pair else "two shares from 0 to 1, the lower first, such as (0.1, 0.25)"
    return None if _is_share(answer) else "a share from 0 to 1, such as 0.25 for 25%"


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1


def reveal(prediction: object, truth: float | str) -> None:
    """Set a student's prediction beside what the lesson has found.

    >>> reveal(0.1, 0.06)
    The answer is 6.0%. You predicted 10.0%.
    """
    said = "You made no prediction." if prediction is ... else f"You predicted {_shown(prediction)}."
    print(f"The answer is {_shown(truth)}. {said}")


def _shown(value: object) -> str:
    return percent(float(value)) if isinstance(value, Real) and _is_share(value) else str(value)
