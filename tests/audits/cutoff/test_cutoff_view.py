import numpy as np
import pytest


def test_the_first_plot_shows_the_raw_data_and_the_jump(audit, records):
    table = records().assign(x=lambda table: np.ceil(8 * table["x"]))
    found = audit(table, threshold=0.5)
    assert found.report().sections[0].heading == "Outcomes around the threshold"
    ax = found.plot()
    dots = np.vstack([np.asarray(each.get_offsets()) for each in ax.collections])
    assert dots == pytest.approx(table.groupby("x")["y"].mean().reset_index().to_numpy())
    (jump,) = (line for line in ax.lines if line.get_label() == "The jump")
    assert np.diff(jump.get_ydata()) == pytest.approx([found.outcome_change.value])


def test_the_summary_says_of_whom_it_speaks_and_which_way_to_move(audit, records):
    assert "only of people whose x is near 0" in audit(records()).summary()
    assert "threshold down a little, to treat more people" in audit(records()).summary()
    assert "threshold up a little, to treat fewer people" in audit(records(effect=-1)).summary()
    assert "do not show whether moving the threshold" in audit(records(effect=0), level=0.999).summary()


def test_a_weak_jump_in_treatment_gives_no_number(audit, records):
    found = audit(records().assign(took=lambda table: table["site"] % 2), treatment="took")
    assert "The effect among compliers cannot be told" in found.summary()
    assert found.to_dict()["among_compliers"] is None
    assert found.to_frame()["figure"].tolist() == ["outcome_change", "treatment_change"]
