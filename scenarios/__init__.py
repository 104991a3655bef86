"""Simulate a world, audit its observable data, and compare the audit with the truth."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
