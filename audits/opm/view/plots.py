"""The pictures of trials and logs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.opm.checks.balance import IMBALANCE
from audits.opm.checks.diagnostics import Overlap
from audits.opm.estimation.accuracy import Calibration
from audits.opm.findings import Findings
from audits.outcomes.plots import MOST_ROWS, name_rows, shade_worse
from audits.outcomes.wording import Scale
from scm.report import Plot, Section
from scm.report.numbers import share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PRODUCTS = 4
MOST_POINTS = 500
SHARE_AXIS = "People treated under the new policy (%)"


def draw_outcome_sweep(found: Findings, scale: Scale, ax: Axes | None = None) -> Axes:
    ax = _along_sweep(found, axes(ax), ["outcome_change", "low", "high"], scale.factor)
    shade_worse(ax, scale.good_outcome, vertical=True)
    ax.set_ylabel(plain(scale.axis))
    ax.legend(frameon=False)
    return ax


def draw_auc_sweep(found: Findings, ax: Axes | None = None) -> Axes:
    ax = _along_sweep(found, axes(ax), ["auc_after", "auc_low", "auc_high"], 1)
    if found.auc_before is not None:
        ax.axhline(found.auc_before.value, color=MUTED, linestyle="--", label="Before deployment")
    ax.set_ylabel("AUC after deployment")
    ax.legend(frameon=False)
    return ax


def draw_net_benefit(found: Findings, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    sweep = found.sweep
    share = 100 * sweep["share_treated"]
    own = 100 * sweep["net_benefit"]
    chosen = sweep["threshold"] == found.threshold
    ax.plot(share, own, ".-", color=SECOND, label="Treating by the score")
    ax.plot(share, 100 * sweep["net_benefit_all"], "--", color=MUTED, label="Treating everyone")
    ax.axhline(0, color=MUTED, linewidth=0.8, label="Treating nobody")
    ax.plot(share[chosen], own[chosen], "o", color="black", label="This policy")
    top = max(own.max(), 1.0)
    ax.set(xlabel=SHARE_AXIS, ylabel="Net benefit (points)", ylim=(min(own.min(), 0) - 0.15 * top, 1.1 * top))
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
    ax.set(xlabel=SHARE_AXIS, ylabel=f"How much worse the outcome gets{unit}")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def draw_chances(overlap: Overlap, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    counts = overlap.chances
    edges = 100 * np.append(counts["low"], 1)
    for arm, colour in (("untreated", SECOND), ("treated", MAIN)):
        ax.stairs(counts[arm], edges, color=colour, fill=True, alpha=0.5, label=arm.capitalize())
    ax.set(xlabel="Estimated chance of treatment (%)", ylabel="People")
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


def draw_balance(overlap: Overlap, ax: Axes | None = None) -> Axes:
    return draw_weighting(balance_shown(overlap), "Treated minus untreated", ax)


def draw_weighting(rows: pd.DataFrame, difference: str, ax: Axes | None = None) -> Axes:
    """The `difference` in each of the `rows`' columns, as recorded and after weighting."""
    ax = axes(ax)
    places = np.arange(len(rows))
    ax.axvspan(-IMBALANCE, IMBALANCE, color=MUTED, alpha=0.15, linewidth=0)
    ax.plot(rows["unweighted"], places, "x", color=SECOND, label="As recorded")
    ax.plot(rows["weighted"], places, "o", color=MAIN, label="After weighting")
    name_rows(ax, rows["column"])
    ax.set_xlabel(f"{difference} (standard deviations)")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def calibration_sections(before: Calibration | None, after: Calibration | None, outcome: str) -> list[Section]:
    if before is None:
        return []
    heading = "Outcomes by score"
    caption = "Outcomes in each band of the score."
    if before.gap is not None:
        heading = "Calibration"
        caption += (
            " A model that is calibrated both before and after deployment has changed nothing, so a loss of "
            "calibration is neither good nor bad news in itself."
        )
    plot = Plot(lambda ax: _calibration(before, after, outcome, ax), caption, (8, 4))
    return [Section(heading, [plot], page_only=True)]


def _calibration(before: Calibration, after: Calibration | None, outcome: str, ax: Axes) -> None:
    ax = axes(ax)
    is_probability = before.gap is not None
    for name, found, colour in (("Before", before, MAIN), ("After", after, SECOND)):
        if found is not None:
            bands = found.bands
            score = bands["score"] * (100 if is_probability else 1)
            ax.fill_between(score, 100 * bands["low"], 100 * bands["high"], color=colour, alpha=0.15, linewidth=0)
            ax.plot(score, 100 * bands["observed"], "o-", color=colour, label=name)
    ax.set(xlabel="Mean score in the band", ylabel=f"Rate of {plain(outcome)} (%)")
    if is_probability:
        ax.plot(ax.get_xlim(), ax.get_xlim(), color=MUTED, linestyle="--", linewidth=0.8, label="Calibrated")
        ax.set_xlabel("Mean score in the band (%)")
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
    ax.plot(share, value, ".-", color=MAIN)
    ax.vlines(share[chosen], low[chosen], high[chosen], color="black", linewidth=1)
    ax.plot(share[chosen], value[chosen], "o", color="black", label="This policy")
    ax.set(xlabel=SHARE_AXIS, xlim=(-5, 105))
    return ax
