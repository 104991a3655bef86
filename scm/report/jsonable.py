"""Any result's numbers as values that strict JSON can hold."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any


def jsonable(value: object) -> Any:
    """Dicts, lists, text and finite numbers. A table becomes its rows, and a missing or infinite number None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return jsonable(value.to_dict("records"))
    if hasattr(value, "to_dict"):
        return jsonable(value.to_dict())
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(each) for each in value]
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    return str(value)
