"""`audit advice`: its time on a million simulated rows beside pandas reading them, and its guarantees by simulation.

Run `python benchmarks/advice.py [speed] [guarantees] [unequal] [checks]`. Each takes up to a few minutes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import report
from reading import COMMAND, compare

from audits.advice import audit_advice
from scenarios.models.advice import Advice
from scm.advice import advice_model, simulate_study
from scm.errors import InputError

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


FOLLOWERS = {
    "skewed": lambda rng, people: rng.beta(0.5, 2, people),
    "one in ten always follows": lambda rng, people: np.where(rng.random(people) < 0.1, 1, 1 / 9),
    "one in five follows, the rest never": lambda rng, people: 1.0 * (rng.random(people) < 0.2),
}
"""Each draws how often people follow, which is a fifth of the time on average."""


def followers(rng: np.random.Generator, following: np.ndarray, loads: np.ndarray) -> pd.DataFrame:
    """Advice is right with its confidence, from 0.5 to 1. Showing it from t on harms 0.15 (1 - t) squared."""
    person = np.repeat(np.arange(len(loads)), loads)
    n = len(person)
    rows = pd.DataFrame({"person": person, "sure": rng.uniform(0.5, 1, n), "label": rng.integers(2, size=n)})
    rows["advice"] = rows["label"].where(rng.random(n) < rows["sure"], 1 - rows["label"])
    rows["before"] = rows["label"].where(rng.random(n) < 0.75, 1 - rows["label"])
    rows["after"] = rows["advice"].where(rng.random(n) < following[person], rows["before"])
    return rows


def unequal() -> None:
    """Few people who differ a lot. In every other study their workloads differ too, and the advice is not named."""
    rng = np.random.default_rng(0)
    columns = {"label": "label", **PAIRED, "person": "person", "confidence_column": "sure", "alpha": 0.02}
    for name, draw in FOLLOWERS.items():
        for people in (3, 8, 30, 300):
            found = []
            for study in range(STUDIES // 2):
                weights = rng.lognormal(size=people) if study % 2 else np.ones(people)
                rows = followers(rng, draw(rng, people), 1 + rng.multinomial(3000, weights / weights.sum()))
                advice = None if study % 4 > 1 else "advice"
                audits = [audit_advice(rows, **columns, advice=advice, confidence=each) for each in (0.9, None)]
                lows = np.clip([each.certificate.low for each in audits], 0.5, 1)
                sure, average = 0.15 * (1 - lows) ** 2
                covers = audits[0].harm.low <= 0.0375 <= audits[0].harm.high
                found.append((sure > 0.02, average / 0.02, covers, 2 * (1 - lows[0])))
            fails, harm, covers, shown = np.mean(found, axis=0)
            report(f"{people} people, {name}: 90% certificates that fail", fails, at_most=0.1)
            report(f"{people} people, {name}: mean harm over alpha", harm, at_most=1)
            report(f"{people} people, {name}: 95% intervals of harm that cover", covers, at_least=0.93)
            report(f"{people} people, {name}: cases shown advice, of 0.73 that could be", shown)


def checks() -> None:
    """Valid studies in which a tenth of the answers and some labels are missing at random."""
    rng = np.random.default_rng(0)
    for name, (parameters, clusters) in WORLDS.items():
        if clusters != CLUSTERS:
            continue
        world = Advice(**parameters, truth_units=1000)
        simulation = world.simulation(seed=STUDIES)
        columns = {"label": "label", "advice": "advice", **clusters, **(PAIRED if world.paired else UNPAIRED)}
        withheld = []
        for seed in range(STUDIES // 2):
            rows = simulation.observe(seed)
            rows["label"] = rows["label"].mask((rng.random(rows["item"].max() + 1) < 0.2)[rows["item"]])
            answer = "after" if world.paired else "answer"
            rows[answer] = rows[answer].mask(rng.random(len(rows)) < 0.1)
            try:
                withheld.append(bool(audit_advice(rows, **columns, confidence_column="confidence").withheld_by))
            except InputError:
                withheld.append(True)
        report(f"{name}: refused or withheld", np.mean(withheld), at_most=0.03)


if __name__ == "__main__":
    parts = {"speed": speed, "guarantees": guarantees, "unequal": unequal, "checks": checks}
    for part in sys.argv[1:] or parts:
        parts[part]()
