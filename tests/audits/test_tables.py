import gzip

import numpy as np
import pandas as pd
import pytest

from audits.tables import Reading, as_table, files, read_table
from scm import InputError

CLEAN = "name,dose,done\nNA,1.5,yes\n007,0.25,no\n10/20/30,1200,yes\n猫,3,no\nNone,0.1,no\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame([line.split(",") for line in CLEAN.split()[1:]], columns=["name", "dose", "done"])
FRAME["dose"] = FRAME["dose"].astype(float)


def saved(tmp_path, text, name="t.csv", **reading):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(tmp_path / name, Reading(**reading))


def assert_clean(table):
    assert len(table.columns) == 3
    assert table.labels("name").tolist() == ["NA", "007", "10/20/30", "猫", "None"]
    assert table.numbers("dose").tolist() == [1.5, 0.25, 1200, 3, 0.1]
    assert table.binary("done").tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace("1200", "1.200,0"),
        SEMICOLONS.replace("1200", "1.200"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
        "Doses given\n\n" + CLEAN,
        "Doses given,,\n,,\n" + CLEAN,
        "Doses; given\n" + CLEAN,
        "sep=;\n" + SEMICOLONS,
        FRAME.to_csv(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", " , ").replace("dose", "DOSE").replace("yes", "Yes"),
    ],
)
def test_text_as_people_save_it_gives_the_clean_result(tmp_path, text):
    assert_clean(saved(tmp_path, text))


def test_other_formats_give_the_clean_result(tmp_path):
    assert_clean(saved(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz"))
    FRAME.to_excel(tmp_path / "t.xlsx", startrow=2)
    assert_clean(read_table(tmp_path / "t.xlsx"))
    FRAME.set_index("name").to_parquet(tmp_path / "t.parquet")
    assert_clean(read_table(tmp_path / "t.parquet"))
    assert_clean(as_table(FRAME))


def test_a_row_of_headings_above_the_header_names_the_flag_that_settles_it(tmp_path):
    text = "Who,How much,Whether\n" + CLEAN
    with pytest.raises(InputError, match=r"no column 'dose'.*--header-row 2"):
        saved(tmp_path, text).numbers("dose")
    assert_clean(saved(tmp_path, text, header_row=2))


def test_another_encoding_names_the_flag_that_settles_it(tmp_path):
    with pytest.raises(InputError, match=r"t\.csv.*--encoding"):
        saved(tmp_path, CLEAN.encode("utf-16"))
    assert_clean(saved(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16"))


def test_an_ambiguous_number_names_the_flag_that_settles_it(tmp_path):
    with pytest.raises(InputError, match=r"'1,234' in row 2.*--decimal"):
        saved(tmp_path, "a;b\n1,234;x\n7;y\n").numbers("a")
    assert saved(tmp_path, "a;b\n1,234;x\n", decimal=",").numbers("a").tolist() == [1.234]
    assert saved(tmp_path, "a;b\n1,234;0,5\n").numbers("a").tolist() == [1.234]


def test_a_workbook_with_two_sheets_asks_which(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME.head(1).to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match="--sheet"):
        read_table(tmp_path / "t.xlsx")
    assert_clean(read_table(tmp_path / "t.xlsx", Reading(sheet="new")))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no rows"),
        ("a,a\n1,2\n", "t.csv", "two columns named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "t.csv", "row 4 has '7'"),
        ('a,b\n1,"2\n3,4\n', "t.csv", "not an even table"),
        ("a,b;c\n1,2;3\n", "t.csv", "--delimiter"),
        *(("not that", f"t.{kind}", "cannot be read") for kind in ("xlsx", "parquet", "npy", "csv.gz")),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        saved(tmp_path, content, name)


def test_a_table_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        saved(tmp_path, CLEAN)


def test_labels_merge_case_with_a_note_unless_told_not_to(tmp_path):
    text = "a,b\ncat,1.0\nCat,1\ncat,01\n"
    table = saved(tmp_path, text)
    assert table.labels("a").tolist() == ["cat"] * 3
    assert "--keep-case" in table.notes[0]
    assert table.labels("b").tolist() == ["1", "1", "01"]
    assert saved(tmp_path, text, keep_case=True).labels("a").tolist() == ["cat", "Cat", "cat"]


def test_wide_letters_are_the_same_label_and_a_stray_full_stop_gets_a_note(tmp_path):
    table = saved(tmp_path, "a,b\ncat,x\ncat,x.\n\uff43\uff41\uff54,x\n")
    assert table.labels("a").tolist() == ["cat"] * 3
    assert table.labels("b").tolist() == ["x", "x.", "x"]
    assert "'x.' and 'x' are read as different labels" in table.notes[1]


def test_features_keep_codes_as_text_and_refuse_a_typo_among_numbers(tmp_path):
    features = saved(tmp_path, "n,code,place\n1,007,NA\nNA,7,EU\n3,7,\n").features(["n", "code", "place"])
    np.testing.assert_array_equal(features["n"], [1, np.nan, 3])
    assert features["code"].tolist() == ["007", "7", "7"]
    assert features["place"].fillna("missing").tolist() == ["NA", "EU", "missing"]
    with pytest.raises(InputError, match="'4O' in row 22"):
        saved(tmp_path, "n,m\n" + "".join(f"{n},1\n" for n in [*range(20), "4O"])).features(["n"])


def test_numbers_are_read_to_the_last_bit(tmp_path):
    values = np.random.default_rng(0).random(2000) ** 9
    table = saved(tmp_path, "a,b\n" + "".join(f"{value!r},0\n" for value in values.tolist()))
    np.testing.assert_array_equal(table.numbers("a"), values)
