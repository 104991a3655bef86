import importlib
import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import scm

TABLE = tomllib.loads(Path(scm.__file__).with_name("moved.toml").read_text(encoding="utf-8"))


def unpickled(module, name):
    return pickle.loads(f"c{module}\n{name}\n.".encode())


def test_each_former_module_gives_the_names_of_its_new_home():
    for old, new in TABLE["modules"].items():
        home = importlib.import_module(new)
        assert home.__file__, f"{old} leads to {new}, which has moved too"
        names = [name for name, value in vars(home).items() if getattr(value, "__module__", None) == new]
        for name in names:
            if f"{old}:{name}" not in TABLE["names"] and not hasattr(sys.modules.get(f"{old}.{name}"), "__file__"):
                assert unpickled(old, name) is getattr(home, name), (old, name)


def test_each_renamed_class_or_moved_function_loads_by_its_former_name():
    for old, new in TABLE["names"].items():
        home, name = new.split(":")
        assert unpickled(*old.split(":")) is vars(importlib.import_module(home))[name], old


def test_a_name_or_a_module_that_never_was_is_still_an_error():
    with pytest.raises(AttributeError, match="Nothing"):
        unpickled("audits.unaided", "Nothing")
    with pytest.raises(AttributeError, match="Nothing"):
        unpickled("audits.opm.study", "Nothing")
    with pytest.raises(ModuleNotFoundError):
        unpickled("audits.nothing", "UnaidedData")


@pytest.mark.parametrize("former", ["audits.inference.betting", "scenarios.exits", "scm.blocks"])
def test_a_former_path_loads_before_anything_else_is_imported(former):
    subprocess.run([sys.executable, "-c", f"import {former}"], check=True)


@pytest.mark.parametrize(
    ("former", "name", "home"),
    [
        ("scm.opm.model", "OPMModel", "scm.opm.world.model"),
        ("audits.opm.diagnostics", "Fragility", "audits.opm.checks.fragility"),
        ("audits.inference.certificates", "control_risk", "audits.inference.risk_control"),
        ("audits.inference.certificates", "Certificate", "audits"),
    ],
)
def test_importing_everything_from_a_former_path_gives_its_names(former, name, home):
    found = {}
    exec(f"from {former} import *", found)
    assert found[name] is getattr(importlib.import_module(home), name)


def test_an_audit_that_followed_release_2s_recipe_still_certifies():
    certificates = importlib.import_module("audits.inference.certificates")
    steps = certificates.Steps(np.arange(1, 100) / 100, np.ones(99))
    # Nine losses and the new case's are a tenth of 100, and nine steps lie above 0.9.
    assert certificates.control_risk(steps, alpha=0.1, span=(0, 1)).ranges == ((0.9, 1),)
