import bz2
import gzip
import lzma
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from audits.tables import Reading, as_table, read_table, read_tables
from audits.tables.files import streams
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
    with pytest.raises(InputError, match=r"no column 'dose'.*`header_row=2`"):
        saved(tmp_path, text).numbers("dose")
    assert_clean(saved(tmp_path, text, header_row=2))


def test_another_encoding_names_the_flag_that_settles_it(tmp_path):
    with pytest.raises(InputError, match=r"t\.csv.*`encoding`"):
        saved(tmp_path, CLEAN.encode("utf-16"))
    assert_clean(saved(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16"))


def test_an_ambiguous_number_names_the_flag_that_settles_it(tmp_path):
    with pytest.raises(InputError, match=r"'1,234' in row 2.*`decimal`"):
        saved(tmp_path, "a;b\n1,234;x\n7;y\n").numbers("a")
    assert saved(tmp_path, "a;b\n1,234;x\n", decimal=",").numbers("a").tolist() == [1.234]
    assert saved(tmp_path, "a;b\n1,234;0,5\n").numbers("a").tolist() == [1.234]


def test_a_workbook_with_two_sheets_asks_which(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME.head(1).to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match="`sheet`"):
        read_table(tmp_path / "t.xlsx")
    assert_clean(read_table(tmp_path / "t.xlsx", Reading(sheet="new")))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no rows"),
        ("a,a\n1,2\n", "t.csv", "two columns named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "t.csv", "row 4 has '7'"),
        ('a,b\n1,"2\n3,4\n', "t.csv", "quot"),
        ("a,b;c\n1,2;3\n", "t.csv", "`delimiter`"),
        *(("not that", f"t.{kind}", "cannot be read") for kind in ("xlsx", "parquet", "npy", "csv.gz")),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, name, message):
    with pytest.raises(InputError, match=message):
        saved(tmp_path, content, name)


def test_a_table_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        saved(tmp_path, CLEAN)


def test_labels_merge_case_with_a_note_unless_told_not_to(tmp_path):
    text = "a,b\ncat,1.0\nCat,1\ncat,01\n"
    table = saved(tmp_path, text)
    assert table.labels("a").tolist() == ["cat"] * 3
    assert "`keep_case`" in table.notes[0]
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


def column(tmp_path, cells, **reading):
    return saved(tmp_path, "a,b\n" + "".join(f'"{cell}",x\n' for cell in cells), **reading)


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["7%", "12.5 %", "0", "NA"], [0.07, 0.125, 0, np.nan], "85% is 0.85"),
        (["$1,200.50", "-$3", "4"], [1200.5, -3, 4], "in $"),
        (["1.200,50 €", "3,00 €"], [1200.5, 3], "in €"),
        (["EUR 5", "EUR -2.5"], [5, -2.5], "in EUR"),
        (["120 mmHg", "80mmHg"], [120, 80], "in mmHg"),
        (["24.5 kg/m2", "31 kg/m2"], [24.5, 31], "in kg/m2"),
        (["1 week", "3 weeks"], [1, 3], "in week"),
        (["1", "#DIV/0!", "#N/A"], [1, np.nan, np.nan], "'#DIV/0!' in row 3 (and 1 more) is read as missing"),
    ],
)
def test_numbers_with_a_unit_are_numbers_with_a_note(tmp_path, cells, values, note):
    table = column(tmp_path, cells)
    np.testing.assert_array_equal(table.features(["a"])["a"], values)
    assert note in table.notes[0]


@pytest.mark.parametrize(("usual", "odd"), [("{} kg", "154 lb"), ("{}%", "0.5"), ("{}", "5%"), ("${}", "€3")])
def test_a_second_unit_is_refused(tmp_path, usual, odd):
    with pytest.raises(InputError, match=f"'{odd}' in row 22"):
        column(tmp_path, [*map(usual.format, range(1, 21)), odd]).features(["a"])


@pytest.mark.parametrize("cells", [["1", "2", "3a", "3b"], ["1A", "2A", "3A"], ["1st", "2nd"], ["10-19", "20-29"]])
def test_codes_that_start_with_a_digit_stay_categories(tmp_path, cells):
    assert column(tmp_path, cells).features(["a"])["a"].tolist() == cells


def test_three_zeros_are_a_whole_number_where_they_cannot_be_a_thousand(tmp_path):
    table = saved(tmp_path, "a;b;c\n1,000;2.000;999\n0,000;1.000;1.000\n")
    assert table.binary("a").tolist() == [1, 0]
    assert table.labels("b").tolist() == ["2", "1"]
    assert table.labels("c").tolist() == ["999", "1.000"]


def test_a_point_is_in_doubt_where_only_decimal_commas_stand_beside_it(tmp_path):
    with pytest.raises(InputError, match="decimal or thousands"):
        saved(tmp_path, "a\tb\n1.250\t0,5\n").numbers("a")
    assert saved(tmp_path, "a\tb\n1.250\t5\n").numbers("a").tolist() == [1.25]


