"""The speed of bounds from a graph, beside `scipy.optimize.linprog` over all response types.

Both sides start from a table of counts, and find both ends of harm, benefit and effect. Ours includes setting the
problem up and checking that the table fits the graph. The baseline is given its matrix ready made.
The last rows time whole audits of 500 people. Run them on an idle machine, since a time limit goes by the wall clock.
"""

import itertools
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from measure import DATA, report, seconds
from scipy import sparse
from scipy.optimize import linprog

from audits.graph import audit_graph
from scm import InputError
from scm.bounds import as_graph
from scm.bounds.evidence import Source
from scm.bounds.layout import Layout
from scm.bounds.problem import Problem
from scm.bounds.question import Mean, Question, Regime
from scm.bounds.ranges import Range

INSTRUMENT = "z -> d; d -> y; d <-> y"
FRONT_DOOR = np.array([[[300, 100], [30, 70]], [[40, 35], [125, 300]]], float)
GOOD = np.array([0.0, 1.0])


def ours(text: str, counts: np.ndarray) -> Callable[[], dict[str, Range]]:
    """`counts` has an axis for each node, in causal order."""
    graph = as_graph(text)

    def job() -> dict[str, Range]:
        layout = Layout(graph, dict(zip(graph.order, counts.shape, strict=True)), ["d"], "y")
        untreated = Regime.fixing("d", 0)
        treated = Regime.fixing("d", 1)
        old = (untreated, "y")
        new = (treated, "y")
        questions = {
            "harm": Question((Mean((old, new), np.outer(GOOD, 1 - GOOD)),)),
            "benefit": Question((Mean((new, old), np.outer(GOOD, 1 - GOOD)),)),
            "effect": Question((Mean((new,), GOOD), Mean((old,), -GOOD)), limits=(-1.0, 1.0)),
        }
        problem = Problem(layout, [Source()], questions)
        return problem.solve(problem.fit([counts]), 30, list(questions))

    return job


def baseline(counts: np.ndarray) -> Callable[[], list[float]]:
    levels = len(counts)
    types = np.array(list(itertools.product([0, 1], repeat=levels + 2)))
    took, (untreated, treated) = types[:, :levels].T, types[:, levels:].T
    outcome = np.where(took, treated, untreated)
    rows = [(took[z] == d) & (outcome[z] == y) for z in range(levels) for d in (0, 1) for y in (0, 1)]
    matrix = sparse.csr_array(np.array(rows, float))
    shares = (counts / counts.sum(axis=(1, 2), keepdims=True)).ravel()
    questions = [1.0 * (untreated > treated), 1.0 * (untreated < treated), treated - untreated]
    return lambda: [sign * linprog(sign * each, A_eq=matrix, b_eq=shares).fun for each in questions for sign in (1, -1)]


def compare(counts: np.ndarray, repeats: int) -> tuple[float, float]:
    mine = ours(INSTRUMENT, counts)
    theirs = baseline(counts)
    answers = []
    times = seconds(mine, lambda: answers.append(theirs()), repeats=repeats)
    np.testing.assert_allclose([end for each in mine().values() for end in each.outer], answers[0], atol=1e-6)
    return min(times[0], *seconds(mine)), times[1]


def instrument_table(levels: int, rng: np.random.Generator) -> np.ndarray:
    """Exact shares, so that the baseline is feasible too."""
    table = np.zeros((levels, 2, 2))
    for share, responses in zip(rng.dirichlet(np.full(4, 5)), itertools.product([0, 1], repeat=2), strict=True):
        takes = rng.uniform(0.05, 0.95, levels)
        table[:, 0, responses[0]] += share * (1 - takes)
        table[:, 1, responses[1]] += share * takes
    return table * 1e5


def whole_audits(rng: np.random.Generator) -> None:
    names = [f"x{place}" for place in range(1200)]
    table = pd.DataFrame(rng.integers(2, size=(500, 1202)), columns=["d", "y", *names])
    table = table.assign(stratum=table[names[:14]] @ 2 ** np.arange(14), people=2)

    def audit(graph: str, columns: list[str], **options: object) -> Callable[[], object]:
        rows = table[["d", "y", "people", *columns]]
        return lambda: audit_graph(rows, graph=graph, treatment="d", outcome="y", good_outcome=1, **options)

    # A column with as many values as people is refused as an identifier, so for this comparison a row is two people.
    every = "{" + " ".join(names[:14]) + "}"
    options = {"weight": "people", "resamples": 20}
    one = audit("stratum -> {d y}; d -> y", ["stratum"], **options)
    many = audit(f"{every} -> {{d y}}; d -> y; u -> {every}; u [latent]", names[:14], **options)
    np.testing.assert_allclose(many().harm, one().harm)
    slow, quick = seconds(many, one, repeats=3, clock=time.process_time)
    report(f"14 binary confounders ({slow:.2f} s) over one column with their strata", slow / quick, at_most=2)
    for what, job in (
        ("14 confounders", audit(f"{every} -> {{d y}}; d -> y", names[:14], time_limit=2)),
        ("12 mediators", audit(" -> ".join(["d", *names[:12], "y"]), names[:12], time_limit=2)),
    ):
        (taken,) = seconds(job, repeats=1, clock=time.process_time)
        report(f"{what}: the whole audit over its limit of 2 s", taken / 2, at_most=1.1)
    chain = audit(" -> ".join(["d", *names[:1198], "y"]), names)

    def refused() -> None:
        with np.testing.assert_raises(InputError):
            chain()

    small = audit("x0 -> d -> y; d <-> y", ["x0"])
    refusal, ordinary = seconds(refused, small, repeats=3, clock=time.process_time)
    report(
        f"Refusing a chain of 1,200 nodes ({refusal:.2f} s) over auditing an instrument", refusal / ordinary, at_most=1
    )


def real_trials() -> None:
    if not (DATA / "instruments").exists():
        print("The vitamin A and lipid trials are absent, so their rows are left out; see docs/data.md.")
        return
    trials = {}
    for name in ("vitamin_a", "lipid"):
        counts = pd.read_csv(DATA / "instruments" / f"{name}.csv")["count"].to_numpy(float).reshape(2, 2, 2)
        mine, trials[name] = compare(counts, 30)
        report(f"{name}: our time over linprog's ({1000 * mine:.1f} ms)", mine / trials[name], at_most=1)
    front_door = ours("d -> m; m -> y; d <-> y", FRONT_DOOR)
    assert all(each.sharp for each in front_door().values())
    (mine,) = seconds(front_door, repeats=30)
    label = f"Front door, proven sharp ({1000 * mine:.1f} ms), over linprog on vitamin A"
    report(label, mine / trials["vitamin_a"], at_most=50)


def main() -> None:
    rng = np.random.default_rng(0)
    real_trials()
    mine, theirs = compare(instrument_table(14, rng), 1)
    report(f"Instrument with 14 levels: linprog's time over ours ({1000 * mine:.1f} ms)", theirs / mine, at_least=100)
    for what, text in (("measured", "x -> d; x -> y; d -> y"), ("also hidden", "x -> d; x -> y; d -> y; d <-> y")):
        few, many = seconds(*(ours(text, rng.integers(20, 200, (levels, 2, 2)) * 1.0) for levels in (100, 1000)))
        label = f"Covariate, confounding {what}: 1,000 levels ({1000 * many:.0f} ms) over 100"
        report(label, many / few, at_most=15)
    whole_audits(rng)


if __name__ == "__main__":
    main()
