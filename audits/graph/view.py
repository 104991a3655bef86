"""An audit of a graph in words and tables."""

from __future__ import annotations

from functools import partial

import pandas as pd

from audits.checks import named
from audits.graph.checks import GRAPH_FIT, LEAST_P_VALUE, SMALL_GROUPS, TIME_LIMIT
from audits.graph.plots import plot_means
from audits.graph.result import LITTLE_HARM, GraphAudit
from audits.graph.scale import AMOUNTS
from scm.bounds.ranges import SHARP_WITHIN, Bounds
from scm.errors import listing
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import decimals_for, in_points, p_value_text, percent, share_text, span
from scm.report.parts import Origin
from scm.result import view_of

_TERMS = {
    "bounds": "The least and the most that the data and the assumptions allow. More of the same data would not close "
    "the gap, because nobody is seen both with and without the treatment.",
    "sharp": "As narrow as can be: each end is the true value in some world that fits the data and the assumptions.",
    "hidden cause": "Something unmeasured that affects two columns at once. The graph writes it as <->.",
    "monotone": "The assumption that a cause moves its effect in only one direction, for every single person.",
    "witness": "A complete simulated world that gives the same table as the data, and has the harm at one end.",
}
_ORDERED_TERMS = {
    "mean loss": "How much worse off people end, on average. Those who end no worse count as 0, so one person's gain "
    "does not offset another's loss. The mean gain is its mirror image.",
}


@view_of.register(GraphAudit)
def _view(audit: GraphAudit) -> Report:
    terms = audit.terms
    among = f" with {terms.subgroup}" if terms.subgroup else ""
    answer, next_step, tone = _verdict(audit)
    sections = [Section("What each assumption bought", _steps(audit))]
    if not audit.falsified:
        sections.insert(0, Section("What the data allow", _bounds(audit)))
        sections.append(Section("Two worlds that no data can tell apart", [_witnesses(audit)], page_only=True))
    title = f"Does the treatment ({terms.after}) harm people{among} who would have been fine without it?"
    harm = f"A person would have had the good outcome ({terms.good}), and has a bad one with {terms.after}."
    if terms.levels:
        title = f"Does the treatment ({terms.after}) leave people{among} worse off than they would have been?"
        ranked = listing(terms.levels[:: 1 if terms.higher_is == "better" else -1], len(terms.levels))
        harm = f"A person ends at a worse level with {terms.after}. From worst to best, the levels are {ranked}."
    return Report(
        title=title,
        answer=answer,
        sections=sections,
        tone=tone,
        warnings=audit.warnings,
        brief=Brief(
            harm=harm,
            compared_with=f"The same person with {terms.before}.",
            rests_on=_rests_on(audit),
            next_step=next_step,
        ),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=_TERMS | _ORDERED_TERMS if terms.levels else _TERMS,
        origin=Origin(seed=audit.seed),
    )


def _verdict(audit: GraphAudit) -> tuple[str, str, Tone]:
    if audit.harm is None or audit.benefit is None:
        chance = f"p {p_value_text(audit.p_value, LEAST_P_VALUE)}"
        others = [check for check in audit.withheld_by if check.name != GRAPH_FIT]
        if others:
            answer = f"No answer: the data seem to contradict the assumptions, but {named(others)} failed too."
            return f"{answer} That can make a true graph look false.", "Mend that first.", "caution"
        culprit = next(step.assumed for step in audit.steps if step.harm is None)
        return (
            f"No answer: the data contradict the assumptions by more than chance explains ({chance}). They break "
            f"{audit.contradicted}.",
            f"Reconsider {culprit}, which is the first assumption that fails.",
            "caution",
        )
    interval = audit.intervals.get("harm", audit.harm)
    size = f"The share harmed is {span(*audit.harm)}"
    if "harm" in audit.intervals:
        size += f" ({share_text(audit.level)} interval: {span(*interval)})"
    size += f", and the share helped is {span(*audit.benefit)}.{_mean_loss(audit)}"
    failures = {check.name for check in audit.checks if check.state == "failed"}
    again = "Audit again with a longer time limit" if TIME_LIMIT in failures else "Audit again with resamples"
    chance_is_known = "harm" in audit.intervals or audit.people is None
    # In small groups, chance alone lifts the lower bound well above 0.
    may_be_noise = SMALL_GROUPS in failures and not chance_is_known
    if audit.withheld_by:
        failed = f"{named(audit.withheld_by)} failed, so these figures may be wrong. {size}"
        next_step = "Do what the warnings say, and audit again."
        if interval.low > 0 and not may_be_noise:
            return f"There are signs of harm, but {failed}", f"Do not deploy. {next_step}", "bad"
        return f"Cannot tell: {failed}", next_step, "caution"
    if audit.share_changed == 0:
        among = f" with {audit.terms.subgroup}" if audit.terms.subgroup else ""
        answer = f"No: the policy and the baseline give the same treatment to everyone{among} in these records."
        return answer, "This says nothing of other kinds of people. Check that you meant these two.", "neutral"
    if interval.low > 0 and chance_is_known:
        return f"Yes. {size}", "Find out who is harmed, by auditing subgroups, and weigh that against the help.", "bad"
    if interval.low > SHARP_WITHIN and may_be_noise:
        answer = f"Cannot tell: chance was not allowed for, and in groups this small it can look like harm. {size}"
        return answer, f"{again}, or merge values.", "caution"
    if interval.low > SHARP_WITHIN:
        return f"In this sample, yes. {size}", f"{again}, to allow for chance.", "caution"
    if not chance_is_known:
        answer = f"Possibly: this sample does not show harm, and chance was not allowed for. {size}"
        return answer, f"{again}, to see how much harm chance leaves room for.", "caution"
    if interval.high == 0:
        next_step = "See in the table of assumptions which one rules out harm, and rely on this only if you trust it."
        return f"Not if the assumptions hold, for they leave no room for it. {size}", next_step, "neutral"
    if interval.high <= LITTLE_HARM:
        next_step = f"If harm to {percent(interval.high)} of people is acceptable, check the assumptions and go ahead."
        return f"Few, if any. {size}", next_step, "good"
    next_step = (
        f"Decide as if up to {percent(interval.high)} could be harmed. To narrow that, measure more of what predicts "
        "the outcome, or add a trial or an assumption that you can defend."
    )
    return f"Possibly: the data neither show harm nor rule it out. {size}", next_step, "caution"


