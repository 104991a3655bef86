"""The jobs of engine.py in hand-written NumPy, DoWhy gcm and pgmpy. Each is keyed by (model, task)."""

import itertools
import warnings

import numpy as np

CHAIN = [f"x{place}" for place in range(10)]
SLOPE = 0.8


def numpy_jobs(n, ward_table, chain_table):
    def ward(policy):
        rng = np.random.default_rng(0)
        frail = rng.random(n) < 0.3
        treated = ~frail if policy else rng.random(n) < 0.3 + 0.4 * frail
        u = rng.random(n)
        return frail, treated, u < 0.5 - 0.3 * frail + 0.2 * treated, u

    def ward_given():
        frail, _, alive, u = ward(policy=False)
        return (u < 0.5 - 0.3 * frail)[alive].mean()

    def ward_rows():
        frail, treated, alive = (ward_table[name].to_numpy() for name in ("frail", "treated", "alive"))
        untreated = 0.5 - 0.3 * frail
        return np.where(alive, untreated / (untreated + 0.2 * treated), 0)

    def chain(first):
        rng = np.random.default_rng(0)
        values = [rng.standard_normal(n) if first is None else np.full(n, first)]
        for _ in CHAIN[1:]:
            values.append(SLOPE * values[-1] + rng.standard_normal(n))
        return values

    def chain_rows():
        value = 1.0
        for parent, child in itertools.pairwise(chain_table[name].to_numpy() for name in CHAIN):
            value = SLOPE * value + (child - SLOPE * parent)
        return value

    return {
        ("binary", "sample"): lambda: ward(policy=False),
        ("binary", "intervene"): lambda: ward(policy=True),
        ("binary", "counterfactual by sampling"): ward_given,
        ("binary", "counterfactual of each row"): ward_rows,
        ("chain", "sample"): lambda: chain(None),
        ("chain", "intervene"): lambda: chain(1.0),
        ("chain", "counterfactual of each row"): chain_rows,
    }


def pgmpy_jobs(n, ward, chain):
    """pgmpy has no counterfactuals, and a policy has to be written in as a new table."""
    warnings.filterwarnings("ignore", category=FutureWarning)
    plain, policy, linear = (each.to_pgmpy() for each in (ward, ward.do(treated=lambda frail: ~frail), chain))
    return {
        ("binary", "sample"): lambda: plain.simulate(n, seed=0, show_progress=False),
        ("binary", "intervene"): lambda: policy.simulate(n, seed=0, show_progress=False),
        ("chain", "sample"): lambda: linear.simulate(n, seed=0),
        ("chain", "intervene"): lambda: linear.simulate(n, do={"x0": 1.0}, seed=0),
    }


def dowhy_jobs(n, ward_table, chain_table):
    """DoWhy cannot invert a discrete node, and its interventions cannot see parents: a policy is a new mechanism."""
    import networkx as nx
    from dowhy import gcm
    from dowhy.gcm.causal_mechanisms import ConditionalStochasticModel
    from dowhy.gcm.ml.regression import create_linear_regressor_with_given_parameters
    from scipy import stats

    gcm.config.disable_progress_bars()
    rng = np.random.default_rng(0)

    class Drawn(ConditionalStochasticModel):
        """Plain NumPy, so that DoWhy is not charged for a fitted classifier."""

        def __init__(self, function):
            self.function = function

        def fit(self, X, Y):
            pass

        def draw_samples(self, parent_samples):
            return self.function(*parent_samples.T)

        def clone(self):
            return self

    def ward(treated):
        model = gcm.ProbabilisticCausalModel(nx.DiGraph(itertools.combinations(("frail", "treated", "alive"), 2)))
        model.set_causal_mechanism("frail", gcm.ScipyDistribution(stats.bernoulli, p=0.3))
        model.set_causal_mechanism("treated", Drawn(treated))
        model.set_causal_mechanism(
            "alive", Drawn(lambda frail, treated: rng.random(n) < 0.5 - 0.3 * frail + 0.2 * treated)
        )
        gcm.fit(model, ward_table[:1000].astype(int))
        return model

    plain, policy = ward(lambda frail: rng.random(n) < 0.3 + 0.4 * frail), ward(lambda frail: frail == 0)
    chain = gcm.InvertibleStructuralCausalModel(nx.DiGraph(itertools.pairwise(CHAIN)))
    chain.set_causal_mechanism("x0", gcm.ScipyDistribution(stats.norm, loc=0, scale=1))
    for name in CHAIN[1:]:
        line = create_linear_regressor_with_given_parameters(np.array([SLOPE]))
        chain.set_causal_mechanism(
            name, gcm.AdditiveNoiseModel(line, gcm.ScipyDistribution(stats.norm, loc=0, scale=1))
        )
    gcm.fit(chain, chain_table[:1000])
    do = {"x0": lambda x: 1.0}
    return {
        ("binary", "sample"): lambda: gcm.draw_samples(plain, n),
        ("binary", "intervene"): lambda: gcm.draw_samples(policy, n),
        ("chain", "sample"): lambda: gcm.draw_samples(chain, n),
        ("chain", "intervene"): lambda: gcm.interventional_samples(chain, do, num_samples_to_draw=n),
        ("chain", "counterfactual of each row"): lambda: gcm.counterfactual_samples(chain, do, chain_table)["x9"],
    }
