"""What the built-in scenarios leave out: shared items, bounds that meet, and the tests of averages."""

import numpy as np

from audits.advice import audit_advice
from scenarios.models.advice import Advice

PAIRED = {"label": "label", "before": "before", "after": "after"}
UNPAIRED = {"label": "label", "answer": "answer", "aided": "aided", "advice": "advice"}


def studies(count, **parameters):
    simulation = Advice(**parameters, truth_units=200_000).simulation(count)
    return float(simulation.truth["harm"]), [simulation.observe(seed) for seed in range(count)]


def test_intervals_cover_for_new_items_only_if_the_items_are_named():
    truth, tables = studies(100, people=30, items=80, same_items=True)
    named, unnamed = (
        np.mean([(harm := audit_advice(rows, **PAIRED, id=item).harm).low <= truth <= harm.high for rows in tables])
        for item in ("item", None)
    )
    assert named >= 0.9
    assert unnamed < 0.6


def test_bounds_that_meet_need_their_interval():
    """People who always follow advice are harmed exactly when they were right and it is wrong."""
    truth, tables = studies(100, people=200, items=1, paired=False, reliance=1.0)
    bounds = [audit_advice(rows, **UNPAIRED).harm_bounds for rows in tables]
    assert np.mean([each.interval[0] <= truth <= each.interval[1] for each in bounds]) >= 0.93
    assert np.mean([each.low - 0.01 <= truth <= each.high + 0.01 for each in bounds]) < 0.5


def test_right_advice_is_seldom_blamed_unless_it_lowers_accuracy():
    rates = []
    for defiance in (0.0, 0.5):
        _, tables = studies(60, people=400, items=1, paired=False, reliance=0.0, defiance=defiance)
        tests = [audit_advice(rows, **UNPAIRED).monotonicity["right_advice_on_average"] for rows in tables]
        rates.append(np.mean([test.refuted for test in tests]))
    assert rates[0] <= 0.08
    assert rates[1] >= 0.95


def test_an_arm_of_few_people_widens_the_change_in_accuracy():
    """Advice that nobody follows changes nothing, but the three people without it differ from the others by chance."""
    _, tables = studies(100, people=30, items=60, paired=False, reliance=0.0, skill_spread=1.0)
    tables = [rows.assign(aided=rows.person >= 3) for rows in tables]
    columns = {"label": "label", "answer": "answer", "aided": "aided"}
    named, unnamed = (
        [audit_advice(rows, **columns, person=person).overall.accuracy_change for rows in tables]
        for person in ("person", None)
    )
    assert np.mean([each.low <= 0 <= each.high for each in named]) >= 0.88
    assert np.mean([each.low <= 0 <= each.high for each in unnamed]) < 0.6
    lone = audit_advice(tables[0].assign(aided=tables[0].person > 0), **columns, person="person")
    assert lone.harm_bounds.interval == (0, 1)
    assert "a single person" in lone.warnings[0]
