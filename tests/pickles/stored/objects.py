"""One object of each public class of release 2, and what can be asked of it.

`objects-release2.zip` and `names-release2.txt` were written by that release:

    PYTHONPATH=CHECKOUT python tests/pickles/stored/objects.py
"""

import contextlib
import dataclasses
import functools
import importlib
import io
import json
import numbers
import pickle
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import archive
import cloudpickle
import numpy as np
import own_code
import pandas as pd
from archive import pins

import audits
import scenarios
import scm
from audits import abstention, advice, deferral, deployment, graph, opm, prediction_sets
from scm import bounds, policy
from scm import opm as opm_worlds
from scm import prediction_sets as set_worlds
from scm.advice import advice_model
from scm.deferral import deferral_model

ARCHIVE = "objects-release2.zip"
NAMES = archive.STORED / "names-release2.txt"
PACKAGES = ("scm", "audits", "scenarios")
SIGNATURES = json.loads((pins["TESTS"] / "release2/pinned/signatures.json").read_text(encoding="utf-8"))
SCORES = np.array([[0.7, 0.2, 0.06, 0.04], [0.3, 0.3, 0.25, 0.15], [0.02, 0.01, 0.96, 0.01]])
FEW = 3


@functools.cache
def public_classes():
    """Each public class of release 2, with the attributes that its reference lists."""
    found = {}
    for path, parameters in SIGNATURES.items():
        package, _, name = path.partition(":")
        name, _, member = name.partition(".")
        owner = getattr(importlib.import_module(package), name)
        if isinstance(owner, type):
            found.setdefault(owner, [])
            if member and parameters is None:
                found[owner].append(member)
    return found


def attribute(value, name):
    """Some attributes are refused, such as the policy of an audit that was asked for none."""
    try:
        return getattr(value, name)
    except scm.InputError:
        return "refused"


