"""Scores that people share: heaps, scatter, rounding error, strays, and a rule that saw finer scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from audits.cutoff import audit_cutoff
from audits.cutoff.bunching import find_bunching
from audits.cutoff.scatter import Means, Scatter
from audits.cutoff.ties import main_scores, merged
from scm import InputError

RATE = {"higher_is": None, "good_outcome": 0}


def failed(found):
    return [check.name for check in found.checks if check.withholds]


def pressures(seed, sicker, n=20_000):
    """A fifth of the blood pressures are rounded to tens. Nothing happens at the threshold."""
    rng = np.random.default_rng(seed)
    exact, is_rounded = rng.normal(140, 18, n), rng.random(n) < 0.2
    risk = 0.15 + 0.002 * (exact - 140) + sicker * is_rounded
    return pd.DataFrame({"x": np.where(is_rounded, exact.round(-1), exact.round()), "y": rng.random(n) < risk})


@pytest.mark.parametrize(("treat", "threshold"), [("above", 140), ("below", 139.5)])
def test_heaps_of_sicker_people_withhold_the_benefit_and_harmless_ones_pass(audit, treat, threshold):
    flags = RATE | {"treat": treat, "threshold": threshold}
    for seed in range(5):
        found = audit(pressures(seed, 0.12), **flags)
        assert "heaped scores" in failed(found)
        assert any(warning.startswith("Scores heap at 140, ") for warning in found.warnings)
        assert (found.safe_to_act, found.move_threshold) == (False, None)
    harmless = [audit(pressures(seed, 0, 5000), **flags) for seed in range(25)]
    assert sum("heaped scores" in failed(found) for found in harmless) <= 1


def test_leaving_out_the_heaps_mends_the_answer(audit):
    table = pressures(0, 0.12)
    found = audit(table[table["x"] % 10 > 0], threshold=140, **RATE)
    assert failed(found) == []
    assert found.outcome_change.low < 0 < found.outcome_change.high


@pytest.mark.parametrize(
    ("score", "column", "shift", "fails"),
    [(-0.05, "fuzzy", 1, True), (-0.05, "took", 1, True), (-0.05, "fuzzy", 0, False), (-0.95, "fuzzy", 1, False)],
)
def test_one_default_score_fails_if_its_people_differ_and_it_is_near(audit, records, score, column, shift, fails):
    table = records(6000)
    default = table[table["x"].between(score - 0.05, score + 0.05)].assign(x=score)
    default[column] = 1 if column == "took" else default[column] + shift
    found = audit(pd.concat([table, default]), outcome="fuzzy", treatment="took", bandwidth=0.5)
    assert ("heaped scores" in failed(found)) == fails
    words = f"heap at -0.05, and the people there differ in {'treatment' if column == 'took' else 'outcome'}"
    assert any(words in warning for warning in found.warnings) == fails


def leaves(seed, spread):
    rng = np.random.default_rng(seed)
    scores, leaf = rng.uniform(-1, 1, 60), rng.integers(60, size=6000)
    return {"x": scores[leaf], "y": (scores + rng.normal(0, spread, 60))[leaf] + rng.normal(size=6000)}


def test_intervals_cover_where_each_score_is_off_the_curve(audit, monkeypatch):
    def covered():
        changes = [audit(leaves(seed, 0.3)).outcome_change for seed in range(60)]
        return sum(change.low < 0 < change.high for change in changes)

    assert covered() >= 53
    monkeypatch.setattr("audits.cutoff.scatter.BY_CHANCE", 0)
    assert covered() <= 40


def test_scatter_is_measured_and_told_and_only_widens(audit, monkeypatch):
    found = audit(leaves(0, 0.3))
    assert found.score_scatter == pytest.approx(0.3, rel=0.3)
    assert "off a smooth curve, which is more than chance explains" in found.summary()
    backwards = audit(pd.DataFrame(leaves(0, 0.3))[::-1])
    assert backwards.score_scatter == pytest.approx(found.score_scatter)
    assert sum(audit(leaves(seed, 0)).score_scatter is not None for seed in range(30)) <= 4
    monkeypatch.setattr("audits.cutoff.scatter.BY_CHANCE", 0)
    without = audit(leaves(0, 0.3)).outcome_change
    assert found.outcome_change.value == without.value
    assert found.outcome_change.low < without.low < without.high < found.outcome_change.high


def test_the_variance_of_scatter_is_dersimonian_and_lairds():
    rng = np.random.default_rng(0)
    position, people, values = np.arange(1.0, 13), rng.integers(20, 200, 12), rng.normal(size=12)
    weights, terms = np.diag(people / 2), np.vander(position, 4)
    form = weights - weights @ terms @ np.linalg.solve(terms.T @ weights @ terms, terms.T @ weights)
    found = Scatter.of([Means(position, people, values[:, None], 2 / people[:, None])])
    assert found.variance == pytest.approx([(values @ form @ values - 8) / np.trace(form)])


def rises(dtype=float, n=8000):
    """Differences of two measurements in tenths. Those of 0.3 or more are treated, and it helps."""
    rng = np.random.default_rng(0)
    first, tenths = rng.integers(6, 20, n), rng.normal(1, 2.2, n).round()
    x = ((first + tenths) / 10).astype(dtype) - (first / 10).astype(dtype)
    y = 0.3 * tenths + (tenths >= 3) + rng.normal(size=n)
    return pd.DataFrame({"x": x.astype(float), "exact": tenths / 10, "y": y, "took": tenths >= 3})


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("treat", "threshold"), [("above", 0.25), ("above", 0.2), ("below", 0.2), ("above", 0)])
def test_rounding_error_in_scores_changes_no_figure(audit, dtype, treat, threshold):
    table = rises(dtype)
    found, exact = (audit(table, score=name, treat=treat, threshold=threshold) for name in ("x", "exact"))
    assert found.to_frame().iloc[0, 1:].tolist() == pytest.approx(exact.to_frame().iloc[0, 1:].tolist(), abs=1e-4)
    assert found.n_at_threshold == exact.n_at_threshold
    assert "differ only by rounding error" in found.notes[0]
    assert exact.notes == ()
    assert ("side of the threshold" in failed(found)) == (threshold == 0.2)


def test_scores_that_straddle_the_threshold_are_named_unless_treatment_settles_it(audit):
    table = rises()
    unsure = int(((table["exact"] == 0.2) & (table["x"] > 0.2)).sum())
    found = audit(table, threshold=0.2)
    assert found.verdict == "inconclusive"
    assert f"The side is ambiguous for {unsure} people" in found.warnings[0]
    assert "Pass 0.25 as `threshold` if the rule counted them so too, or 0.15 if" in found.warnings[0]
    assert audit(table, threshold=0.2, treatment="took").safe_to_act
    with pytest.raises(InputError, match=r"pass 0\.15 as `threshold`"):
        audit(table.assign(took=table["exact"] >= 0.2), threshold=0.2, treatment="took")
    by_error = audit(table.assign(took=table["x"] > 0.2), threshold=0.2, treatment="took")
    assert by_error.warnings[0].startswith("Treatment is mixed at a score of 0.2")


def test_scores_that_are_only_close_are_not_merged():
    rng = np.random.default_rng(0)
    fine = rng.normal(size=200_000)
    for scores in (fine, fine.astype("float32"), fine.round(6), 10 ** (5 * fine) - 1e-9, np.append(fine.round(), 1e15)):
        position = np.sort(scores.astype(float))
        assert np.array_equal(merged(position), position)


@pytest.mark.parametrize("decimals", [1, 2, 9])
def test_a_few_fractions_leave_whole_points_coarse(audit, decimals):
    rng = np.random.default_rng(0)
    whole = rng.binomial(9, rng.beta(2, 4, 30_000))
    x = whole + (rng.random(30_000) < 0.01) * rng.uniform(-0.5, 0.5, 30_000).round(decimals)
    y = rng.random(30_000) < expit(-4 + 0.8 * x)
    found, plain = (audit({"x": each, "y": y}, threshold=3.5, **RATE) for each in (x, whole))
    assert (found.method, found.bandwidth, failed(found)) == ("bias-aware", plain.bandwidth, [])
    assert found.to_frame().iloc[0, 1:].tolist() == pytest.approx(plain.to_frame().iloc[0, 1:].tolist(), abs=0.01)
    assert found.counts["people"].tolist() == pytest.approx(plain.counts["people"].tolist(), abs=10)


def test_a_thin_tail_of_whole_points_is_no_stray():
    position = np.repeat([1, 1.4, 2, 2.5, 3, 4, 5], [900, 2, 500, 1, 200, 9, 1])
    assert main_scores(position).tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("cut", "threshold"), [(0.3, 0.3), (0.297, 0.3), (0.297, 0.297), (0.303, 0.295)])
def test_a_rule_that_saw_the_score_before_rounding_is_named(audit, cut, threshold):
    rng = np.random.default_rng(0)
    exact = rng.random(20_000)
    table = {"x": exact.round(2), "took": exact > cut, "y": (exact > cut) + rng.normal(size=20_000)}
    found = audit(table, threshold=threshold, treatment="took")
    assert found.warnings[0].startswith("Treatment is mixed at a score of 0.3: ")
    assert "before it was rounded" in found.warnings[0]
    assert not found.safe_to_act


def test_treatment_that_climbs_with_the_score_is_not_taken_for_mixed(audit):
    rng = np.random.default_rng(0)
    x = rng.integers(-5, 6, 30_000)
    took = rng.random(30_000) < 0.35 + 0.06 * x + 0.3 * (x > 0)
    assert failed(audit({"x": x, "took": took, "y": rng.normal(size=30_000)}, threshold=0.5, treatment="took")) == []


def test_skewed_scores_seldom_seem_to_bunch():
    def is_seen(seed):
        position = np.sort(np.random.default_rng(seed).lognormal(2, 1.8, 10_000) - 14)
        return find_bunching(position, int((position <= 0).sum()), 14, -14).p_value < 0.01

    assert sum(map(is_seen, range(300))) <= 7


def test_rows_without_a_treatment_are_counted_and_left_out(audit, records):
    table = records()
    flags = {"outcome": "fuzzy", "treatment": "took"}
    found = audit(table.assign(took=table["took"].mask(table.index < 7)), **flags)
    assert (found.n, found.n_missing, found.n_no_treatment) == (3000, 7, 7)
    assert found.among_compliers == audit(table[7:], **flags).among_compliers
    assert "(the treatment is missing for 7)" in found.summary()
    one_sided = table["took"].mask((table["x"] > 0) & (table["site"] < 60))
    assert "missing outcomes" in failed(audit(table.assign(took=one_sided), **flags))
    with pytest.raises(InputError, match="the treatment is missing for all the people with a score above 0"):
        audit(table.assign(took=table["took"].mask(table["x"] > 0)), **flags)


def test_hospitals_that_round_are_no_sign_that_rounded_people_differ():
    """The ten that round happen to have a higher rate, by no more than hospitals differ."""
    rng = np.random.default_rng(0)
    site = rng.integers(30, size=30_000)
    exact = rng.normal(130, 20, 30_000)
    levels = np.tile([-0.1, 0.1], 15) + 0.05 * (np.arange(30) < 10)
    scores = np.where(site < 10, exact.round(-1), exact.round())
    rows = pd.DataFrame({"score": scores, "site": site, "died": rng.random(30_000) < 0.3 + levels[site]})
    arguments = {"score": "score", "threshold": 140.5, "treat": "above", "outcome": "died", "good_outcome": 0}
    assert "heaped scores" in failed(audit_cutoff(rows, **arguments))
    assert "heaped scores" not in failed(audit_cutoff(rows, **arguments, cluster="site"))


def test_means_on_a_quintic_show_no_scatter():
    position = np.arange(1.0, 13)
    values = ((position - 6) ** 5 / 100 + 0.01 * np.cos(position**2))[:, None]
    means = Means(position, np.full(12, 1000), values, np.full((12, 1), 1e-4))
    assert Scatter.of([means]).clear == [0]


@pytest.mark.parametrize("start", [0, 12_345_600, 1_700_000_000_000])
def test_the_threshold_that_is_advised_lies_between_the_two_scores(start):
    rng = np.random.default_rng(0)
    scores = start + rng.integers(40, 100, 4000)
    rows = pd.DataFrame({"score": scores, "treated": (scores >= start + 73) * 1, "y": rng.integers(2, size=4000)})
    roles = {"score": "score", "treatment": "treated", "outcome": "y", "good_outcome": 0}
    with pytest.raises(InputError, match=rf"a score of {start + 73} .* so pass {start + 72}\.5 as"):
        audit_cutoff(rows, **roles, threshold=start + 73, treat="above")
