"""What a method in a world with a treatment is measured against, in sentences that its result keeps."""

from __future__ import annotations

from scenarios.treatments.treatment import AGAINST_NOBODY, EFFECT, Treatment
from scm.errors import listing


def definitions(treatment: Treatment, kind: str, target: str) -> list[str]:
    """The sentences for a method with this aim."""
    if kind == "effects":
        return [_effect(treatment), *_new_units(treatment), *_OF_EFFECTS]
    if kind == "policy":
        return [*_of_policy(treatment, target), *_new_units(treatment)]
    if target == EFFECT:
        return [_effect(treatment), "The target effect is its mean when everyone is treated in place of nobody."]
    return []


_OF_EFFECTS = (
    "RMSE is against each new unit's own effect, its luck included, and bias is the mean prediction less the mean own "
    "effect.",
    "The RMSE floor comes from luck and hidden causes that no row shows, so no method gets below it but by simulation "
    "error, which the floor has too. The floor and the RMSE depend on how the model couples a unit's two outcomes, "
    "which no data can show. Bias, and the order of methods by RMSE, do not.",
)
_OF_REGRET = (
    "Regret is the value of giving each unit whichever level turns out better for it, its luck included, less the "
    "policy's value.",
    "The regret floor comes from luck and hidden causes that no row shows, so no policy gets below it but by "
    "simulation error, which the floor has too. The floor, regret and harm depend on how the model couples a unit's "
    "two outcomes, which no data can show. Value does not.",
)
_SPILLS_OVER = (
    "A unit's outcome depends on the treatment of others. Value and harm come from running each policy on a whole "
    "population. There is no regret, since no unit has a better level of its own."
)


def _effect(treatment: Treatment) -> str:
    better = treatment.better
    levels = f"from {_level(treatment, False)} to {_level(treatment, True)}"
    if treatment.acts_on_outcome:
        return f"A unit's effect is the change in {better.outcome} {levels}, whichever way is better."
    return f"A unit's effect is the change in {better.quantity} {levels}. {better.sentence}"


def _of_policy(treatment: Treatment, target: str) -> list[str]:
    before = "if nobody were treated" if target == AGAINST_NOBODY else "under usual care"
    return [
        f"A policy gives {_level(treatment, True)} where it says True, and {_level(treatment, False)} elsewhere.",
        treatment.better.sentence,
        f"Value is the mean of {treatment.better.quantity} under the policy.",
        f"With the target {target}, true harm is the share of units that end worse off than they would {before}.",
        *([_SPILLS_OVER] if treatment.spills_over else _OF_REGRET),
    ]


def _new_units(treatment: Treatment) -> list[str]:
    shown = f"only {listing(treatment.columns, 20)}" if treatment.columns else "nothing"
    return [
        f"Each replication tries the methods on {treatment.units:,} new units, whose rows show {shown}.",
        *treatment.notes,
    ]


def _level(treatment: Treatment, treated: bool) -> str:
    return f"{treatment.name} = {treatment.treated if treated else treatment.control!r}"
