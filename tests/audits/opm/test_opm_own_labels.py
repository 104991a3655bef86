"""Whatever a user's model does with a confounder's labels, a treatment that does nothing is found to do nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from audits.opm import audit_opm

POLICY = {"historic": "none", "score": "score", "treat": "above", "threshold": 0, "sweep": 0, "repeats": 1}


def study(sites, rows):
    """Only the smaller half of the sites differ, both in how many they treat and in their outcomes."""
    rng = np.random.default_rng(0)
    half = sites // 2
    site = np.arange(sites).repeat([rows * 6 // 5] * half + [rows * 4 // 5] * half)
    level = np.where(site < half, 0, 1 - 2 * (site % 2))
    n = len(site)
    table = pd.DataFrame({"site": site, "sex": rng.choice(["f", "m"], n), "age": rng.normal(size=n)})
    table["arm"] = rng.random(n) < 0.5 + 0.3 * level
    table["score"] = rng.random(n)
    table["y"] = 2 * level + table["age"] + rng.normal(size=n)
    return table


def audit_with(table, steps, categorical=("site",)):
    own = {
        "outcome_model": make_pipeline(*steps, Ridge()),
        "propensity_model": make_pipeline(*steps, LogisticRegression()),
    }
    columns = {"confounders": ["site", "sex", "age"], "categorical": categorical}
    return audit_opm(table, treatment="arm", outcome="y", higher_is="better", **POLICY, **own, **columns)


def encoding(columns, **options):
    encoder = OneHotEncoder(handle_unknown="infrequent_if_exist", **options)
    return [make_column_transformer((encoder, columns), ("passthrough", ["age"]))]


STEPS = {
    "takes no text": [],
    "pools": encoding(["site", "sex"], max_categories=5),
    "passes over one column": encoding(["sex"]),
    "passes over all text": [make_column_transformer(("passthrough", ["age"]))],
}


def assert_finds_nothing(audit, widest=0.15):
    assert abs(audit.outcome_change.value) < 2.5 * audit.outcome_change.standard_error < widest


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize(
    ("sites", "rows", "is_thin"), [(12, 300, False), (18, 100, True), (22, 250, False), (200, 25, True)]
)
def test_every_site_is_adjusted_for(name, sites, rows, is_thin):
    audit = audit_with(study(sites, rows), STEPS[name])
    assert_finds_nothing(audit)
    keeps_every_label = name == "takes no text" and sites <= 100
    is_left_out = "without its mean effects of site" in audit.models["outcome of the treated"]
    assert is_left_out is (is_thin and not keeps_every_label)


def test_many_small_sites_are_not_adjusted_for_if_the_pooling_model_keeps_their_effects(monkeypatch):
    monkeypatch.setattr("audits.opm.learning.encoding.THIN", 0)
    assert audit_with(study(200, 25), encoding(["site", "sex"], max_categories=101)).outcome_change.low > 0


def test_labels_with_no_indicator_are_left_to_the_audit_even_if_they_are_not_thin(monkeypatch):
    monkeypatch.setattr("audits.opm.learning.encoding.THIN", 0)
    assert_finds_nothing(audit_with(study(200, 25), []), widest=0.12)


def test_a_few_codes_that_the_model_takes_as_amounts_are_adjusted_for():
    assert_finds_nothing(audit_with(study(12, 300), [], categorical=()))


def test_a_model_keeps_the_slopes_that_it_finds_within_small_sites():
    """Age decides treatment and outcome, upwards in some sites and downwards in the others."""
    rng = np.random.default_rng(0)
    table = study(14, 130)
    risk = table["age"] * (1 - 2 * (table["site"] % 2))
    chance = 1 / (1 + np.exp(-risk))
    table["arm"] = rng.random(len(table)) < chance
    table["y"] = risk + rng.normal(size=len(table))
    with_true_models = np.mean((table["y"] - risk) * np.where(table["arm"], 1 / chance, -1 / (1 - chance)))
    audit = audit_with(table, [*encoding(["site"]), PolynomialFeatures(interaction_only=True)])
    assert abs(audit.outcome_change.value - with_true_models) < audit.outcome_change.standard_error < 0.07
    assert audit.models["outcome of the treated"] == "your own model"


def test_a_right_model_of_a_binary_outcome_makes_up_for_a_wrong_model_of_treatment():
    rng = np.random.default_rng(1)
    table = study(30, 290)
    age = table["age"]
    table["arm"] = rng.random(len(table)) < 1 / (1 + np.exp(1 - age.clip(-2, 2) ** 2))
    table["y"] = rng.random(len(table)) < 1 / (1 + np.exp(2 - 2.5 * (1 - 2 * (table["site"] % 2)) - 1.2 * age))
    own = {"outcome_model": LogisticRegression(C=100, max_iter=500), "propensity_model": LogisticRegression()}
    columns = {"confounders": ["site", "age"], "categorical": ["site"]}
    audit = audit_opm(table, treatment="arm", outcome="y", good_outcome=1, **POLICY, **own, **columns)
    assert_finds_nothing(audit, widest=0.03)
