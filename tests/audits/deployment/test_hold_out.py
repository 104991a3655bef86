import hashlib
import json
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from audits import apply_policy, load_policy, save_policy
from audits.opm import audit_opm
from scm import InputError

STORED = Path(__file__).parent / "stored"
OLD = STORED / "treatment-format-1.json"
TRIAL = {"treatment": "arm", "outcome": "alive", "good_outcome": 1, "score": "risk", "treat": "above", "threshold": 0.5}
PEOPLE = pd.DataFrame({"who": np.arange(2000), "risk": np.arange(2000) % 10 / 10})


@pytest.fixture(scope="module")
def saved(trial, tmp_path_factory):
    def save(historic, **options):
        rows = trial.assign(usual=np.arange(len(trial)) % 2)
        audit = audit_opm(rows, historic=historic, sweep=0, **TRIAL | options)
        return save_policy(audit, tmp_path_factory.mktemp("policy") / "policy.json")

    return save


@pytest.fixture(scope="module")
def policy(saved):
    return saved("all")


def held(policy, ids, share=0.5):
    return apply_policy(policy, {"who": ids, "risk": np.full(len(ids), 0.3)}, hold_out=share, id="who").held_out


def test_the_lot_is_the_documented_hash(policy):
    start = f"{policy.calibration.sha256}:0.5:"
    lots = np.array([int(hashlib.sha256(f"{start}{who}".encode()).hexdigest(), 16) / 2**256 for who in range(300)])
    for share in (0.01, 0.1, 0.7):
        assert (held(policy, np.arange(300), share) == (lots < share)).all()


def test_sequential_ids_behave_as_random_and_another_policy_draws_anew(policy, saved):
    lots = held(policy, np.arange(60_000), 0.1)
    assert stats.binomtest(int(lots.sum()), len(lots), 0.1).pvalue > 0.001
    for lag in (1, 2, 10, 256, 1000, 50_000):
        assert stats.pearsonr(lots[lag:], lots[:-lag]).pvalue > 0.001
    assert abs(np.corrcoef(lots, held(saved("all", threshold=0.4), np.arange(60_000), 0.1))[0, 1]) < 0.02


@pytest.mark.parametrize(
    "spelling", [float, np.float32, str, Decimal, "{}.0".format, "{:.2f}".format, " {:05} ".format, "{},0".format]
)
def test_an_id_is_one_person_however_it_is_spelt_and_whoever_else_is_in_the_file(policy, spelling):
    expected = held(policy, np.arange(100))
    spelt = [spelling(who) for who in range(100)]
    assert (held(policy, pd.Series(spelt)) == expected).all()
    assert (held(policy, pd.Series([*spelt[::-3], "A-7"], dtype=object))[:-1] == expected[::-3]).all()


LONG = 1_234_567 + 1009 * np.arange(100)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "spelling",
    [
        float,
        *(form.format for form in ("{:.1f}", "{:012}", "{:,}", "{:,.2f}", '="{}"', "{:.18e}", "{:.6E}")),
        *(lambda who, mark=mark: f"{who:,}".replace(",", mark) for mark in " .'\N{NARROW NO-BREAK SPACE}"),
    ],
)
def test_signs_separators_guards_and_full_exponents_keep_the_lot(policy, spelling, sign):
    assert (held(policy, [spelling(who) for who in (sign * LONG).tolist()]) == held(policy, sign * LONG)).all()


def test_other_ids_stay_apart_and_a_uuid_has_no_case(policy):
    for one, other in (("{}", "-{}"), ("a{}", "A{}"), ("{}e1", "{}0")):
        assert (held(policy, list(map(one.format, LONG))) != held(policy, list(map(other.format, LONG)))).any()
    ids = pd.Series([f"abcdef00-0000-4000-8000-{who:012x}" for who in LONG])
    assert (held(policy, ids) == held(policy, ids.str.upper())).all()


def test_an_id_that_r_wrote_with_an_exponent_is_the_same_person(policy):
    written = [f"1e+{power:02}" for power in range(5, 15)] + [f"{10**14 + 1}"]
    assert (held(policy, written) == held(policy, [*10 ** np.arange(5, 15), 10**14 + 1])).all()


@pytest.mark.parametrize("who", ["1.23457e+06", "1.23E+06", "1.234567E7", "1,23E+06", "1e+06", "9007199254740992.0"])
def test_an_id_that_may_be_rounded_is_refused(policy, who):
    with pytest.raises(InputError, match="may have lost its last digits"):
        held(policy, ["999999", who])


@pytest.mark.parametrize("who", ["1,234", "17.000", "2024.010", 2024.01])
def test_an_id_that_may_be_a_fraction_is_refused(policy, who):
    with pytest.raises(InputError, match="may be a fraction or have a thousands separator"):
        held(policy, [who])


