"""The SCM of an outcome prediction model that comes to decide who is treated (van Amsterdam et al.)."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from scm.errors import InputError, check_count
from scm.mechanisms import Bernoulli
from scm.model import SCM
from scm.opm.exact.alignment import aligned, has_labels
from scm.opm.exact.rational import Number, Numbers, exact, outcome_value, probability
from scm.opm.quantities import Formula, Given, Quantity, quantity, stored
from scm.opm.world.care import Care, read_care
from scm.opm.world.fitting import TRAINING_START, Estimator, fitted_copy, is_estimator, is_fitted, predictor
from scm.opm.world.follow_up import ByArm, FollowUp, read_follow_up
from scm.opm.world.further import Also, FurtherOutcome, read_further, stored_also
from scm.opm.world.population import Population
from scm.opm.world.unscored import Unscored, read_unscored
from scm.policy import TreatmentPolicy, check_treatment_rule
from scm.units import Units
from scm.worlds import World

QUANTILE_UNITS = 200_000
MAX_PATIENTS = 20_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class OPMModel:
    """People, their usual treatment, and a score whose threshold replaces it. `before` and `after` are its SCMs.

    Their nodes are `x`, `subgroup`, `score`, `threshold`, `recommended`, `usual` (the historic policy's choice),
    `treatment`, `outcome` and `good`, and the latent `adheres`, `luck`, `outcome_untreated` and `outcome_treated`.
    A numeric outcome has no `good`. A `horizon` adds `time` and `status`; without one, `dropout` adds its own node.
    So does `unscored`. A further outcome "bleed" has the nodes `bleed.outcome`, `bleed.luck` and so on.

    Args:
        p_x: The share of people in each group, for a binary or categorical feature `x` = 0, 1, ...
        features: Instead of `p_x`, a distribution or a root `Node` for `x`, such as `Normal(shape=3)`.
        untreated: P(Y = 1) without treatment: a number, a list by group, or a function of `x`. With subgroups, also a
            list of lists (group, then subgroup) or a function of `x` and `subgroup`.
        treated: P(Y = 1) with treatment, likewise.
        historic: The chance of treatment before deployment, likewise. "everyone" stands for 1 and "nobody" for 0, in
            any of their spellings. If the chance varies with risk, records are confounded.
        good_outcome: The value of Y that people want, 1 or 0.
        threshold: The score at which the policy switches.
        share: Instead of `threshold`, the share of people to treat, as nearly as tied scores allow. Those with no
            score count too.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        score: The prediction model. By default the true historic risk given `x`; or a list by group, a function of
            `x`, or a scikit-learn estimator. An unfitted one is fitted on `training_size` patients from `before`.
        coupling: How one person's two potential outcomes go together: "monotone" or "inverse_cdf" (the same luck
            decides both, as it does under "gumbel_max"), "independent" or "fresh", or "opposed". Of a binary outcome
            the first harms fewest and the last most. It changes no observable distribution.
        adherence: The share of decisions, chosen at random, that follow the model. The rest stay as usual.
        p_subgroup: The shares of subgroups that the score does not see; with `p_x`, optionally a list for each group.
        shifted_p_x: `p_x` after deployment, if it differs.
        shifted_features: `features` after deployment, if they differ.
        training_size: How many simulated patients an unfitted estimator learns from.
        training_seed: Fixes the training patients, and those from whom `share` finds its threshold.
        higher_is: "better" or "worse", instead of `good_outcome`, makes Y a normally distributed number.
            `untreated` and `treated` are then its means.
        spread: The standard deviation of a numeric Y around its mean, by default 1. Given as `untreated` is.
        horizon: Makes Y = 1 an event by this time, which studies follow up.
        hazard_shape: The Weibull shape of event times: above 1 the hazard rises with time, and below 1 it falls.
        follow_up: The time at which everyone is censored, by default twice the horizon.
        competing: The chance of a competing event by the horizon, which prevents the event. Given as `untreated` is.
        competing_treated: The same under treatment, if it differs.
        dropout: The chance that a study loses a person's outcome, or with a `horizon` that it would censor them
            before then. Given as `untreated` is.
        dropout_treated: The same under treatment, if it differs.
        icc: The correlation between the outcomes of two people in one cluster, under the historic policy.
        cluster_effect: "shared" gives a cluster one effect on all its people. "by_arm" gives it independent effects
            on the treated and the untreated, so that treatment works better in some clusters than in others.
        also: Further outcomes by name, each a dict of its `untreated` and `treated`, and its `good_outcome`, or
            `higher_is` and `spread`. `"timed": True` makes it an event by the `horizon`. Each has its own luck.
        unscored: The chance that a person has no score. Given as `untreated` is.
        no_score: What the policy advises for them: their "usual" care, "treated" or "untreated".

    Example:
        >>> from scm.opm import OPMModel
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> units = model.before.draw(100_000, seed=0)
        >>> before, after = model.before.run(units), model.after.run(units)
        >>> print(f"{(before['good'] & ~after['good']).mean():.2f}")
        0.15
    """

    p_x: Numbers | None = None
    features: object = None
    untreated: Given
    treated: Given
    historic: Given
    good_outcome: int | None = None
    threshold: Number | None = None
    share: float | None = None
    treat: str = "above"
    score: Given | Estimator | None = None
    coupling: str = "monotone"
    adherence: Number = 1
    p_subgroup: Given | None = None
    shifted_p_x: Numbers | None = None
    shifted_features: object = None
    training_size: int = 10_000
    training_seed: int = 0
    higher_is: str | None = None
    spread: Given | None = None
    horizon: float | None = None
    hazard_shape: float | None = None
    follow_up: float | None = None
    competing: Given | None = None
    competing_treated: Given | None = None
    dropout: Given | None = None
    dropout_treated: Given | None = None
    icc: float = 0
    cluster_effect: str = "shared"
    also: Also | None = None
    unscored: Given | None = None
    no_score: str | None = None
    _labelled: dict[str, object] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        given = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        object.__setattr__(self, "_labelled", {name: value for name, value in given.items() if has_labels(value)})
        for name, value in aligned(given).items():
            object.__setattr__(self, name, stored(value))
        if self.also is not None:
            object.__setattr__(self, "also", stored_also(self.also, self._labelled))
        if self.good_outcome is not None:
            object.__setattr__(self, "good_outcome", outcome_value(self.good_outcome))
        threshold = None if self.threshold is None else exact("threshold", self.threshold)
        check_treatment_rule(self.treat, threshold, self.share)
        check_count("training_size", self.training_size, low=2, high=MAX_PATIENTS)
        check_count("training_seed", self.training_seed, low=0)
        probability("adherence", self.adherence)
        # Each part checks its own arguments, so build them now. Only an estimator waits, since fitting takes time.
        _ = self._care, self._deployed_population, self._follow_up, self._further, self._unscored
        if not is_estimator(self.score):
            _ = self._scorer

    @cached_property
    def before(self) -> SCM:
        """The historic world, in which the score is computed but not used."""
        nodes: dict[str, object] = {**self._care.nodes(), **self._follow_up.nodes()}
        for each in self._further:
            nodes |= each.nodes()
        return SCM(
            nodes,
            score=lambda x: self._scorer(x),
            threshold=self.cutoff,
            **self._unscored.nodes(self.treat),
            adheres=Bernoulli(float(exact("adherence", self.adherence)), latent=True),
        )

    @cached_property
    def without(self) -> SCM:
        """The people of `after` under the historic policy: what harm is measured from. `before`, unless they shift."""
        if self._deployed_population is self._population:
            return self.before
        return self.before.do(x=self._deployed_population.x)

    @cached_property
    def after(self) -> SCM:
        """The deployed world: an intervention on `treatment`. Run it on the units of `before`."""
        return self.without.do(treatment=lambda adheres, recommended, usual: np.where(adheres, recommended, usual))

    @cached_property
    def policy(self) -> TreatmentPolicy:
        """The rule that turns scores into recommendations. Audits certify and deploy the same kind of object."""
        if self.share is None:
            return TreatmentPolicy(float(exact("threshold", self.threshold)), self.treat)
        if self.unscored is not None:
            kinds = self._population.kinds(QUANTILE_UNITS, self.training_seed, TRAINING_START)
            usual = kinds.each(self._care.historic)
            return self._unscored.policy_for(self.share, self.treat, kinds, self._scorer(kinds.x), usual)
        shares = self._population.shares
        if shares is None:
            x = self._history(QUANTILE_UNITS)["x"]
            return TreatmentPolicy.for_share(self._scorer(x), self.share, self.treat)
        scores = self._scorer(np.arange(len(shares)))
        return TreatmentPolicy.for_share(scores, self.share, self.treat, shares.astype(float))

    @property
    def cutoff(self) -> float:
        """The threshold in force: `threshold`, or the one that treats `share` of the historic population."""
        return self.policy.threshold

    @property
    def groups(self) -> int | None:
        """The number of groups, or None for `features`."""
        return self._population.groups

    def _quantity(self, name: str, value: object) -> Quantity:
        """A further chance, such as a trial's propensity, matched to the model's groups."""
        return self._population.quantity(name, aligned(self._labelled | {name: value})[name])

    @cached_property
    def _population(self) -> Population:
        if (self.p_x is None) == (self.features is None):
            raise InputError("Give exactly one of `p_x` (shares of groups) and `features` (a distribution).")
        if self.p_x is None:
            return Population.of_features(self.features, self.p_subgroup)
        return Population.of_groups("p_x", self.p_x, self.p_subgroup)

    @cached_property
    def _deployed_population(self) -> Population:
        return self._population.shifted(self.shifted_p_x, self.shifted_features)

    @cached_property
    def _care(self) -> Care:
        return read_care(
            self._population,
            untreated=self.untreated,
            treated=self.treated,
            historic=self.historic,
            coupling=self.coupling,
            good_outcome=self.good_outcome,
            higher_is=self.higher_is,
            spread=self.spread,
            icc=self.icc,
            cluster_effect=self.cluster_effect,
        )

    @cached_property
    def _follow_up(self) -> FollowUp:
        if self.horizon is not None and self.higher_is is not None:
            raise InputError("`horizon` makes the outcome an event, and `higher_is` makes it a number. Give only one.")
        return read_follow_up(
            self._population,
            ByArm(self._care.outcome.untreated, self._care.outcome.treated),
            horizon=self.horizon,
            hazard_shape=self.hazard_shape,
            follow_up=self.follow_up,
            competing=(self.competing, self.competing_treated),
            dropout=(self.dropout, self.dropout_treated),
        )

    @cached_property
    def _further(self) -> tuple[FurtherOutcome, ...]:
        shared = {name: getattr(self, name) for name in ("historic", "coupling", "icc", "cluster_effect")}
        also = (self.also or {}).items()
        return tuple(read_further(name, given, self._population, self._follow_up, **shared) for name, given in also)

    @cached_property
    def _unscored(self) -> Unscored:
        return read_unscored(self._population, self.unscored, self.no_score)

    @cached_property
    def _scorer(self) -> Quantity:
        score = self.score
        if score is None:
            return self._care.mean_outcome()
        if is_estimator(score):
            if not is_fitted(score):
                past = self._history(self.training_size)
                score = fitted_copy(score, past["x"], past["outcome"], self.groups, self.training_seed)
            score = predictor(score, self.groups)
        elif callable(score) and Formula("score", score).sees_subgroup:
            raise InputError("`score` must be a function of `x` alone: the model does not see subgroups.")
        return quantity("score", score, self._population.shares, 1, is_probability=False)

    def _history(self, n: int) -> World:
        model = SCM(self._care.nodes())
        return model.run(Units(n, self.training_seed, TRAINING_START))
