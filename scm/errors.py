"""The errors that mean "this input cannot give a trustworthy answer", and the checks that every package shares."""

import difflib
from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message names the cause and the next step; the command line prints it and exits with 2.

    It is a `ValueError`. A message names Python arguments in backticks, and the command line shows each as its flag.

    Attributes:
        argument: An argument that the message names without backticks, or None.

    Example:
        >>> from scm import InputError, frechet_bounds
        >>> try:
        ...     frechet_bounds(75, 50)
        ... except InputError as error:
        ...     print(error)
        good_before must be in [0, 1], not 75.
    """

    def __init__(self, *message: object, argument: str | None = None) -> None:
        super().__init__(*message)
        self.argument = argument


class ModelError(InputError):
    """A structural causal model that cannot be built or run. The message names the node.

    Example:
        >>> from scm import SCM, ModelError
        >>> try:
        ...     SCM(dose=1, level=lambda dos: 2 * dos)
        ... except ModelError as error:
        ...     print(error)
        Node 'level' has the unknown parent 'dos'. Did you mean 'dose'? Known: 'dose', 'level'.
    """


class Advised(str):
    """A message in two parts: a `fact`, and `advice` on the arguments with which to run the audit again.

    It reads as both. A saved policy keeps only the fact, since whoever deploys it cannot pass those arguments. Advice
    that starts in lower case follows a colon.

    >>> Advised("Rows repeat.", "pass `cluster`."), ("Take care. " + Advised("Rows repeat.", "Pass `cluster`.")).fact
    ('Rows repeat: pass `cluster`.', 'Take care. Rows repeat.')
    """

    fact: str
    advice: str

    def __new__(cls, fact: str, advice: str) -> "Advised":
        opening = f"{fact.removesuffix('.')}:" if advice[0].islower() else fact
        message = super().__new__(cls, f"{opening} {advice}")
        message.fact = fact
        message.advice = advice
        return message

    def __radd__(self, opening: str) -> "Advised":
        return Advised(opening + self.fact, self.advice)

    def __reduce__(self) -> tuple[type["Advised"], tuple[str, str]]:
        return Advised, (self.fact, self.advice)


def listing(items: Iterable[object], most: int = 10) -> str:
    """The first few items with commas between them, and how many more there are.

    >>> listing("abcd", 2), quoted(["a", 1])
    ('a, b and 2 more', "'a', 1")
    """
    every = list(items)
    words = ", ".join(map(str, every[:most]))
    return words if len(every) <= most else f"{words} and {len(every) - most:,} more"


def quoted(names: Iterable[object], most: int = 8) -> str:
    """A `listing` of names or labels, with text in quotes."""
    return listing(map(repr, names), most)


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name and lists some of the others."""
    names = [str(each) for each in known]
    nearest = difflib.get_close_matches(str(name), names[:5000], n=1)
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Known: {quoted(names, 12) or 'none'}."


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not one of `choices`."""
    known = list(choices)
    if value not in known:
        raise InputError(f"Unknown {name} {value!r}. {did_you_mean(value, known)}", argument=name)


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low:,}, not {value!r}.", argument=name)
    if high is not None and int(value) > high:
        raise InputError(f"{name} is {int(value):,}, beyond the limit of {high:,}.", argument=name)


def check_share(name: str, value: object, ends: str = "[]") -> None:
    """Refuse a number outside the unit interval, whose `ends` are "[]", "(]", "[)" or "()"."""
    if isinstance(value, Real) and not isinstance(value, bool):
        share = float(value)
        if 0 < share < 1 or (share == 0 and ends[0] == "[") or (share == 1 and ends[1] == "]"):
            return
    raise InputError(f"{name} must be in {ends[0]}0, 1{ends[1]}, not {value!r}.", argument=name)
