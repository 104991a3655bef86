"""Numbers in sentences. None of them is ever a negative zero."""

import math

from scm.estimate import Estimate

_SMALLEST_PERCENT = 0.5e-4
"""What four decimals cannot show is shown as a plain zero."""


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
