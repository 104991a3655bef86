"""What `apply` says, and its picture."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from audits.checks import failures, named
from audits.deployment.applying import Decisions
from audits.deployment.rules import TreatmentRule
from audits.deployment.saved import HARM_FOUND, SavedPolicy
from audits.deployment.wording import HARM_IS, POLICY_TERMS, changed_text, rule_text, usual_care_text
from audits.outcomes.wording import Scale
from scm.report import Brief, Naming, Plot, Report, Section, percent
from scm.report.audiences import sentences, set_apart
from scm.report.numbers import counted, share_text
from scm.report.plotting import MAIN, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELLED = 8
_EMPTY = "their 'treat' is empty, which does not mean no treatment: decide as you would without the score."


@view_of.register(Decisions)
def decisions_view(applied: Decisions) -> Report:
    policy = applied.policy
    rule = policy.rule
    compared_with = "In the audit, people deciding alone."
    population = f"the {policy.calibration.n:,} audited ones"
    if isinstance(rule, TreatmentRule):
        compared_with = f"In the audit, {usual_care_text(rule, applied.naming)}."
        population = (rule.audited and rule.audited.population) or population
    next_step, how = _next_step(applied)
    brief = Brief(
        tested=f"The saved rule is applied here, not tested again: {rule_text(rule, applied.naming)}",
        compared_with=compared_with,
        who=_who(applied),
        harm=HARM_IS[policy.kind],
        rests_on=f"New rows being like {population}. {_guarantee(policy, applied.naming)}",
        next_step=next_step,
    )
    answer = _decided(applied)
    if _is_harmful(policy):
        answer = f"Its audit found that this policy is harmful. {answer}"
    if applied.out is not None:
        answer += f" The decisions are in the column {applied.column!r} of {applied.out}."
    if applied.withheld_by:
        answer += f" Its guarantee may not hold for these rows, since {named(applied.withheld_by)} failed."
    picture = Plot(applied.plot, "How the decisions fall on these rows.", (8, 3.2))
    return Report(
        "What does the policy decide?",
        answer,
        [Section("Decisions", [picture] if len(_counts(applied)) > 1 else [], page_only=True)],
        "bad" if _is_harmful(policy) else "neutral",
        warnings=[*failures(applied.checks), *(f"From the audit: {each}" for each in policy.warnings)],
        brief=brief,
        assumptions=applied.assumptions,
        notes=applied.notes,
        terms=POLICY_TERMS,
        for_analyst=how,
    )


def _is_harmful(policy: SavedPolicy) -> bool:
    return HARM_FOUND in policy.guarantee.statement


def _guarantee(policy: SavedPolicy, naming: Naming) -> str:
    """The promise is said from its numbers. A treatment policy's caveats follow, but for the one in the answer.

    A policy that lacks those numbers keeps its saved words, without an earlier release's advice on arguments.
    """
    guarantee = policy.guarantee
    if guarantee.alpha is not None:
        return _limit_on_harm(guarantee.alpha, guarantee.confidence)
    statement = guarantee.statement.replace(f" {HARM_FOUND}", "")
    audited = policy.rule.audited if isinstance(policy.rule, TreatmentRule) else None
    if audited is None or guarantee.confidence is None:
        return set_apart(statement)[0]
    outcome = naming(audited.outcome)
    scale = Scale(outcome, audited.good_outcome, audited.numeric, audited.horizon, duration=audited.duration)
    competing = "" if audited.competing_is is None else f", with competing events counted as {audited.competing_is},"
    worse = f"at most {scale.size(guarantee.margin)} worse" if guarantee.margin else "no worse"
    promise = (
        f"With probability {share_text(guarantee.confidence)}, {scale.measure} over everyone{competing} is {worse} "
        "than under usual care."
    )
    after_outcome = statement.split(repr(audited.outcome), 1)[-1]  # Its name may hold a full stop.
    caveats = "".join(sentences(after_outcome)[1:])
    return f"{promise} {caveats}".rstrip()


def _limit_on_harm(alpha: float, confidence: float | None) -> str:
    if confidence is not None:
        return f"With probability {share_text(confidence)}, harm is then at most {share_text(alpha)}."
    return (
        f"Policies chosen in this way keep harm within {share_text(alpha)} on average. Any one of them, this one "
        "too, may do more harm, and many do."
    )


def _next_step(applied: Decisions) -> tuple[str, list[str]]:
    """What to do, and the arguments that do it."""
    if applied.policy.kind != "treatment":
        step = (
            "Add each case's true label to these rows as it arrives, so that the monitor can raise an alarm if the "
            "policy fails more often than in its audit."
        )
        return step, []
    step = "add each outcome to these rows as it arrives, and compare those held out with the others."
    how = []
    if applied.held_out is None:
        step = "leave a random share on usual care, to see what the policy does to outcomes."
        how = ["`hold_out` and `id` leave a random share on usual care."]
    if _is_harmful(applied.policy):
        return f"Do not act on these decisions unless you can justify the harm. If you go ahead, {step}", how
    return step.capitalize(), how


def _who(applied: Decisions) -> str:
    rule = applied.policy.rule
    if not isinstance(rule, TreatmentRule):
        if applied.policy.kind == "sets":
            return "Not known, since these rows have no answers yet. Those at risk get a set without the true label."
        answered = counted(len(applied.decisions) - applied.n_chosen, "case")
        return f"Not known without true labels. Any harm falls among the {answered} that the classifier answers."
    changed = changed_text(rule, applied.naming)
    risk = "Not known without outcomes. Any harm falls"
    if _is_harmful(applied.policy):
        risk = "Going by the audit, expect harm"
    if changed is None or rule.audited is None:
        return f"{risk} among those whose treatment differs from usual care."
    count = applied.n_chosen if rule.audited.usual_care == "none" else len(applied.decisions) - applied.n_chosen
    if not count:
        return "The policy changes the treatment of none of these people."
    held = "" if applied.held_out is None else " and are not held out"
    return f"{risk} among the {count:,} {changed}{held}."


def _decided(applied: Decisions) -> str:
    n = len(applied.decisions)
    count = applied.n_chosen
    if applied.policy.kind == "sets":
        width = len(applied.policy.classes)
        return (
            f"It gives {counted(n, 'case')} a set each: a list of labels from which a person picks the answer. A set "
            f"holds {count / n:.2f} of the {width:,} labels on average."
        )
    if applied.policy.kind == "deferral":
        return f"It defers {count:,} of {n:,} cases ({percent(count / n)}) to a person."
    rule = applied.policy.rule
    assert isinstance(rule, TreatmentRule)
    parts = [f"It treats {count:,} of {n:,} people ({percent(count / n)})."]
    undecided = np.ma.getmaskarray(applied.decisions)
    if applied.held_out is not None:
        held = int(applied.held_out.sum())
        parts.append(
            f"Of all {n:,}, {held:,} ({percent(held / n)}) are held out by lot on usual care, for comparison (column "
            "'held_out')."
        )
        parts.append(_usual_care(rule, int(undecided[applied.held_out].sum())))
    if applied.unscored is not None:
        parts += _without_score(rule, applied.unscored, applied.held_out, undecided)
    return " ".join(dict.fromkeys(parts))


def _without_score(
    rule: TreatmentRule, unscored: np.ndarray, held_out: np.ndarray | None, undecided: np.ndarray
) -> list[str]:
    count = int(unscored.sum())
    if not count:
        return ["Everyone has a score."]
    counted = f"There is no score for {count:,} ({percent(count / len(unscored))}), who {rule.for_no_score}"
    if rule.no_score == "usual":
        return [f"{counted}.", _usual_care(rule, int(undecided[unscored].sum()))]
    return [f"{counted}." if held_out is None else f"{counted} unless they are held out."]


def _usual_care(rule: TreatmentRule, undecided: int) -> str:
    audited = rule.audited
    if audited is None:
        return f"This policy, from an earlier release, does not record what usual care is, so {_EMPTY}"
    if audited.usual_care == "given":
        return f"Usual care is the care-giver's own choice, so {_EMPTY}"
    if audited.usual_column is None:
        return f"They are counted above among the {'treated' if audited.usual_care == 'all' else 'untreated'}."
    copied = f"As in the audit, usual care is what the column {audited.usual_column!r} says."
    return f"{copied} For {undecided:,} it says nothing, so {_EMPTY}" if undecided else copied


def _counts(applied: Decisions) -> dict[str, int]:
    """How many rows get each decision that any gets."""
    if applied.policy.kind == "sets":
        sizes, numbers = np.unique(applied.decisions.sum(axis=1), return_counts=True)
        return dict(zip(map(str, sizes), numbers.tolist(), strict=True))
    no, yes = ("Answered", "Deferred") if applied.policy.kind == "deferral" else ("Not treated", "Treated")
    undecided = np.ma.getmaskarray(applied.decisions)
    chosen = np.ma.filled(applied.decisions, False)
    kinds = {no: ~chosen & ~undecided, yes: chosen, "Left open": undecided}
    return {name: int(rows.sum()) for name, rows in kinds.items() if rows.any()}


@plot_of.register(Decisions)
def plot_decisions(applied: Decisions, ax: Axes | None = None) -> Axes:
    """A bar for each decision. Those who are held out are a part of the bar of the care that they get."""
    ax = axes(ax)
    counts = _counts(applied)
    if applied.policy.kind == "sets":
        bars = ax.bar([int(size) for size in counts], list(counts.values()), color=MAIN)
        ax.locator_params(axis="x", integer=True)
        if len(counts) <= _MOST_LABELLED:
            ax.set_xticks([int(size) for size in counts])
        ax.set_xlabel("Labels in the set")
    else:
        bars = ax.bar(list(counts), list(counts.values()), color=MAIN, label="Under the policy")
    if applied.held_out is not None and applied.held_out.any():
        held = _counts(replace(applied, decisions=applied.decisions[applied.held_out]))
        ax.bar(list(held), list(held.values()), color=SECOND, label="Held out on usual care")
        ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    if len(counts) <= _MOST_LABELLED:
        ax.bar_label(bars, [f"{count:,}" for count in counts.values()])
    ax.margins(y=0.12)
    ax.set_ylabel("Rows")
    return ax
