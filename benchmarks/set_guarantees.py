"""How often the certificates and bands of the set and deferral audits fail, and the bias of predicted accuracy.

Name any of `panels`, `unequal`, `summed`, `accuracy`, `hidden` and `imagenet` to run only those. All worlds but the
last are simulated.
"""

import sys

import numpy as np
from measure import DATA, report
from scipy.special import expit, softmax

from audits import UnaidedData, join_tables
from audits.deferral import audit_deferral
from audits.prediction_sets import HarmTarget, SetCurves, audit_sets, evaluate_sets
from scm.prediction_sets import ScoreThreshold, SimulatedTask, prediction_set_model

STUDIES = 400
THRESHOLDS = (0.8, 0.9, 0.95, 0.99, 0.999)


class Readers:
    """A population of cases, and readers whose log-odds differ by `spread`. True harm is a sum over both."""

    def __init__(self, spread, accuracy=0.8, human=1.3, seed=0):
        self.rng = np.random.default_rng(seed)
        model = prediction_set_model(SimulatedTask(classes=5, accuracy=accuracy))
        world = model.run(model.draw(20_000, seed))
        self.scores = world["scores"]
        self.labels = world["label"]
        self.ease = human + self.rng.normal(size=len(self.labels))
        self.spread = spread
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        success = expit(self.ease[:, None] + spread * nodes) @ weights / weights.sum()
        self.success = success
        ranked = np.sort(world["entry"], axis=1)
        self.enters = world["entry"][np.arange(len(ranked)), self.labels]
        self.grid = np.unique(np.append(np.quantile(ranked[:, 1:], np.linspace(0, 1, 2000)), [0, 1]))
        self.narrow_from = np.maximum(self.enters, ranked[:, 1])
        self.full_from = ranked[:, -1]
        self.upper_curve = np.array([self.upper(each) for each in self.grid])

    def lower(self, threshold):
        return self.success @ (self.enters > threshold) / len(self.success)

    def upper(self, threshold):
        narrowed = (self.narrow_from <= threshold) & (threshold < self.full_from)
        return self.lower(threshold) + (1 - self.success) @ narrowed / len(self.success)

    def worst_upper(self, certificate):
        ends = [self.upper(end) for each in certificate.ranges for end in each]
        return max(*ends, self.upper_curve[certificate.covers(self.grid)].max(initial=0), 0)

    def deferral(self, threshold):
        harms = (self.scores.max(axis=1) >= threshold) & (self.scores.argmax(axis=1) != self.labels)
        return self.success @ harms / len(self.success)

    def study(self, n, readers, each):
        """The same study with its people named, and without. Each case gets `each` of the readers."""
        rows = self.rng.integers(len(self.labels), size=n)
        skill = self.spread * self.rng.normal(size=readers)
        people = (self.rng.integers(readers, size=(n, 1)) + np.arange(each)) % readers
        wrong = self.rng.random((n, each)) >= expit(self.ease[rows, None] + skill[people])
        given = (self.scores[rows], self.labels[rows], (self.labels[rows, None] + wrong) % 5)
        return UnaidedData(*given, people=people, numbered=True), UnaidedData(*given, numbered=True)


def panels():
    designs = [(12, 12, 1.0, 1500), (12, 1, 1.0, 3000), (6, 6, 1.5, 1500), (12, 4, 2.0, 6000), (100, 3, 1.0, 1000)]
    for readers, each, spread, n in designs:
        world = Readers(spread)
        limit = 0.97 * world.upper_curve.max()
        found = {}
        for _ in range(STUDIES):
            for named, data in zip(("with", "without"), world.study(n, readers, each), strict=True):
                curves = SetCurves(data)
                sure = HarmTarget(alpha=0.08, confidence=0.9).certify(curves)
                summed = HarmTarget(alpha=limit, confidence=0.9, assume="interventional").certify(curves)
                deferral = audit_deferral(data, alpha=0.08, confidence=0.9).certificate
                band = evaluate_sets(data, ScoreThreshold().sets(data.scores, 0.8))
                figures = {
                    "90% set certificates that fail": world.lower(sure.low) > 0.08,
                    "90% interventional certificates that fail": world.worst_upper(summed) > limit,
                    "90% deferral certificates that fail": world.deferral(deferral.low) > 0.08,
                    "95% bands that miss the lower bound": not _holds(band.harm_lower, world.lower(0.8)),
                    "95% bands that miss the upper bound": not _holds(band.harm_upper, world.upper(0.8)),
                    "mean harm over alpha": world.lower(HarmTarget(alpha=0.08).certify(curves).low) / 0.08,
                }
                for what, figure in figures.items():
                    found.setdefault((what, named), []).append(figure)
        for (what, named), figures in found.items():
            most = {"90": 0.1, "95": 0.05, "me": 1.0}[what[:2]] if named == "with" else None
            setting = f"{readers} readers, {each} per case, spread {spread:g}, {n:,} cases"
            report(f"{setting}: {what}, {named} people", np.mean(figures), at_most=most)


