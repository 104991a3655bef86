"""An exact case as JSON and as a command."""

from dataclasses import asdict
from typing import Any

from scm.opm.exact.figures import CaseFigures
from scm.opm.exact.rational import as_text
from scm.opm.exact.rules import PropositionCheck, RuleAnswer, check_propositions, table1_rule

FIGURES = (
    "auc_before",
    "auc_after",
    "outcome_before",
    "outcome_after",
    "calibration_error_before",
    "calibration_error_after",
)
ASSUMPTIONS = (
    "The probabilities given are the true ones, so there is no sampling error.",
    "Deployment changes only who is treated, not the groups' sizes or their outcomes with and without treatment.",
    "Within a group, who is treated is unrelated to how they would respond.",
)


def group_records(case: CaseFigures) -> list[dict[str, Any]]:
    """One record per group."""
    columns = ("p_x", "untreated", "treated", "score", "historic", "deployed", "risk_before", "risk_after")
    verdicts = dict.fromkeys(case.harmed_groups, "harmful") | dict.fromkeys(case.helped_groups, "beneficial")
    return [
        {"group": group}
        | {name: float(getattr(case, name)[group]) for name in columns}
        | {"verdict": verdicts.get(group, "unchanged")}
        for group in range(len(case.p_x))
    ]


def case_inputs(case: CaseFigures) -> dict[str, Any]:
    """Arguments, as exact text, with which `analyse_case` rebuilds the case. Defaults are left out."""
    columns = ["p_x", "untreated", "treated", "historic"]
    if case.score != case.risk_before:
        columns.append("score")
    inputs: dict[str, Any] = {name: [as_text(value) for value in getattr(case, name)] for name in columns}
    inputs |= {"threshold": as_text(case.threshold), "good_outcome": case.good_outcome}
    if case.treat != "above":
        inputs["treat"] = case.treat
    if case.adherence != 1:
        inputs["adherence"] = as_text(case.adherence)
    return inputs


def case_command(case: CaseFigures) -> str:
    """The command that analyses the case."""
    words = ["causal-harm opm case"]
    for name, value in case_inputs(case).items():
        text = ",".join(value) if isinstance(value, list) else value
        words.append(f"--{name.replace('_', '-')} {text}")
    return " ".join(words)


def _check_record(check: RuleAnswer | PropositionCheck) -> dict[str, Any]:
    return asdict(check) | {"reasons": list(check.reasons)}


def case_record(case: CaseFigures) -> dict[str, Any]:
    """Everything about the case, in JSON's types."""
    figures = {name: getattr(case, name) for name in FIGURES}
    return {
        "format": 1,
        **{name: None if value is None else float(value) for name, value in figures.items()},
        "harmed_groups": list(case.harmed_groups),
        "helped_groups": list(case.helped_groups),
        "self_fulfilling": case.self_fulfilling,
        "verdict": case.verdict,
        "on_average": case.on_average,
        "individual_harm": {name: float(value) for name, value in asdict(case.individual_harm).items()},
        "exact": {name: None if value is None else as_text(value) for name, value in figures.items()},
        "table1": _check_record(table1_rule(case)),
        "propositions": {name: _check_record(check) for name, check in check_propositions(case).items()},
        "groups": group_records(case),
        "inputs": case_inputs(case),
        "assumptions": list(ASSUMPTIONS),
    }
