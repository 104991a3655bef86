"""Simulate a world, audit its observable data, and compare the audit with the truth."""

import lazy_loader

import scm.moved  # noqa: F401  Importing it lets the paths of earlier releases load.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
