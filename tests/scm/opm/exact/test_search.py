import numpy as np
import pytest

from scm import InputError
from scm.opm import CaseFamily, analyse_case, find_counterexamples, table1_rule


def test_table_1_breaks_only_outside_its_assumptions():
    search = find_counterexamples(n_cases=120)
    held = {name for name, family in search.families.items() if not family.n_wrong}
    assert held == {"paper", "any_score", "partial_adherence"}
    for family in search.to_dict()["families"]:
        assert len(family["examples"]) == min(5, family["n_wrong"])
        for example in family["examples"]:
            rebuilt = analyse_case(**example["case"])
            assert rebuilt.verdict == example["truth"] != example["said"]
            assert table1_rule(rebuilt).verdict is None
    assert search.worst.truth == "harmful"
    assert "causal-harm opm case --p-x" in search.summary()
    assert len(search.to_frame()) == len(search.plot().get_yticklabels()) == 8


def test_the_checked_rule_is_never_wrong_because_it_declines():
    search = find_counterexamples(table1_rule, n_cases=40)
    assert search.worst is None
    assert search.to_frame()["n_answered"].tolist() == [40, 40, 0, 0, 0, 0, 0, 0]
    assert "not tested" in find_counterexamples(table1_rule, families="three_groups", n_cases=5).summary()


def test_a_users_rule_is_counted_against_the_cases_that_it_saw():
    seen = []

    def auc_held_up(case):
        seen.append(case)
        return "beneficial" if case.self_fulfilling else None

    (found,) = find_counterexamples(auc_held_up, families="paper", n_cases=100).families.values()
    verdicts = [case.verdict for case in seen if case.self_fulfilling]
    assert (found.n_answered, found.n_missed_harm) == (len(verdicts), verdicts.count("harmful"))
    assert found.n_wrong == len(verdicts) - verdicts.count("beneficial") > 0
    assert found.examples[0].case.benefit == min(case.benefit for case in seen if case.self_fulfilling)


def test_a_good_average_can_hide_a_harmed_group():
    options = {"families": {"four": CaseFamily(groups=4, historic="any")}, "n_cases": 50}
    assert find_counterexamples(lambda case: case.on_average, against="average", **options).worst is None
    assert find_counterexamples(lambda case: case.on_average, **options).worst.truth == "harmful"


def test_the_seed_fixes_each_familys_cases():
    def last(families, seed):
        return find_counterexamples(families=families, n_cases=20, seed=seed).to_dict()["families"][-1]

    assert last("treat_below", 1) == last(["paper", "treat_below"], 1) != last("treat_below", 2)


def test_families_draw_what_they_promise():
    rng = np.random.default_rng(0)
    for _ in range(30):
        case = CaseFamily(groups=12, historic="by_group", score="pooled", steps=3).draw(rng)
        assert (len(case.groups), set(case.historic), set(case.recommended)) == (12, {0, 1}, {False, True})
        assert (case.score[0], case.calibration_error_before) == (case.score[1], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find_counterexamples(lambda case: True), "must return 'harmful'"),
        (lambda: find_counterexamples("table1"), "must be a function"),
        (lambda: find_counterexamples(families=["three_group"]), "Did you mean 'three_groups'"),
        (lambda: find_counterexamples(families=[]), "`families` is empty"),
        (lambda: find_counterexamples(families=CaseFamily()), "dictionary"),
        (lambda: find_counterexamples(n_cases=10**9), "beyond the limit"),
        (lambda: find_counterexamples(seed=-1), "seed must be"),
        (lambda: CaseFamily(groups=1), "groups must be"),
        (lambda: CaseFamily(score="pooled"), "at least 3 groups"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
