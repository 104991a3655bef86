import itertools
import pickle
from urllib.parse import quote

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audits.tables import as_table
from scm import SCM, InputError
from scm.bounds import CausalGraph, as_graph

INSTRUMENT = "z -> d; d -> y; d <-> y"
DAGITTY = """dag {
bb="-3,-0.5,2,1.2"
d [exposure,pos="-2.2,1.5"]
u [latent,pos="0,1"]
y [outcome,pos="1.4,1.6"]
z [pos="latent"]
d -> y [pos="0.1,0.2"]
u -> d
u -> y
z -> d
}
"""


def shape(graph):
    graph = as_graph(graph).measured()
    return set(graph.nodes), set(graph.edges), set(map(frozenset, graph.confounded))


@pytest.mark.parametrize(
    "text",
    [
        "z->d->y;y<->d;d<->y;",
        "y <- d <- z\r\nd <-> y",
        "z → d → y; d ↔ y",
        "z --> d --> y; u -> {d, y}; u [latent]",
        "dag { z -> d d -> y d <-> y }",
        "z -> d -> m -> y; m [latent]; d <-> m",
        DAGITTY,
        "z ->\n d\n -> y  # the instrument\n// a -> b\nu -> d; u -> y /* c -> d */; u\n[latent]",
        "u [latent] -> {d y}; z -> d -> y",
        "\ufeffDAG my_model { z -> d, d ->\n y, u\n[U] {d y} <- u }",
        "dag { u [unobserved] u -> {d -> y} z -> d [beta=-.3, pos=1,2] }",
        'dag { node [latent,pos="1,1"] z -> d -> y node -> {d y} }',
        "digraph{rankdir=LR;d<->y;z->d->y}",
        '/* a -> b */ STRICT DiGraph "my { graph" {\n# 1 x.dot\nz -> d // a -> b\nd -> y; d -> y [DIR=Both] };',
        "digraph { z -> d -> y; edge [dir=both style=dashed]; d -> y }",
        "digraph { subgraph cluster_0 { Edge [dir=both] d -> y } z -> d -> y }",
        "digraph { subgraph s { edge [dir=both] } z -> d -> y; subgraph s { d -> y } }",
        'digraph { edge [dir=back] y -> d -> z; d -> y [dir=both][color="#ff0000"] }',
        "digraph { { node [latent=true] u } z -> d -> y; u -> d, y [style=dashed] }",
        "digraph { z; d; y; node [observed=no]; u -> {d; y}; z -> d -> y }",
        'digraph { z:e -> "d":p:n; d : s -> y; d -> y [dir=both arrowhead=vee arrowtail=onormal]; z [latent=0] }',
        "digraph { d -> z [dir=both, arrowhead=none]; d -> y [dir=both, arrowtail=none]; d <-> y }",
        'digraph { z -> d -> y; d <-> y; z -> y [style=invis]; gap [style=invis]; gap -> z [style="invis"] }',
        'digraph { graph [label="a -> b"]; z [label=<<b>it\'s z</b>>, xlabel=latent]; z -> d -> y; d <-> y }',
        'digraph { {rank=same; z d} z -> d -> y; "hid\\\nden" -> d; "hid" + "den" -> y; hidden [type=latent] }',
        "digraph { z [label = 'By lot @@1']; 'z' -> d -> y; d -> y [dir = 'both', color = '#f00'] }",
        "digraph { size=7,7!; z [pos=1,2!]; z -> d [color=#ff0000, arrowhead=dot]; d -> y; d <-> y [latent] }",
        'digraph { z -> d -> y; d -> y [type="bi-directed"]; d -> y [direction=both]; d -> y [arrowstyle="<|-|>"] }',
        "dag { z [instrument] d [treatment] h [u=1] z -> d -> y  h -> {d y} [type=confounding] }",
        'dag { z [type="not latent"] h [is_latent=true, adjusted] z -> d -> y  h -> {d y} }',
        "z\xa0->\xa0d -> y\u2028d <-> y\x0c",
        "dag {\xa0z\xa0->\xa0d -> y\xa0d <-> y }",
        "z 1\n# a note\nd E\ny O\nu U\n\nz d\nd y\nu d y",
        "d E @-2.2,1.5\ny O @1,1\nu%20v U @0,0\nz 1 @1,2\n\nd y @0.5,-1\nu%20v d y\nz d\n",
        "z 1\r\nd E\r\ny O\r\nu v U\r\n\r\nz d\r\nd y\r\nu v d y",
        "z 1\nd E\ny O\nu U\n\n0 1 0 0\n0 0 1 0\n0 0 0 0\n0 1 1 0",
    ],
)
def test_every_spelling_gives_the_same_graph(text):
    assert shape(text) == ({"z", "d", "y"}, {("z", "d"), ("d", "y")}, {frozenset("dy")})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_dagitty_file(tmp_path, encoding):
    path = tmp_path / "my--model.dag"
    path.write_text(DAGITTY, encoding=encoding)
    assert shape(path) == shape(str(path)) == shape(INSTRUMENT)


