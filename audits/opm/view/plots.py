"""The pictures of trials and logs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.opm.checks.balance import IMBALANCE
from audits.opm.checks.diagnostics import Overlap
from audits.opm.estimation.accuracy import Calibration
from audits.opm.findings import Findings
from audits.opm.view.rule import capital
from audits.opm.words import Words
from audits.outcomes.plots import MOST_ROWS, axis_label, name_rows, shade_worse
from audits.outcomes.wording import Scale
from scm.report import Plot, Section
from scm.report.numbers import share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PRODUCTS = 4
MOST_POINTS = 500
GREY_BAND = f"Weighting should bring every column into the grey band, within {IMBALANCE} standard deviations."


def share_axis(found: Findings) -> str:
    words = Words.of(found)
    return axis_label(
        f"People {'treated' if words.are_plain else f'given {words.treated}'} under the new policy (%)", 48
    )


def draw_outcome_sweep(found: Findings, scale: Scale, ax: Axes | None = None) -> Axes:
    ax = _along_sweep(found, axes(ax), ["outcome_change", "low", "high"], scale.factor)
    shade_worse(ax, scale.good_outcome, vertical=True)
    ax.set_ylabel(axis_label(scale.axis))
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def draw_auc_sweep(found: Findings, ax: Axes | None = None) -> Axes:
    ax = _along_sweep(found, axes(ax), ["auc_after", "auc_low", "auc_high"], 1)
    if found.auc_before is not None:
        ax.axhline(found.auc_before.value, color=MUTED, linestyle="--", label="Before deployment")
    ax.set_ylabel("AUC after deployment")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def draw_net_benefit(found: Findings, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    sweep = found.sweep
    share = 100 * sweep["share_treated"]
    own = 100 * sweep["net_benefit"]
    chosen = sweep["threshold"] == found.threshold
    words = Words.of(found)
    ax.plot(share, own, ".-", color=SECOND, label="Treating by the score")
    ax.plot(share, 100 * sweep["net_benefit_all"], "--", color=MUTED, label=plain(capital(words.for_all(True))))
    ax.axhline(0, color=MUTED, linewidth=0.8, label=plain(capital(words.for_all(False))))
    if own[chosen].count():
        ax.plot(share[chosen], own[chosen], "o", color="black", label="This policy")
    top = max(own.max(), 1.0)
    ax.set(xlabel=share_axis(found), ylabel="Net benefit (points)", ylim=(min(own.min(), 0) - 0.15 * top, 1.1 * top))
    ax.set_xlim(-5, 105)
    ax.legend(frameon=False)
    return ax


def draw_margin(found: Findings, scale: Scale, ax: Axes | None = None) -> Axes:
    assert found.certificate is not None
    ax = axes(ax)
    certificate = found.certificate
    step = max(len(certificate.shares) // MOST_POINTS, 1)
    ends = np.searchsorted(certificate.thresholds, certificate.ranges).reshape(-1, 2)
    shown = np.union1d(np.arange(0, len(certificate.shares), step), [*ends.ravel(), len(certificate.shares) - 1])
    share = 100 * certificate.shares[shown]
    limit = scale.factor * certificate.worsening[shown]
    allowed = scale.factor * certificate.margin
    ax.plot(share, limit, color=MAIN, label="The most that it could be")
    ax.axhline(allowed, color=HARM, linestyle="--", label="The margin")
    for number, (start, end) in enumerate(100 * certificate.shares[ends]):
        # The edge keeps a single threshold visible.
        ax.axvspan(start, end, color=SAFE, alpha=0.3, linewidth=2, label=None if number else "Certified")
    ax.axvline(100 * found.share_treated, color="black", linewidth=0.8, label="This policy")
    unit = "" if scale.numeric else " (points)"
    ax.set(xlabel=share_axis(found), ylabel=f"How much worse the outcome gets{unit}")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def draw_chances(overlap: Overlap, words: Words, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    counts = overlap.chances
    edges = 100 * np.append(counts["low"], 1)
    for arm, colour in (("untreated", SECOND), ("treated", MAIN)):
        ax.stairs(counts[arm], edges, color=colour, linewidth=2, label=plain(capital(words.people(arm == "treated"))))
    ax.set(xlabel=axis_label(f"Estimated chance of {words.treated} (%)", 60), ylabel="People")
    ax.legend(frameon=False)
    return ax


def balance_shown(overlap: Overlap) -> pd.DataFrame:
    """The columns in which the arms differ most, and the few squares and products that do."""
    shown = []
    for table, count in ((overlap.balance, MOST_ROWS // 2), (overlap.second_order, MOST_PRODUCTS)):
        if table is not None:
            gaps = table[["unweighted", "weighted"]].abs().max(axis="columns")
            shown.append(table.loc[gaps.nlargest(count).index])
    return pd.concat(shown)


def draw_balance(overlap: Overlap, words: Words, ax: Axes | None = None) -> Axes:
    rows = balance_shown(overlap)
    return draw_weighting(rows.assign(column=rows["column"].map(words.terms)), arms_difference(words), ax)


def arms_difference(words: Words) -> str:
    return "Treated minus untreated" if words.are_plain else f"{words.arm(True)} minus {words.arm(False)}"


def draw_weighting(rows: pd.DataFrame, difference: str, ax: Axes | None = None) -> Axes:
    """The `difference` in each of the `rows`' columns, as recorded and after weighting."""
    ax = axes(ax)
    places = np.arange(len(rows))
    ax.axvspan(-IMBALANCE, IMBALANCE, color=MUTED, alpha=0.15, linewidth=0)
    ax.plot(rows["unweighted"], places, "x", color=SECOND, zorder=3, label="As recorded")
    ax.plot(rows["weighted"], places, "o", color=MAIN, label="After weighting")
    name_rows(ax, rows["column"])
    ax.set_xlabel(axis_label(f"{difference} (standard deviations)", 60))
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def calibration_sections(periods: Mapping[str, Calibration | None], outcome: str, score: str) -> list[Section]:
    """`periods` has the calibration before and then after, each under its entry in the legend."""
    before, after = periods.values()
    if before is None or len(before.bands) < 2:
        return []
    heading = "Outcomes by score"
    caption = "Each dot is the outcome among people with like scores, and the shading its interval."
    if before.gap is not None:
        heading = "Calibration"
        caption += (
            " A model that is calibrated both before and after deployment has changed nothing, so a loss of "
            "calibration is neither good nor bad news in itself."
        )
    shown = {name: each for name, each in periods.items() if each is not None}
    if after is not None and after.bands.equals(before.bands):
        shown = {"Before and after": before}
    plot = Plot(lambda ax: _calibration(shown, outcome, score, ax), caption, (8, 4))
    return [Section(heading, [plot], page_only=True)]


