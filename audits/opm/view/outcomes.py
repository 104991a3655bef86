"""Further outcomes, what is traded for what, and a change in the units that clinicians use."""

from __future__ import annotations

import math
from collections.abc import Iterator

from audits.opm.estimation.ratios import NumberNeeded, Trade, number_needed
from audits.opm.learning.encoding import number_text
from audits.opm.parts import OtherOutcome
from audits.opm.rest import GROUPS
from audits.opm.result import OPMAudit
from audits.opm.words import Words
from audits.outcomes.wording import Scale
from scm.errors import listing
from scm.estimate import Estimate
from scm.report import Section
from scm.report.numbers import decimals_for, fixed, share_text, with_level


def clinical_lines(audit: OPMAudit) -> Iterator[str]:
    """Events per 1,000, the risk ratio, and the number needed to treat or to harm."""
    events = audit.per_1000
    if events is None or not audit.n_changed or math.isnan(events.value):
        return
    style = f"+.{max(decimals_for(events.high - events.low) - 1, 0)}f"
    ratio = audit.risk_ratio
    words = Words.of(audit)
    line = f"Per 1,000 people, the number of cases of {words.outcome} changes by {with_level(events, style)}."
    yield line if ratio is None else f"{line} The risk ratio is {_ratio_text(ratio)}."
    outcomes = {words.outcome: {name: getattr(audit, name) for name in GROUPS}}
    if audit.aim.add_up and audit.second_groups:
        outcomes["either event"] = dict(audit.second_groups)
    for outcome, groups in outcomes.items():
        for name, change in groups.items():
            needed = number_needed(change, audit.good_outcome)
            if needed is not None and math.isfinite(needed.value):
                yield _needed_text(needed, outcome, audit.good_outcome, words.change(name), change.level)


def loss_lines(audit: OPMAudit) -> Iterator[str]:
    """The bounds on the mean loss, where the outcome is a number."""
    loss = audit.expected_harm
    if loss is None:
        return
    decimals = decimals_for(loss.high)
    # A lower limit above 0 shows harm, so it keeps two digits however large the upper one is.
    low = fixed(loss.low, f".{max(decimals, decimals_for(loss.low) - 1) if loss.low else decimals}f")
    line = (
        f"Expected harm, how much worse {Words.of(audit).outcome} gets on average over everyone, when an improvement "
        f"counts as 0: between {low} and {fixed(loss.high, f'.{decimals}f')}."
    )
    if loss.assumes_range:
        line += " Outcomes that the study does not show are taken to lie within the range of those that it does."
    else:
        line += " The upper limit does not allow for a rare loss beyond the range of the data."
    yield line


def other_sentences(audit: OPMAudit) -> Iterator[str]:
    """For the answer: each further outcome that gets worse, the names of the others, and each clear trade."""
    for each in audit.also:
        if each.verdict == "harmful":
            scale = _scale(audit, each)
            yield f"It changes {scale.name} {scale.by(each.change)}."
    others = [audit.naming(each.name) for each in audit.also if each.verdict != "harmful"]
    if others and not audit.unsupported:
        yield f"No worsening is shown in {listing(others, 3)}."
    for trade in audit.trades:
        if math.isfinite(trade.ratio.high) and trade.ratio.low > 0:
            yield trade_text(audit, trade)


def others_section(audit: OPMAudit) -> list[Section]:
    trades = [trade_text(audit, trade) for trade in audit.trades]
    if not audit.also:
        return [Section("What is traded", [trades])] if trades else []
    level = share_text(audit.outcome_change.level, 4)
    note = (
        f"The {len(audit.also) + 1} outcomes share the error rate, so each change has a {level} interval. Harm to "
        f"individuals, accuracy and any margin are about {Words.of(audit).outcome} alone."
    )
    return [Section("Other outcomes", [[*(_other_line(audit, each) for each in audit.also), *trades], note])]


