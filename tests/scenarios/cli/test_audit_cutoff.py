import pytest

from audits.cutoff import audit_cutoff
from scm.cutoff import cutoff_model, simulate_records

RULE = ["--score", "score", "--threshold", 60, "--treat", "above", "--outcome", "<b>$died$"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rows = simulate_records(cutoff_model(effect=-2, never_treated=0.1), 8000).rename(columns={"died": "<b>$died$"})
    path = tmp_path_factory.mktemp("cutoff") / "records.csv"
    rows.assign(ward=rows.index % 20, year=rows.index % 3, kind=rows.index % 7).to_csv(path, index=False)
    return path


def test_the_command_gives_what_the_function_does(cli, file):
    flags = {"treatment": "treated", "cluster": "ward", "bandwidth": 12, "level": 0.9, "good_outcome": 0}
    words = [word for name, value in flags.items() for word in (f"--{name.replace('_', '-')}", value)]
    done = cli("audit", "cutoff", file, *RULE, *words, "--covariates", "age,kind", "--categorical", "kind", "--json")
    rule = {"score": "score", "threshold": 60, "treat": "above", "outcome": RULE[-1]}
    expected = audit_cutoff(file, **rule, **flags, covariates=["age", "kind"], categorical=["kind"])
    assert done.json["outcome_change"] == pytest.approx(expected.outcome_change.to_dict())
    assert done.json["among_compliers"] == pytest.approx(expected.among_compliers.to_dict())
    assert (done.json["verdict"], done.json["move_threshold"]) == ("beneficial", "down")


def test_the_gate_opens_only_for_a_benefit(cli, file):
    assert cli("audit", "cutoff", file, *RULE, "--good-outcome", 0, "--gate").code == 0
    assert cli("audit", "cutoff", file, *RULE, "--good-outcome", 1, "--gate").code == 3
    assert cli("audit", "cutoff", file, *RULE, "--good-outcome", 0, "--where", "year=0", "--json").json["n"] == 2667


def test_the_page_keeps_a_column_name_as_text(cli, file, tmp_path):
    page = tmp_path / "page.html"
    assert (
        cli("audit", "cutoff", file, *RULE, "--good-outcome", 0, "--treatment", "treated", "--report", page).code == 0
    )
    text = page.read_text(encoding="utf-8")
    assert "&lt;b&gt;$died$" in text and "<b>$died$" not in text
    assert "Who was treated" in text
