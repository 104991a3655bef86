import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from audits.abstention import audit_abstention
from audits.files import to_json
from scm import Estimate
from scm.errors import InputError

QUICK = {"neighbours": 100, "max_rows": 20}


@pytest.fixture(scope="module")
def audit(loans):
    features, labels = loans
    table = features.assign(name=[f"person {index}" for index in features.index], **{"<b>verdict": labels})
    return audit_abstention(table, "<b>verdict", neighbours=150, max_rows=100)


def test_figures_follow_from_the_decisions(audit, loans):
    rows, figures = audit.decisions, audit.to_dict()
    right = audit.model.predict(loans[0].loc[rows.row]) == loans[1][rows.row]
    rejected = rows.distance < audit.policy.threshold
    assert figures["base_accuracy"] == right.mean()
    assert figures["rejection_rate"] == rejected.mean()
    assert figures["nonrejected_accuracy"] == right[~rejected].mean()
    assert figures["classification_quality"] == (right != rejected).mean()
    assert figures["rejection_quality"] == pytest.approx(rejected[~right].mean() / rejected[right].mean())
    assert figures["counterfactual_rate"] == np.isfinite(rows.distance).mean()
    assert audit.curves(rejected.mean()).distance[0] == pytest.approx(right[~rejected].mean())
    assert all(each.low <= each.value <= each.high for each in audit.figures.values())


def test_the_json_of_a_feasible_threshold_has_every_key(audit):
    record = audit.to_dict()
    figures = {"base_accuracy", "rejection_rate", "error_rate", "nonrejected_accuracy"}
    figures |= {"classification_quality", "rejection_quality"}
    assert record["policy"]["tuning_figures"].keys() == figures
    assert record["intervals"].keys() == figures | {"counterfactual_rate"}
    assert record["intervals"]["error_rate"].keys() == {"estimate", "low", "high", "standard_error"}
    example = record["examples"][0]
    decision = {"row", "prediction", "rejected", "rank_by", "threshold", "confidences"}
    assert example.keys() == decision | {"rule", "counterfactuals", "fidelity", "text"}
    assert example["rule"].keys() == {"conditions", "label", "neighbours", "precision"}
    assert example["rule"]["conditions"][0].keys() == {"feature", "low", "high", "categories", "excluded", "missing"}
    assert example["counterfactuals"][0].keys() == {"changes", "label", "distance", "rule"}
    assert example["counterfactuals"][0]["changes"][0].keys() == {"feature", "from", "to"}


def test_it_says_what_it_did(audit):
    summary, page = audit.summary(), audit.report().html()
    for words in ("Left out 'name'", "'branch'", "`max_rows=120`", "top score", "random rejection", "It would answer"):
        assert words in summary
    assert "<b>verdict" not in page
    assert "Unanswered. The classifier would have answered" in page
    assert json.loads(to_json(audit.to_dict()))["n_test"] == 100
    assert len(audit.to_frame()) == 11


def test_copies_cannot_inflate_the_accuracy():
    rng = np.random.default_rng(0)
    rows, labels = np.tile(rng.normal(size=(300, 2)), (8, 1)), np.tile(rng.random(300) < 0.5, 8)
    options = {"classifier": KNeighborsClassifier(1), "neighbours": 100, "max_rows": 50}
    honest, leaky = (audit_abstention(rows, labels, group_identical=grouped, **options) for grouped in (True, False))
    assert honest.figures["base_accuracy"].value < 0.75
    assert leaky.figures["base_accuracy"].value == 1
    assert "cannot be told apart" in leaky.summary()
    assert "than answering every row" in leaky.report().html()


def test_an_infeasible_policy_leaves_the_curves_and_no_figures(loans):
    audit = audit_abstention(*loans, max_rejection=0.01, max_error=0.01, **QUICK)
    figures = audit.to_dict()
    assert figures["rejection_rate"] is figures["nonrejected_accuracy"] is figures["policy"]["threshold"] is None
    assert figures["base_accuracy"] > 0
    assert "No threshold meets both limits" in audit.summary()
    assert "No threshold meets both limits" in audit.report().html()


@pytest.mark.parametrize("progress", [True, False])
def test_a_class_of_one_row_and_progress_to_the_end(loans, progress, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    labels = np.array(["odd", *loans[1][1:]])
    audit = audit_abstention(loans[0], labels, ignore="debt", progress=progress, **QUICK)
    assert "'odd'" in audit.notes[0]
    assert "debt" not in audit.model.feature_names_in_
    out, err = capsys.readouterr()
    assert out == ""
    assert [words in err for words in ("Tuning the threshold", "Explaining rows", "20/20")] == [progress] * 3


def test_the_order_of_named_columns_changes_nothing(loans):
    names = [f"person {index}" for index in loans[0].index]
    table = loans[0].assign(verdict=loans[1], name=names, alias=names, twin=loans[0].age, bank=1)
    rng = np.random.default_rng(0)
    orders = (table.columns, table.columns[::-1], rng.permutation(table.columns))
    first, *others = (audit_abstention(table[list(order)], "verdict", **QUICK) for order in orders)
    for other in others:
        assert other.explanations == first.explanations
        assert other.summary() == first.summary()
        assert to_json(other.to_dict()) == to_json(first.to_dict())


def test_a_frozen_classifier_is_tuned_on_half_the_rows_and_tested_on_the_rest():
    rows = np.random.default_rng(0).normal(size=(40, 2))
    fitted = FrozenEstimator(LogisticRegression().fit([[-1, 0], [1, 0]], [False, True]))
    audit = audit_abstention(rows, rows[:, 0] > 0.3, classifier=fitted, **QUICK)
    assert (audit.n_fitting, audit.policy.n, len(audit.decisions)) == (0, 20, 20)


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        ({"x": range(50), "label": [0, 1] * 25}, "lable", "Did you mean 'label'"),
        ({"x": range(50), "label": 1}, "label", "only one class"),
        ({"label": [0, 1] * 25}, "label", "No feature is left"),
        ({"x": range(10), "label": [0, 1] * 5}, "label", "10 distinct rows.*more rows"),
        ({"x": [0, 1] * 25, "label": [0, 1] * 25}, "label", "group_identical=False"),
    ],
)
def test_bad_input_is_named(table, target, message):
    with pytest.raises(InputError, match=message):
        audit_abstention(pd.DataFrame(table), target)


def test_a_measured_rate_of_rejection_is_headed_in_three_digits(audit):
    third = replace(audit, figures={**audit.figures, "rejection_rate": Estimate.of_share(1, 3)})
    assert "accuracy at 33.3% left out  accuracy at 40.0% left out" in third.summary()
