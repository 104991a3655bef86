"""Archives of pickles that a release wrote, each beside what that release said of it."""

import io
import json
import pickle
import runpy
import zipfile
from pathlib import Path

import numpy as np
import own_code
import pandas as pd
from scipy import stats
from sklearn.pipeline import Pipeline

STORED = Path(__file__).resolve().parent
pins = runpy.run_path(str(STORED.parents[1] / "pins.py"))


class _Portable(pickle.Pickler):
    """The product's objects are written as `pickle` writes them, and those of libraries as calls of public names.

    A library's own pickles do not load in its earlier versions, on which the tests run too.
    """

    def reducer_override(self, value):
        if isinstance(value, pd.DataFrame):
            return pd.DataFrame, ({name: value[name].array for name in value}, value.index)
        if isinstance(value, pd.Series):
            return pd.Series, (value.array, value.index, value.dtype, value.name)
        if isinstance(value, pd.RangeIndex):
            return pd.RangeIndex, (value.start, value.stop, value.step, None, False, value.name)
        if isinstance(value, pd.MultiIndex):
            return pd.MultiIndex, (list(value.levels), list(value.codes), None, list(value.names))
        if isinstance(value, pd.Index):
            return pd.Index, (value.array, value.dtype, False, value.name)
        if isinstance(value, pd.Categorical):
            return pd.Categorical, (value.tolist(), value.categories, value.ordered)
        if isinstance(value, pd.arrays.NumpyExtensionArray):
            return np.asarray, (value.to_numpy(),)
        if isinstance(value, pd.api.extensions.ExtensionArray):
            return pd.array, (value.tolist(), value.dtype)
        if isinstance(value, pd.CategoricalDtype):
            return pd.CategoricalDtype, (value.categories, value.ordered)
        if isinstance(value, pd.StringDtype):
            return own_code.text_dtype, ()
        if isinstance(value, Path):
            return Path, (value.as_posix(),)
        if isinstance(getattr(value, "dist", None), stats.rv_continuous):
            return own_code.distribution, (value.dist.name, *value.args)
        if isinstance(value, Pipeline):
            return Pipeline, (value.steps,)
        return NotImplemented


def dumps(value):
    written = io.BytesIO()
    _Portable(written, protocol=4).dump(value)
    return written.getvalue()


def write(archive, files):
    """`files` holds bytes, or else values to write as JSON."""
    with zipfile.ZipFile(STORED / archive, "w") as stored:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else json.dumps(content, indent=0).encode()
            stored.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)


def read(archive, name):
    with zipfile.ZipFile(STORED / archive) as stored:
        return json.loads(stored.read(name)) if name.endswith(".json") else stored.read(name)


def names(archive):
    with zipfile.ZipFile(STORED / archive) as stored:
        return [name.removesuffix(".pickle") for name in stored.namelist() if name.endswith(".pickle")]


def differences(old, today):
    """A line for each figure of `old` that `today` lacks, or gives another value."""
    held = {path[:end] for path in today for end, letter in enumerate(f"{path}/") if letter == "/"}
    return [
        f"{path}: {value} is now {today.get(path, 'absent')}"
        for path, value in old.items()
        if not (path in held if value == "..." else pins["agrees"](today.get(path, "absent"), value))
    ]
