"""What is pinned for release 2, which is commit 3f49c9d, beside all of release 1's commands. See `tests/pins.py`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

STORED = Path(__file__).parent / "stored"

ANSWERS = "--id case --label truth --prediction answer"
UNAIDED = f"--scores scores.csv --humans answers.csv {ANSWERS}"
READERS = f"--scores scores.csv --humans readers.csv {ANSWERS} --person reader"
RULE = "--historic all --score risk --treat above --threshold 0.4 --sweep 2"
ALIVE = "--treatment arm --outcome alive --good-outcome 1"
FOLLOWED = "--treatment arm --outcome fate --good-outcome 0 --time days --horizon 60"
TOOK = "--treatment took --outcome well --good-outcome 1"
INSTRUMENT = f"instrument.csv --graph 'assigned -> took; took -> well; took <-> well' {TOOK}"
ADVISED = "advice.csv --label truth --advice advice"
COMMANDS = {
    "sets-saved": f"audit sets {UNAIDED} --alpha 0.05 --save saved-sets.json",
    "sets-readers": f"audit sets {READERS} --alpha 0.15 --at 0.9",
    "sets-paper": f"audit sets {UNAIDED} --alpha 0.4 --assume interventional --method split --accuracy mnl",
    "sets-counts": (
        "audit sets --scores logits.csv --scores-are logits --classes cat,dog,fox,owl --humans counts.csv --id case "
        "--label truth --prediction cat,dog,fox,owl --answers-are counts --alpha 0.05 --predictor top-k"
    ),
    "deferral-saved": f"audit deferral {UNAIDED} --alpha 0.1 --confidence 0.9 --save saved-deferral.json",
    "deferral-readers": f"audit deferral {READERS} --alpha 0.15 --at 0.6",
    "deferral-typed": f"audit deferral --scores scores.parquet --humans answers.xlsx {ANSWERS} --at 0.6",
    "opm-saved": f"audit opm wards.csv {ALIVE} {RULE} --margin 0.2 --save saved-treatment.json",
    "opm-cluster": f"audit opm wards.csv {ALIVE} {RULE} --cluster ward --margin 0.12 --by site",
    "opm-covariates": f"audit opm wards.csv {ALIVE} {RULE} --covariates age,site --repeats 1",
    "opm-confounders": (
        "audit opm wards.csv --treatment cared --outcome recovered --good-outcome 1 --historic given --score risk "
        "--treat above --threshold 0.4 --confounders risk,site --repeats 1 --sweep 2"
    ),
    "opm-propensity": (
        f"audit opm wards.csv --treatment cared --outcome recovered --good-outcome 1 {RULE} --propensity chance"
    ),
    "opm-number": f"audit opm wards.csv --treatment arm --outcome pain --higher-is worse {RULE} --versus age",
    "opm-time": f"audit opm wards.csv {FOLLOWED} {RULE} --event 1 --competing 2 --repeats 1",
    "opm-arms": (
        f"audit opm wards.csv --treatment drug --treated new --control none --outcome alive --good-outcome 1 {RULE} "
        "--where site=north --level 0.9"
    ),
    "opm-stata": f"audit opm wards.dta {ALIVE} {RULE} --by site",
    "opm-spss": f"audit opm wards.sav {ALIVE} {RULE} --by site",
    "opm-feather": f"audit opm wards.feather {ALIVE} {RULE} --by site",
    "opm-commas": f"audit opm commas.csv.gz {ALIVE} {RULE} --by site",
    "logs-cluster": f"audit logs wards.csv {ALIVE} --period period --cluster ward",
    "abstention-limits": (
        "audit abstention wards.csv --target cared --where site=north --max-rows 12 --neighbours 100 --frozen age "
        "--ignore arm,alive,site,ward,chance,recovered,days,fate,drug,period --direction risk=up --range pain=0:9"
    ),
    "graph": f"audit graph {INSTRUMENT} --resamples 20 --seed 3",
    "graph-monotone": f"audit graph {INSTRUMENT} --monotone 'assigned -> took' --baseline given --resamples 0",
    "graph-counts": (
        f"audit graph cells.csv --weight people --graph graph.dagitty {TOOK} --subgroup old=1 --resamples 0"
    ),
    "advice": (
        f"audit advice {ADVISED} --before before --after after --person person --id case --by site "
        "--confidence-column sure --alpha 0.15"
    ),
    "advice-plain": f"audit advice {ADVISED} --before before --after after --confidence-column sure --alpha 0.05",
    "advice-unpaired": f"audit advice {ADVISED} --answer answer --aided aided",
    "apply-sets": "apply sets.json scores.csv --out sets.csv",
    "apply-deferral": "apply deferral.json scores.csv --out deferred.csv",
    "apply-treatment": "apply treatment.json wards.csv --out treated.csv",
    "monitor-sets": "monitor sets.json scores.csv --label truth",
    "monitor-deferral": "monitor deferral.json shifted.csv --label truth",
    "examples": "examples examples",
}
"""`apply` and `monitor` read the policies in `stored`, which release 2 saved with the three commands named "-saved"."""
LEFT_OUT = ["abstention"]
"""On its many rows, boosting differs between versions of scikit-learn. "abstention-limits" has too few for that."""


def write_inputs(folder):
    """Simulated files that owe nothing to the product's own models. Some are made from those of release 1."""
    rng = np.random.default_rng(11)
    _write_answers(folder, rng)
    _write_wards(folder, rng)
    _write_instrument(folder, rng)
    _write_advice(folder, rng)
    for policy in STORED.glob("policy-*.json"):
        shutil.copy(policy, folder / policy.name.removeprefix("policy-"))


