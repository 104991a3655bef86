"""A whole grid of cases at once: values in floats, signs exactly.

Each quantity has one formula, which runs on floats and on fractions alike. The floats decide a sign where they are
clearly away from zero, the axes decide it where an effect is absent, and fractions decide what is left.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from scm.opm.exact.grid_axes import GridAxes

# Until its last differences, each formula only adds, multiplies and divides positive numbers, and those differences
# are between numbers of at most 1. Its error is therefore under 200 roundings of 1.1e-16.
NEAR_TIE = 1e-12
FRACTIONS_AT_ONCE = 4096
DIMENSIONS = 7

Terms = dict[str, np.ndarray]
Chances = tuple[np.ndarray, np.ndarray]  # P(Y = 1) and P(Y = 0): subtracting one from 1 would lose a small other.


@dataclass(frozen=True)
class GridSigns:
    """Arrays that broadcast to the grid's shape. Where the scores tie, what follows deployment is NaN or 0."""

    values: Terms
    score_gap: np.ndarray
    auc_change: np.ndarray
    outcome_change: np.ndarray
    risk_changes: tuple[np.ndarray, np.ndarray]
    kept: np.ndarray | None
    """Where AUC before deployment is above the bound that was asked for, if one was."""


def along(axis: int, values: Sequence[object], dtype: type = float) -> np.ndarray:
    """`values` laid along one axis of the grid."""
    return np.array(values, dtype).reshape([-1 if each == axis else 1 for each in range(DIMENSIONS)])


def _exact_terms(axes: GridAxes) -> Terms:
    prevalence = along(0, axes.prevalence, object)
    baseline = along(1, axes.baseline_risk, object)
    terms = {
        "share_0": 1 - prevalence,
        "share_1": prevalence,
        "odds": baseline / (1 - baseline),
        "feature": along(2, axes.feature_odds_ratio, object),
        "treatment": along(3, axes.treatment_odds_ratio, object),
        "interaction": along(4, axes.interaction_odds_ratio, object),
    }
    for group in (0, 1):
        treated = along(5, [policy[group] for policy in axes.historic], object)
        terms |= {f"treated_{group}": treated, f"untreated_{group}": 1 - treated}
    return terms


def _chances(terms: Terms, group: int, treated: np.ndarray, untreated: np.ndarray) -> Chances:
    without = terms["odds"]
    effect = terms["treatment"]
    if group:
        without = without * terms["feature"]
        effect = effect * terms["interaction"]
    under = without * effect
    zero_without = untreated / (1 + without)
    zero_under = treated / (1 + under)
    return without * zero_without + under * zero_under, zero_without + zero_under


def _before(terms: Terms) -> list[Chances]:
    return [_chances(terms, group, terms[f"treated_{group}"], terms[f"untreated_{group}"]) for group in (0, 1)]


def _score_gap(terms: Terms) -> np.ndarray:
    first, second = _before(terms)
    return np.asarray(second[0] - first[0])


def _figures(terms: Terms) -> Terms:
    high = terms["high_group"]
    chosen = terms["treated_group"]
    after = [_chances(terms, 0, 1 - chosen, chosen), _chances(terms, 1, chosen, 1 - chosen)]
    figures = {}
    for when, (first, second) in (("before", _before(terms)), ("after", after)):
        ones = terms["share_1"] * second[0]
        zeros = terms["share_1"] * second[1]
        all_ones = ones + terms["share_0"] * first[0]
        all_zeros = zeros + terms["share_0"] * first[1]
        figures[f"auc_{when}"] = (1 + (2 * high - 1) * (ones / all_ones - zeros / all_zeros)) / 2
        figures[f"outcome_{when}"] = all_ones
    return figures | {
        f"{name}_change": figures[f"{name}_after"] - figures[f"{name}_before"] for name in ("auc", "outcome")
    }


