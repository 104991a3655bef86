"""A finished scenario."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from scenarios.declarations import Conclusion
from scenarios.measures import MEASURES, RATES
from scenarios.scenario import Scenario
from scenarios.study.cells import Cell
from scenarios.study.frames import result_frames
from scenarios.study.paired import PairedComparison, compare_in_pairs
from scm.errors import InputError, check_choice
from scm.estimate import Estimate
from scm.report.jsonable import jsonable
from scm.result import Result

ASSUMPTIONS = (
    "Everything is simulated. What a method does in these worlds shows what it does in yours only as far as they are "
    "alike.",
)
_CONCLUSION_COLUMNS = ["holds", "claim", "measure", "lowest", "highest", "at_least", "at_most"]


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """How each audit of a scenario did against the truth.

    Its frames and its JSON hold plain numbers. Its summary and its page show shares as percentages.

    Attributes:
        scenario: What was run.
        folder: Where the run is stored, or None if it is only in memory.
        versions: The versions of Python and of the libraries that gave these numbers.
        errors: The first failure of each audit that failed in some replication, by its label.
        comparisons: The paired comparisons that `with_comparison` added.
        definitions: Sentences on what tests, and methods in a world with a treatment or an SCM, were measured against.

    Example:
        >>> import numpy as np
        >>> from scenarios import Scenario, Simulation, run_scenario
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> study = run_scenario(Scenario(model=coin, audits=[np.mean], replications=20), progress=False)
        >>> study.to_frame()["measure"].tolist()
        ['truth', 'mean', 'bias', 'rmse', 'failed']
    """

    scenario: Scenario
    folder: Path | None
    versions: Mapping[str, str]
    errors: Mapping[str, str]
    _diagnosis: pd.DataFrame
    _cells: Callable[[], Iterator[Cell]]
    comparisons: tuple[PairedComparison, ...] = ()
    definitions: tuple[str, ...] = ()
    _doubtful_tests: tuple[str, ...] = ()

    @property
    def warnings(self) -> list[str]:
        """A sentence for each audit that failed, and for each test whose p-values look like verdicts."""
        failures = [
            f"{name} failed in some replications, which its other measures leave out. First: {error}"
            for name, error in self.errors.items()
        ]
        doubts = [
            f"Every p-value of {name} was exactly 0 or 1, and 0 counted as rejecting. If they are verdicts, return "
            "True or False."
            for name in self._doubtful_tests
        ]
        return failures + doubts

    def to_frame(self) -> pd.DataFrame:
        """One row per world, audit and measure, with its simulation error."""
        return self._diagnosis.copy()

    def results(self) -> pd.DataFrame:
        """One row per cell and audit: what the method said, and the truth."""
        return pd.concat(result_frames(self.scenario, self._cells()), ignore_index=True)

    def measure(self, audit: str, measure: str, /, **where: object) -> Estimate:
        """One measure of one audit in one world.

        Args:
            audit: The audit's label.
            measure: Its name in `to_frame()`, such as "bias" or "coverage".
            **where: The values of the grid's keys, or of "variant", that pick one world if there are several.

        Returns:
            Its value and simulation error. A rate, such as coverage, has Wilson's interval, and others a normal one.
        """
        rows = self._select(audit, measure, where)
        if len(rows) != 1:
            failure = f" It failed with {self.errors[audit]}" if audit in self.errors else ""
            raise InputError(f"{len(rows)} worlds give {measure} for {audit!r} at {where}, not one.{failure}")
        row = rows.iloc[0]
        if measure in RATES:
            share = Estimate.of_share(row["value"] * row["replications"], row["replications"])
            return replace(share, value=float(row["value"]), standard_error=float(row["simulation_error"]))
        return Estimate.normal(row["value"], row["simulation_error"], row["replications"])

    def compare(self, first: str, second: str, measure: str | None = None) -> PairedComparison:
        """Two audits on the same replications, so that the luck which they share cancels.

        Args:
            first: The label of one audit.
            second: The label of another, of the same kind and target.
            measure: The one measure to compare. None means every measure.

        Returns:
            The first's measures less the second's, in each world.
        """
        return compare_in_pairs(self.scenario, self._cells(), first, second, measure)

    def with_comparison(self, first: str, second: str) -> Study:
        """This study with a comparison, which its summary, page, table and JSON then show.

        Args:
            first: The label of one audit.
            second: The label of another, of the same kind and target.

        Returns:
            A copy that has the comparison last among its `comparisons`.
        """
        return replace(self, comparisons=(*self.comparisons, self.compare(first, second)))

    def conclusions(self) -> pd.DataFrame:
        """Whether each of the scenario's claims holds, with the lowest and highest value behind it."""
        return pd.DataFrame(map(self._judge, self.scenario.conclusions), columns=_CONCLUSION_COLUMNS)

    def to_dict(self) -> dict[str, Any]:
        """What `run --json` prints."""
        record = {
            "scenario": self.scenario.name,
            "seed": self.scenario.seed,
            "cells": self.scenario.n_points * self.scenario.replications,
            "out": self.folder,
            "versions": self.versions,
            "conclusions": self.conclusions(),
            "diagnosis": self._diagnosis,
            "comparisons": self.comparisons,
            "definitions": self.definitions,
            "errors": self.errors,
            "warnings": self.warnings,
            "assumptions": ASSUMPTIONS,
        }
        return {key: jsonable(value) for key, value in record.items()}

    def _judge(self, claim: Conclusion) -> tuple[object, ...]:
        selected = self._select(claim.audit, claim.measure, claim.where)
        values = selected["value"]
        slack = claim.within_errors * selected["simulation_error"].fillna(0)
        low = -math.inf if claim.at_least is None else claim.at_least
        high = math.inf if claim.at_most is None else claim.at_most
        measured_everywhere = len(values) == len(self._select(claim.audit, "failed", claim.where))
        holds = measured_everywhere and bool(values.between(low - slack, high + slack).all())
        return holds, claim.claim, f"{claim.audit}: {claim.measure}", values.min(), values.max(), low, high

    def _select(self, audit: str, measure: str, where: Mapping[str, object]) -> pd.DataFrame:
        check_choice("audit", audit, (each.label for each in self.scenario.audits))
        check_choice("measure", measure, dict.fromkeys(name for names in MEASURES.values() for name in names))
        rows = self._diagnosis
        rows = rows[(rows["audit"] == audit) & (rows["measure"] == measure)]
        for key, value in where.items():
            label = self.scenario.label(key, value)
            matches = rows[key].isna() if label is None else rows[key] == label
            rows = rows[matches]
        return rows
