import numpy as np
import pandas as pd
import pytest

QUICK = ("--neighbours", 100, "--max-rows", 20)


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 200
    table = pd.DataFrame(
        {
            "name": [f"case {index}" for index in range(n)],
            "dose": rng.normal(5, 1, n).round(2),
            "ward": rng.choice([3, 17, 250], n),
            "region": rng.choice(["NA", "None", "東京"], n),
        }
    )
    risk = table.dose - 5 + 2 * (table.region == "NA") - 2 * (table.ward == 17) + rng.normal(size=n)
    return table.assign(outcome=np.where(risk > 0, "=bad", "NA"))


@pytest.fixture
def file(table, tmp_path):
    table.to_csv(tmp_path / "cases.csv", index=False)
    return tmp_path / "cases.csv"


def test_json_decisions_and_page(cli, file, table, tmp_path):
    outputs = ("--decisions", tmp_path / "out.csv", "--report", tmp_path / "out.html")
    options = ("--target", "outcome", "--categorical", "ward", "--frozen", "Dose", "--rank-by", "top-score")
    run = cli("audit", "abstention", file, *options, *outputs, *QUICK, "--json")
    rows = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert run.json["base_accuracy"] == rows.correct.mean()
    assert run.json["rejection_rate"] == rows.rejected.mean()
    assert run.json["nonrejected_accuracy"] == rows.correct[~rows.rejected].mean()
    assert run.json["classification_quality"] == (rows.correct != rows.rejected).mean()
    assert run.json["counterfactual_rate"] == (rows.counterfactual != "").mean()
    assert run.json["format"] == 1
    assert "Left out 'name'" in run.json["warnings"][-1]
    assert rows.label.tolist() == table.outcome[rows.row - 2].replace("=bad", "'=bad").tolist()
    changes = " ".join(rows.counterfactual)
    assert "region were 'NA'" in changes
    assert "ward were '17'" in changes
    assert "dose" not in changes
    assert "Sample explanations" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_the_seed_and_not_the_way_of_saving_decides_the_result(cli, file, table, tmp_path):
    table.to_csv(tmp_path / "other.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    first, saved_otherwise, reseeded = (
        cli("audit", "abstention", path, "--target", "outcome", "--seed", seed, *QUICK).out
        for path, seed in ((file, 1), (tmp_path / "other.csv", 1), (file, 2))
    )
    assert first == saved_otherwise != reseeded
    assert "random rejection" in first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "outcom"], "Did you mean 'outcome'"),
        (["--target", "outcome", "--where", "outcome=NA"], "only one class"),
        (["--target", "dose"], "is a measurement"),
        (["--target", "name"], "200 different values"),
        (["--target", "outcome", "--ignore", "dose,ward,region"], "No feature is left"),
        (["--target", "outcome", "--frozen", "dose,ward,region"], "frozen or constant"),
        (["--target", "outcome", "--max-rejection", "60"], "--max-rejection must be in"),
        (["--target", "outcome", "--decisions", "{file}"], "would be overwritten"),
    ],
)
def test_bad_input_exits_with_its_cause(cli, file, options, message):
    run = cli("audit", "abstention", file, *(option.format(file=file) for option in options))
    assert (run.code, run.out) == (2, "")
    assert message in run.err
