import ast
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("scm", "audits", "scenarios")
VIEWS = ("view", "views", "page", "plots", "wording")


def modules(root):
    found = {}
    for package in PACKAGES:
        for path in (root / package).rglob("*.py"):
            found[".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")] = path
    return found


@cache
def import_graph(root=ROOT):
    """Who imports whom, counting imports inside functions and those for types."""
    paths = modules(root)
    graph = nx.DiGraph()
    graph.add_nodes_from(paths)
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph.add_edges_from((name, each.name) for each in node.names if each.name in paths)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{name} has a relative import"
                for each in node.names:
                    submodule = f"{node.module}.{each.name}"
                    graph.add_edges_from((name, module) for module in (node.module, submodule) if module in paths)
    return graph


def circles(graph):
    return [sorted(each) for each in nx.strongly_connected_components(graph) if len(each) > 1]


def is_view(module):
    return any(part.split("_")[-1] in VIEWS for part in module.split("."))


def test_imports_run_one_way():
    between = {(source.split(".")[0], target.split(".")[0]) for source, target in import_graph().edges}
    assert {pair for pair in between if len(set(pair)) == 2} == {
        ("audits", "scm"),
        ("scenarios", "audits"),
        ("scenarios", "scm"),
    }


def test_the_only_import_circle_is_that_of_the_models_convenience_methods():
    graph = import_graph().copy()
    for target in list(graph.successors("scm.model")):
        if nx.has_path(graph, target, "scm.model"):
            graph.remove_edge("scm.model", target)
    assert circles(graph) == []


def test_a_circle_through_a_function_is_found(tmp_path):
    (tmp_path / "audits").mkdir()
    (tmp_path / "audits" / "one.py").write_text("import audits.two\n")
    (tmp_path / "audits" / "two.py").write_text("def late():\n    from audits import one\n")
    assert circles(import_graph(tmp_path)) == [["audits.one", "audits.two"]]


def test_only_views_and_packages_import_a_view_in_audits():
    paths = modules(ROOT)
    for source, target in import_graph().edges:
        if source.startswith("audits.") and is_view(target) and not is_view(source):
            assert paths[source].name == "__init__.py", (source, target)


def test_inference_knows_no_audit_and_no_view():
    for source, target in import_graph().edges:
        if source.startswith("audits.inference"):
            assert target.startswith(("audits.inference", "scm.")), (source, target)
            assert not target.startswith("scm.report") or target == "scm.report.numbers", (source, target)


@pytest.mark.parametrize("module", ["scm", "scm.prediction_sets", "scenarios.cli.main"])
def test_starting_up_loads_no_heavy_library(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert not {"pandas", "matplotlib", "pgmpy", "scipy", "sklearn", "networkx", "pydantic"} & set(loaded)


def test_the_source_imports_no_module_by_a_former_path():
    paths = modules(ROOT)
    former = set(tomllib.loads((ROOT / "scm" / "moved.toml").read_text(encoding="utf-8"))["modules"]) - set(paths)
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not former & {node.module, *(f"{node.module}.{each.name}" for each in node.names)}, name
