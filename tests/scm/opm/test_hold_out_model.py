import pytest

from scm import InputError
from scm.opm import HoldOutModel


def test_the_stated_change_is_that_between_the_two_worlds():
    model = HoldOutModel(harm=0.2, threshold=0.3, drift=0.1)
    units = model.without.draw(200_000, seed=0)
    without, deployed = model.without.run(units), model.deployed.run(units)
    worse = deployed["outcome"].astype(int) - without["outcome"]
    assert worse[~without["held_out"]].mean() == pytest.approx(model.outcome_change, abs=0.002)
    assert not worse[without["held_out"]].any()


def test_records_are_in_order_drift_throughout_and_hide_what_is_latent():
    rows = HoldOutModel(drift=0.1, share=0.1, last_share=0.4).simulate(40_000, n_before=40_000)
    assert list(rows) == ["when", "score", "held_out", "treatment", "outcome"]
    assert rows["when"].is_monotonic_increasing
    means = rows.groupby(rows["when"] // 0.5).mean()
    assert means["held_out"].tolist() == pytest.approx([0, 0, 0.1, 0.4], abs=0.015)
    assert means["outcome"].tolist() == pytest.approx([0.225, 0.275, 0.325, 0.375], abs=0.015)


def test_chances_beyond_one_are_refused():
    with pytest.raises(InputError, match="must stay between 0 and 1"):
        HoldOutModel(harm=0.6)
