"""How the levels of an ordered outcome are read, refused and shown."""

import json
import pickle

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

from audits.graph import audit_graph
from scenarios.cli.main import app
from scm import InputError

WORDS = ["poor", "fair", "good"]


def trial(levels):
    counts = [40, 20, 40, 20, 60, 20]
    return pd.DataFrame({"d": np.repeat([0, 0, 0, 1, 1, 1], counts), "y": np.repeat([*levels, *levels], counts)})


def audit(table, **options):
    options = {"graph": "d -> y", "higher_is": "better", "resamples": 0} | options
    return audit_graph(table, treatment="d", outcome="y", **options)


def ranked(table, categories):
    return table.astype({"y": pd.CategoricalDtype(categories, ordered=True)})


def failed(found):
    return [check.name for check in found.checks if check.state == "failed"]


def test_words_count_in_steps_by_their_order_or_by_their_ordered_category():
    bands = trial([1, 5, 9])
    for found in (
        audit(trial(WORDS), order={"y": WORDS}),
        audit(ranked(trial(WORDS), WORDS)),
        audit(ranked(trial(WORDS), sorted(WORDS)), order={"y": WORDS}),
        audit(ranked(trial(WORDS), [*WORDS, "NA"])),
        audit(bands.assign(y=pd.cut(bands["y"], [0, 3, 6, 10]))),
    ):
        assert (found.harm, found.expected_harm, found.terms.unit) == ((0.2, 0.6), (0.2, 0.6), "steps of y")
        assert len(found.terms.levels) == 3


def test_a_listed_level_that_nobody_has_is_a_step():
    levels = ["poor", "fair", "middling", "good"]
    for found in (audit(trial(WORDS), order={"y": levels}), audit(ranked(trial(WORDS), levels))):
        assert (found.harm, found.expected_harm) == ((0.2, 0.6), (0.4, 1.0))
        assert any("Nobody has these levels of 'y': middling" in each for each in found.warnings)


def test_a_listed_number_that_nobody_has_widens_what_hidden_causes_allow():
    table = pd.DataFrame({"d": [0, 1] * 10, "y": [1, 2] * 10})
    assert audit(table, graph="d -> y; d <-> y").harm == (0, 0)
    found = audit(table, graph="d -> y; d <-> y", order={"y": ["0", "1", "2", "5"]})
    assert (found.harm, found.expected_harm) == ((0, 1), (0, 0.5 * 1 + 0.5 * 3))


