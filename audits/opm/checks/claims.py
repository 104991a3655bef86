"""Which benefits and certificates stand, once the checks and a second set of models have had their say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from audits.checks import Check, unless_withheld
from audits.opm.margin import MarginCertificate
from audits.opm.parts import Breakdown


def after_checks(found: Breakdown, checks: Sequence[Check]) -> Breakdown:
    """If one of the `checks` withholds the answer, nothing is called beneficial and no threshold is certified."""
    certificate = None if found.certificate is None else unless_withheld(found.certificate, checks)
    subgroups = found.subgroups
    sweep = found.sweep
    versus = found.versus
    if any(check.withholds for check in checks):
        sweep = _with_benefits_only(sweep, np.zeros(len(sweep), bool))
        if subgroups is not None:
            subgroups = _with_benefits_only(subgroups, np.zeros(len(subgroups), bool))
        if versus is not None and versus.verdict == "beneficial":
            versus = replace(versus, verdict="inconclusive")
    if certificate is not None:
        sweep = sweep.assign(certified=[threshold in certificate for threshold in sweep["threshold"]])
    return Breakdown(subgroups, sweep, certificate=certificate, versus=versus)


def shown_by_both(found: Breakdown, other: Breakdown, certificate: MarginCertificate | None) -> Breakdown:
    """What was `found`, less each benefit that the `other` models do not show. The `certificate` holds under both.

    A fitted score has other thresholds in each audit, so they are matched by the share that they treat.
    """
    gaps = np.subtract.outer(found.sweep["share_treated"].to_numpy(), other.sweep["share_treated"].to_numpy())
    sweep = _with_benefits_only(found.sweep, _benefits(other.sweep)[np.abs(gaps).argmin(axis=1)])
    subgroups = found.subgroups
    if subgroups is not None and other.subgroups is not None:
        subgroups = _with_benefits_only(subgroups, _benefits(other.subgroups))
    versus = found.versus
    if versus is not None and other.versus is not None and versus.verdict != other.versus.verdict:
        versus = replace(versus, verdict="inconclusive")
    return Breakdown(subgroups, sweep, certificate=certificate, versus=versus)


def _benefits(table: pd.DataFrame) -> np.ndarray:
    return np.asarray(table["verdict"] == "beneficial")


def _with_benefits_only(table: pd.DataFrame, allowed: np.ndarray) -> pd.DataFrame:
    """A benefit in any row but those `allowed` becomes inconclusive."""
    return table.assign(verdict=table["verdict"].mask(_benefits(table) & ~allowed, "inconclusive"))
