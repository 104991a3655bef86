"""The headline, the tables and the plots of an abstention page give one answer, in the reader's words."""

import copy
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from audits.abstention import audit_abstention
from scm import InputError
from scm.report import Naming

NAME = {"inc": "yearly income", "repaid": "repayment"}
QUICK = {"classifier": LogisticRegression(), "neighbours": 100, "max_rows": 30}


@pytest.fixture(scope="module")
def rows():
    """Simulated loans, one of whose classes is spelt like its column."""
    rng = np.random.default_rng(0)
    income = rng.integers(20, 80, 300)
    repaid = np.where(income + rng.normal(0, 15, 300) > 50, "repaid", "lost")
    return pd.DataFrame({"inc": income, "rate": rng.integers(1, 9, 300) / 1e6, "repaid": repaid})


@pytest.fixture(scope="module")
def audit(rows):
    return audit_abstention(rows, "repaid", **QUICK, name=NAME, title="Loans")


def with_policy(audit, **changes):
    model = copy.copy(audit.model)
    model.policy_ = replace(audit.policy, **changes)
    return replace(audit, model=model)


def test_the_headline_the_tables_and_the_plots_agree(audit, read_page):
    page = read_page(audit.report())
    rate, accuracy = (audit.figures[name].value for name in ("rejection_rate", "nonrejected_accuracy"))
    assert page.says(page.report.answer, 100 * rate, 100 * accuracy)
    assert page.says(page.row("accuracy on answered rows")["value"], 100 * accuracy)
    assert page.says(page.row("counterfactual distance")[f"accuracy at {rate:.1%} left out"], 100 * accuracy)
    assert page.drawn("at the tuned threshold")[0] == pytest.approx([rate, accuracy])
    assert page.says(page.box["Who is harmed"], 30 * audit.figures["error_rate"].value)
    (threshold,) = set(re.findall(r"(?:is below|the threshold) (\d+\.?\d+)", page.headline + page.prose))
    assert (audit.decisions["distance"] < float(threshold)).equals(audit.decisions["rejected"])
    assert page.drawn(f"tuned threshold, {threshold}")[:, 0] == pytest.approx(audit.policy.threshold)
    assert page.faults() == []


def test_a_threshold_just_above_tied_rows_is_not_rounded_down_to_them(audit, read_page):
    tied = audit.decisions.assign(distance=np.resize([1.0, 2.0], 30), rejected=np.resize([True, False], 30))
    changed = replace(with_policy(audit, threshold=float(np.nextafter(1, 2))), decisions=tied)
    page = read_page(changed.report())
    assert "is below 1.01 " in page.report.answer and "1.0000000000000002" in page.report.for_analyst[-1]


def test_explanations_use_the_readers_words_and_the_records_do_not(audit, read_page):
    page = read_page(audit.report())
    summary = audit.summary()
    assert summary.startswith("Loans\n") and "predictions of repayment" in page.report.title
    assert "if yearly income were" in page.prose and "for repayment." in page.prose
    assert '"repaid"' in summary and not re.search(r"\binc\b|\de-0", page.prose)
    assert "yearly income" not in str(audit.to_dict()) + audit.decisions.to_csv()
    assert audit.to_dict() == audit._named(Naming()).to_dict()


def test_pages_with_no_threshold_or_no_rejection_name_no_argument(audit, read_page):
    idle = with_policy(audit, tuning_figures={"rejection_rate": 0})
    infeasible = with_policy(audit, threshold=None, reason="No threshold meets both limits. Allow more.")
    for each, opening in ((idle, "No."), (replace(infeasible, explanations=()), "Not within")):
        page = read_page(each.report())
        assert page.report.answer.startswith(opening) and page.report.for_analyst and page.faults() == []
        assert page.says(page.box["Who is harmed"], (~audit.decisions["correct"]).sum())


def test_a_files_labels_are_used_and_a_misspelt_name_is_refused(rows, tmp_path):
    rows.to_stata(tmp_path / "loans.dta", write_index=False, variable_labels=NAME)
    summary = audit_abstention(tmp_path / "loans.dta", "repaid", **QUICK | {"max_rows": 10}).summary()
    assert "predicts repayment" in summary and "yearly income" in summary
    with pytest.raises(InputError, match="no column 'incc'"):
        audit_abstention(rows, "repaid", name={"incc": "income"})
