import numpy as np
import pandas as pd
import polars as pl
import pytest

from audits import join_tables
from audits.tables.experiment import join_experiment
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