def test_a_workbook_keeps_its_numbers_and_names_its_errors(tmp_path):
    pd.DataFrame({"dose": [2.125, "0,5", "#DIV/0!", 1e-7], "y": 0}).to_excel(tmp_path / "t.xlsx", index=False)
    table = read_table(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(table.numbers("dose", allow_missing=True), [2.125, 0.5, np.nan, 1e-7])
    assert "#DIV/0! in row 4 is read as missing" in table.notes[0]


def test_a_sheet_that_is_not_there_is_never_ignored(tmp_path):
    one, two, plain = (tmp_path / name for name in ("one.xlsx", "two.xlsx", "t.csv"))
    FRAME.to_excel(one, index=False)
    FRAME.to_csv(plain)
    with pd.ExcelWriter(two) as book:
        FRAME.head(1).to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    for files in ({"a": one}, {"a": plain}, {"a": one, "b": plain}):
        with pytest.raises(InputError, match="sheet"):
            read_tables(files, Reading(sheet="new"))
    assert list(map(len, read_tables({"a": one, "b": two}, Reading(sheet="old")).values())) == [5, 1]
    assert list(map(len, read_tables({"a": two, "b": two}, Reading(sheet="a=new,b=old")).values())) == [5, 1]


@pytest.mark.parametrize("encoding", ["cp1252", "b=cp1252", "a.csv=utf-8,b.csv=cp1252"])
def test_two_tables_may_differ_in_encoding(tmp_path, encoding):
    files = {role: tmp_path / f"{role}.csv" for role in "ab"}
    files["a"].write_text("x,y\ncafé,1\n", "utf-8")
    files["b"].write_text("x,y\ncafé,1\n", "cp1252")
    assert [table.labels("x")[0] for table in read_tables(files, Reading(encoding=encoding)).values()] == ["café"] * 2


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
def test_r_writes_row_names_without_a_header_cell(tmp_path, delimiter):
    text = FRAME.set_axis(list("12345")).to_csv(sep=delimiter, index_label=False, quoting=2)
    assert_clean(saved(tmp_path, text, "t.txt"))


def test_unquoted_decimal_commas_are_not_taken_for_row_names(tmp_path):
    with pytest.raises(InputError, match="does not name"):
        saved(tmp_path, "id,dose\n1,2,5\n2,3,5\n")


def test_archives_give_the_clean_result(tmp_path):
    assert_clean(saved(tmp_path, bz2.compress(CLEAN.encode()), "t.csv.bz2"))
    assert_clean(saved(tmp_path, lzma.compress(CLEAN.encode()), "t.csv.xz"))
    saved(tmp_path, CLEAN)
    with tarfile.open(tmp_path / "t.tar.gz", "w:gz") as tape:
        tape.add(tmp_path / "t.csv", "t.csv")
    assert_clean(read_table(tmp_path / "t.tar.gz"))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("data/", "data/t.csv", "data/.DS_Store", "__MACOSX/data/._t.csv"):
            archive.writestr(name, CLEAN if name == "data/t.csv" else "")
    assert_clean(read_table(tmp_path / "t.zip"))
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="must hold one table"):
        read_table(tmp_path / "t.zip")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.dta", pyreadstat.write_dta),
        ("t.sav", pyreadstat.write_sav),
        ("t.xpt", pyreadstat.write_xport),
        ("t.feather", pd.DataFrame.to_feather),
    ],
)
def test_files_of_other_programs_give_the_clean_result(tmp_path, name, write):
    write(FRAME, str(tmp_path / name))
    assert_clean(read_table(tmp_path / name))


def test_a_parquet_folder_is_read_in_the_order_of_its_parts(tmp_path):
    for row, number in enumerate([1, 2, 9, 10, 11]):
        (tmp_path / f"done={FRAME.done[row]}").mkdir(exist_ok=True)
        FRAME.iloc[[row], :2].to_parquet(tmp_path / f"done={FRAME.done[row]}" / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    table = read_table(tmp_path)
    assert table.numbers("dose").tolist() == [0.25, 3, 0.1, 1.5, 1200]
    assert table.binary("done").tolist() == [0, 0, 0, 1, 1]


def test_value_labels_name_the_groups_and_their_codes_still_work(tmp_path):
    frame = pd.DataFrame({"arm": [0, 1, 1], "alive": [0, 0, 1], "age": [30, 99, 40]})
    labels = {"arm": {0: "placebo", 1: "drug"}, "alive": {0: "Yes", 1: "No"}, "age": {99: "unknown"}}
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), variable_value_labels=labels)
    table = read_table(tmp_path / "t.sav")
    assert table.labels("arm").tolist() == ["placebo", "drug", "drug"]
    assert table.binary("arm").tolist() == table.numbers("arm").tolist() == [0, 1, 1]
    assert len(table.where("arm", "drug")) == len(table.where("arm", "1")) == 2
    assert table.binary("alive").tolist() == [1, 1, 0]
    assert "99 has the label 'unknown'" in table.notes[0]