def _settle(values: np.ndarray, zero: np.ndarray, formula: Callable[[Terms], np.ndarray], exact: Terms) -> np.ndarray:
    """The exact signs of `values`, given where they are known to be zero. Near ties are corrected in place."""
    np.copyto(values, 0.0, where=zero)
    signs = np.sign(values).astype(np.int8)
    unsure = np.flatnonzero((np.abs(values) < NEAR_TIE) & ~zero)
    for start in range(0, len(unsure), FRACTIONS_AT_ONCE):
        cells = np.unravel_index(unsure[start : start + FRACTIONS_AT_ONCE], values.shape)
        picked = {
            name: term[tuple(index % size for index, size in zip(cells, term.shape, strict=True))].astype(object)
            for name, term in exact.items()
        }
        found = formula(picked)
        values[cells] = found.astype(float)
        signs[cells] = (found > 0).astype(np.int8) - (found < 0)
    return np.asarray(signs)


def _product_signs(axis: int, ratios: Sequence[Fraction], interactions: Sequence[Fraction]) -> np.ndarray:
    """The sign of ratio * interaction - 1 for every pair, from one exact sort."""
    inverses = [1 / ratio for ratio in interactions]
    rank = {value: place for place, value in enumerate(sorted({*ratios, *inverses}))}
    left = along(axis, [rank[each] for each in ratios], int)
    right = along(4, [rank[each] for each in inverses], int)
    return np.asarray(np.sign(left - right), np.int8)


def grid_signs(axes: GridAxes, treat: str = "above", auc_above: Fraction | None = None) -> GridSigns:
    """Every case's figures, and the exact sign of every difference that classifies it."""
    exact = _exact_terms(axes)
    floats = {name: term.astype(float) for name, term in exact.items()}
    interactions = ([Fraction(1)], axes.interaction_odds_ratio)
    feature_effects = [_product_signs(2, axes.feature_odds_ratio, each) for each in interactions]
    treatment_effects = [_product_signs(3, axes.treatment_odds_ratio, each) for each in interactions]

    # The gap in scores is a sum of three terms: the feature's effect in each arm, and the groups' unequal treatment.
    no_gap = (
        ((feature_effects[0] == 0) | (exact["untreated_1"] == 0))
        & ((feature_effects[1] == 0) | (exact["treated_1"] == 0))
        & ((treatment_effects[0] == 0) | (exact["treated_0"] == exact["treated_1"]))
    )
    gap = _settle(_score_gap(floats), no_gap, _score_gap, exact)
    exact["high_group"] = floats["high_group"] = (gap > 0).astype(np.int8)
    favoured = gap if treat == "above" else -gap
    exact["treated_group"] = floats["treated_group"] = (favoured > 0).astype(np.int8)

    def risk_change(group: int) -> np.ndarray:
        side = 1 if group else -1
        gains = (favoured == side) & (exact[f"untreated_{group}"] > 0)
        loses = (favoured == -side) & (exact[f"treated_{group}"] > 0)
        return np.asarray((gains.astype(np.int8) - loses) * treatment_effects[group])

    changes = (risk_change(0), risk_change(1))
    still = (changes[0] == 0) & (changes[1] == 0)
    values = _figures(floats)
    auc = _settle(values["auc_change"], still, lambda terms: _figures(terms)["auc_change"], exact)
    outcome = _settle(values["outcome_change"], still, lambda terms: _figures(terms)["outcome_change"], exact)
    np.copyto(values["auc_before"], 0.5, where=gap == 0)
    for name, signs in (("auc", auc), ("outcome", outcome)):
        np.copyto(values[f"{name}_after"], values[f"{name}_before"], where=signs == 0)
        for column in (f"{name}_after", f"{name}_change"):
            np.copyto(values[column], np.nan, where=gap == 0)
    kept = None if auc_above is None else _auc_exceeds(auc_above, values["auc_before"], gap == 0, exact)
    return GridSigns(values, gap, auc, outcome, changes, kept)


def _auc_exceeds(bound: Fraction, auc: np.ndarray, tied: np.ndarray, exact: Terms) -> np.ndarray:
    equal = tied & (bound == Fraction(1, 2))
    return _settle(auc - float(bound), equal, lambda terms: _figures(terms)["auc_before"] - bound, exact) > 0
