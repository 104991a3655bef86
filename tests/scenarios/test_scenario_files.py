import pytest

from scenarios import Audit, Conclusion, Scenario, builtin_scenarios, load_scenario, run_scenario, save_scenario
from scm import InputError

GOOD = 'format = 1\nmodel = "prediction-sets"\naudits = ["identified"]\n'
CLAIM = '[[conclusions]]\nclaim = "x"\naudit = "identified"\n'
# These fit models in each replication. benchmarks/stories.py runs them whole.
SLOW_SCENARIOS = ("censored-follow-up", "confounded-records", "informative-dropout")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GOOD + "replicatons = 3", ["'replicatons'", "Did you mean 'replications'"]),
        (GOOD + "replications = 0", ["replications is 0", "greater than or equal to 1"]),
        (GOOD + 'replications = "3"', ["replications is '3'", "integer"]),
        (GOOD + "replications = 100_000_000", ["limit of 10,000,000"]),
        (GOOD + "[parameters]\nacuracy = 0.8", ["parameters:", "Did you mean 'accuracy'"]),
        (GOOD + "[parameters]\naccuracy = 0.05", ["parameters:", "above chance"]),
        (GOOD + "[parameters]\naccuracy = nan", ["parameters.accuracy is nan"]),
        (GOOD + "[parameters]\nn = 1_000_000_000", ["parameters:", "limit"]),
        (GOOD + '[parameters]\nexpert = "frsh"', ["Did you mean 'fresh'"]),
        (GOOD + "[grid]\nalpha = [0.1, 7]", ["grid.alpha[2]", "alpha is 7"]),
        (GOOD + "[grid]\nalpha = 0.1", ["grid.alpha", "list"]),
        (GOOD + "[grid]\nalpha = [0.1, 0.1]", ["twice"]),
        (GOOD + "[variants]\na = {}\nb = { overlap = 2 }", ["variants.b", "overlap is 2"]),
        (GOOD.replace("identified", "identifed"), ["audits[1]", "Did you mean 'identified'"]),
        (GOOD.replace('"identified"', '{ method = "bounds", targt = "x" }'), ["audits[1]", "Did you mean 'target'"]),
        (GOOD.replace("prediction-sets", "prediction_sets"), ["Did you mean 'prediction-sets'"]),
        (GOOD.replace("prediction-sets", "__import__('os').getcwd()"), ["model cannot be"]),
        (GOOD + CLAIM + 'measure = "bais"\nat_most = 1', ["conclusions[1]", "Did you mean 'bias'"]),
        (GOOD + CLAIM + 'measure = "bias"', ["conclusions[1]", "at_least or at_most"]),
        (GOOD.replace("format = 1", ""), ["format = 1"]),
        (GOOD.replace("format = 1", "format = 2"), ["Upgrade"]),
        (GOOD + "seed = ", ["not a TOML file"]),
    ],
)
def test_a_mistake_is_refused_with_its_place(cli, tmp_path, text, words):
    (tmp_path / "s.toml").write_text(text)
    done = cli("run", tmp_path / "s.toml", "--out", tmp_path / "out")
    assert done.code == 2
    assert [word for word in ["s.toml", *words] if word not in done.err] == []
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_is_the_same_scenario(tmp_path):
    (tmp_path / "s.toml").write_bytes(("\ufeff" + GOOD).replace("\n", "\r\n").encode())
    assert load_scenario(tmp_path / "s.toml") == Scenario(model="prediction-sets", audits=[Audit(method="identified")])


def test_a_scenario_built_in_python_saves_and_loads(tmp_path):
    claim = Conclusion(claim="x", audit="certify", measure="certified", at_least=1)
    scenario = Scenario(model="deferral", audits=["certify"], grid={"n": range(50, 53)}, conclusions=[claim])
    assert load_scenario(save_scenario(scenario, tmp_path / "s.toml")) == scenario
    with pytest.raises(InputError, match="cannot hold the function"):
        save_scenario(scenario.replace(audits=[len], conclusions=[]), tmp_path / "s.toml")


def test_a_users_model_has_its_parameters_checked(coin_file):
    with pytest.raises(InputError, match=r"parameters: unknown key 'paus'\. Did you mean 'pause'"):
        run_scenario(coin_file(rest="[parameters]\npaus = 0"))


@pytest.mark.parametrize("name", builtin_scenarios())
def test_each_built_in_scenario_bears_out_its_story(cli, tmp_path, name):
    fewer = ["--replications", 20] if name in SLOW_SCENARIOS else []
    result = cli("run", name, *fewer, "--out", tmp_path, "--json").json
    assert result["conclusions"]
    assert [each for each in result["conclusions"] if not each["holds"]] == []
    assert result["errors"] == {}
    assert "Holds: " in (tmp_path / "report.html").read_text()


def test_a_false_conclusion_is_reported(cli, coin_file, tmp_path):
    claim = '[[conclusions]]\nclaim = "Far off."\naudit = "share"\nmeasure = "bias"\nat_least = 0.2\nwithin_errors = 3'
    done = cli("run", coin_file(rest=claim), "--out", tmp_path / "out")
    assert done.code == 0
    assert "DOES NOT HOLD: Far off." in done.out


def test_scenarios_are_listed_and_copied_out_without_replacing_edits(cli, tmp_path):
    assert len(cli("scenarios", "--json").json["scenarios"]) >= 10
    assert cli("scenarios", "deferral", "--out", tmp_path).code == 0
    assert load_scenario(tmp_path / "deferral.toml") == load_scenario("deferral")
    assert cli("scenarios", "deferral", "--out", tmp_path).code == 2
