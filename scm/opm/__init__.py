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
from scm.opm.model import OPMModel
from scm.opm.studies import simulate_logs, simulate_trial
from scm.opm.truth import DeploymentEffects, true_effects

__all__ = [
    "CaseAnalysis",
    "CaseFamily",
    "CaseGrid",
    "DeploymentEffects",
    "DerivedTable",
    "IndividualHarm",
    "OPMModel",
    "PropositionCheck",
    "RuleAnswer",
    "RuleSearch",
    "analyse_case",
    "check_propositions",
    "derive_tables",
    "find_counterexamples",
    "simulate_logs",
    "simulate_trial",
    "sweep_grid",
    "table1_rule",
    "true_effects",
]
