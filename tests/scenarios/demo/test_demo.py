import pytest

from scenarios.demo import tour


@pytest.fixture(scope="module")
def toured():
    return tour()


def test_the_demo_sets_truth_beside_the_audit(toured, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("scenarios.demo.tour", {0: toured}.__getitem__)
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


def test_the_first_box_the_tables_and_the_plots_agree(toured, read_page):
    page = read_page(toured.report())
    assert page.faults() == []
    for name in ("ranks once", "misled", "unchanged", "rattled"):
        assert page.row(name)["true harm"] in page.box["Who is harmed"]
    harmful = page.row("radiotherapy")
    assert f"from {harmful['AUC before']} to {harmful['AUC after']}" in page.box["What accuracy shows"]
    assert page.says(harmful["audited change (points)"], page.drawn("audit's estimate")[0, 1])
    assert page.says(page.box["Who is harmed"], -page.drawn("truth")[0, 1])
    assert page.says(page.row("ranks once")["true harm"], dict(page.drawn("true harm").round(9))[0.95])
