// Every number is exact for the world shown. tests/scenarios/test_playground.py holds them against the Python results.
const TINY = 1e-12;
const GROUPS = [0, 1];
const NAMES = ["A", "B"];
const element = (id) => document.getElementById(id);
const number = (id) => Number(element(id).value);
const sum = (values) => values.reduce((total, each) => total + each, 0);
const decimals = (value) => Math.max(value, 0).toFixed(4);
const brief = (value) => String(Number(decimals(value)));

// The treatment model counts in whole hundredths, so that it decides every tie as `opm case` does.
const WHOLE = 100;
const hundredths = (id) => Math.round(WHOLE * number(id));

// The chance of surviving where that chance is `first`, and of dying where the chance of surviving is `second`.
const LOSES = {
  monotone: (first, second) => Math.max(0, first - second),
  independent: (first, second) => (first * (WHOLE - second)) / WHOLE,
  opposed: (first, second) => Math.min(first, WHOLE - second),
};

// AUC as `wins` out of `pairs`, or null if everyone has the same outcome.
function auc(shares, scores, survival) {
  let wins = 0;
  let pairs = 0;
  for (const survivor of GROUPS) {
    for (const other of GROUPS) {
      const mass = shares[survivor] * survival[survivor] * shares[other] * (WHOLE - survival[other]);
      wins += mass * (1 + Math.sign(scores[survivor] - scores[other]));
      pairs += 2 * mass;
    }
  }
  return pairs ? { wins, pairs } : null;
}

function aucMoves(before, after) {
  if (!before || !after) return "does not exist";
  const change = BigInt(after.wins) * BigInt(before.pairs) - BigInt(before.wins) * BigInt(after.pairs);
  return moves(Number(change));
}

function moves(change) {
  if (change === 0) return "stays the same";
  return change > 0 ? "rises" : "falls";
}

function treatment() {
  const shares = [WHOLE - hundredths("share"), hundredths("share")];
  const survival = (group, treated) => hundredths((treated ? "treated" : "untreated") + group);
  const usual = number("historic") === 1;
  const before = GROUPS.map((group) => survival(group, usual));
  const treatsHigh = element("treat").value === "above";
  const treats = before.map((score) => score > hundredths("cutoff") === treatsHigh);
  const after = GROUPS.map((group) => survival(group, treats[group]));
  const mean = (values) => sum(GROUPS.map((group) => shares[group] * values[group])) / WHOLE ** 2;
  const turned = (coupling, from, to) => mean(GROUPS.map((group) => (treats[group] === usual ? 0 : LOSES[coupling](from[group], to[group]))));
  const aucs = [auc(shares, before, before), auc(shares, before, after)];
  const ratio = (each) => each && each.wins / each.pairs;
  const present = GROUPS.filter((group) => shares[group] > 0);
  return {
    harmed: present.filter((group) => after[group] < before[group]),
    helped: present.filter((group) => after[group] > before[group]),
    aucMoves: aucMoves(...aucs),
    figures: {
      auc_before: ratio(aucs[0]),
      auc_after: ratio(aucs[1]),
      before0: before[0] / WHOLE,
      after0: after[0] / WHOLE,
      before1: before[1] / WHOLE,
      after1: after[1] / WHOLE,
      outcome_before: mean(before),
      outcome_after: mean(after),
      opm_harmed: turned(element("coupling").value, before, after),
      opm_helped: turned(element("coupling").value, after, before),
      opm_lower: turned("monotone", before, after),
      opm_upper: turned("opposed", before, after),
    },
  };
}

