import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|toml|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(text):
    return [
        shlex.split(line, comments=True)[1:]
        for line in text.replace("\\\n", " ").splitlines()
        if line.startswith("causal-harm ")
    ]


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def uses_econml(text):
    return "from econml" in text


def needs_data(arguments):
    return any(each == "data" or each.startswith("data/") for each in arguments)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_every_example_runs(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, text in blocks(page):
        if named := re.match(r"# (\w+\.(?:py|toml))\n", text):
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "python" and not uses_econml(text):
            exec(compile(text, page.name, "exec"), namespace)
        for arguments in commands(text):
            if not needs_data(arguments):
                done = cli(*arguments)
                assert done.code == 0, done.err


def test_econml_goes_from_a_world_to_a_figure_in_under_25_lines(tmp_path, monkeypatch):
    (text,) = [text for page in PAGES for _, text in blocks(page) if uses_econml(text)]
    assert len(text.splitlines()) < 25
    pytest.importorskip("econml", reason="econml is not installed: pip install '.[guide]'")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    exec(text, namespace)
    study = namespace["study"]
    assert not study.errors
    assert Path("rmse.png").is_file()
    assert study.measure("dml", "rmse", hidden=0.0, n=1600).value == pytest.approx(0.5, abs=0.05)
    assert study.measure("dml", "bias", hidden=2.0, n=1600).high < -1


@pytest.mark.parametrize(
    "arguments",
    [each for page in PAGES for _, text in blocks(page) for each in commands(text) if needs_data(each)],
    ids=lambda arguments: " ".join(arguments[:2]),
)
def test_every_example_on_public_data_runs(arguments, cli, public_data, tmp_path, monkeypatch, request):
    if arguments[:2] == ["reproduce", "sets"]:
        request.getfixturevalue("undrawn")  # test_pages.py draws these figures.
    monkeypatch.chdir(tmp_path)
    done = cli(*(public_data(each[5:]) if needs_data([each]) else each for each in arguments))
    assert done.code == 0, done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_references_are_those_of_the_code(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    for page, write in runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / page).read_text(encoding="utf-8") == write(), "Run `make docs`."


def test_the_readme_shows_the_real_output(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (ROOT / "README.md").read_text(encoding="utf-8").replace("\\\n", " ")
    line, shown = re.search(r"^\$ causal-harm (audit .*?)\n(.*?)^```", readme, re.MULTILINE | re.DOTALL).groups()
    assert cli("examples", ".").code == 0
    opening = shown.removesuffix("...\n").split()
    assert "What to do:" in shown
    assert cli(*shlex.split(line)).out.split()[: len(opening)] == opening


def test_the_citation_has_the_version_of_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert f"version: {version}" in (ROOT / "CITATION.cff").read_text(encoding="utf-8").splitlines()


def test_the_pictures_stay_small():
    assert sum(each.stat().st_size for each in (ROOT / "docs").rglob("*.png")) < 1_000_000
