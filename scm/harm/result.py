"""The answer to a question about harm."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scm.estimate import Estimate
from scm.harm.bounds import Bounds
from scm.harm.plots import plot_shares
from scm.queries.solve import FEW_UNITS
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Harm(Result):
    """Individual harm: the same units are compared in two worlds.

    `harmed` and `benefited` are the shares whose utility falls and rises, and `expected_harm` and `expected_benefit`
    the mean fall and rise over everyone. `before`, `after` and `change` are of the mean utility, which is the share
    with the good outcome if that is all the utility. The bounds are what a perfect experiment would allow; they are
    None where the units are chosen by something that the action changes. `share` is a group's part of the whole.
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
    groups: dict[Any, Harm] = field(default_factory=dict)
    share: float = 1.0

    @property
    def exact(self) -> bool:
        return self.method != "sampling"

    def _labelled(self) -> dict[str, Harm]:
        named = {"everyone": self}
        for key, group in self.groups.items():
            values = key if len(self.by) > 1 else (key,)
            named[", ".join(f"{name}={value!r}" for name, value in zip(self.by, values, strict=True))] = group
        return named

    def summary(self) -> str:
        lines = [f"Harm of {self.question}:"]
        lines.append(f"  harmed     {with_bounds(self.harmed, self.harmed_bounds)}")
        lines.append(f"  benefited  {with_bounds(self.benefited, self.benefited_bounds)}")
        lines.append(f"  on average {self.before.value:.4g} before, {self.after.value:.4g} after")
        if self.expected_harm.value != self.harmed.value:
            lines.append(f"  expected harm {self.expected_harm!r}")
        lines += [f"  {label}: {brief(group)}" for label, group in list(self._labelled().items())[1:13]]
        if len(self.groups) > 12:
            lines.append(f"  and {len(self.groups) - 12:,} more groups in to_frame()")
        return "\n".join([*lines, self._how, f"Assumes: {'; '.join(self.assumptions)}."])

    def to_frame(self) -> pd.DataFrame:
        """A row for everyone, then one for each group."""
        import pandas as pd

        return pd.DataFrame(
            [{"group": key, "share": each.share, **row(each)} for key, each in self._labelled().items()]
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share harmed, within the range that an experiment would leave open."""
        shares = {key: (each.harmed, each.harmed_bounds) for key, each in self._labelled().items()}
        return plot_shares(shares, "Share harmed", f"Harm of {self.question}", ax)


def with_bounds(estimate: Estimate, bounds: Bounds | None) -> str:
    return repr(estimate) + ("" if bounds is None else f"; data alone allow {bounds!r}")


def brief(harm: Harm) -> str:
    few = f" (only {harm.effective_sample_size:.0f} effective units)" if harm.effective_sample_size < FEW_UNITS else ""
    return f"harmed {harm.harmed!r}, benefited {harm.benefited!r}{few}"


def row(harm: Harm) -> dict[str, Any]:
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
