def test_a_students_work_is_never_replaced(cli, tmp_path):
    first = cli("lessons", tmp_path, "--json").json["files"][0]
    assert cli("lessons", tmp_path).code == 0
    (tmp_path / first).write_text("mine")
    assert cli("lessons", tmp_path).code == 2
    assert (tmp_path / first).read_text() == "mine"
