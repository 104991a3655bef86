"""Describe what release 1 promised: its signatures, its flags, and what each command prints at a seed.

The files in `pinned` were written by running this script with commit 7f6f467 first on the path. They never change.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import re
import shlex
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import typer.main

PINNED = Path(__file__).parent / "pinned"
MOST_ROWS = 12

UNAIDED = "--scores scores.csv --humans answers.csv --id case --label truth --prediction answer"
TRIAL = "trial.csv --treatment arm --outcome alive --good-outcome 1"
CASE = "--p-x 0.5,0.5 --untreated 0.8,0.2 --treated 0.8,0.5 --historic 1,1 --threshold 0.6 --good-outcome 1"
IMAGENET = (
    "--scores data/imagenet16h/classifier_scores.csv.gz --humans data/imagenet16h/human_predictions.csv "
    "--id image_name --label category --prediction participant_classification "
    "--where noise_level=110 --where model_name=vgg19"
)
COMMANDS = {
    "sets": f"audit sets {UNAIDED} --alpha 0.05 --at 0.9 --by site",
    "sets-confidence": f"audit sets {UNAIDED} --alpha 0.1 --confidence 0.9 --predictor aps --severity cat=2",
    "sets-interventional": f"audit sets {UNAIDED} --alpha 0.4 --assume interventional",
    "sets-saps": f"audit sets {UNAIDED} --alpha 0.05 --predictor saps --seed 3",
    "sets-imagenet": f"audit sets {IMAGENET} --alpha 0.01 --at 0.95",
    "deferral": f"audit deferral {UNAIDED} --alpha 0.05 --at 0.6",
    "experiment": "check experiment --scores scores.csv --responses responses.csv --id case --label truth --at 0.9",
    "expert": "check expert fresh --classes 4 --instances 60 --people 40 --seed 3",
    "opm": f"audit opm {TRIAL} --historic all --score risk --treat above --threshold 0.5 --by site --sweep 4",
    "opm-mixed": f"audit opm {TRIAL} --historic usual --score risk --treat below --share 0.4 --sweep 4",
    "opm-features": f"audit opm {TRIAL} --historic none --features age,site --treat above --share 0.5 --sweep 4",
    "logs": f"audit logs {TRIAL} --period period --score risk --treat above --threshold 0.5 --by site",
    "abstention": "audit abstention trial.csv --target arm --ignore alive,period --max-rows 20 --neighbours 100",
    "case": f"opm case {CASE}",
    "enumerate": "opm enumerate --prevalence 0.2,0.5 --search-cases 30 --seed 3",
    "power": f"opm power {CASE} --clusters 6,20 --sizes 50 --trials 300 --seed 3",
    "retrain": f"opm retrain {CASE} --rounds 3 --patients 500 --seed 3",
    "run": "run harmed-minority --replications 3 --out run --seed 3",
    "demo": "demo --out demo",
    "reproduce": "reproduce sets --data data --out papers --splits 2",
}


def write_inputs(folder):
    """Simulated files that owe nothing to the product's own models."""
    rng = np.random.default_rng(7)
    n = 300
    names = np.array(["cat", "dog", "fox", "owl"])
    truth = rng.integers(4, size=n)
    weights = np.exp(rng.normal(size=(n, 4)) + 2 * np.eye(4)[truth])
    scores = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), columns=names).round(8)
    scores = scores.assign(case=range(n), truth=names[truth], site=rng.choice(["north", "south"], n))
    scores.to_csv(folder / "scores.csv", index=False)

    case = np.arange(n).repeat(4)
    answer = np.where(rng.random(case.size) < 0.7, truth[case], rng.integers(4, size=case.size))
    pd.DataFrame({"case": case, "answer": names[answer]}).to_csv(folder / "answers.csv", index=False)

    case = np.arange(n).repeat(8)
    size = np.tile([1, 2, 3, 4], 2 * n)
    rank = (weights > weights[np.arange(n), truth][:, None]).sum(axis=1) + 1
    reward = (rank[case] <= size) & (rng.random(case.size) < 1.1 - size / 10)
    responses = {"case": case, "set": size, "reward": reward, "worker_id": range(case.size)}
    pd.DataFrame(responses).to_csv(folder / "responses.csv", index=False)

    n = 1200
    risk = rng.uniform(0.1, 0.7, n).round(4)
    arm = rng.integers(2, size=n)
    alive = (rng.random(n) < risk + 0.15 * arm).astype(float)
    alive[rng.random(n) < 0.03] = np.nan
    trial = pd.DataFrame({"arm": arm, "alive": alive, "risk": risk, "age": (90 - 50 * risk).round()})
    trial = trial.assign(site=rng.choice(["north", "south"], n), usual=rng.integers(2, size=n))
    trial.assign(period=rng.choice(["before", "after"], n)).to_csv(folder / "trial.csv", index=False)


