import pickle

import numpy as np
import pandas as pd
import pytest

from scm import SCM, Bernoulli, Categorical, InputError, Linear, Node, Normal

both_methods = pytest.mark.parametrize(("method", "within"), [("exact", 1e-12), ("sampling", 0.008)])
MORE = {"dose": lambda dose: dose + 1}
LINE = SCM(age=Normal(), dose=Linear({"age": 1}, Normal()), level=Linear({"dose": 2, "age": 1}, Normal()))
WELL = np.array([0.2, 0.6, 0.5, 0.1, 0.0])
DOSES = SCM(dose=Categorical([0.5, 0.3, 0.2]), well=Bernoulli(lambda dose: WELL[dose]))


def test_a_shift_reads_the_natural_value_under_the_other_interventions():
    world = LINE.run(LINE.draw(100))
    shifted = world.do(MORE)
    assert list(shifted) == list(world)
    np.testing.assert_allclose(shifted["level"], world["level"] + 2)
    np.testing.assert_allclose(world.do(MORE, age=0)["dose"], world["dose"] - world["age"] + 1)
    np.testing.assert_allclose(
        shifted.do(dose=lambda dose, age: dose * age)["dose"], (world["dose"] + 1) * world["age"]
    )
    assert (shifted.do(dose=3.0)["dose"] == 3).all()
    fixed = pickle.loads(pickle.dumps(SCM(dose=4.0).do(dose=Node(np.sqrt, parents=["dose"]))))
    assert fixed.run(world.units)["dose"].tolist() == [2] * 100


def test_a_random_shift_has_noise_of_its_own():
    world = LINE.run(LINE.draw(20_000))
    jittered = world.do(dose=Linear({"dose": 1}, Normal()))
    added = jittered["dose"] - world["dose"]
    assert (added.std(), np.corrcoef(added, world["dose"])[0, 1]) == pytest.approx((1, 0), abs=0.03)
    assert (jittered.redraw("dose")["dose"] - world.redraw("dose")["dose"] != added).mean() > 0.99


@both_methods
def test_harm_and_counterfactuals_of_a_shift(method, within):
    harm = DOSES.harm("well", MORE, good=True, by="dose", method=method)
    assert (harm.harmed.value, harm.benefited.value) == pytest.approx((0.3 * 0.1 + 0.2 * 0.4, 0.5 * 0.4), abs=within)
    assert harm.groups[2].harmed.value == pytest.approx(0.4, abs=2 * within)
    assert "a shift of dose" in harm.question
    answer = DOSES.counterfactual("well", MORE, {"dose": 2, "well": True}, method=method)
    assert answer.probability(True) == pytest.approx(0.2, abs=within)
    twice = DOSES.harm("well", {"dose": lambda dose: dose + 2}, baseline=MORE, good=True, method=method)
    assert twice.harmed.value == pytest.approx(0.5 * 0.1 + 0.3 * 0.4 + 0.2 * 0.1, abs=within)
    undone = DOSES.do(MORE).counterfactual("well", {"dose": lambda dose: dose - 1}, {"dose": 2}, method=method)
    assert undone.probability(True) == pytest.approx(0.6, abs=2 * within)


@both_methods
def test_a_shift_that_withholds_treatment_at_random(method, within):
    model = SCM(treated=Bernoulli(0.6), well=Bernoulli(lambda treated: 0.3 + 0.5 * treated))
    rationed = {"treated": Bernoulli(lambda treated: 0.75 * treated)}
    harm = model.harm("well", rationed, good=True, method=method)
    assert (harm.harmed.value, harm.benefited.value) == pytest.approx((0.6 * 0.25 * 0.5, 0), abs=within)
    assert model.do(rationed).to_pgmpy().get_cpds("treated").values.tolist() == pytest.approx([0.45, 0.55])


def test_a_shift_is_inverted_row_by_row_and_compared_across_couplings():
    table = pd.DataFrame({"age": [0.0, 1.0], "dose": [1.0, -1.0], "level": [0.5, 3.0]})
    answers = LINE.counterfactual("level", MORE, table)
    assert answers.exact and answers.mean().tolist() == pytest.approx([2.5, 5.0])
    compared = DOSES.compare_couplings("well", MORE, good=True)
    assert compared["fresh"].harmed.value == pytest.approx(0.5 * 0.2 * 0.4 + 0.3 * 0.6 * 0.5 + 0.2 * 0.5 * 0.9)
    assert DOSES.monotonicity("well", "dose", [lambda dose: dose, lambda dose: dose + 1], n=100).holds is False


def test_cycles_and_unknown_words_are_still_refused():
    with pytest.raises(InputError, match="cycle"):
        LINE.do(dose=lambda dose, level: dose + level)
    words = SCM(dose=Categorical({"low": 0.5, "high": 0.5}))
    with pytest.raises(InputError, match="Did you mean 'high'"):
        words.counterfactual("dose", {"dose": lambda dose: np.where(dose == "low", "hihg", dose)})
