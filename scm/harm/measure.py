"""Harm and benefit between two worlds, overall and by group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from scm.errors import InputError
from scm.harm.limits import HarmLimits
from scm.harm.result import Harm
from scm.harm.utility import UTILITY, check_utility, harm_formulas, scored
from scm.node import Constant, listed_names
from scm.queries.domains import as_action, domain, intervene
from scm.queries.evidence import Evidence, named_nodes, observation
from scm.queries.inquiry import Answer, Formula, Inquiry, group_label, group_values, node_in, read_by
from scm.queries.phrases import Asked, describe_action
from scm.queries.solve import Options, how
from scm.queries.twin import AFTER, BEFORE, THIRD, Twin
from scm.states import State
from scm.structure import Action, Structure


@dataclass(frozen=True)
class Question:
    """All of a question about harm but the model and the action."""

    outcome: str
    good: object = None
    utility: object = None
    baseline: Action | None = None
    given: object = None
    by: str | Sequence[str] | None = None
    options: Options = field(default_factory=Options)
    actually: object = None

    @property
    def groups(self) -> list[str]:
        return listed_names(self.by or ())


@dataclass(frozen=True, eq=False)
class Setup:
    """A question whose `model` has the node UTILITY. `by` makes its groups, and `before` is the baseline world."""

    question: Question
    model: Structure
    meaning: str
    before: Structure
    evidence: Evidence
    by: list[Formula]

    @classmethod
    def of(cls, model: Structure, question: Question) -> Setup:
        model, meaning = scored(model, question.outcome, question.good, question.utility)
        before = intervene(model, question.baseline)
        real = observation(model, question.actually, "`actually`")
        only_real = real.names and before is not model and not named_nodes(model, question.given)
        where = THIRD if only_real or _is_about_model(model, before, question) else BEFORE
        world = model if where == THIRD else before
        check_groups(world, question.groups)
        evidence = replace(observation(world, question.given), world=where)
        if real.names:
            real = replace(real, world=BEFORE if before is model else THIRD)
            evidence = replace(real, further=(evidence,) if evidence.names else ())
        return cls(question, model, meaning, before, evidence, [node_in(where, name) for name in question.groups])

    def twin(self, do: Action) -> Twin:
        """The baseline, the world under `do`, and the model. A node that both actions set alike is one node."""
        old = as_action(self.question.baseline)
        shared = [name for name, value in as_action(do).items() if name in old and old[name] is value]
        after = intervene(self.model, do)
        if shared:
            after = after._with_nodes({name: self.before.nodes[name] for name in shared})
        return Twin(self.before, after, self.model)

    def inquiry(self, twin: Twin, *formulas: Formula) -> Inquiry:
        """About the two utilities, the groups, and whatever the `formulas` read."""
        targets = read_by([node_in(BEFORE, UTILITY), node_in(AFTER, UTILITY), *formulas, *self.by])
        return Inquiry(twin, targets, self.evidence, self.question.options)

    def in_words(self, do: Action) -> str:
        words = f"{describe_action(do)} against {describe_action(self.question.baseline)}, {self.meaning}"
        said = [part.describe() + self._where(part.world) for part in self.evidence.parts if part.names]
        return f"{words}, given {' and '.join(said)}" if said else words

    def group_words(self, words: str, key: State) -> str:
        return f"{words}, in the group {key!r}{self._where(self.by[0].targets[0][0])}"

    def asked(self, do: Action) -> Asked:
        """What `in_words` says, in parts."""
        among = tuple(part.describe() + self._world(part.world) for part in self.evidence.parts if part.names)
        return Asked(describe_action(do), among, describe_action(self.question.baseline), self.meaning)

    def in_group(self, asked: Asked, key: State) -> Asked:
        group = group_label(self.question.groups, key) + self._world(self.by[0].targets[0][0])
        return replace(asked, among=(*asked.among, group))

    def _world(self, world: int) -> str:
        is_model = world == THIRD or self.before is self.model
        return " in the model as it stands" if is_model else " in the baseline"

    def _where(self, world: int) -> str:
        if world == THIRD:
            return " in the model as it stands"
        return " in the baseline world" if self.evidence.world == THIRD else ""


def harm(model: Structure, do: Action, question: Question) -> Harm:
    """See `SCM.harm`."""
    setup = Setup.of(model, question)
    return summarise(setup, do, setup.inquiry(setup.twin(do)).answer())


def check_groups(world: Structure, names: Sequence[str]) -> None:
    """Refuse a node that has too many values to make groups."""
    for name in names:
        known = domain(world, name)
        if known.shape or known.is_continuous_at(known.seen):
            raise InputError(
                f"Node {name!r} is continuous or a vector, so it makes no groups: add a node that bins it."
            )


def _is_about_model(model: Structure, before: Structure, question: Question) -> bool:
    """Whether units are chosen by a node that the baseline sets, which says nothing in the baseline world."""
    baseline = as_action(question.baseline)
    said = named_nodes(model, question.given)
    if said & baseline.keys():
        return True
    fixed = [name for name in question.groups if isinstance(before.node(name), Constant)]
    fixed = [name for name in fixed if not isinstance(model.nodes[name], Constant)]
    if fixed:
        for name in sorted(said & Twin(model, before).reached):
            raise InputError(
                f"`baseline` sets {fixed[0]!r}, so `by` is read in the model as it stands, but `given` reads {name!r} "
                f"in the baseline world. Ask once for each value of {fixed[0]!r}, in `actually`."
            )
    return bool(fixed)


def summarise(setup: Setup, do: Action, answer: Answer) -> Harm:
    """The answer to `setup.inquiry`, for everyone and for each group."""
    names = setup.question.groups
    words = setup.in_words(do)
    asked = setup.asked(do)
    limits = HarmLimits(setup.model, answer, setup.by, has_actually=setup.question.actually is not None)
    parts = answer.groups(setup.by, names)
    groups = {}
    for key, part in parts.items():
        about = setup.group_words(words, key), setup.in_group(asked, key)
        groups[key] = _measure(part, *about, limits, group_values(names, key), len(parts))
    return _measure(answer, words, asked, limits, {}, 1, tuple(names), groups)


def _measure(
    answer: Answer,
    words: str,
    asked: Asked,
    limits: HarmLimits,
    group: Mapping[str, State],
    count: int,
    by: tuple[str, ...] = (),
    groups: dict[State, Harm] | None = None,
) -> Harm:
    before, after = (check_utility(answer.of(node_in(world, UTILITY))) for world in (BEFORE, AFTER))
    measures = {name: answer.mean(formula) for name, formula in harm_formulas(BEFORE, AFTER).items()}
    allowed = limits.later(answer, measures, group, count)
    outcomes = answer.outcomes
    return Harm(
        question=words,
        harmed=measures["harmed"],
        benefited=measures["benefited"],
        expected_harm=measures["expected_harm"],
        expected_benefit=measures["expected_benefit"],
        before=outcomes.estimate(before),
        after=outcomes.estimate(after),
        change=outcomes.estimate(after.astype(float) - before),
        harmed_bounds=allowed.field(lambda each: each.bounds.get("harmed")),
        benefited_bounds=allowed.field(lambda each: each.bounds.get("benefited")),
        method=outcomes.method,
        effective_sample_size=float(outcomes.effective_sizes()[0]),
        assumptions=answer.assumptions,
        _how=how(outcomes),
        by=by,
        groups=groups or {},
        share=answer.share,
        _is_binary=before.dtype == after.dtype == bool,
        _allowed=allowed,
        _asked=asked,
    )
