"""Numbers in sentences, each format in one place. None of them is ever a negative zero.

Lists of names are cut short by `scm.errors.listing`, which errors need too.
"""

import math
from collections.abc import Callable
from decimal import MAX_PREC, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import partial
from typing import SupportsFloat

from scm.estimate import Estimate

Style = str | Callable[[float], str]
"""A format such as ".3f", "+.2f" or ".1%", or a function that writes a number."""

_SMALLEST_PERCENT = 0.5e-4
"""What four decimals cannot show is shown as a plain zero."""
_SMALLEST_IN_FULL = 1e-20
_THRESHOLD_DIGITS = range(6, 13)
_FLOAT_DIGITS = 17


def fixed(value: float, style: str = ".3f") -> str:
    """`value` in a format such as ".3f", "+.2f" or ".1%".

    >>> fixed(-0.0001), fixed(-0.0001, "+.1%")
    ('0.000', '+0.0%')
    """
    sign = "+" if style.startswith("+") else ""
    return format(float(value), f"{sign}z{style.removeprefix('+')}")


def percent(share: float, digits: int = 1) -> str:
    """A share as a percentage, with more digits where these would show a small share as none.

    >>> percent(0.0312), percent(0.00004), percent(1e-9)
    ('3.1%', '0.004%', '0.0%')
    """
    if math.isnan(share):
        return "unknown"
    while _SMALLEST_PERCENT <= abs(100 * share) < 0.5 * 10**-digits:
        digits += 1
    # Two sums for one share may differ in the last bit, which must not decide a tie.
    return fixed(round(float(share), 12), f".{digits}%")


def share_text(share: SupportsFloat, digits: int = 6) -> str:
    """An exact share, such as alpha or a level, as a percentage of up to so many digits, without trailing zeros."""
    return fixed(round(100 * float(share), 10), f".{digits}g") + "%"


def in_points(change: float, style: str = "+.2f") -> str:
    """A change in a share as a number of percentage points, without the word."""
    return fixed(100 * change, style)


def span(low: float, high: float, style: Style = ".1%") -> str:
    """Bounds as "low to high", or as one number if both read the same."""
    return " to ".join(dict.fromkeys(_styled(end, style) for end in (low, high)))


def ranged(estimate: Estimate | None, style: Style = ".3f") -> str:
    """An estimate with its interval in brackets, where a heading gives the level."""
    if estimate is None or math.isnan(estimate.value):
        return "unknown"
    return f"{_styled(estimate.value, style)} ({ends(estimate.low, estimate.high, style)})"


def ends(low: float, high: float, style: Style = ".1%") -> str:
    """Both ends of an interval, even if they read the same."""
    return f"{_styled(low, style)} to {_styled(high, style)}"


def banded(value: float, low: float, high: float, level: float = 0.95) -> str:
    """A share with its interval, which is called by that name."""
    return f"{percent(value)} ({share_text(level)} interval: {ends(low, high)})"


def with_level(estimate: Estimate, style: Style = ".1%", unit: str = "") -> str:
    """An estimate in its `unit`, with its interval and that interval's level."""
    size = "an unknown amount" if math.isnan(estimate.value) else _styled(estimate.value, style) + unit
    return f"{size} ({share_text(estimate.level, 4)}: {ends(estimate.low, estimate.high, style)})"


def points(change: Estimate) -> str:
    """A change in a share, in percentage points, with its interval. A narrower one gets more decimals."""
    width = change.high - change.low
    decimals = 4
    if width > 0.03:
        decimals = 1
    elif width > 0.002:
        decimals = 2
    # An interval that just excludes 0 must not seem to reach it.
    nearest = 100 * max(change.low, -change.high)
    while decimals < 4 and 0 < nearest < 0.5 * 10**-decimals:
        decimals += 1
    return with_level(change, partial(in_points, style=f"+.{decimals}f"), " points")


