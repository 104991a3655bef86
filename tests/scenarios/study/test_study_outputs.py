import numpy as np
import pytest

from scenarios import Audit, Scenario, Simulation, paper_figure, paper_table, run_scenario
from scm import InputError


def normal(spread=1.0, n=25):
    return Simulation(observe=lambda seed: np.random.default_rng(seed).normal(0, spread, n), truth={"harm": 0.0})


def interval(sample):
    return sample.mean(), sample.mean() - 0.3, sample.mean() + 0.3


def shifted(sample):
    return sample.mean() + 0.01, sample.mean() - 0.29, sample.mean() + 0.31


@pytest.fixture(scope="module")
def study():
    audits = [interval, Audit(method=shifted, name="_50% of $a|b$")]
    return run_scenario(
        Scenario(model=normal, audits=audits, grid={"spread": [1.0, 2.0, 3.0], "n": [40, 10]}, replications=30)
    )


def test_pairing_shows_a_difference_that_the_separate_errors_hide(study):
    names = [audit.label for audit in study.scenario.audits]
    difference = study.compare(*names).difference("bias", spread=1.0, n=10)
    assert (difference.low, difference.high) == pytest.approx((-0.01, -0.01))
    assert study.measure("interval", "bias", spread=1.0, n=10).standard_error > 0.03
    assert study.compare(*names).difference("failed", spread=1.0, n=10).high > 0


def test_paired_intervals_cover_the_true_differences():
    """Each grid value is an independent study of 100 replications. The mean of 25 is set against the mean of 16."""

    def world(study):
        return Simulation(observe=lambda seed: np.random.default_rng([study, seed]).normal(size=25), truth={"harm": 0})

    audits = [interval, Audit(method=lambda sample: interval(sample[:16]), name="fewer")]
    scenario = Scenario(model=world, audits=audits, grid={"study": range(200)}, replications=100)
    frame = run_scenario(scenario).compare("interval", "fewer").to_frame()
    for measure, truth in {"bias": 0, "rmse": 0.2 - 0.25, "coverage": 0.86639 - 0.76986}.items():
        rows = frame[frame["measure"] == measure]
        assert 0.90 <= ((rows["low"] <= truth) & (truth <= rows["high"])).mean() <= 0.99


def test_audits_with_different_aims_are_not_compared():
    scenario = Scenario(model="deferral", audits=["identified", "certify"], replications=2)
    with pytest.raises(InputError, match="cannot be compared"):
        run_scenario(scenario).compare("identified", "certify")


def test_the_figure_has_a_panel_for_each_value_with_the_studys_numbers(study, tmp_path):
    figure = paper_figure(study, tmp_path / "one.pdf")
    assert [ax.get_title() for ax in figure.axes] == ["spread = 1.0", "spread = 2.0", "spread = 3.0"]
    points, _, (bars,) = figure.axes[1].containers[0].lines
    bias = study.measure("interval", "bias", spread=2.0, n=10)
    assert points.get_ydata()[0] == bias.value
    assert np.ptp(bars.get_segments()[0][:, 1]) == pytest.approx(4 * bias.standard_error)
    assert len(figure.legends[0].get_texts()) == 2
    paper_figure(study, tmp_path / "two.pdf")
    assert (tmp_path / "one.pdf").read_bytes() == (tmp_path / "two.pdf").read_bytes()
    assert b"/Type3" not in (tmp_path / "one.pdf").read_bytes()
    assert len(paper_figure(study, measure="mean", where={"spread": 1.0}).axes) == 2
    with pytest.raises(InputError, match="gave the measure 'validity'"):
        paper_figure(study, measure="validity")


def test_tables_hold_the_numbers_and_keep_names_as_text(study):
    bias = study.measure("interval", "bias", spread=1.0, n=40)
    cell = f"{bias.value:.3f} ({bias.standard_error:.3f})"
    markdown = paper_table(study, measures=["bias"], digits=3).splitlines()
    assert markdown[:3] == ["| spread | n | method | bias |", "|:--|:--|:--|--:|", f"| 1.0 | 40 | interval | {cell} |"]
    assert r"| \_50% of \$a\|b\$ |" in markdown[3]
    latex = paper_table(study, format="latex", measures=["bias"], digits=3).splitlines()
    assert latex[4] == rf"1.0 & 40 & interval & {cell.replace('-', '$-$')} \\"
    assert r"& \_50\% of \$a\textbar{}b\$ &" in latex[5]


def test_the_command_writes_a_figure_a_table_and_a_comparison(cli, tmp_path):
    command = ["run", "small-calibration", "--replications", 5, "--out", tmp_path / "out"]
    assert cli(*command, "--figure", tmp_path / "figure.docx").code == 2
    assert not (tmp_path / "out").exists()
    files = ["--figure", tmp_path / "figure.png", "--table", tmp_path / "table.tex"]
    result = cli(*command, *files, "--compare", "certify", "certify-confident", "--json").json
    harms = [row for row in result["comparisons"][0]["differences"] if row["measure"] == "mean_harm"]
    assert [row["difference"] >= 0 for row in harms] == [True] * 4
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "table.tex").read_text().count(r"\begin{tabular}") == 2


def test_the_page_names_a_fault_and_is_coloured_by_it():
    def far_off(sample):
        return sample.mean() + 1

    pages = [
        run_scenario(Scenario(model=normal, audits=[each], replications=20)).report() for each in (far_off, interval)
    ]
    assert [("is biased" in page.answer, page.tone) for page in pages] == [(True, "caution"), (False, "neutral")]
    rules = [Audit(method=lambda data: 0.0, name="reckless", kind="threshold"), "certify"]
    page = run_scenario(Scenario(model="deferral", audits=rules, replications=20, parameters={"alpha": 0.02})).report()
    assert ["It is above alpha" in line for line in page.answer.splitlines()] == [True, False]
