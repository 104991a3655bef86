"""Table 1's rule and the paper's propositions. Each checks its assumptions and declines outside them."""

from dataclasses import dataclass

from scm.opm.exact.figures import VERDICTS, CaseFigures, Verdict
from scm.opm.exact.rational import sign
from scm.result import Record


@dataclass(frozen=True)
class RuleAnswer(Record):
    """A rule's verdict, or None beside the assumptions that fail.

    Attributes:
        verdict: "harmful", "beneficial" or "unchanged", or None if the rule does not apply.
        reasons: Each assumption of the rule that the case breaks. It is empty if there is a verdict.

    Example:
        >>> from scm.opm import analyse_case, table1_rule
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=0.5, threshold=0.6, good_outcome=1
        ... )
        >>> table1_rule(case)
        RuleAnswer(verdict=None, reasons=('the historic policy is random',))
    """

    verdict: Verdict | None
    reasons: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.verdict or "does not apply: " + "; ".join(self.reasons)


@dataclass(frozen=True)
class PropositionCheck(Record):
    """What a proposition says about one case, and whether that is so.

    Attributes:
        says: The proposition's claim about the case, in words. None if it does not apply.
        holds: Whether the exact analysis agrees with the claim. None if it does not apply.
        reasons: Each assumption of the proposition that the case breaks.

    Example:
        >>> from scm.opm import analyse_case, check_propositions
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic="everyone", threshold=0.6,
        ...     good_outcome=1,
        ... )
        >>> check_propositions(case)["Proposition 3.5"]
        PropositionCheck(says='group 1 is harmed', holds=True, reasons=())
    """

    says: str | None
    holds: bool | None
    reasons: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.holds is None:
            return "does not apply: " + "; ".join(self.reasons)
        return f"{self.says} ({'confirmed' if self.holds else 'contradicted'})"


def _failed(*checks: tuple[bool, str]) -> tuple[str, ...]:
    return tuple(reason for met, reason in checks if not met)


def _new_policy_faults(case: CaseFigures) -> tuple[str, ...]:
    return _failed(
        (len(case.groups) == 2, f"it needs two groups, not {len(case.groups)}"),
        (len({case.recommended[group] for group in case.groups}) == 2, "the new policy is the same for everyone"),
        (case.adherence == 1, "the new policy is not always followed"),
    )


def _theorem_3_1_faults(case: CaseFigures) -> tuple[str, ...]:
    historic = {case.historic[group] for group in case.groups}
    return _new_policy_faults(case) + _failed(
        (len(historic) == 1, "the historic policy differs between groups"),
        (historic <= {0, 1}, "the historic policy is random"),
    )


def _auc_faults(case: CaseFigures) -> tuple[str, ...]:
    return _theorem_3_1_faults(case) + _failed(
        (case.treat == "above", "the new policy treats low scores, not high ones"),
        (case.auc_change is not None, "a constant outcome has no AUC"),
    )


def table1_unchecked(case: CaseFigures) -> Verdict | None:
    """Table 1 as a reader who ignored its assumptions would use it, taking the nearer of its two historic policies."""
    if case.auc_change is None:
        return None
    mostly_treated = 2 * sum(share * rate for share, rate in zip(case.p_x, case.historic, strict=True)) >= 1
    # AUC rises when the high scores' risk rises (treatment is added) or the low scores' risk falls (it is withdrawn).
    risk_change = sign(case.auc_change) * (-1 if mostly_treated else 1)
    return VERDICTS[risk_change if case.good_outcome else -risk_change]


def table1_rule(case: CaseFigures) -> RuleAnswer:
    """Table 1's verdict from the good outcome, the historic policy and the change in AUC.

    Args:
        case: What `analyse_case` returned.

    Returns:
        The verdict, or the assumptions of the table that the case breaks.

    Example:
        >>> from scm.opm import analyse_case, table1_rule
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic="everyone", threshold=0.6,
        ...     good_outcome=1,
        ... )
        >>> table1_rule(case).verdict
        'harmful'
    """
    reasons = _auc_faults(case)
    return RuleAnswer(None if reasons else table1_unchecked(case), reasons)


def check_propositions(case: CaseFigures) -> dict[str, PropositionCheck]:
    """Propositions 3.2 and 3.5, Remark 3.6 and Theorem 3.8, each set against the exact analysis of a case.

    Args:
        case: What `analyse_case` returned.

    Returns:
        A check for each of the four, under its name in the paper.

    Example:
        >>> from scm.opm import analyse_case, check_propositions
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic="everyone", threshold=0.6,
        ...     good_outcome=1,
        ... )
        >>> print(check_propositions(case)["Theorem 3.8"])
        no longer calibrated (confirmed)
    """
    return {
        "Proposition 3.2": _self_fulfilling(case),
        "Proposition 3.5": _harmful(case),
        "Remark 3.6": _harmful_on_average(case),
        "Theorem 3.8": _calibrated(case),
    }


def _effects(case: CaseFigures) -> dict[int, int]:
    return {group: sign(case.treated[group] - case.untreated[group]) for group in case.groups}


def _self_fulfilling(case: CaseFigures) -> PropositionCheck:
    negative = {effect < 0 for effect in _effects(case).values()}
    mixed = "treatment lowers P(Y = 1) in some groups but not in all"
    if reasons := _auc_faults(case) + _failed((len(negative) == 1, mixed)):
        return PropositionCheck(None, None, reasons)
    expected = negative == {False}
    return PropositionCheck("self-fulfilling" if expected else "not self-fulfilling", case.self_fulfilling == expected)


def _harmful(case: CaseFigures) -> PropositionCheck:
    if reasons := _theorem_3_1_faults(case):
        return PropositionCheck(None, None, reasons)
    helpful = 1 if case.good_outcome else -1
    expected = tuple(
        group
        for group, effect in _effects(case).items()
        if (int(case.historic[group]), case.recommended[group], effect) in ((1, False, helpful), (0, True, -helpful))
    )
    says = f"group {expected[0]} is harmed" if expected else "no group is harmed"
    return PropositionCheck(says, case.harmed_groups == expected)


def _harmful_on_average(case: CaseFigures) -> PropositionCheck:
    if reasons := _theorem_3_1_faults(case) + _failed((bool(case.harmed_groups), "no group is harmed")):
        return PropositionCheck(None, None, reasons)
    return PropositionCheck("harmful on average", case.on_average == "harmful")


def _calibrated(case: CaseFigures) -> PropositionCheck:
    before = (case.calibration_error_before == 0, "the score is not calibrated before deployment")
    if reasons := _new_policy_faults(case) + _failed(before):
        return PropositionCheck(None, None, reasons)
    effects = _effects(case)
    expected = all(case.historic[group] == case.recommended[group] or not effects[group] for group in case.groups)
    says = "still calibrated, as no group's outcome changes" if expected else "no longer calibrated"
    return PropositionCheck(says, (case.calibration_error_after == 0) == expected)
