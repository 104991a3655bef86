"""The pictures of an advice audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from audits.advice.effects import Effects
from audits.advice.result import AdviceAudit
from scm.estimate import Estimate
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHORT_NAMES = {
    "none": "no assumption",
    "none_by_advice": "none, split by advice",
    "right_advice_never_harms": "right advice never harms",
    "advice_decides_direction": "and wrong never helps",
    "one_direction": "one direction only",
    "independent": "independent answers",
}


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
        ax.axvline(100 * audit.harm.value, color=HARM, label="observed harm, 95%")
        ax.axvspan(100 * audit.harm.low, 100 * audit.harm.high, color=HARM, alpha=0.15, linewidth=0)
    ax.set_yticks(places, [SHORT_NAMES[name] for name in audit.bounds])
    ax.set(xlabel="harm (% of answers)", ylim=(len(places) - 0.4, -1.8))
    ax.legend(frameon=False, loc="upper right", fontsize="small")
    return ax


def effects_of_parts(parts: dict[str, Effects], ax: Axes) -> None:
    """Harm and benefit in each part or, without the pairing, the change in accuracy."""
    effects = list(parts.values())
    if effects[0].harm is None:
        _points(ax, [each.accuracy_change for each in effects], 0.0, MAIN, "change, 95%")
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set_xlabel("change in accuracy (points)")
    else:
        _points(ax, [each.harm for each in effects], -0.12, HARM, "harm, 95%")
        _points(ax, [each.benefit for each in effects], 0.12, SAFE, "benefit, 95%")
        ax.set(xlabel="% of that part's answers", xlim=(0, None))
    ax.set_yticks(range(len(parts)), [name.replace("$", r"\$") for name in parts])
    ax.set_ylim(len(parts) - 0.5, -0.5)
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def harm_along_threshold(audit: AdviceAudit, ax: Axes) -> None:
    curve = audit.at()
    thresholds = curve["threshold"].to_numpy()
    name = "harm" if audit.paired else "most possible harm"
    ax.step(thresholds, 100 * curve["harm"], where="pre", color=HARM, label=name)
    gain = 100 * (curve["accuracy"] - audit.accuracy_before)
    ax.step(thresholds, gain, where="pre", color=MAIN, label="gain in accuracy")
    certificate = audit.certificate
    if certificate is not None:
        ax.axhline(100 * certificate.alpha, color=MUTED, linestyle="--", label="alpha")
        if certificate.low is not None and certificate.low < thresholds[-1]:
            ax.axvspan(max(certificate.low, thresholds[0]), thresholds[-1], color=SAFE, alpha=0.12, label="certified")
    ax.set(xlabel="advice is shown from this confidence up", ylabel="% of all answers")
    ax.legend(frameon=False)


def _points(ax: Axes, estimates: list[Estimate | None], offset: float, colour: str, label: str) -> None:
    known = [(place, each) for place, each in enumerate(estimates) if each is not None and each.n]
    places = [place + offset for place, _ in known]
    ax.hlines(places, [100 * each.low for _, each in known], [100 * each.high for _, each in known], color=colour)
    ax.plot([100 * each.value for _, each in known], places, "o", color=colour, label=label)
