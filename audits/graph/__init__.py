"""Bounds on harm from discrete data and a causal graph, with a world at each end that no data can rule out."""

from audits.graph import view as view
from audits.graph.audit import audit_graph
from audits.graph.result import GraphAudit

__all__ = ["GraphAudit", "audit_graph"]
