"""A certified policy as a versioned JSON file."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, ValidationError, model_validator

from audits.deployment.rules import DeferralRule, SetRule, Stored, Threshold, TreatmentRule
from audits.tables.frames import TableLike, as_table
from scm.errors import InputError
from scm.policy import Policy
from scm.report.files import write_file

POLICY_FORMAT = 1
MAX_POLICY_BYTES = 20_000_000

_RULES: dict[str, type[Stored]] = {"sets": SetRule, "deferral": DeferralRule, "treatment": TreatmentRule}
_SEALED = ("policy", "rule", "guarantee", "assumptions", "warnings", "calibration")
_AGAIN = "Restore the file, or run the audit again and save its policy."
HARM_FOUND = "The audit did find harm, to everyone together or to some of those whose treatment changes."
"""The sentence by which a saved guarantee records a harmful verdict. Files hold it, so its words must stay."""


class Guarantee(Stored):
    """What was certified, in words and in numbers, for every threshold within `ranges`.

    A classifier's policy has `alpha` and a treatment policy a `margin`. With no `confidence`, it holds on average.
    """

    statement: str
    alpha: float | None = Field(default=None, gt=0, le=1)
    margin: FiniteFloat | None = None
    confidence: float | None = Field(default=None, gt=0, lt=1)
    ranges: tuple[tuple[Threshold, Threshold], ...]


class Calibration(Stored):
    """The audited data: their size and checksum, and what `monitor` compares new cases with.

    `errors` counts the classifier's wrong answers. `failures` counts sets without the true label, or wrong answers
    that were not deferred.
    """

    n: int = Field(ge=1)
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    failures: int | None = Field(default=None, ge=0)
    errors: int | None = Field(default=None, ge=0)


class SavedPolicy(Stored):
    """A certified policy, as `save_policy` writes it and `load_policy` reads it.

    Attributes:
        kind: "sets", "deferral" or "treatment". The file has it under the key `policy`.
        rule: The threshold, and which columns of a table it reads.
        guarantee: What was certified, in words and in numbers.
        assumptions: What the guarantee rests on, one sentence or more each.
        warnings: Those of the audit, without its advice on arguments.
        calibration: The size and the checksum of the audited data, and the counts with which `monitor` compares.
        causal_harm_version: The version that certified it. None before 0.3.0, when it was not recorded.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import join_tables, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> new = {"cat": [0.95, 0.45], "dog": [0.05, 0.55]}
        >>> policy.kind, policy.calibration.n, policy.decide(new).tolist()
        ('deferral', 200, [False, True])
    """

    kind: Literal["sets", "deferral", "treatment"] = Field(alias="policy")
    rule: SetRule | DeferralRule | TreatmentRule
    guarantee: Guarantee
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    calibration: Calibration
    causal_harm_version: str | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 2 holds no version."""
        super().__setstate__(state)
        vars(self).setdefault("causal_harm_version", None)

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if not any(low <= self.threshold <= high for low, high in self.guarantee.ranges):
            raise ValueError(f"its threshold {self.threshold!r} is not among those that were certified")
        counts = (self.calibration.failures, self.calibration.errors)
        if self.kind != "treatment" and not all(count is not None and count <= self.calibration.n for count in counts):
            raise ValueError("its calibration needs counts of failures and errors of at most n")
        return self

    @property
    def policy(self) -> Policy:
        """The policy that the audit certified, as an SCM can simulate it."""
        return self.rule.policy

    @property
    def threshold(self) -> float:
        """The certified threshold: on the score, the confidence, or a set predictor's own scale."""
        return self.rule.threshold

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of the masks' columns. A treatment policy has none."""
        return () if isinstance(self.rule, TreatmentRule) else self.rule.classes

    def decide(self, table: TableLike, *, scores_are: str | None = None) -> np.ndarray:
        """Decide new rows, without the checks that `apply_policy` makes.

        Args:
            table: A file, a frame or a dict of columns. The scores are found by the names of their columns.
            scores_are: The kind of a classifier's scores, if it is not the kind that was audited.

        Returns:
            For each row, a mask of the labels in its set, whether to defer, or whether to treat. It is a masked array
            if some people with no score are left to a usual care that is not known.
        """
        return self.rule.decide(as_table(table, "The new rows"), scores_are)

    def to_dict(self) -> dict[str, object]:
        """The content of the file."""
        content = self.model_dump(mode="json", by_alias=True)
        _drop_unset(content, "causal_harm_version")
        if isinstance(self.rule, TreatmentRule):
            _drop_unset(content["rule"], "audited", "no_score", "no_score_share")
            _drop_unset(content["rule"].get("audited", {}), "population", "duration")
        return {"format": POLICY_FORMAT, **content, "seal": _seal(content)}

    def save(self, path: str | Path) -> Path:
        """Write the policy as JSON.

        Args:
            path: Where to write. A file that is there is replaced only if it is another saved policy.

        Returns:
            The path that was written.
        """
        return write_file(path, json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n")


def load_policy(path: str | Path) -> SavedPolicy:
    """Read a saved policy. One from a later format, or one that was edited, is refused.

    Args:
        path: A file that `save_policy` or an audit's `--save` wrote.

    Returns:
        The policy, ready to decide new rows.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import join_tables, load_policy, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        ...     loaded = load_policy(Path(folder, "policy.json"))
        >>> loaded == policy, loaded.guarantee.alpha
        (True, 0.1)
    """
    content = _read_json(Path(path))
    version = content.get("format")
    if isinstance(version, int) and version > POLICY_FORMAT:
        raise InputError(
            f"{path} has format {version}, from a later release; this one reads policies of format {POLICY_FORMAT}. "
            "Upgrade causal-harm."
        )
    kind = content.get("policy")
    if version != POLICY_FORMAT or not isinstance(kind, str) or kind not in _RULES:
        raise InputError(
            f"{path} is not a saved policy: it needs the format {POLICY_FORMAT} and a policy that is one of "
            f"{', '.join(_RULES)}. An audit writes one with --save."
        )
    try:
        rule = _RULES[kind].model_validate(content.get("rule"))
        saved = SavedPolicy.model_validate({**content, "rule": rule})
    except ValidationError as error:
        raise InputError(f"{path} no longer makes sense as a policy: {_first_problem(error)}. {_AGAIN}") from error
    if content.get("seal") != _seal(content):
        raise InputError(f"{path} was edited after it was certified, so its guarantee no longer holds. {_AGAIN}")
    return saved


def as_policy(policy: SavedPolicy | str | Path) -> SavedPolicy:
    """A saved policy, from itself or from its file."""
    if not isinstance(policy, SavedPolicy | str | Path):
        raise InputError(f"The policy must be a path or what load_policy() returns, not a {type(policy).__name__}.")
    return policy if isinstance(policy, SavedPolicy) else load_policy(policy)


def _drop_unset(content: dict[str, Any], *keys: str) -> None:
    """A key that earlier releases lacked is written only if it is set, so that their policies keep their seals."""
    for key in keys:
        if content.get(key) is None:
            content.pop(key, None)


def _read_json(path: Path) -> dict[str, object]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise InputError(f"{path} is too large to be a saved policy. The policy comes first, and then the table.")
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved policy, as it is not JSON ({error}).") from error
    return content if isinstance(content, dict) else {}


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    words = problem["msg"].removeprefix("Value error, ").rstrip(".")
    place = ".".join(map(str, problem["loc"]))
    if not place and error.title != "SavedPolicy":
        place = "rule"
    return f"{place}: {words}" if place else words


def _seal(content: Mapping[str, object]) -> str:
    """A checksum that shows an edit, and survives another layout or 1 for 1.0. It is no defence against forgery."""
    sealed = json.loads(json.dumps([content.get(key) for key in _SEALED]), parse_int=float)
    return hashlib.sha256(json.dumps(sealed, sort_keys=True).encode()).hexdigest()
