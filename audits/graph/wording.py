"""The answer and the first box of an audit of a graph, and its graph's claims, in the reader's words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from audits.checks import named
from audits.graph.checks import GRAPH_FIT, SMALL_GROUPS, TIME_LIMIT
from audits.graph.claims import Claim, chief_claims, joined, missing_arrows, missing_hidden_causes
from audits.graph.result import LITTLE_HARM, GraphAudit, Setup
from audits.graph.scale import AMOUNTS
from audits.graph.terms import node_words
from scm.bounds.ranges import SHARP_WITHIN
from scm.errors import listing
from scm.report import Brief, Tone
from scm.report.numbers import decimals_for, p_value_text, percent, share_text, span

MOST_CLAIMS = 12
"""Of each kind, on a page."""
_LONGEST_IN_BOX = 260
"""The letters of the claims in the first box."""
_NOT_WHICH = "The bounds say how many and not which, since each person is seen with only one treatment."


def question(audit: GraphAudit) -> str:
    """The page's title."""
    setup = audit._setup
    terms = setup.terms
    subject = f"the {'treatment' if setup.are_fixed[1] else 'policy'} ({terms.after})"
    if setup.treats == (False, True):
        subject = audit.naming.words_for(setup.treatment) or subject
    elif setup.treats[1] is not None:
        subject = f"treating {'everyone' if setup.treats[1] else 'nobody'}"
    does = f"Among people{_among(setup)}, does" if terms.subgroup else "Does"
    if terms.levels:
        return f"{does} {subject} leave people worse off than they would have been?"
    otherwise = "without it" if setup.treats == (False, True) else "otherwise"
    return f"{does} {subject} harm people who would have been fine {otherwise}?"


def opening(audit: GraphAudit) -> tuple[str, Brief, Tone]:
    """The answer, the rest of the first box, and its colour."""
    setup = audit._setup
    terms = setup.terms
    answer, who, next_step, tone = _verdict(audit)
    harm = f"A person would have had the good outcome ({terms.good}), and has a bad one instead."
    if terms.levels:
        ranked = listing(terms.levels[:: 1 if terms.higher_is == "better" else -1], len(terms.levels))
        of = "" if setup.outcome is None else f" of {audit.naming(setup.outcome)}"
        harm = f"A person ends at a worse level{of}. From worst to best, the levels are {ranked}."
    before, after = map(partial(_care, audit), (terms.before, terms.after), setup.treats, setup.are_fixed)
    only = f" The question is only about people{_among(setup)}." if terms.subgroup else ""
    brief = Brief(
        tested=f"What would happen with {after}.{only}",
        compared_with=f"The same people, with {before}.",
        who=who,
        harm=harm,
        data=_data(audit),
        rests_on=_rests_on(audit),
        next_step=next_step,
    )
    return answer, brief, tone


def claims(audit: GraphAudit) -> Iterator[tuple[str, list[str]]]:
    """For the missing arrows and then the missing hidden causes, an opening and the sentences that follow it."""
    setup = audit._setup
    first = [name for name in (setup.outcome, setup.treatment) if name is not None]
    if arrows := _sentences(audit, missing_arrows(audit.graph, first), "arrow"):
        yield "By the arrows that it leaves out, the graph claims this of every single person:", arrows
    else:
        yield "The graph has every arrow that it could have without a cycle, and claims which way each points.", []
    if hidden := _sentences(audit, missing_hidden_causes(audit.graph, first[::-1]), "hidden cause"):
        rule = "To affect one of a pair only by way of the other does not count."
        yield f"By the hidden causes that it leaves out, it claims the following. {rule}", hidden
    else:
        yield "It allows a hidden cause of any two things in it.", []


def step_words(audit: GraphAudit, assumed: str) -> str:
    """What a row of `steps` adds."""
    return next((f"that {each.clause} (monotone)" for each in audit._setup.monotone if each.step == assumed), assumed)


