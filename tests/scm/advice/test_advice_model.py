"""The advice SCM, against what its parameters imply by hand."""

import numpy as np
import pytest

from scm.advice import ALWAYS, advice_model, simulate_study
from scm.errors import InputError

N = 100_000
PLAIN = {"difficulty_spread": 0.0, "human_accuracy": 0.7, "advice_accuracy": 0.8, "reliance": 0.5}


@pytest.mark.parametrize(
    ("options", "true_harm", "paired_harm"),
    [
        ({}, 0.07, 0.07),
        ({"anchoring": 0.4}, 0.07, 0.07 * 0.6),
        ({"anchoring": 0.4, "asks_first": True}, 0.07 * 0.6, 0.07 * 0.6),
        ({"second_thoughts": 0.4}, 0.07, 0.07 + 0.5 * 0.4 * 0.7 * 0.3),
        ({"defiance": 0.2}, 0.07 + 0.7 * 0.8 * 0.5 * 0.2, 0.07 + 0.7 * 0.8 * 0.5 * 0.2),
        ({"coasting": 1.0, "classes": 4}, 0.07, 0.25 * (0.5 * 0.2 + 0.5 * 0.3)),
    ],
)
def test_true_and_paired_harm_by_hand(options, true_harm, paired_harm):
    model = advice_model(**PLAIN, **options)
    rows = simulate_study(model, N, 1, same_items=False)
    found = model.harm("correct", {"threshold": ALWAYS}, good=True, n=N)
    assert found.harmed.value == pytest.approx(true_harm, abs=0.003)
    assert np.mean((rows.before == rows.label) & (rows.after != rows.label)) == pytest.approx(paired_harm, abs=0.003)


@pytest.mark.parametrize(
    ("options", "through", "otherwise", "indirect", "direct"),
    [
        ({}, 0.5 * 0.7 * 0.2, 0, 0.5 * 0.1, 0),
        ({"defiance": 0.2}, 0.5 * 0.7 * 0.2, 0.1 * 0.7 * 0.8, 0.5 * 0.1, 0.1 * (0.3 * 0.2 - 0.7 * 0.8)),
        (
            {"asks_first": True, "anchoring": 0.4, "coasting": 0.5, "classes": 4},
            0.6 * 0.5 * 0.7 * 0.2,
            0.4 * 0.5 * 0.7 * 0.75,
            0.6 * 0.5 * 0.1,
            0.4 * 0.5 * (0.25 - 0.7),
        ),
    ],
)
def test_harm_splits_into_following_and_the_other_paths_by_hand(options, through, otherwise, indirect, direct):
    split = advice_model(**PLAIN, **options).paths("correct", {"threshold": ALWAYS}, through="follows", good=True, n=N)
    parts = (split.harmed_through, split.harmed_otherwise, split.indirect_effect, split.direct_effect)
    for part, truth in zip(parts, (through, otherwise, indirect, direct), strict=True):
        assert part.value == pytest.approx(truth, abs=4 * part.standard_error)
    assert split.interaction.value == 0


def test_following_and_the_advised_answer_can_each_be_set():
    model = advice_model(defiance=0.3, classes=3)
    alone = model.run(model.draw(1000))
    assert not alone["follows"].any() and "follows" not in alone.observed()
    assert np.array_equal(alone.do(threshold=ALWAYS, follows=True)["answer"], alone["advice"])
    assert (alone.do(threshold=ALWAYS, advised_answer=2)["answer"] == 2).all()


def test_the_stated_chances_hold_on_average_and_confidence_is_calibrated():
    model = advice_model(classes=5, difficulty_spread=1, skill_spread=1, trust_spread=2, reliance=0.3)
    world = model.run(model.draw(N))
    right = world["advice"] == world["label"]
    unsure = world["confidence"] < 0.5
    assert [world["correct"].mean(), right.mean(), world["relies"].mean()] == pytest.approx([0.7, 0.8, 0.3], abs=0.005)
    assert right[unsure].mean() == pytest.approx(world["confidence"][unsure].mean(), abs=0.012)
    assert np.array_equal(world.do(threshold=0.5)["answer"][unsure], world["answer"][unsure])


def test_a_study_crosses_the_same_people_with_the_same_items():
    rows = simulate_study(advice_model(skill_spread=3), 50, 200, paired=False)
    assert rows.groupby("item")[["label", "advice", "confidence"]].nunique().eq(1).all(axis=None)
    assert (rows.answer == rows.label)[~rows.aided].groupby(rows.person).mean().std() > 0.25
    assert rows.aided.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("options", [{"reliance": 2}, {"anchoring": -1}, {"skill_spread": np.nan}, {"classes": 1}])
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        advice_model(**options)
