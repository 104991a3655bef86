"""What observable probabilities alone say about individual harm. No model is involved, so audits can use these."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from scm.bounds.ranges import Bounds
from scm.errors import InputError, check_share

_SLACK = 1e-9


@dataclass(frozen=True)
class CausationBounds:
    """The least and the most that data allow for each probability of causation.

    Attributes:
        necessity_and_sufficiency: For the share of everyone who have the outcome if treated and not otherwise.
        necessity: For the share of the treated with the outcome who would not have had it untreated. It is None without
            observational data, or where there are no such people.
        sufficiency: For the share of the untreated without the outcome who would have had it treated. It is None in the
            same cases.

    Example:
        An experiment alone bounds only the first.

        >>> from scm import tian_pearl_bounds
        >>> tian_pearl_bounds(if_treated=0.7, if_untreated=0.5)
        CausationBounds(necessity_and_sufficiency=0.2 to 0.5, necessity=None, sufficiency=None)
    """

    necessity_and_sufficiency: Bounds
    necessity: Bounds | None
    sufficiency: Bounds | None

    def to_dict(self) -> dict[str, dict[str, float] | None]:
        """As it stands in JSON."""
        return {name: bounds and bounds.to_dict() for name, bounds in vars(self).items()}


def frechet_bounds(good_before: float, good_after: float) -> Bounds:
    """Bounds on the share who are harmed, from the share who are fine in each world. Swap the two for benefit.

    Args:
        good_before: The share with a good outcome without the intervention, from 0 to 1.
        good_after: The share with a good outcome under it.

    Returns:
        The least and the greatest share who can be fine before and not after. Both shares are taken as exact.

    Example:
        The share who are fine falls by 25 points, so at least 25% are harmed. At most the 50% who end badly are.

        >>> from scm import frechet_bounds
        >>> frechet_bounds(0.75, 0.5)
        0.25 to 0.5
    """
    check_share("good_before", good_before)
    check_share("good_after", good_after)
    return _bounds(good_before - good_after, min(good_before, 1 - good_after))


def margin_bounds(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> dict[str, Bounds]:
    """Harm and benefit from the distribution of utility in each world alone.

    The shares have Makarov's bounds, which are Frechet's if the utility is binary. The mean loss is least where units
    keep their ranks, and greatest where they reverse them.
    """
    if before.dtype == after.dtype == bool:
        levels = np.array([0.0, 1.0])
        old, new = (np.array([1 - share, share]) for share in (weights[before].sum(), weights[after].sum()))
    else:
        levels, codes = np.unique(np.concatenate([before, after]), return_inverse=True)
        old, new = (np.bincount(each, weights, len(levels)) for each in np.split(codes, 2))
    steps = np.diff(levels.astype(float))
    harmed, expected_harm = _falls(old, new, steps)
    benefited, expected_benefit = _falls(new, old, steps)
    return {
        "harmed": harmed,
        "benefited": benefited,
        "expected_harm": expected_harm,
        "expected_benefit": expected_benefit,
    }


def _falls(old: np.ndarray, new: np.ndarray, steps: np.ndarray) -> tuple[Bounds, Bounds]:
    """The share who fall and the mean fall, from the shares at each level and the steps between the levels."""
    below_old = old.cumsum()
    below_new = new.cumsum()
    gap = below_new - below_old
    least = float(steps @ np.maximum(gap, 0)[:-1])
    most = float(steps @ np.minimum(below_new, 1 - below_old).clip(0)[:-1])
    return _bounds(gap.max(), 1 + (gap - new).min()), Bounds(min(least, most), most)


def tian_pearl_bounds(if_treated: float, if_untreated: float, observed: ArrayLike | None = None) -> CausationBounds:
    """Bounds on the probabilities of causation, for a binary treatment and outcome.

    Args:
        if_treated: The probability of the outcome under treatment, as an experiment shows it.
        if_untreated: Its probability without treatment.
        observed: A 2 by 2 table of counts or shares from the same population, where nobody intervened. It is indexed as
            `observed[treated][outcome]`. A data frame is read by its labels, which are 0 and 1.

    Returns:
        The bounds, with every probability taken as exact. Necessity and sufficiency have none without `observed`.

    Raises:
        InputError: If the experiment and the table cannot describe one population.

    Example:
        Together, these data show that each death among those who chose the drug was due to it.

        >>> from scm import tian_pearl_bounds
        >>> tian_pearl_bounds(0.016, 0.014, [[972, 28], [998, 2]]).necessity
        1 to 1
    """
    check_share("if_treated", if_treated)
    check_share("if_untreated", if_untreated)
    low, high = frechet_bounds(if_treated, if_untreated)
    if observed is None:
        return CausationBounds(Bounds(low, high), None, None)
    table = np.asarray(_by_labels(observed), float)
    if table.shape != (2, 2) or not (np.isfinite(table).all() and table.min() >= 0 and table.sum() > 0):
        raise InputError(f"`observed` must be a 2 by 2 table of counts, as [treated][outcome], not {table.tolist()}.")
    (neither, only_outcome), (only_treated, both) = (table / table.sum()).tolist()
    for name, share, least, most in (
        ("if_treated", if_treated, both, 1 - only_treated),
        ("if_untreated", if_untreated, only_outcome, 1 - neither),
    ):
        if not least - _SLACK <= share <= most + _SLACK:
            raise InputError(
                f"{name} is {share:.4g}, but the observed table allows only {least:.4g} to {most:.4g}. "
                "The two do not describe one population: check them, or leave out `observed`."
            )
    outcome = both + only_outcome
    low = max(low, outcome - if_untreated, if_treated - outcome)
    high = min(high, both + neither, if_treated - if_untreated + only_treated + only_outcome)
    return CausationBounds(
        _bounds(low, high),
        _bounds((outcome - if_untreated) / both, (1 - if_untreated - neither) / both) if both else None,
        _bounds((if_treated - outcome) / neither, (if_treated - both) / neither) if neither else None,
    )


def _by_labels(observed: ArrayLike) -> ArrayLike:
    """A data frame, as `pandas.crosstab` gives, is read by its labels."""
    import pandas as pd

    frame: object = observed
    if not isinstance(frame, pd.DataFrame):
        return observed
    if not {*frame.index, *frame.columns} <= {0, 1}:
        raise InputError("Label the rows (treated) and the columns (outcome) of `observed` 0 and 1, or False and True.")
    return frame.rename(index=int, columns=int).reindex(index=[0, 1], columns=[0, 1], fill_value=0).to_numpy()


def _bounds(low: float, high: float) -> Bounds:
    high = min(max(float(high), 0.0), 1.0)
    return Bounds(min(max(float(low), 0.0), high), high)
