"""How a question about a treatment may be put to `validate`, and what its answer may claim."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

from scenarios import Simulation, paper_figure, validate
from scenarios.models import own_scm
from scenarios.treatments import populations, treatment
from scm import SCM, Additive, Bernoulli, Categorical, InputError, Node, Normal, Under, Uniform

ASKED = {"treatment": "T", "outcome": "Y", "n": 50, "replications": 2}
DENSITY = (2 * np.pi) ** -0.5


def world(outcome=lambda X, T, u: T * (0.2 + X + 0.5 * u) + u):
    return SCM(X=Normal(), T=Bernoulli(0.5), Y=Node(outcome, Normal()))


def in_words():
    arm = Node(lambda u: np.where(u > 0.5, "drug", "placebo"), Uniform())
    return SCM(X=Normal(), T=arm, Y=lambda T: 2.0 * (T == "drug"), Z=lambda Y: np.where(Y > 1, "well", "ill"))


def zero(data):
    return lambda rows: 0


def by_x(data):
    return lambda rows: rows["X"]


def positive_x(data):
    return lambda rows: rows["X"] > 0


def value(study, aim, **where):
    return study.measure(*aim.split(), **where).value


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(own_scm, "POPULATIONS", 2)
    monkeypatch.setattr(populations, "MANY_UNITS", 5_000)
    monkeypatch.setattr(treatment, "_FOR_REGRET", treatment._Effort(1, 2_000, 20))


def test_a_floor_with_long_tails_is_precise_and_one_with_heavy_tails_is_not_stated():
    study = validate(zero, world(lambda X, T, u: T * np.exp(X) * u), kind="effects", **ASKED)
    assert value(study, "zero rmse_floor") == pytest.approx(np.e, rel=0.02)
    study = validate(zero, world(lambda X, T, u: T * np.exp(2 * X) * u), kind="effects", **ASKED)
    assert "too uncertain to state" in study.report().answer
    assert not any("floor" in label for label in paper_figure(study).axes[0].get_legend_handles_labels()[1])


def test_a_floor_above_any_measured_figure_is_not_given_as_a_limit():
    study = validate(zero, world(), kind="effects", **ASKED)
    assert "no method can get below about 0.5" in study.report().answer
    frame = study.to_frame()
    frame.loc[(frame["audit"] == "constant-effect") & (frame["measure"] == "rmse"), "value"] = 0.49
    assert "no method can get below" not in replace(study, _diagnosis=frame).report().answer


@pytest.mark.parametrize("model", [lambda treatment: world(), lambda **settings: world()])
def test_an_estimate_aims_at_the_effect_however_the_scm_is_made(model):
    assert value(validate(len, model, **ASKED), "len truth") == pytest.approx(0.2, abs=0.01)


def test_a_simulation_that_takes_a_treatment_still_aims_at_harm():
    study = validate(len, lambda **settings: Simulation(observe=str, truth={"harm": 0.3}), **ASKED)
    assert value(study, "len truth") == 0.3


def test_any_two_interventions_have_an_effect_and_two_constants_are_a_treatment():
    asked = {"outcome": "Y", "do": {"T": True}, "replications": 1}
    assert value(validate(len, world(), higher_is="worse", **asked), "len truth") == pytest.approx(0.1, abs=0.01)
    test = validate(lambda data: True, world(), kind="test", **asked)
    assert value(test, "<lambda> truth") == pytest.approx(0.1, abs=0.01)
    study = validate(by_x, world(), kind="effects", baseline={"T": False}, **asked)
    assert value(study, "by_x rmse") == pytest.approx(np.hypot(0.2, 0.5), abs=0.01)


@pytest.mark.parametrize(("coupling", "luck"), [("opposed", 2), (-0.5, 3**0.5)])
@pytest.mark.parametrize("arms", [Bernoulli(0.5), Categorical([0.3, 0.3, 0.4], [0, 1, 2])])
def test_a_negative_correlation_pairs_the_two_levels_whatever_usual_care_is(arms, coupling, luck):
    model = SCM(X=Normal(), T=arms, Y=Additive(lambda X, T: T * X, Normal())).with_coupling(coupling)
    asked = ASKED | {"treated": 1, "control": 0}
    study = validate(by_x, model, kind="effects", **asked)
    assert [value(study, "by_x rmse"), value(study, "by_x rmse_floor")] == pytest.approx([luck, luck], abs=0.03)
    study = validate(positive_x, model, kind="policy", **asked)
    assert value(study, "positive_x regret") == pytest.approx((np.hypot(1, luck) - 1) * DENSITY, abs=0.02)


def test_only_harm_against_a_third_level_is_refused_under_the_opposed_coupling():
    def opposed(arms):
        return SCM(X=Normal(), T=arms, Y=Additive(lambda T: 1.0 * T, Normal())).with_coupling("opposed")

    asked = ASKED | {"treated": 1, "control": 0}
    three = opposed(Categorical([0.3, 0.3, 0.4], [0, 1, 2]))
    assert value(validate(len, three, **asked), "len truth") == pytest.approx(1, abs=0.02)
    with pytest.raises(InputError, match="'against_usual' needs three worlds"):
        validate(positive_x, three, kind="policy", target="against_usual", **asked)
    study = validate(positive_x, opposed(Bernoulli(0.5)), kind="policy", target="against_usual", **asked)
    assert value(study, "treat-all mean_harm") == pytest.approx(0.3085 / 2, abs=0.01)


def test_natural_ways_to_ask():
    study = validate({"none": zero, "x": by_x}, in_words(), kind="effects", treated="drug", covariates="X", **ASKED)
    assert (value(study, "none bias"), value(study, "x truth")) == (-2, 2)
    study = validate([lambda data: 1, lambda data: 2, zero], in_words(), control="placebo", covariates=("X",), **ASKED)
    assert value(study, "<lambda> bias") == -1
    assert 'kind="effects"' in study.errors["zero"]


def test_a_world_with_a_value_from_another_has_the_direct_effect():
    model = SCM(X=Normal(), T=Bernoulli(0.5), M=Additive(lambda T: 5.0 * T, Normal()), Y=lambda M, T: M + T)
    study = validate(zero, model.do(M=Under({"T": True})), kind="effects", **ASKED)
    assert value(study, "zero rmse") == pytest.approx(1)
    assert "rows show only X." in " ".join(study.definitions)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (in_words(), {"treated": "Drug", "control": "placebo"}, "never 'Drug'. Did you mean 'drug'"),
        (in_words(), {"treated": "drug", "outcome": "Z", "good": "Well"}, "never 'Well'"),
        (in_words(), {"treated": "drug", "outcome": "Z", "utility": {"well": 1}}, "no number for"),
        (world(), {"good": 1}, "is continuous"),
        (world(), {"utility": lambda y: -y}, "`utility` has the argument 'y', which is no node"),
        (world(), {"level": 0.1}, "Did you mean 'alpha'"),
        (world(), {"good_outcome": 1}, "Did you mean 'good'"),
        (world(), {"n": [100, 200]}, "put n in `grid`"),
    ],
)
def test_a_slip_is_refused_by_name(model, settings, message):
    with pytest.raises(InputError, match=message):
        validate(positive_x, model, kind="policy", **ASKED | settings)


def test_tiny_outcomes_keep_their_digits():
    study = validate(zero, world(lambda T, u: 2e-5 * T), kind="effects", **ASKED)
    assert "RMSE of 0.00002000" in study.report().answer
    assert "-0.00002000" in study.summary()
    assert "`" not in validate(positive_x, world(), kind="policy", **ASKED).summary()


def test_small_populations_with_a_cap_give_no_stray_warning():
    model = SCM(X=Normal(), T=lambda X: np.quantile(X, 0.7) < X, Y=lambda X, T: T * X)
    with warnings.catch_warnings(action="error"):
        assert not validate(positive_x, model, kind="policy", **ASKED).errors


def test_size_is_told_apart_from_power_and_bars_stay_between_0_and_1():
    def shifted(effect):
        return world(lambda X, T, u: T * (effect + X) + 0.01 * u)

    def above(data):
        return bool(data["Y"].mean() > 2)

    study = validate(above, shifted, kind="test", grid={"effect": [0.0, 9.0]}, **ASKED)
    assert "of 0.0% where the true effect cannot be told from 0, and of 100.0% where" in study.report().answer
    bars = [ax.containers[0].lines[2][0].get_segments()[0][:, 1] for ax in paper_figure(study).axes]
    assert (np.min(bars), np.max(bars)) == (0, 1)
