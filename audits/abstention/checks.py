"""The signs that an abstention audit's figures would not hold for new rows."""

from __future__ import annotations

import numpy as np

from audits.abstention.comparison import LEAST_EVIDENCE, ConfidenceAreas
from audits.abstention.sample import Sample
from audits.checks import Check
from audits.repeated import check_one_row_each
from scm.errors import quoted
from scm.estimate import Estimate
from scm.report.numbers import percent

RARE_CLASS = 10
MOSTLY_FOUND = 0.9


def check_people(ids: dict[str, np.ndarray], sample: Sample) -> Check:
    """Identical rows stay together, so a person's copies among them do no harm."""
    advice = (
        "The same people then fit, tune and test the classifier, which flatters it, and the intervals are too narrow. "
        "Keep one row per person, and audit again."
    )
    return check_one_row_each({name: codes[sample.positions] for name, codes in ids.items()}, advice, sample.groups)


def check_unseen(sample: Sample, prefit: bool) -> Check:
    """Whether the test rows are new to the classifier."""
    name = "unseen rows"
    if prefit:
        return Check(name, "not run", "The classifier came fitted, and nothing here shows which rows it has seen.")
    copies = sample.copies()
    if copies:
        detail = (
            f"Identical rows were not kept together, so {copies:,} rows that repeat another's features may lie on both "
            "sides of a split. If they are copies of one case, the figures flatter the classifier. Leave out "
            "`group_identical=False` to keep them together."
        )
        return Check(name, "not run", detail)
    return Check(name, "passed", "No test row has the features of a row that fitted the classifier or tuned it.")


def check_classes(sample: Sample) -> Check:
    rare = sorted(sample.classes[np.bincount(sample.codes) < RARE_CLASS].tolist())
    if not rare:
        return Check("class sizes", "passed", f"Each class has at least {RARE_CLASS} rows.")
    detail = (
        f"Classes with fewer than {RARE_CLASS} rows, of which the figures say little: {quoted(rare)}. Add rows, or "
        "merge classes."
    )
    return Check("class sizes", "failed", detail, decisive=False)


def check_evidence(comparison: ConfidenceAreas) -> Check:
    """The verdict's own interval is exact, so few answers of one kind only hinder the comparison of the rules."""
    name = "enough answers"
    if comparison.enough_evidence:
        return Check(name, "passed", f"At least {LEAST_EVIDENCE} test rows are wrong, and as many are right.")
    detail = (
        f"The test rows have fewer than {LEAST_EVIDENCE} wrong or right answers, so the intervals of the average "
        "errors allow for any order of the rows. Test on more. `max_rows` limits how many are used."
    )
    return Check(name, "failed", detail, decisive=False)


def check_counterfactuals(found: Estimate) -> Check:
    """The figures measure the rule as it is, whatever it does with such rows, so this does not decide."""
    name = "counterfactuals"
    if found.value >= MOSTLY_FOUND:
        return Check(name, "passed", f"The search found one for {percent(found.value)} of the test rows.")
    detail = (
        f"No counterfactual was found for {percent(1 - found.value)} of the test rows. Their distance counts as "
        "infinite, or as 0 for an outlier. Search harder, or let more features change. `neighbours` sets how many "
        "points are tried."
    )
    return Check(name, "failed", detail, decisive=False)
