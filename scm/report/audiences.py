"""A paragraph in two parts: what any reader needs, and advice that only whoever ran the command can follow."""

import re
from collections.abc import Iterable, Sequence

from scm.errors import Advised

FOR_ANALYST = "For whoever ran this"

CODE = re.compile(r"(?<!\w)`([^`\n]+)`|(?<![\w-])(--[a-z][a-z-]*)")
"""An argument or a command in backticks, or a flag."""

_SENTENCE_END = re.compile(r"(?:(?<=[.?!])|(?<=[.?!][\")]))(\s+)(?=[A-Z0-9`'\"]|--[a-z])")
_MARKS = re.compile(r"`|--|[.?!](?=[\")]?\s)")
_QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"'\n]*'[^"\n]*")(?!\w)"""
_SIGNS = "`-.?!"
_STAND_INS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
"""Unicode keeps these for a program's own use, so no text holds them."""


def shielded(text: str, own_words: Iterable[str] = ()) -> str:
    """The text, such that nothing in quotes or in a user's `own_words` looks like an argument or a sentence's end."""
    marked = sorted(filter(_MARKS.search, own_words), key=len, reverse=True)
    users_text = re.compile("|".join([*map(re.escape, marked), _QUOTED]), re.IGNORECASE)
    hide = str.maketrans(_SIGNS, _STAND_INS)
    return users_text.sub(lambda found: _MARKS.sub(lambda mark: mark[0].translate(hide), found[0]), text)


def unshielded(text: str) -> str:
    """The text as it was before it was `shielded`."""
    return str(text).translate(str.maketrans(_STAND_INS, _SIGNS))


def sentences(paragraph: str) -> list[str]:
    """Its sentences, each with the space that follows it, so that they join to the whole."""
    pieces = _SENTENCE_END.split(paragraph)
    return [sentence + space for sentence, space in zip(pieces[::2], [*pieces[1::2], ""], strict=True)]


def set_apart(paragraph: str, own_words: Sequence[str] = ()) -> tuple[str, str]:
    """What stays for the reader, and the sentences that name an argument. The first sentence always stays.

    >>> set_apart("Rows repeat. Pass `cluster` for 'St. Mary'. The interval is too narrow.")
    ('Rows repeat. The interval is too narrow.', "Pass `cluster` for 'St. Mary'.")
    """
    if isinstance(paragraph, Advised) and CODE.search(shielded(paragraph.advice, own_words)):
        stays, apart = set_apart(paragraph.fact, own_words)
        return stays, f"{apart} {paragraph.advice[0].upper()}{paragraph.advice[1:]}".strip()
    first, *later = sentences(shielded(paragraph, own_words))
    stays = first + "".join(each for each in later if not CODE.search(each))
    apart = "".join(each for each in later if CODE.search(each))
    return (unshielded(stays).rstrip(), unshielded(apart).strip()) if apart else (paragraph, "")
