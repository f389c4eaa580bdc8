// What there is to know of one node.

// Aligning two programs takes memory for each pair of their lines.
const MOST_PAIRS_OF_LINES = 4e6;

function tagsOf(episode, node) {
  const program = (each) => run.programs[each?.details];
  const isCopy = node.result !== "no code" && program(node) !== undefined && program(node) === program(episode.nodes[node.parent]);
  const tags = [node.number === episode.submitted && "submitted", node.cut_off && "cut off", isCopy && "identical to its parent"];
  return tags.filter(Boolean).flatMap((tag) => [" ", element("span", { className: "tag" }, tag)]);
}

const moveOf = (node) => node.operator + (node.model && `@${node.model}`);

function verdictOf({ result, visible_score }) {
  return result === "untested" ? "no visible test" : `visible ${visible_score.toFixed(2)}, ${result}`;
}

function describeNode(episode, node) {
  const heldOut = episode.held_out ? ` Held-out score ${node.score.toFixed(2)}, which no agent saw.` : "";
  const summary = [
    element("h4", {}, `Node ${node.number}`, ...tagsOf(episode, node)),
    element("p", {}, `${moveOf(node)} on ${node.parent ? `node ${node.parent}` : "the root"}, for ${costText(node)}: ${verdictOf(node)}.${heldOut}`),
  ];
  const details = detailsOf(node.details);
  if (!details) {
    const isStored = Object.hasOwn(run.programs, node.details);
    return [...summary, element("p", {}, isStored ? "The page had no room for its text, which is in nodes.jsonl." : "The run has not kept its text.")];
  }
  const section = (title, ...content) => [element("h4", {}, title), element("pre", {}, ...content)];
  const before = detailsOf(episode.nodes[node.parent]?.details)?.program;
  const [old, now] = [before ?? "", details.program].map((program) => program.split("\n"));
  return [
    ...summary,
    ...(before && details.program && before !== details.program && old.length * now.length < MOST_PAIRS_OF_LINES
      ? section(`Difference from node ${node.parent}`, ...changedLines(old, now))
      : section("Program", details.program || "(no code)")),
    ...(details.outcomes.length ? [verdictTable(details.outcomes, testsOf(episode.problem))] : []),
    ...details.exchanges.flatMap(({ prompt, reply }, turn) => [
      ...(!prompt || prompt === details.exchanges[turn - 1]?.prompt ? [] : section("Prompt", prompt)),
      ...section("Reply", reply),
    ]),
    ...(details.bloated ? section("Bloated program", details.bloated) : []),
  ];
}

function verdictTable(outcomes, tests) {
  const headings = ["verdict", "test", ...(tests ? ["expected"] : []), "output"];
  const rows = outcomes.map(([verdict, output], place) => {
    const [call, expected] = tests?.[place] ?? [`test ${place + 1}`];
    const cells = [verdict, call, ...(tests ? [expected ?? "(no stated value)"] : []), output];
    return element("tr", { className: verdict === "passed" ? "" : "failed" }, ...cells.map((text) => element("td", {}, text)));
  });
  const notes = [
    !tests && "This run's folder does not hold the tests. Resuming the run adds them.",
    outcomes.every(([verdict, output]) => !output) && "No output is recorded for these verdicts.",
  ].filter(Boolean);
  return element(
    "table",
    {},
    element("caption", {}, element("h4", {}, "Visible tests"), notes.join(" ")),
    element("thead", {}, element("tr", {}, ...headings.map((name) => element("th", { scope: "col" }, name)))),
    element("tbody", {}, ...rows),
  );
}

/** The lines of both programs, aligned on a longest common subsequence. */
function changedLines(old, now) {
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