SKILLS = {
    "a few experts": (lambda rng, people: np.where(rng.random(people) < 0.12, 1, 0.4), 0.472),
    "a few who guess": (lambda rng, people: np.where(rng.random(people) < 0.12, 0.3, 0.95), 0.872),
}
"""How to draw each person's chance of a right answer, and its mean."""


def unequal():
    """The label is second in half of the cases, and enters at a uniform threshold from 0.6 to 0.8."""
    rng = np.random.default_rng(0)
    n = 4000
    for name, (draw, skill) in SKILLS.items():
        alpha = 0.4 * skill
        for people in (3, 8, 30, 300):
            found = []
            for study in range(STUDIES):
                weights = rng.lognormal(size=people) if study % 2 else np.ones(people)
                who = rng.choice(people, n, p=weights / weights.sum())
                second = rng.uniform(0.2, 0.4, n)
                scores = np.column_stack([0.9 - second, second, np.full(n, 0.1)])
                labels = rng.integers(2, size=n)
                answers = np.where(rng.random(n) < draw(rng, people)[who], labels, 2)
                data = UnaidedData(scores, labels, answers, people=who, numbered=True)
                curves = SetCurves(data)
                lows = [HarmTarget(alpha=alpha, confidence=each).certify(curves).low for each in (0.9, None)]
                sure, average = skill / 2 * np.clip((0.8 - np.array(lows)) / 0.2, 0, 1) / alpha
                deferral = audit_deferral(data, alpha=alpha, confidence=0.9).certificate.low
                # From 0.8 to 0.9 every set holds two labels, so the upper bound is the share of wrong answers.
                upper = HarmTarget(alpha=0.99 * (1 - skill), confidence=0.9, assume="interventional").certify(curves)
                found.append((sure > 1, 2.5 * skill * (0.7 - deferral) > alpha, 0.85 in upper, average, sure))
            *fails, average, sure = np.mean(found, axis=0)
            for kind, rate in zip(("set", "deferral", "interventional"), fails, strict=True):
                report(f"{people} people, {name}: 90% {kind} certificates that fail", rate, at_most=0.1)
            report(f"{people} people, {name}: mean harm over alpha", average, at_most=1)
            report(f"{people} people, {name}: the same with 90% confidence", sure)


def _holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def summed():
    """The worst coupling attains the upper bound. The rival tests each threshold alone, with no correction."""
    worlds = {"a hump": (Readers(0), 0.14), "a valley": (Readers(0, accuracy=0.6, human=2.2), 0.14)}
    worlds["a plateau"] = (Readers(0, accuracy=0.72, human=1.2), 0.2)
    for name, (world, alpha) in worlds.items():
        for n in (300, 5000):
            worst = {0.9: [], None: [], "alone": []}
            for _ in range(STUDIES):
                curves = SetCurves(world.study(n, 1, 1)[1])
                for confidence in (0.9, None):
                    target = HarmTarget(alpha=alpha, confidence=confidence, assume="interventional")
                    worst[confidence].append(world.worst_upper(target.certify(curves)))
                estimates = curves.loss("tight").total(world.grid) / n
                passes = estimates + 1.2816 * np.sqrt(estimates * (1 - estimates) / n) <= alpha
                worst["alone"].append(world.upper_curve[passes].max(initial=0))
            setting = f"Harm with {name}, {n:,} cases"
            report(f"{setting}: 90% certificates that fail", np.mean(np.array(worst[0.9]) > alpha), at_most=0.1)
            report(f"{setting}: mean worst harm over alpha", np.mean(worst[None]) / alpha, at_most=1)
            report(f"{setting}: uncorrected tests that fail", np.mean(np.array(worst["alone"]) > alpha))


def choosers(n, seed):
    """Worlds as (scores, labels, each label's chance unaided). People choose within a set in those proportions."""
    tasks = {
        "the default task": {},
        "difficulty 1": {"difficulty": 1.0},
        "difficulty 1, overlap 0.7": {"difficulty": 1.0, "overlap": 0.7},
        "3 classes": {"classes": 3, "difficulty": 0.7},
        "30 classes": {"classes": 30, "difficulty": 0.7},
        "weak classifier and people": {"accuracy": 0.65, "human_accuracy": 0.55, "difficulty": 0.7},
    }
    for name, task in tasks.items():
        model = prediction_set_model(SimulatedTask(**task))
        world = model.run(model.draw(n, seed))
        yield name, world["scores"], world["label"], softmax(world["appeal"], axis=1)
    rng = np.random.default_rng(seed)
    for name, seen, hidden in (("even errors, difficulty seen", 1.4, 0), ("even errors, difficulty hidden", 0, 1.8)):
        labels = rng.integers(12, size=n)
        truth = np.eye(12)[labels]
        ease = rng.normal(size=(n, 1))
        scores = softmax(1.4 * (rng.normal(size=(n, 12)) + truth * (3 + ease)), axis=1)
        lead = 3.6 + seen * ease + hidden * rng.normal(size=(n, 1))
        yield name, scores, labels, softmax(truth * lead, axis=1)