def plain(value, depth=3):
    """A value as JSON. An object is its public attributes, and a long sequence is its start."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, pd.DataFrame):
        return {str(name): plain(value[name]) for name in value}
    if isinstance(value, Mapping):
        return {str(key): plain(each, depth) for key, each in value.items()}
    if isinstance(value, np.ndarray | pd.Series | pd.Index):
        return plain(value.tolist(), depth)
    if isinstance(value, list | tuple):
        return [plain(each, depth) for each in value[:FEW]]
    members = [name for kind, names in public_classes().items() if kind in type(value).__mro__ for name in names]
    if not members and dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = [each.name for each in dataclasses.fields(value) if not each.name.startswith("_")]
    if not members or not depth:
        return []
    return {name: plain(attribute(value, name), depth - 1) for name in members if name not in INSIDES}


INSIDES = ("table", "entries", "panel")
"""Attributes whose values belong to no public class, and that only the product itself reads."""


def _world(model):
    return model.run(model.draw(FEW, seed=1)).to_frame()


def _saved(audit):
    with tempfile.TemporaryDirectory() as folder:
        audits.save_policy(audit, Path(folder, "policy.json"))
        saved = audits.load_policy(Path(folder, "policy.json"))
    return {"kind": saved.kind, "threshold": saved.threshold, "ranges": saved.guarantee.ranges}


def _uses(value):
    """What the methods of an object give."""
    match value:
        case scm.SCM() if "well" in value.nodes:
            harm = value.harm("well", {"treated": True}, good=True, baseline={"treated": False})
            return [_world(value), harm.harmed, _world(value.with_coupling("gumbel_max"))]
        case scm.SCM():
            return _world(value)
        case scm.World():
            return value.do(treated=True).to_frame()
        case scm.Node():
            return _world(scm.SCM(x=scm.Normal(), illness=scm.Categorical({"mild": 0.6, "bad": 0.4}), y=value))
        case scm.Noise():
            return value.sample(np.random.default_rng(1), FEW)
        case scm.Counterfactual() | scm.Counterfactuals():
            return [value.mean(), value.standard_deviation()]
        case set_worlds.SetPredictor():
            return value.sets(SCORES, 2 if isinstance(value, set_worlds.TopK) else 0.9)
        case set_worlds.Expert():
            return _world(set_worlds.prediction_set_model(expert=value).do(threshold=0.9))["answer"]
        case set_worlds.SimulatedTask() | set_worlds.Population():
            return _world(set_worlds.prediction_set_model(value))
        case opm_worlds.OPMModel():
            return [_world(value.after), opm_worlds.simulate_trial(value, 20, seed=1)]
        case policy.SetPolicy():
            return value.decide(SCORES)
        case policy.Policy():
            return value.decide(SCORES[:, 0])
        case bounds.CausalGraph():
            return [sorted(value.ancestors(["y"])), value.measured().confounded]
        case audits.UnaidedData():
            return prediction_sets.audit_sets(value, alpha=0.2).certificate
        case audits.Certificate():
            return value.covers(np.array([0.1, 0.9, 0.99]))
        case prediction_sets.SetAudit():
            return [value.at([0.5, 0.9]), value.sets(SCORES), _saved(value)]
        case prediction_sets.SetCurves():
            return value.at([0.5, 0.9])
        case prediction_sets.ExperimentCheck():
            return [value.at([0.9]), value.by_size()]
        case deferral.DeferralAudit():
            return [value.at([0.5, 0.9]), value.defers(SCORES[:, 0]), _saved(value)]
        case opm.OPMAudit() if value.certificate is not None and value.competing_change is None:
            return _saved(value)
        case advice.AdviceAudit() if value.certificate is not None:
            return [value.at([0.6, 0.9]), value.shows([0.1, 0.99])]
        case abstention.AbstentionAudit():
            return [value.curves([0.2]), [each.to_dict() for each in value.examples(1)]]
        case deployment.SavedPolicy():
            rows = pd.DataFrame(SCORES, columns=["cat", "dog", "fox", "owl"]).assign(risk=SCORES[:, 0])
            return audits.apply_policy(value, rows).decisions
        case scenarios.Study():
            return [value.results(), value.conclusions()]
        case scenarios.Scenario():
            return value.replace(seed=4).parameters_at(0)
        case scenarios.FittedWorld():
            return value.scenario(["identified"]).parameters
        case BaseException():
            return value.args
    return None


def said(value):
    """The figures of an object: its attributes, its table, its JSON, and what its methods give."""
    found = {"attributes": plain(value), "uses": plain(_uses(value))}
    if isinstance(value, scm.Result):
        found["to_frame"] = plain(value.to_frame())
    if hasattr(value, "to_dict") and not isinstance(value, pd.DataFrame):
        found["to_dict"] = plain(value.to_dict())
    return dict(pins["figures"](found))


def _engine():
    rows = pd.read_csv("wards.csv").head(80)
    features = rows[["risk"]].rename(columns={"risk": "x"})
    noises = [scm.Normal(1, 2), scm.Uniform(), scm.Exponential(), scm.Gumbel(), scm.Integers(0, 5), scm.Logistic()]
    yield from ((type(each).__name__.lower(), each) for each in noises)
    yield "distribution", scm.Distribution(own_code.distribution("beta", 2, 3))
    risks = {(False, "mild"): [0.2, 0.8], (True, "mild"): [0.3, 0.7], (False, "bad"): [0.7, 0.3]}
    model = scm.SCM(
        illness=scm.Categorical({"mild": 0.6, "bad": 0.4}),
        treated=scm.Bernoulli(own_code.chance_of_care),
        well=scm.Table(risks | {(True, "bad"): [0.4, 0.6]}, [False, True], parents=["treated", "illness"]),
    )
    line = scm.SCM(x=scm.Normal(), y=scm.Linear({"x": 2}, scm.Normal(), intercept=1))
    yield "model", model
    yield "model-linear", line
    yield "model-intervened", line.do(x=1.0)
    yield "model-fresh", model.with_coupling("fresh")
    yield "node", scm.Node(own_code.above, scm.Logistic())
    yield "constant", scm.Constant([1, 2])
    yield "additive", scm.Additive(own_code.doubled, scm.Normal())
    yield "linear", line.node("y")
    yield "bernoulli", scm.Bernoulli(own_code.chance_of_care, coupling="gumbel_max")
    yield "categorical", model.node("illness")
    yield "table", scm.Table({"mild": [0.2, 0.8], "bad": [0.7, 0.3]}, parents=["illness"])
    yield "classifier", scm.from_sklearn(own_code.Nearest().fit(features, rows["alive"]), parents=["x"])
    yield "regressor", scm.from_sklearn(own_code.Line().fit(features, rows["pain"]), parents=["x"], noise=scm.Normal())
    yield "fitted-discrete", scm.SCM.fit("site -> alive; arm -> alive", rows, coupling="inverse_cdf")
    models = {"pain": own_code.Line(), "alive": own_code.Nearest()}
    edges = "risk -> pain; site -> pain; pain -> alive"
    yield "fitted-continuous", scm.SCM.fit(edges, rows, coupling="inverse_cdf", models=models)
    yield "units", model.draw(5, seed=2).redraw("well")
    yield "world", model.run(model.draw(5, seed=2))
    yield "between", scm.Between(0, 1)
    yield "estimate", scm.Estimate.of_share(3, 10)
    yield "bounds", scm.frechet_bounds(0.7, 0.6)
    yield "causation-bounds", scm.tian_pearl_bounds(0.7, 0.4)
    yield "counterfactual", model.counterfactual("well", {"treated": False}, {"treated": True, "well": True})
    yield "counterfactual-sampled", line.counterfactual("y", {"x": 0}, {"y": scm.Between(0, 2)}, n=200)
    yield "counterfactuals", line.counterfactual("y", {"x": 0}, pd.DataFrame({"x": [1.0, 2.0], "y": [3.5, 4.0]}))
    question = {"good": True, "baseline": {"treated": False}}
    yield "harm", model.harm("well", {"treated": True}, by="illness", **question)
    yield "comparison", model.compare_couplings("well", {"treated": True}, **question)
    yield "attribution", model.attribution("well", "treated", by="illness")
    yield "monotonicity", model.monotonicity("well", "treated", good=True)
    yield "causal-graph", bounds.as_graph("z -> d; d -> y; d <-> y")
    yield from ((kind.__name__, kind("A cause.")) for kind in (scm.InputError, scm.ModelError, scm.ImpossibleEvidence))


def _set_worlds():
    task = set_worlds.SimulatedTask(classes=4, minority_share=0.2, minority_accuracy=0.6)
    model = set_worlds.prediction_set_model(task)
    predictors = [set_worlds.ScoreThreshold(), set_worlds.APS(True), set_worlds.SAPS(0.1), set_worlds.TopK()]
    experts = [
        set_worlds.SharedNoiseExpert,
        set_worlds.FreshNoiseExpert,
        set_worlds.MisledExpert,
        set_worlds.FreeExpert,
    ]
    parts = [*predictors, set_worlds.Nonconformity(), *(kind(competence_spread=0.3) for kind in experts)]
    yield from ((type(each).__name__, each) for each in parts)
    yield "task", task
    yield "population", set_worlds.Population(SCORES, [0, 1, 2])
    yield "true-harm", set_worlds.true_harm(model, [0.5, 0.9], n=500)
    yield "assumption-check", set_worlds.check_assumptions(model, n=20, people=10)
    yield "set-policy", policy.SetPolicy(set_worlds.APS(True), 0.9, seed=3)
    yield "deferral-policy", policy.DeferralPolicy(0.5, "float32")
    yield "treatment-policy", policy.TreatmentPolicy(0.3, "below")


def _opm_worlds():
    numbers = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "threshold": 0.6, "good_outcome": 1}
    case = opm_worlds.analyse_case(**numbers, historic=[1, 1])
    model = opm_worlds.OPMModel(**numbers, historic=1)
    axes = {"prevalence": [0.5], "baseline_risk": [0.3], "feature_odds_ratio": [2], "interaction_odds_ratio": [1, 2]}
    enumeration = opm_worlds.enumerate_cases(**axes, search_cases=5)
    yield "case", case
    yield "individual-harm", case.individual_harm
    yield "case-family", opm_worlds.CaseFamily(groups=3)
    yield "propositions", opm_worlds.check_propositions(case)
    yield "rule-answer", opm_worlds.table1_rule(case)
    yield "enumeration", enumeration
    yield "case-grid", enumeration.grid
    yield "derived-table", enumeration.table1
    yield "rule-search", enumeration.search
    yield "opm-model", model
    yield "opm-time", opm_worlds.OPMModel(**numbers, historic=1, horizon=5, competing=0.1)
    yield "effects", opm_worlds.true_effects(model)
    yield "power", opm_worlds.cluster_power(model, clusters=[6], sizes=[50], trials=100)
    yield "retraining", opm_worlds.retrain(model, rounds=2)


def _answers():
    scores = pd.read_csv("scores.csv").head(80)
    columns = {"id": "case", "label": "truth"}
    answers = pd.read_csv("readers.csv").head(320)
    data = audits.join_tables(scores, answers, **columns, prediction="answer")
    read = audits.join_tables(scores, answers, **columns, prediction="answer", person="reader", by="site")
    sets = prediction_sets.audit_sets(data, alpha=0.1, at=[0.9])
    deferring = deferral.audit_deferral(data, alpha=0.1, at=[0.6])
    experiment = prediction_sets.join_experiment(scores, pd.read_csv("responses.csv").head(640), **columns)
    yield "reading", audits.Reading(delimiter=";", decimal=",")
    yield "read-table", audits.read_table("cells.csv")
    yield "unaided", read
    yield "certificate", sets.certificate
    yield "harm-target", sets.target
    yield "set-curves", sets.curves
    yield "sets", sets
    yield "sets-readers", prediction_sets.audit_sets(read, alpha=0.6, assume="interventional", confidence=0.8)
    yield "set-evaluation", prediction_sets.evaluate_sets(data, data.scores >= 0.1)
    yield "experiment-data", experiment
    yield "experiment", prediction_sets.check_experiment(experiment, at=[0.9])
    yield "deferral", deferring
    yield "deferral-readers", deferral.audit_deferral(read, alpha=0.3, confidence=0.8)
    for kind in ("sets", "deferral", "treatment"):
        yield f"saved-{kind}", audits.load_policy(f"{kind}.json")
    yield "decisions", audits.apply_policy("sets.json", scores.head(10))
    yield "monitoring", audits.monitor("deferral.json", pd.read_csv("shifted.csv").head(80), label="truth")
    yield "fitted-world", scenarios.world_like_study(data)


def _treatments():
    rows = pd.read_csv("wards.csv").head(300)
    rule = {"score": "risk", "treat": "above", "threshold": 0.2, "sweep": 2, "repeats": 1}
    trial = {"treatment": "arm", "historic": "all", **rule}
    alive = {"outcome": "alive", "good_outcome": 1}
    fate = {"outcome": "fate", "good_outcome": 0, "time": "days", "horizon": 60, "event": 1, "competing": 2}
    records = {"treatment": "cared", "outcome": "recovered", "good_outcome": 1, "historic": "given", **rule}
    yield "opm", opm.audit_opm(rows, **trial, **alive, margin=0.3, by="site", cluster="ward", versus="age")
    yield "opm-number", opm.audit_opm(rows, **trial, outcome="pain", higher_is="worse", covariates=["age"])
    yield "opm-competing", opm.audit_opm(rows, **trial, **fate)
    killed = rows.assign(fate=np.where(rows["arm"] == 1, 2, rows["fate"]))
    yield "opm-only-kills", opm.audit_opm(killed, **trial | {"historic": "none"}, **fate, margin=0.02, by="site")
    yield "opm-records", opm.audit_opm(rows, **records, confounders=["risk", "site"])
    periods = {"period": "period", "treatment": "arm", **alive}
    yield "logs", opm.audit_logs(rows, **periods, score="risk", threshold=0.4, treat="above", by="site")
    yield "logs-cluster", opm.audit_logs(rows, **periods, cluster="ward")


def _other_audits():
    rows = pd.read_csv("advice.csv").head(400)
    columns = {"label": "truth", "advice": "advice"}
    twice = {"before": "before", "after": "after", "confidence_column": "sure", "alpha": 0.3}
    yield "advice", advice.audit_advice(rows, **columns, **twice, person="person", id="case", by="site")
    yield "advice-unpaired", advice.audit_advice(rows, **columns, answer="answer", aided="aided")
    question = {"treatment": "took", "outcome": "well", "good_outcome": 1, "resamples": 20}
    people = pd.read_csv("instrument.csv")
    yield "graph", graph.audit_graph(people, graph="assigned -> took; took -> well; took <-> well", **question)
    yield "graph-falsified", graph.audit_graph(people, graph="took -> well; assigned -> well", **question)
    patients = pd.read_csv("wards.csv").head(160)[["risk", "site", "alive"]]
    limits = {"max_rows": 12, "neighbours": 100, "max_error": 0.5}
    abstaining = abstention.audit_abstention(patients, "alive", classifier=own_code.Nearest(), **limits)
    yield "abstention", abstaining
    yield "explanation", abstaining.explanations[0]
    yield "classifier-warning", abstention.ClassifierWarning("A cause.")


def _studies():
    settings = {"model": "prediction-sets", "parameters": {"n": 60, "truth_units": 1000}, "replications": 2}
    claim = scenarios.Conclusion(claim="Nothing failed.", audit="identified", measure="failed", at_most=0)
    methods = ["identified", scenarios.Audit(method="identified", name="again")]
    scenario = scenarios.Scenario(**settings, audits=methods, grid={"threshold": [0.8]}, conclusions=[claim])
    study = scenarios.run_scenario(scenario, progress=False)
    yield "scenario", scenario
    yield "study", study
    yield "paired", study.compare("identified", "again")
    search = scenarios.Scenario(**settings, audits=["identified"])
    yield "worst-case", scenarios.find_worst_case(search, {"threshold": [0.5, 0.9]}, trials=2)
    yield "deployed", scenarios.Deployed(0.1, 0.8, 2.0, 0.9)
    yield "simulation", scenarios.Simulation(observe=own_code.doubled, truth={"harm": 0.1})
    yield "examples", scenarios.write_examples("examples")


def named_in(pickled):
    """The module and name of everything that a pickle refers to."""
    found = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    Watching(io.BytesIO(pickled)).load()
    return found


def find(module, name):
    """What a pickle gets for this name."""
    return pickle.loads(pickle.PROTO + b"\4" + pickle.GLOBAL + f"{module}\n{name}\n".encode() + pickle.STOP)


def _is_ours(value):
    return getattr(value, "__module__", "").split(".")[0] in PACKAGES


def _reachable(start):
    """These classes and functions, the classes that their fields may hold, and the subclasses of all of them."""
    found = set()
    pending = list(start)
    while pending:
        each = pending.pop()
        if each in found or not _is_ours(each) or "<locals>" in each.__qualname__:
            continue
        found.add(each)
        if isinstance(each, type):
            pending += type.__subclasses__(each)
            for base in each.__mro__:
                words = re.findall(r"\w+", str(list(vars(base).get("__annotations__", {}).values())))
                held = [vars(sys.modules[base.__module__]).get(word) for word in words]
                pending += [kind for kind in held if isinstance(kind, type)]
    return found


def unportable():
    """Objects that hold scikit-learn's own, or lambdas, which only cloudpickle takes.

    They load in no other version of scikit-learn or of Python, so only the names in them are kept.
    """
    rows = pd.read_csv("wards.csv").head(200)
    edges = "risk -> pain; site -> pain; pain -> alive; site -> alive"
    curves = {"features": scm.Normal(), "untreated": own_code.untreated, "treated": own_code.treated}
    rule = {"historic": 1, "threshold": 0.4, "good_outcome": 1, "training_size": 200}
    yield scm.SCM.fit(edges, rows, coupling="inverse_cdf")
    yield abstention.audit_abstention(rows[["risk", "site", "alive"]], "alive", max_rows=10)
    yield from (set_worlds.prediction_set_model(), deferral_model(rethink=0.2), advice_model())
    for model in (opm_worlds.OPMModel(**curves, **rule), opm_worlds.OPMModel(**curves, **rule, horizon=5, icc=0.1)):
        yield from (model, model.after)


def _write():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        pins["write_inputs"](Path(folder), "release2")
        groups = (_engine, _set_worlds, _opm_worlds, _answers, _treatments, _other_audits, _studies)
        kept = {name: archive.dumps(value) for group in groups for name, value in group()}
        others = [cloudpickle.dumps(value) for value in unportable()]
    files = {}
    for name, pickled in kept.items():
        files[f"{name}.pickle"] = pickled
        files[f"{name}.json"] = said(pickle.loads(pickled))
    archive.write(ARCHIVE, files)

    others += [archive.read("l2lore-release2.zip", f"{name}.pickle") for name in archive.names("l2lore-release2.zip")]
    places = {place for pickled in [*kept.values(), *others] for place in named_in(pickled)}
    places |= {tuple(re.match(r"(.+):(\w+)", path).groups()) for path in SIGNATURES}
    values = [find(*place) for place in places]
    lines = sorted(f"{each.__module__} {each.__qualname__}\n" for each in _reachable(filter(callable, values)))
    NAMES.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    _write()
