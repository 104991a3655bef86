"""Outcome prediction models (OPMs) that decide who is treated, and so change the outcomes that they predict."""

from scm.opm.exact import (
    CaseAnalysis,
    IndividualHarm,
    PropositionCheck,
    RuleAnswer,
    analyse_case,
    check_propositions,
    table1_rule,
)

__all__ = [
    "CaseAnalysis",
    "IndividualHarm",
    "PropositionCheck",
    "RuleAnswer",
    "analyse_case",
    "check_propositions",
    "table1_rule",
]
