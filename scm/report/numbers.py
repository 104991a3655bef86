"""Numbers in sentences. None of them is ever a negative zero."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from scm.estimate import Estimate

_SMALLEST_PERCENT = 0.5e-4
"""What four decimals cannot show is shown as a plain zero."""
_THRESHOLD_DIGITS = range(6, 13)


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
    return fixed(share, f".{digits}%")


def points(change: Estimate) -> str:
    """A change in a share, in percentage points, with its interval."""
    width = change.high - change.low
    style = "+.4f"
    if width > 0.03:
        style = "+.1f"
    elif width > 0.002:
        style = "+.2f"
    size = "an unknown amount"
    if not math.isnan(change.value):
        size = f"{fixed(100 * change.value, style)} points"
    return f"{size} ({change.level * 100:g}%: {fixed(100 * change.low, style)} to {fixed(100 * change.high, style)})"


def ranged(estimate: Estimate | None, style: str = ".3f") -> str:
    """An estimate, with its interval in brackets."""
    if estimate is None or math.isnan(estimate.value):
        return "unknown"
    return f"{fixed(estimate.value, style)} ({fixed(estimate.low, style)} to {fixed(estimate.high, style)})"


def share_text(share: float) -> str:
    """A share that a user chose, such as alpha or a level, as a percentage with all its digits."""
    return f"{fixed(100 * share, '.6g')}%"


def threshold_range(low: float, high: float) -> str:
    """A range of thresholds with its ends rounded inwards, so that either, typed back in, lies within it."""
    if low == high:
        return repr(low + 0.0).removesuffix(".0")
    for digits in _THRESHOLD_DIGITS:
        start = _rounded(low, digits, ROUND_CEILING)
        end = _rounded(high, digits, ROUND_FLOOR)
        if start < end:
            return f"{start:z.15g} to {end:z.15g}"
    return f"{low!r} to {high!r}"


def rounded_up(threshold: float, below: float) -> str:
    """A threshold in six decimals, or as many more as keep it `below` the next one at which anything changes."""
    shorter = (_rounded(threshold, digits, ROUND_CEILING) for digits in _THRESHOLD_DIGITS)
    return next((f"{each:z.15g}" for each in shorter if each < below), repr(threshold))


def _rounded(value: float, digits: int, direction: str) -> float:
    if not math.isfinite(value) or abs(value) > 1e9:
        return value
    return float(Decimal(repr(value)).quantize(Decimal(1).scaleb(-digits), direction))
