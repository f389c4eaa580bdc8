// A click on a heading sorts its table.

function makeSortable(table) {
  const body = table.tBodies[0];
  const figureIn = (cell) => (cell.cellIndex && /^[+-]?\d/.test(cell.textContent) ? parseFloat(cell.textContent) : NaN);
  // In a narrow window an interval goes below its figure, and breaks nowhere else.
  for (const cell of body.querySelectorAll("td")) {
    const [, figure, interval] = cell.textContent.match(/^(\S+) (\[.*)$/) ?? [];
    if (!interval || isNaN(figureIn(cell))) continue;
    (cell.firstElementChild ?? cell).replaceChildren(element("span", {}, figure), " ", element("span", { className: "interval" }, interval));
  }

  for (const heading of table.tHead.rows[0].cells) {
    const onclick = () => {
      const cells = [...body.rows].map((row) => row.cells[heading.cellIndex]);
      const hasFigures = cells.some((cell) => !isNaN(figureIn(cell)));
      const descends = heading.ariaSort ? heading.ariaSort === "ascending" : hasFigures;
      // The baseline's own difference is an empty cell, and what is unpriced comes last.
      const value = (cell) => (cell.textContent || !cell.previousElementSibling?.textContent ? figureIn(cell) : 0);
      const order = (a, b) => (hasFigures ? value(a) - value(b) : a.textContent.localeCompare(b.textContent));
      cells.sort((a, b) => (hasFigures && isNaN(value(a)) - isNaN(value(b))) || (descends ? order(b, a) : order(a, b)));
      body.append(...cells.map((cell) => cell.parentElement));
      for (const other of heading.parentElement.cells) other.ariaSort = null;
      heading.ariaSort = descends ? "descending" : "ascending";
    };
    heading.replaceChildren(element("button", { onclick }, heading.textContent));
  }
}