// As in `opm case`, a policy that harms any group is harmful, whatever it does on average.
function treatmentVerdict({ harmed, helped, aucMoves, figures }) {
  const change = (group) => `from ${brief(figures["before" + group])} to ${brief(figures["after" + group])} in group ${NAMES[group]}`;
  const overall = `Over everyone it ${moves(figures.outcome_after - figures.outcome_before)}, and AUC ${aucMoves}.`;
  if (harmed.length) {
    const prophecy = ["rises", "stays the same"].includes(aucMoves) ? " self-fulfilling prophecy" : "";
    return [`Harmful${prophecy}: survival falls ${harmed.map(change).join(", and ")}. ${overall}`, "bad"];
  }
  if (helped.length) {
    return [`Beneficial: survival rises ${helped.map(change).join(", and ")}. ${overall}`, "good"];
  }
  return ["Unchanged: deployment changes no group's survival.", "neutral"];
}

function command() {
  const pair = (name) => GROUPS.map((group) => number(name + group)).join(",");
  const flags = {
    "p-x": `${(WHOLE - hundredths("share")) / WHOLE},${number("share")}`,
    untreated: pair("untreated"),
    treated: pair("treated"),
    historic: number("historic"),
    threshold: number("cutoff"),
    treat: element("treat").value,
    "good-outcome": 1,
  };
  return ["causal-harm opm case", ...Object.entries(flags).map(([flag, value]) => `--${flag} ${value}`)];
}

function oneInstance(scores, weights, label, threshold, expert) {
  const top = scores.indexOf(Math.max(...scores));
  const shown = scores.map((score, each) => each === top || 1 - score <= threshold);
  const size = sum(shown);
  const narrowed = size < scores.length;
  const rivals = weights.filter((_, each) => shown[each] && each !== label);
  const hint = expert === "misled" && narrowed ? Math.max(0, ...rivals) * Math.expm1(WORLD.strength) : 0;
  const alone = weights[label] / sum(weights);
  const aided = (shown[label] * weights[label]) / (weights[label] + sum(rivals) + hint);
  const both = expert === "fresh" && narrowed ? alone * aided : (shown[label] * weights[label]) / (sum(weights) + hint);
  const lower = shown[label] ? 0 : alone;
  const upper = lower + (shown[label] && size > 1 && narrowed ? 1 - alone : 0);
  return { set_size: size, accuracy: aided, sets_harmed: alone - both, sets_helped: aided - both, harm_lower: lower, harm_upper: upper };
}

function predictionSets(threshold, expert) {
  const rows = WORLD.labels.map((label, row) => oneInstance(WORLD.scores[row], WORLD.weights[row], label, threshold, expert));
  return Object.fromEntries(Object.keys(rows[0]).map((key) => [key, sum(rows.map((row) => row[key])) / rows.length]));
}

function setsVerdict(sets) {
  if (sets.sets_harmed <= TINY) return ["The sets harm no case.", "good"];
  const harm = `The sets harm a share of ${decimals(sets.sets_harmed)} of cases.`;
  if (sets.sets_harmed > sets.harm_upper + TINY) {
    return [`${harm} That is above the upper bound: with these people, an audit would understate the harm.`, "bad"];
  }
  if (sets.sets_harmed > sets.harm_lower + TINY) {
    return [`${harm} That is inside the bounds, but more than the lower bound shows.`, "caution"];
  }
  return [`${harm} That is exactly the lower bound, so data show all of the harm.`, "caution"];
}

function show(values) {
  for (const [id, value] of Object.entries(values)) {
    element(id).textContent = value === null ? "none" : decimals(value);
  }
}

function drawPeople(id, harmed, helped, goodAfter) {
  const ends = [[harmed, "#d55e00"], [harmed + helped, "#009e73"], [harmed + goodAfter, "#b8d4e6"], [2, "#7f7f7f"]];
  element(id).innerHTML = Array.from({ length: 400 }, (_, person) => {
    const colour = ends.find(([end]) => (person + 0.5) / 400 < end)[1];
    return `<circle cx="${5 + 10 * (person % 20)}" cy="${5 + 10 * Math.floor(person / 20)}" r="4" fill="${colour}"/>`;
  }).join("");
}

