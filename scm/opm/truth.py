"""What a deployment really does, which only a model of the world can tell."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from scm import plotting
from scm.errors import InputError, check_count
from scm.opm import metrics
from scm.opm.model import MAX_PATIENTS, OPMModel
from scm.opm.policy import treats
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

ROUNDING = 1e-12
SCORE_GROUPS = 5


@dataclass(frozen=True, repr=False, eq=False)
class DeploymentEffects(Result):
    """What `true_effects` returns. An outcome is P(Y = 1), whether Y = 1 is good or bad.

    `outcome_change` is what the policy causes, `outcome_after - outcome_without`. It differs from
    `outcome_after - outcome_before`, which logs would show, when features shift. `harmed_groups` and
    `harmed_subgroups` compare means; `individuals_harmed` counts people, and depends on the `coupling`.
    `n` is None, and `standard_error` (that of `outcome_change`) is 0, when nothing had to be simulated.
    """

    auc_before: float | None
    auc_after: float | None
    calibration_error_before: float | None
    calibration_error_after: float | None
    outcome_before: float
    outcome_without: float
    outcome_after: float
    outcome_change: float
    standard_error: float
    treated_before: float
    treated_after: float
    individuals_harmed: float
    individuals_helped: float
    harmed_groups: tuple[Any, ...]
    harmed_subgroups: tuple[int, ...]
    threshold: float
    good_outcome: int
    coupling: str
    n: int | None
    by_group: tuple[dict[str, Any], ...]

    @property
    def self_fulfilling(self) -> bool | None:
        """Whether AUC stays or rises. None when either AUC does not exist."""
        if self.auc_before is None or self.auc_after is None:
            return None
        return self.auc_after >= self.auc_before - ROUNDING

    @property
    def on_average(self) -> str:
        """The verdict on the mean outcome over everyone: harmful, beneficial or unchanged."""
        return _verdict(self.outcome_change, self.standard_error, self.good_outcome)

    def summary(self) -> str:
        before, after = ("none" if auc is None else f"{auc:.4f}" for auc in (self.auc_before, self.auc_after))
        source = f"From {self.n:,} simulated people" if self.n else "Computed from the groups, without simulation"
        return (
            f"Deployment is {self.on_average} on average: P(Y = 1) is {self.outcome_after:.4f} with it and "
            f"{self.outcome_without:.4f} without. AUC goes from {before} to {after}.\n"
            f"Groups harmed: {', '.join(map(str, self.harmed_groups)) or 'none'}. "
            f"Subgroups harmed: {', '.join(map(str, self.harmed_subgroups)) or 'none'}.\n"
            f"Under the {self.coupling} coupling {self.individuals_harmed:.2%} of people are harmed and "
            f"{self.individuals_helped:.2%} helped. {source}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values."""
        derived = {"self_fulfilling": self.self_fulfilling, "on_average": self.on_average}
        return {each.name: getattr(self, each.name) for each in fields(self)} | derived

    def to_frame(self) -> pd.DataFrame:
        """One row for each group and subgroup that has people after deployment."""
        import pandas as pd

        return pd.DataFrame(self.by_group)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The change in P(Y = 1) in each group."""
        ax, rows = plotting.axes(ax), self.by_group
        split = any(row["subgroup"] for row in rows)
        names = [plotting.plain(f"{row['group']}, {row['subgroup']}" if split else row["group"]) for row in rows]
        colours = [plotting.HARM if row["verdict"] == "harmful" else plotting.SAFE for row in rows]
        ax.bar(names, [row["outcome_change"] for row in rows], color=colours)
        ax.axhline(0, color=plotting.MUTED, linewidth=0.8)
        ax.set(xlabel="Group, subgroup" if split else "Group", ylabel="Change in P(Y = 1) (harm in red)")
        return ax


def _verdict(change: float, standard_error: float, good_outcome: int) -> str:
    if abs(change) <= max(3 * standard_error, ROUNDING):
        return "unchanged"
    return "beneficial" if (change > 0) == bool(good_outcome) else "harmful"


class _People:
    """Weighted kinds of people with their chances: every group and subgroup, or else `n` simulated features."""

    def __init__(self, model: OPMModel, shifted: bool, n: int, seed: int) -> None:
        self.simulated = model.groups is None
        if self.simulated:
            source = model.without if shifted else model.before
            world = source.run(source.draw(n, seed))
            self.x, self.subgroup, self.weights = world["x"], world["subgroup"], np.full(n, 1 / n)
        else:
            shares = (model._shares[shifted][:, None] * model._subgroups).astype(float)
            self.x, self.subgroup = np.nonzero(shares)
            self.weights = shares[self.x, self.subgroup]
        self.score = world["score"] if self.simulated else model._scorer(self.x, 0)
        self.untreated, self.treated, self.usual = (each(self.x, self.subgroup) for each in model._chances)
        self.moved = float(model._adherence) * (treats(self.score, model.cutoff, model.treat) - self.usual)
        self.risk = (1 - self.usual) * self.untreated + self.usual * self.treated
        self.deployed_risk = (1 - self.usual - self.moved) * self.untreated + (self.usual + self.moved) * self.treated
        self.change = self.moved * (self.treated - self.untreated)

    def mean(self, values: np.ndarray, rows: Any = slice(None)) -> float:
        return float(np.average(values[rows], weights=self.weights[rows]))

    def effect(self, rows: Any = slice(None)) -> tuple[float, float]:
        """The change in P(Y = 1) among `rows`, and its standard error."""
        values = self.change[rows]
        return self.mean(self.change, rows), float(values.std() / np.sqrt(len(values))) if self.simulated else 0.0

    def accuracy(self, risk: np.ndarray) -> tuple[float | None, float | None]:
        bands = metrics.score_bands(self.score, metrics.CALIBRATION_BANDS if self.simulated else len(self.score))
        error = metrics.calibration_error(self.score, risk, self.weights, bands)
        return metrics.weighted_auc(self.score, risk, self.weights), error

    def switched(self, coupling: str, to_one: bool) -> float:
        """The share of people whose outcome the policy turns from 0 into 1, or from 1 into 0."""
        old = np.where(self.moved > 0, self.untreated, self.treated)
        new = np.where(self.moved > 0, self.treated, self.untreated)
        had, lacks = (1 - old, new) if to_one else (old, 1 - new)
        both = {
            "monotone": np.maximum(0, new - old if to_one else old - new),
            "independent": had * lacks,
            "opposed": np.minimum(had, lacks),
        }
        return self.mean(np.abs(self.moved) * both[coupling])


def true_effects(
    model: OPMModel, *, by: Callable[[np.ndarray], Any] | None = None, n: int = 200_000, seed: int = 0
) -> DeploymentEffects:
    """The true effects of deploying `model`: computed for `p_x`, and averaged over `n` simulated `features`.

    Groups are those of `p_x`, or fifths of the score for `features`, unless `by` gives each `x` a label. A simulated
    change counts as harm or benefit only beyond three standard errors.

    >>> model = OPMModel(
    ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
    ... )
    >>> effects = true_effects(model)
    >>> round(effects.auc_after, 3), round(effects.outcome_change, 3), effects.harmed_groups
    (0.8, -0.15, (1,))
    """
    check_count("n", n, low=2, high=MAX_PATIENTS)
    old = _People(model, False, n, seed)
    new = old if model.without is model.before else _People(model, True, n, seed)
    labels = np.asarray(by(new.x)) if by else metrics.score_bands(new.score, SCORE_GROUPS) if new.simulated else new.x
    if labels.shape != new.score.shape or len(np.unique(labels)) > 1_000:
        raise InputError("by must give one label a person, and at most 1,000 different ones.")

    def harmed(keys: np.ndarray) -> tuple[Any, ...]:
        found = np.unique(keys).tolist()
        return tuple(key for key in found if _verdict(*new.effect(keys == key), model.good_outcome) == "harmful")

    by_group = tuple(
        {
            "group": label,
            "subgroup": subgroup,
            "share": float(new.weights[rows].sum()),
            "outcome_without": new.mean(new.risk, rows),
            "outcome_after": new.mean(new.deployed_risk, rows),
            "outcome_change": new.effect(rows)[0],
            "verdict": _verdict(*new.effect(rows), model.good_outcome),
        }
        for label in np.unique(labels).tolist()
        for members in [np.flatnonzero(labels == label)]
        for subgroup in np.unique(new.subgroup[members]).tolist()
        for rows in [members[new.subgroup[members] == subgroup]]
    )
    (auc_before, error_before), (auc_after, error_after) = old.accuracy(old.risk), new.accuracy(new.deployed_risk)
    change, standard_error = new.effect()
    return DeploymentEffects(
        auc_before=auc_before,
        auc_after=auc_after,
        calibration_error_before=error_before,
        calibration_error_after=error_after,
        outcome_before=old.mean(old.risk),
        outcome_without=new.mean(new.risk),
        outcome_after=new.mean(new.deployed_risk),
        outcome_change=change,
        standard_error=standard_error,
        treated_before=old.mean(old.usual),
        treated_after=new.mean(new.usual + new.moved),
        individuals_harmed=new.switched(model.coupling, to_one=not model.good_outcome),
        individuals_helped=new.switched(model.coupling, to_one=bool(model.good_outcome)),
        harmed_groups=harmed(labels),
        harmed_subgroups=harmed(new.subgroup) if model.p_subgroup is not None else (),
        threshold=model.cutoff,
        good_outcome=model.good_outcome,
        coupling=model.coupling,
        n=n if new.simulated else None,
        by_group=by_group,
    )
