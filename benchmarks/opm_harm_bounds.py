"""The audit's bounds on the share harmed and on the mean loss, for a numeric outcome, against the sharp ones.

Run it with any of `convergence`, `rival`, `validity`, `small` and `speed`, or with none for all. A number among them
multiplies the simulated studies. `rival` needs the package dualbounds, and is skipped without it. `hard` runs the
last worlds of `validity` alone.
"""

import sys
import time
import warnings
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd
from measure import report
from scipy import stats
from scipy.special import expit, ndtr, ndtri

from audits.opm import audit_opm, measuring

COLUMNS = ["a", "b", "c"]


def counts(z, mean):
    """The Poisson quantile at the normal score z."""
    chance = np.exp(-mean)
    left = ndtr(z) - chance
    found = np.zeros(left.shape)
    for count in range(1, 80):
        found += left > 0
        chance = chance * mean / count
        left = left - chance
    return found


def heavy(z):
    scores = np.linspace(-6, 6, 2401)
    return np.interp(z, scores, stats.t.ppf(ndtr(scores), 3))


def skewed(z, sign):
    return sign * (np.exp(0.8 * sign * z) - np.exp(0.32))


def spending(z, zeros, level):
    above = np.clip((ndtr(z) - zeros) / (1 - zeros), 0, 1 - 1e-12)
    return np.exp(level + 0.7 * ndtri(above))


# A world gives the outcomes untreated and treated at the normal score z of a person with the covariates a and b.
WORLDS = {
    "Wider when treated": lambda z, a, b: (z + 0 * a, 0.5 + 3 * z + 0 * a),
    "Effect varies": lambda z, a, b: (2 * a + b + z, 0.2 + 3 * a + b + z),
    "Spread varies": lambda z, a, b: (a + np.exp(-0.4 * b) * z, 0.3 + a + np.exp(0.5 * b) * z),
    "Shape varies": lambda z, a, b: (a + z, a + skewed(z, np.where(b > 0, 1, -1))),
    "Skewed": lambda z, a, b: (np.exp(0.5 * a + 0.5 * z), np.exp(0.5 * a + 0.3 * b + 0.9 * z - 0.2)),
    "Heavy tails": lambda z, a, b: (a + heavy(z), a + 0.7 * b + 2 * heavy(z)),
    "Counts": lambda z, a, b: (counts(z, np.exp(1 + 0.4 * a)), counts(z, np.exp(0.9 + 0.4 * a + 0.3 * b))),
    "Five grades": lambda z, a, b: tuple(np.clip(np.rint(y), -2, 2) for y in (0.7 * (a + z), 0.7 * a + b / 2 + z)),
    "Mass at zero": lambda z, a, b: (spending(z, expit(-a - 1), 0.4 * a), spending(z, expit(b - a), 0.4 * a + 0.5)),
}
HARMLESS = {
    "no effect": lambda z, a, b: (a + z,) * 2,
    "no effect, idle covariates": lambda z, a, b: (z + 0 * a,) * 2,
    "no effect, skewed": lambda z, a, b: (np.exp(0.5 * a + z),) * 2,
    "no effect, counts": lambda z, a, b: (counts(z, np.exp(0.5 * a)),) * 2,
    "no effect, mass at zero": lambda z, a, b: (spending(z, expit(-a), 0.4 * a),) * 2,
    "everyone gains a little": lambda z, a, b: (a + heavy(z), a + heavy(z) + 0.05),
}
DESIGNS = {
    "trial": {},
    "trial, covariates": {"covariates": COLUMNS},
    "confounded": {"confounders": COLUMNS},
    "known chances": {"propensity": "chance"},
    "12 clusters": {"cluster": "site"},
    "12 clusters, covariates": {"cluster": "site", "covariates": COLUMNS},
    "weights": {"weight": "weight"},
    "weights, covariates": {"weight": "weight", "covariates": COLUMNS},
    "target": {"target": True, "covariates": COLUMNS},
    "missing outcomes": {},
    "missing outcomes, covariates": {"covariates": COLUMNS},
    "mixed care": {"historic": "usual", "score": "c", "treat": "above", "threshold": 0},
    "care as given": {"historic": "given", "score": "c", "treat": "above", "threshold": 0, "confounders": COLUMNS},
}


