"""Watching labelled cases after deployment for a rate of failure above what calibration allows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import overload

import numpy as np
import pandas as pd

from audits.answers.cases import first_choice
from audits.answers.join import Filters, class_of, filtered
from audits.checks import Check, failures, stored_checks
from audits.deployment.checks import BY_CHANCE, check_labels
from audits.deployment.hold_out.result import OutcomeMonitoring
from audits.deployment.hold_out.watching import watch_outcomes
from audits.deployment.rules import DeferralRule, SetRule, TreatmentRule
from audits.deployment.saved import SavedPolicy, as_policy
from audits.deployment.stretches import Stretch, around_alarm, last_part, of_rate, worse_end
from audits.repeated import check_one_row_each, read_ids
from audits.result import AuditResult
from audits.tables.frames import TableLike, as_table
from audits.tables.naming import Names, naming_of
from audits.tables.table import Table
from scm.errors import InputError
from scm.report.numbers import percent

# The four ways to a false alarm, whose chances add up to 5%: either limit is below the true rate, or either bet wins.
FAILURE_LIMIT_RISK = 0.03
FAILURE_BET_RISK = 0.01
ERROR_LIMIT_RISK = 0.005
ERROR_BET_RISK = 0.005

ASSUMPTIONS = (
    "Each row is another case, independent of the others, and its label is true.",
    "Which cases get a label, and their order in the file, do not depend on whether the policy failed on them.",
    "The file starts at one fixed row each time that you look. New rows are only added at its end.",
)
_HOLD_OUT = "`causal-harm apply --hold-out` leaves a random share on usual care, and marks them in a column."
NOT_FOR_TREATMENT = (
    "A treatment policy cannot be monitored by its accuracy. Once the score decides who is treated, it changes the "
    "outcomes that it predicts: a policy that withholds treatment from those with a poor outlook makes its predictions "
    "come true, so accuracy can rise while people are harmed. Give `outcome` and `held_out` in place of `label`. "
    f"{_HOLD_OUT} With nobody held out, compare outcomes before and after deployment with "
    "`causal-harm audit logs`, or plan a trial of the policy with `causal-harm opm power`."
)


@dataclass(frozen=True, eq=False)
class Watch:
    """One kind of failure that `monitor` watches.

    Attributes:
        name: "miss" for a set without the true label, "undeferred_error" for a wrong answer that is not deferred, or
            "classifier_error" for any wrong answer of the classifier.
        calibration: Its rate in the audited cases.
        limit: The highest true rate that those cases allow.
        happened: Whether it happened, for each new row that has a label.
        evidence: After each such row, the log of the wealth won by betting against the limit, over the log that raises
            the alarm. So the alarm is at 1.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import join_tables, monitor, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> later = {"cat": [0.9] * 100, "dog": [0.1] * 100, "truth": ["cat"] * 60 + ["dog"] * 40}
        >>> watch = monitor(policy, later, label="truth").watches[0]
        >>> watch.name, watch.calibration, watch.rate
        ('undeferred_error', 0.0, 0.4)
    """

    name: str
    calibration: float
    limit: float
    happened: np.ndarray
    evidence: np.ndarray

    @property
    def rate(self) -> float:
        """The share of the new labelled rows in which it happened."""
        return float(self.happened.mean())

    @property
    def first_alarm(self) -> int | None:
        """The place among the labelled rows at which the evidence first sufficed."""
        enough = self.evidence >= 1
        return int(enough.argmax()) if enough.any() else None

    @cached_property
    def _stretch(self) -> slice | None:
        """The places among the labelled rows of the stretch that raised its alarm."""
        if self.first_alarm is None:
            return None
        return slice(*around_alarm(of_rate(self.happened, self.limit), len(self.happened), self.first_alarm))


def watch_rates(name: str, failed: np.ndarray, erred: np.ndarray, n: int, failures: int, errors: int) -> list[Watch]:
    """Watch the policy's failures and the classifier's errors, of which calibration had so many in `n` cases."""
    from audits.deployment.limits import limit_at_any_threshold
    from audits.inference.means import share_interval

    # The threshold was chosen on the calibration cases, so their failures flatter it. Errors need no threshold.
    failure_limit = limit_at_any_threshold(failures, n, 1 - FAILURE_LIMIT_RISK)
    _, error_limit = share_interval(errors / n, n, level=1 - 2 * ERROR_LIMIT_RISK)
    return [
        _watch(name, failed, failures / n, failure_limit, FAILURE_BET_RISK),
        _watch("classifier_error", erred, errors / n, float(error_limit), ERROR_BET_RISK),
    ]


def _watch(name: str, happened: np.ndarray, calibration: float, limit: float, risk: float) -> Watch:
    from audits.deployment.limits import running_evidence_above

    log_wealth = running_evidence_above(happened.astype(float), limit)
    return Watch(name, calibration, limit, happened, log_wealth / -np.log(risk))


@dataclass(frozen=True, repr=False, eq=False)
class Monitoring(AuditResult):
    """What `monitor` returns for a policy of sets or of deferral.

    Attributes:
        policy: The policy that is watched.
        watches: The policy's own failure, and then the classifier's errors.
        counted: For each row that has a label, its number among the watched rows, from 1.
        n_rows: How many rows are watched, with a label or without.
        notes: How the table was read, where the user should know.
        row_checks: The checks of the table's rows. `checks` adds those of the rates.
        subgroup: The conditions that chose the rows. None if no row was left out.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import join_tables, monitor, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> later = {"cat": [0.9] * 100, "dog": [0.1] * 100, "truth": ["cat"] * 60 + ["dog"] * 40}
        >>> stretch = monitor(policy, later, label="truth").alarm_stretch
        >>> stretch.first_row, stretch.last_row, stretch.value
        (61, 100, 1.0)
    """

    policy: SavedPolicy
    watches: tuple[Watch, ...]
    counted: np.ndarray
    n_rows: int
    notes: tuple[str, ...]
    row_checks: tuple[Check, ...] = ()
    subgroup: str | None = None

    @property
    def alarm(self) -> bool:
        """Whether failures or errors have become more common than calibration allows."""
        return self.alarm_at is not None

    @property
    def alarm_at(self) -> int | None:
        """After how many rows the alarm was raised, or None."""
        return min(filter(None, map(self.alarm_of, self.watches)), default=None)

    def alarm_of(self, watch: Watch) -> int | None:
        """When one kind of failure raised the alarm.

        Args:
            watch: One of `watches`.

        Returns:
            After how many rows it did, or None if it has not.
        """
        return None if watch.first_alarm is None else int(self.counted[watch.first_alarm])

    @property
    def alarm_stretch(self) -> Stretch | None:
        """The rows that raised the first alarm, from `first_row` to `last_row`, with their rate as `value`. Or None.

        They are picked after the fact, so that rate tends to be too high.
        """
        watch = self._leading
        return None if watch._stretch is None else self._in_rows(watch, watch._stretch)

    @property
    def _leading(self) -> Watch:
        """The watch that raised the first alarm or, with no alarm, the policy's own."""
        return next(each for each in self.watches if self.alarm_of(each) == self.alarm_at)

    def _worse_end(self, watch: Watch) -> slice | None:
        """After an alarm, the last labelled rows if their rate is clearly above the one that is shown for them."""
        stretch = self._leading._stretch
        if stretch is None:
            return None
        part = last_part(stretch, len(self.counted))
        shown = max(watch.limit, float(watch.happened[part].mean()))
        return worse_end(of_rate(watch.happened, shown), part)

    def _in_rows(self, watch: Watch, places: slice) -> Stretch:
        """Some places among the labelled rows as rows of the table, with this watch's rate in them."""
        rows = self.counted[places]
        return Stretch(int(rows[0]), int(rows[-1]), float(watch.happened[places].mean()))

    @property
    def assumptions(self) -> Sequence[str]:
        """What must be true of the rows for false alarms to stay under 5%."""
        return ASSUMPTIONS

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that the monitor could miss a change or fake one, and what it found."""
        people = Check("people's answers", "not run", "The monitor sees only the classifier. Audit again to see them.")
        own = [self._check_new(), self._check_limit(), self._check_size(), self._check_rates()]
        return [
            *stored_checks(self, "row_checks"),
            *self._subgroup_checks(),
            *own,
            self._check_labels_are_own(),
            people,
        ]

    @property
    def warnings(self) -> Sequence[str]:
        """What each failed check found."""
        return failures(self.checks)

    def _subgroup_checks(self) -> list[Check]:
        """The audit may have been of the same subgroup, which its policy does not record, so this does not decide."""
        if self.subgroup is None:
            return []
        detail = (
            f"Only the rows where {self.subgroup} are watched, but against the rates of everyone in calibration. A "
            "subgroup that was always harder can raise the alarm with no change, and an easier one can get worse "
            "unseen. Unless the policy was audited on this subgroup alone, do that, and monitor that policy."
        )
        return [Check("same population", "failed", detail, decisive=False)]

    def _check_labels_are_own(self) -> Check:
        """The new cases may really be easier, so this does not decide."""
        from scipy import stats

        name = "independent labels"
        seen = self.policy.calibration
        errors = self.watches[1]
        count, n = int(errors.happened.sum()), len(self.counted)
        if stats.hypergeom.cdf(count, seen.n + n, (seen.errors or 0) + count, n) >= BY_CHANCE / 10:
            return Check(name, "passed", "The labels agree with the classifier no more than calibration allows.", False)
        detail = (
            f"The classifier is wrong in only {percent(errors.rate)} of the new cases, against "
            f"{percent(errors.calibration)} in calibration. They may be easier. But if its answer stands as the label "
            "wherever nobody checked, failures are hidden: label a random sample without seeing its answer, and leave "
            "the other labels empty."
        )
        return Check(name, "failed", detail, decisive=False)

    def _check_new(self) -> Check:
        seen = self.policy.calibration
        counts = [len(self.counted), *(int(watch.happened.sum()) for watch in self.watches)]
        if counts != [seen.n, seen.failures, seen.errors] or not seen.errors:
            return Check("new cases", "passed", "Their counts do not mark these rows as those of calibration.")
        detail = (
            "These rows have exactly the cases, failures and errors that calibration had, so they seem to be the "
            "audited rows. Give the cases since deployment."
        )
        return Check("new cases", "failed", detail)

    def _check_limit(self) -> Check:
        """The answer states the limit, so a high one decides only if no rate could pass it."""
        name = "calibration size"
        own = self.watches[0]
        if own.limit < min(2 * own.calibration, 1):
            return Check(name, "passed", "A doubled rate of failure would be above its limit.")
        detail = (
            f"Calibration had {self.policy.calibration.n:,} cases, too few to notice even a doubled rate of "
            f"failure: only a rate above {percent(own.limit)} can raise that alarm. Audit more cases for a keener one."
        )
        return Check(name, "failed", detail, decisive=own.limit >= 1)

    def _check_size(self) -> Check:
        name = "enough new cases"
        if self.alarm or len(self.counted) >= self.policy.calibration.n:
            return Check(name, "passed", f"{len(self.counted):,} rows have a label.")
        detail = "There are still fewer new cases than in calibration, so only a large change could show. Add more."
        return Check(name, "failed", detail, decisive=False)

    def _check_rates(self) -> Check:
        """The alarm must hold at every look, so it comes later than a test of this one look would reject."""
        from scipy import stats

        name = "rates"
        if self.alarm:
            return Check(name, "not run", "The alarm has answered this.")
        above = [watch for watch in self.watches if watch.rate > watch.limit]
        if not above:
            return Check(name, "passed", "Each rate is within its limit.")
        p_value = min(stats.binom.sf(each.happened.sum() - 1, len(each.happened), each.limit) for each in above)
        if p_value * len(self.watches) < BY_CHANCE:
            detail = "A rate is well above its limit, though not yet enough for the alarm. Label more cases at once."
            return Check(name, "failed", detail)
        detail = "A rate is above its limit, though not yet by more than chance explains. Look again soon."
        return Check(name, "failed", detail, decisive=False)

    def to_frame(self) -> pd.DataFrame:
        """One row for each kind of failure that is watched."""
        return pd.DataFrame(list(map(self._watch_record, self.watches)))

    def _watch_record(self, watch: Watch) -> dict[str, object]:
        return {
            "watched": watch.name,
            "calibration_rate": watch.calibration,
            "limit": watch.limit,
            "count": int(watch.happened.sum()),
            "rate": watch.rate,
            "alarm_at": self.alarm_of(watch),
        }

    _WHEN_WITHHELD = "Do not take the lack of an alarm as safety"

    def _objections(self) -> Iterator[str]:
        if self.alarm:
            yield f"The alarm was raised after {self.alarm_at:,} rows."

    def _record(self) -> dict[str, object]:
        stretch = self.alarm_stretch
        return {
            "alarm": self.alarm,
            "alarm_at": self.alarm_at,
            "alarm_stretch": stretch and {"watched": self._leading.name, **stretch.record("rate")},
            "policy": self.policy.kind,
            "n_rows": self.n_rows,
            "subgroup": self.subgroup,
            "n_labelled": len(self.counted),
            "n_calibration": self.policy.calibration.n,
            "watches": list(map(self._watch_record, self.watches)),
            "notes": self.notes,
        }


@overload
def monitor(
    policy: SavedPolicy | str | Path,
    table: TableLike,
    *,
    label: str,
    scores_are: str | None = None,
    where: Filters = (),
    name: Names | None = None,
    title: str | None = None,
) -> Monitoring: ...


@overload
def monitor(
    policy: SavedPolicy | str | Path,
    table: TableLike,
    *,
    label: str | None = None,
    scores_are: str | None = None,
    where: Filters = (),
    outcome: str | None,
    held_out: str | None,
    id: str | None = None,
    good_outcome: int | None = None,
    higher_is: str | None = None,
    outcome_range: tuple[float, float] | None = None,
    name: Names | None = None,
    title: str | None = None,
) -> OutcomeMonitoring: ...


def monitor(
    policy: SavedPolicy | str | Path,
    table: TableLike,
    *,
    label: str | None = None,
    scores_are: str | None = None,
    where: Filters = (),
    outcome: str | None = None,
    held_out: str | None = None,
    id: str | None = None,
    good_outcome: int | None = None,
    higher_is: str | None = None,
    outcome_range: tuple[float, float] | None = None,
    name: Names | None = None,
    title: str | None = None,
) -> Monitoring | OutcomeMonitoring:
    """Raise an alarm if a deployed policy stops doing as well as it was certified to.

    Sets and deferral are watched for more failures than calibration allows, and a treatment policy for worse outcomes
    than those of the people held out. While all is well, the chance of ever raising the alarm is under 5%, however
    often you look.

    Args:
        policy: A saved policy, or its file.
        table: All rows since deployment, oldest first. Those with no label or outcome yet are passed over.
        label: For sets or deferral, the column of true labels.
        scores_are: The kind of a classifier's scores, if it is not the kind that was audited.
        where: Keeps only the rows with these values. A classifier's are still compared with all of calibration.
        outcome: For a treatment policy, the column of outcomes, coded as in its audit.
        held_out: For a treatment policy, the column that is 1 for those left on usual care by lot.
        id: The column of people's ids, if some have several rows. Only each person's first row is compared.
        good_outcome: The value of a binary outcome that people want. Only a policy of an earlier release needs it.
        higher_is: "better" or "worse", in place of `good_outcome`, for an outcome that is a number.
        outcome_range: The lowest and the highest that such a number can be. By default, the extremes in the audit.
        name: What the summary and the page call each column, as in `{"survived": "survival"}`.
        title: The heading of the summary and the page.

    Returns:
        A `Monitoring` for sets or deferral, and an `OutcomeMonitoring` for a treatment policy. Each has `alarm`.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import join_tables, monitor, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> later = {"cat": [0.9] * 100, "dog": [0.1] * 100, "truth": ["cat"] * 60 + ["dog"] * 40}
        >>> monitor(policy, later, label="truth").alarm
        True
    """
    policy = as_policy(policy)
    filters = list(where.items() if isinstance(where, Mapping) else where)
    of_outcomes = {"outcome": outcome, "held_out": held_out, "id": id, "outcome_range": outcome_range}
    check_arguments(policy, label, scores_are, of_outcomes | {"good_outcome": good_outcome, "higher_is": higher_is})
    everyone = as_table(table, "The new rows", label_columns(policy, label, filters))
    (table,) = filtered([everyone], filters)
    naming = naming_of(table, name=name, title=title)
    subgroup = None
    if len(table) < len(everyone):
        subgroup = " and ".join(f"{column!r} is {value!r}" for column, value in filters)
    if label is not None:
        return _watch_labels(policy, table, label, scores_are, subgroup)._named(naming)
    assert outcome is not None and held_out is not None
    return watch_outcomes(
        policy,
        table,
        outcome=outcome,
        held_out=held_out,
        id=id,
        good_outcome=good_outcome,
        higher_is=higher_is,
        outcome_range=outcome_range,
        subgroup=subgroup,
    )._named(naming)


def check_arguments(
    policy: SavedPolicy, label: str | None, scores_are: str | None, of_outcomes: Mapping[str, object]
) -> None:
    """Refuse the arguments of `monitor` that are not for this kind of policy, and ask for those that are."""
    given = [name for name, value in of_outcomes.items() if value is not None]
    if policy.kind != "treatment":
        if given:
            raise InputError(
                f"`{given[0]}` is for a treatment policy, and this is a policy of {policy.kind}. It is watched by its "
                "true labels, so give `label` alone."
            )
        if label is None:
            raise InputError(
                f"A policy of {policy.kind} is watched by its true labels. Name their column with `label`."
            )
    elif label is not None:
        raise InputError(NOT_FOR_TREATMENT)
    elif not {"outcome", "held_out"} <= set(given):
        raise InputError(f"A treatment policy needs both `outcome` and `held_out`. {_HOLD_OUT}")
    elif scores_are is not None:
        raise InputError("A treatment policy reads one score as it is. Leave `scores_are` out.")


def _watch_labels(
    policy: SavedPolicy, table: Table, label: str, scores_are: str | None, subgroup: str | None
) -> Monitoring:
    rule = policy.rule
    assert not isinstance(rule, TreatmentRule)
    labels = class_of(table, label, rule.classes, allow_missing=True)
    labelled = labels >= 0
    if not labelled.any():
        raise InputError(f"{table.source}, column {label!r}: no row has a label yet.")
    if not labelled.all():
        table.note(f"{table.point_at(label, ~labelled)} is no label. Such rows are passed over.")
    name, failed, erred = _failures(rule, table.rows(labelled), labels[labelled], scores_are)
    seen = policy.calibration
    watches = watch_rates(name, failed, erred, seen.n, seen.failures or 0, seen.errors or 0)
    notes = tuple(table.notes)
    advice = "Each row counts as new evidence, so an alarm may be false. Keep one row for each case."
    ids = read_ids(table.rows(labelled), [label, *rule.classes])
    people = replace(check_one_row_each(ids, advice), decisive=False)
    checks = (check_labels(rule, table, labelled, scores_are), people)
    return Monitoring(policy, tuple(watches), np.flatnonzero(labelled) + 1, len(table), notes, checks, subgroup)


def label_columns(policy: SavedPolicy, label: str | None, filters: Iterable[tuple[str, object]]) -> list[str] | None:
    """The columns that must stay text as a classifier's file is read. The scores then take a third of the memory."""
    if label is None:
        return None
    answer = policy.rule.classifier_answer if isinstance(policy.rule, DeferralRule) else None
    return [label, *(name for name, _ in filters), *filter(None, [answer])]


def _failures(
    rule: SetRule | DeferralRule, table: Table, labels: np.ndarray, scores_are: str | None
) -> tuple[str, np.ndarray, np.ndarray]:
    """The name of the policy's own failure, where it happened, and where the classifier erred."""
    if isinstance(rule, DeferralRule):
        erred = rule.answers(table, scores_are) != labels
        return "undeferred_error", erred & ~rule.decide(table, scores_are), erred
    scores = rule.scores(table, scores_are)
    covered = rule.policy.decide(scores)[np.arange(len(labels)), labels]
    return "miss", ~covered, first_choice(scores, rule.scores_are) != labels
