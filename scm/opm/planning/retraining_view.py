"""What rounds of retraining say, and their picture."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from scm.opm.exact.wording import GROUP_HARM, TERMS, in_percent, outcome_name, share_moves
from scm.opm.planning.retraining import Retraining
from scm.opm.world.parts import ROUNDING
from scm.opm.world.wording import COUPLINGS, groups_harmed, harms_some, rule_tested, usual_care
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import fixed, in_points, share_text
from scm.report.plotting import MAIN, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TERMS = {"individuals harmed": "The share of people who have the good outcome under the historic policy, and lose it."}


@view_of.register(Retraining)
def retraining_view(result: Retraining) -> Report:
    first = next(iter(result._effects), None)
    brief = Brief(
        tested=f"{rule_tested(first)} That is round 1. Each later round refits the score to the last one's outcomes.",
        compared_with=f"Round 0, which is {usual_care(first)}.",
        who=_who(result),
        harm=GROUP_HARM,
        accuracy=_accuracy(result),
        rests_on="Hypothetical probabilities, not data, and new models that ignore who was treated.",
        next_step=_next_step(result),
    )
    return Report(
        "Is any group harmed as this model is deployed and retrained?",
        _answer(result),
        [Section("Round by round", lambda: [*_plot(result), _table(result)])],
        _tone(result),
        result.warnings,
        brief=brief,
        assumptions=result.assumptions,
        terms=TERMS | COUPLINGS | _TERMS,
        for_analyst=["Raise `rounds` to follow the policy for longer."] if result.period is None else [],
    )


def _who(result: Retraining) -> str:
    """Those whom the last harmful round harms."""
    if not result._effects:
        return groups_harmed(None)
    harmful = [number for number, effects in enumerate(result._effects, 1) if harms_some(effects)]
    number = max(harmful, default=len(result._effects))
    sentence = groups_harmed(result._effects[number - 1])
    when = f"In round {number}" if harmful else "Against round 0"
    most = max(each["individuals_harmed"] for each in result.rounds)
    coupling = f"the {result.coupling} coupling"
    if result.coupling == "monotone":
        coupling += ", which harms fewest"
    individuals = f"In the worst round, {in_percent(most)} of all people end up worse off under {coupling}."
    if most < ROUNDING:
        individuals = f"No individual is harmed under {coupling}."
    return f"{when}, {sentence[0].lower()}{sentence[1:]} {individuals}"


def _accuracy(result: Retraining) -> str:
    """Left to the warning, if there is one."""
    first = result.rounds[0]["auc"]
    last = result.rounds[-1]["auc"]
    if result.warnings or first is None or last is None:
        return ""
    return f"AUC is {fixed(first)} before deployment and {fixed(last)} in the last round."


def _harmful_rounds(result: Retraining) -> int:
    return sum(bool(each["harmed_groups"]) or each["on_average"] == "harmful" for each in result.rounds)


def _harms_within_groups(result: Retraining) -> bool:
    return any(map(harms_some, result._effects))


def _answer(result: Retraining) -> str:
    first = result.rounds[0]
    last = result.rounds[-1]
    harm = f"No: no group is harmed in any of {last['round']} rounds."
    if harmful := _harmful_rounds(result):
        on_average = sum(each["on_average"] == "harmful" for each in result.rounds)
        overall = "all" if on_average == harmful else on_average or "none"
        harm = (
            f"Yes: a group is harmed in {harmful} of {last['round']} rounds. The overall outcome is worse in "
            f"{overall} of those."
        )
    elif _harms_within_groups(result):
        harm = f"No whole group is harmed in any of {last['round']} rounds, but people of a subgroup are."
    if harmful and not last["harmed_groups"]:
        harm += " The last model harms no group."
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
    if _harmful_rounds(result) or _harms_within_groups(result):
        return "bad"
    if result.period != 1:
        return "caution"
    return "good" if result.rounds[-1]["on_average"] == "beneficial" else "neutral"


def _next_step(result: Retraining) -> str:
    if _harmful_rounds(result) or _harms_within_groups(result):
        return (
            "Choose whom to treat by the effect of treatment, estimated from a trial. Retraining need not undo harm, "
            "and predictions that match the outcomes can hide it."
        )
    if result.period is None:
        return "Simulate more rounds to see where the policy ends up."
    if result.period > 1:
        return "Let each new model know who was treated. Otherwise it withdraws a treatment because that worked."
    return "Retraining harms no group in this world. Try other plausible probabilities before you rely on that."


def _plot(result: Retraining) -> list[Block]:
    """Lines that never move are left out."""
    frame = result.to_frame()
    if frame[["outcome", "auc"]].round(9).nunique(dropna=False).max() < 2:
        return []
    caption = "Each round's AUC is that of the model in use, on the outcomes that follow from using it."
    return [Plot(result.plot, caption)]


def _table(result: Retraining) -> Block:
    frame = result.to_frame()
    table = frame[["round"]].copy()
    table["treated"] = frame["treated"].map(in_percent)
    table[outcome_name(result.good_outcome).removeprefix("the ")] = frame["outcome"].map(in_percent)
    table["AUC"] = frame["auc"].map(fixed, na_action="ignore")
    errors = frame["calibration_error"].map(partial(in_points, style=".2f"), na_action="ignore")
    table["calibration error (points)"] = errors
    table["individuals harmed"] = frame["individuals_harmed"].map(in_percent)
    table["harmed groups"] = [", ".join(map(str, each["harmed_groups"])) or "none" for each in result.rounds]
    return table


@plot_of.register(Retraining)
def plot_retraining(result: Retraining, ax: Axes | None = None) -> Axes:
    """The outcome and AUC, round by round."""
    from matplotlib.ticker import FuncFormatter

    ax = axes(ax)
    frame = result.to_frame()
    outcome = f"Share with {outcome_name(result.good_outcome)}"
    ax.plot(frame["round"], frame["outcome"], "o-", color=SECOND, label=outcome)
    ax.axhline(frame["outcome"][0], color=SECOND, linestyle="--", lw=0.8, label="The same, before deployment")
    if frame["auc"].notna().any():
        ax.plot(frame["round"], frame["auc"], "s-", color=MAIN, label="AUC (right-hand scale)")
        right = ax.secondary_yaxis("right")
        right.set_ylabel("AUC")
        right.yaxis.set_major_formatter("{x:.3f}")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Round (0 is before deployment)", ylabel=outcome)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: share_text(share)))
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax
