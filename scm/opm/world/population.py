"""Who there is: groups or features, and the subgroups that a score does not see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.errors import InputError
from scm.mechanisms import Categorical
from scm.model import SCM
from scm.node import Constant, Node, as_node
from scm.opm.exact.rational import MAX_GROUPS, distribution, listed
from scm.opm.quantities import Quantity, quantity, subgroup_shares


@dataclass(frozen=True, eq=False)
class Kinds:
    """Kinds of people, with weights that sum to 1: every group and subgroup, or else simulated people."""

    x: np.ndarray
    subgroup: np.ndarray
    weights: np.ndarray
    simulated: bool

    def each(self, value: Quantity) -> np.ndarray:
        """The value for each kind."""
        return value(self.x, self.subgroup)


@dataclass(frozen=True, eq=False)
class Population:
    """The node `x`, the exact `shares` of its groups if it has any, and the exact shares of `subgroups` in each."""

    x: Node
    shares: np.ndarray | None
    subgroups: np.ndarray

    @classmethod
    def of_groups(cls, name: str, p_x: object, p_subgroup: object) -> Population:
        shares = np.array(distribution(name, listed(name, p_x, MAX_GROUPS)), dtype=object)
        return cls(Categorical(shares.astype(float)), shares, subgroup_shares(p_subgroup, len(shares)))

    @classmethod
    def of_features(cls, features: object, p_subgroup: object) -> Population:
        return cls(as_node("x", features), None, subgroup_shares(p_subgroup, None))

    @property
    def groups(self) -> int | None:
        return None if self.shares is None else len(self.shares)

    def shifted(self, p_x: object, features: object) -> Population:
        """The people after deployment, who are these people unless `p_x` or `features` says otherwise."""
        unfitting = p_x if self.shares is None else features
        if unfitting is not None:
            raise InputError("`shifted_p_x` goes with `p_x`, and `shifted_features` with `features`.")
        if features is not None:
            return Population(as_node("x", features), None, self.subgroups)
        if p_x is None:
            return self
        after = Population.of_groups("shifted_p_x", p_x, None)
        if after.groups != self.groups:
            raise InputError(
                f"`shifted_p_x` needs one share for each of the {self.groups} groups of `p_x`, but has {after.groups}."
            )
        return Population(after.x, after.shares, self.subgroups)

    def quantity(self, name: str, value: object, *, is_probability: bool = True) -> Quantity:
        """The argument `name`, checked, as a function of these people."""
        return quantity(name, value, self.shares, self.subgroups.shape[1], is_probability=is_probability)

    def nodes(self) -> dict[str, Node]:
        shares = self.subgroups.astype(float)
        subgroup: Node
        if shares.shape[1] == 1:
            subgroup = Constant(0)
        elif self.groups is None:
            subgroup = Categorical(shares[0])
        else:
            subgroup = Categorical(lambda x: shares[x.astype(np.intp)], range(shares.shape[1]))
        return {"x": self.x, "subgroup": subgroup}

    def kinds(self, n: int, seed: int, start: int = 0) -> Kinds:
        """Every group and subgroup that has people, or for features `n` simulated people from `start` on."""
        if self.shares is None:
            model = SCM(self.nodes())
            world = model.run(model.draw(n, seed, start=start))
            return Kinds(world["x"], world["subgroup"], np.full(n, 1 / n), simulated=True)
        shares = (self.shares[:, None] * self.subgroups).astype(float)
        x, subgroup = np.nonzero(shares)
        return Kinds(x, subgroup, shares[x, subgroup], simulated=False)
