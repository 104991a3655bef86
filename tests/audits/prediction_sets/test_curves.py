import numpy as np
import pandas as pd
import pytest

from audits import UnaidedData, join_tables, read_table
from audits.prediction_sets import HarmTarget, SetCurves, audit_sets, choice_weights
from scm import InputError
from scm.prediction_sets import (
    APS,
    SAPS,
    Population,
    ScoreThreshold,
    TopK,
    observe,
    prediction_set_model,
    true_harm,
)


def ragged(seed, n=40, classes=4):
    """Tied scores, and from one to several answers per case."""
    rng = np.random.default_rng(seed)
    scores, labels = rng.multinomial(10, np.full(classes, 1 / classes), n) / 10, rng.integers(classes, size=n)
    instances = np.append(np.arange(n), rng.integers(n, size=2 * n))
    answers = np.where(rng.random(3 * n) < 0.5, labels[instances], rng.integers(classes, size=3 * n))
    return UnaidedData(scores, labels, answers, instances=instances)


def by_loop(data, sets, severity):
    own = [data.answers[data.instances == row] for row in range(len(data))]
    success = np.array([np.mean(answers == label) for answers, label in zip(own, data.labels, strict=True)])
    hard, rows = success < np.median(success), []
    for row, (shown, label) in enumerate(zip(sets, data.labels, strict=True)):
        alike = np.concatenate([own[each] for each in np.flatnonzero((data.labels == label) & (hard == hard[row]))])
        offered, right = shown[alike].sum(), own[row] == label
        choice, weight = shown[label] and 1 < shown.sum() < len(shown), severity.get(label, 1)
        others = [np.delete(right, each) for each in range(len(right))]
        side = [each if len(rest) and rest.mean() < 0.5 else ~each for each, rest in zip(right, others, strict=True)]
        lower = weight * success[row] * ~shown[label]
        rows.append(
            {
                "coverage": shown[label] * 1.0,
                "set_size": shown.sum(),
                "accuracy": shown[label] * ((alike == label).sum() / offered if offered else 1 / shown.sum()),
                "harm_lower": lower,
                "harm_upper_paper": lower + weight * (1 - success[row]) * shown[label],
                "harm_upper": lower + weight * (1 - success[row]) * choice,
                "harm_upper_leave_one_out": lower + weight * np.mean(side) * choice,
            }
        )
    return pd.DataFrame(rows).mean()


