"use strict";

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
let details; // parsed at the first look at a node, as it is most of the page
let episode;

/** Children that are strings become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function scoreButton(label, score, onclick) {
  const button = element("button", { onclick }, label);
  button.style.background = `hsl(203 75% ${97 - 32 * score}%)`;
  return button;
}

function markCurrent(container, button) {
  container.querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
}

function drawGrid() {
  const repeatsOf = new Map();
  for (const each of run.episodes) {
    const key = JSON.stringify([each.problem, each.agent]);
    repeatsOf.set(key, [...(repeatsOf.get(key) ?? []), each]);
  }
  const cell = (problem, agent) => {
    const repeats = repeatsOf.get(JSON.stringify([problem, agent]));
    const score = repeats.reduce((sum, each) => sum + each.score, 0) / repeats.length;
    const button = scoreButton(score.toFixed(2), score, () => {
      markCurrent(byId("grid"), button);
      offerRepeats(repeats);
    });
    return element("td", {}, button);
  };
  const body = element("tbody");
  for (const problem of run.problems) {
    body.append(element("tr", {}, element("th", {}, problem), ...run.agents.map((agent) => cell(problem, agent))));
  }
  const header = element("tr", {}, ...["problem", ...run.agents].map((name) => element("th", {}, name)));
  byId("grid").append(element("thead", {}, header), body);
  byId("filter").oninput = ({ target }) => {
    for (const row of body.rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
  };
}

function offerRepeats(repeats) {
  byId("repeat").replaceChildren(...repeats.map((each) => element("option", {}, String(each.repeat))));
  byId("repeat").onchange = ({ target }) => showEpisode(repeats[target.selectedIndex]);
  byId("repeat-choice").hidden = repeats.length < 2;
  showEpisode(repeats[0]);
}

function showEpisode(chosen) {
  episode = chosen;
  const { agent, problem, score, tokens, ending, steps } = episode;
  byId("episode").textContent = `${agent} on ${problem}: score ${score.toFixed(2)}, ${tokens} tokens, ended by: ${ending}`;
  byId("step").max = steps.length;
  byId("step").value = steps.length;
  drawTree();
}

function nodeAt(index) {
  const [parent, operator, result, visibleScore, tokens, place] = episode.steps[index - 1];
  return { parent, operator, result, visibleScore, tokens, place };
}

function drawTree() {
  const count = Number(byId("step").value);
  byId("step-count").textContent = `${count} of ${episode.steps.length}`;
  byId("tree").replaceChildren();
  byId("node").replaceChildren(count ? "Click a node for its prompt, reply and verdicts." : "");
  const lists = [byId("tree")];
  for (let index = 1; index <= count; index++) {
    const { parent, operator, result, visibleScore, tokens } = nodeAt(index);
    const label = `${index} ${operator}: ${visibleScore.toFixed(2)} ${result}, ${tokens} tokens`;
    const button = scoreButton(label, visibleScore, () => {
      markCurrent(byId("tree"), button);
      showNode(index);
    });
    lists.push(element("ul"));
    lists[parent].append(element("li", {}, button, lists[index]));
  }
}

function showNode(index) {
  details ??= JSON.parse(byId("details").textContent);
  const { parent, place } = nodeAt(index);
  const node = details[place];
  if (!node) return byId("node").replaceChildren("The page had no room for this node. It is in nodes.jsonl.");

  const section = (title, ...content) => [element("h4", {}, title), element("pre", {}, ...content)];
  const before = parent ? details[nodeAt(parent).place]?.program : "";
  const verdicts = node.outcomes.map(([verdict, output], test) =>
    element("tr", {}, ...[`test ${test + 1}`, verdict, output].map((text) => element("td", {}, text))),
  );
  byId("node").replaceChildren(
    ...node.exchanges.flatMap(({ prompt, reply }, turn) => [
      ...(prompt === node.exchanges[turn - 1]?.prompt ? [] : section("Prompt", prompt)),
      ...section("Reply", reply),
    ]),
    ...(node.bloated ? section("Bloated program", node.bloated) : []),
    ...(before
      ? section(`Difference from node ${parent}`, ...difference(before.split("\n"), node.program.split("\n")))
      : section("Program", node.program || "(no code)")),
    element("h4", {}, "Visible tests"),
    element("table", {}, ...verdicts),
  );
}

/** The lines of both programs, aligned on a longest common subsequence. */
function difference(old, now) {
  const common = Array.from({ length: old.length + 1 }, () => new Uint32Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    if (old[i] === now[j]) {
      lines.push(element("div", {}, `  ${old[i++]}`));
      j++;
    } else if (j === now.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) {
      lines.push(element("div", { className: "removed" }, `- ${old[i++]}`));
    } else {
      lines.push(element("div", { className: "added" }, `+ ${now[j++]}`));
    }
  }
  return lines;
}

drawGrid();
byId("step").oninput = drawTree;
byId("grid").querySelector("button").click();
