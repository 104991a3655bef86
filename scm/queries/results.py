"""The answer to a counterfactual question about one observation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError
from scm.estimate import Estimate
from scm.plotting import MAIN, axes, plain
from scm.queries.conditions import Domain, Predicate
from scm.queries.outcomes import Outcomes
from scm.queries.solve import how
from scm.result import Result
from scm.states import is_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_LISTED = 30
"""A numeric node with more values than this, and no declared states, is summed up by its mean."""


@dataclass(frozen=True, repr=False, eq=False)
class Counterfactual(Result):
    """The distribution of a node in the other world, over the units that fit the evidence."""

    question: str
    assumptions: tuple[str, ...]
    _domain: Domain
    _outcomes: Outcomes

    @property
    def method(self) -> str:
        """ "exact", "inversion" or "sampling"."""
        return self._outcomes.method

    @property
    def exact(self) -> bool:
        return self._outcomes.squares is None

    @property
    def effective_sample_size(self) -> float:
        """How many plain draws the weighted ones are worth; infinite for an exact answer."""
        return float(self._outcomes.effective_sizes()[0])

    def probability(self, state: Any) -> float:
        """The probability of a state, of any in a set, of `Between(low, high)`, or of a predicate."""
        return self.estimate(state).value

    def mean(self) -> Any:
        """A float, or an array for a vector-valued node."""
        mean = self._outcomes.means(numeric(self._domain, self._outcomes))[0]
        return mean if mean.ndim else float(mean)

    def estimate(self, state: Any = None) -> Estimate:
        """`probability(state)`, or without a state the mean, with its standard error and interval."""
        if state is not None:
            return self._outcomes.estimate(self._outcomes.apply(asked(self._domain, state, self.exact)))
        if self._domain.shape:
            raise InputError(f"Node {self._domain.name!r} is a vector: use mean(), to_frame() or a predicate.")
        return self._outcomes.estimate(numeric(self._domain, self._outcomes))

    def distribution(self) -> dict[Any, float]:
        """The probability of each state. A declared state is listed however rare it is."""
        if self._domain.shape:
            raise InputError(f"Node {self._domain.name!r} is a vector: use mean(), to_frame() or a predicate.")
        if self._domain.states is not None:
            return {state: self.probability(state) for state in self._domain.states.tolist()}
        merged = self._outcomes.merged()
        pairs = zip(merged.values[0][0].tolist(), merged.weights[0].tolist(), strict=True)
        return {value: weight for value, weight in pairs if weight > 0}

    def _listed(self) -> bool:
        values = self._outcomes.values[0]
        if self._domain.shape or self._domain.states is not None or is_text(values):
            return not self._domain.shape
        return len(np.unique(values)) <= MAX_LISTED

    def _rows(self) -> dict[Any, Estimate]:
        outcomes, values = self._outcomes, self._outcomes.values[0]
        if self._listed():
            if self._domain.states is not None:
                return {state: self.estimate(state) for state in self._domain.states.tolist()}
            return {state: outcomes.estimate(values == state) for state in self.distribution()}
        numeric(self._domain, outcomes)
        places = np.ndindex(self._domain.shape)
        return {f"mean{list(at) if at else ''}": outcomes.estimate(values[(..., *at)]) for at in places}

    def summary(self) -> str:
        rows = self._rows()
        shown = [f"  {'P(' + repr(key) + ')' if self._listed() else key} = {rows[key]!r}" for key in list(rows)[:12]]
        more = [f"  and {len(rows) - 12:,} more in to_frame()"] if len(rows) > 12 else []
        assumed = f"Assumes: {'; '.join(self.assumptions)}."
        return "\n".join([f"{self.question}:", *shown, *more, how(self._outcomes), assumed])

    def to_frame(self) -> pd.DataFrame:
        """A row for each state, or for the mean of a continuous node."""
        import pandas as pd

        key = "state" if self._listed() else "statistic"
        return pd.DataFrame([{key: name, **each.to_dict()} for name, each in self._rows().items()])

    def plot(self, ax: Axes | None = None) -> Axes:
        """A bar for each state, or a histogram."""
        import textwrap

        ax = axes(ax)
        if self._listed() or self._domain.shape:
            rows = self._rows()
            errors = np.abs([[each.value - each.low, each.high - each.value] for each in rows.values()]).T
            labels = [plain(f"{key:.6g}" if isinstance(key, float) else key) for key in rows]
            heights = [each.value for each in rows.values()]
            ax.bar(range(len(rows)), heights, tick_label=labels, yerr=None if self.exact else errors, color=MAIN)
        else:
            ax.hist(self._outcomes.values[0][0], bins=50, weights=self._outcomes.weights[0], color=MAIN)
        ax.set(xlabel=plain(self._domain.name), ylabel="Mean" if self._domain.shape else "Probability")
        ax.set_title(plain(textwrap.fill(self.question, 80)), fontsize=10)
        return ax


def asked(domain: Domain, state: Any, exact: bool) -> Predicate:
    """The predicate behind `probability(state)`."""
    predicate = domain.predicate(state)
    if not (exact or callable(state) or isinstance(state, set | frozenset)) and domain.is_continuous_at(
        np.array([state])
    ):
        raise InputError(f"Node {domain.name!r} is continuous: ask for Between(low, high), a predicate, or the mean.")
    return predicate


def numeric(domain: Domain, outcomes: Outcomes) -> np.ndarray:
    if is_text(outcomes.values[0]):
        raise InputError(f"The values of {domain.name!r} are text and have no mean: ask for probability(state).")
    return outcomes.values[0]
