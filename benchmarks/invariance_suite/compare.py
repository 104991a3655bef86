"""Audit a case and its variants, and say in words how the answers differ. No faults is an empty list."""

import math
from functools import reduce

import numpy as np

from invariance_suite.changes import CHANGES

ROUNDING = 1e-6
BEYOND_CHANCE = "moved beyond chance"
STATES = ("passed", "failed", "not run")
_originals = {}


def _original(case, seed):
    """The case's table and its result, which all of its changes share. Only the latest is kept."""
    if _originals.get("case") is not case or _originals["seed"] != seed:
        table = case.draw(np.random.default_rng([seed, 0]))
        record = case.audit(table, **case.arguments).to_dict()
        _originals.update(case=case, seed=seed, table=table, record=record)
    return _originals["table"], _originals["record"]


def faults_of_change(case, change, seed):
    """What moved under this change that should not have."""
    table, own = _original(case, seed)
    faults = []
    for variant in CHANGES[change](case, table, np.random.default_rng([seed, 1])):
        original = own if variant.original is None else case.audit(table, **variant.original).to_dict()
        record = case.audit(variant.table, **variant.arguments).to_dict()
        if variant.original is not None:
            listed = {check["name"] for check in original["checks"]}
            record["checks"] = [check for check in record["checks"] if check["name"] in listed]
        by_chance = variant.keeps == "chance" or (variant.keeps == "answer" and case.fits)
        pairs = {}
        for key in case.figures:
            pairs[key] = _figure(original, key), _undone(_figure(record, key), variant.undo.get(key))
        if by_chance:
            faults += _beyond_chance(pairs, case.chance)
        else:
            faults += [f"{key} was {old} and is {new}" for key, (old, new) in pairs.items() if not _same(old, new)]
        if variant.keeps == "everything":
            faults += _other_differences(original, record, case.row_numbers)
    return faults


def faults_of_checks(case, seed):
    """Every result lists its checks, and no further flag takes one off the list."""
    table, original = _original(case, seed)
    faults = _ill_formed(original["checks"])
    for flag, value in case.flags.items():
        if flag in case.arguments:
            continue
        checks = case.audit(table, **case.arguments | {flag: value}).to_dict()["checks"]
        gone = {check["name"] for check in original["checks"]} - {check["name"] for check in checks}
        faults += [f"with `{flag}`, the check of {name} is gone" for name in sorted(gone)]
        faults += [f"with `{flag}`, {fault}" for fault in _ill_formed(checks)]
    return faults


def _ill_formed(checks):
    if not checks:
        return ["no checks are listed"]
    faults = []
    if len({check["name"] for check in checks}) < len(checks):
        faults.append("two checks have one name")
    for check in checks:
        if check["state"] not in STATES:
            faults.append(f"the check of {check['name']} has the state {check['state']!r}")
        if not check["detail"].strip():
            faults.append(f"the check of {check['name']} has no detail")
    return faults


def _figure(record, key):
    return reduce(_step, key.split("."), record)


def _step(part, name):
    return None if part is None else part[int(name) if isinstance(part, list) else name]


def _undone(estimate, undo):
    if undo is None or estimate is None:
        return estimate
    slope, intercept = undo
    low, high = sorted(intercept + slope * estimate[end] for end in ("low", "high"))
    if "estimate" not in estimate:
        return {"low": low, "high": high}
    value = intercept + slope * estimate["estimate"]
    return {"estimate": value, "low": low, "high": high, "standard_error": abs(slope) * estimate["standard_error"]}


def _same(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=ROUNDING, abs_tol=ROUNDING)
    return old == new


def _beyond_chance(pairs, halves):
    """Only estimates are compared, since chance can tip a verdict."""
    estimates = {key: pair for key, pair in pairs.items() if isinstance(pair[0], dict) and "estimate" in pair[0]}
    if not estimates:
        return ["no figure is an estimate, so nothing says how far chance could move the answer"]
    faults = []
    for key, (old, new) in estimates.items():
        if new is None or None in (old["estimate"], new["estimate"]):
            faults.append(f"{key} was {old} and is {new}")
            continue
        narrower, wider = sorted(each["high"] - each["low"] for each in (old, new))
        if abs(new["estimate"] - old["estimate"]) > halves * wider / 2:
            faults.append(f"{key} {BEYOND_CHANCE}, from {old} to {new}")
        if wider > (1 + halves) * narrower:
            faults.append(f"the width of {key} {BEYOND_CHANCE}, from {old} to {new}")
    return faults


def _other_differences(original, record, skipped):
    """Names may have changed, and with them the order of lists, so each key's numbers are compared in sorted order."""
    keys = [key for key in original if key not in skipped]
    moved = [key for key in keys if not _same(sorted(_numbers(original[key])), sorted(_numbers(record[key])))]
    faults = [f"the numbers in {key} moved" for key in moved]
    old, new = (_states(each["checks"]) for each in (original, record))
    if old != new:
        faults.append(f"the checks were {old} and are {new}")
    return faults


def _states(checks):
    """The check of a further outcome ends in that column's name, in brackets, which may have changed."""
    return sorted((check["name"].partition(" (")[0], check["state"]) for check in checks)


def _numbers(part):
    if isinstance(part, dict):
        part = list(part.values())
    if isinstance(part, list):
        return [number for each in part for number in _numbers(each)]
    return [part] if isinstance(part, int | float) else []
