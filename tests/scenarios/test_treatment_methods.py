"""Methods that predict effects, choose whom to treat or test, against values worked out by hand."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scenarios import (
    Audit,
    Scenario,
    Simulation,
    load_study,
    paper_figure,
    paper_table,
    run_scenario,
    validate,
    world_like_trial,
)
from scenarios.models import own_scm
from scenarios.treatments import populations, treatment
from scm import SCM, Bernoulli, Between, Categorical, InputError, Node, Normal, Uniform

ASKED = {"treatment": "T", "outcome": "Y", "n": 200, "replications": 4}
DENSITY = stats.norm.pdf(0)


def world(effect=0.0, hidden=1.0):
    """A unit's own effect is effect + X + hidden * H, of which rows show only X."""
    return SCM(
        X=Normal(),
        H=Node(noise=Normal(), latent=True),
        T=Bernoulli(0.5),
        Y=Node(lambda X, H, T, u: 1 + T * (effect + X + hidden * H) + u, Normal()),
    )


def by_x(data):
    return lambda rows: rows["X"]


def positive_x(data):
    return lambda rows: rows["X"] > 0


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Rough floors and few populations, since most tests read neither."""
    monkeypatch.setattr(own_scm, "POPULATIONS", 2)
    monkeypatch.setattr(populations, "MANY_UNITS", 5_000)
    for floor in ("_FOR_RMSE", "_FOR_REGRET"):
        monkeypatch.setattr(treatment, floor, treatment._Effort(1, 500, 2))


@pytest.fixture
def real_floors(quick, monkeypatch):
    monkeypatch.undo()


def each(study, *aims):
    return [study.measure(*aim.split()).value for aim in aims]


def judge(model, kind, **settings):
    """Several answers in one run, each as a method that returns it."""

    def run(**answers):
        audits = [Audit(method=lambda data, said=said: said, name=name, kind=kind) for name, said in answers.items()]
        parameters = {"treatment": "T", "outcome": "Y"} | settings
        return run_scenario(Scenario(model=model, audits=audits, parameters=parameters, replications=1))

    return run


def test_effects_are_held_against_own_effects_beside_the_floor_and_a_constant(real_floors):
    study = validate(by_x, world(effect=0.5), kind="effects", **ASKED)
    found = each(study, "by_x rmse", "by_x bias", "by_x rmse_floor", "constant-effect rmse", "constant-effect truth")
    assert found == pytest.approx([np.hypot(0.5, 1), -0.5, 1, 2**0.5, 0.5], abs=0.015)
    assert study.compare("by_x", "constant-effect").difference("rmse").high < 0
    assert "own effect" in study.to_dict()["definitions"][2]


def test_a_policy_has_the_value_regret_and_harm_of_normal_theory(real_floors):
    study = validate(positive_x, world(), kind="policy", **ASKED)
    regret = (2**0.5 - 1) * DENSITY
    found = each(study, *(f"positive_x {name}" for name in ("value", "regret", "regret_floor", "mean_harm")))
    assert found == pytest.approx([1 + DENSITY, regret, regret, 1 / 8], abs=0.015)
    assert each(study, "treat-all mean_harm", "treat-nobody value") == pytest.approx([0.5, 1], abs=0.015)
    assert study.measure("treat-nobody", "mean_harm").value == 0
    assert "is taken to be better" in study.summary()


def test_the_coupling_moves_the_floor_and_not_the_value(real_floors):
    def coins(coupling):
        return SCM(T=Bernoulli(0.5), Y=Bernoulli(lambda T: 0.4 + 0.3 * T, coupling=coupling))

    couplings = ["inverse_cdf", "fresh"]
    audits = ["treat-all", "constant-effect"]
    parameters = {"treatment": "T", "outcome": "Y"}
    scenario = Scenario(model=coins, audits=audits, parameters=parameters, grid={"coupling": couplings}, replications=2)
    study = run_scenario(scenario)
    for coupling, harmed in zip(couplings, [0, 0.4 * 0.3], strict=True):
        found = [study.measure("treat-all", name, coupling=coupling).value for name in ("value", "regret_floor")]
        assert found == pytest.approx([0.7, harmed], abs=0.01)
        floor = study.measure("constant-effect", "rmse_floor", coupling=coupling).value
        assert floor == pytest.approx((0.3 + 2 * harmed - 0.3**2) ** 0.5, abs=0.003)


@pytest.mark.parametrize(
    ("better", "value", "effect"),
    [
        ({"higher_is": "worse"}, -3, 2),
        ({"good": Between(low=3)}, 0.5, 0.5 - stats.norm.sf(2)),
        ({"utility": lambda Y, T: Y - 5 * T}, -2, -3),
    ],
)
def test_the_user_says_what_is_better_and_the_two_levels(better, value, effect):
    model = SCM(T=Categorical([0.5, 0.3, 0.2], [0, 1, 2]), Y=Node(lambda T, u: 1 + 2 * T + u, Normal()))
    parameters = {"treatment": "T", "outcome": "Y", "treated": 1, "control": 0} | better
    audits = ["treat-all", "constant-effect"]
    study = run_scenario(Scenario(model=model, audits=audits, parameters=parameters, replications=1))
    assert each(study, "treat-all value", "constant-effect truth") == pytest.approx([value, effect], abs=0.03)
    assert "taken to be" not in study.summary()


def test_new_rows_are_fresh_and_show_nothing_from_after_treatment():
    model = SCM(
        H=Node(noise=Normal(), latent=True),
        X=Normal(shape=2),
        T=Bernoulli(0.5),
        M=Node(lambda T, u: T + u, Normal()),
        Y=Node(lambda H, u: H + u, Normal()),
        after=lambda Y: Y,
    )
    seen = []

    def spy(data, covariates):
        seen.append(data[covariates])
        return lambda rows: seen.append(rows) or np.zeros(len(rows))

    assert not validate(spy, model, kind="effects", **ASKED | {"replications": 2}).errors
    assert [list(rows) for rows in seen] == [["X[0]", "X[1]"]] * 4
    assert pd.concat(seen)["X[0]"].is_unique


def test_bad_effects_fail_with_their_cause_and_others_are_matched_by_row():
    study = judge(world(hidden=0), "effects")(
        column=lambda rows: rows[["X"]].to_numpy(),
        shuffled=lambda rows: rows["X"].sort_values(),
        array=np.zeros(200),
        short=lambda rows: np.zeros(200),
        nan=lambda rows: rows["X"].where(rows["X"] > 0),
        choices=lambda rows: rows["X"] > 0,
        peeks=lambda rows: rows["Y"],
        in_place=lambda rows: setattr(rows, "index", rows.index[::-1]) or rows["X"].to_numpy(),
    )
    assert each(study, "column rmse", "shuffled rmse") == pytest.approx([0, 0], abs=1e-9)
    causes = ["not a function", "shape (200,)", "NaN", "booleans", "known before treatment (X)", "in place"]
    assert all(cause in error for cause, error in zip(causes, study.errors.values(), strict=True))


def test_scores_are_no_policy_and_numbers_are_none_where_they_could_be_levels():
    answers = {"scores": lambda rows: rows["X"].abs() / 9, "numbers": lambda rows: (rows["X"] > 0).astype(int)}
    assert list(judge(world(), "policy")(**answers).errors) == ["scores"]
    assert "levels or choices" in judge(world(), "policy", treated=0)(**answers).errors["numbers"]


def test_a_verdict_is_not_a_p_value():
    study = judge(world(), "test", alpha=0.1)(
        yes=np.True_, no=False, one=1.0, zero=0.0, at_level=0.1, whole=1, large=1.2, nan=np.nan, pair=(2.1, 0.03)
    )
    assert each(study, *(f"{name} rejects" for name in ("yes", "no", "one", "zero", "at_level"))) == [1, 0, 0, 1, 1]
    assert list(study.errors) == ["whole", "large", "nan", "pair"]
    assert sum("exactly 0 or 1" in warning for warning in study.warnings) == 2


def test_a_t_test_has_its_size_and_power_and_confounding_breaks_it():
    def shifted(effect=0.0, confounding=0.0):
        return SCM(
            T=Node(lambda H, u: confounding * H + u > 0, Normal()),
            H=Node(noise=Normal(), latent=True),
            Y=lambda T, H: effect * T + H,
        )

    def t_test(data):
        treated, outcome = data["T"].to_numpy(), data["Y"].to_numpy()
        return stats.ttest_ind(outcome[treated], outcome[~treated])

    study = validate(t_test, shifted, kind="test", grid={"effect": [0.0, 0.3]}, **ASKED | {"replications": 200})
    for effect, rate in ((0.0, 0.05), (0.3, stats.norm.sf(1.96 - 0.3 * 200**0.5 / 2))):
        found = study.measure("t_test", "rejects", effect=effect)
        assert abs(found.value - rate) < 3 * found.standard_error
    assert "not valid" not in study.summary()
    assert "not valid" in validate(t_test, shifted, kind="test", confounding=1.0, **ASKED).report().answer


def test_the_older_kinds_take_an_scm():
    def difference(data, treatment, outcome):
        return data.groupby(treatment)[outcome].mean().diff().iloc[1]

    study = validate(difference, world(effect=2), higher_is="worse", **ASKED)
    assert each(study, "difference truth", "difference mean") == pytest.approx([2, 2], abs=0.3)
    bound = validate(lambda data: (0, 1), world(effect=1), kind="bound", outcome="Y", do={"T": True}, replications=1)
    assert bound.measure("<lambda>", "truth").value == pytest.approx(stats.norm.cdf(-(0.5**0.5)) / 2, abs=0.003)


def test_a_limit_on_places_is_met_in_populations_of_the_studys_size():
    model = SCM(X=Uniform(), bed=lambda X: stats.rankdata(X) <= 50, T=Bernoulli(0.5), Y=lambda T, bed: 1.0 * (T & bed))
    study = validate(positive_x, model, kind="policy", **ASKED)
    assert study.measure("treat-all", "value").value == 50 / 200
    assert "populations of 200" in study.summary()
    assert validate(len, model, **ASKED).measure("len", "truth").value == 50 / 200


def test_where_treatment_spills_over_a_policy_is_run_and_effects_are_refused():
    model = SCM(X=Normal(), T=Bernoulli(0.5), Y=lambda T: T - 4 * T.mean() ** 2)
    study = validate(positive_x, model, kind="policy", **ASKED | {"n": 2000})
    assert each(study, "positive_x value", "treat-all value") == pytest.approx([-0.5, -3], abs=0.05)
    assert "regret" not in set(study.to_frame()["measure"])
    assert paper_figure(study).axes[0].get_ylabel() == "value"
    with pytest.raises(InputError, match="depends on the treatment of others"):
        validate(by_x, model, kind="effects", **ASKED)


def test_in_the_opm_world_harm_is_counted_from_usual_care():
    def second_group(data, covariates):
        assert covariates == ["x", "score", "usual"]
        return lambda rows: rows["x"] == 1

    study = validate(second_group, "opm", kind="policy", replications=2)
    found = each(study, "second_group value", "second_group regret", "treat-nobody mean_harm", "treat-all mean_harm")
    assert found == pytest.approx([0.65, 0, 0.15, 0], abs=0.01)


@pytest.mark.parametrize("model", ["cutoff", "hold-out", "graph"])
def test_new_rows_have_the_columns_and_types_of_a_built_in_study(model):
    def checks(data, covariates, treatment, outcome):
        def effects(rows):
            assert rows.dtypes.equals(data[covariates].dtypes)
            assert {treatment, outcome} <= set(data) - set(rows)
            return np.zeros(len(rows))

        return effects

    assert not validate(checks, model, kind="effects", replications=1).errors


def test_a_fitted_world_has_the_trials_effect_on_its_own_scale():
    rng = np.random.default_rng(0)
    trial = pd.DataFrame({"score": rng.random(400), "arm": rng.integers(2, size=400)})
    trial["died"] = (rng.random(400) < 0.6 - 0.3 * trial["arm"]).astype(int)
    columns = {"treatment": "arm", "outcome": "died", "good_outcome": 0, "score": "score"}
    fitted = world_like_trial(trial, **columns, historic="all", treat="above", threshold=0.5)
    study = validate(lambda data: lambda rows: 0 * rows["score"], fitted, kind="effects", replications=2)
    difference = trial.groupby("arm")["died"].mean().diff().iloc[1]
    assert study.measure("<lambda>", "truth").value == pytest.approx(difference, abs=0.02)


def test_a_run_is_the_same_on_two_processes_and_when_it_is_opened_again(tmp_path, real_floors):
    def run(**how):
        grid = {"higher_is": ["better", "worse"]}
        return validate(lambda data: lambda rows: rows["X"] > 0, world(), kind="policy", grid=grid, **ASKED, **how)

    study = run(jobs=2, out=tmp_path)
    for other in (run(), load_study(tmp_path)):
        assert other.summary() == study.summary()
        assert other.results().equals(study.results())
    assert "Where higher_is = worse: Value is the mean of minus Y under the policy." in study.definitions
    assert "regret floor" in paper_table(study)
    with closing(sqlite3.connect(tmp_path / "cells.sqlite")) as cells:
        assert cells.execute("PRAGMA user_version").fetchone() == (2,)
    with pytest.raises(InputError, match="different scenario"):
        validate(positive_x, world(effect=1), kind="policy", out=tmp_path, **ASKED)


def test_a_scenario_file_names_an_scm(tmp_path):
    (tmp_path / "own.py").write_text("from scm import *\nmodel = SCM(T=Bernoulli(0.5), Y=lambda T: 2.0 * T)\n")
    head = 'format = 1\nmodel = "own.py:model"\naudits = ["treat-nobody"]\nreplications = 1\n'
    (tmp_path / "own.toml").write_text(head + 'parameters = { treatment = "T", outcome = "Y" }')
    assert run_scenario(tmp_path / "own.toml").measure("treat-nobody", "regret").value == 2


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (world(), {}, "needs `treatment` and `outcome`"),
        (world, {"treatment": "T"}, "needs `outcome`"),
        (world(), ASKED | {"treatment": "TT"}, "Did you mean 'T'"),
        (world(), ASKED | {"replicatons": 3}, "Did you mean 'replications'"),
        (world(), ASKED | {"parameters": {"n": 5}}, "`n` is given twice"),
        (world(), ASKED | {"treatment": "X"}, "`treated` and `control`"),
        (world(), ASKED | {"treated": 2, "control": 0}, "no state 2"),
        (world(), ASKED | {"covariates": ["H"]}, "no observed node from before treatment"),
        (world(), ASKED | {"higher_is": "worse", "good": True}, "in one way"),
        (world(), {"outcome": "Y", "do": {"T": True}}, "name its `treatment`"),
        (lambda alpha: world(alpha), ASKED | {"alpha": 0.5}, "Rename yours"),
        (lambda: Simulation(observe=int), {"n": 5}, "unknown key 'n'"),
        ("prediction-sets", {}, "needs a treatment for each unit"),
        ("opm", {"treatment": "T"}, "knows its own"),
    ],
)
def test_a_message_names_what_is_missing(model, settings, message):
    with pytest.raises(InputError, match=message):
        validate(by_x, model, kind="effects", **settings)
