import gzip
from importlib.resources import files

import pytest

from scm import SCM, Bernoulli, InputError, Linear, Node, Normal, Uniform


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
