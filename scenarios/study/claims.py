"""Whether a scenario's claims hold, in words."""

from __future__ import annotations

import math
from typing import NamedTuple

from scenarios.declarations import Conclusion
from scenarios.study.result import Study
from scenarios.study.units import Unit, unit_of
from scenarios.study.wording import NAMES, scale_of
from scm.report.numbers import counted

_LETTERS_IN_ANSWER = 400
_FAILURES_IN_ANSWER = 2


class Claim(NamedTuple):
    """A claim holds `narrowly` if it misses its range by no more than its allowance. One exact value is no range."""

    words: str
    holds: bool
    narrowly: bool
    evidence: str

    @property
    def line(self) -> str:
        return f"{'Holds' if self.holds else 'DOES NOT HOLD'}: {self.words} ({self.evidence})"


def claims_of(study: Study) -> list[Claim]:
    judged = study.conclusions().to_dict("records")
    frame = study.to_frame()
    claims = []
    for claim, row in zip(study.scenario.conclusions, judged, strict=True):
        unit = unit_of(claim.measure, scale_of(study.scenario, claim.audit), frame[frame["audit"] == claim.audit])
        found = "was not measured" if math.isnan(row["lowest"]) else unit.span(row["lowest"], row["highest"])
        evidence = f"{claim.audit}: {NAMES[claim.measure]} {found}; the claim needs {_wanted(claim, unit)}"
        inside = row["at_least"] - 1e-12 <= row["lowest"] and row["highest"] <= row["at_most"] + 1e-12
        narrowly = row["holds"] and not inside and claim.at_least != claim.at_most
        claims.append(Claim(claim.claim, row["holds"], narrowly, evidence))
    return claims


def verdict_on(claims: list[Claim]) -> str:
    """How many hold. Then come those that do not, or else all of them if they are short enough."""
    failing = [claim.line for claim in claims if not claim.holds]
    verdict = f"The simulation bears out {len(claims) - len(failing)} of the scenario's {counted(len(claims), 'claim')}"
    if narrow := sum(claim.narrowly for claim in claims):
        verdict += f", {narrow} of them only with an allowance for simulation error"
    if len(failing) > _FAILURES_IN_ANSWER:
        failing[_FAILURES_IN_ANSWER:] = ["The others are below."]
    if failing:
        return "\n".join([f"{verdict}.", *failing])
    words = " ".join(claim.words for claim in claims)
    return f"{verdict}.\n{words}" if len(words) <= _LETTERS_IN_ANSWER else f"{verdict}. They are listed below."


def _wanted(claim: Conclusion, unit: Unit) -> str:
    if claim.at_least is None:
        assert claim.at_most is not None
        wanted = f"at most {unit.text(claim.at_most)}"
    elif claim.at_most is None:
        wanted = f"at least {unit.text(claim.at_least)}"
    else:
        wanted = unit.span(claim.at_least, claim.at_most)
    if claim.within_errors:
        return (
            f"{wanted}, give or take {claim.within_errors:g} simulation error{'' if claim.within_errors == 1 else 's'}"
        )
    return wanted
