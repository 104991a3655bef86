"""L2LoRe's time a row beside lore-sa's, with the same fitted classifier, rows and kind of generator.

    uv run --isolated --with lore-sa==1.1.3 python benchmarks/abstention_speed.py [DATA_SET ...]

lore-sa explains one row a call, and gets the first few of the rows that L2LoRe explains in one call. It draws
its default of 1,000 neighbours; L2LoRe is timed at its own default and at 1,000. This takes about four minutes.
"""

import importlib.util
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from abstention import FOLDER
from measure import report, seconds
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from threadpoolctl import threadpool_limits

from audits.abstention import L2LoRe
from scenarios.papers.l2lore import DATA_SETS, find_data_sets

NEIGHBOURS = 1000
OUR_ROWS = 64
RIVAL_ROWS = {"random": 3, "genetic": 1}


def compare(name: str, table: pd.DataFrame) -> None:
    from lore_sa.bbox.sklearn_classifier_bbox import sklearnBBox
    from lore_sa.dataset import TabularDataset
    from lore_sa.lore import TabularGeneticGeneratorLore, TabularRandomGeneratorLore

    target = DATA_SETS[name].target
    text = [*table.select_dtypes(exclude="number"), *DATA_SETS[name].categorical, target]
    table = table.astype(dict.fromkeys(text, str)).astype(dict.fromkeys(text, object)).sample(frac=1, random_state=0)
    known, new = table.iloc[OUR_ROWS:], table.iloc[:OUR_ROWS].drop(columns=target)
    features, labels = known.drop(columns=target), known[target]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    places = [place for place, column in enumerate(features) if column in text]
    classifier = make_pipeline(
        make_column_transformer((encoder, places), remainder="passthrough"),
        HistGradientBoostingClassifier(max_depth=3, l2_regularization=1.0, early_stopping=False, random_state=0),
    ).fit(features.to_numpy(), labels)  # lore-sa passes arrays
    for generator, kind in (("random", TabularRandomGeneratorLore), ("genetic", TabularGeneticGeneratorLore)):
        rival = kind(sklearnBBox(classifier), TabularDataset(known.copy(), class_name=target))
        usual = L2LoRe(classifier, prefit=True, generator=generator, max_tuning_rows=10)
        models = [usual, clone(usual).set_params(neighbours=NEIGHBOURS)]
        rows = new.to_numpy()[: RIVAL_ROWS[generator]]
        theirs, *ours = seconds(
            lambda rival=rival, rows=rows: [rival.explain(row, num_instances=NEIGHBOURS) for row in rows],
            *(partial(model.fit(features, labels).explain, new) for model in models),
            repeats=3 if generator == "random" else 1,
        )
        for model, own in zip(models, ours, strict=True):
            slow, quick = 1000 * theirs / len(rows), 1000 * own / OUR_ROWS
            what = f"{name}, {generator}: lore-sa {slow:,.0f} ms / L2LoRe({model.neighbours:,}) {quick:.0f} ms"
            report(what, slow / quick, at_least=30)


def main() -> None:
    files = find_data_sets(FOLDER)
    if importlib.util.find_spec("lore_sa") is None or not files:
        print(f"Skipped: this needs lore-sa 1.1.3 (see the head of this script) and the data sets in {FOLDER}.")
        return
    warnings.simplefilter("ignore")
    np.random.seed(0)  # noqa: NPY002  (lore-sa draws from the global generator)
    with threadpool_limits(1):
        for name in sys.argv[1:] or files:
            compare(name, pd.read_csv(files[name]))


if __name__ == "__main__":
    main()
