import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from audits.advice import audit_advice
from scm.advice import advice_model, simulate_study
from scm.errors import InputError

PAIRED = {"label": "label", "before": "before", "after": "after"}
UNPAIRED = {"label": "label", "answer": "answer", "aided": "aided"}
CLUSTERS = {"person": "person", "id": "item"}
# How many rows have each of: the advice right, the first answer right, the final answer right.
COUNTS = {(1, 1, 1): 40, (1, 1, 0): 2, (1, 0, 1): 18, (1, 0, 0): 10, (0, 1, 1): 9, (0, 1, 0): 12, (0, 0, 0): 9}


@pytest.fixture
def hundred():
    right = np.repeat(list(COUNTS), list(COUNTS.values()), axis=0)
    label = np.arange(100) % 2
    names = np.array(["cat", "dog"])
    rows = pd.DataFrame(
        names[np.where(right, label[:, None], 1 - label[:, None])], columns=["advice", "before", "after"]
    )
    return rows.assign(label=names[label], person=np.arange(100) % 10, item=np.arange(100) // 10)


@pytest.fixture(scope="module")
def study():
    return simulate_study(advice_model(classes=3, trust_spread=1, defiance=0.05), 40, 30, same_items=False)


def test_a_hundred_rows_by_hand(hundred):
    audit = audit_advice(hundred, **PAIRED, advice="advice")
    assert (audit.accuracy_before, audit.accuracy_after) == (0.63, 0.67)
    assert (audit.harm.value, audit.benefit.value) == (0.14, 0.18)
    assert (audit.by_advice["right"].harm.value, audit.by_advice["wrong"].harm.value) == (2 / 70, 12 / 30)
    known = {
        "none": (0, 0.33, 0),
        "none_by_advice": (0.12, 0.12 + 0.21, 0),
        "right_advice_never_harms": (0.12, 0.21, 0),
        "advice_decides_direction": (0.12, 0.12, -0.02),
        "one_direction": (0, 0, -0.14),
        "independent": (0.63 * 0.33, 0.63 * 0.33, 0.63 * 0.33 - 0.14),
    }
    for name, bounds in audit.bounds.items():
        assert (bounds.low, bounds.high, bounds.miss(0.14)) == pytest.approx(known.pop(name))
    assert not known
    assert {name: (test.refuted, test.violations) for name, test in audit.monotonicity.items()} == {
        "advice_never_harms": (True, 14),
        "right_advice_never_harms": (True, 2),
        "wrong_advice_never_helps": (False, 0),
        "changes_follow_advice": (True, 2),
        "right_advice_on_average": (False, None),
        "wrong_advice_on_average": (False, None),
    }


def test_the_bounds_are_those_of_a_linear_programme_and_hold_the_paired_harm():
    rng = np.random.default_rng(0)
    for _ in range(15):
        kinds = rng.choice(8, 200, p=rng.dirichlet(np.ones(8)))
        label = rng.integers(2, size=200)
        rows = {name: label ^ (kinds >> bit & 1) for bit, name in enumerate(["after", "before", "advice"])}
        audit = audit_advice(rows | {"label": label}, **PAIRED, advice="advice")
        every = np.arange(8)
        seen = np.array([(every >> 2 == a) & (every >> bit & 1 == b) for a in (0, 1) for b in (0, 1) for bit in (0, 1)])
        shares = seen @ np.bincount(kinds, minlength=8) / 200
        low, high = (sign * linprog(sign * (every & 3 == 1), A_eq=seen, b_eq=shares).fun for sign in (1, -1))
        assert (audit.harm_bounds.low, audit.harm_bounds.high) == pytest.approx((low, high), abs=1e-9)
        assert audit.harm_bounds.miss(audit.harm.value) == 0


def test_an_unpaired_study_has_bounds_and_no_harm(hundred):
    halves = [hundred.assign(answer=hundred[name], aided=arm) for name, arm in (("before", "alone"), ("after", "AI"))]
    rows = pd.concat([*halves, halves[0]], ignore_index=True)
    audit = audit_advice(rows, **UNPAIRED, aided_label="AI", advice="advice")
    record = audit.to_dict()
    assert record["harm"] is record["benefit"] is None
    assert (record["accuracy_before"], record["accuracy_after"]) == pytest.approx((0.63, 0.67))
    assert (record["harm_bounds"]["low"], record["harm_bounds"]["high"]) == pytest.approx((0.12, 0.33))
    error = np.sqrt(0.63 * 0.37 / 200 + 0.67 * 0.33 / 100)
    assert audit.overall.accuracy_change.standard_error == pytest.approx(error, rel=0.01)
    assert not audit.warnings
    hidden = audit_advice(
        rows.assign(advice=rows.advice.where(rows.aided == "AI")), **UNPAIRED, aided_label="AI", advice="advice"
    )
    assert (hidden.harm_bounds.low, hidden.harm_bounds.high) == pytest.approx((0, 0.33))
    assert "not split" in hidden.warnings[0]
    assert "harm has bounds only" in hidden.report().html()


def test_confidence_in_the_aided_arm_alone_certifies_but_shows_no_accuracy():
    rows = simulate_study(advice_model(), 100, 20, paired=False, same_items=False)
    options = {**UNPAIRED, "confidence_column": "confidence", "alpha": 0.1}
    whole = audit_advice(rows, **options)
    blank = audit_advice(rows.assign(confidence=rows.confidence.where(rows.aided)), **options)
    assert blank.certificate.low == whole.certificate.low
    assert blank.to_dict()["best"]["accuracy"] is None
    assert blank.by_confidence == {}
    assert "do not say whether that rule raises accuracy" in blank.report().html()


def test_arms_that_differ_in_their_advice_are_doubted():
    rows = simulate_study(advice_model(), 100, 20, paired=False, same_items=False)
    chosen = rows[~rows.aided | (rows.advice == rows.label) | (rows.index % 4 == 0)]
    assert not audit_advice(rows, **UNPAIRED, advice="advice").warnings
    assert "assigned at random" in audit_advice(chosen, **UNPAIRED, advice="advice").warnings[0]


def test_the_card_game(public_data):
    cards = public_data("advice/card_game.csv")
    designs = [{}, {"person": "participant"}, {"person": "participant", "id": "item"}]
    *others, audit = (audit_advice(cards, **PAIRED, advice="advice", **each) for each in designs)
    assert [audit.accuracy_before, audit.accuracy_after] == pytest.approx([0.6531, 0.6902], abs=5e-5)
    assert [audit.harm.value, audit.benefit.value] == [822 / 16872, 1448 / 16872]
    errors = [each.harm.standard_error for each in (*others, audit)]
    assert errors == pytest.approx([0.00166, 0.00215, 0.00229], abs=1e-5)
    ends = [end for name in ("none", "none_by_advice") for end in (audit.bounds[name].low, audit.bounds[name].high)]
    assert ends == pytest.approx([0, 0.3098, 0.0295, 0.1841], abs=5e-5)
    spoiled = audit.monotonicity["right_advice_never_harms"]
    assert (spoiled.violations, spoiled.n, spoiled.refuted) == (218, 12329, True)


def test_splits_are_the_audits_of_their_rows(study):
    rows = study.assign(site=np.where(study.person < 10, "<b>$x$", None))
    audit = audit_advice(rows, **PAIRED, **CLUSTERS, by="site", confidence_column="confidence")
    alone = audit_advice(rows[rows.person < 10], **PAIRED, **CLUSTERS)
    assert audit.by_group["<b>$x$"].harm.to_dict() == pytest.approx(alone.harm.to_dict())
    assert audit.by_group["(missing)"].n == 900
    lowest = next(iter(audit.by_confidence.values()))
    assert lowest.harm.value == audit_advice(rows.nsmallest(240, "confidence"), **PAIRED).harm.value
    assert len(audit.to_frame()) == 8
    assert "<b>$x$" not in audit.report().html()


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_the_certified_rule_is_the_one_that_is_deployed(study, precision):
    rows = study.assign(confidence=study.confidence.round(1).astype(precision).mask(study.index < 5))
    audit = audit_advice(rows, **PAIRED, confidence_column="confidence", alpha=0.04)
    harmed = (rows.before == rows.label) & (rows.after != rows.label)
    within = [
        level
        for level in np.unique(rows.confidence.dropna())
        if (harmed & (rows.confidence >= level)).sum() + 1 <= 0.04 * 1201
    ]
    assert audit.lowest_threshold == within[0] > rows.confidence.min()
    shown = audit.shows(rows.confidence)
    assert not shown[:5].any()
    best = audit.to_dict()["best"]
    assert best["harm"] == pytest.approx((harmed & shown).mean())
    assert best["accuracy"] == pytest.approx((rows.after.where(shown, rows.before) == rows.label).mean())
    assert f"at least {within[0]:.1f}, " in audit.summary()


def test_the_chance_of_one_label_is_turned_into_a_confidence():
    rows = simulate_study(advice_model(), 30, 20, same_items=False)
    rows["confidence"] = np.maximum(rows.confidence, 1 - rows.confidence).round(2)
    rows["chance"] = rows.confidence.where(rows.advice == 1, 1 - rows.confidence).round(2)
    options = {**PAIRED, "advice": "advice", "alpha": 0.05}
    folded = audit_advice(rows, **options, confidence_column="chance", confidence_for=1)
    plain = audit_advice(rows, **options, confidence_column="confidence")
    assert (folded.certificate, folded.by_confidence) == (plain.certificate, plain.by_confidence)
    assert "`confidence_for='1'`" in audit_advice(rows, **options, confidence_column="chance").warnings[0]
    with pytest.raises(InputError, match="Did you mean `confidence_for='1'`"):
        audit_advice(rows, **options, confidence_column="chance", confidence_for=0)


@pytest.mark.parametrize(
    ("world", "alpha", "tone", "words"),
    [
        ({}, None, "caution", "Decide how much harm"),
        ({}, 0.2, "good", "even if advice is always shown"),
        ({}, 0.02, "caution", "Show advice only when"),
        ({}, 0.0001, "caution", "too few cases"),
        ({"advice_accuracy": 0.55}, None, "bad", "Do not deploy"),
        ({"reliance": 0.0}, None, "caution", "Not in this study"),
    ],
)
def test_the_tone_follows_the_verdict(world, alpha, tone, words):
    rows = simulate_study(advice_model(**world), 50, 30, same_items=False)
    audit = audit_advice(rows, **PAIRED, confidence_column="confidence", alpha=alpha)
    assert audit.report().tone == tone
    assert words in audit.summary()
    assert json.loads(json.dumps(audit.to_dict(), allow_nan=False))["assumptions"]


def test_neither_order_nor_names_nor_library_changes_the_numbers(study):
    pl = pytest.importorskip("polars")
    renamed = study.sample(frac=1, random_state=0).assign(person=lambda rows: "p" + (99 - rows.person).astype(str))
    for name in ("label", "advice", "before", "after"):
        renamed[name] = np.array(["z", "NA", "a"])[renamed[name]]
    options = {**PAIRED, **CLUSTERS, "advice": "advice", "confidence_column": "confidence", "alpha": 0.04}
    first, second = (audit_advice(rows, **options) for rows in (study, pl.from_pandas(renamed)))
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())
    assert first.certificate == second.certificate


