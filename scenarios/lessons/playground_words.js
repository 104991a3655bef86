// What the playground says about its numbers: each verdict, and the reasons behind it.
const NAMES = ["A", "B"];
const MOST_DECIMALS = 8;
const trimmed = (value, decimals) => String(Number(value.toFixed(decimals)));

// Hundredths of a per cent, or more where these would show a small share as none.
const percent = (share) => `${trimmed(100 * Math.max(share, 0), share < 5e-5 ? 4 : 2)}%`;

// The fewest decimals, from `least`, in which values that differ also read differently.
function decimalsFor(values, least) {
  const distinct = (decimals) => new Set(values.map((value) => Math.max(value, 0).toFixed(decimals))).size;
  let decimals = least;
  while (distinct(decimals) < distinct(MOST_DECIMALS)) decimals += 1;
  return decimals;
}

function aucTexts({ auc_before, auc_after }) {
  const aucs = [auc_before, auc_after];
  const decimals = decimalsFor(aucs.filter((each) => each !== null), 3);
  return aucs.map((each) => (each === null ? "none" : each.toFixed(decimals)));
}

// As in `opm case`, a policy that harms any group is harmful, whatever it does on average.
function treatmentVerdict({ harmed, helped, aucMoves, figures }) {
  const change = (group) => `from ${percent(figures["before" + group])} to ${percent(figures["after" + group])} in group ${NAMES[group]}`;
  const overall = `Over everyone it ${moves(figures.outcome_after - figures.outcome_before)}, and AUC ${aucMoves}.`;
  const people = figures.opm_harmed > 0 ? ` Yet ${percent(figures.opm_harmed)} of people are harmed` : "";
  if (harmed.length) {
    const prophecy = ["rises", "stays the same"].includes(aucMoves) ? " self-fulfilling prophecy" : "";
    return [`Harmful${prophecy}: survival falls ${harmed.map(change).join(", and ")}. ${overall}`, "bad"];
  }
  if (helped.length) {
    return [`Beneficial: survival rises ${helped.map(change).join(", and ")}. ${overall}${people && `${people}.`}`, "good"];
  }
  const swap = people && `${people}, and just as many are helped: different people survive.`;
  return [`Unchanged: no group's survival changes.${swap}`, "neutral"];
}

function groupReason({ usual, treats, above, figures }, group) {
  const [before, after] = [figures["before" + group], figures["after" + group]];
  const score = `Group ${NAMES[group]}'s prediction of ${percent(before)} is ${above[group] ? "above" : "not above"} the threshold`;
  if (treats[group] === usual) return `${score}, so it ${usual ? "keeps its treatment" : "stays untreated"}, and nothing changes for anyone in it.`;
  const survival = before === after ? `stays at ${percent(before)}` : `${moves(after - before)} to ${percent(after)}`;
  return `${score}, so it ${usual ? "loses" : "gets"} the treatment. Its survival ${survival}.`;
}

// As in `opm case`: whether AUC would have made at least half of its move had survival over everyone stayed as it was.
function gapExplainsMost({ auc_before, auc_after, outcome_before, outcome_after }, aucMoves, gapChange) {
  if (aucMoves === "stays the same") return gapChange === 0;
  const [before, after] = [outcome_before, outcome_after].map((share) => share * (1 - share));
  const throughGap = 0.5 + ((auc_after - 0.5) * after) / before - auc_before;
  return throughGap / (auc_after - auc_before) >= 0.5 - 1e-9;
}

function aucReason({ present, aucMoves, figures }) {
  if (aucMoves === "does not exist") return "There is no AUC when everyone has the same outcome, because there is nobody to rank.";
  if (present.length < 2 || figures.before0 === figures.before1) return "AUC stays at 0.500, because everyone has the same prediction.";
  const [high, low] = figures.before0 > figures.before1 ? [0, 1] : [1, 0];
  const [before, after] = ["before", "after"].map((when) => Math.round(100 * (figures[when + high] - figures[when + low])));
  const lead = `group ${NAMES[high]}'s lead in survival over group ${NAMES[low]}`;
  const gap = before === after ? `${lead} stays at ${before} points` : `${lead} goes from ${before} to ${after} points`;
  if (gapExplainsMost(figures, aucMoves, after - before)) return `AUC ${aucMoves}, because ${gap}. AUC measures how well the predictions rank people, not how well people fare.`;
  const overall = `survival over everyone goes from ${percent(figures.outcome_before)} to ${percent(figures.outcome_after)}`;
  return `AUC ${aucMoves}, because ${overall}, and a lead counts for more the further this is from 50%. Meanwhile ${gap}.`;
}

