"""A paragraph in two parts: what any reader needs, and advice that only whoever ran the command can follow."""

import re

from scm.errors import Advised

FOR_ANALYST = "For whoever ran this"

CODE = re.compile(r"`([^`\n]+)`|(?<![\w-])(--[a-z][a-z-]*)")
"""An argument or a command in backticks, or a flag."""

_SENTENCE_END = re.compile(r"(?:(?<=[.?!])|(?<=[.?!][\")]))(\s+)(?=[A-Z0-9`'\"]|--[a-z])")


def sentences(paragraph: str) -> list[str]:
    """Its sentences, each with the space that follows it, so that they join to the whole."""
    pieces = _SENTENCE_END.split(paragraph)
    return [sentence + space for sentence, space in zip(pieces[::2], [*pieces[1::2], ""], strict=True)]


def set_apart(paragraph: str) -> tuple[str, str]:
    """What stays for the reader, and the sentences that name an argument. The first sentence always stays.

    >>> set_apart("Rows repeat. Pass `cluster`. The interval is too narrow.")
    ('Rows repeat. The interval is too narrow.', 'Pass `cluster`.')
    """
    if isinstance(paragraph, Advised) and CODE.search(paragraph.advice):
        stays, apart = set_apart(paragraph.fact)
        return stays, f"{apart} {paragraph.advice[0].upper()}{paragraph.advice[1:]}".strip()
    first, *later = sentences(paragraph)
    stays = first + "".join(each for each in later if not CODE.search(each))
    apart = "".join(each for each in later if CODE.search(each))
    return (stays.rstrip(), apart.strip()) if apart else (paragraph, "")