def _calibration(periods: Mapping[str, Calibration], outcome: str, score: str, ax: Axes) -> None:
    ax = axes(ax)
    is_probability = next(iter(periods.values())).gap is not None
    for (name, found), colour, style in zip(periods.items(), (MAIN, SECOND), ("o-", ".--"), strict=False):
        bands = found.bands
        mean = bands["score"] * (100 if is_probability else 1)
        ax.fill_between(mean, 100 * bands["low"], 100 * bands["high"], color=colour, alpha=0.15, linewidth=0)
        ax.plot(mean, 100 * bands["observed"], style, color=colour, label=name)
    ax.set(xlabel=axis_label(f"Mean {score}", 60), ylabel=axis_label(f"Rate of {outcome} (%)"))
    if is_probability:
        ax.plot(ax.get_xlim(), ax.get_xlim(), color=MUTED, linestyle="--", linewidth=0.8, label="Calibrated")
        ax.set_xlabel(axis_label(f"Mean {score}, as a chance (%)", 60))
    ax.legend(frameon=False)


def _along_sweep(found: Findings, ax: Axes, columns: list[str], factor: float) -> Axes:
    share = 100 * found.sweep["share_treated"]
    value, low, high = (factor * found.sweep[name] for name in columns)
    chosen = found.sweep["threshold"] == found.threshold
    level = found.outcome_change.level if columns[0] == "outcome_change" else found.level
    label = f"{share_text(level, 4)} interval"
    if (found.sweep["verdict"] == "unidentified").any() and columns[0] == "outcome_change":
        label += ", or bounds"
    ax.fill_between(share, low, high, color=MAIN, alpha=0.2, linewidth=0, label=label)
    if value.count():
        ax.plot(share, value, ".-" if value.count() > 1 else ".", color=MAIN, label="Estimate")
    if value[chosen].count():
        ax.vlines(share[chosen], low[chosen], high[chosen], color="black", linewidth=1)
        ax.plot(share[chosen], value[chosen], "o", color="black", label="This policy")
    elif low[chosen].count():
        ax.vlines(share[chosen], low[chosen], high[chosen], color="black", linewidth=1.5, label="This policy")
    ax.set(xlabel=share_axis(found), xlim=(-5, 105))
    return ax
