"""The signs that people on the two sides of the threshold differ in more than their treatment."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.cutoff.bandwidth import Window
from audits.cutoff.bunching import BINS_FOR_CUBIC, Bunching
from audits.cutoff.estimator import Comparison
from audits.cutoff.jumps import Jumps
from audits.cutoff.sample import Sample
from audits.cutoff.study import CutoffStudy, jump_text, score_text, side_words
from scm.errors import InputError, listing
from scm.report.numbers import counted, in_points, p_value_text

FALSE_ALARMS = 0.01
"""How often each test may fail by chance."""
STRONG = 0.002
"""A jump in treatment is strong if its p-value is below this, as it is when the usual F statistic is about 10."""
SLIGHT_RATIO = 1.1
SLIGHT_JUMP = 0.05
"""A covariate's jump of fewer standard deviations than this is let pass, as is bunching below `SLIGHT_RATIO`."""
LEAST_WORTH = 5
FEWEST_CLUSTERS = 4
FEW_SCORES = 5


def check_bunching(found: Bunching | None) -> Check:
    if found is None:
        detail = "There are too few people or different scores around the threshold to tell bunching from chance."
        return Check("bunching", "not run", detail)
    p_value = f"p {p_value_text(found.p_value)}"
    if found.p_value >= FALSE_ALARMS or 1 / SLIGHT_RATIO < found.ratio < SLIGHT_RATIO:
        detail = f"The number of people changes by a factor of {found.ratio:.2f} at the threshold ({p_value})."
        if not 1 / SLIGHT_RATIO < found.ratio < SLIGHT_RATIO:
            detail += f" Chance could explain that: the check fails only with p below {FALSE_ALARMS}."
        if len(found.counts) < 2 * BINS_FOR_CUBIC:
            detail += " With so few different scores, even strong bunching is often missed."
        return Check("bunching", "passed", detail)
    ratio = max(found.ratio, 1 / found.ratio)
    times = f"{ratio:.1f}" if ratio < 100 else "over 100"
    detail = (
        f"People bunch on the {'treated' if found.ratio > 1 else 'untreated'} side of the threshold: it has "
        f"{times} times as many as the other ({p_value}). If scores were nudged across it, or rows dropped on one "
        "side, the two sides are not alike. Use the score as it was first computed, for everyone."
    )
    return Check("bunching", "failed", detail)


def check_covariates(study: CutoffStudy, window: Window) -> Check:
    """Tests each term, and shares the false alarms among them."""
    name = "covariates"
    if not study.terms:
        detail = "There are none to check for a jump. Name what was known before the score as `covariates`."
        return Check(name, "not run", detail)
    comparison = Comparison(study.sample.columns(slice(-len(study.terms), None)), window)
    jumps, values = comparison.jumps, comparison.near.values
    varying = np.flatnonzero(np.ptp(values, axis=0) > 0).tolist()
    if not varying:
        return Check(name, "not run", "None of the covariates varies near the threshold.")
    jumping = []
    for place, term in enumerate(study.terms):
        jump = jumps.centre[place]
        is_large = place in varying and abs(jump) > SLIGHT_JUMP * values[:, place].std()
        if is_large and jumps.p_value(place) < FALSE_ALARMS / len(varying):
            size = jump_text(jump, is_rate=comparison.near.is_rate[place])
            jumping.append(f"{term.column!r}{term.name.removeprefix(term.column)} ({size})")
    if not jumping:
        return Check(name, "passed", "No covariate jumps at the threshold by more than chance explains.")
    detail = (
        f"People just on the treated side differ from those just on the other: {listing(jumping, 4)}. If that was so "
        "before the score was acted on, the jump in the outcome need not be the treatment's doing. If the treatment "
        "can change it, leave it out of `covariates`."
    )
    return Check(name, "failed", detail)


def check_missing(study: CutoffStudy, window: Window) -> Check:
    name = "missing outcomes"
    if not study.missing.any():
        return Check(name, "passed", "Everyone has an outcome.")
    everyone = Sample.of(study.position, study.split, 1.0 * study.missing[:, None], study.design)
    jumps = Comparison(everyone, window).jumps
    lacking = "an outcome or a treatment" if study.n_no_treatment else "an outcome"
    found = (
        f"The share without {lacking} changes by {in_points(jumps.centre[0], '+.1f')} points at the threshold "
        f"(p {p_value_text(jumps.p_value(0))})."
    )
    if jumps.p_value(0) >= FALSE_ALARMS:
        return Check(name, "passed", found)
    return Check(
        name, "failed", f"{found} Those who have one may then differ between the sides. Find the missing ones."
    )


