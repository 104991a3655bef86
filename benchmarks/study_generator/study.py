"""One whole simulated study: its table, the arguments that describe it to the audit, and its truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from study_generator.arguments import design_arguments, further_arguments, outcome_arguments
from study_generator.columns import as_datetimes, as_labels, irrelevant_columns
from study_generator.flags import EVENTS, draw_flags
from study_generator.outcomes import Law, censoring_times, draw_further, drops_out
from study_generator.people import draw_people, spell_score
from study_generator.populations import MET_PER_KEPT, chances_kept, some_of, target_mass, with_entry_criterion
from study_generator.truth import Truth

POPULATION = 100_000
_ROWS = {"400 to 900": (400, 900), "900 to 2,000": (900, 2_000), "2,000 to 4,000": (2_000, 4_001)}
_TARGET_ROWS = (300, 3_000)


@dataclass(frozen=True)
class Study:
    """`audit_opm(table, **arguments)` audits it. With `share`, the truth is that of the threshold in these rows."""

    flags: dict[str, str]
    table: pd.DataFrame
    arguments: dict[str, object]
    truth: Truth


def draw_study(seed, *, flags=None, rows=None):
    """The study of this seed. `flags` replaces its flags, and `rows` the number of people in its two arms."""
    flags = flags or draw_flags(seed)
    plan = np.random.default_rng([seed, 2])
    size = int(plan.integers(*_ROWS[flags["rows"]]))
    law = Law.draw(flags["outcome"], plan)
    also = draw_further(flags["also"], law, plan)

    rng = np.random.default_rng([seed, 3])
    met = (rows or size) * (1 if flags["weights"] == "none" else MET_PER_KEPT)
    people = with_entry_criterion(flags["target"], draw_people(flags, size, seed, rng, met), 0, rng)
    table = _table(flags, people, law, also, rng)
    irrelevant = irrelevant_columns(flags.get("irrelevant"), rng, len(table))
    table = table.assign(**irrelevant)
    if flags["weights"] != "none":
        chances = chances_kept(flags["weights"], people, table, law, plan)
        kept = rng.random(met) < chances
        table, people = table.assign(weight=1 / chances)[kept], some_of(people, kept)

    arguments = {"treatment": "arm", "sweep": 0} | outcome_arguments(law) | further_arguments(also)
    arguments |= design_arguments(flags, [*people.columns, *irrelevant])
    everyone, mass = _population(flags, size, seed, people, table, plan)
    audited = people, table
    if flags["target"] != "none":
        audited = _target(flags, everyone, mass, table[list(irrelevant)], rng)
        arguments["target"] = audited[1]
    policy, threshold = _policy(flags, *audited, plan)
    arguments |= policy
    if flags["margin"] == "yes":
        arguments["margin"] = round(plan.uniform(0.02, 0.15) * float(table["y"].clip(upper=_top(law)).std()), 4)

    if flags["arm labels"] == "third arm":
        table = _with_third_arm(table, people, rng)
    table = table.iloc[rng.permutation(len(table))].reset_index(drop=True)
    truth = Truth(everyone, mass, law, also, threshold, policy.get("treat", "above"), flags["blanks"])
    return Study(flags, table, arguments, truth)


def _top(law):
    """The highest value of the outcome column that is an amount, and not the code of a competing event."""
    return 1 if law.kind in EVENTS else None


def _population(flags, size, seed, people, table, plan):
    """Those for whom the answer is wanted, and the share of each. A target that names its sites has the study's."""
    rng = np.random.default_rng([seed, 4])
    sites = None
    if flags["target"] != "none" and flags["clusters"] == "confounder":
        weights = _weights(table)
        sites = some_of(people.clusters, rng.choice(len(table), POPULATION, p=weights / weights.sum()))
    everyone = draw_people(flags, size, seed, rng, POPULATION, population=True, sites=sites)
    if flags["target"] == "none":
        return everyone, np.full(POPULATION, 1 / POPULATION)
    mass = target_mass(flags, everyone, plan)
    return with_entry_criterion(flags["target"], everyone, plan.uniform(0.05, 0.25), rng), mass / mass.sum()


