"""The checks that each outcome needs for itself: dropout, follow-up, outliers, and columns that foretell it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from audits.checks import Check
from audits.inference import rates
from audits.opm.estimation.bounds import MissingOutcomes
from audits.opm.estimation.estimator import WEAK_OVERLAP
from audits.opm.learning.encoding import number_text
from audits.opm.parts import ColumnRoles, OutcomeFigures, PolicyCounts, Signs
from scm.errors import Advised
from scm.report import percent

MANY_UNSEEN = 0.01
MOST_UNFOLLOWED = 0.5
NOTHING_ADJUSTED = Advised("Nothing was adjusted for.", "Name baseline columns with `covariates` or `confounders`.")


def outcome_checks(
    roles: ColumnRoles, counts: PolicyCounts, signs: Signs, missing: MissingOutcomes, room_to_spare: float
) -> list[Check]:
    """The checks that each outcome needs for itself. Unequal dropout decides if it exceeds the `room_to_spare`."""
    checks = [*_dropout(roles, signs, missing, room_to_spare), *_follow_up(roles, counts, signs)]
    if roles.higher_is:
        checks.append(_outliers(roles, signs))
    if roles.is_adjusted:
        checks.append(_timing(roles, signs))
    return checks


def further_checks(
    *, roles: ColumnRoles, counts: PolicyCounts, figures: OutcomeFigures, signs: Signs, missing: MissingOutcomes
) -> Iterator[Check]:
    """Those of a further outcome, under its name. Its dropout decides if the extra dropouts could hide a clear harm."""
    name = roles.outcome
    change = figures.outcome_change
    most_benefit = change.high if roles.good_outcome else -change.low
    for check in outcome_checks(roles, counts, signs, missing, most_benefit if counts.n_changed else math.inf):
        yield replace(check, name=f"{check.name} ({name})", detail=f"Of {name!r}: " + check.detail)
    if math.isnan(figures.outcome_change.value) and not figures.unsupported:
        detail = f"An arm has too few values of {name!r} from those who change, so harm to it cannot be seen."
        yield Check(f"enough outcomes ({name})", "failed", detail)


def _dropout(roles: ColumnRoles, signs: Signs, missing: MissingOutcomes, room_to_spare: float) -> Iterator[Check]:
    dropout = signs.dropout
    if dropout is None:
        return
    doubt = signs.fragility.dropout_doubt
    if doubt:
        detail = Advised(
            "Dropout differs by arm, and no column here predicts both who was lost and how people fare. If the lost "
            "were sicker or healthier than the rest, the estimate is wrong, so a benefit or a margin counts only if "
            "it holds whatever became of the extra dropouts.",
            "Name the columns that explain it with `covariates`.",
        )
        yield Check("dropout", "failed", detail, decisive=room_to_spare <= doubt)
    elif dropout.clearly_differs:
        yield Check("dropout", "passed", "Dropout differs by arm, and the columns adjusted for predict who was lost.")
    else:
        yield Check("dropout", "passed", "Chance could explain the difference in dropout between the arms.")
    if not (missing.treated or missing.untreated):
        return
    name = "outcomes for every kind"
    if not roles.is_adjusted:
        yield Check(name, "not run", NOTHING_ADJUSTED)
    elif signs.fragility.seldom_seen > MANY_UNSEEN:
        detail = Advised(
            f"For {percent(signs.fragility.seldom_seen)} of people, hardly anyone like them in their arm has an "
            "outcome. Theirs are extrapolated, which the intervals do not allow for.",
            "Leave them out with `where`.",
        )
        yield Check(name, "failed", detail)
    else:
        yield Check(name, "passed", "Nearly every kind of person has outcomes in its arm.")


def _follow_up(roles: ColumnRoles, counts: PolicyCounts, signs: Signs) -> Iterator[Check]:
    name = "follow-up"
    if roles.horizon is None or counts.n_at_horizon is None:
        return
    unfollowed = signs.fragility.unfollowed
    if counts.n_censored and counts.n_at_horizon < rates.FEW_EVENTS:
        detail = Advised(
            f"In one arm only {counts.n_at_horizon} people were followed to the horizon, so the figures are rough.",
            "An earlier `horizon` gives firmer ones.",
        )
        yield Check(name, "failed", detail)
    elif unfollowed > WEAK_OVERLAP:
        detail = Advised(
            f"For {percent(unfollowed)} of people, hardly anyone like them was followed to the horizon. Their later "
            "risk is carried over from those followed for longer, in proportion to their early risk.",
            "An earlier `horizon` needs less of that.",
        )
        yield Check(name, "failed", detail, decisive=unfollowed > MOST_UNFOLLOWED)
    else:
        yield Check(name, "passed", f"In each arm, at least {counts.n_at_horizon:,} people reached the horizon.")


def _outliers(roles: ColumnRoles, signs: Signs) -> Check:
    if signs.fragility.outlier is None:
        return Check("outliers", "passed", f"No one value of {roles.outcome!r} is far from all others.")
    detail = (
        f"One value of {roles.outcome!r}, {number_text(signs.fragility.outlier)}, is far from all others, so the "
        "intervals are not reliable. Check that it is not a slip or a code for a missing value. "
        "If it is real, cap the outcome."
    )
    return Check("outliers", "failed", detail)


def _timing(roles: ColumnRoles, signs: Signs) -> Check:
    name = "columns from before treatment"
    if signs.fragility.is_foretold:
        detail = (
            "The columns adjusted for predict the outcome almost perfectly. If one of them was recorded after "
            "treatment, it hides the effect, and every figure here is wrong. Leave it out."
        )
        return Check(name, "failed", detail)
    if roles.higher_is:
        return Check(name, "not run", "A number can be well predicted by what came before, so that is no sign.")
    return Check(name, "passed", "They do not predict the outcome so well that one must have come after it.")
