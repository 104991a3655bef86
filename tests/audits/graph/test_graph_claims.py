"""The sentences on a graph and its drawing, held against every path of random graphs."""

import itertools

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

from audits.graph.claims import NoArrow, chief_claims, missing_arrows, missing_hidden_causes
from audits.graph.drawing import graph_plot
from scm.bounds import CausalGraph, as_graph
from scm.report.pictures import NARROW_WIDTH


def random_graph(seed, size=6, latent=2):
    rng = np.random.default_rng(seed)
    names = [f"n{each}" for each in rng.permutation(size + latent)]
    pairs = list(itertools.combinations(names, 2))
    density = rng.choice([0.1, 0.3, 0.5])
    edges = tuple(pair for pair in pairs if rng.random() < density)
    confounded = tuple(pair for pair in pairs if rng.random() < density / 3)
    return CausalGraph(tuple(sorted(names)), edges, confounded, tuple(sorted(names)[:latent]))


def in_full(graph):
    """With a node for each hidden cause and for each node's own luck, and the set of all that is unmeasured."""
    full = nx.DiGraph(list(graph.edges))
    for shared in (*graph.confounded, *((name,) for name in graph.nodes)):
        full.add_edges_from((shared, name) for name in shared)
    return full, set(full) - (set(graph.nodes) - set(graph.latent))


def pairs_of(claim, nodes):
    if isinstance(claim, NoArrow):
        pairs = itertools.product(claim.causes or nodes, claim.effects)
    else:
        pairs = itertools.product([claim.node] if claim.node else claim.others, claim.others)
    return {(first, second) for first, second in pairs if first != second}


def holds(claim, graph):
    full, unmeasured = in_full(graph)

    def reaches(start, end, avoiding):
        return any(set(path[1:-1]).isdisjoint(avoiding) for path in nx.all_simple_paths(full, start, end))

    for first, second in pairs_of(claim, set(full) - unmeasured):
        if isinstance(claim, NoArrow):
            if reaches(first, second, claim.through):
                return False
        elif any(
            reaches(each, first, {second, *claim.through}) and reaches(each, second, {first, *claim.through})
            for each in unmeasured
        ):
            return False
    return True


@pytest.mark.parametrize("seed", range(40))
def test_each_claim_is_true_and_together_they_leave_out_just_what_the_graph_does(seed):
    given = random_graph(seed)
    graph = given.measured()
    treatment, outcome = graph.order[2], graph.order[-1 - seed % 2]
    arrows = list(missing_arrows(graph, [outcome, treatment]))
    hidden = list(missing_hidden_causes(graph, [treatment, outcome]))
    assert all(holds(claim, given) for claim in (*arrows, *hidden, *chief_claims(graph, treatment, outcome)))

    every = set(itertools.permutations(graph.nodes, 2))
    cyclic = {(cause, effect) for cause, effect in every if effect in graph.ancestors([cause])}
    denied = {pair for claim in arrows for pair in pairs_of(claim, graph.nodes)}
    assert every - denied - cyclic == set(graph.edges)
    denied = {frozenset(pair) for claim in hidden for pair in pairs_of(claim, graph.nodes)}
    assert set(map(frozenset, every)) - denied == set(map(frozenset, graph.confounded))


def test_a_false_claim_is_noticed():
    (claim,) = chief_claims(as_graph("x -> d -> y"), "d", "y")
    assert not holds(claim, as_graph("x -> d -> y; x -> y"))
    assert not holds(NoArrow(("x",), ("y",), ("d",)), as_graph("x -> d -> y; x -> y"))


@pytest.mark.parametrize(
    ("graph", "clauses"),
    [
        ("z -> d -> y; d <-> y", ["z changes y only through d", "nothing unmeasured affects both z and y"]),
        ("{a, b} -> {d, y}; d -> y", ["nothing unmeasured affects both d and y, except through a or b"]),
        (
            "d -> m -> y; d <-> y",
            ["d changes y only through m", "nothing unmeasured affects both m and y, except through d"],
        ),
        ("x -> {d, y}", ["d does not change y"]),
        ("d -> y; d <-> y", []),
    ],
)
def test_the_chief_claims_of_the_usual_designs(graph, clauses):
    assert [claim.words(str) for claim in chief_claims(as_graph(graph), "d", "y")] == clauses


def drawn(plot):
    ax = Figure(figsize=plot.size).subplots()
    plot.draw(ax)
    return ax, [patch.get_path().get_extents() for patch in ax.patches if hasattr(patch, "get_boxstyle")]


@pytest.mark.parametrize(("seed", "size"), [(0, 3), (1, 4), (2, 12), (3, 12), (11, 12)])
def test_the_drawing_has_each_link_and_none_passes_through_a_box(seed, size):
    graph = random_graph(seed, size, latent=0)
    plot = graph_plot(graph, {graph.order[-1]: "outcome"}, {}, str)
    for each in (plot, plot.on_phone):
        ax, boxes = drawn(each)
        inside = [" ".join(t.get_text() for t in ax.texts if box.contains(*t.get_position())) for box in boxes]
        names = [[name for name in graph.nodes if name in text.replace(";", "").split()] for text in inside]
        hidden = {
            frozenset(pair)
            for own, text in zip(names, inside, strict=True)
            for pair in itertools.combinations(own, 2)
            if "hidden" in text
        }
        arrows = set()
        for line in ax.lines:
            points = line.get_xydata()
            assert not any(box.padded(-0.001).contains(*point) for box in boxes for point in points)
            ends = [
                next(own for own, box in zip(names, boxes, strict=True) if box.padded(0.1).contains(*points[end]))
                for end in (0, -1)
            ]
            if "hidden" in line.get_label():
                hidden |= set(map(frozenset, itertools.product(*ends)))
            else:
                arrows |= set(itertools.product(*ends))
        assert (arrows, hidden) == (set(graph.edges), set(map(frozenset, graph.confounded)))


def test_long_names_are_wrapped_to_fit_a_phone_and_a_huge_graph_is_not_drawn():
    graph = as_graph("{a, b} -> {d, y}; a <-> b; z -> d -> y; z -> y; z <-> y")
    plot = graph_plot(graph, {"d": "treatment"}, [("z", "d")], lambda name: f"{name} with many words " * 4)
    assert plot.on_phone.size[0] == pytest.approx(NARROW_WIDTH)
    assert "several names" in plot.caption
    assert graph_plot(as_graph(" -> ".join(f"n{each}" for each in range(21))), {}, {}, str) is None


def test_a_full_box_counts_each_name_that_it_leaves_out():
    graph = as_graph("{" + ", ".join(f"v{each}" for each in range(15)) + "} -> y")
    plot = graph_plot(graph, {"y": "outcome"}, [], lambda name: f"{name} as the long label of a survey has it")
    lines = [text.get_text() for text in drawn(plot)[0].texts]
    shown = sum(line.startswith("v") for line in lines)
    assert f"and {15 - shown} more" in lines