const curves = {};

function drawCurves(expert, now) {
  const thresholds = [...Array.from({ length: 50 }, (_, step) => step / 50), 0.99, 0.995, 0.999, 1];
  const rows = (curves[expert] ??= thresholds.map((each) => predictionSets(each, expert)));
  const x = (threshold) => 36 + 232 * threshold;
  const y = (harm) => 226 - 360 * harm;
  const points = (key) => rows.map((row, step) => `${x(thresholds[step])},${y(row[key])}`);
  const ticks = [0, 0.2, 0.4, 0.6].map((harm) => `<text x="30" y="${y(harm) + 4}" text-anchor="end">${harm}</text>`);
  ticks.push(...[0, 0.5, 1].map((each) => `<text x="${x(each)}" y="243" text-anchor="middle">${each}</text>`));
  element("curves").innerHTML = `
    <polygon points="${[...points("harm_upper"), ...points("harm_lower").reverse()].join(" ")}" fill="#b8d4e6" stroke="#b8d4e6" stroke-width="4"/>
    <polyline points="${points("sets_harmed").join(" ")}" fill="none" stroke="#d55e00" stroke-width="2"/>
    <path d="M36 6V226H268" fill="none" stroke="#1d2430"/>${ticks.join("")}
    <text x="154" y="260" text-anchor="middle">threshold</text><text x="42" y="16">share harmed</text>
    <circle cx="${x(number("threshold"))}" cy="${y(now.sets_harmed)}" r="5" fill="#1d2430"/>`;
}

function say(id, [text, tone]) {
  element(id).textContent = text;
  element(id).className = `answer verdict ${tone}`;
}

const controls = [...document.querySelectorAll("input, select")];
const initial = (control) => control.defaultValue ?? control.options[0].value;
const setting = () => "#" + new URLSearchParams(controls.map((control) => [control.id, control.value]));

function update() {
  for (const slider of document.querySelectorAll("input")) element(`${slider.id}_value`).textContent = slider.value;
  element("setting").textContent = setting();

  const opm = treatment();
  show(opm.figures);
  drawPeople("opm_people", opm.figures.opm_harmed, opm.figures.opm_helped, opm.figures.outcome_after);
  say("opm_verdict", treatmentVerdict(opm));
  element("opm_command").innerHTML = command().map((part) => `<span>${part}</span>`).join(" ");

  const sets = predictionSets(number("threshold"), element("expert").value);
  show(sets);
  drawPeople("sets_people", sets.sets_harmed, sets.sets_helped, sets.accuracy);
  drawCurves(element("expert").value, sets);
  say("sets_verdict", setsVerdict(sets));
}

// Whether the control could take this very value. A slider rounds and clamps, and a menu ignores what it does not list.
function accepts(control, value) {
  control.value = value;
  return control.type === "range" ? value !== "" && Number(control.value) === Number(value) : control.value === value;
}

// The address is the one record of the setting: controls and numbers both follow it, also after Back or a reload.
function readAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const unused = [...wanted.keys()].filter((name) => !controls.some((control) => control.id === name));
  for (const control of controls) {
    if (!accepts(control, wanted.get(control.id) ?? initial(control))) {
      control.value = initial(control);
      unused.push(control.id);
    }
  }
  element("link_problem").hidden = !unused.length;
  element("link_problem").textContent = `This page could not use what the address says about: ${unused.join(", ")}. It shows the usual setting there.`;
  update();
}

function writeAddress() {
  history.replaceState(null, "", setting());
  element("link_problem").hidden = true;
}

// Browsers limit how often a page may change its address, so that waits until a dragged slider is let go.
document.addEventListener("input", (event) => {
  update();
  if (!event.target.matches(":active")) writeAddress();
});
document.addEventListener("change", writeAddress);
window.addEventListener("hashchange", readAddress);
window.addEventListener("pageshow", readAddress);
readAddress();
