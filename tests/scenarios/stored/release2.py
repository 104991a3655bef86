"""The scenario of the run in `release-2`, which that release wrote with `PYTHONPATH=CHECKOUT python release2.py`."""

from pathlib import Path

from scenarios import Scenario, run_scenario


def scenario():
    """One expert is named by the path of its module, as a scenario may name any class."""
    return Scenario(
        name="stored",
        model="prediction-sets",
        replications=2,
        parameters={"n": 100, "truth_units": 1000},
        variants={
            "named": {"expert": "shared"},
            "imported": {"expert": "scm.prediction_sets.experts:FreshNoiseExpert"},
        },
        audits=["identified", "certify"],
    )


if __name__ == "__main__":
    run_scenario(scenario(), Path(__file__).with_name("release-2"))
