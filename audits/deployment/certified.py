"""From an audit's result to the policy that it certified."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np

from audits.answers.cases import Cases
from audits.checks import failures, named
from audits.deferral.curves import DeferralCurves
from audits.deferral.result import DeferralAudit
from audits.deployment.rules import PREDICTORS, Audited, DeferralRule, SetRule, TreatmentRule
from audits.deployment.saved import HARM_FOUND, Calibration, Guarantee, SavedPolicy, load_policy
from audits.inference.certificates import CertifiedThresholds
from audits.opm.margin import MarginCertificate
from audits.opm.result import OPMAudit
from audits.opm.words import Words
from audits.outcomes.columns import read_quantity
from audits.prediction_sets.result import SetAudit
from scm.errors import Advised, InputError, quoted
from scm.prediction_sets.predictors import SAPS
from scm.report import Naming
from scm.report.audiences import set_apart
from scm.report.files import holds_policy
from scm.report.numbers import percent

Audit = SetAudit | DeferralAudit | OPMAudit


class NothingCertified(InputError):
    """The audit ran, but leaves no policy to deploy. The message says why."""

    older_policy: Path | None = None
    """The file of an earlier audit that is still at the path, if there is one."""


def save_policy(
    audit: Audit, path: str | Path, *, confidence_column: str | None = None, classifier_answer: str | None = None
) -> SavedPolicy:
    """Write the policy that an audit of sets, of deferral or of treatment certified. With none, raise and say why.

    An older policy at `path` then stays in place, and the error names it.

    Args:
        audit: What `audit_sets`, `audit_deferral` or `audit_opm` returned. Its `name` and `title` are not saved.
        path: The JSON file to write. A file that is there is replaced only if it is another saved policy.
        confidence_column: If deferral was audited with confidences of its own, their column in new rows.
        classifier_answer: If deferral was audited with answers of its own, their column in new rows.

    Returns:
        The policy that was written.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import join_tables, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> policy.kind, policy.guarantee.alpha
        ('deferral', 0.1)
    """
    if not isinstance(audit, Audit):
        raise InputError(f"Only audit_sets, audit_deferral and audit_opm certify a policy, not {type(audit).__name__}.")
    try:
        saved = _certified(audit._named(Naming()), confidence_column, classifier_answer)
    except NothingCertified as reason:
        if not holds_policy(Path(path)):
            raise
        error = NothingCertified(f"{reason} {_older_policy(Path(path))}")
        error.older_policy = Path(path)
        raise error from None
    saved.save(path)
    return saved


def _older_policy(path: Path) -> str:
    left = f"The older policy in {path}, from an earlier audit, was left in place"
    try:
        older = load_policy(path)
    except InputError:
        return f"{left}, though it does not load."
    return f"{left}, and `causal-harm apply` would still use it ({older.kind}, threshold {older.threshold:g})."


def _certified(audit: Audit, confidence_column: str | None, classifier_answer: str | None) -> SavedPolicy:
    if audit.withheld_by:
        details = " ".join(failures(audit.withheld_by))
        raise NothingCertified(f"The answer rests on {named(audit.withheld_by)}, which failed. {details}")
    if isinstance(audit, SetAudit):
        return _of_sets(audit)
    if isinstance(audit, DeferralAudit):
        return _of_deferral(audit, confidence_column, classifier_answer)
    return _of_treatment(audit)


def _saved(
    kind: Literal["sets", "deferral", "treatment"],
    audit: Audit,
    certificate: CertifiedThresholds,
    rule: SetRule | DeferralRule | TreatmentRule,
    calibration: Calibration,
    *,
    caveats: Sequence[str] = (),
    assumptions: Sequence[str] = (),
) -> SavedPolicy:
    """The rule under its certificate. `caveats` end the guarantee, and `assumptions` follow those of the audit."""
    if rule.threshold not in certificate:
        raise NothingCertified(certificate.refusal(rule.threshold))
    statement = " ".join(_facts([certificate.guarantee, *caveats]))
    return SavedPolicy(
        policy=kind,
        rule=rule,
        guarantee=Guarantee(
            statement=statement, confidence=certificate.confidence, ranges=certificate.ranges, **certificate.limit
        ),
        assumptions=_facts([*audit.assumptions, *assumptions]),
        warnings=_facts(audit.warnings),
        calibration=calibration,
        causal_harm_version=version("causal-harm"),
    )


def _facts(texts: Iterable[str]) -> tuple[str, ...]:
    """Whoever deploys a policy cannot pass arguments to its audit, so advice on those is not saved."""
    return tuple(set_apart(text.fact if isinstance(text, Advised) else text)[0] for text in texts)


def _of_sets(audit: SetAudit) -> SavedPolicy:
    policy = audit.policy
    if policy is None:
        raise NothingCertified(audit.certificate.refusal())
    data = audit.curves.data
    fields = {"threshold": policy.threshold, "precision": policy.precision, "seed": policy.seed}
    fields |= {"classes": data.classes, "scores_are": data.scores_were, **_predictor(policy.predictor)}
    covered = policy.decide(data.scores)[np.arange(len(data)), data.labels]
    weights = dict(zip(data.classes, map(float, audit.curves.severity), strict=True))
    weighed = [] if set(weights.values()) == {1} else [f"Harm is weighed by the true label: {weights}."]
    rule = SetRule.model_validate(fields)
    return _saved("sets", audit, audit.certificate, rule, _calibration(data, ~covered), assumptions=weighed)


def _predictor(predictor: object) -> dict[str, object]:
    if type(predictor) is SAPS:
        return {"predictor": "saps", "weight": predictor.weight}
    for name, known in PREDICTORS.items():
        if type(predictor) is type(known) and predictor == known:
            return {"predictor": name}
    raise InputError(
        f"{type(predictor).__name__} is code of your own, which a JSON file cannot hold. Audit its nonconformity "
        'scores with `scores_are="nonconformity"`, and save that policy.'
    )


def _of_deferral(audit: DeferralAudit, confidence_column: str | None, classifier_answer: str | None) -> SavedPolicy:
    policy = audit.policy
    if policy is None:
        raise NothingCertified(audit.certificate.refusal())
    data = audit.data
    _check_named("confidence_column", confidence_column, data.classifier_confidence)
    _check_named("classifier_answer", classifier_answer, data.classifier_answers)
    fields = {"threshold": policy.threshold, "precision": policy.precision}
    fields |= {"classes": data.classes, "scores_are": data.scores_were}
    fields |= {"confidence_column": confidence_column, "classifier_answer": classifier_answer}
    answered = ~policy.decide(DeferralCurves(data).confidence)
    calibration = _calibration(data, answered & ~data.classifier_right)
    return _saved("deferral", audit, audit.certificate.upwards(), DeferralRule.model_validate(fields), calibration)


def _check_named(argument: str, column: str | None, audited: np.ndarray | None) -> None:
    if audited is not None and column is None:
        raise InputError(f"The audit had values beside the scores. Name their column in new rows with `{argument}`.")
    if audited is None and column is not None:
        raise InputError(f"The audit used the scores alone, so the policy does too. Leave `{argument}` out.")


def _calibration(data: Cases, failed: np.ndarray) -> Calibration:
    given = [data.classifier_confidence, data.classifier_answers, data.people]
    checksum = hashlib.sha256(repr(data.classes).encode())
    for array in [data.scores, data.labels, data.answers, data.instances, *given]:
        if array is not None:
            checksum.update(np.ascontiguousarray(array, "<f8").data)
    errors = int((~data.classifier_right).sum())
    return Calibration(n=len(data), sha256=checksum.hexdigest(), failures=int(failed.sum()), errors=errors)


def _of_treatment(audit: OPMAudit) -> SavedPolicy:
    if audit.is_plain:
        raise NothingCertified(
            "This audit has no score and judges treating everyone, so there is no rule to save. To certify a rule, "
            "give `score`, `treat` and `threshold`."
        )
    if audit.score is None or audit.table is None:
        raise NothingCertified(
            "With `features` each row was scored by a model fitted without it, so there is no one score to deploy. "
            "Audit your own model's score with `score`."
        )
    certificate = _treatment_certificate(audit)
    scores = audit.table.numbers(audit.score, allow_missing=True)
    fields = {"threshold": audit.threshold, "precision": scores.dtype.name, "score": audit.score, "treat": audit.treat}
    fields["score_range"] = (float(np.nanmin(scores)), float(np.nanmax(scores)))
    fields["audited"] = _audited(audit)
    if audit.no_score is not None:
        fields["no_score"] = audit.no_score
        fields["no_score_share"] = 0.0 if audit.unscored is None else audit.unscored.share
    rule = TreatmentRule.model_validate(fields)
    calibration = Calibration(n=audit.n, sha256=audit.table.checksum())
    return _saved("treatment", audit, certificate, rule, calibration, caveats=list(_scope(audit, rule)))


def _scope(audit: OPMAudit, rule: TreatmentRule) -> Iterator[str]:
    """For whom the guarantee holds, for which outcome, and what it does not excuse."""
    if audit.verdict == "harmful":
        yield HARM_FOUND
    if population := _population(audit):
        yield f"It holds for {population}, and need not hold for people like the audited rows."
    if rule.no_score_share:
        yield f"Everyone includes the {percent(rule.no_score_share)} with no score, who {rule.for_no_score}."
    elif rule.no_score is not None:
        yield f"People with no score {rule.for_no_score}, but the audit met none, so it promises nothing for them."
    if audit.other_outcomes:
        others = quoted(list(audit.other_outcomes))
        yield f"It is about the main outcome {audit.outcome!r}, and promises nothing for {others}."


def _population(audit: OPMAudit) -> str | None:
    if audit.target is not None:
        is_unnamed = audit.target == "The target"
        return "the people of the target" + ("" if is_unnamed else f" ({audit.target})")
    return None if audit.weight is None else f"the population that the weights in {audit.weight!r} describe"


def _audited(audit: OPMAudit) -> Audited:
    fields: dict[str, object] = {"usual_care": audit.historic}
    if audit.historic not in ("all", "none") and not audit.as_given:
        fields = {"usual_care": "column", "usual_column": audit.historic}
    fields |= {"outcome": audit.outcome, "good_outcome": audit.good_outcome, "numeric": audit.higher_is is not None}
    if audit.higher_is is not None and audit.table is not None:
        outcomes = read_quantity(audit.table, audit.outcome)
        low, high = float(np.nanmin(outcomes)), float(np.nanmax(outcomes))
        fields["outcome_range"] = (low, high) if low < high else None
    fields |= {"horizon": audit.horizon, "competing_is": audit.competing_is, "population": _population(audit)}
    fields["duration"] = Words.of(audit).duration(audit.horizon)
    return Audited.model_validate(fields)


def _treatment_certificate(audit: OPMAudit) -> MarginCertificate:
    """A margin certifies ranges of thresholds. Without one, only a verdict that rules out any worsening does."""
    certificate = audit.certificate
    if audit.harmed_outcomes:
        raise NothingCertified(f"The policy makes {quoted(audit.harmed_outcomes)} worse, which no margin excuses.")
    if certificate is not None and audit.verdict == "harmful" and certificate.is_kept_at(audit.threshold):
        # Such a threshold is never offered. Whoever names it and accepts the margin may still save it, with a caveat.
        alone = (audit.threshold, audit.threshold)
        certificate = replace(certificate, low=alone[0], high=alone[1], ranges=(alone,), reason=None)
    if certificate is None:
        if audit.verdict not in ("beneficial", "unchanged"):
            raise NothingCertified(
                f"The verdict is {audit.verdict}, so the data do not rule out a worse outcome. To certify that it is "
                "at most a little worse, pass `margin`."
            )
        certificate = MarginCertificate.of_verdict(audit.threshold, audit.share_treated, audit.level)
    subject = f"the mean of {audit.outcome!r} over everyone"
    if audit.competing_is is not None:
        subject += f", with competing events counted as {audit.competing_is},"
    return replace(certificate, subject=subject)
