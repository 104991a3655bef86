"""Outcome prediction models (OPMs) that decide who is treated, and so change the outcomes that they predict."""

from scm.opm import power_view, retraining_view, truth_view  # noqa: F401  They register the views.
from scm.opm.exact import (
    CaseAnalysis,
    CaseFamily,
    CaseGrid,
    DerivedTable,
    Enumeration,
    IndividualHarm,
    PropositionCheck,
    RuleAnswer,
    RuleSearch,
    analyse_case,
    check_propositions,
    derive_tables,
    enumerate_cases,
    find_counterexamples,
    sweep_grid,
    table1_rule,
)
from scm.opm.model import OPMModel
from scm.opm.power import TrialPower, cluster_power
from scm.opm.retraining import Retraining, retrain
from scm.opm.studies import simulate_logs, simulate_records, simulate_trial
from scm.opm.truth import DeploymentEffects, true_effects

__all__ = [
    "CaseAnalysis",
    "CaseFamily",
    "CaseGrid",
    "DeploymentEffects",
    "DerivedTable",
    "Enumeration",
    "IndividualHarm",
    "OPMModel",
    "PropositionCheck",
    "Retraining",
    "RuleAnswer",
    "RuleSearch",
    "TrialPower",
    "analyse_case",
    "check_propositions",
    "cluster_power",
    "derive_tables",
    "enumerate_cases",
    "find_counterexamples",
    "retrain",
    "simulate_logs",
    "simulate_records",
    "simulate_trial",
    "sweep_grid",
    "table1_rule",
    "true_effects",
]
