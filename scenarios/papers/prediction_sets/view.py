"""What the reproduction of the prediction-set paper says."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from scenarios.papers.prediction_sets.data import CLASSIFIERS, CREDIT
from scenarios.papers.prediction_sets.figures import certified, draw_panel, figures
from scenarios.papers.prediction_sets.result import ASSUMPTIONS, SetsReproduction
from scenarios.papers.prediction_sets.runs import ALPHAS
from scenarios.papers.prediction_sets.stated import TOLERANCE
from scenarios.papers.reproduction import figures_of
from scm.report import Brief, Plot, Report, Section, fixed
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_METHOD = (
    "Each point is one of 1,001 thresholds, averaged over the test images of all splits. Its colour is the share of "
    "splits that certify it, and the dashed line is alpha. Grey bands are 95% intervals of the mean over splits.",
    "As in the paper, Figures 8 to 11 tune the weight of SAPS for each threshold, and Figures 13 to 15 choose alpha' "
    "on the splits shown. Neither keeps the guarantee, so `audit sets` does neither.",
    CREDIT,
)
_TERMS = {
    "split": "One random division of the images: some choose the threshold, and the others test it.",
    "MNL": "Multinomial logit: people choose among a set's labels in proportion to how often they choose each alone.",
    "SAPS": "Sorted adaptive prediction sets, a second way to make sets from a classifier's scores.",
    "noise": "How much the images were distorted. A higher level makes them harder.",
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
        harm="An image that a person labels rightly alone, and wrongly when made to choose from a prediction set.",
        compared_with="The numbers that Straitouri et al. (2024) state.",
        rests_on="The public ImageNet-16H answers, and random splits that are ours, not the authors'.",
        next_step=next_step,
    )
    legend = f"Shares run from 0 to 1, as in the paper. 'about' means within {TOLERANCE}."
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
    stated = []
    found = []
    for relation, paper, ours in zip(frame["relation"], frame["paper"], frame["ours"], strict=True):
        is_count = relation == "="
        stated.append(f"{paper:,.0f}" if is_count else f"{relation} {paper:g}")
        style = ",.0f" if is_count else ".4f"
        found.append("-" if pd.isna(ours) else fixed(ours, style))
    return frame.drop(columns="relation").assign(paper=stated, ours=found)
