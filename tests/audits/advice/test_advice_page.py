"""The headline, the tables and the plots of an advice page give one answer."""

import numpy as np
import pandas as pd
import pytest

from audits.advice import audit_advice

PAIRED = {"label": "label", "before": "before", "after": "after"}
# For each confidence: how many answers are spoiled, mended, and right both times.
TIED = {55: (60, 60, 280), 62: (50, 90, 260), 68: (3, 2, 15), 69: (10, 60, 330), 90: (5, 30, 745)}


def study(counts=TIED):
    """Simulated answers, whose confidences are tied and have gaps between them."""
    kinds = [(level, *kind) for level in counts for kind in ((1, 0), (0, 1), (1, 1))]
    rows = pd.DataFrame(np.repeat(kinds, np.ravel(list(counts.values())), axis=0), columns=["sure", "before", "after"])
    label = np.arange(len(rows)) % 2
    answers = {name: np.where(rows[name], label, 1 - label) for name in ("before", "after")}
    return rows.assign(label=label, **answers, site=np.arange(len(rows)) % 3)


def certified(rows, alpha, **options):
    return audit_advice(rows, **PAIRED, confidence_column="sure", alpha=alpha, **options)


def check_one_rule(audit, page, *, refused, lowest, advised):
    best = audit.to_dict()["best"]
    assert audit.policy.threshold == best["threshold"] == advised
    assert f"at least {advised}, which" in page.report.answer and page.says(page.report.answer, 100 * best["shown"])
    shares = (best["accuracy"], audit.accuracy_before, best["harm"])
    assert page.says(page.box["What to do"], advised, *(100 * each for each in shares))
    assert not page.says(page.box["What to do"], lowest) and f"least {lowest}" not in page.report.answer
    row = page.row(f"from {advised} (advised)")
    assert page.says(" ".join(row.values()), *(100 * best[key] for key in ("shown", "accuracy", "harm")))
    assert page.row(f"from {refused}")["certified"] == "no"
    assert page.row(f"from {lowest} (lowest certified, but no more accurate)")["certified"] == "yes"
    assert f"1 more answer of {audit.overall.n:,} right than {lowest}" in page.prose

    start = page.drawn("certified")[:, 0].min()
    harm = page.drawn("harm")
    assert start == pytest.approx(lowest) and audit.to_dict()["lowest_threshold"] == lowest
    assert (harm[harm[:, 0] >= start - 1e-6, 1] <= 100 * audit.certificate.alpha).all()
    assert page.drawn("advised")[:, 0] == pytest.approx(advised)
    assert refused < audit.to_dict()["thresholds"]["low"] < refused + 1e-9
    assert "never round that down" in page.report.for_analyst[0]
    assert page.faults() == []


def test_tied_confidences_give_one_rule(read_page):
    audit = certified(study(), 0.03)
    check_one_rule(audit, read_page(audit.report()), refused=62, lowest=68, advised=69)


def test_a_rule_for_advice_that_lowers_accuracy_may_be_luck(read_page):
    audit = certified(study({60: (200, 20, 780), 99: (0, 1, 4)}), 0.03)
    page = read_page(audit.report())
    assert page.says(page.box["What to do"], 99, 100 * 985 / 1005, 100 * 984 / 1005)
    assert page.box["What to do"].endswith("any gain may be luck.")
    assert page.row("never")["certified"] == "not needed"


def test_the_card_game_gives_one_rule(read_page, public_data):
    columns = {"advice": "advice", "person": "participant", "id": "item", "confidence_column": "confidence_red"}
    name = {"confidence_red": "the chance of red"}
    file = public_data("advice/card_game.csv")
    audit = audit_advice(file, **PAIRED, **columns, confidence_for="Red", alpha=0.03, name=name)
    page = read_page(audit.report())
    check_one_rule(audit, page, refused=62, lowest=68, advised=69)
    assert page.row("from 62")["harm"] == "3.3%"
    assert page.says(page.box["Who is harmed"], 822, 13.3, 1.8)
    assert "chance of red" not in page.headline


@pytest.mark.parametrize(
    ("counts", "alpha", "answer", "step"),
    [
        (TIED, None, "6.4%", "Decide how much harm"),
        (TIED, 0.2, "even if advice is always shown", "at least 62"),
        (TIED, 0.002, "No confidence in these data", "Withhold"),
        (TIED, 0.0001, "too few cases", "Withhold"),
        ({60: (60, 90, 250), 90: (5, 4, 600)}, 0.03, "gains no accuracy", "Withhold"),
        ({60: (90, 10, 300)}, 0.5, "always shown", "Do not deploy"),
    ],
)
def test_each_kind_of_answer(read_page, counts, alpha, answer, step):
    audit = certified(study(counts), alpha)
    page = read_page(audit.report())
    assert answer in page.report.answer and step in page.box["What to do"]
    assert page.says(page.report.answer, 100 * audit.harm.value)
    assert page.drawn("observed harm")[:, 0] == pytest.approx(100 * audit.harm.value)
    assert any("(advised)" in row.get("show advice", "") for row in page.rows) == ("least" in step)
    assert page.faults() == []


def test_a_withheld_page_shows_no_gain_and_no_rule(read_page):
    page = read_page(certified(study().assign(after=1), 0.5).report())
    assert "Do not deploy" in page.box["What to do"] and not any("show advice" in row for row in page.rows)
    assert page.faults() == []


def test_small_confidences_have_no_exponent_and_a_rounded_one_is_explained(read_page):
    rows = study()
    page = read_page(certified(rows.assign(sure=rows["sure"] * 1.00001e-7), 0.03).report())
    assert "at least 0.0000069," in page.report.answer
    assert "e-0" not in page.headline + page.prose + str(page.rows)
    assert "all of its digits" in page.report.for_analyst[0]


def test_words_and_a_title_change_the_page_and_not_the_json(read_page):
    name = {"sure": "the tool's certainty", "site": "hospital", "label": "a scan"}
    audit = certified(study(), 0.03, by="site", name=name, title="Scans")
    page = read_page(audit.report())
    assert audit.summary().startswith("Scans\n") and "By hospital" in audit.summary()
    assert "the tool's certainty is at least 69" in page.report.answer and "a scan" in page.box["What was tested"]
    assert audit.to_dict() == certified(study(), 0.03, by="site").to_dict()


def test_an_unpaired_page_names_the_arms_by_the_files_labels(read_page, tmp_path):
    rows = study()
    rows = rows.assign(arm=np.arange(len(rows)) // 2 % 2)
    rows["answer"] = rows["after"].where(rows["arm"] == 1, rows["before"])
    labels = {"variable_labels": {"arm": "study arm"}, "value_labels": {"arm": {0: "alone", 1: "with the tool"}}}
    rows.to_stata(tmp_path / "study.dta", write_index=False, **labels)
    audit = audit_advice(tmp_path / "study.dta", label="label", answer="answer", aided="arm", aided_label=1)
    page = read_page(audit.report())
    assert "where study arm is with the tool" in page.box["What was tested"]
    assert "where study arm is alone" in page.box["Compared with"]
    assert page.says(page.report.answer, 100 * audit.harm_bounds.low, 100 * audit.harm_bounds.high)
    assert page.box["Who is harmed"].startswith("Not known") and page.faults() == []


def test_the_people_are_called_by_the_words_that_were_given():
    rows = study().assign(who=lambda rows: rows.index % 40)
    audit = audit_advice(rows, **PAIRED, person="who", name={"who": "nurse"})
    assert "from 40 nurses. The intervals allow for how nurses differ." in audit.report().brief.data
