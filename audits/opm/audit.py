"""Audit a score-based treatment policy on a trial or on records of care, before it is deployed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real

from audits.opm.analysis import PolicyQuestion, analyse
from audits.opm.arms import in_one_spelling
from audits.opm.estimation.draw import TREAT_EVERYONE
from audits.opm.estimation.nuisance import Models
from audits.opm.estimation.repeats import MAX_REPEATS
from audits.opm.learning.learners import Model
from audits.opm.parts import ColumnRoles
from audits.opm.reading import FurtherOutcome, Named, read_labels, read_study, with_policy_inputs
from audits.opm.result import OPMAudit
from audits.opm.target import with_target
from audits.opm.words import without_articles
from audits.outcomes.columns import wanted_direction
from audits.tables import Table, TableLike, as_table
from audits.tables.naming import Names, naming_of
from scm.errors import InputError, check_choice, check_count, check_share
from scm.policy import NO_SCORE_RULES, check_treatment_rule

Also = Mapping[str, int | str] | Sequence[tuple[str, int | str]]
_GOOD = {"0": (0, False), "1": (1, False), "lower": (0, True), "higher": (1, True)}
MAX_SWEEP = 1_000


def audit_opm(
    table: TableLike,
    *,
    treatment: str,
    outcome: str,
    good_outcome: int | None = None,
    historic: str | None = None,
    treat: str | None = None,
    score: str | None = None,
    features: Sequence[str] | None = None,
    threshold: float | None = None,
    share: float | None = None,
    treated: object = None,
    control: object = None,
    higher_is: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    event: object = None,
    competing: Sequence[object] | None = None,
    competing_is: str = "bad",
    covariates: Sequence[str] | None = None,
    confounders: Sequence[str] | None = None,
    cluster: str | None = None,
    margin: float | None = None,
    versus: str | None = None,
    by: str | None = None,
    propensity: str | None = None,
    categorical: Sequence[str] = (),
    sweep: int = 21,
    repeats: int | None = None,
    outcome_model: Model | None = None,
    propensity_model: Model | None = None,
    dropout_model: Model | None = None,
    censoring_model: Model | None = None,
    level: float = 0.95,
    seed: int = 0,
    also: Also | None = None,
    also_time: Mapping[str, str] | None = None,
    no_score: str | None = None,
    weight: str | None = None,
    target: TableLike | None = None,
    name: Names | None = None,
    title: str | None = None,
) -> OPMAudit:
    """What would happen if a threshold on a score replaced the historic policy, from a table with one row per person.

    With no score and no rule, the policy is to treat everyone.

    Args:
        table: A data frame, a file's path or a dict of columns.
        treatment: The column of the treatment given: 0/1, yes/no, true/false, or the labels `treated` and `control`.
        outcome: The outcome's column. Rows without one are counted and reported.
        good_outcome: The value of a binary outcome that people want, 1 or 0. With `time`, 0 says that the event is bad.
        historic: "all" if everyone used to be treated, "none" if nobody was, "given" for the care that the records
            show, or a binary column that holds what the historic policy would have given each person. With no score
            it is "none" by default. "everyone" and "nobody" do as well, unless a column has that name.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        score: The column of a model's scores. The model must not have been fitted on these outcomes.
        features: Instead of `score`, the columns from which a regression of the outcome is cross-fitted on those who
            got the historic care.
        threshold: The score at which the policy switches.
        share: Instead of `threshold`, the share of people whom the new policy treats, as nearly as ties allow.
        treated: The label of the treated arm. Rows of any arm but this and `control` are left out.
        control: The label of the untreated arm.
        higher_is: "better" or "worse", for an outcome that is a number, in place of `good_outcome`.
        time: The column of follow-up times. `outcome` then marks an event at that time, and otherwise censoring.
        horizon: With `time`, the outcome is the event by this time. If `time` holds time differences, it counts days.
        event: The label of the event in `outcome`, where it is not 1.
        competing: The labels in `outcome` of events that rule this one out, or binary columns that mark them.
        competing_is: How those count in the verdict: "bad", like a death from another cause, or "good", like discharge.
        covariates: A trial's baseline columns. They narrow the intervals, and dropout and censoring may depend on them.
        confounders: Treatment was not randomised, and is taken to be so among people alike in these columns. They
            may be numbers, labels, dates or durations, but not ids.
        cluster: The column of clusters, such as hospitals. Rows that share one are not independent. A person whose
            rows repeat one outcome counts once.
        margin: Certify the thresholds at which the mean outcome is at most this much worse: 0.02 is two points.
        versus: The column of a second score. Its policy has the same threshold if both scores are probabilities and
            `threshold` is given, and otherwise treats the same share.
        by: A column of subgroups.
        propensity: The column of each person's known chance of treatment, where it differs between people.
        categorical: The features, covariates and confounders whose numbers are only codes.
        sweep: How many other thresholds to describe, at most.
        repeats: How often to repeat the cross-fitting. By default 5 times, or 10 with `features`, and up to 100 times
            while the seed could still decide the verdict.
        outcome_model: A scikit-learn model of the outcome, in place of the one chosen by held-out fit. It is fitted
            in each arm, on a data frame with missing numbers filled in. It gets text as text if it takes that.
        propensity_model: A classifier of who was treated, with `confounders`.
        dropout_model: A classifier of who has an outcome.
        censoring_model: A regressor of the relative rate of censoring, whose `fit` takes `sample_weight`.
        level: The level of the intervals, and so of the verdict and the certificate.
        seed: Fixes the folds of the cross-fitting.
        also: Further outcomes, each with what people want of it: 0, 1, "higher" or "lower". All outcomes share the
            error rate, and harm to any withholds "beneficial".
        also_time: For those of `also` that are events, the column of their follow-up times. They share the `horizon`.
        no_score: What the policy does with people whose score is blank: "usual", "treated" or "untreated".
        weight: The column of sampling weights. Each row is one person, who stands for so many.
        target: The people for whom the answer is wanted, with the score, the covariates or confounders, and any
            column of `by`, `versus` or `historic`. If it has the column `weight`, its rows are weighted too.
        name: What summaries and pages call each column, as in {"status": "death"}. For `time`, the words are its unit.
        title: The heading of the summary and the page.

    Returns:
        The verdict, the change in the outcome with its interval, who gains and who loses, and the checks.

    Example:
        In this simulated trial, treatment is withdrawn from those with a poor outlook. That harms them, and AUC rises.

        >>> from audits.opm import audit_opm
        >>> from scm.opm import OPMModel, simulate_trial
        >>> risks = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5]}
        >>> trial = simulate_trial(OPMModel(**risks, historic=1, threshold=0.6, good_outcome=1), 2_000)
        >>> columns = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score"}
        >>> audit = audit_opm(trial, **columns, historic="all", treat="above", threshold=0.6)
        >>> audit.verdict, audit.auc_change.low > 0
        ('harmful', True)
    """
    table = as_table(table)
    direction = wanted_direction(good_outcome, higher_is)
    features = _names(features)
    is_plain = score is None and not features and (treat, threshold, share, versus) == (None,) * 4
    if is_plain:
        historic = "none" if historic is None else historic
        treat, threshold = TREAT_EVERYONE.treat, TREAT_EVERYONE.threshold
    else:
        _check_rule(score, features, treat, threshold, share, margin)
    if historic is None or treat is None:
        raise InputError("Say with `historic` who is treated without the policy: all, none, given, or a column.")
    historic = in_one_spelling(table, historic)
    check_share("level", level, "()")
    check_count("sweep", sweep, low=0, high=MAX_SWEEP)
    check_count("seed", seed, low=0)
    if repeats is not None:
        check_count("repeats", repeats, high=MAX_REPEATS)
    _check_margin(margin, numeric=higher_is is not None)
    check_choice("competing_is", competing_is, ("bad", "good"))
    if competing_is != "bad" and not _names(competing):
        raise InputError("`competing_is` says how competing events count, so name those with `competing`.")
    if no_score is not None:
        check_choice("no_score", no_score, NO_SCORE_RULES)
        if score is None:
            raise InputError("`no_score` says what the policy does where `score` is blank, so name that too.")
    named = Named(
        treatment=treatment,
        treated=treated,
        control=control,
        outcome=outcome,
        numeric=bool(higher_is),
        time=time,
        horizon=horizon,
        event=event,
        competing=_names(competing),
        also=tuple(_further_outcomes(table, also, also_time, horizon)),
        historic=historic,
        score=score,
        no_score=no_score,
        features=features,
        versus=versus,
        by=by,
        propensity=propensity,
        cluster=cluster,
        weight=weight,
        covariates=_names(covariates),
        confounders=_names(confounders),
        categorical=_names(categorical),
        has_target=target is not None,
    )
    if named.confounders and propensity is not None:
        raise InputError(
            "Give `propensity` for known chances of treatment or `confounders` to estimate them, not both."
        )
    models = Models(outcome_model, propensity_model, dropout_model, censoring_model)
    _check_models(models, adjusted=named.is_adjusted, observational=bool(named.confounders))
    people = None if target is None else as_table(target, "The target")
    naming = naming_of(table, people, name=name, title=title)

    whole = table
    table, study = read_study(whole, named)
    naming = without_articles(naming, table.column(treatment))
    labels = read_labels(whole, table, study, named)
    if people is not None:
        study = with_target(study, table, people, named)
    study = with_policy_inputs(study, table, named)
    follow_up = study.outcome.follow_up
    columns = ColumnRoles(
        historic=historic,
        outcome=table.column(outcome),
        good_outcome=direction,
        score=None if score is None else table.column(score),
        features=tuple(map(table.column, features)),
        by=by,
        propensity=propensity,
        covariates=tuple(map(table.column, named.covariates)),
        confounders=tuple(map(table.column, named.confounders)),
        cluster=cluster,
        higher_is=higher_is,
        horizon=None if follow_up is None else follow_up.horizon,
        competing_is=competing_is if study.outcome.has_competing else None,
        as_given=study.as_given,
        no_score=no_score,
        weight=None if weight is None else table.column(weight),
        target=None if people is None else people.source,
    )
    question = PolicyQuestion(
        treat=treat,
        threshold=None if threshold is None else float(threshold),
        share=share,
        versus=None if versus is None else table.column(versus),
        margin=None if margin is None else float(margin),
        sweep=0 if is_plain else sweep,
        repeats=repeats,
        level=level,
        seed=seed,
        also=named.also,
    )
    if people is not None:
        table.notes.extend(note for note in list(people.notes) if note not in table.notes)
    return analyse(table, study, columns, question, models, labels)._named(naming)


def _check_rule(
    score: str | None, features: Sequence[str], treat: str | None, threshold: object, share: object, margin: object
) -> None:
    if (score is None) != bool(features):
        raise InputError(
            "Give exactly one of a ready score, with `score`, and `features` to fit one on. To audit treating "
            "everyone, give neither, and no `treat`, `threshold`, `share` or `versus`."
        )
    if margin is not None and threshold is None and share is None:
        raise InputError("`margin` certifies all thresholds, but name one to describe, with `threshold` or `share`.")
    if treat is None:
        raise InputError("Say with `treat` whether the policy treats those above the threshold or those below it.")
    check_treatment_rule(treat, threshold, share)


def _further_outcomes(
    table: Table, also: Also | None, also_time: Mapping[str, str] | None, horizon: float | None
) -> Iterator[FurtherOutcome]:
    pairs = list(also.items() if isinstance(also, Mapping) else also or ())
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError('`also` gives each further outcome with what is good, as in {"bleeding": 0}.')
    if not isinstance(also_time, Mapping | None):
        raise InputError('`also_time` gives the follow-up time of a further outcome, as in {"bleeding": "days"}.')
    times = {table.column(name): time for name, time in (also_time or {}).items()}
    for name in times.keys() - {table.column(name) for name, _ in pairs}:
        raise InputError(f"`also_time` gives a time for {name!r}, which is not one of `also`.")
    for name, good in pairs:
        wanted = str(int(good)) if good in (0, 1) else str(good).strip().lower()
        if wanted not in _GOOD:
            raise InputError(f"`also` says what is good in {name!r}: 0, 1, higher or lower, and not {good!r}.")
        further = FurtherOutcome(table.column(name), *_GOOD[wanted], times.get(table.column(name)))
        if further.time is not None and (further.numeric or horizon is None):
            raise InputError(f"With `also_time`, {name!r} is an event by the `horizon`. Give that, and 0 or 1 as good.")
        yield further


def _names(given: Sequence[object] | None) -> list[str]:
    """One name or several as a list, without repeats."""
    if given is None:
        return []
    if isinstance(given, str | Real):
        return [str(given)]
    return list(dict.fromkeys(map(str, given)))


def _check_margin(margin: object, *, numeric: bool) -> None:
    if margin is None:
        return
    if not isinstance(margin, Real) or not 0 <= float(margin) < math.inf:
        raise InputError(f"`margin` is how much worse the mean outcome may be, so it is 0 or more, not {margin!r}.")
    if not numeric and float(margin) >= 1:
        raise InputError(f"`margin` is a share of people, so it is below 1, not {margin!r}. Two points are 0.02.")


def _check_models(models: Models, *, adjusted: bool, observational: bool) -> None:
    if models.propensity is not None and not observational:
        raise InputError("`propensity_model` is fitted on `confounders`, so name those too.")
    for role, model in vars(models).items():
        if model is not None and not adjusted:
            raise InputError(f"`{role}_model` is fitted on `covariates` or `confounders`, so name those too.")
