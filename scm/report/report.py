"""A view that can show itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scm.report.parts import View
from scm.report.text import render_text


@dataclass(frozen=True, repr=False)
class Report(View):
    """What a result says, as text or as an offline page.

    The `answer` answers the `title` and says how large the finding is. It stands with the `brief` in a box that `tone`
    colours, and `warnings` stand right under it. `assumptions` close both the text and the page. `notes` on how the
    input was read are on the page only. The page explains each of `terms` where it is first used, beside those of the
    shared glossary. A command fills in `origin`.
    """

    def text(self) -> str:
        """The summary for a terminal."""
        return render_text(self)

    def html(self, reword: Callable[[str], str] = str) -> str:
        """The whole page, with its pictures inside and all text escaped. Each sentence passes through `reword`."""
        from scm.report.page import render_page

        return render_page(self, reword=reword)

    def save(self, path: str | Path) -> Path:
        """Write the page."""
        from scm.report.files import write_file

        return write_file(path, self.html())

    def __repr__(self) -> str:
        return f"Report({self.title!r}): save(path) writes it"