def mean_decimals(audit: GraphAudit) -> int:
    """Enough to show the smaller of the largest mean loss and gain to three digits, so that neither reads as 0."""
    sizes = [audit.bounds[name].high or audit.intervals.get(name, audit.bounds[name]).high for name in AMOUNTS]
    return decimals_for(min((size for size in sizes if size > SHARP_WITHIN * max(sizes)), default=0))


def _sentences(audit: GraphAudit, found: Iterable[Claim], kind: str) -> list[str]:
    clauses = [claim.words(partial(node_words, audit.naming)) for claim in islice(found, MOST_CLAIMS + 1)]
    if len(clauses) > MOST_CLAIMS:
        clauses[-1] = f"each other missing {kind} makes a claim of the same kind"
    # A word such as mRNA must keep its case.
    return [f"{each[0].upper() if each.split()[0].islower() else each[0]}{each[1:]}." for each in clauses]


def _among(setup: Setup) -> str:
    return f" for whom {setup.terms.subgroup}" if setup.terms.subgroup else ""


def _care(audit: GraphAudit, words: str, treats: bool | None, is_fixed: bool) -> str:
    if treats is not None:
        if treatment := audit.naming.words_for(audit._setup.treatment):
            return f"everyone treated ({treatment})" if treats else "nobody treated"
        return f"{'everyone' if treats else 'nobody'} treated ({words})"
    return f"{words} for everyone" if is_fixed else words


def _data(audit: GraphAudit) -> str:
    has_trial = audit._setup.has_trial
    if audit.people is None:
        return f"The shares of a whole population{', in the records and in a trial' if has_trial else ''}."
    people = f"{audit.people:,.0f} people"
    if has_trial:
        people += " in the trial" if audit.weights_are == "shares" else " in all"
    if audit.is_weighted:
        people = f"weighted rows that are worth {people}"
    if has_trial:
        return f"The records and a trial, with {people}."
    return f"{people[0].upper()}{people[1:]}."


def _rests_on(audit: GraphAudit) -> str:
    setup = audit._setup
    say = partial(node_words, audit.naming)
    sentence = "The graph below."
    if setup.treatment is not None and setup.outcome is not None:
        clauses = [claim.words(say) for claim in chief_claims(audit.graph, setup.treatment, setup.outcome)]
        if not clauses:
            sentence = (
                f"The graph below, which allows a hidden cause of {say(setup.treatment)} and {say(setup.outcome)}."
            )
        elif sum(map(len, clauses)) <= _LONGEST_IN_BOX:
            sentence = f"The graph below is right. It chiefly assumes that {', and that '.join(clauses)}."
        elif clauses[0].startswith("nothing unmeasured"):
            pair = f"{say(setup.treatment)} and {say(setup.outcome)}"
            sentence = f"The graph below is right. It chiefly assumes that nothing unmeasured affects both {pair}"
            sentence += ", except through something that the graph holds."
        elif len(clauses[0]) <= _LONGEST_IN_BOX:
            sentence = f"The graph below is right. It chiefly assumes that {clauses[0]}."
    added = [f"that {each.clause}" for each in setup.monotone]
    if len(added) > 2:
        added = [f"that {len(added)} arrows are monotone"]
    if setup.has_trial:
        added.append("that the trial's people are like those in the records")
    return f"{sentence} Also {joined(added, str, 'and')}." if added else sentence