def true_accuracy(scores, labels, chances, threshold):
    offered = chances * ScoreThreshold().sets(scores, threshold)
    return np.mean(offered[np.arange(len(labels)), labels] / np.maximum(offered.sum(axis=1), 1e-300))


def accuracy():
    rng = np.random.default_rng(1)
    for name, scores, labels, chances in choosers(100_000, 1):
        truth = np.array([true_accuracy(scores, labels, chances, each) for each in THRESHOLDS])
        for answers, limit in ((1, 0.015), (5, 0.005)):
            data = UnaidedData(scores, labels, rng.multinomial(answers, chances), answers_are="counts")
            for estimator in ("cases", "mnl"):
                errors = SetCurves(data, accuracy=estimator).accuracy(THRESHOLDS) - truth
                what = f"{name}, {answers} per case: largest bias of {estimator}"
                report(what, np.abs(errors).max(), at_most=limit if estimator == "cases" else None)
            covered = []
            for rows in rng.integers(len(labels), size=(200, 1000)):
                counts = rng.multinomial(answers, chances[rows])
                small = UnaidedData(scores[rows], labels[rows], counts, answers_are="counts")
                found = evaluate_sets(small, ScoreThreshold().sets(small.scores, THRESHOLDS[2]))
                covered.append(_holds(found.accuracy, truth[2]))
            report(f"{name}, {answers} per case: 95% intervals that cover", np.mean(covered), at_least=0.93)


def hidden():
    """Cases are easy or very hard, or people are, and the scores do not show which. Sets hold three of ten labels."""
    rng = np.random.default_rng(2)
    n = 5000
    for differing, answers in (("cases", 1), ("cases", 2), ("cases", 3), ("cases", 6), ("people", 3)):
        found = []
        for _ in range(STUDIES // 4):
            labels = rng.integers(10, size=n)
            scores = softmax(rng.normal(size=(n, 10)) + 2 * np.eye(10)[labels], axis=1)
            sets = scores >= np.sort(scores, axis=1)[:, [-3]]
            people = rng.integers(200, size=(n, answers))
            right = rng.beta(0.6, 0.3, (n, 1)) if differing == "cases" else rng.beta(0.6, 0.3, 200)[people]
            wrong = (rng.random((n, answers)) > right) * rng.integers(1, 10, size=(n, answers))
            truth = np.mean(sets[np.arange(n), labels, None] * right / (right + (1 - right) * 2 / 9))
            data = UnaidedData(scores, labels, (labels[:, None] + wrong) % 10, people=people, numbered=True)
            accuracy = evaluate_sets(data, sets).accuracy
            found.append((_holds(accuracy, truth), accuracy.high - accuracy.low, accuracy.value - truth))
        covers, width, bias = np.mean(found, axis=0)
        setting = f"{differing.capitalize()} differ unseen, {answers} per case"
        report(f"{setting}: 95% intervals that cover", covers, at_least=0.93)
        report(f"{setting}: their width", width)
        report(f"{setting}: bias of the prediction", bias)


def imagenet():
    folder = DATA / "imagenet16h"
    if not folder.exists():
        print("ImageNet-16H is absent, so its rows are left out; see docs/data.md.")
        return
    data = join_tables(
        folder / "classifier_scores.csv.gz",
        folder / "human_predictions.csv",
        id="image_name",
        label="category",
        prediction="participant_classification",
        where={"noise_level": 110, "model_name": "vgg19"},
    )
    curves = SetCurves(data)
    for method, bound in (("summed", "tight"), ("split", "tight"), ("summed", "paper")):
        for confidence in (None, 0.9):
            options = {"assume": "interventional", "confidence": confidence, "method": method, "bound": bound}
            alphas = np.arange(100, 600) / 1000
            lowest = next(each for each in alphas if 0.95 in HarmTarget(alpha=each, **options).certify(curves))
            limit = 0.18 if (method, bound) == ("summed", "tight") else None
            report(
                f"Lowest alpha that certifies 0.95: {method}, {bound}, confidence {confidence}", lowest, at_most=limit
            )
    for alpha in (0.05, 0.01):
        best = audit_sets(data, alpha=alpha).best
        for name in (
            "threshold",
            "accuracy",
            "accuracy_low",
            "accuracy_high",
            "accuracy_lower",
            "accuracy_upper",
            "harm_lower",
        ):
            report(f"The best threshold at alpha {alpha}: {name}", best[name])
    rng = np.random.default_rng(0)
    order = np.argsort(data.instances, kind="stable")
    firsts = np.cumsum(data.counts) - data.counts
    draws = [data.answers[order[firsts + rng.integers(data.counts)]] for _ in range(100)]
    single = [SetCurves(UnaidedData(data.scores, data.labels, each)).accuracy(THRESHOLDS) for each in draws]
    gap = np.abs(np.mean(single, axis=0) - curves.accuracy(THRESHOLDS)).max()
    report("Largest gap between accuracy from one answer per image and from all", gap, at_most=0.015)


if __name__ == "__main__":
    for part in (panels, unequal, summed, accuracy, hidden, imagenet):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
