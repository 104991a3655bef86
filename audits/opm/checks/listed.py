"""The checks of the audit of a treatment policy, from the signs that it measured."""

from __future__ import annotations

from collections.abc import Iterator

from audits.checks import Check
from audits.inference import rates
from audits.opm.estimation.estimator import WEAK_OVERLAP
from audits.opm.findings import Findings
from audits.repeated import ONE_ROW_EACH, id_names
from scm.errors import Advised
from scm.report import percent

IMBALANCE = 4
"""Standard errors of imbalance beyond which randomisation is doubted."""
MANY_UNSEEN = 0.01
MOST_UNFOLLOWED = 0.5
FEW_CLUSTERS = 6
UNLIKELY = 0.002
"""A pattern among clusters is put down to chance unless it is this unlikely."""
MANY_ALONE = 0.05
MANY_IN_ONE_ARM = 0.25
MOST_NAMED = 5


def checks_of(found: Findings) -> list[Check]:
    """Every check that has a meaning for this outcome and design."""
    checks = [_people(found), *_clusters(found), _randomisation(found), _support(found), _balance(found)]
    if found.confounders:
        checks += [_overlap(found), _model_size(found), *_labels(found)]
    checks += [*_dropout(found), *_follow_up(found)]
    if found.higher_is:
        checks.append(_outliers(found))
    if found.covariates or found.confounders:
        checks.append(_timing(found))
    return checks


def _people(found: Findings) -> Check:
    """A result that release 2 stored has only the warning."""
    if found.people is not None:
        return found.people
    if found.repeated_people:
        return Check(ONE_ROW_EACH, "failed", found.repeated_people)
    return Check(ONE_ROW_EACH, "not run", "This result holds no record of it.")


def _clusters(found: Findings) -> Iterator[Check]:
    if found.cluster is None or found.n_clusters is None:
        return
    if found.n_clusters < FEW_CLUSTERS:
        detail = f"There are only {found.n_clusters} clusters. The intervals allow for that, and are wide and rough."
        yield Check("number of clusters", "failed", detail, decisive=False)
    else:
        yield Check("number of clusters", "passed", f"There are {found.n_clusters:,}.", decisive=False)
    is_person = bool(id_names([found.cluster]))
    if found.fragility.size_chance < UNLIKELY:
        detail = (
            f"Outcomes go with how many rows each {found.cluster} has, and every row weighs the same. If a "
            f"{found.cluster} is one person, those with many rows count for too much: keep one row for each."
        )
        yield Check("cluster sizes", "failed", detail, decisive=is_person)
    else:
        yield Check("cluster sizes", "passed", "Large and small clusters have like outcomes.", decisive=is_person)
    name = "confounding by cluster"
    chance = found.fragility.within_chance
    if chance is None:
        yield Check(name, "not run", "Too few clusters have both arms.")
    elif chance < UNLIKELY:
        detail = (
            f"The share treated differs between the clusters of {found.cluster}, in a way that can pass for "
            "an effect of treatment. Name what set those shares with `confounders`: the cluster "
            "itself, or the period of a rollout. If the chances are known, give them with `propensity`."
        )
        yield Check(name, "failed", detail)
    else:
        yield Check(name, "passed", "Differences in the share treated between clusters do not move the answer.")


def _randomisation(found: Findings) -> Check:
    name = "randomisation"
    if found.confounders:
        return Check(
            name, "not run", "Treatment was not randomised, and no data can show that no confounder is missing."
        )
    overall, along_score = found.imbalance
    if overall > IMBALANCE:
        detail = (
            f"The share treated does not fit {found.propensity}, which must be each person's chance of treatment. "
            "If it is something else, every figure here is wrong."
        )
        return Check(name, "failed", detail)
    if along_score > IMBALANCE:
        what = "their scores" if found.by is None else f"their scores or in {found.by}"
        detail = (
            f"The arms differ in {what} by more than chance explains. If the chance of treatment differed between "
            "people, give it with `propensity`. If treatment was not randomised, name what decided it with "
            "`confounders`."
        )
        return Check(name, "failed", detail)
    return Check(name, "passed", "The arms have like scores, at the middle and at both ends.")


def _support(found: Findings) -> Check:
    """The bounds already allow for a failure, so it need withhold nothing."""
    name = "comparable people"
    if found.unsupported:
        detail = Advised(
            "Some people have nobody like them in the other arm, so their outcomes are only bounded.",
            "Leave them out with `where`, or audit a policy that keeps their care as it is.",
        )
        return Check(name, "failed", detail, decisive=False)
    if not (found.score or found.covariates or found.confounders):
        return Check(name, "not run", "There is no score or baseline column to look in.", decisive=False)
    return Check(
        name, "passed", "No kind of person was found who never had a treatment that they need.", decisive=False
    )


