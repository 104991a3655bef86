"""What watching the outcomes of a treatment policy has shown so far."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from audits.checks import Check, failures
from audits.deployment.hold_out.comparisons import BLOCK
from audits.deployment.hold_out.evidence import FALSE_ALARMS, Bets
from audits.deployment.hold_out.outcome_range import Limits
from audits.deployment.hold_out.rows import People
from audits.deployment.rules import Audited, TreatmentRule
from audits.deployment.saved import SavedPolicy
from audits.deployment.stretches import Stretch, around_alarm, last_part, of_gaps, worse_end
from audits.result import AuditResult
from scm.estimate import Estimate

ASSUMPTIONS = (
    "Who is held out is decided by lot, with one chance for all who come at about the same time.",
    "Each person counts once, and one person's care does not change another's outcome.",
    "Outcomes are recorded alike in both groups, and the order of the rows does not depend on the group.",
    "The file starts at one fixed row each time that you look. New rows are only added at its end.",
)
_LOOKS = 500


@dataclass(frozen=True, repr=False, eq=False)
class OutcomeMonitoring(AuditResult):
    """What `monitor` returns for a treatment policy. A change is the outcome under the policy less that on usual care.

    Attributes:
        policy: The policy that is watched.
        people: Each person's group and outcome, and whether the policy changes their treatment.
        outcome: The name of the column of outcomes.
        good_outcome: 1 if a higher outcome is wanted, and 0 if a lower one is.
        numeric: Whether the outcome is a number. Otherwise it is 0 or 1, and a change is one in a share.
        outcome_range: The lowest and the highest outcome that were allowed for, before any row widened them.
        n_rows: How many rows are watched, with an outcome or without.
        notes: How the table was read, where the user should know.
        row_checks: The checks of the table's rows. `checks` adds those of the limits and the size.
        subgroup: The conditions that chose the rows. None if no row was left out.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> import numpy as np
        >>> from audits import apply_policy, monitor, save_policy
        >>> from audits.opm import audit_opm
        >>> rng = np.random.default_rng(0)  # In a simulated trial, treatment helps those at high risk.
        >>> risk, arm, luck = rng.random(600), rng.integers(2, size=600), rng.random(600)
        >>> trial = {"risk": risk, "arm": arm, "alive": luck < 0.3 + 0.6 * arm * (risk > 0.5)}
        >>> rule = {"score": "risk", "treat": "above", "threshold": 0.5, "historic": "none"}
        >>> audit = audit_opm(trial, treatment="arm", outcome="alive", good_outcome=1, **rule)
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit, Path(folder, "policy.json"))
        >>> rows = apply_policy(policy, {"id": range(600), "risk": risk}, hold_out=0.5, id="id").to_frame()
        >>> rows["alive"] = luck < 0.7 - 0.6 * rows["treat"]  # Since then, it has come to harm them.
        >>> result = monitor(policy, rows, outcome="alive", held_out="held_out")
        >>> result.alarm, result.outcome_change.high < 0
        (True, True)
    """

    policy: SavedPolicy
    people: People
    outcome: str
    good_outcome: int
    numeric: bool
    outcome_range: tuple[float, float]
    n_rows: int
    notes: tuple[str, ...] = ()
    row_checks: tuple[Check, ...] = ()
    subgroup: str | None = None

    @property
    def margin(self) -> float:
        """How much worse the mean outcome over everyone may be, by the policy's guarantee."""
        return self.policy.guarantee.margin or 0.0

    @cached_property
    def limits(self) -> Limits | None:
        """The limits of an outcome that is a number, as the rows widened them. None for a binary one."""
        return Limits(self.people, self.outcome_range) if self.numeric else None

    @cached_property
    def evidence(self) -> np.ndarray:
        """After each block of people, the evidence of harm. The alarm is at 1."""
        return self._bets.evidence(np.zeros(len(self._weights)))

    @property
    def alarm(self) -> bool:
        """Whether the policy has been shown to make the mean outcome worse. As in its audit, no margin excuses that."""
        return self.alarm_at is not None

    @property
    def alarm_at(self) -> int | None:
        """After how many rows the alarm was raised, or None."""
        return self._first_enough(self.evidence)

    @property
    def alarm_stretch(self) -> Stretch | None:
        """The rows that raised the alarm, from `first_row` to `last_row`, with their change as `value`. Or None.

        The change is over everyone in those rows. They are picked after the fact, so it tends to overstate the harm.
        """
        return None if self._stretch is None else self._change_in(self._stretch)

    @cached_property
    def beyond_margin_at(self) -> int | None:
        """After how many rows the harm was shown to be more than the margin, which breaks the guarantee. Or None."""
        if not self.margin or not self.alarm:
            return self.alarm_at
        return self._first_enough(self._bets.evidence(self.margin * self._weights * self.people.stands_for))

    @cached_property
    def outcome_change(self) -> Estimate | None:
        """The change over everyone so far, with an interval that holds at every look. None with no comparison."""
        return self._latest(self._weights * self.people.stands_for)

    @cached_property
    def changed_group_change(self) -> Estimate | None:
        """The same among those whose treatment the policy changes. None if that is everyone, or is not known."""
        return None if self.people.changed.all() else self._latest(self._weights)

    @cached_property
    def detectable_harm(self) -> float | None:
        """About how much worse an outcome over everyone would have raised the alarm by now four times in five.

        It is None while no possible harm would have.
        """
        weight = self._weights @ self.people.stands_for
        if not weight:
            return None
        harm = self._bets.visible_total() / weight
        most = self._room * self._weights.sum() / weight
        return float(harm) if harm < most else None

    @property
    def worsening(self) -> tuple[float, float]:
        """The least and the most by which the mean outcome is worse under the policy. Below 0 it is better."""
        change = self.outcome_change
        if change is None:
            return -math.inf, math.inf
        return (-change.high, -change.low) if self.good_outcome else (change.low, change.high)

    @property
    def harm_ruled_out(self) -> bool:
        """Whether the interval leaves no room for more harm than the margin so far, with no alarm or failed check."""
        return self._within_margin and not failures(self.checks)

    @property
    def audited(self) -> Audited | None:
        """What the policy records of its audit. One from an earlier release records nothing."""
        assert isinstance(self.policy.rule, TreatmentRule)
        return self.policy.rule.audited

    @property
    def assumptions(self) -> Sequence[str]:
        """What must be true of the hold-out and the outcomes for false alarms to stay under 5%."""
        found = list(ASSUMPTIONS)
        if not self.people.changed.all():
            found.append("The policy does nothing to those who get the same treatment with it as without.")
        if self.numeric:
            found.append("Outcomes beyond the limits are too rare to matter to the mean, in either group.")
        return found

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that those held out are no fair comparison, and what it found."""
        return [*self.row_checks, *self._checks_of_limits, self._check_size()]

    @property
    def warnings(self) -> Sequence[str]:
        """What each failed check found, and what the monitor cannot check."""
        found = failures(self.checks)
        if self.audited is not None and self.audited.coding:
            found.append(f"{self.audited.coding} The monitor cannot check that {self.outcome!r} is coded so.")
        if self.subgroup is not None and self.margin:
            found.append("The margin was certified over everyone, and is applied here to a subgroup.")
        return found

    @property
    def _within_margin(self) -> bool:
        return self.worsening[1] <= self.margin and not self.alarm

    @cached_property
    def _checks_of_limits(self) -> list[Check]:
        if self.limits is None:
            return []
        wide = self if self.limits.widest == self.outcome_range else replace(self, outcome_range=self.limits.widest)
        changes = wide.alarm != self.alarm or (self._within_margin and not wide._within_margin)
        return [self.limits.check(answer_changes=changes)]

    def _check_size(self) -> Check:
        name = "enough people"
        if self.alarm or self.detectable_harm is not None or self.worsening[1] <= 0:
            return Check(name, "passed", f"{len(self.people.comparisons.rows):,} people have been compared.")
        detail = "Too few outcomes have been compared for any harm, however large, to be likely to show. Add more rows."
        if not self.people.changed.any():
            detail = "The policy changes the treatment of none of these people, so they show nothing about it."
        return Check(name, "failed", detail)

    def to_frame(self) -> pd.DataFrame:
        """The change over everyone, its interval and the evidence, after up to 500 evenly spaced numbers of `rows`."""
        compared = np.flatnonzero(self._weights.cumsum())
        looks = compared[np.unique(np.linspace(0, len(compared) - 1, min(len(compared), _LOOKS)).astype(int))]
        change, low, high = self._changes(self._weights * self.people.stands_for, looks)
        rows = self.people.counted[self.people.block_ends[looks]]
        return pd.DataFrame(
            {"rows": rows, "outcome_change": change, "low": low, "high": high, "evidence": self.evidence[looks]}
        )

    @cached_property
    def _bets(self) -> Bets:
        limits = self.limits
        outcome = self.people.outcome[self.people.changed] if limits is None else limits.outcomes
        widths = None if limits is None else limits.widths
        return Bets(self.people.comparisons, -outcome if self.good_outcome else outcome, widths)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.people.comparisons.by_block(self.people.comparisons.weights)

    @property
    def _room(self) -> float:
        """How far the mean of those compared on usual care is from the worst outcome. No harm can be greater."""
        comparisons = self.people.comparisons
        outcomes = self.people.outcome[self.people.changed][comparisons.rows[comparisons.held_out]]
        low, high = self.outcome_range if self.limits is None else self.limits.widest
        return float(outcomes.mean() - low if self.good_outcome else high - outcomes.mean())

    @cached_property
    def _gaps(self) -> np.ndarray:
        """How much worse those under the policy fared in each block, times its weight."""
        return self.people.comparisons.by_block(self._bets.gaps)

    @cached_property
    def _stretch(self) -> slice | None:
        """The blocks that raised the alarm."""
        if not self.alarm:
            return None
        evidence = of_gaps(self._gaps, self._weights, self._variance)
        return slice(*around_alarm(evidence, len(self._gaps), int((self.evidence >= 1).argmax())))

    @cached_property
    def _worse_end(self) -> Stretch | None:
        """After an alarm, the last rows if their harm is clearly more than the figure that is shown for them."""
        if self._stretch is None:
            return None
        part = last_part(self._stretch, len(self._gaps))
        if not self._weights[part].any():
            return None
        shown = max(self._gaps[part].sum() / self._weights[part].sum(), 0)
        end = worse_end(of_gaps(self._gaps - shown * self._weights, self._weights, self._variance), part)
        return end and self._change_in(end)

    @cached_property
    def _variance(self) -> float:
        """That of a block's gap, for each unit of its weight."""
        return float(self.people.comparisons.variances(self._bets.losses).sum() / self._weights.sum())

    def _change_in(self, blocks: slice) -> Stretch | None:
        """The rows of these blocks, and the change over everyone in them. None if they hold no comparison."""
        weight = self._weights[blocks] @ self.people.stands_for[blocks]
        if not weight:
            return None
        loss = float(self._gaps[blocks].sum() / weight)
        ends = np.append(0, self.people.counted[self.people.block_ends]).tolist()
        return Stretch(ends[blocks.start] + 1, ends[blocks.stop], 0 - loss if self.good_outcome else loss)

    def _first_enough(self, evidence: np.ndarray) -> int | None:
        ends = self.people.block_ends[evidence >= 1]
        return int(self.people.counted[ends[0]]) if len(ends) else None

    def _changes(self, weights: np.ndarray, looks: np.ndarray) -> np.ndarray:
        """Three rows: the change after each of these blocks, and the ends of its interval."""
        if not len(looks):
            return np.empty((3, 0))
        totals = np.array([self._gaps.cumsum()[looks], *self._bets.limits(looks)])
        losses = totals / weights.cumsum()[looks]
        return np.asarray(0 - losses[[0, 2, 1]] if self.good_outcome else losses + 0)

    def _latest(self, weights: np.ndarray) -> Estimate | None:
        if not weights.any():
            return None
        change, low, high = self._changes(weights, np.array([len(weights) - 1]))[:, 0].tolist()
        error = float(np.linalg.norm(self._bets.gaps) / weights.sum())
        return Estimate(change, error, low, high, len(self.people.comparisons.rows), 1 - FALSE_ALARMS)

    _WHEN_WITHHELD = "Do not take the lack of an alarm as safety"

    def _objections(self) -> Iterator[str]:
        if self.alarm:
            yield f"The alarm was raised after {self.alarm_at:,} rows."

    def _range_record(self) -> dict[str, object] | None:
        if self.limits is None:
            return None
        capped_at = self.people.counted[self.limits.capped].tolist()
        return {"start": self.outcome_range, "widened": self.limits.widest, "capped_at": capped_at}

    def _record(self) -> dict[str, object]:
        people = self.people
        stretch = self.alarm_stretch
        return {
            "alarm": self.alarm,
            "alarm_at": self.alarm_at,
            "alarm_stretch": stretch and stretch.record("outcome_change"),
            "policy": self.policy.kind,
            "outcome": self.outcome,
            "good_outcome": None if self.numeric else self.good_outcome,
            "higher_is": ("better" if self.good_outcome else "worse") if self.numeric else None,
            "outcome_range": self._range_record(),
            "margin": self.margin,
            "beyond_margin_at": self.beyond_margin_at,
            "outcome_change": self.outcome_change,
            "changed_group_change": self.changed_group_change,
            "detectable_harm": self.detectable_harm,
            "harm_ruled_out": self.harm_ruled_out,
            "n_rows": self.n_rows,
            "subgroup": self.subgroup,
            "n_people": len(people.held_out),
            "n_labelled": int(people.known.sum()),
            "n_held_out": int(people.held_out.sum()),
            "n_compared": len(people.comparisons.rows),
            "n_waiting": int(people.changed.sum()) % BLOCK,
            "n_calibration": self.policy.calibration.n,
            "notes": self.notes,
        }
