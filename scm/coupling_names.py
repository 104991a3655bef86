"""What a coupling may be called: by a name, or by the correlation of a unit's normal scores in two worlds."""

from __future__ import annotations

from numbers import Real

from scm.errors import InputError, check_choice

NAMED = ("inverse_cdf", "gumbel_max", "fresh", "opposed")

CORRELATIONS = {"inverse_cdf": 1, "fresh": 0, "opposed": -1}
"""The couplings that are the ends and the middle of the dial."""

_OTHER_NAMES = {"monotone": "inverse_cdf", "independent": "fresh"}


def canonical_name(name: str) -> str:
    """The one name of a coupling: "inverse_cdf" ("monotone"), "gumbel_max", "fresh" ("independent") or "opposed"."""
    check_choice("coupling", name, [*NAMED, *_OTHER_NAMES])
    return _OTHER_NAMES.get(name, name)


def canonical(coupling: str | float) -> str | float:
    """A coupling's name if it has one, and else its correlation.

    >>> canonical("monotone"), canonical(-1), canonical(0.5)
    ('inverse_cdf', 'opposed', 0.5)
    """
    if isinstance(coupling, str):
        return canonical_name(coupling)
    if isinstance(coupling, bool) or not isinstance(coupling, Real) or not -1 <= float(coupling) <= 1:
        raise InputError(
            f"A coupling is one of {', '.join(NAMED)}, or a correlation from -1 to 1, not {coupling!r}.",
            argument="coupling",
        )
    return next((name for name, number in CORRELATIONS.items() if number == coupling), float(coupling))


def correlation_of(coupling: str | float) -> float:
    """The correlation of a canonical coupling. With one draw a unit, Gumbel-max noise keeps each unit's rank."""
    return float(CORRELATIONS.get(coupling, 1) if isinstance(coupling, str) else coupling)


def in_words(coupling: str | float) -> str:
    """As a result names it among its assumptions."""
    if isinstance(coupling, str):
        return f"the {coupling} coupling"
    return f"a correlation of {coupling:g} between worlds"
