"""An exact case in words, as JSON and as a command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from scm.opm.exact.rational import as_text, shown
from scm.opm.exact.rules import check_propositions, table1_rule

if TYPE_CHECKING:
    from scm.opm.exact.case import CaseAnalysis

GROUPS_NAMED = 6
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
    "Deployment changes only who is treated, not the groups' sizes or their risks with and without treatment.",
    "Within a group, who is treated is unrelated to how they would respond.",
)


def name_groups(groups: Sequence[int]) -> str:
    """As in "group 1" or "groups 0, 2"."""
    more = f" and {len(groups) - GROUPS_NAMED:,} more" if len(groups) > GROUPS_NAMED else ""
    return ("group " if len(groups) == 1 else "groups ") + ", ".join(map(str, groups[:GROUPS_NAMED])) + more


def movement(before: Fraction, after: Fraction) -> str:
    """As in "falls from 0.65 to 0.5"."""
    if before == after:
        return f"stays at {shown(before)}"
    gap = f", by {float(abs(after - before)):.2g}" if abs(after - before) < Fraction(1, 5000) else ""
    return f"{'rises' if after > before else 'falls'} from {shown(before)} to {shown(after)}{gap}"


def headline(case: CaseAnalysis) -> str:
    """The answer in one sentence."""
    if case.verdict == "unchanged":
        return "Unchanged: deployment changes no group's mean outcome."
    if case.verdict == "beneficial":
        auc = ", although AUC falls" if case.self_fulfilling is False else ""
        return f"Beneficial: deployment helps {name_groups(case.helped_groups)} and harms no group{auc}."
    harms = f"deployment harms {name_groups(case.harmed_groups)}"
    if case.self_fulfilling:
        return f"Harmful self-fulfilling prophecy: {harms}, yet AUC does not fall."
    return f"Harmful: {harms}."


def findings(case: CaseAnalysis) -> list[str]:
    """One sentence each on the policy, the outcome, harmed groups, individuals, AUC and calibration."""
    treats = [group for group in case.groups if case.recommended[group]]
    whom = "nobody" if not treats else "everyone" if len(treats) == len(case.groups) else name_groups(treats)
    followed = "" if case.adherence == 1 else f", and is followed with probability {shown(case.adherence)}"
    lines = [
        f"The new policy (score {'>' if case.treat == 'above' else '<='} {shown(case.threshold)}) treats {whom}"
        f"{followed}.",
        f"Over everyone, P(Y = 1) {movement(case.outcome_before, case.outcome_after)}. "
        f"Y = 1 is {'good' if case.good_outcome else 'bad'}, so that is {case.on_average} on average.",
    ]
    for group in case.harmed_groups[:GROUPS_NAMED]:
        lines.append(f"In group {group}, P(Y = 1) {movement(case.risk_before[group], case.risk_after[group])}.")
    lower, upper = (f"{100 * float(end):.4g}%" for end in (case.individual_harm.lower, case.individual_harm.upper))
    share = lower if lower == upper else f"between {lower} and {upper}"
    lines.append(f"Individuals harmed (a good outcome turned bad): {share} of everyone.")
    if case.auc_before is None or case.auc_after is None:
        when = [name for name, auc in (("before", case.auc_before), ("after", case.auc_after)) if auc is None]
        lines.append(f"There is no AUC {' or '.join(when)} deployment, because everyone has the same outcome.")
    else:
        fulfilling = "self-fulfilling" if case.self_fulfilling else "not self-fulfilling"
        lines.append(f"AUC {movement(case.auc_before, case.auc_after)}: {fulfilling}.")
    lines.append(f"Calibration error {movement(case.calibration_error_before, case.calibration_error_after)}.")
    return lines


def case_summary(case: CaseAnalysis) -> str:
    """The answer, the findings behind it, what Table 1 makes of the case, and the assumptions."""
    rule = table1_rule(case)
    table1 = f"Table 1's rule {'says ' if rule.verdict else ''}{rule}."
    body = [f"  {line}" for line in (*findings(case), table1)]
    return "\n".join([headline(case), *body, "Assumes:", *(f"  {line}" for line in ASSUMPTIONS)])


def group_records(case: CaseAnalysis) -> list[dict[str, Any]]:
    """One record a group."""
    columns = ("p_x", "untreated", "treated", "score", "historic", "deployed", "risk_before", "risk_after")
    verdicts = dict.fromkeys(case.harmed_groups, "harmful") | dict.fromkeys(case.helped_groups, "beneficial")
    return [
        {"group": group}
        | {name: float(getattr(case, name)[group]) for name in columns}
        | {"verdict": verdicts.get(group, "unchanged")}
        for group in range(len(case.p_x))
    ]


def case_inputs(case: CaseAnalysis) -> dict[str, Any]:
    """Arguments, as exact text, with which `analyse_case` rebuilds the case. Defaults are left out."""
    columns = ["p_x", "untreated", "treated", "historic"] + ["score"] * (case.score != case.risk_before)
    inputs: dict[str, Any] = {name: [as_text(value) for value in getattr(case, name)] for name in columns}
    inputs |= {"threshold": as_text(case.threshold), "good_outcome": case.good_outcome}
    if case.treat != "above":
        inputs["treat"] = case.treat
    if case.adherence != 1:
        inputs["adherence"] = as_text(case.adherence)
    return inputs


def case_command(case: CaseAnalysis) -> str:
    """The command that analyses the case."""
    flags = (
        f"--{name.replace('_', '-')} {','.join(value) if isinstance(value, list) else value}"
        for name, value in case_inputs(case).items()
    )
    return "causal-harm opm case " + " ".join(flags)


def case_record(case: CaseAnalysis) -> dict[str, Any]:
    """Everything about the case, in JSON's types."""
    figures = {name: getattr(case, name) for name in FIGURES}
    checks = {"table1": table1_rule(case)}, check_propositions(case)
    table1, propositions = (
        {name: asdict(check) | {"reasons": list(check.reasons)} for name, check in each.items()} for each in checks
    )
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
        **table1,
        "propositions": propositions,
        "groups": group_records(case),
        "inputs": case_inputs(case),
        "assumptions": list(ASSUMPTIONS),
    }
