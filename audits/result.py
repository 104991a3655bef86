"""The one shape of an audit's result."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

from audits.checks import Check, named
from scm.report import Naming, Report, Section
from scm.report.jsonable import jsonable
from scm.result import Gated, Result


class AuditResult(Gated, Result):
    """Frozen numbers, the assumptions that they rest on, and what a reader must know before trusting them."""

    _WHEN_WITHHELD: ClassVar[str] = "Do not deploy on this result"

    @property
    def naming(self) -> Naming:
        """The title and the words for columns that its summary and its page use."""
        naming: Naming = vars(self).get("_naming", Naming())
        return naming

    def _named(self, naming: Naming) -> Self:
        """The same numbers under these words. It is an audit's last step."""
        result = copy(self)
        vars(result)["_naming"] = naming
        return result

    @property
    @abstractmethod
    def assumptions(self) -> Sequence[str]:
        """What must be true for the numbers to mean what they say, one sentence each."""

    @property
    @abstractmethod
    def warnings(self) -> Sequence[str]:
        """What a reader must know before trusting the answer."""

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that the answer is wrong, and whether it passed, failed or was not run."""
        return ()

    @property
    def withheld_by(self) -> list[Check]:
        """The failed checks on which the answer rests. With any, nothing is called beneficial, advised or saved."""
        return [check for check in self.checks if check.withholds]

    @property
    def unsafe_because(self) -> list[str]:
        """Each reason why the answer is not safe to act on. There is none if it is safe."""
        reasons = list(self._objections())
        if self.withheld_by:
            reasons.insert(0, f"The answer rests on {named(self.withheld_by)}, which failed.")
        return reasons

    def _objections(self) -> Iterable[str]:
        """What in the audit's own answer speaks against acting on it, apart from its checks."""
        return ["This result has estimates only, and no verdict or certificate."]

    def _advice_when_withheld(self) -> str | None:
        """What stands in place of the view's advice after a decisive failure. None says that the view allows for it."""
        return f"{self._WHEN_WITHHELD}: {named(self.withheld_by)} failed. The warnings say what to do."

    @abstractmethod
    def _record(self) -> Mapping[str, object]:
        """The audit's own JSON keys. Values may be estimates, arrays and tables."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json. A missing or infinite number is None."""
        by_column = self._named(Naming())
        record = dict(by_column._record())
        record.setdefault("warnings", by_column.warnings)
        record["assumptions"] = by_column.assumptions
        record["checks"] = self.checks
        record |= by_column._gate_record()
        return {key: jsonable(value) for key, value in record.items()}

    def report(self) -> Report:
        """The page, with the checks. Its `save(path)` writes it."""
        report = super().report()
        report = replace(report, sections=[*report.sections, *_check_sections(self.checks)], naming=self.naming)
        if not self.withheld_by:
            return report
        brief = report.brief
        advice = self._advice_when_withheld()
        if brief is not None and advice is not None:
            if report.tone == "bad":
                advice = f"{brief.next_step} This result is in doubt, since {named(self.withheld_by)} failed."
            brief = replace(brief, next_step=advice)
        return replace(report, tone="bad" if report.tone == "bad" else "caution", brief=brief)


def _check_sections(checks: Sequence[Check]) -> list[Section]:
    """The summary names those that passed, and the page also says what each of them found."""
    if not checks:
        return []
    lines = []
    for state in ("failed", "passed"):
        names = [check.name for check in checks if check.state == state]
        if names:
            lines.append(f"{state.capitalize()}: {', '.join(names)}.")
    # A detail is added with +, which keeps its advice apart from its fact.
    lines += [f"Not run: {check.name}. " + check.detail for check in checks if check.state == "not run"]
    sections = [Section("Checks", [lines])]
    passed = [f"{check.name.capitalize()}: " + check.detail for check in checks if check.state == "passed"]
    if passed:
        sections.append(Section("", ["What the checks that passed found:", passed], page_only=True))
    return sections
