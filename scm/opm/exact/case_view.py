"""What one exact case says, and its picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from scm.opm.exact.auc_reasons import auc_moves, auc_reason, backward_after, backward_score
from scm.opm.exact.case import CaseAnalysis
from scm.opm.exact.figures import mean
from scm.opm.exact.rational import shown
from scm.opm.exact.records import ASSUMPTIONS, case_command
from scm.opm.exact.rules import check_propositions, table1_rule
from scm.opm.exact.wording import (
    GROUP_HARM,
    GROUPS_NAMED,
    SOURCE,
    TABLE_1,
    TERMS,
    TONES,
    in_percent,
    name_groups,
    outcome_name,
    points_text,
    share_moves,
)
from scm.report import Block, Brief, Plot, Report, Section
from scm.report.plotting import HARM, MUTED, SAFE, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEXT_STEPS = {
    "harmful": (
        "Do not deploy this policy as it stands. Choose whom to treat by what treatment does for them, not by how they "
        "are predicted to fare, and judge a deployment by outcomes, not by AUC."
    ),
    "beneficial": "Check the policy on a trial before you deploy it. Afterwards, judge it by outcomes, not by AUC.",
    "unchanged": "No group gains or loses on average. Try another threshold to see where that changes.",
}
CASE_TERMS = TERMS | {
    "outcome gap": (
        "The share with the outcome among higher scores, less that among lower scores. With more than two scores it is "
        "the mean over all pairs of people whose scores differ. AUC is above a half when it is positive."
    ),
    "calibrated": "Said of a score that equals the share of people with that score who have the outcome.",
    "Table 1": TABLE_1,
}


@view_of.register(CaseAnalysis)
def case_view(case: CaseAnalysis) -> Report:
    brief = Brief(
        tested=_policy(case),
        compared_with=f"The historic policy, which {_historic(case)}.",
        who=_who(case),
        harm=GROUP_HARM,
        accuracy=_accuracy(case),
        rests_on="The probabilities that were given. They describe a hypothetical population, not data.",
        next_step=NEXT_STEPS[case.verdict],
    )
    changes: list[Block] = [_findings(case)]
    if case.verdict != "unchanged":
        outcome = outcome_name(case.good_outcome)
        changes.append(Plot(case.plot, f"The share of each group with {outcome}, before and after deployment."))
    sections = [
        Section("What changes, and why", changes),
        Section("By group", lambda: _group_tables(case), page_only=True),
        Section("What the paper's results say about this case", lambda: _paper(case), page_only=True),
    ]
    warning = backward_score(case)
    return Report(
        "Would deploying this prediction model harm a group?",
        f"{_headline(case)} {_size(case)}",
        sections,
        TONES[case.verdict],
        [] if warning is None else [warning],
        brief=brief,
        assumptions=ASSUMPTIONS,
        notes=[f"The case, with each number as it was understood: `{case_command(case)}`"],
        terms=CASE_TERMS,
        for_analyst=["`causal-harm audit opm` checks a policy on a trial."] if case.verdict == "beneficial" else [],
    )


def _headline(case: CaseAnalysis) -> str:
    if case.verdict == "unchanged":
        return "Unchanged: deployment changes no group's mean outcome."
    if case.verdict == "beneficial":
        auc = ", although AUC falls" if case.self_fulfilling is False else ""
        return f"Beneficial: deployment helps {name_groups(case.helped_groups)} and harms no group{auc}."
    harms = f"deployment harms {name_groups(case.harmed_groups)}"
    if case.self_fulfilling:
        auc = "stays the same" if case.auc_after == case.auc_before else "rises"
        return f"Harmful self-fulfilling prophecy: {harms}, yet AUC {auc}."
    return f"Harmful: {harms}."


def _size(case: CaseAnalysis) -> str:
    """The change over everyone, after that in the group which changes most in the verdict's direction."""
    share = f"the share with {outcome_name(case.good_outcome)}"
    overall = share_moves(case.outcome_before, case.outcome_after)
    moved = case.harmed_groups or case.helped_groups
    if not moved:
        return f"Over everyone, {share} {overall}."
    group = max(moved, key=lambda each: abs(case.risk_after[each] - case.risk_before[each]))
    within = share_moves(case.risk_before[group], case.risk_after[group])
    return f"In group {group}, {share} {within}. Over everyone it {overall}."