def test_a_networkx_graph():
    graph = nx.DiGraph(["zd", "dy", "ud", "uy"])
    graph.nodes["u"]["latent"] = True
    assert shape(graph) == shape(INSTRUMENT)


def test_names_with_spaces_and_signs_survive_printing():
    graph = as_graph('blood pressure -> follow-up; "dose > 5" -> follow-up; alone')
    assert graph.nodes == ("blood pressure", "follow-up", "dose > 5", "alone")
    assert as_graph(str(graph)) == graph


def test_a_measured_collider_is_not_a_hidden_cause():
    assert shape("a <-> b; b <-> c; a -> l; c -> l; l [latent]")[2] == {frozenset("ab"), frozenset("bc")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b; b -> c; c -> a", "cycle: .*Remove one"),
        ("a -> a", "cycle"),
        ("a <-> a", "itself"),
        ("a -> ; b", "each side"),
        ("-> b", "each side"),
        ("a -- b", "no direction"),
        ("a, b -> c", "semicolons"),
        ("a -> b; b => c", "stray"),
        ("a -> {b c", "brace"),
        ("pdag { a -> b }", "directions open"),
        ("dag { }", "empty"),
        ("missing.dag", "not a file"),
        (7, "not a directed graph"),
        ("dag { s [selected] a -> s }", "'s' as selected"),
        ("digraph { node [selected=true] a -> b }", "selected"),
        ("a E\ns S\n\na s", "selected"),
        ("a -> b; b [latnet]", "unknown mark 'latnet'"),
        ("a -> b; b [latent=maybe]", "true or false"),
        ("dag { a [s=1] a -> b }", "'a' as selected"),
        ("digraph { a -> b [type=confounding] }", "as confounding, which may or may not"),
        ("digraph { a -> b [observed=no] }", "as unobserved"),
        (nx.DiGraph([("a", "b", {"confounded": True})]), "as confounded"),
        (nx.DiGraph([("a", "b", {"kind": "latent"})]), "as latent"),
        (nx.DiGraph([("a", "b", {"bidirectional": True})]), "as bidirectional"),
        ("a -> b [latent]", "statement of its own"),
        ("a -> u [latent] -> b", "after the last node"),
        ("a -> weight [kg]", "double quotes"),
        ("dag { a, b -> c }", "comma"),
        ("dag { a @-> b }", "circle"),
        ("dag { a --@ b }", "circle"),
        ("dag { a o-> b }", "circle"),
        ("a -> b; b o-o c", "circle"),
        ("dag { a -- b }", "no direction"),
        ("MAG { a -> b }", "mag, which leaves"),
        ("// from FCI\npag { a -> b }", "pag, which leaves"),
        ("strict graph { a -- b }", "directions open"),
        ("digraph { a -> b [dir=none] }", "no direction .dir=none"),
        ("digraph { edge [arrowhead=none] a -> b }", "no direction .arrowhead=none"),
        ("digraph { a -> b [dir=both, arrowtail=odot] }", "arrowtail=odot"),
        ("digraph { a -> b [arrowtail=normal] }", "no dir"),
        ("digraph { a -> b [dir=up] }", "dir=up"),
        ("digraph { a <- b [dir=both] }", "disagrees"),
        ("digraph { a -> b; a -> b [style=dashed] }", "twice"),
        ("digraph { a -> p -> b; p [style=invis] }", "style=invis"),
        ("digraph { subgraph { latent=true; u } u -> a }", "no node or edge"),
        ("digraph { a -> b }\ndigraph { b -> c }", "line 2"),
        ('digraph { a -> "b }', "stray"),
        ("dag {" + "{" * 500 + "}" * 501, "nested"),
        ("a E\nb O\n\na c", "'c', which is not among"),
        ("a E\nb X\n\na b", "codes"),
        (nx.Graph(["ab"]), "not a directed graph"),
        (nx.DiGraph([(1, "1")]), "same name"),
        (nx.DiGraph([("a", "b", {"type": "undirected"})]), "no direction"),
        (nx.DiGraph([("a", "b", {"type": "o->"})]), "no direction"),
    ],
    ids=lambda value: value[:50] if isinstance(value, str) else None,
)
def test_bad_graphs_say_what_to_do(text, message):
    with pytest.raises(InputError, match=message):
        as_graph(text)


