"""What every page about a simulated deployment says of its rule, its usual care, and who is harmed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from scm.errors import listing
from scm.opm.exact.wording import GROUPS_NAMED, in_percent, outcome_name, share_moves
from scm.opm.world.parts import ROUNDING
from scm.opm.world.truth import DeploymentEffects
from scm.report.numbers import exact, significant

COUPLINGS = {
    "monotone coupling": "The same luck decides a person's outcome with treatment and without it.",
    "independent coupling": "A person's luck with treatment says nothing of their luck without it.",
    "opposed coupling": "A person who is lucky with treatment is unlucky without it.",
}


def rule_tested(effects: DeploymentEffects | None) -> str:
    """Whom the policy treats, and whose treatment that changes. A result of an earlier release does not know."""
    if effects is None or effects.treat is None:
        return "Letting a threshold on the score decide who is treated."
    side = "above" if effects.treat == "above" else "at most"
    short = float(f"{effects.threshold:.6g}")
    threshold = exact(short) if short == effects.threshold else f"about {exact(short)}"
    moves = {"lose": effects.share_lost, "gain": effects.share_gained}
    changes = [f"{in_percent(share)} of people {verb} treatment" for verb, share in moves.items() if share > ROUNDING]
    result = " and ".join(changes) or "nobody's treatment changes"
    return f"Treating those whose score is {side} {threshold}, so that {result}."


def usual_care(effects: DeploymentEffects | None) -> str:
    """As in "the historic policy of treating everyone"."""
    if effects is None:
        return "the historic policy"
    share = effects.treated_after - effects.share_gained + effects.share_lost
    if share < ROUNDING:
        return "the historic policy of treating nobody"
    if share > 1 - ROUNDING:
        return "the historic policy of treating everyone"
    return f"the historic policy of treating {in_percent(share)} of people"


def measure_name(effects: DeploymentEffects) -> str:
    """What the mean of Y is."""
    if effects.good_outcome is None:
        return f"the mean outcome (higher is {effects.higher_is})"
    by_then = "" if effects.horizon is None else f" by time {exact(effects.horizon)}"
    return f"the share with {outcome_name(effects.good_outcome)}{by_then}"


def groups_harmed(effects: DeploymentEffects | None) -> str:
    """The groups and subgroups whose mean outcome gets worse, how many people they hold, and by how much."""
    if effects is None:
        return "This page does not measure that."
    sentences = []
    if effects.harmed_groups:
        rows = [row for row in effects.by_group if row["group"] in effects.harmed_groups]
        bands = " of the score, counted from 0 at the lowest" if effects.grouped_by == "score" else ""
        sentences.append(_harmed(effects, _named("Group", effects.harmed_groups) + bands, rows))
    if rows := [row for row in effects.subgroups if row["subgroup"] in effects.harmed_subgroups]:
        sentences.append(_harmed(effects, _named("Subgroup", effects.harmed_subgroups), rows))
    rows = [row for row in effects.by_group if row["verdict"] == "harmful"]
    if rows and not sentences:
        cells = [f"subgroup {row['subgroup']} of group {row['group']}" for row in rows]
        sentences.append(_harmed(effects, f"No whole group, but {listing(cells, 3)}", rows))
    beyond = " by more than simulation error" if effects.n else ""
    return " ".join(sentences) or f"No group's mean outcome gets worse{beyond}."


def harms_some(effects: DeploymentEffects) -> bool:
    """Whether the mean outcome gets worse in a group, in a subgroup, or in the people who are in both."""
    in_both = any(row["verdict"] == "harmful" for row in effects.by_group)
    return bool(effects.harmed_groups or effects.harmed_subgroups or in_both)


def _named(noun: str, names: Sequence[object]) -> str:
    return f"{noun}{'s' if len(names) > 1 else ''} {listing(names, GROUPS_NAMED)}"


def _harmed(effects: DeploymentEffects, who: str, rows: Sequence[dict[str, Any]]) -> str:
    share = sum(row["share"] for row in rows)
    without = sum(row["share"] * row["outcome_without"] for row in rows) / share
    after = sum(row["share"] * row["outcome_after"] for row in rows) / share
    moves = share_moves(without, after)
    if effects.good_outcome is None:
        moves = f"goes from {significant(without, 7)} to {significant(after, 7)}"
    why = {(True, False): " as people lose treatment", (False, True): " as people gain treatment"}
    cause = why.get((effects.share_lost > ROUNDING, effects.share_gained > ROUNDING), "")
    return f"{who} ({in_percent(share)} of people), where {measure_name(effects)} {moves}{cause}."
