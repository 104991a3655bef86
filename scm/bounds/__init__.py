"""What a graph and data allow: bounds on counterfactual shares, whatever the mechanisms and the hidden causes."""

from scm.bounds.graph import CausalGraph
from scm.bounds.parsing import as_graph

__all__ = ["CausalGraph", "as_graph"]