def test_attributes_of_networkx_are_read_as_in_dot():
    graph = nx.MultiDiGraph([("z", "d", {"weight": 2}), ("d", "y"), ("d", "y", {"dir": '"both"'})])
    graph.add_node("z", latent="False", u=0.3, target=7, outcome=0.5, observed=None, hidden=float("nan"))
    assert shape(graph) == shape(INSTRUMENT)
    graph.add_node("z", selected=True)
    with pytest.raises(InputError, match="selected"):
        as_graph(graph)


def test_pgmpys_graphs_keep_their_hidden_causes_and_roles():
    from pgmpy.base import ADMG, DAG, MAG, PDAG
    from pgmpy.models import DiscreteBayesianNetwork

    edges = [("z", "d"), ("d", "y"), ("u", "d"), ("u", "y")]
    mixed = ADMG(edges[:2], [("d", "y")], roles={"exposures": "d", "outcomes": "y", "adjustment": "z"})
    for graph in (mixed, DAG(edges, latents={"u"}), DiscreteBayesianNetwork(edges, latents={"u"})):
        assert shape(graph) == shape(INSTRUMENT)
    read = as_graph(mixed)
    assert (read.exposures, read.outcomes, read.adjusted) == (("d",), ("y",), ("z",))
    for graph, message in (
        (PDAG(edges), "a PDAG"),
        (MAG([("a", "b", "-", ">")]), "a MAG"),
        (DAG(edges, roles={"selection": "z"}), "selected"),
    ):
        with pytest.raises(InputError, match=message):
            as_graph(graph)


def test_fit_takes_a_column_by_its_label_and_refuses_what_it_cannot_honour():
    table = {"a": [0, 0, 1, 1], "b c": [0, 1, 1, 1]}
    model = SCM.fit('digraph { 0 [label=a]; 1 [label="b c"]; 1 -> 0 [dir=back] }', table, coupling="fresh")
    assert model.nodes["b c"].parents == ("a",)
    for graph, message in (
        ('digraph { a -> "b c" [dir=both] }', "hidden cause"),
        ('dag { a [selected] a -> "b c" }', "selected"),
        ("digraph { 0 [label=a]; 0 -> a }", "Several nodes"),
    ):
        with pytest.raises(InputError, match=message):
            SCM.fit(graph, table)


def test_fit_prefers_a_nodes_name_to_its_label_and_says_so():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 1, 1], "c": [1, 1, 1, 0], "": [0, 1, 0, 1]})
    for own, graph in ((table, "a -> b; b [label=c]"), (as_table(table), "a -> B; B [label=c]")):
        with pytest.warns(UserWarning, match="has the label 'c'"):
            assert "c" not in SCM.fit(graph, own, coupling="fresh").nodes
    with pytest.raises(InputError, match="no column 'u'"):
        SCM.fit('digraph { u [label="", shape=point]; u -> {a b} }', table)


