"""What can be known about harm from data that a person could collect.

Each audit is a subpackage: `audits.prediction_sets`, `audits.opm`, `audits.abstention` and `audits.deferral`.
"""
