"""What the audit of a treatment policy says, as text and as a page."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.opm.checks.caveats import auc_remarks
from audits.opm.checks.diagnostics import Overlap
from audits.opm.checks.listed import SUPPORT
from audits.opm.rest import GROUPS
from audits.opm.result import OPMAudit, figure_table
from audits.opm.view.advice import ADVICE_ON_UNJUDGED, for_analyst, is_in_doubt
from audits.opm.view.brief import brief
from audits.opm.view.lottery import advice_on_the_score, lottery_section
from audits.opm.view.outcomes import others_section
from audits.opm.view.people import subgroups_section, target_section, unscored_section
from audits.opm.view.plots import (
    GREY_BAND,
    arms_difference,
    balance_shown,
    calibration_sections,
    draw_auc_sweep,
    draw_balance,
    draw_chances,
    draw_margin,
    draw_net_benefit,
    draw_outcome_sweep,
)
from audits.opm.view.rule import capital, rounded_down, score_just_above, score_name, shortened
from audits.opm.view.trial_wording import against_rival, answer, certified, findings
from audits.opm.view.unjudged import unjudged_section
from audits.opm.view.wording import CHANGES, POLICY_TERMS, figures_note, figures_shown, scale_of, verdicts_shown
from audits.opm.words import Words
from audits.outcomes.plots import changes_plot, draw_changes
from audits.outcomes.wording import Scale
from scm.report import Block, Plot, Report, Section, Tone, fixed
from scm.report.parts import Origin
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def trial_view(audit: OPMAudit) -> Report:
    scale = scale_of(audit)
    words = Words.of(audit)
    sections = [Section("Findings", [findings(audit)]), *unjudged_section(audit)]
    sections += [*others_section(audit), *lottery_section(audit), *unscored_section(audit), *target_section(audit)]
    if audit.rest is not None or (audit.gained is not None and audit.lost is not None):
        sections.append(Section("Who gains and who loses", [changes_plot(_groups(audit), scale)], page_only=True))
    if audit.certificate is not None:
        plot = Plot(lambda ax: draw_margin(audit, scale, ax), "The limit holds at all thresholds at once.", (8, 3.8))
        plots = [] if audit.withheld_by or len(audit.certificate.thresholds) < 2 else [plot]
        heading = "The margin" if audit.is_plain else "Choosing a threshold"
        sections.append(Section(heading, [certified(audit, audit.certificate), *plots]))
    if audit.versus is not None:
        sections.append(Section(f"Against {audit.naming(audit.versus.score)}", [against_rival(audit)]))
    sections += subgroups_section(audit)
    if not audit.is_plain:
        sections.append(Section("Outcomes at other thresholds", lambda: _sweep_blocks(audit, scale), page_only=True))
    if audit.overlap is not None and len(audit.overlap.balance):
        sections.append(_overlap_section(audit.overlap, words, observational=bool(audit.confounders)))
    if audit.models:
        models = [f"{_model_name(name, words)}: {model}." for name, model in audit.models.items()]
        note = "Each built-in model is the candidate that fitted held-out rows best."
        sections.append(Section("Models", [note, models], page_only=True))
    periods = {"Without the policy": audit.calibration_before, "With the policy": audit.calibration_after}
    sections += calibration_sections(periods, words.outcome, score_name(audit))
    sections.append(Section("All figures", lambda: _all_figures(audit, scale), page_only=True))
    if not audit.is_plain:
        sections.append(Section("All thresholds", lambda: _sweep_shown(audit), page_only=True))
    return Report(
        f"Would {words.for_all(True)} do harm?" if audit.is_plain else "Would this treatment policy do harm?",
        answer(audit),
        sections,
        _tone(audit),
        list(_warnings(audit)),
        brief=brief(audit),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=POLICY_TERMS,
        origin=Origin(seed=audit.seed),
        for_analyst=list(for_analyst(audit)),
    )


def trial_plot(audit: OPMAudit, ax: Axes | None = None) -> Axes:
    """The outcome change against the share of people treated, with the chosen policy marked."""
    if audit.is_plain:
        return draw_changes(_groups(audit), scale_of(audit), ax)
    return draw_outcome_sweep(audit, scale_of(audit), ax)


view_of.register(OPMAudit, trial_view)
plot_of.register(OPMAudit, trial_plot)


def _warnings(audit: OPMAudit) -> Iterator[str]:
    """Those that the first box does not already give. A check that withholds the answer takes its place for advice."""
    in_the_box = [*auc_remarks(audit), *(check.detail for check in audit.checks if check.name == SUPPORT)]
    if audit.unsupported and audit.withheld_by:
        yield ADVICE_ON_UNJUDGED
    yield from (each for each in audit.warnings if each not in in_the_box)


def _tone(audit: OPMAudit) -> Tone:
    if "harmful" in (audit.verdict, audit.rest_verdict) or audit.harmed_groups or audit.harmed_subgroups:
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
    words = Words.of(audit)
    named = {"Everyone": audit.outcome_change} | {capital(words.change(name)): getattr(audit, name) for name in GROUPS}
    if audit.rest is not None:
        named["Change, and can be judged"] = audit.rest.outcome_change
    rows = [(name, each.value, each.low, each.high) for name, each in named.items() if each is not None]
    return pd.DataFrame(rows, columns=["group", *CHANGES])


def _model_name(name: str, words: Words) -> str:
    return capital(name.replace("the untreated", words.people(False)).replace("the treated", words.people(True)))


def _all_figures(audit: OPMAudit, scale: Scale) -> list[Block]:
    words = Words.of(audit)
    figures = audit.to_frame()
    if audit.rest is not None:
        figures = pd.concat([figures, figure_table({"rest": audit.rest.outcome_change})])
    labels = {name: f"change in those who {words.change(name)}" for name in GROUPS}
    labels |= {f"against_{name}": f"against {words.for_all(name == 'everyone')}" for name in ("everyone", "nobody")}
    labels |= {
        f"changed_group_{when}": f"those whose treatment changes, {when}" for when in ("before", "after", "change")
    }
    labels |= {
        "supported_change": "change if those who cannot be judged keep their care",
        "rest": "change in those who change and can be judged",
        "competing_change": "change in competing events",
        "combined_change": "change in either event",
        "against_lottery": "against a lottery",
    }
    return [figures_note(scale, figures), figures_shown(figures, scale, labels)]


def _sweep_blocks(audit: OPMAudit, scale: Scale) -> list[Block]:
    if len(audit.sweep) < 2 or not audit.sweep[CHANGES].fillna(0).to_numpy().any():
        return []
    caption = (
        f"Each point is a threshold on {score_name(audit)}. Intervals hold one at a time, so they do not vouch for a "
        "threshold that is picked from this plot."
    )
    if audit.certificate is None:
        caption += " To pick a threshold, use `margin`."
    blocks: list[Block] = []
    if audit.sweep["net_benefit"].count() > 1:

        def beside_net_benefit(grid: np.ndarray) -> None:
            draw_outcome_sweep(audit, scale, grid[0, 0])
            draw_net_benefit(audit, grid[0, 1])

        caption += " Net benefit judges only the predictions. Where the two disagree, trust the change in outcomes."
        blocks.append(Plot(beside_net_benefit, caption, (9.5, 4), (1, 2)))
    else:
        blocks.append(Plot(lambda ax: draw_outcome_sweep(audit, scale, ax), caption, (8, 4)))
    if audit.sweep["auc_after"].nunique() > 1:
        caption = "The AUC that would be seen after deployment. It can rise under a policy that does harm."
        blocks.append(Plot(lambda ax: draw_auc_sweep(audit, ax), caption, (8, 3.4)))
    return blocks


def _sweep_shown(audit: OPMAudit) -> list[Block]:
    sweep = audit.sweep.drop(columns="net_benefit_all").dropna(axis="columns", how="all")
    aucs = [name for name in ("auc_after", "auc_low", "auc_high") if name in sweep]
    sweep = sweep.assign(**{name: ["-" if np.isnan(each) else fixed(each) for each in sweep[name]] for name in aucs})
    sweep["threshold"] = [_threshold_cell(audit, each) for each in sweep["threshold"]]
    changes = [name for name in (*CHANGES, "net_benefit") if name in sweep]
    note = f"These are thresholds on {score_name(audit)}. Each verdict here is on the average over everyone, which can "
    note += "hide harm to a group."
    if audit.withheld_by:
        note += " None is called beneficial, because a check failed."
    return [note, verdicts_shown(audit, sweep, changes)]


def _threshold_cell(audit: OPMAudit, threshold: float) -> str:
    lowest = score_just_above(threshold, [audit.lowest_score])
    return shortened(audit, threshold, 6) if lowest is None else f"below {rounded_down(lowest)}"


def _overlap_section(overlap: Overlap, words: Words, *, observational: bool) -> Section:
    worst = overlap.balance[["unweighted", "weighted"]].abs().max()
    if not observational:
        gaps = [fixed(each, "+.2f") for each in overlap.balance["weighted"]]
        heading = f"{arms_difference(words)} (standard deviations)"
        table = pd.DataFrame({"column": overlap.balance["column"].map(words.terms), heading: gaps})
        line = f"The arms differ in any one column by at most {worst['weighted']:.2f} standard deviations."
        return Section("Balance between the arms", [line, table], page_only=True)
    line = (
        f"Squares and products aside, the arms differ in a column by at most {worst['unweighted']:.2f} standard "
        "deviations. "
        f"After weighting it is {worst['weighted']:.2f}, and the weighted rows are worth "
        f"{overlap.effective_treated:,.0f} people with {words.arm(True)} and {overlap.effective_untreated:,.0f} with "
        f"{words.arm(False)}."
    )
    height = max(3.5, 1.2 + 0.25 * len(balance_shown(overlap)))
    blocks: list[Block] = [
        line,
        Plot(
            lambda ax: draw_chances(overlap, words, ax),
            "Where one arm has nobody, like cannot be compared with like.",
            (8, 3.2),
        ),
        Plot(lambda ax: draw_balance(overlap, words, ax), GREY_BAND, (8, height)),
    ]
    return Section("Overlap and balance", blocks)