def _write_answers(folder, rng):
    scores = pd.read_csv(folder / "scores.csv")
    answers = pd.read_csv(folder / "answers.csv")
    names = ["cat", "dog", "fox", "owl"]
    scores.to_parquet(folder / "scores.parquet")
    answers.to_excel(folder / "answers.xlsx", index=False)
    answers.assign(reader=np.arange(len(answers)) % 60).to_csv(folder / "readers.csv", index=False)
    pd.crosstab(answers["case"], answers["answer"]).to_csv(folder / "counts.csv")
    scores.assign(**np.log(scores[names]).add(3).round(6)).to_csv(folder / "logits.csv", index=False)
    scores.assign(truth=rng.permutation(scores["truth"])).to_csv(folder / "shifted.csv", index=False)


def _write_wards(folder, rng):
    n = 800
    risk = rng.uniform(0.1, 0.7, n).round(4)
    ward = rng.integers(40, size=n)
    arm = rng.integers(2, size=n)
    chance = (0.2 + 0.8 * risk).round(4)
    given = (rng.random(n) < chance).astype(int)
    ends = np.column_stack([rng.uniform(30, 200, n), rng.exponential(90 + 60 * arm), rng.exponential(400, n)])
    columns = {
        "risk": risk,
        "age": (90 - 50 * risk + rng.normal(0, 5, n)).round(),
        "site": rng.choice(["north", "south"], n),
        "ward": ward,
        "arm": arm,
        "alive": (rng.random(n) < risk + 0.15 * arm + rng.uniform(-0.08, 0.08, 40)[ward]).astype(int),
        "chance": chance,
        "cared": given,
        "recovered": (rng.random(n) < risk + 0.15 * given).astype(int),
        "pain": (6 - 3 * risk - arm + rng.normal(size=n)).round(2),
        "days": np.ceil(ends.min(axis=1)),
        "fate": ends.argmin(axis=1),
        "drug": np.where(arm, rng.choice(["new", "new", "old"], n), "none"),
        "period": rng.choice(["before", "after"], n),
    }
    wards = pd.DataFrame(columns)
    wards.to_csv(folder / "wards.csv", index=False)
    few = wards[["arm", "alive", "risk", "site"]]
    few.to_feather(folder / "wards.feather")
    few.to_csv(folder / "commas.csv.gz", sep=";", decimal=",", index=False)
    few.astype({"site": "category"}).to_stata(folder / "wards.dta", write_index=False)
    labels = {"site": {1: "north", 2: "south"}, "alive": {0: "no", 1: "yes"}}
    coded = few.assign(site=np.where(few["site"] == "north", 1, 2))
    pyreadstat.write_sav(coded, str(folder / "wards.sav"), variable_value_labels=labels)


def _write_instrument(folder, rng):
    n = 1500
    frail, assigned, old = rng.random((3, n)) < [[0.3], [0.5], [0.4]]
    took = rng.random(n) < 0.1 + 0.7 * assigned - 0.1 * frail + 0.1 * old
    well = rng.random(n) < 0.7 + 0.15 * took - 0.3 * frail - 0.1 * old
    rows = pd.DataFrame({"assigned": assigned, "took": took, "well": well, "old": old}).astype(int)
    rows.to_csv(folder / "instrument.csv", index=False)
    rows.groupby(["old", "took", "well"]).size().rename("people").to_csv(folder / "cells.csv")
    graph = "dag {\ntook [exposure]\nwell [outcome]\nold -> took\nold -> well\ntook -> well\n}\n"
    (folder / "graph.dagitty").write_text(graph, encoding="utf-8")


