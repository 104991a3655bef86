"""Studies of advice that would earn a certificate only because of how their rows were recorded."""

import numpy as np
import pandas as pd

from audits.advice import audit_advice


def study(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    label, sure = rng.integers(2, size=n), rng.uniform(0.5, 1, n)
    advice = np.where(rng.random(n) < sure, label, 1 - label)
    before = np.where(rng.random(n) < 0.7, label, 1 - label)
    after = np.where(rng.random(n) < 0.5, advice, before)
    return pd.DataFrame({"label": label, "before": before, "after": after, "advice": advice, "sure": sure})


def audited(table, **options):
    roles = {name: name for name in ("label", "before", "after", "advice")}
    return audit_advice(table, **roles, confidence_column="sure", alpha=0.05, **options)


def test_a_failed_check_leaves_a_script_nothing_to_deploy():
    table = study()
    assert audited(table).to_dict()["thresholds"]
    audit = audited(table[table["after"] == 1])
    record = audit.to_dict()
    assert (record["thresholds"], record["ranges"], record["best"]) == (None, [], None)
    assert "varied answers" in record["reason"]
    assert audit.lowest_threshold == np.inf
    assert "Nothing is promised" in audit.report().html()


def test_a_word_or_a_default_in_place_of_unchecked_labels_withholds_the_certificate():
    table = study()
    for filler in ("not followed up", "0"):
        audit = audited(table.assign(label=table["label"].astype(str).where(table["after"] == 1, filler)))
        assert "filled-in labels" in [check.name for check in audit.withheld_by]
        assert not audit.certificate


def test_a_label_that_nobody_answers_and_a_few_cases_without_a_miss_are_valid():
    table = study()
    assert audited(table.assign(label=table["label"].mask(table.index % 20 == 0, 2))).certificate
    caught = table[(table["label"] == 0) | ((table["after"] == 1) & (table.index < 80))]
    assert not any("misses none" in warning for warning in audited(caught).warnings)


def test_a_column_of_people_that_was_not_named_withholds_the_certificate():
    table = study().assign(participant_id=np.arange(3000) % 8)
    assert audited(table).certificate
    table["after"] = table["advice"].where(table["participant_id"] < 2, table["before"])
    assert [check.name for check in audited(table).withheld_by] == ["unnamed ids"]
    assert audited(table, person="participant_id").certificate
    assert audited(table.assign(reader=table["participant_id"]), person="reader").certificate
    assert audited(table.assign(participant_id=range(3000))).certificate
