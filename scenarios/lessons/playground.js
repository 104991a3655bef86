// Every number is exact for the world shown. tests/scenarios/test_lessons.py holds them against the Python results.
const TINY = 1e-12;
const element = (id) => document.getElementById(id);
const number = (id) => Number(element(id).value);
const sum = (values) => values.reduce((total, each) => total + each, 0);

// The chance of a good outcome with chance `first` and a bad one where the chance of a good one is `second`.
const LOSES = {
  monotone: (first, second) => Math.max(0, first - second),
  independent: (first, second) => first * (1 - second),
  opposed: (first, second) => Math.min(first, 1 - second),
};

function auc(shares, scores, risks) {
  const wins = (i, j) => (scores[i] > scores[j] ? 1 : scores[i] === scores[j] ? 0.5 : 0);
  const pairs = [[0, 0], [0, 1], [1, 0], [1, 1]];
  const mass = pairs.map(([i, j]) => shares[i] * risks[i] * shares[j] * (1 - risks[j]));
  return sum(mass) > 0 ? sum(pairs.map(([i, j], k) => mass[k] * wins(i, j))) / sum(mass) : null;
}

function treatment() {
  const shares = [1 - number("share"), number("share")];
  const risk = (group, treated) => number((treated ? "treated" : "untreated") + group);
  const old = number("historic") === 1;
  const before = [0, 1].map((group) => risk(group, old));
  const treats = before.map((score) => score > number("cutoff"));
  const after = [0, 1].map((group) => risk(group, treats[group]));
  const mean = (values) => sum(values.map((value, group) => shares[group] * value));
  const turned = (coupling, from, to) => mean([0, 1].map((g) => (treats[g] === old ? 0 : LOSES[coupling](from[g], to[g]))));
  return {
    auc_before: auc(shares, before, before),
    auc_after: auc(shares, before, after),
    outcome_before: mean(before),
    outcome_after: mean(after),
    opm_harmed: turned(element("coupling").value, before, after),
    opm_helped: turned(element("coupling").value, after, before),
    opm_lower: turned("monotone", before, after),
    opm_upper: turned("opposed", before, after),
  };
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

function show(values) {
  for (const [id, value] of Object.entries(values)) {
    element(id).textContent = value === null ? "none" : Math.max(value, 0).toFixed(4);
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
  const x = (threshold) => 36 + 236 * threshold;
  const y = (harm) => 226 - 360 * harm;
  const points = (key) => rows.map((row, step) => `${x(thresholds[step])},${y(row[key])}`);
  const ticks = [0, 0.2, 0.4, 0.6].map((harm) => `<text x="30" y="${y(harm) + 4}" text-anchor="end">${harm}</text>`);
  ticks.push(...[0, 0.5, 1].map((each) => `<text x="${x(each)}" y="240" text-anchor="middle">${each}</text>`));
  element("curves").innerHTML = `
    <polygon points="${[...points("harm_upper"), ...points("harm_lower").reverse()].join(" ")}" fill="#b8d4e6" stroke="#b8d4e6" stroke-width="4"/>
    <polyline points="${points("sets_harmed").join(" ")}" fill="none" stroke="#d55e00" stroke-width="2"/>
    <path d="M36 6V226H272" fill="none" stroke="#1d2430"/>${ticks.join("")}
    <text x="154" y="256" text-anchor="middle">threshold</text><text x="42" y="14">share harmed</text>
    <circle cx="${x(number("threshold"))}" cy="${y(now.sets_harmed)}" r="5" fill="#1d2430"/>`;
}

function say(id, text, tone) {
  element(id).textContent = text;
  element(id).className = `answer ${tone}`;
}

function update() {
  for (const output of document.querySelectorAll("output")) output.value = number(output.htmlFor[0]);
  const opm = treatment();
  const change = opm.outcome_after - opm.outcome_before;
  const moves = (step) => (step > TINY ? "rises" : step < -TINY ? "falls" : "stays");
  const aucMoves = opm.auc_before === null || opm.auc_after === null ? "does not exist" : moves(opm.auc_after - opm.auc_before);
  const prophecy = change < -TINY && ["rises", "stays"].includes(aucMoves) ? " A harmful self-fulfilling prophecy." : "";
  show(opm);
  drawPeople("opm_people", opm.opm_harmed, opm.opm_helped, opm.outcome_after);
  say("opm_verdict", `Survival ${moves(change)}, and AUC ${aucMoves}.${prophecy}`, { rises: "good", falls: "bad", stays: "" }[moves(change)]);

  const sets = predictionSets(number("threshold"), element("expert").value);
  const above = sets.sets_harmed > sets.harm_upper + TINY;
  const place = above ? "above the upper bound" : sets.sets_harmed > sets.harm_lower + TINY ? "inside the bounds" : "exactly the identified harm";
  show(sets);
  drawPeople("sets_people", sets.sets_harmed, sets.sets_helped, sets.accuracy);
  drawCurves(element("expert").value, sets);
  say("sets_verdict", `True harm is ${place}.`, above ? "bad" : "good");
}

document.addEventListener("input", update);
update();
