"""False alarms and power of `check experiment`, on simulated experiments of the size of ImageNet16H-PS."""

import numpy as np
from measure import report

from audits.prediction_sets import ExperimentData, check_experiment

N, CLASSES, NULL_RUNS, POWER_RUNS = 1200, 16, 200, 50
rng = np.random.default_rng(0)
LABELS = np.arange(N) % CLASSES
RANKS = np.minimum(rng.geometric(0.75, N) - 1, CLASSES - 1)
SCORES = 0.5 ** ((np.arange(CLASSES) - LABELS[:, None] + RANKS[:, None]) % CLASSES)
COVERS = RANKS[:, None] <= np.arange(CLASSES)


def tested(chance, answers=10):
    """`chance` is that of success with a covering set, by instance and size."""
    cells = np.repeat(np.arange(N * CLASSES), rng.poisson(answers, N * CLASSES))
    chance = np.where(np.arange(CLASSES) == 0, 1, chance) * COVERS
    correct, names = rng.random(len(cells)) < chance.ravel()[cells], tuple(map(str, range(CLASSES)))
    responses = cells // CLASSES, cells % CLASSES + 1, correct
    return check_experiment(ExperimentData(SCORES, LABELS, names, *responses, None, None, np.arange(N))).test


if __name__ == "__main__":
    nulls = {"size changes nothing": ((3, 1), 10), "success near 1": ((99, 1), 10), "0.3 answers a cell": ((3, 1), 0.3)}
    for name, (shape, answers) in nulls.items():
        alarms = [tested(rng.beta(*shape, (N, 1)), answers).violated for _ in range(NULL_RUNS)]
        report(f"False alarms in {NULL_RUNS} experiments: {name}", np.mean(alarms), at_most=0.05)
    narrowed = np.arange(CLASSES) < CLASSES - 1
    places = {"all": narrowed, "pair": np.arange(CLASSES) == 1, "label": np.outer(LABELS == 0, narrowed)}
    for name, fall in tested(np.full((N, 1), 0.5)).detectable.items():
        found = [tested(0.5 + fall / 2 - fall * places[name]).violated for _ in range(POWER_RUNS)]
        report(f"Power in {POWER_RUNS} experiments at the detectable fall {fall:.3f} ({name})", np.mean(found))
