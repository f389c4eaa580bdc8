// One episode, step by step. `keys` names its agent, step and node in the view.

const ENDINGS = {
  solved: "a program had passed the visible tests",
  budget: "the budget was spent",
  tokens: "the token cap was reached",
  "no action": "no move was left",
  stopped: "the agent stopped",
};

function outcomeOf(episode) {
  const ending = episode.ending === "solved" && !episode.held_out ? "it was solved" : (ENDINGS[episode.ending] ?? episode.ending);
  return `${episode.held_out ? "Held-out score" : "Score"} ${scoreText(episode.score)}, for ${costText(episode)}. It ended because ${ending}.`;
}

/** The rival if it did better on this repeat, or else the agent that did best, and of those the thriftiest. */
function winnerOver(episode, rival) {
  const better = run.agents.map((agent) => episodeOf(episode.problem, agent, episode.repeat)).filter(({ score }) => score > episode.score);
  better.sort((a, b) => b.score - a.score || a.dollars - b.dollars || a.tokens - b.tokens);
  return better.find(({ agent }) => agent === rival) ?? better[0];
}

/** Why an episode was lost. `open` shows one of its nodes, and `openBeside` another agent. */
function explainLoss(episode, rival, open, openBeside) {
  if (episode.score === 1) return [];
  const link = (text, onclick) => element("button", { onclick }, text);
  const right = episode.nodes.find((node) => node?.score === 1);
  const winner = winnerOver(episode, rival);
  const won = winner?.nodes[winner.submitted];
  const tries = winner && counted(winner.nodes.length - 1, "step");
  return [
    !episode.submitted ? "Nothing was submitted. " : episode.held_out && episode.visible_score === 1 ? "What it submitted passes every visible test. " : "",
    ...(right ? [link(`Node ${right.number}`, () => open(right.number)), " was right, and was passed over. "] : ["No node of its tree was right. "]),
    ...(won
      ? [link(winner.agent, () => openBeside(winner.agent)), ` scored ${scoreText(winner.score)} with ${moveOf(won)}${won.parent ? ` on its node ${won.parent}` : ""}, in ${tries}.`]
      : [run.agents.length > 1 ? "No agent did better on this repeat." : ""]),
  ];
}

function makePane(go, keys) {
  const pane = byId("pane").content.firstElementChild.cloneNode(true);
  const [title, outcome, why, slider, counter, tree, inspector] = ["h3", ".outcome", ".why", "input", "output", ".tree", ".node"].map((part) => pane.querySelector(part));
  let explained, drawnTree, drawnNode, buttons;
  byId("panes").append(pane);
  slider.oninput = () => go({ [keys.step]: slider.valueAsNumber, [keys.node]: slider.valueAsNumber }, "replace");

  function drawTree(episode, step) {
    tree.replaceChildren();
    const lists = [tree];
    buttons = [null];
    for (const node of episode.nodes.slice(1)) {
      const button = scoreButton(node.visible_score, `${node.number} ${moveOf(node)}: ${verdictOf(node)}`, ...tagsOf(episode, node));
      button.onclick = () => go({ [keys.step]: step, [keys.node]: node.number });
      buttons.push(button);
      lists.push(element("ul"));
      // Later nodes keep their room, so that stepping moves nothing.
      const style = node.number > step ? "visibility: hidden" : "";
      lists[node.parent].append(element("li", { style }, button, lists[node.number]));
    }
  }

  return (view) => {
    pane.hidden = view[keys.agent] === null;
    if (pane.hidden) return void (explained = drawnTree = drawnNode = undefined);
    const episode = episodeOf(view.problem, view[keys.agent], view.repeat);
    const last = episode.nodes.length - 1;
    const step = Math.min(view[keys.step] ?? last, last);
    const number = Math.min(view[keys.node] ?? (step === last && episode.submitted ? episode.submitted : step), step);

    title.textContent = episode.agent;
    outcome.textContent = outcomeOf(episode);
    slider.max = last;
    slider.value = step;
    counter.textContent = `${step} of ${last}`;

    const identity = (part) => JSON.stringify([episode.problem, episode.agent, episode.repeat, part]);
    const rival = keys.agent === "agent" ? view.versus : view.agent;
    if (explained !== (explained = identity(rival))) {
      const open = (node) => go({ [keys.step]: null, [keys.node]: node });
      const openBeside = (agent) => agent === view.agent || go({ versus: agent, versusStep: null, versusNode: null });
      why.replaceChildren(...explainLoss(episode, rival, open, openBeside));
    }
    if (drawnTree !== (drawnTree = identity(step))) drawTree(episode, step);
    markCurrent(tree, buttons[number]);
    if (number) reveal(tree, buttons[number]);
    if (drawnNode !== (drawnNode = identity(number))) {
      inspector.replaceChildren(...(number ? describeNode(episode, episode.nodes[number]) : ["The root: nothing has been made yet."]));
      inspector.scrollTop = 0;
    }
  };
}
