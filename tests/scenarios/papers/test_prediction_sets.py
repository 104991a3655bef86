"""The reproduction, on simulated tables in the layout of ImageNet-16H and ImageNet16H-PS, and on the public data."""

import numpy as np
import pandas as pd
import pytest

from audits import UnaidedData, read_table
from audits.prediction_sets import HarmTarget, SetCurves
from scenarios.papers.prediction_sets import find_tables, reproduce_sets
from scenarios.papers.prediction_sets.data import load
from scenarios.papers.prediction_sets.splits import GRID, orders, saps_splits, threshold_splits
from scenarios.papers.prediction_sets.stated import CLASSIFIER_ACCURACY, HUMAN_ACCURACY
from scm.prediction_sets import SAPS, SimulatedTask, observe, prediction_set_model, simulate_experiment
from scm.report import Plot

NAMES = np.array(["oven", "bottle", "cat", "dog"])
MODEL = prediction_set_model(SimulatedTask(classes=4))


@pytest.fixture(scope="module")
def data():
    return UnaidedData(**observe(MODEL, 300, people=4))


@pytest.fixture(scope="module")
def tables():
    """With extra columns and a fourth noise level, as the original files have."""
    scores, ps = simulate_experiment(MODEL, 120, answers=3)
    scores = scores.set_axis(["image_name", "category", *NAMES], axis=1).assign(category=NAMES[scores["category"]])
    scores = scores.assign(model_name="vgg19", noise_type="phase", correct=1, epoch=10)
    humans = ps[ps["set"] == 4].assign(participant_classification=lambda rows: NAMES[rows["prediction"]])
    humans = humans[["image_name", "participant_classification"]].assign(confidence="high", total_accuracy=0.7)
    scores, humans = (pd.concat([each.assign(noise_level=level) for level in (110, 125)]) for each in (scores, humans))
    return scores, humans, ps.drop(columns="prediction")


def test_every_split_is_the_audit_of_its_own_instances(data):
    found = threshold_splits(data, 4, share=0.3, seed=1)
    bounded, first = found.certified_interventional(0.35)
    target = HarmTarget(alpha=0.35, assume="interventional", bound="paper", split=first / 0.35)
    assert bounded.any() and not bounded.all()
    for split, places in enumerate(orders(300, 4, 1)):
        calibration, test = SetCurves(data.take(places < 90)), SetCurves(data.take(places >= 90)).at(GRID)
        for name in ("harm_lower", "coverage", "set_size", "harm_upper_paper"):
            np.testing.assert_allclose(found.test[name.removesuffix("_lower")][split], test[name], atol=1e-12)
        for kept, certificate in (
            (found.certified(0.05), HarmTarget(alpha=0.05).certify(calibration)),
            (bounded, target.certify(calibration)),
        ):
            # The audit always allows the full sets at 1, which the paper's protocol need not.
            assert kept[split, :-1].tolist() == [each in certificate for each in GRID[:-1]]
            assert GRID[-1] in certificate
    mnl = SetCurves(data, accuracy="mnl")
    np.testing.assert_allclose(threshold_splits(data, 1, share=0).mean("accuracy"), mnl.accuracy(GRID))


def test_saps_takes_the_weight_with_the_smallest_validation_sets(data):
    found, places = saps_splits(data, 2), orders(300, 2, 0)[1]
    for point in range(0, 1001, 40):
        sets = [
            SAPS(w).sets(data.scores, found.thresholds[point]) for w in (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)
        ]
        best = min(sets, key=lambda each: each[(places >= 30) & (places < 60)].sum())
        assert found.test["set_size"][1, point] == pytest.approx(best[places >= 60].sum(axis=1).mean())


def test_the_ps_table_gives_figures_3_and_12_and_measured_accuracy(tables):
    scores, humans, ps = tables
    result = reproduce_sets(scores, humans, ps=ps, splits=40)
    assert list(result.figures) == [2, 3, 6, 7, 10, 11, 12, 15]
    assert result.runs.measured.mean("measured")[-1] == pytest.approx(ps["reward"][ps["set"] == 4].mean(), abs=0.01)
    for number in (3, 7, 12, 15):
        assert result.figures[number].image("png").startswith(b"\x89PNG")
    numbers = result.to_frame().set_index("quantity")
    assert numbers.loc["images", ["paper", "ours", "agrees"]].tolist() == [1200, 120, False]
    assert "densenet161 at 110" in result.summary()


def test_the_command_finds_the_original_files_and_writes_everything(cli, tables, tmp_path, monkeypatch):
    monkeypatch.setattr(Plot, "image", lambda self, kind="svg", narrow=False: self.caption.encode())
    (folder := tmp_path / "data" / "imagenet16h").mkdir(parents=True)
    tables[0].to_csv(folder / "hai_epoch10_model_preds_max_normalized.csv")
    tables[1].to_csv(humans := folder / "human_only_classification_6per_img_export.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CAUSAL_HARM_DATA", raising=False)
    done = cli("reproduce", "--splits", 3, "--out", "out", "--json")
    assert done.json["papers"] == ["sets"] and done.json["sets"]["figures"] == [2, 6, 7, 10, 11, 15]
    assert (
        len(list((tmp_path / "out").glob("*.png"))) == 6 == (tmp_path / "out/reproduce.html").read_text().count("<img")
    )
    assert len(pd.read_csv("out/sets-numbers.csv")) == len(done.json["sets"]["numbers"])
    assert "would be overwritten" in cli("reproduce", "--data", folder, "--report", humans).err
    assert "tabular" in cli("reproduce", "all").err
    monkeypatch.setenv("CAUSAL_HARM_DATA", "nowhere")
    done = cli("reproduce")
    assert done.code == 2 and "docs/data.md" in done.err


def test_the_public_tables_give_the_papers_accuracies_and_trade_off(public_data):
    files = find_tables(public_data("imagenet16h"))
    strata = load(read_table(files["scores"]), read_table(files["humans"])).strata
    for noise, stated in CLASSIFIER_ACCURACY.items():
        own = [each for (_, level), each in strata.items() if level == noise]
        assert [each.classifier_right.mean() for each in own] == pytest.approx(stated, abs=0.002)
        assert own[0].success.mean() == pytest.approx(HUMAN_ACCURACY[noise], abs=0.002)
    found = threshold_splits(strata["vgg19", 110], 50)
    assert [found.mean(name)[950] for name in ("harm", "accuracy")] == pytest.approx([0.01825, 0.914], abs=0.001)