def test_missing_unknown_and_repeated_answers_are_counted(hundred):
    rows = hundred.copy()
    rows.loc[[0, 10], "after"] = None
    rows.loc[99, "before"] = "n/a"
    audit = audit_advice(pd.concat([rows, rows[1:5]]), **PAIRED, **CLUSTERS)
    assert audit.harm.value == 14 / 101
    assert "3 rows of 104 with a missing answer or label, from 2 people" in audit.warnings[0]
    assert f"{14 / 104:.2%} to {17 / 104:.2%}" in audit.warnings[0]
    assert "In 4 rows, the person and item repeat" in audit.warnings[-1]
    hundred.loc[:2, "after"] = ["fox", "fox", "owl"]
    with pytest.raises(InputError, match=r"'fox' in row 0.*not among the labels.*3 answers"):
        audit_advice(hundred, **PAIRED)
    for choice, harm in (("wrong", 17 / 100), ("skip", 14 / 97)):
        audit = audit_advice(hundred, **PAIRED, unknown_answers=choice)
        assert audit.harm.value == harm
        assert "3 answers with no known label" in audit.warnings[0]


def test_a_label_that_r_wrote_as_missing_is_no_class(hundred):
    hundred.loc[:4, "label"] = "NA"
    audit = audit_advice(hundred, **PAIRED)
    assert audit.accuracy_before == 58 / 95
    assert "Left out 5 rows" in audit.warnings[0]


