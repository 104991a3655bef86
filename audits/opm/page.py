"""The page of the trial audit, and the pieces that the page of logs shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from audits.opm import plots, wording
from scm.report import Plot, Report, Section

if TYPE_CHECKING:
    import pandas as pd

    from audits.opm.result import OPMAudit

TONES: dict[str, Literal["good", "bad"]] = {"harmful": "bad", "beneficial": "good"}


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """With spaces for the underscores in our own names."""
    if "figure" in frame:
        frame = frame.assign(figure=frame["figure"].str.replace("_", " ").str.replace("auc", "AUC"))
    return frame.rename(columns=lambda name: name.replace("_", " ").replace("auc", "AUC"))


def changes_plot(rows: pd.DataFrame, audit: Any) -> Plot:
    height = 1.2 + 0.3 * min(len(rows), plots.MOST_ROWS)
    return Plot(lambda ax: plots.changes(rows, audit, ax), "Each interval holds on its own.", (8, height))


def calibration_section(audit: Any) -> Section:
    caption = (
        "Outcomes by band of the score. A model that is calibrated both before and after deployment has changed "
        "nothing, so a loss of calibration is neither good nor bad news in itself."
    )
    return Section("Calibration", [Plot(lambda ax: plots.calibration(audit, ax), caption, (8, 4))])


def trial_report(audit: OPMAudit) -> Report:
    sweep = Plot(
        lambda grid: (plots.outcome_sweep(audit, grid[0, 0]), plots.auc_sweep(audit, grid[0, 1])),
        "Each point is a threshold. Intervals hold one at a time: a threshold picked because it looks best here needs "
        "new data to confirm it.",
        (9.5, 4),
        (1, 2),
    )
    sections = [
        Section("Findings", [wording.findings(audit)]),
        Section("Outcomes against AUC, at every threshold", [sweep]),
        Section("What this rests on", [wording.assumptions(audit)]),
    ]
    if audit.subgroups is not None:
        note = "Changes are over everyone in the subgroup. Verdicts allow for the number of subgroups."
        sections.append(
            Section(f"By {audit.by}", [note, readable(audit.subgroups), changes_plot(audit.subgroups, audit)])
        )
    sections += [
        calibration_section(audit),
        Section("All figures", [readable(audit.to_frame())]),
        Section("All thresholds", [readable(audit.sweep)]),
    ]
    tone: Literal["good", "bad", "neutral"] = TONES.get(audit.verdict, "neutral")
    notes = [*audit.warnings, *audit.notes]
    return Report("Would this treatment policy harm?", wording.answer(audit), sections, tone, notes)
