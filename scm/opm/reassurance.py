"""When AUC would have reassured someone who watched it, although the policy may do harm."""

from scm.estimate import Estimate

CHANCE = 0.5
ROUNDING = 1e-12


def auc_reassures(after: Estimate | float | None, change: Estimate | float | None, verdict: str) -> bool:
    """Whether AUC looks fine after deployment, while harm is shown or cannot be excluded.

    AUC looks fine when it is better than chance and has not fallen. Where the `verdict` is "harmful", a fall that
    chance could explain still looks fine. Where it is "inconclusive" or "unidentified", any estimated fall counts.

    >>> auc_reassures(0.8, 0.1, "harmful"), auc_reassures(0.3, 0.1, "harmful"), auc_reassures(0.8, 0.1, "beneficial")
    (True, False, False)
    """
    if after is None or change is None:
        return False
    if verdict not in ("harmful", "inconclusive", "unidentified"):
        return False
    if float(after) <= CHANCE:
        return False
    if verdict == "harmful" and isinstance(change, Estimate):
        return change.high >= -ROUNDING
    return float(change) >= -ROUNDING
