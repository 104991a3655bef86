"""How a comparison is shown: couplings by the share that they harm, and policies by benefit against harm."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import listing, quoted
from scm.harm.allowed import what_allows
from scm.harm.comparison import Comparison
from scm.harm.dot_plot import DotPlot, error_bar, is_wide
from scm.harm.showing import (
    TRY_GROUPS,
    basis_lines,
    chance_warnings,
    group_table,
    groups_heading,
    harm_brief,
    shares_of,
    tested,
    units,
    who_is_harmed,
    why_no_bounds,
)
from scm.queries.solve import few_units
from scm.queries.wording import (
    OWN_UNITS,
    POINTS,
    RESTS_ON_COUPLING,
    SHARE,
    TERMS,
    amount,
    chance_text,
    sentences,
    table,
)
from scm.report import Block, Plot, Report, Section
from scm.report.plotting import HARM, MAIN, MUTED, axes, percent_axis, plain
from scm.result import plot_of, view_of
from scm.states import State

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(Comparison)
def comparison_view(comparison: Comparison) -> Report:
    return _policies_view(comparison) if comparison.varied == "policy" else _couplings_view(comparison)


@plot_of.register(Comparison)
def comparison_plot(comparison: Comparison, ax: Axes | None = None) -> Axes:
    if comparison.varied == "policy":
        return _benefit_against_harm(comparison, axes(ax))
    return _coupling_dots(comparison).draw(ax, "Harm by coupling")


def _policies_view(comparison: Comparison) -> Report:
    best = comparison.harms[comparison.best]
    rivals = _rivals(comparison)
    rests = RESTS_ON_COUPLING
    if rivals:
        rests += f" Under another coupling, {quoted(rivals, 3)} might score higher."
    what = f"The policies {quoted(comparison.harms, 6)}."
    return Report(
        "Which policy is best, with harm in mind?",
        f"{_choice(comparison)} {_spread(comparison)}",
        [
            Section("The choice", _scores(comparison, rivals)),
            Section("", partial(_frontier, comparison), page_only=True),
            Section("Harm by policy", [*_harm_table(comparison), comparison.note]),
            Section(f"{groups_heading(len(best.groups))}, under the best policy", group_table(best)),
        ],
        warnings=_warnings(comparison),
        brief=harm_brief(
            best._asked,
            tested(best._asked, best.question, what),
            _who(comparison, comparison.best),
            rests,
            _next_choice(comparison, rivals),
        ),
        assumptions=sentences(_assumed(comparison)),
        terms=TERMS,
        for_analyst=_policy_advice(comparison),
    )


def _couplings_view(comparison: Comparison) -> Report:
    harms = comparison.harms
    name = max(harms, key=lambda name: harms[name].harmed.value)
    worst = harms[name]
    bounds = worst.harmed_bounds
    assumed = _assumed(comparison)
    answer = _spread(comparison)
    step = "Check that your decision holds under each of these couplings."
    if bounds is not None:
        answer += f" With any coupling at all, {what_allows(assumed)} {SHARE.span(bounds)}."
    if is_wide(bounds):
        step = "Check that your decision holds across the whole range, since these couplings are only examples."
    rests = "The model's graph and its probabilities, which are the same under each coupling."
    blocks = [*_harm_table(comparison), comparison.note, *_coupling_dots(comparison).blocks()]
    # Each alternative assumes its own coupling, and only the order of states is news.
    shared = set.intersection(*(set(harm.assumptions) for harm in harms.values()))
    return Report(
        "How does harm depend on the coupling?",
        answer,
        [
            Section("Harm by coupling", blocks),
            Section(f"{groups_heading(len(worst.groups))}, under the {name} coupling", group_table(worst)),
            Section("How this was worked out", [*basis_lines(worst.bounds_basis), *why_no_bounds(worst._allowed)]),
        ],
        warnings=_warnings(comparison),
        brief=harm_brief(worst._asked, tested(worst._asked, worst.question), _who(comparison, name), rests, step),
        assumptions=sentences(each for each in assumed if each in shared or "in the order" in each),
        terms=TERMS,
        for_analyst=[TRY_GROUPS] if worst.harmed.value and not worst.by else [],
    )


def _coupling_dots(comparison: Comparison) -> DotPlot:
    rows = {str(name): (each.harmed, each.harmed_bounds) for name, each in comparison.harms.items()}
    return DotPlot(rows, "Share harmed", _assumed(comparison))


def _harm_table(comparison: Comparison) -> list[Block]:
    rows = [
        {comparison.varied: str(name), "harmed": SHARE.cell(each.harmed), "benefited": SHARE.cell(each.benefited)}
        for name, each in comparison.harms.items()
    ]
    return table(rows, exact=_is_exact(comparison))


def _who(comparison: Comparison, name: State) -> str:
    """Under one of the alternatives."""
    harm = comparison.harms[name]
    words = who_is_harmed(harm.harmed, shares_of(harm))
    under = repr(name) if comparison.varied == "policy" else f"the {name} coupling"
    if harm.harmed.value and len(harm.groups) < 2:
        share = chance_text(harm.harmed.value)
        return f"Under {under}, {share} of {units(harm._asked)}. This answer does not say which."
    return f"Under {under}: {words[0].lower()}{words[1:]}"


def _warnings(comparison: Comparison) -> list[str]:
    fewest = min(harm.effective_sample_size for harm in comparison.harms.values())
    return [*few_units(fewest), *chance_warnings(_assumed(comparison))]


def _is_exact(comparison: Comparison) -> bool:
    return all(harm.exact for harm in comparison.harms.values())


def _is_binary(comparison: Comparison) -> bool:
    return all(harm._is_binary for harm in comparison.harms.values())


def _assumed(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(each for harm in comparison.harms.values() for each in harm.assumptions))


def _spread(comparison: Comparison) -> str:
    shares = {name: each.harmed for name, each in comparison.harms.items()}
    least = min(shares, key=lambda name: shares[name].value)
    most = max(shares, key=lambda name: shares[name].value)
    if comparison.spread <= 1e-12:
        return f"Under every {comparison.varied} here, the share harmed is {SHARE.words(shares[most])}."
    between = f"{chance_text(shares[least].value)} ({least}) to {chance_text(shares[most].value)} ({most})"
    if shares[least].high > shares[most].low:
        return f"The share harmed runs from {between}, which may be the chance of sampling."
    return f"The share harmed depends on the {comparison.varied}: it runs from {between}."


def _beats_baseline(comparison: Comparison) -> bool:
    return comparison.scores[comparison.best].low > comparison._rounding(comparison.best)


def _is_unsettled(comparison: Comparison) -> bool:
    """Whether more sampling could tell the best policy from those that are tied with it."""
    score = comparison.scores[comparison.best]
    others = [comparison.scores[name] for name in comparison.tied]
    return not all(each == score or each.level == score.level == 1 for each in others)


def _choice(comparison: Comparison) -> str:
    best = comparison.best
    score = comparison.scores[best]
    weight = f"{amount(1 + comparison.aversion, 6)} times as much as" if comparison.aversion else "as much as"
    words = f"Where a loss counts {weight} a gain, the best of these policies is {best!r}"
    if score.high < -comparison._rounding(best):
        words += ", but the baseline is better than any of them"
    elif not _beats_baseline(comparison):
        words += ", which is no better than the baseline" if score.level == 1 else ", which may not beat the baseline"
    if not comparison.tied:
        return f"{words}."
    others = quoted(comparison.tied, 3)
    if _is_unsettled(comparison):
        return f"{words}. Sampling does not tell it apart from {others}."
    return f"{words}. It ties with {others}."


def _needs_more_units(comparison: Comparison) -> bool:
    """Whether sampling leaves open which is best, of the policies and the baseline."""
    return not _is_futile(comparison) and (_is_unsettled(comparison) or not _beats_baseline(comparison))


def _is_futile(comparison: Comparison) -> bool:
    return all(score.high <= comparison._rounding(name) for name, score in comparison.scores.items())


def _next_choice(comparison: Comparison, rivals: list[object]) -> str:
    if _is_futile(comparison):
        return "Keep the baseline, unless you doubt the model or have other reasons to change."
    if _needs_more_units(comparison):
        return "Have more units simulated before you choose."
    if rivals:
        return "Before you choose, check that you believe the coupling, and the weight on a loss."
    return "Before you choose, check that the model fits real data, and that this is the weight you put on a loss."


def _policy_advice(comparison: Comparison) -> list[str]:
    best = comparison.harms[comparison.best]
    advice = ["To settle the choice, raise `n`."] if _needs_more_units(comparison) else []
    if best.harmed.value and not comparison.aversion:
        advice.append("Pass `aversion` to count a loss for more than a gain.")
    return [*advice, TRY_GROUPS] if best.harmed.value and not best.by else advice


def _scores(comparison: Comparison, rivals: list[object]) -> list[Block]:
    is_binary = _is_binary(comparison)
    change, loss = (POINTS, SHARE) if is_binary else (OWN_UNITS, OWN_UNITS)
    unit = ", in points" if is_binary else ""
    lost = "share harmed" if is_binary else "expected harm"
    rows = [
        {
            "policy": str(name),
            f"change{unit}": change.cell(harm.change),
            lost: loss.cell(harm.expected_harm),
            f"score{unit}": change.cell(comparison.scores[name]),
        }
        for name, harm in comparison.harms.items()
    ]
    measure = "the share with the good outcome" if is_binary else "the mean utility"
    steps = comparison.best_by_aversion
    switches = [f"{name!r} from {amount(start, 3)}" for start, name in steps]
    blocks = [
        f"A score is the change in {measure}, less the {lost} times the aversion, which is "
        f"{amount(comparison.aversion, 6)}. The baseline scores 0.",
        *table(rows, exact=_is_exact(comparison)),
        f"The best, as the aversion rises: {listing(switches)}." if steps[1:] else "No aversion changes the best.",
    ]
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


def _frontier(comparison: Comparison) -> list[Plot]:
    """There is no plot where every policy lies on the baseline, with no range."""
    harms = comparison.harms.values()
    has_range = any(is_wide(harm.expected_harm_bounds) for harm in harms)
    if not has_range and not any(harm.harmed.value or harm.benefited.value for harm in harms):
        return []
    caption = (
        "A dot is a policy under the model, and up and to the left is better. The square is the baseline. Points on "
        "the dashed line score as the best policy does."
    )
    if not _is_exact(comparison):
        caption += " Lines through a dot are its 95% intervals, which the dot may hide."
    if has_range:
        caption += f" A grey line spans what {what_allows(_assumed(comparison))}."
    return [Plot(comparison.plot, caption)]


def _benefit_against_harm(comparison: Comparison, ax: Axes) -> Axes:
    best = comparison.best
    places: dict[tuple[float, float], list[object]] = {}
    for name, harm in comparison.harms.items():
        lost = harm.expected_harm
        gained = harm.expected_benefit
        if is_wide(harm.expected_harm_bounds):
            ends = np.array(harm.expected_harm_bounds)
            allowed = f"What {what_allows(harm.assumptions)}"
            ax.plot(ends, ends + harm.change.value, color="#d0d0d0", linewidth=4, label=allowed, zorder=1)
        xerr, yerr = error_bar(lost), error_bar(gained)
        colour, label = (HARM, "The best") if name == best else (MAIN, "Another policy")
        ax.errorbar(lost.value, gained.value, yerr, xerr, fmt="none", color=colour, zorder=3)
        ax.plot(lost.value, gained.value, "o", color=colour, label=label, zorder=3 + (name == best))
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
    if _is_binary(comparison):
        ax.set(xlabel="Share harmed", ylabel="Share who benefit")
        percent_axis(ax.xaxis, ax.yaxis)
    else:
        ax.set(xlabel="Expected harm, the mean loss", ylabel="Expected benefit, the mean gain")
    title = f"Benefit against harm, at an aversion of {amount(comparison.aversion, 6)}"
    ax.set_title(title, fontsize=10)
    handles, labels = ax.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    ax.legend(legend.values(), legend.keys(), loc="best", frameon=False, fontsize=9)
    return ax
