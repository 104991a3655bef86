"""Users' numbers as exact fractions, and fractions as text."""

import math
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from itertools import islice
from numbers import Rational
from typing import SupportsFloat

import numpy as np

from scm.errors import InputError
from scm.policy import treats_everyone

Number = SupportsFloat | str
Numbers = Number | Iterable[Number]

MAX_GROUPS = 1_000
MAX_DIGITS = 400
MAX_SIZE = 10**15
SUM_TOLERANCE = Fraction(1, 10**6)
SIMPLE_DENOMINATOR = 10**6


def exact(name: str, value: object) -> Fraction:
    """The number that `value` was written as.

    A float means the decimal that it prints as. One that uses all its digits to approach a simple fraction means
    that fraction.

    >>> [str(exact("risk", each)) for each in (0.1, 1 / 3, "2/7", "0.3333333333333333", 0.333)]
    ['1/10', '1/3', '2/7', '1/3', '333/1000']
    """
    number = _fraction(name, value)
    if abs(number) > MAX_SIZE:
        raise InputError(f"`{name}` is beyond the limit of {MAX_SIZE:.0e} in size. Check its exponent.")
    return number


def _fraction(name: str, value: object) -> Fraction:
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, np.bool_):
        return Fraction(int(value))
    if isinstance(value, str | float | np.floating | Decimal):
        top, slash, bottom = str(value).partition("/")
        try:
            return _decimal(name, top) / _decimal(name, bottom) if slash else _decimal(name, top)
        except (InvalidOperation, ZeroDivisionError):
            pass
    raise InputError(f"`{name}` must be a finite number such as 0.25 or 1/3, not {_brief(value)}.")


def _decimal(name: str, text: str) -> Fraction:
    written = Decimal(text.strip())
    if not written.is_finite():
        raise InvalidOperation
    digits = len(written.as_tuple().digits)
    if digits > MAX_DIGITS or abs(written.adjusted()) > MAX_DIGITS:
        raise InputError(f"`{name}` has more than the limit of {MAX_DIGITS} digits: {_brief(text)}. Round it.")
    number = Fraction(written)
    rounded = float(written)
    if digits >= 15 and math.isfinite(rounded) and Decimal(repr(rounded)) == written:
        simple = number.limit_denominator(SIMPLE_DENOMINATOR)
        if float(simple) == rounded:
            return simple
    return number


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(name: str, values: object, limit: int) -> list[object]:
    """One value, or from 1 to `limit` of them, as a list."""
    if isinstance(values, np.ndarray) and values.ndim == 0:
        return [values[()]]
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, Mapping | Set):
        raise InputError(f"`{name}` must be a list, in order, not a {type(values).__name__}.")
    items = list(islice(values, limit + 1))
    if not items:
        raise InputError(f"`{name}` is empty. Give at least one value.")
    if len(items) > limit:
        raise InputError(f"`{name}` has more than the limit of {limit:,} values.")
    return items


def probability(name: str, value: object) -> Fraction:
    """An exact number from 0 to 1."""
    number = exact(name, value)
    if not 0 <= number <= 1:
        hint = " Divide a percentage by 100." if 1 < number <= 100 else ""
        raise InputError(f"`{name}` must be a probability in [0, 1], not {value}.{hint}")
    return number


def share_for_word(value: object) -> object:
    """The text "1" for any spelling of "everyone", and "0" for any of "nobody". Any other value stays as it is."""
    everyone = treats_everyone(value)
    return value if everyone is None else str(int(everyone))


def share_treated(name: str, value: object) -> Fraction:
    """A probability, or any spelling of "everyone" or "nobody"."""
    share = share_for_word(value)
    if isinstance(share, str) and share.replace(" ", "").isalpha():
        raise InputError(f"`{name}` must be a share such as 0.25, or everyone or nobody, not {_brief(value)}.")
    return probability(name, share)


def distribution(name: str, values: Iterable[object]) -> tuple[Fraction, ...]:
    """Probabilities that sum to exactly 1. A sum that misses by no more than `SUM_TOLERANCE` is rescaled."""
    shares = [probability(name, value) for value in values]
    total = sum(shares, Fraction(0))
    if abs(total - 1) > SUM_TOLERANCE:
        hint = "List every group."
        if abs(total - 1) < 0.02:
            hint = "Write a rounded share as a fraction, such as 1/3."
        raise InputError(f"`{name}` must sum to 1, but sums to {float(total):.10g}. {hint}")
    return tuple(share / total for share in shares)


def outcome_value(value: object) -> int:
    """The outcome that people want, 0 or 1."""
    number = exact("good_outcome", value)
    if number not in (0, 1):
        raise InputError(f"`good_outcome` must be 1 (as for survival) or 0 (as for a heart attack), not {value}.")
    return int(number)


def sign(value: Fraction) -> int:
    """-1, 0 or 1."""
    return (value > 0) - (value < 0)


def as_text(value: Fraction) -> str:
    """Text that `exact` reads back as the same number: a decimal where that is short, or else a fraction."""
    if 10**6 % value.denominator == 0:
        return str(Decimal(value.numerator) / Decimal(value.denominator))
    # str(int) refuses numbers of more than 4,300 digits, which many groups can reach. Decimal has no such limit.
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"


def shown(value: Fraction) -> str:
    """A score or a threshold for people, to six digits and with no exponent."""
    return np.format_float_positional(float(value), precision=6, fractional=False, trim="-")
