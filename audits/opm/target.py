"""A target population's rows, read as the study's are and put below them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from audits.opm.arms import read_chance
from audits.opm.outcome import FollowUp, Outcome
from audits.opm.reading import Named, read_score, read_weights, with_weight
from audits.opm.study import TreatmentStudy
from audits.outcomes.columns import cycle_parts, read_subgroups
from audits.tables import Table
from scm.columns.times import read_times
from scm.errors import InputError, did_you_mean
from scm.report.numbers import counted

FEWEST_PEOPLE = 10
STRAY = 5
FEW_STRAYS = 0.1
"""A value is a stray at `STRAY` times the study's range from its middle. More than this share suggest another unit."""
LONG_TAIL = 3
"""A column has a long tail if its range is this many times that of its middle 90%."""


def with_target(study: TreatmentStudy, table: Table, target: Table, named: Named) -> TreatmentStudy:
    """The `study` that was read from the `table`, and below it the people of the `target`."""
    _check_columns(study, target, named)
    weights = None
    if named.weight is not None and target.has(named.weight):
        target = with_weight(target, named.weight)
        weights = read_weights(target, named.weight)
    elif named.weight is not None:
        target.note(f"which has no column {named.weight!r}: its rows all weigh the same.")
    n = len(target)
    if n < FEWEST_PEOPLE:
        raise InputError(f"{target.source} has {counted(n, 'row')}, and a `target` needs at least {FEWEST_PEOPLE}.")
    for name in (named.treatment, named.outcome):
        if target.has(name):
            target.note(f"column {name!r}: not read, since a target says only who the people are.")

    _check_no_strays(study, table, target, named)

    def stacked(own: np.ndarray, theirs: np.ndarray | float) -> np.ndarray:
        return np.concatenate([own, np.broadcast_to(theirs, n).astype(own.dtype)])

    def scores(own: np.ndarray | None, name: str | None) -> np.ndarray | None:
        if own is None:
            return None
        theirs = read_score(target, name, named.no_score)
        # As text, a single-precision 0.3 becomes the double 0.3, and so is not above a threshold of 0.3.
        return stacked(own, theirs.astype(str) if theirs.dtype.itemsize < own.dtype.itemsize else theirs)

    if study.weights is not None or weights is not None:
        weights = stacked(study.design.weighed(np.ones(len(study))), 1.0 if weights is None else weights)
    treatment = stacked(study.treatment, False)
    return replace(
        study,
        treatment=treatment,
        usual=treatment if study.as_given else stacked(study.usual, _usual(target, named.historic)),
        outcome=_unknown_for(study.outcome, n),
        chance=None if study.chance is None else stacked(study.chance, _chance(study, target, named.propensity)),
        clusters=None if study.clusters is None else stacked(study.clusters, study.clusters.max() + 1 + np.arange(n)),
        score=scores(study.score, named.score),
        versus=scores(study.versus, named.versus),
        baseline=_stacked_columns(study.baseline, table, target),
        features=_stacked_columns(study.features, table, target),
        subgroups=_stacked_subgroups(study, target, named.by),
        weights=weights,
        in_target=stacked(~study.everyone, True),
        also={name: _unknown_for(each, n) for name, each in study.also.items()},
    )


def _check_columns(study: TreatmentStudy, target: Table, named: Named) -> None:
    needed = [(role, name) for role, name in named.inputs if role not in ("propensity", "cluster", "weight")]
    if not needed:
        raise InputError("A `target` needs columns by which to compare it with the study. Name them with `covariates`.")
    if not study.as_given and named.historic not in ("all", "none"):
        needed.append(("historic", named.historic))
    if study.as_given and named.propensity is not None:
        needed.append(("propensity", named.propensity))
    for role, name in needed:
        if not target.has(name):
            raise InputError(
                f"{target.source} has no column {name!r}. The `target` needs it, since it is named in `{role}`. "
                f"{did_you_mean(name, target.columns)}"
            )


