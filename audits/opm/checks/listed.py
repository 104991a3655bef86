"""The checks of the audit of a treatment policy, from the signs that it measured."""

from __future__ import annotations

import math
from collections.abc import Iterator

from audits.checks import Check
from audits.opm.checks.diagnostics import MOST_NAMED
from audits.opm.checks.of_outcomes import NOTHING_ADJUSTED, outcome_checks
from audits.opm.checks.target import target_checks
from audits.opm.estimation.bounds import MissingOutcomes
from audits.opm.estimation.estimator import WEAK_OVERLAP
from audits.opm.learning.encoding import with_columns_as
from audits.opm.parts import ColumnRoles, OutcomeFigures, PolicyCounts, Signs, least_benefit, seeming_verdict
from audits.repeated import ONE_ROW_EACH, id_names
from scm.errors import Advised, listing
from scm.report import percent

IMBALANCE = 4
"""Standard errors of imbalance beyond which randomisation is doubted."""
FEW_CLUSTERS = 6
UNLIKELY = 0.002
"""A pattern among clusters is put down to chance unless it is this unlikely."""
MANY_ALONE = 0.05
MANY_IN_ONE_ARM = 0.25
MOST_WEIGHT = 0.1
BALANCE = "balance"
SUPPORT = "comparable people"
MODEL_SIZE = "size of the model"


def checks_of(
    *, roles: ColumnRoles, counts: PolicyCounts, figures: OutcomeFigures, signs: Signs, missing: MissingOutcomes
) -> list[Check]:
    """Every check that has a meaning for this outcome and design."""
    checks = [
        _people(signs),
        *_clusters(roles, counts, signs),
        _randomisation(roles, signs),
        _support(roles, figures),
        _balance(roles, signs),
    ]
    if roles.confounders:
        checks += [_overlap(signs, figures), _model_size(signs), *_labels(signs)]
    if roles.propensity and signs.fragility.hardly_seen > WEAK_OVERLAP:
        checks.append(_extreme_chances(roles, signs))
    if roles.weight is not None:
        checks.append(_weights(roles, signs))
    if signs.population is not None:
        checks += target_checks(signs.population, roles._adjusted_for)
    seems_beneficial = seeming_verdict(figures, counts, roles.aim) == "beneficial"
    room_to_spare = least_benefit(figures, roles.aim) if seems_beneficial else math.inf
    checks += outcome_checks(roles, counts, signs, missing, room_to_spare)
    return [*checks, *signs.also_checks, *filter(None, [signs.agreement])]


def _extreme_chances(roles: ColumnRoles, signs: Signs) -> Check:
    """With nothing adjusted for, Kaplan-Meier risks and the bands over all thresholds cannot allow for them."""
    detail = Advised(
        f"The chances in {roles.propensity!r} are extreme: for {percent(signs.fragility.hardly_seen, 0)} of those "
        "whose treatment changes, hardly any row shows one of the treatments. If they fare unlike other people, the "
        "intervals, the bands over all thresholds and the bounds on harm can miss that.",
        "Name what set the chances with `covariates`, or leave these people out with `where`.",
    )
    return Check("extreme chances", "failed", detail, decisive=not (roles.covariates or roles.confounders))


def _weights(roles: ColumnRoles, signs: Signs) -> Check:
    name = "weights"
    worth = f"Read as sampling weights, they leave the rows worth {signs.fragility.weights_worth:,.0f} equal ones."
    if signs.fragility.heaviest <= MOST_WEIGHT:
        return Check(name, "passed", worth)
    detail = (
        f"One row has about {percent(signs.fragility.heaviest, 0)} of its arm's weight in {roles.weight!r}, so the "
        f"answer rests on a few people and the intervals are not reliable. {worth} Check the largest weights, or trim "
        "them."
    )
    return Check(name, "failed", detail)


def _people(signs: Signs) -> Check:
    """A result that release 2 stored has only the warning."""
    if signs.people is not None:
        return signs.people
    if signs.repeated_people:
        return Check(ONE_ROW_EACH, "failed", signs.repeated_people)
    return Check(ONE_ROW_EACH, "not run", "This result holds no record of it.")


def _clusters(roles: ColumnRoles, counts: PolicyCounts, signs: Signs) -> Iterator[Check]:
    if roles.cluster is None or counts.n_clusters is None:
        return
    if counts.n_clusters < FEW_CLUSTERS:
        detail = f"There are only {counts.n_clusters} clusters. The intervals allow for that, and are wide and rough."
        yield Check("number of clusters", "failed", detail, decisive=False)
    else:
        yield Check("number of clusters", "passed", f"There are {counts.n_clusters:,}.", decisive=False)
    is_person = bool(id_names([roles.cluster]))
    if signs.fragility.size_chance < UNLIKELY:
        detail = (
            f"Outcomes go with how many rows each cluster of {roles.cluster!r} has, and every row weighs the same. If "
            "a cluster is one person, those with many rows count for too much: keep one row for each."
        )
        yield Check("cluster sizes", "failed", detail, decisive=is_person)
    else:
        yield Check("cluster sizes", "passed", "Large and small clusters have like outcomes.", decisive=is_person)
    name = "confounding by cluster"
    chance = signs.fragility.within_chance
    if chance is None:
        yield Check(name, "not run", "Too few clusters have both arms.")
    elif chance < UNLIKELY:
        detail = (
            f"The share treated differs between the clusters of {roles.cluster!r}, in a way that can pass for "
            "an effect of treatment. Name what set those shares with `confounders`: the cluster "
            "itself, or the period of a rollout. If the chances are known, give them with `propensity`."
        )
        yield Check(name, "failed", detail)
    else:
        yield Check(name, "passed", "Differences in the share treated between clusters do not move the answer.")


