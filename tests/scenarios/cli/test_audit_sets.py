import numpy as np
import pandas as pd
import pytest

SCORES = pd.DataFrame(
    {"id": list("abcd"), "truth": ["cat", "dog", "cat", "dog"], "site": [1, 1, 2, 2], "age": [30, 40, 50, 60]}
    | {"cat": [0.7, 0.6, 0.2, 0.1], "dog": [0.2, 0.3, 0.5, 0.8], "fox": [0.1, 0.1, 0.3, 0.1]}
)
HUMANS = pd.DataFrame({"id": list("aabbcd"), "said": ["cat", "fox", "dog", "cat", "cat", "dog"]})


@pytest.fixture
def run(cli, tmp_path):
    def go(*flags, scores=SCORES, humans=HUMANS, alpha=0.4):
        path = tmp_path / ("s.npy" if isinstance(scores, np.ndarray) else "s.csv")
        np.save(path, scores) if path.suffix == ".npy" else scores.to_csv(path, index=False)
        humans.to_csv(tmp_path / "h.csv", index=False)
        files = ["--scores", path, "--humans", tmp_path / "h.csv"]
        return cli(
            "audit", "sets", *files, "--id", "id", "--label", "truth", "--prediction", "said", "--alpha", alpha, *flags
        )

    return go


def changed(frame, column, value, row=1):
    return frame.assign(**{column: frame[column].astype(object).mask(frame.index == row, value)})


def test_json_matches_a_hand_calculation(run):
    result = run("--at", 0.75, "--json").json
    assert (result["format"], result["n_instances"], result["n_predictions"]) == (1, 4, 6)
    assert (result["human_accuracy"], result["classifier_accuracy"]) == (0.75, 0.5)
    assert result["thresholds"] == {"low": 0.7, "high": 1}
    expected = {"coverage": 0.75, "set_size": 1.5, "harm_lower": 0.25, "harm_upper": 0.375, "harm_upper_paper": 0.5}
    assert {key: result["at"][0][key] for key in expected} == expected


def test_too_few_instances_is_an_answer_and_not_an_error(run, tmp_path):
    result = run("--json", "--report", tmp_path / "r.html", alpha=0.01).json
    assert result["thresholds"] is None
    assert "99" in result["reason"]
    assert "too few" in (tmp_path / "r.html").read_text()


def test_subgroups_and_their_names_reach_summary_and_page_as_text(run, tmp_path):
    done = run(
        "--by", "site", "--report", tmp_path / "r.html", scores=SCORES.assign(site=["[red]<b>$_$"] * 2 + ["x"] * 2)
    )
    assert "[red]<b>$_$" in done.out
    assert "[red]&lt;b&gt;$_$" in (tmp_path / "r.html").read_text()
    assert run("--by", "site", "--json").json["all_groups"]["thresholds"] == {"low": 0.8, "high": 1}


def test_other_forms_of_the_scores_give_the_same_thresholds(run):
    classes = ["cat", "dog", "fox"]
    numbered = HUMANS.assign(id=[0, 0, 1, 1, 2, 3], truth=["cat", "cat", "dog", "dog", "cat", "dog"])
    digits = {"cat": 1, "dog": 2, "fox": 3}
    forms = [
        run(
            "--json",
            "--scores-are",
            "logits",
            "--classes",
            "cat,dog,fox",
            scores=SCORES.assign(**np.log(SCORES[classes])),
        ),
        run("--json", "--scores-are", "percentages", scores=SCORES.assign(**100 * SCORES[classes])),
        run("--json", "--classes", "cat,dog,fox", scores=SCORES[classes].to_numpy(), humans=numbered),
        run(
            "--json",
            scores=SCORES.rename(columns=str.upper),
            humans=HUMANS.assign(said=" " + HUMANS["said"].str.title()),
        ),
        run(
            "--json",
            scores=SCORES.rename(columns=digits).assign(truth=SCORES["truth"].map(digits)),
            humans=HUMANS.assign(said=HUMANS["said"].map(digits) * 1.0),
        ),
    ]
    assert [each.json["thresholds"]["low"] for each in forms] == pytest.approx([0.7] * 5)


def test_rounded_scores_are_fine_and_a_class_that_never_occurs_keeps_its_column(run):
    assert run("--json", scores=changed(SCORES, "fox", 0.11)).code == 0
    rare = run("--json", scores=SCORES.assign(owl=[0, 0.01, 0, 0]))
    assert rare.json["classes"] == ["cat", "dog", "fox", "owl"]
    assert "'owl': read as a class" in rare.err
    unseen = run("--json", scores=SCORES.drop(columns=["site", "age"]), humans=changed(HUMANS, "said", "cat"))
    assert unseen.json["classes"] == ["cat", "dog", "fox"]


def test_a_class_named_only_by_rows_that_a_filter_drops_keeps_its_column(run):
    humans = HUMANS.assign(site=[1, 1, 1, 1, 2, 2], said=["cat", "cat", "dog", "cat", "fox", "dog"])
    assert run("--json", "--where", "site=1", humans=humans).json["classes"] == ["cat", "dog", "fox"]


def test_instances_without_answers_are_counted(run):
    done = run("--json", humans=HUMANS[:-1])
    assert done.json["n_instances"] == 3
    assert "1 of 4 instances have no answer" in done.err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"scores": SCORES.rename(columns={"truth": "truths"})}, ["s.csv", "'truth'", "Did you mean 'truths'"]),
        ({"scores": changed(SCORES, "truth", "owl")}, ["s.csv", "'truth'", "'owl' in row 3"]),
        ({"humans": changed(HUMANS, "said", "owl", 0)}, ["h.csv", "'said'", "'owl' in row 2"]),
        ({"scores": changed(SCORES, "dog", None)}, ["s.csv", "'dog'", "empty cell in row 3"]),
        ({"scores": changed(SCORES, "dog", "high")}, ["s.csv", "'dog'", "'high'"]),
        ({"scores": changed(SCORES, "dog", -0.3)}, ["s.csv", "'dog'", "'-0.3'", "--scores-are logits"]),
        ({"scores": changed(SCORES, "dog", 0.9)}, ["s.csv", "sum to 1.6", "--classes"]),
        ({"scores": SCORES.assign(**100 * SCORES[["cat", "dog", "fox"]])}, ["s.csv", "--scores-are percentages"]),
        ({"scores": changed(SCORES, "id", "a")}, ["s.csv", "'id'", "'a' in row 3", "duplicate"]),
        ({"humans": changed(HUMANS, "id", "z")}, ["h.csv", "'id'", "'z'", "no scores"]),
        ({"alpha": 0}, ["--alpha", "(0, 1]"]),
        ({"alpha": "nan"}, ["--alpha", "nan"]),
    ],
)
def test_bad_input_names_file_column_and_value(run, change, words):
    done = run(**change)
    assert (done.code, done.out) == (2, "")
    assert [word for word in words if word not in done.err] == []


@pytest.mark.parametrize(
    "flags", [("--where", "site=9"), ("--where", "sight=1"), ("--where", "site"), ("--at", 2), ("--severity", "owl=2")]
)
def test_bad_flags_exit_two(run, flags):
    done = run(*flags)
    assert done.code == 2
    assert done.err.startswith("Error: ")


def test_the_report_never_replaces_an_input(run, tmp_path):
    assert run("--report", tmp_path / "h.csv").code == 2
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "h.csv"), HUMANS)
