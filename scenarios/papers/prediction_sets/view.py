"""What the reproduction of the prediction-set paper says."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from scenarios.papers.prediction_sets.data import CLASSIFIERS, CREDIT
from scenarios.papers.prediction_sets.figures import certified, draw_panel, figures
from scenarios.papers.prediction_sets.result import ASSUMPTIONS, SetsReproduction
from scenarios.papers.prediction_sets.runs import ALPHAS
from scenarios.papers.prediction_sets.stated import TOLERANCE
from scenarios.papers.reproduction import figures_of
from scm.report import Brief, Plot, Report, Section
from scm.report.numbers import fixed, in_points, percent, share_text, span
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_METHOD = (
    "Each point is one of 1,001 thresholds, averaged over the test images of all splits. Its colour is the share of "
    "splits that certify it, and the dashed line is alpha. Grey bands are 95% intervals of the mean over splits.",
    "As in the paper, Figures 8 to 11 tune the weight of SAPS for each threshold, and Figures 13 to 15 choose alpha' "
    "on the splits shown. Neither keeps the guarantee, so our own audit of prediction sets does neither.",
    CREDIT,
)
_TERMS = {
    "split": "One random division of the images: some choose the threshold, and the others test it.",
    "MNL": "Multinomial logit: people choose among a set's labels in proportion to how often they choose each alone.",
    "SAPS": "Sorted adaptive prediction sets, a second way to make sets from a classifier's scores.",
    "noise": "How much the images were distorted. A higher level makes them harder.",
    "PS": "ImageNet16H-PS, a second study, in which people labelled the same images from prediction sets.",
    "calibration image": "An image on which the threshold is chosen.",
    "coverage": "How often the set holds the true label.",
    "counterfactual harm": "The share of images that a person labels rightly alone, and wrongly with the set.",
    "alpha'": "The part of alpha that is allowed for images whose set leaves out the true label.",
}


@view_of.register(SetsReproduction)
def _view(result: SetsReproduction) -> Report:
    checked = result.to_frame().dropna()
    differing = checked[~checked["agrees"].astype(bool)]
    answer = (
        f"{len(checked) - len(differing)} of the {len(checked)} stated numbers that these tables can check agree with "
        f"ours, over {result.splits} splits."
    )
    next_step = "Set each figure below beside the paper's figure of the same number."
    if len(differing):
        answer += f" The others are in {', '.join(differing['where'].unique())}."
        next_step = f"Read the rows marked no before you quote those numbers. {next_step}"
    brief = Brief(
        tested="The paper's experiments, in which people label noisy images from a classifier's short list of labels.",
        who=_who(result),
        harm="An image that a person labels rightly alone, and wrongly when made to choose from a prediction set.",
        compared_with="The numbers that Straitouri et al. (2024) state.",
        rests_on="The public ImageNet-16H answers, and random splits that are ours, not the authors'.",
        next_step=next_step,
    )
    legend = f"The paper gives shares from 0 to 1. 'about' means within {in_points(TOLERANCE, 'g')} points."
    sections = [
        Section("The paper's numbers beside ours", [_table(result.to_frame()), legend]),
        Section("How to read the figures", [_METHOD], page_only=True),
        *(Section(f"Figure {number}", [figure], page_only=True) for number, figure in result.figures.items()),
    ]
    return Report(
        "Do the prediction-set paper's numbers come out again?",
        answer,
        sections,
        "caution" if len(differing) else "good",
        result.warnings,
        brief=brief,
        assumptions=ASSUMPTIONS,
        terms=_TERMS,
    )


def _who(result: SetsReproduction) -> str:
    noise = max(result.runs.threshold)
    harms = [each.mean("harm")[each.mean("accuracy").argmax()] for each in result.runs.threshold[noise].values()]
    by_classifier = ", depending on the classifier" if len(harms) > 1 else ""
    return (
        f"At noise {noise}, the threshold with the best predicted accuracy harms {span(min(harms), max(harms))} of "
        f"images{by_classifier}. That assumes counterfactual monotonicity."
    )


@figures_of.register(SetsReproduction)
def _figures(result: SetsReproduction) -> dict[int, Plot]:
    return dict(figures(result.runs))


@plot_of.register(SetsReproduction)
def _plot(result: SetsReproduction, ax: Axes | None = None) -> Axes:
    """The first panel of Figure 2."""
    noisiest = result.runs.threshold[max(result.runs.threshold)]
    name, splits = next(iter(noisiest.items()))
    return draw_panel(certified(CLASSIFIERS[name], splits, ALPHAS[0]), ax)


def _table(frame: pd.DataFrame) -> pd.DataFrame:
    stated, found = zip(*map(_cells, frame.to_dict("records")), strict=True)
    quantities = frame["quantity"].str.replace(r"0\.\d+$", lambda alpha: share_text(float(alpha[0])), regex=True)
    return frame.drop(columns="relation").assign(quantity=quantities, paper=stated, ours=found)


def _cells(row: Mapping[Hashable, Any]) -> tuple[str, str]:
    """What the paper states and what we find: counts, sizes of sets, widths in points, or else shares."""
    paper = row["paper"]
    ours = row["ours"]
    if row["relation"] == "=":
        stated, found = f"{paper:,.0f}", fixed(ours, ",.0f")
    elif row["quantity"].endswith("set size"):
        stated, found = f"{row['relation']} {paper:g}", fixed(ours, ".4f")
    elif row["quantity"].startswith("widest"):
        stated, found = f"{row['relation']} {in_points(paper, 'g')} points", f"{in_points(ours, '.2f')} points"
    else:
        stated, found = f"{row['relation']} {share_text(paper)}", percent(ours, 2)
    return stated, "-" if pd.isna(ours) else found
