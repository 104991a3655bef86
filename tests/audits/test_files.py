import base64
import json
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from audits.files import check_outputs, to_csv, to_json, write_csv
from scm import InputError
from scm.report import Plot, Report, Section
from scm.report.files import write_file
from scm.report.plotting import plain


def test_json_is_strict_and_versioned():
    text = to_json({"a": np.float32("nan"), "b": np.array([1, np.inf]), "c": Fraction(1, 4)})
    assert json.loads(text) == {"format": 1, "a": None, "b": [1, None], "c": 0.25}


def test_csv_disarms_formulas_and_leaves_numbers():
    frame = pd.DataFrame({"=h": ["=1+1", "-3.5", "@x", "-x", "ok"], "n": [-1, 2, 3, 4, 5]})
    assert to_csv(frame) == "'=h,n\n'=1+1,-1\n-3.5,2\n'@x,3\n'-x,4\nok,5\n"


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]", "string[python]"])
@pytest.mark.parametrize("space", [" ", "\t", "\v", "\xa0", "\u3000"])
def test_no_kind_of_space_hides_a_formula_or_makes_one_of_a_number(dtype, space):
    frame = pd.DataFrame({"a": [f"{space}=1+1", f"{space}-3{space}", None]}, dtype=dtype).assign(n=1)
    assert to_csv(frame, header=False) == f"'{space}=1+1,1\n{space}-3{space},1\n,1\n"


def test_a_signed_cell_reference_is_no_number():
    frame = pd.DataFrame({"a": ["+E5", "-e1", "-1e5", "+.5E-3", "-"]})
    assert to_csv(frame, header=False).split() == ["'+E5", "'-e1", "-1e5", "+.5E-3", "-"]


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


PAGE = "<!doctype html><p>new"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("t.csv", "a,b\n1,2\n", PAGE),
        ("notes", "Remember this.", PAGE),
        ("t.xlsx", "PK\3\4\0\0", PAGE),
        ("t.json", '{"mine": 1}', '{"format": 1, "policy": "sets"}'),
        ("mine.py", "print(1)", "format = 1"),
        ("t.csv", "a,b\n1,2\n", pd.DataFrame({"row": [1], "decision": [2]})),
        ("r.html", PAGE, pd.DataFrame({"row": [1], "decision": [2]})),
    ],
)
def test_an_output_never_replaces_a_file_of_another_kind(tmp_path, name, old, new):
    write = write_file if isinstance(new, str) else write_csv
    (tmp_path / name).write_text(old)
    with pytest.raises(InputError, match="Choose another name"):
        write(tmp_path / name, new)
    assert (tmp_path / name).read_text() == old
    (tmp_path / name).unlink()
    assert write(tmp_path / name, new) == write(tmp_path / name, new)


def test_a_replaced_file_keeps_its_permissions_and_a_link_stays_a_link(tmp_path):
    page = write_file(tmp_path / "r.html", "<html>old")
    page.chmod(0o640)
    (tmp_path / "link.html").symlink_to(page)
    write_file(tmp_path / "link.html", PAGE)
    assert (page.read_text(), page.stat().st_mode & 0o777) == (PAGE, 0o640)


@pytest.mark.parametrize("kind", [object, "string[pyarrow]"])
def test_text_columns_of_either_type_are_disarmed_alike(kind):
    frame = pd.DataFrame({"a": ["=1", "-1|2", "-0,5", "-1+1", None, "-"]}, dtype=kind)
    assert to_csv(frame).split() == ["a", "'=1", "-1|2", '"-0,5"', "'-1+1", '""', "-"]


@pytest.mark.parametrize("rows", [0, 200])
@pytest.mark.parametrize("header", [True, False])
def test_text_columns_are_written_as_pandas_writes_them(rows, header):
    rng = np.random.default_rng(0)
    cells = np.array(["", "a", " b ", 'say "x"', "1,5", "two\nlines", "猫", None], object)
    frame = pd.DataFrame(rng.choice(cells, (rows, 2)), columns=["", "x,y"], dtype="string[pyarrow]")
    frame["n"] = rng.integers(-5, 5, rows)
    assert to_csv(frame, header) == frame.to_csv(index=False, header=header, lineterminator="\n")
