"""A tour that needs no files: simulated worlds, their audits, and the truth beside them."""

from scenarios.demo.tour import Tour, tour

__all__ = ["Tour", "tour"]
