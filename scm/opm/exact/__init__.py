"""Discrete cases of deploying an outcome prediction model, with every equality decided exactly."""

from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.metrics import IndividualHarm
from scm.opm.exact.rules import PropositionCheck, RuleAnswer, check_propositions, table1_rule

__all__ = [
    "CaseAnalysis",
    "IndividualHarm",
    "PropositionCheck",
    "RuleAnswer",
    "analyse_case",
    "check_propositions",
    "table1_rule",
]
