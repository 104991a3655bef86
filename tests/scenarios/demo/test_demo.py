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
    assert [row["misses"] for row in result["opm"]] == [
        not row["low"] <= row["true_change"] <= row["high"] for row in result["opm"]
    ]
    missed = result["opm_miss_rates"]["prevention"]
    assert missed["low"] <= 0.05 <= missed["high"]
    assert "The interval for prevention misses the truth" in (tmp_path / "demo.html").read_text()
