"""The value labels of Stata and SPSS, and what each makes of its code."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scm.columns.cells import NUMBER, answers, folded, label_text, yes_no, zero_or_one

_NUMBERING = r"(?:\W*\d+\W+)?"
_ANSWER = re.compile(rf"{_NUMBERING}(\w+) ?(?:[,(:;].*|- .*|\.)?")
_NOT_KNOWN = re.compile(
    rf"{_NUMBERING}(unknown|missing|refused|don.t know|do not know|no answer|n/?a|not (known|applicable|recorded))"
)
_TRANSLATED = {
    **dict.fromkeys(("ja", "oui", "si", "sí", "sì", "sim"), "yes"),
    **dict.fromkeys(("nein", "nee", "nej", "nei", "non", "não"), "no"),
}


@dataclass(frozen=True, eq=False)
class ValueLabels:
    """The label that a file has `defined` for each code of a column. Its cells hold them if they are `shown`."""

    defined: Mapping[str, str]
    shown: bool = False

    @cached_property
    def said(self) -> dict[str, float]:
        """Each code whose label says yes, 1.0, or no, 0.0. It may be numbered or explained: "1. Yes", "No, never"."""
        found = (_ANSWER.fullmatch(folded(label)) for label in self.defined.values())
        words = [_TRANSLATED.get(each[1], each[1]) if each else "" for each in found]
        digits = {word for word in words if word.isdigit()}
        said = answers("" if word.isdigit() and digits != {"0", "1"} else word for word in words)
        return {code: float(answer) for code, answer in zip(self.defined, said, strict=True) if not np.isnan(answer)}

    @cached_property
    def are_other_numbers(self) -> bool:
        """Whether a label is another number than its code, as where a factor of doses was saved."""
        return any(label != code and re.fullmatch(NUMBER, label) for code, label in self.defined.items())

    @cached_property
    def overrule(self) -> bool:
        """Whether some label says yes or no, or is a number, and its code does not say the same."""
        return self.are_other_numbers or any(answer != yes_no(code) for code, answer in self.said.items())

    @cached_property
    def unknown(self) -> list[str]:
        """The codes whose labels say that nothing is known."""
        return [code for code, label in self.defined.items() if _NOT_KNOWN.fullmatch(folded(label))]

    def code_of(self, cell: object) -> str:
        """The code behind a cell."""
        text = label_text(cell)
        return self._codes.get(text, text) if self.shown else text

    def meaning(self, cell: object) -> float:
        """1.0 for yes, 0.0 for no and NaN for neither. The codes 0 and 1 serve unless the labels overrule them."""
        code = self.code_of(cell)
        if code in self.said:
            return self.said[code]
        return np.nan if self.overrule or code in self.unknown else zero_or_one(code)

    def numbers(self, cells: Sequence[object]) -> np.ndarray:
        """The number of each of these different cells: its code, or 1 and 0 if they are just a yes and a no."""
        said = np.array([self.said.get(self.code_of(cell), np.nan) for cell in cells])
        if not np.isnan(said).any() and len(set(said)) == len(said):
            return said
        return pd.to_numeric(pd.Series([self.code_of(cell) for cell in cells]), errors="coerce").to_numpy(float)

    def cells_named(self, value: object) -> list[str]:
        """The cells that a user names by a code, by a label, or by a yes or a no."""
        text = label_text(value)
        codes = [code for code, label in self.defined.items() if code == text or folded(label) == folded(text)]
        codes = codes or [code for code, answer in self.said.items() if answer == yes_no(text)]
        return [self.defined[code] for code in codes] if self.shown else codes

    def rival(self, value: object) -> str | None:
        """If `value` is 0 or 1 and is the code of one label, another label that says no or yes as it does."""
        code = label_text(value)
        if code not in ("0", "1") or code not in self.defined or self.said.get(code) == int(code):
            return None
        return next((self.defined[each] for each, answer in self.said.items() if answer == int(code)), None)

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {label: code for code, label in reversed(list(self.defined.items()))}
