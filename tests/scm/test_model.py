import pickle

import numpy as np
import pytest

from scm import SCM, Constant, InputError, ModelError, Node, Normal, Uniform


def triage():
    return SCM(
        frail=Node(lambda u: u < 0.3, noise=Uniform()),
        treated=True,
        alive=Node(lambda frail, treated, u: u < 0.5 - 0.3 * frail + 0.2 * treated, noise=Uniform()),
    )


def test_a_policy_harms_the_share_that_a_hand_calculation_gives():
    model = triage()
    units = model.draw(200_000, seed=0)
    before, after = model.run(units), model.do(treated=lambda frail: ~frail).run(units)
    assert (before["alive"] & ~after["alive"]).mean() == pytest.approx(0.3 * 0.2, abs=0.002)
    assert not (after["alive"] & ~before["alive"]).any()
    assert model.run(units)["treated"].all()


def test_a_world_recomputes_only_what_an_intervention_reaches():
    model = triage()
    world = model.run(model.draw(1000))
    other = world.do(treated=False)
    assert other["frail"] is world["frail"]
    np.testing.assert_array_equal(other["alive"], model.do(treated=False).run(world.units)["alive"])
    assert (other["alive"] != world["alive"]).any()


def test_redrawing_one_node_keeps_the_others():
    world = triage().run(triage().draw(1000))
    again = world.redraw("alive")
    assert again["frail"] is world["frail"]
    assert (again["alive"] != world["alive"]).any()
    np.testing.assert_array_equal(again.redraw("alive", draw=0)["alive"], world["alive"])


def test_a_latent_node_confounds_its_children_and_is_not_observed():
    child = Node(lambda hidden, u: hidden + u, noise=Normal())
    model = SCM(hidden=Node(noise=Normal(), latent=True), a=child, b=child, pair=Constant([1, 2]))
    table = model.run(model.draw(50_000)).observed()
    assert list(table) == ["a", "b", "pair[0]", "pair[1]"]
    assert table.a.corr(table.b) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "mechanism",
    [lambda x, y, u: x - y + 0 * u, lambda u, x, y: x - y + 0 * u, lambda *both, u: both[0] - both[1] + 0 * u],
)
def test_named_parents_go_by_position(mechanism):
    model = SCM({"first one": 5, "second": 2, "gap": Node(mechanism, Uniform(), parents=["first one", "second"])})
    assert model.run(model.draw(3))["gap"].tolist() == [3, 3, 3]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"a": lambda b: b, "b": lambda a: a}, "cycle: '[ab]' -> '[ab]'"),
        ({"age": 1, "b": lambda agee: agee}, "'b' has the unknown parent 'agee'. Did you mean 'age'"),
        ({"a": lambda u: u}, "'a' takes `u` but has no noise"),
        ({"a": Node(lambda: 1, noise=Uniform())}, "'a' has noise"),
        ({"a": np.arange(5)}, "Node 'a'.*Constant"),
        ({"u": 1}, "cannot be named 'u'"),
    ],
)
def test_a_broken_model_is_refused_by_name(nodes, message):
    with pytest.raises(ModelError, match=message):
        SCM(nodes)


@pytest.mark.parametrize("n", [2, 3, 50])
@pytest.mark.parametrize(
    "mechanism",
    [
        lambda flat, column: flat + column,
        lambda flat, column: (flat + column).mean(axis=1),
        lambda flat: flat[:, None] * flat,
        lambda flat, wide: flat * wide,
        lambda flat: flat.mean(),
    ],
)
def test_wrong_shapes_are_refused_by_name(mechanism, n):
    model = SCM(flat=Normal(), column=Normal(shape=1), wide=Normal(shape=3), bad=mechanism)
    with pytest.raises(ModelError, match="'bad'"):
        model.run(model.draw(n))


@pytest.mark.parametrize("n", [1, 3, 4])
def test_a_vector_as_long_as_the_sample_is_fine(n):
    model = SCM(flat=Normal(), wide=Normal(shape=3), good=lambda flat, wide: flat[:, None] * wide)
    assert model.run(model.draw(n))["good"].shape == (n, 3)


def test_nothing_can_be_changed_in_place():
    def spoil(u):
        u += 1
        return u

    with pytest.raises(ModelError, match="read-only"):
        SCM(a=Node(spoil, Uniform())).run(triage().draw(5))
    model = triage()
    with pytest.raises(ValueError, match="read-only"):
        model.run(model.draw(5))["alive"][0] = True
    with pytest.raises(TypeError):
        model.nodes["alive"] = 1
    with pytest.raises(AttributeError):
        model.nodes["alive"].noise = None


def test_unknown_interventions_and_sizes_are_refused():
    with pytest.raises(ModelError, match="Did you mean 'treated'"):
        triage().do(treat=False)
    for n in (0, 2.5, 10**12):
        with pytest.raises(InputError, match="units"):
            triage().draw(n)


def test_graph_and_drawing_hold_every_edge():
    assert set(triage().graph().edges) == {("frail", "alive"), ("treated", "alive")}
    ax = triage().plot()
    assert [text.get_text() for text in ax.texts] == ["frail", "treated", "alive"]
    assert sum(type(patch).__name__ == "FancyArrowPatch" for patch in ax.patches) == 2


def test_a_model_of_named_functions_survives_pickling():
    model = SCM(a=Normal(), k=2, b=Node(np.add, parents=["a", "k"]))
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.run(copy.draw(9))["b"], model.run(model.draw(9))["a"] + 2)
