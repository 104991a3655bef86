"""Put the lessons in a folder."""

from pathlib import Path

import numpy as np

from scm.errors import InputError
from scm.opm.exact.wording import TERMS
from scm.prediction_sets import MisledExpert, SimulatedTask, prediction_set_model
from scm.report import Brief, Report
from scm.report.files import write_file
from scm.report.page import GLOSSARY, render_page
from scm.report.parts import Origin

SEED = 0
HERE = Path(__file__).parent
PAGE = "playground.html"
SCRIPTS = ("playground_words.js", "playground.js")


def write_lessons(folder: str | Path) -> list[Path]:
    """Write the nine notebooks and the interactive page.

    Args:
        folder: Where they go. It is made if need be. If a student has changed one of its lessons, nothing is written
            and `InputError` is raised.

    Returns:
        The path of each notebook in order, and then that of the page.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from scenarios.lessons import write_lessons
        >>> with TemporaryDirectory() as folder:
        ...     files = write_lessons(folder)
        >>> files[0].name, files[-1].name
        ('1-two-worlds-one-noise.ipynb', 'playground.html')
    """
    contents = {path.name: path.read_bytes() for path in sorted(HERE.glob("*.ipynb"))} | {PAGE: _page().encode()}
    files = {Path(folder, name): content for name, content in contents.items()}
    for path, content in files.items():
        if path.exists() and (not path.is_file() or path.read_bytes() != content):
            raise InputError(
                f"{path} exists and differs from the lesson, so it may hold your work. Choose another folder."
            )
    return [write_file(path, content) for path, content in files.items()]


def population() -> dict[str, object]:
    """The page's simulated cases: scores, true labels, and how often people give each answer unaided."""
    model = prediction_set_model(SimulatedTask(classes=6, accuracy=0.8, human_accuracy=0.8, difficulty=0.2))
    world = model.run(model.draw(400, seed=SEED))
    weights = np.exp(world["appeal"] - world["appeal"].max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    scores = world["scores"].round(6)
    return {"scores": scores.tolist(), "labels": world["label"].tolist(), "weights": (weights.round(6) + 1e-6).tolist()}


def _page() -> str:
    brief = Brief(
        tested="A model that decides who is treated, and a model that narrows the labels from which people choose.",
        who="That depends on your settings. The orange dots are the harmed, and the list under them says why.",
        harm=(
            "A person is harmed who does badly with the model and would have done well without it. A group is harmed "
            "when fewer of its people do well, even if another group gains more."
        ),
        compared_with="The very same people without the model.",
        rests_on="Two simulated worlds, whose numbers you choose. None of them is about real people.",
        next_step="Guess what a control will do, then move it and read the verdict above it.",
    )
    report = Report(
        "Who would have been fine without the model?",
        "Data show each person only once, so as a rule they give only bounds on harm. A simulation shows each "
        "person twice, with the model and without it, so here the truth can stand beside those bounds.",
        brief=brief,
        origin=Origin("causal-harm lessons", SEED),
    )
    return render_page(
        report,
        (HERE / PAGE).read_text(encoding="utf-8"),
        world=population() | {"strength": MisledExpert().strength},
        script="\n".join((HERE / name).read_text(encoding="utf-8") for name in SCRIPTS),
        glossary=GLOSSARY | TERMS,
    )
