import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from audits import apply_policy, load_policy, save_policy
from audits.deferral import audit_deferral
from audits.opm import audit_opm
from audits.prediction_sets import audit_sets
from scm import InputError
from scm.prediction_sets import APS, SAPS, ScoreThreshold, TopK

CLASSES = ["cat", "dog", "fox", "owl"]
STORED = Path(__file__).parent / "stored"
TRIAL = {"treatment": "arm", "outcome": "alive", "good_outcome": 1, "historic": "all", "treat": "above"}
NEW = pd.DataFrame(
    {"owl": [0, 0.3, 0.01], "cat": [0.97, 0.4, 0.01], "fox": [0.01, 0.3, 0.38], "dog": [0.02, 0, 0.6]}
).assign(risk=[0.5, 0.51, 0.1])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "policy.json"


@pytest.mark.parametrize("predictor", [ScoreThreshold(), TopK(), APS(), APS(randomised=True), SAPS(0.2)], ids=repr)
def test_a_file_of_new_rows_gets_exactly_the_certified_sets(cases, unaided, path, predictor):
    calibration = cases(300).round(2)
    audit = audit_sets(unaided(calibration), alpha=0.05, predictor=predictor, seed=3)
    save_policy(audit, path)
    rows = pd.concat([calibration, cases(200, seed=1)])  # The calibration rows tie with the threshold.
    rows.iloc[::-1, ::-1].rename(columns={name: f"p_{name}" for name in CLASSES}).to_csv(path.with_name("new.csv"))
    apply_policy(path, path.with_name("new.csv"), out=path.with_name("out.csv"))
    expected = ["|".join(np.array(CLASSES)[mask]) for mask in audit.sets(rows[CLASSES])]
    assert pd.read_csv(path.with_name("out.csv"))["set"].tolist() == expected[::-1]
    assert load_policy(path).policy == audit.policy


@pytest.mark.parametrize("kind", ["logits", "percentages", "nonconformity"])
def test_new_scores_are_of_the_kind_that_was_audited(cases, unaided, path, kind):
    plain = cases(300)
    scores = {"logits": np.log(plain[CLASSES]), "percentages": 100 * plain[CLASSES], "nonconformity": -plain[CLASSES]}
    data = unaided(plain.assign(**scores[kind]), scores_are=kind)
    audit = audit_sets(data, alpha=0.05)
    policy = save_policy(audit, path)
    assert (policy.decide(pl.from_pandas(scores[kind])) == audit.sets(data.scores)).all()
    deferral = audit_deferral(data, alpha=0.05)
    top = -data.scores.min(axis=1) if kind == "nonconformity" else data.scores.max(axis=1)
    assert (save_policy(deferral, path).decide(scores[kind]) == deferral.defers(top)).all()
    if kind == "logits":
        with pytest.raises(InputError, match="seems to hold probabilities"):
            policy.decide(plain)
        assert policy.decide(plain, scores_are="probabilities").shape == (300, 4)


def test_deferral_reads_the_confidence_that_was_audited(cases, unaided, path):
    rows = cases(400).assign(sure=lambda frame: 7 * frame[CLASSES].max(axis=1))
    audit = audit_deferral(unaided(rows, confidence_column="sure"), alpha=0.03)
    with pytest.raises(InputError, match="`confidence_column`"):
        save_policy(audit, path)
    save_policy(audit, path, confidence_column="sure")
    deferred = apply_policy(path, rows[["sure"]]).to_frame()["defer"]
    assert deferred.tolist() == (rows["sure"] < audit.best_threshold).tolist()
    assert 0 < deferred.mean() < 1


def test_a_threshold_of_infinity_survives_strict_json(cases, unaided, path):
    save_policy(audit_deferral(unaided(cases(400)), alpha=0.03), path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert load_policy(path).guarantee.ranges[0][1] == np.inf


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_treatment_ties_fall_as_they_did_in_the_trial(trial, path, precision):
    audit = audit_opm(trial.astype({"risk": precision}), score="risk", share=0.2, margin=0.05, **TRIAL)
    save_policy(audit, path)
    assert load_policy(path).decide(trial).tolist() == (trial["risk"] > 0.75).tolist()
    assert "outside the audited scores" in apply_policy(path, 100 * trial[["risk"]]).notes[0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"score": "risk", "threshold": 0.85, "historic": "risky"}, "verdict is harmful"),
        ({"score": "risk", "threshold": 0.85, "historic": "risky", "margin": 0.01}, "0.85 is not certified"),
        ({"features": ["risk"], "share": 0.5}, "no one score"),
    ],
)
def test_an_uncertified_treatment_policy_is_not_saved(trial, path, options, reason):
    with pytest.raises(InputError, match=reason):
        save_policy(audit_opm(trial.assign(risky=trial["risk"] > 0.5), **TRIAL | options), path)
    assert not path.exists()


def test_uncertified_sets_and_code_of_ones_own_are_not_saved(cases, unaided, path):
    class Mine(ScoreThreshold):
        def nonconformity(self, scores, u):
            return 1 - scores**2

    with pytest.raises(InputError, match="too few"):
        save_policy(audit_sets(unaided(cases(20)), alpha=0.01), path)
    with pytest.raises(InputError, match="code of your own"):
        save_policy(audit_sets(unaided(cases(200)), alpha=0.1, predictor=Mine()), path)
    assert not path.exists()


