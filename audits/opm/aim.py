"""Which way an outcome should go, and how competing events count beside it."""

from __future__ import annotations

from dataclasses import dataclass

from audits.inference import rates
from audits.opm.estimation.estimator import Estimator
from scm.estimate import Estimate


@dataclass(frozen=True)
class Aim:
    """`good_outcome` is 1 if more of the outcome is wanted. `competing_is` is None where no event competes with it.

    Competing events bring a second outcome. Where they are as good or as bad as the event, the two `add_up`, and the
    second outcome is having either. Otherwise it is the competing event alone. A benefit must be clear by more than
    the `doubt` that dropout leaves.
    """

    good_outcome: int
    competing_is: str | None = None
    doubt: float = 0.0

    @property
    def good_second(self) -> int:
        """1 if more of the second outcome is wanted."""
        return int(self.competing_is == "good")

    @property
    def add_up(self) -> bool:
        return self.competing_is is not None and self.good_second == self.good_outcome

    def second(self, estimator: Estimator) -> Estimator | None:
        """The estimator of the second outcome, if there is one."""
        if self.competing_is is None:
            return None
        return estimator.of_competing(with_event=self.add_up)

    def direction(self, change: Estimate, second: Estimate | None = None) -> int:
        """1 for a clear benefit, -1 for clear harm, and otherwise 0, from the changes in both outcomes.

        Events that add up are judged by their sum, since one can fall just because the other comes first. A clear
        worsening of the named event is never called a benefit, though.
        """
        own = self._direction(change, self.good_outcome)
        if second is None:
            return own
        other = self._direction(second, self.good_second)
        if not self.add_up:
            return -1 if other < 0 else own
        return max(other + min(own, 0), -1)

    def _direction(self, change: Estimate, good_outcome: int) -> int:
        direction = rates.direction(change, good_outcome)
        return 0 if direction > 0 and min(abs(change.low), abs(change.high)) <= self.doubt else direction

    def verdict(
        self, change: Estimate, second: Estimate | None = None, *, anyone_changes: bool, identified: bool = True
    ) -> str:
        """The verdict on one comparison, before any check has had its say."""
        if not anyone_changes:
            return "unchanged"
        if not identified:
            return "unidentified"
        return {-1: "harmful", 0: "inconclusive", 1: "beneficial"}[self.direction(change, second)]
