"""The methods that a scenario may name, and the kind and target of each of its audits."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scenarios.code.references import is_reference
from scenarios.declarations import Audit
from scenarios.models import MODELS
from scenarios.models.base import BuiltinMethod, BuiltinModel, Kind, TreatedModel
from scenarios.models.baselines import BASELINES
from scenarios.treatments.treatment import AGAINST_NOBODY, EFFECT, TARGETS
from scm.errors import InputError, did_you_mean
from scm.policy import treats_everyone


@dataclass(frozen=True)
class Aims:
    """Those that are open in the worlds of a scenario's `model`."""

    model: object

    @property
    def builtin(self) -> type[BuiltinModel] | None:
        return MODELS.get(self.model) if isinstance(self.model, str) else None

    @property
    def methods(self) -> dict[str, BuiltinMethod]:
        own = self.builtin.methods if self.builtin else {}
        return own | BASELINES if self._may_treat else own

    def method(self, audit: Audit) -> BuiltinMethod | None:
        if not isinstance(audit.method, str):
            return None
        return self.methods.get(_usual_spelling(audit.method, self.methods))

    def of(self, audit: Audit) -> tuple[Kind, str]:
        method = self.method(audit)
        if method and method.kind not in TARGETS:
            return method.kind, self._named_target(audit, method.kind) or method.target
        kind = method.kind if method else audit.kind or "estimate"
        return kind, self._named_target(audit, kind) or self._usual_target(kind)

    def check(self, audits: Sequence[Audit]) -> None:
        """Refuse audits that the model cannot judge, or that the results could not tell apart."""
        if not audits:
            raise InputError("audits is empty: name at least one.")
        labels = set()
        for number, audit in enumerate(audits, 1):
            place = f"audits[{number}]"
            kind, target = self.of(audit)
            if isinstance(audit.method, str) and not is_reference(audit.method) and not self.method(audit):
                known = did_you_mean(audit.method, self.methods)
                raise InputError(f"{place}: unknown method {audit.method!r}. {known} Your own is file.py:function.")
            if audit.kind not in (None, kind):
                raise InputError(f"{place}: {audit.method!r} is of the kind {kind!r}, not {audit.kind!r}.")
            self._check_aim(place, kind, target)
            if audit.label in labels:
                raise InputError(f"{place}: two audits are called {audit.label!r}. Give one a name.")
            labels.add(audit.label)

    @property
    def _may_treat(self) -> bool:
        return self.builtin is None or issubclass(self.builtin, TreatedModel)

    def _named_target(self, audit: Audit, kind: Kind) -> str | None:
        """The targets of a user's own `Simulation` are theirs to spell."""
        known = TARGETS.get(kind, self.builtin.targets if self.builtin else ())
        return audit.target and _usual_spelling(audit.target, known)

    def _usual_target(self, kind: Kind) -> str:
        if kind == "policy":
            return getattr(self.builtin, "policy_target", AGAINST_NOBODY)
        if kind in ("effects", "test") and self._may_treat:
            return EFFECT
        return self.builtin.targets[0] if self.builtin else "harm"

    def _check_aim(self, place: str, kind: Kind, target: str) -> None:
        if kind in TARGETS and not self._may_treat:
            treated = [name for name, model in MODELS.items() if issubclass(model, TreatedModel)]
            raise InputError(
                f"{place}: the kind {kind!r} needs a treatment for each unit, which the model {self.model!r} does not "
                f"have. Use an SCM, or one of {', '.join(treated)}."
            )
        if kind in TARGETS:
            check_known(place, "target", target, TARGETS[kind])
        elif self.builtin is not None:
            check_known(place, "target", target, (*self.builtin.targets, *[EFFECT] * self._may_treat))


def _usual_spelling(name: str, known: Collection[str]) -> str:
    """The known name that differs from this one only in how it spells everyone or nobody, as "treat-all" may."""
    meaning = _whom(name)
    if name in known or meaning is None:
        return name
    return next((each for each in known if _whom(each) == meaning), name)


def _whom(name: str) -> tuple[str, bool] | None:
    """A name's first word, and whether the rest means everyone or nobody. None if it means neither."""
    first, _, rest = name.replace("_", "-").partition("-")
    everyone = treats_everyone(rest)
    return None if everyone is None else (first, everyone)


def check_known(place: str, what: str, value: object, known: Collection[object]) -> None:
    if value not in known:
        raise InputError(f"{place}: unknown {what} {value!r}. {did_you_mean(value, known)}")
