"""The pictures of an advice audit."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from audits.advice.effects import Effects
from audits.advice.result import AdviceAudit
from audits.advice.rule import advised, confidence_name, highest_refused, threshold_text
from scm.estimate import Estimate
from scm.report.numbers import share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, axes, plain
from scm.result import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 40
SHORT_NAMES = {
    "none": "no assumption",
    "none_by_advice": "none, split by advice",
    "right_advice_never_harms": "right advice never harms",
    "advice_decides_direction": "and wrong never helps",
    "one_direction": "one direction only",
    "independent": "independent answers",
}


@plot_of.register(AdviceAudit)
def bounds_beside_harm(audit: AdviceAudit, ax: Axes | None = None) -> Axes:
    """What each assumption says of harm without the pairing, and the harm that the pairing shows."""
    ax = axes(ax)
    places = np.arange(len(audit.bounds))
    lows = 100 * np.array([each.low for each in audit.bounds.values()])
    highs = 100 * np.array([each.high for each in audit.bounds.values()])
    intervals = 100 * np.array([each.interval for each in audit.bounds.values()])
    ax.hlines(places, intervals[:, 0], intervals[:, 1], color=MUTED, linewidth=1.2, label="with chance, 95%")
    ax.hlines(places, lows, highs, color=MAIN, linewidth=6, label="bounds without the pairing")
    ax.plot([*lows, *highs], [*places, *places], "|", color=MAIN, markersize=12, markeredgewidth=2)
    if audit.harm is not None:
        ax.axvline(100 * audit.harm.value, color=HARM, label="observed harm")
        low, high = 100 * audit.harm.low, 100 * audit.harm.high
        ax.axvspan(low, high, color=HARM, alpha=0.15, linewidth=0, label="its 95% interval")
    ax.set_yticks(places, [SHORT_NAMES[name] for name in audit.bounds])
    ax.set(xlabel="harm (% of answers)", ylim=(len(places) - 0.4, -0.6))
    _legend(ax, 2)
    return ax


def effects_of_parts(parts: dict[str, Effects], ax: Axes, called: Callable[[str], str] = str) -> None:
    """Harm and benefit in each part or, without the pairing, the change in accuracy."""
    ax = axes(ax)
    effects = list(parts.values())
    if effects[0].harm is None:
        _dots(ax, [each.accuracy_change for each in effects], 0.0, MAIN, "change")
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set_xlabel("change in accuracy (points)")
    else:
        _dots(ax, [each.harm for each in effects], -0.12, HARM, "harm")
        _dots(ax, [each.benefit for each in effects], 0.12, SAFE, "benefit")
        ax.set(xlabel="% of that part's answers", xlim=(0, None))
    ax.set_yticks(range(len(parts)), [plain(called(name)) for name in parts])
    ax.set_ylim(len(parts) - 0.5, -0.5)
    _legend(ax, 2)


def harm_along_threshold(audit: AdviceAudit, ax: Axes) -> None:
    """The band starts at the lowest certified confidence in the data.

    The certificate starts a hair above the one before it, which a picture could not tell from that one itself.
    """
    assert audit.certificate is not None
    ax = axes(ax)
    lowest = audit.lowest_threshold
    chosen = advised(audit)
    named = [each for each in (highest_refused(audit), lowest, chosen) if each is not None and each < math.inf]
    thresholds = np.union1d(audit.at()["threshold"], named)
    curve = audit.at(thresholds)
    marker = "o" if has_dots(audit) else ""
    name = "harm" if audit.paired else "most possible harm"
    ax.step(thresholds, 100 * curve["harm"], where="pre", color=HARM, marker=marker, markersize=4, label=name)
    gain = 100 * (curve["accuracy"] - audit.accuracy_before)
    if gain.notna().any():
        ax.step(
            thresholds, gain, where="pre", color=MAIN, marker=marker, markersize=4, label="accuracy gained, in points"
        )
    alpha = audit.certificate.alpha
    ax.axhline(100 * alpha, color=MUTED, linestyle="--", label=f"limit on harm, {share_text(alpha)}")
    first, last = ax.get_xlim()
    if lowest < math.inf:
        label = f"certified, from {threshold_text(audit, lowest)}"
        ax.axvspan(lowest, last, color=SAFE, alpha=0.12, linewidth=0, label=label)
    if chosen is not None:
        ax.axvline(chosen, color="black", linestyle=":", label=f"advised, {threshold_text(audit, chosen)}")
    ax.set_xlim(first, last)
    ax.set_xlabel(plain(f"advice is shown when {confidence_name(audit)} is at least this"))
    ax.set_ylabel("% of all answers")
    _legend(ax, 3)


def has_dots(audit: AdviceAudit) -> bool:
    """Whether there are few enough confidences to mark each."""
    return audit._levels.size <= MOST_DOTS


def _dots(ax: Axes, estimates: list[Estimate | None], offset: float, colour: str, label: str) -> None:
    known = [(place, each) for place, each in enumerate(estimates) if each is not None and each.n]
    places = [place + offset for place, _ in known]
    ax.hlines(places, [100 * each.low for _, each in known], [100 * each.high for _, each in known], color=colour)
    ax.plot([100 * each.value for _, each in known], places, "o", color=colour, label=label)


def _legend(ax: Axes, columns: int) -> None:
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
