// One of the charts, with the values of the point that is nearest to the pointer, or that the arrow keys have reached.

const REACH_PIXELS = 40;

function makeChart(go) {
  const [frame, tip, spot, choice] = ["chart", "tip", "spot", "chart-choice"].map(byId);
  let shown, reached;
  choice.append(...run.charts.map(({ name, title }) => new Option(title, name)));
  choice.onchange = () => go({ chart: choice.value, at: "chart" }, "replace");

  function spotsInPixels() {
    const scale = frame.clientWidth / frame.querySelector("svg").viewBox.baseVal.width;
    return shown.spots.map(([x, y, text, line]) => ({ x: x * scale, y: y * scale, text, line }));
  }

  function tell(together) {
    const [{ x, y }] = together;
    tip.hidden = spot.hidden = false;
    tip.textContent = together.slice(0, 3).map(({ text }) => text).join("\n\n") + (together.length > 3 ? `\n\nand ${together.length - 3} more` : "");
    for (const part of [tip, spot]) Object.assign(part.style, { left: `${x}px`, top: `${y}px` });
    tip.style.translate = y > frame.clientHeight / 2 ? "0 calc(-100% - 24px)" : "";
  }

  const hide = (frame.onpointerleave = frame.onblur = () => void (tip.hidden = spot.hidden = true));
  frame.onpointermove = frame.onclick = ({ clientX, clientY }) => {
    const [box, spots] = [frame.getBoundingClientRect(), spotsInPixels()];
    const away = ({ x, y }) => Math.hypot(box.left + x - clientX, box.top + y - clientY);
    const nearest = spots.reduce((best, each) => (away(each) < away(best) ? each : best));
    // Agents often share a point, such as that of their first step.
    if (away(nearest) > REACH_PIXELS) hide();
    else tell(spots.filter(({ x, y }) => x === nearest.x && y === nearest.y));
  };
  frame.onfocus = () => frame.matches(":focus-visible") && tell([spotsInPixels()[reached]]);
  frame.onkeydown = (event) => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
    event.preventDefault();
    const spots = spotsInPixels();
    const { line } = spots[reached];
    const endOf = (wanted) => spots.findLastIndex((each) => each.line === wanted);
    const next = { ArrowLeft: reached - 1, ArrowRight: reached + 1, ArrowUp: endOf(line - 1), ArrowDown: endOf(line + 1) }[event.key];
    if (spots[next]) reached = next;
    tell([spots[reached]]);
  };

  return ({ chart }) => {
    if (shown?.name === chart) return;
    const place = run.charts.findIndex(({ name }) => name === chart);
    shown = run.charts[place];
    [choice.value, reached] = [chart, 0];
    byId("picture").replaceChildren(byId("pictures").children[place].content.cloneNode(true));
  };
}
