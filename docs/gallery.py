"""The gallery: each audit is run on the simulated examples, and shown by parts of the report that it wrote."""

import base64
import contextlib
import io
import re
import shlex
from dataclasses import dataclass
from html import escape
from pathlib import Path

from bs4 import BeautifulSoup

from scenarios.cli.main import main
from scenarios.examples import COMMANDS, DEPLOYMENT, write_examples

INTRODUCTION = (
    "Each entry was made by running its command on the files that `causal-harm examples .` writes. **All of these data"
    " are simulated**, so no answer here is about real people."
)
LETTERS_IN_COMMAND = 100


@dataclass(frozen=True)
class Entry:
    """What is written by hand about an audit. Its question, answer and plot come from its report.

    Attributes:
        slug: The name of its page, its report and its pictures.
        heading: Its name in the navigation.
        story: What the simulated file holds.
        starts: How its command starts, among those of `scenarios.examples`.
        method: The page on its method.
        flags: What is added to that command.
        plot: Which of the report's plots is shown, counted from 0.
        needs: The policy file that an earlier command must save.
    """

    slug: str
    heading: str
    story: str
    starts: str
    method: str
    flags: str = ""
    plot: int = 0
    needs: str | None = None

    def commands(self) -> list[str]:
        """The commands to run in turn, without the program's name. The last one writes the report."""
        saving = [each for each in DEPLOYMENT if f"--save {self.needs}" in each]
        command = next(each for each in (*COMMANDS, *DEPLOYMENT) if each.startswith(self.starts))
        return [*saving, f"{command} {self.flags} --report {self.slug}.html"]


SURVIVAL = "--name survived=survival --name 'score=predicted chance of survival'"
ENTRIES = (
    Entry(
        "opm",
        "Treating by a score",
        "A hospital treats everyone, and plans to treat only those with a good outlook. It has a randomised trial.",
        "audit opm trial.csv",
        "methods/opm.md",
        f"{SURVIVAL} --title 'Treating only those with a good outlook (simulated trial)'",
        plot=1,
    ),
    Entry(
        "logs",
        "Before and after a score",
        "A hospital has records from before and after a score came to decide who is treated.",
        "audit logs",
        "methods/opm.md#after-deployment",
        f"{SURVIVAL} --title 'Survival since the score was deployed (simulated records)'",
    ),
    Entry(
        "cutoff",
        "A threshold in use",
        "A hospital treats most patients whose risk score is above 60.",
        "audit cutoff",
        "methods/cutoff.md",
        "--name died=death --name 'score=risk score' --title 'Treatment above a score of 60 (simulated records)'",
    ),
    Entry(
        "rollout",
        "A staggered rollout",
        "Wards got a model one after another, in random order.",
        "audit rollout rollout.csv",
        "methods/rollout.md",
        "--name died=death --title 'A model brought in ward by ward (simulated records)'",
    ),
    Entry(
        "series",
        "A rollout at one site",
        "One hospital counted falls each month, before and after it got a model.",
        "audit rollout series.csv",
        "methods/rollout.md",
        "--name 'falls=monthly falls' --title 'Falls since the model came (simulated records)'",
    ),
    Entry(
        "decisions",
        "People who may overrule",
        "Judges were shown a model's advice at random hearings. Nobody knows what the detained would have done.",
        "audit rollout hearings.csv",
        "methods/rollout.md#people-who-may-overrule-the-model",
        "--name reoffended=reoffending --name detained=detention --title 'Advice to judges (simulated hearings)'",
    ),
    Entry(
        "graph",
        "Bounds from a graph",
        "In a trial, some did not take what they were assigned. A hidden cause affects both that and survival.",
        "audit graph",
        "methods/graph.md",
        "--name survived=survival --name 'took=taking the drug' --title 'A drug that some did not take (simulated)'",
    ),
    Entry(
        "sets",
        "Prediction sets",
        "A classifier will offer people a short list of labels. Three people have answered each case without it.",
        "audit sets",
        "methods/prediction-sets.md",
        "--title 'Short lists of animals (simulated answers)'",
    ),
    Entry(
        "experiment",
        "Do shorter lists help?",
        "People chose from lists of each length. This tests an assumption behind the audit of prediction sets.",
        "check experiment",
        "methods/monotonicity.md",
        "--title 'Lists of each length (simulated experiment)'",
    ),
    Entry(
        "deferral",
        "Deferral",
        "A classifier will answer when it is confident, and hand the other cases to a person.",
        "audit deferral",
        "methods/deferral.md",
        "--title 'Handing hard cases to a person (simulated answers)'",
    ),
    Entry(
        "advice",
        "Advice",
        "People judged whether cases were fraud, saw a model's advice, and answered again.",
        "audit advice",
        "methods/advice.md",
        "--title 'Advice on fraud (simulated answers)'",
    ),
    Entry(
        "abstention",
        "Abstention",
        "A classifier predicts whether a loan is repaid, and may decline to answer.",
        "audit abstention",
        "methods/abstention.md",
        "--name repaid=repayment --title 'Declining to judge a loan (simulated loans)'",
        plot=1,
    ),
    Entry(
        "monitor-sets",
        "Monitoring sets",
        "A policy of prediction sets was certified and saved. New cases have since got their true labels.",
        "monitor policy.json",
        "guides/deploying.md#monitoring-sets-or-deferral",
        "--title 'Short lists on later cases (simulated)'",
        needs="policy.json",
    ),
    Entry(
        "monitor-treatment",
        "Monitoring a treatment policy",
        "A treatment policy is in use, and one patient in five is held out on usual care.",
        "monitor treatment.json",
        "guides/deploying.md#watching-a-treatment-policy",
        "--name survived=survival --title 'The policy against usual care (simulated patients)'",
        needs="treatment.json",
    ),
)


