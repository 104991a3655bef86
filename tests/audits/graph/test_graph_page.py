"""The page of an audit of a graph: its words, and that its headline, tables and plots agree."""

import pandas as pd
import pytest

from audits.graph import audit_graph

INSTRUMENT = "assigned -> took -> well; took <-> well"
WORDS = {"assigned": "being assigned", "took": "taking the pill", "well": "survival"}
ROWS = [(0, 0, 0, 120), (0, 0, 1, 380), (1, 0, 0, 40), (1, 0, 1, 60), (1, 1, 0, 160), (1, 1, 1, 240)]
COUNTS = pd.DataFrame(ROWS, columns=["assigned", "took", "well", "people"])


def audit(table=COUNTS, **flags):
    usual = {"graph": INSTRUMENT, "treatment": "took", "outcome": "well", "good_outcome": 1, "weight": "people"}
    return audit_graph(table, **usual | {"resamples": 0} | flags)


@pytest.mark.parametrize(
    ("flags", "answer", "who"),
    [
        ({"resamples": 20}, "Yes.", "Some are."),
        ({"good_outcome": 0}, "Possibly", "Perhaps nobody"),
        ({"weight": "shares", "weights_are": None}, "There are signs of harm", "Perhaps some."),
        ({"good_outcome": None, "higher_is": "better", "subgroup": {"took": 1}}, "In this sample", "Perhaps some."),
    ],
)
def test_the_headline_the_tables_and_the_plot_agree(flags, answer, who, read_page):
    found = audit(COUNTS.assign(shares=COUNTS["people"] / 7), name=WORDS, **flags)
    page = read_page(found.report())
    assert page.report.answer.startswith(answer) and page.box["Who is harmed"].startswith(who)
    for label, bounds in (("harmed", found.harm), ("helped", found.benefit)):
        ends = [100 * end for end in bounds]
        assert page.says(page.report.answer, *ends) and page.says(page.row(label)["bounds"], *ends)
    bar = page.panels[0].patches[0].get_bbox()
    assert (bar.x0 / 100, bar.x1 / 100) == pytest.approx(found.harm)
    assert page.row("the graph")["harmed"] == page.row("harmed")["bounds"]
    if found.intervals:
        ends = [100 * end for end in found.intervals["harm"]]
        assert page.says(page.report.answer, *ends) and page.drawn("interval")[:, 0] == pytest.approx(ends)
    assert page.faults() == []


def test_the_page_is_in_the_readers_words_and_the_json_is_not(read_page):
    found = audit(name=WORDS, title="The pill", monotone="assigned -> took")
    page = read_page(found.report())
    assert page.report.title.startswith("Does taking the pill harm")
    assert page.box["Rests on"] == (
        "The graph below is right. It chiefly assumes that "
        "being assigned changes survival only through taking the pill, and that "
        "nothing unmeasured affects both being assigned and survival. Also that being assigned never lowers taking the "
        "pill."
    )
    drawing = page.panels[-1]
    assert {*WORDS.values(), "(treatment)", "(outcome)"} == {text.get_text() for text in drawing.texts}
    assert len(drawing.get_legend().get_texts()) == 3
    text = found.summary()
    assert text.startswith("The pill\n") and "took" not in text.replace(str(found.graph), "")
    assert found.to_dict() == audit(monotone="assigned -> took").to_dict()


def test_a_contradiction_is_named_in_words_and_only_the_graph_is_drawn(read_page):
    found = audit(graph="assigned; took -> well", name=WORDS)
    page = read_page(found.report())
    assert "taking the pill is independent of being assigned" in page.report.answer
    assert (page.box["Who is harmed"], len(page.panels), page.faults()) == ("Not known.", 1, [])


def test_bounds_that_are_all_zero_are_not_plotted(read_page):
    assert len(read_page(audit(policy="nobody").report()).panels) == 1


def test_a_files_labels_and_the_graphs_are_used_and_an_active_control_is_not_nobody(tmp_path, read_page):
    arms = {"took": {0: "Aspirin", 1: "Heparin"}}
    COUNTS.to_stata(tmp_path / "t.dta", write_index=False, variable_labels={"took": "drug"}, value_labels=arms)
    graph = f'{INSTRUMENT}; assigned [label="the lottery"]; took [label="other words"]'
    page = read_page(audit(tmp_path / "t.dta", graph=graph).report())
    assert page.box["Compared with"] == "The same people, with drug = Aspirin for everyone."
    assert "the lottery changes 'well' only through drug" in page.box["Rests on"]


@pytest.mark.parametrize(("policy", "baseline"), [("all", "none"), ("Everybody", "no one")])
def test_each_spelling_of_everyone_and_nobody(policy, baseline):
    assert audit(policy=policy, baseline=baseline).to_dict() == audit().to_dict()


def test_a_spelling_yields_to_a_column_of_that_name():
    assert audit(COUNTS.assign(all=0), policy="all").share_changed == 0
    renamed = COUNTS.rename(columns={"took": "all"})
    assert audit(renamed, graph="all -> well", treatment="all", policy="all").terms.after.endswith("records show it")


@pytest.mark.parametrize(
    ("values", "flags", "clause"),
    [
        ({"well": {0: "dead", 1: "alive"}}, {"good_outcome": "alive"}, "'took' never changes death from dead to alive"),
        ({"took": {0: "B", 1: "A"}}, {"treated": "A"}, "changing 'took' from B to A never raises death"),
        ({}, {"order": {"well": [1, 0]}, "monotone": "took -> well"}, "'took' never changes death from 0 to 1"),
    ],
)
def test_a_monotone_arrow_is_worded_in_the_direction_that_was_imposed(values, flags, clause):
    table = COUNTS.assign(**{column: COUNTS[column].map(words) for column, words in values.items()})
    found = audit(table, **{"monotone": "took -| well", "name": {"well": "death"}} | flags)
    assert found.benefit.high == 0 and found.report().brief.rests_on.endswith(f"Also that {clause}.")


def test_an_event_is_named_without_its_code(read_page):
    page = read_page(audit(name=WORDS | {"well": "a relapse"}, good_outcome=0).report())
    assert "the good outcome (no relapse)" in page.box["What harm means here"]
    assert page.row("change in the rate of a relapse") and " = " not in " ".join(page.box.values())
    assert page.panels[0].get_yticklabels()[-1].get_text() == "Change in\nrate of a relapse"


def test_withdrawing_treatment_is_not_called_the_treatment():
    assert audit(policy="nobody", baseline="everyone").report().title.startswith("Does treating nobody harm")
