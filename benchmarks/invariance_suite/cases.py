"""One row for each audit, and for each design that takes a path of its own."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from audits import join_tables, monitor, save_policy
from audits.abstention import audit_abstention
from audits.advice import audit_advice
from audits.cutoff import audit_cutoff
from audits.deferral import audit_deferral
from audits.graph import audit_graph
from audits.opm import audit_logs, audit_opm
from audits.prediction_sets import audit_sets, check_experiment, join_experiment
from audits.rollout import audit_rollout
from invariance_suite import tables


@dataclass(frozen=True)
class Case:
    """`audit(draw(rng), **arguments)`, and what its columns are, from which follow the changes that have a meaning.

    Attributes:
        figures: The keys of the JSON that are the answer, with a dot between levels.
        flags: Further arguments, each of which must leave every check listed.
        binary: Columns of 0 and 1.
        labels: Columns of text whose labels are only names.
        codes: Columns of numbers that `categorical` names.
        dates: Columns of datetimes.
        units: Columns that could be in other units, each with the arguments that are in the same units.
        weights: A column of sampling weights, which `weight` names or could name.
        adjusts: The argument that lists the columns to adjust for.
        fits: Whether it splits the rows at random to fit models, so that another spelling may give another split.
        chance: How far chance may move an estimate, in halves of its interval, and by what share it may widen that.
            The rows stay the same, so the default is about one standard error. With 0, nothing may move.
        reads_all: Whether every column is a feature, unless `ignore` names it.
        ordered: Whether the order of the rows is part of the data.
        row_numbers: The keys of the JSON that point at rows, and so follow their order.
    """

    audit: Callable
    draw: Callable
    arguments: Mapping[str, object]
    figures: Sequence[str]
    flags: Mapping[str, object] = field(default_factory=dict)
    binary: Sequence[str] = ()
    labels: Sequence[str] = ()
    codes: Sequence[str] = ()
    dates: Sequence[str] = ()
    units: Mapping[str, Sequence[str]] = field(default_factory=dict)
    weights: str | None = None
    adjusts: str | None = None
    fits: bool = False
    chance: float = 0.5
    reads_all: bool = False
    ordered: bool = False
    row_numbers: Sequence[str] = ()


def of_unaided(audit):
    def run(table, *, alpha, confidence=None, **columns):
        return audit(join_tables(table, table, **columns), alpha=alpha, confidence=confidence)

    return run


def of_experiment(table, **columns):
    scores = table.drop_duplicates(columns["id"])[[columns["id"], *columns["classes"]]]
    return check_experiment(join_experiment(scores, table.drop(columns=columns["classes"]), **columns), at=[0.9])


def of_monitor(table, *, calibrate, **arguments):
    half = len(table) // 2
    with tempfile.TemporaryDirectory() as folder:
        policy = save_policy(of_unaided(calibrate)(table[:half], **arguments), Path(folder) / "policy.json")
        return monitor(policy, table[half:], label=arguments["label"])


def of_hold_out(table, *, held_out, good_outcome=None, higher_is=None, **arguments):
    half = len(table) // 2
    margin = 0.9 if higher_is is None else 1e6
    audit = audit_opm(table[:half], good_outcome=good_outcome, higher_is=higher_is, margin=margin, **arguments)
    with tempfile.TemporaryDirectory() as folder:
        policy = save_policy(audit, Path(folder) / "policy.json")
    return monitor(policy, table[half:], outcome=arguments["outcome"], held_out=held_out)


def of_target(table, *, in_target, **arguments):
    wanted = table[in_target] == 1
    return audit_opm(table[~wanted], target=table[wanted], **arguments)


POLICY = {"treatment": "arm", "historic": "all", "score": "risk", "treat": "above", "threshold": 0.5, "sweep": 0}
DEATH = POLICY | {"outcome": "died", "good_outcome": 0}
PAIN = POLICY | {"outcome": "pain", "higher_is": "worse", "treatment": "drug", "treated": "statin"}
RELAPSE = DEATH | {"outcome": "fate", "event": "relapse", "competing": ["death"], "time": "years", "horizon": 2.0}
BASELINE = ["pressure", "smokes", "ward", "diagnosis", "admitted"]
FITTED = {"categorical": ["diagnosis"], "repeats": 2}
ALSO = {"also": {"nausea": "lower", "bled": 0, "fell": 0}, "also_time": {"fell": "years_to_fall"}, "horizon": 2.0}
BLANKS = {"score": "partial_risk", "no_score": "usual"}
WEIGHTED = {"weight": "stands_for"}
TARGET = {"in_target": "wanted", "confounders": ["smokes", "ward"], "repeats": 1}
LOGS = {"period": "deployed", "treatment": "treated", "outcome": "died", "good_outcome": 0, "score": "risk"}
ROLLOUT = {"deployed": "deployed", "outcome": "died", "good_outcome": 0}
ADJUSTED = {"covariates": ["pressure", "diagnosis"], "categorical": ["diagnosis"]}
ADVICE = {"label": "truth", "advice": "hint", "id": "item"}
SCORES = {"id": "item", "label": "truth", "classes": tables.CLASSES}
UNAIDED = SCORES | {"prediction": "said", "alpha": 0.05}
GRAPH = {"graph": "offered -> took -> well; ward -> well; took <-> well", "treatment": "took", "outcome": "well"}
ORDERED = {"treatment": "took", "higher_is": "worse", "resamples": 0}

OPM_FIGURES = ["verdict", "outcome_change", "outcome_before", "lottery_verdict", "against_lottery"]
WORTH_FLAGS = {"also": {"bled": 0}, "weight": "stands_for", "no_score": "treated", "cluster": "site", "by": "ward"}
TO_A_TARGET = {"target": tables.surveyed(np.random.default_rng(0))}

opm = partial(
    Case,
    audit_opm,
    figures=OPM_FIGURES,
    flags={"cluster": "site", "by": "ward", "versus": "old_risk", "margin": 0.05},
    binary=["arm", "died", "usual", "smokes"],
    labels=["site", "ward", "drug", "fate"],
    units={"risk": ["threshold"], "years": ["horizon"], "pressure": []},
)
adjusted_opm = partial(opm, codes=["diagnosis"], dates=["admitted"], fits=True)
surveyed_opm = partial(
    opm,
    flags=WORTH_FLAGS,
    binary=["arm", "died", "usual", "smokes", "bled", "fell"],
    units={"risk": ["threshold"], "partial_risk": [], "years_to_fall": ["horizon"], "pressure": []},
    weights="stands_for",
)
rollout = partial(
    Case,
    audit_rollout,
    figures=["verdict", "outcome_change"],
    flags={"randomised": True, "weight": "people", "by": "ward", "covariates": ["pressure"]},
    binary=["deployed", "died", "alert", "admitted"],
    labels=["site", "ward"],
    units={"pressure": []},
)
advice = partial(
    Case,
    audit_advice,
    tables.advised,
    flags={"person": "reader", "by": "grade"},
    labels=["truth", "hint", "first", "final", "said", "item"],
)
unaided = partial(
    Case,
    draw=tables.scored,
    arguments=UNAIDED,
    figures=["human_accuracy", "thresholds", "best"],
    flags={"person": "reader", "by": "ward", "confidence": 0.9},
    labels=["truth", "said", "item"],
)
watched = partial(unaided, draw=tables.drifting, figures=["alarm", "alarm_at"], flags={}, ordered=True)
held_out = partial(
    Case,
    of_hold_out,
    tables.held_back,
    figures=["alarm", "outcome_change"],
    binary=["arm", "died", "held"],
    units={"risk": ["threshold"]},
    ordered=True,
)
graph = partial(
    Case,
    audit_graph,
    figures=["harm", "benefit", "effect", "expected_harm", "expected_benefit", "falsified"],
    flags={"weight": "people", "monotone": ["offered -> took"]},
    binary=["offered", "took", "well"],
    labels=["ward"],
    chance=0,
)

CASES = {
    "opm, trial": opm(
        tables.patients, DEATH, flags={"cluster": "site", "covariates": ["pressure"], "propensity": "chance"}
    ),
    "opm, a number in named arms": opm(tables.patients, PAIN | {"historic": "usual", "by": "ward"}),
    "opm, clusters": opm(tables.patients, DEATH | {"cluster": "site", "versus": "old_risk", "margin": 0.05}),
    "opm, competing events": opm(tables.patients, RELAPSE),
    "opm, events with covariates": adjusted_opm(
        tables.patients, RELAPSE | FITTED | {"covariates": BASELINE}, adjusts="covariates"
    ),
    "opm, records": adjusted_opm(tables.records, DEATH | FITTED | {"confounders": BASELINE}, adjusts="confounders"),
    "opm, plain trial": surveyed_opm(
        tables.surveyed,
        {"treatment": "arm", "outcome": "died", "good_outcome": 0},
        figures=["verdict", "outcome_change", "outcome_before"],
        flags={"also": {"bled": 0}, "weight": "stands_for", "cluster": "site", "by": "ward"},
    ),
    "opm, several outcomes": surveyed_opm(
        tables.surveyed,
        DEATH | ALSO,
        figures=[*OPM_FIGURES, "also.1.change", "also.1.verdict"],
    ),
    "opm, weights and blank scores": surveyed_opm(
        tables.surveyed,
        DEATH | BLANKS | WEIGHTED | {"historic": "usual", "cluster": "site", "threshold": None, "share": 0.4},
        flags=WORTH_FLAGS | TO_A_TARGET,
    ),
    "opm, target": Case(
        of_target,
        tables.with_target,
        DEATH | BLANKS | WEIGHTED | TARGET | {"historic": "given"},
        OPM_FIGURES,
        flags={"cluster": "site"},
        binary=["arm", "died", "smokes"],
        labels=["ward"],
        weights="stands_for",
        fits=True,
    ),
    "logs": Case(
        audit_logs,
        tables.logs,
        LOGS | {"treat": "above", "threshold": 0.5, "by": "ward"},
        ["trend", "outcome_change", "outcome_before", "treated_change"],
        flags={"cluster": "site"},
        binary=["deployed", "treated", "died"],
        labels=["ward"],
        units={"risk": ["threshold"]},
    ),
    "rollout, parallel": rollout(
        tables.arms, ROLLOUT | ADJUSTED | {"cluster": "site", "by": "ward"}, codes=["diagnosis"], adjusts="covariates"
    ),
    "rollout, staggered": rollout(tables.wards, ROLLOUT | {"cluster": "site", "period": "week"}, dates=["week"]),
    "rollout, series": rollout(
        tables.one_site,
        {"deployed": "deployed", "outcome": "pain", "higher_is": "worse", "period": "week"},
        flags={"season": 4, "weight": "people", "covariates": ["pressure"]},
        dates=["week"],
    ),
    "rollout, overruling": rollout(
        tables.arms,
        ROLLOUT | {"decision": "admitted", "advice": "alert", "cluster": "site"},
        figures=["verdict", "outcome_change", "missed", "needless", "advice_alone", "costs"],
    ),
    "cutoff": Case(
        audit_cutoff,
        tables.under_a_threshold,
        {"score": "risk", "threshold": 0.5, "treat": "above", "outcome": "died", "good_outcome": 0}
        | {"treatment": "treated", "covariates": BASELINE, "categorical": ["diagnosis"]},
        ["outcome_change", "treatment_change"],
        flags={"cluster": "site", "bandwidth": 0.2},
        binary=["died", "treated", "smokes"],
        labels=["ward"],
        codes=["diagnosis"],
        dates=["admitted"],
        units={"risk": ["threshold"], "pressure": []},
        adjusts="covariates",
    ),
    "cutoff, whole points in clusters": Case(
        audit_cutoff,
        tables.under_a_threshold,
        {"score": "points", "threshold": 5, "treat": "above", "outcome": "pain", "higher_is": "worse"}
        | {"cluster": "site"},
        ["outcome_change"],
        flags={"treatment": "treated", "covariates": ["pressure"]},
        labels=["site"],
        units={"points": ["threshold"]},
    ),
    "advice, paired": advice(
        ADVICE | {"before": "first", "after": "final", "confidence_column": "sure", "alpha": 0.05},
        ["harm", "benefit", "harm_bounds", "best.harm"],
        units={"sure": []},
    ),
    "advice, two arms": advice(ADVICE | {"answer": "said", "aided": "shown"}, ["harm_bounds"], binary=["shown"]),
    "sets": unaided(of_unaided(audit_sets)),
    "deferral": unaided(of_unaided(audit_deferral)),
    "monitor, sets": watched(partial(of_monitor, calibrate=audit_sets)),
    "monitor, deferral": watched(partial(of_monitor, calibrate=audit_deferral)),
    "monitor, hold-out": held_out(DEATH | {"held_out": "held"}),
    "monitor, hold-out of a number": held_out(POLICY | {"outcome": "pain", "higher_is": "worse", "held_out": "held"}),
    "experiment": Case(
        of_experiment,
        tables.experiment,
        SCORES | {"size": "shown", "reward": "right"},
        ["verdict", "p_value", "at"],
        flags={"worker": "reader"},
        binary=["right"],
        labels=["truth", "item"],
    ),
    "graph": graph(
        tables.encouraged, GRAPH | {"good_outcome": 1, "resamples": 0}, figures=["harm", "benefit", "falsified"]
    ),
    "graph, ordered numbers": graph(
        tables.graded, ORDERED | {"graph": GRAPH["graph"].replace("well", "pain"), "outcome": "pain"}
    ),
    "graph, ordered words": graph(
        tables.graded,
        ORDERED | {"graph": "took -> grade", "outcome": "grade", "order": {"grade": tables.GRADES}},
        flags={"weight": "people", "baseline": "given"},
        labels=["grade"],
    ),
    # Another split tests other rows, so its error is independent. Two halves of an interval are 2.8 errors of the gap.
    "abstention": Case(
        audit_abstention,
        tables.loans,
        {"target": "repaid", "categorical": ["branch"], "neighbours": 100, "max_rows": 40},
        ["intervals.base_accuracy", "intervals.nonrejected_accuracy"],
        flags={"frozen": ["job"]},
        binary=["repaid"],
        labels=["job"],
        codes=["branch"],
        units={"income": []},
        fits=True,
        chance=2,
        reads_all=True,
        row_numbers=["examples"],
    ),
}
