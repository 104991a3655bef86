"""Retraining an OPM, round after round, on the outcomes that its last version brought about."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError, check_count
from scm.opm.exact.rational import exact
from scm.opm.metrics import auc_reassures
from scm.opm.quantities import Given, Table
from scm.opm.world.fitting import TRAINING_START, Estimator, fitted_copy, is_estimator
from scm.opm.world.model import MAX_PATIENTS, OPMModel
from scm.opm.world.truth import DeploymentEffects, true_effects
from scm.result import Result, record_of
from scm.units import Units

if TYPE_CHECKING:
    import pandas as pd

PROBES = 2_000
"""The people with features on whom two rounds' policies are compared."""

FIGURES = ("treated", "outcome", "auc", "calibration_error")
HARM = ("outcome_change", "individuals_harmed", "harmed_groups", "on_average")
MAX_ROUNDS = 100
MAX_TRAINING_PATIENTS = 100_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Retraining(Result):
    """What `retrain` returns. Round 0 is the historic policy, and round 1 the first deployment.

    Attributes:
        rounds: A record for each `round`. It has the true `outcome` (P(Y = 1)), the share `treated`, and the `auc` and
            `calibration_error` of that round's model while it is in use. Its `outcome_change`, `individuals_harmed`,
            `harmed_groups` and verdict `on_average` are against the historic policy.
        repeats_from: The round from which the policy repeats to the end of the run, or None if it has not settled.
        period: After how many rounds it repeats: 1 if it stays the same, and None if it has not settled.
        good_outcome: The value of Y that people want, 1 or 0.
        coupling: The coupling under which individuals harmed are counted.
        patients: How many simulated patients each new model learnt from, or None if it learnt the true risk.

    Example:
        A treatment that works lowers the risk below the threshold, is withdrawn, and is given again.

        >>> from scm.opm import OPMModel, retrain
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.1, 0.6], "treated": [0.1, 0.2], "good_outcome": 0}
        >>> result = retrain(OPMModel(**case, historic="nobody", threshold=0.4), rounds=4)
        >>> result.period, [each["treated"] for each in result.rounds]
        (2, [0.0, 0.5, 0.0, 0.5, 0.0])
    """

    rounds: tuple[dict[str, Any], ...]
    repeats_from: int | None
    period: int | None
    good_outcome: int
    coupling: str
    patients: int | None
    _effects: tuple[DeploymentEffects, ...] = ()

    @property
    def answer(self) -> str:
        """Where the policy ends up, and what that does to outcomes."""
        return self.report().answer

    @property
    def warnings(self) -> list[str]:
        """Said when the last model harms a group and yet looks as good as the first ever did."""
        first = self.rounds[0]["auc"]
        last = self.rounds[-1]["auc"]
        harmed = self.rounds[-1]["harmed_groups"]
        if not harmed or first is None or last is None or not auc_reassures(last, last - first, "harmful"):
            return []
        return [
            f"AUC would have reassured: it went from {first:.3f} to {last:.3f}, while the policy harms "
            f"group {' and group '.join(map(str, harmed))}."
        ]

    @property
    def method(self) -> str:
        """What each round's model learns from."""
        source = f"is fitted on {self.patients:,} simulated patients" if self.patients else "learns the true P(Y = 1)"
        return (
            f"Each new model {source} under the last policy, ignoring treatment. Changes and harm are against the "
            f"historic policy; individuals harmed are under the {self.coupling} coupling."
        )

    @property
    def assumptions(self) -> list[str]:
        """What the figures take to be true."""
        return ["The probabilities given are the true ones, and every outcome is recorded.", self.method]

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm retrain`."""
        return record_of(self, "warnings", "assumptions")

    def to_frame(self) -> pd.DataFrame:
        """One row per round."""
        import pandas as pd

        return pd.DataFrame(list(self.rounds)).astype({"auc": float, "calibration_error": float})


def retrain(
    model: OPMModel, *, rounds: int = 8, patients: int | None = None, n: int = 50_000, seed: int = 0
) -> Retraining:
    """Deploy `model`, learn a new score from the outcomes that follow, deploy that, and so on.

    Args:
        model: The world and the first policy. Its outcome is 0 or 1.
        rounds: How many models are deployed. The first is `model`'s own score.
        patients: How many simulated patients each new model learns from. If `model.score` is an estimator, a copy is
            fitted on them (by default on `model.training_size`); otherwise each group's score is its observed rate.
            Without an estimator and without `patients`, the new score is the true risk.
        n: How many simulated people give the true effects, for `features`.
        seed: Fixes those people, and the patients.

    Returns:
        The true figures of each round, and whether the policy settles or goes in a cycle.

    Example:
        >>> from scm.opm import OPMModel, retrain
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> last = retrain(model, rounds=2).rounds[-1]
        >>> last["harmed_groups"], round(last["calibration_error"], 3)
        ((1,), 0.0)
    """
    if model.good_outcome is None:
        raise InputError("Retraining is simulated for an outcome that is 0 or 1, and this model's is a number.")
    if model.icc or model.dropout is not None or model.dropout_treated is not None:
        raise InputError("Retraining is simulated without clusters or dropout, so leave both out of the model.")
    if model.unscored is not None or model.also:
        raise InputError("Retraining is simulated for one outcome and no blank score. Leave out `also` and `unscored`.")
    check_count("rounds", rounds, high=MAX_ROUNDS)
    check_count("seed", seed, low=0)
    estimator = model.score if is_estimator(model.score) else None
    if patients is None and estimator is not None:
        patients = model.training_size
    if patients is not None:
        check_count("patients", patients, low=2, high=MAX_PATIENTS)
        check_count("The number of `patients` over all `rounds`", patients * rounds, high=MAX_TRAINING_PATIENTS)
        if estimator is None and model.groups is None:
            raise InputError("To learn from patients with `features`, make `score` a scikit-learn estimator.")
    probes = np.arange(model.groups) if model.groups else model._deployed_population.kinds(PROBES, seed).x
    truths = []
    policies = []
    deployed = model
    for number in range(1, rounds + 1):
        if number > 1:
            deployed = replace(deployed, score=_learn(deployed, estimator, patients, seed, number))
        truths.append(true_effects(deployed, n=n, seed=seed))
        policies.append(deployed.policy.decide(deployed._scorer(probes)).tobytes())
    records = [_historic_record(truths[0])]
    records += [_record(number, truth) for number, truth in enumerate(truths, 1)]
    repeats_from, period = _cycle(policies)
    return Retraining(tuple(records), repeats_from, period, model.good_outcome, model.coupling, patients, tuple(truths))


def _historic_record(truth: DeploymentEffects) -> dict[str, Any]:
    figures = {name: getattr(truth, f"{name}_before") for name in FIGURES}
    harm = dict(zip(HARM, (0.0, 0.0, (), "unchanged"), strict=True))
    return {"round": 0, **figures, **harm}


def _record(number: int, truth: DeploymentEffects) -> dict[str, Any]:
    figures = {name: getattr(truth, f"{name}_after") for name in FIGURES}
    harm = {name: getattr(truth, name) for name in HARM}
    return {"round": number, **figures, **harm}


def _learn(
    model: OPMModel, estimator: Estimator | None, patients: int | None, seed: int, number: int
) -> Given | Estimator:
    """The next score, from the world in which `model` is deployed."""
    if patients is None:
        adherence = exact("adherence", model.adherence)
        risk = model._care.mean_outcome(lambda x: model.policy.decide(model._scorer(x)), adherence)
        return risk.fractions[:, 0] if isinstance(risk, Table) else risk
    start = TRAINING_START + number * MAX_PATIENTS
    world = model.after.run(Units(patients, seed, start))
    x = world["x"]
    outcome = world["outcome"]
    if estimator is not None:
        return fitted_copy(estimator, x, outcome, model.groups, seed)
    counts = np.bincount(x, minlength=model.groups or 0)
    ones = np.bincount(x, outcome, minlength=model.groups or 0)
    return np.where(counts > 0, ones / np.maximum(counts, 1), outcome.mean())


def _cycle(policies: list[bytes]) -> tuple[int | None, int | None]:
    """The earliest round from which the policies repeat to the end, at least twice in full, and how often they do."""
    for start in range(len(policies)):
        tail = policies[start:]
        for period in range(1, len(tail) // 2 + 1):
            if tail[period:] == tail[:-period]:
                return start + 1, period
    return None, None
