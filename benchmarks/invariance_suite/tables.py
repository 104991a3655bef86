"""A simulated table for each kind of audit. Whatever is adjusted for matters, so that losing it moves the answer."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

GRADES = ["slight", "mild", "bad", "severe"]
CLASSES = ["cat", "dog", "fox", "owl"]


def named(word, codes):
    return [f"{word}{code}" for code in codes]


def patients(rng, *, confounded=False, n=1_200):
    """Treatment lowers the risk. If `confounded`, it goes to those whom the baseline columns put at risk."""
    pressure, outlook = rng.normal(size=(2, n))
    smokes = rng.integers(2, size=n)
    ward, diagnosis = rng.integers(4, size=(2, n))
    day = rng.integers(1_500, size=n)
    site = rng.integers(30, size=n)
    pull = 0.7 * (np.minimum(pressure**2, 4) - 1) + (day - 750) / 450
    pull += 0.8 * (smokes - 0.5) + 0.8 * (ward == 1) + np.array([-0.5, 0.5, 0.5, -0.5])[diagnosis]
    arm = rng.random(n) < (0.1 + 0.8 * expit(pull) if confounded else 0.5)
    risk = pull + 0.5 * outlook - 0.6 * arm + 0.2 * rng.normal(size=30)[site]
    ends = rng.exponential([np.full(n, 8), 6 * np.exp(-0.5 * risk), np.full(n, 12)])
    return pd.DataFrame(
        {
            "arm": 1 * arm,
            "drug": np.where(arm, "statin", "placebo"),
            "died": 1 * (rng.random(n) < expit(risk - 0.5)),
            "pain": risk + rng.normal(size=n),
            "fate": np.array(["censored", "relapse", "death"])[ends.argmin(axis=0)],
            "years": ends.min(axis=0),
            "risk": expit(outlook),
            "old_risk": expit(outlook + rng.normal(size=n)),
            "usual": 1 * (rng.random(n) < expit(outlook)),
            "chance": np.full(n, 0.5),
            "pressure": 120 + 15 * pressure,
            "smokes": smokes,
            "ward": named("ward", ward),
            "diagnosis": 100 + 10 * diagnosis,
            "admitted": pd.Timestamp("2018-01-01") + pd.to_timedelta(day, "D"),
            "site": named("site", site),
        }
    )


def records(rng):
    return patients(rng, confounded=True)


def surveyed(rng, *, confounded=False):
    """With sampling weights, further outcomes that treatment makes worse, and a score that some smokers lack."""
    table = patients(rng, confounded=confounded, n=500)
    n = len(table)
    danger = 2 * table["arm"] + 0.5 * table["smokes"] + table["died"]
    ends = rng.exponential([np.full(n, 8), 12 * np.exp(-danger)])
    return table.assign(
        stands_for=rng.uniform(1, 2, n) + 2 * table["smokes"],
        bled=1 * (rng.random(n) < expit(danger - 2)),
        nausea=danger + rng.normal(size=n),
        fell=ends.argmin(axis=0),
        years_to_fall=ends.min(axis=0),
        partial_risk=table["risk"].mask(rng.random(n) < 0.25 * table["smokes"]),
    )


def with_target(rng):
    """Records, and below them a target with more smokers. In one table, every change is made to both alike."""
    study, target = surveyed(rng, confounded=True), surveyed(rng)
    target = target[rng.random(len(target)) < 0.2 + 0.4 * target["smokes"]]
    return pd.concat([study.assign(wanted=0), target.assign(wanted=1)], ignore_index=True)


def logs(rng):
    """In the later period the score decides who is treated."""
    table = patients(rng).rename(columns={"arm": "deployed"})
    return table.assign(treated=1 * ((table["deployed"] == 0) | (table["risk"] > 0.5)))


def wards(rng, starts=(2, 2, 3, 4, 4, 5, 6, 7, 99, 99), months=8, people=15):
    """Wards get a model one after another. It lowers the risk, and makes those who see it step in more often."""
    site, month, _ = np.indices((len(starts), months, people)).reshape(3, -1)
    n = len(site)
    deployed = month >= np.array(starts)[site]
    pressure, outlook = rng.normal(size=(2, n))
    diagnosis = rng.integers(3, size=n)
    risk = pressure + outlook + (diagnosis == 1) + 0.3 * rng.normal(size=len(starts))[site] + 0.02 * month
    alert = outlook + rng.normal(size=n) > 0.5
    return pd.DataFrame(
        {
            "site": named("site", site),
            "week": pd.Timestamp("2021-01-04") + pd.to_timedelta(7 * month, "D"),
            "deployed": 1 * deployed,
            "died": 1 * (rng.random(n) < expit(risk - 0.5)),
            "pain": risk - 0.6 * deployed + rng.normal(size=n),
            "alert": 1 * alert,
            "admitted": 1 * (rng.random(n) < 0.25 + 0.4 * (deployed & alert)),
            "pressure": 120 + 15 * pressure,
            "diagnosis": 100 + 10 * diagnosis,
            "ward": named("ward", rng.integers(2, size=n)),
            "people": rng.integers(1, 4, size=n),
        }
    )


def arms(rng):
    return wards(rng, starts=(0,) * 10 + (99,) * 10, months=1, people=60).drop(columns="week")


def one_site(rng):
    return wards(rng, starts=(30,), months=40, people=30)


def under_a_threshold(rng, n=4_000):
    """Most of those with a risk above 0.5 are treated, which lowers it. `points` is the same score in ten steps."""
    risk = rng.random(n)
    pressure = rng.normal(size=n)
    smokes = rng.integers(2, size=n)
    ward, diagnosis = rng.integers(4, size=(2, n))
    day = rng.integers(1_500, size=n)
    site = rng.integers(30, size=n)
    treated = rng.random(n) < 0.1 + 0.8 * (risk > 0.5)
    pull = 0.7 * pressure + (day - 750) / 900 + 0.8 * (smokes - 0.5) + 0.8 * (ward == 1) + 0.5 * (diagnosis % 2)
    danger = pull + 2 * risk**2 - treated + 0.2 * rng.normal(size=30)[site]
    return pd.DataFrame(
        {
            "risk": risk,
            "points": np.ceil(10 * risk),
            "treated": 1 * treated,
            "died": 1 * (rng.random(n) < expit(danger - 1)),
            "pain": danger + rng.normal(size=n),
            "pressure": 120 + 15 * pressure,
            "smokes": smokes,
            "ward": named("ward", ward),
            "diagnosis": 100 + 10 * diagnosis,
            "admitted": pd.Timestamp("2018-01-01") + pd.to_timedelta(day, "D"),
            "site": named("site", site),
        }
    )


def held_back(rng):
    """The first half is a trial that favours the policy. In the second, it harms all but those who are held out."""
    table = patients(rng, n=4_000)
    held = rng.random(len(table)) < 0.3
    later = table.index >= len(table) // 2
    loses = later & ~held & (table["risk"] <= 0.5)
    died = table["died"] | (loses & (rng.random(len(table)) < 0.3))
    arm = np.where(later, table["arm"], 1 - table["arm"])
    return table.assign(arm=arm, held=1 * held, died=1 * died, pain=table["pain"] + 0.6 * loses)


def advised(rng, people=30, items=40):
    """Everyone answers every item, before and after advice. `said` is the one answer of a study with two arms."""
    person, item = np.divmod(np.arange(people * items), items)
    n = len(item)
    truth = rng.integers(2, size=items)[item]
    sure = rng.uniform(0.5, 1, items)[item]
    advice = np.where(rng.random(items)[item] < sure, truth, 1 - truth)
    first = np.where(rng.random(n) < 0.7, truth, 1 - truth)
    final = np.where(rng.random(n) < 0.4, advice, first)
    shown = rng.integers(2, size=n)
    answers = {"truth": truth, "hint": advice, "first": first, "final": final, "said": np.where(shown, final, first)}
    table = pd.DataFrame({name: np.array(["benign", "tumour"])[codes] for name, codes in answers.items()})
    who = {"reader": named("reader", person), "item": named("item", item), "grade": named("grade", person % 2)}
    return table.assign(shown=shown, sure=sure, **who)


def scored(rng, n=600):
    """A classifier's scores, the true label and one unaided answer for each case."""
    truth = rng.integers(4, size=n)
    scores = softmax(rng.normal(size=(n, 4)) + 2 * np.eye(4)[truth], axis=1)
    said = np.where(rng.random(n) < 0.7, truth, rng.integers(4, size=n))
    names = np.array(CLASSES)
    table = pd.DataFrame(scores, columns=CLASSES)
    table = table.assign(item=named("item", range(n)), truth=names[truth], said=names[said])
    return table.assign(reader=named("reader", rng.integers(40, size=n)), ward=named("ward", rng.integers(2, size=n)))


def drifting(rng):
    """The first half calibrate a policy. In the second, a quarter of the labels have nothing to do with the scores."""
    table = scored(rng, 1_200)
    drifted = (table.index >= 600) & (rng.random(1_200) < 0.25)
    return table.assign(truth=np.where(drifted, rng.choice(CLASSES, 1_200), table["truth"]))


def experiment(rng):
    """Each case is answered twice with a set of each size. People do worse with larger sets."""
    cases = scored(rng, 120)
    scores = cases[CLASSES].to_numpy()
    own = scores[np.arange(len(cases)), [CLASSES.index(label) for label in cases["truth"]]]
    cases["rank"] = (scores >= own[:, None]).sum(axis=1)
    table = cases.loc[cases.index.repeat(8)].reset_index(drop=True)
    size = np.arange(len(table)) % 4 + 1
    right = (table.pop("rank") <= size) & (rng.random(len(table)) < 1.1 - 0.1 * size)
    reader = (np.arange(len(table)) + rng.integers(40, size=len(cases)).repeat(8)) % 40
    return table.assign(shown=size, right=1 * right, reader=named("reader", reader))


def encouraged(rng, n=1_500):
    """An offer is randomised, and something unmeasured decides both who takes it up and who gets well."""
    offered, frail = rng.integers(2, size=(2, n))
    ward = rng.integers(3, size=n)
    took = rng.random(n) < 0.15 + 0.5 * offered + 0.2 * frail
    well = rng.random(n) < 0.4 + 0.25 * took - 0.2 * frail + 0.1 * ward
    columns = {"offered": offered, "took": 1 * took, "well": 1 * well, "ward": named("ward", ward)}
    return pd.DataFrame(columns).assign(people=rng.integers(1, 3, size=n))


def graded(rng):
    """The same people, with pain on a scale of uneven gaps, and with a word for each of its levels."""
    table = encouraged(rng)
    level = rng.binomial(3, 0.6 - 0.3 * table["well"])
    return table.assign(pain=np.array([0, 1, 3, 7])[level], grade=np.array(GRADES)[level])


def loans(rng, n=300):
    income, debt = rng.normal(size=(2, n))
    job, branch = rng.integers(3, size=(2, n))
    repaid = rng.random(n) < expit(2 * income - debt + (job == 1) - (branch == 1))
    columns = {"income": 30 + 8 * income, "debt": debt, "job": named("job", job), "branch": 100 + 10 * branch}
    return pd.DataFrame(columns).assign(repaid=1 * repaid)