def test_long_ids_that_went_through_a_spreadsheet_are_refused(policy, tmp_path):
    ids = LONG + 10**16
    for name, cells in {"text": ids.astype(str), "numbers": ids}.items():
        pd.DataFrame({"who": cells, "risk": 0.3}).to_excel(tmp_path / f"{name}.xlsx", index=False)
    assert (apply_policy(policy, tmp_path / "text.xlsx", hold_out=0.5, id="who").held_out == held(policy, ids)).all()
    with pytest.raises(InputError, match="too long for a number in a spreadsheet"):
        apply_policy(policy, tmp_path / "numbers.xlsx", hold_out=0.5, id="who")
    with pytest.raises(InputError, match="may have lost its last digits"):
        held(policy, ids // 100 * 100)


@pytest.mark.parametrize(("ending", "write"), [("csv", "to_csv"), ("parquet", "to_parquet"), ("dta", "to_stata")])
def test_every_format_holds_out_the_same_people(policy, tmp_path, ending, write):
    getattr(PEOPLE.astype(float), write)(tmp_path / f"new.{ending}")
    apply_policy(policy, tmp_path / f"new.{ending}", out=tmp_path / "out.csv", hold_out=0.5, id="who")
    assert (pd.read_csv(tmp_path / "out.csv")["held_out"] == held(policy, PEOPLE["who"])).all()


@pytest.mark.parametrize(("historic", "usual"), [("all", 1), ("none", 0), ("usual", np.arange(2000) % 3 == 0)])
def test_those_held_out_get_the_audits_historic_care(saved, historic, usual):
    rows = apply_policy(saved(historic), PEOPLE.assign(usual=usual), hold_out=0.2, id="who").to_frame()
    assert (rows["treat"] == np.where(rows["held_out"], usual, PEOPLE["risk"] > 0.5)).all()


def test_no_decision_is_invented_where_usual_care_is_a_choice_or_was_not_recorded(saved, tmp_path):
    for policy, words in ((saved("given"), "own choice"), (load_policy(OLD), "earlier release")):
        people = PEOPLE.rename(columns={"risk": policy.rule.score})
        applied = apply_policy(policy, people, out=tmp_path / "out.csv", hold_out=0.2, id="who")
        for rows in (applied.to_frame(), pd.read_csv(tmp_path / "out.csv")):
            assert (rows["treat"].isna() == applied.held_out).all()
            assert (rows["treat"] == policy.decide(people))[~applied.held_out].all()
        assert applied.to_dict()["n_undecided"] == applied.held_out.sum() > 0
        assert words in applied.summary()
        assert "does not mean no treatment" in applied.report().html()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (PEOPLE, {"id": None}, "`hold_out` needs `id`"),
        (PEOPLE, {"hold_out": None}, "Give the share"),
        (PEOPLE, {"hold_out": 10}, "hold_out"),
        (PEOPLE, {"hold_out": float("nan")}, "hold_out"),
        (PEOPLE, {"id": "whom"}, "whom"),
        (PEOPLE, {"id": "risk"}, "is the policy's score"),
        (PEOPLE.assign(held_out=0), {}, "already has a column 'held_out'"),
        (PEOPLE.assign(who=PEOPLE["who"].mask(PEOPLE["who"] == 5)), {}, "an empty cell in row .* is no id"),
        (PEOPLE.assign(who="NA"), {}, "is no id"),
        (PEOPLE.assign(who=1e17), {}, "too long for a float"),
        (PEOPLE.assign(who="1.23457E+12"), {}, "lost its last digits"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(policy, tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        apply_policy(policy, rows, out=tmp_path / "out.csv", **{"hold_out": 0.1, "id": "who"} | options)
    assert not list(tmp_path.iterdir())


def test_repeated_ids_are_noted(policy):
    applied = apply_policy(policy, PEOPLE.assign(who=PEOPLE["who"] % 7), hold_out=0.5, id="who")
    assert "2,000 rows have 7 different ids" in applied.notes[0]


def test_other_policies_and_a_missing_column_of_usual_care_are_refused(saved):
    with pytest.raises(InputError, match="this is a policy of sets"):
        apply_policy(STORED / "sets-format-1.json", PEOPLE, hold_out=0.1, id="who")
    with pytest.raises(InputError, match="no column 'usual', from which the audit took"):
        apply_policy(saved("usual"), PEOPLE, hold_out=0.1, id="who")


def test_an_old_policy_keeps_its_content_and_its_pickle_loads():
    old = load_policy(OLD)
    del vars(old.rule)["audited"]
    assert pickle.loads(pickle.dumps(old)).to_dict() == json.loads(OLD.read_text())


def test_usual_care_in_a_column_named_treat_is_refused_with_the_way_out(trial, tmp_path):
    audit = audit_opm(trial.assign(treat=np.arange(len(trial)) % 2), historic="treat", sweep=0, **TRIAL)
    with pytest.raises(InputError, match="audit and save the policy again"):
        apply_policy(save_policy(audit, tmp_path / "policy.json"), PEOPLE, hold_out=0.1, id="who")
