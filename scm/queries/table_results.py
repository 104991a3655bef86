"""The answers to a counterfactual question about each row of a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.plotting import MAIN, axes, plain
from scm.queries.conditions import Domain
from scm.queries.outcomes import Outcomes
from scm.queries.results import asked, numeric
from scm.queries.solve import FEW_UNITS, Solution, few_units
from scm.result import Result
from scm.states import is_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Counterfactuals(Result):
    """As `Counterfactual`, with a Series that has the table's `index` in place of each number."""

    question: str
    assumptions: tuple[str, ...]
    index: pd.Index
    _domain: Domain
    _solved: list[tuple[np.ndarray | slice, Solution]]

    @property
    def method(self) -> pd.Series:
        """Each row's method. A row with a missing cell may need another than its neighbours."""
        return self._each(lambda batch: np.full(len(batch.weights), batch.method, object), "method")

    @property
    def exact(self) -> bool:
        """Whether every row's answer is."""
        return all(batch.squares is None for batch in self._batches())

    @property
    def effective_sample_size(self) -> pd.Series:
        return self._each(Outcomes.effective_sizes, "effective_sample_size")

    def probability(self, state: Any) -> pd.Series:
        """For each row, the probability of a state, of any in a set, of `Between(low, high)`, or of a predicate."""
        predicate = asked(self._domain, state, self.exact)
        return self._each(lambda batch: batch.means(batch.apply(predicate)), "probability")

    def mean(self) -> Any:
        """A Series, or a DataFrame for a vector-valued node. After inversion it is the row's very value."""
        return self._each(lambda batch: batch.means(numeric(self._domain, batch)), "mean")

    def standard_error(self, state: Any = None) -> Any:
        """Of `probability(state)`, or without a state of the mean."""
        predicate = None if state is None else asked(self._domain, state, self.exact)

        def error(batch: Outcomes) -> np.ndarray:
            return batch.standard_errors(batch.apply(predicate) if predicate else numeric(self._domain, batch))

        return self._each(error, "standard_error")

    def _batches(self) -> list[Outcomes]:
        return [batch for _, solution in self._solved for batch in solution.batches]

    def _each(self, measure: Callable[[Outcomes], np.ndarray], name: str) -> Any:
        import pandas as pd

        values = None
        for rows, solution in self._solved:
            part = np.concatenate([measure(batch) for batch in solution.batches])
            part = part if solution.kinds is None else part[solution.kinds]
            if isinstance(rows, slice):
                values = part
                continue
            values = np.empty((len(self.index), *part.shape[1:]), part.dtype) if values is None else values
            values[rows] = part
        assert values is not None
        if values.ndim == 1:
            return pd.Series(values, self.index, name=name, copy=False)
        columns = [f"{name}{list(at)}" for at in np.ndindex(values.shape[1:])]
        return pd.DataFrame(values.reshape(len(values), -1), self.index, columns)

    def _answers(self) -> pd.DataFrame:
        import pandas as pd

        states = self._domain.states
        if states is None and is_text(self._domain.seen):
            states = np.unique(np.concatenate([np.unique(batch.values[0]) for batch in self._batches()]))
        if states is None or self._domain.shape:
            return pd.DataFrame(self.mean())
        return pd.DataFrame({f"P({state!r})": self.probability(state) for state in states.tolist()})

    def summary(self) -> str:
        averages = [f"  {name} = {value:.4g}" for name, value in self._answers().mean().head(12).items()]
        methods = ", ".join(f"{count:,} by {method}" for method, count in Counter(self.method).items())
        lines = [f"{self.question}, averaged over {len(self.index):,} observations:", *averages]
        lines.append(f"Rows answered: {methods.replace('by exact', 'by variable elimination')}.")
        if not self.exact:
            least = float(self.effective_sample_size.min())
            lines.append(f"Smallest effective sample size: {least:,.0f}.")
            lines += [f"In {(self.effective_sample_size < FEW_UNITS).sum():,} rows: {few_units(least)}"] * (
                least < FEW_UNITS
            )
        return "\n".join([*lines, f"Assumes: {'; '.join(self.assumptions)}."])

    def to_frame(self) -> pd.DataFrame:
        """For each observation, the probability of each state or the mean, and how it was reached."""
        frame = self._answers()
        if list(frame) == ["mean"]:
            frame["standard_error"] = self.standard_error().to_numpy()
        return frame.assign(method=self.method.to_numpy(), effective_sample_size=self.effective_sample_size.to_numpy())

    def plot(self, ax: Axes | None = None) -> Axes:
        """A histogram of the rows' answers."""
        ax, answers = axes(ax), self._answers()
        if set(answers) == {"P(True)", "P(False)"}:
            answers = answers[["P(True)"]]
        labels = [plain(name) for name in answers]
        ax.hist(answers.to_numpy(), bins=40, label=labels, color=MAIN if len(labels) == 1 else None)
        ax.set(xlabel=labels[0] if len(labels) == 1 else None, ylabel="Observations")
        ax.set_title(plain(self.question), fontsize=10)
        if len(labels) > 1:
            ax.legend()
        return ax
