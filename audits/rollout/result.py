"""What the audit of a rollout finds, and the verdict that follows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import pandas as pd

from audits.checks import Check, failures, named
from audits.inference import rates
from audits.result import AuditResult
from audits.rollout.checks.timing import BEFORE
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect, verdict_of
from audits.rollout.overruling import AdviceAlone
from audits.rollout.raw import Arms, Courses
from audits.rollout.setting import Setting
from scm.errors import listing
from scm.estimate import Estimate


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The people who are compared, those with the model who are `judged` or `left_out`, and those with no outcome.

    `unit` is the calendar's name for a period, if it has one.
    """

    n: float
    n_judged: float
    n_left_out: float
    n_missing: float
    n_clusters: int | None
    n_deployed_clusters: int | None
    n_periods: int | None
    unit: str
    within_clusters: bool
    strata_are_units: bool
    flexible: bool

    @classmethod
    def of(cls, comparison: Comparison, *, missing: float) -> Shape:
        """That of a comparison, beside which so many people lack an outcome."""
        study = comparison.study
        weights = comparison.cells.weights
        judged = comparison.fit.judged
        return cls(
            n=float(weights.sum()),
            n_judged=float(weights[judged].sum()),
            n_left_out=float(weights[comparison.cells.deployed & ~judged].sum()),
            n_missing=missing,
            n_clusters=None if study.clusters is None else int(weights.any(axis=1).sum()),
            n_deployed_clusters=None if study.clusters is None else int(judged.any(axis=1).sum()),
            n_periods=None if study.periods is None else int(weights.any(axis=0).sum()),
            unit="" if study.periods is None else study.periods.unit,
            within_clusters=study.is_within,
            strata_are_units=study.strata_are_units,
            flexible=study.is_flexible,
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RolloutAudit(AuditResult):
    """What `audit_rollout` returns. Its `design` is "parallel", "staggered" or "series".

    `outcome_change` is the mean effect over the deployed rows that can be judged. It is None if stepping in leaves no
    outcome. `missed` and `needless` are the changes in those shares of everyone, `advice_alone` bounds them for the
    model alone, and `costs` says which arrangement is best at each cost. The verdict rests on the `effects`.
    """

    design: str
    outcome_change: Estimate | None
    missed: Estimate | None
    needless: Estimate | None
    advice_alone: AdviceAlone | None
    costs: pd.DataFrame | None
    effects: tuple[Effect, ...]
    subgroups: pd.DataFrame | None
    raw: Arms | Courses
    setting: Setting
    shape: Shape
    found_checks: tuple[Check, ...]
    notes: tuple[str, ...]

    @property
    def checks(self) -> tuple[Check, ...]:
        """Each look for a sign that the comparison is wrong."""
        return self.found_checks

    @property
    def face_verdict(self) -> str:
        """The verdict before any check has had its say. Without a cost, a worse outcome is harm in itself."""
        if self.setting.cost is None and self._outcome_direction < 0:
            return "harmful"
        return verdict_of([effect.direction for effect in self.effects])

    @property
    def verdict(self) -> str:
        """Beneficial, harmful or inconclusive. It is never beneficial if a check that it rests on failed."""
        return "inconclusive" if self.face_verdict == "beneficial" and self.withheld_by else self.face_verdict

    @property
    def by_time(self) -> pd.DataFrame | None:
        """The change by periods since deployment, from `first` to `last`. Rows before the start have negative ones."""
        if self.design == "parallel":
            return None
        tables = [each.timeline.to_frame(self.setting.level).assign(outcome=each.name) for each in self.effects]
        return pd.concat(tables, ignore_index=True)

    @property
    def harmed_subgroups(self) -> list[str]:
        """The subgroups that clearly fare worse, allowing for their number."""
        return self._subgroups_called("harmful")

    @property
    def unconfirmed(self) -> str | None:
        """Why this design cannot support deploying, however good its result. It is None if it can."""
        if self.design == "series":
            return "One series cannot tell the model from anything else that changed at that time."
        if self.setting.randomised:
            return None
        if self.design == "parallel":
            return "Arms that were not randomised may differ in ways that no column records."
        if any(check.name == BEFORE and check.state == "not run" for check in self.checks):
            return "The rollout was not randomised, and too few periods before it show that clusters moved together."
        if failed := [check for check in self.checks if check.state == "failed" and not check.decisive]:
            return f"The rollout was not randomised, and {named(failed)} failed."
        return None

    @property
    def hidden_harm(self) -> list[str]:
        """The signs of harm that the verdict does not show."""
        found = []
        if self.harmed_subgroups:
            found.append(f"The model does harm where {self.setting.by} is {listing(self.harmed_subgroups)}.")
        for effect in self.effects:
            if effect.harmful_spans:
                spans = listing(effect.harmful_spans)
                found.append(f"At time {spans} since deployment, the change in {effect.name} is clearly for the worse.")
        return found

    @property
    def warnings(self) -> list[str]:
        """The failed checks, and the signs of harm that the headline hides."""
        found = [*failures(self.checks), *self.hidden_harm]
        if unknown := self._subgroups_called("unidentified"):
            found.append(f"Nothing can be said of those whose {self.setting.by} is {listing(unknown)}.")
        if self.verdict != "harmful" and self._outcome_direction < 0:
            found.append(f"The recorded {self.setting.outcome} got clearly worse, which the `cost` accepts.")
        return found

    @property
    def assumptions(self) -> list[str]:
        """What must be true for the changes to be the model's doing."""
        return list(self._assumptions())

    def to_frame(self) -> pd.DataFrame:
        """One row for each change, with its interval. `by_time`, `subgroups` and `costs` are tables of their own."""
        figures = {"outcome_change": self.outcome_change, "missed": self.missed, "needless": self.needless}
        figures["loss"] = self._loss
        return pd.DataFrame([{"figure": name, **each.to_dict()} for name, each in figures.items() if each is not None])

    @property
    def _loss(self) -> Estimate | None:
        return None if self.setting.cost is None else self.effects[0].change

    @property
    def _outcome_direction(self) -> int:
        return 0 if self.outcome_change is None else rates.direction(self.outcome_change, self.setting.good_outcome)

    def _subgroups_called(self, verdict: str) -> list[str]:
        return [] if self.subgroups is None else list(self.subgroups["group"][self.subgroups["verdict"] == verdict])

    def _objections(self) -> Iterator[str]:
        if self.verdict != "beneficial":
            yield f"The verdict is {self.verdict}."
        if self.unconfirmed is not None:
            yield self.unconfirmed
        yield from self.hidden_harm

    def _record(self) -> dict[str, object]:
        names = ["design", "verdict", "outcome_change", "missed", "needless", "advice_alone", "costs", "by_time"]
        record = {name: getattr(self, name) for name in [*names, "subgroups", "notes"]}
        record["loss"] = self._loss
        record["drift"] = None if self.setting.randomised else [self._drift_record(each) for each in self.effects]
        record["periods"] = self.raw.periods if isinstance(self.raw, Courses) else None
        return record | {"arguments": asdict(self.setting), "level": self.setting.level} | asdict(self.shape)

    def _drift_record(self, effect: Effect) -> dict[str, object]:
        seen = effect.timeline.drift
        before = None if seen is None else seen.at(self.setting.level)
        return {"outcome": effect.name, "would_overturn": effect.overturning_drift, "before_start": before}

    def _assumptions(self) -> Iterator[str]:
        setting = self.setting
        adjusted = f", once {listing(setting.covariates)} are allowed for" if len(setting.covariates) > 1 else ""
        if len(setting.covariates) == 1:
            adjusted = f", once {setting.covariates[0]} is allowed for"
        if self.design == "series":
            cycle = f" and its cycle of {setting.season} periods" if setting.season else ""
            yield f"Without the model, the series would have kept to its straight trend{cycle}{adjusted}."
            yield "Its noise fades by a fixed share each period, or is new in each, as it did before the start."
        elif setting.randomised:
            yield self._chance()
        elif self.design == "staggered":
            yield f"Without the model, all clusters' outcomes would have moved by the same amounts{adjusted}."
        else:
            yield f"Without the model, both arms would have had the same mean outcome{self._within}{adjusted}."
        if setting.covariates:
            yield "The covariates were fixed before the model could affect them."
        if setting.covariates and not setting.randomised:
            shape = "straight lines with up to three bends, and in pairs" if self.shape.flexible else "straight lines"
            yield f"The covariates act on the outcome by {shape}."
        yield "The model changed nothing for those without it, not even ahead of its start."
        if self.shape.strata_are_units:
            yield f"The {self.shape.n_clusters:,} strata are independent of one another, and serve as the clusters."
        elif setting.cluster is not None:
            yield f"The {self.shape.n_clusters:,} clusters of {setting.cluster} are independent of one another."
        elif self.design == "parallel":
            yield "Rows are independent. If the model went to whole wards or courts, name that column with `cluster`."
        if setting.decision is not None:
            yield f"For someone who is left alone, showing the model does not change {setting.outcome}."
        if self.shape.n_missing:
            yield "Outcomes are missing at random."

    def _chance(self) -> str:
        if self.design == "staggered":
            return "Chance decided when each cluster got the model."
        return f"Chance decided who had the model, and was the same for everyone{self._within}."

    @property
    def _within(self) -> str:
        """The groups within which parallel arms are compared."""
        groups = list(self.setting.strata)
        if self.shape.within_clusters and not self.shape.strata_are_units:
            groups.insert(0, str(self.setting.cluster))
        return f" within each {' and '.join(groups)}" if groups else ""
