"""What a study says."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from scenarios.code.references import label_of
from scenarios.declarations import Audit
from scenarios.measures import TRUTH_ERRORS
from scenarios.models.baselines import CONSTANT
from scenarios.study.brief import brief_of
from scenarios.study.claims import claims_of, verdict_on
from scenarios.study.findings import Finding, finding
from scenarios.study.plots import caption_for, has_a_picture, plot_audits
from scenarios.study.result import ASSUMPTIONS, Study
from scenarios.study.targets import target_of
from scenarios.study.wording import BRACKETS, in_words, scale_of, terms_for, wide_table
from scm.report import Block, Plot, Report, Section, Tone
from scm.report.parts import Origin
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
        "The simulated truth has an error of its own. Where an end of the bounds varies less than that, it may miss "
        f"by {TRUTH_ERRORS} of the truth's standard errors, so that exact bounds hold a truth that lies at their end."
    ),
    "threshold": "A rule's true harm is that of the worst threshold that it returned, and 0 if it declined.",
    "sets": "Each rule's sets were shown to simulated people on new cases. Its true harm is 0 if it declined.",
}
_ROWS_SHOWN = 60
_FINDINGS_IN_ANSWER = 4


@view_of.register(Study)
def _study_view(study: Study) -> Report:
    scenario = study.scenario
    findings = [finding(study, audit) for audit in scenario.audits]
    claims = claims_of(study)
    sections = []
    if claims:
        sections.append(Section("The claims", [[claim.line for claim in claims]]))
    if claims or len(findings) > _FINDINGS_IN_ANSWER:
        sentences = [each.sentence for each in findings]
        sections.append(Section("How each method did", [sentences], page_only=bool(claims)))
    sections += [_kind_section(study, kind) for kind in study.to_frame()["kind"].unique()]
    if study.definitions:
        sections.append(Section("What the methods were measured against", [list(study.definitions)]))
    for comparison in study.comparisons:
        page = comparison.report()
        sections.append(Section(page.sections[0].heading, [page.answer, *page.sections[0].contents()]))
    sections.append(Section("How it was run", [f"Seed {scenario.seed}. {BRACKETS}"]))
    sections.append(Section("Settings and versions", [_settings(study)], page_only=True))
    return Report(
        f"{scenario.name}: how did the methods do against the truth?",
        verdict_on(claims) if claims else _answer(findings),
        sections,
        _tone(study, findings),
        study.warnings,
        brief=brief_of(study),
        assumptions=ASSUMPTIONS,
        terms=_terms(study),
        origin=Origin(seed=scenario.seed),
    )


@plot_of.register(Study)
def _study_plot(study: Study, ax: Axes | None = None) -> Axes:
    kind = study.scenario.aim(study.scenario.audits[0])[0]
    return plot_audits(study, _by_unit(study, kind)[0], ax)


def _answer(findings: list[Finding]) -> str:
    """Of many findings, faults come first."""
    if len(findings) <= _FINDINGS_IN_ANSWER:
        return "\n".join(each.sentence for each in findings)
    ranked = sorted(findings, key=lambda each: not each.is_fault)
    shown = [each.sentence for each in ranked[: _FINDINGS_IN_ANSWER - 1]]
    others = ranked[len(shown) :]
    faults = sum(each.is_fault for each in others)
    rest = f"The other {len(others)} methods are below" + (f", {faults} of them with a fault." if faults else ".")
    return "\n".join([*shown, rest])


def _terms(study: Study) -> dict[str, str]:
    """The study's own definitions of harm take the place of the usual one."""
    terms = terms_for(study.to_frame()["measure"])
    return {term: meaning for term, meaning in terms.items() if term != "true harm" or not study.definitions}


def _tone(study: Study, findings: list[Finding]) -> Tone:
    """Claims that hold may well be claims of harm, so they are not coloured as good news."""
    if not study.conclusions()["holds"].all():
        return "bad"
    if study.warnings or any(each.is_fault for each in findings):
        return "caution"
    return "neutral"


def _by_unit(study: Study, kind: str) -> list[list[Audit]]:
    """The audits of one kind, in groups whose figures can share an axis and a column."""
    groups: dict[str, list[Audit]] = {}
    for audit in study.scenario.audits:
        if study.scenario.aim(audit)[0] == kind:
            groups.setdefault(scale_of(study.scenario, audit.label), []).append(audit)
    return list(groups.values())


def _kind_section(study: Study, kind: str) -> Section:
    worlds = study.scenario.n_points
    blocks: list[Block] = [_HOW_JUDGED[kind]] if kind in _HOW_JUDGED else []
    for audits in _by_unit(study, kind):
        most = max(1, _ROWS_SHOWN // len(audits))
        blocks.append(_targets(study, kind, audits))
        if has_a_picture(study, audits):
            blocks.append(Plot(partial(plot_audits, study, audits), caption_for(study), (8, 3.8)))
        blocks.append(wide_table(study, kind, most_worlds=most, in_units_of=[audit.label for audit in audits]))
        if worlds > most:
            blocks.append(f"These are the first {most} of {worlds:,} worlds. diagnosis.csv has them all.")
    return Section(_HEADINGS[kind], blocks)


def _targets(study: Study, kind: str, audits: list[Audit]) -> list[str]:
    """What each of these methods is held against."""
    frame = study.to_frame()
    if kind == "test" and not ((frame["kind"] == kind) & (frame["measure"] == "truth")).any():
        return ["No true effect is known to set beside these rates."]
    methods: dict[str, list[str]] = {}
    for audit in audits:
        methods.setdefault(study.scenario.aim(audit)[1], []).append(audit.label)
    sentences = []
    for name, labels in methods.items():
        target = target_of(study.scenario, kind, name)
        meaning = f": {target.meaning}" if study.scenario.builtin is not None else ""
        whose = " and of ".join(f'"{label}"' for label in labels)
        sentences.append(f"The target of {whose} is {target.words}{meaning}.")
    for audit in audits:
        if audit.method == CONSTANT:
            sentences.append(f"{audit.label} is told the true mean effect: it is the best that one number can do.")
    return sentences


def _settings(study: Study) -> list[str]:
    scenario = study.scenario
    lines = [f"model = {label_of(scenario.model, is_part=True)}"]
    for key, value in scenario.parameters.items():
        lines.append(f"{key} = {label_of(value, is_part=scenario.is_part(key))}")
    for name, variant in scenario.variants.items():
        changes = {key: label_of(value, is_part=scenario.is_part(key)) for key, value in variant.items()}
        lines.append(f"{name}: {in_words(changes) or 'no change'}")
    return [*lines, ", ".join(f"{name} {number}" for name, number in study.versions.items())]
