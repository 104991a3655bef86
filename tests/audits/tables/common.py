"""A small trial, the ways to save a table, and the answers that these tests ask of one."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat

from audits.graph import audit_graph
from scm import SCM

TRIAL = pd.DataFrame({"arm": [0] * 20 + [1] * 20, "well": [0] * 14 + [1] * 6 + [0] * 4 + [1] * 16})
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}
LIBRARIES = {
    "pandas": lambda frame: frame,
    "category": lambda frame: frame.astype("category"),
    "arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
    "dict": lambda frame: frame.to_dict("list"),
}


def effect(table, good_outcome=1, **options):
    options |= {"treatment": "arm", "outcome": "well", "good_outcome": good_outcome, "resamples": 0}
    found = audit_graph(table, graph="arm -> well", **options).effect
    return round(found.low, 6), round(found.high, 6)


def fitted_gain(table, good, **options):
    model = SCM.fit("arm -> well", table, coupling="inverse_cdf", **options)
    return model.harm("well", {"arm": 0}, baseline={"arm": 1}, good=good).harmed.value


def fit_alone(name, table, **options):
    return SCM.fit(f"dag {{ {name} }}", table, **options)
