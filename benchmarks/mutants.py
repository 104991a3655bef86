"""Do the tests notice a fault in the statistics? It plants a seeded sample of Cosmic Ray's mutants, one at a time.

All work is on a copy of the tree. The tests first run unmutated, which shows that they pass, what each costs and which
lines it runs. Each mutant then meets the tests that run its line, in a fork that has the heavy libraries loaded.
Every limit is on CPU time, so a busy machine catches no mutant. It needs `fork`, which Windows lacks.
"""

import argparse
import difflib
import gc
import importlib
import json
import os
import pkgutil
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import coverage
import pytest
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.provider import OperatorProvider
from measure import report

ROOT = Path(__file__).resolve().parents[1]
MODULES = """
    inference/**/*.py
    opm/estimation/*.py opm/margin.py opm/logs/periods.py
    rollout/imputation.py rollout/jackknife.py rollout/series.py rollout/comparison.py rollout/timeline.py
    rollout/overruling.py
    graph/constraints.py graph/estimator.py graph/partial.py graph/changes.py graph/weights.py
    advice/effects.py advice/bounds.py advice/showing.py
    prediction_sets/curves.py prediction_sets/certify.py prediction_sets/summed.py prediction_sets/entries.py
    prediction_sets/accuracy.py prediction_sets/accuracy_bounds.py prediction_sets/similar.py
    prediction_sets/evaluation.py prediction_sets/experiment/bounds.py prediction_sets/experiment/monotonicity.py
    deferral/curves.py
    abstention/policy.py abstention/comparison.py
    cutoff/sample.py cutoff/bandwidth.py cutoff/estimator.py cutoff/jumps.py cutoff/covariates.py
    cutoff/scatter.py
    deployment/limits.py deployment/hold_out/comparisons.py deployment/hold_out/evidence.py
    deployment/hold_out/outcome_range.py
"""
"""Under `audits`: inference, and the modules that turn data into estimates, bounds or certificates."""
PRELOADED = """
    hypothesis.strategies lifelines matplotlib.pyplot networkx pandas polars pyarrow.csv scipy.optimize scipy.stats
    sklearn.ensemble sklearn.linear_model sklearn.metrics sklearn.tree statsmodels.api
"""
PYTEST = ["-q", "--tb=line", "-p", "no:cacheprovider", "-p", "pytest_timeout", "--timeout=0"]
TARGET = 90
SLOWEST_DIRECT = 5.0
SLOWEST_OTHER = 0.5
"""A test that needs more CPU seconds is left out, which can only lower the score. Direct ones may take longer."""
ROUNDS = (0.3, 2.0, 6.0)
"""A mutant's tests run in rounds, until they have cost this many CPU seconds. One that outlasts the last survives."""
ENDLESS = 60
"""A round that takes this many CPU seconds is in a loop."""
MEMORY = 8 << 30
WITNESS = Path("witness.txt")
ON_BITS = {"BitOr", "BitAnd", "BitXor", "LShift", "RShift"}
OPERATORS = OperatorProvider()


@dataclass(frozen=True, order=True)
class Mutant:
    path: Path
    line: int
    operator: str
    occurrence: int

    @property
    def is_blunt(self) -> bool:
        """Swaps such as `>>` for `*` fail on any float, so they flatter the score."""
        kind, *pair = self.operator.split("_")
        return kind == "ReplaceBinaryOperator" and (pair[0] in ON_BITS) != (pair[1] in ON_BITS)


def mutants_of(path: Path) -> Iterator[Mutant]:
    nodes = list(ast_nodes(get_ast(path.read_text())))
    for name in sorted(OPERATORS):
        if OPERATORS[name].arguments():
            continue
        operator = OPERATORS[name]()
        places = [(node, start) for node in nodes for start, _ in operator.mutation_positions(node)]
        for occurrence, (node, (line, _)) in enumerate(places):
            # Cosmic Ray takes the bare `*` of a signature for a product.
            if node.parent.type != "parameters" and not is_annotation_or_message(node):
                yield Mutant(path, line, name, occurrence)


def is_annotation_or_message(node) -> bool:
    while node.parent is not None:
        before = node.get_previous_sibling()
        if node.type in ("fstring", "raise_stmt") or before == "->":
            return True
        if before == ":" and node.parent.type in ("tfpdef", "annassign"):
            return True
        node = node.parent
    return False


