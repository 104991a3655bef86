import numpy as np
import pytest

from scm import SCM, Bernoulli, InputError, Linear, Normal, Table

both_methods = pytest.mark.parametrize(("method", "within"), [("exact", 1e-9), ("sampling", 0.008)])
ROWS = {(False, False): 0.2, (False, True): 0.3, (True, False): 0.4, (True, True): 0.8}
MEDIATED = SCM(T=Bernoulli(0.5), M=Table({False: 0.4, True: 0.75}, parents="T"), Y=Table(ROWS, parents=["T", "M"]))
TREAT = {"do": {"T": True}, "baseline": {"T": False}}


@both_methods
def test_pearls_mediation_example(method, within):
    split = MEDIATED.paths("Y", through="M", good=True, method=method, **TREAT)
    parts = (split.total_effect, split.direct_effect, split.indirect_effect, split.interaction)
    assert [each.value for each in parts] == pytest.approx([0.46, 0.32, 0.035, 0.105], abs=within)
    assert split.direct_effect.bounds == pytest.approx((0.32, 0.32))


@both_methods
def test_harm_splits_into_those_whom_holding_the_mediator_would_spare_and_the_rest(method, within):
    # With Y bad, the 35% whose M changes are harmed for u from 0.2 to 0.8, and with M held only up to 0.4.
    split = MEDIATED.paths("Y", through="M", good=False, method=method, **TREAT)
    parts = (split.harmed, split.harmed_through, split.harmed_otherwise)
    assert [each.value for each in parts] == pytest.approx([0.46, 0.35 * 0.4, 0.32], abs=within)
    assert split.harmed.value == pytest.approx(split.harmed_through.value + split.harmed_otherwise.value)
    assert "through M" in split.summary()


def test_the_mean_loss_splits_unit_by_unit():
    model = SCM(T=0.0, X=Normal(), M=Linear({"T": -2}, Normal()), Y=lambda T, M, X: M + T * X)
    split = model.paths("Y", {"T": 1.0}, through="M", utility=lambda Y: Y)
    x = np.linspace(-8, 8, 100_001)
    weights = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    whole, remaining = (weights @ np.maximum(shift - x, 0) for shift in (2, 0))
    found = (split.expected_harm, split.expected_harm_through, split.expected_harm_otherwise)
    assert [each.value for each in found] == pytest.approx([whole, whole - remaining, remaining], abs=0.012)
    assert split.harmed.bounds is None and "continuous" in split.summary()


def test_a_hidden_cause_of_mediator_and_outcome_leaves_the_direct_effect_open():
    model = SCM(
        H=Bernoulli(0.5, latent=True),
        T=Bernoulli(0.5),
        M=Bernoulli(lambda H, T: 0.2 + 0.3 * H + 0.4 * T),
        Y=Bernoulli(lambda H, T, M: 0.1 + 0.3 * H + 0.2 * T + 0.3 * M),
    )
    split = model.paths("Y", through="M", good=True, **TREAT)
    low, high = split.direct_effect.bounds
    assert split.direct_effect.value == pytest.approx(0.2) and low < 0 and high > 0.3
    assert split.total_effect.bounds == pytest.approx((0.32, 0.32))


def test_bounds_allow_for_a_state_that_only_a_nested_world_reaches():
    for unseen in ([0.5, 0.5, 0], [0, 0, 1]):
        rows = {
            (False, False): [0.5, 0.5, 0],
            (True, True): [0.3, 0.7, 0],
            (False, True): [1, 0, 0],
            (True, False): unseen,
        }
        model = SCM(T=Bernoulli(0.5), M=lambda T: T, Y=Table(rows, [0, 1, 10], parents=["T", "M"]))
        direct = model.paths("Y", through="M", utility=lambda Y: Y, **TREAT).direct_effect
        assert direct.bounds == pytest.approx((-0.5, 9.5))


def test_groups_evidence_and_nodes_off_the_path():
    model = SCM(MEDIATED.nodes, X=Bernoulli(0.5))
    split = model.paths("Y", through=["M", "X"], good=False, by="X", actually={"T": True, "Y": True}, **TREAT)
    assert split.groups[True].harmed_through.value == pytest.approx(0.14 / 0.7)
    assert "cannot change X" in split.summary()
    assert len(model.paths("Y", through=["T", "M", "Y"], good=True, **TREAT).warnings) == 2
    for through, message in (([], "must name"), ("m", "no node 'm'")):
        with pytest.raises(InputError, match=message):
            model.paths("Y", through=through, good=True, **TREAT)
