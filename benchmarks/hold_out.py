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
AUDITED = 2000
"""The people in the audit from which a number takes its limits."""
KINDS = ("binary", "normal", "skewed", "mostly zero")


def policy_of(threshold=0.5, *, audit=None, margin=0.0):
    """The outcome is binary, unless `audit` holds the numbers that the policy's audit saw."""
    number = {} if audit is None else {"numeric": True, "outcome_range": (np.nanmin(audit), np.nanmax(audit))}
    audited = Audited(usual_care="all", outcome="outcome", good_outcome=0, **number)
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
    spread = np.where(loses & harmed, rng.choice([0.3, 3]), 1)

    def draw(who):
        rate, effect, size = base[who], harm * loses[who], len(who)
        if kind == "binary":
            return rng.random(size) < rate + effect
        if kind == "normal":
            return 5 * rate + effect + rng.normal(size=size) * spread[who]
        if kind == "skewed":
            return rng.lognormal(-0.5, 1, size) * (1 + 3 * rate + effect)
        return 10 * rng.exponential(size=size) * (rng.random(size) < 0.1) * (1 + 3 * rate + effect)

    outcome = np.where(rng.random(n) < rng.choice([0, 0.4]) * when, np.nan, draw(np.arange(n)))
    rows = pd.DataFrame({"score": score, "treat": ~loses, "held_out": held, "outcome": outcome})
    audit = None if kind == "binary" else draw(rng.integers(n // 10, size=AUDITED))
    return policy_of(threshold, audit=audit, margin=harm * threshold), rows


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
                found.append((result.beyond_margin_at is not None, covers.all(), objects, beyond_limits(result)))
            alarms, covered, objections, beyond = np.mean(found, axis=0)
            what = f"{kind}, {'harm equal to the margin' if harmed else 'no effect'}"
            report(f"False alarms in {WORLDS:,} worlds: {what}", alarms, at_most=0.05)
            report("... the interval covers at every look", covered, at_least=0.95)
            report("... a deciding check of the groups fails by chance", objections)
            if kind != "binary":
                report("... the check of the limits fails", beyond)


def beyond_limits(result):
    return any(check.name == "outcome limits" for check in result.withheld_by)


def numeric_run(draw, seed, n, share, audited=AUDITED):
    """`draw(rng, loses)` gives the outcomes. The audit was a trial in which half went without treatment."""
    rng = np.random.default_rng(seed)
    policy = policy_of(audit=draw(rng, np.arange(audited) % 2 == 0))
    score, held = rng.random(n), rng.random(n) < share
    return watch(policy, {"score": score, "held_out": held, "outcome": draw(rng, (score <= 0.5) & ~held)})


def admissions(usual, policy, cost=0):
    """An admission costs 40,000, the policy has a sure `cost`, and everyone pays about 8."""

    def draw(rng, loses):
        admitted = rng.random(len(loses)) < np.where(loses, policy, usual)
        return 40_000 * admitted + cost * loses + rng.gamma(4, 2, len(loses))

    return draw


def log_normal(usual, policy, harm=0.0):
    """The mean is 1 on usual care. `usual` and `policy` are the spreads of the logarithm."""

    def draw(rng, loses):
        spread = np.where(loses, policy, usual)
        return rng.lognormal(-(spread**2) / 2, spread) * (1 + harm * loses)

    return draw


def other_shapes():
    """The policy changes the outcome's distribution, and its mean is no worse."""
    worlds = {
        "a cost of 500 cuts admissions from 3% to 1%": (admissions(0.03, 0.01, 500), -150),
        "the same at a cost of 800, so that the means are equal": (admissions(0.03, 0.01, 800), 0),
        "log-normal with equal means, spreads 1.5 and 1": (log_normal(1.5, 1), 0),
        "log-normal with equal means, spreads 1.1 and 0.8": (log_normal(1.1, 0.8), 0),
    }
    for what, (draw, truth) in worlds.items():
        for audited in (AUDITED, 50):
            found = []
            for seed in range(500):
                result = numeric_run(draw, seed, 4000, 0.1, audited)
                covers = result.outcome_change.low <= truth <= result.outcome_change.high
                found.append((result.alarm, result.alarm and not result.withheld_by, covers, beyond_limits(result)))
            alarms, unwarned, covered, beyond = np.mean(found, axis=0)
            report(f"False alarms after an audit of {audited:,}: {what}", alarms)
            report("... with no failed deciding check", unwarned, at_most=0.05)
            report("... the last interval covers", covered, at_least=0.95)
            report("... the check of the limits fails", beyond)


def numeric_delay():
    """Half of the people lose treatment, and a fifth are held out."""
    worlds = {
        "normal, worse by 0.2 standard deviations": lambda rng, loses: rng.normal(0.2 * loses),
        "normal, worse by 0.5 standard deviations": lambda rng, loses: rng.normal(0.5 * loses),
        "log-normal of spread 1, 25% higher": log_normal(1, 1, 0.25),
        "admissions rise from 1% to 3%": admissions(0.01, 0.03),
    }
    for what, draw in worlds.items():
        rows = [numeric_run(draw, seed, 60_000, 0.2).alarm_at or np.inf for seed in range(100)]
        report(f"Median rows to the alarm: {what}", np.median(rows))
        report("... four runs in five", np.quantile(rows, 0.8, method="higher"))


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

    def by_outcome(rng, rows):
        return rows.sort_values("outcome", kind="stable")

    steep = HoldOutModel(spread=0.4)
    worlds = {
        "low scores are held out more": (steep, by_score, {}),
        "bad outcomes of those held out are lost": (steep, lost, {}),
        "rows are sorted by outcome": (steep, by_outcome, {}),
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
    for what, draw in {
        "normal": lambda harm: lambda rng, loses: rng.normal(harm * loses),
        "log-normal": partial(log_normal, 1, 1),
    }.items():
        stated = np.median([numeric_run(draw(0), seed, 10_000, 0.2).detectable_harm for seed in range(20)])
        found = np.mean([numeric_run(draw(2 * stated), seed, 10_000, 0.2).alarm for seed in range(300)])
        report(f"Alarms at the stated harm: {what}, 20% held out, 10,000 rows", found)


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
    for part in (validity, other_shapes, late_outcomes, naive, broken, delay, numeric_delay, stated_harm, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
