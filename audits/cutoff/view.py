"""What the audit of a threshold in use says, as text and as a page."""

from __future__ import annotations

from collections.abc import Iterator

from audits.checks import named
from audits.cutoff.plots import draw_bandwidths, draw_counts, draw_outcomes, draw_treatment
from audits.cutoff.result import CutoffAudit
from audits.cutoff.study import score_text, side_words
from audits.inference.rates import direction
from audits.outcomes.wording import TERMS, Scale
from scm.policy import TreatmentPolicy
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import counted, decimals_for, fixed, percent, points, share_text
from scm.result import plot_of, view_of

_TERMS = {
    "cluster": TERMS["cluster"],
    "bandwidth": "How far from the threshold people still count. The nearer they are, the more they weigh.",
    "compliers": "People who are treated if their score is on the treated side of the threshold, and otherwise not.",
    "covariate": "Something that was known before the score was acted on, such as age.",
    "heaped score": "A score that far more people have than the scores beside it, such as a round or a default value.",
    "bunching": "More people just on one side of the threshold than just on the other.",
}


def cutoff_view(audit: CutoffAudit) -> Report:
    decimals = decimals_for(audit.outcome_change.high - audit.outcome_change.low)
    outcome = audit.labels.outcome(audit.outcome, audit.naming)
    scale = Scale(outcome, audit.good_outcome, audit.higher_is is not None, decimals=decimals)
    caption = "Each dot is the mean of a bin of scores, and larger for more people. The lines span the bandwidth."
    if len(audit.covariates) > len(audit.not_adjusted_for):
        caption += " They are adjusted for the covariates, and the dots are not."
    sections = [
        Section("Outcomes around the threshold", [Plot(lambda ax: draw_outcomes(audit, ax), caption)], page_only=True),
        Section("Findings", [list(_findings(audit, scale))]),
    ]
    if audit.treatment:
        plot = Plot(
            lambda ax: draw_treatment(audit, ax),
            "Each dot is a bin of scores. The jump is the share who are compliers.",
            (8, 3.4),
        )
        sections.append(Section("Who was treated", [plot], page_only=True))
    if audit.counts is not None:
        plot = Plot(lambda ax: draw_counts(audit, ax), "A step or a spike at the threshold is bunching.", (8, 3.2))
        sections.append(Section("People around the threshold", [plot], page_only=True))
    sections.append(Section("Other bandwidths", lambda: _bandwidth_blocks(audit, scale), page_only=True))
    return Report(
        "Does the threshold help the people near it?",
        _answer(audit, scale),
        sections,
        _tone(audit),
        audit.warnings,
        brief=_brief(audit, scale),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=_TERMS,
    )


view_of.register(CutoffAudit, cutoff_view)
plot_of.register(CutoffAudit, draw_outcomes)


def _answer(audit: CutoffAudit, scale: Scale) -> str:
    change = f"being on the treated side changes {scale.name} by {scale.change(audit.outcome_change)}"
    if audit.verdict != "inconclusive" and not audit.withheld_by:
        sentences = [f"{audit.verdict.capitalize()} at the threshold: {change}."]
    elif audit.verdict == "harmful":
        sentences = [f"Harmful at face value, but {named(audit.withheld_by)} failed.", f"At the threshold, {change}."]
    elif audit.withheld_by and direction(audit.outcome_change, audit.good_outcome):
        sentences = [f"Inconclusive, because {named(audit.withheld_by)} failed.", f"At face value, {change}."]
    else:
        sentences = [f"Inconclusive at the threshold: {change}.", "Neither harm nor benefit can be excluded."]
    if _everyone_complies(audit):
        so = "" if audit.withheld_by else ", so that is the effect of the treatment itself"
        sentences.append(f"The rule was followed there{so}.")
    elif audit.among_compliers is not None:
        changes = "seems to change" if audit.withheld_by else "changes"
        sentences.append(
            f"Among those whose treatment the rule decided (compliers), "
            f"treatment {changes} it by {scale.change(audit.among_compliers)}."
        )
    elif audit.treatment:
        sentences.append("The effect among compliers cannot be told, since treatment does not clearly jump.")
    sentences.append(f"This speaks only of {_people(audit, 'near')}, not of the rule as a whole.")
    return " ".join(sentences)


def _brief(audit: CutoffAudit, scale: Scale) -> Brief:
    if audit.move_threshold is not None:
        next_step = (
            f"Consider moving the threshold {audit.move_threshold} a little, to treat "
            f"{'more' if audit.verdict == 'beneficial' else 'fewer'} people. On average that would help those who "
            "change sides. Costs are not counted, and these data cannot judge a large move."
        )
    elif audit.withheld_by:
        next_step = f"Do not move the threshold on this result alone: {named(audit.withheld_by)} failed."
    else:
        next_step = (
            "These data do not show whether moving the threshold a little would help, either way. Get more records, "
            "or randomise the treatment of people near it."
        )
    return Brief(
        tested=_tested(audit),
        compared_with=_compared_with(audit),
        who=_who(audit),
        harm=f"A {'fall' if scale.good_outcome else 'rise'} in {scale.measure}, caused by being on the treated side.",
        data=_data(audit),
        rests_on="People just above and just below the threshold are alike, apart from what the rule does.",
        next_step=next_step,
    )


