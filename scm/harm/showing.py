"""The words that all answers about harm share: a figure under the model, beside what data allow."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeVar

from scm.bounds.ranges import Bounds
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis, what_allows
from scm.harm.dot_plot import is_wide
from scm.harm.later import Later
from scm.harm.result import Harm
from scm.node import FITTED
from scm.queries.phrases import Asked
from scm.queries.solve import few_units
from scm.queries.wording import RESTS_ON_COUPLING, SHARE, SHOWN, Scale, chance_text, table
from scm.report import Block, Brief, Tone

Row = TypeVar("Row")
Shares = Mapping[str, tuple[float, Estimate]]
"""For each group's label, its part of all units, and the share of it that is harmed."""

TRY_COUPLINGS = "`compare_couplings()` shows how much of the harm is assumption."
TRY_GROUPS = "To see which units are harmed, name some nodes in `by`."

_CHANCE = (
    "The model was fitted to a sample, and every figure here takes the fit as exact. Chance in the sample shows as "
    "harm and benefit, at the lower end of a range too, even where the action does nothing. "
    "`audits.graph.audit_graph` gives intervals that allow for it."
)


def with_bounds(figure: Estimate, bounds: Bounds | None, assumptions: Collection[str], scale: Scale = SHARE) -> str:
    if bounds is None:
        return scale.words(figure)
    return f"{scale.words(figure)}; {what_allows(assumptions)} {scale.span(bounds)}"


def allowed_sentence(figure: str, bounds: Bounds | None, assumptions: Collection[str], scale: Scale = SHARE) -> str:
    """What follows the model's own answer, with a space before it. It is empty without bounds."""
    if bounds is None:
        return ""
    return f" For {figure}, {what_allows(assumptions)} {scale.span(bounds)}."


def units(asked: Asked | None) -> str:
    """Those of whom an answer gives a share."""
    return "the selected units" if asked and asked.among else "units"


def chance_warnings(assumptions: Collection[str]) -> list[str]:
    return [_CHANCE] if FITTED in assumptions else []


def basis_lines(basis: Basis | None) -> list[str]:
    if basis is None:
        return []
    if basis.sharp:
        return [f"The ranges use {basis.used}. They are sharp: each end is reached by a model that fits all of that."]
    return [f"The ranges use {basis.used}. Narrower ones may hold: {basis.shortfall}."]


def why_no_bounds(allowed: Later[Allowed] | None) -> list[str]:
    why = None if allowed is None else allowed.value.why_none
    return [] if why is None else [f"What data alone allow is not worked out, because {why}."]


def rests_on(*bounds: Bounds | None) -> str:
    """What figures with these bounds depend on."""
    if any(each is None or is_wide(each) for each in bounds):
        return RESTS_ON_COUPLING
    return "The model's graph and its probabilities. Given those, the coupling makes no difference to the answer above."


def next_step(*bounds: Bounds | None) -> str:
    """What to do with figures that have these bounds."""
    if any(map(is_wide, bounds)):
        return "Check that your decision holds across the whole range, and not only at the model's own figure."
    if None in bounds:
        return "Check that your decision holds under other couplings too."
    return "Check that the model fits real data before you act on it."


def tested(asked: Asked | None, question: str, what: str = "") -> str:
    """The intervention, or `what` stands for it, and the units. An earlier release kept only the whole `question`."""
    if asked is None:
        return what or f"The intervention {question}."
    return " ".join(filter(None, [what or f"The intervention: {asked.action}.", asked.selection()]))


def harm_brief(asked: Asked | None, tested: str, who: str, rests_on: str, next_step: str, more: str = "") -> Brief:
    """The first box of a page about harm. `more` goes on from the sentence that says what harm is."""
    baseline = f", with {asked.baseline}" if asked else ""
    return Brief(
        tested=tested,
        compared_with=f"The same units in the baseline{baseline}.",
        who=who,
        harm=f"A unit fares worse than it would have in the baseline.{_judged(asked)}{more}",
        rests_on=rests_on,
        next_step=next_step,
    )


def _judged(asked: Asked | None) -> str:
    if asked is None:
        return ""
    if asked.meaning.startswith("where "):
        return f" Here {asked.meaning.removeprefix('where ')}."
    return f" That is judged {asked.meaning}."


def harm_tone(harmed: Estimate, bounds: Bounds | None) -> Tone:
    """No harm is good news only if it is exact, and data alone allow no other answer."""
    if harmed.value > 0:
        return "bad"
    return "good" if harmed.level == 1 and bounds is not None and not is_wide(bounds) else "caution"


def who_is_harmed(harmed: Estimate, groups: Shares) -> str:
    """The group in which harm is commonest, and the one in which it is rarest."""
    if not harmed.value:
        if harmed.level == 1:
            return "Nobody, if the model is right."
        return "None of the simulated units, which does not prove that nobody is."
    if len(groups) < 2:
        return "This answer does not say which units, because it does not split them into groups."
    least, *_, most = sorted(groups, key=lambda label: groups[label][1].value)
    part, highest = groups[most]
    lowest = groups[least][1]
    if chance_text(highest.value) == chance_text(lowest.value):
        return f"About the same share of every group: {chance_text(highest.value)}."
    words = f"Of the units with {most}, who are {chance_text(part)} of those counted, "
    words += f"{chance_text(highest.value)} are harmed, against {chance_text(lowest.value)} of those with {least}."
    if len(groups) > 2:
        words += f" The other {'group lies' if len(groups) == 3 else 'groups lie'} within that range."
    if lowest.high > highest.low:
        words += " The difference may be the chance of sampling."
    return words


def groups_of(harm: Harm) -> dict[str, Harm]:
    """By their labels."""
    return dict(list(harm._labelled().items())[1:])


def shares_of(harm: Harm) -> Shares:
    return {label: (each.share, each.harmed) for label, each in groups_of(harm).items()}


def most_harmed(groups: Mapping[str, Row], shares: Shares) -> dict[str, Row]:
    """All the groups in their order, or if a page cannot show so many, the most harmed first."""
    if len(groups) <= SHOWN:
        return dict(groups)
    labels = sorted(groups, key=lambda label: -shares[label][1].value)
    return {label: groups[label] for label in labels[:SHOWN]}


def groups_heading(count: int) -> str:
    return "By group" if count <= SHOWN else "The most harmed groups"


def group_table(harm: Harm) -> list[Block]:
    rows = [
        {
            "group": label + if_few(each.effective_sample_size),
            "share of units": chance_text(each.share),
            "harmed": SHARE.cell(each.harmed),
            "benefited": SHARE.cell(each.benefited),
        }
        for label, each in most_harmed(groups_of(harm), shares_of(harm)).items()
    ]
    return table(rows, exact=harm.exact, count=len(harm.groups))


def if_few(effective_size: float) -> str:
    """What to add to the label of a group that has too few units."""
    return f" (effective sample size only {effective_size:.0f})" if few_units(effective_size) else ""
