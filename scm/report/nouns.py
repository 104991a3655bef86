"""The singular and the plural of what users call their cases, people, clusters and periods."""

from __future__ import annotations

import re
from typing import NamedTuple

_KNOWN = {
    "person": "people",
    "child": "children",
    "man": "men",
    "woman": "women",
    "midwife": "midwives",
    "mouse": "mice",
    "tooth": "teeth",
    "foot": "feet",
    "series": "series",
    "species": "species",
    "diagnosis": "diagnoses",
    "criterion": "criteria",
    "lens": "lenses",
    "biopsy": "biopsies",
    "study": "studies",
    "photo": "photos",
    "video": "videos",
    "specimen": "specimens",
    "human": "humans",
    "area": "areas",
    "bus": "buses",
    "campus": "campuses",
    "clinic": "clinics",
    "epoch": "epochs",
    "tranche": "tranches",
    "country": "countries",
    "county": "counties",
    "family": "families",
    "laboratory": "laboratories",
    "pharmacy": "pharmacies",
    "surgery": "surgeries",
    "hospice": "hospices",
    "office": "offices",
    "practice": "practices",
    "service": "services",
}
_UNSURE = re.compile(
    r"[^\x00-\x7f]|(?:[aiouzf]|[aiou]s|[aiovz]es|(?:[^anro]|[^cbh]a|[^u]r|o)ses|fe|um|m[ae]n|[ei]x|[ei]ces|ed"
    r"|[ai]ch(?:es)?|child(?:ren)?s?|fish|sheep|deer|craft|menon|personnel|ics|[A-Z]S)$"
)
"""Nouns that are not English, and endings that follow no one rule, as in "vertebra", "movies" and "fetuses"."""
_LINKS = "of|for|from|in|on|at|with|to|by|per|since|after|before|who|where|that|which"
_PHRASE = re.compile(rf"(?:(?:an?|the) )?(.*?)([^\W\d_]+)((?: (?:{_LINKS}) | \().*|)")
_MAY_BE_COMPOUND = re.compile(r" (?:in|on|at|to|after|of(?= \S+ )) (?!(?:an?|the) )")
"""In "walk in clinic" and "point of care test", the noun comes last."""


class Noun(NamedTuple):
    """A noun in the singular and in the plural."""

    one: str
    many: str

    def counted(self, number: int) -> str:
        """So many of them."""
        return f"{number:,} {self.one if number == 1 else self.many}"


def noun_forms(words: str | None, *, qualified: bool = True) -> Noun | None:
    """The singular and the plural of a noun that is given in either form or in both. None if no rule is sure of them.

    Unless `qualified`, what follows the noun is dropped, so that "weeks since launch" are weeks.

    >>> noun_forms("chest X-rays").one, noun_forms("a photo of a bird").many
    ('chest X-ray', 'photos of a bird')
    >>> noun_forms("vertebra"), noun_forms("vertebra|vertebrae").many
    (None, 'vertebrae')
    """
    if not words:
        return None
    singular, _, plural = (each.strip() for each in words.partition("|"))
    if singular and plural:
        return Noun(singular, plural)
    found = _PHRASE.fullmatch(words)
    forms = found and _forms(found[2])
    if not found or not forms:
        return None
    ending = found[3] if qualified else ""
    if found[2] == forms[0] and _MAY_BE_COMPOUND.match(ending):
        return None
    return Noun(*(found[1] + form + ending for form in forms))


def _forms(noun: str) -> tuple[str, str] | None:
    for singular, plural in _KNOWN.items():
        if noun.lower() in (singular, plural):
            return noun[0] + singular[1:], noun[0] + plural[1:]
    if noun.endswith("ities"):
        return noun.removesuffix("ies") + "y", noun
    if _UNSURE.search(noun):
        return None
    if re.search(r"(ss|x|ch|sh)$", noun):
        return noun, noun + "es"
    if noun.endswith("s"):
        return re.sub(r"(?:(?<=x)|(?<=[cs]h))es$|s$", "", noun), noun
    return noun, re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
