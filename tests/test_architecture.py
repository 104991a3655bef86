import ast
import subprocess
import sys
import tomllib
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("scm", "audits", "scenarios")
STAGES = {
    "table": ("scm.columns", "audits.tables"),
    "design": ("audits.inference.design",),
    "policy": ("scm.policy",),
    "estimator": ("audits.opm.learning", "audits.opm.estimation"),
    "checks": ("audits.checks", "audits.*.checks"),
    "result": ("audits.result", "audits.opm.result"),
    "view": ("audits.*.view", "scm.report.page"),
}
VIEWS = ("view", "views", "page", "plots", "wording", "brief")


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
    assert ("numpy" in loaded) is module.startswith("scm")


def test_the_source_imports_no_module_by_a_former_path():
    paths = modules(ROOT)
    former = set(tomllib.loads((ROOT / "scm" / "moved.toml").read_text(encoding="utf-8"))["modules"]) - set(paths)
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not former & {node.module, *(f"{node.module}.{each.name}" for each in node.names)}, name


def audits_of(module):
    """The audits that a module serves. Both that of sets and that of deferral read `answers`."""
    if not module.startswith("audits."):
        return []
    folder = module.split(".")[1]
    return ["prediction_sets", "deferral"] if folder == "answers" else [folder]


def names_for_one_audit(root=ROOT):
    """The functions and classes of inference that fewer than two audits reach, directly or through others of them."""
    uses = nx.DiGraph()
    defined = set()
    for module, path in modules(root).items():
        tree = ast.parse(path.read_text(encoding="utf-8"))
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        known = {each.asname or each.name: f"{node.module}.{each.name}" for node in imports for each in node.names}
        if not module.startswith("audits.inference."):
            dotted = [ast.unparse(node).partition(".") for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
            names = [*known.values(), *(f"{known[first]}.{rest}" for first, _, rest in dotted if first in known)]
            uses.add_edges_from((audit, name) for audit in audits_of(module) for name in names)
            continue
        own = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        known |= {node.name: f"{module}.{node.name}" for node in own}
        for node in own:
            defined.add(known[node.name])
            read = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            uses.add_edges_from((known[node.name], known[name]) for name in read & set(known))
    uses.add_nodes_from(defined)
    return {name for name in defined if len(nx.ancestors(uses, name) - defined) < 2}


def test_inference_holds_only_what_two_audits_use():
    assert names_for_one_audit() == set()


def test_a_function_that_one_audit_reaches_through_another_is_found(tmp_path):
    (tmp_path / "audits" / "inference").mkdir(parents=True)
    (tmp_path / "audits" / "inference" / "sums.py").write_text(
        "def both(): return inner()\ndef inner(): pass\ndef own(): return hidden()\ndef hidden(): pass\n"
    )
    (tmp_path / "audits" / "one.py").write_text("from audits.inference.sums import both, own\n")
    (tmp_path / "audits" / "two.py").write_text("from audits.inference import sums\nsums.both()\n")
    assert names_for_one_audit(tmp_path) == {"audits.inference.sums.own", "audits.inference.sums.hidden"}


def stage_of(module):
    for place, patterns in enumerate(STAGES.values()):
        if any(fnmatch(f"{module}.", f"{pattern}.*") for pattern in patterns):
            return place
    return None


def test_no_stage_imports_a_later_one():
    stages = {module: stage_of(module) for module in import_graph()}
    assert set(stages.values()) == {None, *range(len(STAGES))}
    for source, target in import_graph().edges:
        if stages[source] is not None and stages[target] is not None:
            assert stages[target] <= stages[source], (source, target)


def test_tables_know_nothing_of_what_is_done_with_them():
    for source, target in import_graph().edges:
        if stage_of(source) == 0:
            assert stage_of(target) == 0 or target in ("scm.errors", "scm.moved"), (source, target)
