"""Three experts whom no unaided data can tell apart, and whom the same sets harm very differently."""

import numpy as np
import pandas as pd

from audits import UnaidedData
from audits.prediction_sets import SetCurves
from audits.prediction_sets.plots import HARM_CURVES
from scenarios.demo.stop import Stop
from scm.plotting import HARM, axes
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model, true_harm
from scm.report import Plot

EXPERTS = {"shared": "shared noise", "fresh": "fresh noise", "misled": "misled"}
SHOWN, UNITS = 0.95, 40_000
BOUNDS = ["harm_lower", "harm_upper", "harm_upper_paper"]


def sets_stop(seed: int) -> Stop:
    thresholds = np.union1d(np.arange(0.4, 0.95, 0.05).round(2), [SHOWN, 0.97, 0.98, 0.99, 0.995, 0.999, 1])
    curves, rows = {}, []
    for name, title in EXPERTS.items():
        model = prediction_set_model(SimulatedTask(accuracy=0.8, human_accuracy=0.8, difficulty=0.2), name)
        truth = true_harm(model, thresholds, n=UNITS, seed=seed).to_frame()
        audited = SetCurves(UnaidedData(**observe(model, UNITS, seed=seed))).at(thresholds)
        curves[title] = audited[["threshold", *BOUNDS]].assign(truth=truth["harm"], error=truth["harm_standard_error"])
        row = curves[title].set_index("threshold").loc[SHOWN]
        rows.append(
            {"expert": title, "true_harm": row["truth"], "error": row["error"], **row[BOUNDS], "truth_is": _place(row)}
        )

    def draw(grid: np.ndarray) -> None:
        for ax, (title, frame) in zip(grid[0], curves.items(), strict=True):
            for column in BOUNDS:
                label, colour = HARM_CURVES[column]
                axes(ax).plot(frame["threshold"], frame[column], color=colour, label=label)
            ax.plot(frame["threshold"], frame["truth"], "o", markersize=4, color=HARM, label="true harm")
            ax.set(title=title, xlabel="threshold")
            ax.sharey(grid[0, 0])
        grid[0, 0].set(
            ylabel="share of cases harmed", ylim=(0, 1.05 * max(each["truth"].max() for each in curves.values()))
        )
        grid[0, 0].legend(fontsize=8)

    return Stop(
        "prediction_sets",
        "Prediction sets",
        f"Three simulated experts, equally accurate alone, must answer from the sets of threshold {SHOWN}. Harm is "
        "a case that they get right alone and wrong with the set. The audit sees only their unaided answers; "
        f"harm_lower is the harm it identifies, and error is the standard error over {UNITS:,} cases.",
        pd.DataFrame(rows),
        "The first ranks the labels once (counterfactually monotone), the second thinks afresh for each set "
        "(interventionally monotone only), and a narrowed set misleads the third. The assumption decides the answer.",
        Plot(draw, "True harm beside what the audit can say, at each threshold.", (9.5, 3.6), (1, 3)),
    )


def _place(row: pd.Series) -> str:
    if abs(row["truth"] - row["harm_lower"]) < 1e-9:
        return "identified"
    if row["truth"] > row["harm_upper_paper"]:
        return "above the bounds"
    if row["truth"] > row["harm_upper"]:
        return "above the tight bound"
    return "inside the bounds" if row["truth"] > row["harm_lower"] else "below the bounds"
