"""What would this node have been, for units like those observed?"""

from __future__ import annotations

import numpy as np

from scm.errors import InputError
from scm.queries.conditions import Domain
from scm.queries.domains import domain, intervene
from scm.queries.evidence import Evidence, observation
from scm.queries.observations import as_frame, read_table
from scm.queries.phrases import Asked, assumptions, describe_action
from scm.queries.results import Counterfactual
from scm.queries.solve import Options, solve, solve_one, warn_if_few
from scm.queries.table_results import Counterfactuals
from scm.queries.twin import AFTER, Twin
from scm.report.progress import progress_bar
from scm.states import is_text
from scm.structure import Action, Structure


def counterfactual(
    model: Structure, target: str, do: Action | None, given: object, options: Options
) -> Counterfactual | Counterfactuals:
    """See `SCM.counterfactual`."""
    if not isinstance(target, str):
        raise InputError(f"Ask about one node at a time, by its name, not {target!r}.")
    model.node(target)
    twin = Twin(model, intervene(model, do))
    targets = [(AFTER, target)]
    question = f"{target} under {describe_action(do)}"
    known = either_domain(twin, target)
    table = as_frame(given)
    if table is None:
        evidence = observation(model, given)
        if evidence.names:
            question += f", given {evidence.describe()}"
        outcomes = solve_one(twin, targets, evidence, options)
        assumed = assumptions(twin, targets, evidence, outcomes.readers)
        asked = Asked(describe_action(do), (evidence.describe(),) if evidence.names else ())
        return Counterfactual(question, assumed, known, outcomes, options.seed, asked)
    groups = read_table(model, table)
    solved = []
    with progress_bar("Observations", len(table), show=len(groups) > 1) as advance:
        for rows, evidence in groups:
            solved.append((rows, solve(twin, targets, evidence, options, evidence.rows / len(table))))
            advance(evidence.rows)
    sampled = [batch for _, each in solved for batch in each.batches if batch.squares is not None]
    warn_if_few(min((float(batch.effective_sizes().min()) for batch in sampled), default=np.inf))
    observed = Evidence(1, {name: values[:1] for _, evidence in groups for name, values in evidence.values.items()})
    assumed = assumptions(twin, targets, observed, [each for batch in sampled for each in batch.readers])
    return Counterfactuals(question, assumed, table.index, known, solved, options.seed)


def either_domain(twin: Twin, name: str) -> Domain:
    """What the node can be in the other world. A value that only the factual world has is still no typing error."""
    after = domain(twin.after, name)
    if twin.after.nodes[name].states is not None or not is_text(after.seen):
        return after
    before = domain(twin.before, name)
    alike = is_text(before.seen) and before.shape == after.shape
    if not alike:
        return after
    listed = [each.states for each in (before, after) if each.states is not None]
    states = np.unique(np.concatenate(listed)) if len(listed) == 2 else None
    return Domain(name, states, np.concatenate([before.seen, after.seen]))