def decimals_for(width: float) -> int:
    """Enough to show an interval of this width to three digits."""
    if not 0 < width < math.inf:
        return 2
    return min(max(2 - math.floor(math.log10(width)), 0), 12)


def p_value_text(p_value: float, least: float = 1e-4) -> str:
    """What follows "p ". The tests are approximate, so they support no digits below `least`."""
    return f"< {least:g}" if p_value < least else f"= {p_value:.2g}"


def exact(value: float) -> str:
    """A number that the user gave, such as a horizon, with all of its digits and no exponent.

    >>> exact(1826.0), exact(0.000001), exact(2.5e6)
    ('1,826', '0.000001', '2,500,000')
    """
    return format(Decimal(repr(float(value) + 0.0)).normalize(), ",f")


def significant(value: float, digits: int = 6) -> str:
    """A number rounded to so many significant digits, with no exponent.

    >>> significant(1234.5678), significant(0.000012345, 2)
    ('1,234.57', '0.000012')
    """
    return exact(float(f"{value:.{digits}g}"))


def typed(threshold: float | str) -> str:
    """A threshold as it can be typed back in, with all of its digits and no exponent or commas.

    >>> typed("1e-06"), typed(1500.0), typed(0.9999999)
    ('0.000001', '1500', '0.9999999')
    """
    value = float(threshold)
    if not _SMALLEST_IN_FULL < abs(value) < 1 / _SMALLEST_IN_FULL:
        return repr(value + 0.0).removesuffix(".0")
    return exact(value).replace(",", "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun. The `plural` is the noun and an s, unless it is given."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def large_count(number: int) -> str:
    """A count that may have too many digits to read, or for a float to hold."""
    return f"{number:,}" if number < 10**15 else f"about 1e{math.log10(number):.0f}"


def threshold_range(low: float, high: float) -> str:
    """A range of thresholds with its ends rounded inwards, so that either, typed back in, lies within it."""
    if low == high:
        return typed(low)
    # A narrow range gets more decimals, so that rounding takes no more than a thousandth of it from each end.
    width = high - low
    extra = max(-math.floor(math.log10(width)) - 3, 0) if 0 < width < math.inf else 0
    for digits in _THRESHOLD_DIGITS:
        start = _rounded(low, digits + extra, ROUND_CEILING)
        end = _rounded(high, digits + extra, ROUND_FLOOR)
        if start < end:
            return ends(start, end, typed)
    return ends(low, high, typed)


def rounded_up(threshold: float, below: float) -> str:
    """A threshold in six decimals, or as many more as keep it `below` the next one at which anything changes."""
    shorter = (_rounded(threshold, digits, ROUND_CEILING) for digits in _THRESHOLD_DIGITS)
    return next((typed(each) for each in shorter if each < below), typed(threshold))


def typed_within(value: float, low: float, high: float, digits: int) -> str:
    """`value` in so many significant digits, or as many more as keep it from `low` up to, but not at, `high`.

    >>> typed_within(1 / 3, 1 / 3, 0.5, 4), typed_within(12345672.5, 12345672.4, 12345672.6, 7)
    ('0.3334', '12345672.5')
    """
    for precision in range(digits, _FLOAT_DIGITS):
        for direction in (ROUND_HALF_EVEN, ROUND_CEILING, ROUND_FLOOR):
            rounded = float(Context(precision, direction).create_decimal(repr(float(value))))
            if low <= rounded < high:
                return typed(rounded)
    return typed(value)


def _styled(value: float, style: Style) -> str:
    if callable(style):
        return style(value)
    if style.startswith(".") and style.endswith("%"):
        return percent(value, int(style[1:-1]))
    return fixed(value, style)


def _rounded(value: float, digits: int, direction: str) -> float:
    if not math.isfinite(value) or abs(value) > 1e9:
        return value
    return float(Decimal(repr(float(value))).quantize(Decimal(1).scaleb(-digits), direction, Context(MAX_PREC)))
