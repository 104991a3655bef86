"""How large a study must be for the product's own analysis to show what a deployment does."""

import scenarios.planning.view  # noqa: F401  Importing a view registers it.
from scenarios.planning.result import DesignPower, StudySize
from scenarios.planning.sizing import design_power

__all__ = ["DesignPower", "StudySize", "design_power"]