@dataclass(frozen=True)
class Exhibit:
    """An entry, its `report`, and what that shows. The plot is an SVG picture, both `wide` and `narrow`."""

    entry: Entry
    report: Path
    question: str
    answer: str
    tone: str
    warnings: list[str]
    caption: str
    wide: bytes
    narrow: bytes


def run_all(folder: Path) -> list[Exhibit]:
    """Write the examples into this folder, and run each entry there."""
    write_examples(folder)
    for entry in ENTRIES:
        for command in entry.commands():
            _run(command, folder)
    return [exhibit_of(entry, folder / f"{entry.slug}.html") for entry in ENTRIES]


def _run(command: str, folder: Path) -> None:
    printed = io.StringIO()
    try:
        with contextlib.chdir(folder), contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            main(shlex.split(command))
    except SystemExit as ended:
        if ended.code:
            raise SystemExit(f"causal-harm {command}\nended with {ended.code}:\n{printed.getvalue()}") from None


def exhibit_of(entry: Entry, report: Path) -> Exhibit:
    """Read a report's page."""
    page = BeautifulSoup(report.read_text(encoding="utf-8"), "html.parser")
    for footnote in page.select("sup"):
        footnote.decompose()
    box = page.select_one(".answer")
    figure = page.select("figure")[entry.plot]
    return Exhibit(
        entry,
        report,
        question=(page.select_one(".question") or page.h1).get_text(),
        answer=box.p.get_text(),
        tone=box["class"][-1],
        warnings=[each.get_text() for each in page.select(".warning")],
        caption=figure.figcaption.get_text(),
        wide=base64.b64decode(figure.img["src"].partition(",")[2]),
        narrow=base64.b64decode(figure.source["srcset"].partition(",")[2]),
    )


def console(entry: Entry) -> str:
    """An entry's commands as a block of Markdown. A line breaks only before a flag."""
    lines = []
    for command in entry.commands():
        start, *flags = re.split(r" +(?=--)", command)
        lines.append(f"$ causal-harm {start}")
        for flag in flags:
            if len(f"{lines[-1]} {flag} \\") > LETTERS_IN_COMMAND:
                lines[-1] += " \\"
                lines.append("   ")
            lines[-1] += f" {flag}"
    return "\n".join(["```console", *lines, "```"])


def _literally(text: str) -> str:
    return re.sub(r"[\\`*_<\[\]$~]", r"\\\g<0>", text)


def _blocks(*blocks: str) -> str:
    return "\n\n".join(blocks) + "\n"


def repository_page(exhibits: list[Exhibit]) -> str:
    """The whole gallery as one page of plain Markdown, with pictures in `pictures/`."""
    blocks = ["# Gallery", f"{INTRODUCTION} Written by `make docs`. In the site, each entry has its whole report."]
    for each in exhibits:
        blocks += [
            f"## {each.entry.heading}",
            f"{each.entry.story} **{_literally(each.question)}**",
            console(each.entry),
            "\n>\n".join(f"> {line}" for line in _literally(each.answer).splitlines()),
            *(f"Warning: {_literally(warning)}" for warning in each.warnings),
            f"![The plot of this report](pictures/{each.entry.slug}.png)",
            f"{_literally(each.caption)} See [the method]({each.entry.method}).",
        ]
    return _blocks(*blocks)


def thumbnails(exhibits: list[Exhibit]) -> str:
    """A grid that leads to each entry, for a page at the top of the site."""
    cards = [
        f'<a href="gallery/{each.entry.slug}.html"><img src="gallery/{each.entry.slug}.svg" alt="">'
        f"<strong>{escape(each.entry.heading)}</strong> <span>{escape(each.question)}</span></a>"
        for each in exhibits
    ]
    return "\n".join(['<div class="thumbnails">', *cards, "</div>"])


def site_pages(exhibits: list[Exhibit]) -> dict[str, str]:
    """The grid's page and each entry's page, by path."""
    pages = {f"gallery/{each.entry.slug}.md": _entry_page(each) for each in exhibits}
    navigation = "\n".join(["```{toctree}", ":hidden:", *pages, "```"])
    return pages | {"gallery.md": _blocks("# Gallery", INTRODUCTION, thumbnails(exhibits), navigation)}


def _entry_page(exhibit: Exhibit) -> str:
    entry = exhibit.entry
    warnings = "".join(f'<p class="warning">{escape(each)}</p>' for each in exhibit.warnings)
    return _blocks(
        f"# {entry.heading}",
        f"{entry.story} The data are simulated. **{_literally(exhibit.question)}**",
        console(entry),
        f'<div class="exhibit"><div><p class="answer {exhibit.tone}">{escape(exhibit.answer)}</p>{warnings}</div>\n'
        f'<figure><picture><source media="screen and (max-width: 640px)" srcset="{entry.slug}-narrow.svg">\n'
        f'<img src="{entry.slug}.svg" alt="The plot of this report"></picture>\n'
        f"<figcaption>{escape(exhibit.caption)}</figcaption></figure></div>",
        f'Read <a href="../reports/{entry.slug}.html">the whole report</a>, or [the method](../{entry.method}).'
        " Run `causal-harm examples .` to get the files.",
    )


def site_files(exhibits: list[Exhibit]) -> dict[str, bytes]:
    """The reports and pictures that those pages point to, by path."""
    files = {}
    for each in exhibits:
        files[f"reports/{each.entry.slug}.html"] = each.report.read_bytes()
        files[f"gallery/{each.entry.slug}.svg"] = each.wide
        files[f"gallery/{each.entry.slug}-narrow.svg"] = each.narrow
    return files