def trade_text(audit: OPMAudit, trade: Trade) -> str:
    ratio = trade.ratio
    value, low, high = (number_text(float(f"{each:.3g}")) for each in (ratio.value, ratio.low, ratio.high))
    if ratio.low > 0 and math.isfinite(ratio.high):
        interval = f"{low} to {high}"
    elif ratio.low > 0:
        interval = f"{low} or more, since the worsening could be chance"
    elif math.isfinite(ratio.high):
        interval = f"at most {high}, and the improvement could be chance"
    else:
        interval = "any number, since both changes could be chance"
    gain = _amount(audit, trade.better, is_better=True)
    loss = _amount(audit, trade.worse, is_better=False)
    return f"The trade: {value} {gain} for each {loss} ({share_text(ratio.level, 4)}: {interval})."


def _amount(audit: OPMAudit, name: str, *, is_better: bool) -> str:
    """What an outcome is counted in, and the word for its change. The better one is in the plural."""
    kinds = {audit.outcome: (audit.higher_is is not None, audit.good_outcome)}
    kinds |= {each.name: (each.numeric, each.good_outcome) for each in audit.also}
    words = Words.of(audit)
    plural = "s" if is_better else ""
    if name not in kinds:
        return f"competing event{plural}{words.competing} {_verb(audit.aim.good_second, is_better=is_better)}"
    numeric, good_outcome = kinds[name]
    name = words.outcome if name == audit.outcome else audit.naming(name)
    if numeric:
        return f"unit{plural} {'more' if is_better == good_outcome else 'less'} of {name}"
    return f"case{plural} of {name} {_verb(good_outcome, is_better=is_better)}"


def _verb(good_outcome: int, *, is_better: bool) -> str:
    if good_outcome:
        return "gained" if is_better else "lost"
    return "prevented" if is_better else "caused"


def _scale(audit: OPMAudit, other: OtherOutcome) -> Scale:
    decimals = decimals_for(other.change.high - other.change.low)
    duration = Words.of(audit).duration(other.horizon)
    return Scale(audit.naming(other.name), other.good_outcome, other.numeric, other.horizon, decimals, duration)


def _other_line(audit: OPMAudit, other: OtherOutcome) -> str:
    scale = _scale(audit, other)
    line = (
        f"Without the policy, {scale.name} is {scale.mean(other.before)}. With it, it is {scale.mean(other.after)}, "
        f"a change of {scale.change(other.change)}."
    )
    for name, change in other.harmed_groups.items():
        line += f" Among those who {Words.of(audit).change(name)}, it gets worse: it changes {scale.by(change)}."
    if other.against_lottery is not None:
        line += f" Against the lottery it changes by {scale.change(other.against_lottery)}."
    return f"{line} It is missing for {other.n_missing:,} people." if other.n_missing else line


def _ratio_text(ratio: Estimate) -> str:
    style = f".{min(max(decimals_for(ratio.high - ratio.low) - 1, 2), 4)}f"
    high = f"to {fixed(ratio.high, style)}" if math.isfinite(ratio.high) else "or more"
    return f"{fixed(ratio.value, style)} ({share_text(ratio.level, 4)}: {fixed(ratio.low, style)} {high})"


def _needed_text(needed: NumberNeeded, outcome: str, good_outcome: int, change: str, level: float) -> str:
    def people(number: float) -> str:
        return f"{number:,.0f}" if number >= 10 else f"{number:.1f}"

    fates = [_verb(good_outcome, is_better=needed.to == each) for each in ("treat", "harm")]
    if math.isfinite(needed.high):
        interval = f"{people(needed.low)} to {people(needed.high)}"
    elif math.isfinite(needed.opposite):
        interval = f"from one {fates[0]} in {people(needed.low)} to one {fates[1]} in {people(needed.opposite)}"
    else:
        interval = f"{people(needed.low)} or more"
    return (
        f"Number needed to {needed.to}: one case of {outcome} is {fates[0]} for every {people(needed.value)} who "
        f"{change} ({share_text(level, 4)}: {interval})."
    )
