"""The check of an experiment in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.prediction_sets.experiment.monotonicity import POWER
from scm.report import text_table

if TYPE_CHECKING:
    from audits.prediction_sets.experiment.result import ExperimentCheck

ASSUMES = (
    "Assumes that, on each instance, who saw which set was left to chance, that responses are independent, and that "
    "the labels are true. It assumes no monotonicity."
)
BOUNDS = (
    "Measured accuracy, and bounds on harm that need no monotonicity. harm_low and harm_high add 95% sampling error; "
    "missing is the share of instances with no response for their set."
)
_PLACES = {
    "all": "with every smaller covering set against the largest",
    "pair": "between any one pair of sizes",
    "label": "with every smaller covering set within any one label",
}


def answer(check: ExperimentCheck) -> str:
    test = check.test
    p_value = "p < 1e-06" if test.p_value < 1e-6 else f"p = {test.p_value:.2g}"
    head = (
        f"Interventional monotonicity (Assumption 2): {check.verdict} ({p_value}, adjusted for "
        f"{test.comparisons:,} comparisons within instances)."
    )
    if not test.violated:
        return f"{head}\n{detectable(check)}"
    top = test.findings.iloc[0]
    place = "Over all instances" if top["scope"] == "all" else f"On the {top['scope']} {top['name']!r}"
    return (
        f"{head}\n{place}, success is {top['fall']:.3f} lower with covering sets of size {top['smaller_sizes']} than "
        f"of size {top['larger_sizes']}. The certificates of `audit sets` do not hold for these people."
    )


def detectable(check: ExperimentCheck) -> str:
    falls = check.test.detectable
    if all(fall is None for fall in falls.values()):
        return "No size of violation can be named that this experiment would surely have found, so this says little."
    found = [f"{fall:.3f} {_PLACES[name]}" for name, fall in falls.items() if fall is not None]
    unseen = [_PLACES[name].replace("any one", "some") for name, fall in falls.items() if fall is None]
    return (
        f"With {POWER:.0%} power it would have found a fall in the chance of success of {'; '.join(found)}. "
        + (f"Any fall could have gone unseen {', or '.join(unseen)}. " if unseen else "")
        + "A smaller fall, or one on some instances that gains on others hide, may remain."
    )


def assumption_one(check: ExperimentCheck) -> str:
    never = "Data can never confirm counterfactual monotonicity (Assumption 1): nobody is seen in two worlds at once."
    return never + (" It implies Assumption 2, so here it is violated too." if check.test.violated else "")


def data_line(check: ExperimentCheck) -> str:
    data = check.data
    workers = "" if data.workers is None else f" by {len(np.unique(data.workers)):,} workers"
    return (
        f"{len(data):,} instances, {len(data.classes):,} classes, {len(data.sizes):,} responses{workers}, "
        f"{len(np.unique(data.sizes))} set sizes."
    )


def warnings(check: ExperimentCheck) -> list[str]:
    data, found = check.data, []
    if check.test.workers_tied_to_sets:
        found.append(
            "Workers are tied to set sizes or see an instance several times. So a finding must also pass an "
            "approximate test with the worker as the unit, no detectable violation is given, and the sampling error "
            "of the bounds is understated."
        )
    if data.workers is None:
        found.append(
            "Without --worker there are no strata of competence, and no check that workers saw sets at random."
        )
    if lacking := np.count_nonzero(data.counts[:, -1] == 0):
        found.append(
            f"{lacking:,} of {len(data):,} instances have no unaided response (size {len(data.classes)}), which "
            "widens the bounds on harm."
        )
    if check.unaided is not None and len(check.unaided) != len(data):
        found.append(f"The MNL's accuracy is over {len(check.unaided):,} instances, the measured over {len(data):,}.")
    return found


def findings_table(check: ExperimentCheck, most: int) -> tuple[str, pd.DataFrame]:
    """A heading, and the strongest finding of each label or instance."""
    findings = check.test.findings
    table = findings.drop_duplicates(["scope", "name"]).head(most)
    shown = ["< 1e-06" if each < 1e-6 else f"{each:.2g}" for each in table["p_value"]]
    return f"Significant comparisons: {len(findings):,}. The strongest in each place:", table.assign(p_value=shown)


def curve_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader needs. Accuracy is a range where responses are missing."""
    measured = ["missing", "accuracy_lower", "accuracy_upper"] if frame["missing"].any() else ["accuracy"]
    names = ["threshold", "set_size", *measured, "accuracy_mnl", "harm_lower", "harm_upper", "harm_low", "harm_high"]
    table = frame.filter(names).dropna(axis=1, how="all")
    return table.assign(threshold=[f"{each:.8g}" for each in table["threshold"]]) if "threshold" in table else table


def shown_rows(check: ExperimentCheck) -> pd.DataFrame:
    """The thresholds that were asked about, or else a few that span the range."""
    if len(asked := check.at()):
        return asked
    if check.data.scores_are == "nonconformity":
        return check.to_frame().iloc[::12]
    return check.at([0, 0.9, 0.95, 0.99, 1])


def summary(check: ExperimentCheck) -> str:
    parts = [answer(check), assumption_one(check), *(f"Warning: {each}" for each in warnings(check))]
    if check.test.violated:
        heading, table = findings_table(check, 6)
        parts.append(f"{heading}\n{text_table(table)}")
    parts.append(f"{BOUNDS}\n{text_table(curve_table(shown_rows(check)))}")
    return "\n\n".join([*parts, f"{data_line(check)}\n{ASSUMES}"])
