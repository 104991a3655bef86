"""What release 2 pickled of its public classes loads, and says what that release said of it."""

import fnmatch
import functools
import html
import importlib
import pickle
import re
import tomllib
from pathlib import Path

import archive
import objects
import pytest
from matplotlib.figure import Figure

import scm
from audits import save_policy
from audits.checks import NOT_MADE
from scm import moved
from scm.report import parts

NAMES = archive.names(objects.ARCHIVE)
CORRECTED = {
    "sets-readers": [
        "*/harm_*_low*",
        "*/harm_*_high*",
        "*/accuracy_low*",
        "*/accuracy_high*",
        "*/tolerated_violation*",
    ],
    "deferral-readers": ["*/harm_low*", "*/harm_high*"],
}
"""What is worked out when it is read, and so gets the corrections of tests/release2/corrections."""


def pickled(name):
    return archive.read(objects.ARCHIVE, f"{name}.pickle")


@functools.cache
def load(name):
    return pickle.loads(pickled(name))


def changes(name, value):
    old = archive.read(objects.ARCHIVE, f"{name}.json")
    for pattern in CORRECTED.get(name, ()):
        old |= dict.fromkeys(fnmatch.filter(old, pattern), "...")
    if name == "opm-only-kills":  # Its claims are withheld, which has a test of its own.
        claims = "verdict|certifi|ranges|thresholds|reason|auc_reassures"
        old = {path: figure for path, figure in old.items() if not re.search(claims, path)}
    return archive.differences(old, objects.said(value))


@pytest.mark.parametrize("name", NAMES)
def test_it_says_what_it_said_and_can_be_pickled_again(name):
    # Other tests read the shared copy, and a model that has built its SCM holds functions that pickle refuses.
    again = pickle.loads(pickle.dumps(pickle.loads(pickled(name))))
    changed = changes(name, again)
    assert not changed, "\n".join(changed)


def unrendered(draw, size, grid, kind, *, narrow, unless_empty=False):
    """A plot is drawn once and never rendered, which takes most of a page's time and reads nothing of the result."""
    if not narrow:
        draw(Figure().subplots() if grid is None else Figure().subplots(*grid, squeeze=False))
    return b"<svg/>"


@pytest.mark.parametrize("name", NAMES)
def test_the_attributes_of_today_can_be_read_and_a_result_has_its_summary_and_page(name, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "picture", unrendered)
    result = load(name)
    for member in dir(type(result)):
        if not member.startswith(("_", "model_")):
            objects.attribute(result, member)
    if isinstance(result, scm.Result):
        assert len(result.summary()) > 80
        page = result.report()
        page.save(tmp_path / "page.html")
        assert page.title in html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["advice", "graph", "decisions", "monitoring", "abstention", "logs", "opm"])
def test_checks_that_release_2_did_not_make_are_said_to_be_lacking(name):
    assert NOT_MADE in load(name).checks
    assert "Run the audit again" in " ".join(load(name).summary().split())


def test_a_treatment_that_only_kills_is_no_longer_beneficial_or_certified(tmp_path):
    old = archive.read(objects.ARCHIVE, "opm-only-kills.json")
    assert (old["/to_dict/verdict"], old["/to_dict/certified"]) == ("beneficial", True)
    for audit in (load("opm-only-kills"), pickle.loads(pickle.dumps(load("opm-only-kills")))):
        today = audit.to_dict()
        assert (today["verdict"], today["certified"], today["ranges"]) == ("inconclusive", False, [])
        assert "beneficial" not in {*audit.sweep["verdict"], *audit.subgroups["verdict"]}
        assert not audit.sweep["certified"].any()
        with pytest.raises(scm.InputError, match="Competing events rise"):
            save_policy(audit, tmp_path / "policy.json")


def test_each_public_class_is_in_some_pickle():
    stored = [objects.find(*place) for name in NAMES for place in objects.named_in(pickled(name))]
    kinds = {base for each in stored if isinstance(each, type) for base in each.__mro__}
    assert [kind.__name__ for kind in objects.public_classes() if kind not in kinds] == ["Classifier"]


def test_each_place_in_the_table_of_moves_exists():
    table = tomllib.loads(Path(moved.__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for former, present in table["modules"].items():
        assert importlib.import_module(present).__file__, former
    for former, present in table["names"].items():
        assert objects.find(*former.split(":")) is objects.find(*present.split(":"))


def test_every_name_that_a_pickle_can_hold_is_found():
    lost = []
    for line in objects.NAMES.read_text(encoding="utf-8").splitlines():
        try:
            objects.find(*line.split())
        except (ImportError, AttributeError):
            lost.append(line)
    assert not lost, f"Say in scm/moved.toml where these went: {lost}"
