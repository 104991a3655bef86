"""What can be known about harm from data that a person could collect.

Each audit is a subpackage: `audits.prediction_sets`, `audits.deferral`, `audits.advice`, `audits.opm`,
`audits.rollout`, `audits.cutoff`, `audits.graph` and `audits.abstention`. Here are reading and joining their tables,
and saving, applying and monitoring their policies.
"""

import lazy_loader

import scm.moved  # noqa: F401  Importing it lets the paths of earlier releases load.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
