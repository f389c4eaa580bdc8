// Every part is drawn from the view alone, and changes it only through `go`.

let view;

/** What changes with each key or drag replaces the entry in the history, so that Back is not flooded. */
function go(changes, how = "push") {
  const before = addressOf(view);
  show({ ...view, ...changes });
  const address = addressOf(view);
  history[how === "push" && address !== before ? "pushState" : "replaceState"](null, "", address);
}

function makeChoices() {
  const [repeat, versus] = ["repeat", "versus"].map(byId);
  repeat.append(...run.repeats.map((each) => new Option(each)));
  repeat.parentElement.hidden = run.repeats.length < 2;
  repeat.onchange = () => go({ ...LAST_STEPS, repeat: Number(repeat.value) });
  versus.append(new Option("no other agent", ""), ...run.agents.map((agent) => new Option(agent, agent)));
  versus.parentElement.hidden = run.agents.length < 2;
  versus.onchange = () => go({ versus: run.agents[versus.selectedIndex - 1] ?? null, versusStep: null, versusNode: null });
  return (view) => {
    byId("problem").textContent = view.problem;
    repeat.value = view.repeat;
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
  if (location.hash) byId("explorer").scrollIntoView();
}

document.querySelectorAll(".results table").forEach(makeSortable);
addEventListener("hashchange", followAddress);
followAddress();
