"""The reader's words reach the pages of sets, deferral and experiments, and nothing else. All data are simulated."""

import pickle

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from audits import UnaidedData, join_tables, read_table
from audits.deferral import audit_deferral
from audits.prediction_sets import audit_sets
from scm import InputError
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model, simulate_experiment
from scm.report.nouns import noun_forms

MODEL = prediction_set_model(SimulatedTask(classes=3))
STUDY = observe(MODEL, 120, people=2)
CLASSES = np.array(["a", "b", "c"])
SCORES = pd.DataFrame(STUDY["scores"], columns=[f"p_{each}" for each in CLASSES]).assign(
    id=range(120), truth=CLASSES[STUDY["labels"]], site=[1, 2, 3] * 40, sure=STUDY["scores"].max(axis=1), spare=7
)
HUMANS = pd.DataFrame(
    {"id": np.arange(120).repeat(2), "said": CLASSES[STUDY["answers"].ravel()], "who": np.arange(240) % 8, "day": 1}
)
ROLES = {"id": "id", "label": "truth", "prediction": "said"}
NAMES = {
    "id": "biopsy",
    "truth": "final diagnosis",
    "said": "first read",
    "who": "pathologist",
    "p_a": "adenoma",
    "site": "hospital",
    "sure": "calibrated margin",
    "day": "session",
    "spare": "leftover",
}


@pytest.mark.parametrize(
    ("command", "flag", "column"), [("sets", "--by", "site"), ("deferral", "--confidence-column", "sure")]
)
def test_each_name_is_used_or_said_to_be_unused(cli, tmp_path, command, flag, column):
    SCORES.to_csv(tmp_path / "s.csv", index=False)
    HUMANS.to_csv(tmp_path / "h.csv", index=False)
    line = ["audit", command, "--scores", tmp_path / "s.csv", "--humans", tmp_path / "h.csv", "--alpha", 0.2]
    line += ["--id", "id", "--label", "truth", "--prediction", "said", "--person", "who", flag, column]
    line += ["--where", "day=1"]
    names = ["--title", "Colon biopsies", *(f"--name={key}={words}" for key, words in NAMES.items())]
    out = cli(*line, *names).out
    assert out.startswith("Colon biopsies")
    assert "the 240 where session is 1 were kept" in out
    assert "120 biopsies, with 240 unaided answers (first read) by 8 pathologists" in out
    unused = [each for each in out.splitlines() if "no place" in each]
    used = "\n".join(each for each in out.splitlines() if each not in unused)
    for key, words in NAMES.items():
        has_no_place = key in {"site", "sure", "spare"} - {column}
        assert (words in used, words in "".join(unused)) == (not has_no_place, has_no_place)
    assert cli(*line, *names, "--json").json == cli(*line, "--json").json
    refused = cli(*line, "--name", "truht=x")
    assert refused.code == 2 and "Did you mean 'truth'" in refused.err


def test_an_experiment_takes_names_and_says_each_filter_once(cli, tmp_path):
    scores, responses = simulate_experiment(MODEL, 30, answers=2)
    scores.to_csv(tmp_path / "s.csv", index=False)
    pd.concat([responses.assign(day=1), responses.assign(day=2)]).to_csv(tmp_path / "r.csv", index=False)
    names = {"image_name": "photo", "set": "list length", "reward": "points won", "worker_id": "judge", "0": "zebra"}
    line = ["check", "experiment", "--scores", tmp_path / "s.csv", "--responses", tmp_path / "r.csv"]
    out = cli(*line, "--where", "day=1", "--title", "Lists", *(f"--name={a}={b}" for a, b in names.items())).out
    assert out.startswith("Lists")
    assert "Of 360 rows, the 180 where day is 1 were kept." in out
    assert [words for words in names.values() if words not in out] == []
    assert "no place" not in out


def test_a_files_labels_name_columns_and_codes_but_never_cases_or_classes(tmp_path):
    labels = {"id": "Study number", "truth": "Final diagnosis", "site": "Hospital", "p_a": "Chance of a"}
    path = str(tmp_path / "s.dta")
    pyreadstat.write_dta(SCORES, path, column_labels=labels, variable_value_labels={"site": {1: "Leeds", 2: "York"}})
    summary = audit_sets(join_tables(read_table(path), HUMANS, by="site", **ROLES), alpha=0.2).summary()
    assert [words for words in ("(Final diagnosis)", "Subgroups by Hospital", "Leeds") if words not in summary] == []
    assert "Study number" not in summary and "Chance of a" not in summary


def test_joined_data_keep_their_words_and_none_of_the_other_cells():
    data = join_tables(SCORES.assign(spare="a private note"), HUMANS, where={"day": 1}, **ROLES)
    assert b"private" not in pickle.dumps(data)
    audit = audit_deferral(data.split(0.5)[0], name={"id": "scans"})
    assert "where day is 1" in pickle.loads(pickle.dumps(audit)).summary()
    assert "every scan alone" in audit.summary()


def test_arrays_have_only_their_classes_to_name():
    data = UnaidedData(**STUDY, classes=CLASSES)
    assert "2 for adenoma" in audit_sets(data, alpha=0.2, severity={"a": 2}, name={"a": "adenoma"}).summary()
    with pytest.raises(InputError, match="no column 'id'"):
        audit_sets(data, alpha=0.2, name={"id": "scan"})


@pytest.mark.parametrize(
    "forms",
    [("X-ray", "X-rays"), ("patch", "patches"), ("lay person", "lay people"), ("CT", "CTs"), ("case", "cases")],
)
def test_a_noun_may_be_given_in_either_form(forms):
    assert noun_forms(forms[0]) == noun_forms(forms[1]) == forms


@pytest.mark.parametrize("words", ["fetuses", "movies", "pancreas", "leaf", "staff", "patient admitted", "患者", "T2"])
def test_no_form_of_a_noun_is_guessed(words):
    assert noun_forms(words) is None
    assert noun_forms(f"{words} | others") == (words, "others")
