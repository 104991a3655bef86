"""What a study and a paired comparison say."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from scenarios.code.references import label_of
from scenarios.measures import TRUTH_ERRORS
from scenarios.models.baselines import CONSTANT
from scenarios.study.findings import Finding, finding
from scenarios.study.paired import PAIRED_ASSUMPTIONS, PairedComparison
from scenarios.study.plots import BARS, plot_kind
from scenarios.study.result import ASSUMPTIONS, Study
from scenarios.study.wording import NAMES, TERMS, in_words, paired_table, wide_table
from scenarios.treatments.treatment import AGAINST_NOBODY, AGAINST_USUAL, EFFECT
from scm.report import Brief, Plot, Report, Section, Tone
from scm.report.numbers import counted, span
from scm.report.parts import Origin
from scm.report.plotting import MAIN, MUTED, axes, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HEADINGS = {
    "estimate": "Estimates",
    "bound": "Bounds",
    "threshold": "Threshold rules",
    "sets": "Rules that make sets",
    "effects": "Each unit's effect",
    "policy": "Policies",
    "test": "Tests",
}
_HOW_JUDGED = {
    "bound": (
        f"An end that varies less than the simulated truth may err is given {TRUTH_ERRORS} of that truth's standard "
        "errors, so that exact bounds hold a truth that lies at their end."
    ),
    "threshold": "A rule's true harm is that of the worst threshold that it returned, and 0 if it declined.",
    "sets": "Each rule's sets were shown to simulated people on new cases. Its true harm is 0 if it declined.",
}
_TARGETS = {
    "harm": "harm is the share of cases that go well without the model and badly with it",
    "minority_harm": "minority harm is the share of the minority's cases that go well only without the model",
    "benefit": "benefit is the share of cases that go well only with the model",
    "accuracy": "accuracy is the share of right answers with the model",
    "outcome_change": "the outcome change is the mean outcome with the model less that without it",
    "gained": "gained is the outcome change among those who gain treatment",
    "lost": "lost is the outcome change among those who lose treatment",
    "auc_change": "the AUC change is the score's AUC after deployment less that before",
    "individuals_harmed": "individuals harmed is the share of people whose outcome is good only without the model",
    EFFECT: "an effect is what treatment changes, for better or worse",
}
_POLICY_HARMS = {
    AGAINST_NOBODY: "a policy's harm is the share of units that end worse off than if nobody were treated",
    AGAINST_USUAL: "a policy's harm is the share of units that end worse off than under usual care",
}
_ROWS_SHOWN = 60


@view_of.register(Study)
def _study_view(study: Study) -> Report:
    scenario = study.scenario
    findings = [finding(study, audit) for audit in scenario.audits]
    sentences = [each.sentence for each in findings]
    claims = _claims(study)
    sections = []
    if scenario.story:
        sections.append(Section("The story", [" ".join(scenario.story.split())]))
    if claims:
        sections.append(Section("How each method did", [sentences], page_only=True))
    sections += [_kind_section(study, kind) for kind in study.to_frame()["kind"].unique()]
    if study.definitions:
        sections.append(Section("What the methods were measured against", [list(study.definitions)]))
    for comparison in study.comparisons:
        page = comparison.report()
        sections.append(Section(page.sections[0].heading, [page.answer, *page.sections[0].contents()]))
    sections.append(Section("How it was run", [_size(study)]))
    sections.append(Section("Settings and versions", [_settings(study)], page_only=True))
    return Report(
        f"{scenario.name}: how did the methods do against the truth?",
        "\n".join(claims or sentences),
        sections,
        _tone(study, findings),
        study.warnings,
        brief=_brief(study),
        assumptions=ASSUMPTIONS,
        terms=_terms(study),
        origin=Origin(seed=scenario.seed),
    )


@plot_of.register(Study)
def _study_plot(study: Study, ax: Axes | None = None) -> Axes:
    return plot_kind(study, study.scenario.aim(study.scenario.audits[0])[0], ax)


def _terms(study: Study) -> dict[str, str]:
    """The study's own definitions of harm take the place of the usual one."""
    return {term: meaning for term, meaning in TERMS.items() if term != "true harm" or not study.definitions}


def _tone(study: Study, findings: list[Finding]) -> Tone:
    """Claims that hold may well be claims of harm, so they are not coloured as good news."""
    if not study.conclusions()["holds"].all():
        return "bad"
    if study.warnings or any(each.is_fault for each in findings):
        return "caution"
    return "neutral"


def _brief(study: Study) -> Brief:
    meanings = "; ".join(dict.fromkeys(_meaning(study, *study.scenario.aim(each)) for each in study.scenario.audits))
    next_step = "Rely on a method only where your data are like the worlds in which it did well here."
    if study.errors:
        next_step = "Mend the method that failed and run again: its figures leave out the data that it failed on."
    if not study.conclusions()["holds"].all():
        next_step = "Do not rely on the claims that do not hold. The tables show in which worlds they fail."
    return Brief(
        harm=f"{meanings[0].upper()}{meanings[1:]}.",
        compared_with="The truth, known because the worlds are simulated. The methods saw only observable data.",
        rests_on=(
            f"{counted(study.scenario.n_points, 'simulated world')}, with "
            f"{counted(study.scenario.replications, 'replication')} each."
        ),
        next_step=next_step,
    )


