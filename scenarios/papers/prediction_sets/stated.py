"""Each number and claim that the paper states, beside ours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from scenarios.papers.prediction_sets.data import CLASSIFIERS, MAIN
from scenarios.papers.prediction_sets.runs import ALPHAS, FIGURES, Runs
from scenarios.papers.prediction_sets.splits import Splits
from scm.report.numbers import share_text

CLASSIFIER_ACCURACY = {
    80: (0.891, 0.892, 0.802, 0.804, 0.784),
    95: (0.88, 0.868, 0.775, 0.773, 0.745),
    110: (0.846, 0.830, 0.722, 0.727, 0.691),
}
HUMAN_ACCURACY = {80: 0.9, 95: 0.86, 110: 0.771}
TOLERANCE = 0.005
"""Half a unit in the second decimal, to which the paper gives some of its accuracies."""


class Stated(NamedTuple):
    """`ours` should be `relation` ("=", "about", "<" or "<=") what the `paper` says. None: it cannot be compared."""

    where: str
    quantity: str
    relation: str
    paper: float
    ours: float | None

    @property
    def agrees(self) -> bool | None:
        if self.ours is None:
            return None
        gap = self.ours - self.paper
        return bool({"=": gap == 0, "about": abs(gap) <= TOLERANCE, "<": gap < 0, "<=": gap <= 0}[self.relation])


def compare(runs: Runs) -> pd.DataFrame:
    rows = [*_counts(runs), *_accuracies(runs), *_claims(runs), *_widths(runs)]
    return pd.DataFrame(rows).assign(agrees=pd.Series([row.agrees for row in rows], dtype=object))


def _counts(runs: Runs) -> Iterator[Stated]:
    tables = runs.tables
    experiment = tables.experiment
    data = next(iter(tables.strata.values()))
    yield Stated("Section 6", "images", "=", 1200, len(data))
    yield Stated("Section 6", "labels", "=", 16, len(data.classes))
    yield Stated("Section 6", "participants", "=", 145, tables.participants)
    if tables.noise_levels == 4:
        yield Stated("Section 6", "unaided answers", "=", 32_431, tables.answers)
    else:
        name = f"unaided answers at 4 noise levels (here {tables.answers:,} at {tables.noise_levels})"
        yield Stated("Section 6", name, "=", 32_431, None)
    workers = None if experiment is None or experiment.workers is None else len(np.unique(experiment.workers))
    yield Stated("Section 6", "PS participants", "=", 2751, workers)
    yield Stated("Section 6", "PS answers", "=", 194_407, None if experiment is None else tables.ps_answers)
    for (share, by_name), size in zip(runs.larger.items(), (360, 600), strict=False):
        yield Stated(
            "Figure 6", f"calibration images at {share_text(share)}", "=", size, next(iter(by_name.values())).n
        )


def _accuracies(runs: Runs) -> Iterator[Stated]:
    for noise, by_name in runs.threshold.items():
        where = f"Figure {FIGURES['threshold'][noise]}"
        paper = dict(zip(CLASSIFIERS, CLASSIFIER_ACCURACY[noise], strict=True))
        for name in by_name:
            data = runs.tables.strata[name, noise]
            ours = data.classifier_right.mean()
            yield Stated(where, f"accuracy of {CLASSIFIERS[name]}, noise {noise}", "about", paper[name], ours)
        yield Stated(where, f"accuracy of people, noise {noise}", "about", HUMAN_ACCURACY[noise], data.success.mean())


def _claims(runs: Runs) -> Iterator[Stated]:
    every = [each for by_name in runs.threshold.values() for each in by_name.values()]
    harmless = sum(bool(each.mean("harm")[:-1].min() == 0) for each in every)
    yield Stated("Section 6", "classifiers and noise levels with no harm at some threshold below 1", "=", 0, harmless)
    for alpha in ALPHAS:
        firsts = [each.certified(alpha) for each in every]
        worst = max((each.test["harm"] * kept).max(axis=1).mean() for each, kept in zip(every, firsts, strict=True))
        yield Stated("Corollary 1", f"highest mean test harm when certified at alpha {alpha}", "<=", alpha, worst)
    if at_110 := runs.threshold.get(110):
        safe = sum(bool(each.mean("harm")[each.mean("accuracy").argmax()] <= 0.01) for each in at_110.values())
        yield Stated("Figure 2", "classifiers whose most accurate threshold has harm within 0.01", "=", 0, safe)
    if MAIN in runs.tables.strata:
        bound = runs.threshold[110]["vgg19"].mean("harm_upper_paper")
        for name, value in (("lowest", bound.min()), ("highest", bound.max())):
            yield Stated("Figure 15", f"upper bound for VGG19, {name} over thresholds", "about", 0.23, value)
    found = None if runs.check is None else len(runs.check.test.findings)
    yield Stated("Appendix F", "violations of interventional monotonicity found", "=", 0, found)


def _widths(runs: Runs) -> Iterator[Stated]:
    def widest(figure: int, limit: float, splits: Iterable[Splits], name: str) -> Stated:
        ours = max((2 * each.margin(name).max() for each in splits), default=None)
        return Stated(f"Figure {figure}", f"widest 95% interval of {name.replace('_', ' ')}", "<", limit, ours)

    measured = widest(3, 0.02, [runs.measured] if runs.measured else [], "measured")
    rows = [measured._replace(quantity="widest 95% interval of measured accuracy")]
    rows.append(widest(6, 0.02, [each for by_name in runs.larger.values() for each in by_name.values()], "accuracy"))
    for kind, by_noise in (("threshold", runs.threshold), ("saps", runs.saps), ("bound", runs.threshold)):
        rows += [widest(FIGURES[kind][noise], 0.02, each.values(), "accuracy") for noise, each in by_noise.items()]
    for figure, by_noise in ((7, runs.threshold), (11, runs.saps)):
        rows += [widest(figure, 0.025, by_noise.get(110, {}).values(), name) for name in ("set_size", "coverage")]
    yield from sorted(rows, key=lambda row: int(row.where.split()[1]))