def _randomisation(roles: ColumnRoles, signs: Signs) -> Check:
    name = "randomisation"
    if roles.confounders:
        return Check(
            name, "not run", "Treatment was not randomised, and no data can show that no confounder is missing."
        )
    overall, along_score = signs.imbalance
    if overall > IMBALANCE:
        detail = (
            f"The share treated does not fit {roles.propensity!r}, which must be each person's chance of treatment. "
            "If it is something else, every figure here is wrong."
        )
        return Check(name, "failed", detail)
    if along_score > IMBALANCE:
        scores = "their scores" if roles.no_score is None else "their scores or in who has one"
        what = " or in ".join(filter(None, [None if roles.is_plain else scores, roles.by and repr(roles.by)]))
        detail = (
            f"The arms differ in {what} by more than chance explains. If the chance of treatment differed between "
            "people, give it with `propensity`. If treatment was not randomised, name what decided it with "
            "`confounders`."
        )
        return Check(name, "failed", detail)
    if roles.is_plain and roles.by is None:
        return Check(name, "not run", "There is no score or subgroup in which to compare the arms.")
    if roles.is_plain:
        return Check(name, "passed", f"The arms are alike in {roles.by!r}.")
    return Check(name, "passed", "The arms have like scores, at the middle and at both ends.")


def _support(roles: ColumnRoles, figures: OutcomeFigures) -> Check:
    """The bounds already allow for a failure, so it need withhold nothing."""
    name = SUPPORT
    if figures.unsupported and roles.target is not None:
        detail = (
            "Some of the target's people have nobody like them in the study, or in one of its arms, so their outcomes "
            "are only bounded. Take them out of the target, or keep their care as it is."
        )
        return Check(name, "failed", detail, decisive=False)
    if figures.unsupported:
        detail = Advised(
            "Some people have nobody like them in the other arm, so their outcomes are only bounded.",
            "Leave them out with `where`, or audit a policy that keeps their care as it is.",
        )
        return Check(name, "failed", detail, decisive=False)
    if not (roles.score or roles.is_adjusted):
        return Check(name, "not run", "There is no score or baseline column to look in.", decisive=False)
    return Check(
        name, "passed", "No kind of person was found who never had a treatment that they need.", decisive=False
    )


def _balance(roles: ColumnRoles, signs: Signs) -> Check:
    name = BALANCE
    if signs.overlap is None:
        return Check(name, "not run", NOTHING_ADJUSTED)
    unbalanced = signs.overlap.unbalanced
    listed = listing((with_columns_as(repr, each, roles._adjusted_for) for each in unbalanced), MOST_NAMED)
    if not unbalanced:
        return Check(name, "passed", "The weighted arms are alike in each column, its square, products and bands.")
    if roles.confounders:
        detail = (
            f"Even after weighting, the arms differ in: {listed}. The model of treatment misses something. Keep "
            "only the people who could well have had either treatment, or use a more flexible model."
        )
    else:
        detail = (
            f"The arms differ by more than chance explains in: {listed}. If treatment was not randomised, or its "
            "chance changed with these as in a stepped rollout, the answer is biased. Then pass these as `confounders`."
        )
    return Check(name, "failed", detail)


def _overlap(signs: Signs, figures: OutcomeFigures) -> Check:
    assert signs.overlap is not None
    detail = (
        f"For {percent(signs.overlap.weak_share)} of those whose treatment changes, hardly anyone like them had the "
        "other treatment."
    )
    if figures.unsupported:
        detail += " That does not count those who cannot be judged, whose like never had it."
    if signs.overlap.weak_share <= WEAK_OVERLAP:
        return Check("overlap", "passed", detail)
    advice = "The estimate for them leans on the outcome model and on a few rows. Keep their care as it is, or test it."
    return Check("overlap", "failed", f"Overlap is weak. {detail} {advice}")


def _model_size(signs: Signs) -> Check:
    name = MODEL_SIZE
    if not signs.fragility.is_unfinished:
        return Check(name, "passed", "The model of treatment did not reach its limit on terms or trees.")
    detail = (
        "The model of treatment was still getting better at its limit on terms or trees, so confounding may be left. "
        "Work out the columns that decided treatment, and adjust for those. "
        "In Python, a larger `propensity_model` may do."
    )
    return Check(name, "failed", detail)


def _labels(signs: Signs) -> Iterator[Check]:
    name = "rows per label"
    labels = signs.fragility.labels
    thin = [each for each in labels if each.alone > MANY_ALONE or (each.sway and each.in_one_arm > MANY_IN_ONE_ARM)]
    for each in thin[:1]:
        detail = (
            f"The labels of {each.column!r} have too few rows to adjust for: {percent(each.in_one_arm)} of people "
            f"share theirs with nobody in the other arm, and {percent(each.alone)} with nobody at all. Merge labels "
            "into larger groups, or keep only those that have both arms."
        )
        yield Check(name, "failed", detail)
    if labels and not thin:
        yield Check(name, "passed", "Where labels sway who is treated, most people share theirs with the other arm.")
