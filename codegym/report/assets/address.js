// All that the reader has chosen is in the address, so that a link, a reload and Back restore it.

const LAST_STEPS = { step: null, node: null, versusStep: null, versusNode: null };
const DEFAULTS = {
  problem: run.problems[0],
  agent: run.agents[0],
  repeat: run.repeats[0],
  ...LAST_STEPS,
  versus: null,
  sort: "",
  filter: "",
  chart: run.firstChart,
  at: null,
};
const ALWAYS_SAID = ["problem", "agent", "repeat"];

const oneOf = (choices) => (text) => choices.find((choice) => String(choice) === text);
const count = (text) => (/^\d+$/.test(text) ? Number(text) : undefined);
const READERS = {
  problem: oneOf(run.problems),
  agent: oneOf(run.agents),
  repeat: oneOf(run.repeats),
  versus: oneOf(run.agents),
  sort: oneOf(["ahead", "behind"]),
  filter: (text) => text,
  chart: oneOf(run.charts.map((chart) => chart.name)),
  at: oneOf(["chart"]),
  ...Object.fromEntries(Object.keys(LAST_STEPS).map((name) => [name, count])),
};

/** The view that the address names, and those parts of it that this report does not have. */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const view = { ...DEFAULTS };
  const unknown = [];
  for (const [name, read] of Object.entries(READERS)) {
    if (!given.has(name)) continue;
    const value = read(given.get(name));
    if (value === undefined) unknown.push(`${name} "${given.get(name)}"`);
    else view[name] = value;
  }
  if (!given.has("repeat")) view.repeat = worstRepeat(view.problem, view.agent, view.versus);
  if (given.has("chart") && !given.has("problem")) view.at = "chart";
  for (const name of Object.keys(LAST_STEPS)) {
    const agent = name.startsWith("versus") ? view.versus : view.agent;
    if (agent === null || view[name] < episodeOf(view.problem, agent, view.repeat).nodes.length) continue;
    unknown.push(`${name} "${view[name]}"`);
    view[name] = null;
  }
  return { view, unknown };
}

function addressOf(view) {
  const said = Object.entries(view).filter(([name, value]) => ALWAYS_SAID.includes(name) || value !== DEFAULTS[name]);
  return `#${new URLSearchParams(said)}`;
}
