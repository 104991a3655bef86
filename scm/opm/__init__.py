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
from scm.opm.power import TrialPower, cluster_power
from scm.opm.retraining import Retraining, retrain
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
    "Retraining",
    "RuleAnswer",
    "RuleSearch",
    "TrialPower",
    "analyse_case",
    "check_propositions",
    "cluster_power",
    "derive_tables",
    "find_counterexamples",
    "retrain",
    "simulate_logs",
    "simulate_trial",
    "sweep_grid",
    "table1_rule",
    "true_effects",
]
