"""The first box of a page about simulated studies: what was tested, and who is harmed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from scenarios.declarations import Audit
from scenarios.measures import TRUTH_ERRORS
from scenarios.scenario import Scenario
from scenarios.study.plots import alpha_at
from scenarios.study.result import Study
from scenarios.study.targets import Target, target_of
from scenarios.study.units import unit_of
from scenarios.study.wording import in_words, numbered
from scm.errors import listing
from scm.report import Brief
from scm.report.numbers import counted, exact, share_text, span

THE_TRUTH = "The truth, known because the worlds are simulated. A method sees only observable data."
NOT_MEASURED = "This page does not measure who is harmed."
RULES = ("threshold", "sets")
"""The kinds of method whose harm should stay within alpha."""

WORLDS = {
    "prediction-sets": "people who choose from a classifier's short list of labels",
    "deferral": "a classifier that hands its unsure cases to a person",
    "advice": "people who are shown a model's advice",
    "opm": "a score that comes to decide who is treated",
    "rollout": "a model that is switched on for some people",
    "overruling": "a person who may overrule a model's advice",
    "cutoff": "a threshold on a score that decides who is treated",
    "hold-out": "a treatment policy from which some people are held out",
    "graph": "random models of a causal graph",
}
_TASKS = {
    "threshold": "picks a threshold that is meant to keep harm within a limit",
    "sets": "makes short lists that are meant to keep harm within a limit",
    "policy": "chooses who is treated",
    "effects": "predicts what treatment does to each person",
}
_HARMS = ("harm", "minority_harm", "individuals_harmed")
_CHANGES = ("outcome_change", "lost", "gained", "among_compliers", "errors")
_MOST_HARMS = 2
_ROUNDING = 1e-9


def brief_of(study: Study) -> Brief:
    scenario = study.scenario
    next_step = "Rely on a method only where your data are like the worlds in which it did well here."
    if scenario.n_points == 1:
        next_step = "Before you rely on a method that did well here, run this again with settings like your own data."
    if scenario.lesson:
        next_step = " ".join(scenario.lesson.split())
    if study.errors:
        next_step = "Mend the method that failed and run again: its figures leave out the data that it failed on."
    if not study.conclusions()["holds"].all():
        next_step = "Do not rely on the claims that do not hold. The tables show in which worlds they fail."
    return Brief(
        story=" ".join(scenario.story.split()),
        tested=tested(scenario, [audit.label for audit in scenario.audits]) + _task(scenario) + _twins(scenario),
        compared_with=THE_TRUTH,
        who=_who(study),
        harm=what_harm_means(scenario, scenario.audits) + _limit(scenario),
        rests_on=f"{size_of(scenario.n_points, scenario.replications)} Real data may be unlike these.",
        next_step=next_step,
    )


def tested(scenario: Scenario, labels: Sequence[str]) -> str:
    """The methods, and what their worlds are about."""
    world = WORLDS.get(scenario.model) if isinstance(scenario.model, str) else None
    names = listing((f'"{label}"' for label in labels), 4)
    return f"The method{'s' if len(labels) > 1 else ''} {names}, on simulated studies of {world or 'your own model'}."


def _task(scenario: Scenario) -> str:
    """What the methods do, if all do one thing that their targets do not make plain."""
    kinds = {scenario.aim(audit)[0] for audit in scenario.audits}
    task = _TASKS.get(kinds.pop()) if len(kinds) == 1 else None
    return "" if task is None else f" {'Each' if len(scenario.audits) > 1 else 'It'} {task}."


def _twins(scenario: Scenario) -> str:
    """Two names for one rule, judged on different harms, would otherwise read as two rules."""
    for first, second in combinations(scenario.audits, 2):
        kind, target = scenario.aim(second)
        same = first.method == second.method
        if same and kind in RULES and target != scenario.aim(first)[1]:
            harm = target_of(scenario, kind, target).words
            return f' "{first.label}" and "{second.label}" are the same rule, but the second is judged on {harm}.'
    return ""


def size_of(worlds: int, replications: int) -> str:
    """How much was simulated."""
    each = " each" if worlds > 1 else ""
    return f"{counted(worlds, 'simulated world')}, with {counted(replications, 'replication')}{each}."


def of_whom(target: str) -> str:
    """What a harm is a share of."""
    return {"minority_harm": "of the minority's cases", "individuals_harmed": "of people"}.get(target, "of all cases")


def what_harm_means(scenario: Scenario, audits: Sequence[Audit]) -> str:
    """The harms that these methods aim at, if they aim at any."""
    aims = [scenario.aim(audit) for audit in audits]
    harms = list(dict.fromkeys(target_of(scenario, *aim) for aim in aims if _is_harm(*aim)))
    meanings = " ".join(map(_defined, harms[:_MOST_HARMS]))
    return meanings or "A worse result with the model or the treatment than without it."


def _defined(target: Target) -> str:
    return f"{target.words[0].upper()}{target.words[1:]} is {target.meaning}."


def _is_harm(kind: str, target: str) -> bool:
    return kind in (*RULES, "policy") or target in _HARMS


def _limit(scenario: Scenario) -> str:
    aims = [scenario.aim(audit) for audit in scenario.audits]
    scales = {target_of(scenario, kind, name).scale for kind, name in aims if kind in RULES}
    if not scales:
        return ""
    alphas = {alpha_at(scenario, world) for world in range(scenario.n_points)}
    known = [alpha for alpha in alphas if alpha is not None]
    if len(known) < len(alphas):
        return ""
    return f" The limit, alpha, is {span(min(known), max(known), exact if 'own harm' in scales else share_text)}."


def _who(study: Study) -> str:
    """The true harm that was measured: under the methods' own rules if they made any, or else in the world as it is."""
    frame, worlds = numbered(study)
    of_rules = frame[frame["measure"] == "mean_harm"]
    of_worlds = frame[(frame["measure"] == "truth") & frame["target"].isin(_HARMS)]
    harms = of_worlds if of_rules.empty else of_rules
    if harms.empty:
        return _on_average(study.scenario, frame)
    by_target = [rows for _, rows in harms.groupby("target", sort=False)][:_MOST_HARMS]
    clauses = [_harm_clause(study.scenario, rows, worlds) for rows in by_target]
    return f"In simulation, {'; '.join(clauses)}."


