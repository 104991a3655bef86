"""The tables that a study of an OPM would collect. They hold no noise and no counterfactual."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scm.errors import check_count, check_share
from scm.node import Node
from scm.noise import Uniform
from scm.opm.model import MAX_PATIENTS, OPMModel
from scm.opm.quantities import quantity
from scm.worlds import World

if TYPE_CHECKING:
    import pandas as pd


def _recorded(model: OPMModel, world: World, *extra: str) -> pd.DataFrame:
    subgroup = [] if model.p_subgroup is None else ["subgroup"]
    frame = world.to_frame(["x", *subgroup, "score", *extra, "treatment", "outcome"])
    return frame.astype({name: int for name in frame if frame[name].dtype == bool})


def simulate_trial(
    model: OPMModel, n: int, *, propensity: Any = 0.5, missing: float = 0, seed: int = 0
) -> pd.DataFrame:
    """A trial that randomises treatment among `n` people of the historic population.

    `propensity` is the chance of treatment: a number, a list by group or a function of `x`. `missing` is the share of
    outcomes lost at random. The columns are `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`,
    `usual` (what the historic policy would have chosen), `treatment`, `outcome` and `propensity`.
    """
    check_count("The number of patients", n, high=MAX_PATIENTS)
    check_share("missing", missing, "[)")
    chance = quantity("propensity", propensity, model.groups, model._subgroups.shape[1])
    trial = model.before.do(treatment=Node(lambda x, subgroup, u: u < chance(x, subgroup), Uniform()))
    world = trial.run(trial.draw(n, seed))
    frame = _recorded(model, world, "usual").assign(propensity=chance(world["x"], world["subgroup"]))
    if missing:
        frame["outcome"] = frame["outcome"].mask(world.units.noise("lost", Uniform()) < missing)
    return frame


def simulate_logs(model: OPMModel, n: int, *, n_after: int | None = None, seed: int = 0) -> pd.DataFrame:
    """Records of `n` people before deployment, and of as many other people (or `n_after`) after it.

    The columns are `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`, `treatment`, `outcome` and
    `period`, which is "before" or "after".
    """
    import pandas as pd

    n_after = n if n_after is None else n_after
    check_count("The number of patients", n, high=MAX_PATIENTS)
    check_count("n_after", n_after, high=MAX_PATIENTS)
    before = model.before.run(model.before.draw(n, seed))
    after = model.after.run(model.after.draw(n_after, seed, start=n))
    return pd.concat([_recorded(model, before).assign(period="before"), _recorded(model, after).assign(period="after")])
