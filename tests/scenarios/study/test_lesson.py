"""The first box of a study gives its scenario's lesson only where the study bears it out."""

import pytest

from scenarios import Conclusion, load_scenario, run_scenario
from scenarios.study.record import fingerprint


def box_of(name, **changes):
    scenario = load_scenario(name).replace(replications=2, **changes)
    return run_scenario(scenario, progress=False).report().brief


@pytest.mark.parametrize(("at_most", "is_shown"), [(0, True), (-1, False)])
def test_the_lesson_needs_its_claims_to_hold(at_most, is_shown):
    claim = Conclusion(claim="Deaths fall.", audit="outcome-change", measure="truth", at_most=at_most)
    box = box_of("confounded-records", conclusions=[claim], lesson="Adjust\nfor severity.")
    assert (box.next_step == "Adjust for severity.") == is_shown
    assert box.story.startswith("In hospital records")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("confounded-records", "On average, people fare better"),
        ("rollout-self-fulfilling", "On average, people fare worse"),
        ("clustered-care", "In truth, the outcome change is 0.00"),
    ],
)
def test_the_box_says_which_way_people_fare(name, start):
    assert box_of(name).who.startswith(start)


def test_a_new_lesson_does_not_change_the_cells():
    scenario = load_scenario("deferral")
    assert fingerprint(scenario.replace(lesson="Another.")) == fingerprint(scenario)
