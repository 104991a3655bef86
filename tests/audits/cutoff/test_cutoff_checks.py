"""Each check passes on sound data and fails on data that break it, and bad input is named."""

import numpy as np
import pandas as pd
import pytest

from audits.cutoff.bunching import find_bunching
from scm import InputError

FUZZY = {"outcome": "fuzzy", "treatment": "took"}


def failed(found):
    return [check.name for check in found.checks if check.state == "failed"]


def nudged(table):
    return table.assign(x=table["x"].mask(table["x"].between(-0.1, 0) & (table["age"] > 0), -table["x"]))


def test_sound_data_pass_every_check(audit, records):
    table = records().assign(patient_id=range(3000))
    table.loc[::10, "fuzzy"] = np.nan
    found = audit(table, **FUZZY, covariates=["age", "ward"], cluster="site")
    assert [check.state for check in found.checks] == ["passed"] * 10
    assert found.safe_to_act
    assert (found.n_missing, found.n_clusters) == (300, 150)


@pytest.mark.parametrize(
    ("spoil", "flags", "name", "words"),
    [
        (nudged, {}, "bunching", "bunch on the treated side"),
        (lambda t: t[(t["x"] < 0) | (t["site"] < 50)], {}, "bunching", "bunch on the untreated side"),
        (lambda t: t.assign(age=t["age"] + (t["x"] > 0)), {"covariates": "age"}, "covariates", "'age' (+"),
        (
            lambda t: t.assign(ward=t["ward"].mask((t["x"] > 0) & (t["age"] > 0), "a")),
            {"covariates": ["ward"]},
            "covariates",
            "'ward' is a (+",
        ),
        (
            lambda t: t.assign(age=t["age"].mask((t["x"] > 0) & (t["site"] < 70))),
            {"covariates": ["age"]},
            "covariates",
            "'age' is missing",
        ),
        (lambda t: t.assign(y=t["y"].mask((t["x"] > 0) & (t["site"] < 60))), {}, "missing outcomes", "changes by +"),
        (lambda t: t.assign(took=t["site"] % 2), {"treatment": "took"}, "jump in treatment", "cannot be told"),
        (lambda t: t.assign(y=t["y"] + 3 * np.tanh(8 * t["x"])), {"bandwidth": 1}, "stability", "another answer"),
        (lambda t: t[:100].assign(y=t["y"] + 9 * (t["x"] > 0)), {}, "people near the threshold", "too few"),
        (lambda t: t.assign(site=t["site"] % 3), {"cluster": "site"}, "people near the threshold", "only 3 clusters"),
        (lambda t: t.assign(x=t["x"] + 2 * np.sign(t["x"])), {}, "people near the threshold", "across a gap"),
        (lambda t: t.assign(patient_id=t.index // 2), {}, "one row per person", "`cluster`"),
    ],
)
def test_a_failed_check_withholds_the_benefit(audit, records, spoil, flags, name, words):
    found = audit(spoil(records(effect=2)), **flags)
    assert name in failed(found)
    assert any(words in warning for warning in found.warnings)
    assert found.verdict != "beneficial"
    assert (found.move_threshold, found.among_compliers, found.safe_to_act) == (None, None, False)


def test_harm_is_still_reported_but_no_move_is_advised(audit, records):
    found = audit(nudged(records(effect=-4)))
    assert (found.verdict, found.move_threshold) == ("harmful", None)
    assert found.summary().startswith("Harmful at face value, but the check of bunching failed.")


def test_naming_the_person_as_the_cluster_mends_repeats(audit, records):
    once = records()
    twice = pd.concat([once, once]).assign(patient_id=lambda table: table.index)
    found = audit(twice, cluster="patient_id", bandwidth=0.5)
    assert failed(found) == []
    alone = audit(once, bandwidth=0.5).outcome_change.standard_error
    assert found.outcome_change.standard_error == pytest.approx(alone, rel=0.1)


def test_few_different_scores_are_named(audit, records):
    found = audit(records(effect=3).assign(x=lambda table: np.ceil(3 * table["x"])), threshold=0.5)
    assert (failed(found), found.verdict, found.method) == (["different scores"], "beneficial", "bias-aware")


def test_covariates_that_only_repeat_the_score_or_lack_rows_do_no_harm(audit, records):
    table = records(600).assign(copy=lambda table: 3 * table["x"], same=1, code=lambda table: table["site"] % 30)
    found = audit(table, covariates=["copy", "same", "code"], categorical=["code"])
    assert failed(found) == []
    assert found.not_adjusted_for == ("code",)
    assert "Too few people are near the threshold to adjust for 'code'" in found.warnings[0]
    assert found.outcome_change.value == pytest.approx(audit(table).outcome_change.value)


def test_rows_without_a_score_are_counted(audit, records):
    table = records()
    found = audit(table.assign(x=table["x"].mask(table.index < 7)))
    assert found.warnings == ["Left out 7 rows without a score."]
    assert found.outcome_change == audit(table[7:]).outcome_change


SCORES = {
    "continuous": lambda rng, exact: exact,
    "whole points": lambda rng, exact: exact.round(),
    "heaped": lambda rng, exact: np.where(rng.random(len(exact)) < 0.3, 5 * (exact / 5).round(), exact.round()),
    "fine points": lambda rng, exact: exact.round(1),
}


@pytest.mark.parametrize("kind", SCORES)
def test_bunching_is_seldom_seen_by_chance_and_mostly_when_it_is_there(kind):
    def is_seen(seed, share):
        rng = np.random.default_rng(seed)
        scores = SCORES[kind](rng, rng.normal(50, 15, 5000))
        scores += 3 * ((scores > 57) & (scores <= 60) & (rng.random(5000) < share))
        position = np.sort(scores - 60)
        return find_bunching(position, int((position <= 0).sum()), 15, -60).p_value < 0.01

    assert sum(is_seen(seed, 0) for seed in range(150)) <= 5
    assert sum(is_seen(seed, 0.4) for seed in range(20)) >= 16


def whole_points(records):
    return records().assign(x=lambda table: np.ceil(10 * table["x"]))


@pytest.mark.parametrize(("treat", "threshold"), [("above", 1), ("above", -1), ("below", 1), ("below", -1)])
def test_a_threshold_that_is_one_point_off_is_refused(audit, records, treat, threshold):
    table = whole_points(records)
    if treat == "below":
        table["took"] = 1 - table["took"]
    with pytest.raises(InputError, match=r"much as on the other side.* pass 0\.5 as `threshold`"):
        audit(table, **FUZZY, treat=treat, threshold=threshold)


def test_those_at_the_threshold_count_with_the_lower_scores(audit, records):
    table = whole_points(records)
    count = int((table["x"] == 0).sum())
    for treat, side in (("above", "untreated"), ("below", "treated")):
        found = audit(table, treat=treat)
        assert found.bins.set_index("score")["treated_side"][0] == (treat == "below")
        assert f"exactly 0, which {count} people have, is on the {side} side" in found.summary()
    single = table.assign(x=((table["x"] + 1) / 10).astype("float32"))
    assert audit(single, threshold=0.1).n_at_threshold == count


@pytest.mark.parametrize(
    ("spoil", "flags", "words"),
    [
        (None, {"threshold": 5}, "nobody has a score above 5, so there is nobody on the treated side"),
        (None, {"threshold": -5}, "nobody has a score at most -5, so there is nobody on the untreated side"),
        (None, {"threshold": 0.998}, "needs at least 10 with an outcome"),
        (None, {"threshold": float("nan")}, "`threshold` must be a finite number"),
        (None, {"treat": "over"}, "Unknown treat"),
        (None, {"bandwidth": 0}, "`bandwidth` is a distance"),
        (None, {"bandwidth": 0.001}, "too narrow"),
        (None, {"covariates": ["y"]}, "both `outcome` and `covariates`"),
        (None, {"higher_is": None, "good_outcome": 1}, "For a number, pass `higher_is`"),
        (None, FUZZY | {"treat": "below"}, "points lower on that side"),
        (lambda t: t.assign(x=np.ceil(2 * t["x"])), {}, "only 2 different scores"),
        (lambda t: t.assign(y=t["y"].mask(t["x"] > 0)), {}, "none of the people with a score above 0 has an outcome"),
        (lambda t: t.assign(y=5 * (t["x"] > 0.9)), {"bandwidth": 0.5}, "has the same outcome"),
        (lambda t: t.assign(site=t["x"] > 0), {"cluster": "site"}, "all in one cluster"),
        (lambda t: t.assign(x=np.ceil(3 * t["x"]), site=np.ceil(3 * t["x"])), {"cluster": "site"}, "a single cluster"),
    ],
)
def test_bad_input_is_named(audit, records, spoil, flags, words):
    with pytest.raises(InputError, match=words):
        audit(spoil(records()) if spoil else records(), **flags)
