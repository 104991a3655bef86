"""The signs in the data that an assumption fails. Every audit lists them, and its verdict follows from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from audits.inference.certificates import CertifiedThresholds

_Certificate = TypeVar("_Certificate", bound=CertifiedThresholds)


@dataclass(frozen=True)
class Check:
    """One look at the data for a sign that the answer is wrong.

    Attributes:
        name: A few words in lower case, the same in every run of an audit.
        state: "passed", "failed" or "not run".
        detail: What was found. For a failure it also says what to do, and for a check that was not run, why. Its first
            sentence names no argument, since a page moves the sentences that do to its closing section.
        decisive: Whether the answer rests on it. If such a check fails, the audit calls nothing beneficial, does not
            advise deploying, and saves no policy. It still reports signs of harm.

    Example:
        An audit's `checks` are such values, and its `withheld_by` lists those that withhold its answer.

        >>> from audits import Check
        >>> checks = [
        ...     Check("balance", "failed", "The treated are older."),
        ...     Check("dropout", "failed", "A few more of the treated left.", decisive=False),
        ...     Check("overlap", "passed", "Every kind of person is in both arms."),
        ... ]
        >>> [check.name for check in checks if check.withholds]
        ['balance']
    """

    name: str
    state: Literal["passed", "failed", "not run"]
    detail: str
    decisive: bool = True

    @property
    def withholds(self) -> bool:
        """Whether it failed, and the answer rests on it."""
        return self.state == "failed" and self.decisive

    def to_dict(self) -> dict[str, object]:
        """Its entry in an audit's JSON."""
        return {"name": self.name, "state": self.state, "detail": self.detail, "decisive": self.decisive}


NOT_MADE = Check(
    "later additions",
    "not run",
    "This result lacks checks that were added after the release that made it. Run the audit again to get them.",
)


def stored_checks(result: object, field: str) -> Sequence[Check]:
    """The checks in this field of a result. One that release 2 pickled lacks the field, and says so."""
    checks: Sequence[Check] = vars(result).get(field, (NOT_MADE,))
    return checks


def failures(checks: Iterable[Check]) -> list[str]:
    """The details of the failed checks, which lead a result's warnings. Those that the answer rests on come first."""
    failed = [check for check in checks if check.state == "failed"]
    return [check.detail for check in sorted(failed, key=lambda check: not check.decisive)]


def named(checks: Iterable[Check]) -> str:
    """The checks as the subject of a sentence.

    >>> named([Check("balance", "failed", ""), Check("overlap", "failed", "")])
    'the checks of balance and overlap'
    """
    *others, last = (check.name for check in checks)
    if not others:
        return f"the check of {last}"
    return f"the checks of {', '.join(others)} and {last}"


def no_promise(failed: Sequence[Check]) -> str:
    """What stands in a guarantee's place when checks that it rests on have failed."""
    return f"Nothing is promised, because {named(failed)} failed."


def unless_withheld(certificate: _Certificate, checks: Iterable[Check]) -> _Certificate:
    """The certificate, or one without thresholds that gives the reason, if a check that it rests on failed."""
    failed = [check for check in checks if check.withholds]
    if not failed:
        return certificate
    return certificate.withheld(" ".join([no_promise(failed), *failures(failed)]))
