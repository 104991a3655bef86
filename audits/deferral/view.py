"""What the deferral audit says."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.deferral.opening import Opening, threshold_text
from audits.deferral.result import DeferralAudit
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import ends, percent, share_text, typed
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, axes, percent_axis, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = {
    "defer": "To hand a case to a person, so that the classifier does not answer it.",
    "benefit": "A case that the person alone would have got wrong, and the system gets right.",
    "threshold": "How sure the classifier must be to answer. A higher one defers more.",
    "softmax": "The usual way to turn a classifier's raw outputs for one case into probabilities that sum to 1.",
    "nonconformity": "A score of how badly a label fits a case. The likeliest label has the lowest.",
}
_POINTS_DRAWN = 1500


@view_of.register(DeferralAudit)
def deferral_view(audit: DeferralAudit) -> Report:
    opening = Opening(audit)
    evidence: list[Block] = [_policies(opening)]
    if audit.at(-np.inf)[["harm", "benefit"]].to_numpy().any():
        caption = "The more cases are deferred, the less harm and the less benefit. The shading is harm's 95% interval."
        evidence.insert(0, Plot(audit.plot, caption))
    if opening.best is not None:
        evidence.append(audit.guarantee)
    sections = [
        Section("Harm and benefit", evidence),
        Section("Accuracy", partial(_accuracy, opening), page_only=True),
        Section("The data", [opening.words.labels()]),
    ]
    return Report(
        "Would deferral harm?",
        opening.answer(),
        sections,
        opening.advice[0],
        audit.warnings,
        brief=opening.brief(),
        assumptions=audit.assumptions,
        notes=audit.data.notes,
        terms=TERMS | opening.words.terms(),
        for_analyst=opening.for_analyst(),
    )


def _policies(opening: Opening) -> pd.DataFrame:
    audit = opening.audit
    rows = [("never defer", "-", -np.inf), ("always defer", "-", np.inf)]
    low = audit.certificate.low
    if opening.best is not None and opening.threshold is not None and low is not None:
        rows.append(("lowest certified", threshold_text(audit, low), low))
        rows.append(("most accurate certified", opening.threshold, opening.best["threshold"]))
    rows += [("asked about", typed(each) if np.isfinite(each) else "-", each) for each in audit.at()["threshold"]]
    policies, texts, thresholds = zip(*rows, strict=True)
    frame = audit.at(thresholds)
    table = {
        "policy": policies,
        "threshold": texts,
        "deferred": frame["rejection_rate"].map(percent),
        "accuracy": frame["accuracy"].map(percent),
        "harm": frame["harm"].map(percent),
        "95% interval of harm": list(map(ends, frame["harm_low"], frame["harm_high"])),
        "benefit": frame["benefit"].map(percent),
        "certified": frame["certified"],
    }
    if not any(each != "-" for each in texts):
        del table["threshold"]
    return pd.DataFrame(table)


def _accuracy(opening: Opening) -> list[Block]:
    if np.ptp(_traced(opening.audit)["accuracy"]) == 0:
        return []
    caption = f"From the classifier alone, on the left, to {opening.words.people} alone, on the right."
    return [Plot(partial(_plot_accuracy, opening), caption, (8, 3.8))]


@plot_of.register(DeferralAudit)
def deferral_plot(audit: DeferralAudit, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    opening = Opening(audit)
    frame = _traced(audit)
    deferred = frame["rejection_rate"]
    ax.plot(deferred, frame["harm"], color=HARM, label="harm")
    ax.fill_between(deferred, frame["harm_low"], frame["harm_high"], color=HARM, alpha=0.15, linewidth=0)
    ax.plot(deferred, frame["benefit"], color=MAIN, label="benefit")
    alpha = audit.certificate.alpha
    ax.axhline(alpha, color=MUTED, linestyle="--", label=f"the limit, {share_text(alpha)}")
    _along_deferral(opening, ax, "harm")
    ax.set(ylabel=plain(f"share of {opening.words.cases}"), ylim=(0, None))
    return ax


def _plot_accuracy(opening: Opening, ax: Axes) -> None:
    frame = _traced(opening.audit)
    axes(ax).plot(frame["rejection_rate"], frame["accuracy"], color=MAIN, label="together")
    alone = opening.audit.data.success.mean()
    ax.axhline(alone, color=MUTED, linestyle=":", label=plain(f"{opening.words.people} alone"))
    _along_deferral(opening, ax, "accuracy")
    ax.set(ylabel="accuracy")


def _along_deferral(opening: Opening, ax: Axes, column: str) -> None:
    """Name the axes, and mark the certified thresholds and the most accurate of them on the curve of `column`."""
    audit = opening.audit
    if opening.best is not None:
        fewest = audit.at(audit.certificate.low)["rejection_rate"][0]
        if fewest < 1:
            ax.axvspan(fewest, 1, color=SAFE, alpha=0.12, linewidth=0, label="certified")
        label = f"most accurate certified,\n{opening.threshold}"
        ax.plot(opening.best["rejection_rate"], opening.best[column], "o", color="black", clip_on=False, label=label)
    ax.set(xlabel=plain(f"share of {opening.words.cases} deferred"), xlim=(0, 1))
    percent_axis(ax.xaxis, ax.yaxis)
    ax.legend()


def _traced(audit: DeferralAudit) -> pd.DataFrame:
    points = audit.breakpoints()
    drawn = points[np.linspace(0, len(points) - 1, _POINTS_DRAWN).astype(int)]
    marked = [each for each in (audit.best_threshold, audit.certificate.low) if each is not None]
    return audit.at(np.union1d(drawn, marked))
