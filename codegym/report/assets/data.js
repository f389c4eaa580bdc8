// The run, and what every part of the page builds with.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const problemPlaces = new Map(run.problems.map((problem, place) => [problem, place]));

/** Parsed at first use, as these are most of the page. */
function lookUpIn(id) {
  let entries;
  return (key) => (entries ??= new Map(JSON.parse(byId(id).textContent))).get(key);
}
const detailsOf = lookUpIn("details");
const testsOf = lookUpIn("tests");

const named = (names, values) => Object.fromEntries(names.map((name, place) => [name, values[place]]));

function repeatsOf(problem, agent) {
  const first = problemPlaces.get(problem) * run.repeats.length;
  return run.episodes[run.agents.indexOf(agent)].slice(first, first + run.repeats.length);
}

function meanScore(problem, agent) {
  const column = run.episodeFields.indexOf("score");
  return repeatsOf(problem, agent).reduce((sum, row) => sum + row[column], 0) / run.repeats.length;
}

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

/** Scrolls the frame alone: scrollIntoView would move the page too. */
function reveal(frame, part, covered = 0) {
  const outer = frame.getBoundingClientRect();
  const inner = part.getBoundingClientRect();
  const by = (before, after) => Math.min(before, Math.max(after, 0));
  frame.scrollTop += by(inner.top - outer.top - covered - 3, inner.bottom - outer.top - frame.clientHeight + 3);
  frame.scrollLeft += by(inner.left - outer.left, inner.right - outer.left - frame.clientWidth);
}

function costText({ tokens, dollars }) {
  return `${tokens} tokens` + (dollars === null ? "" : `, $${dollars.toLocaleString("en", { maximumSignificantDigits: 3 })}`);
}
