"""Questions about other worlds: abduction, action, prediction."""

import scm.queries.view  # noqa: F401
from scm.queries.conditions import Between
from scm.queries.evidence import ImpossibleEvidence
from scm.queries.results import Counterfactual
from scm.queries.table_results import Counterfactuals

__all__ = ["Between", "Counterfactual", "Counterfactuals", "ImpossibleEvidence"]
