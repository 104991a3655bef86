"""A simulated world like a user's own data, in which to ask how a method behaves on data like theirs."""

import scenarios.fitted.view  # noqa: F401  It registers the view.
from scenarios.fitted.result import FittedWorld
from scenarios.fitted.study import world_like_study
from scenarios.fitted.trial import world_like_trial

__all__ = ["FittedWorld", "world_like_study", "world_like_trial"]
