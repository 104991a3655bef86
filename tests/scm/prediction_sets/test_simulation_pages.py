"""The pages of simulated truth give one answer."""

import math

import numpy as np
import pytest

from scm.deferral import deferral_model
from scm.prediction_sets import SimulatedTask, check_assumptions, prediction_set_model, true_harm

TASK = SimulatedTask(classes=3)


@pytest.mark.parametrize(("expert", "tone"), [("shared", "good"), ("fresh", "caution"), ("misled", "bad")])
def test_the_page_of_an_expert(read_page, expert, tone):
    check = check_assumptions(prediction_set_model(TASK, expert), n=30, people=30)
    page = read_page(check.report())
    rate = check.counterfactual.rate.value
    assert (page.report.tone, page.faults()) == (tone, [])
    assert "e-0" not in page.headline
    if rate:
        assert page.says(page.box["Who is harmed"], 100 * rate)
        assert np.isclose(page.beside("counterfactual"), check.counterfactual.rate.high).any()
    else:
        assert page.panels == []


def test_the_page_of_true_harm(read_page):
    truth = true_harm(deferral_model(TASK), [0.9, 0.5, math.inf], n=500)
    page = read_page(truth.report())
    assert page.faults() == []
    assert f"0.5, true harm is {page.row('0.5')['harm']}" in page.report.answer
    assert page.says(page.row("0.5")["harm"], 100 * truth.harm[1].value)
    assert page.drawn("true harm")[0] == pytest.approx([0.5, truth.harm[1].value])
    assert read_page(true_harm(deferral_model(TASK), 0.9, n=500).report()).panels == []
