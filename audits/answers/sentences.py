"""Sentences and numbers that the pages of sets and of deferral share."""

from __future__ import annotations

from decimal import Decimal

from audits.answers.cases import Cases
from audits.answers.words import Words
from audits.inference.certificates import Certificate
from scm.report.audiences import set_apart
from scm.report.numbers import typed

_LOGARITHMS = ("logits", "log-probabilities")


def in_score_units(probability: float | str, scores_were: str) -> str:
    """A probability as the scores were given, if they were probabilities or percentages.

    >>> in_score_units(0.017413, "percentages"), in_score_units(0.017413, "logits")
    ('1.7413%', '0.017413')
    """
    if scores_were != "percentages":
        return typed(probability)
    return format((Decimal(typed(probability)) * 100).normalize(), "f") + "%"


def score_noun(scores_were: str) -> str:
    """What a rule compares. Logits are first turned into probabilities, so no cut-off applies to one logit alone."""
    if scores_were in _LOGARITHMS:
        return f"probability (the softmax of the {scores_were})"
    return "nonconformity score" if scores_were == "nonconformity" else "score"


def data_sizes(data: Cases, words: Words) -> str:
    """How many cases, answers and people there are."""
    people = "" if data.panel.n_people is None else f" by {words.count_people(data.panel.n_people)}"
    answers = f"{len(data.answers):,} unaided answers{words.aside('prediction')}"
    return f"The audit has {words.count_cases(len(data))}, with {answers}{people}."


def limit_text(certificate: Certificate, cases: str) -> str:
    """The limit on harm and how sure it is, to follow the word "harm"."""
    return certificate.limit_text.replace("of cases", f"of {cases}")


def refusal(certificate: Certificate) -> tuple[str, list[str]]:
    """Why nothing is certified, and apart from it any advice on arguments."""
    stays, apart = set_apart(certificate.refusal())
    return stays, [apart] if apart else []
