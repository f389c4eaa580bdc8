// What there is to know of one node.

// Aligning two programs takes memory for each pair of their lines.
const MOST_PAIRS_OF_LINES = 4e6;
const PASSED_OVER = "right, but passed over";

function tagsOf(episode, node) {
  const program = (each) => run.programs[each?.details];
  const isCopy = node.result !== "no code" && program(node) !== undefined && program(node) === program(episode.nodes[node.parent]);
  const isPassedOver = node.score === 1 && episode.score < 1;
  const tags = [node.number === episode.submitted && "submitted", isPassedOver && PASSED_OVER, node.cut_off && "cut off", isCopy && "identical to its parent"];
  return tags.filter(Boolean).flatMap((tag) => [" ", element("span", { className: tag === PASSED_OVER ? "tag right" : "tag" }, tag)]);
}

const moveOf = (node) => node.operator + (node.model && `@${node.model}`);

function verdictOf({ result, visible_score }) {
  return result === "untested" ? "no visible test" : `visible ${scoreText(visible_score)}, ${result}`;
}

function describeNode(episode, node) {
  const heldOut = episode.held_out ? ` Held-out score ${scoreText(node.score)}, which no agent saw.` : "";
  const summary = [
    element("h4", {}, `Node ${node.number}`, ...tagsOf(episode, node)),
    element("p", {}, `${moveOf(node)} on ${node.parent ? `node ${node.parent}` : "the root"}, for ${costText(node)}: ${verdictOf(node)}.${heldOut}`),
  ];
  const details = detailsOf(node.details);
  if (!details) {
    const isStored = Object.hasOwn(run.programs, node.details);
    return [...summary, element("p", {}, isStored ? "The page had no room for its text, which is in nodes.jsonl." : "The run has not kept its text.")];
  }
  if (!details.program && node.result !== "no code") return [...summary, element("p", {}, "The tape has only this node's outcome, with no program and no tests.")];
  const before = detailsOf(episode.nodes[node.parent]?.details)?.program;
  const [old, now] = [before ?? "", details.program].map((program) => program.split("\n"));
  return [
    ...summary,
    ...(episode.held_out && details.program ? describeHeldOut(heldOutOf([episode.problem, node.details])) : []),
    ...(before && details.program && before !== details.program && old.length * now.length < MOST_PAIRS_OF_LINES
      ? [element("h4", {}, `Difference from node ${node.parent}`), element("pre", {}, ...changedLines(old, now))]
      : section("Program", details.program || "(no code)")),
    ...(details.outcomes.length ? describeVisible(details.outcomes, problemOf(episode.problem)?.tests) : []),
    ...details.exchanges.flatMap(describeExchange),
    ...(details.bloated ? section("Bloated program", details.bloated) : []),
  ];
}

/** A line that wraps goes on below its own indentation. */
function line(text, className = "") {
  const indentation = text.match(/^([+-] )? */)[0].length;
  return element("div", { className, style: `--hang: ${Math.min(indentation, 24) + 2}ch` }, text);
}

function section(title, text, className = "") {
  return [element("h4", {}, title), element("pre", { className }, ...text.split("\n").map((each) => line(each)))];
}

/** What was sent is shown once for the replies that share it. Older runs keep the prefill within the reply. */
function describeExchange({ earlier = [], prompt, prefill, reply, seconds }, turn, all) {
  const isAsBefore = turn && prompt === all[turn - 1].prompt && prefill === all[turn - 1].prefill;
  const sent = [
    ...earlier.flatMap(([role, text]) => section(`Sent: ${role} message`, text, "sent")),
    ...(prompt ? section("Sent: prompt", prompt, "sent") : [element("p", {}, "The tape does not have the prompt.")]),
    ...(prefill ? section("Sent: the start of the reply", prefill, "sent") : []),
  ];
  const name = all.length > 1 ? `reply ${turn + 1} of ${all.length}` : "reply";
  const title = prefill === undefined ? `The ${name}, with any start that was sent` : `Written: ${name}${seconds ? `, in ${seconds} s` : ""}`;
  return [...(isAsBefore ? [] : sent), ...section(title, reply, "written")];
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
      lines.push(line(`  ${old[i++]}`));
      j++;
    } else if (j === now.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) {
      lines.push(line(`- ${old[i++]}`, "removed"));
    } else {
      lines.push(line(`+ ${now[j++]}`, "added"));
    }
  }
  return lines;
}
