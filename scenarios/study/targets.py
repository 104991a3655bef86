"""The true quantities that methods aim at: what a page calls each, what it means, and on which scale it lies."""

from __future__ import annotations

import inspect
from typing import Literal, NamedTuple

from scenarios.scenario import Scenario
from scenarios.treatments.treatment import AGAINST_NOBODY, AGAINST_USUAL, EFFECT

Scale = Literal["share", "change", "auc", "own", "own harm"]
"""A share, a change in a share, a change in AUC, a number in its own units, or a rule's harm in its own units."""


class Target(NamedTuple):
    """A target in `words`, its `meaning`, and its `scale`."""

    words: str
    meaning: str
    scale: Scale


class _Entry(NamedTuple):
    """With no `scale`, it is a change in the outcome, whose scale depends on the world."""

    words: str
    meaning: str
    scale: Scale | None = None


def _against(advice: str) -> str:
    return f"the mean outcome under the policy less that under advice to treat {advice}"


_MISSED = "the share of cases that were left alone and went badly"
_NEEDLESS = "the share of cases in which someone stepped in though they would have gone well"
_BUILT_IN = {
    "harm": _Entry("harm", "the share of cases that go well without the model and badly with it", "share"),
    "minority_harm": _Entry(
        "minority harm", "the share of the minority's cases that go well only without the model", "share"
    ),
    "benefit": _Entry("benefit", "the share of cases that go well only with the model", "share"),
    "accuracy": _Entry("accuracy", "the share of right answers with the model", "share"),
    "individuals_harmed": _Entry(
        "individual harm", "the share of people who fare worse with the model than they would without it", "share"
    ),
    "harmful": _Entry(
        "the verdict of harm",
        "100% where the model truly worsens the mean outcome and 0% elsewhere, so a method's mean estimate is how "
        "often it says so",
        "share",
    ),
    "beats_lottery": _Entry(
        "the verdict against a lottery",
        "100% where the score truly beats treating as many people at random and 0% elsewhere, so a method's mean "
        "estimate is how often it says so",
        "share",
    ),
    "outcome_change": _Entry("the outcome change", "the mean outcome with the model less that without it"),
    "gained": _Entry("the change on gaining treatment", "the outcome change among those who gain it"),
    "lost": _Entry("the change on losing treatment", "the outcome change among those who lose it"),
    "unscored_change": _Entry("the change with no score", "the outcome change among those who have no score"),
    "among_compliers": _Entry(
        "the effect among compliers", "what treatment does to those at the threshold whose treatment it decides"
    ),
    "against_lottery": _Entry("the difference from a lottery", _against("as many people at random")),
    "against_everyone": _Entry("the difference from treating everyone", _against("everyone")),
    "against_nobody": _Entry("the difference from treating nobody", _against("nobody")),
    "expected_harm": _Entry("expected harm", "the mean loss, counted over everyone"),
    EFFECT: _Entry("effect", "what treatment changes, for better or worse"),
    "auc_change": _Entry("the AUC change", "the score's AUC with the model in use less that without it", "auc"),
    "risk_ratio": _Entry("the risk ratio", "the rate of the outcome with the model over that without it", "own"),
    "other_change": _Entry("the further outcome's change", "its mean with the model less that without it", "own"),
    "missed": _Entry("the change in missed cases", f"what showing the advice does to {_MISSED}", "change"),
    "needless": _Entry("the change in needless steps", f"what showing the advice does to {_NEEDLESS}", "change"),
    "errors": _Entry("the change in wrong decisions", "the sum of the changes in missed and needless cases", "change"),
    "alone_missed": _Entry(
        "the model's own change in missed cases", f"what letting it decide alone does to {_MISSED}", "change"
    ),
    "alone_needless": _Entry(
        "the model's own change in needless steps", f"what letting it decide alone does to {_NEEDLESS}", "change"
    ),
}
_OF_AN_SCM = {
    "harm": _Entry("harm", "the share of units that end worse off", "share"),
    "benefit": _Entry("benefit", "the share of units that end better off", "share"),
    "outcome_change": _Entry("the outcome change", "the change in mean utility"),
    "expected_harm": _Entry("expected harm", "the mean loss in utility"),
    "expected_benefit": _Entry("expected benefit", "the mean gain in utility"),
    EFFECT: _BUILT_IN[EFFECT],
}
_OF_A_POLICY = {
    AGAINST_NOBODY: _Entry(
        "harm against treating nobody", "the share of units that end worse off than if nobody were treated"
    ),
    AGAINST_USUAL: _Entry("harm against usual care", "the share of units that end worse off than under usual care"),
}
_NUMERIC_WITH = {
    "opm": {"higher_is", "treatment_model"},
    "rollout": {"spread"},
    "graph": {"higher_is"},
}
"""The parameters with which a built-in model's outcome is, or may be, a number."""


def target_of(scenario: Scenario, kind: str, name: str) -> Target:
    """Nothing is known of a target that the user's own `Simulation` defines, so it keeps its name and its numbers."""
    known = _BUILT_IN
    if kind == "policy":
        known = _OF_A_POLICY
    elif scenario.builtin is None:
        known = _OF_AN_SCM if _asks_an_scm(scenario) else {}
    elif scenario.model == "graph":
        known = _OF_AN_SCM
    if name not in known:
        return Target(name, "as the model defines it", "own harm" if kind == "threshold" else "own")
    words, meaning, scale = known[name]
    return Target(words, meaning, scale or ("change" if _outcome_is_a_rate(scenario) else "own"))


def _given(scenario: Scenario) -> set[str]:
    return {key for _, key, value in scenario.settings() if value is not None}


def _asks_an_scm(scenario: Scenario) -> bool:
    """A stored run is opened without its model, so its parameters must tell, unless a function takes them itself."""
    if inspect.isfunction(scenario.model) and "outcome" in inspect.signature(scenario.model).parameters:
        return False
    given = _given(scenario)
    return "outcome" in given and not given.isdisjoint(("treatment", "do"))


def _outcome_is_a_rate(scenario: Scenario) -> bool:
    """Whether that is sure in every world."""
    if scenario.builtin is not None:
        return _given(scenario).isdisjoint(_NUMERIC_WITH.get(str(scenario.model), ()))
    variants = [scenario.parameters | variant for variant in scenario.variants.values()] or [scenario.parameters]
    return all(None not in scenario.grid.get("good", [each.get("good")]) for each in variants)
