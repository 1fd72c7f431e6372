// Sorting, filtering and copying. The report is complete without them.
"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

// A cell such as "▲ −0.012 (−0.02 to 0)" sorts by its first number.
function sortKey(cell) {
  const text = cell.textContent.trim();
  const number = text.replace("−", "-").match(/^(?:[▲▼◆·] )?([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?:$|[ %])/);
  return { text, number: number ? Number(number[1]) : null, missing: /^([▲▼◆·] )?–?$/.test(text) };
}

function compare(a, b) {
  if (a.number !== null && b.number !== null) return a.number - b.number;
  return (a.number === null) - (b.number === null) || collator.compare(a.text, b.text);
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = heading.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => ({ row, ...sortKey(row.cells[heading.cellIndex]) }));
  rows.sort((a, b) => a.missing - b.missing || sign * compare(a, b));
  body.replaceChildren(...rows.map((each) => each.row));
}

// It keeps the items whose text has every word typed.
function addFilter(before, items, textOf, noun, afterwards = () => {}) {
  const box = Object.assign(document.createElement("input"), {
    type: "search", placeholder: `Filter the ${noun}`, ariaLabel: `Filter the ${noun}`,
  });
  const count = Object.assign(document.createElement("output"), { className: "quiet" });
  const line = Object.assign(document.createElement("p"), { className: "filter" });
  line.append(box, count);
  before.before(line);
  let texts;
  box.addEventListener("input", () => {
    texts ??= items.map((item) => textOf(item).toLowerCase());
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    items.forEach((item, place) => { item.hidden = !words.every((word) => texts[place].includes(word)); });
    count.value = words.length ? `${items.filter((item) => !item.hidden).length} of ${items.length}` : "";
    afterwards(words.length > 0);
  });
  return box;
}

for (const line of navigator.clipboard ? document.querySelectorAll(".line") : []) {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(line.textContent);
    button.textContent = "Copied";
  });
  line.after(button);
}

for (const table of document.querySelectorAll("table.data")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
  const textOf = (row) => Array.from(row.cells, (cell) => cell.textContent).join(" ");
  addFilter(table.parentNode, Array.from(table.tBodies[0].rows), textOf, "rows");
}

const groups = Array.from(document.querySelectorAll("details.class"));
if (groups.length) {
  const answers = Array.from(document.querySelectorAll(".answer"));
  const textOf = (answer) => `${answer.parentNode.dataset.model} ${answer.firstElementChild.textContent}`;
  const box = addFilter(groups[0], answers, textOf, "answers", (filtering) => {
    for (const group of groups) {
      group.hidden = !group.querySelector(".answer:not([hidden])");
      group.open = filtering;
    }
  });
  for (const link of document.querySelectorAll(".overview a")) {
    link.addEventListener("click", () => {
      const answer = document.querySelector(link.hash);
      if (answer.hidden) {
        box.value = "";
        box.dispatchEvent(new Event("input"));
      }
      answer.parentNode.open = true;
    });
  }
}
