import gzip
from importlib.resources import files

import pytest

from scm import SCM, Bernoulli, InputError, Linear, Node, Normal, Table, Uniform


@pytest.mark.parametrize(
    ("name", "do"),
    [("asia", {"smoke": "no"}), ("asia", {"either": "yes"}), ("alarm", {"VENTLUNG": "LOW", "HR": "HIGH"})],
)
def test_interventional_marginals_are_pgmpys_own(name, do):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    text = gzip.decompress((files("pgmpy") / f"utils/example_models/{name}.bif.gz").read_bytes()).decode()
    network = BIFReader(string=text).get_model()
    model, theirs = SCM.from_pgmpy(network), VariableElimination(network.do(list(do)))
    for target in network.nodes - do.keys():
        expected = theirs.query([target], do, show_progress=False)
        found = model.counterfactual(target, do, method="exact").distribution()
        assert found == pytest.approx(dict(zip(expected.state_names[target], expected.values, strict=True)), abs=1e-6)
    back = model.to_pgmpy()
    assert all(back.get_cpds(cpd.variable) == cpd for cpd in network.get_cpds())


def test_models_survive_the_way_to_pgmpy_and_back():
    finite = SCM(a=Bernoulli(0.3, latent=True), b=lambda a: ~a, c=Bernoulli(lambda a, b: 0.1 + 0.5 * b))
    with pytest.warns(UserWarning, match="take a to be observed"):
        back = SCM.from_pgmpy(finite.to_pgmpy())
    assert back.nodes["a"].latent and back.counterfactual("c").probability(True) == pytest.approx(0.45)
    linear = SCM.from_pgmpy(SCM(x=Normal(1, 2), y=Linear({"x": 3}, Normal(scale=4), intercept=5)).to_pgmpy())
    world = linear.run(linear.draw(100_000))
    assert (world["y"].mean(), world["y"].var()) == pytest.approx((8, 52), rel=0.02)
    plain = SCM(a=Uniform(), b=Node(lambda a, u: u < a, Uniform()))
    assert "a -> b" in plain.to_pgmpy(graph_only=True).to_dagitty()
    with pytest.raises(InputError, match="graph_only"):
        plain.to_pgmpy()


def test_the_twin_network_copies_only_what_can_change():
    model = SCM(frail=Bernoulli(0.3), t=True, y=Bernoulli(lambda frail, t: 0.5 * t * frail))
    shared = {(parent, child) for parent in ("frail", "u(y)") for child in ("y", "y*")}
    assert set(model.graph(do={"t": False}).edges) == shared | {("t", "y"), ("t*", "y*")}
    assert "t*=False" in [text.get_text() for text in model.plot(do={"t": False}).texts]


@pytest.mark.filterwarnings("ignore:pgmpy's file formats", "ignore::DeprecationWarning")
def test_latent_nodes_survive_dagitty_and_bif(tmp_path):
    from pgmpy.base import DAG

    child = Bernoulli(lambda hidden: 0.2 + 0.5 * hidden)
    model = SCM(hidden=Bernoulli(0.3, latent=True), a=child, b=child, alone=Bernoulli(0.5))
    for network in (model.to_pgmpy(graph_only=True), model.to_pgmpy()):
        read = DAG.from_dagitty(network.to_dagitty())
        assert (read.latents, set(read.edges)) == ({"hidden"}, {("hidden", "a"), ("hidden", "b")})
    model.to_pgmpy().save(str(tmp_path / "model.bif"))
    again = SCM.from_pgmpy(tmp_path / "model.bif")
    assert sorted(again.run(again.draw(2)).observed()) == ["a", "alone", "b"]
    assert (
        '"blood pressure" -> y'
        in SCM({"blood pressure": 1, "y": Node(abs, parents=["blood pressure"])}).to_pgmpy(graph_only=True).to_dagitty()
    )


def test_the_order_of_states_can_be_given_and_is_named():
    rows = {0: {"good": 0.1, "poor": 0.6, "so-so": 0.3}, 1: {"good": 0.4, "poor": 0.3, "so-so": 0.3}}
    network = SCM(drug=Bernoulli(0.5), state=Table(rows, parents="drug")).to_pgmpy()
    worth = {"poor": 0, "so-so": 1, "good": 2}

    def harm(**options):
        return SCM.from_pgmpy(network, **options).harm("state", {"drug": 1}, baseline={"drug": 0}, utility=worth)

    ranked = harm(states={"state": list(worth)})
    assert (ranked.harmed.value, ranked.change.value) == pytest.approx((0, 0.6))
    assert "order 'poor', 'so-so', 'good'" in ranked.summary()
    assert "order 'good', 'poor', 'so-so'" in harm().summary()
    assert "order" not in harm(coupling="gumbel_max").summary()
    for wrong, message in [
        ({"state": ["poor", "good"]}, "leaves out the state 'so-so'"),
        ({"state": ["poor", "fair", "good"]}, "no state 'fair'"),
        ({"stat": list(worth)}, "Did you mean 'state'"),
    ]:
        with pytest.raises(InputError, match=message):
            harm(states=wrong)


@pytest.mark.parametrize("method", ["exact", "sampling"])
def test_a_node_named_u_is_not_mistaken_for_noise(method):
    model = SCM.from_pgmpy(SCM(u=Bernoulli(0.5), y=Table({False: 0.3, True: 0.6}, parents="u")).to_pgmpy())
    answer = model.counterfactual("y", {"u": True}, {"u": False, "y": False}, method=method)
    assert answer.probability(True) == pytest.approx(3 / 7, abs=0.006)
    linear = SCM(u=Node(noise=Normal()), y=Linear({"u": 2}, Normal()))
    assert linear.counterfactual("y", {"u": 1}, {"u": 0, "y": 0.5}, method=method).mean() == pytest.approx(2.5)
    with pytest.raises(InputError, match="could be its noise or the node named u"):
        SCM(u=Node(noise=Normal()), y=Node(lambda u: u, Normal()))