def test_doubtful_studies_are_warned_of(study):
    shuffled = study.assign(before=study.before.to_numpy()[::-1])
    assert "'before' may do no better than chance" in audit_advice(shuffled, **PAIRED).warnings[0]
    certified = {"confidence_column": "confidence", "alpha": 0.1, "person": "person"}
    assert "these people only" in audit_advice(study[study.person < 3], **PAIRED, **certified).warnings[-1]
    assert "this person only" in audit_advice(study[study.person == 0], **PAIRED, person="person").warnings[-1]
    assert any("`person`" in each for each in audit_advice(study, **PAIRED).assumptions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "label", "before": "before"}, "Give `before` and `after`"),
        ({**PAIRED, "answer": "after"}, "Give `before` and `after`"),
        ({**PAIRED, "after": "before"}, "both name the column 'before'"),
        ({**PAIRED, "person": "persn"}, "Did you mean 'person'"),
        ({**PAIRED, "alpha": 0.1}, "Give `confidence_column`"),
        ({**PAIRED, "confidence": 0.9}, "give `alpha`"),
        ({**PAIRED, "confidence_column": "advice"}, "is not a number"),
        ({**PAIRED, "after": "person"}, "not among the labels"),
        ({"label": "label", "answer": "after", "aided": "advice"}, "`aided_label`"),
        ({"label": "label", "answer": "after", "aided": "always"}, "100 of 100 rows as aided"),
    ],
)
def test_bad_input_is_named(hundred, options, message):
    with pytest.raises(InputError, match=message):
        audit_advice(hundred.assign(always=1), **options)