def _write_advice(folder, rng):
    person, case = np.indices((30, 40)).reshape(2, -1)
    truth = (rng.random(40) < 0.5)[case]
    sure = rng.uniform(0.5, 1, 40).round(2)
    advice = truth ^ (rng.random(40) > sure)[case]
    before = truth ^ (rng.random(case.size) < rng.uniform(0.15, 0.45, 30)[person])
    after = np.where(rng.random(case.size) < 0.5, advice, before)
    aided = rng.integers(2, size=case.size)
    answers = {"truth": truth, "advice": advice, "before": before, "after": after}
    answers["answer"] = np.where(aided, after, before)
    rows = pd.DataFrame({name: np.where(values, "fraud", "honest") for name, values in answers.items()})
    rows = rows.assign(person=person, case=case, sure=sure[case], aided=aided, site=np.where(case % 2, "east", "west"))
    rows.to_csv(folder / "advice.csv", index=False)


def _records(result):
    return json.loads(result.to_frame().to_json(orient="records", double_precision=15))


def fit_discrete():
    from scm import SCM

    graph = "old -> took; assigned -> took; old -> well; took -> well"
    model = SCM.fit(graph, pd.read_csv("instrument.csv"), coupling="inverse_cdf")
    return {
        "harm": _records(model.harm("well", {"took": 1}, good=1, baseline={"took": 0}, by="old")),
        "counterfactual": model.counterfactual("well", {"took": 0}, {"took": 1, "well": 1}).probability(1),
    }


def fit_continuous():
    from scm import SCM

    table = pd.read_csv("wards.csv")[["risk", "arm", "pain"]]
    model = SCM.fit("risk -> pain; arm -> pain", table, coupling="inverse_cdf")
    return {"rows": model.counterfactual("pain", {"arm": 0}, table.head(5)).mean().tolist()}


def _engine():
    from scm import SCM, Bernoulli, Categorical, Table

    risks = {(False, "mild"): [0.2, 0.8], (True, "mild"): [0.3, 0.7], (False, "bad"): [0.7, 0.3]}
    return SCM(
        illness=Categorical({"mild": 0.6, "bad": 0.4}),
        treated=Bernoulli(lambda illness: np.where(illness == "bad", 0.8, 0.3)),
        well=Table(risks | {(True, "bad"): [0.4, 0.6]}, [False, True], parents=["treated", "illness"]),
    )


def harm():
    model = _engine()
    question = {"good": True, "baseline": {"treated": False}}
    return {
        "exact": _records(model.harm("well", {"treated": True}, by="illness", **question)),
        "sampled": _records(model.harm("well", {"treated": True}, method="sampling", n=2000, seed=3, **question)),
        "couplings": _records(model.compare_couplings("well", {"treated": True}, **question)),
        "attribution": _records(model.attribution("well", "treated")),
        "monotonicity": _records(model.monotonicity("well", "treated", good=True)),
    }


def worlds():
    from scm.advice import advice_model, simulate_study
    from scm.opm import OPMModel, simulate_records, simulate_trial

    risks = {"untreated": [0.8, 0.2], "treated": [0.8, 0.5]}
    model = OPMModel(p_x=[0.5, 0.5], **risks, historic=[0.3, 0.7], threshold=0.6, good_outcome=1, icc=0.05)
    tables = {
        "trial": simulate_trial(model, 200, clusters=10, seed=3),
        "records": simulate_records(model, 200, clusters=10, seed=3),
        "advice": simulate_study(advice_model(), 10, 10, seed=3),
    }
    return {name: table.select_dtypes(["number", "bool"]).mean().to_dict() for name, table in tables.items()}


def validation():
    from scenarios import Simulation, validate

    def difference(rows):
        return rows["well"][rows["treated"]].mean() - rows["well"][~rows["treated"]].mean()

    def world():
        arms = {"do": {"treated": True}, "baseline": {"treated": False}}
        return Simulation.of_scm(_engine(), **arms, outcome="well", good=True, n=200, units=2000)

    study = validate(difference, world, target="outcome_change", replications=5, seed=3)
    return {name: study.measure("difference", name).value for name in ("bias", "rmse")}


def evaluation():
    from audits import join_tables
    from audits.prediction_sets import evaluate_sets

    data = join_tables("scores.csv", "answers.csv", id="case", label="truth", prediction="answer")
    return evaluate_sets(data, data.scores >= 0.1).to_dict()


PROGRAMS = {
    "fit-discrete": fit_discrete,
    "fit-continuous": fit_continuous,
    "harm": harm,
    "worlds": worlds,
    "validate": validation,
    "evaluate": evaluation,
}
