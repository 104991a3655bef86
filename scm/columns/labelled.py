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
_NOT_APPLICABLE = re.compile(rf"{_NUMBERING}(n/a|not applicable)")
_SENTENCE = re.compile(rf"{_NUMBERING}(yes|no)[ /].*")
_CONTROL_ARM = re.compile(
    rf"{_NUMBERING}(controls?|placebo|sham|untreated|unaided|not treated|no treatment|(usual|standard( of)?) care)"
    r"( group| arm)?( ?\(.*\))?"
)
_TRANSLATED = {
    **dict.fromkeys(("ja", "oui", "si", "sí", "sì", "sim", "tak", "evet", "да", "是", "はい"), "yes"),
    **dict.fromkeys(("nein", "nee", "nej", "nei", "non", "não", "nie", "hayır", "нет", "否", "いいえ"), "no"),  # noqa: RUF001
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
        # "Yes he did" is a yes. "No effect" is a no only as the one opposite of a yes.
        known = [folded(label) if code not in self.unknown else "" for code, label in self.defined.items()]
        firsts = [each[1] if each else "" for each in map(_SENTENCE.fullmatch, known)]
        words = [word or ("yes" if first == "yes" else "") for word, first in zip(words, firsts, strict=True)]
        if "yes" in words and "no" not in words and firsts.count("no") == 1 and sum(map(bool, known)) == 2:
            words[firsts.index("no")] = "no"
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
        """The codes whose labels say that nothing is known. A 0 for "not applicable", as of a dose, is a real 0."""
        labels = {code: folded(label) for code, label in self.defined.items()}
        if _NOT_APPLICABLE.fullmatch(labels.get("0", "")):
            del labels["0"]
        return [code for code, label in labels.items() if _NOT_KNOWN.fullmatch(label)]

    def control_is_one(self, *, arms: bool) -> bool:
        """Whether the code 1 has a label such as "Placebo", or among `arms`, "No surgery" beside "Surgery"."""
        zero, one = (folded(self.defined.get(code, "")) for code in "01")
        negated = [f"{word}{zero}" for word in ("no ", "not ", "non-", "un", "without ")]
        return not self.said and ((arms and one in negated) or bool(_CONTROL_ARM.fullmatch(one)))

    def arms(self, treated: object, control: object) -> tuple[object, object]:
        """The labels of two arms that are named by their codes. A treated 1 and a control 0 may mean yes and no."""
        usual = (treated is None or label_text(treated) == "1") and (control is None or label_text(control) == "0")
        if usual or not self.said or self.are_other_numbers or not self.shown:
            return treated, control
        return self.defined.get(label_text(treated), treated), self.defined.get(label_text(control), control)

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
        is_only_a_code = code in self.defined and code not in self.defined.values()
        if code not in ("0", "1") or not is_only_a_code or self.said.get(code) == int(code):
            return None
        return next((self.defined[each] for each, answer in self.said.items() if answer == int(code)), None)

    @property
    def contradict_digits(self) -> bool:
        """Whether a bare 0 or 1 means one label as a code, and another as a no or a yes."""
        return bool(self.rival(0) or self.rival(1))

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {label: code for code, label in reversed(list(self.defined.items()))}


UNLABELLED = ValueLabels({})
