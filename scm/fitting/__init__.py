"""From a graph and a table to a model that can be simulated. See `SCM.fit`."""