def test_a_graph_pickled_without_marks_has_none():
    old = as_graph("a -> b")
    for name in ("exposures", "outcomes", "adjusted", "labels"):
        del vars(old)[name]
    assert pickle.loads(pickle.dumps(old)).named_after(bool).exposures == ()


@st.composite
def graphs(draw):
    signs = st.text('ab1 _.-><;,{}[]"#/*:=@%é→', min_size=1, max_size=5)
    names = draw(
        st.lists(signs | st.sampled_from(["node", "Edge", "subgraph", "dag"]), min_size=2, unique=True, max_size=5)
    )
    pairs = st.lists(st.sampled_from(list(itertools.combinations(names, 2))), unique=True)
    latent = draw(st.lists(st.sampled_from(names), unique=True))
    return CausalGraph(tuple(names), tuple(draw(pairs)), tuple(draw(pairs)), tuple(latent))


def in_quotes(name):
    return '"' + name.replace('"', '\\"') + '"'


def as_dagitty(graph):
    lines = [in_quotes(name) + ' [latent,pos="1,2"]' * (name in graph.latent) for name in graph.nodes]
    lines += [f"{in_quotes(effect)} <- {in_quotes(cause)}" for cause, effect in graph.edges]
    lines += [" <-> ".join(map(in_quotes, pair)) for pair in graph.confounded]
    return "dag {\n" + "\n".join(lines) + "\n}"


def as_dot(graph):
    hidden = " ".join(map(in_quotes, graph.latent))
    shared = "; ".join(" -> ".join(map(in_quotes, pair)) for pair in graph.confounded)
    lines = [f"{{ node [latent=true] {hidden} }}", f"subgraph s {{ edge [dir=both] {shared} }}"]
    for name, causes in graph.parents.items():
        lines.append(f"{{ {' '.join(map(in_quotes, causes))} }} -> {in_quotes(name)}:n /* causes */")
    return "digraph G {" + "\n".join(lines) + "}"


def as_old_dagitty(graph):
    lines = [f"{quote(name, safe='')} {'U' if name in graph.latent else 1} @0,-1" for name in graph.nodes]
    pairs = [*graph.edges, *graph.confounded, *(pair[::-1] for pair in graph.confounded)]
    return "\n".join([*lines, "", *(f"{quote(first, safe='')} {quote(second, safe='')}" for first, second in pairs)])


def as_networkx(graph):
    drawn = nx.MultiDiGraph(list(graph.edges))
    drawn.add_nodes_from((name, {"latent": name in graph.latent}) for name in graph.nodes)
    drawn.add_edges_from(graph.confounded, type="bidirected")
    return drawn


@settings(max_examples=40, deadline=None)
@given(graphs())
def test_a_graph_reads_back_as_itself_from_every_format(graph):
    def parts(graph):
        return set(graph.nodes), set(graph.edges), set(map(frozenset, graph.confounded)), set(graph.latent)

    for write in (str, as_dagitty, as_dot, as_old_dagitty, as_networkx):
        assert parts(as_graph(write(graph))) == parts(graph), write(graph)


@settings(max_examples=40, deadline=None)
@given(graphs())
def test_latent_nodes_leave_the_paths_that_ran_through_them(graph):
    whole = nx.DiGraph([*graph.edges, *((pair, name) for pair in graph.confounded for name in pair)])
    whole.add_nodes_from(graph.nodes)
    seen = [name for name in graph.nodes if name not in graph.latent]
    hidden = set(whole) - set(seen)
    sources = {name: nx.ancestors(whole.subgraph({name, *hidden}), name) for name in seen}
    measured = graph.measured()
    paths = [pair for pair in itertools.permutations(seen, 2) if nx.has_path(whole.subgraph({*pair, *hidden}), *pair)]
    assert set(measured.edges) == set(paths)
    shared = {
        frozenset((one, other)) for one, other in itertools.combinations(seen, 2) if sources[one] & sources[other]
    }
    assert set(map(frozenset, measured.confounded)) == shared
