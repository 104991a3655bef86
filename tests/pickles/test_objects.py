"""What release 2 pickled of its public classes loads, and says what that release said of it."""

import fnmatch
import functools
import pickle

import archive
import objects
import pytest

import scm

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
"""Bands that are worked out when they are read, and so get the corrections of tests/release2/corrections."""


def pickled(name):
    return archive.read(objects.ARCHIVE, f"{name}.pickle")


@functools.cache
def load(name):
    return pickle.loads(pickled(name))


def changes(name, value):
    old = archive.read(objects.ARCHIVE, f"{name}.json")
    for pattern in CORRECTED.get(name, ()):
        old |= dict.fromkeys(fnmatch.filter(old, pattern), "...")
    return archive.differences(old, objects.said(value))


@pytest.mark.parametrize("name", NAMES)
def test_it_says_what_it_said_and_can_be_pickled_again(name):
    again = pickle.loads(pickle.dumps(load(name)))
    changed = changes(name, again)
    assert not changed, "\n".join(changed)


@pytest.mark.parametrize("name", NAMES)
def test_a_result_has_its_summary_and_page(name, tmp_path):
    result = load(name)
    for member in dir(type(result)):
        if not member.startswith(("_", "model_")):
            objects.attribute(result, member)
    if isinstance(result, scm.Result):
        result.summary()
        result.report().save(tmp_path / "page.html")


def test_every_name_that_a_pickle_can_hold_is_found():
    lost = []
    for line in objects.NAMES.read_text(encoding="utf-8").splitlines():
        try:
            objects.find(*line.split())
        except (ImportError, AttributeError):
            lost.append(line)
    assert not lost, f"Say in scm/moved.toml where these went: {lost}"
