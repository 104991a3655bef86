"""Which of a mechanism's arguments are its parents, and which is its noise."""

from __future__ import annotations

import inspect
from collections.abc import Callable

from scm.errors import ModelError

NOISE_ARGUMENT = "u"

OWN_NOISE = "(noise)"
"""Stands for a node's noise among its inputs, where a parent is named u."""


def arguments_of(
    mechanism: Callable[..., object] | None, parents: list[str] | None, noisy: bool
) -> tuple[list[str], list[str]]:
    """The names of the inputs that the mechanism takes by position, and by keyword."""
    if mechanism is None:
        return [], []
    if parents is not None and not noisy and inspect.isbuiltin(mechanism):  # Reading its signature is slow.
        return list(parents), []
    try:
        parameters = list(inspect.signature(mechanism).parameters.values())
    except ValueError:  # Some built-in functions have no signature.
        parameters = [inspect.Parameter("arguments", inspect.Parameter.VAR_POSITIONAL)]
    if parents is None:
        return _named_arguments(parameters)
    names = list(parents)
    for place, each in enumerate(parameters):
        if each.name == NOISE_ARGUMENT and each.kind is each.KEYWORD_ONLY:
            return names, [OWN_NOISE]
        reads_parent = names[place : place + 1] == [NOISE_ARGUMENT] and len(parameters) > len(names)
        if each.name == NOISE_ARGUMENT and noisy and not reads_parent:
            return [*names[:place], OWN_NOISE, *names[place:]], []
    if noisy:
        names.append(OWN_NOISE)
    return names, []


def _named_arguments(parameters: list[inspect.Parameter]) -> tuple[list[str], list[str]]:
    by_position: list[str] = []
    by_keyword: list[str] = []
    for each in parameters:
        if each.kind is each.VAR_POSITIONAL:
            raise ModelError("the mechanism's arguments do not name its parents: list them with `parents`.")
        is_own_noise = each.name == NOISE_ARGUMENT
        if each.kind is each.VAR_KEYWORD or not (each.default is each.empty or is_own_noise):
            continue
        names = by_position if each.kind is each.POSITIONAL_ONLY else by_keyword
        names.append(OWN_NOISE if is_own_noise else each.name)
    return by_position, by_keyword
