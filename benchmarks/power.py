"""`opm power --design`: the stated power against how often the real audit finds the effect, and its time."""

import math
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
from measure import report, seconds

from audits.rollout import audit_rollout
from scenarios.planning import design_power
from scenarios.planning.rollouts import PlannedRollout
from scenarios.planning.sizing import DESIGNS, schedule_of
from scm.opm import OPMModel, cluster_power
from scm.rollout import rollout_model, simulate_rollout

STUDIES = 1000
GAP = 0.05
"""The studies' own error is up to 0.016, so this is about three of those."""

# The design, the rate without the model and with it, and the arguments.
CASES = [
    ("people", 0.3, 0.4, {"people": [700]}),
    ("people", 0.02, 0.04, {"people": [1600]}),
    ("people", 0.5, 0.2, {"people": [80]}),
    ("clusters", 0.3, 0.45, {"clusters": [8], "sizes": [100]}),
    ("clusters", 0.3, 0.4, {"clusters": [21], "sizes": [100]}),
    ("clusters", 0.3, 0.4, {"clusters": [30], "sizes": [60], "size_variation": 0.8}),
    ("clusters", 0.03, 0.08, {"clusters": [20], "sizes": [100]}),
    ("clusters", 0.08, 0.02, {"clusters": [10], "sizes": [200]}),
    ("staggered", 0.3, 0.45, {"clusters": [8], "sizes": [100], "periods": [5]}),
    ("staggered", 0.3, 0.38, {"clusters": [12], "sizes": [200], "periods": [7], "autocorrelation": 0.9}),
    ("staggered", 0.3, 0.42, {"clusters": [16], "sizes": [80], "periods": [5], "size_variation": 0.6}),
    ("staggered", 0.03, 0.08, {"clusters": [12], "sizes": [100], "periods": [5]}),
    ("series", 0.3, 0.45, {"periods": [48], "sizes": [200], "icc": 0.002, "trials": STUDIES}),
]


def case(old, new):
    """Nobody was treated, and the policy treats everyone."""
    return OPMModel(p_x=[1], untreated=[old], treated=[new], historic=0, threshold=0, good_outcome=0)


def studies(design, old, new, power):
    """Person by person from the rollout's own SCM, where it can make this world. Otherwise as the planner does."""
    (size,) = power.designs
    schedule = schedule_of(size.clusters, size.periods)
    people = size.people // schedule.rows
    planned = PlannedRollout(design=design, schedule=schedule, size=people, old=old, new=new, **power.settings)
    is_plain = not planned.size_variation and (min(old, new) > 0.1 or not planned.icc)
    middle = (old + new) / 2
    wobble = math.sqrt(planned.icc * middle * (1 - middle))
    model = rollout_model(mean=old, effect=new - old, wobble=wobble, autocorrelation=planned.autocorrelation)
    for seed in range(STUDIES):
        if is_plain:
            rows = simulate_rollout(model, replace(schedule, people=people), seed=seed)
            kept = ["deployed", "outcome", *filter(None, map(planned.columns.get, ("cluster", "period")))]
            yield rows[kept], planned.columns | {"weight": None}
        else:
            yield planned.simulate(seed), planned.columns


def agreement():
    for design, old, new, arguments in CASES:
        power = design_power(case(old, new), design, **arguments)
        audit = partial(
            audit_rollout, deployed="deployed", outcome="outcome", good_outcome=0, randomised=design != "series"
        )
        verdicts = [audit(rows, **columns).verdict for rows, columns in studies(design, old, new, power)]
        found = np.mean(np.array(verdicts) == power.on_average)
        stated = power.designs[0].power.value
        what = f"{design}, {old:.0%} to {new:.0%}, {arguments}: stated {stated:.3f}, found {found:.3f}; the gap"
        report(what, abs(stated - found), at_most=GAP)


def speed():
    model = OPMModel(
        p_x=[0.5, 0.5], untreated=[0.8, 0.3], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
    )
    jobs = [partial(cluster_power, model), *(partial(design_power, model, design) for design in DESIGNS)]
    plain, *times = seconds(*jobs, repeats=2, clock=time.process_time)
    for design, taken in zip(DESIGNS, times, strict=True):
        report(f"Time of {design} with its defaults ({taken:.1f} s), over that with no design", taken / plain)


if __name__ == "__main__":
    for part in (agreement, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
