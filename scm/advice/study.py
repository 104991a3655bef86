"""The tables that studies of advice collect."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from scm.advice.model import ALWAYS, ITEM_NODES, PERSON_NODES
from scm.errors import InputError, check_count
from scm.model import SCM
from scm.node import Node

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 20_000_000


def simulate_study(
    model: SCM, people: int = 100, items: int = 20, *, paired: bool = True, same_items: bool = True, seed: int = 0
) -> pd.DataFrame:
    """One row for each of `people` on each of `items`, from an `advice_model`, for `audit_advice` to read.

    The columns are `person`, `item`, `label`, `advice` and `confidence`. A `paired` study adds the answers `before` and
    `after` the advice. Otherwise a coin decides whether each case is `aided`, and there is one `answer`. Without
    `same_items`, each person gets items of their own.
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
