"""Discrete cases of deploying an outcome prediction model, with every equality decided exactly."""

from scm.opm.exact import case_view, enumeration_view  # noqa: F401  They register the views.
from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.enumeration import Enumeration, enumerate_cases
from scm.opm.exact.figures import IndividualHarm
from scm.opm.exact.grid import CaseGrid, sweep_grid
from scm.opm.exact.rules import PropositionCheck, RuleAnswer, check_propositions, table1_rule
from scm.opm.exact.search import CaseFamily, RuleSearch, find_counterexamples
from scm.opm.exact.tables import DerivedTable, derive_tables

__all__ = [
    "CaseAnalysis",
    "CaseFamily",
    "CaseGrid",
    "DerivedTable",
    "Enumeration",
    "IndividualHarm",
    "PropositionCheck",
    "RuleAnswer",
    "RuleSearch",
    "analyse_case",
    "check_propositions",
    "derive_tables",
    "enumerate_cases",
    "find_counterexamples",
    "sweep_grid",
    "table1_rule",
]
