"""What one exact case says, and its picture."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from scm.opm.exact.case import CaseAnalysis
from scm.opm.exact.rational import shown
from scm.opm.exact.records import ASSUMPTIONS, case_command
from scm.opm.exact.rules import check_propositions, table1_rule
from scm.opm.exact.wording import GROUPS_NAMED, SOURCE, TERMS, TONES, in_percent, name_groups, outcome_name, share_moves
from scm.report import Block, Brief, Plot, Report, Section, readable
from scm.report.plotting import HARM, MUTED, SAFE, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEXT_STEPS = {
    "harmful": (
        "Do not deploy this policy as it stands. Choose whom to treat by what treatment does for them, not by how they "
        "are predicted to fare, and judge a deployment by outcomes, not by AUC."
    ),
    "beneficial": (
        'Check the policy on a trial with the command "audit opm" before you deploy. Afterwards, judge the '
        "policy by outcomes, not by AUC."
    ),
    "unchanged": "Nothing is gained or lost for any group. Try another threshold to see where that changes.",
}


@view_of.register(CaseAnalysis)
def case_view(case: CaseAnalysis) -> Report:
    outcome = outcome_name(case.good_outcome)
    picture = Plot(case.plot, f"The share of each group with {outcome}, before and after deployment.")
    brief = Brief(
        harm="A group is harmed when fewer of its people have the good outcome, even if another group gains more.",
        compared_with=f"The historic policy, which {_historic(case)}.",
        rests_on="The probabilities that were given. They describe a hypothetical population, not data.",
        next_step=NEXT_STEPS[case.verdict],
    )
    sections = [
        Section("What changes", [_findings(case), picture]),
        Section("By group", lambda: _group_tables(case), page_only=True),
        Section("What the paper's results say about this case", lambda: _paper(case), page_only=True),
        Section("The command for this case", [case_command(case)], page_only=True),
    ]
    return Report(
        "Would deploying this prediction model harm a group?",
        f"{_headline(case)} {_size(case)}",
        sections,
        TONES[case.verdict],
        _warnings(case),
        brief=brief,
        assumptions=ASSUMPTIONS,
        terms=TERMS,
    )


def _headline(case: CaseAnalysis) -> str:
    if case.verdict == "unchanged":
        return "Unchanged: deployment changes no group's mean outcome."
    if case.verdict == "beneficial":
        auc = ", although AUC falls" if case.self_fulfilling is False else ""
        return f"Beneficial: deployment helps {name_groups(case.helped_groups)} and harms no group{auc}."
    harms = f"deployment harms {name_groups(case.harmed_groups)}"
    if case.self_fulfilling:
        return f"Harmful self-fulfilling prophecy: {harms}, yet AUC does not fall."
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


def _warnings(case: CaseAnalysis) -> list[str]:
    aucs = [auc for auc in (case.auc_before, case.auc_after) if auc is not None]
    if min(aucs, default=1) >= Fraction(1, 2):
        return []
    return [
        "AUC is below a half, so the score ranks people the wrong way round for Y = 1. Such an AUC reassures nobody, "
        "whether it rises or falls. Check that `score` predicts Y = 1 and not Y = 0."
    ]


def _historic(case: CaseAnalysis) -> str:
    shares = {case.historic[group] for group in case.groups}
    if shares == {0}:
        return "treated nobody"
    if shares == {1}:
        return "treated everyone"
    treated = sum((share * rate for share, rate in zip(case.p_x, case.historic, strict=True)), Fraction(0))
    return f"treated {in_percent(treated)} of people"


def _policy(case: CaseAnalysis) -> str:
    treated = [group for group in case.groups if case.recommended[group]]
    whom = "nobody"
    if treated:
        whom = "everyone" if len(treated) == len(case.groups) else name_groups(treated)
    side = "above" if case.treat == "above" else "at most"
    sentence = f"The new policy treats those whose score is {side} {in_percent(case.threshold)}, which is {whom}."
    if case.adherence != 1:
        sentence += f" It is followed in {in_percent(case.adherence)} of decisions."
    return sentence


def _auc(case: CaseAnalysis) -> str:
    before = case.auc_before
    after = case.auc_after
    if before is None or after is None:
        when = [name for name, auc in (("before", before), ("after", after)) if auc is None]
        return f"There is no AUC {' or '.join(when)} deployment, because everyone has the same outcome."
    if before == after:
        return f"AUC stays at {shown(before)}: self-fulfilling."
    if after > before:
        return f"AUC rises from {shown(before)} to {shown(after)}: self-fulfilling."
    return f"AUC falls from {shown(before)} to {shown(after)}: not self-fulfilling."


def _findings(case: CaseAnalysis) -> list[str]:
    share = f"the share with {outcome_name(case.good_outcome)}"
    overall = share_moves(case.outcome_before, case.outcome_after)
    lines = [_policy(case), f"Over everyone, {share} (Y = 1) {overall}: {case.on_average} on average."]
    for group in case.harmed_groups[:GROUPS_NAMED]:
        lines.append(f"In group {group} it {share_moves(case.risk_before[group], case.risk_after[group])}.")
    lower = in_percent(case.individual_harm.lower)
    upper = in_percent(case.individual_harm.upper)
    harmed = lower if lower == upper else f"between {lower} and {upper}"
    rule = table1_rule(case)
    return [
        *lines,
        f"Individuals harmed (a good outcome turned bad): {harmed} of everyone.",
        _auc(case),
        f"Calibration error {share_moves(case.calibration_error_before, case.calibration_error_after)}.",
        f"The paper's rule for reading harm from AUC (Table 1) {'says ' if rule.verdict else ''}{rule}.",
    ]


def _group_tables(case: CaseAnalysis) -> list[Block]:
    outcome = outcome_name(case.good_outcome).removeprefix("the ")
    given = {"p_x": "people", "untreated": f"{outcome} if untreated", "treated": f"{outcome} if treated"}
    given["score"] = "score"
    found = {"historic": "treated before", "deployed": "treated after"}
    found |= {"risk_before": f"{outcome} before", "risk_after": f"{outcome} after"}
    frame = case.to_frame()
    return [
        readable(frame[["group", *given]], shares=given).rename(columns=_spaced(given)),
        readable(frame[["group", *found, "verdict"]], shares=found).rename(columns=_spaced(found)),
    ]


def _spaced(headings: dict[str, str]) -> dict[str, str]:
    return {name.replace("_", " "): heading for name, heading in headings.items()}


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
