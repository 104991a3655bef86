// Every number is exact for the world shown. The tests hold them against the Python results.
const TINY = 1e-12;
const GROUPS = [0, 1];
const element = (id) => document.getElementById(id);
const number = (id) => Number(element(id).value);
const sum = (values) => values.reduce((total, each) => total + each, 0);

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
  const above = before.map((score) => score > hundredths("cutoff"));
  const treats = above.map((each) => each === treatsHigh);
  const after = GROUPS.map((group) => survival(group, treats[group]));
  const mean = (values) => sum(GROUPS.map((group) => shares[group] * values[group])) / WHOLE ** 2;
  const turned = (coupling, from, to) => mean(GROUPS.map((group) => (treats[group] === usual ? 0 : LOSES[coupling](from[group], to[group]))));
  const aucs = [auc(shares, before, before), auc(shares, before, after)];
  const ratio = (each) => each && each.wins / each.pairs;
  const present = GROUPS.filter((group) => shares[group] > 0);
  return {
    present,
    usual,
    above,
    treats,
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
  return { set_size: size, accuracy_alone: alone, accuracy: aided, sets_harmed: alone - both, sets_hidden: alone - both - lower, sets_helped: aided - both, harm_lower: lower, harm_upper: upper };
}

function predictionSets(threshold, expert) {
  const rows = WORLD.labels.map((label, row) => oneInstance(WORLD.scores[row], WORLD.weights[row], label, threshold, expert));
  return Object.fromEntries(Object.keys(rows[0]).map((key) => [key, sum(rows.map((row) => row[key])) / rows.length]));
}

function show(values, format) {
  for (const [id, value] of Object.entries(values)) element(id).textContent = format(value);
}

function list(id, sentences) {
  element(id).replaceChildren(...sentences.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

function drawPeople(id, harmed, helped, goodAfter) {
  const fates = [
    { words: "harmed", colour: "#d55e00", end: harmed },
    { words: "helped", colour: "#009e73", end: harmed + helped },
    { words: "fine either way", colour: "#b8d4e6", end: harmed + goodAfter },
    { words: "badly off either way", colour: "#7f7f7f", end: 2 },
  ];
  const dots = Array.from({ length: 400 }, (_, person) => fates.find(({ end }) => (person + 0.5) / 400 < end));
  const dot = ({ colour }, person) => `<circle cx="${5 + 10 * (person % 20)}" cy="${5 + 10 * Math.floor(person / 20)}" r="4" fill="${colour}"/>`;
  const key = (fate) => `<span class="key" style="--colour: ${fate.colour}">${dots.filter((each) => each === fate).length} ${fate.words}</span>`;
  element(id).innerHTML = dots.map(dot).join("");
  element(`${id}_key`).innerHTML = `<small>Of 400, about:</small> ${[...new Set(dots)].map(key).join(" ")}`;
}

const curves = {};

function drawCurves(expert, now) {
  const thresholds = [...Array.from({ length: 50 }, (_, step) => step / 50), 0.99, 0.995, 0.999, 1];
  const rows = (curves[expert] ??= thresholds.map((each) => predictionSets(each, expert)));
  const x = (threshold) => 44 + 224 * threshold;
  const y = (harm) => 226 - 360 * harm;
  const points = (key) => rows.map((row, step) => `${x(thresholds[step])},${y(row[key])}`);
  const ticks = [0, 0.2, 0.4, 0.6].map((harm) => `<text x="39" y="${y(harm) + 4}" text-anchor="end">${percent(harm)}</text>`);
  ticks.push(...[0, 0.5, 1].map((each) => `<text x="${x(each)}" y="243" text-anchor="middle">${each}</text>`));
  element("curves").innerHTML = `
    <polygon points="${[...points("harm_upper"), ...points("harm_lower").reverse()].join(" ")}" fill="#b8d4e6" stroke="#b8d4e6" stroke-width="4"/>
    <polyline points="${points("sets_harmed").join(" ")}" fill="none" stroke="#d55e00" stroke-width="2"/>
    <path d="M44 6V226H268" fill="none" stroke="#1d2430"/>${ticks.join("")}
    <text x="154" y="260" text-anchor="middle">threshold</text><text x="50" y="16">cases harmed</text>
    <circle cx="${x(number("threshold"))}" cy="${y(now.sets_harmed)}" r="5" fill="#1d2430"/>`;
}

function say(id, [text, tone]) {
  element(id).textContent = text;
  element(id).className = `answer verdict ${tone}`;
}

const controls = [...document.querySelectorAll("input, select")];
const initial = (control) => control.defaultValue ?? control.options[0].value;
const setting = () => "#" + new URLSearchParams(controls.map((control) => [control.id, control.value]));

function showSliders() {
  for (const slider of document.querySelectorAll("input")) {
    const text = slider.id === "threshold" ? slider.value : percent(Number(slider.value));
    element(`${slider.id}_value`).textContent = text;
    slider.setAttribute("aria-valuetext", text);
  }
}

function showTreatment() {
  const opm = treatment();
  const { auc_before, auc_after, ...shares } = opm.figures;
  show(shares, percent);
  [element("auc_before").textContent, element("auc_after").textContent] = aucTexts({ auc_before, auc_after });
  drawPeople("opm_people", shares.opm_harmed, shares.opm_helped, shares.outcome_after);
  say("opm_verdict", treatmentVerdict(opm));
  list("opm_reasons", treatmentReasons(opm, element("coupling").value));
  element("opm_command").innerHTML = command().map((part) => `<span>${part}</span>`).join(" ");
}

let setsShown = "";

function showSets() {
  const expert = element("expert").value;
  const wanted = `${expert} ${number("threshold")}`;
  if (wanted === setsShown) return;
  setsShown = wanted;
  const sets = predictionSets(number("threshold"), expert);
  const { set_size, ...shares } = sets;
  show({ set_size }, (size) => size.toFixed(2));
  show(shares, setsFormat(sets));
  element("least_score").textContent = percent(1 - number("threshold"));
  drawPeople("sets_people", sets.sets_harmed, sets.sets_helped, sets.accuracy);
  drawCurves(expert, sets);
  say("sets_verdict", setsVerdict(sets, expert));
  list("sets_reasons", setsReasons(sets));
}

function update() {
  element("setting").textContent = setting();
  showSliders();
  showTreatment();
  showSets();
}

// The verdict sticks to the top of the window, where a browser would count a control behind it as in sight.
// A control that a mouse or a finger holds is left where it is.
function uncover({ target }) {
  if (!target.matches(".control :focus-visible:not(:active)")) return;
  const verdict = target.closest("section").querySelector(".verdict");
  const hidden = verdict.offsetHeight + 8 - target.closest(".control").getBoundingClientRect().top;
  if (hidden > 0) scrollBy(0, -hidden);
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
  uncover(event);
  if (!event.target.matches(":active")) writeAddress();
});
document.addEventListener("focusin", uncover);
document.addEventListener("change", writeAddress);
window.addEventListener("hashchange", readAddress);
window.addEventListener("pageshow", readAddress);
readAddress();
