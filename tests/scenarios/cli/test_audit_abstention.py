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


def test_repeated_flags_add_up_and_limits_hold(cli, table, tmp_path):
    pd.get_dummies(table.assign(leak=table.outcome), columns=["region"]).to_csv(tmp_path / "wide.csv", index=False)
    options = ("--target", "outcome", "--ignore", "leak", "--ignore", "name", "--decisions", tmp_path / "out.csv")
    limits = ("--range", "dose=:5.5", "--direction", "Dose=up", "--categorical", "ward", "--ranges", "ward=3,250")
    run = cli("audit", "abstention", tmp_path / "wide.csv", *options, *limits, *QUICK, "--json")
    assert run.json["base_accuracy"] < 1
    assert run.json["one_hot"] == {"region": ["region_NA", "region_None", "region_東京"]}
    changes = pd.read_csv(tmp_path / "out.csv").counterfactual.dropna()
    doses = changes.str.extract(r"dose were (\S+) instead of (\S+)").dropna().astype(float)
    assert len(doses)
    assert ((doses[1] < doses[0]) & (doses[0] <= 5.5)).all()
    assert not changes.str.contains("ward were '17'").any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "outcom"], "Did you mean 'outcome'"),
        (["--target", "outcome", "--where", "outcome=NA"], "only one class"),
        (["--target", "dose"], "is a measurement"),
        (["--target", "outcome", "--ranges", "dose=low:high"], "such as dose=20:60"),
        (["--target", "outcome", "--directions", "dose=more"], "In --directions, 'dose' must be"),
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


@pytest.mark.parametrize("name", ["mine.csv", "mine.parquet"])
def test_a_table_of_somebody_else_is_refused_before_the_audit(cli, file, tmp_path, name):
    mine = pd.DataFrame({"row": [1], "label": ["a"]})
    (mine.to_csv if name.endswith("csv") else mine.to_parquet)(tmp_path / name, index=False)
    done = cli("audit", "abstention", file, "--target", "a column that the audit lacks", "--decisions", tmp_path / name)
    assert done.code == 2
    assert "no record that `audit abstention` wrote it" in done.err
