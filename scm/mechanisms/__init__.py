"""Ready-made nodes. Unlike a plain function they know their likelihood, which queries use for exact answers."""

from scm.mechanisms.additive import Additive, Linear
from scm.mechanisms.categorical import Bernoulli, Categorical
from scm.mechanisms.fitted import from_sklearn
from scm.mechanisms.table import Table

__all__ = ["Additive", "Bernoulli", "Categorical", "Linear", "Table", "from_sklearn"]
