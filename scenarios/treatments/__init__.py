"""A treatment in any SCM, and what it does to each unit: the truth for methods that predict effects or choose."""
