def test_the_demo_sets_truth_beside_the_audit(cli, tmp_path):
    result = cli("demo", "--out", tmp_path, "--json").json
    assert [row["truth_is"] for row in result["prediction_sets"]] == [
        "identified",
        "inside the bounds",
        "above the bounds",
    ]
    assert "simulated" in (tmp_path / "demo.html").read_text()
