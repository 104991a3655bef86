"""What --save does once an audit has run."""

from pathlib import Path
from typing import TYPE_CHECKING

from scenarios.cli.output import say

if TYPE_CHECKING:
    from audits.deployment.certified import Audit


def save_certified(
    audit: "Audit", path: Path | None, *, confidence_column: str | None = None, classifier_answer: str | None = None
) -> None:
    """Write the certified policy to `path`, or say why there is none. That is an answer, and not an error."""
    if path is None:
        return
    from audits.deployment.certified import NothingCertified, save_policy

    try:
        save_policy(audit, path, confidence_column=confidence_column, classifier_answer=classifier_answer)
    except NothingCertified as reason:
        say(f"Nothing was saved. {reason}", aside=True)
        if path.exists():
            say(f"Warning: {path} is from an earlier audit, and was left as it was.", aside=True)
    else:
        say(f"Wrote {path}", aside=True)
