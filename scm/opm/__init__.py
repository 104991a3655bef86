"""Outcome prediction models (OPMs) that decide who is treated, and so change the outcomes that they predict."""

from scm.opm.exact import (
    CaseAnalysis,
    CaseFamily,
    CaseGrid,
    DerivedTable,
    IndividualHarm,
    PropositionCheck,
    RuleAnswer,
    RuleSearch,
    analyse_case,
    check_propositions,
    derive_tables,
    find_counterexamples,
    sweep_grid,
    table1_rule,
)

__all__ = [
    "CaseAnalysis",
    "CaseFamily",
    "CaseGrid",
    "DerivedTable",
    "IndividualHarm",
    "PropositionCheck",
    "RuleAnswer",
    "RuleSearch",
    "analyse_case",
    "check_propositions",
    "derive_tables",
    "find_counterexamples",
    "sweep_grid",
    "table1_rule",
]
