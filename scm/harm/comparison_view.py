"""How a comparison is shown: couplings by the share that they harm, and policies by benefit against harm."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from scm.errors import listing
from scm.harm.allowed import what_allows
from scm.harm.comparison import Comparison
from scm.harm.showing import caption, chance_warnings, harm_lines, plot_estimates, share_words
from scm.queries.solve import few_units
from scm.queries.view import TERMS, sentences
from scm.report import Plot, Report, Section
from scm.report.numbers import percent
from scm.report.plotting import HARM, MAIN, MUTED, axes, percent_axis, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(Comparison)
def comparison_view(comparison: Comparison) -> Report:
    harms = comparison.harms
    assumed = _assumed(comparison)
    fewest = min(harm.effective_sample_size for harm in harms.values())
    warnings = [*few_units(fewest), *chance_warnings(assumed)]
    blocks = [*harm_lines(harms, len(harms)), comparison.note]
    if comparison.varied == "policy":
        title = "Which policy is best, with harm in mind?"
        answer = f"{_choice(comparison)} {_spread(comparison)}"
        plot = Plot(comparison.plot, _frontier_caption(assumed))
        sections = [Section("The choice", [*_scores(comparison), plot]), Section("Harm by policy", blocks)]
    else:
        title = "How does harm depend on the coupling?"
        answer = _spread(comparison)
        sections = [Section("Harm by coupling", [*blocks, Plot(comparison.plot, caption(assumed))])]
        # Each alternative assumes its own coupling, and only the order of states is news.
        shared = set.intersection(*(set(harm.assumptions) for harm in harms.values()))
        assumed = [each for each in assumed if each in shared or "in the order" in each]
    return Report(title, answer, sections, warnings=warnings, assumptions=sentences(assumed), terms=TERMS)


@plot_of.register(Comparison)
def comparison_plot(comparison: Comparison, ax: Axes | None = None) -> Axes:
    if comparison.varied == "policy":
        return _benefit_against_harm(comparison, axes(ax))
    shares = {name: (each.harmed, each.harmed_bounds) for name, each in comparison.harms.items()}
    return plot_estimates(shares, "Share harmed", "Harm by coupling", ax, _assumed(comparison))


def _assumed(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(each for harm in comparison.harms.values() for each in harm.assumptions))


def _spread(comparison: Comparison) -> str:
    harms = comparison.harms
    least = min(harms, key=lambda name: harms[name].harmed.value)
    most = max(harms, key=lambda name: harms[name].harmed.value)
    if comparison.spread <= 1e-12:
        return f"Every {comparison.varied} harms {share_words(harms[most].harmed)} of units."
    if harms[least].harmed.high > harms[most].harmed.low:
        between = f"{percent(harms[least].harmed.value)} ({least}) to {percent(harms[most].harmed.value)} ({most})"
        return f"The share harmed runs from {between}, which may be the chance of sampling."
    return (
        f"The share harmed depends on the {comparison.varied}: it runs from {percent(harms[least].harmed.value)} "
        f"({least}) to {percent(harms[most].harmed.value)} ({most})."
    )


def _choice(comparison: Comparison) -> str:
    best = comparison.best
    score = comparison.scores[best]
    weight = f"{1 + comparison.aversion:g} times as much as" if comparison.aversion else "as much as"
    words = f"Where a loss counts {weight} a gain, the best of these policies is {best!r}"
    if score.high < -comparison._rounding(best):
        words += ", but the baseline is better than any of them"
    elif score.low <= comparison._rounding(best):
        words += ", which is no better than the baseline" if score.level == 1 else ", which may not beat the baseline"
    if not comparison.tied:
        return f"{words}."
    others = listing(map(repr, comparison.tied))
    scores = [comparison.scores[name] for name in comparison.tied]
    if all(each == score or each.level == score.level == 1 for each in scores):
        return f"{words}. It ties with {others}."
    return f"{words}. Sampling does not tell it apart from {others}: raise `n`."


def _scores(comparison: Comparison) -> list[str | list[str]]:
    steps = comparison.best_by_aversion
    switches = [f"{name!r} from {start:.3g}" for start, name in steps]
    blocks: list[str | list[str]] = [
        f"A score is the mean change in utility, less {comparison.aversion:g} times the expected harm. "
        "The baseline scores 0.",
        [f"{name}: {score!r}" for name, score in comparison.scores.items()],
        f"The best, as the aversion rises: {listing(switches)}." if steps[1:] else "No aversion changes the best.",
    ]
    rivals = _rivals(comparison)
    if rivals:
        blocks.append(
            f"The choice may rest on the coupling. The ranges of harm that {what_allows(_assumed(comparison))} do not "
            f"rule out a higher score for {listing(map(repr, rivals))}."
        )
    return blocks


def _rivals(comparison: Comparison) -> list[object]:
    """The policies whose score at their least harm is above the best one's at its greatest."""
    if not comparison.aversion:
        return []

    def score(name: object, end: int) -> float:
        harm = comparison.harms[name]
        lost = (harm.expected_harm_bounds or (0.0, np.inf))[end]
        return harm.change.value - comparison.aversion * lost

    best = comparison.best
    floor = score(best, 1) + comparison._rounding(best)
    return [name for name in comparison.harms if name != best and score(name, 0) > floor]