def of_samples(before, after):
    """The least and most harmed, and the least and most mean loss, over all pairings of two sorted samples."""
    size = len(before)
    places = np.arange(size)
    # Hall's theorem gives the largest number of pairs in which nobody falls, and that in which everyone does.
    spared = np.min(np.searchsorted(before, after, "right") + size - 1 - places)
    fallen = np.min(np.searchsorted(after, before, "left") + size - 1 - places)
    losses = [np.maximum(before - each, 0).mean() for each in (after, after[::-1])]
    return 1 - min(spared, size) / size, min(fallen, size) / size, *losses


@cache
def sharp(world, design):
    """The four sharp bounds, given the covariates if the design adjusts for them."""
    options = DESIGNS[design]
    a, b = ndtri(stats.qmc.Sobol(2, seed=0).random(1024)).T[..., None]
    a = a + 0.5 * ("weight" in options or "target" in options)
    untreated, treated = (WORLDS | HARMLESS)[world](ndtri((np.arange(4000) + 0.5) / 4000), a, b)
    if not {"covariates", "confounders"} & set(options):
        untreated, treated = (np.sort(each.ravel())[None, 20::41] for each in (untreated, treated))
    gaining = np.array(list(map(of_samples, untreated, treated)))
    if "historic" not in options:
        return gaining.mean(axis=0)
    usual = expit(0.8 * a) if options["historic"] == "given" else 0.5
    losing = np.array(list(map(of_samples, treated, untreated)))
    return ((1 - usual) * gaining + usual * losing).mean(axis=0) / 2


def simulate(world, design, size, seed):
    """A study's rows, and the arguments of its audit."""
    rng = np.random.default_rng([seed, size, (*WORLDS, *HARMLESS).index(world)])
    options = dict(DESIGNS[design])
    a, b, c, z = rng.normal(size=(4, size))
    is_selected = "confounders" in options or "propensity" in options
    chance = expit(0.8 * a * is_selected)
    arm = rng.random(size) < chance
    site = rng.permutation(size) % 12
    if "cluster" in options:
        arm = site < 6
        z = 0.1**0.5 * rng.normal(size=12)[site] + 0.9**0.5 * z
    y = np.where(arm, *(WORLDS | HARMLESS)[world](z, a, b)[::-1])
    if design.startswith("missing"):
        # The best of the treated go missing. Only covariates can make up for that, so without them it is by outcome.
        y[rng.random(size) < expit(np.where(arm, a if "covariates" in options else z, 0) - 2.5)] = np.nan
    rows = {"a": a, "b": b, "c": c, "arm": arm, "y": y, "chance": chance, "site": site}
    rows |= {"weight": np.exp(0.5 * a), "usual": rng.random(size) < 0.5}
    if "target" in options:
        options["target"] = pd.DataFrame(rng.normal([0.5, 0, 0], size=(size, 3)), columns=COLUMNS)
    return pd.DataFrame(rows), options | {"treatment": "arm", "outcome": "y", "higher_is": "better"}


def limits(world, design, size, seed, **more):
    rows, options = simulate(world, design, size, seed)
    audit = audit_opm(rows, **options, **more, sweep=0)
    harmed, loss = audit.individuals_harmed, audit.expected_harm
    return np.array([harmed.low, harmed.high_elsewhere, loss.low, loss.high])


def convergence(times):
    """How far the limits lie outside the sharp bounds: the worse end for the share, and both ends for the loss."""
    cases = [(world, design) for world in WORLDS for design in ("trial", "trial, covariates")]
    cases += [("Spread varies", design) for design in list(DESIGNS)[2:] if "clusters" not in design]
    for world, design in cases:
        truth = sharp(world, design)
        for size, studies in ((4_000, 5 * times), (200_000, times)):
            found = np.mean([limits(world, design, size, seed, repeats=2) for seed in range(studies)], axis=0)
            gaps = (found - truth) * [-1, 1, -1, 1]
            name = f"{world}, {design}, {size:,} rows"
            target = 0.02 if size > 4_000 and design != "missing outcomes" else None
            report(f"{name}: share, gap to {truth[0]:.3f} and {truth[1]:.3f}", gaps[:2].max(), at_most=target)
            report(f"{name}: loss, gaps as % of the most, {truth[3]:.3f}", 100 * gaps[2:].sum() / truth[3])


def rival_limits(world, design, seed):
    """The 95% confidence limits that dualbounds gives for the share harmed, with its default models."""
    from dualbounds.generic import DualBounds

    rows, options = simulate(world, design, 4_000, seed)
    covariates = rows[COLUMNS].to_numpy() if "covariates" in options else None
    given = {"outcome": rows.y.to_numpy(), "treatment": rows.arm.to_numpy(int), "propensities": rows.chance.to_numpy()}
    np.random.seed(seed)  # noqa: NPY002  It draws from NumPy's global generator.
    with warnings.catch_warnings(action="ignore"):
        fitted = DualBounds(f=lambda y0, y1, x: y1 < y0, covariates=covariates, **given).fit(verbose=False)
    return np.clip(fitted.cis, 0, 1)


