"""Outcome prediction models (OPMs) that decide who is treated, and so change the outcomes that they predict."""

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
from scm.opm.planning import power_view, retraining_view  # noqa: F401  Importing a view registers it.
from scm.opm.planning.power import TrialPower, cluster_power
from scm.opm.planning.retraining import Retraining, retrain
from scm.opm.world import truth_view  # noqa: F401
from scm.opm.world.hold_out import HoldOutModel
from scm.opm.world.model import OPMModel
from scm.opm.world.studies import simulate_logs, simulate_records, simulate_target, simulate_trial
from scm.opm.world.truth import DeploymentEffects, true_effects

__all__ = [
    "CaseAnalysis",
    "CaseFamily",
    "CaseGrid",
    "DeploymentEffects",
    "DerivedTable",
    "Enumeration",
    "HoldOutModel",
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
    "simulate_target",
    "simulate_trial",
    "sweep_grid",
    "table1_rule",
    "true_effects",
]