def check_first_stage(jumps: Jumps, study: CutoffStudy, level: float) -> Check:
    """Whether treatment, the second column, clearly rises at the threshold. If it clearly falls, that is bad input."""
    name = "jump in treatment"
    if study.treatment is None:
        detail = (
            "Who was in fact treated is not known, so the effect is that of being on the treated side. If the table "
            "records it, pass that column as `treatment`."
        )
        return Check(name, "not run", detail)
    size = f"{in_points(min(abs(jumps.plain[1]), 1), '.0f')} points"
    is_clear = jumps.p_value(1) < min(STRONG, 1 - level) and jumps.plain[1] * jumps.centre[1] > 0
    if is_clear and jumps.centre[1] < 0:
        raise InputError(
            f"`treat` says that scores {side_words(study.policy, treated=True)} are treated, but at the threshold the "
            f"share treated is {size} lower on that side. Name the other side, or check `threshold` and how "
            "`treatment` is coded."
        )
    if is_clear:
        return Check(name, "passed", f"The share treated rises by {size} at the threshold.")
    detail = (
        f"The share treated does not clearly rise at the threshold (p {p_value_text(jumps.p_value(1))}), so the effect "
        "of the treatment itself cannot be told. Find out whether the rule was followed. Check `threshold` and `treat`."
    )
    return Check(name, "failed", detail)


def check_stability(main: Comparison, narrower: Comparison) -> Check:
    """Whether the jumps in the outcome and in any treatment hold up in a narrower window."""
    name = "stability"
    if narrower.window.bandwidth > 0.9 * main.window.bandwidth:
        return Check(name, "not run", "A narrower window would hold too few different scores.")
    moves = main.less(narrower)
    columns = len(moves.centre)
    p_value = min(columns * min(map(moves.p_value, range(columns))), 1.0)
    found = f"A bandwidth of {score_text(narrower.window.bandwidth, 3)} gives"
    if p_value >= FALSE_ALARMS:
        return Check(name, "passed", f"{found} the same answer, within chance (p {p_value_text(p_value)}).")
    detail = (
        f"{found} another answer than one of {score_text(main.window.bandwidth, 3)} (p {p_value_text(p_value)}), so "
        "the data bend near the threshold more than is allowed for. Look at the plots. Check `threshold`, and try a "
        "smaller `bandwidth`."
    )
    return Check(name, "failed", detail)


def check_people(main: Comparison) -> Check:
    name = "people near the threshold"
    worth = min(main.worth)
    side = ("untreated", "treated")[main.worth.index(worth)]
    found = f"The rows on the {side} side tell as much as {worth:,.1f} people right at the threshold would."
    if worth < LEAST_WORTH:
        return Check(name, "failed", f"{found} That is too few to trust the interval. More are needed near it.")
    near = main.near.within(main.window.bandwidth)
    gap = max(float(distances[0]) for distances in near.distances)
    if not main.window.coarse and gap > main.window.bandwidth / 2:
        detail = (
            f"On one side, nobody with an outcome is within {score_text(gap, 3)} of the threshold, so the line is "
            "carried across a gap that no data fill. Check `threshold` and any filter on the rows."
        )
        return Check(name, "failed", detail)
    if near.design.clusters:
        clusters = min(len(np.unique(near.design.codes[rows])) for rows in near.sides)
        if clusters < FEWEST_CLUSTERS:
            detail = (
                f"On one side, the people near the threshold come from only {counted(clusters, 'cluster')}. At least "
                f"{FEWEST_CLUSTERS} are needed to trust the interval."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", found)


def check_scores(sample: Sample) -> Check:
    name = "different scores"
    scores = min(map(len, sample.distances))
    if scores >= FEW_SCORES:
        return Check(name, "passed", f"Each side has at least {scores:,} different scores.")
    detail = (
        f"One side has only {scores} different scores, which show little of how the outcome bends. The interval holds "
        "only if it bends no more between the two sides than within them. Use a finer score if there is one."
    )
    return Check(name, "failed", detail, decisive=False)
