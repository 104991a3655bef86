from scm.opm import analyse_case, derive_tables, table1_rule
from scm.opm.exact import tables

TABLE_1, TABLE_2 = derive_tables()


def cells(table):
    return [tuple(row.cells.values()) for row in table.rows]


def test_table_1_is_the_papers():
    assert cells(TABLE_1) == [
        (0, 0, "rises", "harmful"),
        (0, 0, "falls", "beneficial"),
        (0, 1, "rises", "beneficial"),
        (0, 1, "falls", "harmful"),
        (1, 0, "rises", "beneficial"),
        (1, 0, "falls", "harmful"),
        (1, 1, "rises", "harmful"),
        (1, 1, "falls", "beneficial"),
    ]


def test_table_2_is_the_papers():
    assert cells(TABLE_2) == [
        (0, "stays", 0, "0", "varies", "yes"),
        (0, "falls", 0, "-", "varies", "no"),
        (0, "rises", 0, "+", "varies", "yes"),
        (1, "stays", 1, "varies", "0", "yes"),
        (1, "falls", 1, "varies", "+", "yes"),
        (1, "rises", 1, "varies", "-", "no"),
    ]
    assert {row.witness.recommended for row in TABLE_2.rows} == {(True, False)}


def test_each_recorded_witness_shows_its_row():
    for row in TABLE_1.to_dict()["rows"]:
        witness = analyse_case(**row["witness"])
        assert witness.verdict == table1_rule(witness).verdict == row["verdict"]
        assert (witness.auc_change > 0) == (row["auc"] == "rises")


def test_the_tables_follow_the_cases(monkeypatch):
    monkeypatch.setattr(tables, "analyse_case", lambda **given: analyse_case(**given, treat="below"))
    assert [row[3] for row in cells(derive_tables()[0])] == [
        "harmful" if row[3] == "beneficial" else "beneficial" for row in cells(TABLE_1)
    ]


def test_summary_frame_and_plot():
    assert len(TABLE_1.summary().splitlines()) == 11
    assert TABLE_2.to_frame().shape == (6, 7)
    assert "1, 4" in [text.get_text() for text in TABLE_2.plot().texts]
