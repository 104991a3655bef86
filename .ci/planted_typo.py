"""`make lint` fails unless mypy refuses each misspelling here, since an ignore that is not needed is an error."""

import networkx as nx
import pandas as pd
from scipy import special

frame = pd.DataFrame({"age": [40]})
pd.read_cvs("trial.csv")  # type: ignore[attr-defined]
special.betaincinverse(1, 1, 0.5)  # type: ignore[attr-defined]
nx.topological_srot(nx.DiGraph())  # type: ignore[attr-defined]
frame.sort_valeus("age")  # type: ignore[operator]