def is_direct(test: str, module: Path) -> bool:
    """Whether the test's file is named after the module."""
    return module.stem in Path(file_of(test)).stem


def file_of(test: str) -> str:
    return test.partition("::")[0]


def forked(job: Callable[[], int]) -> int:
    """The exit code of a job in a process of its own, or minus the signal that ended it."""
    sys.stdout.flush()
    child = os.fork()
    if not child:
        code = pytest.ExitCode.INTERNAL_ERROR
        try:
            code = job()
            sys.stdout.flush()
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def too_slow(*_: object) -> None:
    pytest.skip("Too slow to run for each mutant")


class Survey:
    """A plugin of pytest that notes the cost and the lines of each test. Tests share the lines of their fixtures."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.coverage = coverage.Coverage(include=[str(path) for path in paths], config_file=False)
        self.costs: dict[str, float] = {}

    def run(self, tests: list[str]) -> int:
        signal.signal(signal.SIGPROF, too_slow)
        self.coverage.start()
        code = pytest.main([*PYTEST, "-rfE", "--disable-warnings", *tests], plugins=[self])
        self.coverage.stop()
        self.coverage.save()
        Path("costs.json").write_text(json.dumps(self.costs))
        return code

    @contextmanager
    def watching(self, context: str) -> Iterator[None]:
        self.coverage.switch_context(context)
        direct = any(is_direct(context, path) for path in self.paths)
        signal.setitimer(signal.ITIMER_PROF, SLOWEST_DIRECT if direct else SLOWEST_OTHER)
        try:
            yield
        finally:
            # A library may swallow the interruption, or turn it into an error of its own.
            seconds_left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
            if not seconds_left:
                too_slow()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item):
        with self.watching(file_of(item.nodeid)):
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        start = time.process_time()
        with self.watching(item.nodeid):
            yield
        # A test that failed or was skipped does not get this far, so no mutant meets it.
        self.costs[item.nodeid] = time.process_time() - start + 0.005


def rounds_for(mutant: Mutant, costs: dict[str, float], lines: coverage.CoverageData) -> list[tuple[str, ...]]:
    """The tests that run the mutant's line: first the direct ones, and then the cheapest."""
    by_line = lines.contexts_by_lineno(str(mutant.path.resolve()))
    contexts = set(by_line.get(mutant.line, [""]))
    if "" in contexts:
        # A constant, a default or a decorator runs on import, so any test of the module may depend on it.
        contexts = set().union(*by_line.values())
    tests = [test for test in costs if test in contexts or file_of(test) in contexts]
    tests.sort(key=lambda test: (not is_direct(test, mutant.path), test not in contexts, costs[test]))
    rounds: list[list[str]] = [[] for _ in ROUNDS]
    spent = 0.0
    for test in tests:
        if spent < ROUNDS[-1]:
            rounds[sum(spent >= limit for limit in ROUNDS)].append(test)
        spent += costs[test]
    return [tuple(sorted(each, key=file_of)) for each in rounds if each]