def _historic(case: CaseAnalysis) -> str:
    shares = {case.historic[group] for group in case.groups}
    if shares == {0}:
        return "treated nobody"
    if shares == {1}:
        return "treated everyone"
    if shares == {0, 1}:
        return f"treated only {name_groups([group for group in case.groups if case.historic[group]])}"
    return f"treated {in_percent(mean(case.p_x, case.historic))} of people"


def _policy(case: CaseAnalysis) -> str:
    treated = [group for group in case.groups if case.recommended[group]]
    whom = "nobody"
    if treated:
        whom = "everyone" if len(treated) == len(case.groups) else name_groups(treated)
    side = "above" if case.treat == "above" else "at most"
    score = f"score (predicted chance of {outcome_name(case.good_outcome)})"
    sentence = f"Treating those whose {score} is {side} {shown(case.threshold)}: {whom}."
    if case.adherence != 1:
        sentence += f" It is followed in {in_percent(case.adherence)} of decisions."
    return sentence


def _who(case: CaseAnalysis) -> str:
    """The harmed groups in the score's terms, and then the individuals, whom a group's mean does not show."""
    harm = case.individual_harm
    if not harm.upper:
        if all(case.deployed[group] == case.historic[group] for group in case.groups):
            return "Nobody, because nobody's treatment changes."
        return "Nobody: in each group whose treatment changes, all those people fared badly before or fare well after."
    if not case.harmed_groups:
        return (
            f"No group. Up to {in_percent(harm.upper)} of people could still be harmed as individuals, with at least "
            "as many helped."
        )
    losing = [group for group in case.harmed_groups if not case.recommended[group]]
    getting = [group for group in case.harmed_groups if case.recommended[group]]
    fates = ((losing, "lose a treatment that helps them"), (getting, "get a treatment that hurts them"))
    groups = ", and ".join(f"{_described(case, each)}, where people {fate}" for each, fate in fates if each)
    return f"{groups[0].upper()}{groups[1:]}. Of all people, {_individuals(case)} end up worse off."


def _described(case: CaseAnalysis, groups: Sequence[int]) -> str:
    scores = sorted({case.score[group] for group in groups})
    score = f"score {shown(scores[0])}" if len(scores) == 1 else f"scores {shown(scores[0])} to {shown(scores[-1])}"
    people = sum(case.p_x[group] for group in groups)
    return f"{name_groups(groups)} ({score}; {in_percent(people)} of people)"


def _individuals(case: CaseAnalysis) -> str:
    lower = in_percent(case.individual_harm.lower)
    upper = in_percent(case.individual_harm.upper)
    return lower if lower == upper else f"between {lower} and {upper}"


def _accuracy(case: CaseAnalysis) -> str:
    before = case.auc_before
    after = case.auc_after
    if before is None or after is None:
        when = [name for name, auc in (("before", before), ("after", after)) if auc is None]
        return f"There is no AUC {' or '.join(when)} deployment, because everyone has the same outcome."
    sentence = f"AUC {auc_moves(before, after)}, because {auc_reason(case)}."
    if case.verdict == "harmful" and case.self_fulfilling and after < 0.5:
        return f"{sentence} It stays below 0.5, so it reassures nobody, but it does not show the harm either."
    if case.verdict == "harmful":
        lesson = "So it hides the harm." if case.self_fulfilling else "The fall proves nothing, as help can cause one."
        return f"{sentence} {lesson}"
    if not case.self_fulfilling:
        return f"{sentence} So this fall is good news."
    return sentence


def _findings(case: CaseAnalysis) -> list[str]:
    share = f"the share with {outcome_name(case.good_outcome)}"
    overall = share_moves(case.outcome_before, case.outcome_after)
    moved = (*case.harmed_groups, *case.helped_groups)
    rule = table1_rule(case)
    lines = [
        f"Over everyone, {share} (Y = 1) {overall}: {case.on_average} on average.",
        *(_group_change(case, group) for group in moved[:GROUPS_NAMED]),
        _individual_bounds(case),
        _self_fulfilling(case),
        backward_after(case),
        _calibration(case),
        f"The paper's rule for reading harm from AUC (Table 1) {'says ' if rule.verdict else ''}{rule}.",
    ]
    return [line for line in lines if line]


