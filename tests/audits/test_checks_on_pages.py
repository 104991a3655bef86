"""What the shared checks say reaches the reader without an argument, and the advice reaches whoever ran the audit."""

import numpy as np
import pytest

from audits.checks import NOT_MADE, Check
from audits.repeated import check_one_row_each
from audits.result import _check_sections
from scm.errors import Advised
from scm.report import Naming
from scm.report.audiences import set_apart


@pytest.mark.parametrize(
    "advice", ["The interval is too narrow. Pass `cluster`.", Advised("The interval is too narrow.", "pass `cluster`.")]
)
def test_repeated_ids_are_stated_apart_from_the_argument_that_allows_for_them(advice):
    stays, apart = set_apart(check_one_row_each({"mrn": np.array([0, 0, 1, 1])}, advice).detail)
    assert stays.endswith("2 of 4 rows repeat an id in the table. The interval is too narrow.")
    assert apart == "Pass `cluster`."


def test_an_id_column_keeps_its_name_beside_a_label():
    detail = check_one_row_each({"mrn": np.arange(3), "patient": np.arange(3)}, "").detail
    assert Naming(labels={"mrn": "Record", "patient": "Person"}).reword(detail) == detail


def test_the_list_of_checks_keeps_a_fact_whose_advice_follows_a_colon():
    detail = Advised("It needs the scores.", "name them with `score`.")
    listed, found = _check_sections([Check("rank", "not run", detail), Check("drift", "passed", detail), NOT_MADE])
    assert set_apart(listed.blocks[0][1]) == ("Not run: rank. It needs the scores.", "Name them with `score`.")
    assert set_apart(found.blocks[1][0]) == ("Drift: It needs the scores.", "Name them with `score`.")
    assert set_apart(listed.blocks[0][2])[1] == ""