class Witness:
    """A plugin of pytest that runs these `tests` in order, and leaves the name of the last that started."""

    def __init__(self, tests: tuple[str, ...]) -> None:
        self.tests = tests

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A mutated constant can rename a test that has it as a parameter. That test is left out, and is no catch."""
        found = {item.nodeid: item for item in items}
        items[:] = [found[test] for test in self.tests if test in found]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        WITNESS.write_text(nodeid)


def run_quietly(tests: tuple[str, ...]) -> int:
    resource.setrlimit(resource.RLIMIT_CPU, (ENDLESS, ENDLESS + 5))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    code = pytest.main([*PYTEST, "-x", "--tb=no", *dict.fromkeys(map(file_of, tests))], plugins=[Witness(tests)])
    return pytest.ExitCode.OK if code == pytest.ExitCode.NO_TESTS_COLLECTED else code


@cache
def pass_unmutated(tests: tuple[str, ...]) -> bool:
    return forked(partial(run_quietly, tests)) == pytest.ExitCode.OK


def write_module(path: Path, source: str) -> None:
    path.write_text(source)
    # Python would trust the old bytecode of a file with the same size and second.
    Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


def run_mutated(path: Path, mutated: str, tests: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    """The exit code of the tests with this source in the module, and the tests up to the one that ended the run."""
    original = path.read_text()
    WITNESS.write_text("")
    write_module(path, mutated)
    code = forked(partial(run_quietly, tests))
    write_module(path, original)
    witness = WITNESS.read_text()
    return code, tests[: tests.index(witness) + 1] if witness else tests


def fate(mutant: Mutant, rounds: list[tuple[str, ...]]) -> str:
    """A mutant is caught only if the same tests, in the same order, pass without it and fail twice with it."""
    original = mutant.path.read_text()
    mutated = mutate_code(original, OPERATORS[mutant.operator](), mutant.occurrence)
    for tests in rounds:
        code, started = run_mutated(mutant.path, mutated, tests)
        if not code:
            continue
        is_repeated = code == -signal.SIGXCPU or run_mutated(mutant.path, mutated, started) == (code, started)
        if is_repeated and pass_unmutated(started):
            return {pytest.ExitCode.TESTS_FAILED: "failed a test", -signal.SIGXCPU: "never ended"}.get(code, "crashed")
        print(f"{started[-1]} fails by chance or by its order, so it catches nothing.")
    changes = list(difflib.unified_diff(original.splitlines(), mutated.splitlines(), n=0, lineterm=""))[3:]
    print(f"{mutant.path}:{mutant.line} survived {sum(map(len, rounds))} tests", *changes, sep="\n", flush=True)
    return "survived"


def preload() -> None:
    """Import what no mutant changes, so that each fork starts with it."""
    for name in PRELOADED.split():
        importlib.import_module(name)
    for module in pkgutil.walk_packages(["scm"], "scm."):
        importlib.import_module(module.name)
    gc.freeze()


def measure(patterns: list[str], tests: list[str] | None, size: int, seed: int) -> bool:
    matches = {pattern: sorted(Path("audits").glob(pattern)) for pattern in patterns}
    if not all(matches.values()):
        sys.exit(f"No module matches {[pattern for pattern in patterns if not matches[pattern]]}.")
    paths = sorted(set().union(*matches.values()))
    population = [mutant for path in paths for mutant in mutants_of(path)]
    if not population:
        sys.exit("These modules have no mutants.")
    random.Random(seed).shuffle(population)
    sample = population[:size]
    subtle = [mutant for mutant in population if not mutant.is_blunt][:size]
    tests = tests or sorted({f"tests/audits/{path.parts[1]}" for path in paths})
    preload()
    unmutated = forked(lambda: Survey(paths).run(tests))
    if unmutated not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit("The unmutated tests did not run.")
    costs = json.loads(Path("costs.json").read_text())
    lines = coverage.CoverageData()
    lines.read()
    fates = {mutant: fate(mutant, rounds_for(mutant, costs, lines)) for mutant in sorted({*sample, *subtle})}

    def caught(mutants: list[Mutant]) -> float:
        return 100 * sum(fates[mutant] != "survived" for mutant in mutants) / len(mutants)

    print(f"Seed {seed}: {len(sample)} of {len(population):,} mutants in {len(paths)} modules, {len(costs):,} tests")
    print(", ".join(f"{count} {what}" for what, count in Counter(map(fates.get, sample)).most_common()))
    report("Mutants caught, in percent", caught(sample), at_least=TARGET)
    report(f"The same for {len(subtle)} that do not swap arithmetic and bitwise operators", caught(subtle))
    report("CPU minutes", sum(os.times()[:4]) / 60)
    if unmutated:
        print("Some tests fail with no mutant. They are listed above, and were left out.")
    return caught(sample) >= TARGET and not unmutated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=13)
    parser.add_argument("--size", type=int, default=300, help="how many mutants to draw")
    parser.add_argument("--modules", nargs="+", default=MODULES.split(), help="patterns under audits/")
    parser.add_argument("--tests", nargs="+", help="files or folders; by default those of the modules' audits")
    options = parser.parse_args()
    if options.size < 1:
        parser.error("--size must be at least 1")
    with tempfile.TemporaryDirectory() as copy:
        for folder in ("scm", "audits", "scenarios", "tests", "benchmarks"):
            shutil.copytree(ROOT / folder, Path(copy, folder))
        shutil.copy(ROOT / "pyproject.toml", copy)
        os.chdir(copy)
        sys.path.insert(0, copy)
        sys.dont_write_bytecode = False
        # Without the public data, the same tests run on every machine.
        os.environ.update(PYTHONPATH=copy, CAUSAL_HARM_DATA=str(Path(copy, "data")), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="Agg")
        passed = measure(options.modules, options.tests, options.size, options.seed)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
