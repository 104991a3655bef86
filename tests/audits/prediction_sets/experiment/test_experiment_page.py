"""The page of a simulated experiment gives one answer."""

from dataclasses import replace

import pytest

from audits.prediction_sets import check_experiment, join_experiment
from scm.prediction_sets import SimulatedTask, prediction_set_model, simulate_experiment


@pytest.mark.parametrize(("expert", "words"), [("shared", "does not show that"), ("misled", "less accurate even when")])
def test_headline_tables_and_plots_give_one_answer(read_page, expert, words):
    tables = simulate_experiment(prediction_set_model(SimulatedTask(classes=3), expert), 80, answers=4)
    data = join_experiment(*tables)
    check = check_experiment(replace(data, workers=None), name={"image_name": "photo"})
    page = read_page(check.report())
    assert words in page.report.answer
    assert page.faults() == []
    assert "Assumption" not in check.summary() and "MNL" not in check.summary()
    worst = check.by_size().nlargest(1, "harm_lower").iloc[0]
    row = page.row(f"{worst['set_size']:.0f}")
    assert page.says(row["bounds on harm"], 100 * worst["harm_lower"])
    assert f"{row['bounds on harm']} of photos (95% interval: {row['95% interval of harm']})" in page.headline
    assert f"{page.row('3')['accuracy']} alone" in page.box["What accuracy shows"]
    drawn = page.drawn("bounds on harm")
    assert page.says(page.row("1")["bounds on harm"], 100 * drawn[drawn[:, 0] == 1, 1].max())
    if check.test.violated:
        assert page.rows[0]["fall in right answers"] in page.report.answer
        assert page.rows[0]["where"] in page.report.answer