def arguments(name, data):
    """The words of a command. `data` finds a public file by its name."""
    words = shlex.split(COMMANDS[name])
    return [str(data(word[5:])) if word.split("/")[0] == "data" else word for word in [*words, "--json"]]


def figures(value, path=""):
    """Each leaf of a command's JSON by its path. Only the key of a sentence is held, since words may improve."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from figures(each, f"{path}/{key}")
    elif isinstance(value, list) and value and not all(isinstance(each, str) for each in value):
        for place, each in enumerate(value[:MOST_ROWS]):
            yield from figures(each, f"{path}/{place}")
    elif isinstance(value, list) or (isinstance(value, str) and not re.fullmatch(r"[\w-]{1,24}", value)):
        yield path, "..."
    else:
        yield path, value


def parameters(function):
    """The name, kind and default of each public parameter."""
    described = []
    for each in inspect.signature(function).parameters.values():
        if each.name != "self" and not each.name.startswith("_"):
            default = "required" if each.default is each.empty else re.sub(r" at 0x\w+", "", repr(each.default))
            described.append([each.name, each.kind.name, default])
    return described


def flags():
    """The default of each flag and argument of each command."""
    from scenarios.cli.main import app

    found = {}
    pending = [("", typer.main.get_command(app))]
    while pending:
        path, command = pending.pop()
        pending += [(f"{path} {name}".strip(), each) for name, each in getattr(command, "commands", {}).items()]
        found[path] = {
            word: "required" if each.required else _as_typed(each.default)
            for each in command.params
            for word in each.opts + each.secondary_opts
        }
    return found


def _as_typed(default):
    """A flag that can be repeated holds its default as a list."""
    return ",".join(map(str, default)) if isinstance(default, list | tuple) else str(default)


def signatures(reference):
    """Everything that this API reference lists, and the fields of its classes. A value that is not called has None."""
    found = {}
    for line in reference.splitlines():
        if package := re.match(r"## `([\w.]+)`", line):
            module = importlib.import_module(package[1])
        elif public := re.match(r"- `(\w+)(\(?)", line):
            owner = getattr(module, public[1])
            path = f"{module.__name__}:{public[1]}"
            found[path] = parameters(owner) if public[2] else None
            fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
            found |= {f"{path}.{each.name}": None for each in fields if not each.name.startswith("_")}
        elif member := re.match(r"  - `\.(\w+)(\(?)", line):
            found[f"{path}.{member[1]}"] = parameters(getattr(owner, member[1])) if member[2] else None
    return found


def _pin(name, content):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    (PINNED / f"{name}.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def _pin_release(checkout, data):
    from scenarios.cli.main import main

    _pin("signatures", signatures((checkout / "docs/reference/api.md").read_text(encoding="utf-8")))
    _pin("flags", flags())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs(Path(folder))
        for name in COMMANDS:
            with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
                main(arguments(name, data.joinpath))
            _pin(name, dict(figures(json.loads(printed.getvalue()))))


if __name__ == "__main__":
    import sys

    _pin_release(checkout=Path(sys.argv[1]).resolve(), data=Path(sys.argv[2]).resolve())
