import networkx as nx
import pytest

from scm import InputError
from scm.bounds import as_graph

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
    ],
)
def test_bad_graphs_say_what_to_do(text, message):
    with pytest.raises(InputError, match=message):
        as_graph(text)
