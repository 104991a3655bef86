"""The SCM of an outcome prediction model that comes to decide who is treated (van Amsterdam et al.)."""

from __future__ import annotations

from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from scm.errors import InputError, check_choice, check_count
from scm.model import SCM
from scm.node import Node, as_node
from scm.noise import Uniform
from scm.opm import fitting
from scm.opm.exact.case import MAX_GROUPS
from scm.opm.exact.rational import distribution, exact, listed, outcome_value, probability
from scm.opm.policy import check_policy, threshold_for_share, treats
from scm.opm.quantities import Formula, Quantity, Table, quantity, stored, subgroup_shares

COUPLINGS = ("monotone", "independent", "opposed")
QUANTILE_UNITS = 200_000
MAX_PATIENTS = 20_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class OPMModel:
    """People, their usual treatment, and a score whose threshold replaces it. `before` and `after` are its SCMs.

    Their nodes are `x`, `subgroup`, `score`, `threshold`, `recommended`, `usual` (the historic policy's choice),
    `treatment`, `outcome` and `good`, and the latent `adheres`, `luck`, `outcome_untreated` and `outcome_treated`.

    Args:
        p_x: The share of people in each group, for a binary or categorical feature `x` = 0, 1, ...
        features: Instead of `p_x`, a distribution or a root `Node` for `x`, such as `Normal(shape=3)`.
        untreated: P(Y = 1) without treatment: a number, a list by group, or a function of `x`. With subgroups, also a
            list of lists (group, then subgroup) or a function of `x` and `subgroup`.
        treated: P(Y = 1) with treatment, likewise.
        historic: The chance of treatment before deployment, likewise.
        good_outcome: The value of Y that people want, 1 or 0.
        threshold: The score at which the policy switches.
        share: Instead of `threshold`, the share of people to treat, as nearly as tied scores allow.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        score: The prediction model. By default the true historic risk given `x`; or a list by group, a function of
            `x`, or a scikit-learn estimator. An unfitted one is fitted on `training_size` patients from `before`.
        coupling: How one person's two potential outcomes go together: "monotone" (the same luck decides both, which
            harms fewest), "independent", or "opposed" (which harms most). It changes no observable distribution.
        adherence: The share of decisions, chosen at random, that follow the model. The rest stay as usual.
        p_subgroup: The shares of subgroups that the score does not see; with `p_x`, optionally a list for each group.
        shifted_p_x: `p_x` after deployment, if it differs.
        shifted_features: `features` after deployment, if they differ.
        training_seed: Fixes the training patients, and those from whom `share` finds its threshold.

    >>> model = OPMModel(
    ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
    ... )
    >>> units = model.before.draw(100_000, seed=0)
    >>> before, after = model.before.run(units), model.after.run(units)
    >>> print(f"{(before['good'] & ~after['good']).mean():.2f}")
    0.15
    """

    p_x: Any = None
    features: Any = None
    untreated: Any
    treated: Any
    historic: Any
    good_outcome: int
    threshold: Any = None
    share: float | None = None
    treat: str = "above"
    score: Any = None
    coupling: str = "monotone"
    adherence: Any = 1
    p_subgroup: Any = None
    shifted_p_x: Any = None
    shifted_features: Any = None
    training_size: int = 10_000
    training_seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update({each.name: stored(getattr(self, each.name)) for each in fields(self)})
        if (self.p_x is None) == (self.features is None):
            raise InputError("Give exactly one of p_x (shares of groups) and features (a distribution).")
        if (self.shifted_features if self.features is None else self.shifted_p_x) is not None:
            raise InputError("shifted_p_x goes with p_x, and shifted_features with features.")
        check_policy(self.treat, None if self.threshold is None else exact("threshold", self.threshold), self.share)
        check_choice("coupling", self.coupling, COUPLINGS)
        check_count("training_size", self.training_size, low=2, high=MAX_PATIENTS)
        check_count("training_seed", self.training_seed, low=0)
        vars(self).update(good_outcome=outcome_value(self.good_outcome))
        _ = self._adherence, self._shares, self._chances
        if not fitting.is_estimator(self.score):
            _ = self._scorer

    @cached_property
    def before(self) -> SCM:
        """The historic world, in which the score is computed but not used."""
        return SCM(
            self._population,
            score=lambda x: self._scorer(x, 0),
            threshold=self.cutoff,
            recommended=lambda score, threshold: treats(score, threshold, self.treat),
            adheres=Node(lambda u: u < float(self._adherence), Uniform(), latent=True),
        )

    @cached_property
    def without(self) -> SCM:
        """The people of `after` under the historic policy: what harm is measured from. `before`, unless they shift."""
        if self.shifted_p_x is None and self.shifted_features is None:
            return self.before
        return self.before.do(x=_groups_node(self._shares[1]) if self._shares else self.shifted_features)

    @cached_property
    def after(self) -> SCM:
        """The deployed world: an intervention on `treatment`. Run it on the units of `before`."""
        return self.without.do(treatment=lambda adheres, recommended, usual: np.where(adheres, recommended, usual))

    @cached_property
    def cutoff(self) -> float:
        """The threshold in force: `threshold`, or the one that treats `share` of the historic population."""
        if self.share is None:
            return float(exact("threshold", self.threshold))
        if self._shares:
            x, weights = np.arange(len(self._shares[0])), self._shares[0].astype(float)
            return threshold_for_share(self._scorer(x, 0), self.share, self.treat, weights)
        x = self._history(QUANTILE_UNITS)[0]
        return threshold_for_share(self._scorer(x, 0), self.share, self.treat)

    @property
    def groups(self) -> int | None:
        """The number of groups, or None for `features`."""
        return len(self._shares[0]) if self._shares else None

    @cached_property
    def _adherence(self) -> Fraction:
        return probability("adherence", self.adherence)

    @cached_property
    def _shares(self) -> tuple[np.ndarray, ...]:
        """The groups' shares before and after, or nothing for `features`."""
        if self.p_x is None:
            return ()
        old = new = distribution("p_x", listed("p_x", self.p_x, MAX_GROUPS))
        if self.shifted_p_x is not None:
            new = distribution("shifted_p_x", listed("shifted_p_x", self.shifted_p_x, MAX_GROUPS))
        if len(new) != len(old):
            raise InputError(f"shifted_p_x needs one share for each of p_x's {len(old)} groups, but has {len(new)}.")
        return np.array(old, dtype=object), np.array(new, dtype=object)

    @cached_property
    def _subgroups(self) -> np.ndarray:
        return subgroup_shares(self.p_subgroup, self.groups)

    @cached_property
    def _chances(self) -> tuple[Quantity, ...]:
        names = ("untreated", "treated", "historic")
        return tuple(quantity(name, getattr(self, name), self.groups, self._subgroups.shape[1]) for name in names)

    def _risk(self, *, deployed: bool) -> Quantity:
        """P(Y = 1 | x), over all subgroups. For groups it is exact, so a score that equals the threshold does."""

        def risk(x: np.ndarray, untreated: Any, treated: Any, policy: Any, adherence: Any) -> Any:
            if deployed:
                recommended = treats(self._scorer(x, 0), self.cutoff, self.treat).astype(int)[:, None]
                policy = policy + adherence * (recommended - policy)
            return untreated + policy * (treated - untreated)

        def pooled(x: np.ndarray) -> np.ndarray:
            shares = self._subgroups[0].astype(float)
            untreated, treated, policy = (
                np.column_stack([each(x, subgroup) for subgroup in range(len(shares))]) for each in self._chances
            )
            return np.clip(risk(x, untreated, treated, policy, float(self._adherence)) @ shares, 0, 1)

        if self.groups is None:
            return Formula("score", pooled)
        untreated, treated, policy = (each.fractions for each in self._chances if isinstance(each, Table))
        cells = risk(np.arange(self.groups), untreated, treated, policy, self._adherence)
        return Table((cells * self._subgroups).sum(axis=1, keepdims=True))

    @cached_property
    def _scorer(self) -> Quantity:
        score = self.score
        if score is None:
            return self._risk(deployed=False)
        if fitting.is_estimator(score):
            if not fitting.is_fitted(score):
                score = fitting.fit(score, *self._history(self.training_size), self.groups, self.training_seed)
            score = fitting.predictor(score, self.groups)
        elif callable(score) and Formula("score", score).sees_subgroup:
            raise InputError("score must be a function of x alone: the model does not see subgroups.")
        return quantity("score", score, self.groups, 1, is_probability=False)

    def _history(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        model = SCM(self._population)
        world = model.run(model.draw(n, self.training_seed, start=fitting.TRAINING_START))
        return world["x"], world["outcome"]

    @cached_property
    def _population(self) -> dict[str, object]:
        """The nodes that do not depend on the score."""
        untreated, treated, historic = self._chances
        edges = np.cumsum(self._subgroups, axis=1)[:, :-1].astype(float)
        with_treatment = {
            "monotone": Node(lambda x, subgroup, luck: luck < treated(x, subgroup), latent=True),
            "independent": Node(lambda x, subgroup, u: u < treated(x, subgroup), Uniform(), latent=True),
            "opposed": Node(lambda x, subgroup, luck: luck >= 1 - treated(x, subgroup), latent=True),
        }
        subgroup = Node(lambda x, u: (u[:, None] >= edges[x if self.groups else 0]).sum(axis=1), Uniform())
        return {
            "x": _groups_node(self._shares[0]) if self._shares else as_node("x", self.features),
            "subgroup": subgroup if edges.size else 0,
            "usual": Node(lambda x, subgroup, u: u < historic(x, subgroup), Uniform()),
            "treatment": lambda usual: usual,
            "luck": Node(noise=Uniform(), latent=True),
            "outcome_untreated": Node(lambda x, subgroup, luck: luck < untreated(x, subgroup), latent=True),
            "outcome_treated": with_treatment[self.coupling],
            "outcome": lambda treatment, outcome_untreated, outcome_treated: np.where(
                treatment, outcome_treated, outcome_untreated
            ),
            "good": lambda outcome: outcome == self.good_outcome,
        }


def _groups_node(shares: np.ndarray) -> Node:
    edges = np.cumsum(shares)[:-1].astype(float)
    return Node(lambda u: np.searchsorted(edges, u, side="right"), Uniform())
