"""Which benefits and certificates stand, once the checks and a second set of models have had their say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from audits.checks import Check, unless_withheld
from audits.opm.checks.diagnostics import MOST_NAMED
from audits.opm.margin import MarginCertificate
from audits.opm.parts import Breakdown
from scm.errors import listing


def after_checks(found: Breakdown, checks: Sequence[Check]) -> Breakdown:
    """If one of the `checks` withholds the answer, nothing is called beneficial and no threshold is certified."""
    certificate = None if found.certificate is None else unless_withheld(found.certificate, checks)
    subgroups = found.subgroups
    sweep = found.sweep
    versus = found.versus
    alternatives = found.alternatives
    if any(check.withholds for check in checks):
        if alternatives is not None:
            alternatives = alternatives.unless(lambda name, verdict: verdict in ("beneficial", "harmful"))
            alternatives = replace(alternatives, clear=None)
        sweep = _with_benefits_only(sweep, np.zeros(len(sweep), bool))
        if subgroups is not None:
            subgroups = _with_benefits_only(subgroups, np.zeros(len(subgroups), bool))
        if versus is not None and versus.verdict == "beneficial":
            versus = replace(versus, verdict="inconclusive")
    if certificate is not None:
        sweep = sweep.assign(certified=[threshold in certificate for threshold in sweep["threshold"]])
    return Breakdown(
        subgroups,
        sweep,
        certificate=certificate,
        versus=versus,
        unconfirmed=found.unconfirmed,
        alternatives=alternatives,
        heterogeneity=found.heterogeneity,
    )


def shown_by_both(
    found: Breakdown, other: Breakdown, certificate: MarginCertificate | None, threshold: float
) -> Breakdown:
    """What was `found`, less each benefit that the `other` models do not show. The `certificate` holds under both.

    `threshold` is the audited one. A fitted score has other thresholds in each audit, so those of the sweep are matched
    by the share that they treat.
    """
    gaps = np.subtract.outer(found.sweep["share_treated"].to_numpy(), other.sweep["share_treated"].to_numpy())
    matched = other.sweep.iloc[np.abs(gaps).argmin(axis=1)]
    sweep = _with_benefits_only(found.sweep, _benefits(matched))
    subgroups = found.subgroups
    if subgroups is not None and other.subgroups is not None:
        subgroups = _with_benefits_only(subgroups, _benefits(other.subgroups))
    versus = found.versus
    if versus is not None and other.versus is not None and versus.verdict != other.versus.verdict:
        versus = replace(versus, verdict="inconclusive")
    alternatives = found.alternatives
    if alternatives is not None and other.alternatives is not None:
        theirs = other.alternatives.verdicts
        alternatives = alternatives.unless(lambda name, verdict: verdict != theirs[name])
    both = replace(
        found, subgroups=subgroups, sweep=sweep, certificate=certificate, versus=versus, alternatives=alternatives
    )
    return replace(both, unconfirmed=(*_withdrawn(found, both, threshold), *_lone_harm(found.sweep, matched)))


def _withdrawn(found: Breakdown, both: Breakdown, threshold: float) -> Iterator[str]:
    """Names what was `found` and is not shown by `both`, since its interval still seems to show it."""
    claims = []
    if found.subgroups is not None and both.subgroups is not None:
        labels = found.subgroups["subgroup"][_benefits(found.subgroups) & ~_benefits(both.subgroups)]
        if len(labels):
            claims.append(f"a benefit in some subgroups ({listing(labels, MOST_NAMED)})")
    count = np.count_nonzero(_benefits(found.sweep) & ~_benefits(both.sweep))
    if count:
        claims.append(f"a benefit at {count:,} of the sweep's thresholds")
    if found.versus is not None and both.versus is not None and found.versus.verdict != both.versus.verdict:
        claims.append("which of the two scores does better")
    if found.alternatives and both.alternatives and found.alternatives.verdicts != both.alternatives.verdicts:
        claims.append("how the policy compares with a lottery, or with one arm for everyone")
    if found.certificate is not None and both.certificate is not None:
        claims += _lost_thresholds(found.certificate, both.certificate, threshold)
    if claims:
        yield f"Your models show more than the built-in ones do, so this is not claimed: {'; '.join(claims)}."


def _lost_thresholds(found: MarginCertificate, both: MarginCertificate, threshold: float) -> Iterator[str]:
    tried = found.thresholds
    count = np.count_nonzero(found.covers(tried) & ~both.covers(tried))
    if count and len(tried) == 1:
        yield "that the margin is kept"
    elif count:
        audited = ", the audited one among them" if threshold in found and threshold not in both else ""
        yield f"that the margin is kept without harm at {count:,} of the {len(tried):,} thresholds tried{audited}"


def _lone_harm(sweep: pd.DataFrame, matched: pd.DataFrame) -> Iterator[str]:
    count = np.count_nonzero((sweep["verdict"].to_numpy() == "harmful") & (matched["verdict"].to_numpy() != "harmful"))
    if count:
        yield f"At {count:,} of the sweep's thresholds, your models see harm that the built-in ones do not."


def _benefits(table: pd.DataFrame) -> np.ndarray:
    return np.asarray(table["verdict"] == "beneficial")


def _with_benefits_only(table: pd.DataFrame, allowed: np.ndarray) -> pd.DataFrame:
    """A benefit in any row but those `allowed` becomes inconclusive."""
    return table.assign(verdict=table["verdict"].mask(_benefits(table) & ~allowed, "inconclusive"))
