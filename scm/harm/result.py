"""The answer to a question about harm."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scm.bounds.ranges import Bounds
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis
from scm.harm.later import Later, later_fields
from scm.queries.inquiry import group_label
from scm.queries.phrases import Asked
from scm.result import Result, record_of
from scm.states import State

if TYPE_CHECKING:
    import pandas as pd


@later_fields("harmed_bounds", "benefited_bounds")
@dataclass(frozen=True, repr=False, eq=False)
class Harm(Result):
    """Individual harm, found by comparing the same units in two worlds. `SCM.harm` returns it.

    The bounds are what unlimited records and experiments on the observed nodes would allow, given only the graph.
    `bounds_basis` says what they used, and whether they are sharp. They are worked out when first read.

    Attributes:
        question: The intervention, the baseline, what is good and the evidence, in words.
        harmed: The share of units whose utility is lower under the intervention than in the baseline.
        benefited: The share whose utility is higher.
        expected_harm: The mean fall in utility, where a unit that loses nothing counts as 0.
        expected_benefit: The mean rise in utility, where a unit that gains nothing counts as 0.
        before: The mean utility in the baseline. With `good`, it is the share with a good outcome.
        after: The same under the intervention.
        change: `after` less `before`, which is also `expected_benefit` less `expected_harm`.
        harmed_bounds: What data alone allow for `harmed`. It is None where `given` or `by` chooses the units by
            something that the action changes. With `actually` or an `Under`, it is None where the graph's solver cannot
            say.
        benefited_bounds: The same for `benefited`.
        method: How the answer was reached: "exact", "inversion" or "sampling".
        effective_sample_size: How many equally weighted draws the sampled units are worth. It is infinite for an exact
            answer.
        assumptions: What the answer takes on trust, one clause each. They name the coupling of each node that matters.
        by: The nodes that make the groups.
        groups: A `Harm` for each value of those nodes, or for each tuple of values if there are several.
        share: A group's part of all the units that were asked about. It is 1 for the whole.

    Example:
        Survival rises on average, while a fifth of the frail die of the treatment.

        >>> from scm import SCM, Bernoulli
        >>> model = SCM(
        ...     frail=Bernoulli(0.3),
        ...     treated=False,
        ...     alive=Bernoulli(lambda frail, treated: 0.6 + treated * (0.1 - 0.3 * frail)),
        ... )
        >>> harm = model.harm("alive", {"treated": True}, good=True, by="frail")
        >>> print(f"{harm.change:+.0%}, {harm.harmed:.0%}, {harm.groups[True].harmed:.0%}")
        +1%, 6%, 20%
    """

    question: str
    harmed: Estimate
    benefited: Estimate
    expected_harm: Estimate
    expected_benefit: Estimate
    before: Estimate
    after: Estimate
    change: Estimate
    harmed_bounds: Bounds | None
    benefited_bounds: Bounds | None
    method: str
    effective_sample_size: float
    assumptions: tuple[str, ...]
    _how: str
    by: tuple[str, ...] = ()
    groups: dict[State, Harm] = field(default_factory=dict)
    share: float = 1.0
    _is_binary: bool = False
    _allowed: Later[Allowed] | None = None
    _asked: Asked | None = None

    @property
    def expected_harm_bounds(self) -> Bounds | None:
        """What the same data allow for `expected_harm`."""
        return None if self._allowed is None else self._allowed.value.bounds.get("expected_harm")

    @property
    def expected_benefit_bounds(self) -> Bounds | None:
        """What the same data allow for `expected_benefit`."""
        return None if self._allowed is None else self._allowed.value.bounds.get("expected_benefit")

    @property
    def bounds_basis(self) -> Basis | None:
        """What the bounds used, and whether they are sharp."""
        return None if self._allowed is None else self._allowed.value.basis

    @property
    def exact(self) -> bool:
        """Whether the figures have no error of sampling."""
        return self.method != "sampling"

    def _labelled(self) -> dict[str, Harm]:
        return {"everyone": self} | {group_label(self.by, key): each for key, each in self.groups.items()}

    def to_dict(self) -> dict[str, Any]:
        """The estimates, their bounds, the method, the assumptions and the groups."""
        return record_of(self, "expected_harm_bounds", "expected_benefit_bounds", "bounds_basis")

    def to_frame(self) -> pd.DataFrame:
        """A row for everyone, then one for each group."""
        import pandas as pd

        return pd.DataFrame(
            [{"group": key, "share": each.share, **row(each)} for key, each in self._labelled().items()]
        )


def row(harm: Harm) -> dict[str, object]:
    least, most = harm.harmed_bounds or (None, None)
    return {
        "harmed": harm.harmed.value,
        "harmed_low": harm.harmed.low,
        "harmed_high": harm.harmed.high,
        "bound_low": least,
        "bound_high": most,
        **{name: getattr(harm, name).value for name in ("benefited", "expected_harm", "expected_benefit")},
        **{name: getattr(harm, name).value for name in ("before", "after", "change")},
        "method": harm.method,
        "effective_sample_size": harm.effective_sample_size,
    }
