"""What must not move any audit's answer. A new audit joins by adding a row to `cases.CASES`."""

from invariance_suite.cases import CASES
from invariance_suite.changes import CHANGES, changes_for
from invariance_suite.compare import faults_of_change, faults_of_checks

__all__ = ["CASES", "CHANGES", "changes_for", "faults_of_change", "faults_of_checks"]
