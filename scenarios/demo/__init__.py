"""A tour that needs no files: simulated worlds, their audits, and the truth beside them."""

import scenarios.demo.view  # noqa: F401  It registers the view.
from scenarios.demo.tour import Tour, tour

__all__ = ["Tour", "tour"]
