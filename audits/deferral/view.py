"""What the deferral audit says."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.deferral.result import HANDOVER, DeferralAudit
from scm.report import Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import banded, percent, rounded_up, share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = {
    "defer": "To hand a case to a person, so that the classifier does not answer it.",
    "benefit": "A case that the person alone would have got wrong, and the system gets right.",
}
_POINTS_DRAWN = 1500


@view_of.register(DeferralAudit)
def deferral_view(audit: DeferralAudit) -> Report:
    data = audit.data
    tone, next_step = _advice(audit)
    brief = Brief(
        harm="A case that a person would have got right, and that the classifier answers wrongly in their place.",
        compared_with="A person answering every case alone.",
        rests_on=f"{HANDOVER} {audit.guarantee}" if audit.certificate else HANDOVER,
        next_step=next_step,
    )
    people = "" if data.people is None else f" by {data.panel.n_people:,} people"
    sizes = f"From {len(data):,} cases, with {len(data.answers):,} unaided answers{people}."
    harm = Plot(audit.plot, "The more cases go to the person, the less harm and the less benefit.")
    accuracy = Plot(partial(_plot_accuracy, audit), "From the classifier alone to people alone.", (8, 3.8))
    sections = [
        Section("Harm and benefit", [harm, _policies(audit), sizes]),
        Section("Accuracy", [accuracy], page_only=True),
    ]
    return Report(
        "Would deferral harm?",
        _answer(audit),
        sections,
        tone,
        audit.warnings,
        brief=brief,
        assumptions=audit.assumptions,
        notes=data.notes,
        terms=TERMS,
    )


def _answer(audit: DeferralAudit) -> str:
    confidence = "its confidence"
    if audit.data.classifier_confidence is None:
        confidence = "the score of its answer"
        if audit.data.scores_are == "nonconformity":
            confidence = "minus the nonconformity of its answer"
    rule = f"The rule: the classifier answers when {confidence} is at least the threshold, and defers otherwise."
    if audit.withheld_by:
        harm = percent(audit.at(-np.inf)["harm"][0])
        return f"It may. {audit.guarantee} As these data stand, never deferring harms {harm} of cases.\n{rule}"
    if audit.best_threshold is None or audit.certificate.low is None:
        return f"It may. {audit.certificate!r}\n{rule}"
    best = audit.at(audit.best_threshold).iloc[0]
    return (
        f"Thresholds of {_shown(audit, audit.certificate.low)} or more harm {audit.certificate.limit_text}.\n"
        f"The most accurate of them on these cases is {_shown(audit, audit.best_threshold)}. It defers "
        f"{percent(best['rejection_rate'])} of cases and harms "
        f"{banded(best['harm'], best['harm_low'], best['harm_high'])}. Accuracy is {percent(best['accuracy'])}, "
        f"against {percent(audit.data.success.mean())} for people alone.\n{rule}"
    )


def _shown(audit: DeferralAudit, threshold: float) -> str:
    """In as few digits as defer the same cases."""
    points = audit.breakpoints()
    return rounded_up(threshold, np.append(points[points > threshold], np.inf)[0])


def _advice(audit: DeferralAudit) -> tuple[Tone, str]:
    if audit.withheld_by:
        return "caution", "Mend the data as the warnings say."
    if audit.best_threshold is None:
        needed = audit.certificate.instances_needed or len(audit.data) + 1
        return "caution", f"Collect at least {needed:,} cases. Until then, let people answer every case."
    if audit.data.at_chance:
        return "caution", "Check the data before anything else, as the warning says."
    if audit.at(audit.best_threshold)["rejection_rate"][0] == 1:
        return "bad", "Let people answer every case: within this limit, the classifier adds nothing to their accuracy."
    threshold = _shown(audit, audit.best_threshold)
    if audit.data.panel.too_few:
        return "caution", f"Use the threshold {threshold}, and collect more people's answers to learn its accuracy."
    return "good", f"If that much harm is acceptable, use the threshold {threshold}."


def _policies(audit: DeferralAudit) -> pd.DataFrame:
    named = [("never defer", -np.inf), ("always defer", np.inf)]
    if audit.best_threshold is not None and audit.certificate.low is not None and not audit.withheld_by:
        named += [("lowest certified", audit.certificate.low), ("most accurate certified", audit.best_threshold)]
    named += [(f"threshold {each:g}", each) for each in audit.at()["threshold"]]
    frame = audit.at([threshold for _, threshold in named]).rename(columns={"rejection_rate": "deferred"})
    frame["policy"] = [name for name, _ in named]
    shares = ["deferred", "accuracy", "harm", "harm_low", "harm_high", "benefit"]
    return readable(frame[["policy", *shares, "certified"]], shares=shares)


@plot_of.register(DeferralAudit)
def deferral_plot(audit: DeferralAudit, ax: Axes | None = None) -> Axes:
    ax, frame = _along_deferral(audit, ax)
    deferred = frame["rejection_rate"]
    ax.plot(deferred, frame["harm"], color=HARM, label="harm, with its 95% interval")
    ax.fill_between(deferred, frame["harm_low"], frame["harm_high"], color=HARM, alpha=0.15, linewidth=0)
    ax.plot(deferred, frame["benefit"], color=MAIN, label="benefit")
    alpha = audit.certificate.alpha
    ax.axhline(alpha, color=MUTED, linestyle="--", label=f"the limit, {share_text(alpha)}")
    ax.set(ylabel="share of cases", ylim=(0, None))
    ax.legend()
    return ax


def _plot_accuracy(audit: DeferralAudit, ax: Axes) -> None:
    ax, frame = _along_deferral(audit, ax)
    ax.plot(frame["rejection_rate"], frame["accuracy"], color=MAIN)
    ax.set(ylabel="accuracy together")


def _along_deferral(audit: DeferralAudit, ax: Axes | None) -> tuple[Axes, pd.DataFrame]:
    ax = axes(ax)
    if audit.certificate and not audit.withheld_by:
        fewest = audit.at(audit.certificate.low)["rejection_rate"][0]
        ax.axvspan(fewest, 1, color=SAFE, alpha=0.12, label="certified")
    ax.set(xlabel="share of cases deferred to the person", xlim=(0, 1))
    percent_axis(ax.xaxis, ax.yaxis)
    points = audit.breakpoints()
    drawn = np.linspace(0, len(points) - 1, _POINTS_DRAWN).astype(int)
    return ax, audit.at(np.unique(points[drawn]))
