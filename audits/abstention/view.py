"""What an abstention audit says, and its pictures."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.abstention.comparison import LEAST_EVIDENCE, RULES, ConfidenceAreas
from audits.abstention.explanation import CONFIDENCES
from audits.abstention.features.names import listed
from audits.abstention.result import FIGURES, AbstentionAudit
from audits.abstention.verdict_view import abstains, brief, size, verdict_of
from audits.abstention.wording import explained, stored_threshold, target_name, threshold_text
from scm.errors import quoted
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import ends, fixed, percent, points, ranged, share_text
from scm.report.parts import Origin
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STYLES = {"distance": (MAIN, "-"), "top_score": (SECOND, "-"), "combined": (THIRD, ":"), "random": (MUTED, "--")}
LAST_RATE = 0.9  # beyond it so few rows are left that the curves are noise
TERMS = {
    "rejected": "Left unanswered, so that someone else must decide the row. It does not mean that the answer is no.",
    "counterfactual": "A copy of a row with a few values changed, for which the classifier gives another answer.",
    "counterfactual distance": (
        "How far a row is from the nearest changed copy that gets another answer. Moving a number by one standard "
        "deviation (its usual spread) is a distance of 1, and so is switching to another category."
    ),
    "top score": "The classifier's own probability, or margin, for the answer that it gives.",
    "combined confidence": "The chance of a right answer, estimated from the top score and the distance together.",
    "tuning row": "A row on which the threshold was chosen. The classifier was not fitted on it.",
    "accepted": "Answered by the classifier. It does not mean that the answer is yes.",
    "one-hot": "Of columns of 0 and 1: together they say which one of several categories a row has.",
    "test row": "A row that was used neither to fit the classifier nor to choose the threshold.",
    "classification quality": "The share of rows with a right answer given, or a wrong one held back.",
    "rejection quality": "How many times as often a wrong answer is held back as a right one. Chance gives 1.",
}
FIGURE_WORDS = FIGURES | {  # "Rejected" and "accepted" would read as the classifier's answers, as on a loan.
    "rejection_rate": "rows unanswered",
    "nonrejected_accuracy": "accuracy on answered rows",
    "error_rate": "rows answered wrongly",
}
AREA = (
    "Each rule rejects its least confident rows first. Its average error is the error rate on answered rows, averaged "
    "over all rejection rates (the area under the risk-coverage curve), so lower is better."
)
EXAMPLES = (
    "These test rows are spread evenly over the confidence. Each change was put to the classifier and gave the answer "
    "shown. A rule describes the classifier near its row only."
)
OUTCOMES = "The further the wrong answers lie above the right ones, the better the confidence tells them apart."


def accuracy_against_rejection(audit: AbstentionAudit, ax: Axes | None = None) -> Axes:
    """Accuracy against rejection rate, under each confidence and under random rejection."""
    ax = axes(ax)
    curves = audit.curves()
    curves = curves[curves["rejection_rate"] <= LAST_RATE]
    for name, (colour, line) in STYLES.items():
        alike = [other for other in STYLES if np.allclose(curves[other], curves[name], rtol=0, atol=1e-12)]
        if name == alike[0]:  # A curve that lies on another could not be seen, so they share one entry.
            label = " and\n".join(RULES[each] for each in alike)
            ax.plot(curves["rejection_rate"], curves[name], line, color=colour, linewidth=1.8, label=label)
    accuracy = audit.figures.get("nonrejected_accuracy")
    if accuracy is not None and accuracy.n and abstains(audit):
        margins = [[max(0, accuracy.value - accuracy.low)], [max(0, accuracy.high - accuracy.value)]]
        rate = audit.figures["rejection_rate"].value
        label = "at the tuned threshold,\nwith its interval"
        ax.errorbar(rate, accuracy.value, margins, fmt="o", color="black", capsize=3, label=label)
    ax.set(xlabel="share of test rows unanswered", ylabel="accuracy on answered rows")
    percent_axis(ax.xaxis, ax.yaxis)
    ax.legend(frameon=False)
    return ax


def confidence_by_outcome(audit: AbstentionAudit, ax: Axes | None = None) -> Axes:
    """For right and for wrong answers, the share that each threshold would reject.

    Where rows tie at the threshold, a curve jumps there. A dot then says which end of the jump holds.
    """
    ax = axes(ax)
    name = audit.model.rank_by
    confidence = audit.decisions[name].to_numpy()
    correct = audit.decisions["correct"].to_numpy()
    threshold = audit.policy.threshold if abstains(audit) else None
    for rows, colour, label in ((~correct, HARM, "wrong answers"), (correct, SAFE, "right answers")):
        values = np.sort(confidence[rows & np.isfinite(confidence)])
        if not values.size:
            continue
        shares = np.arange(values.size + 1) / rows.sum()
        ax.step([values[0], *values], shares, where="post", color=colour, label=f"{label} ({rows.sum():,})")
        if threshold is not None:
            rejected = audit.decisions["rejected"][rows].mean()
            ax.plot(
                threshold, rejected, "o", color=colour, clip_on=False, label=f"{percent(rejected)} of them unanswered"
            )
    if threshold is not None:
        ax.axvline(threshold, color="black", linestyle=":", label=f"tuned threshold, {threshold_text(audit)}")
    ax.set(xlabel=f"threshold on the {CONFIDENCES[name]}", ylabel="share unanswered", ylim=(0, 1.02))
    percent_axis(ax.yaxis)
    if ax.lines:
        ax.legend(frameon=False)
    return ax


plot_of.register(AbstentionAudit, accuracy_against_rejection)


@view_of.register(AbstentionAudit)
def view(audit: AbstentionAudit) -> Report:
    verdict = verdict_of(audit)
    comparison = [AREA, *_curves(audit), _comparison_table(audit), *_comparison_sentences(audit.comparison)]
    examples = audit.examples()
    others = [EXAMPLES, *explained(audit, examples[1:])] if examples[1:] else []
    seed = audit.model.random_state
    return Report(
        title=f"Does abstaining make predictions of {target_name(audit)} more accurate?",
        answer=f"{verdict.opening} {size(audit)}",
        tone=verdict.tone,
        warnings=audit.warnings,
        brief=brief(audit, verdict),
        sections=[
            Section("What abstaining does", [_figure_table(audit), *_outcomes(audit)]),
            Section("Beside the top score and random rejection", comparison),
            Section("The explanation of one row", explained(audit, examples[:1])),
            Section("Sample explanations of other rows", others, page_only=True),
            Section("How this was measured", [_rows_used(audit), _search(audit)]),
        ],
        assumptions=audit.assumptions,
        terms=TERMS,
        origin=Origin(seed=seed if isinstance(seed, int) else None),
        for_analyst=[*verdict.for_analyst, *stored_threshold(audit)],
    )


def _outcomes(audit: AbstentionAudit) -> list[Block]:
    """One confidence for all rows makes no curve."""
    confidence = audit.decisions[audit.model.rank_by].to_numpy()
    if np.unique(confidence[np.isfinite(confidence)]).size < 2:
        return []
    caption = OUTCOMES
    if np.isinf(confidence).any():
        caption += " No threshold rejects a row with an infinite distance, so a curve can end below 100%."
    return [Plot(partial(confidence_by_outcome, audit), caption, size=(8.0, 3.6))]


def _curves(audit: AbstentionAudit) -> list[Block]:
    """With only right answers, or only wrong ones, every curve is the same flat line."""
    if audit.decisions["correct"].nunique() < 2:
        return []
    return [Plot(audit.plot, "Accuracy against rejection rate, on the test rows.")]


def _figure_table(audit: AbstentionAudit) -> pd.DataFrame:
    rows = []
    for name, words in FIGURE_WORDS.items():
        if name in audit.figures:
            figure = audit.figures[name]
            shown = _times if name == "rejection_quality" else percent
            rows.append((words, shown(figure.value), ends(figure.low, figure.high, shown)))
    return pd.DataFrame(rows, columns=["on the test rows", "value", "95% interval"])


def _comparison_table(audit: AbstentionAudit) -> pd.DataFrame:
    """Each rule at 40% rejection and at the policy's own rate, and its average error."""
    own = float(audit.figures.get("rejection_rate", 0))
    table = pd.DataFrame({"reject by": list(RULES.values())})
    rates = {percent(rate): rate for rate in (0.4, own) if 0 < rate < 1}
    for shown, rate in sorted(rates.items(), key=lambda pair: pair[1]):
        accuracy = audit.curves(rate).iloc[0]
        table[f"accuracy at {shown} left out"] = [percent(accuracy[name]) for name in RULES]
    table["average error (95% interval)"] = [ranged(audit.comparison.areas[name], ".1%") for name in RULES]
    return table


