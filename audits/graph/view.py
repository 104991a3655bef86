"""An audit of a graph as a summary and a page."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from audits.graph.claims import joined
from audits.graph.drawing import graph_plot
from audits.graph.plots import plot_means
from audits.graph.result import GraphAudit
from audits.graph.scale import AMOUNTS
from audits.graph.wording import claims, mean_decimals, opening, question, step_words
from scm.bounds.ranges import Bounds
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import in_points, percent, share_text, span
from scm.report.parts import Origin
from scm.result import view_of

_TERMS = {
    "bounds": "The least and the most that the data and the assumptions allow. More of the same data would not close "
    "the gap, because nobody is seen both with and without the treatment.",
    "sharp": "As narrow as can be: each end is the true value in some world that fits the data and the assumptions.",
    "hidden cause": "Something unmeasured that affects two things in the graph at once.",
    "monotone": "The assumption that a cause moves its effect in only one direction, for every single person.",
    "witness": "A complete simulated world that gives the same table as the data, and has the harm at one end.",
    "resample": "One of many random redraws of the data, which show how far chance could move the bounds.",
    "closed form": "Given by a formula, with no search.",
    "linear programme": "An exact search through all the mixes of kinds of people that fit the data.",
    "polynomial programme": "A search through the mixes of kinds of people that fit the data, where some of their "
    "traits must be independent.",
    "mean loss": "How much worse off people end, on average. Those who end no worse count as 0, so one person's gain "
    "does not offset another's loss. The mean gain is its mirror image.",
}


@view_of.register(GraphAudit)
def _view(audit: GraphAudit) -> Report:
    answer, brief, tone = opening(audit)
    sections = [
        Section("What the graph claims", lambda: list(_graph(audit))),
        Section("What each assumption bought", _steps(audit)),
    ]
    if not audit.falsified:
        sections.insert(0, Section("What the data allow", _bounds(audit)))
    if audit.harm is not None and audit.harm.low < audit.harm.high:
        sections.append(Section("Two worlds that no data can tell apart", [_witnesses(audit)], page_only=True))
    return Report(
        title=question(audit),
        answer=answer,
        sections=sections,
        tone=tone,
        warnings=audit.warnings,
        brief=brief,
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=_TERMS,
        origin=Origin(seed=audit.seed),
    )


def _graph(audit: GraphAudit) -> Iterator[Block]:
    setup = audit._setup
    marked = ((setup.treatment, "treatment"), (setup.outcome, "outcome"))
    roles = {name: role for name, role in marked if name is not None}
    plot = graph_plot(audit.graph, roles, [each.edge for each in setup.monotone], audit.naming)
    yield plot or "The graph is too large to draw."
    if setup.monotone:
        clauses = "; and that ".join(each.clause for each in setup.monotone)
        yield f"For every single person, it is assumed that {clauses}."
    if setup.latent:
        yield (
            f"What the graph marks as unmeasured ({joined(setup.latent, repr, 'and')}) has no box. A path through it "
            "counts as an arrow, and its effects share a hidden cause."
        )
    for introduction, sentences in claims(audit):
        yield introduction
        yield sentences
    yield "Data can contradict such claims, but never confirm them."


def _cell(audit: GraphAudit, name: str, bounds: Bounds | None) -> str:
    if bounds is None:
        return "-"
    if audit.terms.unit and name in ("effect", *AMOUNTS):
        return span(*bounds, f"{'+' if name == 'effect' else ''}.{mean_decimals(audit)}f")
    if name == "effect":
        return span(*bounds, in_points) + " points"
    return span(*bounds, ".2%")


def _bounds(audit: GraphAudit) -> list[Block]:
    terms = audit._setup.terms
    counted = terms.counted if terms.unit else f"the rate of {terms.counted}"
    labels = {"harm": "harmed", "benefit": "helped", "effect": f"change in {counted}"}
    labels |= {"expected_harm": "mean loss", "expected_benefit": "mean gain"}
    rows = []
    for name, bounds in audit.bounds.items():
        row = {"quantity": labels[name], "bounds": _cell(audit, name, bounds)}
        if audit.intervals:
            row[f"{share_text(audit.level)} interval"] = _cell(audit, name, audit.intervals[name])
        if not audit.sharp:
            row["reached by a world"] = _cell(audit, name, audit.inner[name])
        rows.append(row)
    sentences = ["The bounds are sharp."]
    if not audit.sharp:
        sentences = [
            "The bounds hold, but not all are shown to be the narrowest. The last column has what was reached by "
            "simulated worlds that fit the data and the assumptions."
        ]
    if terms.unit:
        sentences.insert(0, f"The means are in {terms.unit}, where higher is {terms.higher_is}.")
    if audit.share_changed is not None and 0 < audit.share_changed < 1:
        sentences.append(f"Treatment changes for at most {percent(audit.share_changed)}, and no others are affected.")
    return [pd.DataFrame(rows), " ".join([*sentences, f"Method: {audit.method}."]), *_bound_plots(audit)]


def _bound_plots(audit: GraphAudit) -> Iterator[Plot]:
    """There are none if every figure is 0."""
    if not any(map(any, [*audit.bounds.values(), *audit.intervals.values()])):
        return
    chance = ", and chance adds the thin lines" if audit.intervals else ""
    caption = f"Each bar shows a pair of bounds. The truth can lie anywhere in it{chance}."
    yield Plot(audit.plot, caption, (8.0, 2.4 if audit.terms.unit else 3.2))
    if audit.terms.unit:
        yield Plot(partial(plot_means, audit), "The same for how far people's outcomes move.", (8.0, 3.2))


def _steps(audit: GraphAudit) -> list[Block]:
    rows = []
    width = None
    for step in audit.steps:
        row = {"assuming": step_words(audit, step.assumed), "harmed": "contradicted", "narrower by": "-"}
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
        f"{more} In Python, the `witnesses` that `audit_graph` returns are models that you can run and plot."
    )