def rival(times):
    try:
        import dualbounds  # noqa: F401
    except ImportError:
        print("| Against dualbounds: skipped, because that package is not installed | | | |")
        return
    for world in WORLDS:
        for design in ("trial", "trial, covariates"):
            ours = np.mean([limits(world, design, 4_000, seed)[:2] for seed in range(times)], axis=0)
            theirs = np.mean([rival_limits(world, design, seed) for seed in range(times)], axis=0)
            truth = sharp(world, design)
            shown = {"sharp": truth, "the audit": ours, "dualbounds": theirs}
            name = ", ".join(f"{who} {each[0]:.3f} to {each[1]:.3f}" for who, each in shown.items())
            # A limit that lies inside the sharp bounds is wrong, and gets no credit for being narrow.
            looser = max(min(theirs[0], truth[0]) - ours[0], ours[1] - max(theirs[1], truth[1]))
            report(f"{world}, {design}: {name}; looser at the worse end by", looser, at_most=0.02)


def validity(times):
    """Each limit may fail in 5% of studies. Where care is withdrawn too, a gain from treatment is not harmless."""
    for design, options in DESIGNS.items():
        harmless = [each for each in HARMLESS if "historic" not in options or each.startswith("no effect")]
        for size in (100, 1_000):
            seeds = range(times * (8 if {"covariates", "confounders"} & set(options) else 40))
            found = np.array([limits(world, design, size, seed, repeats=2) for world in harmless for seed in seeds])
            name = f"{design}, {size:,} rows"
            wrong = (found[:, [0, 2]] > 0).mean(axis=0)
            report(f"{name}: harm found in {len(found)} harmless studies, %", 100 * wrong.max(), at_most=5)
            cases = [(world, seed) for world in WORLDS for seed in seeds]
            errors = [limits(world, design, size, seed, repeats=2) - sharp(world, design) for world, seed in cases]
            held = (np.array(errors) * [-1, 1, -1, 1] > -1e-9).mean(axis=0)
            report(f"{name}: the worst of four limits holds in {len(cases)} studies, %", 100 * held.min(), at_least=95)
    hard(times)


def chances(chance_at, size, effect=0.0, cut=None):
    """Known chances that follow the outcome, and a treatment that moves everyone alike. A `cut` makes it binary."""

    def draw(rng):
        x = rng.normal(size=size)
        arm = rng.random(size) < chance_at(x)
        y = x + 0.3 * rng.normal(size=size) + effect * arm
        return {"arm": arm, "y": y if cut is None else 1.0 * (y > cut), "chance": chance_at(x)}

    return draw, {"propensity": "chance"}, (1.0 * (effect < 0), -effect, effect)


def paired(outcomes, size, tilt=0.0):
    """A trial whose `outcomes`, untreated and treated, follow from two normal scores. `tilt` sets sampling weights."""

    def draw(rng):
        z, other = rng.normal(size=(2, size))
        arm = rng.permutation(size) % 2 == 1
        return {"arm": arm, "y": np.where(arm, *outcomes(z, other)[::-1]), "weight": np.exp(tilt * z)}

    z, other = ndtri(stats.qmc.Sobol(2, seed=0).random(2**20)).T
    falls = np.subtract(*outcomes(z + tilt, other))
    return draw, {"weight": "weight"} if tilt else {}, (np.mean(falls > 0), np.maximum(falls, 0).mean(), -falls.mean())


def confounded_counts(rng):
    x = rng.normal(size=1000)
    return {"x": x, "arm": rng.random(1000) < expit(-1.3 * x), "y": rng.poisson(np.exp(1 + 0.6 * x))}


def flat_group(rng):
    """The tenth who change all have 0, but for the 3% of them whom treatment costs 5."""
    score, arm = rng.random(1000), rng.random(1000) < 0.5
    y = np.where(score <= 0.1, -5 * (arm & (rng.random(1000) < 0.03)), -rng.poisson(2, 1000))
    return {"arm": arm, "y": y, "score": score}