def _group_change(case: CaseAnalysis, group: int) -> str:
    risk = share_moves(case.risk_before[group], case.risk_after[group])
    treatment = share_moves(case.historic[group], case.deployed[group])
    effect = "helps" if (case.treated[group] > case.untreated[group]) == bool(case.good_outcome) else "hurts"
    return f"In group {group} it {risk}, because treatment {effect} that group and the share treated {treatment}."


def _individual_bounds(case: CaseAnalysis) -> str | None:
    harm = case.individual_harm
    if not harm.upper:
        return None
    size = f"Individuals harmed (a good outcome turned bad): {_individuals(case)} of everyone."
    if harm.lower == harm.upper:
        return f"{size} That is exact, because wherever treatment changes, the outcome with or without it is certain."
    return (
        f"{size} The lower figure is the net loss of the groups that lose. The upper one holds if treatment saves some "
        "people in a group and costs others, as far as the group's two chances allow. Those chances cannot say which."
    )


def _self_fulfilling(case: CaseAnalysis) -> str | None:
    before = case.auc_before
    after = case.auc_after
    if before is None or after is None:
        return None
    is_short = max(before.denominator, after.denominator) < 10**4
    exactly = f" (exactly {' to '.join(map(str, dict.fromkeys((before, after))))})" if is_short else ""
    return f"AUC {auc_moves(before, after)}{exactly}: {'' if case.self_fulfilling else 'not '}self-fulfilling."


def _calibration(case: CaseAnalysis) -> str:
    before = case.calibration_error_before
    after = case.calibration_error_after
    if before == after:
        return f"Calibration error stays at {points_text(before)} points."
    way = "rises" if after > before else "falls"
    return (
        f"Calibration error {way} from {points_text(before)} to {points_text(after)} points, because outcomes move "
        "while the scores stay as they were."
    )


def _group_tables(case: CaseAnalysis) -> list[Block]:
    import pandas as pd

    outcome = outcome_name(case.good_outcome).removeprefix("the ")
    given = {"people": case.p_x, f"{outcome} if untreated": case.untreated, f"{outcome} if treated": case.treated}
    found = {"treated before": case.historic, "treated after": case.deployed}
    found |= {f"{outcome} before": case.risk_before, f"{outcome} after": case.risk_after}
    frame = case.to_frame()
    first, second = (
        pd.DataFrame({"group": frame["group"]} | {name: list(map(in_percent, each)) for name, each in shares.items()})
        for shares in (given, found)
    )
    return [first.assign(score=list(map(shown, case.score))), second.assign(verdict=frame["verdict"])]


def _paper(case: CaseAnalysis) -> list[Block]:
    results = [f"Table 1: {table1_rule(case)}."]
    results += [f"{name}: {check}." for name, check in check_propositions(case).items()]
    return [results, SOURCE]


@plot_of.register(CaseAnalysis)
def plot_case(case: CaseAnalysis, ax: Axes | None = None) -> Axes:
    """A line from each group's P(Y = 1) before deployment to that after."""
    from matplotlib.ticker import MaxNLocator

    ax = axes(ax)
    before = np.array(case.risk_before, float)
    after = np.array(case.risk_after, float)
    groups = list(case.groups)
    few = len(groups) <= 20
    size = 110 if few else 14
    ax.scatter(groups, before[groups], s=1.8 * size, facecolors="white", edgecolors="black", zorder=3, label="before")
    unchanged = sorted(set(groups) - set(case.harmed_groups) - set(case.helped_groups))
    for chosen, colour, label in (
        (list(case.harmed_groups), HARM, "after: harmed"),
        (list(case.helped_groups), SAFE, "after: helped"),
        (unchanged, MUTED, "after: unchanged"),
    ):
        if chosen:
            ax.vlines(chosen, before[chosen], after[chosen], color=colour, linewidth=2.5 if few else 0.8)
            ax.scatter(chosen, after[chosen], s=0.7 * size, color=colour, zorder=4, label=label)
    aucs = ["none" if auc is None else f"{float(auc):.3f}" for auc in (case.auc_before, case.auc_after)]
    ax.set(
        xlim=(-0.5, len(case.p_x) - 0.5),
        ylim=(-0.04, 1.04),
        xlabel="Group",
        ylabel=f"Share with {outcome_name(case.good_outcome)}",
        title=f"AUC {aucs[0]} before deployment, {aucs[1]} after",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    percent_axis(ax.yaxis)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
