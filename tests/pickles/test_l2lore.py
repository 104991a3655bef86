"""A fitted `L2LoRe` that an earlier release pickled loads, and decides as that release did."""

import copy
import io
import pickle

import archive
import joblib
import l2lore
import numpy as np
import own_code
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from audits.abstention import L2LoRe, estimator, pickles
from scm import InputError

pytestmark = pytest.mark.filterwarnings("ignore::audits.abstention.ClassifierWarning")
CASES = [(release, name) for release in (1, 2) for name in l2lore.cases(release)]


def stored(release, name):
    return archive.read(f"l2lore-release{release}.zip", name)


def load(release, name):
    return pickle.loads(stored(release, f"{name}.pickle"))


def data(release, name):
    return l2lore.data(l2lore.cases(release)[name][0])


def changes(model, release, name):
    *_, new_rows = data(release, name)
    return archive.differences(stored(release, f"{name}.json"), l2lore.said(model, new_rows))


@pytest.mark.parametrize(("release", "name"), CASES)
def test_it_decides_as_it_did(release, name):
    assert not changes(load(release, name), release, name)


@pytest.mark.parametrize("release", [1, 2])
def test_a_file_of_joblib_loads_too(release, tmp_path):
    (tmp_path / "model").write_bytes(stored(release, "array.joblib"))
    assert not changes(joblib.load(tmp_path / "model", mmap_mode="r"), release, "array")


def through_joblib(model):
    written = io.BytesIO()
    joblib.dump(model, written)
    return joblib.load(io.BytesIO(written.getvalue()))


@pytest.mark.parametrize(
    ("release", "name", "again"),
    [
        (1, "default-frame", lambda model: pickle.loads(pickle.dumps(model))),
        (1, "wary", through_joblib),
        (1, "margins", copy.deepcopy),
        (2, "limits", through_joblib),
    ],
)
def test_it_still_decides_so_after_it_is_pickled_again(release, name, again):
    assert not changes(again(load(release, name)), release, name)


@pytest.mark.parametrize("release", [1, 2])
def test_fitting_it_again_gives_the_model_of_today(release):
    rows, labels, new_rows = data(release, "wary")
    fresh = L2LoRe(**l2lore.cases(release)["wary"][1]).fit(rows, labels)
    for old in (load(release, "wary"), clone(load(release, "wary"))):
        assert repr(old) == repr(fresh)
        assert l2lore.said(old.fit(rows, labels), new_rows) == l2lore.said(fresh, new_rows)


@pytest.mark.parametrize("release", [1, 2])
def test_an_unfitted_model_stays_unfitted_and_can_be_tuned(release):
    model = pickle.loads(stored(release, "unfitted"))
    assert vars(model).keys() == vars(L2LoRe()).keys()
    rows, labels, _ = data(release, "array")
    search = GridSearchCV(model, {"directions": [None, {0: "up"}]}, cv=2, refit=False, error_score="raise")
    assert search.fit(rows, labels).best_score_ > 0.6


def test_the_default_classifier_of_release_1_can_be_fitted_again():
    rows, labels, new_rows = data(1, "default-frame")
    old = load(1, "default-frame")
    unseen = np.isin(np.arange(len(rows)), old.tuning_rows_)
    again = clone(old.estimator_).fit(rows[~unseen], labels[~unseen])
    np.testing.assert_array_equal(again[0].transform(new_rows), old.estimator_[0].transform(new_rows))


def test_an_infinite_threshold_of_release_1_accepts_the_rows_without_a_counterfactual():
    model = load(1, "out-of-reach")
    *_, new_rows = data(1, "out-of-reach")
    decided = model.decide(new_rows)
    assert model.policy_.threshold == np.inf
    assert set(decided["rejected"]) == {False, True}
    assert decided["rejected"].tolist() == np.isfinite(decided["distance"]).tolist()


@pytest.mark.parametrize("name", ["array", "refitted"])
def test_the_checks_of_release_2_are_those_that_a_new_fit_gives(name):
    rows, labels, _ = data(2, name)
    fresh = L2LoRe(**l2lore.cases(2)[name][1]).fit(rows, labels)
    old = load(2, name)
    assert [(each.name, each.state) for each in old.checks_] == [(each.name, each.state) for each in fresh.checks_]
    assert (old.checks_[0].state == "failed") == (name == "refitted")


def test_checks_that_release_1_did_not_make_are_not_run():
    model = load(1, "refitted")
    assert {each.state for each in model.checks_} == {"not run"}
    assert (model.notes_, model.one_hot_) == ([], {})


def test_a_later_format_is_refused_before_its_classes_are_sought(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(estimator, "PICKLE_FORMAT", pickles.PICKLE_FORMAT + 1)
        pickled = pickle.dumps(L2LoRe(own_code.Nearest()))
        state = L2LoRe().__getstate__()
    monkeypatch.delattr(own_code, "Nearest")
    with pytest.raises(InputError, match=r"format 4, by a later release.*Upgrade causal-harm"):
        pickle.loads(pickled)
    with pytest.raises(InputError, match="later release"):
        L2LoRe().__setstate__(state)
