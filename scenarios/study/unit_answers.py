"""A function of new rows that a method returned, set beside each unit's truth."""

from __future__ import annotations

import math
import reprlib

import numpy as np
import pandas as pd

from scenarios.measures import Row
from scenarios.models.baselines import TrueMean
from scenarios.treatments.better import is_binary
from scenarios.treatments.populations import alike
from scenarios.treatments.treatment import AGAINST_NOBODY, NewUnits, Treatment, on_their_own, utility
from scm.errors import listing
from scm.harm.utility import loss

_WANTED = {"effects": "each one's effect", "policy": "booleans, True to treat"}


def judged_on_units(answer: object, kind: str, target: str, treatment: Treatment, new: NewUnits) -> Row:
    """The row of this answer on the `new` units. One that is no such function raises a `ValueError`."""
    if isinstance(answer, TrueMean):
        effects = treatment.effects(new)
        return _of_effects(np.asarray(effects.mean()), treatment, new)
    values = _asked(answer, kind, treatment.rows(new))
    if kind == "effects":
        return _of_effects(_numbers(values), treatment, new)
    return _of_policy(_choices(values, treatment), target, treatment, new)


def _of_effects(predicted: np.ndarray, treatment: Treatment, new: NewUnits) -> Row:
    effects = treatment.effects(new)
    with np.errstate(over="ignore"):
        squared = float(np.mean((predicted - effects) ** 2))
    if not math.isfinite(squared * squared):
        raise ValueError(f"its function gave effects as large as {np.abs(predicted).max():g}, too large to measure")
    floor = treatment.rmse_floor
    return Row(
        estimate=float(predicted.mean()),
        truth=float(effects.mean()),
        rmse=math.sqrt(squared),
        floor=floor.value,
        floor_error=floor.standard_error,
    )


def _of_policy(chosen: np.ndarray, target: str, treatment: Treatment, new: NewUnits) -> Row:
    if target != AGAINST_NOBODY:
        treatment.check_usual_care(new)
    after = treatment.under(new, chosen)
    before = utility(new.control if target == AGAINST_NOBODY else new.usual)
    harmed = loss(before, after) > 0
    row = Row(truth=float(harmed.mean()), value=float(after.mean()), share_treated=float(chosen.mean()))
    if treatment.spills_over:
        return row
    if not alike(after, on_their_own(new, chosen)):
        raise ValueError("under its policy a unit's outcome depends on the treatment of others, so it has no regret")
    best = np.maximum(utility(new.treated), utility(new.control))
    floor = treatment.regret_floor
    return row._replace(regret=float((best - after).mean()), floor=floor.value, floor_error=floor.standard_error)


def _asked(answer: object, kind: str, rows: pd.DataFrame) -> np.ndarray:
    """What the function says of each row, in the rows' order."""
    if not callable(answer):
        raise ValueError(f"returned a {type(answer).__name__}, not a function from new rows to {_WANTED[kind]}")
    index = rows.index
    columns = list(rows.columns)
    try:
        said = answer(rows)
    except (KeyError, AttributeError) as error:
        shown = listing(columns) or "nothing"
        raise ValueError(
            f"its function failed on new rows, which show only what is known before treatment ({shown}), with "
            f"{type(error).__name__}: {error}"
        ) from error
    if not rows.index.equals(index):
        raise ValueError("its function reordered or dropped rows in place, so its answers cannot be matched to them")
    if isinstance(said, pd.Series | pd.DataFrame) and _is_reordering(said.index, index):
        said = said.reindex(index)
    if np.ma.is_masked(said):
        raise ValueError("its function gave masked values, not an answer for every row")
    values = np.asarray(said)
    if not values.ndim:
        values = np.full(len(index), values)
    if values.shape not in ((len(index),), (len(index), 1)):
        raise ValueError(f"its function gave the shape {values.shape} for {len(index):,} rows, not one value for each")
    return np.array(values.ravel().tolist()) if values.dtype == object else values.ravel()


def _is_reordering(labels: pd.Index, index: pd.Index) -> bool:
    return len(labels) == len(index) and labels.is_unique and bool(labels.isin(index).all())


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype == bool:
        raise ValueError('its function gave booleans, not effects. If they say whom to treat, use kind="policy"')
    if values.dtype.kind not in "iuf":
        raise ValueError(f"its function gave {reprlib.repr(values.tolist())}, not numbers")
    if bad := int((~np.isfinite(values)).sum()):
        raise ValueError(f"its function gave NaN or infinity for {bad:,} of {len(values):,} rows")
    return values.astype(float)


def _choices(values: np.ndarray, treatment: Treatment) -> np.ndarray:
    if values.dtype == bool:
        return values
    if not is_binary(values):
        raise ValueError(
            f"its function gave {reprlib.repr(values.tolist())}, not booleans. Turn scores into choices, as in "
            "effect > 0, and give one for every row"
        )
    if treatment.treated == 0 or treatment.control == 1:
        raise ValueError("its function gave 0 and 1, which here could be levels or choices. Give True to treat")
    return values.astype(bool)
