"""What `apply` and `monitor` say."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.checks import named
from audits.deployment.applying import Decisions
from audits.deployment.monitoring import Monitoring, Watch
from audits.deployment.rules import DeferralRule, SetRule, TreatmentRule
from scm.report import Brief, Plot, Report, Section, Tone, percent, readable
from scm.report.plotting import HARM, MAIN, MUTED, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = {
    "calibration": "The cases on which the policy was audited and its threshold was chosen.",
    "limit": "The highest true rate that is plausible given calibration. It is further above when that had few cases.",
    "deferred": "Handed to a person, so that the classifier does not answer it.",
}
_WATCHED = {
    "miss": "The set lacks the true label",
    "undeferred_error": "A wrong answer is not deferred",
    "classifier_error": "The classifier is wrong",
}
_HARM = {
    "sets": "A case that a person would have got right alone, and gets wrong when held to the classifier's set.",
    "deferral": "A case that a person would have got right, and that the classifier answers wrongly in their place.",
    "treatment": "A worse mean outcome, over everyone, once the score decides who is treated.",
}
_EMPTY = "their 'treat' is empty, which does not mean no treatment: decide as you would without the score."
_POINTS_DRAWN = 1000


@view_of.register(Decisions)
def decisions_view(applied: Decisions) -> Report:
    policy = applied.policy
    next_step = "As true labels arrive, check that the policy still works with `causal-harm monitor`."
    compared_with = "People deciding alone."
    if policy.kind == "treatment":
        next_step = "To see what it does to outcomes, leave a random share on usual care with `hold_out` and `id`."
        if applied.held_out is not None:
            next_step = (
                "Add each outcome to these rows as it arrives, and compare the groups with `causal-harm monitor`."
            )
        compared_with = "The historic policy of the audit."
    audited = policy.rule.audited if isinstance(policy.rule, TreatmentRule) else None
    population = (audited and audited.population) or f"the {policy.calibration.n:,} audited ones"
    brief = Brief(
        harm=_HARM[policy.kind],
        compared_with=compared_with,
        rests_on=f"New rows being like {population}. {policy.guarantee.statement}",
        next_step=next_step,
    )
    answer = _decided(applied)
    if applied.out is not None:
        answer += f" The decisions are in the column {applied.column!r} of {applied.out}."
    if applied.withheld_by:
        answer += f" Its guarantee may not hold for these rows, since {named(applied.withheld_by)} failed."
    picture = Plot(applied.plot, "How the decisions fall on these rows.", (8, 3.2))
    return Report(
        "What does the policy decide?",
        f"{answer}\nThe rule: {_rule_text(policy.rule)}",
        [Section("Decisions", [picture], page_only=True)],
        warnings=applied.warnings,
        brief=brief,
        assumptions=applied.assumptions,
        notes=applied.notes,
        terms=TERMS,
    )


def _decided(applied: Decisions) -> str:
    n = len(applied.decisions)
    count = applied.n_chosen
    if applied.policy.kind == "sets":
        width = len(applied.policy.classes)
        return f"It gives {n:,} cases a set, with {count / n:.2f} of the {width:,} labels on average."
    if applied.policy.kind == "deferral":
        return f"It defers {count:,} of {n:,} cases ({percent(count / n)}) to a person."
    rule = applied.policy.rule
    assert isinstance(rule, TreatmentRule)
    sentences = [f"It treats {count:,} of {n:,} people ({percent(count / n)})."]
    undecided = np.ma.getmaskarray(applied.decisions)
    if applied.held_out is not None:
        held = int(applied.held_out.sum())
        sentences.append(f"The column 'held_out' marks {held:,} ({percent(held / n)}) on usual care.")
        sentences.append(_usual_care(rule, int(undecided[applied.held_out].sum())))
    if applied.unscored is not None:
        sentences += _without_score(rule, applied.unscored, applied.held_out, undecided)
    return " ".join(dict.fromkeys(sentences))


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
        return f"This policy, from an earlier release, does not record what that is, so {_EMPTY}"
    if audited.usual_care == "given":
        return f"That is the care-giver's own choice, so {_EMPTY}"
    if audited.usual_column is None:
        return f"As in the audit, that treats {'all' if audited.usual_care == 'all' else 'none'} of them."
    copied = f"As in the audit, that is what the column {audited.usual_column!r} says."
    return f"{copied} For {undecided:,} it says nothing, so {_EMPTY}" if undecided else copied


def _rule_text(rule: SetRule | DeferralRule | TreatmentRule) -> str:
    threshold = f"{rule.threshold:.6g}"
    if isinstance(rule, TreatmentRule):
        side = "above" if rule.treat == "above" else "at most"
        others = "" if rule.no_score is None else f" Those with no score {rule.for_no_score}."
        return f"treat those whose {rule.score!r} is {side} {threshold}.{others}"
    if isinstance(rule, DeferralRule):
        return f"defer a case when the classifier's confidence is below {threshold}."
    if rule.predictor == "threshold":
        return f"a set holds the top label, and each label with a probability of at least {1 - rule.threshold:.6g}."
    return f"a set holds the top label, and each label that the predictor {rule.predictor} admits at {threshold}."


@plot_of.register(Decisions)
def plot_decisions(applied: Decisions, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    if applied.policy.kind == "sets":
        sizes, counts = np.unique(applied.decisions.sum(axis=1), return_counts=True)
        ax.bar(sizes, counts, color=MAIN)
        ax.locator_params(axis="x", integer=True)
        ax.set_xlabel("Labels in the set")
    else:
        names = ["Answered", "Deferred"] if applied.policy.kind == "deferral" else ["Not treated", "Treated"]
        held = np.zeros(len(applied.decisions), bool) if applied.held_out is None else applied.held_out
        undecided = np.ma.getmaskarray(applied.decisions) & ~held
        ax.bar(names, np.bincount(np.asarray(applied.decisions)[~held & ~undecided], minlength=2), color=MAIN)
        if undecided.any():
            ax.bar(["No score, left open"], [undecided.sum()], color=MUTED)
        if applied.held_out is not None:
            ax.bar(["Held out on usual care"], [held.sum()], color=SECOND)
    ax.set_ylabel("Rows")
    return ax


@view_of.register(Monitoring)
def monitoring_view(result: Monitoring) -> Report:
    tone, next_step = _advice(result)
    brief = Brief(
        harm=f"{_HARM[result.policy.kind]} It is not measured here: more failures mean that its bound may not hold.",
        compared_with=f"The rates in the {result.policy.calibration.n:,} cases of calibration.",
        rests_on="Independent cases with true labels. If nothing has changed, the chance of ever seeing an alarm is "
        "under 5%, however often you look.",
        next_step=next_step,
    )
    rates = Plot(result.plot, "Each rate over all rows so far. The dashed line of the same colour is its limit.")
    evidence = Plot(
        partial(_plot_evidence, result),
        "Evidence grows while a rate is above its limit, and fades while it is below.",
        (8, 3.4),
    )
    return Report(
        "Does the policy fail more often than it did in its audit?",
        _answer(result),
        [Section("Rates", [_rates(result), rates]), Section("Evidence", [evidence], page_only=True)],
        tone,
        result.warnings,
        brief=brief,
        assumptions=result.assumptions,
        notes=result.notes,
        terms=TERMS,
    )


def _answer(result: Monitoring) -> str:
    if result.alarm_at is None:
        opening = f"No alarm: {len(result.counted):,} labelled rows do not show that it does."
        if result.withheld_by:
            opening = f"Cannot tell: the alarm was not raised, but {named(result.withheld_by)} failed."
        watch = result.watches[0]
    else:
        opening = f"Yes. The alarm was raised after {result.alarm_at:,} of {result.n_rows:,} rows."
        watch = next(each for each in result.watches if result.alarm_of(each) == result.alarm_at)
    answer = (
        f"{opening} {_WATCHED[watch.name]} in {percent(watch.rate)} of the new cases, against "
        f"{percent(watch.calibration)} in calibration, which allows up to {percent(watch.limit)}."
    )
    if result.alarm and watch.rate <= watch.limit:
        answer += " The alarm came from a stretch of rows with a higher rate."
    if result.subgroup is not None:
        answer += f" The new cases are only those where {result.subgroup}, while calibration's rates are everyone's."
    return answer


def _advice(result: Monitoring) -> tuple[Tone, str]:
    if result.alarm and result.subgroup is not None:
        return "bad", (
            "Do not rely on the guarantee in this subgroup. It may have changed, or may always have been harder: "
            "audit the policy on its cases alone."
        )
    if result.alarm:
        return "bad", (
            "Stop relying on the guarantee. Find what changed in the cases, the classifier or the labels, and audit "
            "the policy again on recent cases."
        )
    next_step = "Keep adding labelled rows to this file and look again. No alarm is not proof that nothing changed."
    return ("caution" if result.warnings else "good"), next_step


def _rates(result: Monitoring) -> pd.DataFrame:
    rows = []
    for watch in result.watches:
        alarm_at = result.alarm_of(watch)
        row = {"failure": _WATCHED[watch.name], "calibration": watch.calibration, "limit": watch.limit}
        rows.append(row | {"new cases": watch.rate, "alarm": f"after {alarm_at:,} rows" if alarm_at else "none"})
    return readable(pd.DataFrame(rows), shares=["calibration", "limit", "new cases"])


@plot_of.register(Monitoring)
def plot_rates(result: Monitoring, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    drawn = _drawn(result)
    drawn = drawn[drawn >= min(20, drawn[-1] // 2)]  # The first few rows say little, and would set the scale.
    for watch, colour in zip(result.watches, (MAIN, SECOND), strict=True):
        so_far = watch.happened.cumsum()[drawn] / (drawn + 1)
        ax.plot(result.counted[drawn], 100 * so_far, color=colour, label=_WATCHED[watch.name])
        ax.axhline(100 * watch.limit, color=colour, linestyle="--", linewidth=1)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Cases so far (%)")
    return _finished(result, ax)


def _plot_evidence(result: Monitoring, ax: Axes) -> Axes:
    ax = axes(ax)
    drawn = _drawn(result)
    for watch, colour in zip(result.watches, (MAIN, SECOND), strict=True):
        ax.plot(result.counted[drawn], _capped(watch)[drawn], color=colour, label=_WATCHED[watch.name])
    ax.axhline(1, color=MUTED, linestyle="--", linewidth=1)
    ax.set_yticks([0, 1], ["None", "Alarm"])
    ax.set_ylim(-0.05, 1.55)
    return _finished(result, ax)


def _capped(watch: Watch) -> np.ndarray:
    return np.asarray(np.clip(watch.evidence, 0, 1.5))


def _drawn(result: Monitoring) -> np.ndarray:
    return np.unique(np.linspace(0, len(result.counted) - 1, _POINTS_DRAWN).astype(int))


def _finished(result: Monitoring, ax: Axes) -> Axes:
    if result.alarm_at is not None:
        ax.axvline(result.alarm_at, color=HARM, linestyle=":", label="Alarm raised")
    ax.set_xlabel("Rows since deployment")
    ax.legend(frameon=False)
    return ax
