"""Whether the score is worth having: the policy against a lottery, treating everyone and treating nobody."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from audits.opm.parts import Alternatives
from audits.opm.result import OPMAudit
from audits.opm.view.plots import share_axis
from audits.opm.view.rule import capital
from audits.opm.view.wording import scale_of, second_name
from audits.opm.words import Words
from audits.outcomes.plots import axis_label, shade_worse
from scm.errors import listing
from scm.report import Block, Plot, Section
from scm.report.numbers import percent, points, share_text
from scm.report.plotting import MAIN, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIMPLER = {"everyone": "all", "nobody": "none"}
_STANDING = {
    "beneficial": "the score picks them better than a lottery",
    "harmful": "a lottery picks them better than the score",
    "inconclusive": "the score is not shown to pick them better than a lottery",
}


def lottery_sentences(audit: OPMAudit) -> Iterator[str]:
    """For the answer: whose the benefit is, and which simpler policy does better."""
    found = audit.alternatives
    if found is None or audit.verdict in ("unchanged", "unidentified") or audit.withheld_by:
        return
    verdict = found.verdicts["lottery"]
    words = Words.of(audit)
    lottery = _lottery(audit)
    credit = f"comes from {_fewer(words)}, and not from the score"
    if audit.gained is not None:
        credit = "is the treatment's and not the score's"
    score = "The score" if audit.unscored is None else "The score, with the rule for those who have none,"
    if found.is_mixed("lottery") or (verdict == "harmful" and audit.outcome not in found.outcomes("lottery", verdict)):
        yield f"Against {lottery}, the policy {_by_outcome(audit, found, 'lottery')}."
    elif verdict == "beneficial":
        yield f"{score} beats {lottery}: {_gain(audit, found)}."
    elif verdict == "harmful":
        opening = f"The benefit {credit}:" if audit.verdict == "beneficial" else "Whom the policy picks makes it worse:"
        yield f"{opening} {lottery} does better. {capital(_gain(audit, found))}."
    elif verdict == "unidentified":
        yield "These data cannot show whether the score does better than a lottery."
    elif verdict == "inconclusive" and found.is_weakly_supported:
        yield "Too few people like some of these had one of the arms to compare the score with a lottery."
    elif verdict == "inconclusive" and not audit.harmed_outcomes:
        yield f"{score} is not shown to do better than {lottery}: {_gain(audit, found)}."
        if audit.verdict == "beneficial" and found.verdicts["scored"] != "beneficial":
            yield f"So for all that these data show, the benefit {credit}."
    if found.scored is not None and found.verdicts["scored"] != verdict:
        yield f"Among those who have a score, {_STANDING[found.verdicts['scored']]}."
    for name in simpler_and_better(audit):
        yield f"{capital(words.for_all(name == 'everyone'))} does better than this policy."


def simpler_and_better(audit: OPMAudit) -> list[str]:
    """Which of "everyone" and "nobody" it is clearly better to treat, other than the historic policy."""
    verdicts = {} if audit.alternatives is None else audit.alternatives.verdicts
    return [name for name, same in _SIMPLER.items() if verdicts.get(name) == "harmful" and audit.historic != same]


def advice_on_the_score(audit: OPMAudit) -> str | None:
    """What to do where the policy is not harmful, but something simpler may do as well. None if nothing would."""
    found = audit.alternatives
    if found is None or audit.is_plain:
        return None
    share = percent(audit.share_treated)
    better = simpler_and_better(audit)
    words = Words.of(audit)
    instead = "".join(f"Prefer {words.for_all(name == 'everyone')} if you can. " for name in better)
    verdict = found.verdicts["lottery"]
    own = verdict if audit.unscored is None else found.verdicts["scored"]
    if verdict == "harmful":
        cause = "which side of the threshold is treated" if own == "harmful" else "the rule for those who have no score"
        return f"Do not deploy this rule. {instead}Even a lottery for {share} does better, so check {cause}."
    if found.is_mixed("lottery"):
        return f"{instead}Weigh the outcomes against each other before you prefer the score to a lottery."
    if verdict == "unchanged":
        same = words.treats("everyone" if audit.share_treated else "nobody")
        return f"{instead}This policy {same}, so it needs no score. Judge it as a decision about the treatment."
    if audit.verdict != "beneficial" and (verdict, own) != ("beneficial", "beneficial"):
        return f"{instead}These data do not speak for the score: it is not shown to do better than a lottery."
    if verdict == "unidentified" or (verdict == "inconclusive" and found.is_weakly_supported):
        return f"{instead}These data speak for the policy, but cannot show whether it needs the score."
    if verdict == "inconclusive" and own == "beneficial":
        return f"{instead}These data speak for the score, but not for the rule for those who have none. Try another."
    if verdict == "inconclusive":
        change = _fewer(words) if audit.gained is None else words.had(True).removeprefix("had ")
        return f"{instead}These data speak for {change}, and not for the score: a lottery for {share} may do as well."
    if verdict == "beneficial" and own != "beneficial":
        return f"{instead}These data speak for the rule for those who have no score, and not for the score itself."
    if better and verdict == "beneficial":
        must = "be treated" if words.are_plain else f"get {words.treated}"
        return f"{instead}If exactly {share} must {must}, {_STANDING[verdict]}."
    return instead.strip() or None


def advice_on_capacity(audit: OPMAudit) -> str | None:
    """What a place should do that cannot keep up the historic care, against which the policy is harmful."""
    fewer = audit.lost is not None and (audit.gained is None or audit.lost.n > audit.gained.n)
    standing = _STANDING.get(audit.lottery_verdict or "")
    if audit.unscored is not None and audit.alternatives is not None:
        own = _STANDING.get(audit.alternatives.verdicts["scored"])
        standing = own and f"of those who have a score, {own}"
    if audit.alternatives is not None and audit.alternatives.is_mixed("lottery"):
        standing = f"against a lottery the policy {_by_outcome(audit, audit.alternatives, 'lottery')}"
    if not fewer or standing is None:
        return None
    words = Words.of(audit)
    share = percent(audit.share_treated)
    return f"If {words.treated} must be rationed to {share} of people, {standing}."


def lottery_section(audit: OPMAudit) -> list[Section]:
    found = audit.alternatives
    if found is None or audit.is_plain:
        return []
    blocks: list[Block] = [list(_comparisons(audit, found))]
    if audit.competing_is is not None:
        blocks.append(f"Which does better is judged as the verdict is, so {second_name(audit)} counts too.")
    if found.curve is not None and len(found.curve) > 2:
        caption = (
            "The line has a point for each threshold. The band holds at all of them at once, so you may pick a "
            "capacity from it. So it can be wider than the interval of the audited policy."
        )
        if audit.features:
            caption += " The line is that of the most typical fit of the score."
        if audit.withheld_by or audit.confounders:
            caption += " It is taken at face value, so read the checks first."
        blocks.append(Plot(lambda ax: draw_lottery(audit, ax), caption, (8, 4)))
    elif found.curve is None:
        blocks.append("There is no curve over capacities, since the effect of treatment is unknown for some people.")
    return [Section("Against a lottery", blocks)]


def draw_lottery(audit: OPMAudit, ax: Axes | None = None) -> Axes:
    curve = audit.lottery_curve
    assert curve is not None
    scale = scale_of(audit)
    if audit.aim.add_up:
        scale = replace(scale, outcome="either event")
    ax = axes(ax)
    share = 100 * curve["share_treated"]
    gain, low, high = (scale.factor * curve[name] for name in ("against_lottery", "low", "high"))
    ax.fill_between(share, low, high, color=MAIN, alpha=0.2, linewidth=0, label=f"{share_text(audit.level)} band")
    ax.plot(share, gain, color=MAIN, label="The score less a lottery")
    chosen = curve["threshold"] == audit.threshold
    if chosen.any():
        ax.plot(share[chosen], gain[chosen], "o", color="black", label="This policy")
    shade_worse(ax, scale.good_outcome, vertical=True, label="The lottery does better")
    ax.set(xlabel=share_axis(audit), ylabel=axis_label(scale.axis.replace("Change", "Difference", 1)), xlim=(-2, 102))
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def _lottery(audit: OPMAudit) -> str:
    return f"a lottery that {Words.of(audit).treats(f'the same {percent(audit.share_treated)}')}"


def _fewer(words: Words) -> str:
    return "treating fewer" if words.are_plain else f"giving {words.treated} to fewer"


def _gain(audit: OPMAudit, found: Alternatives) -> str:
    assert found.lottery is not None
    gain = f"against it, the outcome changes by {scale_of(audit).change(found.lottery)}"
    return gain if found.combined is None else f"{gain}, or with competing events by {points(found.combined)}"


def _comparisons(audit: OPMAudit, found: Alternatives) -> Iterator[str]:
    scale = scale_of(audit)
    measure = replace(scale, horizon=None).measure
    names = {"lottery": _lottery(audit)}
    if found.scored is not None:
        names["scored"] = "a lottery among those who have a score, and counting them alone"
    names |= {name: Words.of(audit).for_all(name == "everyone") for name in _SIMPLER}
    standing = {"beneficial": "The policy does better.", "harmful": "The policy does worse."}
    for name, words in names.items():
        change = getattr(found, name)
        verdict = found.verdicts[name]
        if verdict == "unchanged":
            yield f"The policy is the same as {words}."
        elif change is None:
            yield f"These data cannot compare the policy with {words}: that needs an arm which some people never had."
        else:
            unclear = None
            if audit.withheld_by or found.is_weakly_supported:
                unclear = "That is at face value, since a check failed or overlap is weak."
            ending = standing.get(verdict) or unclear or "Neither is shown to be better."
            if audit.also and _by_outcome(audit, found, name):
                ending = f"The policy {_by_outcome(audit, found, name)}."
            yield f"Against {words}, {measure} changes by {scale.change(change)}. {ending}"


def _by_outcome(audit: OPMAudit, found: Alternatives, name: str) -> str:
    def in_words(column: str) -> str:
        return Words.of(audit).outcome if column == audit.outcome else audit.naming(column)

    named = {"better": found.outcomes(name, "beneficial"), "worse": found.outcomes(name, "harmful")}
    return " and ".join(f"does {word} in {listing(map(in_words, each))}" for word, each in named.items() if each)