def _mean_loss(audit: GraphAudit) -> str:
    if audit.expected_harm is None:
        return ""
    style = f".{_decimals(audit)}f"
    sentence = f" The mean loss, with 0 for the unharmed, is {span(*audit.expected_harm, style)} {audit.terms.unit}"
    if "expected_harm" in audit.intervals:
        sentence += f" ({share_text(audit.level)} interval: {span(*audit.intervals['expected_harm'], style)})"
    return f"{sentence}."


def _decimals(audit: GraphAudit) -> int:
    """Enough to show the smaller of the largest mean loss and gain to three digits, so that neither reads as 0."""
    sizes = [audit.bounds[name].high or audit.intervals.get(name, audit.bounds[name]).high for name in AMOUNTS]
    return decimals_for(min((size for size in sizes if size > SHARP_WITHIN * max(sizes)), default=0))


def _rests_on(audit: GraphAudit) -> str:
    added = [step.assumed for step in audit.steps if step.assumed not in ("nothing", "the graph")]
    also = f", and {', '.join(added)}" if added else ""
    key = (
        "an arrow is a direct cause, and <-> a hidden cause" if audit.graph.confounded else "an arrow is a direct cause"
    )
    return f"The graph {audit.graph} ({key}){also}. Data can contradict such assumptions, but never confirm them."


def _cell(audit: GraphAudit, name: str, bounds: Bounds | None) -> str:
    if bounds is None:
        return "-"
    if audit.terms.unit and name in ("effect", *AMOUNTS):
        return span(*bounds, f"{'+' if name == 'effect' else ''}.{_decimals(audit)}f")
    if name == "effect":
        return span(*bounds, in_points) + " points"
    return span(*bounds, ".2%")


def _bounds(audit: GraphAudit) -> list[Block]:
    labels = {"harm": "harmed", "benefit": "helped", "effect": f"change in {audit.terms.counted}"}
    labels |= {"expected_harm": "mean loss", "expected_benefit": "mean gain"}
    rows = []
    for name, bounds in audit.bounds.items():
        row = {"quantity": labels[name], "bounds": _cell(audit, name, bounds)}
        if audit.intervals:
            row[f"{share_text(audit.level)} interval"] = _cell(audit, name, audit.intervals[name])
        if not audit.sharp:
            row["reached by a world"] = _cell(audit, name, audit.inner[name])
        rows.append(row)
    quality = "The bounds are sharp." if audit.sharp else "The bounds hold, but not all are shown to be the narrowest."
    counted = ""
    if audit.people is not None:
        worth = "weighted rows that are worth " if audit.is_weighted else ""
        counted = f" They rest on {worth}{audit.people:,.0f} people."
    if audit.share_changed is not None and 0 < audit.share_changed < 1:
        counted += f" Treatment changes for at most {percent(audit.share_changed)}, and no others are affected."
    chance = ", and chance adds the thin lines" if audit.intervals else ""
    caption = f"The truth can lie anywhere in a bar{chance}."
    pictures = [Plot(audit.plot, caption, (8.0, 2.4 if audit.terms.unit else 3.2))]
    if audit.terms.unit:
        quality = f"The means are in {audit.terms.unit}, where higher is {audit.terms.higher_is}. {quality}"
        pictures.append(Plot(partial(plot_means, audit), "The same for how far people's outcomes move.", (8.0, 3.2)))
    return [pd.DataFrame(rows), f"{quality}{counted} Method: {audit.method}.", *pictures]


def _steps(audit: GraphAudit) -> list[Block]:
    rows = []
    width = None
    for step in audit.steps:
        row = {"assuming": step.assumed, "harmed": "contradicted", "narrower by": "-"}
        if step.harm is not None:
            row["harmed"] = span(*step.harm, ".2%") + ("" if step.sharp else " or narrower")
            if width is not None:
                row["narrower by"] = f"{in_points(width - step.harm.high + step.harm.low, '.2f')} points"
            width = step.harm.high - step.harm.low
        rows.append(row)
    return ["Each row adds to the assumptions above it.", pd.DataFrame(rows)]


def _witnesses(audit: GraphAudit) -> str:
    reached = audit.inner["harm"]
    if not audit.witnesses:
        return "There was no time to build them."
    if reached is None:
        return "No world was found that keeps the graph's hidden causes apart, so the bounds may be wider than need be."
    more = ""
    if audit.inner.get("expected_harm"):
        more = (
            f" Two more have the ends of the mean loss, {_cell(audit, 'expected_harm', audit.inner['expected_harm'])}."
        )
    return (
        f"In one witness {percent(reached.low, 2)} of people are harmed, and in the other {percent(reached.high, 2)}. "
        "Both follow the assumptions and give the same table, so no amount of such data could choose between them."
        f"{more} In Python, the audit's witnesses are models that you can run and plot."
    )
