"""Simulate a world, audit its observable data, and compare the audit with the truth."""

import sys
from importlib.machinery import ModuleSpec

import lazy_loader


class _FormerPaths:
    """Lets the paths of earlier releases load. It imports `scm` only when one is asked for, so --help stays quick."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith("scenarios."):
            return None
        from scm.moved import former_module

        return former_module(name)


sys.meta_path.append(_FormerPaths())

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
