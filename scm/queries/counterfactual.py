"""What would this node have been, for units like those observed?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from scm.errors import InputError
from scm.model import SCM
from scm.progress import progress_bar
from scm.queries.conditions import Domain
from scm.queries.evidence import observation
from scm.queries.observations import read_table
from scm.queries.results import Counterfactual
from scm.queries.solve import Options, solve, solve_one, warn_if_few
from scm.queries.table_results import Counterfactuals
from scm.queries.twin import AFTER, Twin, describe_action, domain, intervene
from scm.states import is_text


def counterfactual(
    model: SCM, target: str, do: Mapping[str, object] | None, given: Any, options: Options
) -> Counterfactual | Counterfactuals:
    """See `SCM.counterfactual`."""
    if not isinstance(target, str):
        raise InputError(f"Ask about one node at a time, by its name, not {target!r}.")
    model.node(target)
    twin, targets = Twin(model, intervene(model, do)), [(AFTER, target)]
    question, known = f"{target} under {describe_action(do)}", either_domain(twin, target)
    if not hasattr(given, "columns"):
        evidence = observation(model, given)
        question += f", given {evidence.describe()}" if evidence.names else ""
        assumptions = twin.assumptions(twin.plan(targets, evidence.names))
        return Counterfactual(question, assumptions, known, solve_one(twin, targets, evidence, options))
    groups, solved = read_table(model, given), []
    with progress_bar("Observations", len(given), show=len(groups) > 1) as advance:
        for rows, evidence in groups:
            solved.append((rows, solve(twin, targets, evidence, options, evidence.rows / len(given))))
            advance(evidence.rows)
    sampled = [batch for _, each in solved for batch in each.batches if batch.squares is not None]
    warn_if_few(min((float(batch.effective_sizes().min()) for batch in sampled), default=np.inf))
    observed = {name for _, evidence in groups for name in evidence.names}
    return Counterfactuals(question, twin.assumptions(twin.plan(targets, observed)), given.index, known, solved)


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