def hard_worlds():
    """Each has a function that draws a study, its arguments, and the true share harmed, mean loss and mean change."""
    tenth = {"score": "score", "treat": "below", "threshold": 0.1, "historic": "none"}
    return {
        "Chances of slope 2, 5,000 rows": chances(lambda x: expit(-2 * x), 5000),
        "Chances of slope 2, 500 rows": chances(lambda x: expit(-2 * x), 500),
        "Chances of slope 2, a binary outcome, 500 rows": chances(lambda x: expit(-2 * x), 500, cut=1.5),
        "Chances of slope 3 from .02 to .98, 200 rows": chances(lambda x: expit(-3 * x).clip(0.02, 0.98), 200),
        "Chances of .1 and .5, 200 rows": chances(lambda x: np.where(x > 1, 0.1, 0.5), 200),
        "Chances of slope 3, everyone harmed, 500 rows": chances(lambda x: expit(3 * x), 500, -0.1),
        "Confounded counts, 1,000 rows": (confounded_counts, {"confounders": ["x"], "repeats": 1}, (0, 0, 0)),
        "No spread among those who change, 1,000 rows": (flat_group, tenth, (0.003, 0.015, -0.015)),
        "5% off the usual grade, 20 rows": paired(lambda z, _: (3 + 2 * (z > 1.645), 4 - 3 * (z > 1.645)), 20),
        "Weights that grow with the loss, 200 rows": paired(lambda z, _: (z, 2 - z), 200, tilt=1.0),
        "90% zeros, 30 rows": paired(lambda z, _: ((z > 1.3) * np.exp(z), (z < -1.3) * np.exp(-z)), 30),
        "Lognormal, 30 rows": paired(lambda z, _: (np.exp(1.5 * z), np.exp(-1.5 * z)), 30),
        "A loss of 100 in 2%, 200 rows": paired(lambda z, other: (z, -z - 100 * (other > 2.054)), 200),
    }


def hard(times):
    """Worlds in which a sample easily lacks the people who matter. An outcome that never varies is refused."""
    for name, (draw, options, (share, loss, change)) in hard_worlds().items():
        misses = []
        for seed in range(200 * times):
            rows = draw(np.random.default_rng(seed))
            if not np.ptp(rows["y"]):
                continue
            audit = audit_opm(rows, treatment="arm", outcome="y", higher_is="better", sweep=0, **options)
            harmed, lost, mean = audit.individuals_harmed, audit.expected_harm, audit.outcome_change
            limits_fail = [harmed.low > share, harmed.high_elsewhere < share, lost.low > loss, lost.high < loss]
            misses.append([*limits_fail, limits_fail[3] and not lost.doubts, not mean.low <= change <= mean.high])
        rates = 100 * np.mean(misses, axis=0)
        report(
            f"{name}: the worst of the other three limits fails in {len(misses)} studies, %", max(rates[:3]), at_most=5
        )
        report(f"{name}: the loss's upper limit fails, %", rates[3], at_most=5)
        report(f"{name}: it fails with no warning, %", rates[4], at_most=5)
        report(f"{name}: the interval of the mean change fails, %", rates[5], at_most=5)


def small(times):
    """More harmless studies where cuts are learnt from few rows, since `validity` has few of each."""
    for design in ("trial, covariates", "confounded", "12 clusters, covariates"):
        cases = [(world, seed) for world in HARMLESS for seed in range(100 * times)]
        found = np.array([limits(world, design, 100, seed, repeats=2) for world, seed in cases])
        for name, lows in (("share", found[:, 0]), ("loss", found[:, 2])):
            what = f"{design}, 100 rows: a {name} above 0 in {len(cases)} harmless studies, %"
            report(what, 100 * np.mean(lows > 0), at_most=5)


def speed(times):
    """The part of the audit's time that these bounds take."""
    for design in ("trial", "trial, covariates", "confounded"):
        for size in (4_000, 200_000):
            rows, options = simulate("Spread varies", design, size, 0)
            spent = []

            def timed(*arguments, spent=spent, bounds=measuring.harm_bounds):
                start = time.process_time()
                found = bounds(*arguments)
                spent.append(time.process_time() - start)
                return found

            start = time.process_time()
            with mock.patch.object(measuring, "harm_bounds", timed):
                for _ in range(times * (20 if size < 100_000 else 2)):
                    audit_opm(rows, **options)
            whole = time.process_time() - start
            name = f"{design}, {size:,} rows: % of the audit's {1000 * whole / len(spent):,.0f} ms"
            report(name, 100 * sum(spent) / whole)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (convergence, rival, validity, small, speed)}
    by_name = parts | {"hard": hard}
    times = next((int(each) for each in sys.argv[1:] if each.isdigit()), 1)
    for name in [each for each in sys.argv[1:] if not each.isdigit()] or parts:
        by_name[name](times)
