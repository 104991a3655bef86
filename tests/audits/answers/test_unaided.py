import numpy as np
import pandas as pd
import pytest

from audits import UnaidedData
from audits.deferral import audit_deferral
from audits.inference.chance import no_better_than_chance
from audits.prediction_sets import audit_sets
from scm import InputError
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model

NAMES = np.array(["cat", "dog", "fox", "owl"])
STUDY = observe(prediction_set_model(SimulatedTask(classes=4)), 200, people=4)
CLEAN = UnaidedData(**STUDY)
COUNTS = (STUDY["answers"][:, :, None] == np.arange(4)).sum(axis=1)


def test_series_and_frames_are_matched_by_their_index():
    index = [f"case {each}" for each in range(200)]
    scores = pd.DataFrame(STUDY["scores"], index, NAMES)
    labels = pd.Series(NAMES[STUDY["labels"]], index).sample(frac=1, random_state=0)
    answers = pd.DataFrame(NAMES[STUDY["answers"]], index).sample(frac=1, random_state=1)
    groups = pd.Series(np.arange(200) % 2, index)[::-1]
    data = UnaidedData(scores, labels, answers, groups=groups)
    np.testing.assert_array_equal(data.success, CLEAN.success)
    np.testing.assert_array_equal(data.by_group()["1"].labels, STUDY["labels"][1::2])
    with pytest.raises(InputError, match="another index"):
        UnaidedData(scores, labels.rename(str.upper), answers)


@pytest.mark.parametrize("highest", [3, 4])
@pytest.mark.parametrize("kind", [int, float])
def test_labels_counted_from_one_are_refused_until_the_classes_say_so(highest, kind):
    kept = (STUDY["labels"] < highest) & (STUDY["answers"][:, 0] < highest)
    scores, labels, answers = STUDY["scores"][kept], STUDY["labels"][kept], STUDY["answers"][kept, 0]
    from_one = (labels + 1).astype(kind), (answers + 1).astype(kind)
    for given in (from_one, (labels, from_one[1])):
        for classes in (None, NAMES):
            with pytest.raises(InputError, match="count from 1"):
                UnaidedData(scores, *given, classes=classes)
    np.testing.assert_array_equal(UnaidedData(scores, *from_one, classes=range(1, 5)).labels, labels)


def test_a_first_class_that_never_occurs_is_no_reason_to_refuse():
    kept = STUDY["labels"] > 0
    assert UnaidedData(STUDY["scores"][kept], STUDY["labels"][kept], STUDY["labels"][kept]).warnings == ()


@pytest.mark.parametrize("audit", [audit_sets, audit_deferral])
@pytest.mark.parametrize(("shuffled", "who"), [("scores", "classifier does"), ("answers", "people do")])
def test_no_better_than_chance_is_a_warning_and_never_good_news(audit, shuffled, who):
    result = audit(UnaidedData(**STUDY | {shuffled: STUDY[shuffled][::-1]}), alpha=0.3)
    assert [f"The {who} no better than chance" in each for each in result.warnings] == [True]
    assert result.report().tone == "caution"
    assert not audit(CLEAN, alpha=0.3).warnings


def test_chance_allows_for_a_common_class():
    rng = np.random.default_rng(0)
    labels, guesses = rng.choice(3, (2, 200, 500), p=[0.9, 0.05, 0.05])
    assert np.mean([no_better_than_chance(*pair) for pair in zip(guesses, labels, strict=True)]) > 0.97
    assert no_better_than_chance(np.zeros(500, int), labels[0])
    assert not no_better_than_chance(np.where(rng.random(500) < 0.5, labels[0], guesses[0]), labels[0])


def test_counts_give_the_audit_of_the_answers_that_they_count():
    named = pd.DataFrame(COUNTS, columns=NAMES)[NAMES[::-1]]
    forms = [
        UnaidedData(STUDY["scores"], STUDY["labels"], COUNTS.astype(float), answers_are="counts"),
        UnaidedData(STUDY["scores"], STUDY["labels"], COUNTS),
        UnaidedData(STUDY["scores"], STUDY["labels"], named, classes=NAMES),
    ]
    expected = audit_sets(CLEAN, alpha=0.05).best
    assert [audit_sets(each, alpha=0.05).best for each in forms] == [pytest.approx(expected)] * 3
    assert [len(each.notes) for each in (CLEAN, *forms)] == [0, 0, 1, 1]


@pytest.mark.parametrize("kind", ["logits", "log-probabilities", "nonconformity"])
def test_a_label_with_no_chance_may_have_an_infinite_score(kind):
    scores = np.where(STUDY["scores"] < 0.01, 0, STUDY["scores"])
    scores /= scores.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        logs = np.log(scores) * (-1 if kind == "nonconformity" else 1)
    audit = audit_sets(UnaidedData(**STUDY | {"scores": logs}, scores_are=kind), alpha=0.05)
    expected = audit_sets(UnaidedData(**STUDY | {"scores": scores}), alpha=0.05)
    assert audit.best["set_size"] == expected.best["set_size"]
    assert np.isfinite(audit.to_frame()["threshold"]).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"answers": np.where(STUDY["answers"] == 2, 9, 0)}, f"{(STUDY['answers'] == 2).sum()} such values"),
        ({"answers": COUNTS / 4, "answers_are": "counts"}, "whole numbers"),
        ({"answers": COUNTS[:, :3], "answers_are": "counts"}, "shape of the scores"),
        ({"answers": COUNTS * (np.arange(200) > 1)[:, None], "answers_are": "counts"}, "2 such cases"),
        ({"answers": COUNTS, "people": [1, 2, 3, 4]}, "leave out `people`"),
        ({"people": [1, 2, 3]}, "800 answers need one each"),
        ({"people": ["a", None, "c", "d"]}, "nobody for 200 answers"),
        ({"scores": np.full((200, 4), -np.inf), "scores_are": "logits"}, "must be finite"),
        ({"scores": np.tile([0, -np.inf, -1, -1], (200, 1))}, "log-probabilities"),
    ],
)
def test_bad_input_names_its_cause(change, words):
    with pytest.raises(InputError, match=words):
        UnaidedData(**STUDY | change)


def test_missing_and_repeated_answers_are_counted():
    answers = STUDY["answers"].astype(float)
    answers[:7, 0] = np.nan
    data = UnaidedData(**STUDY | {"answers": answers}, people=["a", "b", "c", "c"])
    assert len(data.answers) == 793
    assert [note.split(" answers")[0] for note in data.notes] == ["7 of 800", "200"]


def test_a_few_rows_that_fit_when_shifted_get_the_warning_and_no_refusal():
    assert "no better than chance" in UnaidedData(np.eye(3)[:2], [0, 1], [1, 2]).warnings[0]
