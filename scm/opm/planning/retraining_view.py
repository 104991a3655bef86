"""What rounds of retraining say, and their picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.opm.exact.wording import TERMS, in_percent, name_groups, outcome_name, share_moves
from scm.opm.planning.retraining import Retraining
from scm.report import Block, Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import share_text
from scm.report.plotting import MAIN, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(Retraining)
def retraining_view(result: Retraining) -> Report:
    brief = Brief(
        harm="A group is harmed when fewer of its people have the good outcome, even if another group gains more.",
        compared_with="The historic policy, which is round 0. Round 1 is the first deployment.",
        rests_on="The probabilities that were given, and new models that ignore who was treated.",
        next_step=_next_step(result),
    )
    caption = "Each round's AUC is that of the model in use, on the outcomes that follow from using it."
    sections = [Section("Round by round", lambda: [Plot(result.plot, caption), *_table(result)])]
    return Report(
        "Is any group harmed as this model is deployed and retrained?",
        _answer(result),
        sections,
        _tone(result),
        result.warnings,
        brief=brief,
        assumptions=result.assumptions,
        terms=TERMS,
    )


def _harmful_rounds(result: Retraining) -> int:
    return sum(bool(each["harmed_groups"]) or each["on_average"] == "harmful" for each in result.rounds)


def _answer(result: Retraining) -> str:
    first = result.rounds[0]
    last = result.rounds[-1]
    harm = f"No: no group is harmed in any of {last['round']} rounds."
    if harmful := _harmful_rounds(result):
        on_average = sum(each["on_average"] == "harmful" for each in result.rounds)
        harm = f"Yes: a group is harmed in {harmful} of {last['round']} rounds, and the average in {on_average}."
    if last["harmed_groups"]:
        harm += f" The last model harms {name_groups(last['harmed_groups'])}."
    share = f"the share with {outcome_name(result.good_outcome)}"
    if result.period is not None and result.period > 1:
        cycle = [each["outcome"] for each in result.rounds[-result.period :]]
        return (
            f"{harm} From round {result.repeats_from} the policy goes in a cycle of {result.period} rounds, in which "
            f"{share} swings between {in_percent(min(cycle))} and {in_percent(max(cycle))}. Before deployment it was "
            f"{in_percent(first['outcome'])}."
        )
    moves = share_moves(round(first["outcome"], 12), round(last["outcome"], 12))
    course = "The policy has not settled by then."
    if result.period == 1:
        course = f"The policy stays the same from round {result.repeats_from} on."
    return f"{harm} From before deployment to the last round, {share} {moves}. {course}"


def _tone(result: Retraining) -> Tone:
    if _harmful_rounds(result):
        return "bad"
    if result.period != 1:
        return "caution"
    return "good" if result.rounds[-1]["on_average"] == "beneficial" else "neutral"


def _next_step(result: Retraining) -> str:
    if _harmful_rounds(result):
        return (
            "Do not count on retraining to undo harm, or on good calibration to show that there is none. Choose whom "
            "to treat by the effect of treatment, estimated from a trial."
        )
    if result.period is None:
        return "Run more `rounds` to see where the policy ends up."
    if result.period > 1:
        return "Let each new model know who was treated. Otherwise it withdraws a treatment because that worked."
    return "Retraining does no harm in this world. Try other plausible probabilities before you rely on that."


def _table(result: Retraining) -> list[Block]:
    outcome = outcome_name(result.good_outcome).removeprefix("the ")
    frame = result.to_frame().rename(columns={"outcome": outcome})
    frame["harmed_groups"] = [", ".join(map(str, each["harmed_groups"])) or "none" for each in result.rounds]
    shares = ["treated", outcome, "calibration_error", "individuals_harmed"]
    return [readable(frame[["round", *shares[:2], "auc", *shares[2:], "harmed_groups"]], shares=shares)]


@plot_of.register(Retraining)
def plot_retraining(result: Retraining, ax: Axes | None = None) -> Axes:
    """The outcome and AUC, round by round."""
    from matplotlib.ticker import FuncFormatter

    ax = axes(ax)
    frame = result.to_frame()
    outcome = f"Share with {outcome_name(result.good_outcome)}"
    ax.plot(frame["round"], frame["outcome"], "o-", color=SECOND, label=outcome)
    ax.axhline(frame["outcome"][0], color=SECOND, linestyle="--", lw=0.8, label="The same, before deployment")
    ax.plot(frame["round"], frame["auc"], "s-", color=MAIN, label="AUC (right-hand scale)")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Round (0 is before deployment)", ylabel=outcome)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: share_text(share)))
    ax.secondary_yaxis("right").set_ylabel("AUC")
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax
