// One episode, step by step. `keys` names its agent, step and node in the view.

function makePane(go, keys) {
  const pane = byId("pane").content.firstElementChild.cloneNode(true);
  const [title, outcome, slider, counter, tree, inspector] = ["h3", ".outcome", "input", "output", ".tree", ".node"].map((part) => pane.querySelector(part));
  let drawnTree, drawnNode, buttons;
  byId("panes").append(pane);
  slider.oninput = () => go({ [keys.step]: slider.valueAsNumber, [keys.node]: slider.valueAsNumber }, "replace");

  function drawTree(episode, step) {
    tree.replaceChildren();
    const lists = [tree];
    buttons = [null];
    for (const node of episode.nodes.slice(1, step + 1)) {
      const button = scoreButton(node.visible_score, `${node.number} ${moveOf(node)}: ${verdictOf(node)}`, ...tagsOf(episode, node));
      button.onclick = () => go({ [keys.step]: step, [keys.node]: node.number });
      buttons.push(button);
      lists.push(element("ul"));
      lists[node.parent].append(element("li", {}, button, lists[node.number]));
    }
  }

  return (view) => {
    pane.hidden = view[keys.agent] === null;
    if (pane.hidden) return void (drawnTree = drawnNode = undefined);
    const episode = episodeOf(view.problem, view[keys.agent], view.repeat);
    const last = episode.nodes.length - 1;
    const step = Math.min(view[keys.step] ?? last, last);
    const number = Math.min(view[keys.node] ?? (step === last && episode.submitted ? episode.submitted : step), step);

    title.textContent = episode.agent;
    outcome.textContent = `${episode.held_out ? "Held-out score" : "Score"} ${episode.score.toFixed(2)}, ${costText(episode)}, ended by: ${episode.ending}`;
    slider.max = last;
    slider.value = step;
    counter.textContent = `${step} of ${last}`;

    const identity = (part) => JSON.stringify([episode.problem, episode.agent, episode.repeat, part]);
    if (drawnTree !== (drawnTree = identity(step))) drawTree(episode, step);
    markCurrent(tree, buttons[number]);
    if (number) reveal(tree, buttons[number]);
    if (drawnNode !== (drawnNode = identity(number))) {
      inspector.replaceChildren(...(number ? describeNode(episode, episode.nodes[number]) : ["The root: nothing has been made yet."]));
      inspector.scrollTop = 0;
    }
  };
}
