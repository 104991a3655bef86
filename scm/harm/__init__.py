"""Who is worse off in one world than in another, and how much of that data alone could show."""

import scm.harm.across_view
import scm.harm.comparison_view
import scm.harm.view  # noqa: F401
from scm.bounds.ranges import Bounds
from scm.harm.allowed import Basis
from scm.harm.attribution import Attribution
from scm.harm.bounds import CausationBounds, frechet_bounds, tian_pearl_bounds
from scm.harm.comparison import Comparison
from scm.harm.expectation import Expectation
from scm.harm.monotonicity import Monotonicity
from scm.harm.paths import Paths
from scm.harm.result import Harm

__all__ = [
    "Attribution",
    "Basis",
    "Bounds",
    "CausationBounds",
    "Comparison",
    "Expectation",
    "Harm",
    "Monotonicity",
    "Paths",
    "frechet_bounds",
    "tian_pearl_bounds",
]