@pytest.mark.parametrize(("opens", "closes"), [(3, 4), (3, 280), (250, 290), (250, None)])
@pytest.mark.parametrize("line", ["{},cat,{}", "{},{},cat"])
def test_rows_swallowed_by_a_stray_quote_are_refused(tmp_path, opens, closes, line):
    comments = {opens: '"dark', closes: '12" print'}
    lines = [line.format(row, comments.get(row, "ok")) for row in range(2, 300)]
    with pytest.raises(InputError, match="quot"):
        saved(tmp_path, "\n".join(["id,x,y", *lines]))


def test_a_comment_of_several_lines_is_one_cell(tmp_path):
    table = saved(tmp_path, 'id,"the\ncomment"\n1,"dark,\nsmall, blurred\nand old, too"\n2,fine\n')
    assert table.labels("id").tolist() == ["1", "2"]


def test_a_short_row_has_missing_cells(tmp_path):
    table = saved(tmp_path, "a,b,c\n1,2,3\n\n4,5\n6,7,8\n")
    with pytest.raises(InputError, match="an empty cell in row 4"):
        table.numbers("c")


@pytest.mark.parametrize("last", ["0.5", "NA", "", "1.5%"])
@pytest.mark.parametrize("marks", [",.", ";,"])
def test_naming_the_label_columns_changes_no_result(tmp_path, marks, last):
    values = np.random.default_rng(0).random(300).tolist()
    text = "code,p\n" + "".join(f"250.10,{value!r}\n" for value in values) + f"\n250.1,{last}\n7\n"
    small = saved(tmp_path, text.translate(str.maketrans(",.", marks)))
    large = read_table(tmp_path / "t.csv", label_columns=["CODE"])
    assert (large.frame["p"].dtype == float) == (last in ("0.5", ""))
    assert large.labels("code").tolist() == small.labels("code").tolist()
    assert large.frame.index.equals(small.frame.index)
    np.testing.assert_array_equal(large.quantities("p").values, small.quantities("p").values)
    np.testing.assert_array_equal(large.quantities("p").values[:300], values)


def test_an_archive_is_refused_by_what_it_would_unpack_to(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 bytes"):
        saved(tmp_path, gzip.compress(b"a,b\n" * 5000), "t.csv.gz")


def test_codes_and_merged_spellings_do_not_depend_on_the_order_of_rows(tmp_path):
    cells = ["dog", "Cat", "", "cat", "ant"]
    for step in (1, -1):
        codes, labels = column(tmp_path, cells[::step]).codes("a", allow_missing=True)
        assert labels.tolist() == ["Cat", "ant", "dog"]
        assert codes[::step].tolist() == [2, 0, -1, 0, 1]


@pytest.mark.parametrize("unit", [" mL/min/1.73m2", " 10^9/L", " ℃", "C", "‰", " (kg)"])
def test_any_one_unit_is_taken_off_many_numbers(tmp_path, unit):
    assert column(tmp_path, [f"{n}{unit}" for n in range(1, 20)]).features(["a"])["a"].tolist() == [*range(1, 20)]


def test_many_qualified_numbers_are_refused_but_bands_and_addresses_are_text(tmp_path):
    with pytest.raises(InputError, match="'<1' in row 2"):
        column(tmp_path, [f"<{n}" for n in range(1, 20)]).features(["a"])
    dates = [f"{n}/03/2020" for n in range(1, 30)]
    quarters = [f"{2000 + n}Q1" for n in range(20)]
    for cells in (
        dates,
        quarters,
        [f"{n} to {n + 4}" for n in range(0, 90, 5)],
        [f"{n} {chr(97 + n)} Road" for n in range(26)],
    ):
        assert column(tmp_path, cells).features(["a"])["a"].tolist() == cells


@pytest.mark.parametrize("text", ['a,b\n1,ok\n2,"\n3,"\n4,ok\n', 'a,"b\n1,ok"\n2,ok\n', 'a,b\n0, ok\n1,"x\n2, y"\n'])
def test_ditto_marks_and_a_quote_in_the_header_are_stray_quotes_too(tmp_path, text):
    with pytest.raises(InputError, match="stray quote"):
        saved(tmp_path, text)


def test_no_row_is_lost_under_blank_lines_that_end_in_a_carriage_return(tmp_path):
    assert saved(tmp_path, "\r\rTitle\r\ra,b\r1,2\r3\r5,6\r").numbers("a").tolist() == [1, 3, 5]


def test_a_table_from_r_may_have_commas_in_every_row(tmp_path):
    table = saved(tmp_path, '"band" "n"\n"1" "(0,50]" 2\n"2" "(50,99]" 3\n', "t.txt")
    assert table.labels("band").tolist() == ["(0,50]", "(50,99]"]


def test_stata_keeps_single_precision_and_a_placebo_stored_as_one_is_not_a_yes(tmp_path):
    frame = pd.DataFrame({"risk": np.float32([0.1, 0.7]), "arm": pd.Categorical(["drug", "placebo"])})
    frame.to_stata(tmp_path / "t.dta", write_index=False)
    table = read_table(tmp_path / "t.dta")
    np.testing.assert_array_equal(table.numbers("risk"), frame["risk"].to_numpy(), strict=True)
    with pytest.raises(InputError, match="'placebo' is stored as 1"):
        table.binary("arm")
