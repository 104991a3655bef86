def test_the_demo_sets_truth_beside_the_audit(cli, tmp_path):
    result = cli("demo", "--out", tmp_path, "--json").json
    assert [row["truth_is"] for row in result["prediction_sets"]] == [
        "identified",
        "inside the bounds",
        "above the bounds",
    ]
    assert [(row["verdict"], row["auc_after"] > row["auc_before"]) for row in result["opm"]] == [
        ("harmful", True),
        ("beneficial", False),
    ]
    assert [row["true_harm"] > row["audited_harm"] + 0.01 for row in result["deferral"]] == [False, True]
    assert "simulated" in (tmp_path / "demo.html").read_text()
