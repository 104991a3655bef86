"""What a comparison of logs says, as text and as a page."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from audits.checks import named
from audits.opm.logs.result import LIMITS, LogsAudit, trend_of
from audits.opm.view.plots import calibration_sections
from audits.opm.view.rule import capital
from audits.opm.view.wording import (
    CHANGES,
    POLICY_TERMS,
    accuracy_lines,
    auc_sentence,
    figures_note,
    figures_shown,
    worse_text,
)
from audits.opm.words import Words
from audits.outcomes.plots import changes_plot, draw_changes
from audits.outcomes.wording import Scale
from scm.errors import listing
from scm.estimate import Estimate
from scm.report import Block, Brief, Report, Section, percent, points, ranged
from scm.report.numbers import typed
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NO_GROUPS = "No groups were compared."
_SHARES = ["treated_before", "treated_after", "outcome_before", "outcome_after"]


def logs_view(audit: LogsAudit) -> Report:
    scale = _scale(audit)
    words = Words.of(audit)
    plots = [changes_plot(_changes(audit), scale)] if audit.breakdowns else []
    sections = [Section("Findings", [_findings(audit, scale), *plots])]
    headings = {
        f"treated {when}": f"with {words.treated} {when}" for when in ("before", "after") if not words.are_plain
    }
    for name, rows in audit._in_words():
        shown = scale.table(rows[["group", *_SHARES, *CHANGES, "trend"]], CHANGES, _SHARES).rename(columns=headings)
        sections.append(Section(f"By {name}", ["Each trend allows for the number of groups.", shown]))
    sections.append(Section("What this comparison cannot show", [LIMITS]))
    periods = {"Before": audit.calibration_before, "After": audit.calibration_after}
    sections += calibration_sections(periods, words.outcome, _score(audit))
    sections.append(Section("All figures", lambda: _all_figures(audit, scale), page_only=True))
    return Report(
        "What changed after deployment?",
        _answer(audit, scale),
        sections,
        "bad" if audit.got_worse else "caution",
        [each for each in audit.warnings if each not in audit._auc_remarks()],
        brief=_brief(audit),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=POLICY_TERMS,
        for_analyst=["To size a trial that randomises who uses the model, run `causal-harm opm power`."],
    )


def logs_plot(audit: LogsAudit, ax: Axes | None = None) -> Axes:
    """The outcome change over everyone and in each group."""
    return draw_changes(_changes(audit), _scale(audit), ax)


view_of.register(LogsAudit, logs_view)
plot_of.register(LogsAudit, logs_plot)


def _scale(audit: LogsAudit) -> Scale:
    return Scale(Words.of(audit).outcome, audit.good_outcome)


def _score(audit: LogsAudit) -> str:
    return "score" if audit.score is None else audit.naming(audit.score)


def _all_figures(audit: LogsAudit, scale: Scale) -> list[Block]:
    figures = audit.to_frame()
    labels = {"adjusted_change": "change at an equal mix of scores", "adherence": "decisions that matched the policy"}
    return [figures_note(scale, figures), figures_shown(figures, scale, labels)]


def _answer(audit: LogsAudit, scale: Scale) -> str:
    start = "No clear change in outcomes" if audit.trend == "unclear" else f"Outcomes got {audit.trend}"
    start += " after deployment:"
    if audit.withheld_by and audit.trend == "worse":
        start = f"Outcomes seem to have got worse after deployment, but {named(audit.withheld_by)} failed:"
    elif audit.withheld_by:
        start = f"Cannot tell, since {named(audit.withheld_by)} failed. Taking the rows as they are,"
    hidden = ""
    if audit.got_worse and audit.trend != "worse":
        hidden = " Yet some people fared worse than others like them had before."
    return (
        f"{start} {scale.measure} went from {scale.mean(audit.outcome_before)} to "
        f"{scale.mean(audit.outcome_after)}, a change of {points(audit.outcome_change)}.{hidden} Logs cannot show "
        "whether the model was the cause."
    )


def _brief(audit: LogsAudit) -> Brief:
    first = "Do not take this as safe."
    if audit.got_worse:
        first = "Review the policy now, and look for other causes."
    elif audit.safe_to_act:
        first = "Nothing here speaks against going on, but it is no proof that the model is safe."
    standing = "harmful" if audit.got_worse else audit.trend
    return Brief(
        tested=_tested(audit),
        compared_with=f"The period before deployment, in which {_share_treated(audit, audit.treated_before)}.",
        who=" ".join(_who(audit)),
        harm=f"{capital(worse_text(_scale(audit)))} after deployment, over everyone or within a group.",
        accuracy=auc_sentence(audit.auc_before, audit.auc_after, audit.auc_change, standing, "the worsening"),
        data=_data(audit),
        rests_on="Nothing else changed between the two periods, which these records cannot confirm.",
        next_step=f"{first} To learn what the model causes, randomise who uses it.",
    )


def _share_treated(audit: LogsAudit, share: Estimate) -> str:
    words = Words.of(audit)
    return f"{percent(share.value)} {'were treated' if words.are_plain else words.had(True)}"


def _tested(audit: LogsAudit) -> str:
    period = f"The period after deployment, in which {_share_treated(audit, audit.treated_after)}."
    policy = audit.policy
    if policy is None:
        return period
    side = "above" if policy.treat == "above" else "at most"
    whom = f"those whose {_score(audit)} is {side} {typed(policy.threshold)}"
    return f"{period} The rule {Words.of(audit).treats(whom)}."


def _who(audit: LogsAudit) -> Iterator[str]:
    """Logs show who fared worse, and not why."""
    groups = []
    for heading, rows in audit._in_words():
        worse = rows[rows["trend"] == "worse"]
        if len(worse):
            groups.append(f"those whose {heading.removeprefix('the ')} is {listing(worse['group'], 4)}")
            groups[-1] += f" ({worse['n_after'].sum():,} later records)"
    yield "Logs cannot show whom the model harmed."
    if groups:
        yield f"Outcomes got worse for {', and for '.join(dict.fromkeys(groups))}."
    elif audit.trend == "worse":
        yield "Outcomes got worse over everyone, but not clearly in any one group." if audit.breakdowns else _NO_GROUPS
    elif audit.adjusted_change is not None and trend_of(audit.adjusted_change, audit.good_outcome) == "worse":
        yield "Outcomes got worse among people with the same score."
    elif audit.got_worse:
        yield "Outcomes got worse when each person counts once."
    else:
        yield "No group is shown to have fared worse." if audit.breakdowns else _NO_GROUPS


def _data(audit: LogsAudit) -> str:
    clusters = "" if audit.n_clusters is None else f", in {audit.n_clusters:,} clusters"
    records = f"{audit.n_before:,} records from before and {audit.n_after:,} from after{clusters}."
    missing = audit.missing_before + audit.missing_after
    return f"{records} The outcome is missing for {missing:,}." if missing else records


def _findings(audit: LogsAudit, scale: Scale) -> list[str]:
    words = Words.of(audit)
    lines = [
        f"{'Treated' if words.are_plain else f'Given {words.treated}'}: "
        f"{percent(audit.treated_before.value)} of {audit.n_before:,} before and "
        f"{percent(audit.treated_after.value)} of {audit.n_after:,} after, a change of {points(audit.treated_change)}."
    ]
    if audit.adherence is not None:
        lines.append(f"After deployment, {ranged(audit.adherence, '.1%')} of decisions matched the policy.")
    if audit.adjusted_change is not None:
        lines.append(f"Comparing people with similar scores, the outcome changed by {points(audit.adjusted_change)}.")
    calibrations = [audit.calibration_before, audit.calibration_after]
    lines += accuracy_lines([audit.auc_before, audit.auc_after], audit.auc_change, calibrations)
    if audit.missing_before or audit.missing_after:
        lines.append(
            f"There is no outcome for {audit.missing_before:,} rows before and {audit.missing_after:,} after. Whatever "
            f"became of them, the change lies {scale.between(*audit.worst_case)}."
        )
    return lines


def _changes(audit: LogsAudit) -> pd.DataFrame:
    change = audit.outcome_change
    everyone = {"group": ["Everyone"], "outcome_change": change.value, "low": change.low, "high": change.high}
    tables = [pd.DataFrame(everyone)]
    for heading, rows in audit._in_words():
        tables.append(rows.assign(group=f"{heading.removeprefix('the ')} " + rows["group"]))
    return pd.concat(tables)
