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
from scm.report import Block, Brief, Plot, Report, Section, readable
from scm.report.numbers import fixed, percent, ranged
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


BOUND_NAMES = {"harm_lower": "identified harm", "harm_upper": "upper bound", "harm_upper_paper": "paper's upper bound"}
_BRIEF = Brief(
    harm="A case or a patient that would have gone well without the model, and goes badly with it.",
    compared_with="The same people with no model: experts who answer alone, and patients who get the usual care.",
    rests_on="Simulation. The truth is known here, so it can stand beside what an audit of the data would say.",
    next_step="Run `causal-harm examples FOLDER` for small files to audit, and then audit your own data.",
)
_TERMS = {
    "point": "A percentage point: from 50% to 51% is one point.",
    "threshold": "The cut-off that turns a model's scores into decisions.",
}


def draw_experts(stop: SetsStop, grid: np.ndarray) -> None:
    top = 105 * max(curve["true_harm"].max() for curve in stop.curves.values())
    for ax, (title, curve) in zip(grid.flat, stop.curves.items(), strict=True):
        for (column, label), colour in zip(BOUND_NAMES.items(), (MAIN, SECOND, MUTED), strict=True):
            axes(ax).plot(curve.index, 100 * curve[column], color=colour, label=label)
        ax.plot(curve.index, 100 * curve["true_harm"], "o", markersize=4, color=HARM, label="true harm")
        ax.set(title=title, xlabel="threshold", ylabel="cases harmed (%)", ylim=(0, top))
    grid[0, 0].legend(fontsize=9)


def draw_policies(stop: OPMStop, grid: np.ndarray) -> None:
    left, right = map(axes, grid.flat)
    table = stop.table
    left.bar(table["policy"], table["auc_after"] - table["auc_before"], 0.5, color=MUTED)
    right.vlines(table["policy"], 100 * table["low"], 100 * table["high"], color=MAIN)
    right.plot(table["policy"], 100 * table["audited_change"], "o", color=MAIN, label="audit, with its 95% interval")
    right.plot(table["policy"], 100 * table["true_change"], "_", color=HARM, markersize=40, label="truth")
    for ax, title in ((left, "change in AUC"), (right, "change in survival (points)")):
        ax.axhline(0, color=MUTED, linewidth=0.8)
        ax.set(ylabel=title, xlim=(-0.6, 1.6))
    right.legend(fontsize=9, markerscale=0.5)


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
    harms = tour.sets.table["true_harm"]
    lost = -100 * tour.opm.table["true_change"].min()
    answer = (
        "It can, and the model's accuracy does not tell. In these simulated worlds the same prediction sets harm from "
        f"{percent(harms.min())} to {percent(harms.max())} of cases, depending on how people use them. A treatment "
        f"policy raises its model's AUC while it lowers survival by {fixed(lost, '.0f')} points. Each audit finds the "
        "harm where its assumption holds."
    )
    return Report(
        "Would deploying this model hurt people who would have been fine without it?",
        answer,
        [_sets_section(tour.sets), _opm_section(tour.opm), _deferral_section(tour.deferral)],
        brief=_BRIEF,
        assumptions=ASSUMPTIONS,
        terms=_TERMS,
    )


@plot_of.register(Tour)
def _plot(tour: Tour, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    draw_handovers(tour.deferral, ax)
    return ax


def _sets_section(stop: SetsStop) -> Section:
    table = readable(stop.table, shares=["true_harm", "error", *BOUNDS])
    names = {column.replace("_", " "): name for column, name in BOUND_NAMES.items()} | {"error": "standard error"}
    blocks: list[Block] = [
        "Three simulated experts, equally accurate alone, must each answer from a prediction set: the classifier's top "
        f"label, and every label with a score of at least {percent(1 - SHOWN, 0)} (a threshold of {SHOWN}). Harm is a "
        f"case that they get right alone and wrong with the set. The audit sees only unaided answers, to "
        f"{SETS_UNITS:,} cases. From these it identifies some harm, and puts an upper bound on all of it.",
        table.rename(columns=names),
        "The first expert ranks the labels once, which gives counterfactual monotonicity. The second thinks afresh for "
        "each set, which leaves only interventional monotonicity. A narrowed set misleads the third, so neither holds. "
        "Their unaided answers look alike: the assumption decides the answer.",
        Plot(partial(draw_experts, stop), "True harm beside what the audit can say.", (9.5, 3.6), (1, 3)),
    ]
    return Section("Prediction sets", blocks)


def _opm_section(stop: OPMStop) -> Section:
    table = readable(stop.table.drop(columns="misses"), changes=["true_change", "audited_change", "low", "high"])
    blocks: list[Block] = [
        "A model predicts survival, and comes to decide who is treated. Radiotherapy is withdrawn from those with a "
        "poor outlook, who are the ones it helped; a preventive drug is newly given to them. The audit sees a "
        f"simulated randomised trial of {PATIENTS:,} patients. It estimates the change in survival, in points, with a "
        "95% interval from low to high.",
        table,
        "The harmful policy is the one whose AUC rises: a self-fulfilling prophecy. AUC alone cannot tell.",
        Plot(partial(draw_policies, stop), "AUC and survival move in opposite directions.", (9, 3.2), (1, 2)),
    ]
    for policy, repeats in stop.repeats.items():
        rate = stop.miss_rate(policy)
        blocks += [
            f"The interval for {policy} misses the truth. A 95% interval should do so by chance in one trial of "
            f"twenty. In {REPEATS} more simulated trials it missed {repeats['misses'].sum()} times, which is "
            f"{ranged(rate, '.1%')}.",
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
        readable(stop.table, shares=["deferred", "audited_harm", "true_harm"]),
        "That is exact if being handed a case changes nothing. If the handover rattles the person, there is harm that "
        "the audit cannot see.",
        Plot(partial(draw_handovers, stop), "The same audit, for two people who answer alike when alone.", (8, 3.4)),
    ]
    return Section("An abstaining classifier", blocks)
