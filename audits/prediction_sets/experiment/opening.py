"""The first box of the check of an experiment: its answer, its brief and its advice."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from audits.answers.words import Words
from audits.checks import named
from audits.prediction_sets.experiment.monotonicity import POWER
from audits.prediction_sets.experiment.result import ExperimentCheck
from audits.prediction_sets.opening import harm_means
from scm.report import Brief, Tone
from scm.report.numbers import counted, ends, in_points, p_value_text, percent, share_text, span

_PLACES = {
    "all": "across all smaller sets that hold the true label",
    "pair": "between any one pair of sizes",
    "label": "across such sets within any one label",
}


def fall_text(fall: float) -> str:
    return f"{in_points(fall, '.1f')} points"


@dataclass(frozen=True, eq=False)
class Opening:
    """What a `check` says first, in the reader's words."""

    check: ExperimentCheck

    @cached_property
    def words(self) -> Words:
        data = self.check.data
        return Words.of(self.check.naming, data.source, data.classes)

    def place(self, scope: str, name: str) -> str:
        """Where a finding is."""
        if scope == "all":
            return f"all {self.words.cases} together"
        return f"the label {self.words.label(name)!r}" if scope == "label" else f"the {self.words.case} {name!r}"

    def answer(self) -> str:
        check = self.check
        test = check.test
        evidence = f"p value {p_value_text(test.p_value)}, adjusted for {counted(test.comparisons, 'comparison')}"
        if test.violated:
            top = test.findings.iloc[0]
            return (
                "A smaller set can make people less accurate even when it holds the true label, which violates "
                f"interventional monotonicity ({evidence}).\n"
                f"On {self.place(top['scope'], top['name'])}, the chance of a right answer is "
                f"{fall_text(top['fall'])} lower with such sets of size {top['smaller_sizes']} than of size "
                f"{top['larger_sizes']}."
            )
        if check.withheld_by:
            return (
                f"This experiment cannot tell whether smaller sets mislead, because {named(check.withheld_by)} failed."
            )
        power = "No size of fall can be named that it would surely have found, so this says little."
        if self._falls:
            power = f"With {share_text(POWER)} power it would have found a fall of {self._falls[0]}."
            power += " A smaller fall could have been missed."
        return (
            "This experiment does not show that a smaller set that holds the true label lowers the chance of a right "
            f"answer ({evidence}).\n{power}"
        )

    def detectable(self) -> str:
        """All that a test which found nothing would have found, and what it would not. Empty if it says little."""
        if self.check.withheld_by or not self._falls:
            return ""
        sentences = [f"The test finds these falls with {share_text(POWER)} power: {'; '.join(self._falls)}."]
        falls = self.check.test.detectable
        if unseen := [_PLACES[name].replace("any one", "some") for name, fall in falls.items() if fall is None]:
            sentences.append(f"Any fall could have gone unseen {', or '.join(unseen)}.")
        sentences.append(f"A smaller fall, or one on some {self.words.cases} that gains on others hide, may remain.")
        return " ".join(sentences)

    def advice(self) -> tuple[Tone, str]:
        test = self.check.test
        people = self.words.people
        if test.violated:
            return "bad", f"Do not rely on certified thresholds for these {people}. Use the measured bounds below."
        if not any(test.detectable.values()):
            return "caution", f"Collect more responses, with set sizes given to {people} at random."
        if self.check.withheld_by:
            return "caution", "Mend the data as the warnings say."
        return "neutral", "Audit the sets next, assuming that such smaller sets do not lower the chance of being right."

    def brief(self) -> Brief:
        words = self.words
        data = self.check.data
        sizes = np.unique(data.sizes)
        saw = "had to choose from" if data.strict else "were shown"
        workers = "" if self.check.n_workers is None else f" by {words.count_people(self.check.n_workers)}"
        responses = f"{len(data.sizes):,} responses{words.aside('prediction')}{workers}"
        if marked := words.aside("reward"):
            responses += f", each marked right or wrong{marked}"
        return Brief(
            tested=(
                f"The {words.people} {saw} the classifier's top labels. The sets had {len(sizes)} sizes"
                f"{words.aside('size')}, from {sizes[0]} to {sizes[-1]} of the {len(data.classes):,} labels."
            ),
            compared_with=(
                f"Larger sets on the same {words.case}, where both hold the true label. For harm, a choice among "
                "all labels."
            ),
            who=self._who(),
            harm=harm_means(words),
            accuracy=self._accuracy(),
            data=f"The experiment has {words.count_cases(len(data))}, with {responses}.",
            rests_on=f"Chance decided which {words.person} saw which set on each {words.case}.",
            next_step=self.advice()[1],
        )

    @cached_property
    def _falls(self) -> list[str]:
        falls = self.check.test.detectable
        return [f"{fall_text(fall)} {_PLACES[name]}" for name, fall in falls.items() if fall is not None]

    @cached_property
    def _by_size(self) -> pd.DataFrame:
        return self.check.by_size()

    @property
    def _narrowed(self) -> pd.DataFrame:
        """The sizes that leave some label out. The test needs two sizes, so there is at least one."""
        return self._by_size[self._by_size["set_size"] < len(self.check.data.classes)]

    def _who(self) -> str:
        row = self._narrowed.nlargest(1, ["harm_lower", "harm_upper"]).iloc[0]
        who = "These data cannot say who."
        if self.check.data.strict:
            who = "Whoever is right alone and gets a set that lacks the true label. Other sets may mislead too."
        return (
            f"{who} Sets of size {row['set_size']:.0f} harm {span(row['harm_lower'], row['harm_upper'])} of "
            f"{self.words.cases} (95% interval: {ends(row['harm_low'], row['harm_high'])}), and no size is known to "
            "harm more."
        )

    def _accuracy(self) -> str:
        """Missing responses leave accuracy a range, which the table gives."""
        hides = f"It can hide a fall, since small sets hold the true label mostly on easy {self.words.cases}."
        if self._by_size["missing"].any() or len(self._by_size) == len(self._narrowed):
            return hides
        with_sets = span(self._narrowed["accuracy"].min(), self._narrowed["accuracy"].max())
        alone = percent(self._by_size["accuracy"].iloc[-1])
        return f"It is {alone} alone, and {with_sets} with sets of one fixed size. {hides}"
