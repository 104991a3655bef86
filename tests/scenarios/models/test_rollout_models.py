"""The scenario models of rollouts and of overruling, and their naive methods against other libraries."""

import pandas as pd
import pytest
from scipy.stats import ttest_ind
from sklearn.metrics import roc_auc_score

from audits.rollout import audit_rollout
from scenarios.models import MODELS
from scm import InputError

Rollout = MODELS["rollout"]
Overruling = MODELS["overruling"]


def study(**parameters):
    return Rollout(truth_units=1000, **parameters).simulation(0).observe(0)


def test_two_way_fixed_effects_are_those_of_statsmodels():
    formulas = pytest.importorskip("statsmodels.formula.api")
    rows = study(effect=0.1, growth=0.02, cluster_spread=0.05, people=5)
    by_cluster = {"groups": rows["cluster"], "use_correction": False}
    fit = formulas.ols("outcome ~ deployed + C(cluster) + C(period)", rows).fit(cov_type="cluster", cov_kwds=by_cluster)
    found = Rollout.methods["two-way-fixed-effects"].function(rows)
    assert found.value == pytest.approx(fit.params["deployed"])
    assert found.standard_error == pytest.approx(fit.bse["deployed"] * (20 / 19) ** 0.5)


def test_the_plain_difference_is_welchs_and_auc_is_scikit_learns():
    rows = study(effect=0.1, flagged=0.3, score_gap=0.2)
    on, off = (rows[rows["deployed"] == arm] for arm in (1, 0))
    found = Rollout.methods["deployed-against-not"].function(rows)
    welch = ttest_ind(on["outcome"], off["outcome"], equal_var=False)
    assert found.value / found.standard_error == pytest.approx(welch.statistic)
    rise = roc_auc_score(on["outcome"], on["score"]) - roc_auc_score(off["outcome"], off["score"])
    assert Rollout.methods["auc-change"].function(rows) == pytest.approx(rise)


def test_accuracy_among_those_left_alone_ignores_the_others():
    columns = {"shown": [0, 0, 0, 1, 1, 1], "decision": [0, 0, 1, 0, 0, 1], "outcome": [1, 0, None, 0, 0, None]}
    assert Overruling.methods["among-left-alone"].function(pd.DataFrame(columns)).value == -0.5


@pytest.mark.parametrize(
    ("parameters", "design", "named"),
    [
        ({"design": "parallel", "clusters": 200, "people": 1}, "parallel", {"randomised"}),
        ({"design": "parallel", "selection": 0.5}, "parallel", {"cluster"}),
        ({"design": "staggered"}, "staggered", {"cluster", "period", "randomised"}),
        ({"design": "series", "periods": 48, "before": 36, "season_size": 0.1}, "series", {"period", "season"}),
    ],
)
def test_the_audit_is_told_how_the_study_was_run(parameters, design, named):
    simulation = Rollout(truth_units=1000, **parameters).simulation(0)
    analysis = simulation.settings["analysis"]
    assert {name for name, value in analysis.items() if value} - {"deployed", "outcome"} == named
    assert audit_rollout(simulation.observe(0), **analysis).design == design


@pytest.mark.parametrize(("effect", "harmful"), [(0.05, 1), (0.0, 0), (-0.05, 0)])
def test_only_a_true_rise_is_harmful(effect, harmful):
    assert Rollout(effect=effect, effect_spread=0.02, truth_units=1000).simulation(0).truth["harmful"] == harmful


@pytest.mark.parametrize(
    ("model", "parameters", "words"),
    [
        (Rollout, {"design": "series", "before": 12}, "less than periods"),
        (Rollout, {"never": 20}, "never is 20"),
        (Rollout, {"mean": 40.0}, "give `spread`"),
        (Overruling, {"recorded": 0.9, "private": 0.9}, "squares"),
    ],
)
def test_an_impossible_world_is_refused_before_it_runs(model, parameters, words):
    with pytest.raises(InputError, match=words):
        model(**parameters)