def _balance(found: Findings) -> Check:
    name = "balance"
    if found.overlap is None:
        return Check(name, "not run", "No columns were named with `covariates` or `confounders`.")
    unbalanced = found.overlap.unbalanced
    listed = ", ".join(unbalanced[:MOST_NAMED])
    if len(unbalanced) > MOST_NAMED:
        listed += f" and {len(unbalanced) - MOST_NAMED:,} more"
    if not unbalanced:
        return Check(name, "passed", "The weighted arms are alike in each column, its square, products and bands.")
    if found.confounders:
        detail = (
            f"Even after weighting, the arms differ in: {listed}. The model of treatment misses something. Keep "
            "only the people who could well have had either treatment, or use a more flexible model."
        )
    else:
        detail = (
            f"The arms differ by more than chance explains in: {listed}. If treatment was not randomised, or its "
            "chance changed with these as in a stepped rollout, pass these as `confounders`."
        )
    return Check(name, "failed", detail)


def _overlap(found: Findings) -> Check:
    assert found.overlap is not None
    detail = (
        f"For {percent(found.overlap.weak_share)} of those whose treatment changes, hardly anyone like them had the "
        "other treatment."
    )
    if found.overlap.weak_share <= WEAK_OVERLAP:
        return Check("overlap", "passed", detail)
    advice = "The estimate for them leans on the outcome model and on a few rows. Keep their care as it is, or test it."
    return Check("overlap", "failed", f"Overlap is weak. {detail} {advice}")


def _model_size(found: Findings) -> Check:
    name = "size of the model"
    if not found.fragility.is_unfinished:
        return Check(name, "passed", "The model of treatment did not reach its limit on terms or trees.")
    detail = (
        "The model of treatment was still getting better at its limit on terms or trees, so confounding may be left. "
        "Work out the columns that decided treatment and name those, or in Python pass a larger `propensity_model`."
    )
    return Check(name, "failed", detail)


def _labels(found: Findings) -> Iterator[Check]:
    name = "rows per label"
    labels = found.fragility.labels
    thin = [each for each in labels if each.alone > MANY_ALONE or (each.sway and each.in_one_arm > MANY_IN_ONE_ARM)]
    for each in thin[:1]:
        detail = (
            f"The labels of {each.column} have too few rows to adjust for: {percent(each.in_one_arm)} of people share "
            f"theirs with nobody in the other arm, and {percent(each.alone)} with nobody at all. Merge labels into "
            "larger groups, or keep only those that have both arms."
        )
        yield Check(name, "failed", detail)
    if labels and not thin:
        yield Check(name, "passed", "Where labels sway who is treated, most people share theirs with the other arm.")


def _dropout(found: Findings) -> Iterator[Check]:
    dropout = found.dropout
    if dropout is None:
        return
    doubt = found.fragility.dropout_doubt
    if doubt:
        detail = Advised(
            "Dropout differs by arm, and no column here predicts both who was lost and how people fare. If the lost "
            "were sicker or healthier than the rest, the estimate is wrong, so a benefit or a margin counts only if "
            "it holds whatever became of the extra dropouts.",
            "Name the columns that explain it with `covariates`.",
        )
        yield Check("dropout", "failed", detail, decisive=found.room_to_spare <= doubt)
    elif dropout.clearly_differs:
        yield Check("dropout", "passed", "One arm lost more people, and the columns adjusted for predict who was lost.")
    else:
        yield Check("dropout", "passed", "Chance could explain the difference in the shares that the arms lost.")
    if not (found.missing.treated or found.missing.untreated):
        return
    name = "outcomes for every kind"
    if not (found.covariates or found.confounders):
        yield Check(name, "not run", "No columns were named with `covariates` or `confounders`.")
    elif found.fragility.seldom_seen > MANY_UNSEEN:
        detail = Advised(
            f"For {percent(found.fragility.seldom_seen)} of people, hardly anyone like them in their arm has an "
            "outcome. Theirs are extrapolated, which the intervals do not allow for.",
            "Leave them out with `where`.",
        )
        yield Check(name, "failed", detail)
    else:
        yield Check(name, "passed", "Nearly every kind of person has outcomes in its arm.")


def _follow_up(found: Findings) -> Iterator[Check]:
    name = "follow-up"
    if found.horizon is None or found.n_at_horizon is None:
        return
    unfollowed = found.fragility.unfollowed
    if found.n_censored and found.n_at_horizon < rates.FEW_EVENTS:
        detail = Advised(
            f"In one arm only {found.n_at_horizon} people were followed to the horizon, so the figures are rough.",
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
        yield Check(name, "passed", f"In each arm, at least {found.n_at_horizon:,} people reached the horizon.")


def _outliers(found: Findings) -> Check:
    if found.fragility.outlier is None:
        return Check("outliers", "passed", f"No one value of {found.outcome} is far from all others.")
    detail = (
        f"One value of {found.outcome}, {found.fragility.outlier:g}, is far from all others, so the intervals are not "
        "reliable. Check that it is not a slip or a code for a missing value. If it is real, cap the outcome."
    )
    return Check("outliers", "failed", detail)


def _timing(found: Findings) -> Check:
    name = "columns from before treatment"
    if found.fragility.is_foretold:
        detail = (
            f"The columns adjusted for predict {found.outcome} almost perfectly. If one of them was recorded after "
            "treatment, it hides the effect, and every figure here is wrong. Leave it out."
        )
        return Check(name, "failed", detail)
    if found.higher_is:
        return Check(name, "not run", "A number can be well predicted by what came before, so that is no sign.")
    return Check(name, "passed", f"They do not predict {found.outcome} so well that one must have come after it.")
