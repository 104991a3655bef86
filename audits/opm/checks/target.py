"""How a target population differs from the study, and whether the study can be weighted to be like it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.opm.checks.balance import Balance
from audits.opm.checks.diagnostics import MOST_NAMED, unbalanced_in
from audits.opm.estimation import weighted
from audits.opm.estimation.estimator import WEAK_OVERLAP, Estimator
from audits.opm.estimation.fit import SELDOM_STUDIED
from audits.opm.learning.encoding import Encoded, Term, with_columns_as
from audits.opm.study import TreatmentStudy
from scm.errors import Advised, listing, quoted
from scm.estimate import Estimate
from scm.report import percent

MOST_ABSENT = 0.5
SAME_CODING = "coding of the target"
OVERLAP = "overlap with the target"


@dataclass(frozen=True, repr=False, eq=False)
class TargetPopulation:
    """The `n` people of a target, for whom the weighted study is worth `effective` rows.

    `differences` has each column's mean in the study and in the target, and their difference in standard deviations,
    before and after weighting. `unbalanced` names what weighting leaves unlike. `weak_share` is the share of the target
    whose like the study hardly has. `beyond_share` lies outside the study's range in some column, without forming a
    kind that is only bounded. `study_change` is the change in outcome among the study's own people.
    `absent_share` is of kinds that the study lacks, and if they are most, `examples` has both tables' values.
    """

    n: int
    effective: float
    differences: pd.DataFrame
    unbalanced: tuple[str, ...]
    weak_share: float
    beyond_share: float
    study_change: Estimate
    absent_share: float = 0.0
    examples: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "examples"}


def population_of(estimator: Estimator, columns: Encoded, new: np.ndarray, level: float) -> TargetPopulation:
    """Balance is among those whose like the study has."""
    study = estimator.study
    design = study.design
    wanted = study.people & ~estimator.absent
    shares = [design.weighed(each) for each in (1.0 * wanted, study.studied * estimator.carried)]
    contrast = np.zeros(len(study))
    if all(each.any() for each in shares):
        contrast = shares[0] / shares[0].sum() - shares[1] / shares[1].sum()
    balance = Balance(columns, study.people, contrast, design)
    table = balance.table()
    count = len(columns.terms)
    unbalanced = [*unbalanced_in(table[:count]), *unbalanced_in(table[count:])]
    unbalanced += balance.uneven_groups(with_labels=False)
    new_label = _has_new_label(study) & wanted
    values = columns.values
    is_beyond = ((values < values[study.studied].min(axis=0)) | (values > values[study.studied].max(axis=0))).any(
        axis=1
    )
    absent_share = study.share(estimator.absent)
    return TargetPopulation(
        n=int(study.people.sum()),
        effective=weighted.rows_worth(shares[1]),
        differences=_differences(study, columns, np.where(contrast.any(), table["weighted"][:count], np.nan)),
        unbalanced=tuple(unbalanced),
        weak_share=study.share(estimator.seldom_studied | new_label),
        beyond_share=study.share((is_beyond | new_label) & wanted),
        study_change=estimator.without_target.compare(new[study.studied]).change(level),
        absent_share=absent_share,
        examples=tuple(_examples(study)) if absent_share > MOST_ABSENT else (),
    )


def target_checks(population: TargetPopulation, columns: Sequence[str]) -> Iterator[Check]:
    if population.absent_share > MOST_ABSENT:
        examples = "".join(f" {each}" for each in population.examples[:MOST_NAMED])
        detail = (
            f"The study has nobody like {percent(population.absent_share, 0)} of the target. First check that both "
            f"tables have the same units and spellings.{examples}"
        )
        yield Check(SAME_CODING, "failed", detail)
    else:
        yield Check(SAME_CODING, "passed", "Most of the target's people have values that the study has too.")
    name = OVERLAP
    detail = (
        f"For {percent(population.weak_share)} of the target, the study has people like them under a "
        f"{SELDOM_STUDIED}th as often, or lacks their label. {percent(population.beyond_share)} lie beyond the study "
        "in some column, and their outcomes are extrapolated."
    )
    if population.weak_share > WEAK_OVERLAP:
        advice = "Check its units, and keep only the people who could have entered the study."
        yield Check(name, "failed", f"The target is too unlike the study. {detail} {advice}")
    else:
        yield Check(name, "passed", detail)
    name = "balance with the target"
    if population.unbalanced:
        listed = listing((with_columns_as(repr, each, columns) for each in population.unbalanced), MOST_NAMED)
        advice = "Check that both tables record these alike, and keep only people who could have entered the study."
        yield Check(
            name, "failed", Advised(f"Even after weighting, the study is unlike the target in: {listed}.", advice)
        )
    else:
        yield Check(name, "passed", "The weighted study is like the target in each column, its square and products.")


def _examples(study: TreatmentStudy) -> Iterator[str]:
    """Both tables' values in each column in which they share next to nothing."""
    for name, column in study.baseline.items():
        own, theirs = (column[rows].dropna() for rows in (study.studied, study.people))
        if column.dtype.kind == "f":
            low, high = own.quantile([0.05, 0.95])
            is_shared = theirs.between(low, high)
            text = Term(str(name), is_date=name in study.dates).text
            values = [f"{text(each.min())} to {text(each.max())}" if len(each) else "" for each in (own, theirs)]
        else:
            is_shared = theirs.isin(own)
            values = [quoted(each.unique(), MOST_NAMED) for each in (own, theirs)]
        if not len(theirs):
            yield f"The target has no value of {name!r}."
        elif len(own) and is_shared.mean() < 1 - MOST_ABSENT:
            yield f"In the study {name!r} is {values[0]}, and in the target {values[1]}."


def _has_new_label(study: TreatmentStudy) -> np.ndarray:
    is_new = ~study.everyone
    for codes in study.label_codes.values():
        is_new = is_new | (np.bincount(codes, study.studied) == 0)[codes]
    return is_new


def _differences(study: TreatmentStudy, columns: Encoded, left: np.ndarray) -> pd.DataFrame:
    """A number's mean is that of the rows that have it. Of many labels, the one that differs most is shown."""
    terms = []
    for term, values, remaining in zip(columns.terms, columns.values.T, left, strict=True):
        is_known = study.everyone if term.label else columns.frame[term.column].notna().to_numpy()
        terms.append((str(term), values, is_known, remaining))
    for each in columns.labelled:
        shares = [np.bincount(each.codes, study.design.weighed(rows)) for rows in (study.studied, study.people)]
        code = int(np.abs(shares[0] / shares[0].sum() - shares[1] / shares[1].sum()).argmax())
        terms.append((f"{each.column} is {each.names[code]}", 1.0 * (each.codes == code), study.everyone, np.nan))
    records = []
    for name, values, is_known, remaining in terms:
        sides = [rows & is_known for rows in (study.studied, study.people)]
        means = [study.share(values, rows) for rows in sides]
        variance = np.mean([study.share((values - mean) ** 2, rows) for mean, rows in zip(means, sides, strict=True)])
        difference = (means[1] - means[0]) / np.sqrt(variance) if variance > 1e-24 else np.nan
        records.append((name, *means, difference, remaining))
    return pd.DataFrame(records, columns=["column", "study", "target", "difference", "weighted"])
