"""The answer to a question about harm."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scm.bounds.ranges import Bounds
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis
from scm.harm.later import Later, later_fields
from scm.queries.inquiry import group_label
from scm.result import Result, record_of
from scm.states import State

if TYPE_CHECKING:
    import pandas as pd


@later_fields("harmed_bounds", "benefited_bounds")
@dataclass(frozen=True, repr=False, eq=False)
class Harm(Result):
    """Individual harm: the same units are compared in two worlds.

    `harmed` and `benefited` are the shares whose utility falls and rises, and `expected_harm` and `expected_benefit`
    the mean fall and rise over everyone. `before`, `after` and `change` are of the mean utility, which is the share
    with the good outcome if that is all the utility. `share` is a group's part of the whole.

    The bounds are what unlimited records and experiments on the observed nodes would allow, given only the graph.
    `bounds_basis` says what they used, and whether they are sharp. They are worked out when first read. They are None
    where `given` or `by` chooses the units by something that the action changes. With `actually` or an `Under`, they
    are None where the graph's solver cannot say.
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
