"""Rows of features as points in a space, and the changes that a counterfactual may make to them."""
