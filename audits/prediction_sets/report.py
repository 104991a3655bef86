"""The page of the prediction-set audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from audits.prediction_sets import plots, wording
from scm.report import Plot, Report, Section

if TYPE_CHECKING:
    from audits.prediction_sets.result import SetAudit


def report(audit: SetAudit) -> Report:
    certificate = audit.certificate
    trade_off = Plot(
        audit.plot,
        "Each point of the line is a threshold. Accuracy is predicted from the unaided answers by a mixture of "
        "multinomial logits; it is not measured, and not guaranteed.",
    )
    promise = [certificate.guarantee] if certificate else []
    sections = [
        Section("Accuracy against harm", [trade_off]),
        Section("What this rests on", [[wording.HARM, *promise, wording.assumes(audit), wording.data_line(audit)]]),
    ]
    if len(asked := audit.at()):
        sections.append(Section("The thresholds you asked about", [wording.threshold_table(asked, audit)]))
    if audit.group_certificates:
        heading, table = wording.group_table(audit)
        size = (8, 1.2 + 0.25 * min(len(table), 30))
        picture = Plot(lambda ax: plots.harm_by_group(audit, ax), "Harm in each subgroup, with 95% bands.", size)
        sections.append(Section("Subgroups", [heading, table, picture]))
    harm = Plot(
        lambda ax: plots.harm_against_threshold(audit, ax),
        "Under counterfactual monotonicity harm is the lower curve. Under interventional monotonicity it lies between "
        "that and any upper bound. Bands are 95%, one threshold at a time.",
        (9, 4.2),
    )
    sets = Plot(
        lambda grid: plots.coverage_and_size(audit, *grid[0]), "Certified thresholds are green.", (9, 3.2), (1, 2)
    )
    sections.append(Section("Along the threshold", [harm, sets]))
    if certificate.low is not None and certificate.high is not None:
        rows = audit.at(np.unique(np.linspace(certificate.low, certificate.high, 6)))
        table = wording.threshold_table(rows, audit)[["threshold", "set_size", "accuracy", audit.target.column]]
        meaning = (
            f"The tolerated violation is the largest {wording.VIOLATIONS[audit.target.assume]}, that keeps the bound."
        )
        blocks = [wording.sensitivity(audit), table.assign(tolerated_violation=rows["tolerated_violation"]), meaning]
        sections.append(Section("If the assumption fails", blocks))
    notes = [*wording.warnings(audit), *audit.curves.data.notes]
    answer = wording.answer(audit) + (f"\n{certificate.guarantee}" if certificate else "")
    return Report("Would prediction sets harm?", answer, sections, "good" if certificate else "bad", notes)
