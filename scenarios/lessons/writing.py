"""Put the lessons in a folder."""

from pathlib import Path

import numpy as np

from scm.errors import InputError
from scm.files import write_file
from scm.prediction_sets import MisledExpert, SimulatedTask, prediction_set_model
from scm.report import Report
from scm.report.page import render_page

HERE = Path(__file__).parent
PAGE = "playground.html"


def write_lessons(folder: str | Path) -> list[Path]:
    """Write the notebooks and the page. A file that a student has changed is never replaced."""
    contents = {path.name: path.read_bytes() for path in sorted(HERE.glob("*.ipynb"))} | {PAGE: _page().encode()}
    files = {Path(folder, name): content for name, content in contents.items()}
    for path, content in files.items():
        if path.exists() and (not path.is_file() or path.read_bytes() != content):
            raise InputError(
                f"{path} exists and differs from the lesson, so it may hold your work. Choose another folder."
            )
    return [write_file(path, content) for path, content in files.items()]


def population() -> dict[str, list]:
    """The page's simulated instances: scores, true labels, and how often people give each answer unaided."""
    model = prediction_set_model(SimulatedTask(classes=6, accuracy=0.8, human_accuracy=0.8, difficulty=0.2))
    world = model.run(model.draw(400, seed=0))
    weights = np.exp(world["appeal"] - world["appeal"].max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    scores = world["scores"].round(6)
    return {"scores": scores.tolist(), "labels": world["label"].tolist(), "weights": (weights.round(6) + 1e-6).tolist()}


def _page() -> str:
    report = Report(
        "Who would have been fine without it?",
        "Move the sliders. Both worlds are simulated, so you can see what no data set shows: each person, twice.",
        (),
    )
    template = (HERE / PAGE).read_text(encoding="utf-8")
    script = (HERE / "playground.js").read_text(encoding="utf-8")
    world = population() | {"strength": MisledExpert().strength}
    return render_page(report, template, world=world, script=script)
