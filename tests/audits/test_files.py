import base64
import json
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from audits.files import check_outputs, to_csv, to_json, write_csv
from scm import InputError
from scm.files import write_file
from scm.plotting import plain
from scm.report import Plot, Report, Section


def test_json_is_strict_and_versioned():
    text = to_json({"a": np.float32("nan"), "b": np.array([1, np.inf]), "c": Fraction(1, 4)})
    assert json.loads(text) == {"format": 1, "a": None, "b": [1, None], "c": 0.25}


def test_csv_disarms_formulas_and_leaves_numbers():
    frame = pd.DataFrame({"=h": ["=1+1", "-3.5", "@x", "-x", "ok"], "n": [-1, 2, 3, 4, 5]})
    assert to_csv(frame) == "'=h,n\n'=1+1,-1\n-3.5,2\n'@x,3\n'-x,4\nok,5\n"


def test_a_long_table_is_written_whole_with_one_header(tmp_path):
    frame = pd.DataFrame({"n": range(120_001)})
    pd.testing.assert_frame_equal(pd.read_csv(write_csv(tmp_path / "t.csv", frame)), frame)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = write_file(tmp_path / "a.txt", "old")

    def half():
        yield "ne"
        raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match="No space"):
        write_file(path, half())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_an_input_is_never_an_output_even_through_a_link(tmp_path):
    source = write_file(tmp_path / "in.csv", "a")
    (tmp_path / "link").symlink_to(source)
    with pytest.raises(InputError, match="is an input"):
        check_outputs([tmp_path / "link"], [source])


def test_a_page_keeps_text_as_text_and_needs_no_network():
    nasty = "<script>x</script> $a^$ 猫"
    plot = Plot(lambda ax: ax.set_title(plain(nasty)), nasty)
    page = Report(nasty, nasty, [Section(nasty, [nasty, [nasty], pd.DataFrame({nasty: [nasty]}), plot])]).html()
    assert "<script" not in page
    assert "http" not in page.split("base64")[0]
    assert "$a^$ 猫" in base64.b64decode(re.search('base64,([^"]+)', page)[1]).decode()
