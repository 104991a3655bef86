"""The question of an audit in words, by the names of the columns or as the reader calls them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from audits.graph.columns import Variable
from audits.graph.contrast import Care, Contrast
from audits.graph.design import Data
from audits.graph.estimator import GraphTest
from audits.graph.monotone import Assumption
from audits.graph.result import OneWay, Setup, Terms
from scm.bounds.graph import CausalGraph
from scm.errors import listing
from scm.report import Naming


def with_graph_labels(naming: Naming, graph: CausalGraph, columns: Sequence[str]) -> Naming:
    """A label in the graph serves for a node that has no other words, unless it could mean another node or column."""
    labels = {name: " ".join(label.split()) for name, label in graph.labels}
    uses = Counter(each.casefold() for each in (*labels.values(), *columns, *graph.nodes))
    own = {name: label for name, label in labels.items() if label and uses[label.casefold()] == 1}
    unnamed = {name: label for name, label in own.items() if name not in graph.latent and not naming.words_for(name)}
    return replace(naming, labels={**naming.labels, **unnamed})


def node_words(naming: Naming, node: str) -> str:
    """A bare column stands in quotes, since a name such as "took" would read as a part of the sentence."""
    return naming.words_for(node) or repr(node)


def terms_of(data: Data, contrast: Contrast, naming: Naming) -> Terms:
    """With an empty `naming`, as they stand in JSON."""

    def state(name: str, places: Sequence[int]) -> str:
        return f"{naming(name)} = {' or '.join(str(data.variables[name].values[place]) for place in places)}"

    def care(each: Care) -> str:
        if words := naming.words_for(each.column):
            return f"{naming(data.treatment)} set by {words}"
        return naming(data.treatment) + each.words.removeprefix(data.treatment)

    members = " and ".join(state(name, places) for name, places in contrast.subgroup.items())
    terms = partial(Terms, before=care(contrast.before), after=care(contrast.after), subgroup=members or None)
    scale = contrast.scale
    if not scale.is_ordered:
        good, counted = (state(data.outcome, np.flatnonzero(each).tolist()) for each in (scale.ranks, scale.counted))
        return terms(good=good, counted=counted)
    outcome = data.variables[data.outcome]
    name = naming(data.outcome)
    return terms(
        good=f"{'higher' if scale.higher_is == 'better' else 'lower'} {name}",
        counted=f"mean {name}",
        higher_is=scale.higher_is,
        levels=outcome.values,
        unit=f"{'steps' if scale.are_words else outcome.unit or 'units'} of {name}",
    )


def setup_of(
    data: Data, contrast: Contrast, assumed: Sequence[Assumption], test: GraphTest, given: CausalGraph, naming: Naming
) -> Setup:
    """The graph as it was `given` still has its latent nodes."""
    treatment = data.variables[data.treatment]
    cares = (contrast.before, contrast.after)
    # With named arms, or with 0 as the treatment, the control is not the absence of treatment.
    is_plain = treatment.is_yes_no and contrast.treated == 1
    return Setup(
        terms=_page_terms(data, contrast, naming),
        treatment=data.treatment,
        outcome=data.outcome,
        treats=tuple(each.arm == 1 if is_plain and each.arm is not None else None for each in cares),
        are_fixed=tuple(each.arm is not None for each in cares),
        monotone=tuple(_one_way(each, data, naming) for each in assumed),
        latent=given.latent,
        has_trial=len(data.samples) > 1,
        contradicted=test.quoted_claim if test.falsified else None,
    )


def _page_terms(data: Data, contrast: Contrast, naming: Naming) -> Terms:
    """An outcome of yes and no is an event. The user's words name that event, but a file's label may not."""
    terms = terms_of(data, contrast, naming)
    members = [
        f"{naming(name)} is {' or '.join(str(data.variables[name].values[place]) for place in places)}"
        for name, places in contrast.subgroup.items()
    ]
    terms = replace(terms, subgroup=" and ".join(members) or None)
    if contrast.scale.is_ordered or not data.variables[data.outcome].is_yes_no:
        return terms
    if event := naming.given_for(data.outcome):
        terms = replace(terms, good=event if contrast.scale.ranks[1] else f"no {re.sub('^(the|an?) ', '', event)}")
    return replace(terms, counted=naming(data.outcome))


def _one_way(assumed: Assumption, data: Data, naming: Naming) -> OneWay:
    """Only numbers, and no and yes, rise and fall of themselves. Other values are spelt out."""
    rule = assumed.rule
    cause, effect = data.variables[rule.cause], data.variables[rule.effect]
    subject, target = node_words(naming, rule.cause), node_words(naming, rule.effect)
    if not _ascends(cause):
        path = [rule.steps[0][0], *(end for _, end in rule.steps)]
        subject = f"changing {subject} {_along(cause, path)}"
    if _ascends(effect):
        never = f"{'raises' if assumed.falls else 'lowers'} {target}"
    elif effect.ordered or len(effect.values) == 2:
        never = f"changes {target} {_along(effect, np.argsort(rule.ranks)[::-1].tolist())}"
    else:
        never = "turns a bad outcome into a good one" if assumed.falls else "turns a good outcome into a bad one"
    return OneWay((rule.cause, rule.effect), assumed.label, f"{subject} never {never}")


def _ascends(variable: Variable) -> bool:
    numbers = [value for value in variable.values if not isinstance(value, str)]
    return variable.ordered and (variable.is_yes_no or tuple(sorted(numbers)) == variable.values)


def _along(variable: Variable, places: Sequence[int]) -> str:
    values = [variable.values[place] for place in places]
    return f"from {values[0]} to {values[1]}" if len(values) == 2 else f"to a later one of ({listing(values, 12)})"
