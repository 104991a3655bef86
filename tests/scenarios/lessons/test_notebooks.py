"""Each notebook runs as a student gets it, and its words agree with what it prints."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import scenarios.lessons
from scenarios.lessons.exercises import EXERCISES, check

NOTEBOOKS = {path.name[0]: path for path in sorted(Path(scenarios.lessons.__file__).parent.glob("*.ipynb"))}

# What the prose of each lesson says that its cells print, in their own words and not in those of a summary.
PRINTED = {
    "1": [r"answer is (5\.9|6\.[01])%"],
    "2": ["answer is 40.0%"],
    "3": ["answer is shared", r"which is [3-9]\.\d times as large"],
    "4": [
        "answer is rises",
        "from 0.665 to 0.800",
        "Verdict: harmful",
        "It misses the truth",
        r"\b([5-9]|1[0-6]) of 200",
    ],
    "5": [r"answer is ([5-9]|1\d)\.\d%"],
    "6": ["between 6% and 22%", "answer is 0.0%"],
    "7": [
        "answer is inconclusive",
        r"by \+5\.\d percentage",
        r"is -0\.\d to \+1[01]\.\d",
        r"0\.5[56]\d to 0\.6[34]\d",
        "15.4% are",
    ],
    "8": [
        "answer is 56.0%",
        "24% without the drug, and 70% with it",
        "monotone coupling, 14.0%",
        "independent coupling, 17.8%",
        "allow 7% to 41%",
        r"Following harms 6\.\d%, and the other path [23]\.\d%",
        r"accuracy by \+[45]\.\d points",
        r"changes it by -2\.\d points",
        "total effect is -32 points",
        r"anywhere from -\d+\.\d to \+\d+\.\d points",
        r"Following harms 3\.\d%, and other paths [67]\.\d%",
    ],
    "9": [
        r"answer is men\.",
        "trial alone: 0% to 21%",
        "\nwomen: 0% to 0%",
        "\nmen: 21% to 21%",
        "killed him is 0% to 0%",
        "would have is 100% to 100%",
        r"payoff is -5\.14 to -0\.11",
        r"records, it is -1\.61 to -0\.11",
        "Refused: ",
    ],
}


@pytest.mark.parametrize("number", NOTEBOOKS)
def test_a_notebook_runs_and_its_solutions_pass_its_checks(number, tmp_path):
    notebook = nbformat.read(NOTEBOOKS[number], 4)
    words = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    parts = ["Question", "Predict", "Show", "Explain", "Terms and further reading", "Exercises", "Solutions"]
    assert re.findall("^## (.*)", words, re.MULTILINE) == parts
    assert not any(cell.get("outputs") for cell in notebook.cells)

    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    own = [name for name in EXERCISES if name.startswith(f"{number}.")]
    assert re.findall(r"Exercise (\S+) is not answered yet", printed) == own
    assert printed.count("Right.") == len(own) == 3
    assert "Warning: " not in "".join(output.text for output in outputs if output.get("name") == "stderr")
    for pattern in PRINTED[number]:
        assert re.search(pattern, printed), (pattern, printed)


@pytest.mark.parametrize("number", NOTEBOOKS)
def test_a_lesson_names_potential_outcomes_the_fields_terms_and_sources(number):
    cells = [cell.source for cell in nbformat.read(NOTEBOOKS[number], 4).cells]
    (terms,) = (cell for cell in cells if cell.startswith("## Terms and further reading"))
    assert "**potential outcome" in terms
    assert len(re.findall(r"^\| .+ \| .*\*\*.+ \|$", terms, re.MULTILINE)) >= 5
    assert len(re.findall(r"^- .+ \(\d{4}\), ", terms, re.MULTILINE)) >= 2


def test_no_world_of_lesson_2_passes_the_ceiling_that_it_proves():
    lesson = {}
    exec(nbformat.read(NOTEBOOKS["2"], 4).cells[1].source, lesson)
    harmed = lesson["compare"](couplings=["opposed", -1.0, -0.9, "monotone"])["harmed"]
    assert (harmed.min(), harmed.max()) == pytest.approx((0, 0.4), abs=1e-12)


@pytest.mark.parametrize(
    ("exercise", "answer", "reply"),
    [
        ("1.1", 0.06, "Not yet. For which values"),
        ("1.1", 20, "Give a share from 0 to 1"),
        ("1.1", float("nan"), "Give a share"),
        ("2.2", (0.05, 0), "Not yet"),
        ("2.2", 0.05, "Give two shares"),
        ("3.1", False, "Not yet"),
        ("3.1", "yes", "Give True or False"),
        ("4.2", "rises", "Not yet"),
        ("4.2", " Falls", "Right."),
    ],
)
def test_an_answer_gets_a_reply_that_helps(exercise, answer, reply, capsys):
    assert check(exercise, answer) is (reply == "Right.")
    assert capsys.readouterr().out.startswith(reply)
