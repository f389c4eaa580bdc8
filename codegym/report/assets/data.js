// The run, and what every part of the page builds with.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const problemPlaces = new Map(run.problems.map((problem, place) => [problem, place]));

/** Parsed at first use, as these are most of the page. */
function lookUpIn(id) {
  let entries;
  const read = () => new Map(JSON.parse(byId(id).textContent).map(([key, value]) => [JSON.stringify(key), value]));
  return (key) => (entries ??= read()).get(JSON.stringify(key));
}
const detailsOf = lookUpIn("details");
const problemOf = lookUpIn("problems");
const heldOutOf = lookUpIn("held-out");

const named = (names, values) => Object.fromEntries(names.map((name, place) => [name, values[place]]));

function repeatsOf(problem, agent) {
  const first = problemPlaces.get(problem) * run.repeats.length;
  return run.episodes[run.agents.indexOf(agent)].slice(first, first + run.repeats.length);
}

const scoresOf = (problem, agent) => repeatsOf(problem, agent).map((row) => row[run.episodeFields.indexOf("score")]);
const meanScore = (problem, agent) => scoresOf(problem, agent).reduce((sum, score) => sum + score) / run.repeats.length;

/** The repeat on which the agent is furthest behind its rival, and of those, the one with its lowest score. */
function worstRepeat(problem, agent, rival) {
  const [ours, theirs] = [agent, rival ?? agent].map((each) => scoresOf(problem, each));
  const places = [...ours.keys()].sort((a, b) => ours[a] - theirs[a] - (ours[b] - theirs[b]) || ours[a] - ours[b]);
  return run.repeats[places[0]];
}

/** Rounding makes no score look like 0 or 1 that is not. */
const scoreText = (score) => (score > 0 && score < 1 ? Math.min(Math.max(score, 0.01), 0.99) : score).toFixed(2);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Its `nodes` are by number, so the root, which has nothing to show, is null. */
function episodeOf(problem, agent, repeat) {
  const row = repeatsOf(problem, agent)[run.repeats.indexOf(repeat)];
  const [parents, made] = row.slice(-2);
  const nodes = made.map((place, at) => ({ ...named(run.nodeFields, run.nodes[place]), number: at + 1, parent: parents[at] }));
  return { ...named(run.episodeFields, row), problem, agent, nodes: [null, ...nodes] };
}

/** Children that are strings become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function scoreButton(score, ...children) {
  const button = element("button", {}, ...children);
  button.style.background = `hsl(203 75% ${97 - 32 * score}%)`;
  return button;
}

function markCurrent(container, button) {
  container.querySelector("[aria-current]")?.removeAttribute("aria-current");
  button?.setAttribute("aria-current", "true");
}

/** Scrolls the frame alone: scrollIntoView would move the page too. The edges may be covered. */
function reveal(frame, part, { top = 0, left = 0, right = 0 } = {}) {
  const outer = frame.getBoundingClientRect();
  const inner = part.getBoundingClientRect();
  const by = (before, after) => Math.min(before, Math.max(after, 0));
  frame.scrollTop += by(inner.top - outer.top - top - 3, inner.bottom - outer.top - frame.clientHeight + 3);
  frame.scrollLeft += by(inner.left - outer.left - left, inner.right - outer.left - frame.clientWidth + right);
}

function costText({ tokens, dollars }) {
  const money = dollars === null ? "" : `, $${dollars.toLocaleString("en", { maximumSignificantDigits: 3 })}`;
  return `${tokens} tokens${money}${run.estimated ? " (estimated)" : ""}`;
}
