"""What a comparison of logs finds, and what it cannot."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from audits.inference import rates
from audits.opm import page, plots, wording
from audits.opm.accuracy import Calibration
from scm.estimate import Estimate
from scm.report import Report, Section, text_table
from scm.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEADY_TREATMENT = 0.02
"""A group whose share treated moves by less than this shows what changes without the policy."""

LIMITS = (
    "This compares two periods, not two randomised arms. A trend over time, a change in who comes, in other care or in "
    "how outcomes are recorded would look just like an effect of the model, or could hide one.",
    "The intervals cover chance alone, and treat rows as independent people.",
    "AUC and calibration do not show whether people were helped: AUC can rise under a harmful policy and fall under a "
    "beneficial one.",
    "To learn what the model causes, randomise who gets to use it; `causal-harm opm power` sizes such a trial.",
)
_SHOWN = ["group", "treated_before", "treated_after", "outcome_before", "outcome_after", "low", "high", "trend"]


def trend_of(change: Estimate, good_outcome: int) -> str:
    return {-1: "worse", 0: "unclear", 1: "better"}[rates.direction(change, good_outcome)]


@dataclass(frozen=True, repr=False, eq=False)
class LogsAudit(Result):
    """What `audit_logs` returns. It has a `trend` and no verdict, because logs do not show what caused a change.

    `adjusted_change` compares the periods at the later one's mix of scores, by tenths. `worst_case` bounds the
    outcome change whatever the missing outcomes were. `groups` are by score, and `subgroups` by `by`.
    """

    outcome_before: Estimate
    outcome_after: Estimate
    treated_before: Estimate
    treated_after: Estimate
    adjusted_change: Estimate | None
    adherence: Estimate | None
    auc_before: Estimate | None
    auc_after: Estimate | None
    auc_change: Estimate | None
    calibration_before: Calibration | None
    calibration_after: Calibration | None
    mix_shifted: bool
    groups: pd.DataFrame | None
    subgroups: pd.DataFrame | None
    n_before: int
    n_after: int
    missing_before: int
    missing_after: int
    worst_case: tuple[float, float]
    outcome: str
    good_outcome: int
    by: str | None
    level: float
    notes: tuple[str, ...]

    @property
    def outcome_change(self) -> Estimate:
        """P(outcome = 1) after, minus before."""
        return rates.difference(self.outcome_after, self.outcome_before)

    @property
    def treated_change(self) -> Estimate:
        """The share treated after, minus before."""
        return rates.difference(self.treated_after, self.treated_before)

    @property
    def trend(self) -> str:
        """Whether outcomes got better or worse, or it is unclear."""
        return trend_of(self.outcome_change, self.good_outcome)

    @property
    def warnings(self) -> list[str]:
        """Signs of harm that the headline hides, and signs that something other than the model changed."""
        found, worse = [], self.trend == "worse"
        for heading, rows in self._tables().items():
            if len(names := rows["group"][rows["trend"] == "worse"]):
                worse = True
                found.append(f"Outcomes got worse where {heading} is {', '.join(names)}.")
        if worse and self.auc_change is not None and self.auc_change.high >= 0:
            found.append(f"AUC would have reassured: it changed by {wording.ranged(self.auc_change, '+.3f')}.")
        if self.groups is not None:
            steady = (self.groups["treated_after"] - self.groups["treated_before"]).abs() < STEADY_TREATMENT
            if len(names := self.groups["group"][steady & (self.groups["trend"] != "unclear")]):
                found.append(
                    f"Outcomes moved where the score is {', '.join(names)}, though the share treated there did not. "
                    "Something else changed too, and may explain the rest."
                )
        if self.mix_shifted:
            found.append("The mix of scores differs between the periods, which moves outcomes and AUC by itself.")
        if self.trend != "unclear" and self.worst_case[0] <= 0 <= self.worst_case[1]:
            found.append("The trend needs outcomes to be missing at random: the rows without one could overturn it.")
        return found

    def _tables(self) -> dict[str, pd.DataFrame]:
        pairs = (("the score", self.groups), (self.by, self.subgroups))
        return {str(name): rows for name, rows in pairs if rows is not None}

    def _answer(self) -> str:
        start = "No clear change in outcomes" if self.trend == "unclear" else f"Outcomes got {self.trend}"
        return (
            f"{start} after deployment: {wording.rate_of(self)} went from {self.outcome_before.value:.1%} to "
            f"{self.outcome_after.value:.1%}, a change of {wording.points(self.outcome_change)}. Logs cannot show "
            "whether the model was the cause."
        )

    def _findings(self) -> list[str]:
        lines = [
            f"Treated: {self.treated_before.value:.1%} of {self.n_before:,} before and {self.treated_after.value:.1%} "
            f"of {self.n_after:,} after, a change of {wording.points(self.treated_change)}."
        ]
        if self.adherence is not None:
            lines.append(f"After deployment {wording.ranged(self.adherence, '.1%')} of decisions matched the policy.")
        if self.adjusted_change is not None:
            lines.append(f"At an equal mix of scores the outcome changed by {wording.points(self.adjusted_change)}.")
        if self.calibration_before is not None:
            lines += wording.accuracy(self)
        if self.missing_before or self.missing_after:
            low, high = self.worst_case
            lines.append(
                f"No outcome: {self.missing_before:,} rows before and {self.missing_after:,} after. Whatever became of "
                f"them, the change lies between {100 * low:+.2f} and {100 * high:+.2f} points."
            )
        return lines

    @staticmethod
    def _shown(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[_SHOWN].rename(columns={"low": "change_low", "high": "change_high"})

    def summary(self) -> str:
        parts = [self._answer(), *(f"Warning: {each}" for each in self.warnings), "", *self._findings()]
        for heading, rows in self._tables().items():
            parts += ["", f"By {heading}:", text_table(self._shown(rows))]
        return "\n".join([*parts, "", "Limits: " + " ".join(LIMITS)])

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `audit logs`."""
        aucs = {"before": self.auc_before, "after": self.auc_after}
        names = ["trend", "outcome_change", "treated_change", "warnings", *(each.name for each in fields(self))]
        return {
            **{name: getattr(self, name) for name in names},
            **{f"auc_{when}": None if auc is None else auc.value for when, auc in aucs.items()},
            "auc_intervals": aucs,
            "worst_case": {"low": self.worst_case[0], "high": self.worst_case[1]},
            "limits": LIMITS,
        }

    def to_frame(self) -> pd.DataFrame:
        """One row a figure, with its interval. `groups` and `subgroups` are tables of their own."""
        names = [f"{what}_{when}" for what in ("outcome", "treated", "auc") for when in ("before", "after", "change")]
        figures = {name: getattr(self, name) for name in [*names, "adjusted_change", "adherence"]}
        return wording.figure_table(figures | wording.calibration_figures(self))

    def _changes(self) -> pd.DataFrame:
        change = self.outcome_change
        everyone = {"group": ["Everyone"], "outcome_change": change.value, "low": change.low, "high": change.high}
        tables = self._tables().items()
        named = [rows.assign(group=f"{heading.removeprefix('the ')} " + rows["group"]) for heading, rows in tables]
        return pd.concat([pd.DataFrame(everyone), *named])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The outcome change over everyone and in each group."""
        return plots.changes(self._changes(), self, ax)

    def report(self) -> Report:
        """The page that `--report` writes."""
        sections = [
            Section("Findings", [self._findings(), page.changes_plot(self._changes(), self)]),
            Section("What this comparison cannot show", [[each.replace("`", "") for each in LIMITS]]),
            *(Section(f"By {name}", [page.readable(self._shown(rows))]) for name, rows in self._tables().items()),
            *([] if self.calibration_before is None else [page.calibration_section(self)]),
            Section("All figures", [page.readable(self.to_frame())]),
        ]
        title, notes = "What changed after deployment?", [*self.warnings, *self.notes]
        return Report(title, self._answer(), sections, "bad" if self.trend == "worse" else "neutral", notes)