def _tested(audit: CutoffAudit) -> str:
    treatment = audit.labels.arms[1] if audit.labels.arms else audit.naming.words_for(audit.treatment)
    which = "" if treatment is None else f" ({treatment})"
    return f"The rule in use, which calls for treatment{which} when {_side(audit, treated=True)}."


def _compared_with(audit: CutoffAudit) -> str:
    control = "" if audit.labels.arms is None else f" There the rule calls for {audit.labels.arms[0]}."
    return f"People just on the other side, where {_side(audit, treated=False)}.{control}"


def _who(audit: CutoffAudit) -> str:
    """Only a mean is known, so nobody is called unharmed."""
    people = _people(audit, "just above" if audit.treat == "above" else "at or just below")
    if audit.verdict == "harmful":
        lead = "If the two sides are alike, on average" if audit.withheld_by else "On average"
        return f"{lead}, {people}. A mean cannot show which of them fared worse."
    if audit.verdict == "beneficial":
        return f"On average, {people} gain. Some of them may still be harmed, which a mean cannot show."
    return f"Not known. These data neither show nor rule out harm to {people}."


def _people(audit: CutoffAudit, where: str) -> str:
    return f"people whose {audit.naming(audit.score).removeprefix('the ')} is {where} {score_text(audit.threshold)}"


def _everyone_complies(audit: CutoffAudit) -> bool:
    bins = audit.bins
    return audit.among_compliers is not None and bool((bins["share_treated"] == bins["treated_side"]).all())


def _data(audit: CutoffAudit) -> str:
    clusters = "" if audit.n_clusters is None else f", in {counted(audit.n_clusters, 'cluster')}"
    compared = (
        f"Of {audit.n:,} people, {audit.n_treated:,} on the treated side and {audit.n_untreated:,} on the other are "
        f"compared{clusters}: those within {score_text(audit.bandwidth, 3)} of the threshold, since people "
        "further from it are less alike."
    )
    missing = counted(audit.n_missing, "person", "people")
    if audit.n_no_treatment:
        lacking = f"the treatment is missing for {audit.n_no_treatment:,}"
        return f"{compared} Left out for lack of an outcome or a treatment: {missing} ({lacking})."
    return f"{compared} Left out for lack of an outcome: {missing}." if audit.n_missing else compared


def _findings(audit: CutoffAudit, scale: Scale) -> Iterator[str]:
    if audit.n_at_threshold:
        who = counted(audit.n_at_threshold, "person has", "people have")
        yield (
            f"A score of exactly {score_text(audit.threshold)}, which {who}, is on the "
            f"{'untreated' if audit.treat == 'above' else 'treated'} side. If that is wrong, pass a `threshold` "
            "halfway to the next lower score."
        )
    treated, untreated = (_mean(each, scale) for each in (audit.outcome_treated, audit.outcome_untreated))
    yield f"At the threshold, {scale.measure} is {treated} on the treated side and {untreated} on the other."
    if _everyone_complies(audit):
        yield "The share treated rises there from 0% to 100%."
    elif audit.treatment_change is not None:
        yield f"The share treated changes there by {points(audit.treatment_change)}."
    if audit.among_compliers is not None and not _everyone_complies(audit):
        yield "The side matters only to compliers, so their effect is the jump in the outcome over that in treatment."
    if audit.greatest_bias is None:
        yield "The interval is corrected for the bend of the outcome, so it is not centred on the estimate."
    else:
        bias = scale.size(float(f"{audit.greatest_bias:.2g}"))
        yield f"Scores are coarse, so the lines must bridge a gap. The interval allows for a bias of up to {bias}."
    if audit.score_scatter:
        yield (
            f"The means of single scores lie about {scale.size(float(f'{audit.score_scatter:.2g}'))} off a smooth "
            "curve, which is more than chance explains. The interval is widened for that."
        )


def _bandwidth_blocks(audit: CutoffAudit, scale: Scale) -> list[Block]:
    rows = audit.bandwidths
    if len(rows) < 2:
        return []
    caption = "A dot is an estimate, and a line its interval. A wider bandwidth has less noise and more bias."
    plot = Plot(lambda ax: draw_bandwidths(audit, scale, ax), caption, (8, 3.4))
    widths = [score_text(each, 3) + (" (used)" if each == audit.bandwidth else "") for each in rows["bandwidth"]]
    table = scale.table(rows.assign(bandwidth=widths), ["outcome_change", "low", "high"])
    ends = {end: f"{share_text(audit.level)} {end}" for end in ("low", "high")}
    why = (
        "The answer comes from the bandwidth that is marked as used. Others take in other people, so their figures "
        "differ. The check of stability asks whether a narrower one differs by more than chance explains."
    )
    return [why, plot, table.rename(columns={"outcome change": "change", **ends})]


def _side(audit: CutoffAudit, *, treated: bool) -> str:
    scores = side_words(TreatmentPolicy(audit.threshold, audit.treat), treated=treated)
    return f"{audit.naming(audit.score)} is {scores}"


def _mean(value: float, scale: Scale) -> str:
    """A line can end outside the range of a rate."""
    if scale.numeric:
        return fixed(value, f".{scale.decimals}f")
    return percent(value) if 0 <= value <= 1 else f"about {percent(min(max(value, 0), 1), 0)}"


def _tone(audit: CutoffAudit) -> Tone:
    if audit.verdict == "harmful":
        return "bad"
    return "good" if audit.verdict == "beneficial" and not audit.warnings else "caution"
