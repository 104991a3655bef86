"""Retraining an OPM, round after round, on the outcomes that its last version brought about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scm import plotting
from scm.errors import InputError, check_count
from scm.opm import fitting
from scm.opm.model import MAX_PATIENTS, OPMModel
from scm.opm.policy import treats
from scm.opm.quantities import Table
from scm.opm.truth import true_effects
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_ROUNDS = 100
MAX_TRAINING_PATIENTS = 100_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Retraining(Result):
    """What `retrain` returns. Round 0 is the historic policy, and round 1 the first deployment.

    Each of `rounds` has the true `outcome` (P(Y = 1)), its `outcome_change`, `individuals_harmed` and `harmed_groups`
    against the historic policy, the share `treated`, and the `auc` and `calibration_error` of that round's model
    while it is in use. From round `repeats_from` on, the policy repeats every `period` rounds to the end of the run.
    """

    rounds: tuple[dict[str, Any], ...]
    repeats_from: int | None
    period: int | None
    good_outcome: int
    coupling: str
    patients: int | None

    @property
    def answer(self) -> str:
        """Where the policy ends up, and what that does to outcomes."""
        first, last = self.rounds[0], self.rounds[-1]
        if self.period is None:
            course = f"The policy has not settled after {last['round']} rounds."
        elif self.period == 1:
            course = f"The policy stays the same from round {self.repeats_from} on."
        else:
            course = f"From round {self.repeats_from} the policy goes in a cycle of {self.period} rounds."
        harmful = sum(each["on_average"] == "harmful" for each in self.rounds)
        return (
            f"{course} It is harmful on average in {harmful} of {last['round']} rounds. P(Y = 1), which is "
            f"{'good' if self.good_outcome else 'bad'}, was {first['outcome']:.4g} before deployment and is "
            f"{last['outcome']:.4g} in the last round."
        )

    @property
    def warnings(self) -> list[str]:
        """Said when the last model harms a group and yet looks as good as the first ever did."""
        first, last = self.rounds[0], self.rounds[-1]
        if not last["harmed_groups"] or None in (first["auc"], last["auc"]) or last["auc"] < first["auc"] - 1e-12:
            return []
        return [
            f"AUC would have reassured: it went from {first['auc']:.3f} to {last['auc']:.3f}, while the policy harms "
            f"group {' and group '.join(map(str, last['harmed_groups']))}."
        ]

    @property
    def method(self) -> str:
        """What each round's model learns from."""
        source = f"is fitted on {self.patients:,} simulated patients" if self.patients else "learns the true risks"
        return (
            f"Each new model {source} under the last policy, ignoring treatment. Changes and harm are against the "
            f"historic policy; individuals harmed are under the {self.coupling} coupling."
        )

    def summary(self) -> str:
        names = ("treated", "outcome", "auc", "calibration_error", "individuals_harmed")
        lines = ["  round  " + "  ".join(f"{name:>7}" for name in names) + "  harmed_groups"]
        for each in self.rounds:
            cells = [("-" if each[name] is None else f"{each[name]:.4f}").rjust(max(len(name), 7)) for name in names]
            groups = ", ".join(map(str, each["harmed_groups"])) or "-"
            lines.append(f"  {each['round']:>5}  {'  '.join(cells)}  {groups}")
        return "\n".join([self.answer, *(f"Warning: {each}" for each in self.warnings), "", *lines, "", self.method])

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm retrain`."""
        return {**vars(self), "warnings": self.warnings}

    def to_frame(self) -> pd.DataFrame:
        """One row a round."""
        import pandas as pd

        return pd.DataFrame(self.rounds).astype({"auc": float, "calibration_error": float})

    def plot(self, ax: Axes | None = None) -> Axes:
        """The outcome and AUC, round by round."""
        ax, frame = plotting.axes(ax), self.to_frame()
        meaning = "higher is better" if self.good_outcome else "lower is better"
        ax.plot(frame["round"], frame["auc"], "s-", color=plotting.MAIN, label="AUC")
        ax.plot(frame["round"], frame["outcome"], "o-", color=plotting.SECOND, label=f"P(Y = 1), {meaning}")
        ax.axhline(frame["outcome"][0], color=plotting.SECOND, linestyle="--", lw=0.8, label="Historic P(Y = 1)")
        ax.locator_params(axis="x", integer=True)
        ax.set(xlabel="Round (0 is before deployment)", ylabel="AUC, and P(Y = 1)")
        ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
        return ax


def retrain(
    model: OPMModel, *, rounds: int = 8, patients: int | None = None, n: int = 50_000, seed: int = 0
) -> Retraining:
    """Deploy `model`, learn a new score from the outcomes that follow, deploy that, and so on.

    Args:
        rounds: How many models are deployed. The first is `model`'s own score.
        patients: How many simulated patients each new model learns from. If `model.score` is an estimator, a copy is
            fitted on them (by default on `model.training_size`); otherwise each group's score is its observed rate.
            Without an estimator and without `patients`, the new score is the true risk.
        n: How many simulated people give the true effects, for `features`.
    """
    check_count("The number of rounds", rounds, high=MAX_ROUNDS)
    check_count("The seed", seed, low=0)
    estimator = model.score if fitting.is_estimator(model.score) else None
    patients = model.training_size if patients is None and estimator is not None else patients
    if patients is not None:
        check_count("The number of patients", patients, low=2, high=MAX_PATIENTS)
        check_count("The number of patients over all rounds", patients * rounds, high=MAX_TRAINING_PATIENTS)
        if estimator is None and model.groups is None:
            raise InputError("To learn from patients with features, make the model's score a scikit-learn estimator.")
    probe = np.arange(model.groups) if model.groups else model.without.run(model.without.draw(2_000, seed))["x"]
    records: list[dict[str, Any]] = []
    policies = []
    for number in range(1, rounds + 1):
        if number > 1:
            model = replace(model, score=_learn(model, estimator, patients, seed, number))
        truth = true_effects(model, n=n, seed=seed)
        policies.append(treats(model._scorer(probe, 0), model.cutoff, model.treat).tobytes())
        harm = ("outcome_change", "individuals_harmed", "harmed_groups", "on_average")
        for when in ("before", "after") if number == 1 else ("after",):
            figures = {
                name: getattr(truth, f"{name}_{when}") for name in ("treated", "outcome", "auc", "calibration_error")
            }
            values = (0.0, 0.0, (), "unchanged") if when == "before" else (getattr(truth, name) for name in harm)
            records.append({"round": len(records), **figures, **dict(zip(harm, values, strict=True))})
    return Retraining(tuple(records), *_cycle(policies), model.good_outcome, model.coupling, patients)


def _learn(model: OPMModel, estimator: Any, patients: int | None, seed: int, number: int) -> Any:
    """The next score, from the world in which `model` is deployed."""
    if patients is None:
        risk = model._risk(deployed=True)
        return risk.fractions[:, 0] if isinstance(risk, Table) else _of_x(risk)
    world = model.after.run(model.after.draw(patients, seed, start=fitting.TRAINING_START + number * MAX_PATIENTS))
    x, outcome = world["x"], world["outcome"]
    if estimator is not None:
        return fitting.fit(estimator, x, outcome, model.groups, seed)
    counts, ones = (np.bincount(x, weights, model.groups or 0) for weights in (None, outcome))
    return np.where(counts > 0, ones / np.maximum(counts, 1), outcome.mean())


def _of_x(risk: Callable[[np.ndarray, int], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: risk(x, 0)


def _cycle(policies: list[bytes]) -> tuple[int | None, int | None]:
    """The earliest round from which the policies repeat to the end, at least twice in full, and how often they do."""
    for start in range(len(policies)):
        tail = policies[start:]
        for period in range(1, len(tail) // 2 + 1):
            if tail[period:] == tail[:-period]:
                return start + 1, period
    return None, None
