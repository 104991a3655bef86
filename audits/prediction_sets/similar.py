"""What similar cases say about a case none of whose answers lies in its set."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.answers.unaided import UnaidedData

_MOST_BINS = 10
_PRIOR_EVENTS = 2

HIDDEN_HARDNESS = 2.8
"""How many times worse the odds are after one wrong answer, if the scores say nothing of which cases are hard."""
_FULLY_EXPLAINED = 0.2
"""If the scores explain this share of the variance of success, a wrong answer is taken to add nothing to them."""
_LAST_STEP = 2.0
"""How many times worse the odds are with no answer in the set than with one."""


@dataclass(frozen=True, eq=False)
class SimilarCases:
    """Cases are similar if the classifier gave their true labels a like score, and so are wrong labels."""

    data: UnaidedData

    def odds_against(self, rows: np.ndarray) -> np.ndarray:
        """For these cases, the odds that a person picks each wrong label before the true one."""
        edges, rates = self._rival_rates
        scores = self.data.scores[rows]
        bins = np.zeros(scores.shape, np.int8)
        for edge in edges:  # With so few edges, this is quicker than a search.
            bins += scores > edge
        pull = rates[bins]
        pull[np.arange(len(rows)), self.data.labels[rows]] = 0
        scale = self._odds_when_wrong[rows] / pull.sum(axis=1)
        return np.asarray(pull * scale[:, None])

    def _label_scores(self) -> np.ndarray:
        return np.asarray(self.data.scores[np.arange(len(self.data)), self.data.labels])

    def _usual_success(self) -> np.ndarray:
        """How often people are right on cases whose true label has a like score."""
        data = self.data
        own = self._label_scores()
        edges = _edges(own[data.instances[~data.correct]])
        bins = np.searchsorted(edges, own)
        overall = (data.success.sum() + 0.5) / (len(data) + 1)
        rates = (np.bincount(bins, data.success) + _PRIOR_EVENTS * overall) / (np.bincount(bins) + _PRIOR_EVENTS)
        return np.asarray(rates[bins])

    @cached_property
    def _rival_rates(self) -> tuple[np.ndarray, np.ndarray]:
        """Bins of scores, and how often people answer a wrong label in each."""
        data = self.data
        cases = data.instances[~data.correct]
        chosen = data.scores[cases, data.answers[~data.correct]]
        edges = _edges(chosen)
        events = np.bincount(np.searchsorted(edges, chosen), 1 / data.counts[cases], len(edges) + 1)
        own = self._label_scores()
        below = [np.count_nonzero(data.scores <= each) - np.count_nonzero(own <= each) for each in edges]
        offered = np.diff([0, *below, data.scores.size - len(data)])
        overall = (events.sum() + 0.5) / offered.sum()
        return edges, (events + 0.5) / (offered + 0.5 / overall)

    @cached_property
    def _odds_when_wrong(self) -> np.ndarray:
        """The odds against the true label that each case would have, given that all its answers were wrong."""
        success = self._usual_success()
        odds = (1 - success) / success
        hardness = np.where(self.data.counts == 1, _hardness_assumed(success), self._hardness_seen(odds))
        return np.asarray(odds * hardness)

    def _hardness_seen(self, usual_odds: np.ndarray) -> float:
        """Good and Turing's idea: where all other answers were wrong, was the last a new wrong label, or right?"""
        data = self.data
        several = data.counts > 1
        all_wrong = (several & (data.right == 0))[data.instances]
        _, repeats = np.unique((data.instances * len(data.classes) + data.answers)[all_wrong], return_counts=True)
        new_wrong = np.count_nonzero(repeats == 1)
        expected = float(usual_odds[several & (data.right == 1)].sum())
        return (_LAST_STEP * new_wrong + _PRIOR_EVENTS * HIDDEN_HARDNESS) / (expected + _PRIOR_EVENTS)


def _hardness_assumed(usual_success: np.ndarray) -> float:
    """One answer per case cannot show how much cases differ beyond what their scores explain."""
    mean = usual_success.mean()
    explained = float(usual_success.var() / (mean * (1 - mean)))
    return 1 + (HIDDEN_HARDNESS - 1) * max(0.0, 1 - explained / _FULLY_EXPLAINED)


def _edges(events: np.ndarray) -> np.ndarray:
    """Cuts that give each bin about as many of these scores, with more bins for more of them."""
    bins = min(int(math.sqrt(len(events)) / 2), _MOST_BINS)
    if bins < 2:
        return events[:0]
    return np.unique(np.quantile(events, np.arange(1, bins) / bins, method="lower"))
