"""Covariates as columns of numbers, and taking what they explain out of the outcome."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.cutoff.sample import Sample, triangle
from audits.tables import Table
from scm.estimate import effective_size

RARE_LABEL = 0.02
"""Labels that hold less than this share of the rows count as one."""
ROWS_PER_TERM = 10


@dataclass(frozen=True)
class Term:
    """One column of numbers, `name`, that comes from the covariate `column`."""

    column: str
    name: str


def encode(table: Table, baseline: pd.DataFrame) -> dict[Term, np.ndarray]:
    """A number as it is, with its mean where it is missing, and a column of 0 and 1 for each label and for missing."""
    terms: dict[Term, np.ndarray] = {}
    for key, cells in baseline.items():
        column = str(key)
        missing = cells.isna().to_numpy()
        if cells.dtype.kind == "f":
            terms[Term(column, column)] = cells.fillna(0 if missing.all() else cells.mean()).to_numpy(float)
        else:
            codes, labels = pd.factorize(cells, sort=True)
            is_common = np.bincount(codes[~missing], minlength=len(labels)) >= RARE_LABEL * len(codes)
            for code in np.flatnonzero(is_common).tolist():
                terms[Term(column, f"{column} is {labels[code]}")] = 1.0 * (codes == code)
            if not is_common.all():
                terms[Term(column, f"{column} has a rare label")] = 1.0 * np.append(~is_common, False)[codes]
                rare = np.count_nonzero(~is_common)
                table.note(
                    f"column {column!r}: labels with under {RARE_LABEL:.0%} of the rows count as one ({rare:,})."
                )
        if missing.any():
            terms[Term(column, f"{column} is missing")] = 1.0 * missing
    return terms


def adjusted(sample: Sample, terms: list[Term], bandwidth: float) -> tuple[Sample, list[str]]:
    """The sample's leading columns less what the `terms`, its last columns, explain within the bandwidth.

    Both sides share the slopes, as Calonico, Cattaneo, Farrell and Titiunik advise. It also names the covariates that
    were left out, because the window has too few rows for their terms.
    """
    first = sample.values.shape[1] - len(terms)
    targets = sample.columns(slice(first))
    if not terms:
        return targets, []
    near = sample.within(bandwidth)
    kernel = triangle(near.position / bandwidth)
    rows = effective_size(kernel)
    left_out = _too_many(terms, rows / ROWS_PER_TERM)
    spread = near.values.std(axis=0)
    varies = np.ptp(near.values, axis=0) > 0
    used = [place for place, term in enumerate(terms, first) if term.column not in left_out and varies[place]]
    if not used:
        return targets, left_out

    fits = zip(near.fits(bandwidth, 1), near.sides, strict=True)
    residuals = np.hstack([fit.residuals(near.values[side] - near.values[0]).T for fit, side in fits]).T
    residuals *= np.sqrt(kernel / kernel.sum())[:, None]
    standard = residuals[:, used] / spread[used]
    sizes, directions = np.linalg.eigh(standard.T @ standard)
    is_new = sizes > 1e-10  # The rest repeat other terms, the score or its side.
    inverse = directions[:, is_new] / sizes[is_new] @ directions[:, is_new].T
    slopes = inverse @ standard.T @ residuals[:, :first] / spread[used, None]

    # Each column stays in one piece of memory, which makes every later sum down the rows several times quicker.
    mixing = np.eye(first, sample.values.shape[1])
    mixing[:, used] = -slopes.T
    values = (mixing @ sample.values.T).T + kernel @ near.values[:, used] @ slopes / kernel.sum()
    noise = (mixing @ sample.noise.T).T
    fitted = int(is_new.sum())
    return replace(targets, values=values, noise=noise, overfit=(rows + fitted) / (rows - fitted)), left_out


def _too_many(terms: list[Term], room: float) -> list[str]:
    """The covariates for which there is no room, once those with fewer terms have theirs."""
    sizes = pd.Series([term.column for term in terms]).value_counts(sort=False).sort_values(kind="stable")
    return [str(column) for column in sizes.index[sizes.cumsum() > room]]