def _target(flags, everyone, mass, irrelevant, rng):
    """A sample of the target's people, and its table. Beside a study sampled by its columns, it has weights too."""
    n = rng.integers(*_TARGET_ROWS)
    weights = 2 + np.tanh(everyone.pull) if flags["weights"] == "by columns" else np.ones(len(mass))
    rows = rng.choice(len(mass), n, p=mass / weights / np.sum(mass / weights))
    people = some_of(everyone, rows)
    cells = _baseline(flags, people)
    for name, column in irrelevant.items():
        cells[name] = rng.normal(size=n) if column.dtype.kind == "f" else rng.choice(column.to_numpy(), n)
    if flags["weights"] == "by columns":
        cells["weight"] = weights[rows]
    if flags.get("arms") == "known chances":
        cells["chance"] = people.chance
    return people, pd.DataFrame(cells)


def _weights(table):
    return table["weight"].to_numpy() if "weight" in table else np.ones(len(table))


def _table(flags, people, law, also, rng):
    clusters = people.clusters
    treated = rng.random(len(people.score)) < people.chance if clusters.treated is None else clusters.treated
    cells = _baseline(flags, people)
    cells["arm"] = 1 * treated if flags["arm labels"] == "0 and 1" else np.where(treated, "drug", "placebo")
    cells |= _recorded(flags, people, law, treated, ("y", "time"), rng)
    for name, each in also.items():
        cells |= _recorded(flags, each.felt_by(people), each.law, treated, (name, f"{name}_time"), rng)
    if flags.get("arms") == "known chances":
        cells["chance"] = people.chance
    return pd.DataFrame(cells)


def _baseline(flags, people):
    """The cells that are known before treatment."""
    clusters = people.clusters
    cells = {name: column.cells() for name, column in people.columns.items()}
    cells["score"] = people.score
    if flags["clusters"] != "none":
        cells["site"] = as_labels("site")(clusters.code)
    if clusters.period is not None:
        cells["period"] = clusters.period + 1
    if flags.get("censoring") in ("by entry", "closing date"):
        cells["entered"] = as_datetimes(np.round(2_000 * people.entry))
    if flags["historic"] == "column":
        cells["usual"] = people.usual.astype(int)
    if flags["versus"] != "none":
        cells["old_score"] = people.rival
    if flags["by"] == "yes":
        cells["region"] = as_labels("region")(people.region)
    return cells


def _recorded(flags, people, law, treated, names, rng):
    """An outcome's columns, after censoring and dropout. `names` are those of the outcome and of any time."""
    if law.kind in EVENTS:
        time, code = law.events(people, treated, rng)
        lost = np.minimum(censoring_times(flags.get("censoring", "unrelated"), people, treated, rng), 3)
        columns = [np.where(time <= lost, code, 0), law.unit * np.minimum(time, lost)]
    else:
        columns = [law.values(people, treated, rng)]
    gone = drops_out(flags["dropout"], people, treated, rng)
    return {name: np.where(gone, np.nan, values) for name, values in zip(names, columns, strict=False)}


def _with_third_arm(table, people, rng):
    """More people like these, who would spoil the answer if they were counted: their outcomes are shuffled."""
    others = table.sample(frac=0.4, random_state=rng).assign(arm="other drug")
    others["y"] = rng.permutation(others["y"].to_numpy())
    if people.clusters.treated is not None:
        others["site"] = "other " + others["site"]
    return pd.concat([table, others])


def _policy(flags, people, table, plan):
    """The policy's arguments, and the threshold that they come to among these people."""
    if flags["rule"] == "plain trial":
        return {}, -np.inf
    arguments = {"score": "score", "treat": str(plan.choice(["above", "below"]))}
    if flags["policy"] == "threshold":
        threshold = round(float(spell_score(flags["score"], plan.uniform(-0.7, 0.7))), 3)
        return arguments | {"threshold": threshold}, threshold
    share = plan.uniform(0.25, 0.75)
    weights = _weights(table) / _weights(table).sum()
    if_blank = people.treated_if_blank(flags["blanks"])
    if (flags["blanks"], flags["historic"]) == ("usual", "given") and "arm" in table:
        if_blank = table["arm"].isin([1, "drug"]).to_numpy()
    levels, places = np.unique(people.score[~people.blank], return_inverse=True)
    below = np.cumsum(np.bincount(places, weights[~people.blank]))
    treated = weights @ (people.blank * if_blank) + (below if arguments["treat"] == "below" else below[-1] - below)
    return arguments | {"share": share}, levels[np.argmin(np.abs(treated - share))]