def _comparison_sentences(comparison: ConfidenceAreas) -> list[str]:
    if not comparison.enough_evidence:
        return [f"With fewer than {LEAST_EVIDENCE} wrong or right answers, the rules cannot be told apart."]
    beside = partial(_beside, comparison)
    beats = "beats" if comparison.combined_beats_both else "is not shown to beat"
    return [
        f"In average error, counterfactual distance is {beside('distance', 'random')}, "
        f"and {beside('distance', 'top_score')}.",
        f"The combined confidence {beats} both: it is {beside('combined', 'top_score')}, "
        f"and {beside('combined', 'distance')}.",
        "These differences are in percentage points, over all rejection rates, with intervals from resampling the "
        "rows. The answer at the top is about the tuned threshold alone, so one can be clear where the other is not.",
    ]


def _beside(comparison: ConfidenceAreas, first: str, second: str) -> str:
    verdict = comparison.verdict(first, second)
    other = RULES[second].replace("top score", "the top score")
    if verdict == "same":
        return f"the same as {other}"
    size = points(comparison.differences[f"{first} - {second}"])
    if verdict == "inconclusive":
        return f"not clearly different from {other}, at {size}"
    return f"{verdict} than {other}, at {size}"


def _rows_used(audit: AbstentionAudit) -> str:
    tested = len(audit.decisions)
    tuned = audit.policy.n
    fitted = f"{audit.n_fitting:,} fitted the classifier, " if audit.n_fitting else ""
    text = f"Of {audit.n_rows:,} rows, {fitted}{tuned:,} tuned the threshold and {tested:,} others tested it."
    if audit.model.group_identical:
        text += " Rows with identical features stayed together."
    if unused := audit.n_rows - audit.n_fitting - tuned - tested:
        enough = max(audit.n_held_out, audit.n_rows - audit.n_fitting - audit.n_held_out)
        text += f" To save time, {unused:,} held-out rows went unused. `max_rows={enough}` uses them all."
    return text


def _search(audit: AbstentionAudit) -> str:
    policy = audit.policy
    model = audit.model
    sentences = [
        f"The {policy.search} search sought the best {FIGURE_WORDS[policy.metric]}, with less than "
        f"{share_text(policy.max_rejection)} of the tuning rows unanswered and less than "
        f"{share_text(policy.max_error)} answered wrongly."
    ]
    if model.frozen:
        sentences.append(f"Counterfactuals could not change {quoted(listed(model.frozen))}.")
    if model.ranges:
        sentences.append(f"They kept changes of {quoted(model.ranges)} within the given ranges.")
    for name, direction in (model.directions or {}).items():
        sentences.append(f"The only direction allowed for {name!r} was {direction}.")
    for members in model.one_hot_.values():
        sentences.append(f"The one-hot columns {quoted(members, 4)} counted as one feature.")
    return " ".join(sentences)


def _times(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite"
    return f"{fixed(value, '.2f')} times"
