"""The advice SCM, and the tables that studies of advice collect."""

from __future__ import annotations

import math
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.model import SCM
from scm.node import Node
from scm.noise import Integers, Normal, Uniform
from scm.policy import defers

if TYPE_CHECKING:
    import pandas as pd


ALWAYS = 0.0
"""The threshold at which advice is shown on every case."""

ITEM_NODES = ("label", "difficulty", "confidence", "advice")
PERSON_NODES = ("skill", "trust")
MAX_ROWS = 20_000_000


def advice_model(
    *,
    classes: int = 2,
    human_accuracy: float = 0.7,
    advice_accuracy: float = 0.8,
    reliance: float = 0.5,
    anchoring: float = 0.0,
    second_thoughts: float = 0.0,
    coasting: float = 0.0,
    defiance: float = 0.0,
    difficulty_spread: float = 0.5,
    skill_spread: float = 0.0,
    trust_spread: float = 0.0,
    asks_first: bool = False,
) -> SCM:
    """A person deciding alone. Under `model.do(threshold=0.8)` advice is shown where `confidence >= 0.8`.

    Each unit is a new person on a new item, and `confidence` is the true chance that its advice is right. One draw of
    noise serves both worlds, so a person changes their answer only for one of the reasons below.

    The node `follows` says whether the person adopts advice that is shown. So
    `model.paths("correct", {"threshold": ALWAYS}, through="follows", good=True)` splits the harm into what goes through
    reliance and what does not: `defiance`, and a guess from `coasting` that `anchoring` keeps.

    Args:
        classes: How many labels there are.
        human_accuracy: The chance of a right answer alone.
        advice_accuracy: The chance that the advice is right.
        reliance: The chance of adopting the advice.
        anchoring: The chance of keeping a first answer, once it has been given, whatever the advice says.
        second_thoughts: The chance of deciding afresh before the final answer, with advice or without.
        coasting: The chance that the first answer is a mere guess, because the person knows that advice will follow.
        defiance: The chance of abandoning an answer because the advice agrees with it.
        difficulty_spread: How much items differ, in probits. Those that are hard for people are hard for the model.
        skill_spread: How much people differ in accuracy, in probits.
        trust_spread: How much people differ in reliance, in probits.
        asks_first: The tool asks for a first answer before it shows its advice, as a paired study always does.

    Returns:
        The model with no advice shown. Its node `correct` says whether the final answer is right.

    Example:
        >>> from scm.advice import ALWAYS, advice_model
        >>> model = advice_model(human_accuracy=1.0, advice_accuracy=0.0, reliance=1.0)
        >>> model.harm("correct", {"threshold": ALWAYS}, good=True, n=1000).harmed.value
        1.0
    """
    check_count("classes", classes, 2, 1000)
    check_share("human_accuracy", human_accuracy)
    check_share("advice_accuracy", advice_accuracy)
    check_share("reliance", reliance)
    own_spread = math.hypot(_spread("difficulty_spread", difficulty_spread), _spread("skill_spread", skill_spread))
    own_level = _probit(human_accuracy, own_spread)
    advice_level = _probit(advice_accuracy, math.hypot(difficulty_spread, 1))
    trust_level = _probit(reliance, _spread("trust_spread", trust_spread))

    def answer_with(chance: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        return np.where(u[:, 0] < chance, label, another(label, u[:, 1]))

    def another(label: np.ndarray, u: np.ndarray) -> np.ndarray:
        return np.asarray((label + 1 + (u * (classes - 1)).astype(int)) % classes)

    def thought(label: np.ndarray, skill: np.ndarray, difficulty: np.ndarray, u: np.ndarray) -> np.ndarray:
        return answer_with(_normal_cdf(own_level + skill - difficulty), label, u)

    def first_answer(first_thought: np.ndarray, guess: np.ndarray, coasts: np.ndarray, shown: np.ndarray) -> np.ndarray:
        return np.where(shown & coasts, guess, first_thought)

    def advised(
        own_answer: np.ndarray, advice: np.ndarray, relies: np.ndarray, defies: np.ndarray, u: np.ndarray
    ) -> np.ndarray:
        unconvinced = np.where(defies & (own_answer == advice), another(advice, u), own_answer)
        return np.where(relies, advice, unconvinced)

    return SCM(
        label=Node(noise=Integers(0, classes)),
        difficulty=Node(lambda u: difficulty_spread * u, Normal(), latent=True),
        confidence=Node(lambda difficulty, u: _normal_cdf(advice_level - difficulty + u), Normal()),
        advice=Node(lambda confidence, label, u: answer_with(confidence, label, u), Uniform(shape=(2,))),
        skill=Node(lambda u: skill_spread * u, Normal(), latent=True),
        trust=Node(lambda u: trust_spread * u, Normal(), latent=True),
        threshold=math.inf,
        asks_first=bool(asks_first),
        shown=lambda confidence, threshold: ~defers(confidence, threshold),
        first_thought=Node(thought, Uniform(shape=(2,)), latent=True),
        second_thought=Node(thought, Uniform(shape=(2,)), latent=True),
        guess=Node(noise=Integers(0, classes), latent=True),
        rethinks=_happens("second_thoughts", second_thoughts),
        coasts=_happens("coasting", coasting),
        anchors=_happens("anchoring", anchoring),
        defies=_happens("defiance", defiance),
        relies=Node(lambda trust, u: u < trust_level + trust, Normal(), latent=True),
        first_answer=first_answer,
        own_answer=Node(_own_answer, latent=True),
        advised_answer=Node(advised, Uniform(), latent=True),
        follows=Node(_follows, latent=True),
        answer=_final_answer,
        correct=lambda answer, label: answer == label,
    )


def _own_answer(first_thought: np.ndarray, second_thought: np.ndarray, rethinks: np.ndarray) -> np.ndarray:
    return np.where(rethinks, second_thought, first_thought)


def _follows(shown: np.ndarray, relies: np.ndarray, asks_first: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return np.where(asks_first & anchors, False, shown & relies)


def _final_answer(
    follows: np.ndarray,
    relies: np.ndarray,
    advice: np.ndarray,
    own_answer: np.ndarray,
    advised_answer: np.ndarray,
    first_answer: np.ndarray,
    shown: np.ndarray,
    asks_first: np.ndarray,
    anchors: np.ndarray,
) -> np.ndarray:
    """`advised_answer` is what a person is inclined to say. One who relies but may not follow never defies."""
    followed = np.where(relies, advised_answer, advice)
    unfollowed = np.where(relies, own_answer, advised_answer)
    return np.where(follows, followed, _answer(own_answer, unfollowed, first_answer, shown, asks_first, anchors))


def _answer(
    own_answer: np.ndarray,
    advised_answer: np.ndarray,
    first_answer: np.ndarray,
    shown: np.ndarray,
    asks_first: np.ndarray,
    anchors: np.ndarray,
) -> np.ndarray:
    aided = np.where(asks_first & anchors, first_answer, advised_answer)
    return np.where(shown, aided, own_answer)


def _happens(name: str, chance: float) -> Node:
    check_share(name, chance)
    return Node(lambda u: u < chance, Uniform(), latent=True)


def _spread(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 <= value < math.inf:
        raise InputError(f"`{name}` must be a finite number of at least 0, not {value!r}.")
    return value


def _probit(chance: float, spread: float) -> float:
    """The level at which the chance averages to `chance`, when normal noise of this spread is added to it."""
    if chance in (0, 1):
        return math.copysign(math.inf, chance - 0.5)
    return NormalDist().inv_cdf(chance) * math.hypot(1, spread)


def _normal_cdf(values: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return np.asarray(ndtr(values))


def simulate_study(
    model: SCM, people: int = 100, items: int = 20, *, paired: bool = True, same_items: bool = True, seed: int = 0
) -> pd.DataFrame:
    """Simulate the table of a study of advice, for `audit_advice` to read.

    Args:
        model: What `advice_model` returns.
        people: How many people take part.
        items: How many items each of them answers.
        paired: Whether people answer before the advice and again after it. Otherwise a coin decides for each case
            whether advice is shown, and there is one answer.
        same_items: Whether everyone sees the same items. Otherwise each person gets items of their own.
        seed: The same seed gives the same table.

    Returns:
        One row for each person and item, with the columns `person`, `item`, `label`, `advice` and `confidence`. A
        paired study adds `before` and `after`, and an unpaired one adds `aided` and `answer`.

    Example:
        >>> from scm.advice import advice_model, simulate_study
        >>> rows = simulate_study(advice_model(), people=3, items=4)
        >>> len(rows), list(rows.columns)
        (12, ['person', 'item', 'label', 'advice', 'confidence', 'before', 'after'])
    """
    import pandas as pd

    check_count("people", people)
    check_count("items", items)
    rows = people * items
    if rows > MAX_ROWS:
        raise InputError(f"`people` times `items` is {rows:,}, beyond the limit of {MAX_ROWS:,}.")
    person = np.arange(rows) // items
    item = np.arange(rows)
    if same_items:
        item %= items
    # A person, or an item, is the same in all of its rows: each takes the traits of the unit with its number.
    world = model.run(model.draw(rows, seed))
    traits = {name: _given(world[name][person]) for name in PERSON_NODES}
    traits |= {name: _given(world[name][item]) for name in ITEM_NODES}
    if paired:
        world = world.do(traits, threshold=ALWAYS, asks_first=True)
        answers = {"before": world["first_answer"], "after": world["answer"]}
    else:
        aided = np.random.default_rng(seed).random(rows) < 0.5
        world = world.do(traits, threshold=_given(np.where(aided, ALWAYS, np.inf)))
        answers = {"aided": aided, "answer": world["answer"]}
    shown = {name: world[name] for name in ("label", "advice", "confidence")}
    return pd.DataFrame({"person": person, "item": item, **shown, **answers})


def _given(values: np.ndarray) -> Node:
    return Node(lambda guess: values, parents=["guess"])
