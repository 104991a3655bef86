"""Text on a terminal. Standard output holds the answer alone; notes go to standard error."""

import re
import shutil
import sys
import textwrap

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str, *, aside: bool = False) -> None:
    """Print text as text: no markup is read, control characters are shown, and a terminal gets prose wrapped."""
    stream = sys.stderr if aside else sys.stdout
    lines = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text).split("\n")
    if stream.isatty():
        width = min(shutil.get_terminal_size().columns, 110)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [line if line.startswith(" ") else wrapper.fill(line) for line in lines]
    encoding = stream.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding), file=stream)
