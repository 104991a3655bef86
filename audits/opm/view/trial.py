"""What the audit of a treatment policy says, as text and as a page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.opm.checks.diagnostics import Overlap
from audits.opm.result import OPMAudit
from audits.opm.view.advice import is_in_doubt
from audits.opm.view.lottery import advice_on_the_score, lottery_section
from audits.opm.view.outcomes import others_section
from audits.opm.view.people import subgroups_section, target_section, unscored_section
from audits.opm.view.plots import (
    balance_shown,
    calibration_sections,
    draw_auc_sweep,
    draw_balance,
    draw_chances,
    draw_margin,
    draw_net_benefit,
    draw_outcome_sweep,
)
from audits.opm.view.trial_wording import MOST_LISTED, against_rival, answer, brief, certified, findings, kind_text
from audits.opm.view.wording import CHANGES, figures_shown, scale_of
from audits.outcomes.plots import changes_plot, draw_changes
from audits.outcomes.wording import TERMS, Scale
from scm.report import Block, Plot, Report, Section, Tone
from scm.report.parts import Origin
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def trial_view(audit: OPMAudit) -> Report:
    scale = scale_of(audit)
    sections = [Section("Findings", [findings(audit)])]
    if audit.unsupported:
        kinds = [f"{text[0].upper()}{text[1:]}." for text in map(kind_text, audit.unsupported)]
        sections.append(Section("Who cannot be judged", [kinds], page_only=len(kinds) <= MOST_LISTED))
    sections += [*others_section(audit), *lottery_section(audit), *unscored_section(audit), *target_section(audit)]
    if audit.gained is not None and audit.lost is not None:
        sections.append(Section("Who gains and who loses", [changes_plot(_groups(audit), scale)], page_only=True))
    if audit.certificate is not None:
        plot = Plot(lambda ax: draw_margin(audit, scale, ax), "The limit holds at all thresholds at once.", (8, 3.8))
        plots = [] if audit.withheld_by or audit.is_plain else [plot]
        heading = "The margin" if audit.is_plain else "Choosing a threshold"
        sections.append(Section(heading, [certified(audit, audit.certificate), *plots]))
    if audit.versus is not None:
        sections.append(Section(f"Against {audit.versus.score}", [against_rival(audit)]))
    sections += subgroups_section(audit)
    if not audit.is_plain:
        sections.append(Section("Outcomes at other thresholds", lambda: _sweep_blocks(audit, scale), page_only=True))
    if audit.overlap is not None and len(audit.overlap.balance):
        sections.append(_overlap_section(audit.overlap, observational=bool(audit.confounders)))
    if audit.models:
        models = [f"{name.capitalize()}: {model}." for name, model in audit.models.items()]
        note = "Each built-in model is the candidate that fitted held-out rows best."
        sections.append(Section("Models", [note, models], page_only=True))
    sections += calibration_sections(audit.calibration_before, audit.calibration_after, audit.outcome)
    sections.append(Section("All figures", lambda: [figures_shown(audit.to_frame(), scale)], page_only=True))
    if not audit.is_plain:
        sections.append(Section("All thresholds", lambda: _sweep_shown(audit, scale), page_only=True))
    return Report(
        "Would treating everyone do harm?" if audit.is_plain else "Would this treatment policy do harm?",
        answer(audit),
        sections,
        _tone(audit),
        audit.warnings,
        brief=brief(audit),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=TERMS,
        origin=Origin(seed=audit.seed),
    )


def trial_plot(audit: OPMAudit, ax: Axes | None = None) -> Axes:
    """The outcome change against the share of people treated, with the chosen policy marked."""
    if audit.is_plain:
        return draw_changes(_groups(audit), scale_of(audit), ax)
    return draw_outcome_sweep(audit, scale_of(audit), ax)


view_of.register(OPMAudit, trial_view)
plot_of.register(OPMAudit, trial_plot)


def _tone(audit: OPMAudit) -> Tone:
    if audit.verdict == "harmful" or audit.harmed_groups or audit.harmed_subgroups:
        return "bad"
    if audit.verdict == "unchanged":
        return "neutral"
    doubts = (
        audit.doubtful_groups,
        audit.doubtful_subgroups,
        audit.may_harm_unscored,
        audit.confounders,
        is_in_doubt(audit),
    )
    return "good" if audit.verdict == "beneficial" and not (any(doubts) or advice_on_the_score(audit)) else "caution"


def _groups(audit: OPMAudit) -> pd.DataFrame:
    named = {"Everyone": audit.outcome_change, "Gain treatment": audit.gained, "Lose treatment": audit.lost}
    rows = [(name, each.value, each.low, each.high) for name, each in named.items() if each is not None]
    return pd.DataFrame(rows, columns=["group", *CHANGES])


def _sweep_blocks(audit: OPMAudit, scale: Scale) -> list[Block]:
    caption = (
        "Each point is a threshold. Intervals hold one at a time, so to pick a threshold from these data, certify it "
        "with `margin`."
    )
    blocks: list[Block] = []
    if audit.sweep["net_benefit"].count() > 0:

        def beside_net_benefit(grid: np.ndarray) -> None:
            draw_outcome_sweep(audit, scale, grid[0, 0])
            draw_net_benefit(audit, grid[0, 1])

        caption += " Net benefit judges only the predictions. Where the two disagree, trust the change in outcomes."
        blocks.append(Plot(beside_net_benefit, caption, (9.5, 4), (1, 2)))
    else:
        caption += " Net benefit is not shown, since it needs a binary outcome and a score that is a probability."
        blocks.append(Plot(lambda ax: draw_outcome_sweep(audit, scale, ax), caption, (8, 4)))
    if audit.sweep["auc_after"].count() > 1:
        caption = "The AUC that would be seen after deployment. It can rise under a policy that does harm."
        blocks.append(Plot(lambda ax: draw_auc_sweep(audit, ax), caption, (8, 3.4)))
    return blocks


def _sweep_shown(audit: OPMAudit, scale: Scale) -> list[Block]:
    sweep = audit.sweep.drop(columns="net_benefit_all").dropna(axis="columns", how="all")
    if "also_harmed" in sweep and not sweep["also_harmed"].any():
        sweep = sweep.drop(columns="also_harmed")
    changes = [name for name in (*CHANGES, "net_benefit") if name in sweep]
    note = "Each verdict here is on the average over everyone, which can hide harm to a group."
    if audit.withheld_by:
        note += " None is called beneficial, because a check failed."
    return [note, scale.table(sweep, changes, ["share_treated"])]


def _overlap_section(overlap: Overlap, *, observational: bool) -> Section:
    worst = overlap.balance[["unweighted", "weighted"]].abs().max()
    if not observational:
        table = overlap.balance[["column", "weighted"]].set_axis(["column", "treated minus untreated"], axis="columns")
        line = f"The arms differ in any one column by at most {worst['weighted']:.2f} standard deviations."
        return Section("Balance between the arms", [line, table], page_only=True)
    line = (
        f"The arms differ in any one column by at most {worst['unweighted']:.2f} standard deviations. "
        f"After weighting it is {worst['weighted']:.2f}, and the weighted rows are worth "
        f"{overlap.effective_treated:,.0f} treated and {overlap.effective_untreated:,.0f} untreated people."
    )
    height = max(3.5, 1.2 + 0.25 * len(balance_shown(overlap)))
    blocks: list[Block] = [
        line,
        Plot(
            lambda ax: draw_chances(overlap, ax),
            "Where one arm has nobody, like cannot be compared with like.",
            (8, 3.2),
        ),
        Plot(
            lambda ax: draw_balance(overlap, ax), "Weighting should bring every column into the grey band.", (8, height)
        ),
    ]
    return Section("Overlap and balance", blocks)
