"""The rows of the first box: what was compared, who is harmed, and what that rests on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from audits.opm.checks.caveats import auc_falls_by_helping
from audits.opm.rest import Rest
from audits.opm.result import OPMAudit
from audits.opm.view.advice import next_step
from audits.opm.view.rule import about, capital, group_text, score_name, tested
from audits.opm.view.unjudged import n_unjudged
from audits.opm.view.wording import auc_sentence, scale_of, second_name, worse_text
from audits.opm.words import Words
from scm.errors import listing
from scm.estimate import Estimate
from scm.report import Brief
from scm.report.numbers import counted, fixed, percent, points

MOST_NAMED = 8


def brief(audit: OPMAudit) -> Brief:
    return Brief(
        tested=tested(audit),
        compared_with=_historic_care(audit),
        who=_who(audit),
        harm=_harm(audit),
        accuracy=_accuracy(audit),
        data=" ".join(_data(audit)),
        rests_on=" ".join(_rests_on(audit)),
        next_step=next_step(audit),
    )


def _historic_care(audit: OPMAudit) -> str:
    words = Words.of(audit)
    if audit.as_given and audit.target is not None:
        return "The care that people like the target's got in the records."
    if audit.as_given:
        had = "were treated" if words.are_plain else words.had(True)
        return f"The care that the records show, in which {percent(audit.n_treated / audit.n)} {had}."
    if audit.historic in ("all", "none"):
        return f"{capital(words.for_all(audit.historic == 'all'))}."
    whom = f"those marked by {audit.naming(audit.historic)}"
    others = "" if words.control is None else f", and {words.control} to the rest"
    return f"The historic policy, which {words.treats(whom)}{others}."


def _who(audit: OPMAudit) -> str:
    if audit.verdict == "unchanged":
        return "Nobody here, since nobody's treatment changes."
    harms = [*_harmed_groups(audit), *_harmed_elsewhere(audit)]
    if audit.unsupported:
        unknown = f"Not known for the {n_unjudged(audit):,} who cannot be judged."
        if not harms and audit.rest_withheld_by:
            return f"{unknown} Nor is it known for the others, since a check failed."
        if not harms and audit.rest is not None:
            return f"{unknown} Of the others, no group is shown to be harmed, though individuals may be."
        return " ".join([unknown, *harms])
    if harms:
        return " ".join(harms)
    changed = f"the {about(audit)}{audit.n_changed:,} whose treatment changes"
    groups = _groups(audit)
    if len(groups) == 1:
        [(name, group)] = groups.items()
        changed = group_text(audit, name, group.n)
    if audit.verdict == "harmful":
        return f"On average, {changed}."
    harmed = audit.individuals_harmed
    if audit.verdict != "beneficial":
        return f"Not known. Any harm falls on {changed}."
    some = f"up to {percent(harmed.high)} of everyone may fare worse"
    if harmed.low > 0:
        some = f"between {percent(harmed.low)} and {percent(harmed.high)} of everyone still fare worse"
    return f"No group is shown to be. As individuals, {some}, all among {changed}."


def _groups(audit: OPMAudit) -> dict[str, Estimate]:
    return {name: each for name, each in (("gained", audit.gained), ("lost", audit.lost)) if each is not None}


def _harmed_groups(audit: OPMAudit) -> Iterator[str]:
    """Those who gain or lose treatment. Where only one of the two exists, harm over everyone is theirs."""
    groups = _groups(audit)
    is_worse = audit.aim.direction(audit.outcome_change, audit.second_change) < 0
    harmed = tuple(groups) if len(groups) == 1 and is_worse else audit.harmed_groups
    rest = audit.rest
    possibly = [name for name in audit.doubtful_groups if rest is None or name not in rest.doubtful_groups]
    named = [name for name in groups if name in harmed or name in possibly]
    if is_worse and not harmed:
        yield f"On average, the {about(audit)}{audit.n_changed:,} whose treatment changes, taken together."
    for name in named:
        people = group_text(audit, name, groups[name].n)
        opening = f"On average, {people}" if name in harmed else f"Possibly {people}"
        yield f"{opening}: {_change_of(audit, groups[name], audit.second_groups, name)}."
    if rest is not None:
        yield from _harmed_of_the_rest(audit, rest, named)


def _harmed_of_the_rest(audit: OPMAudit, rest: Rest, named: list[str]) -> Iterator[str]:
    """Among those who can be judged, apart from the groups that are `named` already."""
    if not rest.harmed_groups and audit.aim.direction(rest.outcome_change, rest.second_change) < 0:
        yield f"On average, the {about(audit)}{rest.n:,} others whose treatment changes, taken together."
    for name, change in rest.groups.items():
        if name not in named and name in (*rest.harmed_groups, *rest.doubtful_groups):
            how = "on average," if name in rest.harmed_groups else "possibly"
            people = group_text(audit, name, change.n)
            yield f"Of the others, {how} {people}: {_change_of(audit, change, rest.second_groups, name)}."


def _change_of(audit: OPMAudit, change: Estimate, seconds: Mapping[str, Estimate] | None, name: str) -> str:
    scale = scale_of(audit)
    text = f"{scale.theirs} changes {scale.by(change)}"
    if seconds and name in seconds:
        text += f", and {second_name(audit)} by {points(seconds[name])}"
    return text


def _harmed_elsewhere(audit: OPMAudit) -> Iterator[str]:
    """In further outcomes, in subgroups, and among those with no score."""
    groups = _groups(audit)
    for each in audit.also:
        if each.verdict == "harmful":
            names = list(groups) if len(groups) == 1 else list(each.harmed_groups)
            people = " and ".join(group_text(audit, name, groups[name].n) for name in names)
            yield f"In {audit.naming(each.name)}, on average, {people or 'those whose treatment changes'}."
    if audit.rest is not None and audit.rest.harmed_outcomes:
        outcomes = listing(map(audit.naming, audit.rest.harmed_outcomes))
        yield f"In {outcomes}, on average, some or all of the others whose treatment changes."
    yield from _harmed_subgroups(audit)
    if audit.unscored is not None and audit.may_harm_unscored:
        yield f"Possibly the {audit.unscored.n:,} whose {score_name(audit)} is blank."


def _harmed_subgroups(audit: OPMAudit) -> Iterator[str]:
    """A further outcome that gets worse over everyone has been named already."""
    if audit.subgroups is None:
        return
    labels_after = {"On average,": audit.harmed_subgroups}
    table = audit.subgroups.set_index("subgroup")
    for label in audit.doubtful_subgroups:
        outcomes = str(table.loc[label, "also_harmed"]) if audit.also else ""
        new = [audit.naming(each) for each in outcomes.split(", ") if each not in audit.harmed_outcomes]
        if not outcomes:
            labels_after.setdefault("Possibly", []).append(label)
        elif new:
            labels_after.setdefault(f"In {listing(new)}, on average,", []).append(label)
    for opening, labels in labels_after.items():
        if labels:
            groups = listing(map(Words.of(audit).group, labels), 4)
            yield f"{opening} those whose {audit.naming(str(audit.by))} is {groups}."


def _harm(audit: OPMAudit) -> str:
    words = Words.of(audit)
    worse = worse_text(scale_of(audit))
    if audit.aim.add_up:
        worse += f", or of that and competing events{words.competing} together"
    elif audit.competing_is is not None:
        worse += f", or {'more' if audit.competing_is == 'bad' else 'fewer'} competing events{words.competing}"
    if audit.also:
        worse += f", or a worsening in {listing((audit.naming(each.name) for each in audit.also), 3)}"
    groups = _groups(audit)
    if len(groups) < 2:
        return f"{capital(worse)}."
    return f"{capital(worse)}, over everyone or among those who switch to either arm."


def _accuracy(audit: OPMAudit) -> str:
    before, after = audit.auc_before, audit.auc_after
    if before is not None and after is not None and auc_falls_by_helping(audit):
        move = f"from {fixed(before.value)} to {fixed(after.value)}"
        return f"AUC falls because the policy works, {move}. Do not read the fall as a failing model."
    return auc_sentence(before, after, audit.auc_change, "harmful" if audit.harmed_groups else audit.verdict)


def _data(audit: OPMAudit) -> Iterator[str]:
    words = Words.of(audit)
    labels = audit.labels
    arms = f"{audit.n_treated:,} {words.had(True)} and {audit.n - audit.n_treated:,} "
    arms += "did not" if words.control is None else words.had(False)
    clusters = "" if audit.n_clusters is None else f" in {audit.n_clusters:,} clusters"
    yield f"{audit.n:,} people{clusters} were compared: {arms}."
    left_out = []
    if labels.n_other_arms:
        arm = "another arm" if len(labels.other_arms) == 1 else "other arms"
        left_out.append(f"{counted(labels.n_other_arms, 'row')} of {arm} ({listing(labels.other_arms, 3)})")
    if labels.n_no_arm:
        left_out.append(f"{counted(labels.n_no_arm, 'row')} with no arm")
    if labels.n_uncounted:
        why = "repeating a person" if audit.weight is None else "with no weight or repeating a person"
        left_out.append(f"{counted(labels.n_uncounted, 'row')} {why}")
    if left_out:
        yield f"Left out: {', '.join(left_out)}."
    missing = audit.missing.treated + audit.missing.untreated
    if missing:
        yield f"The outcome is missing for {missing:,}."
    if audit.population is not None:
        yield f"The answer is for a target of {audit.population.n:,} other people."
    elif audit.weight is not None:
        yield f"They are weighted by {audit.naming(audit.weight)}."


def _rests_on(audit: OPMAudit) -> Iterator[str]:
    if audit.confounders:
        yield "Treatment was not randomised."
        yield f"It is taken to be as good as random among people alike in {_alike(audit)}."
    elif audit.as_given and audit.propensity is None:
        yield "The care in these records is taken to have been randomised."
    elif audit.target is None:
        yield "Treatment was randomised, and future people are like the people in these data."
    else:
        yield "Treatment was randomised."
    if audit.e_value is not None and audit.e_value_limit is not None:
        limit = f", and {_strength(audit.e_value_limit)} for the interval" if audit.e_value_limit > 1 else ""
        yield f"The E-value is {_strength(audit.e_value)}{limit}."
    if audit.target is not None:
        yield "People who are alike in the columns adjusted for fare alike, in the study and in the target."
    if audit.dropout is not None and audit.dropout.differs:
        yield "Dropout differs by arm, and those who dropped out are assumed to fare like similar people who stayed."


def _alike(audit: OPMAudit) -> str:
    """The score is adjusted for along with the confounders."""
    scores = [audit.score, None if audit.versus is None else audit.versus.score]
    columns = dict.fromkeys(filter(None, [*audit.confounders, *audit.features, *scores]))
    return listing(map(audit.naming, columns), MOST_NAMED + (len(columns) == MOST_NAMED + 1))


def _strength(e_value: float) -> str:
    return f"{e_value:.2f}" if e_value < 100 else "over 100"
