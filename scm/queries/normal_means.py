"""The exact mean of a function of jointly normal nodes, where it is linear in them or an event about one of them."""

from __future__ import annotations

import numpy as np

from scm.errors import InputError
from scm.queries.formulas import OfWorlds
from scm.queries.inquiry import Answer, Formula
from scm.queries.results import chance


class _Linear(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an uncertain node, and allows only sums of it and multiples by what is known."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> _Linear:
        uncertain = [isinstance(each, _Linear) for each in operands]
        allowed = {
            np.add: True,
            np.subtract: True,
            np.negative: True,
            np.multiply: not all(uncertain),
            np.true_divide: not uncertain[-1],
        }
        if method != "__call__" or options or not allowed.get(ufunc):
            raise TypeError
        return self

    def __array__(self, *arguments: object, **options: object) -> np.ndarray:
        raise TypeError

    def __bool__(self) -> bool:
        raise TypeError


def normal_mean(answer: Answer, function: OfWorlds, formula: Formula) -> float | None:
    """None if the function is of neither kind. The answer's targets are the formula's."""
    factors = answer.outcomes.factors
    assert factors is not None
    means = [values[0] for values in answer.outcomes.values]
    stand_ins = [_Linear() if row.any() else mean for row, mean in zip(factors, means, strict=True)]
    at_means = answer.of(formula)
    try:
        if isinstance(function.call(function.reader(formula.targets, stand_ins)), _Linear):
            return float(at_means[0])
    except InputError:
        pass  # It does more than add and scale.
    uncertain = np.asarray(factors.any(axis=1))
    if at_means.dtype != bool or uncertain.sum() > 1:
        return None

    def holds(values: np.ndarray) -> np.ndarray:
        columns = [
            values if own else mean.repeat(len(values), axis=0) for mean, own in zip(means, uncertain, strict=True)
        ]
        return formula.function(*columns)

    return float(chance(means[int(uncertain.argmax())], answer.outcomes.spread, holds, holds)[0])
