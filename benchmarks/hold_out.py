"""The monitor of a treatment policy: false alarms, coverage, broken assumptions, delay and growth. All is simulated."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import peak_bytes, report, seconds

from audits import apply_policy, monitor
from audits.deployment.rules import Audited
from scenarios.models.hold_out import HoldOut, simulated_policy
from scm.opm import HoldOutModel
from scm.policy import TreatmentPolicy

WORLDS = 1000
KINDS = ("binary", "normal", "skewed", "mostly zero")


def policy_of(threshold=0.5, *, numeric=False, margin=0.0):
    audited = Audited(usual_care="all", outcome="outcome", good_outcome=0, numeric=numeric)
    return simulated_policy(TreatmentPolicy(threshold, "above"), audited, margin)


def watch(policy, rows, **options):
    return monitor(policy, rows, outcome="outcome", held_out="held_out", **options)


def varied_world(rng, kind, *, harmed):
    """Rows and a policy whose margin is exactly its harm. Rates, drift, shares and missing outcomes are all drawn."""
    n = int(10 ** rng.uniform(3, 4.5))
    when = np.arange(n) / n
    waves = [0 * when, 2 * when - 1, np.sin(when * rng.uniform(6, 600)), np.sign(when - rng.random())]
    base = 10 ** rng.uniform(-2.3, -0.4) * (1 + 0.8 * waves[rng.integers(4)])
    shares = rng.choice([0.02, 0.05, 0.1, 0.3, 0.5, 0.8], 2)
    held = rng.random(n) < np.where(when < rng.choice([rng.random(), 1]), *shares)
    score = rng.random(n)
    threshold = rng.uniform(0.1, 1)
    loses = (score <= threshold) & ~held
    harm = rng.uniform(0, 0.2) * harmed
    if kind == "binary":
        outcome = rng.random(n) < base + harm * loses
    elif kind == "normal":
        outcome = 5 * base + harm * loses + rng.normal(size=n) * np.where(loses & harmed, rng.choice([0.3, 3]), 1)
    else:
        size = rng.lognormal(-0.5, 1, n) if kind == "skewed" else 10 * rng.exponential(size=n) * (rng.random(n) < 0.1)
        outcome = size * (1 + 3 * base + harm * loses)
    outcome = np.where(rng.random(n) < rng.choice([0, 0.4]) * when, np.nan, outcome)
    rows = pd.DataFrame({"score": score, "held_out": held, "outcome": outcome})
    return policy_of(threshold, numeric=kind != "binary", margin=harm * threshold), rows


def validity():
    for place, kind in enumerate(KINDS):
        for harmed in (False, True):
            rng = np.random.default_rng([place, harmed])
            found = []
            for _ in range(WORLDS):
                policy, rows = varied_world(rng, kind, harmed=harmed)
                result = watch(policy, rows)
                looks = result.to_frame()
                covers = (looks["low"] <= result.margin) & (result.margin <= looks["high"])
                objects = any(check.withholds for check in result.row_checks)
                found.append((result.beyond_margin_at is not None, covers.all(), objects))
            alarms, covered, objections = np.mean(found, axis=0)
            what = f"{kind}, {'harm equal to the margin' if harmed else 'no effect'}"
            report(f"False alarms in {WORLDS:,} worlds: {what}", alarms, at_most=0.05)
            report("... the interval covers at every look", covered, at_least=0.95)
            report("... a deciding check of the groups fails by chance", objections)


def late_outcomes():
    """Bad outcomes are recorded at once and good ones later, so each look fills in rows that it had passed over."""
    model = HoldOutModel(drift=-0.1, share=0.2)
    alarms = []
    for seed in range(300):
        rows = model.simulate(4000, seed=seed)
        arrives = rows.index + np.random.default_rng(seed).exponential(400, len(rows)) * (1 - rows["outcome"])
        seen = (rows.assign(outcome=rows["outcome"].where(arrives < now))[:now] for now in range(200, 4001, 200))
        alarms.append(any(watch(policy_of(), each).alarm for each in seen))
    report("False alarms over 20 looks while late outcomes are filled in", np.mean(alarms), at_most=0.05)


def naive():
    simulation = HoldOut(drift=0.08, n=10_000).simulation(0)
    tables = (simulation.observe(seed) for seed in range(WORLDS))
    repeated, before_after = (HoldOut.methods[name].function for name in ("repeated-test", "before-after"))
    found = [(repeated(each), before_after(each).low > 0) for each in tables]
    for what, share in zip(("a test repeated after every row", "before against after"), np.mean(found, 0), strict=True):
        report(f"False alarms of {what}, with a drift of 8 points", share)


def broken():
    def by_score(rng, rows):
        return rows.assign(held_out=rng.random(len(rows)) < 0.4 * (1 - rows["score"]) ** 4)

    def lost(rng, rows):
        hidden = (rows["held_out"] == 1) & (rows["outcome"] == 1) & (rng.random(len(rows)) < 0.3)
        return rows.assign(outcome=rows["outcome"].mask(hidden))

    def repeated(rng, rows):
        people = rng.integers(len(rows) // 10, size=len(rows))
        return rows.iloc[people].assign(patient=people)

    steep = HoldOutModel(spread=0.4)
    worlds = {
        "low scores are held out more": (steep, by_score, {}),
        "bad outcomes of those held out are lost": (steep, lost, {}),
        "ten rows a person": (steep, repeated, {}),
        "ten rows a person, with --id": (steep, repeated, {"id": "patient"}),
    }
    for what, (model, change, options) in worlds.items():
        rng = np.random.default_rng(0)
        tables = (change(rng, model.simulate(20_000, seed=seed)) for seed in range(200))
        found = [(each.alarm, bool(each.withheld_by)) for each in (watch(policy_of(), t, **options) for t in tables)]
        alarms, noticed = np.mean(found, axis=0)
        report(f"False alarms where {what}", alarms)
        report("... a deciding check fails", noticed)
    for what, policy in (("half", policy_of()), ("everyone", policy_of(1.0))):
        model = HoldOutModel(harm=0.1, spread=0.35, favour_frail=0.2, threshold=policy.threshold)
        results = (watch(policy, model.simulate(20_000, seed=seed)) for seed in range(200))
        alarms, noticed = np.mean([(each.alarm, bool(each.withheld_by)) for each in results], axis=0)
        report(f"Alarms over 10 points of harm where the frail are held out more, and {what} changes treatment", alarms)
        report("... a deciding check fails", noticed)


def rows_to_alarm(model, most, *, drop=(), runs=100):
    tables = (model.simulate(most, seed=seed).drop(columns=list(drop)) for seed in range(runs))
    return np.array([watch(policy_of(model.threshold), each).alarm_at or np.inf for each in tables])


def delay():
    """The bad outcome has a rate of 30%, and half of the people lose treatment."""
    for points in (2, 5, 10):
        for share in (0.05, 0.1, 0.2, 0.5):
            model = HoldOutModel(harm=points / 50, share=share)
            rows = rows_to_alarm(model, int(40_000 / points**2 / (share * (1 - share))))
            report(f"Median rows to the alarm: {points} points of harm, {share:.0%} held out", np.median(rows))
            report("... four runs in five", np.quantile(rows, 0.8, method="higher"))
    late = []
    for seed in range(100):
        rows = [HoldOutModel().simulate(50_000, seed=seed), HoldOutModel(harm=0.1).simulate(40_000, seed=seed + 100)]
        late.append((watch(policy_of(), pd.concat(rows, ignore_index=True)).alarm_at or np.inf) - 50_000)
    report("Median rows to the alarm: 5 points that start after 50,000 rows, 10% held out", np.median(late))
    model = HoldOutModel(harm=0.2, threshold=0.2)
    slow, quick = (np.median(rows_to_alarm(model, 60_000, drop=drop)) for drop in (["score"], []))
    report("Delay when everyone is compared, over that with only the fifth whose treatment changes", slow / quick)


def stated_harm():
    """The harm that a harmless run says it could have seen is planted in other runs of the same length."""
    for risk, share, n in ((0.3, 0.1, 3000), (0.3, 0.5, 3000), (0.3, 0.1, 30_000), (0.02, 0.1, 10_000)):
        world = partial(HoldOutModel, risk=risk, share=share, spread=risk / 2)
        stated = np.median([watch(policy_of(), world().simulate(n, seed=seed)).detectable_harm for seed in range(20)])
        found = np.isfinite(rows_to_alarm(world(harm=2 * stated), n, runs=300)).mean()
        report(f"Alarms at the stated harm: a rate of {risk:.0%}, {share:.0%} held out, {n:,} rows", found)


def growth():
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for n in (100_000, 1_000_000):
            files.append(Path(folder, f"{n}.csv"))
            HoldOutModel().simulate(n).rename(columns={"held_out": "kept"}).to_csv(files[-1], index_label="id")
        policy = policy_of()
        out = Path(folder, "out.csv")
        jobs = {
            "monitor": lambda file: monitor(policy, file, outcome="outcome", held_out="kept").to_dict(),
            "apply --hold-out": lambda file: apply_policy(policy, file, out=out, hold_out=0.1, id="id"),
        }
        for name, job in jobs.items():
            timed = [*(partial(job, file) for file in files), partial(pd.read_csv, files[1])]
            small, large, reading = seconds(*timed, clock=time.process_time)
            report(f"{name}: time for ten times the rows", large / small, at_most=12)
            report(f"{name}: time for a million rows over pandas.read_csv", large / reading)
            small, large = (peak_bytes(partial(job, file)) for file in files)
            report(f"{name}: memory for ten times the rows", large / small, at_most=12)


if __name__ == "__main__":
    for part in (validity, late_outcomes, naive, broken, delay, stated_harm, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
