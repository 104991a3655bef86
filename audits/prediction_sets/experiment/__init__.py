"""What an experiment with prediction sets can show: whether Assumption 2 fails, and harm with no monotonicity."""

import audits.prediction_sets.experiment.view  # noqa: F401  It registers the view.
from audits.prediction_sets.experiment.result import ExperimentCheck, check_experiment

__all__ = ["ExperimentCheck", "check_experiment"]
