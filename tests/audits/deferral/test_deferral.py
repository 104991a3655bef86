import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from audits import UnaidedData
from audits.abstention import L2LoRe
from audits.deferral import audit_deferral
from scm.deferral import deferral_model
from scm.prediction_sets import observe, true_harm

THRESHOLDS = [0, 0.6, 0.9, 1.5]


def compared(**options):
    model = deferral_model(**options)
    audit = audit_deferral(UnaidedData(**observe(model, 30_000)), at=THRESHOLDS)
    return audit.at(), true_harm(model, THRESHOLDS, n=30_000).to_frame()


def test_harm_is_identified_when_handing_over_changes_nothing():
    audited, truth = compared()
    columns = ["harm", "benefit", "accuracy"]
    np.testing.assert_allclose(audited[columns], truth[columns], atol=1e-12)
    assert audited["harm"][0] > 0.05
    assert audited["rejection_rate"][[0, 3]].tolist() == [0, 1]


@pytest.mark.parametrize("broken", [{"handover_effect": -1.5}, {"rethink": 1}])
def test_the_audit_understates_harm_when_it_does(broken):
    audited, truth = compared(**broken)
    assert (truth["harm"] - audited["harm"])[2:].min() > 0.02
    assert truth["harm"][0] == pytest.approx(audited["harm"][0])


@pytest.mark.parametrize(("rethink", "holds"), [(0, True), (1, False)])
def test_the_guarantee_holds_over_calibrations_with_tied_confidences(rethink, holds):
    model = deferral_model(confidence=lambda scores: scores.max(axis=1).round(1), rethink=rethink)
    world = model.run(model.draw(60_000))
    data = UnaidedData(world["scores"], world["label"], world["answer"], classifier_confidence=world["confidence"])
    lows = [audit_deferral(data.take(rows), alpha=0.03).certificate.low for rows in np.arange(60_000).reshape(300, -1)]
    distinct, counts = np.unique(lows, return_counts=True)
    harm = np.average(true_harm(model, distinct, seed=1).to_frame()["harm"], weights=counts)
    assert (0.015 < harm <= 0.03) == holds


def test_l2lores_confidence_goes_through_the_same_risk_control():
    rows, labels = make_classification(400, 4, n_redundant=0, flip_y=0.2, random_state=0)
    classifier = LogisticRegression().fit(rows[:200], labels[:200])
    sureness = L2LoRe(classifier, random_state=0).fit(rows[:200], labels[:200]).confidence(rows[200:])
    data = UnaidedData(classifier.predict_proba(rows[200:]), labels[200:], labels[200:], classifier_confidence=sureness)
    audit = audit_deferral(data, alpha=0.05)
    wrong = classifier.predict(rows[200:]) != labels[200:]
    assert (wrong & (sureness >= audit.certificate.low)).sum() == 9
    assert audit.defers(sureness).mean() == audit.at(audit.best_threshold)["rejection_rate"][0]


def test_an_infinite_confidence_is_deferred_only_by_deferring_everything(cli, tmp_path):
    table = pd.DataFrame({"id": range(4), "y": "b", "a": 0.6, "b": 0.4, "said": "b", "far": [1, 2, np.inf, np.inf]})
    table.to_csv(tmp_path / "t.csv", index=False)
    files = ["--scores", tmp_path / "t.csv", "--humans", tmp_path / "t.csv", "--report", tmp_path / "r.html"]
    flags = [*files, "--id", "id", "--label", "y", "--prediction", "said", "--confidence-column", "far", "--alpha", 0.3]
    assert cli("audit", "deferral", *flags, "--at", 1e9, "--json").json["at"][0]["harm"] == 0.5
    assert "defers 100.0%" in cli("audit", "deferral", *flags).out


def test_imagenet_gives_the_reference_values(cli, public_data):
    scores, humans = (
        public_data(f"imagenet16h/{name}") for name in ("classifier_scores.csv.gz", "human_predictions.csv")
    )
    columns = ["--id", "image_name", "--label", "category", "--prediction", "participant_classification"]
    filters = ["--where", "noise_level=110", "--where", "model_name=vgg19"]
    result = cli("audit", "deferral", "--scores", scores, "--humans", humans, *columns, *filters, "--json").json
    assert result["never_defer"]["harm"] == pytest.approx(0.07833, abs=5e-6)
    assert result["always_defer"]["harm"] == 0