def _verdict(audit: GraphAudit) -> tuple[str, str, str, Tone]:
    """The answer, who is harmed, what to do, and the tone."""
    if audit.harm is None or audit.benefit is None:
        return _contradicted(audit)
    among = _among(audit._setup)
    interval = audit.intervals.get("harm", audit.harm)
    size = f"The share harmed is {span(*audit.harm)}"
    if "harm" in audit.intervals:
        size += f" ({share_text(audit.level)} interval, which also allows for chance: {span(*interval)})"
    size += f", and the share helped is {span(*audit.benefit)}.{_mean_loss(audit)}"
    failures = {check.name for check in audit.checks if check.state == "failed"}
    again = "Audit again with a longer time limit" if TIME_LIMIT in failures else "Audit again with resamples"
    chance_is_known = "harm" in audit.intervals or audit.people is None
    # In small groups, chance alone lifts the lower bound well above 0.
    may_be_noise = SMALL_GROUPS in failures and not chance_is_known
    perhaps_some = f"Perhaps some. {_NOT_WHICH}"
    perhaps_none = f"Perhaps nobody, perhaps some. {_NOT_WHICH}"
    if audit.withheld_by:
        failed = f"{named(audit.withheld_by)} failed, so these figures may be wrong. {size}"
        next_step = "Do what the warnings say, and audit again."
        if interval.low > 0 and not may_be_noise:
            return f"There are signs of harm, but {failed}", perhaps_some, f"Do not deploy. {next_step}", "bad"
        return f"Cannot tell: {failed}", "Not known.", next_step, "caution"
    if audit.share_changed == 0:
        answer = f"No: the policy and the baseline give the same treatment to everyone{among} in these records."
        next_step = "This says nothing of other kinds of people. Check that you meant these two."
        return answer, f"None of the people{among} in these records.", next_step, "neutral"
    if interval.low > 0 and chance_is_known:
        next_step = "Find out who is harmed, by auditing subgroups, and weigh that against the help."
        return f"Yes. {size}", f"Some are. {_NOT_WHICH}", next_step, "bad"
    if interval.low > SHARP_WITHIN and may_be_noise:
        answer = f"Cannot tell: chance was not allowed for, and in groups this small it can look like harm. {size}"
        return answer, "Not known.", f"{again}, or merge values.", "caution"
    if interval.low > SHARP_WITHIN:
        return f"In this sample, yes. {size}", perhaps_some, f"{again}, to allow for chance.", "caution"
    if not chance_is_known:
        answer = f"Possibly: this sample does not show harm, and chance was not allowed for. {size}"
        return answer, perhaps_none, f"{again}, to see how much harm chance leaves room for.", "caution"
    if interval.high == 0:
        answer = f"Not if the assumptions hold, for they leave no room for it. {size}"
        next_step = "See in the table of assumptions which one rules out harm, and rely on this only if you trust it."
        return answer, f"Nobody{among}, if the assumptions hold.", next_step, "neutral"
    if interval.high <= LITTLE_HARM:
        next_step = f"If harm to {percent(interval.high)} of people is acceptable, check the assumptions and go ahead."
        return f"Few, if any. {size}", perhaps_none, next_step, "good"
    next_step = (
        f"Decide as if up to {percent(interval.high)} could be harmed. To narrow that, measure more of what predicts "
        "the outcome, or add a trial or an assumption that you can defend."
    )
    return f"Possibly: the data neither show harm nor rule it out. {size}", perhaps_none, next_step, "caution"


def _contradicted(audit: GraphAudit) -> tuple[str, str, str, Tone]:
    others = [check for check in audit.withheld_by if check.name != GRAPH_FIT]
    if others:
        answer = f"No answer: the data seem to contradict the assumptions, but {named(others)} failed too."
        return f"{answer} That can make a true graph look false.", "Not known.", "Mend that first.", "caution"
    chance = f"p {p_value_text(audit.p_value)}"
    broken = audit.naming.reword(audit._setup.contradicted or str(audit.contradicted))
    answer = f"No answer: the data contradict the assumptions by more than chance explains ({chance})."
    culprit = step_words(audit, next(step.assumed for step in audit.steps if step.harm is None))
    next_step = f"Reconsider the first assumption that fails: {culprit}."
    return f"{answer} They break {broken}.", "Not known.", next_step, "caution"


def _mean_loss(audit: GraphAudit) -> str:
    if audit.expected_harm is None:
        return ""
    style = f".{mean_decimals(audit)}f"
    loss = f"{span(*audit.expected_harm, style)} {audit._setup.terms.unit}"
    if "expected_harm" in audit.intervals:
        loss += f" ({share_text(audit.level)} interval: {span(*audit.intervals['expected_harm'], style)})"
    return f" The mean loss, with 0 for the unharmed, is {loss}."
