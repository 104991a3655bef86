"""For whom the answer holds: subgroups, people with no score, and a target population."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from audits.opm.checks.target import TargetPopulation
from audits.opm.estimation.subgroups import TINY, Heterogeneity
from audits.opm.learning.encoding import date_text, number_text
from audits.opm.result import OPMAudit
from audits.opm.view.plots import GREY_BAND, draw_weighting
from audits.opm.view.wording import CHANGES, scale_of, verdicts_shown
from audits.opm.words import Words
from audits.outcomes.plots import MOST_ROWS, changes_plot
from scm.errors import listing
from scm.report import Block, Plot, Section
from scm.report.numbers import fixed, in_points, p_value_text, percent

_CALIBRATION = ["calibration_gap", "calibration_low", "calibration_high"]


def subgroups_section(audit: OPMAudit) -> list[Section]:
    table = audit.subgroups
    if table is None:
        return []
    scale = scale_of(audit)
    words = Words.of(audit)
    table = table.assign(subgroup=table["subgroup"].map(words.group))
    lines = ["Each change is over everyone in the subgroup. Verdicts allow for the number of subgroups."]
    if "tiny" in table and table["tiny"].any():
        lines.append(
            f"Too small to judge, and left out of that number: {listing(table['subgroup'][table['tiny']], 20)}. Fewer "
            f"than {TINY} of their rows show those who change under one of the treatments."
        )
    if "combined_change" in table:
        lines.append(f"Verdicts and tests follow the combined change, in {words.outcome} or a competing event.")
    if audit.heterogeneity is not None:
        lines += _differences(audit, audit.heterogeneity)
    shown = table.drop(columns=["tiny", "may_be_harmed", *_CALIBRATION], errors="ignore")
    changes = [name for name in (*CHANGES, "combined_change") if name in shown]
    blocks: list[Block] = [lines, verdicts_shown(audit, shown, changes)]
    if table[CHANGES].fillna(0).to_numpy().any():
        blocks.append(changes_plot(table, scale))
    if "calibration_gap" in table and table["calibration_gap"].count():
        note = "Calibration in each subgroup without the policy, as observed minus predicted:"
        blocks += [note, _calibration_table(table)]
    return [Section(f"By {audit.naming(str(audit.by))}", blocks)]


def unscored_section(audit: OPMAudit) -> list[Section]:
    found = audit.unscored
    if found is None:
        return []
    scale = scale_of(audit)
    rule = "leaves them their usual care"
    if found.rule != "usual":
        rule = f"gives them {Words.of(audit).arm(found.rule == 'treated')}"
    lines = [
        f"For {found.n:,} of the people ({percent(found.share)}), {audit.naming(str(audit.score))} is blank. The "
        f"policy {rule}. They count in every change and share, but not in AUC or calibration.",
        f"Without the policy, {scale.measure} is {scale.mean(found.outcome_before)} among them, and "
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
    blocks: list[Block] = [lines]
    if len(rows) < len(found.differences):
        blocks.append(f"These are the {len(rows)} of {len(found.differences):,} terms in which the two differ most.")
    drawn = rows.rename(columns={"difference": "unweighted"}).assign(column=rows["column"].map(Words.of(audit).terms))
    size = (8, max(2.4, 1.4 + 0.25 * len(rows)))
    plot = Plot(lambda ax: draw_weighting(drawn, "Target minus study", ax), GREY_BAND, size)
    return [Section("The study and the target", [*blocks, _differences_shown(audit, rows), plot])]


def _differences_shown(audit: OPMAudit, rows: pd.DataFrame) -> pd.DataFrame:
    """A label's mean is a share of people, and that of dates a date."""
    columns = audit._adjusted_for

    def mean(term: str, value: float) -> str:
        if np.isnan(value):
            return "-"
        if term in audit.labels.dates:
            return date_text(round(value))
        is_label = term not in columns and any(term.startswith(f"{column} is ") for column in columns)
        return percent(value) if is_label else number_text(float(f"{value:.4g}") if abs(value) < 1000 else round(value))

    cells = [
        [Words.of(audit).terms(term), mean(term, study), mean(term, target)]
        + ["-" if np.isnan(each) else fixed(each, "+.2f") for each in differences]
        for term, study, target, *differences in rows.itertuples(index=False)
    ]
    headings = ["column", "in the study", "in the target", "difference (standard deviations)", "after weighting"]
    return pd.DataFrame(cells, columns=headings)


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
            group = f"{audit.naming(str(audit.by))} is {Words.of(audit).group(str(label))}"
            where = f", most clearly where {group}" if is_among_many else ""
            yield f"{subject} differs between subgroups{where} (p {p_value_text(chance)})."
        else:
            yield f"{subject} is not shown to differ between subgroups (p {p_value_text(chance)})."


def _calibration_table(table: pd.DataFrame) -> pd.DataFrame:
    cells = {name: ["-" if np.isnan(each) else in_points(each) for each in table[name]] for name in _CALIBRATION}
    shown = pd.DataFrame({"subgroup": table["subgroup"], **cells})
    return shown.set_axis(["subgroup", "gap (points)", "low", "high"], axis="columns")
