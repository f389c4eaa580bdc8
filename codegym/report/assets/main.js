// Every part is drawn from the view alone, and changes it only through `go`.

let view;

/** What changes with each key or drag replaces the entry in the history, so that Back is not flooded. */
function go(changes, how = "push") {
  const before = addressOf(view);
  show({ ...view, at: null, ...changes });
  const address = addressOf(view);
  history[how === "push" && address !== before ? "pushState" : "replaceState"](null, "", address);
}

function makeChoices() {
  const [repeats, versus, statement] = ["repeats", "versus", "statement"].map(byId);
  const radios = run.repeats.map((repeat) => element("input", { type: "radio", name: "repeat", value: repeat, onchange: () => go({ ...LAST_STEPS, repeat }) }));
  const labels = radios.map(() => element("span"));
  repeats.append("Scores by repeat:", ...radios.map((radio, place) => element("label", {}, radio, labels[place])));
  repeats.hidden = run.repeats.length < 2;
  versus.append(new Option("no other agent", ""), ...run.agents.map((agent) => new Option(agent, agent)));
  versus.parentElement.hidden = run.agents.length < 2;
  versus.onchange = () => go({ versus: run.agents[versus.selectedIndex - 1] ?? null, versusStep: null, versusNode: null });
  return (view) => {
    byId("problem").textContent = view.problem;
    const scores = [view.agent, view.versus].filter((agent) => agent !== null).map((agent) => scoresOf(view.problem, agent));
    run.repeats.forEach((repeat, place) => {
      radios[place].checked = repeat === view.repeat;
      labels[place].textContent = `${repeat}: ${scores.map((each) => scoreText(each[place])).join(" vs ")}`;
    });
    const text = problemOf(view.problem)?.statement;
    statement.hidden = !text;
    if (statement.lastChild.textContent !== text) Object.assign(statement.lastChild, { textContent: text, scrollTop: 0 });
    versus.selectedIndex = run.agents.indexOf(view.versus) + 1;
  };
}

const parts = [
  makeChart(go),
  makeChoices(),
  makeGrid(go),
  makePane(go, { agent: "agent", step: "step", node: "node" }),
  makePane(go, { agent: "versus", step: "versusStep", node: "versusNode" }),
];

function show(next, unknown = []) {
  view = next;
  byId("address-note").hidden = !unknown.length;
  byId("address-note").textContent = `This report has no ${unknown.join(" and no ")}.`;
  for (const part of parts) part(view);
}

function followAddress() {
  const { view, unknown } = readAddress();
  show(view, unknown);
  if (location.hash) byId(view.at === "chart" ? "curves" : "explorer").scrollIntoView();
}

document.querySelectorAll(".results table").forEach(makeSortable);
addEventListener("hashchange", followAddress);
followAddress();
