"""Each subgroup as a study of its own."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from audits.inference import rates
from audits.inference.means import shared_level
from audits.rollout.effects import verdict_of
from audits.rollout.outcomes import Outcomes
from scm.errors import InputError


def subgroup_table(outcomes: Outcomes, groups: Mapping[str, np.ndarray], level: float) -> pd.DataFrame:
    """Intervals hold one at a time, and `verdict` allows for their number. A `reason` says what could not be judged."""
    records = []
    for name, rows in groups.items():
        record: dict[str, object] = {"group": name, "n": float(outcomes.study.weights[rows].sum())}
        try:
            record |= _judge(outcomes.rows(rows), level, shared_level(level, len(groups)))
        except InputError as error:
            record |= {"verdict": "unidentified", "reason": str(error)}
        records.append(record)
    changes = [column for key in outcomes.shown for column in columns_of(key)]
    return pd.DataFrame(records, columns=["group", "n", *changes, "verdict", "reason"])


def _judge(outcomes: Outcomes, level: float, together: float) -> dict[str, object]:
    comparison = outcomes.compare()
    shown = outcomes.shown
    record: dict[str, object] = {}
    for key, tracked in shown.items():
        change = tracked.change(comparison, level)
        record |= dict(zip(columns_of(key), (change.value, change.low, change.high), strict=True))
    directions = [
        rates.direction(shown[key].change(comparison, together), shown[key].good) for key in outcomes.deciding
    ]
    study = outcomes.study
    left_out = study.weights @ study.deployed - comparison.study.weights @ comparison.judged
    reason = (
        f"Left out {left_out:,.0f} with the model, who have no outcome or no comparison." if left_out >= 1 else None
    )
    return record | {"verdict": verdict_of(directions), "reason": reason}


def columns_of(key: str) -> list[str]:
    """The columns of a change in the table of subgroups."""
    return [key, "low", "high"] if key == "outcome_change" else [key, f"{key}_low", f"{key}_high"]
