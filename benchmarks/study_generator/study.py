"""One whole simulated study: its table, the arguments that describe it to the audit, and its truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from study_generator.columns import as_datetimes, as_labels, irrelevant_columns
from study_generator.flags import EVENTS, draw_flags
from study_generator.outcomes import Law, censoring_times, drops_out
from study_generator.people import draw_people, spell_score
from study_generator.truth import Truth

POPULATION = 100_000
_ROWS = {"400 to 900": (400, 900), "900 to 2,000": (900, 2_000), "2,000 to 4,000": (2_000, 4_001)}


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

    rng = np.random.default_rng([seed, 3])
    people = draw_people(flags, size, seed, rng, rows or size)
    table = _table(flags, people, law, rng)
    irrelevant = irrelevant_columns(flags.get("irrelevant"), rng, len(table))
    table = table.assign(**irrelevant)

    policy, threshold = _policy(flags, people.score, plan)
    arguments = {"treatment": "arm", "score": "score", "sweep": 0, **policy}
    arguments |= _outcome_arguments(law)
    arguments |= _design_arguments(flags, [*people.columns, *irrelevant])
    if flags["margin"] == "yes":
        arguments["margin"] = round(plan.uniform(0.02, 0.15) * float(table["y"].clip(upper=_top(law)).std()), 4)

    if flags["arm labels"] == "third arm":
        table = _with_third_arm(table, people, rng)
    table = table.iloc[rng.permutation(len(table))].reset_index(drop=True)
    everyone = draw_people(flags, size, seed, np.random.default_rng([seed, 4]), POPULATION, population=True)
    return Study(flags, table, arguments, Truth.of(everyone, law, threshold, policy["treat"]))


def _top(law):
    """The highest value of the outcome column that is an amount, and not the code of a competing event."""
    return 1 if law.kind in EVENTS else None


def _table(flags, people, law, rng):
    clusters = people.clusters
    treated = rng.random(len(people.score)) < people.chance if clusters.treated is None else clusters.treated
    cells = {name: column.cells() for name, column in people.columns.items()}
    cells["arm"] = 1 * treated if flags["arm labels"] == "0 and 1" else np.where(treated, "drug", "placebo")
    cells["score"] = people.score
    cells |= _recorded(flags, people, law, treated, rng)
    if flags["clusters"] != "none":
        cells["site"] = as_labels("site")(clusters.code)
    if clusters.period is not None:
        cells["period"] = clusters.period + 1
    if flags.get("censoring") in ("by entry", "closing date"):
        cells["entered"] = as_datetimes(np.round(2_000 * people.entry))
    if flags.get("arms") == "known chances":
        cells["chance"] = people.chance
    if flags["historic"] == "column":
        cells["usual"] = people.usual.astype(int)
    if flags["versus"] != "none":
        cells["old_score"] = people.rival
    if flags["by"] == "yes":
        cells["region"] = as_labels("region")(people.region)
    return pd.DataFrame(cells)


def _recorded(flags, people, law, treated, rng):
    """The outcome's columns, after censoring and dropout."""
    if law.kind in EVENTS:
        time, code = law.events(people, treated, rng)
        lost = np.minimum(censoring_times(flags["censoring"], people, treated, rng), 3)
        columns = {"y": np.where(time <= lost, code, 0), "time": law.unit * np.minimum(time, lost)}
    else:
        columns = {"y": law.values(people, treated, rng)}
    gone = drops_out(flags["dropout"], people, treated, rng)
    return {name: np.where(gone, np.nan, values) for name, values in columns.items()}


def _with_third_arm(table, people, rng):
    """More people like these, who would spoil the answer if they were counted: their outcomes are shuffled."""
    others = table.sample(frac=0.4, random_state=rng).assign(arm="other drug")
    others["y"] = rng.permutation(others["y"].to_numpy())
    if people.clusters.treated is not None:
        others["site"] = "other " + others["site"]
    return pd.concat([table, others])


def _policy(flags, score, plan):
    """The policy's arguments, and the threshold that they come to."""
    treat = str(plan.choice(["above", "below"]))
    if flags["policy"] == "threshold":
        threshold = round(float(spell_score(flags["score"], plan.uniform(-0.7, 0.7))), 3)
        return {"treat": treat, "threshold": threshold}, threshold
    share = plan.uniform(0.25, 0.75)
    levels, counts = np.unique(score, return_counts=True)
    below = np.cumsum(counts) / len(score)
    treated = below if treat == "below" else 1 - below
    return {"treat": treat, "share": share}, levels[np.argmin(np.abs(treated - share))]


def _outcome_arguments(law):
    if law.kind in ("number", "count"):
        return {"outcome": "y", "higher_is": "better" if law.good else "worse"}
    arguments = {"outcome": "y", "good_outcome": law.good}
    if law.kind in EVENTS:
        arguments |= {"time": "time", "horizon": law.unit}
    if law.kind in ("competing", "good competing"):
        arguments |= {"event": 1, "competing": [2]}
    if law.kind == "good competing":
        arguments["competing_is"] = "good"
    return arguments


def _design_arguments(flags, columns):
    arguments = {"historic": "usual" if flags["historic"] == "column" else flags["historic"]}
    if flags["arm labels"] != "0 and 1":
        arguments |= {"treated": "drug", "control": "placebo"}
    if flags["clusters"] != "none":
        arguments["cluster"] = "site"
    if flags.get("arms") == "known chances":
        arguments["propensity"] = "chance"
    if flags["versus"] != "none":
        arguments["versus"] = "old_score"
    if flags["by"] == "yes":
        arguments["by"] = "region"
    if flags["adjustment"] == "none":
        return arguments
    named = list(columns)
    if flags["clusters"] == "confounder":
        named.append("site")
    if flags["clusters"] == "wedge":
        named.append("period")
    if flags.get("censoring") in ("by entry", "closing date"):
        named.append("entered")
    arguments[flags["adjustment"]] = named
    arguments["categorical"] = [name for name in named if name in ("diagnosis", "period")]
    return arguments