@pytest.mark.parametrize("predictor", [ScoreThreshold(), TopK(), APS(), SAPS(0.2)])
@pytest.mark.parametrize("seed", range(3))
def test_curves_equal_a_plain_loop(predictor, seed):
    data, severity = ragged(seed), {0: 3.0, 2: 0.5} if seed else {}
    curves = SetCurves(data, predictor, severity=severity, accuracy="mnl")
    for threshold in [*curves.breakpoints()[:: 1 + len(curves.breakpoints()) // 8], curves.span[1]]:
        expected = by_loop(data, predictor.sets(data.scores, threshold), severity)
        np.testing.assert_allclose(curves.at(threshold).loc[0, expected.index], expected, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_the_ends_fed_back_give_the_certified_sets(dtype, seed):
    study = observe(prediction_set_model(), 399, seed=seed)
    scores, labels, right = study["scores"].astype(dtype), study["labels"], study["answers"][:, 0] == study["labels"]
    audit = audit_sets(
        UnaidedData(scores, labels, study["answers"]), alpha=0.12, assume="interventional", method="split"
    )

    def losses(threshold):
        sets = (1 - scores <= dtype(threshold)) | (scores == scores.max(axis=1, keepdims=True))
        np.testing.assert_array_equal(audit.sets(scores.astype(float), threshold=float(threshold)), sets)
        covered = sets[np.arange(399), labels]
        return (right & ~covered).sum(), (~right & covered & (sets.sum(axis=1) > 1)).sum()

    loose = audit_sets(audit.curves.data, alpha=0.06).certificate.low
    assert losses(loose)[0] == 23
    assert losses(np.nextafter(dtype(loose), dtype(0)))[0] == 24
    if audit.certificate:
        assert losses(audit.certificate.high)[1] == 23
        assert losses(np.nextafter(dtype(audit.certificate.high), dtype(1)))[1] == 24


def test_own_nonconformity_scores_go_through_the_same_audit():
    study = observe(prediction_set_model(), 500, people=3)
    usual = audit_sets(UnaidedData(**study), alpha=0.03)
    own = UnaidedData(**study | {"scores": -np.log(study["scores"]) - 9}, scores_are="nonconformity")
    audit = audit_sets(own, alpha=0.03)
    assert audit.certificate.low == pytest.approx(-np.log(1 - usual.certificate.low) - 9)
    np.testing.assert_array_equal(audit.sets(own.scores), usual.sets(study["scores"]))
    with pytest.raises(InputError, match="nonconformity"):
        audit_sets(own, alpha=0.03, predictor="aps")


def test_the_best_threshold_beats_a_fine_grid_of_certified_ones():
    audit = audit_sets(UnaidedData(**observe(prediction_set_model(), 300, people=5)), alpha=0.06)
    grid = audit.at(np.linspace(0, 1, 2001)).query("certified")
    assert audit.best_threshold in audit.certificate
    assert audit.at(audit.best_threshold)["accuracy"][0] >= grid["accuracy"].max() > grid["accuracy"].min()


def test_tuned_choices_do_not_calibrate_on_their_own_instances():
    data = UnaidedData(**observe(prediction_set_model(), 2000, people=3))
    saps = audit_sets(data, alpha=0.03, predictor="saps")
    assert saps.certificate == HarmTarget(alpha=0.03).certify(SetCurves(data.split(0.2)[1], saps.curves.predictor))
    options = {"alpha": 0.3, "assume": "interventional", "bound": "paper"}
    assert not audit_sets(data, **options, method="split").certificate
    assert audit_sets(data, **options, split="auto").certificate.n == 1600
    assert audit_sets(data, **options, split="auto").certificate


def test_a_thousand_classes_work():
    rng = np.random.default_rng(0)
    scores = rng.dirichlet(np.full(1000, 0.002), 300)
    labels = np.array([rng.choice(1000, p=row) for row in scores])
    audit = audit_sets(UnaidedData(scores, labels, labels), alpha=0.1)
    assert audit.sets(scores, threshold=audit.certificate.low)[np.arange(300), labels].sum() == 300 - 29


@pytest.fixture(scope="module")
def vgg19(public_data):
    tables = (
        read_table(public_data(f"imagenet16h/{name}")) for name in ("classifier_scores.csv.gz", "human_predictions.csv")
    )
    where = {"noise_level": 110, "model_name": "vgg19"}
    return join_tables(*tables, id="image_name", label="category", prediction="participant_classification", where=where)


def test_imagenet_gives_the_reference_values(vgg19):
    audit = audit_sets(vgg19, alpha=0.01, at=[0, 0.9, 0.95, 0.99, 1], accuracy="mnl")
    expected = [
        [0.84667, 1.00000, 0.07833, 0.23208, 0.07833],
        [0.93417, 1.39417, 0.03131, 0.22554, 0.12127],
        [0.96000, 1.73583, 0.01825, 0.22526, 0.13942],
        [0.98667, 2.86167, 0.00532, 0.22605, 0.17456],
        [1.00000, 16.00000, 0, 0.22875, 0],
    ]
    frame = audit.at()
    np.testing.assert_allclose(
        frame[["coverage", "set_size", "harm_lower", "harm_upper_paper", "harm_upper"]], expected, atol=6e-6
    )
    np.testing.assert_allclose(frame["accuracy"], [0.847, 0.907, 0.914, 0.891, 0.771], atol=5e-4)
    assert frame["harm_upper_leave_one_out"][2] == pytest.approx(0.0998, abs=5e-5)
    assert audit.certificate.low == pytest.approx(0.982586, abs=5e-7)
    assert audit_sets(vgg19, alpha=0.05).certificate.low == pytest.approx(0.822478, abs=5e-7)
    assert audit_sets(vgg19, alpha=0.05, accuracy="mnl").best_threshold == pytest.approx(0.946, abs=0.003)
    assert SetCurves(vgg19).accuracy(0.95) == pytest.approx(0.892, abs=0.002)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_on_imagenet_the_summed_loss_certifies_where_the_split_cannot(vgg19, confidence):
    options = {"alpha": 0.18, "assume": "interventional", "confidence": confidence}
    certificate = audit_sets(vgg19, **options).certificate
    assert [each in certificate for each in (0, 0.95, 0.995, 1)] == [True, True, False, True]
    assert 0.95 not in audit_sets(vgg19, **options, method="split").certificate


@pytest.mark.parametrize("options", [{}, {"assume": "interventional"}, {"assume": "interventional", "split": 0.3}])
def test_full_sets_are_allowed_even_where_nothing_else_is(options):
    audit = audit_sets(UnaidedData(**observe(prediction_set_model(), 20)), alpha=0.01, at=[0.999, 1], **options)
    assert audit.at()["certified"].tolist() == [False, True]
    assert (audit.to_dict()["thresholds"], audit.to_dict()["ranges"]) == (None, [{"low": 1, "high": 1}])
    assert audit.policy is None


def test_every_subgroup_at_once_pays_for_their_number_where_harm_rises_and_falls():
    study = observe(prediction_set_model(), 4000, people=3)
    audit = audit_sets(
        UnaidedData(**study, groups=np.arange(4000) % 4), alpha=0.17, assume="interventional", confidence=0.9
    )
    own = [each.ranges[0][1] for each in audit.group_certificates.values()]
    assert 0.5 < audit.all_groups.ranges[0][1] < min(own)
    assert 1 in audit.all_groups


def test_on_imagenet_the_tight_bound_certifies_where_the_papers_cannot(vgg19):
    assert audit_sets(vgg19, alpha=0.17, assume="interventional").certificate
    curves = SetCurves(vgg19)
    for alpha, possible in ((0.22, False), (0.235, True)):
        targets = (
            HarmTarget(alpha=alpha, assume="interventional", bound="paper", method="split", split=s / 100)
            for s in range(1, 100)
        )
        assert any(target.certify(curves) for target in targets) == possible


@pytest.mark.parametrize(("expert", "harm"), [("shared", 0.0223), ("fresh", 0.0425)])
def test_on_imagenet_the_coupling_decides_true_harm(vgg19, expert, harm):
    model = prediction_set_model(Population(vgg19.scores, vgg19.labels, weights=choice_weights(vgg19)), expert)
    assert true_harm(model, [0.95], n=200_000).harm[0].value == pytest.approx(harm, abs=0.0015)


@pytest.mark.parametrize("classes", [None, ["no", "yes"], [False, True], ["0", "1"]])
def test_true_and_false_are_the_second_class_and_the_first(classes):
    data = UnaidedData([[0.8, 0.2], [0.4, 0.6]], [False, True], [True, True], classes=classes)
    assert (data.labels.tolist(), data.answers.tolist()) == ([0, 1], [1, 1])


def test_a_valley_that_only_the_split_certifies_is_named_and_is_no_good_news():
    """The upper bound is 0.24 up to the threshold 0.6, 0.09 to 0.7, and then over 0.3 until the sets are full."""
    kinds = [[0.55, 0.4, 0.05], [0.55, 0.4, 0.05], [0.65, 0.3, 0.05], [0.65, 0.3, 0.05], [0.8, 0.1, 0.1]]
    counts = [80, 20, 120, 164, 16]
    labels = np.repeat([1, 0, 0, 0, 1], counts)
    answers = np.repeat([1, 2, 2, 0, 1], counts)
    turns = np.arange(400) % 3
    scores = [np.roll(row, turn) for row, turn in zip(np.repeat(kinds, counts, axis=0), turns, strict=True)]
    data = UnaidedData(scores, (labels + turns) % 3, (answers + turns) % 3)
    summed, split = (audit_sets(data, alpha=0.12, assume="interventional", method=each) for each in ("summed", "split"))
    assert split.best_threshold == 0.6
    assert 0.6 not in summed.certificate
    assert summed.report().tone == "bad"
    assert 'method="split"' in summed.report().for_analyst[0]
