import pytest

from audits.advice import audit_advice
from scm.advice import advice_model, simulate_study

PAIRED = ("--label", "label", "--before", "before", "--after", "after")


@pytest.fixture
def file(tmp_path):
    simulate_study(advice_model(), 30, 20, same_items=False).to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


def test_the_command_prints_the_functions_numbers_and_names_flags(cli, file, tmp_path):
    limits = ("--confidence-column", "confidence", "--alpha", 0.05, "--confidence", 0.9)
    run = cli("audit", "advice", file, *PAIRED, *limits, "--id", "item", "--report", tmp_path / "a.html", "--json")
    columns = {"label": "label", "before": "before", "after": "after", "id": "item"}
    known = audit_advice(file, **columns, confidence_column="confidence", alpha=0.05, confidence=0.9).to_dict()
    for key in ("accuracy_before", "accuracy_after", "harm", "benefit", "harm_bounds", "thresholds"):
        assert run.json[key] == known[key] is not None
    assert any("--person" in each for each in run.json["assumptions"])
    assert "When advice may be shown" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_an_unpaired_study(cli, tmp_path):
    simulate_study(advice_model(), 30, 20, paired=False).to_csv(tmp_path / "arms.csv", index=False)
    columns = ("--label", "label", "--answer", "answer", "--aided", "aided", "--advice", "advice", "--by", "item")
    limits = ("--confidence-column", "confidence", "--alpha", 0.1, "--report", tmp_path / "a.html")
    run = cli("audit", "advice", tmp_path / "arms.csv", *columns, *limits)
    assert run.code == 0
    assert "harm has bounds only" in run.out


def test_a_missing_column_flag_is_named(cli, file):
    run = cli("audit", "advice", file, "--label", "label", "--before", "before")
    assert (run.code, run.out) == (2, "")
    assert "Give --before and --after" in run.err
