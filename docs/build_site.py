"""Build the manual into `site/`. Any warning, and any link that leads nowhere, fail the build."""

import argparse
import gc
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import api_pages
import gallery
from sphinx.cmd.build import build_main

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
SITE = ROOT / "site"
AS_THEY_ARE = "_files"
"""The folder of the source whose files are copied into the site unchanged."""


def written_pages() -> dict[str, str | bytes]:
    """The pages and pictures of docs/, apart from those of which the site has a fuller form."""
    files: dict[str, str | bytes] = {}
    for path in [*DOCS.rglob("*.md"), *DOCS.rglob("*.png"), *DOCS.rglob("*.svg")]:
        name = path.relative_to(DOCS).as_posix()
        files[name] = _within_site(path.read_text(encoding="utf-8")) if path.suffix == ".md" else path.read_bytes()
    del files["index.md"], files["gallery.md"], files["reference/api.md"]
    files["reference/commands.md"] += flag_index(files["reference/commands.md"])
    return files


def flag_index(commands: str) -> str:
    """Each flag with the commands that take it. Search splits a flag into words, but matches an index's entry whole."""
    takers: dict[str, list[str]] = {}
    for command, rows in re.findall(r"^## `causal-harm (.+)`\n((?:(?!## ).*\n)*)", commands, re.MULTILINE):
        for flag in re.findall(r"^\| `(--[\w-]+)", rows, re.MULTILINE):
            takers.setdefault(flag, []).append(f"[{command}](#causal-harm-{command.replace(' ', '-')})")
    entries = [
        f"```{{eval-rst}}\n.. index:: ! single: {flag}\n```\n\n`{flag}`: {', '.join(links)}\n"
        for flag, links in sorted(takers.items())
    ]
    return "\n".join(["\n## Flags from A to Z\n", *entries])


def _within_site(page: str) -> str:
    """The README is the site's page on getting started, and the API reference is not Markdown there."""
    page = re.sub(r"(\]\((?:\.\./)*)\.\./README\.md", r"\1getting-started.md", page)
    return re.sub(r"(\]\([\w./]*\bapi)\.md\)", r"\1.rst)", page)


def readme_pages(readme: str, contents: str, thumbnails: str) -> dict[str, str]:
    """The home page opens as the README does, and the page on getting started has the rest of it."""
    readme = _within_site(readme.replace("](docs/", "]("))
    title, *blocks = [each for each in readme.split("\n\n") if "](report.png)" not in each]
    start = next(place for place, each in enumerate(blocks) if each.startswith(("#", "```")) or each.endswith(":"))
    rest = re.sub(r"^## Manual\n.*?(?=^## |\Z)", "", "\n\n".join(blocks[start:]), flags=re.MULTILINE | re.DOTALL)
    lists = _within_site(contents[contents.index("\n## ") :])
    home = [
        title,
        *blocks[:start],
        '<a class="first-screen" href="reports/opm.html">'
        '<img src="report.png" alt="The first screen of a report on a simulated trial"></a>',
        re.sub(r"(?<=\n## Gallery\n\n)(.+\n)+", lambda found: f"{found[0]}\n{thumbnails}\n", lists),
        *_navigation(lists),
    ]
    return {"index.md": "\n\n".join(home), "getting-started.md": f"# Getting started\n\n{rest}"}


def _navigation(lists: str) -> list[str]:
    """A part of the sidebar for each heading, with the pages that are listed under it."""
    parts = []
    for section in lists.split("\n## ")[1:]:
        entries = [f"{title} <{path}>" for title, path in re.findall(r"^- \[(.+?)\]\((.+?)\)", section, re.MULTILINE)]
        parts.append("\n".join(["```{toctree}", ":hidden:", f":caption: {section.splitlines()[0]}", *entries, "```"]))
    return parts


def build(files: Mapping[str, str | bytes], site: Path) -> None:
    """Run Sphinx on these files. It prints each warning, with the page and the line."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "docs")
        (source / AS_THEY_ARE).mkdir(parents=True)
        for name, content in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(content.encode() if isinstance(content, str) else content)
        options = ["--quiet", "--fail-on-warning", "--conf-dir", DOCS, "--doctree-dir", Path(folder, "doctrees")]
        if build_main([str(each) for each in (*options, source, site)]):
            raise SystemExit("The site has the faults above.")
        shutil.copytree(source / AS_THEY_ARE, site, dirs_exist_ok=True)
    if faults := broken_links(site):
        raise SystemExit("\n".join(faults))


def broken_links(site: Path) -> list[str]:
    """What the built pages point to and the site lacks. Sphinx checks neither raw HTML nor a page's downloads."""

    @cache
    def anchors(path: str) -> set[str]:
        return {"", *re.findall(r' id="([^"]+)"', Path(path).read_text(encoding="utf-8"))}

    @cache
    def is_there(folder: Path, address: str) -> bool:
        parts = urlsplit(address)
        path = os.path.normpath(folder / unquote(parts.path))
        if not Path(path).is_relative_to(site) or not Path(path).is_file():
            return False
        return not parts.fragment or unquote(parts.fragment) in anchors(path)

    faults = []
    for page in sorted(site.rglob("*.html")):
        found = re.findall(r'<(\w+)[^<>]* (?:href|src|srcset)="(?!data:)([^"]+)"', page.read_text(encoding="utf-8"))
        for tag, address in dict.fromkeys(found):
            if re.match(r"\w+:|//", address):
                if tag != "a":
                    faults.append(f"{page.relative_to(site)} would fetch {address} from the network.")
            elif not is_there(page.parent, page.name + address if address.startswith("#") else address):
                faults.append(f"{page.relative_to(site)} points to {address}, which is not in the site.")
    return faults


def check_gallery(exhibits: list[gallery.Exhibit], committed: Path) -> None:
    """The commands have just been run, so this is the cheap moment to notice that the repository's page is stale."""
    if committed.read_text(encoding="utf-8") != gallery.repository_page(exhibits):
        raise SystemExit(f"{committed} no longer shows what the commands answer. Run `make docs`.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    # Other versions of the libraries may give other digits, so a user's build does not ask.
    parser.add_argument("--check", action="store_true", help="Also fail if the committed docs/gallery.md is stale.")
    options = parser.parse_args()
    gc.set_threshold(200_000)  # Sphinx makes millions of small objects, and searching them for garbage is slow.
    with tempfile.TemporaryDirectory() as folder:
        exhibits = gallery.run_all(Path(folder))
        unchanged = gallery.site_files(exhibits) | {"report.png": (DOCS / "report.png").read_bytes()}
    readme, contents = (path.read_text(encoding="utf-8") for path in (ROOT / "README.md", DOCS / "index.md"))
    files = written_pages() | readme_pages(readme, contents, gallery.thumbnails(exhibits))
    files |= gallery.site_pages(exhibits) | api_pages.site_pages()
    files |= {f"{AS_THEY_ARE}/{name}": content for name, content in unchanged.items()}
    shutil.rmtree(SITE, ignore_errors=True)
    build(files, SITE)
    print(f"Wrote {SITE / 'index.html'}")
    if options.check:
        check_gallery(exhibits, DOCS / "gallery.md")


if __name__ == "__main__":
    main()
