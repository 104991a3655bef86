"""What the audit of a rollout finds, and the verdict that follows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import pandas as pd

from audits.checks import Check, failures, named
from audits.inference import rates
from audits.outcomes.labels import FileLabels
from audits.result import AuditResult
from audits.rollout.checks.timing import BEFORE
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect, verdict_of
from audits.rollout.nouns import CLUSTER, PERIOD, cluster_noun, period_noun
from audits.rollout.overruling import AdviceAlone
from audits.rollout.raw import Arms, Courses
from audits.rollout.setting import Setting
from scm.errors import listing
from scm.estimate import Estimate
from scm.report.nouns import Noun


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The people who are compared, those with the model who are `judged` or `left_out`, and those with no outcome.

    `unit` is the calendar's name for a period, if it has one. If the column `steps_by_one`, its own unit names one.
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
    steps_by_one: bool = False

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
            steps_by_one=study.periods is not None and study.periods.steps_by_one,
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RolloutAudit(AuditResult):
    """What `audit_rollout` returns. Each change is with the model less without it, and one in a rate is a share.

    Attributes:
        design: "parallel", "staggered" or "series".
        outcome_change: The mean effect over the deployed rows that can be judged. It is None if stepping in leaves no
            outcome.
        missed: With `decision`, the change in the share of everyone who were left alone and fared badly. Else None.
        needless: Likewise for the share for whom someone stepped in, though they would have been fine.
        advice_alone: With `advice`, bounds on both of those shares for the model alone, less the person alone.
        costs: With `decision`, a row for each range of costs, with the arrangements that are best or could be.
        effects: The changes on which the verdict rests: in the outcome, in both errors, or with `cost` in the loss.
        subgroups: With `by`, a row for each subgroup, with its change and a verdict that allows for their number.
        raw: The means by arm, or by cluster and period, that the first plot shows.
        setting: The arguments of the audit.
        shape: How many people, clusters and periods were compared, and how many people were left out.
        found_checks: The same as `checks`.
        notes: How the table was read, and which rows were left out.
        labels: What a Stata or SPSS file calls the arms, the event and the subgroups.

    Example:
        Simulated wards get a harmful model one after another.

        >>> from audits.rollout import audit_rollout
        >>> from scm.rollout import Schedule, rollout_model, simulate_rollout
        >>> rows = simulate_rollout(rollout_model(effect=0.3), Schedule.staggered(8, 4, people=50, never=2))
        >>> roles = {"deployed": "deployed", "outcome": "outcome", "cluster": "cluster", "period": "period"}
        >>> audit = audit_rollout(rows, **roles, good_outcome=0, randomised=True)
        >>> audit.design, audit.verdict, audit.shape.n_deployed_clusters
        ('staggered', 'harmful', 6)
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
    labels: FileLabels = FileLabels()  # noqa: RUF009  It is frozen.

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
            found.append(f"The model does harm where {self._subgroups_in_words('harmful')}.")
        for effect in self.effects:
            if effect.harmful_spans:
                when = f"At time {listing(effect.harmful_spans)} since deployment"
                if self._period != PERIOD:
                    when += f", in {self._period.many}"
                found.append(f"{when}, the change in {self._name_of(effect)} is clearly for the worse.")
        return found

    @property
    def warnings(self) -> list[str]:
        """The failed checks, and the signs of harm that the headline hides."""
        found = [*failures(self.checks), *self.hidden_harm]
        if self._subgroups_called("unidentified"):
            found.append(f"Nothing can be said of those for whom {self._subgroups_in_words('unidentified')}.")
        if self.verdict != "harmful" and self._outcome_direction < 0:
            found.append(f"The recorded rate of {self._outcome} got clearly worse, which the chosen cost accepts.")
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

    @property
    def _outcome(self) -> str:
        return self.labels.outcome(self.setting.outcome, self.naming)

    @property
    def _period(self) -> Noun:
        return period_noun(self.naming, self.setting.period, self.shape.unit, steps_by_one=self.shape.steps_by_one)

    @property
    def _cluster(self) -> Noun:
        return cluster_noun(self.naming, None if self.shape.strata_are_units else self.setting.cluster)

    @property
    def _by(self) -> str:
        """The words for the subgroups' column. Those for the clusters may give both a singular and a plural."""
        words = self.naming(str(self.setting.by))
        return words.partition("|")[0].strip() if self.setting.by == self.setting.cluster else words

    def _name_of(self, effect: Effect) -> str:
        return self.labels.outcome(effect.name, self.naming) if self.setting.decision is None else effect.name

    def _subgroups_in_words(self, verdict: str) -> str:
        groups = [self.labels.group(each) for each in self._subgroups_called(verdict)]
        which = " or ".join(groups) if len(groups) <= 3 else f"one of {listing(groups)}"
        return f"{self._by} is {which}"

    def _subgroups_called(self, verdict: str) -> list[str]:
        return [] if self.subgroups is None else list(self.subgroups["group"][self.subgroups["verdict"] == verdict])

    _WHEN_WITHHELD = "Do not extend its use on this result"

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
        cluster = self._cluster
        adjusted = f", after allowing for {listing(map(self.naming, setting.covariates))}" if setting.covariates else ""
        if self.design == "series":
            cycle = f" and its cycle of {self._period.counted(setting.season)}" if setting.season else ""
            yield f"Without the model, the series would have kept to its straight trend{cycle}{adjusted}."
            yield "Its noise fades by a fixed share each period, or is new in each, as it did before the start."
        elif setting.randomised:
            yield self._chance()
        elif self.design == "staggered":
            yield f"Without the model, outcomes in all {cluster.many} would have moved by the same amounts{adjusted}."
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
            of = f" of {self.naming(setting.cluster)}" if cluster == CLUSTER else ""
            yield f"The {self.shape.n_clusters:,} {cluster.many}{of} are independent of one another."
        elif self.design == "parallel":
            yield "Rows are independent. If the model went to whole wards or courts, name that column with `cluster`."
        if setting.decision is not None:
            yield f"For someone who is left alone, showing the model does not change the outcome ({self._outcome})."
        if self.shape.n_missing:
            yield "Outcomes are missing at random."

    def _chance(self) -> str:
        if self.design == "staggered":
            return f"Chance decided when each {self._cluster.one} got the model."
        return f"Chance decided who had the model, with the same chance for everyone{self._within}."

    @property
    def _within(self) -> str:
        """The groups within which parallel arms are compared."""
        groups = [self.naming(name) for name in self.setting.strata]
        if self.shape.within_clusters and not self.shape.strata_are_units:
            groups.insert(0, self.naming(str(self.setting.cluster)) if self._cluster == CLUSTER else self._cluster.one)
        return f" within each {' and '.join(groups)}" if groups else ""
