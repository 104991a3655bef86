"""The signs in a rollout that the rows without the model do not show what would have happened to those with it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audits.checks import Check
from audits.inference import rates
from audits.inference.design import paired
from audits.repeated import check_one_row_each, read_ids
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect, Tracked
from audits.rollout.overruling import ModelAlone
from audits.rollout.study import RolloutStudy
from audits.tables import Table
from scm.errors import InputError, listing, quoted
from scm.report.numbers import counted, percent, points

FALSE_ALARMS = 0.01
"""How often a sound study fails a check."""
UNRANDOMISED_ALARMS = 0.05
"""The same for the difference before the start, where that is all that supports the comparison."""
SURPRISE = 12.0
"""A column decides who has the model if chance would do so as well about once in e to this power times."""
OUTSIDE = 0.05

BEFORE = "no difference before"


def check_before(effects: Sequence[Effect], design: str, *, randomised: bool) -> Check:
    """Whether those who were to get the model already moved away from their comparison, suddenly or steadily."""
    chance = (FALSE_ALARMS if randomised else UNRANDOMISED_ALARMS) / 2 / len(effects)
    found = []
    for effect in effects:
        timeline = effect.timeline
        if timeline.drift is not None and timeline.drift.differs(chance):
            how = "changed its trend" if design == "series" else "drifted apart between early and late clusters"
            found.append(f"{effect.name} {how}")
        spans = [span.name for span in timeline.before if span.change.differs(chance / len(timeline.before))]
        if spans:
            found.append(f"{effect.name} was off its expected course at time {listing(spans)} since deployment")
    if found:
        detail = (
            f"Before the model was on, {', and '.join(found)}. Whatever did that may explain the change after it too. "
            "Find the cause, and adjust for it or choose a comparison that shares it."
        )
        return Check(BEFORE, "failed", detail)
    if all(effect.timeline.drift is None and not effect.timeline.before for effect in effects):
        return Check(BEFORE, "not run", "Too few periods before the start have a comparison. It needs two.")
    return Check(BEFORE, "passed", "Outcomes kept to their expected course before the start, as far as the data show.")


def check_drift(effects: Sequence[Effect], *, randomised: bool) -> Check:
    """A test that finds no drift may just be weak. This asks whether it rules out the drift that would matter."""
    name = "room for drift"
    if randomised:
        return Check(name, "not run", "In a randomised rollout any drift is chance, which the interval covers.")
    known = [(each, each.timeline.drift, each.overturning_drift) for each in effects if each.direction]
    tested = [(each, seen, least) for each, seen, least in known if seen is not None and least is not None]
    if not tested:
        return Check(name, "not run", "It needs a clear change, and periods before the start that can show a drift.")
    for effect, seen, least in tested:
        drift = seen.at(effect.change.level)
        if (drift.high >= least) if least > 0 else (drift.low <= least):
            detail = (
                f"The periods before the start do not rule out a drift as large as the one that would overturn the "
                f"change in {effect.name}. Add earlier periods, or judge from other knowledge whether it is plausible."
            )
            return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", "Any drift before the start was smaller than the one that would overturn the change.")


def check_seasons(comparison: Comparison, outcomes: Sequence[Tracked]) -> Check:
    """Whether a series has a cycle that is usual for its periods, and that `season` does not cover."""
    name = "seasons"
    study = comparison.study
    assert study.periods is not None
    before = int(np.count_nonzero(comparison.fit.weights))
    open_cycles = [each for each in study.periods.likely_cycles if (study.season or 1) % each]
    if not open_cycles:
        return Check(name, "not run", f"The cycle of {study.season} periods is fitted, and no other is likely.")
    cycles = [each for each in open_cycles if each <= before]
    if not cycles:
        detail = f"The periods before the start do not span a cycle of {open_cycles[0]}, so one could hide there."
        return Check(name, "not run", detail)
    for cycle in cycles:
        angles = 2 * np.pi * study.periods.steps[None] / cycle
        waves = [wave for each in outcomes for wave in comparison.slopes(each.values, [np.sin(angles), np.cos(angles)])]
        if any(wave is not None and wave.differs(FALSE_ALARMS / len(waves) / len(cycles)) for wave in waves):
            detail = (
                f"The series repeats every {cycle} periods, which the comparison does not allow for. Pass {cycle} as "
                "`season`, if there are two such cycles before the start."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", f"No cycle of {listing(cycles)} periods shows before the start.")


def check_balance(study: RolloutStudy, *, randomised: bool) -> Check:
    """Whether the model seems to change a covariate, which it cannot if that was fixed beforehand."""
    name = "balance"
    if not study.sources:
        return Check(name, "not run", "No columns that vary were named with `covariates`.")
    if study.design == "parallel" and not randomised:
        return Check(name, "not run", "Arms that were not randomised are expected to differ in the covariates.")
    plain = Comparison(replace(study, terms=study.terms[:, :0], sources=()))
    level = 1 - FALSE_ALARMS / len(study.sources)
    moved = []
    for source, term in zip(study.sources, study.terms.T, strict=True):
        is_mark = np.isin(term, (term.min(), term.max())).all()
        change = plain.change((term > term.min()) * 1.0 if is_mark else term, level, is_rate=bool(is_mark))
        if rates.direction(change, 1):
            moved.append(source)
    if not moved:
        return Check(name, "passed", "No covariate differs with the model by more than chance explains.")
    found = f"With the model, the rows differ in {quoted(dict.fromkeys(moved))} by more than chance explains."
    advice = "Check that each was fixed before the model could affect it, and that the model did not change who comes."
    doubt = (
        " That speaks against randomisation." if randomised else " That is adjusted for, but other things may differ."
    )
    return Check(name, "failed", f"{found}{doubt} {advice}", decisive=randomised)


def check_comparable(study: RolloutStudy, *, randomised: bool) -> Check:
    """For parallel arms that were not randomised: whether those with the model have their like in the other arm."""
    name = "comparable arms"
    if randomised:
        return Check(name, "not run", "Randomisation makes them so.")
    if not study.sources:
        detail = (
            "Nothing shows that the arms were alike apart from the model. If chance decided who had it, pass "
            "`randomised`. Otherwise add earlier periods with `period` and `cluster`, or name what decided it with "
            "`covariates`."
        )
        return Check(name, "failed", detail)
    others = study.terms[~study.deployed]
    own = study.terms[study.deployed]
    outside = np.average((own < others.min(axis=0)) | (own > others.max(axis=0)), 0, study.weights[study.deployed])
    if outside.max() <= OUTSIDE + 5 / len(others):
        return Check(name, "passed", "Those with the model lie within the range of the others in each covariate.")
    detail = (
        f"In {study.sources[int(outside.argmax())]!r}, {percent(outside.max())} of those with the model lie beyond "
        "everyone without it, so their outcomes without it are a guess. Keep the rows that have their like."
    )
    return Check(name, "failed", detail)


def check_people(table: Table, used: Collection[str], study: RolloutStudy) -> Check:
    """For parallel arms: whether an id repeats in rows that are counted as independent."""
    advice = "They are counted as different people, so the interval is too narrow. Pass that column as `cluster`."
    return check_one_row_each(read_ids(table, used), advice, study.clusters)


def check_unit(table: Table, used: Collection[str], study: RolloutStudy) -> Check:
    """For parallel arms: whether a column that was not named shows that the model went to larger groups of rows."""
    name = "unit of deployment"
    others = [column for column in table.columns if column not in used]
    if not others:
        return Check(name, "not run", "The table has no other column that could show it.")
    for column in others:
        with suppress(InputError):
            codes, labels = table.as_written(column)
            if codes.min() >= 0 and _decides(codes, study):
                detail = (
                    f"Within each of the {counted(len(labels), 'value')} of {column!r}, everyone had the model or "
                    "nobody did, so there is less evidence than it seems. Pass that column as `cluster`, or as "
                    "`period` if it is the time. If it only records what the model did, remove it."
                )
                return Check(name, "failed", detail)
    return Check(name, "passed", "No other column divides the rows into groups that got the model together.")


def _decides(codes: np.ndarray, study: RolloutStudy) -> bool:
    with_model, without = (np.bincount(codes, rows) > 0 for rows in (study.deployed, ~study.deployed))
    if (with_model & without).any() or min(with_model.sum(), without.sum()) < 2:
        return False
    if study.clusters is not None:
        firsts = np.unique(paired(codes, study.clusters), return_index=True)[1]
        sizes = np.bincount(codes[firsts]) * 1.0
        if len(firsts) > len(np.unique(study.clusters)):
            return False
    else:
        sizes = np.bincount(codes, study.weights if study.counts else None) * 1.0
    share = sizes[with_model].sum() / sizes.sum()
    sizes = sizes[sizes > 0]
    return bool(np.logaddexp(sizes * np.log(share), sizes * np.log1p(-share)).sum() < -SURPRISE)


def check_missing(
    everyone: RolloutStudy, missing: np.ndarray, effects: Sequence[Effect], extremes: Sequence[tuple[Tracked, Tracked]]
) -> Check:
    """Whether the `missing` outcomes could overturn a change. Each has `extremes`, with all of those low and high.

    It decides only where the model clearly changes how many are missing, which is a sign that it is not by chance.
    """
    name = "missing outcomes"
    if not missing.any():
        return Check(name, "passed", "Every row has the outcome that it needs.")
    comparison = Comparison(everyone)
    lost = comparison.change(missing * 1.0, 1 - FALSE_ALARMS, is_rate=True)
    found = f"There is no outcome for {percent(float(np.average(missing, weights=everyone.weights)))} of the people."
    counts_for = comparison.weights.ravel()[comparison.cells.places] > 0
    for effect, (low, high) in zip(effects, extremes, strict=True):
        rises = effect.change.value > 0
        against = replace(low, values=np.where(counts_for == rises, low.values, high.values))
        if effect.direction and rates.direction(against.change(comparison, effect.change.level), rises) <= 0:
            differs = bool(rates.direction(lost, 1))
            how = f"The model changes that share by {points(lost)}. " if differs else ""
            detail = (
                f"{found} {how}They could overturn the change in {effect.name}, which needs them to be missing at "
                "random. Find those outcomes."
            )
            return Check(name, "failed", detail, decisive=differs)
    if rates.direction(lost, 1) and not all(effect.direction for effect in effects):
        detail = f"{found} The model changes that share by {points(lost)}, which could hide an effect. Find them."
        return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", f"{found} No change is claimed that they could overturn.")


def check_advice(comparison: Comparison, advice: np.ndarray, alone: ModelAlone) -> Check:
    """The model's advice is worked out in both arms, so showing it cannot change it, and the bounds cannot cross."""
    name = "same people in both arms"
    change = comparison.change(advice, 1 - FALSE_ALARMS, is_rate=True)
    if rates.direction(change, 1):
        detail = (
            f"The share for whom the model advises stepping in differs between the arms by {points(change)}. Check "
            "that `advice` was worked out in the same way where it was not shown, and that the arms are alike."
        )
        return Check(name, "failed", detail)
    if alone.is_contradicted:
        detail = (
            "No one group of people could give the outcomes of both arms. Either the arms differ, or showing the model "
            "changes outcomes other than through the `decision`."
        )
        return Check(name, "failed", detail)
    return Check(name, "passed", "The advice is alike in both arms, and one group of people could give both outcomes.")