def test_value_labels_need_their_order_and_an_unknown_one_is_missing(tmp_path):
    labels = {"y": {1: "good", 2: "poor", 3: "fair", 9: "unknown"}}
    table = pd.concat([trial([2, 3, 1]), pd.DataFrame({"d": [0], "y": [9]})])
    pyreadstat.write_sav(table, str(tmp_path / "t.sav"), variable_value_labels=labels)
    with pytest.raises(InputError, match="needs the order"):
        audit(tmp_path / "t.sav")
    with pytest.raises(InputError, match="marks a missing value"):
        audit(tmp_path / "t.sav", order={"y": [*WORDS, "unknown"]})
    plain = pd.concat([trial([0, 1, 2]), pd.DataFrame({"d": [0], "y": [np.nan]})])
    assert audit(tmp_path / "t.sav", order={"y": WORDS}).bounds == audit(plain).bounds


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (trial([1, 2, 3]), {"good_outcome": 3}, "exactly one of `good_outcome`"),
        (trial([1, 2, 3]), {"higher_is": None}, "exactly one of `good_outcome`"),
        (trial([1, 2, 3]), {"higher_is": "up"}, "higher_is"),
        (trial(WORDS), {}, "needs the order of the values of 'y'"),
        (trial(WORDS).astype({"y": "category"}), {}, "needs the order"),
        (trial(WORDS), {"order": {"y": ["poor", "fiar", "good"]}}, "leaves out 'fair'"),
        (trial(WORDS), {"order": {"y": [*WORDS, "poor"]}}, "each level of 'y' once"),
        (trial(WORDS), {"order": {"y": set(WORDS)}}, "as a list"),
        (ranked(trial(WORDS), WORDS), {"trial": ranked(trial(WORDS), WORDS[::-1])}, "other ordered categories"),
        (trial([1, 2, 3]), {"order": {"y": [3, 2, 1]}}, "are numbers, but their order"),
        (trial([1, 2, 3]), {"order": {"y": [1, 2, 3, "dead"]}}, "lists 'dead'"),
        (trial([2, 2, 2]), {}, "Every outcome in 'y' is 2"),
        (trial([0.3, 0.1 + 0.2, 1]), {}, "too fine for the solver"),
        (trial([0, 1, 999_999]), {}, "too fine for the solver"),
        (trial([1, 2, 3]).assign(y=np.arange(200) % 31), {}, "31 different values, and an ordered outcome may have 30"),
        (pd.DataFrame({"d": [0, 1] * 6, "y": range(12)}), {}, "fewer than two people for each"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(table, options, message):
    with pytest.raises(InputError, match=message):
        audit(table, **options)


def test_a_far_level_and_a_thin_end_are_pointed_out_unless_the_levels_are_listed():
    table = trial([1, 2, 3])
    assert failed(audit(table)) == []
    table.loc[0, "y"] = 9
    assert failed(audit(table)) == ["gaps between levels", "ends of the scale"]
    assert failed(audit(table, order={"y": [1, 2, 3, 9]})) == []


def test_a_group_needs_five_people_for_each_level():
    table = pd.DataFrame({"d": np.repeat([0, 1], 20), "y": np.arange(40)})
    assert "small groups" not in failed(audit(table.assign(y=table["y"] % 4)))
    assert "small groups" in failed(audit(table.assign(y=table["y"] % 5)))


def test_the_result_as_a_frame_a_pickle_and_a_page():
    found = pickle.loads(pickle.dumps(audit(trial([0, 0.001, 0.003]), higher_is="worse")))
    assert found.to_frame()["quantity"].tolist() == ["harm", "benefit", "effect", "expected_harm", "expected_benefit"]
    text = " ".join(found.summary().split())
    assert "is 0.000200 to 0.000800 units of y" in text
    assert "From worst to best, the levels are 0.003, 0.001, 0.0." in text


def test_the_command(tmp_path):
    trial(WORDS).to_csv(tmp_path / "t.csv", index=False)
    command = ["audit", "graph", str(tmp_path / "t.csv"), "--graph", "d -> y", "--treatment", "d", "--outcome", "y"]
    flags = ["--higher-is", "better", "--order", "y=poor,fair,good", "--resamples", "20", "--json"]
    record = json.loads(CliRunner().invoke(app, command + flags).stdout)
    assert record["expected_harm"] == {"low": 0.2, "high": 0.6}
    assert record["intervals"]["expected_harm"]["high"] > 0.6
    assert (record["higher_is"], record["levels"], record["unit"]) == ("better", WORDS, "steps of y")


def counts(levels):
    return pd.DataFrame({"d": [0, 1, 1, 1], "y": [levels[1], *levels], "n": [1000, 800, 100, 100]})


@pytest.mark.parametrize("mark", ["None", "-"])
def test_none_beside_numbers_is_a_level_if_it_is_listed_and_missing_if_only_others_are(mark, tmp_path):
    levels = [mark, "1", "2"]
    counts(levels).to_csv(tmp_path / "t.csv", index=False)
    for table in (tmp_path / "t.csv", counts(levels)):
        with pytest.raises(InputError, match="may be a level or a missing value"):
            audit(table, weight="n")
        found = audit(table, weight="n", order={"y": levels})
        assert (found.harm, found.terms.levels, found.notes) == ((0.8, 0.8), tuple(levels), ())
    assert audit(ranked(counts(levels), levels), weight="n").harm == (0.8, 0.8)
    assert audit(counts(levels), weight="n", order={"y": [0, 1, 2]}).harm == (0, 0.8)
    both = audit(
        counts(["1", "1", "2"]), trial=counts(levels), weight="n", order={"y": levels}, graph="d -> y; d <-> y"
    )
    assert both.terms.levels == tuple(levels)


def test_missing_outcomes_close_the_gate_until_the_levels_are_listed():
    table = counts([np.nan, 1, 2])
    found = audit(table, weight="n", weights_are="shares")
    assert [check.name for check in found.withheld_by] == ["levels of missing outcomes"]
    listed = audit(table, weight="n", weights_are="shares", order={"y": [1, 2]})
    assert not listed.unsafe_because
    assert "A missing 'y' is one of those levels, and never lies beyond them." in listed.assumptions


@pytest.mark.parametrize(
    ("levels", "stands_out"),
    [
        ([-99, 1, 2, 99], True),
        ([1, 2, 3, 4, 5, 7, 9], True),
        ([-1, 1, 2, 3], True),
        ([-1, 0, 1, 2, 3], True),
        ([-1, 0, 1], False),
        ([0, 0.33, 0.67, 1], False),
    ],
)
def test_codes_for_missing_stand_out_alone_or_in_pairs(levels, stands_out):
    table = pd.DataFrame({"d": np.repeat([0, 1], 20 * len(levels)), "y": levels * 40})
    assert ("gaps between levels" in failed(audit(table))) == stands_out


def test_levels_are_listed_as_the_cells_have_them_or_but_for_rounding(tmp_path):
    trial(["0%", "30%", "60%"]).to_csv(tmp_path / "t.csv", index=False)
    typed = audit(tmp_path / "t.csv", order={"y": ["0%", "30%", "60%", "100%"]})
    assert (typed.terms.levels, typed.expected_harm) == ((0, 0.3, 0.6, 1), (0.06, 0.18))
    with pytest.raises(InputError, match="lists '1 kg'"):
        audit(tmp_path / "t.csv", order={"y": ["0%", "30%", "60%", "1 kg"]})
    spaced = audit(trial([0, 0.3, 0.6]), order={"y": np.linspace(0, 1, 11)})
    assert (spaced.terms.levels, spaced.expected_harm) == (tuple(k / 10 for k in range(11)), (0.06, 0.18))


def test_durations_are_numbers_in_their_unit():
    table = trial(pd.to_timedelta([2, 6, 10], unit="D"))
    found = audit(table)
    assert (found.terms.levels, found.terms.unit, found.expected_harm) == ((2, 6, 10), "days of y", (0.8, 2.4))
    assert audit(table, order={"y": [pd.Timedelta("12h"), "2 days", 6, "10"]}).terms.levels == (0.5, 2, 6, 10)
