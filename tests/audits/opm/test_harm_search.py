"""No threshold is offered that its own audit would find harmful. Each offered one is audited to see."""

import numpy as np
import pandas as pd
import pytest

from audits.opm import audit_opm
from audits.opm.estimation import harm_search

POLICY = {"treatment": "arm", "outcome": "y", "good_outcome": 0, "historic": "all", "treat": "above", "score": "score"}
TIMED = {"outcome": "fate", "time": "time", "horizon": 1}
DESIGNS = {
    "rare events": {"outcome": "rare"},
    "a number": {"outcome": "cost", "good_outcome": None, "higher_is": "worse"},
    "censored": TIMED | {"outcome": "ended"},
    "competing": TIMED | {"event": 2, "competing": [1]},
    "clusters": {"cluster": "ward"},
    "adjusted": {"covariates": ["x"], "repeats": 1},
    "as given": {"historic": "given"},
    "weights": {"weight": "w"},
    "a target": {"target": pd.DataFrame({"x": np.linspace(-1, 2, 96), "score": np.arange(96) % 16})}
    | {"covariates": ["x"], "repeats": 1},
    "blank scores": {"score": "partial", "no_score": "usual"},
    "also": {"outcome": "noise", "also": {"y": 0}},
}


def study(n=600):
    """Two in three are treated. That prevents most events, but among the lowest scores it causes some."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"score": rng.integers(16, size=n), "arm": rng.random(n) < 2 / 3, "x": rng.normal(size=n)})
    y = rng.random(n) < np.where(rows.arm, np.where(rows.score > 2, 0.1, 0.7), 0.5)
    time = np.where(y, rng.random(n), rng.exponential(5, n))
    other = ~y & (rng.random(n) < 0.1)
    return rows.assign(
        y=y,
        rare=y & (rng.random(n) < 0.2),
        cost=np.exp(rng.normal(size=n) + 2 * y),
        ended=y,
        fate=y + 2 * other,
        time=time,
        ward=rng.integers(20, size=n),
        w=rng.uniform(0.3, 3, n),
        partial=rows.score.mask(rng.random(n) < 0.1),
        noise=rng.random(n) < 0.3,
    )


def finds_harm(rows, threshold, **options):
    audit = audit_opm(rows, **POLICY | options, threshold=threshold, sweep=0)
    return audit.verdict == "harmful" or bool(audit.harmed_outcomes)


@pytest.mark.parametrize("design", DESIGNS)
def test_no_offered_threshold_is_harmful_though_all_keep_the_margin(design):
    rows = study()
    options = DESIGNS[design]
    margin = 100 if design == "a number" else 0.9
    found = audit_opm(rows, **POLICY | options, threshold=0, sweep=0, margin=margin).certificate
    offered = found.thresholds[found.covers(found.thresholds)]
    assert (found.worsening <= margin).all()
    assert len(offered) >= 3
    assert not any(finds_harm(rows, each, **options) for each in offered)
    assert any(finds_harm(rows, each, **options) for each in found.thresholds[found.thresholds > found.high])
    assert "would find harm" in found.reason


def spike():
    """The arms fare alike, but for 40 people in whom treatment prevents every event, and 40 in whom it causes each."""
    score = np.arange(4000)
    arm = score % 2 == 0
    y = score % 200 < 2
    y[1300:1340] = ~arm[1300:1340]
    y[1340:1380] = arm[1340:1380]
    return pd.DataFrame({"score": score, "arm": arm, "y": y})


@pytest.mark.parametrize(("treat", "sign"), [("above", 1), ("below", -1)])
def test_a_narrow_stretch_of_harm_is_found_with_few_audits(treat, sign, monkeypatch):
    audited = []
    tests_of = harm_search._tests_of
    monkeypatch.setattr(harm_search, "_tests_of", lambda *each: audited.append(1) or tests_of(*each))
    rows = spike().assign(score=lambda rows: sign * rows.score)
    found = audit_opm(rows, **POLICY | {"treat": treat}, threshold=sign * 100, sweep=0, margin=0.5).certificate
    end = found.high if sign > 0 else found.low
    assert len(audited) < 40
    assert 1300 < abs(end) < 1340
    assert not finds_harm(rows, end, treat=treat)
    assert finds_harm(rows, end + 4 * sign, treat=treat)


def test_a_harmful_audited_threshold_is_left_out_and_the_words_say_why():
    audit = audit_opm(spike(), **POLICY, threshold=1340.5, margin=0.5)
    assert audit.verdict == "harmful"
    assert (audit.certificate.low, audit.certificate.high) == (pytest.approx(1350, abs=10), 3999)
    assert not audit.sweep.certified[audit.sweep.verdict == "harmful"].any()
    assert "come close to it. The audited one is among them." in " ".join(audit.summary().split())


def test_where_every_threshold_is_harmful_the_reason_is_not_the_margin():
    rows = study().assign(partial=lambda rows: rows.score.mask(rows.score > 9))
    found = audit_opm(rows, **POLICY | {"score": "partial"}, no_score="untreated", threshold=3, margin=0.9).certificate
    assert not found
    assert found.reason.startswith("Some thresholds keep the margin, but auditing any of them would find harm")