def _frontier_caption(assumed: list[str]) -> str:
    return (
        "A dot is a policy under the model, and up and to the left is better. Points on the dashed line score as the "
        f"best policy does. A grey line spans what {what_allows(assumed)}."
    )


def _benefit_against_harm(comparison: Comparison, ax: Axes) -> Axes:
    best = comparison.best
    places: dict[tuple[float, float], list[object]] = {}
    for name, harm in comparison.harms.items():
        lost = harm.expected_harm
        gained = harm.expected_benefit
        if harm.expected_harm_bounds is not None:
            ends = np.array(harm.expected_harm_bounds)
            allowed = f"What {what_allows(harm.assumptions)}"
            ax.plot(ends, ends + harm.change.value, color="#d0d0d0", linewidth=4, label=allowed, zorder=1)
        xerr, yerr = ([[max(each.value - each.low, 0)], [max(each.high - each.value, 0)]] for each in (lost, gained))
        colour, label = (HARM, "The best") if name == best else (MAIN, "Another policy")
        ax.errorbar(lost.value, gained.value, yerr, xerr, fmt="o", color=colour, label=label, zorder=3 + (name == best))
        places.setdefault((float(f"{lost.value:.6g}"), float(f"{gained.value:.6g}")), []).append(name)
    for place, names in places.items():
        ax.annotate(plain(listing(names, 3)), place, xytext=(7, -3), textcoords="offset points", fontsize=9)
    ax.plot(0, 0, "s", color=MUTED, label="The baseline", zorder=2)
    ax.margins(0.12)
    right = ax.get_xlim()[1]
    top = ax.get_ylim()[1]
    ax.set(xlim=(-0.03 * right, right), ylim=(-0.04 * top, top))
    start = (0.0, comparison.scores[best].value)
    ax.axline(start, slope=1 + comparison.aversion, color=HARM, linestyle="--", linewidth=1, label="The best score")
    if all(harm._is_binary for harm in comparison.harms.values()):
        ax.set(xlabel="Share harmed", ylabel="Share who benefit")
        percent_axis(ax.xaxis, ax.yaxis)
    else:
        ax.set(xlabel="Expected harm, the mean loss", ylabel="Expected benefit, the mean gain")
    title = f"Benefit against harm, at an aversion of {comparison.aversion:g}"
    ax.set_title(title, fontsize=10)
    handles, labels = ax.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    ax.legend(legend.values(), legend.keys(), loc="best", frameon=False, fontsize=9)
    return ax
