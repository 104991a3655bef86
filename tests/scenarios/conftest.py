import textwrap

import pytest

COIN = """
import os
import time

import numpy as np

from scenarios import Simulation


def coin(p=0.3, n=50, pause=0.0):
    def observe(seed):
        time.sleep(pause)
        return np.random.default_rng(seed).random(n) < p

    return Simulation(observe=observe, truth={"harm": p})


def share(flips):
    if "CALL_LOG" in os.environ:
        with open(os.environ["CALL_LOG"], "a") as log:
            log.write(f"{os.getpid()}\\n")
    return flips.mean()
"""


@pytest.fixture
def coin_file(tmp_path):
    """`coin_file(...)` writes a scenario whose model and method are the user's own, and gives its path."""
    (tmp_path / "coin.py").write_text(COIN)

    def write(replications=20, rest="[grid]\np = [0.2, 0.5]"):
        head = 'format = 1\nname = "coin"\nmodel = "coin.py:coin"\naudits = ["coin.py:share"]\n'
        head += f"replications = {replications}\n"
        (tmp_path / "coin.toml").write_text(head + textwrap.dedent(rest))
        return tmp_path / "coin.toml"

    return write
