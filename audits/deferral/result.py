"""The result of the deferral audit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.deferral.curves import DeferralCurves
from audits.inference.certificates import Certificate, rounded_up
from audits.unaided import UnaidedData
from scm.errors import InputError
from scm.plotting import HARM, MAIN, MUTED, SAFE, axes
from scm.report import Plot, Report, Section, text_table
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEANING = (
    "The classifier answers when its confidence is at least the threshold, and a person gets the rest. Harm is a case "
    "that the person would have got right and the system gets wrong."
)
ASSUMES = (
    "Assumes that being handed a case does not change the person's answer, that the labels are true, and that new "
    "instances and people are drawn like these."
)


@dataclass(frozen=True, repr=False, eq=False)
class DeferralAudit(Result):
    """The `certificate`, and the most accurate threshold in it. Above `certificate.high` every instance is deferred."""

    data: UnaidedData
    _curves: DeferralCurves
    certificate: Certificate
    best_threshold: float | None
    _asked: tuple[float, ...]

    def at(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """Rejection rate, accuracy, harm and benefit at these thresholds, or at those that the audit was given."""
        frame = self._curves.at(self._asked if thresholds is None else thresholds)
        return frame.assign(certified=frame["threshold"] >= (self.certificate.low if self.certificate else np.nan))

    def to_frame(self) -> pd.DataFrame:
        """The curves at every distinct policy."""
        return self.at(self._curves.breakpoints())

    def defers(self, classifier_confidence: ArrayLike) -> np.ndarray:
        """Which new cases go to the person, at the best certified threshold."""
        if self.best_threshold is None:
            raise InputError(repr(self.certificate))
        values = np.asarray(classifier_confidence, self._curves.confidence.dtype)
        return ~(values >= np.float64(self.best_threshold)) | (self.best_threshold == np.inf)

    def _policies(self) -> pd.DataFrame:
        named = {"never defer": -np.inf, "always defer": np.inf}
        if self.best_threshold is not None:
            named |= {"lowest certified": self.certificate.low, "most accurate certified": self.best_threshold}  # type: ignore[dict-item]
        rows = [*named.items(), *((f"threshold {each:g}", each) for each in self._asked)]
        frame = self.at([threshold for _, threshold in rows]).drop(columns="threshold")
        return pd.concat([pd.Series([name for name, _ in rows], name="policy"), frame], axis=1)

    def _answer(self) -> str:
        if self.best_threshold is None or self.certificate.low is None:
            return repr(self.certificate)
        best, points = self.at(self.best_threshold).iloc[0], self._curves.breakpoints()

        def shown(threshold: float) -> str:
            return rounded_up(threshold, np.append(points[points > threshold], np.inf)[0])

        return (
            f"Every threshold from {shown(self.certificate.low)} up keeps harm at most {self.certificate.alpha:g}.\n"
            f"The most accurate of them on these instances is {shown(self.best_threshold)}: it defers "
            f"{best['rejection_rate']:.1%} of cases, with accuracy {best['accuracy']:.3f} and harm {best['harm']:.4f}."
        )

    def _basis(self) -> list[str]:
        return [MEANING, ASSUMES, *([f"Guarantee: {self.certificate.guarantee}"] if self.certificate else [])]

    def summary(self) -> str:
        sizes = f"{len(self.data):,} instances, {len(self.data.answers):,} unaided answers."
        return "\n\n".join([self._answer(), f"{sizes}\n{text_table(self._policies())}", "\n".join(self._basis())])

    def to_dict(self) -> dict[str, Any]:
        """What `audit deferral --json` prints."""
        never, always = self.at([-np.inf, np.inf]).to_dict("records")
        return {
            "n_instances": len(self.data),
            "n_predictions": len(self.data.answers),
            "human_accuracy": always["accuracy"],
            "classifier_accuracy": never["accuracy"],
            "alpha": self.certificate.alpha,
            "confidence": self.certificate.confidence,
            **self.certificate.to_dict(),
            "never_defer": never,
            "always_defer": always,
            "best": None if self.best_threshold is None else self.at(self.best_threshold).to_dict("records")[0],
            "at": self.at(),
            "assumes": ASSUMES,
            "guarantee": self.certificate.guarantee,
            "warnings": self.data.notes,
        }

    def plot(self, ax: Axes | None = None) -> Axes:
        """Harm and benefit against the share of cases deferred, with the certified range marked."""
        ax, frame = self._along_rejection(ax)
        ax.plot(frame["rejection_rate"], frame["harm"], color=HARM, label="harm, with its 95% band")
        ax.fill_between(frame["rejection_rate"], frame["harm_low"], frame["harm_high"], color=HARM, alpha=0.15, lw=0)
        ax.plot(frame["rejection_rate"], frame["benefit"], color=MAIN, label="benefit")
        ax.axhline(self.certificate.alpha, color=MUTED, linestyle="--", label="alpha")
        ax.set(ylabel="share of cases", ylim=(0, None))
        ax.legend()
        return ax

    def _plot_accuracy(self, ax: Axes) -> None:
        ax, frame = self._along_rejection(ax)
        ax.plot(frame["rejection_rate"], frame["accuracy"], color=MAIN)
        ax.set(ylabel="accuracy of classifier and person together")

    def _along_rejection(self, ax: Axes | None) -> tuple[Axes, pd.DataFrame]:
        ax, points = axes(ax), self._curves.breakpoints()
        if self.certificate:
            ax.axvspan(self.at(self.certificate.low)["rejection_rate"][0], 1, color=SAFE, alpha=0.12, label="certified")
        ax.set(xlabel="share of cases deferred to the person", xlim=(0, 1))
        return ax, self.at(np.unique(points[np.linspace(0, len(points) - 1, 1500).astype(int)]))

    def report(self) -> Report:
        """The page."""
        sections = [
            Section("Harm and benefit", [Plot(self.plot, "Benefit is the reverse of harm."), self._policies()]),
            Section("Accuracy", [Plot(self._plot_accuracy, "From the classifier alone to people alone.", (8, 3.8))]),
            Section("What this rests on", [self._basis()]),
        ]
        answer = self._answer() + (f"\n{self.certificate.guarantee}" if self.certificate else "")
        return Report("Would deferral harm?", answer, sections, "good" if self.certificate else "bad", self.data.notes)
