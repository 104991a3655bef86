import json
import shutil

import numpy as np
import pandas as pd
import pytest

from audits.files import to_json
from scenarios.papers.l2lore import DATA_SETS, find_data_sets, reproduce_l2lore
from scm.errors import InputError


def test_a_folder_with_one_simulated_table(tmp_path, monkeypatch, capsys, read_page):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    length = np.random.default_rng(0).random(100).round(3)
    table = pd.DataFrame({"length": length, "rings_range": np.where(length > 0.5, "11+", "1-8")})
    table.to_csv(tmp_path / "abalone.csv.gz", index=False)
    result = reproduce_l2lore(tmp_path, max_rows=10, progress=True)
    assert "Explaining rows" in capsys.readouterr().err
    content = json.loads(to_json(result.to_dict()))
    assert content["data_sets"]["abalone"]["authors"]["nonrejected_accuracy"] == 0.854
    assert content["absent"] == ["compas", "adult", "german_credit", "wine", "student"]
    for text in (result.summary(), result.report().html()):
        assert "65.0% to 85.4% (59.0%)" in text
        assert "not comparable" in text
    page = read_page(result.report())
    assert page.says(page.box["Who is harmed"], 100 - 100 * result.to_frame().nonrejected_accuracy[0])
    assert page.faults() == []
    assert [bar.get_height() for bar in result.plot().patches][-1] == result.to_frame().area_random[0]


def test_an_empty_folder_or_an_unknown_name_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"none of compas\.csv"):
        reproduce_l2lore(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'wine'"):
        reproduce_l2lore(tmp_path, names=["whine"])


def test_the_public_tables_have_the_columns_that_are_named(public_data):
    for name, path in find_data_sets(public_data("tabular")).items():
        assert {DATA_SETS[name].target, *DATA_SETS[name].categorical} <= set(pd.read_csv(path, nrows=1))


def test_wine_works_with_its_tiny_class(public_data, tmp_path):
    shutil.copy(public_data("tabular/wine.csv"), tmp_path)
    audit = reproduce_l2lore(tmp_path, max_rows=10).audits["wine"]
    assert audit.model.classes_.tolist() == list("3456789")
    assert audit.figures["counterfactual_rate"].value == 1
    assert "'9'" in audit.notes[0]
