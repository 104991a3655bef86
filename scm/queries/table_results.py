"""The answers to a counterfactual question about each row of a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.queries.conditions import Domain, Predicate
from scm.queries.outcomes import Outcomes
from scm.queries.results import asked, deviations, numeric, probabilities
from scm.queries.solve import Solution
from scm.result import Result, record_of
from scm.states import is_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Counterfactuals(Result):
    """The answer to a counterfactual question for each row of a table.

    `SCM.counterfactual` returns it where the evidence is a data frame. It has a pandas Series in the place of each
    number of a `Counterfactual`.

    Attributes:
        question: The node and the intervention, in words.
        assumptions: What the answer takes on trust, one clause each. They name the coupling of each node that matters.
        index: The table's index, which each Series has too.

    Example:
        >>> import pandas as pd
        >>> from scm import SCM, Linear, Normal
        >>> model = SCM(dose=Normal(), level=Linear({"dose": 2}, Normal()))
        >>> records = pd.DataFrame({"dose": [1.0, 2.0], "level": [2.5, 3.0]}, index=["Ann", "Bo"])
        >>> model.counterfactual("level", {"dose": 0}, given=records).mean().to_dict()
        {'Ann': 0.5, 'Bo': -1.0}
    """

    question: str
    assumptions: tuple[str, ...]
    index: pd.Index
    _domain: Domain
    _solved: list[tuple[np.ndarray | slice, Solution]]
    _seed: int | None = None

    @property
    def method(self) -> pd.Series:
        """Each row's method. A row with a missing cell may need another than its neighbours."""
        return self._series(lambda batch: np.full(len(batch.weights), batch.method, object), "method")

    @property
    def exact(self) -> bool:
        """Whether no row's answer has an error of sampling."""
        return all(batch.squares is None for batch in self._batches())

    @property
    def effective_sample_size(self) -> pd.Series:
        """For each row, how many plain draws the weighted ones are worth. It is infinite for an exact answer."""
        return self._series(Outcomes.effective_sizes, "effective_sample_size")

    def probability(self, state: object) -> pd.Series:
        """How likely the node is to meet a condition in the other world.

        Args:
            state: A state, a set of states, a `Between` or a predicate. A continuous node needs one of the last two.

        Returns:
            A probability for each row of the table.
        """
        predicate = self._predicate(state)
        return self._series(lambda batch: probabilities(batch, state, predicate), "probability")

    def mean(self) -> Any:
        """A Series, or a DataFrame for a vector-valued node. After inversion it is the row's very value."""
        return self._each(lambda batch: batch.means(numeric(self._domain, batch)), "mean")

    def standard_deviation(self) -> pd.Series:
        """How much the node varies among the units that fit each row. This is not the error of the mean."""
        return self._series(lambda batch: deviations(self._domain, batch), "standard_deviation")

    def standard_error(self, state: object = None) -> Any:
        """The error of sampling in each row's probability or mean.

        Args:
            state: A condition, as in `probability`. None asks for the error of the mean.

        Returns:
            A Series that is 0 where the answer is exact. For the mean of a vector-valued node it is a DataFrame.
        """
        predicate = None if state is None else self._predicate(state)

        def error(batch: Outcomes) -> np.ndarray:
            if predicate is None:
                return batch.standard_errors(numeric(self._domain, batch))
            return batch.standard_errors(batch.apply(predicate))

        return self._each(error, "standard_error")

    def _batches(self) -> list[Outcomes]:
        return [batch for _, solution in self._solved for batch in solution.batches]

    def _predicate(self, state: object) -> Predicate:
        return asked(self._domain, state, self._batches())

    def _by_row(self, measure: Callable[[Outcomes], np.ndarray]) -> np.ndarray:
        parts = []
        for _, solution in self._solved:
            part = np.concatenate([measure(batch) for batch in solution.batches])
            parts.append(part if solution.kinds is None else part[solution.kinds])
        if isinstance(self._solved[0][0], slice):
            return parts[0]
        values = np.empty((len(self.index), *parts[0].shape[1:]), parts[0].dtype)
        for (rows, _), part in zip(self._solved, parts, strict=True):
            values[rows] = part
        return values

    def _series(self, measure: Callable[[Outcomes], np.ndarray], name: str) -> pd.Series:
        import pandas as pd

        return pd.Series(self._by_row(measure), self.index, name=name, copy=False)

    def _each(self, measure: Callable[[Outcomes], np.ndarray], name: str) -> pd.Series | pd.DataFrame:
        import pandas as pd

        values = self._by_row(measure)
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

    def to_frame(self) -> pd.DataFrame:
        """For each observation, the probability of each state or the mean, and how it was reached."""
        frame = self._answers()
        if list(frame) == ["mean"]:
            frame["standard_error"] = self.standard_error().to_numpy()
        return frame.assign(method=self.method.to_numpy(), effective_sample_size=self.effective_sample_size.to_numpy())

    def to_dict(self) -> dict[str, Any]:
        """The `rows` of `to_frame()`, the table's `index`, the question and the assumptions."""
        return record_of(self) | super().to_dict()
