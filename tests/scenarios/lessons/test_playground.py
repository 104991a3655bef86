"""The playground in a real browser."""

import json
import re
import shlex

import numpy as np
import pytest

from audits import UnaidedData
from audits.prediction_sets import SetCurves
from scenarios.lessons import write_lessons
from scm.opm import OPMModel, analyse_case, true_effects
from scm.opm.exact.auc_reasons import auc_reason, outcome_gap
from scm.prediction_sets import Population, observe, prediction_set_model, true_harm

WIDTHS = {"desktop": 1200, "phone": 360, "print": 700}
SLIDERS = ["share", "untreated0", "untreated1", "treated0", "treated1", "cutoff"]
TONES = {"harmful": "bad", "beneficial": "good", "unchanged": "neutral"}
MOVE_THE_CONTROLS = """(settings) => settings.map((setting) => {
  for (const [id, value] of Object.entries(setting)) document.getElementById(id).value = value;
  document.getElementById("share").dispatchEvent(new Event("input", {bubbles: true}));
  const cells = [...document.querySelectorAll(":is(td, p, code, ul)[id]")].map((cell) => [cell.id, cell.innerText]);
  return {
    ...Object.fromEntries(cells),
    red: document.querySelectorAll('#opm_people [fill="#d55e00"]').length,
    classes: [...document.getElementById("opm_verdict").classList],
  };
})"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    files = write_lessons(tmp_path_factory.mktemp("lessons"))
    return next(path for path in files if path.suffix == ".html").as_uri()


@pytest.fixture
def page(browser, address, request):
    medium = getattr(request, "param", "desktop")
    page = browser.new_page(viewport={"width": WIDTHS[medium], "height": 740})
    page.emulate_media(media="print" if medium == "print" else "screen")
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    yield page
    page.close()
    assert errors == []


def shown(page, settings):
    return page.evaluate(MOVE_THE_CONTROLS, settings)


def share(text):
    assert text.endswith("%")
    return float(text.removesuffix("%")) / 100


def arguments(setting):
    world = {name: [setting[f"{name}0"], setting[f"{name}1"]] for name in ("untreated", "treated")}
    world |= {"p_x": [round(1 - setting["share"], 2), setting["share"]], "historic": setting["historic"]}
    return world | {"threshold": setting["cutoff"], "treat": setting["treat"], "good_outcome": 1}


def random_setting(rng):
    steps = rng.choice([4, 10, 100])  # Coarse steps give ties, empty groups and outcomes that never vary.
    setting = dict(zip(SLIDERS, (rng.integers(0, steps + 1, 6) / steps).tolist(), strict=True))
    setting |= {"historic": int(rng.integers(2)), "treat": str(rng.choice(["above", "below"]))}
    return setting | {"coupling": str(rng.choice(["monotone", "independent", "opposed"]))}


@pytest.mark.parametrize("page", WIDTHS, indirect=True)
def test_the_page_agrees_with_analyse_case_on_random_settings(page):
    rng = np.random.default_rng(page.viewport_size["width"])
    settings = [random_setting(rng) for _ in range(150)]
    met = set()
    for setting, seen in zip(settings, shown(page, settings), strict=True):
        case = analyse_case(**arguments(setting))
        truth = true_effects(OPMModel(**arguments(setting), coupling=setting["coupling"]))
        for name in ("auc_before", "auc_after"):
            auc = getattr(case, name)
            assert seen[name] == "none" if auc is None else abs(float(seen[name]) - auc) < 5.1e-4
        expected = {name: getattr(case, name) for name in ("outcome_before", "outcome_after")}
        expected |= {"opm_harmed": truth.individuals_harmed, "opm_helped": truth.individuals_helped}
        expected |= {"opm_lower": case.individual_harm.lower, "opm_upper": case.individual_harm.upper}
        expected |= {f"before{group}": case.risk_before[group] for group in (0, 1)}
        expected |= {f"after{group}": case.risk_after[group] for group in (0, 1)}
        for name, value in expected.items():
            assert abs(share(seen[name]) - value) < 6e-5
        if truth.individuals_harmed > 1e-12 and case.verdict != "harmful":
            assert f"Yet {seen['opm_harmed']} of people are harmed" in seen["opm_verdict"]
        if len(case.groups) == 2 and case.auc_change:
            way = "rises" if case.auc_change > 0 else "falls"
            gaps = [round(100 * outcome_gap(case, risk)) for risk in (case.risk_before, case.risk_after)]
            assert f"AUC {way}, " in seen["opm_reasons"]
            assert ("from 50%. Meanwhile" in seen["opm_reasons"]) == ("from 50%;" in auc_reason(case))
            assert gaps[0] == gaps[1] or "goes from {} to {} points".format(*gaps) in seen["opm_reasons"]
        assert seen["red"] == pytest.approx(400 * truth.individuals_harmed, abs=0.51)
        assert seen["opm_verdict"].split(":")[0] == case.report().answer.split(":")[0]
        assert TONES[case.verdict] in seen["classes"]
        named = re.findall("in group ([AB])", seen["opm_verdict"])
        assert named == ["AB"[group] for group in case.harmed_groups or case.helped_groups]
        met.add((case.verdict, case.on_average))
    assert {("harmful", "beneficial"), ("harmful", "harmful"), ("beneficial", "beneficial")} <= met


def test_harm_to_one_group_is_red_though_the_average_rises_as_in_the_command_shown(page, cli):
    page.get_by_label("Group A: survival treated").fill("0.3")
    verdict = page.locator("#opm_verdict")
    assert "bad" in verdict.get_attribute("class")
    assert "Over everyone it rises" in verdict.inner_text()
    found = cli(*shlex.split(page.inner_text("#opm_command"))[1:], "--json").json
    assert (found["verdict"], found["on_average"], found["harmed_groups"]) == ("harmful", "beneficial", [1])
    assert share(page.inner_text("#outcome_after")) == pytest.approx(found["outcome_after"])


def state(page):
    return page.locator("input, select").evaluate_all("all => all.map(each => each.value)"), page.inner_text("main")


def test_a_setting_survives_back_a_reload_and_being_shared(page, browser, tmp_path):
    usual = state(page)
    page.get_by_label("Group B: survival treated").fill("0.1")
    page.get_by_label("The people").select_option("misled")
    page.get_by_label("Threshold of the set").press("ArrowLeft")
    changed = state(page)
    assert changed != usual
    assert page.url.endswith(page.inner_text("#setting"))
    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert state(page) == changed
    page.reload()
    assert state(page) == changed
    pupil = browser.new_page()
    pupil.goto(page.url)
    assert state(pupil) == changed
    pupil.close()
    page.get_by_role("link", name="Start again").click()
    page.wait_for_function("document.getElementById('expert').value === 'fresh'")
    assert state(page) == usual
    page.go_back()
    page.wait_for_function("document.getElementById('expert').value === 'misled'")
    assert state(page) == changed


def test_a_dragged_slider_reaches_the_address(page):
    slider = page.get_by_label("Share of people in group B")
    slider.drag_to(slider, target_position={"x": 40, "y": 10})
    assert float(slider.input_value()) < 0.3
    assert f"share={slider.input_value()}&" in page.url


def test_an_address_that_makes_no_sense_is_named_and_changes_nothing(page, address):
    usual = state(page)[0]
    page.goto(f"{address}#share=7&treated0=lots&cutoff=0.605&expert=wise&%3Cb%3Ex=1")
    page.get_by_role("alert").wait_for()
    assert "<b>x, share, treated0, cutoff, expert" in page.get_by_role("alert").inner_text()
    assert state(page)[0] == usual


def test_every_control_has_a_name_of_its_own(page):
    controls = re.findall(r'- (?:slider|combobox)( "[^"]+")?', page.locator("main").aria_snapshot().replace("'", ""))
    assert len(set(controls)) == page.locator("input, select").count()
    assert all(controls)


@pytest.mark.parametrize("page", WIDTHS, indirect=True)
def test_nothing_is_cut_off_or_too_small_to_read(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    heights = page.locator("svg text, td, label").evaluate_all("all => all.map(e => e.getBoundingClientRect().height)")
    assert min(heights) >= 10


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_on_a_phone_controls_fit_a_finger_and_the_verdict_stays_in_sight(page):
    assert min(each.bounding_box()["height"] for each in page.locator("input, select").all()) >= 44
    page.locator("#historic").evaluate("control => control.scrollIntoView({block: 'center'})")
    assert 0 <= page.locator("#opm_verdict").bounding_box()["y"] < 740 / 2


IN_SIGHT = """() => {
  const control = document.activeElement.closest(".control");
  const box = control.getBoundingClientRect();
  const verdict = control.closest("section").querySelector(".verdict").getBoundingClientRect();
  return verdict.top > -1 && box.top >= verdict.bottom - 1 && box.top < innerHeight;
}"""


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_the_verdict_never_covers_the_control_that_the_keyboard_is_on(page):
    page.set_viewport_size({"width": page.viewport_size["width"], "height": 500})
    page.locator("#expert").focus()
    for _ in range(page.locator("input, select").count() - 1):
        page.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().top - 100)")
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(IN_SIGHT), page.evaluate("document.activeElement.id")
    page.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().top)")
    assert not page.evaluate(IN_SIGHT)
    page.keyboard.press("ArrowRight")
    assert page.evaluate(IN_SIGHT)


def test_unchanged_groups_with_harmed_people_are_reconciled(page):
    same, opposed = shown(page, [{"untreated1": 0.5, "coupling": each} for each in ("monotone", "opposed")])
    assert (same["red"], same["opm_verdict"]) == (0, "Unchanged: no group's survival changes.")
    assert opposed["red"] == 100
    assert "Yet 25% of people are harmed, and just as many are helped" in opposed["opm_verdict"]
    assert "100 harmed" in page.inner_text("#opm_people_key")


def test_each_verdict_on_sets_gives_the_tables_numbers_and_its_reason(page):
    reasons = {
        ("shared", 0.95): "Data cannot show that they do",
        ("fresh", 0.95): "sometimes drop a right answer",
        ("misled", 0.95): "above the upper bound",
        ("misled", 0): "The bounds meet",
    }
    settings = [{"expert": expert, "threshold": threshold} for expert, threshold in reasons]
    for reason, seen in zip(reasons.values(), shown(page, settings), strict=True):
        assert reason in seen["sets_verdict"]
        assert f"harm {seen['sets_harmed']} of cases" in seen["sets_verdict"]
        assert seen["harm_upper"] in seen["sets_verdict"]
        assert all(f", {seen[name]}, " in seen["sets_reasons"] for name in ("harm_lower", "sets_hidden", "harm_upper"))


def test_the_page_gives_pythons_set_results(page):
    text = page.content()
    assert not re.search(r"https?://|src=", text)
    world = json.loads(re.search("const WORLD = (.*);", text)[1])
    task, thresholds = Population(world["scores"], world["labels"], weights=world["weights"]), [0, 0.8, 0.97, 1]
    experts = ("shared", "fresh", "misled")
    pages = iter(shown(page, [{"expert": expert, "threshold": each} for expert in experts for each in thresholds]))
    audited = SetCurves(UnaidedData(**observe(prediction_set_model(task), 150_000))).at(thresholds)
    for expert in experts:
        truth = true_harm(prediction_set_model(task, expert), thresholds, n=150_000).to_frame()
        expected = truth.rename(columns={"harm": "sets_harmed", "benefit": "sets_helped"}).join(
            audited[["harm_lower", "harm_upper"]]
        )
        for row, seen in zip(expected.to_dict("records"), pages, strict=False):
            for name in ("sets_harmed", "sets_helped", "accuracy", "harm_lower", "harm_upper"):
                assert share(seen[name]) == pytest.approx(row[name], abs=0.005)
