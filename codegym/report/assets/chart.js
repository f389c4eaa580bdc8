// One of the charts, with the values of the point that is nearest to the pointer.

const REACH_PIXELS = 40;

function makeChart(go) {
  const [frame, tip, spot, choice] = ["chart", "tip", "spot", "chart-choice"].map(byId);
  let shown;
  choice.append(...run.charts.map(({ name, title }) => new Option(title, name)));
  choice.onchange = () => go({ chart: choice.value }, "replace");

  frame.onpointerleave = () => (tip.hidden = spot.hidden = true);
  frame.onpointermove = frame.onpointerdown = ({ clientX, clientY }) => {
    const box = frame.getBoundingClientRect();
    const scale = box.width / frame.querySelector("svg").viewBox.baseVal.width;
    const spots = shown.spots.map(([x, y, text]) => {
      return { x: x * scale, y: y * scale, text, away: Math.hypot(box.left + x * scale - clientX, box.top + y * scale - clientY) };
    });
    const nearest = spots.reduce((best, each) => (each.away < best.away ? each : best));
    tip.hidden = spot.hidden = nearest.away > REACH_PIXELS;
    // Agents often share a point, such as that of their first step.
    const together = spots.filter(({ x, y }) => x === nearest.x && y === nearest.y);
    tip.textContent = together.slice(0, 3).map(({ text }) => text).join("\n\n") + (together.length > 3 ? `\n\nand ${together.length - 3} more` : "");
    for (const part of [tip, spot]) Object.assign(part.style, { left: `${nearest.x}px`, top: `${nearest.y}px` });
    tip.style.translate = nearest.y > box.height / 2 ? "0 calc(-100% - 24px)" : "";
  };

  return ({ chart }) => {
    if (shown?.name === chart) return;
    const place = run.charts.findIndex(({ name }) => name === chart);
    shown = run.charts[place];
    choice.value = chart;
    byId("picture").replaceChildren(byId("pictures").children[place].content.cloneNode(true));
  };
}
