"""The small PNG pictures that the repository keeps of reports and their plots, taken by Chromium."""

import base64
import io
import shutil
from pathlib import Path

from gallery import Exhibit
from PIL import Image
from playwright.sync_api import sync_playwright

WIDTH = 1040
HEIGHT = 800
END_OF_OPENING = (
    "Math.max(...[...document.querySelectorAll('.answer, .warning')].map(each => each.getBoundingClientRect().bottom))"
)


def write_pictures(exhibits: list[Exhibit], docs: Path) -> None:
    """Write the first screen of the first report, and each plot."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        raise SystemExit("The pages were written, but their pictures need Chromium on PATH.")
    (docs / "pictures").mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        tab = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=1.5)
        tab.goto(exhibits[0].report.as_uri())
        opening = {"x": 0, "y": 0, "width": WIDTH, "height": tab.evaluate(END_OF_OPENING) + 12}
        _save(tab.screenshot(clip=opening, full_page=True), docs / "report.png")
        tab = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        for each in exhibits:
            tab.set_content(f'<img src="data:image/svg+xml;base64,{base64.b64encode(each.wide).decode()}">')
            _save(tab.locator("img").screenshot(), docs / "pictures" / f"{each.entry.slug}.png")


def _save(png: bytes, path: Path) -> None:
    """A palette makes the file about a third of the size."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)