def test_a_saved_policy_has_the_facts_without_advice_on_the_audits_arguments(cases, unaided, trial, path):
    audit = audit_sets(unaided(cases(300)), alpha=0.05)
    saved = save_policy(audit, path)
    assert audit.guarantee == f"{saved.guarantee.statement} Set a `confidence` for a promise about this sample."
    assert saved.assumptions[2].endswith("the result is for these people only.")
    assert "`" not in path.read_text()
    rows = trial.assign(patient_id=np.arange(len(trial)).clip(1), risk=-trial["risk"])
    audit = audit_opm(rows, **TRIAL | {"score": "risk", "threshold": -0.55, "treat": "below", "historic": "given"})
    saved = save_policy(pickle.loads(pickle.dumps(audit)), path)
    assert "`" not in path.read_text()
    assert sum("`" in warning for warning in audit.warnings) >= 2
    for kept, whole in zip(saved.warnings, audit.warnings, strict=True):
        assert whole.startswith(kept.removesuffix("."))
    assert saved.guarantee.statement.endswith("is no worse than under the historic policy, at this one threshold.")
    assert (saved.guarantee.margin, saved.guarantee.ranges) == (0, ((-0.55, -0.55),))


def test_a_backtick_in_a_name_drops_nothing_from_a_saved_policy(trial, path):
    rows = trial.assign(**{"`ward`": np.arange(len(trial)) % 50})
    audit = audit_opm(rows, score="risk", threshold=0.55, cluster="`ward`", **TRIAL)
    assert "The 50 clusters of `ward` are independent of one another." in save_policy(audit, path).assumptions


def test_the_checksum_follows_the_data(cases, unaided, path):
    sums = [
        save_policy(audit_deferral(unaided(cases(99, seed)), alpha=0.1), path).calibration.sha256 for seed in (0, 0, 1)
    ]
    assert sums[0] == sums[1] != sums[2]


@pytest.mark.parametrize(
    ("kind", "column", "expected"),
    [
        ("sets", "set", ["cat", "cat|fox|owl", "dog|fox"]),
        ("deferral", "defer", [0, 1, 1]),
        ("treatment", "treat", [0, 1, 0]),
    ],
)
def test_policies_of_format_one_still_decide_as_they_did(kind, column, expected):
    assert apply_policy(STORED / f"{kind}-format-1.json", NEW).to_frame()[column].tolist() == expected


def edited(path, place, value):
    content = json.loads((STORED / "sets-format-1.json").read_text())
    *outer, key = place.split(".")
    (content[outer[0]] if outer else content)[key] = value
    path.write_text(json.dumps(content, sort_keys=True))
    return path


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("format", 2, "later release"),
        ("format", "one", "not a saved policy"),
        ("policy", "advice", "not a saved policy"),
        ("policy", "treatment", "no longer makes sense"),
        ("rule", None, "no longer makes sense"),
        ("rule.threshold", "high", "threshold: Input should be a valid number"),
        ("rule.threshold", float("nan"), "NaN"),
        ("rule.threshold", 0.1, "not among those that were certified"),
        ("rule.threshold", 1.0, "was edited"),
        ("rule.classes", ["cat", "cat"], "listed twice"),
        ("rule.classes", ["cat", "dog", "fox"], "was edited"),
        ("rule.predictor", "saps", "weight"),
        ("rule.scores_are", "odds", "Unknown scores_are"),
        ("guarantee.alpha", 0.001, "was edited"),
        ("calibration.n", 3, "at most n"),
    ],
)
def test_an_edited_policy_gets_one_clear_message(path, place, value, message):
    with pytest.raises(InputError, match=message) as raised:
        load_policy(edited(path, place, value))
    assert "\n" not in str(raised.value)


def test_another_layout_and_an_added_key_are_no_edit(path):
    assert load_policy(edited(path, "owner", "Radiology")) == load_policy(STORED / "sets-format-1.json")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.drop(columns="owl"), "no column 'owl'"),
        (NEW.rename(columns={"owl": "bat"}), "no column 'owl'"),
        (NEW.assign(**NEW[CLASSES] / 2, bat=0.5), "holds for no others"),
        (NEW.assign(owl=[0, 0.3, None]), "row 2 is missing"),
        (NEW.assign(set="train"), "already has a column 'set'"),
    ],
)
def test_rows_that_do_not_fit_leave_no_output(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        apply_policy(STORED / "sets-format-1.json", rows, out=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_every_cell_is_kept_as_it_was_typed(tmp_path):
    lines = [",Risk,id,1.0", '7,0.60000,007,"a, b"', "3,1e-1,NA, -2 ", "5,0.5,1.10,"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    for _ in range(2):
        apply_policy(STORED / "treatment-format-1.json", tmp_path / "new.csv", out=tmp_path / "out.csv")
    added = [f"{line},{cell}" for line, cell in zip(lines, ["treat", 1, 0, 0], strict=True)]
    assert (tmp_path / "out.csv").read_text().splitlines() == added
    with pytest.raises(InputError, match="another table"):
        apply_policy(STORED / "treatment-format-1.json", NEW, out=tmp_path / "new.csv")
