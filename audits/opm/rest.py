"""The answer for the rest of those whose treatment changes, where the data cannot judge some of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from audits.opm.estimation.draw import REST, SECOND
from audits.opm.estimation.estimator import WEAK_OVERLAP
from audits.opm.estimation.repeats import Repeats
from audits.opm.outcome import Aim
from scm.estimate import Estimate

GROUPS = ("gained", "lost")


@dataclass(frozen=True, repr=False, eq=False)
class Rest:
    """The `n` people whose treatment changes and who can be judged. `outcome_change` is the mean among them.

    `groups` has the change in those of them who "gained" and "lost" treatment. `second_change` is that in the second
    outcome, where events compete, and `second_groups` has it for each group. `doubtful_groups` have an interval of
    their own that shows harm, which `harmed_groups` also show in the stricter test. `face_verdict` is the verdict
    before any check has had its say, and `doubts` name the checks that a benefit would fail for these people, though
    they may pass for everyone.
    """

    n: int
    outcome_change: Estimate
    second_change: Estimate | None
    groups: Mapping[str, Estimate]
    second_groups: Mapping[str, Estimate]
    doubtful_groups: tuple[str, ...]
    harmed_groups: tuple[str, ...]
    harmed_outcomes: tuple[str, ...]
    face_verdict: str
    doubts: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, object]:
        groups = {name: {**each.to_dict(), "n": each.n} for name, each in self.groups.items()}
        own = {name: value for name, value in vars(self).items() if name not in ("groups", "second_groups", "doubts")}
        return own | dict.fromkeys(GROUPS) | groups


def rest_of(repeats: Repeats, dropout_doubt: float, further: Mapping[str, Repeats]) -> Rest | None:
    """None unless some who change can be judged and some cannot. The `further` outcomes have their say too."""
    own = _of_one_outcome(repeats)
    if own is None:
        return None
    others = {name: _of_one_outcome(each) for name, each in further.items()}
    harmed = tuple(name for name, each in others.items() if each is not None and each.face_verdict == "harmful")
    verdict = own.face_verdict
    if harmed:
        verdict = "inconclusive" if verdict == "beneficial" else "harmful"
    unseen = [name for name, each in others.items() if each is None or math.isnan(each.outcome_change.value)]
    doubts = (*_doubts(repeats, dropout_doubt), *(f"enough outcomes ({name})" for name in unseen))
    return replace(own, harmed_outcomes=harmed, face_verdict=verdict, doubts=doubts)


def _of_one_outcome(repeats: Repeats) -> Rest | None:
    figures = repeats.figures
    draw = next((each for each in repeats.draws if not each.change.is_identified), None)
    if draw is None or f"{REST}changed_group" not in figures or not draw.rest.size:
        return None

    def direction(name: str) -> int:
        return draw.aim.direction(figures[REST + name], figures.get(SECOND + REST + name))

    sizes = {name: each.size for name, each in draw.rest_groups().items()}
    groups = {name: replace(figures[REST + name], n=n) for name, n in sizes.items() if REST + name in figures}
    overall = direction("changed_group")
    if len(groups) == 1:
        harmed = tuple(groups) if overall < 0 else ()
    else:
        harmed = tuple(name for name in groups if f"{REST}{name}_strict" in figures and direction(f"{name}_strict") < 0)
    return Rest(
        n=draw.rest.size,
        outcome_change=figures[f"{REST}changed_group"],
        second_change=figures.get(f"{SECOND}{REST}changed_group"),
        groups=groups,
        second_groups={name: figures[SECOND + REST + name] for name in groups if SECOND + REST + name in figures},
        doubtful_groups=tuple(name for name in groups if direction(name) < 0),
        harmed_groups=harmed,
        harmed_outcomes=(),
        face_verdict="harmful" if harmed else {-1: "harmful", 0: "inconclusive", 1: "beneficial"}[overall],
    )


def _doubts(repeats: Repeats, dropout_doubt: float) -> Iterator[str]:
    """Dropout is set against the mean over everyone, as in an audit of a policy that changes only their care."""
    draw = next(each for each in repeats.draws if not each.change.is_identified)
    study = draw.estimator.study
    if study.observational and draw.rest.weak_share > WEAK_OVERLAP:
        yield "overlap"
    if study.chance is not None and not study.adjusted and draw.rest.hardly_seen > WEAK_OVERLAP:
        yield "extreme chances"
    aim = Aim(draw.aim.good_outcome, draw.aim.competing_is, dropout_doubt)
    change = repeats.figures[f"{REST}change"]
    if dropout_doubt and aim.direction(change, repeats.figures.get(f"{SECOND}{REST}change")) <= 0:
        yield "dropout"
