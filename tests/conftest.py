import io
import json
import os
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

# Workers share the cores, and OpenMP threads that wait for a busy core are very slow.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"

import pytest
from hypothesis import HealthCheck, settings

# The same few examples on every run and machine, however busy it is. A test may ask for more with `@settings`.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("CAUSAL_HARM_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def public_data():
    """`public_data("trials/ist.csv")` is that file's path, or skips the test where the file is absent."""

    def find(name=""):
        if not (DATA / name).exists():
            pytest.skip(f"The public data {name} is not in {DATA}; see docs/data.md")
        return DATA / name

    return find


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium. It lasts for one module, because notebooks and Dask cannot run inside its event loop."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def undrawn(monkeypatch):
    """Leaves pictures blank, for tests of numbers. Drawing a paper's figures takes most of its command's time."""
    from matplotlib.figure import Figure

    blank = io.BytesIO()
    Figure(figsize=(0.1, 0.1)).savefig(blank, format="png")
    monkeypatch.setattr("scm.report.parts.picture", lambda *arguments, **options: blank.getvalue())


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def cli(capsys):
    """`cli("audit", "sets", ...)` runs a command in this process. It has `code`, `out`, `err` and `json`."""
    from scenarios.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        has_json = "--json" in arguments and ended.value.code in (None, 0, 3)
        parsed = json.loads(out, parse_constant=pytest.fail) if has_json else None
        return SimpleNamespace(code=ended.value.code, out=out, err=err, json=parsed)

    return run


@pytest.fixture(scope="session")
def read_page():
    """`read_page(result.report())` has what the page prints and draws. See `page_reader.py`."""
    return runpy.run_path(str(Path(__file__).with_name("page_reader.py")))["PageReader"]
