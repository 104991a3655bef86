"""`audit advice`: its time on a million simulated rows beside pandas reading them, and its guarantees by simulation.

Run `python benchmarks/advice.py [speed] [guarantees]`. The first takes half a minute, and the second a few minutes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import report
from reading import COMMAND, compare

from audits.advice import audit_advice
from scenarios.models.advice import Advice
from scm.advice import advice_model, simulate_study

STUDIES = 500
PAIRED = {"before": "before", "after": "after"}
UNPAIRED = {"answer": "answer", "aided": "aided"}
CLUSTERS = {"person": "person", "id": "item"}
DIFFERING = {"trust_spread": 2.0, "skill_spread": 0.5}
WORLDS = {
    "60 people alike, 20 items each": ({}, CLUSTERS),
    "12 people who differ, 200 items each": ({"people": 12, "items": 200, **DIFFERING}, CLUSTERS),
    "the same, without person": ({"people": 12, "items": 200, **DIFFERING}, {}),
    "40 people who differ, the same 200 items": (
        {"people": 40, "items": 200, "same_items": True, **DIFFERING},
        CLUSTERS,
    ),
    "the same, without id": ({"people": 40, "items": 200, "same_items": True, **DIFFERING}, {"person": "person"}),
    "100 people, the same 24 items": ({"people": 100, "items": 24, "same_items": True}, CLUSTERS),
    "anchoring of 0.5": ({"anchoring": 0.5}, CLUSTERS),
    "unpaired, 1,200 rows": ({"paired": False}, CLUSTERS),
    "unpaired, 60 rows": ({"paired": False, "people": 20, "items": 3}, CLUSTERS),
}


def speed() -> None:
    rows = simulate_study(advice_model(trust_spread=1.0), 5000, 200)
    colours = np.array(["Black", "Red"])
    for name in ("label", "advice", "before", "after"):
        rows[name] = colours[rows[name]]
    rows["confidence"] = rows["confidence"].round(3)
    rows["arm"] = np.array(list("ABCDE"))[rows["person"] % 5]
    plain = (
        "audit advice study.csv --label label --before before --after after --advice advice --person person --id item"
    )
    whole = f"{plain} --by arm --confidence-column confidence --alpha 0.03 --confidence 0.9"
    pandas = [sys.executable, "-c", "import pandas; pandas.read_csv('study.csv')"]
    with tempfile.TemporaryDirectory() as scratch:
        rows.to_csv(Path(scratch, "study.csv"), index=False)
        for what, line in (("with people and items", plain), ("also with groups and a certificate", whole)):
            compare(f"audit advice, a million rows, {what}", [*COMMAND, *line.split()], pandas, Path(scratch), 3)


def guarantees() -> None:
    """The share of studies in which each promise holds for new people on new items."""
    for name, (parameters, clusters) in WORLDS.items():
        world = Advice(**parameters, truth_units=2_000_000)
        simulation = world.simulation(seed=STUDIES)
        truth = float(simulation.truth["harm"])
        columns = {"label": "label", "advice": "advice", **clusters, **(PAIRED if world.paired else UNPAIRED)}
        limits = {"confidence_column": "confidence", "alpha": world.alpha, "confidence": 0.9}
        held = []
        for seed in range(STUDIES):
            audit = audit_advice(simulation.observe(seed), **columns, **limits)
            low, high = audit.harm_bounds.interval
            covers = np.nan if audit.harm is None else audit.harm.low <= truth <= audit.harm.high
            harm = 0.0
            if audit.certificate:
                harm = float(simulation.worst_harm["harm"](audit.certificate.low, np.inf))
            held.append((covers, low <= truth <= high, harm <= world.alpha))
        promises = ("95% interval of paired harm", "95% interval of the bounds", "90% certificate")
        for promise, rate in zip(promises, np.mean(held, axis=0), strict=True):
            if not np.isnan(rate):
                report(f"{name}: {promise} holds", rate)


if __name__ == "__main__":
    parts = {"speed": speed, "guarantees": guarantees}
    for part in sys.argv[1:] or parts:
        parts[part]()