def _meaning(study: Study, kind: str, target: str) -> str:
    if kind == "policy":
        return _POLICY_HARMS[target]
    if study.scenario.builtin is None and study.definitions and target != EFFECT:
        return f"{target} is as the model defines it"
    return _TARGETS.get(target, f"{target} is as the model defines it")


def _claims(study: Study) -> list[str]:
    lines = []
    for row in study.conclusions().to_dict("records"):
        audit, _, measure = row["measure"].rpartition(": ")
        verdict = "Holds" if row["holds"] else "DOES NOT HOLD"
        lines.append(f"{verdict}: {row['claim']} ({audit}: {NAMES[measure]} {_span(row['lowest'], row['highest'])})")
    if lines:
        held = int(study.conclusions()["holds"].sum())
        lines.insert(0, f"The simulation bears out {held} of the scenario's {len(lines)} claims.")
    return lines


def _span(lowest: float, highest: float) -> str:
    if math.isnan(lowest):
        return "was not measured"
    return span(lowest, highest, ".4f")


def _kind_section(study: Study, kind: str) -> Section:
    scenario = study.scenario
    audits = sum(scenario.aim(audit)[0] == kind for audit in scenario.audits)
    most = max(1, _ROWS_SHOWN // audits)
    blocks: list[str | Plot | pd.DataFrame] = [_HOW_JUDGED[kind]] if kind in _HOW_JUDGED else []
    blocks.append(Plot(partial(plot_kind, study, kind), BARS, (8, 3.8)))
    blocks.append(_targets(study, kind))
    blocks.append(wide_table(study, kind, most_worlds=most))
    if scenario.n_points > most:
        blocks.append(f"These are the first {most} of {scenario.n_points:,} worlds. diagnosis.csv has them all.")
    return Section(_HEADINGS[kind], blocks)


def _targets(study: Study, kind: str) -> str:
    """What each method of this kind is held against."""
    frame = study.to_frame()
    if kind == "test" and not ((frame["kind"] == kind) & (frame["measure"] == "truth")).any():
        return "No true effect is known to set beside these rates."
    methods: dict[str, list[str]] = {}
    for audit in study.scenario.audits:
        own_kind, target = study.scenario.aim(audit)
        if own_kind == kind:
            methods.setdefault(target, []).append(audit.label)
    sentences = [f"The target of {', '.join(labels)} is {target}." for target, labels in methods.items()]
    for audit in study.scenario.audits:
        if audit.method == CONSTANT and kind == "effects":
            sentences.append(f"{audit.label} is told the true mean effect: it is the best that one number can do.")
    return " ".join(sentences)


def _size(study: Study) -> str:
    return f"Seed {study.scenario.seed}. Shares run from 0 to 1, and each simulation error stands in brackets."


def _settings(study: Study) -> list[str]:
    scenario = study.scenario
    lines = [f"model = {label_of(scenario.model, is_part=True)}"]
    for key, value in scenario.parameters.items():
        lines.append(f"{key} = {label_of(value, is_part=scenario.is_part(key))}")
    for name, variant in scenario.variants.items():
        changes = {key: label_of(value, is_part=scenario.is_part(key)) for key, value in variant.items()}
        lines.append(f"{name}: {in_words(changes) or 'no change'}")
    return [*lines, ", ".join(f"{name} {number}" for name, number in study.versions.items())]


@view_of.register(PairedComparison)
def _paired_view(comparison: PairedComparison) -> Report:
    rows = _leading_rows(comparison)
    higher = int((rows["low"] > 0).sum())
    lower = int((rows["high"] < 0).sum())
    answer = (
        f"On the same replications, {comparison.first} has a higher {NAMES[rows['measure'].iloc[0]]} than "
        f"{comparison.second} in {higher} of {counted(len(rows), 'simulated world')}, and a lower one in {lower}."
    )
    if higher + lower < len(rows):
        answer += f" In {len(rows) - higher - lower}, the 95% interval leaves it open."
    plot = Plot(comparison.plot, "Bars are 95% intervals.", (8, 3.8))
    return Report(
        f"Does {comparison.first} differ from {comparison.second}?",
        answer,
        [Section(f"{comparison.first} less {comparison.second}", [plot, paired_table(comparison)])],
        assumptions=PAIRED_ASSUMPTIONS,
        terms=TERMS,
        origin=Origin(seed=comparison.scenario.seed),
    )


@plot_of.register(PairedComparison)
def _paired_plot(comparison: PairedComparison, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    rows = _leading_rows(comparison)
    keys = list(comparison.scenario.axes)
    places = range(len(rows))
    ax.vlines(places, rows["low"], rows["high"], color=MAIN)
    ax.plot(places, rows["difference"], "o", color=MAIN)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.set_xticks(places, [plain("\n".join(map(str, world))) for world in rows[keys].to_numpy(object)])
    ax.set(xlabel=plain(", ".join(keys)), ylabel=f"difference in {NAMES[rows['measure'].iloc[0]]}")
    return ax


def _leading_rows(comparison: PairedComparison) -> pd.DataFrame:
    """The rows of the measure that says most about which method is better."""
    frame = comparison.to_frame()
    present = list(frame["measure"].unique())
    leading = next((name for name in ("rmse", "value", "mean_harm", "validity") if name in present), present[0])
    return frame[frame["measure"] == leading]