def _harm_clause(scenario: Scenario, rows: pd.DataFrame, worlds: list[dict[str, object]]) -> str:
    place = int(rows["value"].argmax())
    worst = rows.iloc[place]
    target = target_of(scenario, worst["kind"], worst["target"])
    unit = unit_of(worst["measure"], target.scale, rows)
    whom = f" {of_whom(worst['target'])}" if unit.scale == "share" else ""
    if worst["measure"] == "truth":
        by_world = ", depending on the world" if rows["value"].map(unit.number).nunique() > 1 else ""
        return f"true {target.words} is {unit.span(rows['value'].min(), worst['value'])}{whom}{by_world}"
    if not worst["value"]:
        return f"no method caused any {target.words}"
    where = f" ({in_words(worlds[rows.index[place]])})" if len(worlds) > 1 else ""
    verb = "reaches" if len(rows) > 1 else "is"
    return f'mean {target.words} {verb} {unit.text(worst["value"])}{whom} under the method "{worst["audit"]}"{where}'


def _on_average(scenario: Scenario, frame: pd.DataFrame) -> str:
    """The true changes in a mean, where methods aim at them."""
    clauses = []
    for name in _CHANGES:
        rows = frame[(frame["measure"] == "truth") & (frame["target"] == name)]
        if not rows.empty:
            target = target_of(scenario, "estimate", name)
            change = unit_of("truth", target.scale, rows).span(rows["value"].min(), rows["value"].max())
            clauses.append(f"{target.words} is {change}")
    if not clauses:
        return NOT_MEASURED
    where = " at the threshold" if scenario.model == "cutoff" else ""
    good = _good_direction(scenario)
    way = "" if good is None else f" A rise is {'good' if good > 0 else 'bad'}."
    changes = frame[(frame["measure"] == "truth") & (frame["target"] == "outcome_change")]
    lead = ""
    if good is not None and len(changes):
        gains = good * changes["value"]
        noise = TRUTH_ERRORS * changes["simulation_error"].fillna(0) + _ROUNDING
        if (gains > noise).all():
            lead = f"On average{where}, people fare better, though some may not. "
        elif (gains < -noise).all():
            lead = f"On average{where}, people fare worse. "
    limit = "" if lead else " These are averages, which cannot show who fares worse."
    return f"{lead}In truth{where}, {'; '.join(clauses)}.{way}{limit}"


def _good_direction(scenario: Scenario) -> int | None:
    """1 if a rise in the outcome is good and -1 if it is bad, where a built-in model says the same in every world."""
    if scenario.model in ("rollout", "cutoff", "hold-out", "overruling"):
        return -1
    if scenario.model != "opm":
        return None
    ways = set()
    for given in map(scenario.parameters_at, range(scenario.n_points)):
        if given.get("treatment_model") is not None:
            return None
        ways.add(given["higher_is"] == "better" if given.get("higher_is") else given.get("good_outcome", 1) == 1)
    if len(ways) != 1:
        return None
    return 1 if ways.pop() else -1
