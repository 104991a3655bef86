"""What a comparison of logs says, as text and as a page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from audits.checks import named
from audits.opm.logs.result import LIMITS, LogsAudit
from audits.opm.view.plots import calibration_sections
from audits.opm.view.wording import CHANGES, accuracy_lines, figures_shown
from audits.outcomes.plots import changes_plot, draw_changes
from audits.outcomes.wording import TERMS, Scale
from scm.report import Brief, Report, Section, percent, points, ranged
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = ["treated_before", "treated_after", "outcome_before", "outcome_after"]


def logs_view(audit: LogsAudit) -> Report:
    scale = Scale(audit.outcome, audit.good_outcome)
    sections = [Section("Findings", [_findings(audit, scale), changes_plot(_changes(audit), scale)])]
    for name, rows in audit.breakdowns.items():
        shown = scale.table(rows[["group", *_SHARES, *CHANGES, "trend"]], CHANGES, _SHARES)
        sections.append(Section(f"By {name}", ["Each trend allows for the number of groups.", shown]))
    sections.append(Section("What this comparison cannot show", [LIMITS]))
    sections += calibration_sections(audit.calibration_before, audit.calibration_after, audit.outcome)
    sections.append(Section("All figures", lambda: [figures_shown(audit.to_frame(), scale)], page_only=True))
    return Report(
        "What changed after deployment?",
        _answer(audit, scale),
        sections,
        "bad" if audit.got_worse else "caution",
        audit.warnings,
        brief=_brief(audit),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=TERMS,
    )


def logs_plot(audit: LogsAudit, ax: Axes | None = None) -> Axes:
    """The outcome change over everyone and in each group."""
    return draw_changes(_changes(audit), Scale(audit.outcome, audit.good_outcome), ax)


view_of.register(LogsAudit, logs_view)
plot_of.register(LogsAudit, logs_plot)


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
        f"{start} {scale.name} went from {scale.mean(audit.outcome_before)} to "
        f"{scale.mean(audit.outcome_after)}, a change of {points(audit.outcome_change)}.{hidden} Logs cannot show "
        "whether the model was the cause."
    )


def _brief(audit: LogsAudit) -> Brief:
    first = "Do not take this as safe."
    if audit.got_worse:
        first = "Review the policy now, and look for other causes."
    elif audit.safe_to_act:
        first = "Nothing here speaks against going on, but it is no proof that the model is safe."
    return Brief(
        harm="Worse outcomes after deployment, over everyone or within a group.",
        compared_with=f"The {audit.n_before:,} records from before deployment.",
        rests_on="Nothing else changed between the two periods, which these records cannot confirm.",
        next_step=f"{first} To learn what the model causes, randomise who uses it. "
        "The command causal-harm opm power sizes that trial.",
    )


def _findings(audit: LogsAudit, scale: Scale) -> list[str]:
    lines = [
        f"Treated: {percent(audit.treated_before.value)} of {audit.n_before:,} before and "
        f"{percent(audit.treated_after.value)} of {audit.n_after:,} after, a change of {points(audit.treated_change)}."
    ]
    if audit.adherence is not None:
        lines.append(f"After deployment, {ranged(audit.adherence, '.1%')} of decisions matched the policy.")
    if audit.adjusted_change is not None:
        lines.append(f"At an equal mix of scores, the outcome changed by {points(audit.adjusted_change)}.")
    lines += accuracy_lines([audit.auc_before, audit.auc_after], [audit.calibration_before, audit.calibration_after])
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
    for heading, rows in audit.breakdowns.items():
        tables.append(rows.assign(group=f"{heading.removeprefix('the ')} " + rows["group"]))
    return pd.concat(tables)
