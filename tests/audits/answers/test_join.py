import numpy as np
import pandas as pd
import polars as pl
import pytest

from audits import join_tables
from audits.prediction_sets.experiment.data import join_experiment
from scm import InputError

CLASSES = ["cat", "dog", "fox"]
MATRIX = np.array([[0.7, 0.2, 0.1], [0.6, 0.3, 0.1], [0.2, 0.5, 0.3]])
SCORES = pd.DataFrame(MATRIX, columns=CLASSES).assign(id=list("abc"), truth=["cat", "dog", "cat"])
HUMANS = pd.DataFrame({"id": list("ccabab"), "said": ["cat", "dog", "cat", "dog", "cat", "cat"]})


def joined(scores=SCORES, humans=HUMANS, prediction="said", **options):
    return join_tables(scores, humans, id="id", label="truth", prediction=prediction, **options)


def assert_clean(data):
    assert data.classes == tuple(CLASSES)
    np.testing.assert_allclose(data.scores, MATRIX)
    assert data.success.tolist() == [1, 0.5, 0.5]


def renamed(spelling):
    return SCORES.rename(columns={name: spelling.format(name) for name in CLASSES})


@pytest.mark.parametrize("classes", [None, CLASSES, ["p_cat", "p_dog", "p_fox"]])
def test_a_class_may_stand_inside_its_columns_name(classes):
    assert_clean(joined(renamed("p_{}"), classes=classes))


def test_of_two_kinds_of_columns_the_shares_are_the_scores_or_the_user_is_asked():
    logits = {f"logit_{name}": np.log(SCORES[name]) for name in CLASSES}
    assert_clean(joined(renamed("{}_prob").assign(**logits)))
    with pytest.raises(InputError, match="could both be the scores"):
        joined(renamed("old_{}").assign(**{f"new_{name}": SCORES[name] for name in CLASSES}))


@pytest.mark.parametrize("kind", ["probabilities", "percentages"])
def test_cells_with_a_percent_sign(kind):
    assert_clean(joined(SCORES.assign(**SCORES[CLASSES].map("{:.0%}".format)), scores_are=kind))


def test_frames_of_any_library_and_ids_in_the_index():
    assert_clean(joined(pl.from_pandas(SCORES), pl.from_pandas(HUMANS).lazy()))
    assert_clean(joined(SCORES.set_index("id"), HUMANS.set_index("id")))


def test_one_column_per_reader_with_skipped_answers():
    wide = pd.DataFrame({"id": list("abc"), "ann": "cat", "bo": ["cat", "dog", None], "cy": ["", "NA", "dog"]})
    data = joined(humans=wide, prediction=["ann", "bo", "cy"])
    assert_clean(data)
    assert "3 of 9" in data.notes[0]


def test_a_case_whose_only_answer_was_skipped_is_left_out_with_its_group():
    humans = HUMANS.assign(said=HUMANS["said"].mask(HUMANS["id"] == "a"))
    data = joined(SCORES.assign(site=list("xyz")), humans, by="site")
    assert data.ids.tolist() == ["b", "c"]
    assert data.groups.tolist() == list("zzyy")


def test_unknown_answers_are_counted():
    with pytest.raises(InputError, match=r"'dgo' in row 1 \(and 1 more\) is not a class"):
        joined(humans=HUMANS.replace("dog", "dgo"))


def test_an_experiment_goes_through_the_same_join():
    responses = HUMANS.assign(set=3, prediction=HUMANS["said"].mask(HUMANS["id"] == "a"))
    data = join_experiment(renamed("p_{}"), responses, id="id", label="truth")
    assert data.classes == tuple(CLASSES)
    assert data.counts[:, 2].tolist() == [0, 2, 2]
    assert "2 of 6" in data.notes[0]


def test_counts_of_answers_are_matched_to_the_classes_by_name():
    counts = pd.DataFrame({"id": list("abc"), "fox": 0, "dog": [0, 1, 1], "cat": [2, 1, 1]})
    assert_clean(joined(renamed("p_{}"), counts, ["fox", "dog", "cat"]))
    with pytest.raises(InputError, match="not a count"):
        joined(humans=counts.assign(fox=0.5), prediction=CLASSES)


def test_numbered_columns_could_be_readers_or_classes():
    numbers = {"cat": 1, "dog": 2, "fox": 3}
    scores = SCORES.rename(columns=numbers).assign(truth=[1, 2, 1])
    humans = pd.DataFrame({"id": list("abc"), 1: 1, 2: 1, 3: 2})
    with pytest.raises(InputError, match="readers or classes"):
        joined(scores, humans, list("123"))
    assert joined(scores, humans, list("123"), answers_are="labels").counts.tolist() == [3] * 3
    assert joined(scores, humans, list("123"), answers_are="counts").counts.tolist() == [4] * 3


def test_people_follow_their_answers_and_a_repeat_is_counted():
    data = joined(humans=HUMANS.assign(who=list("xyxxxy"), said=[None, *HUMANS["said"][1:]]), person="who")
    assert pd.factorize(data.people)[0].tolist() == [0, 1, 1, 1, 0]
    assert any("repeat" in note and "1" in note for note in data.notes)
    wide = pd.DataFrame({"id": list("abc"), "ann": "cat", "bo": ["cat", None, "dog"]})
    people = joined(humans=wide, prediction=["ann", "bo"], person="columns").people
    assert pd.factorize(people)[0].tolist() == [0, 1, 0, 0, 1]


def test_a_log_probability_may_rule_a_class_out():
    scores = SCORES.assign(cat="-0.6931471805599453", dog="-Inf", fox="-0.6931471805599453")
    assert joined(scores, classes=CLASSES, scores_are="log-probabilities").scores[0].tolist() == [0.5, 0, 0.5]
    for options in ({"classes": CLASSES, "scores_are": "logits"}, {}):
        with pytest.raises(InputError, match="'inf' in row 0"):
            joined(SCORES.assign(dog="inf"), **options)
