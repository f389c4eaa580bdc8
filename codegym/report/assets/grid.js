// Problems by agents. It is one stop for Tab, and the arrow keys move within it.

const ROWS_AT_ONCE = 500;
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -Infinity], End: [0, Infinity] };

const spaced = (name) => name.toLowerCase().replace(/[\s_/-]+/g, " ");

function makeGrid(go) {
  const [grid, filter, sort, more] = ["grid", "filter", "sort", "more"].map(byId);
  const body = grid.tBodies[0];
  let view, listed, drawnFor, orderedBy, revealed, clicked;
  let room = ROWS_AT_ONCE;

  const difference = (problem) => Number((meanScore(problem, view.agent) - meanScore(problem, view.versus)).toFixed(9));
  const buttonAt = (row, column) => body.rows[row]?.cells[column + 1].firstChild;
  const placeOf = (button) => [button.closest("tr").sectionRowIndex, button.parentElement.cellIndex - 1];

  function setTabStop(button) {
    for (const other of body.querySelectorAll('[tabindex="0"]')) other.tabIndex = -1;
    if (button) button.tabIndex = 0;
  }

  function row(problem) {
    const cells = run.agents.map((agent) => {
      const score = meanScore(problem, agent);
      return element("td", {}, Object.assign(scoreButton(score, scoreText(score)), { tabIndex: -1, title: `${agent} on ${problem}` }));
    });
    if (view.versus !== null) {
      const lead = Number(difference(problem).toFixed(2)) || 0; // never -0.00
      cells.push(element("td", { className: "difference" }, (lead > 0 ? "+" : "") + lead.toFixed(2)));
    }
    return element("tr", {}, element("th", { scope: "row", title: problem }, problem), ...cells);
  }

  function draw() {
    const wanted = view.filter.trim();
    const matches = run.problems.filter((problem) => spaced(problem).includes(spaced(wanted)));
    if (view.versus !== null && view.sort) {
      const keys = new Map(matches.map((problem) => [problem, difference(problem) * (view.sort === "ahead" ? -1 : 1)]));
      matches.sort((a, b) => keys.get(a) - keys.get(b));
    }
    listed = matches.filter((problem, place) => place < room || problem === view.problem);
    const headings = [...run.agents, ...(view.versus === null ? [] : ["difference"])].map((name) => element("span", {}, name));
    grid.tHead.replaceChildren(element("tr", {}, ...["problem", ...headings].map((name) => element("th", { scope: "col" }, name))));
    body.replaceChildren(...listed.map(row));
    grid.caption.textContent =
      (run.repeats.length > 1 ? `Each cell is the mean score of ${run.repeats.length} repeats.` : "Each cell is the score of the one repeat.") +
      (view.versus === null ? "" : ` The difference is ${view.agent} minus ${view.versus}.`);
    more.hidden = listed.length === matches.length;
    byId("grid-note").textContent = !matches.length ? `No problem matches "${wanted}".` : more.hidden ? "" : `${listed.length} of ${matches.length} problems.`;
  }

  function show(next) {
    view = next;
    if (filter.value !== view.filter) filter.value = view.filter;
    sort.disabled = view.versus === null;
    sort.title = sort.disabled ? "To sort by difference, put a second agent beside the first" : "";
    sort.value = sort.disabled ? "" : view.sort;
    const contents = JSON.stringify([view.filter, view.sort, view.versus, view.versus === null || view.agent, room]);
    const hadFocus = body.contains(document.activeElement);
    if (contents !== drawnFor || (!more.hidden && !listed.includes(view.problem))) draw();
    drawnFor = contents;

    const current = buttonAt(listed.indexOf(view.problem), run.agents.indexOf(view.agent));
    markCurrent(body, current);
    // A new order is read from its top.
    const order = JSON.stringify([view.filter, view.sort]);
    const isReordered = orderedBy !== undefined && orderedBy !== order;
    const stop = clicked?.isConnected ? clicked : isReordered || !current ? buttonAt(0, run.agents.indexOf(view.agent)) : current;
    [orderedBy, clicked] = [order, undefined];
    setTabStop(stop);
    if (hadFocus) stop?.focus({ preventScroll: true });
    const episode = JSON.stringify([view.problem, view.agent]);
    if (current && (episode !== revealed || hadFocus)) {
      const covered = { top: grid.tHead.offsetHeight, left: body.rows[0].cells[0].offsetWidth, right: body.querySelector(".difference")?.offsetWidth };
      reveal(byId("grid-frame"), hadFocus ? stop : current, covered);
    }
    revealed = episode;
  }

  body.onclick = ({ target }) => {
    if (!target.matches("button")) return;
    const [row, column] = placeOf(target);
    // The rival's episode is shown anyway, and a swap would reverse the order.
    const [problem, agent] = [listed[row], run.agents[column] === view.versus ? view.agent : run.agents[column]];
    clicked = target;
    go({ ...LAST_STEPS, problem, agent, repeat: worstRepeat(problem, agent, view.versus) });
    byId("explorer").scrollIntoView({ block: "nearest" });
  };
  body.onkeydown = (event) => {
    if (!Object.hasOwn(MOVES, event.key) || event.altKey || event.metaKey) return; // those go back and forward
    event.preventDefault();
    const sizes = [listed.length, run.agents.length];
    const next = buttonAt(...placeOf(event.target).map((at, axis) => Math.max(0, Math.min(at + MOVES[event.key][axis], sizes[axis] - 1))));
    setTabStop(next);
    next.focus();
  };
  filter.oninput = () => go({ filter: filter.value }, "replace");
  sort.onchange = () => {
    go({ sort: sort.value }, "replace");
    byId("grid-frame").scrollTop = 0;
  };
  more.onclick = () => {
    room += ROWS_AT_ONCE;
    show(view);
  };
  return show;
}
