"""The first box of a rollout's page, under its answer."""

from __future__ import annotations

from audits.inference.rates import direction
from audits.rollout.overruling import COSTS
from audits.rollout.raw import Courses
from audits.rollout.result import RolloutAudit
from audits.rollout.wording import scale_of
from scm.report import Brief
from scm.report.numbers import significant

_NOT_WHICH = "A mean cannot show which of them fared worse."


def brief(audit: RolloutAudit) -> Brief:
    """What a reader needs beside the answer."""
    return Brief(
        tested=_tested(audit),
        compared_with=_compared_with(audit),
        who=_who(audit),
        harm=_harm(audit),
        data=_data(audit),
        rests_on=audit.assumptions[0],
        next_step=_next_step(audit),
    )


def hinges_on_cost(audit: RolloutAudit) -> bool:
    """Whether one error clearly changed, and yet there is no verdict."""
    return audit.face_verdict == "inconclusive" and any(effect.direction for effect in audit.effects)


def _tested(audit: RolloutAudit) -> str:
    setting = audit.setting
    words = audit.naming.words_for(setting.deployed)
    arms = audit.labels.arms
    model = f"The model ({arms[1] if arms else words or f'column {setting.deployed!r}'})"
    if setting.decision is not None:
        model += f" as advice to a person who decides whether to step in ({audit.naming(setting.decision)})"
    if audit.design == "series":
        assert isinstance(audit.raw, Courses)
        first = audit.raw.periods["period"][audit.raw.deployed[0]].iloc[0]
        when = f"{audit._period.one} {first}" if first.isdigit() else first
        return f"{model}, in use from {when} in one series."
    if audit.design == "staggered":
        order = "in random order" if setting.randomised else "in an order that was not random"
        return f"{model}, in a staggered rollout: some {audit._cluster.many} got it while others went without, {order}."
    return f"{model}, in one of two arms that were {'' if setting.randomised else 'not '}randomised."


def _compared_with(audit: RolloutAudit) -> str:
    label = "" if audit.labels.arms is None else f" ({audit.labels.arms[0]})"
    cluster = audit._cluster
    if audit.design == "series":
        return f"The series's course before the start{label}, carried forward."
    if audit.design == "staggered":
        return (
            f"Each {cluster.one}'s own level before it had the model{label}, plus the change over the same time in "
            f"the {cluster.many} still without it."
        )
    alone = "" if audit.setting.decision is None else ", where the person decides alone"
    within = f" Arms are compared{audit._within}." if audit._within else ""
    return f"The arm without the model{label}{alone}.{within}"


def _harm(audit: RolloutAudit) -> str:
    if audit.setting.decision is not None:
        bad = f"not {audit._outcome}" if audit.setting.good_outcome else audit._outcome
        return (
            f"More missed cases, who were left alone and fared badly ({bad}), or more needless interventions, for "
            "people who would have been fine."
        )
    effect = audit.effects[0]
    measure = scale_of(audit, effect).measure
    return f"A {'fall' if effect.good else 'rise'} in {measure}, among those for whom the model was in use."


def _who(audit: RolloutAudit) -> str:
    """Only means are known, so nobody is called unharmed."""
    is_doubtful = bool(audit.withheld_by) or not audit.setting.randomised
    lead = "On average, and if the comparison holds" if is_doubtful else "On average"
    errors = (
        (audit.missed, "those who fare badly if left alone, since more of them are left alone"),
        (audit.needless, "those who would have been fine if left alone, as more of them get a needless intervention"),
    )
    if worse := [who for change, who in errors if change is not None and direction(change, 0) < 0]:
        return f"{lead}, {'; and '.join(worse)}. The data cannot show whose decision the model changed."
    if audit.verdict == "harmful" or audit._outcome_direction < 0:
        return f"{lead}, those for whom the model was in use. {_NOT_WHICH}"
    if audit.harmed_subgroups:
        return f"{lead}, those with the model for whom {audit._subgroups_in_words('harmful')}. {_NOT_WHICH}"
    if audit.hidden_harm:
        return f"{lead}, those who had the model at the times that the warnings give. {_NOT_WHICH}"
    if audit.verdict == "beneficial":
        gain = "those with the model gained" if audit.setting.cost is None else "the model lowered the loss"
        return f"{lead}, {gain}. Some people may still have been harmed, which a mean cannot show."
    return "Not known. These data neither show harm to those with the model nor rule it out."


def _data(audit: RolloutAudit) -> str:
    sizes = audit.shape
    everyone = f"{sizes.n:,.0f} {'rows' if audit.setting.weight is None else 'people'}"
    judged = f"{sizes.n_judged:,.0f} of them with the model"
    if sizes.n_clusters is not None and sizes.n_deployed_clusters is not None:
        everyone += f" in {audit._cluster.counted(sizes.n_clusters)}"
        judged += f", in {audit._cluster.counted(sizes.n_deployed_clusters)}"
    if sizes.n_periods is not None:
        everyone += f" over {audit._period.counted(sizes.n_periods)}"
    clauses = [f"The answer is for the {judged}"]
    if sizes.n_left_out:
        clauses.append(f"{sizes.n_left_out:,.0f} more with it have no comparison, and are left out")
    if sizes.n_missing:
        clauses.append(f"an outcome that is needed is missing for {sizes.n_missing:,.0f}")
    return f"{everyone}. {'; '.join(clauses)}."


def _break_even(audit: RolloutAudit) -> str:
    """The cost at which the two estimated changes cancel, if it lies among the costs that are tried."""
    missed, needless = (0.0 if each is None else each.value for each in (audit.missed, audit.needless))
    if not missed or not COSTS[0] <= -needless / missed <= COSTS[-1]:
        return "The costs below say which arrangement is then best."
    cost = significant(-needless / missed, 2)
    side = "above" if missed < 0 else "below"
    return f"At the estimates, the model helps if that is {side} about {cost}. The costs below allow for chance."


def _next_step(audit: RolloutAudit) -> str:
    if audit.verdict == "harmful":
        return "Pause the model, however accurate it is, and look for the cause."
    if audit.hidden_harm:
        return "Do not extend it as it stands: first find out why it does harm where the warnings say."
    if hinges_on_cost(audit):
        step = f"Decide how many needless interventions are as bad as one missed case. {_break_even(audit)}"
        if audit.unconfirmed is None:
            return step
        return f"{step} {audit.unconfirmed} Confirm it in a randomised rollout."
    if audit.verdict == "inconclusive":
        return "Do not take this as safe. Get more data before you decide."
    if audit.unconfirmed is not None:
        return f"Do not extend its use on this result alone. {audit.unconfirmed} Confirm it in a randomised rollout."
    if audit.warnings:
        return "Settle the warnings before you extend it, since they could overturn this."
    if not audit.setting.randomised:
        return "Judge whether such a drift is plausible. If it is not, this supports keeping the model in use."
    return "This supports keeping the model in use, for people like these. Keep watching their outcomes."
