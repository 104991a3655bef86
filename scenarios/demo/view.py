"""What the tour says, and its pictures."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scenarios.demo.tour import (
    ALPHA,
    ASSUMPTIONS,
    BOUNDS,
    HANDOVER_EFFECTS,
    PATIENTS,
    REPEATS,
    SETS_UNITS,
    SHOWN,
    DeferralStop,
    OPMStop,
    SetsStop,
    Tour,
)
from scm.opm.exact.wording import TERMS
from scm.report import Block, Brief, Plot, Report, Section, readable
from scm.report.numbers import banded, fixed, in_points, percent
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


BOUND_NAMES = {"harm_lower": "identified harm", "harm_upper": "upper bound", "harm_upper_paper": "paper's upper bound"}
EXPERT_NAMES = {"shared noise": "ranks once", "fresh noise": "thinks afresh", "misled": "misled"}
_TERMS = {
    "threshold": "The cut-off that turns a model's scores into decisions.",
    "self-fulfilling": TERMS["self-fulfilling"],
    "deferred": "Handed to the person, and not answered by the classifier.",
    "verdict": "Harmful or beneficial if the audit's whole interval is on that side of zero, and else inconclusive.",
}


def draw_experts(stop: SetsStop, grid: np.ndarray) -> None:
    top = 105 * max(curve["true_harm"].max() for curve in stop.curves.values())
    for ax, (title, curve) in zip(grid.flat, stop.curves.items(), strict=True):
        for (column, label), colour in zip(BOUND_NAMES.items(), (MAIN, SECOND, MUTED), strict=True):
            axes(ax).plot(curve.index, 100 * curve[column], color=colour, label=label)
        ax.plot(curve.index, 100 * curve["true_harm"], "o", markersize=4, color=HARM, label="true harm")
        ax.set(title=EXPERT_NAMES[title], xlabel="threshold", ylabel="cases harmed (%)", ylim=(0, top))
    grid[0, 0].legend(fontsize=9)


def draw_policies(stop: OPMStop, grid: np.ndarray) -> None:
    left, right = map(axes, grid.flat)
    table = stop.table
    left.bar(table["policy"], table["auc_after"] - table["auc_before"], 0.5, color=MUTED)
    right.vlines(table["policy"], 100 * table["low"], 100 * table["high"], color=MAIN, label="95% interval")
    right.plot(table["policy"], 100 * table["audited_change"], "o", color=MAIN, label="audit's estimate")
    right.plot(table["policy"], 100 * table["true_change"], "_", color=HARM, markersize=28, label="truth")
    for ax, title in ((left, "change in AUC"), (right, "change in survival (points)")):
        ax.axhline(0, color=MUTED, linewidth=0.8)
        ax.set(ylabel=title, xlim=(-0.6, 1.6))
    right.legend(fontsize=9)


def draw_repeats(repeats: pd.DataFrame, ax: Axes) -> None:
    ax = axes(ax)
    for misses, colour, label in ((False, MUTED, "holds the truth"), (True, HARM, "misses it")):
        rows = repeats[repeats["misses"] == misses]
        ax.vlines(rows.index + 1, 100 * rows["low"], 100 * rows["high"], color=colour, linewidth=1, label=label)
    ax.axhline(100 * repeats["true_change"].iloc[0], color=MAIN, label="truth")
    ax.set(xlabel="simulated trial", ylabel="change in survival (points)")
    ax.legend(fontsize=9, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)


def draw_handovers(stop: DeferralStop, ax: Axes) -> None:
    curve = 100 * stop.curve
    axes(ax).plot(curve["deferred"], curve["audited_harm"], color=MAIN, label="audited harm")
    for name, colour in zip(HANDOVER_EFFECTS, (SAFE, HARM), strict=True):
        ax.plot(curve["deferred"], curve[name], "o", color=colour, label=f"true harm, {name}")
    ax.set(xlabel="cases deferred to the person (%)", ylabel="cases harmed (%)")
    ax.legend(fontsize=9)


@view_of.register(Tour)
def _view(tour: Tour) -> Report:
    answer = (
        "It can, and the model's accuracy does not tell. In these simulated worlds, each audit finds or bounds the "
        "harm where its assumption holds, such as that a shorter list of answers never misleads an expert. Where "
        "that fails, the audit can miss harm and give no sign of it."
    )
    return Report(
        "Would deploying this model hurt people who would have been fine without it?",
        answer,
        [_sets_section(tour.sets), _opm_section(tour.opm), _deferral_section(tour.deferral)],
        brief=_brief(tour),
        assumptions=ASSUMPTIONS,
        terms=_TERMS,
        for_analyst=["`causal-harm examples FOLDER` writes a small file for each audit, and shows how to run it."],
    )


def _brief(tour: Tour) -> Brief:
    sets = tour.sets.table["true_harm"]
    deferral = tour.deferral.table["true_harm"]
    worst = tour.opm.table.sort_values("true_change").iloc[0]
    return Brief(
        tested=(
            "Prediction sets from which experts must answer, two policies that treat by predicted survival, and a "
            "classifier that hands its doubtful cases to a person."
        ),
        compared_with="The same people with no model: experts who answer alone, and patients who get the usual care.",
        who=(
            f"The sets harm {percent(sets.min())} to {percent(sets.max())} of cases and the classifier "
            f"{percent(deferral.min())} to {percent(deferral.max())}, depending on how people react. One policy "
            "withholds radiotherapy from patients with a poor outlook, and so lowers overall survival by "
            f"{in_points(-worst['true_change'], '.0f')} points."
        ),
        harm="A case or a patient that would have gone well without the model, and goes badly with it.",
        accuracy=(
            f"Withholding radiotherapy raises AUC from {fixed(worst['auc_before'])} to {fixed(worst['auc_after'])}, "
            "so the model looks better."
        ),
        rests_on="Simulation. The true harm is known here, so each audit's answer can be checked against it.",
        next_step="Audit your own model before you deploy it. The audit's report says what it assumes.",
    )


@plot_of.register(Tour)
def _plot(tour: Tour, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    draw_handovers(tour.deferral, ax)
    return ax


def _in_percent(table: pd.DataFrame, columns: list[str]) -> dict[str, pd.Series[str]]:
    """These columns under their readable names, with the one decimal that the first box has."""
    return {name.replace("_", " "): table[name].map(percent) for name in columns}


def _sets_section(stop: SetsStop) -> Section:
    table = readable(stop.table, shares=["error"]).assign(**_in_percent(stop.table, ["true_harm", *BOUNDS]))
    table["expert"] = table["expert"].map(EXPERT_NAMES)
    names = {column.replace("_", " "): name for column, name in BOUND_NAMES.items()} | {"error": "standard error"}
    blocks: list[Block] = [
        "Three simulated experts, equally accurate alone, must each answer from a prediction set: the classifier's top "
        f"label, and every label with a score of at least {percent(1 - SHOWN, 0)}. Harm is a "
        f"case that they get right alone and wrong with the set. The audit sees only unaided answers, to "
        f"{SETS_UNITS:,} cases. From these it identifies some harm, and puts an upper bound on all of it.",
        table.rename(columns=names),
        [
            "The identified harm is the cases that were right alone and whose set leaves the true label out. The first "
            "expert ranks the labels once and takes the best on offer, so nothing else can go wrong. That is "
            "counterfactual monotonicity.",
            "The second expert thinks afresh for each set, and so sometimes drops a right answer that is still on "
            "offer. Their chance of being right never falls, which is interventional monotonicity. Such slips then "
            "cannot outnumber the wrong answers given alone, and that gives the upper bound.",
            "A narrowed set misleads the third expert, so neither assumption holds, and neither does the upper bound.",
            "The paper's upper bound, that of Straitouri and others, is wider. It also allows for slips where the set "
            "has one label or all of them, and none can happen there.",
        ],
        "The three experts' unaided answers look alike, so the assumption decides the answer.",
        Plot(
            partial(draw_experts, stop),
            "True harm beside what the audit can say. A higher threshold gives larger sets. Only at exactly 1 do "
            "they hold every label, so that true harm drops to none. The paper's bound does not drop with it.",
            (9.5, 3.6),
            (1, 3),
        ),
    ]
    return Section("Prediction sets", blocks)


def _opm_section(stop: OPMStop) -> Section:
    changes = ["true_change", "audited_change", "low", "high"]
    aucs = {name: stop.table[name].map(fixed) for name in ("auc_before", "auc_after")}
    table = readable(stop.table.drop(columns="misses").assign(**aucs), changes=changes)
    table = table.rename(columns={name: f"{name} (points)" for name in ("true change", "audited change")})
    blocks: list[Block] = [
        "A model predicts survival, and comes to decide who is treated. Radiotherapy is withdrawn from those with a "
        "poor outlook, who are the ones it helped; a preventive drug is newly given to them. The audit sees a "
        f"simulated randomised trial of {PATIENTS:,} patients. It estimates the change in survival, in points, with a "
        "95% interval from low to high.",
        table,
        "The harmful policy is the one whose AUC rises: a self-fulfilling prophecy. Withdrawing radiotherapy makes a "
        "poor outlook come true, so the scores rank patients better. Prevention brings those with a poor outlook "
        "closer to the rest, so the scores rank them worse.",
        Plot(partial(draw_policies, stop), "AUC and survival move in opposite directions.", (9, 3.2), (1, 2)),
    ]
    for policy, repeats in stop.repeats.items():
        rate = stop.miss_rate(policy)
        blocks += [
            f"The interval for {policy} misses the truth. A 95% interval should do so by chance in one trial of "
            f"twenty. In {REPEATS} more simulated trials it missed {repeats['misses'].sum()} times, which is "
            f"{banded(rate.value, rate.low, rate.high)}.",
            Plot(partial(draw_repeats, repeats), f"The interval for {policy} in {REPEATS} more trials.", (9, 3.2)),
        ]
    if not stop.repeats:
        blocks.append("Both intervals hold the truth. By chance, each would miss it in one trial of twenty.")
    return Section("Treatment by predicted outcome", blocks)


def _deferral_section(stop: DeferralStop) -> Section:
    blocks: list[Block] = [
        "A classifier answers what it is sure of, and a person gets the rest. Harm is a case that the person alone "
        "would have got right and the system gets wrong. The audit finds the lowest threshold of confidence that keeps "
        f"harm within {percent(ALPHA, 0)}.",
        readable(stop.table).assign(**_in_percent(stop.table, ["deferred", "audited_harm", "true_harm"])),
        "The audit counts the cases that the classifier answers wrongly and the person had right. That is all of the "
        "harm if being handed a case changes nothing. If the handover rattles the person, they also lose cases that "
        "they had right alone, and answers given alone cannot show it.",
        Plot(partial(draw_handovers, stop), "The same audit, for two people who answer alike when alone.", (8, 3.4)),
    ]
    return Section("An abstaining classifier", blocks)
