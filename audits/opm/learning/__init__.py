"""The models that are cross-fitted to a study's columns."""