def _check_no_strays(study: TreatmentStudy, table: Table, target: Table, named: Named) -> None:
    """Refuse a few numbers that are absurd beside the study's, since they would flatten every model."""
    numbers = {str(name): column.to_numpy() for name, column in study.baseline.items() if column.dtype.kind == "f"}
    numbers |= {
        name: each
        for name, each in ((named.score, study.score), (named.versus, study.versus))
        if name and each is not None
    }
    for name, own in numbers.items():
        if not (table.has(name) and table.is_numeric(name)):
            continue
        problem = (
            f"is far beyond the study's {np.nanmin(own):g} to {np.nanmax(own):g}. If it is a total or a code for "
            "missing, remove it."
        )
        target.refuse(name, _strays(target.numbers(name, allow_missing=True), own), problem)


def _strays(values: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Where the study's `own` values have a long tail, as costs do, only the sum of the other rows is a stray."""
    low, inner_low, inner_high, high = np.nanquantile(own, [0, 0.05, 0.95, 1])
    is_stray = (np.abs(values - (low + high) / 2) > STRAY * (high - low)) & (high > low)
    if high - low > LONG_TAIL * (inner_high - inner_low):
        is_stray &= np.isclose(2 * values, np.nansum(values), rtol=1e-3)
    return np.asarray(is_stray & (is_stray.mean() <= FEW_STRAYS))


def _chance(study: TreatmentStudy, target: Table, name: str | None) -> np.ndarray | float:
    """Where care is as given, it is the chance of that care. Otherwise nothing reads it."""
    chance = read_chance(target, name) if study.as_given else None
    return 0.5 if chance is None else chance


def _usual(target: Table, historic: str) -> np.ndarray | bool:
    return historic == "all" if historic in ("all", "none") else target.binary(historic, arms=True) == 1


def _unknown_for(outcome: Outcome, n: int) -> Outcome:
    follow_up = outcome.follow_up
    if follow_up is not None:
        censored, competing = (np.append(each, np.zeros(n, bool)) for each in (follow_up.censored, follow_up.competing))
        time = np.append(follow_up.time, np.full(n, follow_up.horizon))
        follow_up = FollowUp(time, censored, competing, follow_up.horizon)
    return Outcome(np.append(outcome.values, np.full(n, np.nan)), outcome.numeric, follow_up)


def _stacked_columns(own: pd.DataFrame, table: Table, target: Table) -> pd.DataFrame:
    """Each of the target's columns is read as what the study's turned out to be: labels, numbers or times."""
    columns: dict[str, pd.Series] = {}
    for name in map(str, own):
        if name in columns:
            continue
        if own[name].dtype.kind != "f":
            columns[name] = _labels_among(target, name, list(own[name].dropna().unique()))
        elif table.is_numeric(name):
            columns[name] = pd.Series(target.numbers(name, allow_missing=True), dtype=float)
        else:
            columns[name] = _days(target, name)
            columns |= {f"{name} ({part})": values for part, (values, _) in cycle_parts(columns[name]).items()}
    return pd.DataFrame({name: pd.concat([own[name], columns[str(name)]], ignore_index=True) for name in own})


def _days(target: Table, name: str) -> pd.Series:
    times = read_times(target, name)
    if times is None:
        raise InputError(
            f"{target.source}, column {name!r} cannot be read as the dates or durations that the study has in it. "
            "Write them alike, with dates as 2020-12-31."
        )
    return pd.Series(times.days)


def _labels_among(target: Table, name: str, known: list[str]) -> pd.Series:
    """The target's labels, in the study's spelling where it has them."""
    labels = target.labels(name, allow_missing=True)
    places = target.find(name, known)
    spelt = pd.Series(np.where(places < 0, labels, np.array([*known, ""], object)[places]), dtype=object)
    return spelt.mask(labels == "")


def _stacked_subgroups(study: TreatmentStudy, target: Table, by: str | None) -> dict[str, np.ndarray]:
    """Those that the target has."""
    if by is None:
        return {}
    read_subgroups(target, by)  # It refuses too many.
    labels = _labels_among(target, by, list(study.subgroups)).fillna("(missing)").to_numpy()
    present = set(labels)
    names = [*(name for name in study.subgroups if name in present), *sorted(present - set(study.subgroups))]
    return {name: np.append(study.subgroups.get(name, ~study.everyone), labels == name) for name in names}
