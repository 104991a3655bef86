"""Tables as people have them, bad input, and the command."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from audits.graph import audit_graph
from scm import InputError

GRAPH = "arm -> took; took -> well; took <-> well"
COUNTS = pd.DataFrame(
    {"arm": [0, 0, 1, 1, 1, 1], "took": [0, 0, 0, 0, 1, 1], "well": [0, 1, 0, 1, 0, 1], "n": [30, 70, 10, 10, 40, 40]}
)
PEOPLE = COUNTS.loc[COUNTS.index.repeat(COUNTS["n"])].drop(columns="n").reset_index(drop=True)
FLAGS = ("--treatment", "took", "--outcome", "well", "--good-outcome", "1", "--weight", "n")


def audit(table=PEOPLE, **options):
    asked = {"graph": GRAPH, "treatment": "took", "outcome": "well", "good_outcome": 1, "resamples": 0}
    return audit_graph(table, **asked | options)


def test_counts_rows_and_their_order_give_one_result():
    shuffled = audit(PEOPLE.sample(frac=1, random_state=0), resamples=30).to_dict()
    assert shuffled == audit(COUNTS, weight="n", resamples=30).to_dict()
    assert json.dumps(shuffled, allow_nan=False) and shuffled["harm"]["low"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("no", "yes", "options"),
    [
        (False, True, {}),
        ("no", "yes", {}),
        ("0", "1", {}),
        ("placebo", "drug", {"treated": "drug", "good_outcome": "drug"}),
        (2.5, 1.5, {"control": 2.5, "good_outcome": 1.5}),
    ],
)
def test_witnesses_have_the_tables_values(no, yes, options):
    found = audit(PEOPLE.map({0: no, 1: yes}.get), **options)
    assert (found.harm, found.effect) == (pytest.approx(audit().harm), pytest.approx(audit().effect))
    witness = pickle.loads(pickle.dumps(found)).witnesses["high"]
    rows = witness.run(witness.draw(200)).observed()
    assert list(rows) == ["arm", "took", "well"] and set(rows["took"]) == {no, yes}
    harm = witness.harm("well", {"took": yes}, baseline={"took": no}, good=yes)
    assert harm.harmed.value == pytest.approx(found.harm.high)
    assert witness.plot().texts


def test_an_outcome_written_na_is_missing_and_not_bad():
    table = PEOPLE.assign(well=PEOPLE["well"].map({0: "no", 1: "yes"}).mask(PEOPLE.index % 10 == 0, "NA"))
    assert audit(table).harm == audit(PEOPLE.assign(well=PEOPLE["well"].mask(PEOPLE.index % 10 == 0))).harm


def test_text_needs_an_order_for_a_monotone_assumption():
    table = PEOPLE.assign(arm=PEOPLE["arm"].map({0: "usual", 1: "offered"}))
    with pytest.raises(InputError, match="`order`"):
        audit(table, monotone="arm -> took")
    assert not audit(table, monotone="arm -> took", order={"arm": ["usual", "offered"]}).falsified
    assert audit(table, monotone="arm -> took", order={"arm": ["offered", "usual"]}).falsified


def test_shares_have_no_interval_and_survey_weights_count_the_rows():
    shares = audit(COUNTS.assign(n=COUNTS["n"] / 200), weight="n", resamples=30)
    assert shares.harm == pytest.approx(audit().harm) and not shares.intervals and shares.people is None
    assert audit(PEOPLE.assign(n=1500.5), weight="n").people == pytest.approx(200)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PEOPLE, {"graph": "took -> well -> took"}, "cycle"),
        ("unread.csv", {"graph": "took -> " + " -> ".join(f"m{each}" for each in range(70))}, "71 measured nodes"),
        (PEOPLE, {"graph": f"{GRAPH}; age -> well"}, r"'age' has no column.*\[latent\]"),
        (PEOPLE.assign(arm=np.linspace(0, 1, 200)), {}, "continuous.*bins"),
        (PEOPLE.assign(arm=range(200)), {}, "identifier"),
        (PEOPLE.assign(arm=PEOPLE["arm"].mask(PEOPLE.index == 3)), {}, "missing"),
        (PEOPLE.assign(took=np.arange(200) % 30), {"treated": 1, "control": 0}, "beyond the limit.*Merge"),
        (PEOPLE.assign(**dict.fromkeys("abc", np.arange(200) % 50)), {"graph": "{a b c} -> took -> well"}, "200,000"),
        (PEOPLE.assign(took=np.arange(200) % 3), {}, "`treated` and `control`"),
        (PEOPLE, {"treatment": "tooks"}, "Did you mean 'took'"),
        (PEOPLE, {"treatment": "well"}, "both name"),
        (PEOPLE, {"good_outcome": "cured"}, "not a value of 'well'"),
        (PEOPLE, {"good_outcome": [0, 1]}, "every value"),
        (PEOPLE, {"monotone": "arm -> well"}, "not an arrow"),
        (PEOPLE, {"monotone": "took <-> well"}, "never lowers"),
        (PEOPLE, {"subgroup": {"arm": 0, "took": 1}}, "Nobody"),
        (PEOPLE, {"policy": lambda well: well}, "not known in time"),
        (PEOPLE.assign(rule=np.arange(200) % 2), {"policy": "rule"}, "do not settle"),
        (PEOPLE, {"trial": PEOPLE[["arm", "took"]]}, "no column 'well'"),
        (COUNTS.assign(n=-COUNTS["n"]), {"weight": "n"}, "negative"),
        (COUNTS.assign(n=0), {"weight": "n"}, "nobody"),
        (PEOPLE, {"time_limit": -1}, "seconds"),
    ],
)
def test_bad_input_says_what_to_do(table, options, message):
    with pytest.raises(InputError, match=message):
        audit(table, **options)


@pytest.mark.parametrize(
    ("name", "outcome", "harm", "effect"),
    [("vitamin_a", "survived", 0.1982, (-0.19462, 0.00539)), ("lipid", "improved", 0.0814, (0.39133, 0.77921))],
)
def test_the_two_trials_from_the_command_line(cli, public_data, name, outcome, harm, effect):
    graph = f"assigned -> took; took -> {outcome}; took <-> {outcome}"
    columns = ("--treatment", "took", "--outcome", outcome, "--good-outcome", 1, "--weight", "count")
    found = cli("audit", "graph", public_data(f"instruments/{name}.csv"), "--graph", graph, *columns, "--json").json
    assert found["harm"] == pytest.approx({"low": 0, "high": harm}, abs=1e-4)
    assert tuple(found["effect"].values()) == pytest.approx(effect, abs=1e-5)
    assert found["sharp"] and not found["falsified"]


def test_the_command_with_a_dagitty_file_a_trial_and_a_page(cli, tmp_path):
    COUNTS.to_csv(tmp_path / "records.csv", index=False)
    (tmp_path / "trial.csv").write_text("took,well,n\n0,0,30\n0,1,70\n1,0,45\n1,1,55\n")
    (tmp_path / "model.dag").write_text("dag {\nu [latent]\narm -> took\ntook -> well\nu -> took\nu -> well\n}")
    command = ("audit", "graph", tmp_path / "records.csv", "--graph", tmp_path / "model.dag", *FLAGS)
    more = ("--trial", tmp_path / "trial.csv", "--monotone", "arm -> took", "--subgroup", "took=1")
    run = cli(*command, *more, "--resamples", 20, "--report", tmp_path / "page.html")
    assert run.code == 0 and "the trial" in run.out and "'arm' never lowers 'took'" in run.out
    assert "Among people for whom took is 1, does" in (tmp_path / "page.html").read_text()
    refused = cli(*command, "--policy", "some")
    assert refused.code == 2 and "--policy is 'some'" in refused.err


def test_marks_that_agree_with_the_question_change_no_bound_and_labels_name_columns():
    drawn = """digraph { 1 [label=arm, adjusted, exposure]; 2 [label="took", exposure]; well [outcome, label="Is well"]
        1 -> 2 -> well; 2 -> well [dir=both] }"""
    found = audit(graph=drawn)
    assert (found.harm, found.graph) == (audit().harm, audit().graph)
    assert any("about 'took' alone" in each for each in found.warnings)
    assert any("marks on 'arm' mean adjusted for" in each for each in found.assumptions)


@pytest.mark.parametrize(
    ("marks", "warning"),
    [
        ("arm [exposure]", "marks 'arm' as the exposure, but this audit is about 'took'"),
        ("took [outcome]", "marks 'took' as the outcome, but this audit is about 'well'"),
        ("well [adjusted]", "marks 'well' as adjusted, but it is not held fixed"),
        ("u [latent, adjusted]; u -> well", "marks 'u' as adjusted, but also as latent"),
        ('took [label="arm"]', "node 'took' has the label 'arm', and the table has a column of each name"),
    ],
)
def test_marks_that_disagree_with_the_question_change_no_bound_and_are_named(marks, warning):
    found = audit(graph=f"{GRAPH}; {marks}")
    assert found.bounds == audit().bounds and found.assumptions == audit().assumptions
    assert [warning in each for each in set(found.warnings) - set(audit().warnings)] == [True]


def test_a_label_that_only_respells_its_node_gives_no_warning():
    assert audit(graph=f'{GRAPH}; took [label="Took"]').warnings == audit().warnings


@pytest.mark.parametrize("gaps", [[], [0, 150]])
def test_as_many_nodes_as_a_table_has_axes(gaps):
    people = PEOPLE.assign(well=PEOPLE["well"].mask(PEOPLE.index.isin(gaps)))
    constant = {f"c{each}": 0 for each in range(60)}
    found = audit(people.assign(**constant), graph=f"{GRAPH}; {{{' '.join(constant)}}} -> took", resamples=20)
    alone = audit(people, resamples=20)
    assert found.harm == pytest.approx(alone.harm)
    assert found.intervals["harm"] == pytest.approx(alone.intervals["harm"], abs=0.02)


def test_missing_outcomes_where_only_a_hidden_cause_joins_them_to_the_treatment():
    people = PEOPLE.assign(well=PEOPLE["well"].mask(PEOPLE.index % 9 == 0))
    found = audit(people, graph="arm -> {took well}; took <-> well")
    assert found.harm == found.benefit == (0, 0)


def test_noise_in_small_groups_is_not_called_harm():
    rng = np.random.default_rng(0)
    coins = {"ward": np.arange(400) % 100, "took": rng.integers(2, size=400), "well": rng.integers(2, size=400)}
    found = audit(coins, graph="ward -> {took well}; took -> well")
    assert found.harm.low > 0.1 and found.summary().startswith("Cannot tell")
