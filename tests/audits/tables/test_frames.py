import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from audits.tables import aligned, as_table, class_matrix
from scm import InputError

SCORES = pd.DataFrame({"dog": [0.1, 0.6, 0.3], "cat": [0.9, 0.4, 0.7]})
LIBRARIES = [pd.DataFrame, pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy(), pa.table]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("spelling", ["{}", "p_{}", "{}_prob", "P({})"])
def test_classes_are_matched_by_name_in_any_library(library, spelling):
    frame = library(SCORES.rename(columns=spelling.format).assign(age=40))
    assert class_matrix(frame, ["cat", "dog"])[0].tolist() == SCORES[["cat", "dog"]].to_numpy().tolist()


def test_only_columns_without_names_go_by_position():
    assert class_matrix(pd.DataFrame([[0.2, 0.8]]), [1, 2])[0].tolist() == [[0.2, 0.8]]
    assert class_matrix(pd.DataFrame([[0.2, 0.8]]), [1, 0])[0].tolist() == [[0.8, 0.2]]
    assert class_matrix(SCORES, ["a", "b"], rename=True)[0].tolist() == SCORES.to_numpy().tolist()
    for classes, rename in ((["a", "b"], False), (["cat", "fox"], True)):
        with pytest.raises(InputError, match="has no column"):
            class_matrix(SCORES, classes, rename=rename)


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]"])
def test_single_precision_is_kept_with_or_without_missing_values(kind):
    values = as_table(pd.DataFrame({"p": [0.1, None]}, dtype=kind)).numbers("p", allow_missing=True)
    np.testing.assert_array_equal(values, np.array([0.1, np.nan], np.float32), strict=True)


def test_a_path_a_dict_and_a_frame_are_the_same_table(tmp_path):
    SCORES.to_csv(tmp_path / "t.csv")
    shuffled = {"dog": SCORES["dog"].set_axis(list("abc")), "cat": SCORES["cat"].set_axis(list("abc"))[::-1]}
    for data in (tmp_path / "t.csv", SCORES.to_dict("list"), shuffled, SCORES.to_records(index=False)):
        assert as_table(data).numbers("cat").tolist() == [0.9, 0.4, 0.7]
    with pytest.raises(InputError, match="must be a data frame"):
        as_table([1, 2])


def test_a_series_follows_the_index_or_the_ids_of_the_rows():
    labels = pd.Series({"c": 3, "a": 1, "b": 2})
    assert aligned(SCORES.set_axis(list("abc")), {"y": labels})["y"].tolist() == [1, 2, 3]
    assert aligned(SCORES.to_numpy(), {"y": labels}, ids=list("bca"))["y"].tolist() == [2, 3, 1]
    assert aligned(SCORES, {"y": labels, "z": None})["y"].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("first", "indexes"),
    [
        (SCORES, [[2, 0, 1]]),
        (SCORES[::-1], [[0, 1, 2]]),
        (SCORES.set_axis(list("abc")), [list("abd")]),
        (SCORES.to_numpy(), [list("abc"), list("cba")]),
    ],
)
def test_indexes_that_disagree_are_refused(first, indexes):
    with pytest.raises(InputError, match="another index"):
        aligned(first, {f"y{number}": pd.Series(0, index) for number, index in enumerate(indexes)})