function peopleReasons({ figures }, coupling) {
  const { opm_lower: lower, opm_upper: upper, opm_harmed: harmed, opm_helped: helped } = figures;
  if (!upper) return ["Nobody can be harmed: wherever treatment changes, if anywhere, all died before or all survive now."];
  const luck = {
    monotone: "With the same luck, treatment never saves one person in a group and kills another, so harm is the least possible.",
    independent: "With independent luck, surviving with treatment says nothing about surviving without it, within a group.",
    opposed: "With opposed luck, those in a group who do best with treatment do worst without it, so harm is the most possible.",
  };
  const least = lower ? `Whatever the luck, at least ${percent(lower)} are harmed, because a fall in a group's survival is made of people who would have lived.` : "The same survival rates also fit a world in which nobody is harmed, because no group's survival falls.";
  return [
    `${luck[coupling]} Here ${percent(harmed)} are harmed and ${percent(helped)} helped. Survival shows only the difference between the two.`,
    least,
    `Whatever the luck, at most ${percent(upper)} are harmed. In a group whose treatment changes, the harmed cannot outnumber those who lived before, nor those who die now.`,
  ];
}

function treatmentReasons(opm, coupling) {
  return [...opm.present.map((group) => groupReason(opm, group)), aucReason(opm), ...peopleReasons(opm, coupling)];
}

// One number of decimals for all of a setting's shares, enough to tell the truth from each bound.
function setsFormat(sets) {
  const decimals = decimalsFor([0, sets.sets_harmed, sets.harm_lower, sets.harm_upper].map((share) => 100 * share), 1);
  return (share) => `${(100 * Math.max(share, 0)).toFixed(decimals)}%`;
}

function setsVerdict(sets, expert) {
  const [truth, lower, upper] = [sets.sets_harmed, sets.harm_lower, sets.harm_upper].map(setsFormat(sets));
  const harm = `The sets harm ${truth} of cases`;
  if (sets.harm_upper <= TINY) return ["The sets harm no case, because each holds every label. People answer as they would alone.", "good"];
  if (sets.harm_upper <= sets.harm_lower + TINY) {
    return [`${harm}, all by leaving the true label out. The bounds meet, because no set that holds it offers a wrong label too.`, "caution"];
  }
  if (sets.sets_harmed > sets.harm_upper + TINY) {
    return [`${harm}, above the upper bound of ${upper}. That bound assumes that narrowing never makes people worse, which is false for these people.`, "bad"];
  }
  const reasons = {
    shared: `${harm}: the lower bound, because these people keep a right answer that is still on offer. Data cannot show that they do, and allow up to ${upper}.`,
    fresh: `${harm}, between the bounds of ${lower} and ${upper}. Thinking afresh, these people sometimes drop a right answer that is still on offer.`,
    misled: `${harm}, under the upper bound of ${upper}, but only by luck. These people break the assumption behind that bound.`,
  };
  return [reasons[expert], "caution"];
}

function setsReasons(sets) {
  const share = setsFormat(sets);
  return [
    `The lower bound, ${share(sets.harm_lower)}, counts the cases that people get right alone and whose set leaves the true label out. Anyone must get those wrong, so answers given alone reveal this part of the harm.`,
    `The rest of the true harm, ${share(sets.sets_hidden)}, is in cases whose set holds the true label. Answers given alone cannot measure this part. We know it only because this is a simulation.`,
    `The upper bound, ${share(sets.harm_upper)}, adds the cases that people get wrong alone and whose set holds the true label with some, but not all, of the others. Harm needs a wrong answer. So if narrowing never lowers the chance of a right answer, such sets cannot harm more cases than that.`,
  ];
}
