"""What an audit of a treatment policy assumes, and the signs in its data that a reader must know about."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import pandas as pd

from audits.inference import rates
from audits.opm.findings import Findings
from audits.opm.words import Words
from scm.errors import Advised
from scm.estimate import Estimate
from scm.report import percent, points, ranged


def remarks_of(found: Findings) -> list[str]:
    """The warnings that no check gives."""
    topics = (doubts_of, auc_remarks, _about_the_score, _about_groups, _about_the_policy, _about_unseen_people)
    return [*(line for topic in topics for line in topic(found)), *found.unconfirmed]


def doubts_of(found: Findings) -> Iterator[str]:
    """What could overturn the verdict, though nothing in the data shows that it does."""
    if found.as_given and not (found.confounders or found.propensity):
        yield Advised(
            "The care in these records was taken to be randomised. If anyone chose it, do not trust the verdict.",
            "name what the choice depended on with `confounders`.",
        )
    if found.dropout is not None and found.dropout.differs and found.fragility.dropout_is_explained:
        yield "Dropout differs by arm. The verdict holds only if the columns adjusted for explain who was lost."
    worst = found.missing.worst_case
    is_missing = found.missing.treated or found.missing.untreated
    if is_missing and found.average_verdict in ("harmful", "beneficial") and worst.low <= 0 <= worst.high:
        yield "The verdict needs outcomes to be missing at random: the rows without one could overturn it."
    for each in found.also:
        if found.n_censored and each.horizon is None:
            yield Advised(
                f"The outcome {found.naming(each.name)} is taken as fully recorded, though {found.n_censored:,} "
                "people were censored. If it could have come after their follow-up ended, it is undercounted.",
                "If it is an event, give its follow-up times with `also_time`.",
            )
    rivals = found.competing_change
    if rivals is not None and rivals.low > 0 and found.competing_is == "bad":
        words = Words.of(found)
        yield (
            f"Competing events rise by {points(rivals)}. These{words.competing} rule out {words.outcome}, so a fall in "
            "it need not be good news. The verdict counts them as bad."
        )


def chance_warning(auc: Estimate | None, outcome: str, *, some_were_treated: bool) -> Iterator[str]:
    """The `auc` is that under the historic care. A treatment that works best at high risk can turn a sound score."""
    if auc is None or auc.low > 0.5:
        return
    cause = " The cause may be the score, or the treatment that people get without the policy." * some_were_treated
    if auc.high < 0.5:
        yield Advised(
            f"AUC is below 0.5, which is worse than chance: higher scores go with a lower rate of {outcome}.{cause}",
            "If the score is meant that way round, check that `treat` picks the side that you want.",
        )
    else:
        yield f"The score is not clearly better than chance at predicting {outcome}: its AUC is {ranged(auc)}.{cause}"


def auc_remarks(found: Findings) -> Iterator[str]:
    """How a change in AUC would mislead. A report has this in its first box, and not among its warnings."""
    if found.auc_reassures:
        harm = "the policy is harmful" if found.verdict == "harmful" else "harm cannot be excluded"
        yield f"AUC would have reassured: it changes by {ranged(found.auc_change, '+.3f')}, yet {harm}."
    if auc_falls_by_helping(found):
        yield "AUC falls because the policy works. Do not read the fall as a failing model."


def auc_falls_by_helping(found: Findings) -> bool:
    is_useful = found.auc_before is not None and found.auc_before.value > 0.5
    helps = found.verdict == "beneficial" and not found.harmed_subgroups
    return helps and is_useful and found.auc_change is not None and found.auc_change.high < 0


def assumptions_of(found: Findings) -> list[str]:
    lines = [_assignment(found)]
    if found.features:
        model = "linear" if found.higher_is else "logistic"
        lines.append(
            f"The score is a cross-fitted {model} model of {_listed(found, found.features)}, learnt from those who "
            "got the historic care. These must all have been known before treatment."
        )
    elif not found.is_plain:
        lines.append("The score was known before treatment, and was not fitted on these outcomes.")
    if found.covariates:
        lines.append(f"The covariates ({_listed(found, found.covariates)}) were measured before treatment.")
    if found.certificate is None:
        lines.append("The policy was chosen before seeing these results.")
    lines += _population(found)
    if found.cluster:
        lines.append(
            f"The {found.n_clusters:,} clusters of {found.naming(found.cluster)} are independent of one another."
        )
    else:
        lines.append("Each row is a different person, independent of the others.")
    given = "within each arm"
    if found.is_adjusted:
        given = "given the arm and the columns adjusted for"
    if found.missing.treated or found.missing.untreated or any(each.n_missing for each in found.also):
        lines.append(f"Outcomes are missing at random {given}.")
    if found.n_censored:
        lines.append(f"Censoring is unrelated to the outcome {given}.")
    for each in found.also:
        if each.horizon is not None:
            name = found.naming(each.name)
            lines.append(f"Whatever ended follow-up for {name}, even death, is unrelated to it {given}.")
    if found.competing_is == "bad":
        advice = 'If they are good, as discharge is, pass `competing_is="good"`.'
        lines.append(Advised(f"Competing events{Words.of(found).competing} are bad.", advice))
    if found.competing_is == "good":
        lines.append(f"Competing events{Words.of(found).competing} are good.")
    if found.aim.add_up:
        lines.append("A person who has one kind of event in place of the other is not counted as harmed.")
    if found.higher_is and (found.unsupported or found.missing.treated or found.missing.untreated):
        lines.append("Bounds take an unseen outcome to lie between the lowest and highest in the data.")
    return lines


def _population(found: Findings) -> Iterator[str]:
    if found.weight is not None:
        weight = found.naming(found.weight)
        yield f"Each row is one sampled person, who stands for as many people as {weight} says, in proportion."
    if found.target is None:
        yield f"The policy will be followed, and will meet people like {'those' if found.weight else 'these'}."
        return
    yield "The policy will be followed, and will meet people like those of the target, who were drawn independently."
    columns = [*found.confounders, *found.covariates, *found.features, found.score, found.by]
    alike = _listed(found, dict.fromkeys(filter(None, columns)))
    yield (
        f"People who are alike in {alike} fare alike under each treatment, in the study and in the target. No data can "
        "confirm this. The model of who is in the study or that of the outcome must be right."
    )
    if found.as_given:
        yield "Without the policy, the target's people would be treated as often as their like were in the records."


def _listed(found: Findings, columns: Iterable[str]) -> str:
    return ", ".join(map(found.naming, columns))


def _where(found: Findings, labels: Iterable[str]) -> str:
    """These subgroups as a condition."""
    return f"where {found.naming(str(found.by))} is {', '.join(map(Words.of(found).group, labels))}"


def _assignment(found: Findings) -> str:
    words = Words.of(found)
    counts = f"{found.n_treated:,} of {found.n:,} {'treated' if words.are_plain else words.had(True)}"
    if found.confounders:
        scores = "" if found.is_plain else " and the score" if found.versus is None else " and both scores"
        return (
            f"Treatment was as good as random among people alike in {_listed(found, found.confounders)}{scores} "
            f"({counts}). No data can confirm this. The model of treatment or that of the outcome must be right."
        )
    chance = f"the chances in {found.naming(found.propensity)}" if found.propensity else "the same chance for everyone"
    unit = "by person or by cluster" if found.cluster else "person by person"
    return f"Treatment was randomised {unit}, with {chance} ({counts})."


def _about_the_score(found: Findings) -> Iterator[str]:
    if found.features and found.auc_before is not None and found.auc_before.low <= 0.5:
        yield (
            "The fitted model is not clearly better than chance. Whom it treats is then largely an accident of the "
            "fit, and the intervals may be too narrow."
        )
    else:
        yield from chance_warning(found.auc_before, Words.of(found).outcome, some_were_treated=found.historic != "none")


def _about_groups(found: Findings) -> Iterator[str]:
    if found.harmed_subgroups:
        yield f"The policy is harmful {_where(found, found.harmed_subgroups)}."
    if found.subgroups is not None and found.doubtful_subgroups:
        rows = found.subgroups[found.subgroups["subgroup"].isin(found.doubtful_subgroups)]
        causes = rows["also_harmed"] if found.also else pd.Series("", rows.index)
        for outcomes, labels in rows["subgroup"].groupby(causes):
            where = _where(found, labels)
            yield (
                f"The policy makes {_listed(found, str(outcomes).split(', '))} worse {where}."
                if outcomes
                else f"There are signs of harm {where}, among too few people to judge."
            )
    blank = found.unscored
    if blank is not None and found.may_harm_unscored:
        yield f"The {blank.n:,} people with no score fare worse under the policy. Consider another rule for them."
    if found.unsupported:
        return
    if math.isnan(found.outcome_change.value):
        yield "One arm has too few outcomes from those whose treatment changes, so the change can only be bounded."
    elif found.thin:
        yield (
            f"Among those whose treatment changes, an arm has fewer than {rates.FEW_EVENTS} people with one of the "
            "outcomes. The intervals allow for that, but the estimates are rough."
        )


def _about_unseen_people(found: Findings) -> Iterator[str]:
    loss = found.expected_harm
    if loss is not None and loss.doubts:
        yield (
            f"The upper limit of expected harm may be too low, because the sample is {' and '.join(loss.doubts)}. It "
            "can lack the few people whose loss is largest, and then the mean change looks too good as well."
        )


def _about_the_policy(found: Findings) -> Iterator[str]:
    if found.lottery_verdict == "harmful" and found.verdict != "harmful":
        yield "This policy does worse than a lottery that treats as many people."
    n = found.n if found.population is None else found.population.n
    if found.share_asked is not None and abs(found.share_asked - found.share_treated) > max(1 / n, 0.001):
        causes = ["tied", *(["blank"] if found.unscored else []), *(["weighted"] if found.weight else [])]
        yield (
            f"Scores are {' or '.join(causes)}, so the policy treats {percent(found.share_treated)} of people, "
            f"the nearest it can come to the {percent(found.share_asked)} asked for."
        )
