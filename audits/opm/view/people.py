"""For whom the answer holds: subgroups, people with no score, and a target population."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from audits.opm.checks.target import TargetPopulation
from audits.opm.estimation.subgroups import TINY, Heterogeneity
from audits.opm.result import OPMAudit
from audits.opm.view.plots import draw_weighting
from audits.opm.view.wording import CHANGES, scale_of
from audits.outcomes.plots import MOST_ROWS, changes_plot
from scm.errors import listing
from scm.report import Block, Plot, Section
from scm.report.numbers import in_points, p_value_text, percent

_RULES = {"usual": "leaves them their usual care", "treated": "treats them", "untreated": "does not treat them"}
_CALIBRATION = ["calibration_gap", "calibration_low", "calibration_high"]


def subgroups_section(audit: OPMAudit) -> list[Section]:
    table = audit.subgroups
    if table is None:
        return []
    scale = scale_of(audit)
    lines = ["Each change is over everyone in the subgroup. Verdicts allow for the number of subgroups."]
    if "tiny" in table and table["tiny"].any():
        lines.append(
            f"Too small to judge, and left out of that number: {listing(table['subgroup'][table['tiny']], 20)}. Fewer "
            f"than {TINY} of their rows show those who change under one of the treatments."
        )
    if "combined_change" in table:
        lines.append(f"Verdicts and tests follow the combined change, in {audit.outcome} or a competing event.")
    if audit.heterogeneity is not None:
        lines += _differences(audit, audit.heterogeneity)
    shown = table.drop(columns=["tiny", "may_be_harmed", *_CALIBRATION], errors="ignore")
    if "also_harmed" in shown and not shown["also_harmed"].any():
        shown = shown.drop(columns="also_harmed")
    changes = [name for name in (*CHANGES, "combined_change") if name in shown]
    shares = [name for name in ("share_treated",) if name in shown]
    blocks: list[Block] = [lines, scale.table(shown, changes, shares), changes_plot(table, scale)]
    if "calibration_gap" in table and table["calibration_gap"].count():
        note = "Calibration in each subgroup without the policy, as observed minus predicted:"
        blocks += [note, _calibration_table(table)]
    return [Section(f"By {audit.by}", blocks)]


def unscored_section(audit: OPMAudit) -> list[Section]:
    found = audit.unscored
    if found is None:
        return []
    scale = scale_of(audit)
    lines = [
        f"{audit.score} is blank for {found.n:,} of the people ({percent(found.share)}). The policy "
        f"{_RULES[found.rule]}. They count in every change and share, but not in AUC or calibration.",
        f"Without the policy, {scale.name} is {scale.mean(found.outcome_before)} among them, and "
        f"{scale.mean(found.scored_before)} among the others.",
    ]
    if found.n_changed:
        change = scale.change(found.outcome_change)
        lines.append(f"The policy changes the treatment of {found.n_changed:,} of them, and their outcome by {change}.")
    return [Section("People with no score", [lines])]


def target_section(audit: OPMAudit) -> list[Section]:
    found = audit.population
    if found is None:
        return []
    lines = [
        f"Every figure is for the {found.n:,} people of the target. Weighted to be like them, the study's "
        f"{audit.n:,} rows are worth {found.effective:,.0f}.",
        f"Among the study's own people the change would be {scale_of(audit).change(found.study_change)}.",
    ]
    rows = _largest_differences(found)
    headings = ["column", "in the study", "in the target", "difference (standard deviations)", "after weighting"]
    blocks: list[Block] = [lines]
    if len(rows) < len(found.differences):
        blocks.append(f"These are the {len(rows)} of {len(found.differences):,} terms in which the two differ most.")
    caption = "Weighting should bring every column into the grey band."
    drawn = rows.rename(columns={"difference": "unweighted"})
    size = (8, max(2.4, 1.4 + 0.25 * len(rows)))
    plot = Plot(lambda ax: draw_weighting(drawn, "Target minus study", ax), caption, size)
    return [Section("The study and the target", [*blocks, rows.set_axis(headings, axis="columns"), plot])]


def _largest_differences(found: TargetPopulation) -> pd.DataFrame:
    order = found.differences["difference"].abs().fillna(0).nlargest(MOST_ROWS // 2).index
    return found.differences.loc[order]


def _differences(audit: OPMAudit, found: Heterogeneity) -> Iterator[str]:
    tests = {
        "The policy's change": (found.policy_p_value, found.policy_differs_in),
        "The effect of treatment itself": (found.treatment_p_value, found.treatment_differs_in),
    }
    is_among_many = audit.subgroups is not None and len(audit.subgroups) > 2
    for subject, (chance, label) in list(tests.items())[: 1 if audit.is_plain and not audit.as_given else None]:
        if chance is None:
            yield f"{subject} cannot be compared between subgroups, since fewer than two can be judged."
        elif chance < 1 - audit.level:
            where = f", most clearly where {audit.by} is {label}" if is_among_many else ""
            yield f"{subject} differs between subgroups{where} (p {p_value_text(chance, 1e-4)})."
        else:
            yield f"{subject} is not shown to differ between subgroups (p {p_value_text(chance)})."


def _calibration_table(table: pd.DataFrame) -> pd.DataFrame:
    cells = {name: ["-" if np.isnan(each) else in_points(each) for each in table[name]] for name in _CALIBRATION}
    shown = pd.DataFrame({"subgroup": table["subgroup"], **cells})
    return shown.set_axis(["subgroup", "gap (points)", "low", "high"], axis="columns")
