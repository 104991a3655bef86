import html
import json
import os
import re
import shutil
import subprocess

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from audits import UnaidedData
from audits.prediction_sets import SetCurves
from scenarios.lessons import write_lessons
from scm.opm import OPMModel, analyse_case, true_effects
from scm.prediction_sets import Population, observe, prediction_set_model, true_harm

MOVE_THE_CONTROLS = """<script>
const seen = %s.map((settings) => {
  for (const [id, value] of Object.entries(settings)) {
    document.getElementById(id).value = value;
    document.getElementById(id).dispatchEvent(new Event("input", {bubbles: true}));
  }
  const cells = [...document.querySelectorAll("td[id], p[id]")].map((cell) => [cell.id, cell.textContent]);
  return {...Object.fromEntries(cells), red: document.querySelectorAll('#opm_people [fill="#d55e00"]').length};
});
document.body.innerHTML = "<pre></pre>";
document.querySelector("pre").textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_lessons(tmp_path_factory.mktemp("lessons"))


@pytest.fixture
def browse(files, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")

    def shown(settings):
        page = tmp_path / "moved.html"
        page.write_text(files[-1].read_text("utf-8") + MOVE_THE_CONTROLS % json.dumps(settings), "utf-8")
        quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
        flags = [
            "--headless",
            "--no-first-run",
            f"--user-data-dir={tmp_path}/profile",
            *(f"--disable-{each}" for each in quiet),
        ]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        done = subprocess.run(
            [chromium, *flags, "--dump-dom", page.as_uri()], capture_output=True, text=True, check=True
        )
        return json.loads(html.unescape(re.search("<pre>(.*)</pre>", done.stdout)[1]))

    return shown


@pytest.mark.parametrize("number", range(5))
def test_each_notebook_runs_and_its_solutions_check_themselves(files, number):
    notebook = nbformat.read(files[number], as_version=4)
    nbformat.validate(notebook)
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": files[number].parent}}).execute()
    text = "\n".join(cell.source for cell in notebook.cells)
    assert "assert" in text.partition("## Exercises")[2].partition("## Solutions")[2]


def test_a_students_work_is_never_replaced(cli, tmp_path):
    first = cli("lessons", tmp_path, "--json").json["files"][0]
    assert cli("lessons", tmp_path).code == 0
    (tmp_path / first).write_text("mine")
    assert cli("lessons", tmp_path).code == 2
    assert (tmp_path / first).read_text() == "mine"


def test_the_page_gives_pythons_treatment_results(browse):
    rng, names = np.random.default_rng(0), ["share", "untreated0", "untreated1", "treated0", "treated1", "cutoff"]
    cases = [
        dict(zip(names, (rng.integers(0, 11, 6) / 10).tolist(), strict=True))
        | {"historic": number % 2, "coupling": ["monotone", "independent", "opposed"][number % 3]}
        for number in range(90)
    ]
    for case, page in zip(cases, browse(cases), strict=True):
        world = {name: [case[f"{name}0"], case[f"{name}1"]] for name in ("untreated", "treated")}
        world |= {"p_x": [round(1 - case["share"], 1), case["share"]], "historic": case["historic"]}
        world |= {"threshold": case["cutoff"], "good_outcome": 1}
        exact, truth = analyse_case(**world), true_effects(OPMModel(**world, coupling=case["coupling"]))
        expected = {
            name: getattr(exact, name) for name in ("auc_before", "auc_after", "outcome_before", "outcome_after")
        }
        expected |= {"opm_harmed": truth.individuals_harmed, "opm_helped": truth.individuals_helped}
        expected |= {"opm_lower": exact.individual_harm.lower, "opm_upper": exact.individual_harm.upper}
        for name, value in expected.items():
            assert page[name] == "none" if value is None else float(page[name]) == pytest.approx(float(value), abs=6e-5)
        assert page["red"] == pytest.approx(400 * truth.individuals_harmed, abs=0.51)
        assert ("prophecy" in page["opm_verdict"]) == bool(exact.self_fulfilling and exact.on_average == "harmful")


def test_the_page_gives_pythons_set_results(browse, files):
    text = files[-1].read_text("utf-8")
    assert not re.search(r"https?://|src=", text)
    world = json.loads(re.search("const WORLD = (.*);", text)[1])
    task, thresholds = Population(world["scores"], world["labels"], weights=world["weights"]), [0, 0.8, 0.97, 1]
    experts = ("shared", "fresh", "misled")
    pages = iter(browse([{"expert": expert, "threshold": each} for expert in experts for each in thresholds]))
    audited = SetCurves(UnaidedData(**observe(prediction_set_model(task), 150_000))).at(thresholds)
    for expert in experts:
        truth = true_harm(prediction_set_model(task, expert), thresholds, n=150_000).to_frame()
        expected = truth.rename(columns={"harm": "sets_harmed", "benefit": "sets_helped"}).join(
            audited[["harm_lower", "harm_upper"]]
        )
        for row, page in zip(expected.to_dict("records"), pages, strict=False):
            for name in ("sets_harmed", "sets_helped", "accuracy", "harm_lower", "harm_upper"):
                assert float(page[name]) == pytest.approx(row[name], abs=0.005)
