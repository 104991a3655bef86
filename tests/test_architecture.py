import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imported(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_imports_run_one_way():
    assert not {"audits", "scenarios"} & set(imported("scm"))
    assert "scenarios" not in set(imported("audits"))
    assert {"audits", "scm"} <= set(imported("scenarios"))


@pytest.mark.parametrize("module", ["scm", "scm.prediction_sets", "scenarios.cli.main"])
def test_starting_up_loads_no_heavy_library(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert not {"pandas", "matplotlib", "pgmpy", "scipy", "sklearn", "networkx", "pydantic"} & set(loaded)
